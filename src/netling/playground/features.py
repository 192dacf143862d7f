"""The net's inputs: the columns, and the extra features made from them. Table models use the same blocks."""

import itertools
import math
from collections.abc import Collection, Sequence

import numpy as np

from netling.errors import NetlingError, one_of
from netling.playground import limits
from netling.tables.features.blocks import Block, Gaps, OneHot, Products, Waves
from netling.tables.slots import Slot

EXTRAS = ("squares", "products", "sines")


def with_extras(
    plain: Sequence[Block], slots: Sequence[Slot], extras: Collection[str], frequency: int
) -> tuple[Block, ...]:
    _check_count(plain, "Keep fewer columns, or use netling train.")
    numbers = np.array([place for place, slot in enumerate(slots) if slot.kind != "category"], int)
    ones = np.ones(len(numbers), np.float32)
    on_offer = {
        "squares": Products(numbers, numbers),
        "products": Products(*np.array(list(itertools.combinations(numbers, 2))).reshape(-1, 2).T),
        "sines": Waves(numbers, ones * (2 * math.pi / frequency), 0 * ones),
    }
    blocks = [*plain, *(on_offer[one_of("Each extra feature", name, EXTRAS)] for name in extras)]
    _check_count(blocks, "Turn off an extra feature, or leave out some columns.")
    return tuple(block for block in blocks if len(block))


def _check_count(blocks: Sequence[Block], remedy: str) -> None:
    if (count := sum(map(len, blocks))) > limits.FEATURES:
        raise NetlingError(f"The net would need {count:,} inputs; the playground takes {limits.FEATURES}. {remedy}")


def feature_names(slots: Sequence[Slot], blocks: Sequence[Block]) -> list[str]:
    return [_name(slots, block, feature) for block in blocks for feature in range(len(block))]


def _name(slots: Sequence[Slot], block: Block, feature: int) -> str:
    slot = slots[int(block.slots[feature])]
    match block:
        case OneHot():
            return f"{slot.name} = {slot.categories[int(block.category[feature])]}"
        case Gaps():
            return f"{slot.name} missing"
        case Products():
            other = slots[block.others[feature]]
            return f"{slot.name}²" if other is slot else f"{slot.name}·{other.name}"
        case Waves() if slot.kind == "date":
            days = float(block.period[feature]) * slot.scale
            return f"{'cos' if block.phase[feature] else 'sin'} {slot.name}, {days:.3g} days"
        case Waves():
            frequency = round(2 * math.pi / float(block.period[feature]))
            return f"sin {frequency if frequency > 1 else ''}{slot.name}"
    return slot.name
