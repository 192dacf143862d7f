"""One net's run, which can be advanced a little at a time, wound back, and meddled with."""

import copy
import math
import time
from dataclasses import replace

from netling import checks
from netling.architecture import Architecture
from netling.cases import Cases
from netling.engine.trainer import measure
from netling.errors import NetlingError
from netling.history import Outcome
from netling.learner import Learner
from netling.network import Network
from netling.plan import Plan
from netling.playground import limits, tuning
from netling.playground.data import Data
from netling.playground.moments import Edited, Moment, Story, Trained, continued, is_mark, next_mark
from netling.playground.settings import Method, NetSettings
from netling.training import ENDINGS, new_trainer

UNEXPLAINED = 0.001  # the share of an amount's variance that may be left, where there is no known noise
RUNAWAY = 1e12  # an error per row that no run comes back from
STRIDE_SECONDS = 0.005  # between looks at the clock


class Lesson:
    def __init__(self, data: Data, net: NetSettings, method: Method) -> None:
        sizes = [data.X.shape[1], *net.layers, data.y.shape[1]]
        loss = "squared" if data.output == "linear" else net.loss
        # The mean, so that a rate means the same whatever the batch size.
        learner = Network(sizes, net.activation, data.output, loss, reduction="mean", seed=net.seed).learner
        self.architecture: Architecture = learner.architecture
        self.position = 0  # among the moments: the one that is shown
        self._use(data)
        self.set_method(method)
        self.moments = [self._moment(learner, ())]

    @property
    def now(self) -> Moment:
        return self.moments[self.position]

    def set_method(self, method: Method) -> None:
        tuning.check(method, self.architecture, len(self.cases))
        self.method, self.ending, self._stride = method, Outcome.RUNNING, 1
        self.plan: Plan | None = None  # left for later, so that the page need not wait for trials to redraw

    def tune(self) -> Plan:
        self.plan = self.plan or tuning.plan_for(self.method, self.moments[0].learner, self.cases)
        return self.plan

    def add_points(self, data: Data) -> None:
        """Carry on with data that has further training rows."""
        self._use(data)
        self._amend(self._moment(self.now.learner, self.now.story))

    def set_parameter(self, place: object, value: object) -> None:
        parameter = checks.whole("The weight's number", place, 0, self.architecture.parameter_count - 1)
        if not isinstance(value, int | float) or not abs(value) <= limits.WEIGHT:
            raise NetlingError(f"A weight must be a number from −{limits.WEIGHT:g} to {limits.WEIGHT:g}.")
        learner = copy.deepcopy(self.now.learner)
        learner.parameters[parameter] = value
        moment = self._moment(learner, continued(self.now.story, Edited(parameter, float(value))))
        if _has_run_away(moment):
            raise NetlingError("With this weight the error would overflow. Choose a smaller one, or reset the net.")
        self._amend(moment)

    def seek(self, position: object) -> None:
        self.position = min(checks.whole("The position", position, 0), len(self.moments) - 1)

    def replay(self) -> None:
        """Back to the first weights, measured on the points as they are now."""
        self.position = 0
        self._amend(self._moment(self.now.learner, self.now.story))

    def advance(self, epochs: int, seconds: float) -> bool:
        """Train on from the moment that is shown, for so many epochs or seconds. Says whether the run has stopped."""
        plan, start = self.tune(), self.now
        del self.moments[self.position + 1 :]
        plan = replace(plan, epochs=min(epochs, limits.EPOCHS - start.epoch))
        learner, deadline = copy.deepcopy(start.learner), time.perf_counter() + seconds
        trainer = new_trainer(learner, self.cases, plan, None, threads=1)
        self.ending, done = Outcome.RUNNING, 0
        while done < plan.epochs and (not done or time.perf_counter() < deadline):
            before, began = self.now, time.perf_counter()
            stride = min(self._stride, next_mark(before.epoch) - before.epoch, plan.epochs - done)
            ending = ENDINGS[trainer.advance(done + stride)]
            self._stride = max(1, int(STRIDE_SECONDS * stride / max(time.perf_counter() - began, 1e-6)))
            done = trainer.progress.epoch
            story = continued(start.story, Trained(replace(plan, epochs=done), len(self.cases)))
            moment = self._moment(copy.deepcopy(learner), story, before)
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

    def _moment(self, learner: Learner, story: Story, before: Moment | None = None) -> Moment:
        loss, miss, _ = measure(self.architecture, learner.parameters, self.cases, False, threads=1)
        test = self._test_cases and measure(self.architecture, learner.parameters, self._test_cases, False, threads=1)
        good = loss <= self._good_enough if self.architecture.output == "linear" else miss < tuning.MARGIN
        # Training becomes solved only at a mark, so that the speed of play cannot move the stop.
        solved = good and (before is None or before.solved or is_mark(learner.epochs))
        earlier = None if before is None else before.solved_at
        solved_at = learner.epochs if solved and earlier is None else earlier
        return Moment(learner, story, loss, test[0] if test else None, solved, solved_at)


def _has_run_away(moment: Moment) -> bool:
    return not (moment.loss < RUNAWAY and math.isfinite(moment.test_loss or 0))
