"""The powers of ten at which an integer header takes and gives values, and where its inputs saturate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from netling.core.architecture import Array64
from netling.core.model import MANY_DECIMALS, Interface, Slot
from netling.export.integer.arithmetic import GREATEST, MISSING, Integers
from netling.export.integer.fixed import BITS, FULL_ROOM, ROOM

REACH = 16  # a number saturates at so many times its farthest training value from the center, or later
NET_REACH = 1000  # the same for a plain net, whose ranges may be those of a sample
FUTURE = 3650  # days after the training dates
INPUT_STEPS, OUTPUT_STEPS = 1000, 2000  # at least so many to a standard deviation
# Where the nets learn logarithms, low targets are 100 times the shift, and the highest answer 100 times the largest.
LOW_TARGETS = 100  # shifts
LOW_STEPS = (400, 10_000)  # to such a target: enough, and plenty
LEAST_REACH = 1 / 25  # of the highest answer
LIMITED_POWERS = (4, 6)  # of outputs that have limits, such as probabilities


@dataclass(frozen=True, eq=False)
class Scales:
    """An input or output is round(value × 10 ** power). An input saturates at center ± (ROOM >> shift)."""

    input_powers: Integers
    centers: Integers
    shifts: Integers
    output_powers: Integers

    @classmethod
    def of(cls, interface: Interface, slots: Sequence[Slot], answers: Array64) -> Self:
        """`answers` are those for made-up rows."""
        reach = REACH if interface.is_table else NET_REACH
        inputs = np.array([_input(slot, reach) for slot in slots], np.int64).reshape(-1, 3)
        if interface.limits:
            outputs = [_limited_power(interface)] * interface.outputs
        else:
            spreads = np.abs(interface.scaling.get("usual_spread", np.zeros(interface.outputs)))
            outputs = [_output_power(column, spread) for column, spread in zip(answers.T, spreads, strict=True)]
            for place in np.flatnonzero(log_shifts(interface)):
                shift, highest = (interface.scaling[name][place] for name in ("shift", "highest"))
                outputs[place] = _proportional_power(shift, highest, spreads[place])
        return cls(inputs[:, 0], inputs[:, 1], inputs[:, 2], np.array(outputs))

    @property
    def inputs(self) -> list[float]:
        return [10**power for power in self.input_powers.tolist()]

    @property
    def outputs(self) -> list[float]:
        return [10**power for power in self.output_powers.tolist()]

    @property
    def limits(self) -> tuple[Integers, Integers]:
        return self.centers - (ROOM >> self.shifts), self.centers + (ROOM >> self.shifts)

    def encode(self, rows: Array64) -> Integers:
        with np.errstate(over="ignore"):
            scaled = np.rint(rows.astype(np.float64) * 10.0**self.input_powers).clip(-GREATEST, GREATEST)
        return np.where(np.isnan(rows), MISSING, scaled).astype(np.int64)

    def decode(self, outputs: Integers) -> Array64:
        return np.asarray(outputs / 10.0**self.output_powers)


def log_shifts(interface: Interface) -> Array64:
    """Above 0 for the outputs that are learned as logarithms."""
    return interface.scaling.get("shift", np.zeros(interface.outputs))


def _input(slot: Slot, reach: float) -> tuple[int, int, int]:
    """Its power, center and shift. The center stands for a gap, which then is 0 inside the header."""
    center = slot.center + slot.fill * slot.scale
    farthest = max(slot.high - center, center - slot.low, slot.scale, len(slot.categories))
    radius = reach * farthest
    if slot.kind == "date":
        radius = farthest + max(farthest, min(FUTURE, 1000 * farthest))

    def finest(radius: float) -> int:
        return math.floor(math.log10(min(ROOM / radius, GREATEST / (abs(center) + radius))))

    enough = math.ceil(math.log10(INPUT_STEPS / slot.scale))
    if (slot.kind == "category" or slot.decimals == 0) and farthest <= ROOM and max(-slot.low, slot.high) <= GREATEST:
        power = 0
    elif slot.decimals is not None and slot.decimals < MANY_DECIMALS:
        power = min(max(slot.decimals, min(enough, finest(radius))), finest(farthest))
    else:  # where outliers leave no room for both, fine steps come before a wide reach
        power = max(finest(radius), min(enough + 1, finest(farthest)))  # one more, as its values will be rounded
    shift = int(np.clip(math.floor(math.log2(ROOM / (radius * 10.0**power))), 0, BITS - 1))
    farthest_center = GREATEST - (ROOM >> shift)
    return power, int(np.clip(round(center * 10.0**power), -farthest_center, farthest_center)), shift


def _limited_power(interface: Interface) -> int:
    """Finer for a threshold close to 0 or 1."""
    level = interface.threshold.level if interface.threshold else 0.5
    return int(np.clip(2 - math.floor(math.log10(max(min(level, 1 - level), 1e-9))), *LIMITED_POWERS))


def _proportional_power(shift: float, highest: float, spread: float) -> int:
    """For a target that spans powers of ten. Where int32 has no room for both, fine steps come before a wide reach."""
    enough, plenty = (math.ceil(math.log10(steps / (LOW_TARGETS * shift))) for steps in LOW_STEPS)
    plenty = max(plenty, math.ceil(math.log10(OUTPUT_STEPS / (spread or shift))))
    whole, least = (math.floor(math.log10(FULL_ROOM / reach)) for reach in (highest, LEAST_REACH * highest))
    return min(plenty, max(whole, min(enough, least)))


def _output_power(answers: Array64, spread: float) -> int:
    """Fine enough for the usual answers, as far as the largest then fit with room to spare.

    `spread` is that of a table's target, or else 0.
    """
    size, span = float(np.abs(answers).max()), max(float(np.ptp(answers)), spread)
    spread = spread or float(np.subtract(*np.quantile(answers, [0.84, 0.16]))) / 2 or span or size or 1
    wanted = math.ceil(math.log10(OUTPUT_STEPS / spread))
    room = min(GREATEST / 2 / (size or 1), 2**20 / (span or size * 1e-9 or 1))
    return min(max(wanted, 0), math.floor(math.log10(room)))
