"""A large table's inputs, left where they lie: in the user's array, or in a frame that has more rows."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from netling.tables.columns.arrays import is_plain, stored_values
from netling.tables.columns.cells import frame_of, nameless, without_marks
from netling.tables.columns.frames import Frame, read_frame
from netling.tables.columns.number_marks import Marks
from netling.tables.columns.schema import Column, Schema

MOST_COPIED = 10_000_000  # cells of a table whose columns and rows are simply copied
PIECE_CELLS, FEWEST_PIECE_ROWS = 2**19, 512

Rows = NDArray[np.intp]
Sources = Mapping[str, pl.Series | NDArray[Any]]


class Inputs(Protocol):
    """As much of a Polars frame as a fit uses. Hold only a few of its columns at a time."""

    @property
    def columns(self) -> list[str]: ...
    @property
    def height(self) -> int: ...
    @property
    def width(self) -> int: ...
    def get_column(self, name: str) -> pl.Series: ...
    def __iter__(self) -> Iterator[pl.Series]: ...
    def __getitem__(self, key: Rows, /) -> Inputs: ...


@dataclass(frozen=True, eq=False)
class _Borrowed:
    """A column is copied each time that it is asked for, and is not kept."""

    sources: Sources
    rows: Rows | None  # None for all
    height: int
    whole: Inputs | None = None  # the sources as one frame, which gives a few rows much faster
    marks: Mapping[str, Marks] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return list(self.sources)

    @property
    def width(self) -> int:
        return len(self.sources)

    def get_column(self, name: str) -> pl.Series:
        source = self.sources[name]
        if isinstance(source, pl.Series):
            column = source if self.rows is None else source[self.rows]
        else:
            column = pl.Series(name, stored_values(source if self.rows is None else source[self.rows])[1])
        return without_marks(column, self.marks[name].missing) if name in self.marks else column

    def __iter__(self) -> Iterator[pl.Series]:
        return map(self.get_column, self.sources)

    def __getitem__(self, key: Rows) -> Inputs:
        rows = key if self.rows is None else self.rows[key]
        return replace(self, rows=rows, height=len(rows)) if self.whole is None else rows_of(self.whole, rows)


def rows_of(inputs: Inputs, rows: Rows) -> Inputs:
    if not inputs.width:
        return frame_of([], len(rows))
    is_small = inputs.height * inputs.width <= MOST_COPIED or len(rows) <= piece_rows(inputs.width)
    if is_small or isinstance(inputs, _Borrowed):
        return inputs[rows]
    return _Borrowed({column.name: column for column in inputs}, rows, len(rows), inputs)


def without(inputs: Inputs, names: Collection[str]) -> Inputs:
    if not isinstance(inputs, _Borrowed):
        return frame_of([column for column in inputs if column.name not in names], inputs.height)
    kept = {name: source for name, source in inputs.sources.items() if name not in names}
    return replace(inputs, sources=kept, whole=None)


def with_gaps(inputs: Inputs, marks: Mapping[str, Marks]) -> Inputs:
    """In place of the numbers that stand for one."""
    if not isinstance(inputs, _Borrowed):
        columns = [without_marks(each, marks[each.name].missing) if each.name in marks else each for each in inputs]
        return frame_of(columns, inputs.height)
    return replace(inputs, whole=None, marks=marks)


def piece_rows(width: int) -> int:
    return max(FEWEST_PIECE_ROWS, PIECE_CELLS // width)


def pieces(inputs: Inputs) -> Iterator[Inputs]:
    """All rows in order, few enough at a time that all their columns may be held at once."""
    if not isinstance(inputs, _Borrowed):
        yield inputs
        return
    step = piece_rows(inputs.width)
    for first in range(0, inputs.height, step):
        yield inputs[np.arange(first, min(first + step, inputs.height))]


def compact(inputs: pl.DataFrame) -> pl.DataFrame:
    """A large table's whole numbers in the smallest types that hold them. A file gives each eight bytes."""
    if inputs.height * inputs.width <= MOST_COPIED:
        return inputs
    return pl.DataFrame(
        [nameless(each).shrink_dtype().alias(each.name) if each.dtype.is_integer() else each for each in inputs]
    )


def read_in_place(frame: Frame) -> tuple[Inputs, Schema, list[str]]:
    """`read_frame`, but a large table's plain numbers are not copied."""
    if frame.rows * len(frame.columns) <= MOST_COPIED:
        return read_frame(frame)
    numbers = {}
    for name, given in frame.columns.items():
        if isinstance(given, np.ndarray) and given.dtype.kind in "fiu" and is_plain(given, stored_values(given)[1]):
            numbers[name] = given
    others = {name: given for name, given in frame.columns.items() if name not in numbers}
    read, schema, doubts = read_frame(replace(frame, columns=others))
    kinds = {column.name: column for column in schema.columns}
    schema = replace(schema, columns=tuple(kinds.get(name) or Column(name, "number") for name in frame.columns))
    sources = {name: numbers[name] if name in numbers else read.get_column(name) for name in frame.columns}
    return _Borrowed(sources, None, frame.rows), schema, doubts
