"""What a table model's nets see. Each block makes some features from some slots.

A block gets `values`, the (rows, slots) standardized slots with their gaps filled, and `absent`, which is 1
where there was a gap. Its arrays have an entry for each feature it makes, unless marked.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import Field, dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array, Array64
from netling.core.model import Slot
from netling.engine import can_compile, conjunctions
from netling.equations import Values

Places = NDArray[np.int64]
TERMS = 4  # the most conditions in a conjunction
EVERYWHERE = 1e7  # beyond any standardized value: the threshold that parts the gaps from all the rest


def dtype_of(field: Field[Any]) -> type:
    """Of one of a block's arrays."""
    return np.int64 if field.type is Places else np.float64 if field.type is Array64 else np.float32


@dataclass(frozen=True, eq=False)
class Block:
    tag: ClassVar[str]  # its name in model files
    suffix: ClassVar[str] = ""  # follows the slot's name in those of its features
    slots: Places

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, np.asarray(getattr(self, field.name), dtype_of(field)))

    def __len__(self) -> int:
        return len(self.slots)

    def __call__(self, values: Values, absent: Values) -> Values:
        raise NotImplementedError

    def compiled(self, values: Array, absent: Array) -> Array | None:
        """The same for any number of rows at once, if there is a kernel for it."""
        return None

    def names(self, slots: Sequence[Slot]) -> list[str]:
        """What to call each feature, given all the model's slots."""
        return [self._name(slots[place], feature) for feature, place in enumerate(self.slots)]

    def _name(self, slot: Slot, feature: int) -> str:
        return slot.name + self.suffix

    def fits(self, slots: int) -> bool:
        """Whether the arrays agree with each other, and point at no slot beyond this many."""
        places = [getattr(self, field.name) for field in fields(self) if field.type is Places]
        inside = all(((each >= 0) & (each < slots)).all() for each in places)
        return inside and all(array.shape == (len(self.slots),) for array in vars(self).values())


class Plain(Block):
    """The value itself."""

    tag = "plain"

    def __call__(self, values: Values, absent: Values) -> Values:
        return values[:, self.slots]


@dataclass(frozen=True, eq=False)
class Softened(Block):
    """The value, bent so that it stays within ±limit and no outlier can swamp the rest."""

    tag = "softened"
    limit: Array

    def __call__(self, values: Values, absent: Values) -> Values:
        value = values[:, self.slots]
        return value / np.sqrt(1 + value * value * (1 / (self.limit * self.limit)))


@dataclass(frozen=True, eq=False)
class Ramps(Block):
    """Rises from −height to +height as the value crosses one bin, which lets a net draw sharp thresholds."""

    tag = "ramps"
    suffix = " (ramps)"
    middle: Array
    slope: Array
    height: Array

    def __call__(self, values: Values, absent: Values) -> Values:
        return np.minimum(np.maximum((values[:, self.slots] - self.middle) * self.slope, -self.height), self.height)


@dataclass(frozen=True, eq=False)
class Waves(Block):
    """sin(2π (value / period + phase)), for the hour, the weekday and the season of a date."""

    tag = "waves"
    period: Array
    phase: Array

    def __call__(self, values: Values, absent: Values) -> Values:
        turns = values[:, self.slots] / self.period + self.phase
        return np.sin((turns - np.floor(turns)) * np.float32(2 * np.pi)) * (1 - absent[:, self.slots])

    def _name(self, slot: Slot, feature: int) -> str:
        wave, period = "cos" if self.phase[feature] else "sin", float(self.period[feature])
        if slot.kind == "date":
            return f"{wave} {slot.name}, {period * slot.scale:.3g} days"
        frequency = round(2 * math.pi / period)
        return f"{wave} {frequency if frequency > 1 else ''}{slot.name}"


@dataclass(frozen=True, eq=False)
class Products(Block):
    """One value times another, or times itself."""

    tag = "products"
    others: Places

    def __call__(self, values: Values, absent: Values) -> Values:
        return values[:, self.slots] * values[:, self.others]

    def names(self, slots: Sequence[Slot]) -> list[str]:
        pairs = [(slots[one].name, slots[other].name) for one, other in zip(self.slots, self.others, strict=True)]
        return [f"{one}²" if one == other else f"{one}·{other}" for one, other in pairs]


class Gaps(Block):
    """1 where the value was missing."""

    tag = "gaps"
    suffix = " missing"

    def __call__(self, values: Values, absent: Values) -> Values:
        return absent[:, self.slots]


@dataclass(frozen=True, eq=False)
class OneHot(Block):
    """1 where a slot holds a certain category."""

    tag = "matches"
    category: Array

    def __call__(self, values: Values, absent: Values) -> Values:
        return np.where(values[:, self.slots] == self.category, np.float32(1), np.float32(0))

    def _name(self, slot: Slot, feature: int) -> str:
        return f"{slot.name} = {_category_name(slot, float(self.category[feature]))}"


@dataclass(frozen=True, eq=False)
class TargetEncoding(Block):
    """A number kept for each category, for columns with too many categories to give each a feature."""

    tag = "lookup"
    suffix = " (target mean)"
    first: Array  # where in the table a feature's entries start: first that of a gap, then one per category
    last: Array
    table: Array  # all features' entries, end to end

    @classmethod
    def of(cls, slots: Sequence[int], tables: Sequence[NDArray[Any]]) -> Self:
        """From each feature's slot and entries."""
        sizes = np.array([len(table) for table in tables])
        ends = sizes.cumsum()
        return cls(np.array(slots), ends - sizes, ends - 1, np.concatenate(tables))

    def __call__(self, values: Values, absent: Values) -> Values:
        place = values[:, self.slots] + 1 + self.first
        known = np.where(place > self.last, self.first, np.maximum(place, self.first))
        return np.take_along_axis(self.table[None], known.astype(np.int64), axis=1)  # np.take cannot be exported

    def fits(self, slots: int) -> bool:
        inside = all(((each >= 0) & (each < len(self.table))).all() for each in (self.first, self.last))
        return Block(self.slots).fits(slots) and inside and self.first.shape == self.last.shape == self.slots.shape


@dataclass(frozen=True, eq=False)
class Conjunctions(Block):
    """Units that are 1 where a few conditions all hold: a hidden layer whose units each read a few slots.

    A condition is a ramp from 0 to 1, so a unit never jumps. But for `terms`, the arrays have an entry for each.
    """

    tag = "conjunctions"
    middle: Array  # a threshold, or a category
    slope: Array  # below 0 for "less than" and "is not"
    is_category: Array
    at_gap: Array  # whether it holds for a missing value
    terms: Places  # each unit's first condition, then each one's second, and so on. A short unit repeats one

    def __len__(self) -> int:
        return len(self.terms) // TERMS

    def __call__(self, values: Values, absent: Values) -> Values:
        beyond = values[:, self.slots] - self.middle
        if self.is_category.any():
            beyond = np.where(self.is_category > 0, 0.5 - np.abs(beyond), beyond)
        holds = np.minimum(np.maximum(beyond * self.slope + 0.5, 0), 1)
        holds = np.where(absent[:, self.slots] > 0, self.at_gap, holds)
        return functools.reduce(np.minimum, (holds[:, each] for each in self.terms.reshape(TERMS, -1)))

    def compiled(self, values: Array, absent: Array) -> Array | None:
        return conjunctions(values, absent, len(self), **vars(self)) if len(values) and can_compile() else None

    def names(self, slots: Sequence[Slot]) -> list[str]:
        conditions = [self._name(slots[place], condition) for condition, place in enumerate(self.slots)]
        units = self.terms.reshape(TERMS, -1).T.tolist()
        return [" and ".join(conditions[term] for term in dict.fromkeys(terms)) for terms in units]

    def _name(self, slot: Slot, feature: int) -> str:
        middle, rising = float(self.middle[feature]), self.slope[feature] > 0
        if self.is_category[feature]:
            return f"{slot.name} {'=' if rising else '≠'} {_category_name(slot, middle)}"
        if abs(middle) >= EVERYWHERE:
            return f"{slot.name} {'missing' if self.at_gap[feature] else 'not missing'}"
        return f"{slot.name} {'>' if rising else '<'} {slot.center + slot.scale * middle:.4g}"

    def fits(self, slots: int) -> bool:
        alike = all(array.shape == self.slots.shape for name, array in vars(self).items() if name != "terms")
        known = len(self.terms) % TERMS == 0 and ((self.terms >= 0) & (self.terms < len(self.slots))).all()
        return bool(Block(self.slots).fits(slots) and alike and known)


def _category_name(slot: Slot, category: float) -> str:
    known = 0 <= category < len(slot.categories)  # a model file may say anything
    return slot.categories[int(category)] if known else "missing" if category == -1 else f"{category:g}"


BLOCKS: dict[str, Any] = {
    block.tag: block for block in (Plain, Softened, Ramps, Waves, Products, Gaps, OneHot, TargetEncoding, Conjunctions)
}


def feature_names(blocks: Sequence[Block], slots: Sequence[Slot]) -> list[str]:
    return [name for block in blocks for name in block.names(slots)]
