"""Which steps get an array on the stack, and which of them can share one. The rest are fused into loops."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from netling.export.steps import Step

_READ_ACROSS = ("columns", "sum", "layer")  # these need their operand whole
_STATEMENTS = ("input", "concatenate", "sum", "layer")


@dataclass(eq=False)
class Buffer:
    name: str
    kind: tuple[str, type]  # only steps of one name and type share, so that the code stays readable
    size: int = 0
    busy_until: int = 0


def _stored(steps: list[Step]) -> set[Step]:
    layers_before = dict(zip(steps, itertools.accumulate(step.operation == "layer" for step in steps), strict=True))
    stored = {step for step in steps if step.operation in _STATEMENTS} | {steps[-1]}
    uses = Counter(operand for step in steps for operand in step.operands)
    for step in steps:
        for operand in step.operands:
            # Left for later, a net's share of the answer would keep that net's outputs on the stack.
            put_off = layers_before[operand] < layers_before[step]
            if step.operation in _READ_ACROSS or (operand.name and (put_off or uses[operand] > 1)):
                stored.add(operand)
    return stored


def _reads(step: Step, stored: Collection[Step]) -> Iterator[tuple[Step, bool]]:
    """The stored steps that this one reads, each with whether column i is read only to make column i."""
    for operand in step.operands:
        aligned = step.operation not in (*_READ_ACROSS, "concatenate") and operand.width == step.width
        if operand in stored:
            yield operand, aligned
        else:
            yield from ((source, aligned and also) for source, also in _reads(operand, stored))


def plan_buffers(steps: list[Step]) -> dict[Step, Buffer]:
    """The buffer of each stored step, in the order of the steps."""
    stored = _stored(steps)
    order = [step for step in steps if step in stored]
    reads = {step: list(_reads(step, stored)) for step in order}
    last_read = {source: time for time, step in enumerate(order) for source, _ in reads[step]}
    homes: dict[Step, Buffer] = {}
    pools: dict[str, list[Buffer]] = {}
    for time, step in enumerate(order):
        name = "inputs" if step.operation == "input" else "outputs" if step is steps[-1] else step.name or "work"
        pool, kind = pools.setdefault(name, []), (name, step.dtype)
        crossed = {homes[source] for source, aligned in reads[step] if not aligned}
        free = [each for each in pool if each.kind == kind and each.busy_until <= time and each not in crossed]
        if not free:
            free.append(Buffer(f"{name}{len(pool) + 1}" if pool else name, kind))
            pool += free
        # The closest fit keeps wide layers in one buffer and narrow ones in the other.
        home = homes[step] = min(free, key=lambda each: (each.size < step.width, abs(each.size - step.width)))
        home.size, home.busy_until = max(home.size, step.width), last_read.get(step, time)
    return homes
