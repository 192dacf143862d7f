"""The one or two axes along which a page shows the data and the net's answers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array, Array64
from netling.core.axes import Input, not_drawn, slot_inputs
from netling.core.words import counted
from netling.playground.data import Data

Numbers = NDArray[Any]

CELLS, TILE_CELLS = 120, 30  # along each axis of the large picture, and of a unit's small one
ROUGH_CELLS = 48  # of the large picture while NumPy trains
MOST_DRAWN = 3000  # rows
TARGET = "target"  # as the upright axis: draw the answer as a curve


@dataclass(frozen=True)
class Axis:
    input: Input
    places: tuple[int, ...]  # one slot, or several that hold the bits of a number

    def position(self, rows: Array64) -> Numbers:
        if len(self.places) == 1:
            return rows[:, self.places[0]]
        return np.asarray((rows[:, self.places] > 0.5) @ 2.0 ** np.arange(len(self.places))[::-1])

    def values(self, positions: Numbers) -> Numbers:
        """The inverse of `position`: (positions, places)."""
        if len(self.places) == 1:
            return positions[:, None]
        return np.asarray(positions.astype(int)[:, None] >> np.arange(len(self.places))[::-1] & 1)


def axes_of(data: Data, bits: bool) -> dict[str, Axis]:
    """All that can be chosen, the default pair first. Added points do not move them."""
    original = data.rows[data.original]
    axes = {}
    if bits and original.shape[1] == 6:
        # All 64 patterns as a board. With the second half read backwards, the symmetric ones form its diagonal.
        patterns = tuple(f"{number:03b}" for number in range(8))
        axes["left"] = Axis(Input("x1 x2 x3", 0, 7, 0, patterns), (0, 1, 2))
        axes["right"] = Axis(Input("x6 x5 x4", 0, 7, 0, patterns), (5, 4, 3))
    for place, given in enumerate(slot_inputs(data.slots, original)):
        known = original[:, place][np.isfinite(original[:, place])]
        if not given.categories and len(known):
            low, high = (min(known.min(), -0.15), max(known.max(), 1.15)) if bits else (known.min(), known.max())
            typical = given.typical if np.isnan(given.typical) else np.sort(known)[len(known) // 2]
            given = replace(given, low=float(low), high=float(high), typical=float(typical))
        axes[str(place)] = Axis(given, (place,))
    return axes


def choose_axes(data: Data, axes: dict[str, Axis], wanted: tuple[str, str]) -> tuple[str, str]:
    """The wanted pair, as far as this data has it. Otherwise the inputs that say most about the target."""
    ranked = list(axes)
    if data.of_file and len(axes) > 2:
        ranked.sort(
            key=lambda key: (bool(axes[key].input.categories or axes[key].input.origin), -_explained(data, axes[key]))
        )
    across = wanted[0] if wanted[0] in axes else next(key for key in ranked if key != wanted[1] or len(ranked) == 1)
    others = [key for key in ranked if not set(axes[key].places) & set(axes[across].places)]
    return across, wanted[1] if wanted[1] in (*others, TARGET) else next(iter(others), TARGET)


def _explained(data: Data, axis: Axis) -> float:
    """The variance of the targets between eight bins of this input."""
    fill = axis.input.typical if np.isfinite(axis.input.typical) else (axis.input.low + axis.input.high) / 2
    values = np.nan_to_num(axis.position(data.rows[: data.training]), nan=fill)
    bins = np.searchsorted(np.quantile(values, np.arange(1, 8) / 8), values)
    deviations = data.y - data.y.mean(axis=0)
    return sum(float((deviations[bins == n].sum(axis=0) ** 2).sum() / (bins == n).sum()) for n in np.unique(bins))


class Plane:
    """Inputs that are not on an axis are held at their typical values, or at the values of the selected row."""

    def __init__(self, data: Data, bits: bool, wanted: tuple[str, str], selected: int | None = None) -> None:
        self.data = data
        self.bits = bits
        self.wanted = wanted
        self.selected = selected
        self.choices = axes_of(data, bits)
        self.keys = choose_axes(data, self.choices, wanted)
        self.axes = [self.choices[key] for key in self.keys if key != TARGET]
        self._inputs = [self.choices[str(place)].input for place in range(data.rows.shape[1])]
        self._held = np.array([given.typical for given in self._inputs]) if selected is None else data.rows[selected]
        self._grids: dict[int, Array] = {}
        self.positions = np.column_stack([axis.position(data.rows) for axis in self.axes])

    def features(self, grid: Numbers) -> Array:
        """What the net sees at these places, (places, axes)."""
        rows = np.tile(self._held, (len(grid), 1)).astype(float)
        for axis, positions in zip(self.axes, grid.T, strict=True):
            rows[:, axis.places] = axis.values(positions)
        return self.data.features(rows)

    def cells(self, most: int) -> list[int]:
        return [len(axis.input.steps(most)) for axis in self.axes]

    def grid(self, cells: int) -> Array:
        """What the net sees in each cell, across first."""
        if cells not in self._grids:
            steps = np.meshgrid(*(axis.input.steps(cells) for axis in self.axes))
            self._grids[cells] = self.features(np.column_stack([values.ravel() for values in steps]))
        return self._grids[cells]

    @cached_property
    def _placed(self) -> Numbers:
        """The rows that have a place on the axes."""
        ends = np.array([axis.input.span() for axis in self.axes]).T
        return np.flatnonzero(((self.positions >= ends[0]) & (self.positions <= ends[1])).all(axis=1))

    @cached_property
    def shown(self) -> Numbers:
        """The rows that are drawn: of very many, an even sample and the added ones."""
        rows = self._placed
        return np.union1d(rows[:: 1 + len(rows) // MOST_DRAWN], np.setdiff1d(rows, self.data.original))

    @property
    def not_shown(self) -> str:
        """In words, or nothing."""
        sentences = [not_drawn([axis.input for axis in self.axes], self.positions)]
        if beyond := self.data.added - len(np.setdiff1d(self._placed, self.data.original)):
            sentences.append(f"Beyond the axes: {counted(beyond, 'added point')}.")
        if len(self.shown) < len(self._placed):
            sentences.append(f"A sample of {len(self.shown):,} rows is drawn.")
        return " ".join(filter(None, sentences))

    def spell(self, row: Array64, places: list[int]) -> list[str]:
        return [f"{given.name} = {given.spell(row[at])}" for at, given in enumerate(self._inputs) if at in places]

    @property
    def held(self) -> list[str]:
        moving = {place for axis in self.axes for place in axis.places}
        return self.spell(self._held, [place for place in range(len(self._held)) if place not in moving])
