"""What a header takes on a Cortex-M0+ and a Cortex-M4F, told without a compiler.

While a header is written, a `Tally` counts its kinds of code. Each figure is then a sum of counts times `prices`.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from netling.core.program import COMPARISONS, FUNCTIONS, Node
from netling.export.c import prices

Counts = Counter[str]

CHIPS = ("Cortex-M4F", "Cortex-M0+")
SPARE_STACK = 1.06  # times the arrays, since too much stack does less harm than too little
_KINDS = {"add": "add", "subtract": "subtract", "multiply": "multiply", "divide": "divide", "isnan": "isnan"}
_KINDS |= {"minimum": "limit", "maximum": "limit"} | {name: "compare" for name in COMPARISONS if name != "isnan"}

# The helpers and the parts of libraries, each with the code that brings it in.
_SINES = {"sin", "cos"}
_LOGS = {"log", "log1p"}
_MATH = {"exp", "sqrt", "tanh", "wave", *_LOGS, *_SINES}
_COMPACT = {"layer8", "layer16"}
_LAYERS = {"layer", "product", *_COMPACT}
_SERIES = _MATH - {"sqrt"}
_DOUBLES = {f"double {kind}" for kind in (*_KINDS.values(), "add and subtract", "floor", "conversion")}
_DOUBLE_SUMS = {"double add", "double subtract", "double add and subtract"}  # which take as long as each other
_ALL_LAYERS = {*_LAYERS, "integer layer8", "integer layer16"}
_CALLS = {*_MATH, "floor", "float divide", "double divide", "double floor", "curve", "high_product"}
LINKED = {
    **{name: {name} for name in sorted({*(_MATH - _SINES), *_LAYERS, "curve", "high_product", "copy", "long copy"})},
    "integer layer8": {"integer layer8"},
    "integer layer16": {"integer layer16"},
    "shorten": {"integer layer8", "integer layer16"},
    "errno": {"exp", "sqrt", *_LOGS},
    "floor": {"floor", *_SINES},
    "sines": _SINES,
    "doubles": _DOUBLES,  # division, comparisons and conversions, which all standardizing takes
    "double add": {"double add", "double add and subtract", "double floor"},
    "double subtract": {"double subtract", "double add and subtract", "double floor"},
    "double multiply": {"double multiply"},
    "double floor": {"double floor"},
    "float add": {"float add", "floor", *_LAYERS, *_MATH},
    "float subtract": {"float subtract", *_MATH},
    "float multiply": {"float multiply", *_LAYERS, *_MATH},
    "float divide": {"float divide", *_COMPACT, *_MATH},
    "float compare": {"float compare", "float limit", "floor", *_MATH},
    "float isnan": {"float isnan"},
    "conversions": {"conversion", *_COMPACT, *_SERIES},
}


class Sizes(NamedTuple):
    """In bytes, and in instructions for a usual row. Only `tables` is exact."""

    tables: int
    code: int
    stack: int
    instructions: int

    @property
    def flash(self) -> int:
        return self.tables + self.code

    @property
    def flash_at_most(self) -> int:
        """With room for the error of the estimate, and for the call."""
        return self.flash + self.code // 10 + 80


def item_for(node: Node) -> str:
    """The kind of code that an element-wise node is counted as."""
    operation = node.operation
    if operation in ("curve", "high_product"):
        return operation
    if operation in ("columns", "take"):
        return "table"
    if operation == "sin" and _is_within_a_turn(node.operands[0]):
        return "wave"
    types = {node.dtype, *(operand.dtype for operand in node.operands)} - {np.bool_}
    if operation == "where" or not types or (operation == "cast" and node.operands[0].dtype is np.bool_):
        return "choice"
    if np.int32 in types:
        return "integer limit" if _KINDS.get(operation) in ("limit", "compare") else "integer"
    if np.float64 in types and operation not in ("negative", "absolute"):
        return _double_item(node)
    if operation == "cast":
        return "float compare" if node.dtype is np.bool_ else "conversion"
    if operation in _KINDS:
        return f"float {_KINDS[operation]}"
    return operation if operation in FUNCTIONS and operation != "absolute" else "integer"


def _double_item(node: Node) -> str:
    """Each of these has its own routine, of up to 2 KB on a Cortex-M0+."""
    last = node.operands[-1]
    if node.operation == "subtract" and last.operation == "constant" and (node.width <= 2 or not np.ptp(last.array)):
        # gcc knows each constant then, as it unrolls so short a loop, and adds where that is negative.
        negative = last.array < 0
        return "double add" if negative.all() else "double add and subtract" if negative.any() else "double subtract"
    return "double floor" if node.operation == "floor" else f"double {_KINDS.get(node.operation, 'conversion')}"


def _is_within_a_turn(angle: Node) -> bool:
    """Whether it is (x − floor(x)) × 2π."""
    angle = angle.operands[0] if angle.operation == "cast" else angle
    if angle.operation != "multiply" or angle.operands[0].operation != "subtract":
        return False
    (x, floor), factor = angle.operands[0].operands, angle.operands[1]
    is_a_turn = factor.operation == "constant" and np.allclose(factor.array, 2 * np.pi, rtol=1e-7)
    return is_a_turn and floor.operation == "floor" and floor.operands == (x,)


@dataclass
class Tally:
    integer: bool
    tables: int = 0  # bytes
    arrays: int = 0  # bytes, on the stack
    widest: int = 0  # the most inputs of an integer layer
    written: Counts = field(default_factory=Counter)
    run: Counts = field(default_factory=Counter)  # for one row
    statements: list[Counts] = field(default_factory=list)
    activations: list[Counts] = field(default_factory=list)

    def add_statement(self, counts: Counts, width: int) -> None:
        self.statements.append(counts)
        self._add(counts + Counter(statement=1), width)

    def add_activation(self, counts: Counts, units: int, is_new: bool) -> None:
        if is_new:
            self.activations.append(counts)
        self._add(counts + Counter(activation=1), units, is_new)
        if counts["choice"]:  # a function in one of two branches
            self.run.subtract({name: counts[name] * units // 2 for name in _MATH & counts.keys()})
        self._add(Counter(["activation call"]), 1)

    def add_float_layer(self, kind: str, shape: tuple[int, ...], not_zero: float) -> None:
        inputs, units = shape
        style = "compact" if kind in _COMPACT else "float"
        self._add(Counter([kind]), 1)
        self.run.update({f"{style} unit": units, f"{style} weight": inputs * units, "product of two": round(not_zero)})

    def add_integer_layer(self, bits: int, shape: tuple[int, ...]) -> None:
        inputs, units = shape
        self.arrays += 2 * max(inputs - self.widest, 0)  # for the shortened inputs
        self.widest = max(self.widest, inputs)
        self._add(Counter([f"integer layer{bits}"]), 1)
        self.run.update({"integer input": inputs, "integer unit": units, f"integer weight{bits}": inputs * units})

    def _add(self, counts: Counts, times: int, is_new: bool = True) -> None:
        if is_new:
            self.written.update(+counts)
        self.run.update({item: count * times for item, count in counts.items()})

    def code_items(self) -> Mapping[str, int]:
        linked = {f"linked {part}": 1 for part, users in LINKED.items() if users & self.written.keys()}
        places = {item: count for item, count in self.written.items() if item not in _MATH}
        return {"start": 1, "function call": self.written.total() - sum(places.values()), **places, **linked}

    def run_items(self) -> Mapping[str, int]:
        others = {item: count for item, count in self.run.items() if item not in _DOUBLE_SUMS}
        return {"start": 1, "double sum": sum(self.run[item] for item in _DOUBLE_SUMS), **others}

    def stack_paths(self) -> list[Mapping[str, int]]:
        """The stack besides the arrays, for each chain of calls. The deepest counts.

        A loop keeps its pointers and constants across the calls in it, in registers that must first be saved.
        """
        kind = "integer" if self.integer else "float"
        loops = [counts for counts in self.statements if counts["loop"]]
        calling = [counts for counts in loops if counts.keys() & _CALLS]
        frame = {
            f"{kind} frame": 1,
            f"{kind} loops": min(len(loops), 4),
            f"{kind} further loops": min(len(loops), 16),
            f"{kind} layers": min(sum(self.written[layer] for layer in _ALL_LAYERS), 4 if self.integer else 2),
            f"{kind} arrays": min(self.arrays, 48),
            f"{kind} pointers": max((counts["table"] + counts["load"] for counts in loops), default=0),
            f"{kind} constants": max((counts["literal"] for counts in calling), default=0),
            "doubles": int(bool(_DOUBLES & self.written.keys())),
        }
        calls = [{name: 1} for name in sorted(_ALL_LAYERS & self.written.keys())]
        calls += [{name: 1} for counts in self.statements for name in sorted(counts.keys() & _CALLS)]
        for counts in self.activations:
            called = sorted(counts.keys() & _CALLS)
            saved = {
                "activation": 1,
                "activation constants": int(counts["literal"] > 0),
                "activation's further constants": counts["literal"],
                "activation loops": counts["loop"],
            }
            calls += [{**saved, name: 1} for name in called]
        return [frame | call for call in calls or [{}]]

    def sizes(self, chip: str) -> Sizes:
        column = CHIPS.index(chip)

        def total(counts: Mapping[str, int], table: prices.Prices) -> int:
            return round(sum(count * table[item][column] for item, count in counts.items() if item in table))

        stack = round(SPARE_STACK * self.arrays) + max(total(path, prices.STACK) for path in self.stack_paths())
        code, instructions = total(self.code_items(), prices.CODE), total(self.run_items(), prices.INSTRUCTIONS)
        return Sizes(self.tables, code, stack, instructions)
