"""The record of what the reader decided."""

from netling.core.words import listed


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
