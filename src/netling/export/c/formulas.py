"""Element-wise steps as the body of one loop."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from netling.export.c.tables import Tables
from netling.export.steps import Step

TYPES = {np.float32: "float", np.float64: "double", np.bool_: "int", np.int64: "long"}
LONGEST = 70  # characters of an operand, before it gets a line of its own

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


@dataclass
class Unit:
    """What the functions of one header share, and a tally of what they use."""

    prefix: str
    tables: Tables
    helpers: dict[str, str] = field(default_factory=dict)  # name → definition, callees first
    library: set[str] = field(default_factory=set)  # functions of math.h
    tally: Counter[str] = field(default_factory=Counter)


class Formula:
    """Spells column `index` of a step, given the arrays that hold earlier steps."""

    def __init__(self, unit: Unit, arrays: Mapping[Step, str], index: str) -> None:
        self._unit, self._arrays, self._index = unit, arrays, index
        self._uses: Counter[Step] = Counter()
        self._variables: dict[Step, str] = {}
        self._lines: list[str] = []

    def assign(self, target: str, step: Step) -> list[str]:
        self._count(step)
        text = self._spell(step)[0]
        return [*self._lines, f"{target} = {text};"]

    def _count(self, step: Step) -> None:
        self._uses[step] += 1
        if self._uses[step] == 1 and step not in self._arrays:
            for operand in step.operands:
                self._count(operand)

    def _operand(self, step: Step, binding: int = CHOICE) -> str:
        if step not in self._variables:
            text, own = self._spell(step)
            if step in self._arrays or step.operation == "constant" or (self._uses[step] == 1 and len(text) <= LONGEST):
                return text if own >= binding else f"({text})"
            self._variables[step] = f"t{len(self._variables) + 1}"
            self._lines.append(f"const {TYPES[step.dtype]} {self._variables[step]} = {text};")
        return self._variables[step]

    def _spell(self, step: Step) -> tuple[str, int]:
        unit, operation, operands = self._unit, step.operation, step.operands
        index = self._index if step.width > 1 else "0"
        if step in self._arrays:
            return f"{self._arrays[step]}[{index}]", ATOM
        unit.tally["double" if step.dtype is np.float64 else "operation"] += 1
        if operation in OPERATORS:
            sign, binding = OPERATORS[operation]
            # Floats do not associate, so the right side keeps its brackets; compilers ask for those around &&.
            left = self._operand(operands[0], binding + (binding == LOGIC))
            return f"{left} {sign} {self._operand(operands[1], binding + 1)}", binding
        match operation:
            case "constant":
                text = unit.tables.entry(step.array, step.array_name, index)
                return text, SUM if text.startswith("-") else ATOM
            case "columns":
                return f"{self._arrays[operands[0]]}[{unit.tables.entry(step.array, step.array_name, index)}]", ATOM
            case "take":
                return f"{unit.tables.add(step.array, step.array_name)}[{self._operand(operands[0])}]", ATOM
            case "where":
                return "{} ? {} : {}".format(*(self._operand(operand, LOGIC) for operand in operands)), CHOICE
            case "negative" | "logical_not":
                return ("-" if operation == "negative" else "!") + self._operand(operands[0], ATOM), UNARY
            case "cast" if operands[0].dtype is np.bool_:
                return f"{self._operand(operands[0], LOGIC)} ? 1.0f : 0.0f", CHOICE
            case "cast" if step.dtype is np.bool_:
                return f"{self._operand(operands[0], SUM)} != 0", LOGIC
            case "cast":
                return f"({TYPES[step.dtype]}){self._operand(operands[0], UNARY)}", UNARY
        return f"{self._function(step)}({', '.join(map(self._operand, operands))})", ATOM

    def _function(self, step: Step) -> str:
        unit, kind = self._unit, TYPES[step.operands[0].dtype]
        suffix = "f" if kind == "float" else ""
        if step.operation in ("minimum", "maximum"):  # fminf and fmaxf are slow calls on small chips, and drop NaN
            name, sign = f"{unit.prefix}_{step.operation[:3]}{suffix}", ">" if step.operation == "minimum" else "<"
            unit.helpers[name] = f"static inline {kind} {name}({kind} a, {kind} b) {{ return a {sign} b ? b : a; }}"
            unit.tally["comparison"] += 1
            return name
        name = {"isnan": "isnan", "absolute": f"fabs{suffix}"}.get(step.operation, step.operation + suffix)
        unit.library.add(name)
        return name
