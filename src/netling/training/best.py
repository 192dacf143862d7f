"""The best weights that a run has had, kept without a copy at every epoch."""

import math
from typing import NamedTuple

import numpy as np

from netling.core.architecture import Array
from netling.core.cases import Cases
from netling.core.history import Curve
from netling.core.plan import Plan
from netling.core.state import State
from netling.engine import measure
from netling.training.loop import train_in_stages
from netling.training.rates import twin


class Milestone(NamedTuple):
    error: float
    epoch: int
    parameters: Array


class _Stage(NamedTuple):
    first_epoch: int
    start: State
    plan: Plan


class _Dip(NamedTuple):
    """A low error within a stage. Training the stage again up to there gives its weights."""

    error: float
    epochs: int
    stage: _Stage


class Best:
    """Watches one state as it trains."""

    def __init__(self, state: State, cases: Cases, plan: Plan, threads: int | None) -> None:
        self._state, self._cases, self._threads = state, cases, threads
        self._decays = plan.decays(state.architecture)
        self._stage: _Stage | None = None
        self._dip: _Dip | None = None
        self._latest: Milestone | None = None
        self.point: Milestone | None = None  # the best of those offered

    @property
    def error(self) -> float:
        return self.point.error if self.point else math.inf

    def offer(self, epoch: int) -> tuple[float, float]:
        """Measure the present weights, and keep them if they are the best. Returns their error and largest miss."""
        parameters = self._state.parameters.copy()
        error, miss, _ = measure(self._state.architecture, parameters, self._cases, threads=self._threads)
        self._latest = Milestone(error, epoch, parameters)
        if error <= self.error:
            self.point = self._latest
        return error, miss

    def begin(self, epoch: int, plan: Plan) -> None:
        self._stage = _Stage(epoch, twin(self._state), plan)

    def note(self, losses: Curve, first: int) -> None:
        """The stage's curve so far, which is new from `first` on. Each point is the error of one set of weights."""
        if self._stage and first < len(losses):
            epochs = first + int(losses[first:].argmin())
            if not self._dip or losses[epochs] < self._dip.error:
                self._dip = _Dip(losses[epochs], epochs, self._stage)

    def forget(self) -> None:
        self.point = self._dip = self._stage = None

    def better_than_now(self, retrace: bool) -> Milestone | None:
        """Only with `retrace` does it take the time to go back into a stage."""
        best, parameters = self.point, self._state.parameters
        if best is None and self._dip is None:
            return None
        if self._latest and np.array_equal(self._latest.parameters, parameters):
            error = self._latest.error
        else:
            error = self._error_of(parameters)
        if retrace and self._dip and self._dip.error < (1 - 1e-6) * min(self.error, error):
            first_epoch, state, plan = self._dip.stage
            next(train_in_stages(state, self._cases, plan, [self._dip.epochs], threads=self._threads))
            dip = Milestone(self._error_of(state.parameters), first_epoch + self._dip.epochs, state.parameters)
            best = dip if dip.error < self.error else best
        if best is None:
            return None
        # Under weight decay, smaller weights may make up for a higher error.
        if error <= best.error or error + self._penalty(parameters) <= best.error + self._penalty(best.parameters):
            return None
        return best

    def _error_of(self, parameters: Array) -> float:
        return measure(self._state.architecture, parameters, self._cases, threads=self._threads).error

    def _penalty(self, parameters: Array) -> float:
        return 0 if self._decays is None else 0.5 * float((self._decays * np.square(parameters, dtype=float)).sum())
