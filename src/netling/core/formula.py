"""Users' activations, losses and rules, recorded as data.

A function is run once on symbols. What remains is a `Formula`: a list of NumPy operations that can be compared,
saved, exported and compiled, and that no longer depends on the function.
"""

import functools
import inspect
import math
import textwrap
import traceback
import warnings
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from netling.core.program import COMPARISONS, ELEMENTWISE, LOGIC, Node, leading_to
from netling.core.symbols import ELEMENTWISE_NAMES, RecordingError, Symbol, as_node
from netling.equations import Values
from netling.equations.updates import Step
from netling.errors import NetlingError

MAX_LINES = 2000
# Each of these compiles to dozens of instructions, and the compiler's time grows faster than their number.
COSTLY = ("exp", "log", "log1p", "tanh", "sin", "cos")
MAX_COSTLY, MAX_COSTLY_IN_MODEL = 100, 1000
RULE_INPUTS = ("w", "g", "m", "v", "decay", *Step._fields)

Line = tuple[Any, ...]  # ("constant", number), or the name of a NumPy function and the places of its operands


@dataclass(frozen=True)
class Formula:
    """Values are counted from 0: first the inputs, then one for each line."""

    name: str
    inputs: int
    lines: tuple[Line, ...]
    results: tuple[int, ...]

    def __post_init__(self) -> None:
        """Formulas come from files too, and end up as machine code. So each operand must exist and be of its kind."""
        if len(self.lines) > MAX_LINES:
            raise NetlingError(
                f"A formula has {len(self.lines):,} operations, and the limit is {MAX_LINES:,}, its slope's included."
            )
        kinds = ["number"] * self.inputs
        for operation, *operands in self.lines:
            if operation == "constant":
                fits = len(operands) == 1 and type(operands[0]) is float and not math.isnan(operands[0])
            else:
                fits = _kinds_at(kinds, operands) == _operand_kinds(operation)
            if not fits:
                raise NetlingError(f"A formula's operation {str(operation)[:20]!r} is unknown, or has wrong operands.")
            kinds.append("truth" if operation in COMPARISONS + LOGIC else "number")
        if set(_kinds_at(kinds, self.results)) != {"number"} or not _is_name(self.name):
            raise NetlingError("A formula needs a plain name, and numbers as its results.")
        _limit_cost([self], MAX_COSTLY, "A formula")

    @classmethod
    def from_json(cls, data: Any, inputs: int, results: int) -> Self:
        if data["inputs"] != inputs or len(data["results"]) != results:
            raise NetlingError(f"A formula in this place needs {inputs} inputs and {results} results.")
        return cls(data["name"], inputs, tuple(map(tuple, data["lines"])), tuple(data["results"]))

    def serving_as(self, role: str, inputs: int, results: int) -> Self:
        """Itself, unless it was recorded for another role. Machine code would not notice."""
        if (self.inputs, len(self.results)) != (inputs, results):
            raise NetlingError(f"The formula {self.name} was not recorded as {role}. Give the function itself.")
        return self

    def __str__(self) -> str:
        return self.name

    def __call__(self, *inputs: Values, **instead: Callable[..., Values]) -> tuple[Values, ...]:
        values = self.values(*inputs, **instead)
        return tuple(values[place] for place in self.results)

    def values(self, *inputs: Values, **instead: Callable[..., Values]) -> list[Values]:
        """Of the inputs and of each line. It runs on whatever NumPy's functions do: arrays, symbols, registers.

        `instead` gives other functions for some operations.
        """
        values = list(inputs)
        for operation, *operands in self.lines:
            if operation == "constant":
                values.append(operands[0])
            else:
                function = instead.get(operation) or getattr(np, operation)
                values.append(function(*(values[place] for place in operands)))
        return values

    @property
    def digest(self) -> str:
        """Tells apart formulas that differ in more than their names."""
        return f"{zlib.crc32(repr((self.lines, self.results)).encode()):08x}"

    def reads(self, place: int) -> bool:
        return place in self.results or any(place in line[1:] for line in self.lines if line[0] != "constant")


def check_model_cost(functions: Iterable[str | Formula]) -> None:
    """Refuse a model whose functions together would take minutes to compile."""
    _limit_cost({each for each in functions if isinstance(each, Formula)}, MAX_COSTLY_IN_MODEL, "A model's formulas")


def _limit_cost(formulas: Iterable[Formula], most: int, whose: str) -> None:
    count = sum(line[0] in COSTLY for formula in formulas for line in formula.lines)
    if count > most:
        raise NetlingError(f"{whose} may use {', '.join(COSTLY)} {most:,} times, slopes included; found {count:,}.")


def _is_name(name: object) -> bool:
    return isinstance(name, str) and name.isidentifier() and len(name) <= 60


def _kinds_at(kinds: list[str], places: Sequence[object]) -> list[str]:
    return [kinds[at] if type(at) is int and 0 <= at < len(kinds) else "none" for at in places]


def _operand_kinds(operation: object) -> list[str] | None:
    if operation == "where":
        return ["truth", "number", "number"]
    if operation not in ELEMENTWISE:
        return None
    return ["truth" if operation in LOGIC else "number"] * int(getattr(np, str(operation)).nin)


# The three kinds, each in the form that `netling.equations` has for its own.


def activation_formula(function: Callable[..., Any]) -> Formula:
    """z → y, slope. The function returns y, or both."""
    if isinstance(function, Formula):
        return function.serving_as("an activation", inputs=1, results=2)
    given = _record(function, "z", results=(1, 2))
    derived = _with_slope(given)
    if len(given.results) == 1:
        return derived
    _compare_slopes(given, derived, _PROBES)
    return given


def loss_formula(function: Callable[..., Any]) -> Formula:
    """z, y, slope, t → E, δ. The function takes y and t, and returns E, or E and ∂E/∂y."""
    if isinstance(function, Formula):
        return function.serving_as("a loss", inputs=4, results=2)
    given = _record(function, "y, t", results=(1, 2))
    chosen = derived = _with_slope(given)
    if len(given.results) == 2:
        _compare_slopes(given, derived, _PROBES / 8, np.array([[-1], [0], [0.3], [1]]))
        chosen = given

    def loss(z: Values, y: Values, slope: Values, t: Values) -> tuple[Values, Values]:
        error, blame = chosen(y, t)
        return error, blame * slope

    return _trace(loss, 4, given.name)


def rescaled_loss(loss: Formula, middle: float, spread: float) -> Formula:
    """For a linear output that learns (t − middle) / spread. Like the squared loss, it shrinks by spread²."""

    def rescaled(z: Values, y: Values, slope: Values, t: Values) -> tuple[Values, Values]:
        error, delta = loss(z * spread + middle, y * spread + middle, slope, t * spread + middle)
        return error / spread**2, delta / spread

    return _trace(rescaled, 4, loss.name)


def rule_formula(function: Callable[..., Any]) -> Formula:
    """RULE_INPUTS → w, m, v. The function gets the last of those as one `Step`."""
    if isinstance(function, Formula):
        return function.serving_as("a rule", inputs=len(RULE_INPUTS), results=3)
    return _record(function, "w, g, m, v, decay, step", results=(3,))


# Recording.


def _record(function: Callable[..., Any], arguments: str, results: tuple[int, ...]) -> Formula:
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    name = name if _is_name(name) else "f"
    has_step = arguments.endswith("step")

    def call(*inputs: Values) -> Any:
        try:
            found = function(*inputs[:5], Step(*inputs[5:])) if has_step else function(*inputs)
        except Exception as error:
            raise NetlingError(_why_not(error, f"{name}({arguments})")) from None
        found = tuple(found) if isinstance(found, tuple | list) else (found,)
        if len(found) not in results or not all(
            isinstance(each, Symbol | np.ndarray | np.number | int | float) for each in found
        ):
            wanted = "the new w, m and v" if has_step else "its value, or its value and its slope"
            raise NetlingError(f"{name}({arguments}) must return {wanted}.")
        return found

    inputs = len(RULE_INPUTS) if has_step else len(arguments.split())
    formula = _trace(call, inputs, name)
    if formula != _trace(call, inputs, name):
        raise NetlingError(f"{name} is recorded once, so it cannot draw random numbers or keep a state of its own.")
    guarded = {"log": functools.partial(_guarded, np.log), "log1p": functools.partial(_guarded, np.log1p)}
    return _trace(lambda *given: formula(*given, **guarded), inputs, name)


def _guarded(log: np.ufunc, operand: Values) -> Values:
    """Softplus, log1p(exp(x)) or log(1 + exp(x)), would overflow where it has long equalled x."""
    terms = [operand.node] if isinstance(operand, Symbol) else []
    if log is np.log:
        terms = [each for term in terms if term.operation == "add" for each in term.operands]
        terms = [term for term in terms if term.operation != "constant" or term.array[0] != 1]
    if [term.operation for term in terms] != ["exp"]:
        return log(operand)
    x: Values = Symbol(terms[0].operands[0])
    return np.where(x > 40, x, log(operand))


def _is_library(file: str) -> bool:
    return Path(file).is_relative_to(Path(__file__).parents[1]) or Path(file).is_relative_to(Path(np.__file__).parent)


def _why_not(error: Exception, call: str) -> str:
    theirs = [frame for frame in traceback.extract_tb(error.__traceback__) if not _is_library(frame.filename)]
    if isinstance(error, RecordingError):
        cause = f"it uses {error.feature}"
    elif isinstance(error, AttributeError) and isinstance(error.obj, Symbol):
        cause = f"it uses .{error.name}"
    else:
        cause = f"{type(error).__name__}: {error}".rstrip(".")
        if not theirs:  # it was not even entered
            return f"Netling calls this function as {call}, which gives {cause}."
    place = ""
    if theirs:
        frame = [each for each in theirs if each.filename == theirs[0].filename][-1]
        line = f", `{textwrap.shorten(frame.line, 80, placeholder=' …')}`" if frame.line else ""
        place = f" in line {frame.lineno} of {Path(frame.filename).name}{line}"
    return (
        f"Cannot compile {call}{place}: {cause}. It must treat each number by itself (Netling adds up a loss), with "
        f"+ - * / **, comparisons, & | ~, and NumPy's {', '.join(ELEMENTWISE_NAMES)}. For a branch, use np.where."
    )


def _trace(function: Callable[..., Sequence[Values]], inputs: int, name: str) -> Formula:
    places = {Node("input", (), 1, np.float64): place for place in range(inputs)}
    results = [as_node(result, np.float64) for result in function(*map(Symbol, places))]
    lines: dict[Line, int] = {}

    def add(*line: Any) -> int:
        return lines.setdefault(line, inputs + len(lines))  # what is computed twice is kept once

    for node in leading_to(*results):
        if node in places:
            continue
        operands = [places[operand] for operand in node.operands]
        source = node.operands[0].dtype if operands else None
        if node.width != 1 or node.operation not in ("constant", "cast", "where", *ELEMENTWISE):
            raise NetlingError(f"Cannot compile {name}: it must treat each number by itself, without arrays or sums.")
        if node.operation == "constant":
            if np.isnan(node.array[0]):
                raise NetlingError(f"Cannot compile {name}: one of its constants is NaN. Give a number there.")
            places[node] = add("constant", float(node.array[0]))
            if node.dtype is np.bool_:
                places[node] = add("greater", places[node], add("constant", 0.0))
        elif node.operation != "cast":
            places[node] = add(node.operation, *operands)
        elif source is np.bool_:
            places[node] = add("where", operands[0], add("constant", 1.0), add("constant", 0.0))
        elif node.dtype is np.bool_:
            places[node] = add("logical_not", add("equal", operands[0], add("constant", 0.0)))
        elif np.issubdtype(node.dtype, np.floating):  # the net decides the precision
            places[node] = operands[0]
        else:
            raise NetlingError(f"Cannot compile {name}: it casts to whole numbers. Use np.floor.")
    return Formula(name, inputs, tuple(lines), tuple(places[result] for result in results))


# The chain rule.

# ∂y/∂a and ∂y/∂b, for y = operation(a, b).
_PARTIALS: dict[str, Callable[..., tuple[Values, ...]]] = {
    "add": lambda y, a, b: (1, 1),
    "subtract": lambda y, a, b: (1, -1),
    "multiply": lambda y, a, b: (b, a),
    "divide": lambda y, a, b: (np.divide(1, b), -y * np.divide(1, b)),
    "negative": lambda y, a: (-1,),
    "absolute": lambda y, a: (np.sign(a),),
    "sqrt": lambda y, a: (0.5 / y,),
    "exp": lambda y, a: (y,),
    "log": lambda y, a: (1 / a,),
    "log1p": lambda y, a: (1 / (1 + a),),
    "tanh": lambda y, a: (1 - y * y,),
    "sin": lambda y, a: (np.cos(a),),
    "cos": lambda y, a: (-np.sin(a),),
}


def _or_0(slope: Values) -> Values:
    """Where a value is level, the chain rule can give 0 × ∞: for 1 / (1 + exp(−z)) far below 0, or for √max(z, 0)."""
    return np.where(np.isnan(slope), 0.0, slope)


def _with_slope(formula: Formula) -> Formula:
    """The formula's first result, and the slope of that along its first input."""

    def value_and_slope(*inputs: Values) -> tuple[Values, Values]:
        values = formula.values(*inputs, divide=lambda a, b: a * np.divide(1, b))  # one division serves the slope too
        slopes: dict[int, Values] = {0: 1.0}  # of the values that have one
        mended = set()  # the places whose slopes need no `_or_0`
        for place, (operation, *operands) in enumerate(formula.lines, formula.inputs):
            if operation == "constant" or not slopes.keys() & operands:
                continue
            given = [values[operand] for operand in operands]
            if operation in _PARTIALS:
                partials = zip(_PARTIALS[operation](values[place], *given), operands, strict=True)
                paths = [(partial, slopes[operand]) for partial, operand in partials if operand in slopes]
                if len(paths) > 1:  # a level path must not spoil the other one
                    slopes[place] = sum(
                        _or_0(outer * inner) if isinstance(inner, Symbol) else outer * inner for outer, inner in paths
                    )
                    mended.add(place)
                else:
                    slopes[place] = math.prod(paths[0])
            elif operation in ("where", "minimum", "maximum"):  # the slope of whichever operand is taken
                first, second = (slopes.get(operand, 0.0) for operand in operands[-2:])
                if operation == "where":
                    slopes[place] = np.where(given[0], first, second)
                else:  # where they meet, the mean of the two, as for abs
                    taken = np.less(*given) if operation == "minimum" else np.greater(*given)
                    slopes[place] = np.where(taken, first, np.where(np.equal(*given), (first + second) / 2, second))
        result = formula.results[0]
        slope = slopes.get(result, 0.0)
        return values[result], slope if result in mended else _or_0(slope)

    with np.errstate(all="ignore"):
        return _trace(value_and_slope, formula.inputs, formula.name)


_PROBES = np.linspace(-7.9, 8.1, 200) + math.pi / 1000  # off the round numbers, where kinks tend to lie


def _compare_slopes(given: Formula, derived: Formula, *probes: Values) -> None:
    with np.errstate(all="ignore"):
        value, true, stated, first = np.broadcast_arrays(*derived(*probes), given(*probes)[1], probes[0])
        excess = np.where(np.isfinite(value), np.nan_to_num(np.abs(stated - true) - 1e-3 * np.abs(true)), 0)
    if excess.max() > 1e-5:
        at = np.unravel_index(excess.argmax(), excess.shape)
        warnings.warn(
            f"At {first[at]:.3g}, {given.name} gives the slope {stated[at]:.3g}, where the true one is {true[at]:.3g}. "
            "It is used as given. To have it derived, return only the value.",
            stacklevel=[_is_library(frame.filename) for frame in inspect.stack(0)].index(False) + 1,
        )
