"""The net as a graph: weights on the edges, biases in the units. Lengths are in points, at its natural size."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from numpy.typing import ArrayLike, NDArray

from netling.core.architecture import Architecture, Array
from netling.core.model import Model
from netling.errors import NetlingError
from netling.plots import canvas, heatmaps
from netling.plots.colors import INK, LEVELS, MUTED, NEGATIVE, POSITIVE, ink_on, sign_color, tint
from netling.plots.scaled import ScaledLines, ScaledText, text_width
from netling.plots.view import as_net, first_net
from netling.plots.words import Names, named, short

NAME, NUMBER, KEY = 11.0, 10.0, 9.0  # text heights
_PLATE = {"boxstyle": "round,pad=0.15,rounding_size=0.4", "facecolor": "white", "linewidth": 0}

Points = NDArray[np.float64]

MOST_UNITS, MOST_LAYERS = 20, 7  # beyond these, a graph is a thicket
MOST_LABELLED_UNITS, MOST_LABELLED_EDGES = 10, 24  # in one layer
LABEL = np.array([38.0, 15.0])  # room for one weight
RADIUS, LEAST_HEIGHT = 18.0, 220.0
ABOVE = 9.0  # from a unit's rim to the middle of its activation's label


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
    if not fits(state.architecture.sizes):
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
        self, ax: Axes | None, architecture: Architecture, inputs: Names, outputs: Names, levels: Sequence[Array] = ()
    ) -> None:
        self._architecture, self._levels = architecture, levels
        self._layout = layout = lay_out(architecture.sizes, bool(levels))
        sources = named("inputs", inputs, architecture.sizes[0], "x")
        targets = named("outputs", outputs, architecture.sizes[-1], "y")
        self._top = max(layer[0, 1] for layer in layout.units) + layout.radius
        self.ax = ax = canvas.drawing(ax, self._box(sources, targets))
        self._segments = np.concatenate([edges(*pair) for pair in itertools.pairwise(layout.units)])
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
        self._write_names(sources, targets)
        self._write_key(float(np.mean(ax.get_xlim())), -self._top - 36)

    def show(self, parameters: Array, largest: float | None = None) -> list[Artist]:
        """Returns what has changed. `largest` is the weight that gets the full width."""
        is_weight = self._architecture.is_weight()
        weights, biases = parameters[is_weight], parameters[~is_weight]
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
    def _note(self) -> str:
        if self._layout.labels:
            return "Width shows size. Biases are in the units" + (", outputs in bold." if self._levels else ".")
        return "Width shows size. " + ("Outputs run from purple to yellow." if self._levels else "Tints show biases.")

    def _box(self, inputs: list[str], outputs: list[str]) -> canvas.Box:
        """Limits that hold the units, the names at both ends, and the key."""
        before, after = (
            self._layout.radius + 6 + 1.1 * max(text_width(name, NAME) for name in names) for names in (inputs, outputs)
        )
        left, right = -max(before, 24), self._layout.units[-1][0, 0] + max(after, 44)
        middle, half = (left + right) / 2, max((right - left) / 2, 112, 0.55 * text_width(self._note, KEY)) + 8
        return middle - half, middle + half, -self._top - 62, self._top + (24 if self._levels else 10)

    def _write_names(self, inputs: list[str], outputs: list[str]) -> None:
        layout, architecture = self._layout, self._architecture
        for name, (x, y) in zip(inputs, layout.units[0], strict=True):
            self._write(x - layout.radius - 6, y, name, NAME, ha="right")
        for name, (x, y) in zip(outputs, layout.units[-1], strict=True):
            self._write(x + layout.radius + 6, y, name, NAME, ha="left")
        kinds = ["input", *(f"hidden, {name}" for name in architecture.hidden), f"output, {architecture.output}"]
        for kind, layer in zip(kinds, layout.units, strict=True):
            self._write(layer[0, 0], -self._top - 14, kind, NUMBER, color=MUTED)

    def _write_key(self, x: float, y: float) -> None:
        lines = [[(x + start, y), (x + start + 16, y)] for start in (-110, 6)]
        samples = ScaledLines(lines, color=[POSITIVE, NEGATIVE])
        samples.widths = 3
        self.ax.add_collection(samples, autolim=False)
        self._write(x - 89, y, "positive weight", KEY, ha="left", color=MUTED)
        self._write(x + 27, y, "negative weight", KEY, ha="left", color=MUTED)
        self._write(x, y - 14, self._note, KEY, color=MUTED)


@dataclass(frozen=True, eq=False)
class GraphLayout:
    radius: float
    units: list[Points]  # each layer's centers, (units, 2)
    labels: list[Points] | None  # for each layer of weights, (inputs × units, 2); None if there is no room


def fits(sizes: tuple[int, ...]) -> bool:
    """Whether a net is small enough to draw as a graph."""
    return max(sizes) <= MOST_UNITS and len(sizes) <= MOST_LAYERS


@functools.lru_cache(maxsize=32)
def lay_out(sizes: tuple[int, ...], activations: bool = False) -> GraphLayout:
    """With labels if they can be kept apart. `activations` leaves room for a number above each unit."""
    busiest = max(inputs * units for inputs, units in itertools.pairwise(sizes))
    best = GraphLayout(7.0, _centers(sizes, 125, 19 if max(sizes) > 10 else 28), None)
    if max(sizes) > MOST_LABELLED_UNITS or busiest > MOST_LABELLED_EDGES:
        return best
    # Set wide apart, two units' fans of edges do not mingle, as in the 1986 paper's figure.
    spreads = (1.25,) if 2 in sizes[1:-1] and sizes[0] > 3 else (0.0, 1.0, 1.25)
    least = np.inf
    for stretch, spread in itertools.product((1.0, 1.2, 1.45), spreads):
        pitch = (62 if activations else 48) * stretch
        units = _centers(sizes, (100 + 9 * min(busiest, 16)) * stretch, pitch, spread)
        taken = np.concatenate(units[1:]) + np.array([0, RADIUS + ABOVE]) if activations else np.empty((0, 2))
        placed = [_place_labels(left, right, taken) for left, right in itertools.pairwise(units)]
        cost = max(clutter for _, clutter in placed) + 0.3 * stretch + 0.02 * spread
        if cost < least:
            best, least = GraphLayout(RADIUS, units, [places for places, _ in placed]), cost
    return best


def _centers(sizes: tuple[int, ...], gap: float, pitch: float, spread: float = 0.0) -> list[Points]:
    """Each layer fills the height. Smaller ones span at least `spread` times the largest, which parts their fans."""
    most = max(sizes)
    pitch = max(pitch, LEAST_HEIGHT / most)
    layers = []
    for layer, units in enumerate(sizes):
        span = pitch * most * (units - 1) / units
        if 1 < units < most:
            span = max(span, spread * pitch * (most - 1))
        layers.append(np.column_stack([np.full(units, layer * gap), np.linspace(span / 2, -span / 2, units)]))
    return layers


def edges(left: Points, right: Points) -> Points:
    """(inputs × units, 2 ends, 2), ordered like the weights."""
    return np.stack([np.repeat(left, len(right), axis=0), np.tile(right, (len(left), 1))], axis=1)


def _touching(labels: Points, others: Points) -> NDArray[np.bool_]:
    return np.asarray(np.any(np.all(np.abs(labels[:, None] - others) < LABEL, axis=2), axis=1))


def _place_labels(left: Points, right: Points, taken: Points) -> tuple[Points, float]:
    """Slide each label along its edge to where it touches nothing and the fewest other edges run under it.

    Returns the places, and how cluttered they are: infinitely, if a label finds no free place.
    """
    ends = edges(left, right)
    gap = right[0, 0] - left[0, 0]
    clear = (RADIUS + LABEL[0] / 2 + 2) / gap
    along = np.linspace(clear, 1 - clear, 41)
    spots = ends[:, None, 0] + along[:, None] * (ends[:, None, 1] - ends[:, None, 0])  # (edge, along, 2)
    slopes = np.abs(ends[:, 1, 1] - ends[:, 0, 1]) / gap
    apart = np.abs(spots[:, None, :, 1] - spots[None, :, :, 1])  # (edge, other edge, along)
    reach = (LABEL[1] / 2 + 0.4 * LABEL[0] * slopes)[None, :, None]
    crossing = np.clip(1.2 - 0.6 * apart / reach, 0, 1).sum(axis=1) - 1  # its own edge does not count
    costs = crossing + 0.15 * np.abs(along - 0.5)
    # One column reads best, as it lists the weights in order.
    columns = np.flatnonzero(np.diff(np.sort(spots[:, :, 1], axis=0), axis=0).min(axis=0, initial=99) >= LABEL[1] + 1)
    if len(columns):
        best = columns[costs[:, columns].sum(axis=0).argmin()]
        if not _touching(spots[:, best], taken).any():
            return spots[:, best], 0.2 * float(crossing[:, best].mean())
    places = np.full((len(ends), 2), np.nan)
    clutter = 0.0
    for edge in np.argsort(-costs.min(axis=1), kind="stable"):  # the hardest first
        touching = _touching(spots[edge], np.concatenate([taken, places]))
        best = np.where(touching, np.inf, costs[edge]).argmin()
        places[edge] = spots[edge, best]
        clutter += np.inf if touching[best] else crossing[edge, best]
    return places, clutter / len(ends)
