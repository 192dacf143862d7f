"""Slots: each column that was read, as one number per row. This is also what an exported model takes."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.model import MANY_DECIMALS, Slot
from netling.core.words import counted, listed, shown
from netling.equations import Values
from netling.tables.columns.arrays import Coded
from netling.tables.columns.frames import Columns, Frame, read_values
from netling.tables.columns.labels import MAX_CATEGORIES, respellings
from netling.tables.columns.marks import marks_as_numbers
from netling.tables.columns.number_marks import is_mark
from netling.tables.columns.schema import Schema

if TYPE_CHECKING:
    import polars as pl

    from netling.tables.borrowed import Inputs

FARTHEST = 1e6  # standardized values stop here, so that their squares stay finite
SAMPLE = 200_000  # rows that quantiles are taken from
SPELLINGS = 1000  # of one column's labels, that a model remembers

# NumPy turns None into NaN.
_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32, type(None)})


def kind_of(column: pl.Series) -> str:
    """The kind of slot that a column makes."""
    if column.dtype.is_numeric():
        return "number"
    return "date" if column.dtype.is_temporal() else "category"


def survey(columns: Iterable[pl.Series]) -> tuple[Slot, ...]:
    """A slot for each column of the training rows."""
    return tuple(_category_slot(column) if kind_of(column) == "category" else _slot(column) for column in columns)


def _category_slot(column: pl.Series) -> Slot:
    from netling.tables.columns.categories import by_frequency

    categories = by_frequency(column.alias("")).head(MAX_CATEGORIES).to_list()
    if len(categories) == 2 and {label.lower() for label in categories} == {"false", "true"}:
        categories.sort(key=str.lower)
    return Slot(column.name, "category", high=max(len(categories) - 1, 0), categories=tuple(categories))


def _slot(column: pl.Series) -> Slot:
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
        lower, center, upper = _quantiles(sample, [0.25, 0.5, 0.75])
        # Quartiles ignore outliers, but they all but coincide in a column that is mostly one value.
        distances = np.abs(sample - center)
        scale = max((upper - lower) / 1.35, np.minimum(distances, _quantiles(distances, [0.99])).mean())
    scale = float(scale or high - low or 1)
    return Slot(column.name, kind, low, high, float(center), scale, origin=origin, decimals=decimals_of(values))


def _quantiles(values: Array64, shares: Sequence[float]) -> list[float]:
    """As `np.quantile`, which selects more slowly than NumPy sorts, and takes 0.1 ms to get started."""
    ordered = np.sort(values)
    found = []
    for share in shares:
        place, part = divmod(share * (len(values) - 1), 1)
        below, above = ordered[int(place)], ordered[int(place) + bool(part)]
        found.append(below + (above - below) * part if part < 0.5 else above - (above - below) * (1 - part))
    return found


def decimals_of(values: Array64) -> int:
    """The fewest that write all these values. The first few rule out most counts at little cost."""
    for decimals in range(MANY_DECIMALS):
        with np.errstate(over="ignore", invalid="ignore"):
            if not any((np.abs(part.round(decimals) - part) > 0).any() for part in (values[:100], values)):
                return decimals
    return MANY_DECIMALS


def read_slot(slot: Slot, column: pl.Series | NDArray[Any] | Coded) -> Array64:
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


def read_slots(slots: Sequence[Slot], frame: Inputs) -> Array64:
    """(rows, slots), from a frame that has been read and has a column of each slot's name."""
    rows = np.empty((frame.height, len(slots)), order="F")
    for place, slot in enumerate(slots):
        rows[:, place] = read_slot(slot, frame.get_column(slot.name))
    return rows


class _Codes(dict[object, float]):
    """A category's code for each label. Other spellings, such as with padding, are added as they are met."""

    def __init__(self, slot: Slot, labels: Sequence[str], missing: Sequence[str]) -> None:
        super().__init__({None: np.nan, np.nan: np.nan})
        self.update((label, code) for code, label in enumerate(slot.categories) if label not in missing)
        # The column's labels include those that no training row had. They are no spellings of the others.
        self._labels, self._missing = labels, missing

    def __missing__(self, text: object) -> float:
        if type(text) is str and len(self) < len(self._labels) + SPELLINGS:
            label = respellings([text], self._labels, self._missing).get(text)
            if label is not None and label in self:
                return self.setdefault(text, self[label])
        raise KeyError(text)


class SlotReader:
    """Reads users' frames for one model.

    In a small frame, the calls for each column cost more than its cells. So cells that already are what the slots
    hold, finite numbers and known labels, are copied together. The other columns are read one by one.
    """

    def __init__(self, slots: Sequence[Slot], schema: Schema) -> None:
        self.slots = slots
        self.schema = schema
        self.names = schema.names
        marked = bool(marks_as_numbers(schema.missing))
        plain = [column.kind == "number" and not column.unit and not marked for column in schema.columns]
        self._numbers = np.flatnonzero(plain)
        self._marks = {  # and which of those columns each counts in
            mark: np.array([mark in schema.columns[place].missing for place in self._numbers], bool)
            for mark in {mark for column in schema.columns for mark in column.missing}
        }
        self._codes = {
            place: _Codes(slot, schema.columns[place].labels, schema.missing)
            for place, slot in enumerate(slots)
            if slot.kind == "category"
        }
        self._labels = np.fromiter(self._codes, np.intp)
        self._others = [place for place in range(len(slots)) if not plain[place] and place not in self._codes]
        self._low, self._high = _usual_range(slots)
        self._last = dict[str, int](), self._numbers, self._labels  # a frame's places, and where those two lay in it

    def read(self, frame: Frame, *, surprised: bool) -> tuple[Array64, list[str]]:
        """(rows, slots) from a frame that has the model's names, and any warnings."""
        rows = np.empty((frame.rows, len(self.slots)), order="F")
        left = self._copy(frame.columns, rows)
        values, doubts = read_values(frame, self.schema, [self.schema.columns[place] for place in left])
        for place in left:
            rows[:, place] = read_slot(self.slots[place], values[self.names[place]])
        if surprised and (
            not self._codes.keys().isdisjoint(left)
            or np.count_nonzero(rows < self._low)
            or np.count_nonzero(rows > self._high)
        ):
            gaps = np.full(frame.rows, None)  # a label that was copied is known, so only a gap leaves its slot empty
            copied = {name: gaps if at in self._codes else rows[:, at] for at, name in enumerate(self.names)}
            doubts += surprises(self.slots, copied | values, rows)
        return rows, doubts

    def _copy(self, columns: Mapping[str, Any], rows: Array64) -> Sequence[int]:
        """Fill the slots that need no reading, and return the others."""
        if not isinstance(columns, Columns) or (block := columns.block()) is None or block.dtype.kind not in "fiuO":
            return range(len(self.slots))
        places, numbers, labels = self._last
        if places is not columns.places and places != columns.places:
            found = np.fromiter(map(columns.places.__getitem__, self.names), np.intp)
            places, numbers, labels = self._last = columns.places, found[self._numbers], found[self._labels]
        left = self._others + self._copy_numbers(block.take(numbers, axis=1), rows)
        return sorted(left + self._copy_labels(block.take(labels, axis=1), rows) if self._codes else left)

    def _copy_numbers(self, cells: NDArray[Any], rows: Array64) -> list[int]:
        if cells.dtype.kind == "O" and _NUMBERS.issuperset(map(type, cells.ravel().tolist())):
            with suppress(OverflowError):
                cells = cells.astype(np.float64)
        if cells.dtype.kind == "O" or np.count_nonzero(np.isinf(cells)):
            return list(self._numbers.tolist())
        for mark, counts in self._marks.items():
            cells = np.where(is_mark(cells, [mark]) & counts, np.nan, cells)
        rows.T[self._numbers] = cells.T
        return []

    def _copy_labels(self, cells: NDArray[Any], rows: Array64) -> list[int]:
        found, left = [], []
        for (place, codes), column in zip(self._codes.items(), cells.T.tolist(), strict=True):
            try:
                found += list(map(codes.__getitem__, column))
            except KeyError, TypeError:  # a new label, or no text at all
                found += [np.nan] * len(column)
                left.append(place)
        rows.T[self._labels] = np.array(found).reshape(cells.T.shape)
        return left


def _usual_range(slots: Sequence[Slot]) -> tuple[Array64, Array64]:
    low, high = _each(slots, "low"), _each(slots, "high")
    reach = (high - low) / 2
    return low - reach, high + reach


def surprises(slots: Sequence[Slot], columns: Mapping[str, Any] | Inputs, rows: Array64) -> list[str]:
    """Categories that training never saw, and values far outside its range."""
    low, high = _usual_range(slots)
    odd = np.where(_each(slots, "fill") < 0, np.isnan(rows), (rows < low) | (rows > high))
    notes = []
    for place in np.flatnonzero(odd.any(axis=0)).tolist():
        slot = slots[place]
        name = shown(slot.name)
        column = columns[slot.name] if isinstance(columns, Mapping) else columns.get_column(slot.name)
        values = [value for value in np.asarray(column)[odd[:, place]].tolist() if value is not None]
        count = counted(len(values), "row")
        if slot.kind != "category":
            span = f" ({slot.low:g} to {slot.high:g})" if slot.kind == "number" else ""
            example = str(values[0]).removesuffix(".0")
            notes.append(
                f"{name} is far outside its training range{span} in {count}, such as {example}. "
                "Those predictions are guesses."
            )
        elif values:
            labels = listed(map(shown, dict.fromkeys(values)), 5)
            notes.append(f"{name} has new categories in {count}, treated as missing: {labels}.")
    return notes


class Standardizer:
    """Gives what feature blocks take: values without gaps, and 1 where there was a gap."""

    def __init__(self, slots: Sequence[Slot]) -> None:
        self._center, self._scale, self._fill = (_each(slots, field) for field in ("center", "scale", "fill"))

    def __call__(self, rows: Values, dtype: str = "float32") -> tuple[Values, Values]:
        gap = np.isnan(rows)
        values = np.minimum(np.maximum((rows - self._center) / self._scale, -FARTHEST), FARTHEST)
        return np.where(gap, self._fill, values).astype(dtype), gap.astype(dtype)


def standardize(slots: Sequence[Slot], rows: Values, dtype: str = "float32") -> tuple[Values, Values]:
    return Standardizer(slots)(rows, dtype)


def _each(slots: Sequence[Slot], field: str) -> Array64:
    return np.fromiter(map(attrgetter(field), slots), np.float64, len(slots))
