"""Writing tables: a user's file with columns added, or any frame."""

import gzip
import io
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import BinaryIO

import polars as pl

from netling.core.files import PathLike, atomic_write
from netling.core.forks import require_polars
from netling.core.words import shown
from netling.errors import NetlingError
from netling.tables.columns.cells import nameless, only_where
from netling.tables.columns.formulas import guard, unguard, unguard_one
from netling.tables.columns.marks import AMONG_VALUES
from netling.tables.columns.numbers import has_leading_zeros, parse_numbers
from netling.tables.files.grid import position_names
from netling.tables.files.names import made_unique
from netling.tables.files.reading import Table

_TEXT_SUFFIXES = ("", ".csv", ".tsv", ".tab", ".txt", ".dat", ".data")
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767


@dataclass(frozen=True)
class _Dialect:
    separator: str = ","
    decimal: str = "."
    bom: bool = False


def check_format(destination: PathLike | None) -> str:
    """The suffix that decides how `destination` is written. Call it early, to refuse before long work."""
    name = "" if destination is None else Path(destination).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in _TEXT_SUFFIXES and (suffix not in (".parquet", ".xlsx") or name.endswith(".gz")):
        raise NetlingError(
            f"Cannot write a table to {destination}. End the name with .csv, .tsv, .csv.gz, .xlsx or .parquet."
        )
    return suffix


def write_frame(frame: pl.DataFrame, destination: PathLike | None) -> None:
    """Write `frame` in the format that the name ends with; None or "-" is CSV on standard output."""
    require_polars("Writing a table")
    _write(frame, frame.columns, destination, _Dialect())


def write_table(table: Table, added: pl.DataFrame, destination: PathLike | None) -> tuple[str, ...]:
    """Write the table's own cells followed by the `added` columns, and return notes for the user."""
    require_polars("Writing a table")
    if added.width and added.height != len(table.lines):
        raise NetlingError(f"Cannot add {added.height:,} rows of values to a table of {len(table.lines):,}.")
    names = made_unique(added.columns, taken=table.cells.columns)
    origin = table.origin
    own = list(map(nameless, table.cells))
    # A workbook's own numbers are spelled with a point, even if its text cells have commas.
    decimal = table.schema.decimal if origin.separator else None
    if origin.separator:  # a guard that a cell already has must not be doubled
        own = [unguard(cells) if cells.str.starts_with("'").any() else cells for cells in own]
    if check_format(destination) not in _TEXT_SUFFIXES and (origin.separator or origin.mixed):
        own = _with_types(own, table, decimal)
    dialect = _Dialect((origin.separator or ",").replace(" ", "\t"), decimal or ".", origin.bom)
    columns = zip([*own, *added], [*table.cells.columns, *names], strict=True)
    frame = pl.DataFrame([column.alias(name) for column, name in columns])
    _write(frame, [*map(unguard_one, table.headings), *names], destination, dialect)
    return tuple(
        f"The file already has a column {shown(wanted)}, so the new one is {shown(name)}."
        for wanted, name in zip(added.columns, names, strict=True)
        if wanted != name
    )


def _with_types(columns: list[pl.Series], table: Table, decimal: str | None) -> list[pl.Series]:
    """Numbers and dates as such, for the formats that tell them from text."""
    read = {table.sources[column.name]: column for column in table.schema.columns}
    typed = []
    for name, cells in zip(table.cells.columns, columns, strict=True):
        column = read.get(name)
        if column and column.kind in ("text", "time"):
            typed.append(cells)
        elif column and column.kind == "date":
            typed.append(table.frame[column.name])
        else:
            typed.append(_as_numbers_if_lossless(cells, decimal))
    return typed


def _as_numbers_if_lossless(cells: pl.Series, decimal: str | None) -> pl.Series:
    text = cells.str.strip_chars()
    text = only_where(text, ~text.str.to_lowercase().is_in(list(AMONG_VALUES)))
    if not text.count() or has_leading_zeros(text) or text.str.contains(r"^-?\d{16,}$|^\+\d+$").any():
        return cells
    fractions = parse_numbers(text, decimal) if decimal else text.cast(pl.Float64, strict=False)
    for numbers in (text.cast(pl.Int64, strict=False), fractions):
        if numbers.count() == text.count():
            return numbers
    return cells


def _write(frame: pl.DataFrame, headings: Sequence[str], destination: PathLike | None, dialect: _Dialect) -> None:
    suffix = check_format(destination)
    if suffix in (".tsv", ".tab"):
        dialect = replace(dialect, separator="\t")
    elif suffix == ".csv" and dialect.separator == "\t":
        dialect = replace(dialect, separator=";" if dialect.decimal == "," else ",")
    if destination is None or destination == "-":
        sys.stdout.flush()
        sys.stdout.buffer.writelines(_text_blocks(frame, headings, replace(dialect, bom=False)))
        sys.stdout.buffer.flush()
        return
    with atomic_write(destination) as stream:
        if suffix == ".parquet":
            content = io.BytesIO()  # so that a full disk is an OSError of the stream, not an error of Polars
            frame.write_parquet(content)
            stream.write(content.getbuffer())
        elif suffix == ".xlsx":
            _write_sheet(frame, headings, stream)
        elif Path(destination).suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", compresslevel=4, fileobj=stream, mtime=0) as packed:
                packed.writelines(_text_blocks(frame, headings, dialect))
        else:
            stream.writelines(_text_blocks(frame, headings, dialect))


def _text_blocks(frame: pl.DataFrame, headings: Sequence[str], dialect: _Dialect) -> Iterator[bytes]:
    def lines(rows: pl.DataFrame) -> bytes:
        # Polars splits at single bytes only, and a file with another separator is rare enough for a tab.
        separator = dialect.separator if dialect.separator.isascii() else "\t"
        return rows.write_csv(include_header=False, separator=separator, decimal_comma=dialect.decimal == ",").encode()

    header = [[heading or None] for heading in guard(pl.Series(headings, dtype=pl.String))]
    schema = dict.fromkeys(position_names(len(header)), pl.String)
    if dialect.bom:
        yield "\ufeff".encode()
    yield lines(pl.DataFrame(header, schema=schema, orient="col"))
    for rows in frame.iter_slices(max(1000, 2_000_000 // max(1, frame.width))):
        yield lines(pl.DataFrame([guard(c) if c.dtype == pl.String else c for c in _flattened(rows)]))


def _flattened(frame: pl.DataFrame) -> list[pl.Series]:
    """The columns under neutral names, in types that a text file or a sheet can hold."""
    return [_flat(column.alias(str(position))) for position, column in enumerate(frame)]


def _flat(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object):
        return pl.Series(column.name, [None if v is None else str(v) for v in column.to_list()], pl.String)
    return column


def _write_sheet(frame: pl.DataFrame, headings: Sequence[str], stream: BinaryIO) -> None:
    """Row by row, as the Excel tables that Polars writes cannot have names that differ only in case."""
    from xlsxwriter import Workbook  # type: ignore[import-untyped]

    frame = pl.DataFrame(_flattened(frame))
    too_long = any(c.dtype == pl.String and (c.str.len_chars() > _SHEET_CELL).any() for c in frame)
    if frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS or too_long:
        raise NetlingError(
            f"An Excel sheet holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and {_SHEET_CELL:,} "
            "characters a cell, and this table has more. Write .csv or .parquet."
        )
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}) as book:
        sheet = book.add_worksheet()
        # Left to itself, the library turns text that looks like a formula or an address into one.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.write_row(0, 0, headings)
        for position, column in enumerate(frame):
            style = None
            if column.dtype.is_temporal():
                pattern = _date_pattern(column)
                style = book.add_format({"num_format": pattern})
                sheet.set_column(position, position, len(pattern) + 2)
            sheet.write_column(1, position, _sheet_values(column), style)
    stream.write(content.getbuffer())


def _sheet_values(column: pl.Series) -> list[object]:
    """Excel has no day before 1900, and programs disagree on those up to its 29 February 1900. They go as text."""
    values: list[object] = column.to_list()
    if column.dtype in (pl.Date, pl.Datetime):
        for row in (column.dt.date() < date(1900, 3, 1)).arg_true():
            values[row] = str(values[row]).removesuffix(" 00:00:00")
    return values


def _date_pattern(column: pl.Series) -> str:
    if column.dtype == pl.Time:
        return "hh:mm:ss"
    return "yyyy-mm-dd" if (column == column.dt.truncate("1d")).all() else "yyyy-mm-dd hh:mm:ss"
