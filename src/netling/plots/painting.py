"""A slice on axes. Each painter draws the cases once, and can then show one model's answers after another."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D

from netling.plots import canvas
from netling.plots.colors import INK, LEVELS, MARKERS, MUTED, class_colors, series_colors
from netling.plots.slices import Slice
from netling.plots.view import Numbers

MOST_IN_LEGEND = 45
LEGEND_ROWS = 15
_BARS: dict[str, Any] = {"linestyle": "", "marker": "_", "ms": 30, "mew": 2.5}


def _backdrop(ax: Axes, plane: Slice, values: Numbers, **colors: Any) -> AxesImage:
    """An image with a pixel for each point of the grid."""
    across, up = plane.axes
    blend = "nearest" if across.categories or up.categories else "bilinear"
    extent = (*across.span(), *up.span())
    picture = ax.imshow(values, origin="lower", extent=extent, aspect="auto", interpolation=blend, **colors)
    ax.set(xlim=across.span(), ylim=up.span(), box_aspect=1)
    return picture


def _dots(count: int, scale: float = 1.0) -> dict[str, Any]:
    """Fewer cases get larger dots."""
    area = scale * float(np.clip(420 / np.sqrt(max(count, 1)), 9, 110))
    return {"s": area, "linewidths": np.sqrt(area) / 9, "zorder": 3}


def mark_cases(
    ax: Axes, points: Numbers, targets: Numbers | None, colors: dict[str, Any], scale: float = 1.0
) -> Artist:
    """Dots in their targets' colors, by the `cmap`, `vmin` and `vmax` of the surface under them."""
    style = _dots(len(points), scale)
    if targets is None:
        return ax.scatter(points[:, 0], points[:, 1], c="white", edgecolors=INK, **style)
    # A case that the net gets right has the color of its background, so only the rim shows it.
    rims = np.where(targets > (colors["vmin"] + colors["vmax"]) / 2, INK, "#ffffff").tolist()
    return ax.scatter(points[:, 0], points[:, 1], c=targets, edgecolors=rims, **colors, **style)


def legend_columns(names: Sequence[str]) -> int:
    return math.ceil(min(len(names), MOST_IN_LEGEND) / LEGEND_ROWS)


def _legend(ax: Axes, names: Sequence[str], colors: list[str], markers: str, **place: Any) -> None:
    style: dict[str, Any] = {"linestyle": "", "markeredgecolor": INK, "markeredgewidth": 0.5, "markersize": 7}
    marks = [Line2D([], [], color=color, marker=markers[n % len(markers)], **style) for n, color in enumerate(colors)]
    canvas.legend(ax, marks[:MOST_IN_LEGEND], names[:MOST_IN_LEGEND], handletextpad=0.1, **place)


class Levels:
    """One output from purple to yellow. The cases have their targets' colors."""

    def __init__(self, ax: Axes, plane: Slice, answers: Numbers, output: int, labelled: bool = True) -> None:
        view = plane.view
        points, targets = plane.cases()
        self._plane, self._output = plane, output
        seen = np.concatenate([answers[:, output], [] if targets is None else targets[:, output]])
        low, high = view.limits or (np.nanmin(seen), np.nanmax(seen))
        colors = {"cmap": LEVELS, "vmin": low, "vmax": high if high > low else low + max(1, abs(low))}
        self._picture = _backdrop(ax, plane, plane.shaped(answers)[..., output], **colors)
        self._cases = mark_cases(ax, points, None if targets is None else targets[:, output], colors)
        if labelled:
            plane.label(ax)
            canvas.colorbar(ax, self._picture, view.outputs[output])
            if len(view.classes) == 2 and output == len(view.outputs) - 1:
                above = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2, "borderaxespad": 0.1}
                _legend(ax, view.classes, class_colors(2), "o", **above)

    def show(self, answers: Numbers) -> list[Artist]:
        self._picture.set_data(self._plane.shaped(answers)[..., self._output])
        return [self._picture, self._cases]


class Regions:
    """Each place in the color of the class that wins there, paler where it wins narrowly."""

    def __init__(self, ax: Axes, plane: Slice, answers: Numbers, labelled: bool = True) -> None:
        names = plane.view.classes
        points, targets = plane.cases()
        colors = class_colors(len(names))
        self._plane = plane
        self._colors = to_rgba_array(colors)[:, :3]
        self._picture = _backdrop(ax, plane, self._paint(answers))
        self._cases = [mark_cases(ax, points, None, {})] if targets is None else []
        labels = np.zeros(0, int) if targets is None else targets.argmax(axis=1)
        for label in np.unique(labels):
            style = {"color": colors[label], "marker": MARKERS[label % len(MARKERS)], **_dots(len(points))}
            self._cases.append(ax.scatter(*points[labels == label].T, edgecolors=INK, **style))
        if labelled:
            plane.label(ax)
            _legend(ax, names, colors, MARKERS, outside=True, ncols=legend_columns(names))

    def _paint(self, answers: Numbers) -> Numbers:
        second, first = np.sort(answers, axis=1)[:, -2:].T
        strength = 0.25 + 0.35 * np.clip(first - second, 0, 1)
        return self._plane.shaped(1 - strength[:, None] * (1 - self._colors[answers.argmax(axis=1)]))

    def show(self, answers: Numbers) -> list[Artist]:
        self._picture.set_data(self._paint(answers))
        return [self._picture, *self._cases]


class Curves:
    """Each output against one input."""

    def __init__(self, ax: Axes, line: Slice, answers: Numbers, labelled: bool = True) -> None:
        names = line.view.outputs
        points, targets = line.cases()
        style = _BARS if line.axes[0].categories else {"linewidth": 2}
        self._lines = []
        for output, color in enumerate(series_colors(len(names))):
            self._lines += ax.plot(line.steps[0], answers[:, output], color=color, zorder=4, **style)
            if targets is not None:
                area = _dots(len(points))["s"] / 2
                shade = MUTED if len(names) == 1 else color
                ax.scatter(points[:, 0], targets[:, output], area, color=shade, alpha=0.55, linewidths=0)
        ax.set_xlim(line.axes[0].span())
        line.label(ax, names[0] if len(names) == 1 else "output")
        if labelled and len(names) > 1:
            canvas.legend(ax, self._lines[:LEGEND_ROWS], (line.view.classes or names)[:LEGEND_ROWS], outside=True)

    def show(self, answers: Numbers) -> list[Artist]:
        for output, curve in enumerate(self._lines):
            curve.set_ydata(answers[:, output])
        return list(self._lines)


def paint(
    ax: Axes, plane: Slice, answers: Numbers, output: int | None = None, labelled: bool = True
) -> Levels | Regions | Curves:
    """Whichever picture suits the slice and the model."""
    classes = len(plane.view.classes)
    if len(plane.places) == 1:
        return Curves(ax, plane, answers, labelled)
    if output is None and classes > 2:
        return Regions(ax, plane, answers, labelled)
    default = answers.shape[1] - 1 if classes else 0
    return Levels(ax, plane, answers, default if output is None else output, labelled)
