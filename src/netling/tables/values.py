"""A frame's column as numbers, text or dates."""

import polars as pl

from netling.errors import NetlingError
from netling.tables.columns.cells import nameless, only_where
from netling.tables.columns.marks import AMONG_VALUES
from netling.tables.columns.numbers import has_leading_zeros

TEXT = (pl.String, pl.Categorical, pl.Enum)
_ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?$"
_MOSTLY = 0.9  # with this share of numbers, the rest of a column's texts are mistakes and not categories


def kind_of(column: pl.Series) -> str:
    """The kind of slot that a column makes."""
    if column.dtype in (pl.Date, pl.Datetime):
        return "date"
    return "category" if column.dtype in (*TEXT, pl.Boolean) else "number"


def retyped(frame: pl.DataFrame) -> pl.DataFrame:
    """With dates and numbers that came as plain text, as `read_csv` often leaves them, turned into what they are."""
    return pl.DataFrame([_retyped(nameless(column), column.name).alias(column.name) for column in frame])


def _retyped(column: pl.Series, name: str) -> pl.Series:
    if column.dtype != pl.String:
        return column
    distinct = _without_marks(column.unique()).drop_nulls()
    if distinct.is_empty():
        return column
    if distinct.str.contains(_ISO_DATE).all():
        return dates_in(column, name)
    numbers = distinct.cast(pl.Float64, strict=False).count()
    return (
        numbers_in(column, name) if numbers >= _MOSTLY * len(distinct) and not has_leading_zeros(distinct) else column
    )


def _without_marks(text: pl.Series) -> pl.Series:
    text = text.str.strip_chars()
    return only_where(text, ~text.str.to_lowercase().is_in(list(AMONG_VALUES)))


def text_in(column: pl.Series) -> pl.Series:
    """A number is spelled the same whether it came as 1 or as 1.0."""
    column = nameless(column)
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def numbers_in(column: pl.Series, name: str) -> pl.Series:
    """Times of day are hours, and durations are days."""
    column = nameless(column)
    if column.dtype == pl.Time:
        return column.to_physical() / 3.6e12
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 86_400e6
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Date, pl.Datetime):
        raise NetlingError(f"Column {name!r} holds {column.dtype} where numbers are needed. Convert it or drop it.")
    column = _without_marks(column.cast(pl.String)) if column.dtype in TEXT else column
    values = column.cast(pl.Float64, strict=False)
    _refuse_any(column, (values.is_null() & column.is_not_null()) | values.is_infinite(), name, "a finite number")
    return values


def dates_in(column: pl.Series, name: str) -> pl.Series:
    """A date with a time zone counts in UTC, as it does in a file."""
    column = nameless(column)
    if column.dtype in (pl.Date, pl.Datetime):
        return column.cast(pl.Datetime("us"))
    text = _without_marks(text_in(column))
    digits = text.str.replace("T", " ") + text.str.len_chars().replace_strict({10: " 00:00:00", 16: ":00"}, default="")
    dates = digits.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    _refuse_any(column, dates.is_null() & text.is_not_null(), name, "a date such as 2024-12-31")
    return dates


def _refuse_any(column: pl.Series, wrong: pl.Series, name: str, wanted: str) -> None:
    if wrong.any():
        row = wrong.arg_true()[0]
        raise NetlingError(
            f"Column {name!r} has {column[row]!r} in row {row} (counting from 0), where it needs {wanted}. "
            "Correct it, leave it empty, or give the column the categorical type."
        )


def places_in(column: pl.Series, categories: tuple[str, ...]) -> pl.Series:
    """Each value's place among the categories, or null. Another spelling counts if it fits just one of them."""
    text = text_in(column)
    places = text.cast(pl.Enum(categories), strict=False).to_physical().cast(pl.Int64)
    strangers = text.filter(places.is_null()).drop_nulls().unique().to_list()
    if not strangers:
        return places
    meanings: dict[str | float, int | None] = {}
    for place, category in enumerate(categories):
        meanings[_meaning(category)] = None if _meaning(category) in meanings else place
    found = {stranger: meanings.get(_meaning(stranger)) for stranger in strangers}
    return places.fill_null(text.replace_strict(found, default=None, return_dtype=pl.Int64))


def _meaning(text: str) -> str | float:
    """What survives a trip through another program's reader: "007" comes back as 7, and "TRUE" as True or 1."""
    word = text.strip().casefold()
    try:
        return float({"false": "0", "true": "1"}.get(word, word))
    except ValueError:
        return word
