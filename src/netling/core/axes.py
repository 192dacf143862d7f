"""An input as the axis of a picture. This needs no Matplotlib, so the playground can use it in a browser."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.captions import amount, distinct
from netling.core.model import Slot
from netling.core.words import counted

MOST_CATEGORIES = 16  # along an axis; a slot lists the most frequent first


@dataclass(frozen=True)
class Input:
    """One input. The values of one with categories are places in that list."""

    name: str
    low: float
    high: float
    typical: float  # NaN if that is a gap
    categories: tuple[str, ...] = ()
    origin: str = ""  # of a date, whose values are the days since then

    def span(self) -> tuple[float, float]:
        """The ends of its axis, with room for the outermost cases."""
        margin = 0.5 if self.categories else 0.08 * (self.high - self.low) or max(0.5, 0.1 * abs(self.low))
        return self.low - margin, self.high + margin

    def steps(self, count: int) -> NDArray[Any]:
        """The middles of equal cells across its axis: so many, or one for each category on it."""
        if self.categories:
            return np.arange(self.high + 1)
        return np.linspace(*self.span(), 2 * count + 1)[1::2]

    def share(self, values: NDArray[Any]) -> NDArray[Any]:
        """From 0 at one end of its axis to 1 at the other."""
        low, high = self.span()
        return np.asarray((values - low) / (high - low))

    def spell(self, value: float) -> str:
        if not math.isfinite(value):
            return "missing"
        if self.origin:
            return str(np.datetime64(self.origin) + np.timedelta64(math.floor(value), "D"))
        return self.categories[int(value)] if self.categories else amount(value)


def slot_inputs(slots: Sequence[Slot], rows: NDArray[Any], made_up: bool = False) -> list[Input]:
    """The inputs of a table model, with typical values from these rows, of which there may be none.

    If they are `made_up` to be like those of training, the slots know the medians better.
    """
    names = distinct(slot.name for slot in slots)
    return [_slot_input(*each, made_up) for each in zip(names, slots, rows.T, strict=True)]


def _slot_input(name: str, slot: Slot, values: NDArray[Any], made_up: bool) -> Input:
    """A gap is typical where it is commoner than any one category, or than all numbers together."""
    known = values[np.isfinite(values)]
    gaps = len(values) - len(known)
    if slot.kind == "category":
        counts = np.bincount(known.astype(np.intp), minlength=1)
        commonest = math.nan if gaps > counts.max() else int(counts.argmax())
        last = min(len(slot.categories), MOST_CATEGORIES) - 1
        return Input(name, 0, last, commonest, tuple(distinct(slot.categories)))
    median = slot.center if made_up or not len(known) else float(np.median(known))
    return Input(name, slot.low, slot.high, math.nan if gaps > len(known) else median, origin=slot.origin)


def not_drawn(axes: Sequence[Input], positions: NDArray[Any]) -> str:
    """A sentence on the rows that have no place on these axes, or nothing. `positions` is (rows, axes)."""
    reasons, left = [], positions
    for place, axis in enumerate(axes):
        values = left[:, place]
        gaps = np.isnan(values)
        rare = values > (axis.high if axis.categories else np.inf)
        if gaps.any():
            reasons.append(
                f"{counted(int(gaps.sum()), 'row')} with no {'known ' if axis.categories else ''}{axis.name}"
            )
        if rare.any():
            kinds = len(np.unique(values[rare]))
            categories = "the rarest category" if kinds == 1 else f"the {kinds:,} rarest categories"
            reasons.append(f"{counted(int(rare.sum()), 'row')} in {categories} of {axis.name}")
        left = left[~(gaps | rare)]  # each row is counted once
    return f"Not drawn: {'; '.join(reasons)}." if reasons else ""
