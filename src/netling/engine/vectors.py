"""A Numba type for one SIMD register of float32, on which ordinary formulas compile to vector instructions.

Arithmetic, comparisons and the NumPy functions listed below work lane by lane. A plain number beside a
vector stands for a vector of that number, so a bare 1.0 never widens anything to float64.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typeconv import Conversion
from numba.extending import lower_cast, models, register_model

from netling.engine.cpu import LANES
from netling.engine.primitives import Emitter, primitive, teach

Vector: TypeAlias = Any

FLOATS, INTS, BITS = (ir.VectorType(t, LANES) for t in (ir.FloatType(), ir.IntType(32), ir.IntType(1)))
_FUSE = ("contract",)  # a * b + c may become one instruction; unlike full fastmath, this keeps NaN visible


class VectorType(types.Type):  # type: ignore[misc]
    def unify(self, context: Any, other: Any) -> Any:
        return self if isinstance(other, types.Number) else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number) else None


class MaskType(types.Type):  # type: ignore[misc]
    """The result of comparing vectors."""


vector, mask = VectorType("vector"), MaskType("mask")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))
register_model(MaskType)(lambda manager, kind: models.PrimitiveModel(manager, kind, BITS))


def splat(builder: Any, value: Any) -> Any:
    """Instructions that copy a scalar into every lane."""
    blank = ir.VectorType(value.type, LANES)(ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(blank, value, INTS.element(0)), blank, INTS(None))


def first_lanes(builder: Any, count: Any) -> Any:
    """Instructions for a mask of the first `count` lanes."""
    return builder.icmp_signed("<", INTS(list(range(LANES))), splat(builder, builder.trunc(count, INTS.element)))


def call_llvm(builder: Any, name: str, returns: Any, *args: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), args, **flags)


def load(builder: Any, address: Any, count: Any = None) -> Any:
    """Instructions that read a vector from any address, or only its first `count` numbers."""
    address = builder.bitcast(address, FLOATS.as_pointer())
    if count is None:
        return builder.load(address, align=4)
    wanted = first_lanes(builder, count)
    return call_llvm(builder, f"masked.load.v{LANES}f32.p0", FLOATS, address, INTS.element(4), wanted, FLOATS(None))


def store(builder: Any, value: Any, address: Any, count: Any = None) -> None:
    """Instructions that write a vector to any address, or at most its first `count` numbers."""
    address = builder.bitcast(address, FLOATS.as_pointer())
    if count is None:
        builder.store(value, address, align=4)
    else:
        wanted = first_lanes(builder, count)
        call_llvm(builder, f"masked.store.v{LANES}f32.p0", ir.VoidType(), value, address, INTS.element(4), wanted)


@lower_cast(types.Number, VectorType)  # type: ignore[untyped-decorator]
def _number_to_vector(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return splat(builder, context.cast(builder, value, source, types.float32))


def _lane_by_lane(function: Any, arity: int, emit: Callable[..., Any], returns: Any = vector) -> None:
    def typer(*args: Any) -> Any:
        fits = len(args) == arity and all(isinstance(arg, VectorType | types.Number) for arg in args)
        return returns(*[vector] * arity) if fits and vector in args else None

    teach(function, typer, lambda out, *args: emit(out.builder, *args), *[VectorType] * arity)


_lane_by_lane(operator.add, 2, lambda b, x, y: b.fadd(x, y, flags=_FUSE))
_lane_by_lane(operator.sub, 2, lambda b, x, y: b.fsub(x, y, flags=_FUSE))
_lane_by_lane(operator.mul, 2, lambda b, x, y: b.fmul(x, y, flags=_FUSE))
_lane_by_lane(operator.truediv, 2, lambda b, x, y: b.fdiv(x, y))
_lane_by_lane(operator.neg, 1, lambda b, x: b.fneg(x))
_lane_by_lane(operator.lt, 2, lambda b, x, y: b.fcmp_ordered("<", x, y), mask)
_lane_by_lane(operator.gt, 2, lambda b, x, y: b.fcmp_ordered(">", x, y), mask)
_lane_by_lane(np.abs, 1, lambda b, x: call_llvm(b, f"fabs.v{LANES}f32", FLOATS, x))
_lane_by_lane(np.sqrt, 1, lambda b, x: call_llvm(b, f"sqrt.v{LANES}f32", FLOATS, x))
# A NaN in the first operand comes through, so write np.maximum(z, 0) and not np.maximum(0, z).
_lane_by_lane(np.maximum, 2, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), y, x))
_lane_by_lane(np.minimum, 2, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), y, x))
teach(
    np.where,
    lambda *args: vector(mask, vector, vector) if args[0] == mask else None,
    lambda out, *args: out.builder.select(*args),
    *(MaskType, VectorType, VectorType),
)


def _emit_total(out: Emitter, x: Any) -> Any:
    zero = FLOATS.element(-0.0)
    return call_llvm(out.builder, f"vector.reduce.fadd.v{LANES}f32", zero.type, zero, x, fastmath=("reassoc",))


def _emit_largest(out: Emitter, x: Any) -> Any:
    return call_llvm(out.builder, f"vector.reduce.fmax.v{LANES}f32", FLOATS.element, x)


def _emit_two_to(out: Emitter, n: Any) -> Any:
    b = out.builder  # the sum holds n + 127 in its lowest bits; a conversion would be undefined for NaN
    biased = b.bitcast(b.fadd(n, FLOATS([2.0**23 + 127] * LANES)), INTS)
    return b.bitcast(b.shl(biased, INTS([23] * LANES)), FLOATS)


def _emit_exponent(out: Emitter, x: Any) -> Any:
    b = out.builder
    return b.sitofp(b.sub(b.lshr(b.bitcast(x, INTS), INTS([23] * LANES)), INTS([127] * LANES)), FLOATS)


@primitive(vector(vector), lambda out, x: x)
def everywhere(number: float) -> Vector:
    """A vector with `number` in every lane."""


@primitive(types.float32(vector), _emit_total)
def total(x: Vector) -> Any:
    """The sum of the lanes."""


@primitive(types.float32(vector), _emit_largest)
def largest(x: Vector) -> Any:
    """The largest lane."""


@primitive(types.float32(vector, types.intp), lambda out, x, lane: out.builder.extract_element(x, lane))
def lane_of(x: Vector, lane: int) -> Any:
    """The number in one lane."""


@primitive(vector(vector, types.intp, types.float32), lambda out, x, i, v: out.builder.insert_element(x, v, i))
def with_lane(x: Vector, lane: int, number: float) -> Vector:
    """`x` with one lane replaced."""


@primitive(mask(types.intp), lambda out, count: first_lanes(out.builder, count))
def lanes_below(count: int) -> Any:
    """A mask of the first `count` lanes."""


@primitive(vector(vector), _emit_two_to)
def two_to(n: Vector) -> Vector:
    """2ⁿ for whole n from −126 to 127."""


@primitive(vector(vector), _emit_exponent)
def exponent(x: Vector) -> Vector:
    """The whole part of log₂ x, for positive x."""
