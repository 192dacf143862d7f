"""Text and lines whose sizes are in data units, so that a drawing without overlaps has none in axes of any size."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike

from netling.plots.canvas import LITERAL
from netling.plots.colors import INK


def text_width(text: str, size: float) -> float:
    return float(text_to_path.get_text_width_height_descent(text, FontProperties(size=size), ismath=False)[0])


def _points_per_unit(artist: Artist) -> float:
    assert artist.axes is not None
    assert artist.figure is not None
    return float(abs(artist.axes.transData.get_affine().get_matrix()[0, 0]) * 72 / artist.figure.dpi)


class ScaledText(Text):
    def __init__(self, x: float, y: float, text: str, height: float, **style: Any) -> None:
        super().__init__(x, y, text, **{"ha": "center", "va": "center_baseline", "color": INK, **LITERAL, **style})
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
