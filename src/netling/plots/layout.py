"""Where a graph's units and labels go. Lengths are in points, at the picture's natural size."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]

MOST_UNITS, MOST_LAYERS = 20, 7  # beyond these, a graph is a thicket
MOST_LABELLED_UNITS, MOST_LABELLED_EDGES = 10, 24  # in one layer
LABEL = np.array([38.0, 15.0])  # room for one weight
RADIUS, LEAST_HEIGHT = 18.0, 220.0
ABOVE = 9.0  # from a unit's rim to the middle of its activation's label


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
