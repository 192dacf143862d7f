"""Timestamps in two slots, the day and the second, where one float32 number of days is too coarse for them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.cases import as_dtype
from netling.core.model import Interface, Model, Slot
from netling.equations import Values

DAY = 86_400  # seconds
SHORTEST = 2  # days; within so few, one slot is as fine as two


@dataclass(frozen=True)
class TimeOfDay(Slot):
    """The seconds since midnight, which are added to the days in the slot `date`."""

    date: str = ""


def timestamp_places(interface: Interface) -> list[int]:
    """The slots that a second one would make finer."""
    dates = [(place, slot) for place, slot in enumerate(interface.slots) if slot.kind == "date"]
    return [place for place, slot in dates if slot.high - slot.low >= SHORTEST and slot.decimals != 0]


class SplitTimestamps:
    """A table model, taking whole days in each timestamp's slot, and their seconds in further slots at the end."""

    def __init__(self, model: Model) -> None:
        self._model: Any = model
        self._whole = model.interface
        self._places = timestamp_places(self._whole)

    @cached_property
    def interface(self) -> Interface:
        slots = list(self._whole.slots)
        for place in self._places:
            date = slots[place]
            slots[place] = replace(date, low=math.floor(date.low), high=math.floor(date.high), decimals=0)
            name = f"{date.name} seconds"
            while any(slot.name == name for slot in slots):
                name += "_"
            slots.append(TimeOfDay(name, high=DAY - 1, center=DAY / 2, scale=DAY / 4, decimals=0, date=date.name))
        return replace(self._whole, inputs=len(slots), slots=tuple(slots))

    def split(self, rows: Array64) -> Array64:
        """From the model's own rows. Whole seconds are exact, and others are kept to 4 ms."""
        days = np.floor(rows[:, self._places])
        seconds = np.round((rows[:, self._places] - days) * DAY, 4)
        both = np.hstack([rows, as_dtype(seconds)])
        both[:, self._places] = days
        return both

    def _joined(self, rows: Values) -> Values:
        count = self._whole.inputs
        is_split = np.isin(np.arange(count), self._places)
        seconds = rows[:, count + np.maximum(is_split.cumsum() - 1, 0)]
        return rows[:, :count] + np.where(is_split, seconds, 0) / DAY

    def read(self, X: Any) -> Array64:
        return self.split(self._model.read(X))

    def answer(self, rows: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self._model.answer(self._joined(rows)))

    def compute(self, rows: Values, features_of: Callable[..., Values], outputs_of: Callable[..., Values]) -> Values:
        """The features have the precision of `predict`, so that both round a time alike."""
        dtype = self._whole.nets[0].architecture.dtype
        return self._model.compute(self._joined(rows.astype(np.float64)), features_of, outputs_of, dtype)
