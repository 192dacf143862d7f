"""One net's run, which can be advanced a little at a time, wound back, and meddled with."""

import copy
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from netling.core import checks
from netling.core.architecture import Architecture
from netling.core.cases import Cases
from netling.core.history import Outcome
from netling.core.initializers import starting_parameters
from netling.core.optimizers import named, rate_of
from netling.core.plan import Plan
from netling.core.state import State
from netling.engine import measure, work_per_row
from netling.errors import NetlingError
from netling.playground import limits
from netling.playground.data import Data
from netling.playground.settings import Method, NetSettings
from netling.training.levenberg import work_per_step
from netling.training.loop import train_in_stages
from netling.training.rates import Trials

UNEXPLAINED = 0.001  # the share of an amount's variance that may be left, where there is no known noise
RUNAWAY = 1e12  # an error per row that no run comes back from
STRIDE_SECONDS = 0.005  # between looks at the clock

MARGIN = 0.2  # classes are solved once every output is this close to its target
TRIAL_EPOCHS = 1000
TRIAL_WORK = 2e8  # for each rate; all the trials together must not make a control feel slow
MOST_LEVENBERG_WORK = 3e9  # for one step, which nothing can interrupt

# Higher rates sometimes win a short trial, but they make the picture jump about.
RATES = {
    "descent": (0.01, 0.03, 0.1, 0.3, 1.0),
    "momentum": (0.003, 0.01, 0.03, 0.1, 0.3),
    "unit": (0.01, 0.03, 0.1),
    "adam": (0.003, 0.01, 0.03),
}


@dataclass(frozen=True)
class Stretch:
    """Some epochs of training."""

    plan: Plan
    epochs: int
    rows: int  # the first so many: points added later come after them


@dataclass(frozen=True)
class Edited:
    parameter: int
    value: float


Story = tuple[Stretch | Edited, ...]


@dataclass(frozen=True, eq=False)
class Moment:
    state: State  # never changed
    story: Story
    loss: float  # per row
    test_loss: float | None
    solved: bool
    solved_at: int | None  # the first epoch at which it was, since the user last changed a weight or the points

    @property
    def epoch(self) -> int:
        return self.state.epochs


def continued(story: Story, event: Stretch | Edited) -> Story:
    """More epochs of the same plan, or another value for the same weight, make no further event."""
    last = story[-1] if story else None
    if isinstance(last, Edited) and isinstance(event, Edited) and last.parameter == event.parameter:
        return (*story[:-1], event)
    if isinstance(last, Stretch) and isinstance(event, Stretch) and (last.plan, last.rows) == (event.plan, event.rows):
        return (*story[:-1], replace(last, epochs=last.epochs + event.epochs))
    return (*story, event)


def next_mark(epoch: int) -> int:
    """Moments are kept at marks: every epoch up to 128, then 64 for each doubling, whatever the speed of play."""
    step = 1 << max(0, epoch.bit_length() - 7)
    return (epoch // step + 1) * step


def is_mark(epoch: int) -> bool:
    return epoch == 0 or next_mark(epoch - 1) == epoch


class Lesson:
    def __init__(self, data: Data, net: NetSettings, method: Method) -> None:
        usual = data.targets.architecture(data.X.shape[1], net.layers, net.activation)
        self.architecture = replace(usual, loss=net.loss) if data.classes else usual
        state = State(self.architecture, starting_parameters(self.architecture, None, [net.seed])[0], net.seed)
        self.position = 0  # among the moments: the one that is shown
        self._use(data)
        self.set_method(method)
        self.moments = [self._moment(state, ())]

    @property
    def now(self) -> Moment:
        return self.moments[self.position]

    def set_method(self, method: Method) -> None:
        _check_method(method, self.architecture, len(self.cases))
        self.method = method
        self.ending = Outcome.RUNNING
        self._stride = 1  # epochs between two looks at the clock
        self.plan: Plan | None = None  # left for later, so that the page need not wait for trials to redraw

    def tune(self) -> Plan:
        self.plan = self.plan or plan_for(self.method, self.moments[0].state, self.cases)
        return self.plan

    def add_points(self, data: Data) -> None:
        """Carry on with data that has further training rows."""
        self._use(data)
        self._amend(self._moment(self.now.state, self.now.story))

    def set_parameter(self, place: object, value: object) -> None:
        parameter = checks.whole("The weight's number", place, 0, self.architecture.parameter_count - 1)
        if not isinstance(value, int | float) or not abs(value) <= limits.WEIGHT:
            raise NetlingError(f"A weight must be a number from −{limits.WEIGHT:g} to {limits.WEIGHT:g}.")
        state = copy.deepcopy(self.now.state)
        state.parameters[parameter] = value
        moment = self._moment(state, continued(self.now.story, Edited(parameter, float(value))))
        if _has_run_away(moment):
            raise NetlingError("With this weight the error would overflow. Choose a smaller one, or reset the net.")
        self._amend(moment)

    def seek(self, position: object) -> None:
        self.position = min(checks.whole("The position", position, 0), len(self.moments) - 1)

    def replay(self) -> None:
        """Back to the first weights, measured on the points as they are now."""
        self.position = 0
        self._amend(self._moment(self.now.state, self.now.story))

    def advance(self, epochs: int, seconds: float) -> bool:
        """Train on from the moment that is shown, for so many epochs or seconds. Says whether the run has stopped."""
        plan = self.tune()
        deadline = time.perf_counter() + seconds
        self._amend(self.now)
        for moment, outcome in self._train(plan, min(epochs, limits.EPOCHS - self.now.epoch)):
            before = self.now
            if outcome == Outcome.DIVERGED or _has_run_away(moment):
                self.ending = Outcome.DIVERGED
                break
            if moment.epoch > before.epoch:  # a moment between two marks gives way to the next
                self.position += is_mark(before.epoch)
                self._amend(moment)
            if outcome == Outcome.CONVERGED:
                self.ending = outcome
            elif moment.solved and before.solved_at is None:
                return True
            elif moment.epoch == limits.EPOCHS:
                self.ending = Outcome.OUT_OF_EPOCHS
            if time.perf_counter() >= deadline:
                break
        return self.ending != Outcome.RUNNING

    def _train(self, plan: Plan, epochs: int) -> Iterator[tuple[Moment, Outcome]]:
        """The moments that follow the one shown: at each mark, and often enough to look at the clock."""
        start = self.now
        state = copy.deepcopy(start.state)

        def pauses() -> Iterator[int]:
            while True:
                yield min(state.epochs + self._stride, next_mark(state.epochs)) - start.epoch

        began = time.perf_counter()
        for history in train_in_stages(state, self.cases, replace(plan, epochs=epochs), pauses(), threads=1):
            pace = (state.epochs - self.now.epoch) / max(time.perf_counter() - began, 1e-6)
            self._stride = max(1, int(STRIDE_SECONDS * pace))
            story = continued(start.story, Stretch(plan, history.epochs, len(self.cases)))
            yield self._moment(copy.deepcopy(state), story, self.now), history.outcome
            began = time.perf_counter()

    def _use(self, data: Data) -> None:
        self.data, self.cases = data, Cases(data.X, data.y)
        self._test_cases = Cases(data.X_test, data.y_test) if len(data.X_test) else None
        self._good_enough = 0.5 * max(data.noise**2, UNEXPLAINED * float(data.y.var()), 1e-6)

    def _amend(self, moment: Moment) -> None:
        """Change the present. What followed from it no longer holds."""
        self.moments[self.position :] = [moment]
        self.ending = Outcome.RUNNING

    def _moment(self, state: State, story: Story, before: Moment | None = None) -> Moment:
        loss, miss, _ = measure(self.architecture, state.parameters, self.cases, threads=1)
        test = self._test_cases and measure(self.architecture, state.parameters, self._test_cases, threads=1)
        good = loss <= self._good_enough if self.architecture.output == "linear" else miss < MARGIN
        # Training becomes solved only at a mark, so that the speed of play cannot move the stop.
        solved = good and (before is None or before.solved or is_mark(state.epochs))
        earlier = None if before is None else before.solved_at
        solved_at = state.epochs if solved and earlier is None else earlier
        return Moment(state, story, loss, test.error if test else None, solved, solved_at)


def _has_run_away(moment: Moment) -> bool:
    return not (moment.loss < RUNAWAY and math.isfinite(moment.test_loss or 0))


def _check_method(method: Method, architecture: Architecture, rows: int) -> None:
    if method.rule == "lm" and work_per_step(architecture, rows) > MOST_LEVENBERG_WORK:
        raise NetlingError(
            f"With {architecture.parameter_count:,} weights and {rows:,} rows, a step of Levenberg–Marquardt would "
            "be too slow to watch. Use a smaller net or another optimizer."
        )


def plan_for(method: Method, start: State, cases: Cases) -> Plan:
    """With the automatic rate, trials begin at the run's first weights, so that a replay gets the same rate."""
    optimizer = named(method.rule)
    plan = Plan(optimizer, batch_size=method.batch, weight_decay=method.decay)
    if method.rate is not None or method.rule not in RATES:
        return plan if rate_of(optimizer) is None else replace(plan, optimizer=named(method.rule, method.rate))
    architecture, batch = start.architecture, plan.rows_per_batch(len(cases))
    # Besides its rows, each update costs about as much as a few full vectors of them.
    work = work_per_row(architecture) * len(cases) * (1 + 64 / batch)
    trial = replace(
        plan,
        epochs=max(1, min(TRIAL_EPOCHS, int(TRIAL_WORK / work))),
        margin=None if architecture.output == "linear" else MARGIN,
    )
    # A deep net gets only a short trial, in which a rate that will later wreck it still looks best.
    rates = RATES[method.rule][: len(RATES[method.rule]) - max(len(architecture.hidden) - 1, 0) // 2]
    optimizers = [named(method.rule, rate) for rate in rates]
    return replace(plan, optimizer=Trials(start, cases, trial, threads=1).best(optimizers))
