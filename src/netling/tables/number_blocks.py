"""Blocks with which a trend goes by a column of whole numbers. Each has a feature for each target, all of one slot.

Their `values` are not standardized, as that would merge 100000001 with 100000002 in a column that also has 1 and 2.
"""

from dataclasses import dataclass

import numpy as np

from netling.core.architecture import Array, Array64
from netling.equations import Values
from netling.tables.features.blocks import Block, TargetEncoding

ROUNDING = 4e-7  # how far float32 may move a number, as a share of its size


def between_knots(value: Values, knots: Values, heights: Values) -> Values:
    """Straight between the knots, and level beyond them. Unlike `np.interp`, this also runs on symbols."""
    found: Values = heights[0]
    for start, width, rise in zip(knots, np.diff(knots, axis=0), np.diff(heights, axis=0), strict=False):
        found = found + rise * np.minimum(np.maximum((value - start) / width, 0), 1)
    return found


def edges_around(numbers: Array64) -> Array64:
    """Just below and above each. Long numbers get room for an export's rounding, if their neighbours leave it."""
    gaps = np.diff(numbers, prepend=-np.inf, append=np.inf)
    room = np.maximum(np.minimum(ROUNDING * np.abs(numbers), np.minimum(gaps[:-1], gaps[1:]) / 4), 0.5)
    below = np.minimum(numbers - room, np.nextafter(numbers, -np.inf))  # beyond 2⁵², a half is lost in rounding
    above = np.minimum(numbers + room, np.append(below[1:], np.inf))
    return np.column_stack([below, above]).ravel()


def codes_of(edges: Array64, value: Values, absent: Values) -> Values:
    """For one column: how many edges lie below each value, or −1 for a gap."""
    if isinstance(value, np.ndarray):
        below = np.searchsorted(edges, value).astype(value.dtype)
    else:  # an export cannot search, and in integers only a comparison with 0 is exact
        below = np.where(value - edges > 0, np.float32(1), np.float32(0)).sum(axis=1, keepdims=True)
    return np.where(absent > 0, np.float32(-1), below)


@dataclass(frozen=True, eq=False)
class Labels(TargetEncoding):
    """For numbers that are names, such as those of shops. Its categories are the stretches between their edges."""

    tag = "labels"
    numbers: Array64  # rising

    def __call__(self, values: Values, absent: Values) -> Values:
        codes = codes_of(edges_around(self.numbers), values[:, self.slots[:1]], absent[:, self.slots[:1]])
        return TargetEncoding(0 * self.slots, self.first, self.last, self.table)(codes, absent)

    def fits(self, slots: int) -> bool:
        return super().fits(slots) and len(self.numbers) > 0 and _is_rising(self.numbers)


@dataclass(frozen=True, eq=False)
class Curve(Block):
    """For numbers that are amounts, so that one between two known ones gets what lies between theirs. 0 for a gap."""

    tag = "curve"
    knots: Array64  # rising
    table: Array  # all features' heights at the first knot, then at the second, and so on

    def __call__(self, values: Values, absent: Values) -> Values:
        heights = between_knots(values[:, self.slots], self.knots, self.table.reshape(len(self.knots), -1))
        return np.where(absent[:, self.slots] > 0, np.float32(0), heights)

    def fits(self, slots: int) -> bool:
        rising = len(self.knots) > 1 and _is_rising(self.knots)
        return Block(self.slots).fits(slots) and rising and len(self.table) == len(self.knots) * len(self)


def _is_rising(numbers: Array64) -> bool:
    return bool((numbers[1:] > numbers[:-1]).all())


def entries_of(block: Block, feature: int) -> Array:
    """What a lookup or a curve has in its table for one feature."""
    if isinstance(block, Curve):
        return block.table[feature :: len(block)]
    assert isinstance(block, TargetEncoding)
    return block.table[int(block.first[feature]) : int(block.last[feature]) + 1]
