"""Training one net on either back end, so that its state is usable whatever happens."""

from typing import NamedTuple

import numpy as np

from netling.core.architecture import Array
from netling.core.cases import Cases, all_finite
from netling.core.history import OUTCOMES, Outcome
from netling.core.plan import Plan
from netling.core.state import OptimizerState, State
from netling.core.threads import Poll, carry_on
from netling.engine.backends import backend

NO_STEP = -1
_NONE = np.zeros(1, np.float32)


class _Checkpoint(NamedTuple):
    epoch: int
    step: int
    vectors: Array
    totals: tuple[float, float]


class Trainer:
    """Carries out a plan on a state, in as many calls of `advance` as the caller likes."""

    def __init__(
        self, state: State, cases: Cases, plan: Plan, validation: Cases | None = None, threads: int | None = None
    ) -> None:
        architecture = state.architecture
        self._state = state
        self._earlier_epochs = state.epochs
        self._rule = plan.optimizer.tag
        self._checkpoints: list[_Checkpoint] = []
        self.losses, self.validation_losses = np.empty((2, plan.epochs))
        self._training = backend(architecture).Training(
            architecture,
            cases,
            plan,
            validation,
            threads,
            seed=state.seed,
            earlier_epochs=state.epochs,
            final_epoch=plan.epochs,
            margin=plan.margin or 0,
            mean=architecture.reduction == "mean",
            dropout=architecture.dropout,
            validation_count=len(validation) if validation else 0,
            losses=self.losses,
            validation_losses=self.validation_losses,
        )
        self._vectors, self._now = self._training.vectors, self._training.progress
        self._w, self._m, self._v = self._vectors
        self._resume()

    def _resume(self) -> None:
        saved = self._state.kept_by(self._rule) or OptimizerState(self._rule, _NONE, _NONE)
        self._m[:], self._v[:] = saved.m, saved.v
        self._training.totals = saved.m_total, saved.v_total

    # The next two are for the compiled back end only.

    def suits(self, cases: Cases) -> bool:
        """Whether other cases would be trained on in the very same way, and so may overwrite the present ones."""
        return bool(self._training.suits(cases))

    def restart(self, new_cases: bool) -> None:
        """Begin the plan again from the state as it is now."""
        self._earlier_epochs, self._checkpoints = self._state.epochs, []
        self.losses = np.empty(len(self.losses))  # the last run's history keeps its own
        self._training.restart(self._state.seed, self._earlier_epochs, self.losses, new_cases)
        self._resume()

    @property
    def epoch(self) -> int:
        """How many of the plan's epochs are done."""
        return int(self._now.epoch)

    def advance(self, last_epoch: int, poll: Poll = carry_on) -> Outcome:
        """Train up to an epoch of the plan, and say how that ended."""
        now, state = self._now, self._state
        self._w[:] = state.parameters
        self._checkpoints[:-1] = []
        self._checkpoints.append(_Checkpoint(now.epoch, now.step, self._vectors.copy(), self._training.totals))
        finite = False
        try:
            outcome: Outcome = OUTCOMES[self._training.run(last_epoch, NO_STEP, poll)]
            finite = outcome != Outcome.DIVERGED and all_finite(self._vectors)
            if finite:
                return outcome
            self._retreat(now.step - 1, last_epoch, poll)
            return Outcome.DIVERGED
        finally:
            if not finite and not all_finite(self._vectors):
                self._restore(self._checkpoints[0])
            state.parameters[:] = self._w
            state.optimizer_state = OptimizerState(self._rule, self._m, self._v, *self._training.totals)
            state.epochs = self._earlier_epochs + now.epoch

    def _retreat(self, step: int, last_epoch: int, poll: Poll) -> None:
        """Go back to an earlier step by training up to it again, which spares a copy at every step."""
        start = self._checkpoints[-1 if self._checkpoints[-1].step <= step else 0]
        self._restore(start)
        if step > start.step:
            self._training.run(last_epoch, step, poll)

    def _restore(self, checkpoint: _Checkpoint) -> None:
        self._now.epoch, self._now.step, self._vectors[:], self._training.totals = checkpoint
