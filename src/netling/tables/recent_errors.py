"""The errors that `partial_fit` found on rows just before it trained on them, by which intervals follow the data.

A caller may pass the same rows again as epochs, and their errors are then too small. So only rows that are known to be
new can narrow the intervals, while any can widen them. To tell which are new in bounded memory, the least hashes of all
rows so far are kept: a row is new for certain if its hash would be among these, and is not.
Hashes would let others confirm a guess at a row, so a model file has none, and after loading no row counts as new,
but see `as_loaded`.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64

WINDOW = 500  # rows
HASHES = 1024

Hashes = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class RecentErrors:
    """A window is (rows, 3, targets), the oldest row first: error / scale, the standardized answer, and the weight."""

    hashes: Hashes | None  # rising; None if it is not known which rows came before
    new: Array64  # the window of rows that are known to be new
    latest: Array64  # and that of any rows

    @classmethod
    def none(cls, targets: int) -> Self:
        return cls(np.zeros(0, np.int64), np.zeros((0, 3, targets)), np.zeros((0, 3, targets)))

    def as_loaded(self, begun_by_batches: bool) -> Self:
        """A model that has hardly begun, and has met no row twice, starts its hashes afresh.

        It would else keep its first errors for ever, or get no intervals at all. And it knows no row by heart yet.
        """
        is_young = begun_by_batches and len(self.new) == len(self.latest) < WINDOW
        return replace(self, hashes=np.zeros(0, np.int64) if is_young else None)

    def are_new(self, hashes: Hashes) -> NDArray[np.bool_]:
        if self.hashes is None:
            return np.zeros(len(hashes), bool)
        unknown = np.append(self.hashes, -1)[np.searchsorted(self.hashes, hashes)] != hashes
        return np.asarray(unknown & (hashes < self.hashes[-1]) if len(self.hashes) >= HASHES else unknown)

    def having_seen(self, hashes: Hashes) -> Self:
        added = hashes[self.are_new(hashes)]
        if self.hashes is None or not len(added):
            return self
        return replace(self, hashes=np.union1d(self.hashes, added)[:HASHES])

    def with_rows(self, new: Array64, latest: Array64) -> Self:
        return replace(
            self, new=np.vstack([self.new, new])[-WINDOW:], latest=np.vstack([self.latest, latest])[-WINDOW:]
        )
