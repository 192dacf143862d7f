"""What a model answers, seen over its inputs."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from netling.core import checks
from netling.core.architecture import RANGES
from netling.errors import NetlingError
from netling.plots import canvas, tables
from netling.plots.colors import LEVELS
from netling.plots.painting import mark_cases, paint
from netling.plots.sheet import Sheet
from netling.plots.slices import Slice
from netling.plots.subject import Key, Subject, of_network, place_of
from netling.plots.words import Names, plain

if TYPE_CHECKING:
    from netling.network import Network

CELLS = 200  # along each axis
MOST_PANELS = 24


def subject_of(model: Any, X: Any, y: Any, inputs: Names, classes: Names, limits: ArrayLike | None) -> Subject:
    table = tables.plain_model(model)
    if table is None:
        return of_network(model, X, y, inputs, classes, limits)
    if not (inputs is None and classes is None and limits is None):
        raise NetlingError("A table model knows its own names and ranges. Leave out inputs, classes and limits.")
    return tables.of_table(table, X, y)


def cells_for(subject: Subject, most: int = CELLS) -> int:
    """Fewer cells for a model of very many inputs, as each cell is a whole row of them."""
    return max(min(most, math.isqrt(8_000_000 // len(subject.inputs))), 8)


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
    subject = subject_of(model, X, y, inputs, classes, limits)
    plane = Slice.of(subject, 2, axes, at, cells_for(subject))
    names = subject.classes[-len(subject.outputs) :] or subject.outputs
    chosen = None if output is None else place_of("output", output, names)
    key = 0.0 if len(subject.classes) < 3 else 0.07 * max(map(len, names)) * -(-min(len(names), 45) // 15)
    note = 0.15 * len(plane.note.splitlines())
    ax = canvas.axes_or_new(ax, 5.0 + key, 4.1 + note + 0.2 * (len(subject.classes) == 2))
    paint(ax, plane, subject.predict(plane.grid), chosen)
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
    subject = subject_of(model, X, y, inputs, classes, limits)
    line = Slice.of(subject, 1, None if along is None else [along], at, 2 * CELLS)
    ax = canvas.axes_or_new(ax, height=3.6 + 0.15 * len(line.note.splitlines()))
    paint(ax, line, subject.predict(line.grid))
    return canvas.figure_of(ax)


def hidden_surfaces(
    net: "Network",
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
    if not net.architecture.hidden:
        raise NetlingError("This net has no hidden units. Draw its own surface instead.")
    layer = checks.whole("layer", layer, 1, len(net.architecture.hidden))
    subject = of_network(net, X, None, inputs, None, limits)
    plane = Slice.of(subject, 2, axes, at, cells_for(subject, 80))
    levels = plane.shaped(net.activations(plane.grid)[layer])[..., :MOST_PANELS]
    count, name = levels.shape[-1], net.architecture.hidden[layer - 1]
    low, high = RANGES.get(name, (None, None))  # without limits, each unit gets a scale of its own
    scale = "each from purple low to yellow high" if low is None else f"from purple {low:g} to yellow {high:g}"
    some = f"The first {count} of {net.sizes[layer]}" if count < net.sizes[layer] else "The"
    sheet = _sheet(ax, plane, count, f"{some} {name} units of layer {layer}, {scale}")
    for unit in range(count):
        sheet.image(unit, levels[..., unit], cmap=LEVELS, vmin=low, vmax=high, origin="lower", interpolation="bilinear")
        sheet.write(unit, f"unit {unit + 1}")
    return sheet.figure


def gallery(
    nets: Mapping[str, "Network"], X: ArrayLike | None = None, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Figure:
    """Small surfaces of several nets of two inputs and one logistic output, each above its name."""
    kinds = {(net.sizes[0], net.sizes[-1], net.architecture.output) for net in nets.values()}
    if kinds != {(2, 1, "logistic")}:
        raise NetlingError("A gallery shows nets of two inputs and one logistic output. For others, use surface.")
    plane = Slice.of(of_network(next(iter(nets.values())), X, y), 2, None, None, 80)
    (points, targets), (low, high) = plane.cases(), np.transpose([given.span() for given in plane.axes])
    sheet = _sheet(ax, plane, len(nets), "Outputs from purple 0 to yellow 1")
    colors = {"cmap": LEVELS, "vmin": 0, "vmax": 1}
    for cell, (name, net) in enumerate(nets.items()):
        levels = plane.shaped(net.predict(plane.grid))[..., 0]
        sheet.image(cell, levels, origin="lower", interpolation="bilinear", **colors)
        sheet.write(cell, plain(name))
        places = sheet.place(cell, (points - low) / (high - low))
        mark_cases(sheet.ax, places, None if targets is None else targets[:, 0], colors, scale=0.35)
    return sheet.figure


def _sheet(ax: Axes | None, plane: Slice, cells: int, key: str) -> Sheet:
    (across, up), side = plane.axes, 130 if cells <= 3 else 96
    footer = "\n".join([key, f"{across.name} across, {up.name} up", plane.note])
    return Sheet(ax, cells, min(cells, 4 if cells <= 16 else 6), (side, side), footer=footer)
