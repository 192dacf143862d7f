"""One net's run, which can be advanced a little at a time, wound back, and meddled with."""

import copy
import math
import time
from collections.abc import Iterator
from dataclasses import replace

from netling.core import checks
from netling.core.architecture import Architecture
from netling.core.cases import Cases
from netling.core.history import Outcome
from netling.core.plan import Plan
from netling.core.state import State
from netling.engine import measure
from netling.errors import NetlingError
from netling.network import Network
from netling.playground import limits, tuning
from netling.playground.data import Data
from netling.playground.moments import Edited, Moment, Story, Trained, continued, is_mark, next_mark
from netling.playground.settings import Method, NetSettings
from netling.training.loop import train_in_stages

UNEXPLAINED = 0.001  # the share of an amount's variance that may be left, where there is no known noise
RUNAWAY = 1e12  # an error per row that no run comes back from
STRIDE_SECONDS = 0.005  # between looks at the clock


class Lesson:
    def __init__(self, data: Data, net: NetSettings, method: Method) -> None:
        sizes = [data.X.shape[1], *net.layers, data.y.shape[1]]
        loss = "squared" if data.output == "linear" else net.loss
        # The mean, so that a rate means the same whatever the batch size.
        state = Network(sizes, net.activation, data.output, loss, reduction="mean", seed=net.seed).state
        self.architecture: Architecture = state.architecture
        self.position = 0  # among the moments: the one that is shown
        self._use(data)
        self.set_method(method)
        self.moments = [self._moment(state, ())]

    @property
    def now(self) -> Moment:
        return self.moments[self.position]

    def set_method(self, method: Method) -> None:
        tuning.check(method, self.architecture, len(self.cases))
        self.method, self.ending, self._stride = method, Outcome.RUNNING, 1
        self.plan: Plan | None = None  # left for later, so that the page need not wait for trials to redraw

    def tune(self) -> Plan:
        self.plan = self.plan or tuning.plan_for(self.method, self.moments[0].state, self.cases)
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
        plan, start = self.tune(), self.now
        del self.moments[self.position + 1 :]
        plan = replace(plan, epochs=min(epochs, limits.EPOCHS - start.epoch))
        state, deadline = copy.deepcopy(start.state), time.perf_counter() + seconds
        self.ending, began = Outcome.RUNNING, time.perf_counter()
        if not plan.epochs:
            self.ending = Outcome.OUT_OF_EPOCHS
            return True

        def pauses() -> Iterator[int]:
            while True:
                yield min(self.now.epoch + self._stride, next_mark(self.now.epoch)) - start.epoch

        for history in train_in_stages(state, self.cases, plan, pauses(), threads=1):
            before, done, ending = self.now, history.epochs, history.outcome
            stride = start.epoch + done - before.epoch
            self._stride = max(1, int(STRIDE_SECONDS * stride / max(time.perf_counter() - began, 1e-6)))
            story = continued(start.story, Trained(replace(plan, epochs=done), len(self.cases)))
            moment = self._moment(copy.deepcopy(state), story, before)
            if ending == Outcome.DIVERGED or _has_run_away(moment):
                self.ending = Outcome.DIVERGED
                return True
            if moment.epoch > before.epoch:
                self.moments[self.position + is_mark(before.epoch) :] = [moment]
                self.position = len(self.moments) - 1
            if ending == Outcome.CONVERGED:
                self.ending = ending
                return True
            if moment.solved and before.solved_at is None:
                return True
            began = time.perf_counter()
            if began >= deadline:
                break
        if self.now.epoch == limits.EPOCHS:
            self.ending = Outcome.OUT_OF_EPOCHS
        return self.ending != Outcome.RUNNING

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
        good = loss <= self._good_enough if self.architecture.output == "linear" else miss < tuning.MARGIN
        # Training becomes solved only at a mark, so that the speed of play cannot move the stop.
        solved = good and (before is None or before.solved or is_mark(state.epochs))
        earlier = None if before is None else before.solved_at
        solved_at = state.epochs if solved and earlier is None else earlier
        return Moment(state, story, loss, test.error if test else None, solved, solved_at)


def _has_run_away(moment: Moment) -> bool:
    return not (moment.loss < RUNAWAY and math.isfinite(moment.test_loss or 0))
