"""The nodes of an integer program, each with bounds that hold for every input.

They are those of `core.program`, in int32, without division or any function, and with these:

    left_shift, right_shift, bitwise_and    NumPy's function of that name
    high_product    the product divided by 2 ** 32, and up to 3 too low
    curve           the first operand through cubic pieces in `array`: so many as the third says, from the second on
    layer           the operand times `array[:-1]`, divided by 2 ** `array[-1]`, and cut off at about ±LAYER_LIMIT
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netling.core.program import Node, Program, evaluate, follow
from netling.export.integer.curves import along_curve
from netling.export.weights import weight_table, weights_of

Integers = NDArray[np.int64]

GREATEST = 2**31 - 1
MISSING = -(2**31)
LAYER_LIMIT = 2**27 - 1
LOW_BITS = 13  # what is left of a value of 28 bits fits a layer's inputs
_TABLE_NAMES = {"add": "offsets", "subtract": "offsets", "multiply": "factors", "maximum": "lows", "minimum": "highs"}


@dataclass(frozen=True, eq=False)
class Whole:
    """A node, and each column's least and greatest value."""

    node: Node
    low: Integers
    high: Integers

    def __post_init__(self) -> None:
        if not ((self.low >= MISSING) & (self.low <= self.high) & (self.high <= GREATEST)).all():
            raise OverflowError(f"{self.node.operation} could leave the range of int32")

    @property
    def width(self) -> int:
        return self.node.width

    @property
    def reach(self) -> Integers:
        return np.maximum(-self.low, self.high)

    def __add__(self, other: Operand) -> Whole:
        return self if _is_always(other, 0) else _monotonic("add", self, other)

    def __sub__(self, other: Operand) -> Whole:
        return self if _is_always(other, 0) else _monotonic("subtract", self, other)

    def __mul__(self, other: Operand) -> Whole:
        if _is_always(other, -1):
            return make("negative", [self], -self.high, -self.low)
        return self if _is_always(other, 1) else _monotonic("multiply", self, other)

    def __rshift__(self, bits: Operand) -> Whole:
        return self if _is_always(bits, 0) else _monotonic("right_shift", self, bits)

    def doubled(self, times: ArrayLike) -> Whole:
        """By multiplying, as C leaves the left shift of a negative number undefined."""
        bits = constant(times, "doublings")
        return self * (_monotonic("left_shift", constant(1), bits) if np.ptp(bits.low) else 1 << bits.low)

    def last_bits(self, count: int) -> Whole:
        """The remainder after division by 2 ** count."""
        return make("bitwise_and", [self, constant(2**count - 1)], 0, 2**count - 1)

    def at_least(self, other: Operand) -> Whole:
        return self if (self.low >= as_whole(other).high).all() else _monotonic("maximum", self, other)

    def at_most(self, other: Operand) -> Whole:
        return self if (self.high <= as_whole(other).low).all() else _monotonic("minimum", self, other)

    def high_product(self, other: Operand) -> Whole:
        factor = as_whole(other)
        corners = _corners("multiply", self, factor) >> 32
        never_negative = (self.low >= 0) & (factor.low >= 0)
        low = corners.min(axis=0) - 2
        return make("high_product", [self, factor], np.where(never_negative, low.clip(0), low), corners.max(axis=0))

    def columns(self, places: Integers) -> Whole:
        node = Node("columns", (self.node,), len(places), np.int32, places, array_name="places")
        return Whole(node, self.low[places], self.high[places])


Operand = Whole | ArrayLike


def constant(values: ArrayLike, name: str = "") -> Whole:
    array = np.asarray(values, np.int64).reshape(-1)
    return Whole(Node("constant", (), len(array), np.int32, array, array_name=name), array, array)


def as_whole(value: Operand) -> Whole:
    return value if isinstance(value, Whole) else constant(value)


def make(operation: str, operands: Sequence[Whole | Node], low: ArrayLike, high: ArrayLike) -> Whole:
    """An element-wise node with these bounds."""
    nodes = tuple(each.node if isinstance(each, Whole) else each for each in operands)
    width = max(node.width for node in nodes)
    bounds = (np.broadcast_to(np.asarray(bound, np.int64), width) for bound in (low, high))
    return Whole(Node(operation, nodes, width, np.int32), *bounds)


def truth(operation: str, *operands: Whole | Node) -> Node:
    """A comparison, or logic on comparisons."""
    nodes = tuple(each.node if isinstance(each, Whole) else each for each in operands)
    return Node(operation, nodes, max(node.width for node in nodes), np.bool_)


def where(condition: Node, yes: Whole, no: Whole) -> Whole:
    return make("where", [condition, yes, no], np.minimum(yes.low, no.low), np.maximum(yes.high, no.high))


def layer(x: Whole, table: NDArray[Any], name: str) -> Whole:
    units = table.shape[1]
    node = Node("layer", (x.node,), units, np.int32, table, array_name=name, name="layer")
    return Whole(node, np.full(units, -LAYER_LIMIT - 1), np.full(units, LAYER_LIMIT))


def wide_layer(x: Whole, weights: NDArray[Any], name: str) -> Whole:
    """With 24 bits to a product, from three layers of 16.

    The weights' first 8 bits meet the inputs' high and low bits apart, which is exact. Their other 16 count so little
    that the shortened inputs will do.
    """
    high = weight_table(np.ldexp(weights, LOW_BITS), np.int8)
    coarse = np.ldexp(weights_of(high), -LOW_BITS)
    rest = layer(x, weight_table(weights - coarse, np.int16), f"{name}_rest")
    small = rest + layer(x.last_bits(LOW_BITS), weight_table(coarse, np.int8), f"{name}_low")
    # Where the main part saturates, the others must not undo that.
    small = small.at_least(-LAYER_LIMIT // 2).at_most(LAYER_LIMIT // 2)
    return (layer(x >> LOW_BITS, high, f"{name}_high") + small).at_least(-LAYER_LIMIT - 1).at_most(LAYER_LIMIT)


def _is_always(value: Operand, number: int) -> bool:
    return not isinstance(value, Whole) and bool(np.all(np.asarray(value) == number))


def _corners(operation: str, a: Whole, b: Whole) -> Integers:
    return np.array([getattr(np, operation)(x, y) for x in (a.low, a.high) for y in (b.low, b.high)])


def _monotonic(operation: str, a: Whole, other: Operand) -> Whole:
    """For operations that take their extremes where both operands do."""
    b = as_whole(other)
    if b.node.operation == "constant":
        b.node.array_name = b.node.array_name or _TABLE_NAMES.get(operation, "")
    corners = _corners(operation, a, b)
    return make(operation, [a, b], corners.min(axis=0), corners.max(axis=0))


def product_shifts(program: Program) -> dict[str, int]:
    """For each type of weights, the bits to drop from every product so that no layer's sum can overflow."""
    shifts: dict[str, int] = {}
    for table in (node.array for node in program.nodes if node.operation == "layer"):
        most = int(np.abs(table[:-1].astype(np.int64)).sum(axis=0).max()) * 2**15
        # Rounding down takes up to 1 more for each product, so half of the range is left for that.
        shifts[table.dtype.name] = max(shifts.get(table.dtype.name, 0), most.bit_length() - 30)
    return shifts


def run(program: Program, rows: Integers) -> Integers:
    """What the header answers, to the bit."""
    shifts = product_shifts(program)

    def apply(node: Node, operands: list[Any]) -> Any:
        match node.operation:
            case "high_product":
                a, b = operands
                return (a >> 16) * (b >> 16) + ((a >> 16) * (b & 0xFFFF) >> 16) + ((b >> 16) * (a & 0xFFFF) >> 16)
            case "curve":
                return along_curve(node.array, *operands)
            case "layer":
                return _layer(node.array.astype(np.int64), operands[0], shifts[node.array.dtype.name])
        values = evaluate(node, operands, len(rows))
        return values if node.dtype is np.bool_ else values.astype(np.int64, copy=False)

    return np.asarray(follow(program.nodes, rows, apply))


def _layer(table: Integers, x: Integers, product_shift: int) -> Integers:
    _, bits = np.frexp(np.where(x < 0, ~x, x).max(axis=1, keepdims=True))
    dropped = np.maximum(bits - 15, 0)
    short, weights = (x >> dropped).astype(np.int32), table[:-1].astype(np.int32)
    sums = np.zeros((len(x), table.shape[1]), np.int32)
    for column, row in zip(short.T, weights, strict=True):
        sums += np.outer(column, row) >> product_shift
    shifts = table[-1] - dropped - product_shift
    scaled = (sums.astype(np.int64) >> shifts.clip(0)) << (-shifts).clip(0, 30)
    return np.asarray(scaled.clip(-LAYER_LIMIT - 1, LAYER_LIMIT))
