"""Finding the parts of a program that are one curved function of one value, and fitting each as a whole.

That is faster than their steps one by one, and it passes over values such as exp(−z) in the logistic function,
whose range no fixed point could hold.
"""

import heapq
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.program import ELEMENTWISE, Node
from netling.export.integer import curves
from netling.export.integer.arithmetic import Integers
from netling.export.integer.fixed import FULL_ROOM, ROOM, Fineness, power_of_two
from netling.export.integer.flattening import evaluate64

PERIODIC = ("sin", "cos")
_FUSED = {*ELEMENTWISE, "where", "cast"} - {"floor", *PERIODIC}  # those would need a piece for every period
_CURVED = ("sqrt", "exp", "log", "log1p", "tanh")
GRID = 3000  # points, closest together near 0
LEAST_TOLERANCE = 4  # steps; a piece's own rounding takes up to 3
ANSWER_TOLERANCE = 2  # steps, which takes more pieces
LOOSER = 8  # times the tolerance, far from any value that made-up rows gave


def variables(node: Node) -> list[Node]:
    return [operand for operand in node.operands if operand.operation != "constant"]


def _is_curved(node: Node) -> bool:
    if node.operation == "divide":
        return node.operands[1].operation != "constant"
    return node.operation in _CURVED or (node.operation == "multiply" and len(variables(node)) == 2)


def _is_affine(node: Node) -> bool:
    is_arithmetic = node.operation in ("add", "subtract", "multiply", "divide", "negative")
    return is_arithmetic and len(variables(node)) == 1 and not _is_curved(node)


@dataclass(frozen=True, eq=False)
class Chain:
    """Element-wise nodes, of which the last depends on nothing but `root` and constants."""

    root: Node
    nodes: list[Node]

    def shape(self, column: int) -> Hashable:
        """Equal for the columns of any chains that compute the same function."""
        places = {node: place for place, node in enumerate([self.root, *self.nodes])}

        def operand(node: Node) -> Hashable:
            return places[node] if node in places else ("constant", float(node.array[column % node.width]))

        return tuple((node.operation, *map(operand, node.operands)) for node in self.nodes)

    def apply(self, column: int, x: Array64) -> Array64:
        values = {self.root: x}
        for node in self.nodes:
            operands = [values[each] if each in values else each.array[column % each.width] for each in node.operands]
            values[node] = evaluate64(node, operands, len(x))
        return values[self.nodes[-1]]

    def unit(self, column: int) -> float:
        """The power of two by which the last steps scale the function, such as into a target's units."""
        node, factor = self.nodes[-1], 1.0
        while node in self.nodes:
            numbers = [each.array[column % each.width] for each in node.operands if each.operation == "constant"]
            if node.operation == "where" and node.operands[0].operation == "constant":
                node = node.operands[1 if numbers[0] else 2]
                continue
            if not _is_affine(node) and not (node.operation in ("minimum", "maximum") and numbers):
                break
            if node.operation in ("multiply", "divide") and 0 < abs(numbers[0]) < np.inf:
                factor *= abs(float(numbers[0])) ** (1 if node.operation == "multiply" else -1)
            (node,) = variables(node)
        return float(power_of_two(factor))

    def less_relu(self) -> Chain:
        """Its function less max(root, 0)."""
        zero = Node("constant", (), 1, np.float64, np.zeros(1))
        relu = Node("maximum", (self.root, zero), self.root.width, np.float64)
        rest = Node("subtract", (self.nodes[-1], relu), self.nodes[-1].width, np.float64)
        return Chain(self.root, [*self.nodes, relu, rest])

    def is_flat_beyond(self, column: int, size: float) -> bool:
        """Whether cutting the root off at ±size would change nothing that matters."""
        further = size * 2.0 ** np.arange(40)
        ends = np.array([self.apply(column, further), self.apply(column, -further)])
        return bool(np.isfinite(ends).all() and np.ptp(ends, axis=1).max() <= 1e-5 * np.abs(ends[:, 0]).max())


def chain_to(result: Node) -> Chain | None:
    """The shortest chain that ends here and holds all the curved steps that a chain could. None if there are none."""
    if result.operation in PERIODIC:
        return Chain(result.operands[0], [result])
    if _is_affine(result) or result.dtype is np.bool_:
        return None
    found = None
    inside = []
    bends = False  # since the last chain that was found
    waiting = [(-result.serial, result)]  # the latest first
    seen = {result}
    while waiting[0][1].operation in _FUSED and waiting[0][1].width == result.width:
        _, node = heapq.heappop(waiting)
        inside.append(node)
        bends = bends or _is_curved(node)
        for operand in set(variables(node)) - seen:
            seen.add(operand)
            heapq.heappush(waiting, (-operand.serial, operand))
        root = waiting[0][1]
        if len(waiting) == 1 and bends and root.dtype is not np.bool_:
            found = Chain(root, inside[::-1])
            bends = False
    return found


@dataclass(frozen=True, eq=False)
class Curve:
    """From whole numbers to whole numbers between `low` and `high`, which count steps of `step`."""

    pieces: NDArray[Any]
    step: float
    low: int
    high: int


class Answer(NamedTuple):
    """What a curve is to give if its values are outputs as they stand."""

    step: float
    shift: float  # if above 0, errors are to be in proportion to the value plus this


def fit_curve(
    chain: Chain,
    column: int,
    seen: Array64,
    line: tuple[float, float],
    span: tuple[int, int],
    fineness: Fineness,
    answer: Answer | None = None,
) -> Curve:
    """For x = zero + step × whole, with the `line` (step, zero), across the span of wholes."""
    (step, zero), precision = line, fineness.precision
    y_unit = chain.unit(column)  # what counts as a usual size must not depend on it

    def real(wholes: NDArray[Any]) -> Array64:
        return chain.apply(column, zero + step * wholes) / y_unit

    usual = np.clip((seen[np.isfinite(seen)] - zero) / step, *span)
    usual = usual if len(usual) else np.array(span)
    answers = np.nan_to_num(real(usual), posinf=0, neginf=0)
    middle = float(np.median(answers))
    spread = float(np.abs(answers - middle).mean()) or abs(middle) or 1.0
    # A few far answers, as of an exponential, must not make the tolerance wide for all.
    spread = min(spread, float(np.quantile(np.abs(answers - middle), 0.9)) or spread)
    width = max(float(np.ptp(usual)), 1)
    center = float(np.clip(-zero / step, usual.min(), usual.max()))
    unit = min(width / 16, 1 / step)
    first, last = np.arcsinh((np.array(span) - center) / unit)
    spaced = center + unit * np.sinh(np.linspace(first, last, GRID))
    grid = np.union1d(np.rint(spaced).clip(*span).astype(np.int64), span)

    largest = float(np.abs(np.nan_to_num(real(grid))).max())
    y_step = float(fineness.step_for(np.abs(answers).max(), min(largest, 1e300) * 1.01 or 1.0))
    y_step = answer.step / y_unit if answer else y_step
    # Made-up rows may all lie where the function is flat.
    spread = max(spread, abs(middle) / 8, float(np.ptp(answers)) / 200, min(largest, 1) / 50)
    if fineness.has_outliers and spread > 1:
        spread, middle = 1, 0
    least = ANSWER_TOLERANCE if answer else LEAST_TOLERANCE
    limit = (FULL_ROOM if answer else 0.99 * ROOM) * y_step
    near = usual.min() - width, usual.max() + width

    def wanted(wholes: NDArray[Any]) -> Array64:
        y = real(wholes)
        return np.where(np.isnan(y), 0, np.minimum(np.maximum(y, -limit), limit) / y_step)

    def tolerance(wholes: Integers, y: Array64) -> Array64:
        if answer and answer.shift:
            return np.maximum(precision * (np.abs(y) + answer.shift / answer.step), ANSWER_TOLERANCE)
        is_far = (wholes < near[0]) | (wholes > near[1])
        sizes = np.maximum(spread / y_step, np.abs(y - middle / y_step) / 4)
        return np.asarray(np.maximum(precision * np.where(is_far, LOOSER, 1) * sizes, least))

    pieces = curves.CurveFitter(wanted, tolerance, grid).fit()
    return Curve(pieces, y_step * y_unit, *curves.bounds(pieces, span[1]))
