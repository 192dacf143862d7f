"""Plain NumPy formulas as LLVM instructions. Running a formula on `Register`s writes its code."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numpy.lib.mixins import NDArrayOperatorsMixin

from netling.console import uninterrupted
from netling.engine.simd.cpu import IS_X86

CONVENTION = "x86_regcallcc" if IS_X86 else "fastcc"  # whichever passes the most vectors in registers
FLOAT, INT, BIT = ir.FloatType(), ir.IntType(32), ir.IntType(1)
_FUSE = ("contract",)  # a * b + c may become one instruction; unlike full fastmath, this keeps NaN visible


def call_llvm(builder: Any, name: str, returns: Any, *args: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), args, **flags)


def _intrinsic(name: str) -> Callable[..., Any]:
    return lambda b, x: call_llvm(b, f"{name}.v{x.type.count}f32", x.type, x)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda b, x, y: b.fcmp_ordered(sign, x, y)


_OF_FLOATS: dict[Any, Callable[..., Any]] = {
    np.add: lambda b, x, y: b.fadd(x, y, flags=_FUSE),
    np.subtract: lambda b, x, y: b.fsub(x, y, flags=_FUSE),
    np.multiply: lambda b, x, y: b.fmul(x, y, flags=_FUSE),
    np.divide: lambda b, x, y: b.fdiv(x, y),
    np.negative: lambda b, x: b.fneg(x),
    np.absolute: _intrinsic("fabs"),
    np.sqrt: _intrinsic("sqrt"),
    np.floor: _intrinsic("floor"),
    # A NaN in the first operand comes through, so write np.maximum(z, 0) and not np.maximum(0, z).
    np.maximum: lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), y, x),
    np.minimum: lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), y, x),
    np.less: _comparison("<"),
    np.less_equal: _comparison("<="),
    np.greater: _comparison(">"),
    np.greater_equal: _comparison(">="),
    np.equal: _comparison("=="),
    np.isnan: lambda b, x: b.fcmp_unordered("uno", x, x),
}
_OF_BITS: dict[Any, Callable[..., Any]] = {
    np.multiply: ir.IRBuilder.mul,
    np.bitwise_xor: ir.IRBuilder.xor,
    np.left_shift: ir.IRBuilder.shl,
    np.right_shift: ir.IRBuilder.lshr,
    np.logical_and: ir.IRBuilder.and_,
    np.logical_or: ir.IRBuilder.or_,
    np.logical_not: ir.IRBuilder.not_,
}
ELEMENTARY: dict[Any, Callable[[Any], Any]] = {}  # the functions that `elementary.py` makes from those


class Register(NDArrayOperatorsMixin):
    """A vector of float32, of uint32 or of truth values. A plain number beside it stands for a vector of that."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def _of(self, element: Any) -> Any:
        return ir.VectorType(element, self.value.type.count)

    def operand(self, given: Any, element: Any) -> Any:
        if isinstance(given, Register):
            return given.value
        with np.errstate(over="ignore"):
            number = float(np.float32(given)) if element == FLOAT else int(given)
        return self._of(element)([number] * self.value.type.count)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if ufunc in ELEMENTARY:
            return ELEMENTARY[ufunc](*operands)
        element = self.value.type.element
        emit = (_OF_FLOATS if element == FLOAT else _OF_BITS)[ufunc]
        return Register(self.builder, emit(self.builder, *(self.operand(each, element) for each in operands)))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        assert function is np.where
        return Register(
            self.builder, self.builder.select(*map(self.operand, arguments, (BIT, FLOAT, FLOAT), strict=True))
        )

    def astype(self, dtype: type) -> Register:
        """Between float32 and whole numbers below 2³¹."""
        convert, element = (self.builder.sitofp, FLOAT) if dtype is np.float32 else (self.builder.fptosi, INT)
        return Register(self.builder, convert(self.value, self._of(element)))

    def view(self, dtype: type) -> Register:
        return Register(self.builder, self.builder.bitcast(self.value, self._of(FLOAT if dtype is np.float32 else INT)))


def pointer_call_type(vector: Any, inputs: int, results: int) -> Any:
    """Of the functions that `machine_code` makes."""
    return ir.FunctionType(ir.LiteralStructType([vector] * results), [vector] * inputs)


_serials = itertools.count()


@functools.cache
@uninterrupted()
@global_compiler_lock  # type: ignore[untyped-decorator]
def _compiled(formula: Callable[..., Any], inputs: int, results: int, lanes: int) -> tuple[int, Any]:
    name = f"netling.formula.{next(_serials)}"
    library = cpu_target.target_context.codegen().create_library(name)
    module = library.create_ir_module(name)
    function = ir.Function(module, pointer_call_type(ir.VectorType(FLOAT, lanes), inputs, results), name)
    function.calling_convention = CONVENTION
    builder = ir.IRBuilder(function.append_basic_block())
    given = [Register(builder, argument) for argument in function.args]
    with np.errstate(all="ignore"):
        found = [given[0].operand(result, FLOAT) for result in formula(*given)]
    builder.ret(cgutils.make_anonymous_struct(builder, found))
    library.add_ir_module(module)
    library.finalize()
    return library.get_pointer_to_function(name), library  # which owns the code


def machine_code(formula: Callable[..., Any], inputs: int, results: int, lanes: int) -> int:
    """The address of a formula compiled for vectors of so many lanes. Equal formulas are compiled once."""
    return int(_compiled(formula, inputs, results, lanes)[0])
