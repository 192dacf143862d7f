"""Where to put the ramps along a numeric column."""

import heapq

import numpy as np

from netling.core.architecture import Array

Bins = list[tuple[float, float]]

SMALLEST_SIDE = 8  # rows on each side of a threshold
LEAST_GAIN = 12  # in target variances; chance alone seldom gains more


def even_bins(values: Array, count: int) -> Bins:
    """Bins of about equally many rows. A value that many rows share counts for little, or it would eat the bins."""
    distinct, rows = np.unique(values, return_counts=True)
    if len(distinct) > count + 1:
        reach = np.minimum(rows, len(values) / count / 4).cumsum()
        distinct = np.unique(distinct[np.searchsorted(reach, np.linspace(0, reach[-1], count + 1))])
    return list(zip(distinct[:-1].tolist(), distinct[1:].tolist(), strict=True)) if len(rows) > 2 else []


def threshold_bins(values: Array, targets: Array, count: int) -> Bins:
    """The gaps between neighbouring values where the targets change most, found as a decision tree would."""
    distinct, place = np.unique(values, return_inverse=True)
    if len(distinct) <= 2:
        return []
    rows = np.concatenate([[0], np.bincount(place).cumsum()])
    sums = np.zeros((len(distinct) + 1, targets.shape[1]))
    sums[1:] = np.stack([np.bincount(place, column) for column in targets.T], axis=1).cumsum(axis=0)
    least = LEAST_GAIN * targets.var(axis=0).sum()
    splits: list[tuple[float, int, int, int]] = []

    def consider(first: int, last: int) -> None:
        at = np.arange(first + 1, last)
        left, right = rows[at] - rows[first], rows[last] - rows[at]
        apart = (sums[at] - sums[first]) / left[:, None] - (sums[last] - sums[at]) / right[:, None]
        gains = (
            np.square(apart).sum(axis=1) * left * right / (left + right) * (np.minimum(left, right) >= SMALLEST_SIDE)
        )
        if gains.max(initial=0) > least:
            heapq.heappush(splits, (-gains.max(), first, int(at[gains.argmax()]), last))

    bins: Bins = []
    consider(0, len(distinct))
    while splits and len(bins) < count:
        _, first, at, last = heapq.heappop(splits)
        bins.append((float(distinct[at - 1]), float(distinct[at])))
        consider(first, at)
        consider(at, last)
    return bins
