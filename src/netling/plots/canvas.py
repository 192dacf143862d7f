"""Figures and axes in the common style, and saving them.

Nothing here touches pyplot, so pictures need no display and leave the user's own figures and settings alone.
"""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, cast

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, YAxis
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import FuncFormatter, MaxNLocator

from netling.core.files import PathLike, atomic_write
from netling.errors import NetlingError
from netling.plots.colors import INK, MUTED
from netling.plots.fonts import give_fonts

Box = tuple[float, float, float, float]  # left, right, bottom, top

DPI = 130
MOST_NAMES = 40  # down the side of a matrix
SMALL, NORMAL, LARGE = 8.5, 9.5, 11.0  # font sizes
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # a column named $x_1$ is no formula
# Without dates, the same picture is the same file.
FORMATS: dict[str, dict[str, Any]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Picture(Figure):
    """A figure that shows itself in a notebook, with or without pyplot."""

    def draw(self, renderer: RendererBase) -> None:
        give_fonts(self)
        super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return render(self, "png")


def new_figure(width: float, height: float, arranged: bool = True) -> Figure:
    """The size is in inches. Unless the figure is `arranged`, the caller places its axes, which draws faster."""
    layout = ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.06) if arranged else "none"
    figure = Picture((width, height), dpi=DPI, facecolor="white", layout=layout)  # type: ignore[arg-type]
    FigureCanvasAgg(figure)
    return figure


def axes_or_new(ax: Axes | None, width: float = 5.6, height: float = 3.6) -> Axes:
    if ax is not None and not isinstance(ax, Axes):
        raise NetlingError(f"ax must be one Matplotlib Axes, or None; found {type(ax).__name__}.")
    return new_figure(width, height).add_subplot() if ax is None else ax


def drawing(ax: Axes | None, box: Box) -> Axes:
    """Bare axes of equal scales over a box. On a new figure, one unit is one point."""
    left, right, bottom, top = box
    if ax is None:
        ax = new_figure((right - left) / 72, (top - bottom) / 72, arranged=False).add_axes((0, 0, 1, 1))
    axes_or_new(ax).set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    return ax


def figure_of(ax: Axes) -> Figure:
    return cast(Figure, ax.get_figure(root=True))


def divide(ax: Axes, rows: int, columns: int, count: int) -> list[Axes]:
    """Smaller axes in the place of `ax`, row by row."""
    ax.set_axis_off()
    if place := ax.get_subplotspec():
        grid: Any = place.subgridspec(rows, columns)
    else:
        left, bottom, right, top = ax.get_position().extents
        grid = GridSpec(rows, columns, left=left, bottom=bottom, right=right, top=top)
    return [ax.figure.add_subplot(grid[cell]) for cell in range(count)]


def dress(ax: Axes, x: str = "", y: str = "", boxed: bool = False) -> None:
    """Axis labels and quiet lines."""
    for side, spine in ax.spines.items():
        spine.set(color=MUTED, linewidth=0.7, visible=boxed or side in ("left", "bottom"))
    ax.tick_params(which="minor", color=MUTED, labelcolor=INK, labelsize=SMALL)
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=SMALL, length=3, width=0.7)
    ax.set_xlabel(x, color=INK, size=NORMAL, **LITERAL)
    ax.set_ylabel(y, color=INK, size=NORMAL, **LITERAL)


def bare(ax: Axes) -> None:
    """A small panel without ticks or frame."""
    ax.set(xticks=[], yticks=[], frame_on=False)


def round_ticks(integer: bool = False) -> MaxNLocator:
    return MaxNLocator(5, steps=[1, 2, 5, 10], integer=integer)


def label_powers(axis: Axis) -> None:
    """Plain numbers on a logarithmic axis. Where it spans too little to hold two powers of ten, at 2 and 5 too."""

    def between(value: float, _: object) -> str:
        low, high = sorted(axis.get_view_interval())
        is_round = f"{value:e}"[0] in "25" or high < 4 * low
        return f"{value:g}" if high < 100 * low and is_round else ""

    axis.set(major_formatter="{x:g}", minor_formatter=FuncFormatter(between))


def name_ticks(axis: Axis, names: Sequence[str] | None, count: int) -> None:
    """Ticks from 1 to `count`, by name where there is room."""
    upright = isinstance(axis, YAxis)
    if names and count <= (MOST_NAMES if upright else 24):
        turned = not upright and count * (max(map(len, names)) - 1) > 24
        axis.set_ticks(range(1, count + 1), names, rotation=90 if turned else 0, **LITERAL)
    else:
        ticks = [1, *(int(tick) for tick in round_ticks(integer=True).tick_values(0, count) if 1 < tick <= count)]
        axis.set_ticks(ticks, map(str, ticks))


def title(ax: Axes, text: str, size: float = LARGE) -> None:
    # A given height spares Matplotlib a slow search for one.
    ax.set_title(text, color=INK, size=size, y=1.0, **LITERAL)


def caption(ax: Axes, text: str) -> None:
    """Small print under the axes and their label."""
    where = {"xycoords": ("axes fraction", ax.xaxis.label), "xytext": (0, -5), "textcoords": "offset points"}
    ax.annotate(text, (0.5, 0), ha="center", va="top", color=MUTED, size=SMALL, **where, **LITERAL)  # type: ignore[arg-type]


def legend(ax: Axes, handles: Sequence[Artist], labels: Iterable[str], outside: bool = False, **options: Any) -> None:
    if outside:
        options |= {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "borderaxespad": 0}
    box = ax.legend(handles, [" "] * len(handles), frameon=False, fontsize=SMALL, labelcolor=INK, **options)
    for text, label in zip(box.get_texts(), labels, strict=True):  # set afterwards, or "_id" would be dropped
        text.set(text=label, **LITERAL)


def legend_above(ax: Axes, handles: Sequence[Artist], labels: Iterable[str]) -> None:
    """In one line, for axes that have no empty corner."""
    legend(ax, handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=len(handles), borderaxespad=0)


def colorbar(ax: Axes, colors: ScalarMappable, label: str = "") -> Colorbar:
    log = isinstance(colors.norm, LogNorm)
    bar = ax.figure.colorbar(colors, cax=ax.inset_axes((1.04, 0, 0.04, 1)), ticks=None if log else round_ticks())
    if log:
        label_powers(bar.ax.yaxis)
    dress(bar.ax, y=label, boxed=True)
    return bar


def format_of(path: PathLike) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise NetlingError(f"Cannot tell how to write {path}. End its name with .png, .svg or .pdf.")
    return suffix


def render(figure: Figure, kind: str) -> bytes:
    """The figure as png, svg or pdf. In SVG and PDF, text stays text."""
    stream = io.BytesIO()
    give_fonts(figure)  # the layout is worked out before the figure is drawn
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "netling", "pdf.fonttype": 42}):
        figure.savefig(stream, format=kind, dpi=figure.dpi, metadata=FORMATS[kind])
    return stream.getvalue()


def save(picture: Figure | bytes | str, path: PathLike) -> None:
    """Write a figure as PNG, SVG or PDF, as its name says; or an animation's bytes, or DOT text. Atomic."""
    if isinstance(picture, Figure):
        picture = render(picture, format_of(path))
    elif not isinstance(picture, bytes | str):
        raise NetlingError(
            f"Cannot save a {type(picture).__name__} as a picture. Give what a function of plots returns."
        )
    with atomic_write(path) as stream:
        stream.write(picture.encode() if isinstance(picture, str) else picture)
