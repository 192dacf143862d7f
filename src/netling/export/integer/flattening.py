"""A program in its plainest form, with the values that each node takes on made-up rows.

Activations are spelled out, constants folded, and precisions left to the lowering. A quotient of two variables is
a product with a reciprocal.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.program import Node, Program, evaluate, follow, leading_to


def evaluate64(node: Node, operands: list[NDArray[Any]], rows: int) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        return np.asarray(evaluate(node, operands, rows), np.bool_ if node.dtype is np.bool_ else np.float64)


class _Values(dict[Node, NDArray[Any]]):
    """Picked columns are not kept, as those of conjunctions would fill the memory."""

    def __missing__(self, node: Node) -> NDArray[Any]:
        return self[node.operands[0]][:, node.array]


class Flat:
    def __init__(self, program: Program, rows: Array64) -> None:
        self._activations = program.activations
        self._rows = len(rows)
        given = Node("input", (), rows.shape[1], name="values")
        self.values = _Values({given: rows})
        self._sizes: dict[Node, Array64] = {}
        self.nodes = leading_to(follow(program.nodes, given, self._copy))

    def sizes(self, node: Node) -> Array64:
        """The largest that each column had."""
        if node not in self._sizes:
            sizes = np.abs(self.values[node], dtype=float)
            self._sizes[node] = sizes.max(axis=0, where=np.isfinite(sizes), initial=0)
        return self._sizes[node]

    def _copy(self, node: Node, operands: list[Node]) -> Node:
        if node.operation == "layer" or node.activation != "linear":
            return self._layer(node, operands)
        if node.operation == "cast" and np.bool_ not in (node.dtype, operands[0].dtype):
            made = operands[0]  # the index of `take` is rounded down there
        elif node.operation == "divide":
            made = self._quotient(*operands)
        else:
            made = self._add(node.operation, *operands, like=node)
        made.name = made.name or node.name
        made.note = made.note or node.note
        return made

    def _add(self, operation: str, *operands: Node, like: Node | None = None) -> Node:
        width = max((operand.width for operand in operands), default=1)
        node = Node(operation, operands, width, np.float64)
        if like is not None:
            node.array, node.array_name = like.array, like.array_name
            node.dtype = np.bool_ if like.dtype is np.bool_ else np.float64
        if operation in ("constant", "columns"):
            node.width = len(node.array)
        values = evaluate64(node, [self.values[operand] for operand in operands], self._rows)
        node.width = values.shape[1]
        if all(operand.operation == "constant" for operand in operands):
            node = replace(node, operation="constant", operands=(), array=values[0])
        if node.operation != "columns":
            self.values[node] = values
        return node

    def _number(self, value: float) -> Node:
        return self._add("constant", like=Node("constant", (), 1, array=np.array([value])))

    def _quotient(self, above: Node, below: Node) -> Node:
        if below.operation == "sum" and (np.abs(self.values[below] - 1) < 1e-6).all():
            return above  # probabilities, which add up to 1 as they are
        if "constant" in (above.operation, below.operation):
            return self._add("divide", above, below)
        return self._add("multiply", above, self._add("divide", self._number(1), below))

    def _layer(self, node: Node, operands: list[Node]) -> Node:
        z = self._add(node.operation, *operands, like=node)
        z.name = "layer"
        z.note = node.note
        z.activation = node.activation
        if node.activation == "linear":
            return z
        if node.activation == "softmax":
            below_top = self._add("minimum", self._add("subtract", z, self._add("largest", z)), self._number(0))
            grown = self._add("exp", below_top)
            grown.name = "layer"
            y = self._add("multiply", grown, self._add("divide", self._number(1), self._add("sum", grown)))
        else:
            y = follow(self._activations[node.activation], z, self._copy)
        y.name = "layer"
        return y
