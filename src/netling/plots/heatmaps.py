"""The weights of nets too large for a graph: a heat map for each layer, or a tile for each unit that sees an image."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from netling.core.architecture import Array
from netling.core.model import Model
from netling.core.state import State
from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.colors import LEVELS, MUTED, SIGNED
from netling.plots.view import first_net
from netling.plots.words import Names, named

Shape = tuple[int, int]

MOST_TILES = 64
MOST_LAYERS = 12
ACROSS = 4


def weights(
    net: Model, *, inputs: Names = None, outputs: Names = None, image: Shape | None = None, ax: Axes | None = None
) -> Figure:
    """A heat map of each layer: a row for each input, a column for each unit, and the biases underneath.

    If the inputs are the pixels of an image, the first layer is drawn as by `tiles`. That is assumed for
    64 or more unnamed inputs that make a square; `image=(height, width)` states it.
    """
    return draw(*first_net(net, inputs, outputs), ax, image)


def tiles(net: Model, image: Shape | None = None, *, ax: Axes | None = None) -> Figure:
    """The first layer's weights as one small image for each unit, up to 64. By default the image is square."""
    state = first_net(net)[0]
    matrix = state.architecture.split(state.parameters)[0][0]
    shape = image_shape(len(matrix), image)
    ax = canvas.axes_or_new(ax, 5.6, 5.2)
    _tiles(ax, matrix, shape)
    return canvas.figure_of(ax)


def image_shape(pixels: int, image: Shape | None) -> Shape:
    shape = (math.isqrt(pixels),) * 2 if image is None else tuple(image)
    if len(shape) != 2 or min(shape) < 1 or math.prod(shape) != pixels:
        raise NetlingError(
            f"{pixels:,} inputs do not make an image of {' × '.join(map(str, shape))}. "
            "Give image=(height, width), whose product is the number of inputs."
        )
    return shape[0], shape[1]


def looks_like_image(pixels: int) -> bool:
    return pixels >= 64 and math.isqrt(pixels) ** 2 == pixels


def from_0_to_1(levels: Array) -> Array:
    """One layer's outputs as color levels: unchanged if they lie from 0 to 1, and else squeezed to fit."""
    low, high = min(float(levels.min()), 0), max(float(levels.max()), 1)
    return np.asarray((levels - low) / (high - low), np.float32)


def draw(
    net: State, inputs: Names, outputs: Names, ax: Axes | None, image: Shape | None, levels: Sequence[Array] = ()
) -> Figure:
    """`levels` has each layer's outputs for one case."""
    architecture, sizes = net.architecture, net.architecture.sizes
    matrices, biases = architecture.split(net.parameters)
    tiled = image is not None or (inputs is None and looks_like_image(sizes[0]))
    sources = None if inputs is None else named("inputs", inputs, sizes[0])
    targets = None if outputs is None else named("outputs", outputs, sizes[-1])
    depth = len(matrices)
    shown = list(range(depth)) if depth <= MOST_LAYERS else [*range(MOST_LAYERS - 1), depth - 1]
    rows, columns = math.ceil(len(shown) / ACROSS), min(len(shown), ACROSS)
    row_names = sources if sources and len(sources) <= canvas.MOST_NAMES else []
    width = 3.9 * columns + 0.07 * max(map(len, row_names), default=0) + 0.4
    height = max(3.9, 0.15 * len(row_names) + 1.2) + 0.06 * max(map(len, targets or [""]))
    ax = canvas.axes_or_new(ax, width, height * rows)
    for layer, panel in zip(shown, canvas.divide(ax, rows, columns, len(shown)), strict=True):
        heading = f"Layer {layer + 1}: {sizes[layer]:,} → {sizes[layer + 1]:,} {architecture.activations[layer]}"
        if layer == 0 and tiled:
            _tiles(panel, matrices[0], image_shape(sizes[0], image))
        else:
            heat_map(panel, matrices[layer], sources if layer == 0 else None, targets if layer == depth - 1 else None)
            _strips(panel, biases[layer], levels[layer + 1] if levels else None)
            canvas.dress(panel, "to unit", f"from {'unit' if layer else 'input'}", boxed=True)
        canvas.title(panel, heading, canvas.NORMAL)
    return canvas.figure_of(ax)


def heat_map(ax: Axes, matrix: Array, rows: Sequence[str] | None, columns: Sequence[str] | None) -> None:
    """Signed values, numbered from 1 or named, with a color bar."""
    height, width = matrix.shape
    _signed(ax, matrix, np.abs(matrix).max(), extent=(0.5, width + 0.5, height + 0.5, 0.5), aspect="auto")
    canvas.name_ticks(ax.yaxis, rows, height)
    canvas.name_ticks(ax.xaxis, columns, width)
    canvas.dress(ax, boxed=True)


def _strips(ax: Axes, biases: Array, levels: Array | None) -> None:
    """Under the weights, the biases on the same scale and perhaps the units' outputs."""
    picture = ax.images[0]
    left, right, bottom, top = picture.get_extent()
    largest = max(picture.get_clim()[1], float(np.abs(biases).max()))
    picture.set_clim(-largest, largest)
    strips: list[tuple[str, Array, Colormap, tuple[float, float]]] = [("bias", biases, SIGNED, picture.get_clim())]
    if levels is not None:
        strips.append(("output", from_0_to_1(levels), LEVELS, (0, 1)))
    ticks = {label.get_position()[1]: label.get_text() for label in ax.get_yticklabels()}
    thick = (bottom - top) / 16
    for name, values, colors, (low, high) in strips:
        extent = (left, right, bottom + 1.4 * thick, bottom + 0.4 * thick)
        ax.imshow(values[None], colors, vmin=low, vmax=high, extent=extent, aspect="auto", interpolation="nearest")
        ax.hlines([bottom, extent[3]], left, right, color=MUTED, linewidth=0.7)
        ticks[bottom + 0.9 * thick] = name
        bottom = extent[2]
    ax.set_yticks(list(ticks), ticks.values(), **canvas.LITERAL)
    ax.set(xlim=(left, right), ylim=(bottom, top))


def _tiles(ax: Axes, matrix: Array, shape: Shape) -> None:
    height, width = shape
    units = min(matrix.shape[1], MOST_TILES)
    columns = math.ceil(math.sqrt(units))
    gap = max(1, width // 12)
    mosaic = np.full((math.ceil(units / columns) * (height + gap) - gap, columns * (width + gap) - gap), np.nan, "f4")
    for unit in range(units):
        top, left = unit // columns * (height + gap), unit % columns * (width + gap)
        mosaic[top : top + height, left : left + width] = matrix[:, unit].reshape(shape)
    # A few extreme weights would otherwise wash out all the rest.
    _signed(ax, mosaic, np.quantile(np.abs(matrix[:, :units]), 0.998))
    canvas.bare(ax)
    which = "each unit" if units == matrix.shape[1] else f"each of the first {units} units"
    canvas.dress(ax, f"a tile for {which}")


def _signed(ax: Axes, values: Array, largest: float, **options: Any) -> None:
    limit = float(largest) or 1.0
    picture = ax.imshow(values, SIGNED, vmin=-limit, vmax=limit, interpolation="nearest", origin="upper", **options)
    canvas.colorbar(ax, picture)
