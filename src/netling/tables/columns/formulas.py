"""Keeping text such as `=1+1` from running as a formula when a spreadsheet opens a CSV file.

The usual guard is a leading apostrophe. Reading takes it off again.
"""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

_FORMULA = r"^'*\s*(?:=.|[+@-].*[\w(])"
_SIGNED_NUMBER = r"^\s*[+-](?:[$€£¥]?[\d.,'\s]+(?:[eE][+-]?\d+)?[\p{L}%°$€£¥/²³\s]*|(?i:inf|infinity|nan))$"
_GUARDED = r"^'('*\s*[=+@-])"


def guard(text: pl.Series) -> pl.Series:
    risky = text.str.contains(f"(?s){_FORMULA}").fill_null(False)
    if not risky.any():
        return text
    return text.zip_with(~risky | text.str.contains(_SIGNED_NUMBER), "'" + text)


def unguard(text: pl.Series) -> pl.Series:
    return text.str.replace(_GUARDED, "${1}")


def unguard_one(text: str) -> str:
    return re.sub(_GUARDED, r"\1", text)
