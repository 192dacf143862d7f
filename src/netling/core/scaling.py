"""Training on scaled data, and folding that scaling back into the weights."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netling.core.architecture import Architecture, Array, Array64
from netling.core.cases import Cases
from netling.core.formula import Formula, rescaled_loss


def fold_inputs[F: (np.float32, np.float64)](
    architecture: Architecture, parameters: NDArray[F], shift: ArrayLike, factor: ArrayLike = 1
) -> NDArray[F]:
    """The parameters of the net that does for x what this one does for (x − shift) × factor."""
    folded = parameters.copy()
    weights, biases = architecture.split(folded)
    weights[0][:] *= np.reshape(factor, (-1, 1))
    biases[0][:] -= np.einsum(
        "i,iu->u", np.asarray(shift), weights[0]
    )  # `@` would wake BLAS's threads, which then spin
    return folded


def spread_of(columns: Array) -> Array64:
    """Their standard deviations: just 0 for a constant, and right where the squares would vanish."""
    spans = np.ptp(columns.astype(np.float64), axis=0)
    units = np.ldexp(1.0, np.frexp(spans)[1])  # powers of 2, which round nothing
    return np.where(spans > 0, (columns / units).std(axis=0) * units, 0)


def target_scale(architecture: Architecture, y: Array) -> tuple[Array64, Array64]:
    """Each output's middle and spread."""
    ones = np.ones(y.shape[1])
    if architecture.output != "linear":
        return 0 * ones, ones
    if isinstance(architecture.loss, Formula):  # one formula serves all outputs, so they share a scale
        return y.mean(dtype=np.float64) * ones, (spread_of(y.reshape(-1, 1)).item() or 1) * ones
    return y.mean(axis=0, dtype=np.float64), spread_of(y)


@dataclass(frozen=True, eq=False)
class Scaling:
    """The net sees (x − shift) × factor, and learns (y − middle) / spread."""

    shift: Array64
    factor: Array64
    middle: Array64
    spread: Array64

    @classmethod
    def of(cls, architecture: Architecture, cases: Cases, centred: bool) -> Self:
        """Inputs get mean 0 and sd 1 or, if not `centred`, the range 0 … 1. A constant input gets no say."""
        X, y = cases.inputs, cases.targets
        low, span = X.min(axis=0).astype(np.float64), np.ptp(X.astype(np.float64), axis=0)
        shift, width = (X.mean(axis=0, dtype=np.float64), spread_of(X)) if centred else (low, span)
        factor = np.divide(1, width, out=np.zeros_like(width), where=span > 0)
        return cls(shift, factor, *target_scale(architecture, y))

    def adapted(self, architecture: Architecture) -> Architecture:
        """The net to train on the scaled cases. A user's loss is meant in their own units, so it gets those."""
        if architecture.output != "linear" or not isinstance(architecture.loss, Formula):
            return architecture
        return replace(architecture, loss=rescaled_loss(architecture.loss, self.middle[0], self.spread[0]))

    def apply(self, cases: Cases) -> Cases:
        targets = (cases.targets - self.middle) / np.where(self.spread > 0, self.spread, 1)
        inputs = (cases.inputs - self.shift) * self.factor
        return Cases(inputs.astype(cases.inputs.dtype), targets.astype(cases.inputs.dtype), cases.weights)

    def fold(self, architecture: Architecture, parameters: Array) -> Array:
        """The parameters of the net that does the same in the user's units."""
        folded = fold_inputs(architecture, parameters.astype(np.float64), self.shift, self.factor)
        weights, biases = architecture.split(folded)
        weights[-1][:] *= self.spread
        biases[-1][:] = biases[-1] * self.spread + self.middle
        with np.errstate(over="ignore"):
            return folded.astype(architecture.dtype)
