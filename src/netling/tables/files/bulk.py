"""Large delimited files through Polars, once it is certain that the `csv` module would agree.

Polars pads short rows and drops misplaced quotes without a word, so both are ruled out here. An irregular
file is not an error yet: the caller reads it the slow way, which can name the line.
"""

import io
import math
import re

import polars as pl

from netling.tables.columns.marks import AMONG_WORDS
from netling.tables.files.grid import Extent, Grid, TextRow, position_names
from netling.tables.files.options import ReadOptions

# Four decimals cannot be a group of thousands, whatever the rest of the file says.
_LONG_DECIMAL = re.compile(r"-?\d+\.\d{4,}(?:[eE][+-]?\d+)?")
_WHOLE = re.compile(r"0|-?[1-9]\d{0,5}")
HUGE = 2**25  # bytes, from which whole numbers are not held as text either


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
    rows_seen = [cells for line, cells, _ in head if line >= layout.start and len(cells) == layout.width]
    long = [] if options.decimal == "," else _columns_like(_LONG_DECIMAL, 0.5, rows_seen)
    whole = _columns_like(_WHOLE, 0.9, rows_seen) if len(data) > HUGE else []
    try:
        cells = _collect(text, long, whole, options)
    except pl.exceptions.PolarsError, OSError:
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
    reread = (lambda: text.collect().head(rows)) if long or whole else None
    return Grid(layout.headings, cells, lines.alias("line"), reread, descriptions=layout.descriptions)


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


def _columns_like(number: re.Pattern[str], share: float, rows: list[list[str]]) -> list[str]:
    """Those whose text would take several times the memory of their numbers."""
    return [
        str(position)
        for position, cells in enumerate(zip(*rows, strict=True))
        if sum(map(bool, map(number.fullmatch, cells))) > share * len(cells)
    ]


def _collect(text: pl.LazyFrame, long: list[str], whole: list[str], options: ReadOptions) -> pl.DataFrame:
    """Parse the file piece by piece, with these columns cast. Those that a cell spoils are parsed again, as text."""
    marks = [mark for mark in (*AMONG_WORDS, *options.missing) if mark]
    decimals, digits = pl.col(long), pl.col(whole)
    floats, integers = decimals.cast(pl.Float64, strict=False), digits.cast(pl.Int32, strict=False)
    unread = floats.is_null() & decimals.is_not_null()
    is_code = digits.str.starts_with("0") & (digits.str.len_bytes() > 1)  # such as 007
    faults = [pl.when(unread).then(decimals).is_in(marks).not_(), integers.is_null() & digits.is_not_null() | is_code]
    # NaN rather than null, which would make a row of missing marks look like an empty line.
    casts = [pl.when(~unread).then(floats).otherwise(math.nan), integers]
    cells = text.with_columns(*casts, *(fault.name.suffix("?") for fault in faults)).collect(engine="streaming")
    spoiled = [name for name in (*long, *whole) if cells[f"{name}?"].any()]
    cells = cells.drop(f"{name}?" for name in (*long, *whole))
    for name in whole:
        cells.replace_column(int(name), cells[name].shrink_dtype())
    return cells.with_columns(text.select(spoiled).collect(engine="streaming")) if spoiled else cells


def _count_inside(cells: pl.DataFrame, sign: str) -> pl.Series:
    """How often `sign` stands inside the cells of each row."""
    counts = pl.zeros(cells.height, pl.Int64, eager=True)
    for column in cells:
        if column.dtype == pl.String:
            counts += column.str.count_matches(sign, literal=True).fill_null(0)
    return counts
