"""The wording that notes, errors and reports share."""

from collections.abc import Iterable


def shown(value: object) -> str:
    """Quote a piece of users' data: short, and with control characters made visible."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], most: int = 8, last: str = ", ") -> str:
    """`a, b, c`, or with last=" and ", `a, b and c`. Items beyond the first `most` are only counted."""
    words = [str(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return f"{', '.join(words[:-1])}{last}{words[-1]}" if len(words) > 1 else "".join(words)
