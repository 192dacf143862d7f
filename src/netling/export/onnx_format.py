"""A program spelled as an ONNX graph."""

import importlib
import json
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core import __version__
from netling.core.model import Interface, Threshold
from netling.core.program import Node, Program, follow
from netling.errors import NetlingError, missing_extra
from netling.export import describing

OPSET, IR_VERSION = 17, 8  # old enough for runtimes since 2022

OPERATORS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "negative": "Neg",
    "minimum": "Min",
    "maximum": "Max",
    "absolute": "Abs",
    "floor": "Floor",
    "sqrt": "Sqrt",
    "exp": "Exp",
    "log": "Log",
    "tanh": "Tanh",
    "sin": "Sin",
    "cos": "Cos",
    "less": "Less",
    "less_equal": "LessOrEqual",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
    "equal": "Equal",
    "isnan": "IsNaN",
    "logical_and": "And",
    "logical_or": "Or",
    "logical_not": "Not",
    "where": "Where",
}
# Runtimes and converters fuse these with their layer. Any other activation is spelled out from its nodes.
_ACTIVATIONS = {"logistic": "Sigmoid", "relu": "Relu", "softmax": "Softmax"}


def require(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        if package == "onnxruntime" and sys.version_info >= (3, 15):  # where the extra leaves it out
            remedy = "Run: pip install onnxruntime, or use Python 3.14 if it has no build for this one yet."
            raise NetlingError(f"Checking an ONNX file needs the package onnxruntime. {remedy}") from error
        raise NetlingError(missing_extra(f"This needs the package {package}", "onnx")) from error


class _OnnxGraph:
    def __init__(self, program: Program) -> None:
        self._onnx = require("onnx")
        self._program = program
        self._uses: Counter[str] = Counter()
        self.emitted: list[Any] = []
        self.arrays: list[Any] = []

    def _fresh(self, name: str) -> str:
        self._uses[name] += 1
        return f"{name}.{self._uses[name]}"

    def array(self, values: NDArray[Any] | Sequence[int], name: str) -> str:
        array = values if isinstance(values, np.ndarray) else np.array(values, np.int64)
        self.arrays.append(self._onnx.numpy_helper.from_array(array, self._fresh(name or "constant")))
        return str(self.arrays[-1].name)

    def emit(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = self._fresh(operator)
        self.emitted.append(self._onnx.helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def add(self, nodes: list[Node], given: str) -> str:
        return self._for_each_row(nodes[-1], follow(nodes, given, self._spell))

    def decide(self, probabilities: str, threshold: Threshold) -> str:
        place = self.array(np.array(threshold.place, np.int64), "place")
        other = self.array(np.array(1 - threshold.place, np.int64), "other")
        level = self.array(np.array(threshold.level, np.float32), "threshold")
        passes = self.emit("GreaterOrEqual", self.emit("Gather", probabilities, place, axis=1), level)
        return self.emit("Where", passes, place, other)

    def _for_each_row(self, node: Node, name: str) -> str:
        if node.operation != "constant":
            return name
        shape = self.emit("Concat", self.emit("Shape", "inputs", end=1), self.array([node.width], "width"), axis=0)
        return self.emit("Expand", name, shape)

    def _spell(self, node: Node, operands: list[str]) -> str:
        match node.operation:
            case "constant":
                return self.array(node.array, node.array_name)
            case "columns":
                return self.emit("Gather", *operands, self.array(node.array.tolist(), node.array_name), axis=1)
            case "take":
                return self.emit("Gather", self.array(node.array, node.array_name), *operands)
            case "concatenate":
                return self.emit("Concat", *map(self._for_each_row, node.operands, operands, strict=True), axis=1)
            case "sum":
                return self.emit("ReduceSum", *operands, self.array([1], "axis"))
            case "log1p":
                return self._log1p(operands[0], node.dtype)
            case "cast":
                return self._cast(operands[0], node.dtype)
            case "floor" if node.dtype is np.float64:  # older runtimes have it only for float32
                cut = self._cast(self._cast(operands[0], np.int64), np.float64)
                return self.emit("Sub", cut, self._cast(self.emit("Less", operands[0], cut), np.float64))
            case "layer":
                weights = self.array(node.array[:-1], f"{node.array_name}_weights")
                biases = [self.array(node.array[-1], f"{node.array_name}_biases")] if node.array[-1].any() else []
                z = self.emit("Gemm", *operands, weights, *biases)
                if node.activation in _ACTIVATIONS:
                    return self.emit(_ACTIVATIONS[node.activation], z)
                return z if node.activation == "linear" else self.add(self._program.activations[node.activation], z)
        return self.emit(OPERATORS[node.operation], *operands)

    def _cast(self, x: str, dtype: type) -> str:
        return self.emit("Cast", x, to=self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def _log1p(self, x: str, dtype: type) -> str:
        """ONNX has none. For a small x, what 1 + x loses to rounding is added back."""
        one = self.array(np.ones(1, dtype), "one")
        rounded = self.emit("Add", x, one)
        log = self.emit("Log", rounded)
        lost = self.emit("Sub", x, self.emit("Sub", rounded, one))
        mended = self.emit("Add", log, self.emit("Div", lost, rounded))
        return self.emit("Where", self.emit("Less", self.emit("Abs", x), one), mended, log)


def spell(program: Program, interface: Interface, name: str) -> bytes:
    onnx = require("onnx")
    graph = _OnnxGraph(program)
    graph.add(program.nodes, "inputs")
    graph.emitted[-1].output[0] = "outputs"
    inputs = [onnx.helper.make_tensor_value_info("inputs", onnx.TensorProto.FLOAT, ["N", interface.inputs])]
    outputs = [onnx.helper.make_tensor_value_info("outputs", onnx.TensorProto.FLOAT, ["N", interface.outputs])]
    if interface.threshold:
        graph.decide("outputs", interface.threshold)
        graph.emitted[-1].output[0] = "class"
        outputs.append(onnx.helper.make_tensor_value_info("class", onnx.TensorProto.INT64, ["N"]))
    title = name.encode(errors="replace").decode() or "model"
    model = onnx.helper.make_model(
        onnx.helper.make_graph(graph.emitted, title, inputs, outputs, graph.arrays),
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="netling",
        producer_version=__version__,
        doc_string=" ".join([f"Made by Netling: {describing.title(interface)}.", *describing.rules(interface)]),
    )
    for key, value in describing.metadata(interface).items():
        text = json.dumps(value, ensure_ascii=False)
        model.metadata_props.add(key=key, value=text.encode(errors="backslashreplace").decode())
    return bytes(model.SerializeToString())
