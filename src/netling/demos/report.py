"""What a demo hands back: an account in words, the same as data, and pictures on request."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netling.errors import NetlingError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from netling.network import Network

Pictures = Iterator[tuple[str, "Figure | bytes | str"]]  # the end of a file's name, with a figure, a GIF or DOT text

WIDTH = 92


@dataclass
class Report:
    network: "Network"
    facts: dict[str, Any]
    pictures: Callable[[], Pictures] = lambda: iter(())
    paragraphs: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n\n".join(self.paragraphs)

    def tell(self, *sentences: str) -> None:
        """Add a paragraph. Empty sentences are left out."""
        if any(sentences):
            self.paragraphs.append(textwrap.fill(" ".join(filter(None, sentences)), WIDTH, break_on_hyphens=False))

    def table(self, rows: Sequence[Sequence[object]], words: int = 1) -> None:
        """Add a table whose first `words` columns are set flush left, and the others flush right."""
        cells = [[str(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        pads = [str.ljust if place < words else str.rjust for place in range(len(widths))]
        lines = ("  ".join(pad(cell, n) for pad, cell, n in zip(pads, row, widths, strict=True)) for row in cells)
        self.paragraphs.append("\n".join(f"  {line}".rstrip() for line in lines))

    def write(self, folder: Path, name: str) -> list[Path]:
        """Draw the pictures and save the trained net, in files whose names start with `name`."""
        from netling.plots import save

        make_folder(folder)
        paths = []
        for ending, picture in self.pictures():
            paths.append(folder / f"{name}{ending}")
            save(picture, paths[-1])
        paths.append(folder / f"{name}.netling")
        self.network.save(paths[-1])
        return paths


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise NetlingError(f"Cannot use {folder} as a folder: {error.strerror}. Give --out another name.") from None


def listed(items: Sequence[object]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    words = [str(item) for item in items]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
