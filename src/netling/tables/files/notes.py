"""The wording shared by notes and errors, and the record of what the reader decided."""

from collections.abc import Sequence


def shown(value: object) -> str:
    """Quote a piece of a file: short, and with control characters made visible."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object], most: int = 8) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


class Notes:
    """Sentences for the user. One that applies to thousands of columns is still said once."""

    def __init__(self) -> None:
        self._items: dict[tuple[str, str], list[str]] = {}

    def add(self, sentence: str) -> None:
        self._items.setdefault((sentence, ""), [])

    def gather(self, heading: str, item: str, remedy: str = "") -> None:
        """Add `item` to the list that follows `heading`."""
        self._items.setdefault((heading, remedy), []).append(item)

    def sentences(self) -> tuple[str, ...]:
        return tuple(
            f"{heading}: {listed(items)}. {remedy}".rstrip() if items else heading
            for (heading, remedy), items in self._items.items()
        )
