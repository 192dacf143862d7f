"""The weights of nets too large for a graph: a heat map for each layer, or a tile for each unit that sees an image."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from netling.core.architecture import Architecture, Array
from netling.core.captions import plain
from netling.core.model import Model
from netling.core.state import State
from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.colors import INK, LEVELS, MUTED, SIGNED, ink_on
from netling.plots.scaled import ScaledText
from netling.plots.view import first_net
from netling.plots.words import Names, named, short

Shape = tuple[int, int]

MOST_TILES = 64
MOST_LAYERS = 12
ACROSS = 4
MOST_NUMBERED = 9  # shared weights along one side


def weights(
    net: Model, *, inputs: Names = None, outputs: Names = None, image: Shape | None = None, ax: Axes | None = None
) -> Figure:
    """A heat map of each layer: a row for each input, a column for each unit, and the biases underneath.

    If the inputs are the pixels of an image, the first layer is drawn as by `tiles`. That is assumed for
    64 or more unnamed inputs that make a square; `image=(height, width)` states it. Where all units of the first layer
    have the same weights, each on its own patch of the inputs, that patch is also drawn with its numbers.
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
    sources = None if inputs is None else named("inputs", inputs, sizes[0])
    targets = None if outputs is None else named("outputs", outputs, sizes[-1])
    is_square = inputs is None and math.isqrt(sizes[0]) ** 2 == sizes[0]
    shape = image_shape(sizes[0], image) if image is not None or is_square else (1, sizes[0])
    kernel = shared_patch(matrices[0], shape)
    tiled = image is not None or (is_square and (kernel is not None or looks_like_image(sizes[0])))
    depth = len(matrices)
    shown = list(range(depth)) if depth <= MOST_LAYERS else [*range(MOST_LAYERS - 1), depth - 1]
    count = len(shown) + (kernel is not None)
    rows, columns = math.ceil(count / ACROSS), min(count, ACROSS)
    row_names = sources if sources and len(sources) <= canvas.MOST_NAMES else []
    width = 3.9 * columns + 0.07 * max(map(len, row_names), default=0) + 0.4
    height = max(3.9, 0.15 * len(row_names) + 1.2) + 0.06 * max(map(len, targets or [""]))
    ax = canvas.axes_or_new(ax, width, height * rows)
    panels = canvas.divide(ax, rows, columns, count)
    if kernel is not None:
        _kernel(panels.pop(1), kernel, biases[0], sizes[1])
    for layer, panel in zip(shown, panels, strict=True):
        matrix = matrices[layer]
        if layer == 0 and tiled:
            _tiles(panel, matrix, shape)
        else:
            heat_map(panel, matrix, sources if layer == 0 else None, targets if layer == depth - 1 else None)
            skips = layer > 0 and architecture.skip
            if skips:
                _name_sources(panel, architecture, layer)
            _strips(panel, biases[layer], levels[layer + 1] if levels else None)
            canvas.dress(panel, "to unit", "from" if skips else f"from {'unit' if layer else 'input'}", boxed=True)
            if matrix.size > 2 and not np.ptp(matrix):
                canvas.caption(
                    panel, f"All {matrix.size:,} weights are {short(matrix[0, 0])}{_and_bias(biases[layer])}"
                )
        heading = (
            f"Layer {layer + 1}: {len(matrix):,} → {sizes[layer + 1]:,} {plain(architecture.activations[layer], 20)}"
        )
        canvas.title(panel, heading, canvas.NORMAL)
    return canvas.figure_of(ax)


def shared_patch(matrix: Array, shape: Shape) -> Array | None:
    """The weights of a convolution: what each unit has on its own part of the image, with zeros all around."""
    patches = []
    for image in matrix.T.reshape(-1, *shape):
        rows, columns = np.nonzero(image)
        if not len(rows):
            return None
        patches.append(image[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1])
        if patches[0].shape == shape or not np.array_equal(patches[-1], patches[0]):
            return None
    return patches[0] if len(patches) > 1 else None


def _kernel(ax: Axes, kernel: Array, biases: Array, units: int) -> None:
    limit = float(np.abs(kernel).max())
    ax.imshow(kernel, SIGNED, vmin=-limit, vmax=limit, interpolation="nearest", origin="upper", aspect="equal")
    if max(kernel.shape) <= MOST_NUMBERED:
        for row, column in np.ndindex(kernel.shape):
            weight = float(kernel[row, column])
            ax.add_artist(ScaledText(column, row, short(weight), 0.2, color=ink_on(SIGNED(0.5 + weight / limit / 2))))
    canvas.bare(ax)
    margin = 0.12 * max(kernel.shape)
    ax.set_xlim(-0.5 - margin, kernel.shape[1] - 0.5 + margin)
    canvas.title(ax, f"All {units:,} units share these weights", canvas.NORMAL)
    canvas.dress(ax, f"The others are 0{_and_bias(biases)}")


def _and_bias(biases: Array) -> str:
    if not biases.size or np.ptp(biases):
        return "."
    return f", and {'the' if len(biases) == 1 else 'each'} bias is {short(biases[0])}."


def _name_sources(ax: Axes, architecture: Architecture, layer: int) -> None:
    """With skip links, part the rows by the layer that they come from."""
    starts = np.array([0, *itertools.accumulate(architecture.sizes[: layer + 1])]) + 0.5
    ax.hlines(starts[1:-1], *ax.get_xlim(), color=INK, linewidth=0.7)
    ticks: dict[float, str] = {}
    for source, middle in enumerate((starts[:-1] + starts[1:]) / 2):
        if middle - max(ticks, default=-np.inf) > starts[-1] / 18:  # a name needs about that much room
            ticks[middle] = f"layer {source}" if source else "inputs"
    ax.set_yticks(list(ticks), ticks.values())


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
    largest = max(picture.get_clim()[1], float(np.abs(biases).max(initial=0)))
    picture.set_clim(-largest, largest)
    strips: list[tuple[str, Array, Colormap, tuple[float, float]]] = []
    if biases.size:
        strips.append(("bias", biases, SIGNED, picture.get_clim()))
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
    size = (math.ceil(units / columns) * (height + gap) - gap, columns * (width + gap) - gap)
    mosaic = np.full(size, np.nan, matrix.dtype)
    sparse = np.count_nonzero(matrix) <= matrix.size / 2
    for unit in range(units):
        top, left = unit // columns * (height + gap), unit % columns * (width + gap)
        mosaic[top : top + height, left : left + width] = matrix[:, unit].reshape(shape)
        if sparse:  # zeros are too pale to show where a tile ends
            frame = Rectangle((left - 0.5, top - 0.5), width, height, fill=False, color=MUTED, linewidth=0.5)
            ax.add_artist(frame).set_clip_on(False)
    # A few extreme weights would otherwise wash out all the rest.
    magnitudes = np.abs(matrix[:, :units])
    _signed(ax, mosaic, magnitudes.max() if sparse else np.quantile(magnitudes, 0.998))
    canvas.bare(ax)
    which = "each unit" if units == matrix.shape[1] else f"each of the first {units} units"
    canvas.dress(ax, f"a tile for {which}")


def _signed(ax: Axes, values: Array, largest: float, **options: Any) -> None:
    limit = float(largest) or 1.0
    picture = ax.imshow(values, SIGNED, vmin=-limit, vmax=limit, interpolation="nearest", origin="upper", **options)
    canvas.colorbar(ax, picture)
