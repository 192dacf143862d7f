"""The Python side of the kernel that runs a program: its steps, and where each number lies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.program import Node, Program, follow
from netling.core.symbols import RecordingError
from netling.engine.compiled.pool import Pool
from netling.engine.kernels.programs import OPERATIONS, STEP, TOGETHER, run

# Where a node's columns lie: side by side, or anywhere. So picking and joining columns needs no step of its own.
type Places = range | NDArray[np.int64]


class _Layout:
    def __init__(self, program: Program) -> None:
        self._activations = program.activations
        self._widest = max(node.width for node in program.nodes)
        self._numbers: dict[float, range] = {}
        self.steps: list[list[int]] = []
        self.listed: list[int] = []
        self.constants: dict[range, NDArray[Any]] = {}
        self.short: list[NDArray[np.float32]] = [np.zeros(0, np.float32)]
        self.size = 0
        given = self._reserve(next(node.width for node in program.nodes if node.operation == "input"))
        self.inputs = len(given)
        self.outputs = len(self._gather(follow(program.nodes, given, self._node)))

    def _node(self, node: Node, operands: list[Places]) -> Places:
        x = operands[0] if operands else range(0)
        match node.operation:
            case "constant":
                return self._constant(node.array) if node.width > 1 else self._number(float(node.array[0]))
            case "columns":
                return np.take(_spelled(x), node.array)
            case "concatenate":
                return np.concatenate(list(map(_spelled, operands)))
            case "cast" if node.dtype is not np.bool_:  # `take` rounds its places down by itself
                return x
            case "take":
                return self._step("take", len(x), self._start(x), self._constant(node.array)[0], len(node.array))
            case "sum":
                return self._layer(x, np.append(np.ones(len(x)), 0)[:, None])
            case "layer":
                return self._activated(node.activation, self._layer(x, node.array))
            case "negative":
                return self._each("subtract", self._number(0), x)
            case "absolute":
                return self._each("maximum", x, self._each("subtract", self._number(0), x))
            case "isnan":
                return self._each("subtract", self._number(1), self._each("equal", x, x))
        if node.operation not in OPERATIONS:
            raise RecordingError(f"np.{node.operation}")
        return self._each(node.operation, *operands)

    def _layer(self, x: Places, array: NDArray[Any]) -> Places:
        """The biases are the weights of one more input, which is 1."""
        spare = TOGETHER - len(x) % TOGETHER
        x = self._gather(np.append(_spelled(x), [self._number(1)[0]] * spare))
        weights = np.vstack([array, np.zeros((spare - 1, array.shape[1]))]).ravel()
        with np.errstate(over="ignore"):
            short = weights.astype(np.float32)
        if not np.array_equal(short, weights):
            return self._step("layer", array.shape[1], x[0], self._constant(weights)[0], len(x))
        self.short.append(short)
        return self._step("short layer", array.shape[1], x[0], sum(map(len, self.short[:-1])), len(x))

    def _activated(self, activation: str, z: Places) -> Places:
        if activation == "softmax":
            grown = self._each("exp", self._each("subtract", z, self._step("largest", 1, self._start(z), len(z))))
            return self._each("divide", grown, self._node(Node("sum", (), 1), [grown]))
        return z if activation == "linear" else follow(self._activations[activation], z, self._node)

    def _each(self, operation: str, *operands: Places) -> range:
        width = max(map(len, operands))
        return self._step(operation, width, *(self._start(places, width) for places in operands))

    def _start(self, places: Places, width: int = 1) -> int:
        """Of a run with these numbers, or with one of them so many times."""
        if isinstance(places, range) and (len(places) >= width or places in self._numbers.values()):
            return places[0]
        return self._gather(np.resize(places, max(width, len(places))))[0]

    def _gather(self, places: Places) -> range:
        self.listed += _spelled(places).tolist()
        return self._step("gather", len(places), len(self.listed) - len(places))

    def _step(self, operation: str, width: int, *operands: int) -> range:
        self.steps.append([OPERATIONS.index(operation), self.size, width, *operands, 0, 0][:STEP])
        return self._reserve(width)

    def _number(self, value: float) -> range:
        """Copies of it follow, enough for any width."""
        if value not in self._numbers:
            self._numbers[value] = self._constant(np.full(self._widest, value))[:1]
        return self._numbers[value]

    def _constant(self, array: NDArray[Any]) -> range:
        places = self._reserve(len(array))
        self.constants[places] = array
        return places

    def _reserve(self, width: int) -> range:
        self.size += width
        return range(self.size - width, self.size)


def _spelled(places: Places) -> NDArray[np.int64]:
    return np.arange(places.start, places.stop) if isinstance(places, range) else places


class ProgramRunner:
    """Runs a program in float64, from any thread. For few rows, where NumPy's calls would take most of the time."""

    def __init__(self, program: Program) -> None:
        layout = _Layout(program)
        self._inputs, self._outputs = layout.inputs, layout.outputs
        self._steps, self._listed = np.array(layout.steps, np.int64), np.array(layout.listed, np.int64)
        self._short = np.concatenate(layout.short)
        memory = np.zeros(layout.size)
        for places, array in layout.constants.items():
            memory[places.start : places.stop] = array
        self._memories = Pool(memory.copy, memory)  # only its constants matter, and no run changes those

    def __call__(self, rows: Array64) -> tuple[Array64, bool]:
        """The results, and whether all are finite."""
        memory = self._memories.take()
        table = np.ascontiguousarray(rows, np.float64).reshape(len(rows), self._inputs)
        results = np.empty((len(rows), self._outputs))
        program: tuple[Any, ...] = self._steps, len(self._steps), memory, self._short, self._listed
        finite = run(*program, table, len(rows), self._inputs, results)  # type: ignore[call-arg]
        self._memories.give_back(memory)
        return results, finite
