"""What a model answers, seen over its inputs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from netling.core import checks
from netling.core.architecture import RANGES
from netling.core.captions import plain
from netling.core.model import Net
from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.colors import LEVELS
from netling.plots.scaled import Sheet
from netling.plots.slices import Slice, legend_columns, mark_cases, paint
from netling.plots.view import as_net, view_of
from netling.plots.words import Key, Names, place_of

CELLS = 200  # along each axis
MOST_PANELS = 24


def surface(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    axes: Sequence[Key] | None = None,
    at: Mapping[Key, object] | None = None,
    output: Key | None = None,
    limits: ArrayLike | None = None,
    inputs: Names = None,
    classes: Names = None,
    ax: Axes | None = None,
) -> Figure:
    """The model's answer over two inputs, with the cases on it.

    One output runs from purple to yellow; three or more classes get a color each.

    Args:
        model: A `Network`, `Classifier` or `Regressor`.
        X: Cases to mark, as the model takes them. They also set the range of the axes.
        y: Their targets, which color them.
        axes: The inputs across and up, by name or place. By default, the two that move the outputs most.
        at: Values for other inputs. By default each is held at its median. The picture states them.
        output: Show this one output or class, by name or place.
        limits: (low, high) for all inputs of a `Network`, or a pair for each. By default those of X, or (0, 1).
        inputs: A name for each input of a `Network`.
        classes: A name for each output of a `Network`, or for 0 and 1 of a single output.
        ax: Where to draw; by default, a new figure.
    """
    view = view_of(model, X, y, inputs, classes, limits)
    plane = Slice.of(view, 2, axes, at, CELLS)
    names = view.classes[-len(view.outputs) :] or view.outputs
    chosen = None if output is None else place_of("output", output, names)
    legend_width = 0.07 * max(map(len, names)) * legend_columns(names) if len(view.classes) > 2 else 0
    legend_height = 0.2 if len(view.classes) == 2 else 0
    ax = canvas.axes_or_new(ax, 5.0 + legend_width, 4.1 + 0.15 * len(plane.note.splitlines()) + legend_height)
    paint(ax, plane, view.predict(plane.grid), chosen)
    return canvas.figure_of(ax)


def curve(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    along: Key | None = None,
    at: Mapping[Key, object] | None = None,
    limits: ArrayLike | None = None,
    inputs: Names = None,
    classes: Names = None,
    ax: Axes | None = None,
) -> Figure:
    """The fitted curve: each output against the one input `along`. The other options are those of `surface`."""
    view = view_of(model, X, y, inputs, classes, limits)
    line = Slice.of(view, 1, None if along is None else [along], at, 2 * CELLS)
    ax = canvas.axes_or_new(ax, height=3.6 + 0.15 * len(line.note.splitlines()))
    paint(ax, line, view.predict(line.grid))
    return canvas.figure_of(ax)


def hidden_surfaces(
    net: Net,
    X: ArrayLike | None = None,
    *,
    layer: int = 1,
    axes: Sequence[Key] | None = None,
    at: Mapping[Key, object] | None = None,
    limits: ArrayLike | None = None,
    inputs: Names = None,
    ax: Axes | None = None,
) -> Figure:
    """The surface of each unit of one hidden layer, up to 24. X sets the range; the rest is as in `surface`."""
    hidden = as_net(net).architecture.hidden
    if not hidden:
        raise NetlingError("This net has no hidden units. Draw its own surface instead.")
    layer = checks.whole("layer", layer, 1, len(hidden))
    plane = Slice.of(view_of(net, X, inputs=inputs, limits=limits), 2, axes, at, 80)
    levels = plane.shaped(net.activations(plane.grid)[layer])
    name, units = hidden[layer - 1], levels.shape[-1]
    count = min(units, MOST_PANELS)
    low, high = RANGES.get(name, (None, None))  # without limits, each unit gets a scale of its own
    scale = "each from purple low to yellow high" if low is None else f"from purple {low:g} to yellow {high:g}"
    some = f"The first {count} of {units}" if count < units else "The"
    sheet = _sheet(ax, plane, count, f"{some} {name} units of layer {layer}, {scale}")
    for unit in range(count):
        sheet.image(unit, levels[..., unit], cmap=LEVELS, vmin=low, vmax=high, origin="lower", interpolation="bilinear")
        sheet.write(unit, f"unit {unit + 1}")
    return canvas.figure_of(sheet.ax)


def gallery(
    nets: Mapping[str, Net], X: ArrayLike | None = None, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Figure:
    """Small surfaces of several nets of two inputs and one logistic output, each above its name."""
    shapes = [as_net(net).architecture for net in nets.values()]
    if {(shape.sizes[0], shape.sizes[-1], shape.output) for shape in shapes} != {(2, 1, "logistic")}:
        raise NetlingError("A gallery shows nets of two inputs and one logistic output. For others, use surface.")
    plane = Slice.of(view_of(next(iter(nets.values())), X, y), 2, None, None, 80)
    points, targets = plane.cases()
    shares = np.column_stack([given.share(values) for given, values in zip(plane.axes, points.T, strict=True)])
    sheet = _sheet(ax, plane, len(nets), "Outputs from purple 0 to yellow 1")
    colors = {"cmap": LEVELS, "vmin": 0, "vmax": 1}
    for cell, (name, net) in enumerate(nets.items()):
        levels = plane.shaped(net.answer(plane.grid))[..., 0]
        sheet.image(cell, levels, origin="lower", interpolation="bilinear", **colors)
        sheet.write(cell, plain(name))
        mark_cases(sheet.ax, sheet.place(cell, shares), None if targets is None else targets[:, 0], colors, scale=0.35)
    return canvas.figure_of(sheet.ax)


def _sheet(ax: Axes | None, plane: Slice, cells: int, key: str) -> Sheet:
    across, up = plane.axes
    side = 130 if cells <= 3 else 96
    footer = "\n".join([key, f"{across.name} across, {up.name} up", plane.note])
    return Sheet(ax, cells, min(cells, 4 if cells <= 16 else 6), (side, side), footer=footer)
