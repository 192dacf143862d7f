"""The columns that a trend's slope may go by: categories, and whole numbers such as those of shops."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.model import Slot
from netling.tables.examples import Indices
from netling.tables.features.blocks import Block, TargetEncoding
from netling.tables.number_blocks import Curve, Labels, codes_of, edges_around

FIRST_NUMBERS = 100  # the numeric columns that are looked at
ROWS_A_NUMBER = 12  # in the mean, or a column's numbers do not repeat enough to have a line each
FEWEST_TO_JUMP = 7  # numbers. Among fewer, a curve cannot be told from jumps, and the nets manage either
KNOTS = (2, 3, 5, 9)  # of the curves that are tried for an amount


@dataclass(frozen=True, eq=False)
class Grouping:
    """The rows, sorted into entries by one slot. Entry 0 is for gaps."""

    slot: int
    entries: Indices  # each row's
    count: int
    numbers: Array64 | None = None  # for numbers: each entry's, or NaN for a stretch between two. See `Labels`
    knots: Indices | None = None  # for an amount: the entries at which its curve bends

    def take(self, rows: Indices) -> Grouping:
        return replace(self, entries=self.entries[rows])

    def as_amounts(self) -> Iterator[Grouping]:
        """With ever more knots, while these are so few that slopes at random would not lie on the curve."""
        known = np.flatnonzero(~np.isnan(self.numbers)) if self.numbers is not None else np.zeros(0, np.intp)
        for count in KNOTS:
            if len(known) > 2 * count:
                yield replace(self, knots=known[np.arange(count) * (len(known) - 1) // (count - 1)])

    def jumps(self, levels: Array64) -> NDArray[np.bool_]:
        """For each target: whether neighbours' levels are hardly more alike than any two (von Neumann's ratio)."""
        assert self.numbers is not None
        known = levels[~np.isnan(self.numbers)]
        return np.asarray(
            (np.mean(np.diff(known, axis=0) ** 2, axis=0) > known.var(axis=0)) & (len(known) >= FEWEST_TO_JUMP)
        )

    def basis(self) -> Array64:
        """(entries, knots): how much each knot counts for each entry."""
        assert self.numbers is not None
        assert self.knots is not None
        hats = [np.interp(self.numbers, self.numbers[self.knots], one) for one in np.eye(len(self.knots))]
        return np.nan_to_num(np.transpose(hats))

    def lookup(self, table: Array64) -> Block:
        """It gives a row its entry of `table`, which is (entries, targets)."""
        lookup = TargetEncoding.of([self.slot] * table.shape[1], list(table.T))
        return lookup if self.numbers is None else Labels(**vars(lookup), numbers=self.numbers[2::2])

    def block(self, table: Array64) -> Block:
        """The same, but an amount gets its curve."""
        if self.numbers is None or self.knots is None:
            return self.lookup(table)
        heights = table[self.knots].astype(np.float32).ravel()
        return Curve(np.full(table.shape[1], self.slot), self.numbers[self.knots], heights)


def groupings(slots: tuple[Slot, ...], rows: Array64, clock: int) -> Iterator[Grouping]:
    for at, slot in enumerate(slots):
        if len(slot.categories) > 1:
            yield Grouping(at, np.nan_to_num(rows[:, at] + 1).astype(np.intp), len(slot.categories) + 1)
    whole = (at for at, slot in enumerate(slots) if slot.kind == "number" and slot.decimals == 0 and at != clock)
    for at in islice(whole, FIRST_NUMBERS):
        known = np.unique(rows[~np.isnan(rows[:, at]), at])
        if 1 < len(known) <= len(rows) / ROWS_A_NUMBER:
            yield _by_number(at, rows[:, at], known)


def _by_number(at: int, column: Array64, known: Array64) -> Grouping:
    entries = (codes_of(edges_around(known), column, np.isnan(column)) + 1).astype(np.intp)
    numbers = np.full(2 * len(known) + 2, np.nan)
    numbers[2::2] = known
    return Grouping(at, entries, len(numbers), numbers)
