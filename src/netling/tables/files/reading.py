"""From a file to a `Table`."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from netling.core.files import PathLike
from netling.core.forks import require_polars
from netling.core.words import shown
from netling.errors import NetlingError
from netling.tables.columns.cells import Cells, Origin, frame_of, nameless, without_marks
from netling.tables.columns.names import match_columns
from netling.tables.columns.notes import Notes
from netling.tables.columns.number_marks import Marks, find_marks, note_marks
from netling.tables.columns.reader import ColumnReader
from netling.tables.columns.schema import Column, Schema
from netling.tables.files.delimited import read_delimited
from netling.tables.files.grid import Grid, no_data
from netling.tables.files.names import find_column, find_expected, name_columns
from netling.tables.files.options import ReadOptions
from netling.tables.files.parquet import read_parquet
from netling.tables.files.source import check_shape, load
from netling.tables.files.tidying import without_filler

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True, eq=False)
class Table:
    frame: pl.DataFrame
    """Int64, Float64, String and Datetime columns, with null for missing. Times and durations are hours."""
    lines: pl.Series
    """Where each row stands in the file, counted from 1."""
    notes: tuple[str, ...]
    """Every decision that the reader made, as sentences for the user."""
    schema: Schema
    origin: Origin
    headings: tuple[str, ...]
    """The header as it was written, above the columns of `cells`."""
    sources: Mapping[str, str]
    """The column of `cells` that each column of `frame` came from."""
    load_cells: Callable[[], pl.DataFrame] = field(repr=False)
    marks: Mapping[str, Marks] = field(default_factory=dict)
    """The numbers that were found to stand for a gap, or that may, by column."""

    @cached_property
    def cells(self) -> pl.DataFrame:
        """The same rows as they stood in the file, with all its columns. Training never pays for them."""
        return self.load_cells()


def read_table(
    source: PathLike | bytes,
    options: ReadOptions | None = None,
    *,
    expected: Schema | None = None,
    skip: Collection[str] = (),
    name: str | None = None,
) -> Table:
    """Read a path, "-" for standard input, or the bytes of an upload that messages call `name`.

    With `expected`, the frame has just those columns, named, ordered and typed as in training. Without it,
    the frame has every column of the file, and those in `skip` are left as text, unexamined.
    """
    require_polars("Reading a table file")
    options = options or ReadOptions()
    notes = Notes()
    grid, origin = _read_grid(source, name or _name_of(source), options, expected, notes)
    names = name_columns(grid, origin, expected, skip, notes)
    all_names = list(names.values())

    def named(cells: pl.DataFrame) -> pl.DataFrame:
        columns = cells.get_columns()
        return pl.DataFrame([columns[position].alias(name) for position, name in names.items()])

    def load_cells() -> pl.DataFrame:
        return named(grid.reread() if grid.reread else grid.cells)

    if expected:
        sources = find_expected(all_names, origin, expected, notes)
        wanted = {column.name: column for column in expected.columns}
    else:
        sources = {name: name for name in all_names}
        wanted = _forced_kinds(all_names, options)
    cells = named(grid.cells)
    if grid.reread and any(c.kind != "number" and cells[sources[c.name]].dtype.is_numeric() for c in wanted.values()):
        cells = load_cells()
    positions = {name: position for position, name in names.items()}

    def cells_of(key: str) -> Cells:
        percent_lines = None if grid.percent_lines is None else grid.percent_lines.get(positions[sources[key]], ())
        return Cells(key, nameless(cells[sources[key]]), grid.lines, origin, percent_lines)

    skipped = {find_column(all_names, name) for name in skip}
    reader = ColumnReader(options, expected, notes)
    typed = reader.read_all([cells_of(key) for key in sources if key not in skipped], wanted)
    typed |= {key: (cells[key], Column(key, "text")) for key in skipped}
    numeric = _vouched_for(sources, options, expected)
    # A model notices a new mark among its inputs, by their ranges. In a target it would spoil the score unseen.
    examined = (key for key in (expected.targets if expected else sources) if key in typed and key not in numeric)
    marks = find_marks((key, typed[key][0].to_numpy()) for key in examined if typed[key][1].kind == "number")
    note_marks(marks, notes, in_python=False)
    typed |= {key: (without_marks(typed[key][0], each.missing), typed[key][1]) for key, each in marks.items()}
    columns = tuple(typed[key][1] for key in sources)
    header = grid.headings is not None
    schema = Schema(columns, tuple(all_names), header=header, numeric=numeric, **reader.conventions()).with_marks(marks)
    if expected and origin.separator != ";":  # a decimal comma is written back only into a file like it
        schema = replace(schema, decimal=reader.decimal.in_use())
    return Table(
        frame=frame_of([typed[key][0].alias(key) for key in sources], len(grid.lines)),
        lines=grid.lines,
        notes=notes.sentences(),
        schema=schema,
        origin=origin,
        headings=tuple(grid.headings[position] for position in names) if grid.headings else tuple(all_names),
        sources=sources,
        load_cells=load_cells,
        marks=marks,
    )


def _name_of(source: PathLike | bytes) -> str:
    if isinstance(source, bytes):
        return "The file"
    return "Standard input" if source == "-" else os.fspath(source)


def _read_grid(
    source: PathLike | bytes, name: str, options: ReadOptions, expected: Schema | None, notes: Notes
) -> tuple[Grid, Origin]:
    """The content tells the format: uploads and pipes have no suffix, and suffixes are often wrong."""
    data = load(source, name)
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:200]):
        grid, origin = read_parquet(data, name)
    else:
        if data.startswith(_WORKBOOK):
            from netling.tables.files.workbook import read_workbook

            grid, origin = read_workbook(data, name, options, expected, notes)
        else:
            grid, origin = read_delimited(data, name, options, expected, notes)
        grid = without_filler(grid, origin, options, notes)
    check_shape(*grid.cells.shape, name)
    if grid.cells.is_empty():
        raise no_data(name)
    return grid, origin


def _vouched_for(sources: Mapping[str, str], options: ReadOptions, expected: Schema | None) -> tuple[str, ...]:
    """The columns that --numeric names, or named in training."""
    named = {key for name in options.numeric for key in match_columns(list(sources), [name]).values()}
    return tuple(key for key in sources if key in named or (expected and key in expected.numeric))


def _forced_kinds(names: Sequence[str], options: ReadOptions) -> dict[str, Column]:
    text = {find_column(names, name) for name in options.categorical}
    numbers = {find_column(names, name) for name in options.numeric}
    if both := text & numbers:
        raise NetlingError(f"Column {shown(min(both))} is given to --categorical and to --numeric. Choose one.")
    return {name: Column(name, "text" if name in text else "number") for name in text | numbers}
