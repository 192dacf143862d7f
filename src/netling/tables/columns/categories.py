"""Text columns: one category for the spellings that mean the same."""

from collections import defaultdict

import numpy as np
import polars as pl

from netling.core.words import shown
from netling.errors import NetlingError
from netling.tables.columns.cells import Cells, only_where
from netling.tables.columns.labels import respellings, spelling_key
from netling.tables.columns.marks import AMONG_WORDS, marks_as_numbers
from netling.tables.columns.notes import Notes

# Short answers that people type in either case.
_ANSWERS = ({"y", "n"}, {"t", "f"}, {"m", "f"}, {"no", "ok", "ja", "si"})


def by_frequency(text: pl.Series, codes: pl.Series | None = None) -> pl.Series:
    """The distinct texts, the most frequent first. With `codes`, those of `text.gather(codes)`."""
    if codes is None:
        counts = text.drop_nulls().alias("text").value_counts()
    else:
        counts = pl.DataFrame({"text": text, "count": np.bincount(codes.to_numpy(), minlength=len(text))})
        counts = counts.drop_nulls().group_by("text").sum()
    return counts.sort("count", "text", descending=[True, False])["text"]


def find_categories(cells: Cells, case: str | None, missing: tuple[str, ...], notes: Notes) -> pl.Series:
    """A column of training, with each category in its most common spelling."""
    cells = _without_marks(cells, missing, notes)
    found = by_frequency(cells.text, cells.codes)
    spellings = found.str.normalize("NFC")
    keys = _keys(spellings)
    if case == "fold" or (case is None and not _case_has_meaning(cells, keys)):
        keys = keys.str.to_lowercase()
    groups = pl.DataFrame({"spelling": spellings, "key": keys})
    labels = groups.select(pl.col("spelling").first().over("key")).to_series()
    merged = labels != spellings
    remedy = "To keep letter cases apart, use --case keep." if case is None else ""
    _note_merged(cells, found.filter(merged), labels.filter(merged), notes, remedy)
    return cells.text if labels.equals(found) else cells.text.replace(found, labels)


def read_categories(cells: Cells, known: tuple[str, ...], missing: tuple[str, ...], notes: Notes) -> pl.Series:
    """A later column, in the spellings of training."""
    changes = respellings(cells.text.drop_nulls().unique().to_list(), known, missing)
    before = pl.Series(sorted(changes), dtype=pl.String)
    after = pl.Series([changes[text] for text in before], dtype=pl.String)
    merged = before != after
    _note_merged(cells, before.filter(merged), after.filter(merged), notes)
    return cells.text.replace(before, after) if changes else cells.text


def _note_merged(cells: Cells, before: pl.Series, after: pl.Series, notes: Notes, remedy: str = "") -> None:
    if len(before):
        more = f" and {len(before) - 1:,} more" if len(before) > 1 else ""
        item = f"{shown(before[0])} as {shown(after[0])}{more} in {shown(cells.name)}"
        notes.gather("Read as one category", item, remedy)


def _without_marks(cells: Cells, missing: tuple[str, ...], notes: Notes) -> Cells:
    marks = AMONG_WORDS
    if "NA" not in missing and _has_na_as_code(cells.text):
        marks -= {"NA"}
        remedy = "If it means missing, use --missing=NA."
        notes.gather("'NA' is read as a code like the others", shown(cells.name), remedy)
    marked = cells.text.is_in([*marks, *missing])
    if numbers := marks_as_numbers(missing):
        marked |= cells.text.str.replace(",", ".").cast(pl.Float64, strict=False).is_in(numbers).fill_null(False)
    return cells.holding(only_where(cells.text, ~marked))


def _has_na_as_code(text: pl.Series) -> bool:
    """Whether NA stands among other two-letter codes, as Namibia or North America."""
    if "NA" not in text:
        return False
    codes = set(text.drop_nulls().unique().head(700)) - AMONG_WORDS
    return len(codes) >= 3 and all(len(code) == 2 and code.isalpha() and code.isupper() for code in codes)


def _keys(spellings: pl.Series) -> pl.Series:
    """Plain ASCII is its own key, which spares Python a column of a million ids."""
    odd = spellings.filter(spellings.str.contains(r"[^ -~]|  |\.0?$")).unique()
    return spellings.replace(odd, pl.Series(map(spelling_key, odd), dtype=pl.String)) if len(odd) else spellings


def _case_has_meaning(cells: Cells, keys: pl.Series) -> bool:
    """In codes of a letter or two, such as `a` and `A` or `Co` and `CO`, case may be all that differs.

    A file's reader asks. Python callers have no option to answer with, so their codes stay apart.
    """
    variants = defaultdict(set)
    for key in keys.filter(keys.str.len_chars() <= 2):
        variants[key.lower()].add(key)
    clashes = [sorted(forms) for forms in variants.values() if len(forms) > 1]
    short = {key for key in variants if key.isalpha()}
    if not clashes or any(short <= answers for answers in _ANSWERS):
        return False
    if keys.str.len_chars().gt(2).sum() > 4 * len(variants):
        return False  # a few short entries among words or sentences
    if cells.origin.in_python:
        return True
    first, second = clashes[0][:2]
    _, opening = cells.first(_keys(cells.text) == second)
    raise NetlingError(
        f"{opening} differs from {shown(first)} only in letter case. "
        "Use --case keep if they are two categories, or --case fold if they are one."
    )
