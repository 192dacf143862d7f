"""Deciding what each column holds, and turning its cells into values."""

from collections.abc import Mapping, Sequence

import polars as pl

from netling.core.words import listed, shown
from netling.errors import NetlingError
from netling.tables.columns.categories import read_categories
from netling.tables.columns.cells import AmbiguousError, Cells, only_where
from netling.tables.columns.dates import guess_moment, read_dates, read_times
from netling.tables.columns.marks import AMONG_VALUES, AMONG_WORDS, marks_as_numbers, probable_mark
from netling.tables.columns.notes import Notes
from netling.tables.columns.numbers import Numbers, has_leading_zeros, plain_numbers, read_numbers, split_units
from netling.tables.columns.schema import Column, Schema
from netling.tables.files.options import ReadOptions

Typed = tuple[pl.Series, Column]

_PADDING = " \t\r\n\0\x1a\u00a0\u2009\u200b\u202f\u3000\ufeff"
_FEW = 12  # distinct values that can be the codes of categories rather than measurements


class _Convention:
    """A choice that a file makes once, such as its decimal mark, and what its columns have shown of it."""

    def __init__(self, given: str | None, remembered: str | None) -> None:
        self.given, self.remembered = given, remembered
        self.proven: set[str | None] = set()
        self.fallback: str | None = None

    def settle(self) -> str | None:
        shown_by_columns = self.proven - {None}
        if len(shown_by_columns) == 1:
            return shown_by_columns.pop()
        return self.given or self.remembered

    def in_use(self) -> str | None:
        """The choice that this file's values were read by, if any of them needed one."""
        return self.settle() if self.proven - {None} else self.given or self.fallback


class ColumnReader:
    """Reads the columns of one file, carrying what one column proves over to the others."""

    def __init__(self, options: ReadOptions, expected: Schema | None, notes: Notes) -> None:
        remembered = expected or Schema(())
        self.training = expected is None
        self.notes = notes
        self.case = options.case or remembered.case
        self.missing = tuple(dict.fromkeys(remembered.missing + options.missing))
        self.decimal = _Convention(options.decimal, remembered.decimal)
        self.dates = _Convention(options.dates, remembered.dates)
        self._missing_numbers = marks_as_numbers(self.missing)

    def read_all(self, columns: Sequence[Cells], wanted: Mapping[str, Column]) -> dict[str, Typed]:
        """Read every column, as the kind that is `wanted` of it if there is one."""
        typed: dict[str, Typed] = {}
        waiting = []
        for cells in columns:
            try:
                typed[cells.name] = self._read(cells, wanted.get(cells.name))
            except AmbiguousError:
                waiting.append(cells)
        self.dates.fallback = self.dates.settle()
        for cells in waiting:
            self.decimal.fallback = self._decimal_for(cells)
            typed[cells.name] = self._read(cells, wanted.get(cells.name))
        return typed

    def _decimal_for(self, cells: Cells) -> str | None:
        """The decimal mark for a column of values such as 1.234, or None if the user has to say."""
        separator = cells.origin.separator
        points = not cells.text.str.contains(",", literal=True).any()
        if not self.decimal.proven - {None}:
            # Decimal commas go with semicolons. Where the separator speaks against what the model
            # remembers, this file was saved under other settings.
            if points and separator == ",":
                return "."
            if not points and separator == ";" and self.decimal.remembered == ".":
                return None
        return self.decimal.settle() or ("." if points and separator != ";" else None)

    def _read(self, cells: Cells, wanted: Column | None) -> Typed:
        kind = wanted.kind if wanted else None
        dtype = cells.text.dtype
        if dtype.is_numeric() and kind in (None, "number"):
            exact = dtype.is_integer() and cells.text.cast(pl.Int64, strict=False).count() == cells.text.count()
            values = cells.text.cast(pl.Int64 if exact else pl.Float64)
            return self._finish_numbers(cells, Numbers(values, "." if cells.origin.separator else None))
        if dtype in (pl.Date, pl.Datetime) and kind in (None, "date"):
            values = cells.text.cast(pl.Datetime("us"))  # without a zone, the cast gives UTC
            return self._finish(cells, values, Column(cells.name, "date"))
        if dtype == pl.Duration:
            hours = cells.text.dt.total_microseconds() / 3.6e9
            return self._finish(cells, hours, Column(cells.name, "time"))
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            if wanted:
                raise NetlingError(f"Column {shown(cells.name)} holds {dtype}. Store it as numbers or text.")
            self.notes.gather("Read as empty, since they hold lists or bytes", shown(cells.name))
            return pl.repeat(None, len(cells.text), dtype=pl.Float64, eager=True), Column(cells.name, "number")
        return self._read_text(cells.holding(cells.text.cast(pl.String)), wanted)

    def _read_text(self, cells: Cells, wanted: Column | None) -> Typed:
        kind = wanted.kind if wanted else None
        plain = plain_numbers(cells, self.decimal.given, self.decimal.fallback) if kind in (None, "number") else None
        if plain and (kind or plain.values.dtype != pl.Int64 or not has_leading_zeros(cells.text)):
            return self._finish_numbers(cells, plain)

        cells = cells.holding(cells.text.str.strip_chars(_PADDING))
        if kind == "text":
            return self._as_text(cells, wanted)
        marked = cells.text.is_in(self.missing) | cells.text.str.to_lowercase().is_in(list(AMONG_VALUES))
        filled = cells.holding(only_where(cells.text, ~marked))
        present = filled.text.drop_nulls()
        if kind is None and present.is_empty():
            return self._as_text(cells, None)
        sample = present.gather_every(len(present) // 200 + 1)
        if kind is None and 2 * sample.str.contains(r"\d").sum() > len(sample):
            kind = guess_moment(sample.to_list())
        if kind in ("date", "time"):
            return self._as_moments(cells, filled, kind)
        if kind is None and not sample.str.contains(r"\d").any():
            return self._as_text(cells, None)
        return self._as_numbers(cells, filled, wanted) or self._as_text(cells, None)

    def _as_moments(self, cells: Cells, filled: Cells, kind: str) -> Typed:
        if kind == "time":
            values = read_times(filled.text)
            filled.refuse_unread(values, "a time such as 18:30", could_be_text=self.training)
            self.notes.gather("Times of day, read as hours", shown(cells.name))
            return self._finish(cells, values, Column(cells.name, kind))
        dates = read_dates(filled, self.dates.given, self.dates.fallback)
        first = {"dmy": "the day first", "mdy": "the month first", None: ""}[dates.used]
        example = f"a date with {first}" if first else "a date such as 2024-01-31"
        filled.refuse_unread(dates.values, example, could_be_text=self.training)
        self.dates.proven.add(dates.order)
        self.notes.gather(f"Dates with {first}" if first else "Dates", shown(cells.name))
        if dates.zoned:
            self.notes.gather("Times with a zone, read as UTC", shown(cells.name))
        return self._finish(cells, dates.values, Column(cells.name, kind))

    def _as_numbers(self, cells: Cells, filled: Cells, wanted: Column | None) -> Typed | None:
        """The column as numbers, or None if it is better understood as categories."""
        bare, unit = self._without_unit(filled, wanted)
        numbers = read_numbers(bare, self.decimal.given, self.decimal.fallback)
        if wanted is None and _is_categories(bare, numbers.values):
            if numbers.values.count():
                remedy = "Use --numeric for a column of measurements."
                self.notes.gather("Read as text, though some values are digits", shown(cells.name), remedy)
            return None
        kind = f"a number with --decimal '{self.decimal.given}'" if self.decimal.given else "a number"
        filled.refuse_unread(numbers.values, kind, could_be_text=wanted is None)
        if unit:
            self.notes.gather("Read without their unit", f"{shown(cells.name)} ({unit})")
        return self._finish_numbers(cells, numbers, unit)

    def _without_unit(self, filled: Cells, wanted: Column | None) -> tuple[Cells, str]:
        """Take off a unit that every cell has. One that only some have may change what the number means."""
        trained = wanted.unit if wanted else ""
        if not trained and not split_units(filled.text.drop_nulls().head(20))[1].count():
            return filled, ""
        bare, units = split_units(filled.text)
        names = units.drop_nulls().unique(maintain_order=True)
        if not self.training:
            return filled.holding(bare.zip_with(units.eq_missing(trained), filled.text)), trained
        if units.count() < filled.text.count():
            return filled, ""
        if len(names) == 1:
            return filled.holding(bare), names[0]
        if len(names) <= 3 and filled.text.n_unique() > _FEW:
            raise NetlingError(
                f"{filled.first(units != names[0])[1]} is not in {shown(names[0])} like the values above it. "
                f"Use one unit, or read the column as text with --categorical {shown(filled.name)}."
            )
        return filled, ""

    def _finish_numbers(self, cells: Cells, numbers: Numbers, unit: str = "") -> Typed:
        self.decimal.proven.add(numbers.decimal)
        if numbers.decimal == "," and not self.decimal.given:
            self.notes.add("Numbers have a decimal comma.")
        if numbers.grouped and not self.decimal.given:
            remedy = "If it is the decimal mark, say so with --decimal."
            self.notes.gather("A mark before three digits groups thousands", shown(cells.name), remedy)
        values = numbers.values
        if self._missing_numbers:
            values = only_where(values, ~values.cast(pl.Float64).is_in(self._missing_numbers))
        if values.dtype == pl.Float64 and not values.is_finite().all():
            values = values.fill_nan(None)
            if values.is_infinite().any():
                value, opening = cells.first(values.is_infinite())
                raise NetlingError(
                    f"{opening} is infinite. Correct it, or count it as missing with --missing={shown(value)}."
                )
        if self.training and (mark := probable_mark(values)) is not None:
            heading = f"{mark} lies far outside the other values and probably means missing"
            self.notes.gather(heading, shown(cells.name), f"If so, use --missing={mark}.")
        return self._finish(cells, values, Column(cells.name, "number", unit=unit))

    def _as_text(self, cells: Cells, wanted: Column | None) -> Typed:
        known = wanted.labels if wanted and not self.training else None
        marks = AMONG_WORDS.difference(known or ())
        if known is None and _has_na_as_code(cells.text):
            marks -= {"NA"}
            remedy = "If it means missing, use --missing=NA."
            if "NA" not in self.missing:
                self.notes.gather("'NA' is read as a code like the others", shown(cells.name), remedy)
        marked = cells.text.is_in([*marks, *self.missing])
        if self._missing_numbers:
            numbers = cells.text.str.replace(",", ".").cast(pl.Float64, strict=False)
            marked |= numbers.is_in(self._missing_numbers).fill_null(False)
        filled = cells.holding(only_where(cells.text, ~marked))
        values, labels = read_categories(filled, self.case, known, self.notes)
        return self._finish(cells, values, Column(cells.name, "text", labels))

    def _finish(self, cells: Cells, values: pl.Series, column: Column) -> Typed:
        if count := values.null_count():
            marks = cells.text.filter(values.is_null()).cast(pl.String).fill_null("").unique().sort()
            spelled = listed([shown(mark) if mark else "empty" for mark in marks], 4)
            # Cells that came as numbers no longer show how their gaps were marked.
            detail = f" ({spelled})" if cells.text.dtype == pl.String else ""
            self.notes.gather("Missing values", f"{count:,} in {shown(cells.name)}{detail}")
        return values, column


def _has_na_as_code(text: pl.Series) -> bool:
    """Whether NA stands among other two-letter codes, as Namibia or North America."""
    if "NA" not in text:
        return False
    codes = set(text.drop_nulls().unique().head(700)) - AMONG_WORDS
    return len(codes) >= 3 and all(len(code) == 2 and code.isalpha() and code.isupper() for code in codes)


def _is_categories(cells: Cells, numbers: pl.Series) -> bool:
    """Tell labels with digits among them (2, 3, 4, 5more) from measurements with a few faulty cells."""
    whole = bool((numbers == numbers.round()).all())
    if not numbers.count() or (whole and has_leading_zeros(cells.text)):
        return True
    words = cells.text.filter(cells.unread(numbers))
    if words.is_empty():
        return False
    share = len(words) / cells.text.count()
    distinct_words, distinct_numbers = words.n_unique(), numbers.drop_nulls().n_unique()
    if share > 0.5 and (distinct_words >= distinct_numbers or distinct_numbers < 3):
        return True
    codes = distinct_numbers <= _FEW and share >= 0.02 and len(words) >= 2 * distinct_words
    serials = distinct_words > _FEW and share > 0.1  # such as ticket numbers, some with letters in front
    with_units = 2 * split_units(words.head(100))[1].count() > len(words.head(100))
    return whole and (codes or (serials and not with_units))
