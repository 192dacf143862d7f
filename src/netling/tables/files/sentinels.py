"""Numbers that stand for "not measured", such as -200 or 9999."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import cast

import polars as pl

_CUSTOMARY = re.compile(r"-?9{2,}0?|-9|-[1-9]0{2,}")


def marks_as_numbers(marks: Iterable[str]) -> list[float]:
    """The user's missing marks that are numbers, so that -200 also matches -200,0."""
    numbers = []
    for mark in marks:
        with suppress(ValueError):
            numbers.append(float(mark.replace(",", ".").replace("−", "-")))
    return numbers


def probable_mark(values: pl.Series) -> int | None:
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
