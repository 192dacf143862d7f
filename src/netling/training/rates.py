"""Choosing a rule and a rate by trials: copies of the net train a little with each, from where it stands."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netling.core.architecture import Array
from netling.core.cases import Cases
from netling.core.history import Outcome
from netling.core.optimizers import Optimizer, rate_of, with_rate
from netling.core.plan import Plan
from netling.core.state import State
from netling.core.threads import Poll, carry_on
from netling.engine import measure
from netling.training.loop import train_in_stages

MEASURED_ROWS = 2048  # about the most on which trials are compared
LOWEST_RATE, HIGHEST_RATE = 1e-9, 1e4


def twin(state: State) -> State:
    """A copy to train. The optimizer's state can be shared, since a trainer takes its own copy of that."""
    return replace(state, parameters=state.parameters.copy())


class Standing(NamedTuple):
    """How a trial ended. The lesser is the better: solved soonest, then the lowest error."""

    solved_at: float
    error: float


class Trials:
    """Carries out one plan under different optimizers, each on a copy of the state and only once."""

    def __init__(self, state: State, cases: Cases, plan: Plan, threads: int | None, poll: Poll = carry_on) -> None:
        self._state, self._cases, self._plan = state, cases, plan
        self._threads, self._poll = threads, poll
        spread = np.arange(0, len(cases), max(1, len(cases) // MEASURED_ROWS))
        self._measured = cases if len(spread) == len(cases) else cases.take(spread)
        self.rows_met = len(cases) * plan.epochs  # by each trial
        self._standings: dict[Optimizer, Standing] = {}

    def standing(self, optimizer: Optimizer) -> Standing:
        for _ in self.in_stages(optimizer):
            pass
        return self._standings[optimizer]

    def best(self, optimizers: Iterable[Optimizer]) -> Optimizer:
        return min(optimizers, key=self.standing)

    def beats(self, optimizer: Optimizer, rival: Optimizer, share: float) -> bool:
        """Whether it is solved sooner than the rival, or else has less than this share of its error."""
        solved_at, error = self.standing(rival)
        return self.standing(optimizer) < Standing(solved_at, share * error)

    def climb(self, optimizer: Optimizer, factor: float, steps: int) -> Optimizer:
        """Multiply the rate by `factor`, or else divide it, for as long as that helps, up to so many times."""
        for change in (factor, 1 / factor):
            best = optimizer
            for _ in range(steps):
                rival = scaled(best, change)
                overflows = change < 1 and self.standing(best).error == math.inf
                if not (self.standing(rival) < self.standing(best) or overflows):
                    break
                best = rival
            if best != optimizer:
                break
        return best

    def error_of(self, parameters: Array) -> float:
        return measure(self._state.architecture, parameters, self._measured, threads=self._threads).error

    def in_stages(self, optimizer: Optimizer, pauses: Iterable[int] = ()) -> Iterator[int]:
        """Carry out one trial, and yield its epoch at each pause. Only a trial that is taken to its end counts."""
        if optimizer in self._standings:
            return
        state = twin(self._state)
        plan = replace(self._plan, optimizer=optimizer, schedule=self._plan.schedule if rate_of(optimizer) else None)
        stages = train_in_stages(state, self._cases, plan, pauses, threads=self._threads, poll=lambda _: self._poll())
        while (history := next(stages)).outcome == Outcome.RUNNING:
            yield history.epochs
        error = self.error_of(state.parameters)
        if history.outcome == Outcome.DIVERGED or math.isnan(error):
            self._standings[optimizer] = Standing(math.inf, math.inf)
        else:
            self._standings[optimizer] = Standing(history.epochs if history.solved else math.inf, error)


def scaled(optimizer: Optimizer, factor: float) -> Optimizer:
    """With so many times its rate, if it has one, rounded to two digits."""
    rate = rate_of(optimizer)
    if rate is None:
        return optimizer
    return with_rate(optimizer, float(f"{min(max(rate * factor, LOWEST_RATE), HIGHEST_RATE):.2g}"))
