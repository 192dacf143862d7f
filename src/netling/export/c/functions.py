"""The function that predicts, and those that it calls."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.program import Node, Program
from netling.export.c import helpers
from netling.export.c.buffers import plan_buffers
from netling.export.c.costs import Counts
from netling.export.c.definitions import Definitions
from netling.export.c.expressions import TYPES, Expression
from netling.export.integer.arithmetic import LAYER_LIMIT, product_shifts
from netling.export.weights import exact_table

WORTH_A_HELPER = 64  # weights; fewer would not save the flash that code for another type takes
LONG_COPY = 16  # numbers; for more, gcc calls memcpy on both chips
_SOFTMAX = Counter({"loop": 3, "load": 3, "float limit": 1, "float add": 2, "exp": 1, "float divide": 1})


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def function(signature: str, body: Iterable[str], kind: str = "static inline") -> str:
    return "\n".join([f"{kind} {signature}", "{", *_indented(body), "}"])


def _loop(count: int | str, body: list[str]) -> list[str]:
    return [f"for (int i = 0; i < {count}; i++) {{", *_indented(body), "}"]


def _comment(node: Node) -> list[str]:
    return ["", f"/* {node.note} */"] if node.note else []


def _compact_tables(layers: list[Node]) -> dict[Node, NDArray[Any]]:
    """Of the layers in floating point whose weights are whole numbers times a power of two."""
    exact = {node: exact_table(node.array[:-1]) for node in layers}
    tables = {node: table for node, table in exact.items() if table is not None and (table[-1] >= 0).all()}
    worthwhile = {table.dtype for table in tables.values() if table.size >= WORTH_A_HELPER}
    if not worthwhile:
        return {}
    widest = max(worthwhile, key=lambda dtype: dtype.itemsize)
    fitting = {node: table for node, table in tables.items() if table.itemsize <= widest.itemsize}
    return {node: table if table.dtype in worthwhile else table.astype(widest) for node, table in fitting.items()}


class FunctionWriter:
    """Writes the function. `usual` has the nodes' values for usual rows, as a product with 0 takes fewer steps."""

    def __init__(self, header: Definitions, program: Program, usual: Mapping[Node, NDArray[Any]]) -> None:
        self._header = header
        self._program = program
        self._usual = usual
        self._tally = header.tally
        self._layers = [node for node in program.nodes if node.operation == "layer"]
        self._compact = {} if header.integer else _compact_tables(self._layers)
        self._arrays: dict[Node, str] = {}
        self._activations: dict[str, Counts] = {}

    def text(self) -> str:
        buffers = plan_buffers(self._program.nodes)
        local = [buffer for buffer in dict.fromkeys(buffers.values()) if buffer.name not in ("inputs", "outputs")]
        body = [f"{TYPES[buffer.dtype]} {buffer.name}[{buffer.size}];" for buffer in local]
        if not any(node.operation == "input" for node in buffers):
            body.append("(void)inputs;")
        for node, buffer in buffers.items():
            if node.operation != "input":
                body += _comment(node) + self._statement(node, buffer.name)
            if node.activation != "linear":
                body.append(f"{self._activation(node)}({buffer.name}, {node.width});")
            self._arrays[node] = buffer.name
        # One or two numbers stay in registers, unless a layer needs their address.
        passed = {buffers[node] for layer in self._layers for node in (layer, *layer.operands)}
        kept = [buffer for buffer in local if buffer.size > 2 or buffer in passed]
        self._tally.arrays += sum(buffer.size * np.dtype(buffer.dtype).itemsize for buffer in kept)
        kind = "int32_t" if self._header.integer else "float"
        signature = f"void {self._header.prefix}_predict(const {kind} *inputs, {kind} *outputs)"
        return function(signature, body if body[0] else body[1:])

    def _statement(self, node: Node, target: str) -> list[str]:
        match node.operation:
            case "layer":
                return self._layer(node, target)
            case "sum" | "largest":
                return self._reduction(node, target)
            case "concatenate":
                lines, start = [], 0
                for part in node.operands:
                    lines += ([] if part in self._arrays else _comment(part)) + self._fill(part, target, start)
                    start += part.width
                return lines
        return self._fill(node, target, 0)

    def _fill(self, node: Node, target: str, start: int) -> list[str]:
        if node.width == 1:
            expression = Expression(self._header, self._arrays, "0")
            lines = expression.assign(f"{target}[{start}]", node)
            self._tally.add_statement(expression.counts, 1)
            return lines if len(lines) == 1 else ["{", *_indented(lines), "}"]
        expression = Expression(self._header, self._arrays, "i")
        lines = expression.assign(f"{target}[{start} + i]" if start else f"{target}[i]", node)
        kind = "loop" if node not in self._arrays else "long copy" if node.width > LONG_COPY else "copy"
        self._tally.add_statement(expression.counts + Counter([kind]), node.width)
        return _loop(node.width, lines)

    def _reduction(self, node: Node, target: str) -> list[str]:
        (source,) = node.operands
        each, total = f"{self._arrays[source]}[i]", f"{target}[0]"
        item = "integer" if self._header.integer else "float add"
        self._tally.add_statement(Counter(["loop", "load", item]), source.width)
        if node.operation == "sum":
            zero = "0" if self._header.integer else "0.0f"
            return [f"{total} = {zero};", *_loop(source.width, [f"{total} += {each};"])]
        first = f"{total} = {self._arrays[source]}[0];"
        return [first, *_loop(source.width, [f"{total} = {each} > {total} ? {each} : {total};"])]

    def _layer(self, node: Node, target: str) -> list[str]:
        (source,) = node.operands
        call = self._integer_layer(node) if self._header.integer else self._float_layer(node)
        return [f"{call}, {self._arrays[source]}, {source.width}, {target}, {node.width});"]

    def _float_layer(self, node: Node) -> str:
        """The start of the call, up to its tables."""
        header, weights, biases = self._header, node.array[:-1], node.array[-1]
        if (table := self._compact.get(node)) is not None:
            kind = f"layer{8 * table.itemsize}"
            name = header.helper(f"layer_{table.dtype}", helpers.COMPACT_LAYER, type=header.type_of(table))
            tables = f"{header.array(table.T, node.array_name)}, {header.array(biases, f'{node.array_name}_biases')}"
        elif biases.any():
            kind = "layer"
            name = header.helper(kind, helpers.LAYER, row="its weights, then its bias", z="sum + *table++")
            tables = header.array(node.array.T, node.array_name)
        else:
            kind = "product"
            name = header.helper(kind, helpers.LAYER, row="its weights", z="sum")
            tables = header.array(weights.T, node.array_name)
        not_zero = float((self._usual[node.operands[0]] != 0).mean(axis=0) @ (weights != 0).sum(axis=1))
        self._tally.add_float_layer(kind, weights.shape, not_zero)
        return f"{name}({tables}"

    def _integer_layer(self, node: Node) -> str:
        header, table = self._header, node.array
        bits = 8 * table.itemsize
        name = f"layer_{table.dtype}"
        if f"{header.prefix}_{name}" not in header.helpers:
            shift = product_shifts(self._program)[table.dtype.name]
            widest = max(each.operands[0].width for each in self._layers if each.array.dtype == table.dtype)
            fields = {"type": header.type_of(table), "bits": bits, "limit": LAYER_LIMIT, "widest": widest}
            fields["limit_bits"] = LAYER_LIMIT.bit_length()
            header.helper("shorten", helpers.SHORTEN)
            header.helper(f"dot{bits}", helpers.DOT, shifted=f" >> {shift}" if shift else "", **fields)
            header.helper(name, helpers.INTEGER_LAYER, and_more=f" + {shift}" if shift else "", **fields)
        self._tally.add_integer_layer(bits, table[:-1].shape)
        return f"{header.prefix}_{name}({header.array(table.T, node.array_name)}"

    def _activation(self, node: Node) -> str:
        header, activation = self._header, node.activation
        name = f"{header.prefix}_{activation}"
        is_new = activation not in self._activations
        if is_new:
            if activation == "softmax":
                body, counts = helpers.SOFTMAX.splitlines(), _SOFTMAX
            else:
                nodes = self._program.activations[activation]
                expression = Expression(header, {nodes[0]: "z"}, "i")
                body = _loop("units", expression.assign("z[i]", nodes[-1]))
                counts = expression.counts + Counter(loop=1)
            self._activations[activation] = counts
            header.helpers[name] = function(f"void {name}(float *z, int units)", body, header.text("${NAME}_HELPER"))
        self._tally.add_activation(self._activations[activation], node.width, is_new)
        return name
