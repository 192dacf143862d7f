"""The language that a model is described in, and that each format spells.

A step gives `width` numbers for each row. An operand of width 1 stands for every column, as in NumPy.

    input          the row
    constant       `array`, the same for every row
    columns        the operand's columns listed in `array`
    take           the entries of `array` that the operand points at
    concatenate    the operands side by side
    sum            the operand's columns added up
    layer          the operand times `array[:-1]`, plus `array[-1]`, through `activation`
    cast           the operand as `dtype`
    where, and each of ELEMENTWISE: NumPy's function of that name
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

ARITHMETIC = ("add", "subtract", "multiply", "divide", "negative", "minimum", "maximum")
FUNCTIONS = ("absolute", "floor", "sqrt", "exp", "log", "tanh", "sin", "cos")
COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "isnan")
LOGIC = ("logical_and", "logical_or", "logical_not")
ELEMENTWISE = ARITHMETIC + FUNCTIONS + COMPARISONS + LOGIC

_serials = itertools.count(1)


@dataclass(eq=False, repr=False)
class Step:
    operation: str
    operands: tuple["Step", ...]
    width: int
    dtype: type = np.float32
    array: NDArray[Any] = field(default_factory=lambda: np.zeros(0))
    activation: str = "linear"
    # These three are for the readers of an export, and change no result.
    name: str = ""
    array_name: str = ""
    note: str = ""
    serial: int = field(default_factory=lambda: next(_serials))


def leading_to(result: Step) -> list[Step]:
    """The steps that `result` depends on, in the order in which the model takes them, ending with itself."""
    found, waiting = {result}, [result]
    while waiting:
        fresh = set(waiting.pop().operands) - found
        found |= fresh
        waiting += fresh
    return sorted(found, key=lambda step: step.serial)


@dataclass(frozen=True)
class Program:
    steps: list[Step]
    activations: Mapping[str, list[Step]]  # element-wise, so good for any width; all but softmax and linear

    @property
    def needs_double(self) -> bool:
        return any(step.dtype is np.float64 for step in self.steps)


def run(program: Program, rows: NDArray[np.float32]) -> NDArray[Any]:
    """What an export of the program answers, apart from the order of sums and the last bit of functions."""

    def follow(steps: list[Step], given: NDArray[Any]) -> NDArray[Any]:
        known: dict[Step, NDArray[Any]] = {}
        for step in steps:
            operands = [known[operand] for operand in step.operands]
            known[step] = given if step.operation == "input" else np.asarray(one(step, operands), step.dtype)
        return known[steps[-1]]

    def one(step: Step, operands: list[NDArray[Any]]) -> Any:
        match step.operation:
            case "constant":
                return np.broadcast_to(step.array, (len(rows), step.width))
            case "columns":
                return operands[0][:, step.array]
            case "take":
                return step.array.take(operands[0], mode="clip")
            case "concatenate":
                return np.hstack(operands)
            case "sum":
                return operands[0].sum(axis=1, keepdims=True)
            case "cast":
                return operands[0]
            case "layer":
                return activate(step.activation, operands[0] @ step.array[:-1] + step.array[-1])
        return getattr(np, step.operation)(*operands)

    def activate(name: str, z: NDArray[Any]) -> Any:
        if name == "softmax":
            grown = np.exp(z - z.max(axis=1, keepdims=True))
            return grown / grown.sum(axis=1, keepdims=True)
        return z if name == "linear" else follow(program.activations[name], z)

    with np.errstate(all="ignore"):
        return follow(program.steps, rows)
