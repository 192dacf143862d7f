"""Columns cut into bins for trees to split, and those splits as the conditions of `Conjunctions`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array
from netling.core.model import Slot
from netling.tables.features.blocks import EVERYWHERE, Conjunctions, Places
from netling.tables.features.encoding import SAMPLE, narrowest

BINS = 64


class _Column(NamedTuple):
    """The arrays have an entry for each split: the condition under which a row goes to the right."""

    slot: int
    is_category: bool
    bins: NDArray[np.uint8]  # each row's
    middle: Array
    slope: Array
    at_gap: NDArray[np.bool_]


class BinnedTable:
    """A number with gaps makes two columns, since its gaps may belong with the lowest values or with the highest.

    A condition's number is 2 × (BINS × column + bin), plus 1 for the split's right side.
    """

    def __init__(self, slots: Sequence[Slot], values: Array, absent: Array, training_rows: int) -> None:
        columns = []
        for at, slot in enumerate(slots):
            if slot.kind == "category":
                columns.append(_categories(at, slot, values[:, at]))
            else:
                columns += _numbers(at, slot, np.ascontiguousarray(values[:, at]), absent[:, at] > 0, training_rows)
        self.bins = np.ascontiguousarray(np.array([column.bins for column in columns], np.uint8).T)
        self.sizes = np.array([len(column.middle) + 1 for column in columns], np.int64)
        self.unordered = np.array([column.is_category for column in columns], np.int64)
        self.slots = np.array([column.slot for column in columns])
        self._splits = np.zeros((3, len(columns), BINS), np.float32)
        for at, column in enumerate(columns):
            self._splits[:, at, : len(column.middle)] = column.middle, column.slope, column.at_gap

    def block(self, units: Places) -> Conjunctions:
        """From (units, TERMS) numbers of conditions."""
        conditions, terms = np.unique(units.T.ravel(), return_inverse=True)
        split, right = np.divmod(conditions, 2)
        column, at = np.divmod(split, BINS)
        middle, slope, at_gap = self._splits[:, column, at]
        slope, at_gap = np.where(right, slope, -slope), np.where(right, at_gap, 1 - at_gap)
        return Conjunctions(self.slots[column], middle, slope, self.unordered[column].astype(np.float32), at_gap, terms)


def _categories(at: int, slot: Slot, values: Array) -> _Column:
    """The first bin has the gaps. The last has the rare categories, if any, and is never split off."""
    count = min(len(slot.categories) + 1, BINS - 1)
    categories = np.arange(count, dtype=np.float32) - 1
    bins = np.minimum(values + 1, count).astype(np.uint8)
    return _Column(at, True, bins, categories, np.ones(count, np.float32), categories < 0)


def _numbers(at: int, slot: Slot, values: Array, gaps: NDArray[np.bool_], training_rows: int) -> list[_Column]:
    sample = slice(0, training_rows, math.ceil(training_rows / SAMPLE))
    distinct, rows = np.unique(values[sample][~gaps[sample]], return_counts=True)
    below = np.arange(len(distinct) - 1)  # the last value under each threshold
    if len(distinct) >= BINS:
        reach = np.minimum(rows, rows.sum() / BINS).cumsum()
        below = np.unique(np.searchsorted(reach[:-2], np.linspace(0, reach[-1], BINS)[1:-1]))
    middle = (distinct[below] + distinct[below + 1]) / 2
    slope = 1 / np.maximum(distinct[below + 1] - distinct[below], narrowest(slot, middle))
    bins = np.searchsorted(middle, values).astype(np.uint8)
    if not gaps[sample].any():
        return [_Column(at, False, bins, middle, slope, middle < 0)]  # a later gap counts as the median
    count = len(middle) + 1
    never = np.zeros(count, bool)
    return [
        _Column(at, False, np.where(gaps, 0, bins + 1), np.append(-EVERYWHERE, middle), np.append(1, slope), never),
        _Column(at, False, np.where(gaps, count, bins), np.append(middle, EVERYWHERE), np.append(slope, 1), ~never),
    ]
