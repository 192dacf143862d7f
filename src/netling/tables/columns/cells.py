"""One column on its way from text to values, and how to point at a cell of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from netling.core.words import shown
from netling.errors import NetlingError
from netling.tables.columns.number_marks import is_mark


@dataclass(frozen=True)
class Origin:
    """The file or the frame that cells came from: how to point into it, and how to write one like it."""

    name: str
    separator: str | None = None
    """None for all but text files."""
    bom: bool = False
    """Whether a spreadsheet will need a byte-order mark to open a UTF-8 copy as it opened the original."""
    mixed: bool = False
    """Whether cells that were numbers stand among the text, as in a workbook. Those are spelled with a point."""
    in_python: bool = False
    """Whether the cells were handed to a model in Python, where no option of the commands can help."""

    @property
    def row_word(self) -> str:
        return "line" if self.separator else "row"

    def at(self, line: int) -> str:
        return f"{self.name}, {self.row_word} {line}"


class AmbiguousError(NetlingError):
    """A column that can be read in two ways. The table's other columns may yet settle it."""


@dataclass(frozen=True)
class Cells:
    name: str
    text: pl.Series
    lines: pl.Series
    origin: Origin
    percent_lines: Sequence[int] | None = ()
    """Where a workbook shows a number such as 0.85 as 85%. None if its formats could not be read."""
    codes: pl.Series | None = None
    """If `text` holds each text only once: which of them each row has."""

    def by_row(self, values: pl.Series) -> pl.Series:
        """From a value for each of `text` to one for each row, where it matters how often they occur."""
        return values if self.codes is None else values.gather(self.codes)

    def sample(self, most: int) -> pl.Series:
        """The text of rows that have some, evenly spread."""
        if self.codes is None:
            present = self.text.drop_nulls()
            return present.gather_every(len(present) // most + 1)
        codes = self.codes.to_numpy()
        codes = codes[self.text.is_not_null().to_numpy()[codes]] if self.text.has_nulls() else codes
        return self.text.gather(codes[:: len(codes) // most + 1])

    def holding(self, text: pl.Series) -> Cells:
        return replace(self, text=text)

    def first(self, where: pl.Series) -> tuple[str, str]:
        """The first cell for which `where` holds: its text, and the opening of a message about it."""
        row = where.fill_null(False).arg_true()[0]
        value = str(self.text[row])
        if self.origin.in_python:
            row = row if self.codes is None else (self.codes == row).arg_true()[0]
            return value, f"Column {shown(self.name)} has {shown(value)} in row {row} (counting from 0), which"
        return value, f"{self.origin.at(self.lines[row])}, column {shown(self.name)}: {shown(value)}"

    def unread(self, values: pl.Series) -> pl.Series:
        """Which cells have text but gave no value."""
        return values.is_null() & self.text.is_not_null()

    def refuse_any(self, wrong: pl.Series, fault: str, *, could_be_text: bool = False) -> None:
        if not wrong.any():
            return
        value, opening = self.first(wrong)
        as_missing = "leave it empty" if self.origin.in_python else f"count it as missing with --missing={shown(value)}"
        as_text = f", or {self.as_text()}" if could_be_text else ""
        at_end = not self.origin.in_python and wrong.fill_null(False).arg_true()[0] in (0, len(wrong) - 1)
        as_note = f" If the {self.origin.row_word} is not data, leave it out with --data-lines." if at_end else ""
        raise NetlingError(f"{opening} is {fault}. Correct it, or {as_missing}{as_text}.{as_note}")

    def as_text(self) -> str:
        """The remedy of taking the column as categories."""
        if self.origin.in_python:
            return "give the column the categorical type"
        return f"read the column as text with --categorical {shown(self.name)}"


def nameless(column: pl.Series) -> pl.Series:
    """Polars takes a name such as `^a$` for a pattern, even in the methods of a single series."""
    return column.alias("")


def only_where(values: pl.Series, keep: pl.Series) -> pl.Series:
    """`values` with nulls wherever `keep` does not hold."""
    return values.zip_with(keep.fill_null(False), values.clear(1))


def without_marks(values: pl.Series, marks: Sequence[float]) -> pl.Series:
    """`values` with nulls in place of these numbers."""
    return only_where(nameless(values), pl.Series(~is_mark(values.to_numpy(), marks))).alias(values.name)


def frame_of(columns: Sequence[pl.Series], rows: int) -> pl.DataFrame:
    """A frame that knows its rows even if it has no column."""
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=rows)
