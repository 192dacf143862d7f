"""One column on its way from text to values, and how to point at a cell of it."""

from dataclasses import dataclass, replace

import polars as pl

from netling.core.words import shown
from netling.errors import NetlingError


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


class AmbiguousError(NetlingError):
    """A column that can be read in two ways. The file's other columns may yet settle it."""


@dataclass(frozen=True)
class Cells:
    name: str
    text: pl.Series
    lines: pl.Series
    origin: Origin

    def holding(self, text: pl.Series) -> "Cells":
        return replace(self, text=text)

    def first(self, where: pl.Series) -> tuple[str, str]:
        """The first cell for which `where` holds: its text, and the opening of a message about it."""
        row = where.fill_null(False).arg_true()[0]
        value = str(self.text[row])
        return value, f"{self.origin.at(self.lines[row])}, column {shown(self.name)}: {shown(value)}"

    def unread(self, values: pl.Series) -> pl.Series:
        """Which cells have text but gave no value."""
        return values.is_null() & self.text.is_not_null()

    def refuse_unread(self, values: pl.Series, kind: str, *, could_be_text: bool = True) -> None:
        if values.null_count() > self.text.null_count():
            value, opening = self.first(self.unread(values))
            other = f", or read the column as text with --categorical {shown(self.name)}" * could_be_text
            raise NetlingError(
                f"{opening} is not {kind}. Correct it, or count it as missing with --missing={shown(value)}{other}."
            )


def nameless(column: pl.Series) -> pl.Series:
    """Polars takes a name such as `^a$` for a pattern, even in the methods of a single series."""
    return column.alias("")


def only_where(values: pl.Series, keep: pl.Series) -> pl.Series:
    """`values` with nulls wherever `keep` does not hold."""
    return values.zip_with(keep.fill_null(False), values.clear(1))
