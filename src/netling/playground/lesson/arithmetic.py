"""An activation that a user has typed, such as `z * sigmoid(z)`.

It travels in addresses, so it is never run as code. Its syntax tree is rebuilt from the few parts that are allowed,
and that tree is walked with NumPy's functions.
"""

import ast
import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from netling.core.formula import Formula, activation_formula
from netling.equations import Values
from netling.errors import NetlingError
from netling.playground import limits

NAME = "f"
_SIGNS = str.maketrans({"^": "**", "²": "**2", "³": "**3", "−": "-", "×": "*", "·": "*", "π": "pi"})
_CONSTANTS = {"pi": math.pi, "e": math.e}
_OPERATORS: dict[type, Callable[..., Values]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
# Each as NumPy spells it, of the operands a, b and c.
_FUNCTIONS = {
    **{name: f"{name}(a)" for name in ("abs", "sign", "sqrt", "exp", "log", "sin", "cos", "tanh")},
    **dict.fromkeys(("sigmoid", "logistic"), "1 / (1 + exp(-a))"),
    "relu": "maximum(a, 0)",
    "min": "minimum(a, b)",
    "max": "maximum(a, b)",
    "where": "where(a, b, c)",
}
HELP = f"Use z, numbers, + − * / ^, < and >, and {', '.join(_FUNCTIONS)}."
_SUMS = np.array([0, *(sign * size for size in (1, 0.5, 2, 0.1, 5, 10, 20, 100) for sign in (-1, 1))])


class OwnActivation(NamedTuple):
    formula: Formula
    python: str  # an expression of z and np that makes the same formula


@functools.lru_cache(maxsize=64)
def own_activation(text: str) -> OwnActivation:
    if len(text) > limits.FORMULA:
        raise NetlingError(f"A formula may have {limits.FORMULA} characters; found {len(text):,}. Shorten it.")
    try:
        tree = _rebuilt(ast.parse(text.translate(_SIGNS).strip(), mode="eval").body)
    except NetlingError:
        raise
    except SyntaxError, ValueError:
        raise NetlingError(f"{text!r} is not a formula. Write every * and bracket, as in 2 * tanh(z).") from None

    def function(z: Values) -> Values:
        return _value(tree, z)

    function.__name__ = NAME
    try:
        with np.errstate(all="ignore"):
            formula = activation_formula(function)
            undefined = ~np.isfinite(formula(_SUMS)[0] + 0 * _SUMS)  # a constant formula gives only one value
    except NetlingError:
        raise NetlingError(f"{text!r} does not give a number. Check its divisions, powers and comparisons.") from None
    if undefined.any():
        raise NetlingError(
            f"{text!r} has no value at z = {_SUMS[undefined][0]:g}, and a unit's sum can be any number. "
            "Guard it, as in log(1 + abs(z))."
        )
    return OwnActivation(formula, ast.unparse(tree))


def _rebuilt(node: ast.expr) -> ast.expr:
    """All in floats. Python would take hours over 9^9^9, and NumPy's sum of two truths is only their `or`."""
    match node:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool) and abs(number) < 1e30:
            return ast.Constant(float(number))
        case ast.Name("z" | "x"):
            return ast.Name("z")
        case ast.Name(name) if name in _CONSTANTS:
            return ast.Constant(_CONSTANTS[name])
        case ast.UnaryOp(ast.UAdd(), operand):
            return _rebuilt(operand)
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return ast.UnaryOp(sign, _rebuilt(operand))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return ast.BinOp(_rebuilt(left), sign, _rebuilt(right))
        case ast.Compare():
            return ast.BinOp(ast.Constant(1.0), ast.Mult(), _condition(node))
        case ast.Call(ast.Name("where"), [condition, *choices], []):
            return _applied("where", [_condition(condition), *map(_rebuilt, choices)])
        case ast.Call(ast.Name(name), operands, []) if name in _FUNCTIONS:
            return _applied(name, [_rebuilt(operand) for operand in operands])
    raise _not_allowed(node)


def _condition(node: ast.expr) -> ast.expr:
    match node:
        case ast.Compare(left, [sign], [right]) if type(sign) in _OPERATORS:
            return ast.Compare(_rebuilt(left), [sign], [_rebuilt(right)])
        case ast.Compare():
            raise _not_allowed(node)
    return _rebuilt(node)


def _not_allowed(node: ast.expr) -> NetlingError:
    return NetlingError(f"A formula cannot hold {ast.unparse(node)[:40]!r}. {HELP}")


def _applied(name: str, operands: list[ast.expr]) -> ast.expr:
    spelling = ast.parse(_FUNCTIONS[name], mode="eval").body
    wanted = sorted({node.id for node in ast.walk(spelling) if isinstance(node, ast.Name)} & {"a", "b", "c"})
    if len(operands) != len(wanted):
        raise NetlingError(f"In a formula, {name} takes {len(wanted)} in its brackets; found {len(operands)}.")
    given = dict(zip(wanted, operands, strict=True))

    class Filling(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return given.get(node.id) or ast.Attribute(ast.Name("np"), node.id)

    filled: ast.expr = Filling().visit(spelling)
    return filled


def _value(node: Any, z: Values) -> Values:
    """Of a rebuilt tree."""
    match node:
        case ast.Constant():
            return node.value
        case ast.Name():
            return z
        case ast.UnaryOp(sign, operand):
            return _OPERATORS[type(sign)](_value(operand, z))
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            return _OPERATORS[type(sign)](_value(left, z), _value(right, z))
    return getattr(np, node.func.attr)(*(_value(operand, z) for operand in node.args))
