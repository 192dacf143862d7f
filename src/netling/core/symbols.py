"""An array that computes nothing, and records as nodes what NumPy code does to it.

Constants take the precision of the symbol they meet. So everything is float32 until the code casts to float64.
"""

import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from netling.core.program import COMPARISONS, ELEMENTWISE, FUNCTIONS, LOGIC, Node
from netling.equations import Values
from netling.errors import NetlingError

_NEUTRAL = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}
_FLOAT32_ONLY = set(FUNCTIONS) - {"absolute", "floor"}  # in float64, small chips and ONNX runtimes may lack them

# What stands for float32. A program for this machine, and not for an export, sets it to float64 and so rounds nothing.
LEAST_PRECISION: ContextVar[type] = ContextVar("least_precision", default=np.float32)


class RecordingError(NetlingError):
    """The code does something that no node stands for."""

    def __init__(self, feature: str) -> None:
        super().__init__(f"This code uses {feature}, which cannot be recorded.")
        self.feature = feature


class Symbol(NDArrayOperatorsMixin):
    """Stands for one row, with the shape (1, width)."""

    def __init__(self, node: Node) -> None:
        self.node = node

    @property
    def shape(self) -> tuple[int, int]:
        return 1, self.node.width

    @property
    def dtype(self) -> type:
        return self.node.dtype

    def __len__(self) -> int:
        return 1

    def __bool__(self) -> bool:
        raise RecordingError("a branch that depends on its inputs")

    def __float__(self) -> float:
        raise RecordingError("a function of plain numbers, such as those of the math module")

    def __setitem__(self, key: Any, value: Any) -> None:
        raise RecordingError("an assignment to some of its values")

    def __array__(self, *_: Any, **__: Any) -> Values:
        raise RecordingError("a function that needs real arrays, such as np.asarray")

    def __getitem__(self, key: Any) -> Symbol:
        if not (isinstance(key, tuple) and len(key) == 2 and isinstance(key[0], slice) and key[0] == slice(None)):
            raise RecordingError("an index or a mask")
        everything = np.arange(self.node.width)
        columns = everything[key[1]]
        if columns.ndim != 1:
            raise RecordingError("an index other than a list of columns")
        if np.array_equal(columns, everything):
            return Symbol(self.node)
        return Symbol(Node("columns", (self.node,), len(columns), self.node.dtype, columns))

    def copy(self) -> Symbol:
        return Symbol(self.node)

    def astype(self, dtype: DTypeLike) -> Symbol:
        return Symbol(as_node(self, np.dtype(dtype).type))

    def clip(self: Values, min: Values = None, max: Values = None) -> Values:
        raised = self if min is None else np.maximum(self, min)
        return raised if max is None else np.minimum(raised, max)

    def sum(self, axis: int | None = None, keepdims: bool = False) -> Symbol:
        if axis not in (1, -1) or not keepdims:
            raise RecordingError("a sum over its values")
        return Symbol(Node("sum", (as_node(self),), 1, name="total"))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Values, **options: Any) -> Values:
        (out,) = options.pop("out", (None,))
        name = ufunc.__name__
        if method != "__call__" or options or not (name in ELEMENTWISE or name in _REWRITTEN):
            raise RecordingError(f"np.{name}" if hasattr(np, name) else name)
        result = _elementwise(name, operands) if name in ELEMENTWISE else _REWRITTEN[name](*operands)
        if isinstance(out, Symbol):
            out.node = result.node
        return result  # `array += symbol` binds the name to this

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Values:
        if function.__name__ not in _REWRITTEN:
            raise RecordingError(f"np.{function.__name__}")
        return _REWRITTEN[function.__name__](*arguments, **options)


def input_symbol(width: int) -> Symbol:
    return Symbol(Node("input", (), width, name="inputs"))


def as_node(value: Values, dtype: type = np.float32) -> Node:
    dtype = LEAST_PRECISION.get() if dtype is np.float32 else dtype
    if isinstance(value, Symbol):
        return value.node if value.node.dtype is dtype else Node("cast", (value.node,), value.node.width, dtype)
    with np.errstate(over="ignore"):  # the loss is measured once the program is whole
        array: Any = np.array(value, dtype).reshape(-1)
    return Node("constant", (), len(array), dtype, array)


def layer(inputs: Symbol, weights: Values, biases: Values, activation: str = "linear") -> Symbol:
    array: Any = np.vstack([weights, biases], dtype=LEAST_PRECISION.get())
    return Symbol(Node("layer", (as_node(inputs),), array.shape[1], array=array, activation=activation, name="layer"))


def _precision(values: Sequence[Values]) -> type:
    return np.float64 if any(isinstance(value, Symbol) and _is_double(value.node) for value in values) else np.float32


def _is_double(node: Node) -> bool:
    """A truth value has the precision of what was compared."""
    return any(map(_is_double, node.operands)) if node.dtype is np.bool_ else node.dtype is np.float64


def _combine(operation: str, operands: Sequence[Node], dtype: type) -> Symbol:
    (width,) = np.broadcast_shapes(*(operand.width for operand in operands))
    return Symbol(Node(operation, tuple(operands), width, dtype))


def _is_neutral(operation: str, node: Node, other: Node) -> bool:
    return node.operation == "constant" and node.width <= other.width and all(node.array == _NEUTRAL[operation])


def _elementwise(name: str, values: Sequence[Values]) -> Symbol:
    if name == "add" and all(isinstance(value, Symbol) and value.dtype is np.bool_ for value in values):
        name = "logical_or"  # as in NumPy
    precision = np.bool_ if name in LOGIC else np.float32 if name in _FLOAT32_ONLY else _precision(values)
    operands = [as_node(value, precision) for value in values]
    if name in _NEUTRAL and _is_neutral(name, operands[1], operands[0]):
        return Symbol(operands[0])
    if name in ("add", "multiply") and _is_neutral(name, operands[0], operands[1]):
        return Symbol(operands[1])
    if name in ("minimum", "maximum") and operands[0].operation == "constant":
        operands.reverse()  # compiled code lets a NaN through only from the first
    return _combine(name, operands, np.bool_ if name in COMPARISONS else precision)


def _where(condition: Values, yes: Values, no: Values) -> Symbol:
    precision = _precision([condition, yes, no])
    return _combine("where", [as_node(condition, np.bool_), as_node(yes, precision), as_node(no, precision)], precision)


def _concatenate(parts: Sequence[Values], axis: int = 0) -> Symbol:
    if axis not in (1, -1):
        raise RecordingError("a concatenation of rows")
    nodes = tuple(node for node in map(as_node, parts) if node.width)
    return Symbol(nodes[0] if len(nodes) == 1 else Node("concatenate", nodes, sum(node.width for node in nodes)))


def _take(table: Values, places: Symbol, axis: int = -1) -> Symbol:
    if axis not in (1, -1) or isinstance(table, Symbol) or len(table) != 1:
        raise RecordingError("a look-up in anything but a fixed table of one row")
    return Symbol(Node("take", (as_node(places, np.int64),), places.node.width, array=np.asarray(table[0], np.float32)))


def _power(base: Values, exponent: Values) -> Values:
    if isinstance(exponent, Symbol) or np.ndim(exponent) or abs(exponent) > 2**24:
        return np.exp(exponent * np.log(base))
    if exponent < 0:
        return 1 / _power(base, -exponent)
    if exponent % 1:
        return np.sqrt(base) if exponent == 0.5 else np.exp(exponent * np.log(base))
    if exponent > 64:
        return _power(base * base, exponent // 2) * _power(base, exponent % 2)
    return math.prod([base] * int(exponent), start=1.0)


def _logaddexp(a: Values, b: Values) -> Values:
    return np.maximum(a, b) + np.log1p(np.exp(-abs(a - b)))


# NumPy's functions that are said in other words, so that no reader of a program has to know them.
_REWRITTEN: dict[str, Callable[..., Values]] = {
    "where": _where,
    "concatenate": _concatenate,
    "hstack": lambda parts: _concatenate(parts, axis=1),
    "take_along_axis": _take,
    "clip": lambda x, a_min=None, a_max=None, **bounds: Symbol.clip(Symbol.clip(x, a_min, a_max), **bounds),
    "sum": Symbol.sum,
    "matmul": lambda x, matrix: layer(x, matrix, np.zeros(matrix.shape[1])),
    "power": _power,
    "square": lambda x: x * x,
    "sign": lambda x: np.where(x > 0, 1, np.where(x < 0, -1, 0 * x)),
    "heaviside": lambda x, at_0: np.where(x > 0, 1, np.where(x < 0, 0, at_0)),
    "expm1": lambda x: np.exp(x) - 1,
    "logaddexp": _logaddexp,
    "sinh": lambda x: (np.exp(x) - np.exp(-x)) / 2,
    "cosh": lambda x: (np.exp(x) + np.exp(-x)) / 2,
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "tan": lambda x: np.sin(x) / np.cos(x),
    "ceil": lambda x: -np.floor(-x),
    "log2": lambda x: np.log(x) / math.log(2),
    "log10": lambda x: np.log(x) / math.log(10),
    "full_like": lambda x, fill_value, dtype=None: fill_value,
    "fabs": np.absolute,
    "positive": Symbol.copy,
    "reciprocal": lambda x: 1 / x,
    "ones_like": lambda x, dtype=None: 1.0,
    "zeros_like": lambda x, dtype=None: 0.0,
    "not_equal": lambda a, b: np.logical_not(a == b),
    "bitwise_and": np.logical_and,
    "bitwise_or": np.logical_or,
    "invert": np.logical_not,
}
ELEMENTWISE_NAMES = (
    *("where", "minimum", "maximum", "clip", "abs", "sign", "heaviside", "floor", "ceil", "sqrt", "square"),
    *("exp", "expm1", "log", "log1p", "log2", "log10", "logaddexp", "tanh", "sinh", "cosh", "sin", "cos", "tan"),
)
