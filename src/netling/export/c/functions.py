"""The function that predicts, and those that it calls.

Some nodes get an array on the stack, which they may share. The rest are fused into the bodies of loops.
"""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from netling.core.program import Node, Program
from netling.export.c.definitions import Definitions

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

_LAYER = """\
/* The table has a row for each unit: {row}. */
static inline void {name}(const float *table, const float *x, int inputs, float *z, int units)
{{
    for (int j = 0; j < units; j++) {{
        float sum = 0.0f;
        for (int i = 0; i < inputs; i++) {{
            sum += *table++ * x[i];
        }}
        z[j] = {z};
    }}
}}"""

_SOFTMAX = """\
float largest = z[0], total = 0.0f;
for (int i = 1; i < units; i++) {
    largest = z[i] > largest ? z[i] : largest;
}
for (int i = 0; i < units; i++) {
    z[i] = expf(z[i] - largest);
    total += z[i];
}
for (int i = 0; i < units; i++) {
    z[i] /= total;
}"""

_READ_ACROSS = ("columns", "sum", "layer")  # these need their operand whole
_STATEMENTS = ("input", "concatenate", "sum", "layer")


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def function(signature: str, body: Iterable[str]) -> str:
    return "\n".join([f"static inline {signature}", "{", *_indented(body), "}"])


def _loop(count: int | str, body: list[str]) -> list[str]:
    return [f"for (int i = 0; i < {count}; i++) {{", *_indented(body), "}"]


def predict_function(header: Definitions, program: Program) -> tuple[str, int]:
    """Its text, and the bytes of its arrays."""
    buffers = plan_buffers(program.nodes)
    local = [buffer for buffer in dict.fromkeys(buffers.values()) if buffer.name not in ("inputs", "outputs")]
    body = [f"{TYPES[buffer.dtype]} {buffer.name}[{buffer.size}];" for buffer in local]
    if not any(node.operation == "input" for node in buffers):
        body.append("(void)inputs;")
    arrays: dict[Node, str] = {}
    for node, buffer in buffers.items():
        if node.operation != "input":
            body += _comment(node) + _statement(header, program, arrays, node, buffer.name)
        arrays[node] = buffer.name
    stack = sum(buffer.size * (8 if buffer.dtype is np.float64 else 4) for buffer in local)
    signature = f"void {header.prefix}_predict(const float *inputs, float *outputs)"
    return function(signature, body if body[0] else body[1:]), stack


def _comment(node: Node) -> list[str]:
    return ["", f"/* {node.note} */"] if node.note else []


def _statement(header: Definitions, program: Program, arrays: Mapping[Node, str], node: Node, target: str) -> list[str]:
    match node.operation:
        case "layer":
            (source,) = node.operands
            if node.array[-1].any():
                name = f"{header.prefix}_layer"
                header.helpers[name] = _LAYER.format(name=name, row="its weights, then its bias", z="sum + *table++")
                table = header.array(node.array.T, node.array_name)
            else:
                name = f"{header.prefix}_product"
                header.helpers[name] = _LAYER.format(name=name, row="its weights", z="sum")
                table = header.array(node.array[:-1].T, node.array_name)
            header.tally["layer"] += 1
            lines = [f"{name}({table}, {arrays[source]}, {source.width}, {target}, {node.width});"]
            if node.activation != "linear":
                lines.append(f"{_activation(header, program, node.activation)}({target}, {node.width});")
            return lines
        case "sum":
            (source,) = node.operands
            header.tally["loop"] += 1
            return [f"{target}[0] = 0.0f;", *_loop(source.width, [f"{target}[0] += {arrays[source]}[i];"])]
        case "concatenate":
            lines, start = [], 0
            for part in node.operands:
                lines += ([] if part in arrays else _comment(part)) + _fill(header, arrays, part, target, start)
                start += part.width
            return lines
    return _fill(header, arrays, node, target, 0)


def _fill(header: Definitions, arrays: Mapping[Node, str], node: Node, target: str, start: int) -> list[str]:
    if node.width == 1:
        lines = Expression(header, arrays, "0").assign(f"{target}[{start}]", node)
        return lines if len(lines) == 1 else ["{", *_indented(lines), "}"]
    header.tally["loop"] += 1
    place = f"{target}[{start} + i]" if start else f"{target}[i]"
    return _loop(node.width, Expression(header, arrays, "i").assign(place, node))


def _activation(header: Definitions, program: Program, activation: str) -> str:
    name = f"{header.prefix}_{activation}"
    header.tally["activation"] += 1
    if name in header.helpers:
        return name
    if activation == "softmax":
        header.library.add("expf")
        header.tally.update(loop=3, operation=6)
        body = _SOFTMAX.splitlines()
    else:
        nodes = program.activations[activation]
        header.tally["loop"] += 1
        body = _loop("units", Expression(header, {nodes[0]: "z"}, "i").assign("z[i]", nodes[-1]))
    header.helpers[name] = function(f"void {name}(float *z, int units)", body)
    return name


class Expression:
    """Spells column `index` of a node, given the arrays that hold earlier nodes."""

    def __init__(self, header: Definitions, arrays: Mapping[Node, str], index: str) -> None:
        self._header, self._arrays, self._index = header, arrays, index
        self._spelled: dict[Node, tuple[str, int]] = {}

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

    def _spell(self, node: Node) -> tuple[str, int]:
        header = self._header
        operation, operands = node.operation, node.operands
        index = self._index if node.width > 1 else "0"
        if node in self._arrays:
            return f"{self._arrays[node]}[{index}]", ATOM
        header.tally["double" if node.dtype is np.float64 else "operation"] += 1
        if operation in OPERATORS:
            sign, binding = OPERATORS[operation]
            # Floats do not associate, so the right side keeps its brackets; compilers ask for those around &&.
            left = self._operand(operands[0], binding + 1 if binding == LOGIC else binding)
            return f"{left} {sign} {self._operand(operands[1], binding + 1)}", binding
        match operation:
            case "constant":
                text = header.entry(node.array, node.array_name, index)
                return text, SUM if text.startswith("-") else ATOM
            case "columns":
                return f"{self._arrays[operands[0]]}[{header.entry(node.array, node.array_name, index)}]", ATOM
            case "take":
                return f"{header.array(node.array, node.array_name)}[{self._operand(operands[0])}]", ATOM
            case "where":
                return "{} ? {} : {}".format(*(self._operand(operand, LOGIC) for operand in operands)), CHOICE
            case "negative" | "logical_not":
                return ("-" if operation == "negative" else "!") + self._operand(operands[0], ATOM), UNARY
            case "cast" if operands[0].dtype is np.bool_:
                return f"{self._operand(operands[0], LOGIC)} ? 1.0f : 0.0f", CHOICE
            case "cast" if node.dtype is np.bool_:
                return f"{self._operand(operands[0], SUM)} != 0", LOGIC
            case "cast":
                return f"({TYPES[node.dtype]}){self._operand(operands[0], UNARY)}", UNARY
        return f"{self._function(node)}({', '.join(map(self._operand, operands))})", ATOM

    def _function(self, node: Node) -> str:
        header = self._header
        kind = TYPES[node.operands[0].dtype]
        suffix = "f" if kind == "float" else ""
        if node.operation in ("minimum", "maximum"):  # fminf and fmaxf are slow calls on small chips, and drop NaN
            name = f"{header.prefix}_{node.operation[:3]}{suffix}"
            sign = ">" if node.operation == "minimum" else "<"
            header.helpers[name] = f"static inline {kind} {name}({kind} a, {kind} b) {{ return a {sign} b ? b : a; }}"
            header.tally["comparison"] += 1
            return name
        name = {"isnan": "isnan", "absolute": f"fabs{suffix}"}.get(node.operation, node.operation + suffix)
        header.library.add(name)
        return name


@dataclass(eq=False)
class Buffer:
    name: str
    dtype: type
    size: int = 0
    busy_until: int = 0


def _stored(nodes: list[Node]) -> set[Node]:
    layers_before = dict(zip(nodes, itertools.accumulate(node.operation == "layer" for node in nodes), strict=True))
    stored = {node for node in nodes if node.operation in _STATEMENTS} | {nodes[-1]}
    uses = Counter(operand for node in nodes for operand in node.operands)
    for node in nodes:
        for operand in node.operands:
            # Left for later, a net's share of the answer would keep that net's outputs on the stack.
            put_off = layers_before[operand] < layers_before[node]
            if node.operation in _READ_ACROSS or (operand.name and (put_off or uses[operand] > 1)):
                stored.add(operand)
    return stored


def _reads(node: Node, stored: Collection[Node]) -> Iterator[tuple[Node, bool]]:
    """The stored nodes that this one reads, each with whether column i is read only to make column i."""
    for operand in node.operands:
        aligned = node.operation not in (*_READ_ACROSS, "concatenate") and operand.width == node.width
        if operand in stored:
            yield operand, aligned
        else:
            yield from ((source, aligned and also) for source, also in _reads(operand, stored))


def plan_buffers(nodes: list[Node]) -> dict[Node, Buffer]:
    """The buffer of each stored node, in the order of the nodes."""
    stored = _stored(nodes)
    order = [node for node in nodes if node in stored]
    reads = {node: list(_reads(node, stored)) for node in order}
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
