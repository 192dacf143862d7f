"""The record of what the reader decided."""

import sys
import warnings
from collections.abc import Sequence

from netling.core.words import listed


def warn_caller(sentences: Sequence[str]) -> None:
    """One warning, shown at the line that called Netling."""
    if sentences:
        level = 2
        while sys._getframe(level - 1).f_globals.get("__name__", "").startswith("netling."):
            level += 1
        warnings.warn(" ".join(sentences), stacklevel=level)


class Notes:
    """Sentences for the user. One that applies to thousands of columns is still said once."""

    def __init__(self) -> None:
        self._items: dict[tuple[str, str], list[str]] = {}
        self._urgent: set[tuple[str, str]] = set()

    def add(self, sentence: str) -> None:
        self._items.setdefault((sentence, ""), [])

    def gather(self, heading: str, item: str, remedy: str = "") -> None:
        """Add `item` to the list that follows `heading`."""
        self._items.setdefault((heading, remedy), []).append(item)

    def warn(self, heading: str, item: str, remedy: str) -> None:
        """`gather`, for what calls for action. Python callers, who see no notes, get it as a warning."""
        self.gather(heading, item, remedy)
        self._urgent.add((heading, remedy))

    def sentences(self) -> tuple[str, ...]:
        return tuple(map(self._sentence, self._items))

    def warnings(self) -> list[str]:
        return [self._sentence(key) for key in self._items if key in self._urgent]

    def _sentence(self, key: tuple[str, str]) -> str:
        heading, remedy = key
        return f"{heading}: {listed(self._items[key])}. {remedy}".rstrip() if self._items[key] else heading
