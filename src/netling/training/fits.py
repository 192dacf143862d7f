"""Finished nets with their records, and making larger ones of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from netling.core.architecture import Architecture, Array, Array64
from netling.core.embedding import embed, side_by_side
from netling.core.history import Curve, History
from netling.core.initializers import starting_parameters
from netling.core.state import State


@dataclass(frozen=True)
class Fit:
    state: State
    history: History
    doubt: Array64 | float = 0  # each output's error between an input's levels, where leaving out cases is blind

    @property
    def expected_error(self) -> float:
        assert self.history.expected_error is not None
        return overall(self.history.expected_error)

    @property
    def risks(self) -> Array64:
        """For each output, the error by which rival fits are compared."""
        assert self.history.expected_error is not None
        return np.asarray(np.hypot(self.history.expected_error, self.doubt))


def overall(errors: Curve) -> float:
    """Over all outputs, such that halving any one counts alike."""
    return float(np.exp(np.log(np.maximum(errors, 1e-12)).mean()))


def widened(fit: Fit, wider: Architecture) -> Fit:
    """The spare units keep starting weights, so that they can still be trained, but no output reads them."""

    def widen(parameters: Array) -> Array:
        into: Array = starting_parameters(wider, None, [fit.state.seed])[0]
        embed(fit.state.architecture, parameters, wider, into)
        return into

    snapshots = {epoch: widen(kept) for epoch, kept in fit.history.snapshots.items()}
    state = State(wider, widen(fit.state.parameters), fit.state.seed)
    return Fit(state, replace(fit.history, snapshots=snapshots), fit.doubt)


def joined(fits: Sequence[Fit]) -> Fit:
    """One net with the outputs of all, and its record as if they had been trained at once."""
    histories = [fit.history for fit in fits]
    architectures = [fit.state.architecture for fit in fits]
    longest = max(histories, key=lambda history: history.epochs)
    held_out = [history.validation_losses for history in histories if history.validation_losses is not None]
    snapshots = {}
    for epoch in longest.snapshots:
        kept = [history.snapshots[min(epoch, history.epochs)] for history in histories]
        snapshots[epoch] = side_by_side(architectures, kept)[1]
    history = replace(
        longest,
        outcome=min(histories, key=lambda history: history.solved).outcome,
        losses=_summed([history.losses for history in histories]),
        validation_losses=_summed(held_out) if held_out else None,
        snapshots=snapshots,
        expected_error=np.array([fit.expected_error for fit in fits]),
    )
    whole, parameters = side_by_side(architectures, [fit.state.parameters for fit in fits])
    return Fit(
        State(whole, parameters, fits[0].state.seed, longest.epochs), history, np.hstack([fit.doubt for fit in fits])
    )


def _summed(curves: list[Curve]) -> Curve:
    """A net that has finished stays at its last error."""
    total = np.zeros(max(map(len, curves)))
    for curve in filter(len, curves):
        total += np.pad(curve, (0, len(total) - len(curve)), "edge")
    return total
