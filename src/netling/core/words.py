"""The wording that notes, errors and reports share."""

import re
from collections.abc import Iterable, Sequence


def shown(value: object) -> str:
    """Quote a piece of users' data: short, and with control characters made visible."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def noun_for(count: int, noun: str) -> str:
    """The noun, or its regular plural: rows, days, categories, classes."""
    if count == 1:
        return noun
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "x", "tch", "sh")) else f"{noun}s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun_for(count, noun)}"


def listed(items: Iterable[object], most: int = 8, last: str = ", ") -> str:
    """`a, b, c`, or with last=" and ", `a, b and c`. Items beyond the first `most` are only counted."""
    words = [str(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return f"{', '.join(words[:-1])}{last}{words[-1]}" if len(words) > 1 else "".join(words)


def aligned(rows: Sequence[Sequence[object]], left: int = 1) -> list[str]:
    """The lines of a table whose first `left` columns are set flush left, and the others flush right."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    formats = [f"{'<' if place < left else '>'}{width}" for place, width in enumerate(widths)]
    return ["  ".join(map(format, map(str, row), formats, strict=True)) for row in rows]
