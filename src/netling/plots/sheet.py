"""Rows of small images with captions, all in one axes, so that the sheet keeps its proportions at any size."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netling.plots import canvas
from netling.plots.colors import MUTED
from netling.plots.scaled import ScaledText, text_width
from netling.plots.subject import Numbers

Box = tuple[float, float, float, float]  # left, right, bottom, top

LINE, GAP = 13.0, 12.0  # points


class Sheet:
    """Cells of `size` (width, height) in points, each with room for some lines of text under it."""

    def __init__(
        self, ax: Axes | None, cells: int, columns: int, size: tuple[float, float], lines: int = 1, footer: str = ""
    ) -> None:
        self._columns, self._size = columns, size
        self._pitch = (size[0] + GAP, size[1] + lines * LINE + GAP)
        notes = footer.splitlines()
        width, height = columns * self._pitch[0] - GAP, -(-cells // columns) * self._pitch[1]
        half = max([width, *(1.1 * text_width(note, canvas.SMALL) for note in notes)]) / 2 + GAP
        self.ax = canvas.drawing(ax, (width / 2 - half, width / 2 + half, -height - len(notes) * LINE - 2, GAP))
        for line, note in enumerate(notes):
            self.ax.add_artist(ScaledText(width / 2, -height - (line + 0.1) * LINE, note, canvas.SMALL, color=MUTED))

    @property
    def figure(self) -> Figure:
        return canvas.figure_of(self.ax)

    def box(self, cell: int) -> Box:
        left, top = cell % self._columns * self._pitch[0], -(cell // self._columns) * self._pitch[1]
        return left, left + self._size[0], top - self._size[1], top

    def image(self, cell: int, values: Numbers, **options: Any) -> None:
        self.ax.imshow(values, extent=self.box(cell), aspect="equal", **options)

    def place(self, cell: int, shares: Numbers) -> Numbers:
        """From (points, 2) between 0 and 1 to places on the cell."""
        left, _, bottom, _ = self.box(cell)
        return np.asarray((left, bottom) + shares * self._size)

    def write(self, cell: int, text: str, line: int = 0, **style: Any) -> None:
        """Text too wide for the cell is set smaller."""
        left, right, bottom, _ = self.box(cell)
        height = canvas.NORMAL * min(1, 0.92 * self._pitch[0] / max(text_width(text, canvas.NORMAL), 1))
        self.ax.add_artist(ScaledText((left + right) / 2, bottom - (line + 0.7) * LINE, text, height, **style))
