"""Numba types for SIMD registers of float32, on which ordinary formulas compile to vector instructions.

Arithmetic, comparisons and the NumPy functions listed below work lane by lane. A plain number beside a
vector stands for a vector of that number, so a bare 1.0 never widens anything to float64.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.typeconv import Conversion
from numba.extending import lower_cast, models, register_model

from netling.engine.simd.cpu import LANES
from netling.engine.simd.primitives import Emitter, primitive, teach
from netling.engine.simd.registers import FLOAT, INT, Register, call_llvm

type Vector = Any

FLOATS, INTS = ir.VectorType(FLOAT, LANES), ir.VectorType(INT, LANES)
BUNDLE = 4  # with only 16 registers a few values spill, which costs less than waiting


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"vector{lanes}")

    def unify(self, context: Any, other: Any) -> Any:
        return self if isinstance(other, types.Number) else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number) else None


class MaskType(types.Type):  # type: ignore[misc]
    """The result of comparing vectors."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"mask{lanes}")


vector = VectorType(LANES)
# Several registers as one value. Their instructions alternate, which hides the waits inside a long formula.
bundle = VectorType(BUNDLE * LANES)

for _class, _element in ((VectorType, FLOAT), (MaskType, ir.IntType(1))):
    register_model(_class)(
        lambda manager, kind, element=_element: models.PrimitiveModel(manager, kind, ir.VectorType(element, kind.lanes))
    )


def splat(builder: Any, value: Any, lanes: int = LANES) -> Any:
    """Instructions that copy a scalar into every lane."""
    blank = ir.VectorType(value.type, lanes)(ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(blank, value, INT(0)), blank, ir.VectorType(INT, lanes)(None))


def first_lanes(builder: Any, count: Any) -> Any:
    """Instructions for a mask of the first `count` lanes."""
    return builder.icmp_signed("<", INTS(list(range(LANES))), splat(builder, builder.trunc(count, INT)))


def load(builder: Any, address: Any) -> Any:
    """Instructions that read a vector from any address."""
    return builder.load(builder.bitcast(address, FLOATS.as_pointer()), align=4)


def store(builder: Any, value: Any, address: Any) -> None:
    """Instructions that write a vector to any address."""
    builder.store(value, builder.bitcast(address, FLOATS.as_pointer()), align=4)


def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Instructions for a × b + c."""
    return call_llvm(builder, f"fmuladd.v{LANES}f32", FLOATS, a, b, c)


def store_first(builder: Any, pairs: list[tuple[Any, Any]], count: Any) -> None:
    """For each (vector, address), at most its first `count` numbers.

    Masks are kept for when they are needed: before Zen 4, AMD's processors take many cycles for a masked store.
    """
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES)), likely=True) as (whole, partial):
        with whole:
            for value, address in pairs:
                store(builder, value, address)
        with partial:
            wanted = first_lanes(builder, count)
            for value, address in pairs:
                call_llvm(
                    builder,
                    f"masked.store.v{LANES}f32.p0",
                    ir.VoidType(),
                    value,
                    builder.bitcast(address, FLOATS.as_pointer()),
                    INT(4),
                    wanted,
                )


@lower_cast(types.Number, VectorType)  # type: ignore[untyped-decorator]
def _number_to_vector(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return splat(builder, context.cast(builder, value, source, types.float32), target.lanes)


def lane_by_lane(function: Any, arity: int, formula: Callable[..., Any], returns: Any = VectorType) -> None:
    """In compiled code, let `function` of vectors be this formula of registers."""

    def typer(*args: Any) -> Any:
        kinds = {arg for arg in args if not isinstance(arg, types.Number)}
        if len(args) == arity and len(kinds) == 1 and isinstance(kind := kinds.pop(), VectorType):
            return returns(kind.lanes)(*[kind] * arity)
        return None

    def emit(out: Emitter, *args: Any) -> Any:
        return formula(*(Register(out.builder, arg) for arg in args)).value

    teach(function, typer, emit, *[VectorType] * arity)


def _where_signature(*args: Any) -> Any:
    kind = VectorType(args[0].lanes) if isinstance(args[0], MaskType) else None
    return None if kind is None else kind(args[0], kind, kind)


def teach_hash(function: Callable[[Any, Any], Any]) -> None:
    """Compile a formula of a vector and one whole number, which every lane gets as a uint32."""

    def emit(out: Emitter, x: Any, n: Any) -> Any:
        builder = out.builder
        return function(Register(builder, x), Register(builder, splat(builder, builder.trunc(n, INT)))).value

    teach(function, lambda *args: vector(vector, types.intp), emit)


for _function in (operator.add, operator.sub, operator.mul, operator.truediv, np.maximum, np.minimum):
    lane_by_lane(_function, 2, _function)
for _function in (operator.lt, operator.le, operator.gt, operator.ge):
    lane_by_lane(_function, 2, _function, MaskType)
for _unary in (operator.neg, abs, np.abs, np.sqrt):
    lane_by_lane(_unary, 1, _unary)
teach(np.where, _where_signature, lambda out, *args: out.builder.select(*args), MaskType, VectorType, VectorType)


def _emit_total(out: Emitter, x: Any) -> Any:
    return call_llvm(out.builder, f"vector.reduce.fadd.v{LANES}f32", FLOAT, FLOAT(-0.0), x, fastmath=("reassoc",))


def _emit_largest(out: Emitter, x: Any) -> Any:
    return call_llvm(out.builder, f"vector.reduce.fmax.v{LANES}f32", FLOAT, x, fastmath=("nnan",))


@primitive(vector(vector), lambda out, x: x)
def everywhere(number: Any) -> Vector:
    """A vector with `number` in every lane."""


@primitive(types.float32(vector), _emit_total)
def total(x: Vector) -> Any:
    """The sum of the lanes."""


@primitive(types.float32(vector), _emit_largest)
def largest(x: Vector) -> Any:
    """The largest lane. None may be NaN, as allowing for that takes a chain of steps for each."""


@primitive(types.float32(vector, types.intp), lambda out, x, lane: out.builder.extract_element(x, lane))
def lane_of(x: Vector, lane: int) -> Any:
    """The number in one lane."""


@primitive(vector(vector, types.intp, types.float32), lambda out, x, i, v: out.builder.insert_element(x, v, i))
def with_lane(x: Vector, lane: int, number: Any) -> Vector:
    """`x` with one lane replaced."""


@primitive(MaskType(LANES)(types.intp), lambda out, count: first_lanes(out.builder, count))
def lanes_below(count: int) -> Any:
    """A mask of the first `count` lanes."""


def _emit_any(out: Emitter, mask: Any) -> Any:
    return call_llvm(out.builder, f"vector.reduce.or.v{LANES}i1", mask.type.element, mask)


@primitive(types.boolean(MaskType(LANES)), _emit_any)
def any_lane(mask: Any) -> Any:
    """Whether a comparison holds in any lane."""
