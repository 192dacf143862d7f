"""Deciding what each column holds, and turning its cells into values."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, cast

import polars as pl

from netling.core.words import listed, shown
from netling.errors import NetlingError
from netling.tables.columns.arrays import EXACT, as_moments
from netling.tables.columns.categories import find_categories, read_categories
from netling.tables.columns.cells import AmbiguousError, Cells, only_where, without_marks
from netling.tables.columns.dates import guess_moment, read_dates, read_times
from netling.tables.columns.formulas import unguard
from netling.tables.columns.labels import MAX_CATEGORIES, spelling_key
from netling.tables.columns.marks import AMONG_VALUES, FLAG, PADDING, marks_as_numbers
from netling.tables.columns.notes import Notes
from netling.tables.columns.numbers import Numbers, has_leading_zeros, plain_numbers, read_numbers, split_units
from netling.tables.columns.schema import DAYS_IF_DURATION, FRACTION, HOURS_IN, Column, Conventions, Schema

Typed = tuple[pl.Series, Column]

_WORD = r"^[A-Za-z][ -#%-~]*$"  # a letter first and no currency sign, so surely no number
_FLAGGED_MEASUREMENT = r"(?:[.,]\d+|\d{4}) [a-z]+$|[*#)]$"
_CLEAN = 200  # labels that Python checks faster than Polars
_FEW = 12  # distinct values that can be the codes of categories rather than measurements


class _Choice:
    """What a table chooses once, such as its decimal mark, and what its columns have shown of it."""

    def __init__(self, given: str | None, remembered: str | None) -> None:
        self.given = given
        self.remembered = remembered
        self.proven: set[str] = set()
        self.fallback: str | None = None

    def settle(self) -> str | None:
        return min(self.proven) if len(self.proven) == 1 else self.given or self.remembered

    def in_use(self) -> str | None:
        """The choice that this table's values were read by, if any of them needed one."""
        return self.settle() if self.proven else self.given or self.fallback


class ColumnReader:
    """Reads the columns of one table, carrying what one column proves over to the others."""

    def __init__(self, given: Conventions, expected: Schema | None, notes: Notes) -> None:
        remembered = expected or Conventions()
        self.training = expected is None
        self.notes = notes
        self.case = given.case or remembered.case
        self.missing = tuple(dict.fromkeys(remembered.missing + given.missing))
        self.decimal = _Choice(given.decimal, remembered.decimal)
        self.dates = _Choice(given.dates, remembered.dates)
        self.has_flags: bool | None = None  # None until a column proves it, or all have had their turn

    def read_all(self, columns: Sequence[Cells], wanted: Mapping[str, Column]) -> dict[str, Typed]:
        """Read every column, as the kind that is `wanted` of it if there is one."""
        typed: dict[str, Typed] = {}
        waiting = []
        for cells in columns:
            try:
                typed[cells.name] = self._read_exactly(cells, wanted.get(cells.name))
            except AmbiguousError:
                waiting.append(cells)
        self.dates.fallback = self.dates.settle()
        self.has_flags = bool(self.has_flags)
        for cells in waiting:
            self.decimal.fallback = self._decimal_for(cells)
            typed[cells.name] = self._read_exactly(cells, wanted.get(cells.name))
        return typed

    def conventions(self) -> dict[str, Any]:
        """What a schema should remember of the columns read."""
        settled = {"decimal": self.decimal.settle(), "dates": self.dates.settle()}
        return {"missing": self.missing, "case": self.case, **settled}

    def _decimal_for(self, cells: Cells) -> str | None:
        """The decimal mark for a column of values such as 1.234, or None if the user has to say."""
        separator = cells.origin.separator
        points = not cells.text.cast(pl.String).str.contains(",", literal=True).any()
        if not self.decimal.proven:
            # Decimal commas go with semicolons. Where the separator speaks against what the model
            # remembers, this file was saved under other settings.
            if points and separator == ",":
                return "."
            if not points and separator == ";" and self.decimal.remembered == ".":
                return None
        return self.decimal.settle() or ("." if points and separator != ";" else None)

    def _read_exactly(self, cells: Cells, wanted: Column | None) -> Typed:
        values, column = self._read(cells, wanted)
        if wanted is None and column.kind == "number" and _are_long_ids(cells, values):
            self.notes.gather("Read as text, since they have too many digits to be told apart", shown(cells.name))
            return self._as_text(cells.holding(_as_written(cells, values)), None)
        return values, column

    def _read(self, cells: Cells, wanted: Column | None) -> Typed:
        """Values that come with a type keep it, if it is the one wanted. All others are read as text."""
        kind = wanted.kind if wanted else None
        stored = cells.text
        dtype = stored.dtype
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            if wanted or cells.origin.in_python:
                raise NetlingError(f"Column {shown(cells.name)} holds {dtype}. Store it as numbers or text.")
            self.notes.gather("Read as empty, since they hold lists or bytes", shown(cells.name))
            return pl.repeat(None, len(stored), dtype=pl.Float64, eager=True), Column(cells.name, "number")
        if (dtype.is_numeric() and kind in (None, "number", "time")) or (dtype == pl.Boolean and kind == "number"):
            exact = dtype.is_integer() and stored.cast(pl.Int64, strict=False).count() == stored.count()
            decimal = "." if cells.origin.separator and not exact else None
            numbers = Numbers(stored.cast(pl.Int64 if exact else pl.Float64), decimal)
            return self._finish_numbers(cells, numbers, wanted or Column(cells.name, "number"))
        if dtype in (pl.Date, pl.Datetime) and kind in (None, "date"):
            moments = pl.Series(as_moments(stored.to_numpy(), f"Column {shown(cells.name)}"))  # in UTC
            return self._finish(cells, moments, Column(cells.name, "date"))
        if dtype == pl.Time and kind in (None, "time", "number"):
            return self._finish(cells, stored.to_physical() / 3.6e12, wanted or Column(cells.name, "time"))
        if dtype == pl.Duration:
            column = wanted or Column(cells.name, "time")
            if column.hours:
                return self._finish(cells, stored.dt.total_microseconds() / (3.6e9 * column.hours), column)
            stored = pl.Series([None if span is None else str(span) for span in stored], dtype=pl.String)
        if dtype in (pl.Categorical, pl.Enum):
            wanted = wanted or Column(cells.name, "text")
        return self._read_text(cells.holding(stored.cast(pl.String)), wanted)

    def _read_text(self, cells: Cells, wanted: Column | None) -> Typed:
        kind = wanted.kind if wanted else None
        plain = plain_numbers(cells, self.decimal.given, self.decimal.fallback) if kind in (None, "number") else None
        if plain and (kind or plain.values.dtype != pl.Int64 or not has_leading_zeros(cells.text)):
            return self._finish_numbers(cells, plain, wanted or Column(cells.name, "number"))

        if kind in (None, "text") and self.training and (labels := self._clean_labels(cells)):
            return self._finish(cells, cells.text, Column(cells.name, "text", labels))

        cells = cells.holding(cells.text.str.strip_chars(PADDING))
        if kind == "text":
            return self._as_text(cells, wanted)
        filled = cells.holding(only_where(cells.text, ~self._is_mark(cells.text)))
        plain = plain_numbers(filled, self.decimal.given, self.decimal.fallback) if kind is None else None
        if plain and plain.values.count() and not has_leading_zeros(filled.text):
            return self._finish_numbers(cells, plain, Column(cells.name, "number"))
        if kind is None:
            sample = filled.sample(200)
            with_digits = sample.str.contains(r"\d").sum()
            if not with_digits:
                return self._as_text(cells, None)
            if 2 * with_digits > len(sample):
                kind = guess_moment(sample.to_list())
        if kind == "date":
            return self._as_dates(cells, filled)
        if kind == "time":
            hours = read_times(filled.text)
            filled.refuse_any(filled.unread(hours), "not a time such as 18:30", could_be_text=self.training)
            self.notes.gather("Times and durations, read as hours", shown(cells.name))
            return self._finish(cells, hours, Column(cells.name, kind))
        if kind is None and filled.text.str.contains(_WORD).all():
            return self._as_text(cells, None)
        return self._as_numbers(cells, self._without_flags(cells, filled, wanted), wanted) or self._as_text(cells, None)

    def _without_flags(self, cells: Cells, filled: Cells, wanted: Column | None) -> Cells:
        """Take off flags, once a column shows that they are neither units nor parts of labels such as `5 b` or `3*`."""
        text = filled.text
        if not text.str.contains(r"\d ?(?:[*#]+|\(\w\))$|\d [a-z]?[bepu]$|^: [a-z]+$").any():
            return filled
        bare = text.str.replace(rf"([\d:]){FLAG}", "${1}")
        flags = text.str.strip_prefix(bare).drop_nulls().unique()
        if wanted is None:
            measured = "" in flags and bare.n_unique() > _FEW and text.str.contains(_FLAGGED_MEASUREMENT).any()
            marked = cells.text.str.contains(f"^:(?:$|{FLAG})").any()  # Eurostat's gap
            if measured or marked:
                self.has_flags = True
            if self.has_flags is None:
                raise AmbiguousError(f"Column {shown(cells.name)} may have flags.")
            if not self.has_flags or (len(flags) == 1 and not marked):
                return filled
        if wanted and wanted.unit and not re.search(FLAG, f"1 {wanted.unit}"):
            return filled
        self.notes.gather("Read without their flags", f"{shown(filled.name)} ({shown(filled.first(bare != text)[0])})")
        return filled.holding(only_where(bare, ~self._is_mark(bare)))

    def _clean_labels(self, cells: Cells) -> tuple[str, ...]:
        """The labels of a column of a few words with nothing to mend, which most are. Polars takes 2 ms to see that."""
        if not all(cell[:1].isalpha() for cell in cells.text.head(5).to_list() if cell):
            return ()
        if len(cells.text) > _CLEAN and cells.text.head(2 * _CLEAN).n_unique() > _CLEAN:
            return ()
        texts = cells.text if cells.codes is not None else cells.text.unique(maintain_order=True)
        labels = tuple(text for text in texts.head(_CLEAN + 2).to_list() if text is not None)
        folded = {label.lower() for label in labels}
        if len(texts) > _CLEAN or len(folded) < len(labels) or folded & AMONG_VALUES or self.missing:
            return ()
        clean = (re.match(_WORD, text) and spelling_key(text) == text and not guess_moment([text]) for text in labels)
        return labels if all(clean) else ()

    def _is_mark(self, text: pl.Series) -> pl.Series:
        return text.is_in(self.missing) | text.str.to_lowercase().is_in(list(AMONG_VALUES))

    def _as_text(self, cells: Cells, wanted: Column | None) -> Typed:
        if cells.origin.separator and cells.text.str.starts_with("'").any():
            cells = cells.holding(unguard(cells.text))
        if wanted and not self.training:
            return self._finish(cells, read_categories(cells, wanted.labels, self.missing, self.notes), wanted)
        values = find_categories(cells, self.case, self.missing, self.notes)
        labels = tuple(values.drop_nulls().unique(maintain_order=True).head(MAX_CATEGORIES).to_list())
        return self._finish(cells, values, Column(cells.name, "text", labels))

    def _as_dates(self, cells: Cells, filled: Cells) -> Typed:
        dates = read_dates(filled, self.dates.given, self.dates.fallback)
        order = {"dmy": " with the day first", "mdy": " with the month first", None: ""}[dates.used]
        fault = f"not a date{order or ' such as 2024-01-31'}"
        filled.refuse_any(filled.unread(dates.values), fault, could_be_text=self.training)
        if dates.order:
            self.dates.proven.add(dates.order)
        self.notes.gather(f"Dates{order}", shown(cells.name))
        if dates.zoned:
            self.notes.gather("Times with a zone, read as UTC", shown(cells.name))
        return self._finish(cells, dates.values, Column(cells.name, "date"))

    def _as_numbers(self, cells: Cells, filled: Cells, wanted: Column | None) -> Typed | None:
        """The column as numbers, or None if it is better understood as categories."""
        trained = wanted.unit if wanted else ""
        bare, unit = self._without_unit(filled, "%" if trained == FRACTION else trained)
        numbers = read_numbers(bare, self.decimal.given, self.decimal.fallback)
        values = numbers.values
        if wanted is None and _is_categories(bare, values):
            self._note_digits(cells, bare, values)
            return None
        had_unit = (bare.text != filled.text).fill_null(False)
        if trained == FRACTION:
            values = (values / 100).zip_with(had_unit, values.cast(pl.Float64))
        elif trained in HOURS_IN:
            values = values.cast(pl.Float64).fill_null(read_times(bare.text) / HOURS_IN[trained])
        fault = (
            f"not a number in {shown(trained)}" if trained not in ("", FRACTION, DAYS_IF_DURATION) else "not a number"
        )
        if self.decimal.given:
            fault += f" with --decimal '{self.decimal.given}'"
        filled.refuse_any(bare.unread(values), fault, could_be_text=wanted is None)
        if had_unit.any() and trained != FRACTION:
            self.notes.gather("Read without their unit", f"{shown(cells.name)} ({unit})")
        column = Column(cells.name, "number", unit=trained or unit, missing=wanted.missing if wanted else ())
        return self._finish_numbers(cells, numbers._replace(values=values), column, had_unit)

    def _note_digits(self, cells: Cells, bare: Cells, values: pl.Series) -> None:
        """Of a column that is read as text."""
        if not values.count():
            return
        if not cells.origin.in_python:
            remedy = "Use --numeric for a column of measurements."
            self.notes.gather("Read as text, though some values are digits", shown(cells.name), remedy)
        elif 0 < cells.by_row(bare.unread(values)).sum() < cells.by_row(values).count():
            item = f"{shown(cells.name)} (but not {shown(bare.first(bare.unread(values))[0])})"
            remedy = f"Convert it to numbers, or {cells.as_text()}."
            self.notes.warn("Read as text, though most values are numbers", item, remedy)

    def _without_unit(self, filled: Cells, trained: str) -> tuple[Cells, str]:
        """Take off a unit that every cell has. One that only some have may change what the number means."""
        if not trained and not split_units(filled.text.drop_nulls().head(20))[1].count():
            return filled, ""
        bare, units = split_units(filled.text)
        names = units.drop_nulls().unique(maintain_order=True)
        unit = trained or names[0]
        # Programs that add a unit to every cell add it to the gaps too: `NaN kg`.
        rest = filled.text.str.strip_prefix(unit).str.strip_suffix(unit).str.strip_chars()
        present = filled.holding(only_where(filled.text, ~self._is_mark(rest)))
        units = only_where(units, present.text.is_not_null())
        if not self.training:
            return filled.holding(bare.zip_with(units.eq_missing(trained), present.text)), trained
        if units.count() < present.text.count():
            return filled, ""
        if len(names) == 1:
            return filled.holding(only_where(bare, units.is_not_null())), unit
        if len(names) <= 3 and filled.text.n_unique() > _FEW:
            _, opening = filled.first(units != unit)
            raise NetlingError(
                f"{opening} is not in {shown(unit)} like the values above it. Use one unit, or {filled.as_text()}."
            )
        return filled, ""

    def _finish_numbers(
        self, cells: Cells, numbers: Numbers, column: Column, had_unit: pl.Series | None = None
    ) -> Typed:
        if numbers.decimal:
            self.decimal.proven.add(numbers.decimal)
        if numbers.decimal == "," and not self.decimal.given:
            self.notes.add("Numbers have a decimal comma.")
        if numbers.grouped and not self.decimal.given:
            remedy = "If it is the decimal mark, say so with --decimal."
            self.notes.gather("A mark before three digits groups thousands", shown(cells.name), remedy)
        values = numbers.values
        if column.unit == "%":
            values = self._in_percent(cells, values, column, had_unit)
        elif self.training and cells.percent_lines and cells.lines.is_in(cells.percent_lines).any():
            column = Column(cells.name, "number", unit=FRACTION)
        if marks := marks_as_numbers(self.missing):
            values = only_where(values, ~values.cast(pl.Float64).is_in(marks))
        if column.missing:
            values = without_marks(values, column.missing)
        if values.dtype == pl.Float64 and not values.is_finite().all():
            values = values.fill_nan(None)
            cells.refuse_any(values.is_infinite(), "infinite")
        return self._finish(cells, values, column)

    def _in_percent(self, cells: Cells, values: pl.Series, column: Column, had_unit: pl.Series | None) -> pl.Series:
        """Training read `85%` as 85. A workbook keeps it as 0.85, and so does a frame that was read from one."""
        if cells.percent_lines:
            values = values.cast(pl.Float64)
            return (100 * values).round_sig_figs(15).zip_with(cells.lines.is_in(cells.percent_lines), values)
        bare = values if had_unit is None else only_where(values, ~had_unit)
        marks = [*marks_as_numbers(self.missing), *column.missing]
        bare = only_where(bare, ~bare.cast(pl.Float64).is_in([0.0, math.nan, *marks]))
        largest = cast(float | None, bare.abs().max()) or 0.0
        if cells.percent_lines is None and 0 < largest <= 1:
            _, opening = cells.first(bare.is_not_null())
            raise NetlingError(f"{opening} may be a percentage or a fraction. Save the workbook as .xlsx, which tells.")
        if column.span and column.may_be_fractions(largest):
            low, _, high = column.span
            remedy = "Multiply fractions by 100, or write each value with its sign, as in '85%'."
            # One or two small percentages can be chance, if training had such too.
            if bare.drop_nulls().n_unique() > 2 or not bare.is_between(low, high).all():
                _, opening = cells.first(bare.is_not_null())
                raise NetlingError(f"{opening} looks like a fraction, but training had {low:g}% to {high:g}%. {remedy}")
            self.notes.warn("Read as percentages, though they look like fractions", shown(cells.name), remedy)
        return values

    def _finish(self, cells: Cells, values: pl.Series, column: Column) -> Typed:
        if not cells.origin.in_python and (count := values.null_count()):
            detail = ""
            if cells.text.dtype == pl.String:  # cells that came with a type no longer show how gaps were marked
                marks = cells.text.filter(values.is_null()).fill_null("").unique().sort()
                detail = f" ({listed([shown(mark) if mark else 'empty' for mark in marks], 4)})"
            self.notes.gather("Missing values", f"{count:,} in {shown(cells.name)}{detail}")
        return values, column


def _are_long_ids(cells: Cells, numbers: pl.Series) -> bool:
    """Whole numbers that repeat, and of which float64 would merge some."""
    if not (cast(float | None, numbers.max()) or 0) >= EXACT:
        return False
    digits = _as_written(cells, numbers)
    distinct = digits.drop_nulls().n_unique()
    merged = numbers.drop_nulls().cast(pl.Float64).n_unique() < distinct
    repeat = 2 * distinct <= cells.by_row(digits).count()
    return merged and repeat and bool(digits.str.contains(r"^[\d\s.,']+$").all())


def _as_written(cells: Cells, numbers: pl.Series) -> pl.Series:
    return only_where(cells.text.cast(pl.String).str.strip_chars(PADDING), numbers.is_not_null())


def _is_categories(cells: Cells, numbers: pl.Series) -> bool:
    """Tell labels with digits among them (2, 3, 4, 5more) from measurements with a few faulty cells."""
    whole = bool((numbers == numbers.round()).all())
    if not numbers.count() or (whole and has_leading_zeros(cells.text)):
        return True
    words = cells.by_row(only_where(cells.text, numbers.is_null())).drop_nulls()
    if words.is_empty():
        return False
    share = len(words) / (len(words) + cells.by_row(numbers).count())
    distinct_words = words.n_unique()
    distinct_numbers = numbers.drop_nulls().n_unique()
    if share > 0.5 and (distinct_words >= distinct_numbers or distinct_numbers < 3):
        return True
    codes = distinct_numbers <= _FEW and share >= 0.02 and len(words) >= 2 * distinct_words
    serials = distinct_words > _FEW and share > 0.1  # such as ticket numbers, some with letters in front
    with_units = 2 * split_units(words.head(100))[1].count() > len(words.head(100))
    return whole and (codes or (serials and not with_units))
