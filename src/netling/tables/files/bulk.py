"""Large delimited files through Polars, once it is certain that the `csv` module would agree.

Polars pads short rows and drops misplaced quotes without a word, so both are ruled out here. An irregular
file is not an error yet: the caller reads it the slow way, which can name the line.
"""

import io
import re

import polars as pl

from netling.tables.columns.marks import AMONG_WORDS
from netling.tables.files.grid import Extent, Grid, TextRow, position_names
from netling.tables.files.options import ReadOptions

# Four decimals cannot be a group of thousands, whatever the rest of the file says.
_LONG_DECIMAL = re.compile(r"-?\d+\.\d{4,}(?:[eE][+-]?\d+)?")


def read_regular(data: bytes, separator: str, layout: Extent, head: list[TextRow], options: ReadOptions) -> Grid | None:
    """The table's cells, or None unless every row is whole and every quote in its place."""
    if separator == " " or not separator.isascii():
        return None
    if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
        return None
    begin, end = _span(data, layout.start)
    quoted = data.find(b'"', begin) >= 0
    if quoted and not _well_quoted(separator).fullmatch(data, begin):
        return None

    names = position_names(layout.width)
    text = pl.scan_csv(
        data,
        has_header=False,
        separator=separator,
        skip_lines=layout.start - 1,
        schema=dict.fromkeys(names, pl.String),
        truncate_ragged_lines=False,
    )
    long = [] if options.decimal == "," else _long_decimals(head, layout)
    cells = _collect(text, long, options) if long else None
    if cells is None:
        long, cells = [], _collect(text, [], options)
    if cells is None:
        return None

    cells = cells.head(cells.height - max(0, data.count(b"\n", end) - 1))  # blank lines at the end
    rows = cells.height
    breaks = _count_inside(cells, "\n") if quoted else pl.zeros(rows, pl.Int64, eager=True)
    separators = rows * (layout.width - 1) + (_count_inside(cells, separator).sum() if quoted else 0)
    if data.count(separator.encode(), begin, end) != separators:
        return None
    if quoted and data.count(b"\n", begin, end) != rows - 1 + breaks.sum():
        return None
    lines = pl.int_range(layout.start, layout.start + rows, eager=True) + breaks.cum_sum() - breaks
    reread = (lambda: text.collect().head(rows)) if long else None
    return Grid(layout.headings, cells, lines.alias("line"), reread)


def _span(data: bytes, start: int) -> tuple[int, int]:
    """The offsets of line `start` and of the line ends that close the file."""
    stream = io.BytesIO(data)
    for _ in range(start - 1):
        stream.readline()
    tail = data[-4096:]
    return stream.tell(), len(data) - len(tail) + len(tail.rstrip(b"\r\n"))


def _well_quoted(separator: str) -> re.Pattern[bytes]:
    edge = re.escape(separator) + r"\r\n"
    cell = rf'(?<![^{edge}])"[^"]*+(?:""[^"]*+)*+"(?![^{edge}])'
    return re.compile(rf'[^"]*+(?:{cell}[^"]*+)*+'.encode())


def _long_decimals(head: list[TextRow], layout: Extent) -> list[str]:
    """The columns whose text would take several times the memory of their numbers."""
    rows = [cells for line, cells, _ in head if line >= layout.start and len(cells) == layout.width]
    return [
        str(position)
        for position, cells in enumerate(zip(*rows, strict=True))
        if 2 * sum(map(bool, map(_LONG_DECIMAL.fullmatch, cells))) > len(cells)
    ]


def _collect(text: pl.LazyFrame, numbers: list[str], options: ReadOptions) -> pl.DataFrame | None:
    """Parse the file piece by piece. The plain cast is tried first, as it is a good deal faster."""
    columns = pl.col(numbers)
    # NaN rather than null, which would make a row of missing marks look like an empty line.
    marks = [mark for mark in (*AMONG_WORDS, *options.missing) if mark]
    marked = columns.replace(marks, "NaN")
    for cells in (columns, marked) if numbers else (columns,):
        try:
            return text.with_columns(cells.cast(pl.Float64)).collect(engine="streaming")
        except (pl.exceptions.PolarsError, OSError):
            continue
    return None


def _count_inside(cells: pl.DataFrame, sign: str) -> pl.Series:
    """How often `sign` stands inside the cells of each row."""
    counts = pl.zeros(cells.height, pl.Int64, eager=True)
    for column in cells:
        if column.dtype == pl.String:
            counts += column.str.count_matches(sign, literal=True).fill_null(0)
    return counts
