"""Running a recorded program on one row after another, in float64. Each step fills a run of places in one memory."""

import math
from typing import Any

import numpy as np

from netling.engine.simd.compiling import routine
from netling.engine.simd.pointers import Doubles, Floats, Ints
from netling.engine.simd.primitives import inline

# The names are those of `core/program.py`. "gather" copies from a list of places, and a short layer has
# its weights in float32, so that more of them stay in the cache.
OPERATIONS = (
    *("add", "subtract", "multiply", "divide", "minimum", "maximum", "greater", "equal", "where", "gather", "layer"),
    *("short layer", "largest", "take", "sqrt", "exp", "tanh", "sin", "floor"),
)
ADD, SUBTRACT, MULTIPLY, DIVIDE, MINIMUM, MAXIMUM, GREATER, EQUAL, WHERE, GATHER, LAYER = range(11)
SHORT_LAYER, LARGEST, TAKE, SQRT, EXP, TANH, SIN, FLOOR = range(11, len(OPERATIONS))
STEP = 6  # numbers: the operation, its result's first place and width, and three operands
TOGETHER = 4  # inputs of a layer, which spares loads and stores of its sums


@inline
def _layer(z: Doubles, units: int, x: Doubles, weights: Any, inputs: int) -> None:
    for unit in range(units):
        z[unit] = 0.0
    for first in range(0, inputs, TOGETHER):
        a, b, c, d = x[first], x[first + 1], x[first + 2], x[first + 3]
        w = weights + first * units
        for unit in range(units):
            z[unit] += (a * w[unit] + b * w[units + unit]) + (c * w[2 * units + unit] + d * w[3 * units + unit])


@inline
def _function(operation: int, x: float) -> float:
    if operation == SQRT:
        return math.sqrt(x)
    if operation == EXP:
        return math.exp(x)
    if operation == TANH:
        return math.tanh(x)
    return math.sin(x) if operation == SIN else np.floor(x)


@inline
def _step(step: Ints, memory: Doubles, short: Floats, places: Ints) -> None:
    """A loop for each kind of arithmetic, so that it becomes vector instructions."""
    operation, out, width = step[0], memory + step[1], step[2]
    a, b, c = memory + step[3], memory + step[4], memory + step[5]
    if operation == ADD:
        for at in range(width):
            out[at] = a[at] + b[at]
    elif operation == SUBTRACT:
        for at in range(width):
            out[at] = a[at] - b[at]
    elif operation == MULTIPLY:
        for at in range(width):
            out[at] = a[at] * b[at]
    elif operation == DIVIDE:
        for at in range(width):
            out[at] = a[at] / b[at]
    elif operation == MINIMUM:
        for at in range(width):
            x, y = a[at], b[at]
            out[at] = y if y < x else x
    elif operation == MAXIMUM:
        for at in range(width):
            x, y = a[at], b[at]
            out[at] = y if y > x else x
    elif operation == GREATER:
        for at in range(width):
            out[at] = a[at] > b[at]
    elif operation == EQUAL:
        for at in range(width):
            out[at] = a[at] == b[at]
    elif operation == WHERE:
        for at in range(width):
            x, y = b[at], c[at]
            out[at] = x if a[at] else y
    elif operation == GATHER:
        listed = places + step[3]
        for at in range(width):
            out[at] = memory[listed[at]]
    elif operation == LAYER:
        _layer(out, width, a, b, step[5])
    elif operation == SHORT_LAYER:
        _layer(out, width, a, short + step[4], step[5])
    elif operation == LARGEST:
        out[0] = a[0]
        for at in range(step[4]):
            out[0] = max(out[0], a[at])
    elif operation == TAKE:
        last = step[5] - 1
        for at in range(width):
            out[at] = b[int(min(a[at], last)) if a[at] > 0 else 0]
    else:
        for at in range(width):
            out[at] = _function(operation, a[at])


@routine()
def run(
    steps: Ints,
    count: int,
    memory: Doubles,
    short: Floats,
    places: Ints,
    table: Doubles,
    rows: int,
    width: int,
    results: Doubles,
) -> bool:
    """A row is put at the start of the memory, and the last step makes its results. Returns whether all are finite."""
    last = steps + (count - 1) * STEP
    finite = True
    for row in range(rows):
        for at in range(width):
            memory[at] = table[row * width + at]
        for number in range(count):
            _step(steps + number * STEP, memory, short, places)
        for at in range(last[2]):
            results[row * last[2] + at] = result = memory[last[1] + at]
            finite &= abs(result) < math.inf
    return finite
