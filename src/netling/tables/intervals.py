"""Prediction intervals: an answer, plus a quantile of the held-out errors times how much the model errs on such a row.

All this is on the scale of logarithms for a target that was learned on it. `fit/conformal.py` makes them.
After `partial_fit`, both ends move out or in by a margin that the recent errors call for.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from netling.core import checks
from netling.core.architecture import Architecture, Array64
from netling.core.model import Slot
from netling.core.state import State
from netling.equations import Values
from netling.errors import NetlingError
from netling.tables.columns.slots import FARTHEST, standardize
from netling.tables.features.blocks import Block
from netling.tables.members import make_features, run_nets
from netling.tables.number_blocks import between_knots
from netling.tables.recent_errors import RecentErrors
from netling.tables.transform import Transform

COVERAGE = 0.9  # where none is asked for
LEVELS = np.sin(np.linspace(0, np.pi / 2, 101)) ** 2  # of the quantiles that are kept: from 0 to 1, closest at the ends
LEAST_SCALE = 1e-4
NO_LIMIT = 1e9  # times the targets' deviation or size
FULL_SAY = 100  # recent errors. Fewer move the intervals of `fit` only part of the way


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

    def scales(
        self,
        slots: tuple[Slot, ...],
        rows: Values,
        answers: Values,
        features_of: Callable[..., Values] = make_features,
        outputs_of: Callable[..., Values] = run_nets,
    ) -> Values:
        if not self.nets:
            return 1.0
        features = features_of(self.blocks, *self.joined(*standardize(slots, rows), answers))
        return sum(outputs_of(self.nets, features)) / len(self.nets) + LEAST_SCALE


@dataclass(frozen=True, eq=False)
class Intervals:
    """Errors are skewed differently for low and high answers, so their quantiles are kept at a few knots."""

    scaler: Scaler
    knots: Array64  # (knots, targets): standardized answers, rising
    quantiles: Array64  # (levels, knots, targets): of error / scale
    limits: Array64  # (2, targets): the least and the most that a target can be; far away if there is no such limit
    rows: int  # that the quantiles come from; 0 for a model that `partial_fit` began
    recent: RecentErrors

    @property
    def held_out(self) -> int:
        """The rows that the ends rest on."""
        return max(self.rows, len(self.recent.new))

    def covers(self, coverage: float) -> bool:
        """Whether there were enough rows. A new error is the largest of all in one case out of rows + 1."""
        return coverage <= self.held_out / (self.held_out + 1)

    def check(self, coverage: float) -> float:
        coverage = checks.probability("The coverage, such as 0.9,", coverage)
        if not self.covers(coverage):
            raise NetlingError(
                f"A coverage of {coverage:g} needs the errors on {math.ceil(coverage / (1 - coverage) - 1e-9):,} "
                f"held-out rows, and this model has those on {self.held_out:,}. Ask for less, or train on more rows."
            )
        return coverage

    def ends(self, answers: Values, scales: Values, coverage: float) -> tuple[Values, Values]:
        """Low and high, which always have the answer between them. This also runs on symbols."""
        tail = max((1 - coverage) / 2 - coverage / self.held_out, 0)  # with the correction for a finite sample
        margin = np.maximum(*(self._margin(each, tail, coverage) for each in (self.recent.new, self.recent.latest)))
        return self.ends_at(answers, scales, tail, margin)

    def _margin(self, window: Array64, tail: float, coverage: float) -> Array64:
        """For each target: how far both quantiles must move out, to hold this share of a window's errors."""
        errors, standardized, weights = window.transpose(1, 0, 2)
        count = len(window)
        if not count:
            return np.zeros(window.shape[2])
        beyond = np.maximum(
            self._quantile(tail, standardized) - errors, errors - self._quantile(1 - tail, standardized)
        )
        beyond = np.where(errors == 0, beyond.min(axis=0), beyond)  # every interval holds an exact answer
        level = coverage * (count + 1) / count
        margin = np.quantile(beyond, min(level, 1), axis=0, weights=weights, method="inverted_cdf")
        if not self.rows:
            return np.asarray(margin)
        return np.asarray(min(count / FULL_SAY, 1) * (margin if level <= 1 else np.maximum(margin, 0)))

    def ends_at(
        self, answers: Values, scales: Values, tail: float, margin: Array64 | float = 0.0
    ) -> tuple[Values, Values]:
        standardized = self.scaler.standardized(answers)
        low = self.scaler.moved(answers, scales * self._quantile(tail, standardized, -margin))
        high = self.scaler.moved(answers, scales * self._quantile(1 - tail, standardized, margin))
        low = np.minimum(np.maximum(low, self.limits[0]), answers)
        high = np.maximum(np.minimum(high, self.limits[1]), answers)
        return low, high

    def _quantile(self, level: float, standardized: Values, margin: Array64 | float = 0.0) -> Values:
        at_knots = np.apply_along_axis(lambda quantiles: np.interp(level, LEVELS, quantiles), 0, self.quantiles)
        return between_knots(standardized, self.knots, at_knots + margin)
