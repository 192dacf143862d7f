"""Which nodes get an array on the stack, and which of them share one. The rest are fused into the bodies of loops."""

import itertools
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from netling.core.program import Node

_READ_ACROSS = ("columns", "sum", "largest", "layer")  # these need their operand whole
_STATEMENTS = ("input", "concatenate", "sum", "largest", "layer")


@dataclass(eq=False)
class Buffer:
    name: str
    dtype: type
    size: int = 0
    busy_until: int = 0


def _stored(nodes: list[Node]) -> set[Node]:
    layers_before = dict(zip(nodes, itertools.accumulate(node.operation == "layer" for node in nodes), strict=True))
    stored = {node for node in nodes if node.operation in _STATEMENTS or node.activation != "linear"} | {nodes[-1]}
    uses = Counter(operand for node in nodes for operand in node.operands)
    for node in nodes:
        for operand in node.operands:
            # Left for later, a net's share of the answer would keep that net's outputs on the stack.
            put_off = layers_before[operand] < layers_before[node]
            if node.operation in _READ_ACROSS or (operand.name and (put_off or uses[operand] > 1)):
                stored.add(operand)
    return stored


def _reads(result: Node, stored: Collection[Node]) -> list[tuple[Node, bool]]:
    """The stored nodes that this one reads, each with whether column i is read only to make column i."""
    found: dict[tuple[Node, bool], None] = {}
    waiting = [(result, True)]
    while waiting:
        node, so_far = waiting.pop()
        for operand in node.operands:
            aligned = so_far and node.operation not in (*_READ_ACROSS, "concatenate") and operand.width == node.width
            if (operand, aligned) not in found and operand not in stored:
                waiting.append((operand, aligned))
            found[operand, aligned] = None
    return [(node, aligned) for node, aligned in found if node in stored]


def plan_buffers(nodes: list[Node]) -> dict[Node, Buffer]:
    """The buffer of each stored node, in the order of the nodes."""
    stored = _stored(nodes)
    order = [node for node in nodes if node in stored]
    reads = {node: _reads(node, stored) for node in order}
    last_read = {source: time for time, node in enumerate(order) for source, _ in reads[node]}
    buffers: dict[Node, Buffer] = {}
    pools: dict[str, list[Buffer]] = {}  # only nodes of one name share, so that the code stays readable
    for time, node in enumerate(order):
        name = "outputs" if node is nodes[-1] else node.name or "work"
        pool = pools.setdefault(name, [])
        crossed = {buffers[source] for source, aligned in reads[node] if not aligned}
        free = [each for each in pool if each.dtype is node.dtype and each.busy_until <= time and each not in crossed]
        if not free:
            free.append(Buffer(f"{name}{len(pool) + 1}" if pool else name, node.dtype))
            pool += free
        # The closest fit keeps wide layers in one buffer and narrow ones in the other.
        buffer = buffers[node] = min(free, key=lambda each: (each.size < node.width, abs(each.size - node.width)))
        buffer.size = max(buffer.size, node.width)
        buffer.busy_until = last_read.get(node, time)
    return buffers
