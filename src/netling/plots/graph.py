"""The net as a graph: weights on the edges, biases in the units. Lengths are in points, at its natural size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from netling.core.architecture import Architecture, Array
from netling.core.captions import plain
from netling.core.model import Model
from netling.errors import NetlingError
from netling.plots import canvas, heatmaps
from netling.plots.colors import INK, LEVELS, MUTED, NEGATIVE, POSITIVE, ink_on, sign_color, tint
from netling.plots.layout import ABOVE, MOST_LABELLED_EDGES, fits, lay_out
from netling.plots.scaled import ScaledLines, ScaledText, text_width
from netling.plots.view import as_net, first_net
from netling.plots.words import Names, named, short

NAME, NUMBER, KEY = 11.0, 10.0, 9.0  # text heights
_PLATE = {"boxstyle": "round,pad=0.15,rounding_size=0.4", "facecolor": "white", "linewidth": 0}

LONGEST_ACTIVATION, CAPTION = 20, 100.0  # under a layer: characters, and the width for all the words


def graph(
    net: Model, x: ArrayLike | None = None, *, inputs: Names = None, outputs: Names = None, ax: Axes | None = None
) -> Figure:
    """Draw the net, with color for each weight's sign and width for its size.

    Numbers are written where they can be kept apart. A net too large for a graph is drawn as by `weights`.

    Args:
        net: The net. Of a table model, the first net is drawn.
        x: One case's inputs. Each unit then shows its output for this case.
        inputs: A name for each input.
        outputs: A name for each output.
        ax: Where to draw; by default, a new figure.
    """
    state, inputs, outputs = first_net(net, inputs, outputs)
    activations = [] if x is None else as_net(net).activations(x)
    if activations and len(activations[0]) != 1:
        raise NetlingError(f"A graph shows one case; x has {len(activations[0]):,} rows. Pass one, such as X[0].")
    levels = [layer[0] for layer in activations]
    if not fits(state.architecture):
        return heatmaps.draw(state, inputs, outputs, ax, None, levels)
    drawn = Graph(ax, state.architecture, inputs, outputs, levels)
    drawn.show(state.parameters)
    return canvas.figure_of(drawn.ax)


def notebook_svg(net: Model) -> str:
    """What a notebook shows for a net."""
    svg = canvas.render(graph(net), "svg").decode()
    return svg[svg.index("<svg") :]


class Graph:
    """The drawing of one architecture, which can show one set of parameters after another."""

    def __init__(
        self,
        ax: Axes | None,
        architecture: Architecture,
        inputs: Names,
        outputs: Names,
        levels: Sequence[Array] = (),
        most_labelled: int = MOST_LABELLED_EDGES,
    ) -> None:
        self._architecture, self._levels = architecture, levels
        self._layout = layout = lay_out(architecture.sizes, bool(levels), architecture.skip, most_labelled)
        sources = named("inputs", inputs, architecture.sizes[0], "x")
        targets = named("outputs", outputs, architecture.sizes[-1], "y")
        self._top = layout.height / 2 + layout.radius
        self.ax = ax = canvas.drawing(ax, self._box(sources, targets))
        if layout.wires:
            wires = ScaledLines(layout.wires, color=tint(MUTED, 0.7), zorder=0.5, gid="wires")
            wires.widths = 1.6 if layout.labels else 1.0
            ax.add_collection(wires, autolim=False)
        self._edges = ScaledLines([], zorder=1, gid="edges")
        circles = [Circle(center, layout.radius) for center in np.concatenate(layout.units)]
        self._units = PatchCollection(circles, edgecolor=INK, linewidth=0.8, zorder=2, gid="units")
        ax.add_collection(self._edges, autolim=False)
        ax.add_collection(self._units, autolim=False)
        self._weights, self._biases = list[ScaledText](), list[ScaledText]()
        if layout.labels:
            self._weights = [self._write(x, y, "", NUMBER, bbox=_PLATE) for x, y in np.concatenate(layout.labels)]
            if architecture.bias:
                self._biases = [self._write(x, y, "", NUMBER) for x, y in np.concatenate(layout.units[1:])]
            if levels:
                self._write_levels(levels)
        self._write_names(sources, targets)
        self._write_key(float(np.mean(ax.get_xlim())), -self._top - 36)

    def show(self, parameters: Array, largest: float | None = None) -> list[Artist]:
        """Returns what has changed. `largest` is the weight that gets the full width."""
        is_weight = self._architecture.is_weight()
        weights, biases = parameters[is_weight], parameters[~is_weight]
        size = np.minimum(np.abs(weights) / (largest or np.abs(weights).max() or 1), 1)
        order = np.argsort(size, kind="stable")  # the strong on top
        colors = to_rgba_array([POSITIVE, NEGATIVE])[(weights < 0).astype(int)]
        colors[:, 3] = 0.9 if self._weights else 0.2 + 0.7 * size
        colors[weights == 0, 3] = 0.25 if self._weights else 0  # a weight held at 0 is no connection
        self._edges.set(segments=[self._layout.edges[place] for place in order], color=colors[order])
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
        return ["#ffffff"] * (sum(self._architecture.sizes) - len(tints)) + tints

    def _write(self, x: float, y: float, text: str, height: float, **style: Any) -> ScaledText:
        label = ScaledText(x, y, text, height, **style)
        self.ax.add_artist(label)
        return label

    def _write_levels(self, levels: Sequence[Array]) -> None:
        layout = self._layout
        for at, value, level in zip(layout.units[0], levels[0], heatmaps.from_0_to_1(levels[0]), strict=True):
            text = f"{value:.0f}" if value in (0, 1) else short(value)
            self._write(at[0], at[1], text, NUMBER, color=ink_on(LEVELS(level)), weight="bold")
        for (x, y), value in zip(np.concatenate(layout.units[1:]), np.concatenate(levels[1:]), strict=True):
            self._write(x, y + layout.radius + ABOVE, short(value), KEY, weight="bold", bbox=_PLATE)

    @property
    def _notes(self) -> list[str]:
        if not self._architecture.bias:
            biases = "No biases"
        else:
            biases = "Biases are in the units" if self._layout.labels else "Tints show biases"
        if not self._levels:
            units = f"{biases}."
        else:
            units = f"{biases}, outputs in bold." if self._layout.labels else "Outputs run from purple to yellow."
        wires = ["A gray line carries an output past a layer."] if self._layout.wires else []
        return [f"Width shows size. {units}", *wires]

    def _box(self, inputs: list[str], outputs: list[str]) -> canvas.Box:
        """Limits that hold the units, the names at both ends, and the key."""
        before, after = (
            self._layout.radius + 6 + 1.1 * max(text_width(name, NAME) for name in names) for names in (inputs, outputs)
        )
        left, right = -max(before, 24), self._layout.units[-1][0, 0] + max(after, 44)
        middle = (left + right) / 2
        half = max((right - left) / 2, 112, *(0.55 * text_width(note, KEY) for note in self._notes)) + 8
        bottom = -self._top - 48 - 14 * len(self._notes)
        return middle - half, middle + half, bottom, self._top + (24 if self._levels else 10)

    def _write_names(self, inputs: list[str], outputs: list[str]) -> None:
        layout, architecture = self._layout, self._architecture
        for name, (x, y) in zip(inputs, layout.units[0], strict=True):
            self._write(x - layout.radius - 6, y, name, NAME, ha="right")
        for name, (x, y) in zip(outputs, layout.units[-1], strict=True):
            self._write(x + layout.radius + 6, y, name, NAME, ha="left")
        *hidden, output = (plain(each, LONGEST_ACTIVATION) for each in architecture.activations)
        kinds = ["input", *(f"hidden, {name}" for name in hidden), f"output, {output}"]
        for kind, layer in zip(kinds, layout.units, strict=True):
            height = NUMBER * min(1, CAPTION / text_width(kind, NUMBER))
            self._write(layer[0, 0], -self._top - 14, kind, height, color=MUTED)

    def _write_key(self, x: float, y: float) -> None:
        lines = [[(x + start, y), (x + start + 16, y)] for start in (-110, 6)]
        samples = ScaledLines(lines, color=[POSITIVE, NEGATIVE])
        samples.widths = 3
        self.ax.add_collection(samples, autolim=False)
        self._write(x - 89, y, "positive weight", KEY, ha="left", color=MUTED)
        self._write(x + 27, y, "negative weight", KEY, ha="left", color=MUTED)
        for line, note in enumerate(self._notes, 1):
            self._write(x, y - 14 * line, note, KEY, color=MUTED)
