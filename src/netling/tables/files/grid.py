"""What every format hands on: first a few rows in which to find the table, then all of its cells."""

import math
import re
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
    apart: bool = False  # whether an empty row stands above it


class Extent(NamedTuple):
    """Where the table lies among a file's first rows."""

    headings: list[str] | None
    start: int  # the first line of data
    width: int
    descriptions: Sequence[list[str]] = ()  # the rows between the names and the data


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
    descriptions: Sequence[list[str]] = ()
    """The rows that were skipped below the header. They may come again with it."""


def position_names(width: int) -> list[str]:
    return [str(position) for position in range(width)]


def head_of(records: Iterable[TextRow], options: ReadOptions) -> list[TextRow]:
    """The first rows that are not blank: enough to see past titles, and few if they are very wide."""
    head: list[TextRow] = []
    first, last = options.first_line or 0, options.last_line or math.inf
    rows = cells = 0
    apart = False
    for line, found, _ in records:
        if line > last or rows >= 200 or (rows >= 12 and cells > 20_000) or len(head) >= 2_000:
            break
        blank = is_blank(found)
        if line >= (options.header_line or 0) and not blank:
            head.append(TextRow(line, found, apart))
            if line >= first:
                rows += not is_comment(found)
                cells += len(found)
            elif len(head) > 50:
                del head[1]  # the first may have the names
        apart = blank
    return head


def wrong_width(record: TextRow, width: int, origin: Origin) -> NetlingError:
    remedy = "Put quotes around a value that holds" if len(record.cells) > width else "Add the missing"
    text = (origin.separator or "").join(record.cells)
    return NetlingError(
        f"{origin.at(record.line)} has {counted(len(record.cells), 'cell')} where the table has {width}: "
        f"{shown(text)}. {remedy} {shown(origin.separator)}, or set --separator, --header-line or --data-lines."
    )


def no_data(name: str) -> NetlingError:
    return NetlingError(f"{name} has no rows of data. If its only row is data, use --no-header.")


def two_tables(origin: Origin, line: int) -> NetlingError:
    return NetlingError(f"{origin.at(line)} seems to belong to a second table. Choose one. {SET_LINES}")


def is_comment(cells: list[str]) -> bool:
    """`#1`, `#N/A` and the colour `#fa0` are cells."""
    return bool(_COMMENT.match(cells[0]))


def is_blank(cells: list[str]) -> bool:
    """Whether a row is empty, or a ruled line such as `+----+----+`."""
    text = "".join(cells).strip().strip("\x1a")
    return not text or (not text.strip("-=_+: ") and any(len(cell.strip()) > 2 for cell in cells))
