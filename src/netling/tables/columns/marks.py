"""How tables say that a value is missing: by marks such as NA, and by those that the user names."""

from collections.abc import Iterable
from contextlib import suppress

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


def marks_as_numbers(marks: Iterable[str]) -> list[float]:
    """The user's missing marks that are numbers, so that -200 also matches -200,0."""
    numbers = []
    for mark in marks:
        with suppress(ValueError):
            numbers.append(float(mark.replace(",", ".").replace("−", "-")))
    return numbers
