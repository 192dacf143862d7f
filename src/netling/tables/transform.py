"""The scale on which a model's nets learn amounts: perhaps their logarithms, and perhaps less a trend in time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from netling.core.architecture import Array64
from netling.equations import Values
from netling.tables.features.blocks import Block
from netling.tables.number_blocks import Curve, Labels

HIGHEST_CEILING = 80  # float32 ends at e⁸⁸


@dataclass(frozen=True, eq=False)
class Transform:
    """The arrays have an entry for each target."""

    shifts: Array64  # above 0 where the nets learn log(1 + target / shift), and otherwise 0
    ceilings: Array64  # where those logarithms stop, so that no input makes an answer overflow
    slopes: Array64  # what a target or its logarithm gains for each unit of the standardized `clock`
    clock: int = 0  # a slot
    extra_slopes: tuple[Block, ...] = ()  # for each of a few slots: what a row's category or number adds to each slope
    levels: tuple[Block, ...] = ()  # and what it adds to the trend itself

    @property
    def places(self) -> list[int]:
        """Of the slots that the trend reads, in order. Empty if there is no trend."""
        if not (self.extra_slopes or self.slopes.any()):
            return []
        return sorted({self.clock, *(int(block.slots[0]) for block in self.extra_slopes + self.levels)})

    def among(self, places: ArrayLike) -> Self:
        """For rows that have only these slots, which are in order and include the trend's."""
        extras, levels = (
            tuple(replace(block, slots=np.searchsorted(places, block.slots)) for block in blocks)
            for blocks in (self.extra_slopes, self.levels)
        )
        return replace(self, clock=int(np.equal(places, self.clock).argmax()), extra_slopes=extras, levels=levels)

    @property
    def labels(self) -> dict[int, Array64]:
        """For each slot of numbers that the trend tells apart one by one: those numbers."""
        blocks = self.extra_slopes + self.levels
        return {int(block.slots[0]): block.numbers for block in blocks if isinstance(block, Labels)}

    def trend(self, rows: Values, values: Values, absent: Values) -> Values | None:
        """(rows, targets), from the slots and what `standardize` makes of them."""
        if not self.places:
            return None

        def part(block: Block) -> Values:
            return block(rows if isinstance(block, Labels | Curve) else values, absent)

        slopes = sum(map(part, self.extra_slopes), self.slopes)
        return sum(map(part, self.levels), slopes * values[:, [self.clock]])

    def apply(self, answers: Array64, trend: Array64 | None = None) -> Array64:
        """From the user's targets to those of the nets."""
        logarithms = self.to_logarithms(answers)
        return np.asarray(logarithms if trend is None else logarithms - trend)

    def undo(self, answers: Values, trend: Values | None = None) -> Values:
        return self.from_logarithms(answers if trend is None else answers + trend)

    def to_logarithms(self, answers: Values) -> Values:
        """For the targets that are learned so; the others stay as they are."""
        if not self.shifts.any():
            return answers
        logarithms = np.log1p(np.maximum(answers, 0) / self._units)
        return logarithms if self.shifts.all() else np.where(self.shifts > 0, logarithms, answers)

    def from_logarithms(self, answers: Values) -> Values:
        if not self.shifts.any():
            return answers
        grown = (np.exp(np.minimum(answers, self.ceilings)) - 1) * self._units
        return grown if self.shifts.all() else np.where(self.shifts > 0, grown, answers)

    @property
    def limits(self) -> dict[str, Array64]:
        """In the targets' units, and 0 for one without logarithms. Between the two, errors are in proportion."""
        return {"shift": self.shifts, "highest": np.expm1(self.ceilings) * self.shifts} if self.shifts.any() else {}

    @property
    def _units(self) -> Array64:
        return np.where(self.shifts > 0, self.shifts, 1)
