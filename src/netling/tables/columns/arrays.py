"""A column that comes as a NumPy array: the values that its own type gives, or else its text."""

import datetime
import numbers
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.errors import NetlingError
from netling.tables.columns.labels import respellings
from netling.tables.columns.marks import marks_as_numbers
from netling.tables.columns.number_marks import is_mark
from netling.tables.columns.schema import Column

EXACT = 2**53  # up to here, float64 has every whole number


@dataclass(frozen=True, eq=False)
class Coded:
    """A column of text, kept so that each text is looked at once however many rows have it."""

    texts: NDArray[np.object_]  # in the order of their first rows, with None for a gap
    codes: NDArray[np.integer[Any]]  # each row's place among them
    categorical: bool = False  # whether its type says that these are categories, whatever they look like

    @classmethod
    def of(cls, values: NDArray[Any] | Coded) -> Coded:
        if isinstance(values, Coded):
            return values
        if values.dtype == bool and values.any() and not values.all():
            return cls(as_text(np.array([values[0], not values[0]])), (values != values[0]).astype(np.intp))
        places: dict[str | None, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(places.__getitem__, as_text(values).tolist()), np.intp, len(values))
        return cls(np.fromiter(places, object), codes)

    def __array__(self, dtype: None = None, copy: None = None) -> NDArray[np.object_]:
        return self.texts.take(self.codes)


def with_plain_gaps(values: NDArray[Any]) -> NDArray[Any]:
    """Each gap as NaN, NaT or None, whether it came as a mask or as one of pandas' own objects."""
    if isinstance(values, np.ma.MaskedArray):
        if values.dtype.kind in "fiu":
            return np.ma.filled(values.astype(np.float64), np.nan)
        gap = np.array("NaT", values.dtype) if values.dtype.kind in "Mm" else np.array(None)
        values = np.where(np.ma.getmaskarray(values), gap, values.data)
    if values.dtype != object or (types := _types(values)) <= {str, int, bool}:
        return values
    gaps = values != values if types <= {str, int, bool, float} else [_is_gap(item) for item in values]
    return np.where(gaps, np.array(None), values)


def _is_gap(item: object) -> bool:
    if isinstance(item, numbers.Number | np.generic):
        return bool(item != item)
    return type(item).__name__ in ("NAType", "NaTType", "MaskedConstant")


def _types(values: NDArray[Any]) -> set[type]:
    return set(map(type, values.tolist())) - {type(None)}


def has_numbers(values: NDArray[Any] | Coded) -> bool:
    if isinstance(values, Coded) or values.dtype != object:
        return False
    return any(issubclass(kind, numbers.Number) for kind in _types(values))


def stored_values(values: NDArray[Any]) -> tuple[str, NDArray[Any]]:
    """What the array holds, and that as floats or moments: number, flag, date, or time or duration in hours.

    Anything else is text, and stays as it is.
    """
    if values.dtype == object:
        types = _types(values)

        def are(*kinds: type) -> bool:
            return all(issubclass(each, kinds) for each in types)

        if types and are(datetime.timedelta, np.timedelta64):  # NumPy counts its own among the numbers
            values = values.astype("m8[us]")
        elif are(numbers.Number, np.bool_) and complex not in types:
            with suppress(OverflowError):  # as text, so large a number is refused by its row
                return "flag" if types and are(bool, np.bool_) else "number", values.astype(np.float64)
        elif are(datetime.time):
            return "time", np.array([np.nan if item is None else _hours(item) for item in values])
        elif all(issubclass(each, datetime.date | np.datetime64) or each.__name__ == "Period" for each in types):
            return "date", np.array([_moment(item) for item in values], "M8[us]")
    match values.dtype.kind:
        case "c":
            raise NetlingError("Complex data not supported. Give the real and imaginary parts as two columns.")
        case "f" | "i" | "u":
            short = (
                values.dtype == np.float32 or values.dtype.itemsize <= 2
            )  # such as pixels, which float32 holds exactly
            return "number", values.astype(np.float32 if short else np.float64, copy=False)
        case "b":
            return "flag", values.astype(np.float64)
        case "M":
            return "date", as_moments(values, "A column")
        case "m":
            return "duration", values.astype("m8[us]") / np.timedelta64(1, "h")
    return "text", values


def is_plain(given: NDArray[Any], stored: NDArray[Any]) -> bool:
    """Whether what `stored_values` gave can be trained on as it is. The reader deals with infinities and long ids."""
    is_long = given.dtype.kind in "iuO" and stored.dtype.kind == "f" and bool((stored >= EXACT).any())
    return not is_long and not np.isinf(stored).any()


def as_moments(values: NDArray[np.datetime64], owner: str) -> NDArray[np.datetime64]:
    """In microseconds, where a far date such as a database's `infinity` would wrap around."""
    for end in (np.fmin.reduce(values), np.fmax.reduce(values)) if len(values) > 1 else values:
        if isinstance(end.item(), int) and np.datetime_data(values.dtype)[0] != "ns":  # which Python has no date for
            raise NetlingError(f"{owner} has a date outside the years 1 to 9999: {end}. Correct it, or leave it empty.")
    return values.astype("M8[us]")


def _hours(time: datetime.time) -> float:
    return time.hour + time.minute / 60 + (time.second + time.microsecond / 1e6) / 3600


def _moment(item: Any) -> Any:
    """A period counts from its start, and a moment with a zone in UTC."""
    item = getattr(item, "start_time", item)
    return item.astimezone(datetime.UTC).replace(tzinfo=None) if getattr(item, "tzinfo", None) else item


def as_text(values: NDArray[Any]) -> NDArray[np.object_]:
    """The cells as a file would spell them, or None. A number is the same whether it came as 1 or as 1.0."""
    if values.dtype.kind == "b":
        return np.array(["false", "true"], object)[values.astype(np.intp)]
    if values.dtype.kind in "fiu":
        distinct, places = np.unique(values, return_inverse=True)
        return np.fromiter(map(_spelled, distinct), object)[places]
    if values.dtype.kind in "Mm":
        values = values.astype(f"{values.dtype.kind}8[us]")
    values = values.astype(object, copy=False)
    if (types := _types(values)) == {bool}:
        return np.fromiter(map({False: "false", True: "true"}.get, values.tolist()), object)
    if types - {str} and not any(issubclass(kind, numbers.Number | np.generic) for kind in types):
        return np.fromiter((None if item is None else str(item) for item in values.tolist()), object)
    return values if types <= {str} else np.fromiter(map(_spelled, values), object)


def _spelled(item: object) -> str | None:
    if item is None:
        return None
    if isinstance(item, (bool, np.bool_)):
        return str(item).lower()
    if isinstance(item, (float, np.floating)):
        return None if item != item else str(item).removesuffix(".0")
    return str(item)


def read_stored(values: NDArray[Any] | Coded, column: Column, missing: tuple[str, ...]) -> NDArray[Any] | Coded | None:
    """The values of a column whose kind is known, or None if that takes parsing text, or ends in a refusal."""
    if column.kind == "text":
        coded = Coded.of(values)
        texts = coded.texts.tolist()
        changes = respellings(set(texts) - {None}, column.labels, missing)
        return (
            Coded(np.fromiter(map(changes.get, texts, texts, strict=True), object), coded.codes) if changes else coded
        )
    if isinstance(values, Coded):
        if not (values.categorical and {"false", "true", None}.issuperset(texts := values.texts.tolist())):
            return None
        values = np.array([text and text == "true" for text in texts], object)[values.codes]
    kind, values = stored_values(values)
    if kind == "text":
        return None
    if kind == "date" and column.kind == "date":
        return values
    if kind == "date" or column.kind == "date":
        gap = np.datetime64("NaT", "us") if column.kind == "date" else np.nan
        return np.full(len(values), gap) if np.isnan(values).all() else None
    if kind == "duration":
        return values / column.hours if column.hours else None
    if kind == "number" and missing:
        values = np.where(np.isin(values, marks_as_numbers(missing)), np.nan, values)
    if kind == "number" and column.missing:
        values = np.where(is_mark(values, column.missing), np.nan, values)
    if column.span and column.may_be_fractions(np.fmax.reduce(np.abs(values), initial=0)):
        return None
    return None if np.isinf(values).any() else values
