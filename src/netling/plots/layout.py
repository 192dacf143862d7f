"""Where a graph's units, edges and numbers go. Lengths are in points.

Each layer is a column. With skip links, a column also has a lane for each earlier unit, whose output passes there on
a wire. So every edge joins neighboring columns, and none has to cross a unit.
"""

import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Architecture

Points = NDArray[np.float64]

MOST_UNITS, MOST_LAYERS = 20, 7  # beyond these, a graph is a thicket
MOST_LABELLED_UNITS, MOST_LABELLED_EDGES = 10, 24  # in one column
LABEL = np.array([38.0, 15.0])  # room for one weight
RADIUS, LEAST_HEIGHT = 18.0, 220.0
ABOVE = 9.0  # from a unit's rim to the middle of its activation's label


@dataclass(frozen=True, eq=False)
class GraphLayout:
    radius: float
    units: list[Points]  # each layer's centers, (units, 2)
    height: float  # from the lowest center or lane to the highest
    edges: list[Points]  # each one's corners, ordered like the weights
    wires: list[Points]  # the same, for the stretches that several edges share
    labels: list[Points] | None  # for each layer of weights, (inputs × units, 2); None if there is no room


def fits(architecture: Architecture) -> bool:
    """Whether a net is small enough to draw as a graph."""
    return max(_slots(architecture.sizes, architecture.skip)) <= MOST_UNITS and len(architecture.sizes) <= MOST_LAYERS


def _slots(sizes: tuple[int, ...], skip: bool) -> tuple[int, ...]:
    """How many units and lanes each column has."""
    return (*itertools.accumulate(sizes[:-1]), sizes[-1]) if skip else sizes


@functools.lru_cache(maxsize=32)
def lay_out(
    sizes: tuple[int, ...], activations: bool = False, skip: bool = False, most_labelled: int = MOST_LABELLED_EDGES
) -> GraphLayout:
    """With labels if they can be kept apart. `activations` leaves room for a number above each unit."""
    slots = _slots(sizes, skip)
    busiest = max(inputs * units for inputs, units in zip(slots, sizes[1:], strict=False))
    gap = 145 if skip else 125  # edges from the outermost lanes are steep
    best = _arrange(7.0, _columns(sizes, _centers(slots, gap, 19 if max(slots) > 10 else 28)), None)
    if max(slots) > MOST_LABELLED_UNITS or busiest > most_labelled:
        return best
    # Set wide apart, two units' fans of edges do not mingle, as in the 1986 paper's figure.
    spreads = (1.25,) if 2 in slots[1:-1] and sizes[0] > 3 else (0.0, 1.0, 1.25)
    least = np.inf
    for stretch, spread in itertools.product((1.0, 1.2, 1.45), spreads):
        pitch = (62 if activations else 48) * stretch
        columns = _columns(sizes, _centers(slots, (100 + 9 * min(busiest, 16)) * stretch, pitch, spread))
        above = np.concatenate([column.units for column in columns[1:]]) + np.array([0, RADIUS + ABOVE])
        taken = above if activations else np.empty((0, 2))
        placed = [_place_labels(left, right, taken) for left, right in itertools.pairwise(columns)]
        cost = max(clutter for _, clutter in placed) + 0.3 * stretch + 0.02 * spread
        if cost < least:
            best, least = _arrange(RADIUS, columns, [places for places, _ in placed]), cost
    return best


class _Column(NamedTuple):
    lanes: Points  # one for each slot of the column before, or none
    units: Points

    @property
    def slots(self) -> Points:
        """Ordered like the rows of the weights that read them."""
        return np.concatenate([self.lanes, self.units])


def _columns(sizes: tuple[int, ...], centers: list[Points]) -> list[_Column]:
    """The units take the middle. The lanes keep their order around them, so that no wires cross."""
    columns: list[_Column] = []
    for units, places in zip(sizes, centers, strict=True):
        first = (len(places) - units + 1) // 2
        middle = np.s_[first : first + units]
        lanes = np.delete(places, middle, axis=0)
        if len(lanes):
            lanes = lanes[np.argsort(np.argsort(-columns[-1].slots[:, 1]))]
        columns.append(_Column(lanes, places[middle]))
    return columns


def _arrange(radius: float, columns: list[_Column], labels: list[Points] | None) -> GraphLayout:
    edges = [edge for left, right in itertools.pairwise(columns) for edge in _edges(left, right)]
    wires = [wire for left, right in itertools.pairwise(columns) for wire in _wires(left, right)]
    if len(columns[-1].units) == 1:  # each of the last wires serves one edge, and so becomes part of it
        first = len(edges) - len(columns[-2].slots)
        for lane in reversed(range(len(columns[-2].lanes))):
            edges[first + lane] = np.vstack([wires.pop()[0], edges[first + lane]])
    height = 2 * max(column.slots[:, 1].max() for column in columns)
    return GraphLayout(radius, [column.units for column in columns], height, edges, wires, labels)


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


def _edges(left: _Column, right: _Column) -> Points:
    """(inputs × units, 2 ends, 2), ordered like the weights."""
    starts, ends = left.slots, right.units
    return np.stack([np.repeat(starts, len(ends), axis=0), np.tile(ends, (len(starts), 1))], axis=1)


def _wires(left: _Column, right: _Column) -> Points:
    return np.stack([left.slots[: len(right.lanes)], right.lanes], axis=1)


def _touching(labels: Points, others: Points) -> NDArray[np.bool_]:
    return np.asarray(np.any(np.all(np.abs(labels[:, None] - others) < LABEL, axis=2), axis=1))


def _place_labels(left: _Column, right: _Column, taken: Points) -> tuple[Points, float]:
    """Slide each label along its edge to where it touches no label or wire, and the fewest other edges run under it.

    Returns the places, and how cluttered they are: infinitely, if a label finds no free place.
    """
    ends = _edges(left, right)
    gap = right.units[0, 0] - left.units[0, 0]
    clear = (RADIUS + LABEL[0] / 2 + 2) / gap
    along = np.linspace(clear, 1 - clear, 41)
    spots = ends[:, None, 0] + along[:, None] * (ends[:, None, 1] - ends[:, None, 0])  # (edge, along, 2)
    slopes = np.abs(ends[:, 1, 1] - ends[:, 0, 1]) / gap
    apart = np.abs(spots[:, None, :, 1] - spots[None, :, :, 1])  # (edge, other edge, along)
    reach = (LABEL[1] / 2 + 0.4 * LABEL[0] * slopes)[None, :, None]
    crossing = np.clip(1.2 - 0.6 * apart / reach, 0, 1).sum(axis=1) - 1  # its own edge does not count
    for start, stop in _wires(left, right)[:, :, 1]:
        room = LABEL[1] / 2 + LABEL[0] / 2 * abs(stop - start) / gap
        crossing[np.abs(spots[:, :, 1] - (start + along * (stop - start))) < room] = np.inf
    costs = crossing + 0.15 * np.abs(along - 0.5)
    # One column reads best, as it lists the weights in order.
    columns = np.flatnonzero(np.diff(np.sort(spots[:, :, 1], axis=0), axis=0).min(axis=0, initial=99) >= LABEL[1] + 1)
    if len(columns):
        best = columns[costs[:, columns].sum(axis=0).argmin()]
        if np.isfinite(costs[:, best]).all() and not _touching(spots[:, best], taken).any():
            return spots[:, best], 0.2 * float(crossing[:, best].mean())
    places = np.full((len(ends), 2), np.nan)
    clutter = 0.0
    for edge in np.argsort(-costs.min(axis=1), kind="stable"):  # the hardest first
        touching = _touching(spots[edge], np.concatenate([taken, places]))
        best = np.where(touching, np.inf, costs[edge]).argmin()
        places[edge] = spots[edge, best]
        clutter += np.inf if touching[best] else crossing[edge, best]
    return places, clutter / len(ends)
