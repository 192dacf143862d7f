"""The net as a graph: weights on the edges, biases in the units."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from netling.architecture import Architecture, Array
from netling.errors import NetlingError
from netling.plots import canvas, heatmaps
from netling.plots.colors import INK, LEVELS, MUTED, NEGATIVE, POSITIVE, ink_on, sign_color, tint
from netling.plots.layout import ABOVE, fits, lay_out
from netling.plots.scaled import ScaledLines, ScaledText, text_width
from netling.plots.words import Names, named, short

if TYPE_CHECKING:
    from netling.network import Network

NAME, NUMBER, KEY = 11.0, 10.0, 9.0  # text heights
_PLATE = {"boxstyle": "round,pad=0.15,rounding_size=0.4", "facecolor": "white", "linewidth": 0}


def graph(
    net: "Network", x: ArrayLike | None = None, *, inputs: Names = None, outputs: Names = None, ax: Axes | None = None
) -> Figure:
    """Draw the net, with color for each weight's sign and width for its size.

    Numbers are written where they can be kept apart. A net too large for a graph is drawn as by `weights`.

    Args:
        net: The net.
        x: One case's inputs. Each unit then shows its output for this case.
        inputs: A name for each input.
        outputs: A name for each output.
        ax: Where to draw; by default, a new figure.
    """
    activations = None if x is None else net.activations(x)
    if activations and len(activations[0]) != 1:
        raise NetlingError(f"A graph shows one case; x has {len(activations[0]):,} rows. Pass one, such as X[0].")
    levels = activations and [layer[0] for layer in activations]
    return _draw(net.architecture, net.parameters, levels, inputs, outputs, ax)


def notebook_svg(architecture: Architecture, parameters: Array) -> str:
    """What a notebook shows for a net."""
    svg = canvas.render(_draw(architecture, parameters), "svg").decode()
    return svg[svg.index("<svg") :]


def _draw(
    architecture: Architecture,
    parameters: Array,
    levels: Sequence[Array] | None = None,
    inputs: Names = None,
    outputs: Names = None,
    ax: Axes | None = None,
) -> Figure:
    if not fits(architecture.sizes):
        return heatmaps.draw(architecture, parameters, inputs, outputs, ax, levels=levels)
    own = ax is None
    ax = canvas.new_figure(1, 1, arranged=False).add_axes((0, 0, 1, 1)) if own else canvas.axes_or_new(ax)
    Graph(ax, architecture, levels, inputs, outputs).show(parameters)
    figure = canvas.figure_of(ax)
    if own:
        figure.set_size_inches(ax.viewLim.width / 72, ax.viewLim.height / 72)
    return figure


class Graph:
    """The drawing of one architecture, which can show one set of parameters after another."""

    def __init__(
        self,
        ax: Axes,
        architecture: Architecture,
        levels: Sequence[Array] | None = None,
        inputs: Names = None,
        outputs: Names = None,
    ) -> None:
        self._ax, self._architecture, self._levels = ax, architecture, levels
        self._layout = layout = lay_out(architecture.sizes, levels is not None)
        self._segments = np.concatenate([layout.edges(layer) for layer in range(len(layout.units) - 1)])
        self._edges = ScaledLines([], zorder=1, gid="edges")
        circles = [Circle(center, layout.radius) for center in np.concatenate(layout.units)]
        self._units = PatchCollection(circles, edgecolor=INK, linewidth=0.8, zorder=2, gid="units")
        ax.add_collection(self._edges, autolim=False)
        ax.add_collection(self._units, autolim=False)
        self._weights, self._biases = list[ScaledText](), list[ScaledText]()
        if layout.labels:
            self._weights = [self._write(x, y, "", NUMBER, bbox=_PLATE) for x, y in np.concatenate(layout.labels)]
            self._biases = [self._write(x, y, "", NUMBER) for x, y in np.concatenate(layout.units[1:])]
            if levels:
                self._write_levels(levels)
        sizes = architecture.sizes
        self._frame(named("inputs", inputs, sizes[0], "x"), named("outputs", outputs, sizes[-1], "y"))

    def show(self, parameters: Array, largest: float | None = None) -> list[Artist]:
        """Returns what has changed. `largest` is the weight that gets the full width."""
        is_weight = self._architecture.is_weight()
        weights, biases = heatmaps.drawable(parameters)[is_weight], parameters[~is_weight]
        size = np.abs(weights) / (largest or np.abs(weights).max() or 1)
        order = np.argsort(size, kind="stable")  # the strong on top
        colors = to_rgba_array([POSITIVE, NEGATIVE])[(weights < 0).astype(int)]
        colors[:, 3] = 0.9 if self._weights else 0.2 + 0.7 * size
        colors[weights == 0, 3] = 0.25 if self._weights else 0  # a weight held at 0 is no connection
        self._edges.set(segments=self._segments[order], color=colors[order])
        self._edges.widths = (0.6 + 4.4 * size if self._weights else 0.3 + 2.4 * size)[order]
        for label, weight in zip(self._weights, weights, strict=False):
            label.set_text(short(weight))
            label.set_color(sign_color(weight))
        fills = self._fills(biases, largest or np.abs(parameters).max() or 1)
        self._units.set_facecolor(fills)
        for label, bias, fill in zip(self._biases, biases, fills[-len(biases) :], strict=False):
            label.set_text(short(bias))
            label.set_color(ink_on(fill))
        return [self._edges, self._units, *self._weights, *self._biases]

    def _fills(self, biases: Array, largest: float) -> list[str]:
        if self._levels:
            return [to_hex(color) for layer in self._levels for color in LEVELS(heatmaps.from_0_to_1(layer))]
        tints = [tint(sign_color(bias), 0.08 + 0.4 * min(abs(bias) / largest, 1)) for bias in biases]
        return ["#ffffff"] * self._architecture.sizes[0] + tints

    def _write(self, x: float, y: float, text: str, height: float, **style: Any) -> ScaledText:
        label = ScaledText(x, y, text, height, **style)
        self._ax.add_artist(label)
        return label

    def _write_levels(self, levels: Sequence[Array]) -> None:
        layout = self._layout
        for at, value, level in zip(layout.units[0], levels[0], heatmaps.from_0_to_1(levels[0]), strict=True):
            text = f"{value:.0f}" if value in (0, 1) else short(value)
            self._write(at[0], at[1], text, NUMBER, color=ink_on(LEVELS(level)), weight="bold")
        for (x, y), value in zip(np.concatenate(layout.units[1:]), np.concatenate(levels[1:]), strict=True):
            self._write(x, y + layout.radius + ABOVE, short(value), KEY, weight="bold", bbox=_PLATE)

    def _frame(self, inputs: list[str], outputs: list[str]) -> None:
        """The names at both ends, each layer's kind, the key, and limits that hold them all."""
        layout, architecture = self._layout, self._architecture
        reach, last = layout.radius + 6, layout.units[-1][0, 0]
        for name, (x, y) in zip(inputs, layout.units[0], strict=True):
            self._write(x - reach, y, name, NAME, ha="right")
        for name, (x, y) in zip(outputs, layout.units[-1], strict=True):
            self._write(x + reach, y, name, NAME, ha="left")
        top = max(layer[0, 1] for layer in layout.units) + layout.radius
        roles = [*["hidden"] * len(architecture.hidden), "output"]
        kinds = ["input", *(f"{role}, {name}" for role, name in zip(roles, architecture.activations, strict=True))]
        for kind, layer in zip(kinds, layout.units, strict=True):
            self._write(layer[0, 0], -top - 14, kind, NUMBER, color=MUTED)
        left = -max(reach + 1.1 * max(text_width(name, NAME) for name in inputs), 24)
        right = last + max(reach + 1.1 * max(text_width(name, NAME) for name in outputs), 46)
        middle = (left + right) / 2
        half = max(self._key(middle, -top - 36), right - middle) + 8
        self._ax.set(xlim=(middle - half, middle + half), ylim=(-top - 62, top + (24 if self._levels else 10)))
        self._ax.set_aspect("equal")
        self._ax.set_axis_off()

    def _key(self, x: float, y: float) -> float:
        """Returns half its width."""
        samples = ScaledLines(
            [[(x + start, y), (x + start + 16, y)] for start in (-110, 6)], color=[POSITIVE, NEGATIVE]
        )
        samples.widths = 3
        self._ax.add_collection(samples, autolim=False)
        self._write(x - 89, y, "positive weight", KEY, ha="left", color=MUTED)
        self._write(x + 27, y, "negative weight", KEY, ha="left", color=MUTED)
        if self._layout.labels:
            note = "Biases are in the units" + (", outputs in bold." if self._levels else ".")
        else:
            note = "Units: purple is a low output, yellow high." if self._levels else "A unit's tint is its bias."
        note = f"Width shows size. {note}"
        self._write(x, y - 14, note, KEY, color=MUTED)
        return max(112, 0.55 * text_width(note, KEY))
