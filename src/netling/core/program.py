"""NumPy code as data: a graph of nodes, in the order in which they are computed.

A node gives `width` numbers for each row. An operand of width 1 stands for every column, as in NumPy.

    input          the row
    constant       `array`, the same for every row
    columns        the operand's columns listed in `array`
    take           the entries of `array` that the operand points at
    concatenate    the operands side by side
    sum            the operand's columns added up
    largest        the greatest of the operand's columns; only in a softmax that is spelled out
    layer          the operand times `array[:-1]`, plus `array[-1]`
    cast           the operand as `dtype`
    where, and each of ELEMENTWISE: NumPy's function of that name

A layer, or the last sum of one that is computed in parts, then goes through its `activation`.
"""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

ARITHMETIC = ("add", "subtract", "multiply", "divide", "negative", "minimum", "maximum")
FUNCTIONS = ("absolute", "floor", "sqrt", "exp", "log", "log1p", "tanh", "sin", "cos")
COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "isnan")
LOGIC = ("logical_and", "logical_or", "logical_not")
ELEMENTWISE = ARITHMETIC + FUNCTIONS + COMPARISONS + LOGIC

_serials = itertools.count(1)


@dataclass(eq=False, repr=False)
class Node:
    operation: str
    operands: tuple[Node, ...]
    width: int
    dtype: type = np.float32
    array: NDArray[Any] = field(default_factory=lambda: np.zeros(0))
    activation: str = "linear"
    # These three are for the readers of generated code, and change no result.
    name: str = ""
    array_name: str = ""
    note: str = ""
    serial: int = field(default_factory=lambda: next(_serials))

    def copy(self, **changes: Any) -> Node:
        """It comes after all nodes so far."""
        return replace(self, serial=next(_serials), **changes)


def leading_to(*results: Node) -> list[Node]:
    """These nodes and all that they depend on, in the order in which they were recorded."""
    found, waiting = set(results), list(results)
    while waiting:
        fresh = set(waiting.pop().operands) - found
        found |= fresh
        waiting += fresh
    return sorted(found, key=lambda node: node.serial)


@dataclass(frozen=True)
class Program:
    nodes: list[Node]
    activations: Mapping[str, list[Node]]  # element-wise, so good for any width; all but softmax and linear

    @property
    def needs_double(self) -> bool:
        return any(node.dtype is np.float64 for node in self.nodes)


def follow_all(
    nodes: list[Node], given: Any, apply: Callable[[Node, list[Any]], Any], *, forgetting: bool = False
) -> dict[Node, Any]:
    """Each node's value, where the input's is `given` and any other's is `apply(node, its operands' values)`.

    With `forgetting`, a value goes once its last reader has it.
    """
    last_readers = {operand: node for node in nodes for operand in node.operands} if forgetting else {}
    values: dict[Node, Any] = {}
    for node in nodes:
        values[node] = given if node.operation == "input" else apply(node, [values[each] for each in node.operands])
        for operand in node.operands:
            if last_readers.get(operand) is node:
                values.pop(operand, None)
    return values


def follow(nodes: list[Node], given: Any, apply: Callable[[Node, list[Any]], Any]) -> Any:
    return follow_all(nodes, given, apply, forgetting=True)[nodes[-1]]


def evaluate(node: Node, operands: list[NDArray[Any]], rows: int) -> Any:
    """One node on NumPy, in its operands' precision. For a layer, this is what goes into the activation."""
    match node.operation:
        case "constant":
            return np.broadcast_to(node.array, (rows, node.width))
        case "columns":
            return operands[0][:, node.array]
        case "take":
            return node.array.take(operands[0].astype(np.int64), mode="clip")
        case "concatenate":
            return np.hstack(operands)
        case "sum":
            return operands[0].sum(axis=1, keepdims=True)
        case "largest":
            return operands[0].max(axis=1, keepdims=True)
        case "cast":
            return operands[0].astype(node.dtype)
        case "layer":
            return operands[0] @ node.array[:-1] + node.array[-1]
    return getattr(np, node.operation)(*operands)


def trace(program: Program, rows: NDArray[np.float32]) -> dict[Node, NDArray[Any]]:
    """Each node's values in compiled code, apart from the order of sums and the last bit of functions."""

    def apply(node: Node, operands: list[NDArray[Any]]) -> NDArray[Any]:
        return np.asarray(activate(node.activation, evaluate(node, operands, len(rows))), node.dtype)

    def activate(name: str, z: NDArray[Any]) -> Any:
        if name == "softmax":
            grown = np.exp(z - z.max(axis=1, keepdims=True))
            return grown / grown.sum(axis=1, keepdims=True)
        return z if name == "linear" else follow(program.activations[name], z, apply)

    with np.errstate(all="ignore"):
        return follow_all(program.nodes, rows, apply)


def run(program: Program, rows: NDArray[np.float32]) -> Any:
    return trace(program, rows)[program.nodes[-1]]
