"""Users' arrays and data frames as Polars frames."""

import datetime
import numbers
from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from netling.errors import NetlingError
from netling.tables.values import text_in


def as_frame(X: Any) -> tuple[pl.DataFrame, bool]:
    """X as a frame, and whether it named its columns. Those that it did not are column_1, column_2, …"""
    if isinstance(X, pl.DataFrame | pl.LazyFrame):
        return X.collect() if isinstance(X, pl.LazyFrame) else X, True
    named = False
    if hasattr(X, "columns") or hasattr(X, "column_names"):
        names, columns, rows = _frame_columns(X)
        named = set(names) != set(range(len(names)))
        if not named:  # pandas numbers the columns of an array, and they keep their numbers when reordered
            columns = [column for _, column in sorted(zip(names, columns, strict=True), key=lambda pair: pair[0])]
        names = list(map(str, names))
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
            column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        values = column.to_numpy()
        if values.dtype == object or column.dtype in (nw.Categorical, nw.Enum):
            values = values.astype(object)
            values[column.is_null().to_numpy()] = None
        is_text = column.dtype in (nw.Categorical, nw.Enum)
        columns.append(text_in(_series(values)).cast(pl.Categorical) if is_text else _series(values))
    return frame.columns, columns, len(frame)


def _series(values: np.ndarray) -> pl.Series:
    if values.dtype.kind == "c":
        raise NetlingError("Complex data not supported. Give the real and imaginary parts as two columns.")
    if values.dtype.kind in "Mm":
        return pl.Series(values.astype(f"{values.dtype.kind}8[us]"))
    if values.dtype.kind == "b":
        return pl.Series(values)
    if values.dtype.kind in "fiu":
        return pl.Series(values.astype(np.float32 if values.dtype == np.float32 else np.float64, copy=False))
    items = values.tolist()
    kinds = set(map(type, items))
    if not kinds <= {str, type(None)}:
        items = [None if _is_gap(item) else item for item in items]
        kinds = set(map(type, items))
    kinds.discard(type(None))
    if kinds and kinds <= {bool, np.bool_}:
        return pl.Series([None if item is None else bool(item) for item in items], dtype=pl.Boolean)
    if all(issubclass(kind, numbers.Number | np.bool_) and not issubclass(kind, complex) for kind in kinds):
        return pl.Series([None if item is None else float(item) for item in items], dtype=pl.Float64)
    if all(issubclass(kind, datetime.date) for kind in kinds):
        return pl.Series(items, strict=False).cast(pl.Datetime("us"))
    return pl.Series(
        items if kinds == {str} else [None if item is None else str(item) for item in items], dtype=pl.String
    )


def _is_gap(item: object) -> bool:
    return type(item).__name__ in ("NoneType", "NAType", "NaTType") or (isinstance(item, float) and item != item)
