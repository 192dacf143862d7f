"""Measures of how good answers are, each with its uncertainty.

A measure comes with each row's influence on it: the row's weight times the measure's derivative by that weight. The
influences of independent rows add up in squares to the measure's variance, which spares resampling.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.statistics import student_reach

Flags = NDArray[np.bool_]


class Estimate(NamedTuple):
    value: float  # NaN where it is not defined
    influences: Array64
    trials: int = 0  # for a share: of how many rows
    leverages: Array64 | None = None  # for a ratio: each row's share of the denominator

    def margin(self, groups: NDArray[np.intp] | None = None) -> float:
        """Half the width of its 95% confidence interval. Rows of one group count as one piece of evidence."""
        sums = _by_group(self.influences, groups)
        if len(sums) < 2 or np.isnan(self.value):
            return np.nan
        if self.leverages is not None:  # the jackknife: a row that makes up most of a ratio has almost no derivative
            others = 1 - _by_group(self.leverages, groups)
            if others.min() < 1e-12:
                return np.nan
            sums = sums / others * (len(sums) - 1) / len(sums)
        largest = np.abs(sums).max() or 1.0  # the squares themselves might overflow
        deviation = largest * np.sqrt(np.sum((sums / largest) ** 2) * len(sums) / (len(sums) - 1))
        margin = float(student_reach(len(sums) - 1) * deviation)
        if not self.trials:
            return margin
        # Rows that are all right show no spread, yet prove no certainty. Agresti and Coull add two of each kind.
        share = (self.value * self.trials + 2) / (self.trials + 4)
        return max(margin, student_reach(np.inf) * (share * (1 - share) / (self.trials + 4)) ** 0.5)


def _by_group(values: Array64, groups: NDArray[np.intp] | None) -> Array64:
    return values if groups is None else np.asarray(np.bincount(np.unique_inverse(groups)[1], values), np.float64)


def mean(values: NDArray[Any], weights: Array64) -> Estimate:
    if not (total := weights.sum()):
        return Estimate(np.nan, weights)
    value = float(np.sum(weights / total * values))
    return Estimate(value + 0.0, weights / total * (values - value))  # never −0


def share(hits: Flags, weights: Array64) -> Estimate:
    found = mean(hits, weights)
    value = float(np.average(hits, weights=weights)) if weights.any() else np.nan  # exact for a count over a count
    return Estimate(value, found.influences, int(np.count_nonzero(weights)))


def root_mean_square(residuals: Array64, weights: Array64) -> Estimate:
    unit = np.abs(residuals).max()
    if not unit:
        return mean(residuals, weights)
    squares = mean((residuals / unit) ** 2, weights)
    root = squares.value**0.5
    return Estimate(float(unit * root), unit * squares.influences / (2 * root))


def explained(truth: Array64, answers: Array64, weights: Array64) -> Estimate:
    """R². It is NaN for amounts that are all the same."""
    if not (span := np.ptp(truth)):
        return Estimate(np.nan, weights)
    missed = mean(((answers - truth) / span) ** 2, weights)
    squares = ((truth - np.average(truth, weights=weights)) / span) ** 2
    spread = mean(squares, weights)
    ratio = missed.value / spread.value
    influences = (ratio * spread.influences - missed.influences) / spread.value
    return Estimate(1 - ratio, influences, leverages=weights * squares / np.sum(weights * squares))


def balanced_accuracy(truth: NDArray[np.intp], hits: Flags, weights: Array64) -> Estimate:
    classes, place = np.unique_inverse(truth)
    wanted = np.bincount(place, weights)
    recalls = np.bincount(place, weights * hits) / wanted
    influences = weights * (hits - recalls[place]) / wanted[place] / len(classes)
    return Estimate(float(recalls.mean()), influences, len(truth))


class Ranking:
    """Rows in the order of a class's probability, and what each threshold would find. The arrays have an entry for
    each distinct probability, from the highest down."""

    def __init__(self, positive: Flags, probabilities: Array64, weights: Array64) -> None:
        negated, self._step = np.unique_inverse(-probabilities)
        self._positive = positive
        self._weights = weights
        self._hits = np.bincount(self._step, weights * positive)
        self._alarms = np.bincount(self._step, weights * ~positive)
        self.thresholds = -negated
        self.found = self._hits.cumsum()
        self.false_alarms = self._alarms.cumsum()
        self.precision = self.found / (self.found + self.false_alarms)

    @property
    def has_both(self) -> bool:
        return bool(self.found[-1] and self.false_alarms[-1])

    def roc_auc(self) -> Estimate:
        """The chance that a row of the class ranks above another row. Its influences are DeLong's."""
        if not self.has_both:
            return Estimate(np.nan, self._weights)
        others_below = 1 - (self.false_alarms - self._alarms / 2) / self.false_alarms[-1]
        own_above = (self.found - self._hits / 2) / self.found[-1]
        own = mean(others_below[self._step], self._weights * self._positive)
        others = mean(own_above[self._step], self._weights * ~self._positive)
        return Estimate(own.value, own.influences + others.influences)

    def average_precision(self) -> Estimate:
        """The area under the precision–recall curve: the mean precision at the rows of the class."""
        if not self.has_both:
            return Estimate(np.nan, self._weights)
        direct = mean(self.precision[self._step], self._weights * self._positive)
        # A row also moves the precision at every threshold that lets it pass.
        pull = self._hits / self.found[-1] / (self.found + self.false_alarms)
        gain = pull[::-1].cumsum()[::-1][self._step]
        loss = (pull * self.precision)[::-1].cumsum()[::-1][self._step]
        return Estimate(direct.value, direct.influences + self._weights * (self._positive * gain - loss))
