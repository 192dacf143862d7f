"""The dates that a model was trained on, and notes on rows that lie beyond them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netling.core.architecture import Array64
from netling.core.model import Slot
from netling.core.words import counted, shown

ROUNDING = 1e-9  # days
NOTABLE = 0.1  # the share of rows beyond an ordinary date's range from which that is more than chance


class Period(NamedTuple):
    """A column's range of dates, as days since 1970."""

    column: str
    first: float
    last: float

    def __str__(self) -> str:
        return " to ".join(dict.fromkeys(str(np.datetime64(int(day // 1), "D")) for day in (self.first, self.last)))

    def notes(self, days: Array64, least_share: float = 0) -> list[str]:
        """One, if more than this share of the days lie outside."""
        later = np.count_nonzero(days > self.last + ROUNDING)
        earlier = np.count_nonzero(days < self.first - ROUNDING)
        outside = later + earlier
        if outside <= least_share * len(days):
            return []
        farthest = np.fmax.reduce(np.maximum(days - self.last, self.first - days))
        side = "beyond" if later and earlier else "after" if later else "before"
        return [
            f"{outside:,} of {counted(len(days), 'row')} {'lies' if outside == 1 else 'lie'} {side} the training dates "
            f"({shown(self.column)} from {self}), by up to {counted(math.ceil(farthest - ROUNDING), 'day')}. "
            "Errors tend to grow with that distance."
        ]


class TrainingDates:
    """The ranges of a model's date slots. Beyond that of a `series`, even one row among many is worth a note."""

    def __init__(self, slots: Sequence[Slot], series: Period | None) -> None:
        self._ranges = []
        for place, slot in enumerate(slots):
            if slot.kind == "date":
                origin = float(np.datetime64(slot.origin, "D").astype(np.int64))
                period = Period(slot.name, origin + slot.low, origin + slot.high)
                least_share = 0 if series and series.column == slot.name else NOTABLE
                self._ranges.append((place, origin, period, least_share))

    def notes(self, rows: Array64) -> list[str]:
        """On (rows, slots)."""
        notes = []
        for place, origin, period, least_share in self._ranges:
            notes += period.notes(origin + rows[:, place], least_share)
        return notes
