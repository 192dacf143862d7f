"""Steps spelled as an ONNX graph."""

import importlib
import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import netling
from netling.errors import NetlingError, missing_extra
from netling.export.steps import Program, Step
from netling.export.subjects import Interface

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
# Runtimes and converters fuse these with their layer. Any other activation is spelled out from its steps.
_ACTIVATIONS = {"logistic": "Sigmoid", "relu": "Relu", "softmax": "Softmax"}


def require(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise NetlingError(missing_extra(f"This needs the package {package}", "onnx")) from error


class _Graph:
    def __init__(self, program: Program) -> None:
        self._onnx, self._program = require("onnx"), program
        self._uses: Counter[str] = Counter()
        self.nodes: list[Any] = []
        self.arrays: list[Any] = []

    def _fresh(self, name: str) -> str:
        self._uses[name] += 1
        return f"{name}.{self._uses[name]}"

    def array(self, values: NDArray[Any] | Sequence[int], name: str) -> str:
        array = values if isinstance(values, np.ndarray) else np.array(values, np.int64)
        self.arrays.append(self._onnx.numpy_helper.from_array(array, self._fresh(name or "constant")))
        return str(self.arrays[-1].name)

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = self._fresh(operator)
        self.nodes.append(self._onnx.helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def follow(self, steps: list[Step], given: str) -> str:
        known: dict[Step, str] = {}
        for step in steps:
            operands = [known[operand] for operand in step.operands]
            known[step] = given if step.operation == "input" else self._spell(step, operands)
        return self._for_each_row(steps[-1], known[steps[-1]])

    def _for_each_row(self, step: Step, name: str) -> str:
        if step.operation != "constant":
            return name
        shape = self.node("Concat", self.node("Shape", "inputs", end=1), self.array([step.width], "width"), axis=0)
        return self.node("Expand", name, shape)

    def _spell(self, step: Step, operands: list[str]) -> str:
        match step.operation:
            case "constant":
                return self.array(step.array, step.array_name)
            case "columns":
                return self.node("Gather", *operands, self.array(step.array.tolist(), step.array_name), axis=1)
            case "take":
                return self.node("Gather", self.array(step.array, step.array_name), *operands)
            case "concatenate":
                return self.node("Concat", *map(self._for_each_row, step.operands, operands), axis=1)
            case "sum":
                return self.node("ReduceSum", *operands, self.array([1], "axis"))
            case "cast":
                return self.node("Cast", *operands, to=self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(step.dtype)))
            case "layer":
                weights = self.array(step.array[:-1], f"{step.array_name}_weights")
                z = self.node("Gemm", *operands, weights, self.array(step.array[-1], f"{step.array_name}_biases"))
                if step.activation in _ACTIVATIONS:
                    return self.node(_ACTIVATIONS[step.activation], z)
                return z if step.activation == "linear" else self.follow(self._program.activations[step.activation], z)
        return self.node(OPERATORS[step.operation], *operands)


def spell(program: Program, interface: Interface, name: str) -> bytes:
    onnx, graph = require("onnx"), _Graph(program)
    graph.follow(program.steps, "inputs")
    graph.nodes[-1].output[0] = "outputs"
    inputs, outputs = (
        [onnx.helper.make_tensor_value_info(side, onnx.TensorProto.FLOAT, ["N", width])]
        for side, width in (("inputs", interface.inputs), ("outputs", interface.outputs))
    )
    title = name.encode(errors="replace").decode() or "model"
    model = onnx.helper.make_model(
        onnx.helper.make_graph(graph.nodes, title, inputs, outputs, graph.arrays),
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="netling",
        producer_version=netling.__version__,
        doc_string=" ".join([f"Made by Netling: {interface.title}.", *interface.rules]),
    )
    facts = {key: json.dumps(value, ensure_ascii=False) for key, value in interface.to_json().items()}
    onnx.helper.set_model_props(
        model, {key: text.encode(errors="backslashreplace").decode() for key, text in facts.items()}
    )
    return bytes(model.SerializeToString())
