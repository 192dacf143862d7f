"""Slots: each column that was read, as one number per row. This is also what an exported model takes."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.model import MANY_DECIMALS, Slot
from netling.core.words import counted, listed, shown
from netling.equations import Values
from netling.tables.columns.arrays import Coded
from netling.tables.columns.labels import MAX_CATEGORIES

if TYPE_CHECKING:
    import polars as pl

FARTHEST = 1e6  # standardized values stop here, so that their squares stay finite
SAMPLE = 200_000  # rows that quantiles are taken from


def kind_of(column: "pl.Series") -> str:
    """The kind of slot that a column makes."""
    if column.dtype.is_numeric():
        return "number"
    return "date" if column.dtype.is_temporal() else "category"


def survey(columns: Iterable["pl.Series"]) -> tuple[Slot, ...]:
    """A slot for each column of the training rows."""
    return tuple(_category_slot(column) if kind_of(column) == "category" else _slot(column) for column in columns)


def _category_slot(column: "pl.Series") -> Slot:
    from netling.tables.columns.categories import by_frequency

    categories = by_frequency(column.alias("")).head(MAX_CATEGORIES).to_list()
    if len(categories) == 2 and {label.lower() for label in categories} == {"false", "true"}:
        categories.sort(key=str.lower)
    return Slot(column.name, "category", high=max(len(categories) - 1, 0), categories=tuple(categories))


def _slot(column: "pl.Series") -> Slot:
    kind = kind_of(column)
    origin = ""
    if kind == "date":
        middle: Any = column.alias("").median()  # counted from the middle, float32 days are twice as fine
        origin = middle.date().isoformat() if middle else "2000-01-01"
    blank = Slot(column.name, kind, origin=origin)
    values = read_slot(blank, column)
    values = values[~np.isnan(values)]
    if not len(values):
        return blank
    low, high = float(values.min()), float(values.max())
    sample = values[:: -(-len(values) // SAMPLE)]
    with np.errstate(over="ignore", invalid="ignore"):  # Slot refuses what overflows
        # NumPy sorts with vector instructions, so sorting first is faster than letting it select.
        lower, center, upper = np.quantile(np.sort(sample), [0.25, 0.5, 0.75])
        # Quartiles ignore outliers, but they all but coincide in a column that is mostly one value.
        distances = np.abs(sample - center)
        scale = max((upper - lower) / 1.35, np.minimum(distances, np.quantile(np.sort(distances), 0.99)).mean())
    scale = float(scale or high - low or 1)
    return Slot(column.name, kind, low, high, float(center), scale, origin=origin, decimals=decimals_of(values))


def decimals_of(values: Array64) -> int:
    """The fewest that write all these values. The first few rule out most counts at little cost."""
    for decimals in range(MANY_DECIMALS):
        with np.errstate(over="ignore", invalid="ignore"):
            if not any((np.abs(part.round(decimals) - part) > 0).any() for part in (values[:100], values)):
                return decimals
    return MANY_DECIMALS


def read_slot(slot: Slot, column: "pl.Series | NDArray[Any] | Coded") -> Array64:
    if isinstance(column, Coded):
        places = {label: place for place, label in enumerate(slot.categories)}
        return np.fromiter(map(places.get, column.texts.tolist(), repeat(np.nan)), np.float64).take(column.codes)
    if not isinstance(column, np.ndarray):
        import polars as pl

        if slot.kind == "category":
            column = column.alias("").cast(pl.Enum(slot.categories), strict=False).to_physical().cast(pl.Float64)
        column = column.to_numpy()
    if slot.kind == "date":
        return np.asarray((column - np.datetime64(slot.origin, "us")) / np.timedelta64(1, "D"))
    return column.astype(np.float64, copy=False)


def read_slots(slots: Sequence[Slot], frame: "pl.DataFrame") -> Array64:
    """(rows, slots), from a frame that has been read and has a column of each slot's name."""
    return stack_slots(slots, {slot.name: frame.get_column(slot.name) for slot in slots}, frame.height)


def stack_slots(slots: Sequence[Slot], columns: Mapping[str, Any], count: int) -> Array64:
    rows = np.empty((count, len(slots)), order="F")
    for place, slot in enumerate(slots):
        rows[:, place] = read_slot(slot, columns[slot.name])
    return rows


def surprises(slots: Sequence[Slot], columns: "Mapping[str, Any] | pl.DataFrame", rows: Array64) -> list[str]:
    """Categories that training never saw, and values far outside its range."""
    low, high = _each(slots, "low"), _each(slots, "high")
    reach = (high - low) / 2
    odd = np.where(_each(slots, "fill") < 0, np.isnan(rows), (rows < low - reach) | (rows > high + reach))
    notes = []
    for place in np.flatnonzero(odd.any(axis=0)).tolist():
        slot = slots[place]
        name = shown(slot.name)
        values = [value for value in np.asarray(columns[slot.name])[odd[:, place]].tolist() if value is not None]
        count = counted(len(values), "row")
        if slot.kind != "category":
            span = f" ({slot.low:g} to {slot.high:g})" if slot.kind == "number" else ""
            notes.append(
                f"{name} is far outside its training range{span} in {count}, such as {values[0]}. "
                "Those predictions are guesses."
            )
        elif values:
            labels = listed(map(shown, dict.fromkeys(values)), 5)
            notes.append(f"{name} has new categories in {count}, treated as missing: {labels}.")
    return notes


def standardize(slots: Sequence[Slot], rows: Values, dtype: str = "float32") -> tuple[Values, Values]:
    """What feature blocks take: values without gaps, and 1 where there was a gap."""
    gap = np.isnan(rows)
    values = np.minimum(np.maximum((rows - _each(slots, "center")) / _each(slots, "scale"), -FARTHEST), FARTHEST)
    return np.where(gap, _each(slots, "fill"), values).astype(dtype), gap.astype(dtype)


def _each(slots: Sequence[Slot], field: str) -> Array64:
    return np.array([getattr(slot, field) for slot in slots], np.float64)
