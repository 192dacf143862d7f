"""Prediction intervals: an answer, plus a quantile of the held-out errors times how much the model errs on such a row.

All this is on the scale of logarithms for a target that was learned on it. `fit/conformal.py` makes them.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from netling.core import checks
from netling.core.architecture import Architecture, Array64
from netling.core.state import State
from netling.equations import Values
from netling.errors import NetlingError
from netling.tables.columns.slots import FARTHEST
from netling.tables.features.blocks import Block
from netling.tables.transform import Transform

COVERAGE = 0.9  # where none is asked for
LEVELS = np.sin(np.linspace(0, np.pi / 2, 101)) ** 2  # of the quantiles that are kept: from 0 to 1, closest at the ends
LEAST_SCALE = 1e-4


def scale_architecture(features: int, targets: int) -> Architecture:
    return Architecture.of([features, 16, targets], "silu", "logistic", "cross_entropy", "mean")


def on_error_scale(transform: Transform | None, amounts: Values) -> Values:
    return transform.to_logarithms(amounts) if transform else amounts


@dataclass(frozen=True, eq=False)
class Scaler:
    """Small nets that tell how large a row's errors are, up to a factor. Without any, all rows are alike.

    Their blocks see the standardized slots and, after them, the standardized answers.
    """

    centers: Array64  # (targets,): of the answers, on the scale of the errors
    deviations: Array64
    blocks: tuple[Block, ...] = ()
    nets: tuple[State, ...] = ()
    transform: Transform | None = None  # the model's

    def errors(self, truth: Array64, answers: Array64) -> Array64:
        return np.asarray(on_error_scale(self.transform, truth) - on_error_scale(self.transform, answers))

    def moved(self, answers: Values, errors: Values) -> Values:
        """The truth at which the answers would have these `errors`."""
        truth = on_error_scale(self.transform, answers) + errors
        return self.transform.from_logarithms(truth) if self.transform else truth

    def standardized(self, answers: Values) -> Values:
        standardized = (on_error_scale(self.transform, answers) - self.centers) / self.deviations
        return np.minimum(np.maximum(standardized, -FARTHEST), FARTHEST)

    def joined(self, values: Values, absent: Values, answers: Values) -> tuple[Values, Values]:
        """What the blocks take."""
        standardized = self.standardized(answers).astype(np.float32)
        return np.hstack([values, standardized]), np.hstack([absent, 0 * standardized])

    def mean(self, outputs: Iterable[Values]) -> Values:
        """The scales, from each net's outputs."""
        return sum(outputs) / len(self.nets) + LEAST_SCALE


@dataclass(frozen=True, eq=False)
class Intervals:
    """Errors are skewed differently for low and high answers, so their quantiles are kept at a few knots."""

    scaler: Scaler
    knots: Array64  # (knots, targets): standardized answers, rising
    quantiles: Array64  # (levels, knots, targets): of error / scale
    limits: Array64  # (2, targets): the least and the most that a target can be; far away if there is no such limit
    rows: int  # that the quantiles come from

    def covers(self, coverage: float) -> bool:
        """Whether there were enough rows. A new error is the largest of all in one case out of rows + 1."""
        return coverage <= self.rows / (self.rows + 1)

    def check(self, coverage: float) -> float:
        coverage = checks.probability("The coverage, such as 0.9,", coverage)
        if not self.covers(coverage):
            raise NetlingError(
                f"A coverage of {coverage:g} needs the errors on {math.ceil(coverage / (1 - coverage) - 1e-9):,} "
                f"held-out rows, and this model has those on {self.rows:,}. Ask for less, or train on more rows."
            )
        return coverage

    def ends(self, answers: Values, scales: Values, coverage: float) -> tuple[Values, Values]:
        """Low and high, which always have the answer between them. This also runs on symbols."""
        tail = max((1 - coverage) / 2 - coverage / self.rows, 0)  # with the correction for a finite sample
        return self.ends_at(answers, scales, tail)

    def ends_at(self, answers: Values, scales: Values, tail: float) -> tuple[Values, Values]:
        standardized = self.scaler.standardized(answers)
        low = self.scaler.moved(answers, scales * self._quantile(tail, standardized))
        high = self.scaler.moved(answers, scales * self._quantile(1 - tail, standardized))
        low = np.minimum(np.maximum(low, self.limits[0]), answers)
        high = np.maximum(np.minimum(high, self.limits[1]), answers)
        return low, high

    def _quantile(self, level: float, standardized: Values) -> Values:
        """Straight between the knots, and level beyond them."""
        at_knots = np.apply_along_axis(lambda quantiles: np.interp(level, LEVELS, quantiles), 0, self.quantiles)
        found: Values = at_knots[0]
        for start, width, rise in zip(self.knots, np.diff(self.knots, axis=0), np.diff(at_knots, axis=0), strict=False):
            found = found + rise * np.minimum(np.maximum((standardized - start) / width, 0), 1)
        return found
