"""What every format hands on: first a few rows in which to find the table, then all of its cells."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl


class Record(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    """Where the table lies among a file's first rows."""

    headings: list[str] | None
    start: int
    """The first line that can hold data."""
    width: int


@dataclass(frozen=True)
class Origin:
    """The file that cells came from: how to point into it, and how to write one like it."""

    name: str
    separator: str | None = None
    """None for Excel and Parquet."""
    bom: bool = False
    """Whether a spreadsheet will need a byte-order mark to open a UTF-8 copy as it opened the original."""
    typed: bool = False
    """Whether each column came with a type of its own."""

    @property
    def row_word(self) -> str:
        return "line" if self.separator else "row"

    def at(self, line: int) -> str:
        return f"{self.name}, {self.row_word} {line}"


@dataclass(frozen=True)
class Grid:
    """A table's rows. Columns are named by position, since headings may repeat or read as patterns."""

    headings: list[str] | None
    cells: pl.DataFrame
    lines: pl.Series
    reread: Callable[[], pl.DataFrame] | None = None
    """Gives the text of `cells`, where long numbers were parsed at once to save memory."""


def position_names(width: int) -> list[str]:
    return [str(position) for position in range(width)]


def head_of(records: Iterable[Record]) -> list[Record]:
    """The first rows that are not blank: enough to see past titles, and few if they are very wide."""
    head: list[Record] = []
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
