"""A wide layer as a sum of narrow ones, so that a header holds only a few of its inputs on the stack at a time."""

import itertools
import math
from collections import Counter

import numpy as np

from netling.core.program import ELEMENTWISE, Node, Program, leading_to

WIDEST = 192  # inputs of one strip; a narrower one would cost more in code than it saves in stack
MOST_UNITS = WIDEST // 4  # the sum and each strip's share of it take stack too


def in_strips(program: Program) -> Program:
    """The same, but for the order of sums.

    A net of one layer is cut where it alone reads features that can be made in parts, as it does conjunctions.
    """
    hidden = {node.operands[0] for node in program.nodes if node.operation == "layer"}
    readers = Counter(operand for node in program.nodes for operand in node.operands)
    copies: dict[Node, Node] = {}
    for node in program.nodes:
        copy = node.copy(operands=tuple(copies[operand] for operand in node.operands))
        if node.operation == "layer" and node not in hidden and node.width <= MOST_UNITS:
            (source,) = node.operands
            if source.width > WIDEST and readers[source] == 1 and (chain := _chain(copies[source])):
                copy = _summed(copy, chain)
        copies[node] = copy
    return Program(leading_to(copies[program.nodes[-1]]), program.activations)


def _chain(result: Node) -> list[Node]:
    """The element-wise nodes from gathered columns and constants up to this one. Empty if it has any other source."""
    found, waiting = {result}, [result]
    while waiting:
        node = waiting.pop()
        if node.operation in (*ELEMENTWISE, "where", "cast"):
            fresh = {operand for operand in node.operands if operand.width > 1} - found
            found |= fresh
            waiting += fresh
        elif node.operation not in ("columns", "constant"):
            return []
    return sorted(found, key=lambda node: node.serial)


def _strip(chain: list[Node], start: int, stop: int) -> Node:
    """These columns of the chain's last node."""
    cut: dict[Node, Node] = {}
    for node in chain:
        operands = node.operands
        if node.operation != "columns":
            operands = tuple(cut.get(operand, operand) for operand in operands)
        note = "" if start else node.note
        cut[node] = node.copy(operands=operands, width=stop - start, array=node.array[start:stop], note=note)
    return cut[chain[-1]]


def _summed(layer: Node, chain: list[Node]) -> Node:
    inputs = chain[-1].width
    edges = np.linspace(0, inputs, math.ceil(inputs / WIDEST) + 1).astype(int).tolist()
    total = None
    for start, stop in itertools.pairwise(edges):
        biases = np.zeros_like(layer.array[-1]) if start else layer.array[-1]
        share = layer.copy(
            operands=(_strip(chain, start, stop),),
            array=np.vstack([layer.array[start:stop], biases]),
            activation="linear",
            array_name=f"{layer.array_name}_from_{start}",
            note="" if start else f"{layer.note} It takes its inputs in {len(edges) - 1} strips.".strip(),
        )
        total = share if total is None else Node("add", (total, share), layer.width, name=layer.name)
    assert total
    total.activation = layer.activation
    return total
