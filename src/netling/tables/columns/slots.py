"""Slots: each used column as one number per row. This is also what an exported model takes."""

import datetime
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.model import Slot
from netling.equations import Values

if TYPE_CHECKING:
    import polars as pl

FARTHEST = 1e6  # standardized values stop here, so that their squares stay finite
MICROSECONDS_A_DAY = 86_400e6


def read_slot(slot: Slot, column: "pl.Series") -> Array64:
    import polars as pl

    from netling.tables.values import dates_in, numbers_in, places_in

    if slot.kind == "category":
        numbers = places_in(column, slot.categories)
    elif slot.kind == "date":
        since = dates_in(column, slot.name) - datetime.datetime.fromisoformat(slot.origin)
        numbers = since.dt.total_microseconds() / MICROSECONDS_A_DAY
    else:
        numbers = numbers_in(column, slot.name)
    return numbers.cast(pl.Float64).to_numpy()


def read_slots(slots: Sequence[Slot], frame: "pl.DataFrame") -> Array64:
    """(rows, slots), from a frame that has a column of each slot's name."""
    rows = np.empty((frame.height, len(slots)), order="F")
    for place, slot in enumerate(slots):
        rows[:, place] = read_slot(slot, frame.get_column(slot.name))
    return rows


def standardize(slots: Sequence[Slot], rows: Values) -> tuple[Values, Values]:
    """What feature blocks take: float32 values without gaps, and 1 where there was a gap."""

    def each(name: str) -> NDArray[Any]:
        return np.array([getattr(slot, name) for slot in slots])

    gap = np.isnan(rows)
    values = np.minimum(np.maximum((rows - each("center")) / each("scale"), -FARTHEST), FARTHEST)
    return np.where(gap, each("fill"), values).astype(np.float32), gap.astype(np.float32)
