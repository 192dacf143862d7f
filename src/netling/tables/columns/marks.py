"""How tables say that a value is missing: by marks such as NA, and by numbers such as -200 or 9999."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.words import shown
from netling.tables.columns.notes import Notes

PADDING = " \t\r\n\0\x1a\u00a0\u2009\u200b\u202f\u3000\ufeff"  # around a cell, and no part of it

_SPREADSHEET_ERRORS = ("#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")

# Among words, case matters and the list is short: "Na" is sodium, and "None" and "-" are often answers.
AMONG_WORDS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *_SPREADSHEET_ERRORS}
)

# Among numbers and dates these can mean nothing else, in any letter case.
AMONG_VALUES = frozenset(
    {mark.lower() for mark in AMONG_WORDS}
    | {"none", "nil", "missing", "n.a.", "nat", "-nan", "-", "--", "---", "–", "—", ".", "..", "...", ":"}
)

# What statistics offices put behind a number or a gap: `12.3 p` is provisional, `: c` confidential, `4.5*` estimated.
FLAG = r"(?: ?[*#]{1,3}| ?\([PpEeRr]\)| b?c?d?e?f?n?p?r?s?u?z?)$"

_CUSTOMARY = re.compile(r"-?9{2,}0?|-9|-[1-9]0{2,}")


def marks_as_numbers(marks: Iterable[str]) -> list[float]:
    """The user's missing marks that are numbers, so that -200 also matches -200,0."""
    numbers = []
    for mark in marks:
        with suppress(ValueError):
            numbers.append(float(mark.replace(",", ".").replace("−", "-")))
    return numbers


def note_probable_mark(name: str, values: NDArray[Any], notes: Notes, *, in_python: bool) -> None:
    if (mark := _probable_mark(values)) is not None:
        remedy = "If so, replace it with NaN." if in_python else f"If so, use --missing={mark}."
        notes.warn(f"{mark} lies far outside the other values and probably means missing", shown(name), remedy)


def _probable_mark(values: NDArray[Any]) -> int | None:
    """A whole number that comes again and again, far outside the rest of the column."""
    if not len(values):
        return None
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if not high - low > 9:
        return None
    for end in (low, high):
        if end != int(end) or abs(end) > 2**53 or np.count_nonzero(is_end := values == end) < 2:
            continue
        rest = values[~is_end]
        least, most = float(np.fmin.reduce(rest)), float(np.fmax.reduce(rest))
        gap = max(least - end, end - most)
        customary = _CUSTOMARY.fullmatch(str(int(end))) and (gap > (most - least) / 2 or end < 0 <= least)
        if (customary or gap > 3 * (most - least)) and len(np.unique(rest[rest == rest])) >= (2 if customary else 10):
            return int(end)
    return None
