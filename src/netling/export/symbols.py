"""An array that computes nothing, and records as steps what NumPy code does to it.

Constants take the precision of the symbol they meet. So everything is float32 until the code casts to float64.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from netling.equations import Values
from netling.errors import NetlingError
from netling.export.steps import COMPARISONS, ELEMENTWISE, LOGIC, Step

_NEUTRAL = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}


def _unknown(what: str) -> NetlingError:
    return NetlingError(f"This model uses {what}, which cannot be exported. A plain net can: train with --hidden.")


class Symbol(NDArrayOperatorsMixin):
    """Stands for one row, with the shape (1, width)."""

    def __init__(self, step: Step) -> None:
        self.step = step

    @property
    def shape(self) -> tuple[int, int]:
        return 1, self.step.width

    def __len__(self) -> int:
        return 1

    def __bool__(self) -> bool:
        raise _unknown("a branch that depends on its inputs")

    def __array__(self, *_: Any, **__: Any) -> Values:
        raise _unknown("a function that needs real arrays")

    def __getitem__(self, key: Any) -> "Symbol":
        if not (isinstance(key, tuple) and len(key) == 2 and isinstance(key[0], slice) and key[0] == slice(None)):
            raise _unknown("an index other than [:, columns]")
        everything = np.arange(self.step.width)
        columns = everything[key[1]]
        if columns.ndim != 1:
            raise _unknown("an index other than a list of columns")
        if np.array_equal(columns, everything):
            return Symbol(self.step)
        return Symbol(Step("columns", (self.step,), len(columns), self.step.dtype, columns))

    def astype(self, dtype: DTypeLike) -> "Symbol":
        return Symbol(as_step(self, np.dtype(dtype).type))

    def clip(self: Values, low: Values, high: Values) -> Values:
        return np.minimum(np.maximum(self, low), high)

    def sum(self, axis: int | None = None, keepdims: bool = False) -> "Symbol":
        if axis not in (1, -1) or not keepdims:
            raise _unknown("a sum other than sum(axis=1, keepdims=True)")
        return Symbol(Step("sum", (as_step(self),), 1, name="total"))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Values, **options: Any) -> Values:
        (out,) = options.pop("out", (None,))
        name = ufunc.__name__
        if method != "__call__" or options or not (name in ELEMENTWISE or name in _REWRITTEN):
            raise _unknown(f"np.{name}")
        result = _elementwise(name, operands) if name in ELEMENTWISE else _REWRITTEN[name](*operands)
        if isinstance(out, Symbol):
            out.step = result.step
        return result  # `array += symbol` binds the name to this

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Values:
        if function.__name__ not in _REWRITTEN:
            raise _unknown(f"np.{function.__name__}")
        return _REWRITTEN[function.__name__](*arguments, **options)


def as_step(value: Values, dtype: type = np.float32) -> Step:
    if isinstance(value, Symbol):
        return value.step if value.step.dtype is dtype else Step("cast", (value.step,), value.step.width, dtype)
    with np.errstate(over="ignore"):  # the loss is measured once the description is whole
        array: Any = np.array(value, dtype).reshape(-1)
    return Step("constant", (), len(array), dtype, array)


def layer(inputs: Symbol, weights: Values, biases: Values, activation: str = "linear") -> Symbol:
    array = np.vstack([weights, biases], dtype=np.float32)
    return Symbol(Step("layer", (as_step(inputs),), array.shape[1], array=array, activation=activation, name="layer"))


def _precision(values: Sequence[Values]) -> type:
    doubled = any(isinstance(value, Symbol) and value.step.dtype is np.float64 for value in values)
    return np.float64 if doubled else np.float32


def _combine(operation: str, operands: Sequence[Step], dtype: type) -> Symbol:
    (width,) = np.broadcast_shapes(*(operand.width for operand in operands))
    return Symbol(Step(operation, tuple(operands), width, dtype))


def _elementwise(name: str, values: Sequence[Values]) -> Symbol:
    precision = np.bool_ if name in LOGIC else _precision(values)
    operands = [as_step(value, precision) for value in values]
    if name in _NEUTRAL:
        for kept, other in (operands, operands[::-1]) if name in ("add", "multiply") else (operands,):
            if other.operation == "constant" and other.width <= kept.width and (other.array == _NEUTRAL[name]).all():
                return Symbol(kept)
    return _combine(name, operands, np.bool_ if name in COMPARISONS else precision)


def _where(condition: Values, yes: Values, no: Values) -> Symbol:
    precision = _precision([yes, no])
    return _combine("where", [as_step(condition, np.bool_), as_step(yes, precision), as_step(no, precision)], precision)


def _concatenate(parts: Sequence[Values], axis: int = 0) -> Symbol:
    if axis not in (1, -1):
        raise _unknown("a concatenation of rows")
    steps = tuple(step for step in map(as_step, parts) if step.width)
    return Symbol(steps[0] if len(steps) == 1 else Step("concatenate", steps, sum(step.width for step in steps)))


def _take(table: Values, places: Symbol, axis: int = -1) -> Symbol:
    if axis not in (1, -1) or isinstance(table, Symbol) or len(table) != 1:
        raise _unknown("a look-up in anything but a fixed table of one row")
    return Symbol(Step("take", (as_step(places, np.int64),), places.step.width, array=np.asarray(table[0], np.float32)))


def _power(base: Values, exponent: Values) -> Values:
    if not isinstance(exponent, int) or exponent < 1:
        raise _unknown("a power that is not a whole number above 0")
    return base if exponent == 1 else base * _power(base, exponent - 1)


# NumPy's functions that are said in other words, so that no format has to know them.
_REWRITTEN: dict[str, Callable[..., Values]] = {
    "where": _where,
    "concatenate": _concatenate,
    "hstack": lambda parts: _concatenate(parts, axis=1),
    "take_along_axis": _take,
    "clip": Symbol.clip,
    "sum": Symbol.sum,
    "matmul": lambda x, matrix: layer(x, matrix, np.zeros(matrix.shape[1])),
    "power": _power,
    "square": lambda x: x * x,
    "sign": lambda x: np.where(x > 0, 1, np.where(x < 0, -1, x)),
    "log1p": lambda x: np.log(1 + x),
    "not_equal": lambda a, b: np.logical_not(a == b),
    "bitwise_and": np.logical_and,
    "bitwise_or": np.logical_or,
    "invert": np.logical_not,
}
