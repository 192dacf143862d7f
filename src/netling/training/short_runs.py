"""For a loop of short calls of `train`, whose checks and set-up would take many times as long as their epochs."""

import operator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netling.core.cases import Cases
from netling.core.history import History
from netling.core.optimizers import LevenbergMarquardt
from netling.core.plan import Plan
from netling.core.state import OptimizerState, State
from netling.engine import Trainer, is_compiled
from netling.training.advice import advise
from netling.training.loop import summed_rows

SMALL = 2**16  # numbers in a short run: inputs, targets, parameters and losses
KEPT = 4  # nets that may take turns


def _content(given: ArrayLike) -> tuple[Any, ...] | None:
    if type(given) is not np.ndarray or given.dtype.hasobject or given.size > SMALL:
        return None
    return given.dtype, given.shape, given.tobytes()


class ShortRun:
    """A plan with its trainer, to be carried out again and again. It has its own copy of the cases."""

    @staticmethod
    def suits(state: State, cases: Cases, plan: Plan) -> bool:
        small = cases.inputs.size + cases.targets.size + state.parameters.size + plan.epochs <= SMALL
        plain = not (plan.balanced or isinstance(plan.optimizer, LevenbergMarquardt))
        return small and plain and is_compiled(state.architecture)

    def __init__(
        self,
        state: State,
        cases: Cases,
        plan: Plan,
        threads: int | None,
        X: ArrayLike,
        y: ArrayLike,
        options: tuple[Any, ...],
    ) -> None:
        """`cases`, `plan` and `threads` are the checked forms of what the user gave."""
        self._state, self._architecture, self._plan = state, state.architecture, plan
        self._cases = Cases(cases.inputs.copy(), cases.targets.copy())
        self._trainer = Trainer(state, self._cases, plan, threads=threads)
        self._given, self._options = (_content(X), _content(y)), options
        self._rows = summed_rows(state, cases)
        self._trained = b""  # the parameters as the last call left them, which are finite

    def takes(self, X: ArrayLike, y: ArrayLike, options: tuple[Any, ...]) -> bool:
        """Whether the options are the same and the cases alike. If so, it is ready to train on these."""
        state, kept = self._state, self._options
        same = all(map(operator.is_, options, kept, strict=True)) or all(map(_equal, options, kept, strict=True))
        if not same or state.architecture is not self._architecture:
            return False
        if state.parameters.tobytes() != self._trained:
            state.check()
        given = _content(X), _content(y)
        new = given != self._given or None in given
        if new:
            cases = Cases.of(state.architecture, X, y)
            if not self._trainer.suits(cases):
                return False
            self._cases.inputs[:], self._cases.targets[:], self._given = cases.inputs, cases.targets, given
            state.note_inputs(cases.inputs, self._plan.epochs)
        self._trainer.restart(new)
        return True

    def train(self) -> History:
        """Afterward it is kept for the next call."""
        state, plan, trainer = self._state, self._plan, self._trainer
        outcome = trainer.advance(plan.epochs)
        history = History(outcome, plan.optimizer, trainer.losses[: trainer.epoch], None, self._rows)
        self._trained = state.parameters.tobytes()
        assert isinstance(state.optimizer_state, OptimizerState)
        rule, m, v, *totals = state.optimizer_state  # views of the trainer's memory, which the next call changes
        state.optimizer_state = OptimizerState(rule, m.copy(), v.copy(), *totals)
        advice = advise(state, self._cases, plan, history)
        _kept[id(state)] = self
        if len(_kept) > KEPT:
            _kept.pop(next(iter(_kept.copy())), None)
        return replace(history, advice=advice) if advice else history


_kept: dict[int, ShortRun] = {}  # by their states, the oldest first


def continued(state: State, X: ArrayLike, y: ArrayLike, options: tuple[Any, ...]) -> History | None:
    """Train as in the last call, if that was short and like this one."""
    last = _kept.pop(id(state), None)  # so no other thread can use it meanwhile
    return last.train() if last and last.takes(X, y, options) else None


def _equal(given: object, checked: object) -> bool:
    """1.0 and True equal 1, but are no count of epochs."""
    return type(given) is type(checked) and (given == checked) is True
