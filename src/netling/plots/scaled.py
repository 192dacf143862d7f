"""Text, lines and sheets of images sized in data units, so that a drawing keeps its proportions in any axes."""

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike

from netling.plots import canvas
from netling.plots.colors import INK, MUTED
from netling.plots.fonts import families_for
from netling.plots.view import Numbers

LINE, GAP = 13.0, 12.0  # points, on a sheet


def text_width(text: str, size: float) -> float:
    font = FontProperties(family=families_for(text), size=size)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


def _points_per_unit(artist: Artist) -> float:
    assert artist.axes is not None
    assert artist.figure is not None
    return float(abs(artist.axes.transData.get_affine().get_matrix()[0, 0]) * 72 / artist.figure.dpi)


class ScaledText(Text):
    def __init__(self, x: float, y: float, text: str, height: float, **style: Any) -> None:
        usual = {"ha": "center", "va": "center_baseline", "color": INK, **canvas.LITERAL}
        super().__init__(x, y, text, **(usual | style))
        self._height = height
        self.set(in_layout=False, clip_on=False, zorder=4)

    def _fit(self) -> None:
        size = max(round(self._height * _points_per_unit(self), 2), 1.0)  # the least that FreeType draws
        if size != self.get_fontsize():
            self.set_fontsize(size)

    def draw(self, renderer: RendererBase) -> None:
        self._fit()
        super().draw(renderer)

    def get_window_extent(self, renderer: RendererBase | None = None, dpi: float | None = None) -> Bbox:
        self._fit()
        return super().get_window_extent(renderer, dpi)


class ScaledLines(LineCollection):
    widths: ArrayLike = 1.0

    def draw(self, renderer: RendererBase) -> None:
        self.set_linewidth((np.atleast_1d(self.widths) * _points_per_unit(self)).tolist())
        super().draw(renderer)


class Sheet:
    """Rows of small images of `size` (width, height) in points, each above some lines of text."""

    def __init__(
        self, ax: Axes | None, cells: int, columns: int, size: tuple[float, float], lines: int = 1, footer: str = ""
    ) -> None:
        self._columns, self._size = columns, size
        self._pitch = (size[0] + GAP, size[1] + lines * LINE + GAP)
        notes = footer.splitlines()
        width, height = columns * self._pitch[0] - GAP, math.ceil(cells / columns) * self._pitch[1]
        half = max([width, *(1.1 * text_width(note, canvas.SMALL) for note in notes)]) / 2 + GAP
        self.ax = canvas.drawing(ax, (width / 2 - half, width / 2 + half, -height - len(notes) * LINE - 2, GAP))
        for line, note in enumerate(notes):
            self.ax.add_artist(ScaledText(width / 2, -height - (line + 0.1) * LINE, note, canvas.SMALL, color=MUTED))

    def box(self, cell: int) -> canvas.Box:
        row, column = divmod(cell, self._columns)
        left, top = column * self._pitch[0], -row * self._pitch[1]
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
