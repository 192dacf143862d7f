"""A model's answers along one or two inputs, while the others stand still.

Each painter puts such a slice on axes: it draws the cases once, and can then show one model's answers after another.
`show` gives the artists that have changed, and `above` holds those that stand still on top of them.
"""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.colors import to_rgba_array
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D

from netling.core.axes import Input, not_drawn
from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.colors import INK, LEVELS, MARKERS, MUTED, class_colors, series_colors
from netling.plots.view import ModelView, Numbers
from netling.plots.words import Key, place_of

MOST_VALUES = 8_000_000  # in a grid
MOST_HELD = 16  # values stated under a picture
MOST_POINTS = 3000

MOST_IN_LEGEND = 45
LEGEND_ROWS = 15
_BARS: dict[str, Any] = {"linestyle": "", "marker": "_", "ms": 30, "mew": 2.5}


@dataclass(frozen=True, eq=False)
class Slice:
    view: ModelView
    places: Sequence[int]  # the inputs along the axes: across, then up
    steps: Sequence[Numbers]  # their values
    grid: Numbers  # every combination of those as a whole row of inputs, across first
    note: str  # the values of the other inputs, and the cases that cannot be drawn

    @classmethod
    def of(
        cls, view: ModelView, count: int, axes: Sequence[Key] | None, at: Mapping[Key, object] | None, cells: int
    ) -> Self:
        """Along `count` inputs. Unless `axes` names them, they are the strongest that `at` does not hold."""
        width = len(view.inputs)
        names = view.names or [given.name for given in view.inputs]
        pinned = {place_of("Each input in at", key, names): value for key, value in (at or {}).items()}
        row = np.array([given.typical for given in view.inputs], float)
        row[list(pinned)] = [_read(view, place, value) for place, value in pinned.items()]
        if axes is None:
            places = _strongest(view, count, row, [place for place in range(width) if place not in pinned])
        else:
            places = [place_of("Each axis", key, names) for key in ([axes] if np.isscalar(axes) else axes)]
        if len(places) != count or len(set(places) - set(pinned)) != count:
            raise NetlingError(
                f"This picture needs {'two different inputs' if count == 2 else 'one input'} to vary, not held by at. "
                + ("For a model of one input, draw its curve." if width < count else "Name others.")
            )
        if count == 2:  # fewer cells for very many inputs, as each cell is a whole row of them
            cells = max(min(cells, math.isqrt(MOST_VALUES // width)), 8)
        steps = [view.inputs[place].steps(cells) for place in places]
        grid = np.tile(row, (math.prod(map(len, steps)), 1))
        grid[:, places] = np.column_stack([values.ravel() for values in np.meshgrid(*steps)])
        others = [place for place in dict.fromkeys([*pinned, *range(width)]) if place not in places]
        held = [f"{view.inputs[place].name} = {view.inputs[place].spell(row[place])}" for place in others]
        absent = "" if view.rows is None else not_drawn([view.inputs[at] for at in places], view.rows[:, places])
        return cls(view, places, steps, grid, "\n".join(filter(None, [_note(held), textwrap.fill(absent, 66)])))

    @property
    def axes(self) -> list[Input]:
        return [self.view.inputs[place] for place in self.places]

    def shaped(self, values: Numbers) -> Numbers:
        """From a row for each point of the grid to (up, across, columns)."""
        return values.reshape(*(len(steps) for steps in reversed(self.steps)), -1)

    def cases(self) -> tuple[Numbers, Numbers | None]:
        """Where the cases lie along the axes, and their targets. Of very many, a fixed sample."""
        rows, targets = self.view.rows, self.view.targets
        if rows is None:
            return np.empty((0, len(self.places))), None
        random = np.random.default_rng(0)
        shown = np.flatnonzero(np.isfinite(rows[:, self.places]).all(axis=1))
        if targets is not None:
            shown = shown[np.isfinite(targets[shown]).all(axis=1)]
        if len(shown) > MOST_POINTS:
            shown = np.sort(random.choice(shown, MOST_POINTS, replace=False))
        jitter = np.array([0.3 if given.categories else 0 for given in self.axes])  # or a category's cases coincide
        points = rows[shown][:, self.places] + jitter * random.uniform(-1, 1, (len(shown), len(jitter)))
        return points, None if targets is None else targets[shown]

    def label(self, ax: Axes, upright: str = "", note: bool = True) -> None:
        """Name the axes, and state the other inputs' values."""
        canvas.dress(ax, self.axes[0].name, upright or self.axes[1].name, boxed=not upright)
        for axis, given in zip((ax.xaxis, ax.yaxis), self.axes, strict=False):
            name_axis(axis, given)
        if note and self.note:
            canvas.caption(ax, self.note)


def name_axis(axis: Axis, given: Input) -> None:
    """Round numbers, the names of categories, or three dates."""
    if not given.categories and not given.origin:
        axis.set_major_locator(canvas.round_ticks())
        return
    days = np.unique(np.ceil(np.linspace(given.low, given.high - 1, 3)))
    ticks = given.steps(0) if given.categories else days
    names = [given.spell(tick) for tick in ticks]
    turned = isinstance(axis, XAxis) and len(names) * (1 + max(map(len, names))) > 40
    axis.set_ticks(ticks, names, rotation=90 if turned else 0, **canvas.LITERAL)


def _read(view: ModelView, place: int, value: Any) -> float:
    given = view.inputs[place]
    if given.categories:
        return place_of(f"The value of {given.name}", str(value), view.slots[place].categories)
    try:
        if given.origin:
            number = float((np.datetime64(str(value), "us") - np.datetime64(given.origin)) / np.timedelta64(1, "D"))
        else:
            number = float(value)
    except TypeError, ValueError:
        number = math.nan
    if not math.isfinite(number):
        kind = "date" if given.origin else "number"
        raise NetlingError(f"The value of {given.name} must be a {kind}; found {value!r}.")
    return number


def _strongest(view: ModelView, count: int, row: Numbers, among: list[int]) -> list[int]:
    """The inputs that move the outputs most when each alone runs across its range, numbers before categories."""
    if len(among) <= count:
        return among

    def effect(place: int) -> tuple[bool, float]:
        steps = view.inputs[place].steps(9)
        probes = np.tile(row, (len(steps), 1))
        probes[:, place] = steps
        return not view.inputs[place].categories, float(view.predict(probes).std(axis=0).sum())

    return sorted(sorted(among, key=effect, reverse=True)[:count])


def _note(values: list[str]) -> str:
    if not values:
        return ""
    if len(values) > MOST_HELD:
        values = [*values[:MOST_HELD], f"and {len(values) - MOST_HELD:,} more at typical values"]
    unbroken = [value.replace(" ", "\0") for value in values]
    text = textwrap.fill(f"Held at {', '.join(unbroken)}", 66, break_long_words=False, break_on_hyphens=False)
    return text.replace("\0", " ")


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


def class_legend(ax: Axes, names: Sequence[str], colors: list[str], markers: str, **place: Any) -> None:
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
        self.above = [mark_cases(ax, points, None if targets is None else targets[:, output], colors)]
        if labelled:
            plane.label(ax)
            canvas.colorbar(ax, self._picture, view.outputs[output])
            if len(view.classes) == 2 and output == len(view.outputs) - 1:
                above = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2, "borderaxespad": 0.1}
                class_legend(ax, view.classes, class_colors(2), "o", **above)

    def show(self, answers: Numbers) -> list[Artist]:
        self._picture.set_data(self._plane.shaped(answers)[..., self._output])
        return [self._picture]


class Regions:
    """Each place in the color of the class that wins there, paler where it wins narrowly."""

    def __init__(self, ax: Axes, plane: Slice, answers: Numbers, labelled: bool = True) -> None:
        names = plane.view.classes
        points, targets = plane.cases()
        colors = class_colors(len(names))
        self._plane = plane
        self._colors = to_rgba_array(colors)[:, :3]
        self._picture = _backdrop(ax, plane, self._paint(answers))
        self.above = [mark_cases(ax, points, None, {})] if targets is None else []
        labels = np.zeros(0, int) if targets is None else targets.argmax(axis=1)
        for label in np.unique(labels):
            style = {"color": colors[label], "marker": MARKERS[label % len(MARKERS)], **_dots(len(points))}
            self.above.append(ax.scatter(*points[labels == label].T, edgecolors=INK, **style))
        if labelled:
            plane.label(ax)
            class_legend(ax, names, colors, MARKERS, outside=True, ncols=legend_columns(names))

    def _paint(self, answers: Numbers) -> Numbers:
        second, first = np.sort(answers, axis=1)[:, -2:].T
        strength = 0.25 + 0.35 * np.clip(first - second, 0, 1)
        return self._plane.shaped(1 - strength[:, None] * (1 - self._colors[answers.argmax(axis=1)]))

    def show(self, answers: Numbers) -> list[Artist]:
        self._picture.set_data(self._paint(answers))
        return [self._picture]


class Curves:
    """Each output against one input."""

    def __init__(self, ax: Axes, line: Slice, answers: Numbers, labelled: bool = True) -> None:
        names = line.view.outputs
        points, targets = line.cases()
        style = _BARS if line.axes[0].categories else {"linewidth": 2}
        self._lines = []
        self.above: list[Artist] = []
        for output, color in enumerate(series_colors(len(names))):
            self._lines += ax.plot(line.steps[0], answers[:, output], color=color, zorder=4, **style)
            if targets is not None:
                area = _dots(len(points))["s"] / 2
                shade = MUTED if len(names) == 1 else color
                ax.scatter(points[:, 0], targets[:, output], area, color=shade, alpha=0.55, linewidths=0)
        ax.set_xlim(line.axes[0].span())
        line.label(ax, names[0] if len(names) == 1 else "output", note=labelled)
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
