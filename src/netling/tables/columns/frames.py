"""Users' arrays and data frames, read as a file would be. Only text that has to be parsed goes through Polars."""

import sys
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from netling.core.words import listed, shown
from netling.errors import NetlingError
from netling.tables.columns.arrays import as_text, has_numbers, read_stored, stored_values, with_plain_gaps
from netling.tables.columns.names import match_columns
from netling.tables.columns.notes import Notes
from netling.tables.columns.schema import Column, Conventions, Schema

if TYPE_CHECKING:
    import polars as pl

    from netling.tables.columns.reader import Typed


def unnamed(width: int) -> list[str]:
    """What columns without names are called."""
    return [f"column_{place + 1}" for place in range(width)]


def are_named(names: Collection[str]) -> bool:
    return set(names) != set(unnamed(len(names)))


@dataclass(frozen=True, eq=False)
class Frame:
    """A user's table, still unread."""

    columns: dict[str, NDArray[Any]]
    rows: int
    named: bool = True
    numbered: bool = False
    """pandas numbers the columns of an array, and they keep their numbers when reordered."""
    categorical: frozenset[str] = frozenset()

    def matched(self, offered: Sequence[str], needed: Collection[str], who: str) -> "Frame":
        """With the names of training: its own or, where either side has none, those of the same places."""
        if self.named and self.columns.keys() >= set(needed):
            return self
        if self.named and are_named(offered):
            pairs = match_columns(list(self.columns), offered)
            if lacking := [shown(name) for name in needed if name not in pairs]:
                raise NetlingError(f"X lacks the column{'s' if lacking[1:] else ''} {listed(lacking)}. Add it.")
            return Frame({name: self.columns[found] for name, found in pairs.items()}, self.rows)
        width = len(self.columns)
        if width != len(offered):
            raise NetlingError(f"X has {width} features, but {who} is expecting {len(offered)} features as input.")
        if self.numbered and not are_named(offered):
            return replace(self, named=True)
        columns = [self.columns[name] for name in (unnamed(width) if self.numbered else self.columns)]
        return Frame(dict(zip(offered, columns, strict=True)), self.rows)


def as_frame(X: Any) -> Frame:
    if isinstance(X, Frame):
        return X
    polars = sys.modules.get("polars")
    if polars and isinstance(X, polars.LazyFrame):
        X = X.collect()
    if hasattr(X, "columns") or hasattr(X, "column_names"):
        return _of_data_frame(X)
    array = np.asanyarray(X) if hasattr(X, "__array__") and not isinstance(X, np.matrix) else np.array(X, object)
    if array.ndim != 2:
        raise NetlingError(
            f"X must have the shape (rows, columns), with rows of one length; found {array.shape}. "
            "Reshape your data: X.reshape(-1, 1) is a single column, and X.reshape(1, -1) a single row."
        )
    columns = zip(unnamed(array.shape[1]), map(with_plain_gaps, array.T), strict=True)
    return Frame(dict(columns), len(array), named=False)


def _of_data_frame(X: Any) -> Frame:
    import narwhals as nw

    for name, count in Counter(map(str, getattr(X, "column_names", None) or X.columns)).most_common(1):
        if count > 1:
            raise NetlingError(f"X has {count} columns named {name!r}. Give each its own name.")
    frame = nw.from_native(X)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    numbered = bool(frame.columns) and set(frame.columns) == set(range(len(frame.columns)))
    columns = {}
    categorical = set()
    for label, column in zip(frame.columns, frame.iter_columns(), strict=True):
        name = f"column_{int(label) + 1}" if numbered else str(label)
        dtype = column.dtype
        if isinstance(dtype, nw.Datetime) and dtype.time_zone and not frame.implementation.is_polars():
            column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)  # Polars gives UTC unasked
        if dtype in (nw.Categorical, nw.Enum):
            categorical.add(name)
        values = column.to_numpy()
        if values.ndim > 1:  # lists of one length, which are no numbers
            values = np.fromiter(map(str, values), object)
        elif values.dtype == object and not frame.implementation.is_polars():  # whose gaps are None already
            values = np.where(column.is_null().to_numpy(), np.array(None), values)
        columns[name] = values
    return Frame(columns, len(frame), not numbered, numbered, frozenset(categorical))


def read_values(frame: Frame, schema: Schema) -> dict[str, NDArray[Any]]:
    """The columns of `schema`, as they were read in training: floats, moments, or labels with None for a gap."""
    values = {}
    unparsed = {}
    for column in schema.columns:
        found = read_stored(frame.columns[column.name], column, schema.missing)
        if found is None:
            unparsed[column.name] = column
        else:
            values[column.name] = found
    if unparsed:
        typed, _ = _parse(frame, unparsed, unparsed, schema)
        values |= {name: series.to_numpy() for name, (series, _) in typed.items()}
    return values


def read_frame(frame: Frame, expected: Schema | None = None) -> tuple["pl.DataFrame", Schema]:
    """A frame to train on, like that of a file, and its schema. Without `expected`, the kinds are decided here."""
    import polars as pl

    from netling.tables.columns.cells import frame_of

    def series(values: NDArray[Any]) -> pl.Series:
        return pl.Series(values.tolist(), dtype=pl.String) if values.dtype == object else pl.Series(values)

    if expected:
        values = read_values(frame, expected)
        return frame_of([series(values[name]).alias(name) for name in expected.names], frame.rows), expected
    typed: dict[str, Typed] = {}
    for name in frame.columns.keys() - frame.categorical:
        kind, stored = stored_values(frame.columns[name])
        if kind not in ("text", "flag") and not np.isinf(stored).any():
            typed[name] = series(stored), Column(name, "time" if kind == "duration" else kind)
    wanted = {name: Column(name, "text") for name in frame.categorical}
    parsed, conventions = _parse(frame, [name for name in frame.columns if name not in typed], wanted, None)
    typed |= parsed
    schema = Schema(tuple(typed[name][1] for name in frame.columns), **conventions)
    return frame_of([typed[name][0].alias(name) for name in frame.columns], frame.rows), schema


def _parse(
    frame: Frame, names: Collection[str], wanted: Mapping[str, Column], expected: Schema | None
) -> tuple[dict[str, "Typed"], dict[str, Any]]:
    """These columns through the reader of files, and the conventions that it found."""
    import polars as pl

    from netling.tables.columns.cells import Cells, Origin
    from netling.tables.columns.reader import ColumnReader

    lines = pl.Series(np.arange(frame.rows))
    columns = []
    for name in names:
        values = frame.columns[name]
        origin = Origin("X", mixed=has_numbers(values), in_python=True)
        columns.append(Cells(name, pl.Series(as_text(values).tolist(), dtype=pl.String), lines, origin))
    reader = ColumnReader(Conventions(), expected, Notes())
    return reader.read_all(columns, wanted), reader.conventions()
