"""What every format hands on: first a few rows in which to find the table, then all of its cells."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from netling.core.words import counted, shown
from netling.errors import NetlingError
from netling.tables.columns.cells import Origin
from netling.tables.files.options import ReadOptions

MAX_NOTES = 200  # rows below a table
SET_LINES = "Set the table's place with --header-line and --data-lines."
REMARKS = re.compile(r"(?i)comments?|remarks?|notes?")  # a last column that loggers leave out where it is empty
_COMMENT = re.compile(r"#(?![\dA-Fa-f]+$|\d|[A-Z/0]+[!?]$|N/A|NV$)|```|% |%$|//")


class TextRow(NamedTuple):
    line: int
    cells: list[str]
    apart: bool = False
    """Whether an empty row stands above it."""


@dataclass(frozen=True)
class Extent:
    """Where the table lies among a file's first rows."""

    headings: list[str] | None
    start: int
    """The first line that can hold data."""
    width: int


@dataclass(frozen=True)
class Grid:
    """A table's rows. Columns are named by position, since headings may repeat or read as patterns."""

    headings: list[str] | None
    cells: pl.DataFrame
    lines: pl.Series
    reread: Callable[[], pl.DataFrame] | None = None
    """Gives the text of `cells`, where long numbers were parsed at once to save memory."""
    percent_lines: Mapping[int, Sequence[int]] | None = field(default_factory=dict)
    """By column, where a workbook shows numbers as percentages. None if its formats could not be read."""
    ragged: Sequence[TextRow] = ()
    """Lines of another width. They are refused unless they turn out to be notes."""


def position_names(width: int) -> list[str]:
    return [str(position) for position in range(width)]


def head_of(records: Iterable[TextRow], options: ReadOptions) -> list[TextRow]:
    """The first rows that are not blank: enough to see past titles, and few if they are very wide."""
    names: list[TextRow] = []
    above: deque[TextRow] = deque(maxlen=50)
    head: list[TextRow] = []
    rows = cells = 0
    apart = False
    for record in records:
        if record.line > (options.last_line or record.line):
            break
        blank = is_blank(record.cells)
        if record.line >= (options.header_line or 0) and not blank:
            place = above if record.line < (options.first_line or 0) else head
            (names if record.line == options.header_line else place).append(TextRow(record.line, record.cells, apart))
            if place is head:
                rows += not is_comment(record.cells)
                cells += len(record.cells)
        apart = blank
        if rows >= 200 or (rows >= 12 and cells > 20_000) or len(head) >= 2_000:
            break
    return [*names, *above, *head]


def wrong_width(record: TextRow, width: int, origin: Origin) -> NetlingError:
    remedy = "Put quotes around a value that holds" if len(record.cells) > width else "Add the missing"
    text = (origin.separator or "").join(record.cells)
    return NetlingError(
        f"{origin.at(record.line)} has {counted(len(record.cells), 'cell')} where the table has {width}: "
        f"{shown(text)}. {remedy} {shown(origin.separator)}, or set --separator, --header-line or --data-lines."
    )


def two_tables(origin: Origin, line: int) -> NetlingError:
    return NetlingError(f"{origin.at(line)} seems to belong to a second table. Choose one. {SET_LINES}")


def is_comment(cells: list[str]) -> bool:
    """`#1`, `#N/A` and the colour `#fa0` are cells."""
    return bool(_COMMENT.match(cells[0]))


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()
