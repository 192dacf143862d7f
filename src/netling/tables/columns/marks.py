"""How tables say that a value is missing: by marks such as NA, and by numbers such as -200 or 9999."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    import polars as pl

PADDING = " \t\r\n\0\x1a\u00a0\u2009\u200b\u202f\u3000\ufeff"  # around a cell, and no part of it

_SPREADSHEET_ERRORS = ("#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")

# Among words, case matters and the list is short: "Na" is sodium, and "None" and "-" are often answers.
AMONG_WORDS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *_SPREADSHEET_ERRORS}
)

# Among numbers and dates these can mean nothing else, in any letter case.
AMONG_VALUES = frozenset(
    {mark.lower() for mark in AMONG_WORDS}
    | {"none", "nil", "missing", "n.a.", "nat", "-nan", "-", "--", "---", "–", "—", ".", "..", "..."}
)

_CUSTOMARY = re.compile(r"-?9{2,}0?|-9|-[1-9]0{2,}")


def marks_as_numbers(marks: Iterable[str]) -> list[float]:
    """The user's missing marks that are numbers, so that -200 also matches -200,0."""
    numbers = []
    for mark in marks:
        with suppress(ValueError):
            numbers.append(float(mark.replace(",", ".").replace("−", "-")))
    return numbers


def probable_mark(values: "pl.Series") -> int | None:
    """A whole number that comes again and again, far outside the rest of the column."""
    if not values.count():
        return None
    low, high = cast(float, values.min()), cast(float, values.max())
    if high - low <= 9:
        return None
    for end in (low, high):
        if end != int(end) or abs(end) > 2**53 or (is_end := values == end).sum() < 2:
            continue
        rest = values.filter(~is_end)
        least, most = cast(float, rest.min()), cast(float, rest.max())
        gap = max(least - end, end - most)
        customary = _CUSTOMARY.fullmatch(str(int(end))) and (gap > (most - least) / 2 or end < 0 <= least)
        if (customary or gap > 3 * (most - least)) and rest.n_unique() >= (2 if customary else 10):
            return int(end)
    return None
