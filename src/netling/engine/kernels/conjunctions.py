"""The features of `tables.features.blocks.Conjunctions`, for a strip of rows at a time. Lanes are rows."""

from typing import Any

import numpy as np

from netling.engine.simd.compiling import routine
from netling.engine.simd.pointers import Doubles, Floats, Ints
from netling.engine.simd.primitives import inline
from netling.engine.simd.records import Record

STRIP = 32  # rows


class Conditions(Record):
    """The arrays are the block's."""

    count: int
    units: int
    slots: Ints
    middle: Floats
    slope: Floats
    is_category: Floats
    at_gap: Floats
    terms: Ints


@inline
def _strip(block: Conditions, values: Any, absent: Any, rows: int, first: int, holds: Any, out: Any) -> None:
    count = min(STRIP, rows - first)
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    for condition in range(block.count):
        column = block.slots[condition] * rows + first
        value, gap, own = values + column, absent + column, holds + condition * STRIP
        middle, slope, at_gap = block.middle[condition], block.slope[condition], block.at_gap[condition]
        is_category = block.is_category[condition] > 0
        for row in range(count):
            beyond = value[row] - middle
            ramp = (half - abs(beyond) if is_category else beyond) * slope + half
            ramp = ramp if ramp > zero else zero
            own[row] = at_gap if gap[row] > 0 else ramp if ramp < one else one
    terms, units = block.terms, block.units
    least = holds + block.count * STRIP
    for unit in range(units):
        a, b = holds + terms[unit] * STRIP, holds + terms[units + unit] * STRIP
        c, d = holds + terms[2 * units + unit] * STRIP, holds + terms[3 * units + unit] * STRIP
        own = least + unit % STRIP * STRIP
        for row in range(count):
            own[row] = _least(_least(a[row], b[row]), _least(c[row], d[row]))
        if unit % STRIP == STRIP - 1 or unit == units - 1:
            done = unit % STRIP + 1
            for row in range(count):
                cells = out + ((first + row) * units + unit + 1 - done)
                for at in range(done):
                    cells[at] = least[at * STRIP + row]


@inline
def _least(a: Any, b: Any) -> Any:
    return a if a < b else b


@routine()
def in_float32(block: Conditions, values: Floats, absent: Floats, rows: int, holds: Floats, out: Floats) -> None:
    """From (slots, rows) to (rows, units). `holds` has room for STRIP × (conditions + STRIP) numbers."""
    for first in range(0, rows, STRIP):
        _strip(block, values, absent, rows, first, holds, out)


@routine()
def in_float64(block: Conditions, values: Doubles, absent: Doubles, rows: int, holds: Doubles, out: Doubles) -> None:
    for first in range(0, rows, STRIP):
        _strip(block, values, absent, rows, first, holds, out)
