"""What every format hands on: first a few rows in which to find the table, then all of its cells."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl


class TextRow(NamedTuple):
    line: int
    cells: list[str]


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


def position_names(width: int) -> list[str]:
    return [str(position) for position in range(width)]


def head_of(records: Iterable[TextRow]) -> list[TextRow]:
    """The first rows that are not blank: enough to see past titles, and few if they are very wide."""
    head: list[TextRow] = []
    cells = 0
    for record in records:
        if not is_blank(record.cells):
            head.append(record)
            cells += len(record.cells)
        if len(head) >= 200 or (len(head) >= 8 and cells > 40_000):
            break
    return head


def is_blank(cells: list[str]) -> bool:
    return not any(cell.strip() for cell in cells)
