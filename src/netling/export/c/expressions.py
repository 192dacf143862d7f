"""One column of a node as a C expression."""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np

from netling.core.program import Node
from netling.export.c import helpers
from netling.export.c.costs import Counts, item_for
from netling.export.c.definitions import Definitions, literals
from netling.export.weights import exact_table

TYPES = {np.float32: "float", np.float64: "double", np.bool_: "int", np.int32: "int32_t", np.int64: "long"}
LONGEST = 70  # characters of an operand, before it gets a line of its own
WORTH_SCALING = 8  # entries of a table

# How tightly C binds each kind of expression.
CHOICE, LOGIC, COMPARISON, SUM, PRODUCT, UNARY, ATOM = range(7)
OPERATORS = {
    "add": ("+", SUM),
    "subtract": ("-", SUM),
    "multiply": ("*", PRODUCT),
    "divide": ("/", PRODUCT),
    "less": ("<", COMPARISON),
    "less_equal": ("<=", COMPARISON),
    "greater": (">", COMPARISON),
    "greater_equal": (">=", COMPARISON),
    "equal": ("==", COMPARISON),
    "logical_and": ("&&", LOGIC),
    "logical_or": ("||", LOGIC),
}
_ON_BITS = {"left_shift": "<<", "right_shift": ">>", "bitwise_and": "&"}


class Expression:
    """Spells column `index` of a node, given the arrays that hold earlier nodes."""

    def __init__(self, header: Definitions, arrays: Mapping[Node, str], index: str) -> None:
        self._header, self._arrays, self._index = header, arrays, index
        self._spelled: dict[Node, tuple[str, int]] = {}
        self.counts: Counts = Counter()  # of what it has spelled

    def assign(self, target: str, node: Node) -> list[str]:
        """Operands first, and without recursion, as a user's function may be a long chain."""
        uses = self._uses(node)
        lines: list[str] = []
        for operand in sorted(uses, key=lambda each: each.serial):
            text, binding = self._spell(operand)
            is_cheap = operand in self._arrays or operand.operation == "constant"
            if not is_cheap and (uses[operand] > 1 or len(text) > LONGEST):
                variable = f"t{len(lines) + 1}"
                lines.append(f"const {TYPES[operand.dtype]} {variable} = {text};")
                text, binding = variable, ATOM
            self._spelled[operand] = text, binding
        return [*lines, f"{target} = {self._spell(node)[0]};"]

    def _uses(self, result: Node) -> Counter[Node]:
        uses: Counter[Node] = Counter()
        waiting = [result]
        while waiting:
            node = waiting.pop()
            for operand in () if node in self._arrays else node.operands:
                uses[operand] += 1
                if uses[operand] == 1:
                    waiting.append(operand)
        return uses

    def _operand(self, node: Node, binding: int = CHOICE) -> str:
        text, own = self._spelled[node]
        return text if own >= binding else f"({text})"

    def _wide(self, node: Node, binding: int) -> str:
        """The left operand of an operator. A literal is an int, which may have only 16 bits."""
        is_literal = node.dtype is np.int32 and node.operation == "constant" and not np.ptp(node.array)
        return f"(int32_t){self._operand(node, UNARY)}" if is_literal else self._operand(node, binding)

    def _entry(self, node: Node) -> tuple[str, int]:
        """Of its array, with no table where the entries are all the same or count upwards."""
        array, index = node.array, self._index if node.width > 1 else "0"
        if (array == array[0]).all():
            (text,) = literals(array[:1])
            is_immediate = array[0] == 0 if array.dtype.kind == "f" else 0 <= array[0] < 256
            self.counts["literal"] += node.operation == "constant" and not is_immediate
            return text, SUM if text.startswith("-") else ATOM
        if node.operation == "columns" and (np.diff(array) == 1).all():
            return f"{array[0]} + {index}" if array[0] else index, SUM
        self.counts["table"] += 1
        return self._header.read(array, node.array_name, index), ATOM

    def _taken(self, node: Node) -> tuple[str, int]:
        """Floats that are whole numbers times one power of two are stored as those."""
        index = self._operand(node.operands[0])
        table = None if self._header.integer else exact_table(node.array[:, None])
        if table is None or len(table) < WORTH_SCALING:
            return self._header.read(node.array, node.array_name, index), ATOM
        self.counts.update(["conversion", "float multiply", "literal"])
        (factor,) = literals(np.array([2.0 ** -int(table[-1, 0])], np.float32))
        return f"(float){self._header.array(table[:-1, 0], node.array_name)}[{index}] * {factor}", PRODUCT

    def _spell(self, node: Node) -> tuple[str, int]:
        operation, operands = node.operation, node.operands
        if node in self._arrays:
            self.counts["load"] += 1
            return f"{self._arrays[node]}[{self._index if node.width > 1 else '0'}]", ATOM
        if operation != "constant":
            self.counts[item_for(node)] += 1
        if operation in OPERATORS:
            sign, binding = OPERATORS[operation]
            # Floats do not associate, so the right side keeps its brackets; compilers ask for those around &&.
            left = self._wide(operands[0], binding + 1 if binding == LOGIC else binding)
            return f"{left} {sign} {self._operand(operands[1], binding + 1)}", binding
        if operation in _ON_BITS:
            return f"{self._wide(operands[0], UNARY)} {_ON_BITS[operation]} {self._operand(operands[1], UNARY)}", LOGIC
        match operation:
            case "constant":
                return self._entry(node)
            case "columns":
                return f"{self._arrays[operands[0]]}[{self._entry(node)[0]}]", ATOM
            case "take":
                return self._taken(node)
            case "where":
                return "{} ? {} : {}".format(*(self._operand(operand, LOGIC) for operand in operands)), CHOICE
            case "negative" | "logical_not":
                return ("-" if operation == "negative" else "!") + self._operand(operands[0], ATOM), UNARY
            case "cast" if operands[0].dtype is np.bool_ and node.dtype is not np.int32:
                return f"{self._operand(operands[0], LOGIC)} ? 1.0f : 0.0f", CHOICE
            case "cast" if node.dtype is np.bool_:
                return f"{self._operand(operands[0], SUM)} != 0", LOGIC
            case "cast":
                return f"({TYPES[node.dtype]}){self._operand(operands[0], UNARY)}", UNARY
            case "curve":
                return self._curve(node), ATOM
        return f"{self._function(node)}({', '.join(map(self._operand, operands))})", ATOM

    def _curve(self, node: Node) -> str:
        x, first, count = node.operands
        self.counts["bisection"] += math.ceil(math.log2(max(count.array.mean(), 2)))
        pieces = self._header.array(node.array, node.array_name)
        start = f"{pieces} + {self._operand(first, PRODUCT)}" if first.array.any() else pieces
        return f"{self._header.helper('curve', helpers.CURVE)}({start}, {self._operand(count)}, {self._operand(x)})"

    def _function(self, node: Node) -> str:
        operation, kind = node.operation, TYPES[node.operands[0].dtype]
        suffix = "f" if kind == "float" else ""
        if operation in ("minimum", "maximum"):
            sign = ">" if operation == "minimum" else "<"
            return self._header.helper(operation[:3] + suffix, helpers.LIMIT, type=kind, sign=sign)
        if item_for(node) == "wave":
            return self._header.helper("wave", helpers.WAVE)
        if operation == "high_product":
            return self._header.helper(operation, helpers.HIGH_PRODUCT)
        return {"isnan": "isnan", "absolute": f"fabs{suffix}"}.get(operation, operation + suffix)
