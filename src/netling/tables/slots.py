"""Slots: each used column as one number per row. This is also what an exported model takes.

A number is itself, a category is its place in the slot's list, a date is its days since the slot's origin,
and anything missing or unknown is NaN.
"""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.equations import Values
from netling.errors import NetlingError, one_of

if TYPE_CHECKING:
    import polars as pl

KINDS = ("number", "category", "date")
FARTHEST = 1e6  # standardized values stop here, so that their squares stay finite
MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True)
class Slot:
    name: str
    kind: str = "number"
    low: float = 0.0  # the range met in training
    high: float = 0.0
    center: float = 0.0  # features are made from (value − center) / scale
    scale: float = 1.0
    categories: tuple[str, ...] = ()  # the most frequent first, or false before true
    origin: str = ""  # of a date: the midnight that is day 0, as YYYY-MM-DD

    def __post_init__(self) -> None:
        one_of("A slot's kind", self.kind, KINDS)
        object.__setattr__(self, "categories", tuple(self.categories))
        if not all(isinstance(text, str) for text in (self.name, self.origin, *self.categories)):
            raise NetlingError("A slot's name, origin and categories must be text.")
        if len(set(self.categories)) < len(self.categories):
            raise NetlingError(f"Slot {self.name!r} lists a category twice.")
        if not np.isfinite([self.low, self.high, self.center, self.scale]).all() or self.scale <= 0:
            raise NetlingError(f"The numbers in column {self.name!r} are too large to work with. Scale them down.")
        if self.kind == "date":
            datetime.date.fromisoformat(self.origin)

    @property
    def fill(self) -> float:
        """The standardized value of a gap: the center, or no category."""
        return -1.0 if self.kind == "category" else 0.0

    def read(self, column: "pl.Series") -> Array64:
        import polars as pl

        from netling.tables.values import dates_in, numbers_in, places_in

        if self.kind == "category":
            numbers = places_in(column, self.categories)
        elif self.kind == "date":
            since = dates_in(column, self.name) - datetime.datetime.fromisoformat(self.origin)
            numbers = since.dt.total_microseconds() / MICROSECONDS_A_DAY
        else:
            numbers = numbers_in(column, self.name)
        return numbers.cast(pl.Float64).to_numpy()


def read_slots(slots: Sequence[Slot], frame: "pl.DataFrame") -> Array64:
    """(rows, slots), from a frame that has a column of each slot's name."""
    rows = np.empty((frame.height, len(slots)), order="F")
    for place, slot in enumerate(slots):
        rows[:, place] = slot.read(frame.get_column(slot.name))
    return rows


def standardize(slots: Sequence[Slot], rows: Values) -> tuple[Values, Values]:
    """What feature blocks take: float32 values without gaps, and 1 where there was a gap."""

    def each(name: str) -> NDArray[Any]:
        return np.array([getattr(slot, name) for slot in slots])

    gap = np.isnan(rows)
    values = np.minimum(np.maximum((rows - each("center")) / each("scale"), -FARTHEST), FARTHEST)
    return np.where(gap, each("fill"), values).astype(np.float32), gap.astype(np.float32)
