"""The net's inputs: the columns, and the extra features made from them. Table models use the same blocks."""

import itertools
import math
from collections.abc import Collection, Sequence

import numpy as np

from netling.core.model import Slot
from netling.errors import NetlingError, one_of
from netling.playground import limits
from netling.tables.features.blocks import Block, Products, Waves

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
