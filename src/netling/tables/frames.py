"""Users' arrays and data frames as Polars frames, and their columns as numbers, text or dates."""

import datetime
import numbers
from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from netling.errors import NetlingError

_ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?$"
_TEXT = (pl.String, pl.Categorical, pl.Enum)


def as_frame(X: Any) -> tuple[pl.DataFrame, bool]:
    """X as a frame, and whether it named its columns. Those that it did not are column_1, column_2, …"""
    if isinstance(X, pl.DataFrame):
        return X, True
    named = False
    if hasattr(X, "columns") or hasattr(X, "column_names"):
        names, columns, rows = _frame_columns(X)
        named = all(isinstance(name, str) for name in names)
    else:
        array = np.asarray(X) if hasattr(X, "__array__") else np.array(X, dtype=object)
        if array.ndim != 2:
            raise NetlingError(
                f"X must have the shape (rows, columns), with rows of one length; found {array.shape}. "
                "Reshape your data: X.reshape(-1, 1) is a single column, and X.reshape(1, -1) a single row."
            )
        columns, rows = [_series(column) for column in array.T], len(array)
    if not named:
        names = [f"column_{place + 1}" for place in range(len(columns))]
    return pl.DataFrame(dict(zip(names, columns, strict=True))) if columns else pl.DataFrame(height=rows), named


def _frame_columns(X: Any) -> tuple[list[Any], list[pl.Series], int]:
    import narwhals as nw

    for name, count in Counter(getattr(X, "column_names", None) or X.columns).most_common(1):
        if count > 1:
            raise NetlingError(f"X has {count} columns named {name!r}. Give each its own name.")
    frame = nw.from_native(X)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    columns = []
    for column in frame.iter_columns():
        if isinstance(column.dtype, nw.Datetime) and column.dtype.time_zone:
            column = column.dt.replace_time_zone(None)
        values = column.to_numpy()
        if values.dtype == object or column.dtype in (nw.Categorical, nw.Enum):
            values = values.astype(object)
            values[column.is_null().to_numpy()] = None
        is_text = column.dtype in (nw.Categorical, nw.Enum)
        columns.append(as_text(_series(values)) if is_text else _series(values))
    return frame.columns, columns, len(frame)


def _series(values: np.ndarray) -> pl.Series:
    if values.dtype.kind == "c":
        raise NetlingError("Complex data not supported. Give the real and imaginary parts as two columns.")
    if values.dtype.kind in "Mm":
        return pl.Series(values.astype(f"{values.dtype.kind}8[us]"))
    if values.dtype.kind in "fiub":
        return pl.Series(values.astype(np.float32 if values.dtype == np.float32 else np.float64, copy=False))
    items = values.tolist()
    kinds = set(map(type, items))
    if not kinds <= {str, type(None)}:
        items = [None if _is_gap(item) else item for item in items]
        kinds = set(map(type, items))
    kinds.discard(type(None))
    if all(issubclass(kind, numbers.Number | np.bool_) and not issubclass(kind, complex) for kind in kinds):
        return pl.Series([None if item is None else float(item) for item in items], dtype=pl.Float64)
    if all(issubclass(kind, datetime.date) for kind in kinds):
        return pl.Series(items, dtype=pl.Datetime("us"), strict=False)
    return pl.Series(
        items if kinds == {str} else [None if item is None else str(item) for item in items], dtype=pl.String
    )


def _is_gap(item: object) -> bool:
    return type(item).__name__ in ("NoneType", "NAType", "NaTType") or (isinstance(item, float) and item != item)


def kind_of(column: pl.Series) -> str:
    """The kind of slot that a column makes."""
    if column.dtype in (pl.Date, pl.Datetime):
        return "date"
    if column.dtype == pl.String and column.drop_nulls().head(1).str.contains(_ISO_DATE).all():
        return "date" if column.str.contains(_ISO_DATE).all() else "category"
    return "category" if column.dtype in _TEXT else "number"


def as_text(column: pl.Series) -> pl.Series:
    """A number is spelled the same whether it came as 1 or as 1.0."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def as_numbers(column: pl.Series, name: str) -> pl.Series:
    """Times of day are hours, and durations are days."""
    if column.dtype in (pl.Time, pl.Duration):
        nanoseconds = column.to_physical() if column.dtype == pl.Time else column.dt.total_microseconds() * (1e3 / 24)
        return nanoseconds / 3.6e12
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Date, pl.Datetime):
        raise NetlingError(f"Column {name!r} holds {column.dtype} where numbers are needed. Convert it or drop it.")
    values = (column.cast(pl.String) if column.dtype in _TEXT else column).cast(pl.Float64, strict=False)
    _refuse_any(column, (values.is_null() & column.is_not_null()) | values.is_infinite(), name, "a finite number")
    return values


def as_dates(column: pl.Series, name: str) -> pl.Series:
    """A date with a time zone counts by its local clock."""
    if column.dtype in (pl.Date, pl.Datetime):
        return (column.dt.replace_time_zone(None) if column.dtype == pl.Datetime else column).cast(pl.Datetime("us"))
    text = as_text(column)
    digits = text.str.replace("T", " ") + text.str.len_chars().replace_strict({10: " 00:00:00", 16: ":00"}, default="")
    dates = digits.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    _refuse_any(column, dates.is_null() & text.is_not_null(), name, "a date such as 2024-12-31")
    return dates


def _refuse_any(column: pl.Series, wrong: pl.Series, name: str, wanted: str) -> None:
    if wrong.any():
        row = wrong.arg_true()[0]
        raise NetlingError(
            f"Column {name!r} has {column[row]!r} in row {row} (counting from 0), where it needs {wanted}. "
            "Correct it, or leave it empty."
        )
