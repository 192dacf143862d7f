"""What kernels need from the processor and the operating system: atomics, yielding, the float mode."""

import ctypes
import sys
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, types

from netling.engine.simd.cpu import IS_X86
from netling.engine.simd.pointers import Floats, Ints, floats, ints
from netling.engine.simd.primitives import Emitter, primitive
from netling.engine.simd.registers import call_llvm

_WORD = ir.IntType(32)
_FLUSH_DENORMALS = 0x8040  # the FTZ and DAZ bits of x86's MXCSR register

if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield
binding.add_symbol("netling_yield", ctypes.cast(_yield, ctypes.c_void_p).value)


def _emit_swap(out: Emitter, flag: Any, old: Any, new: Any) -> Any:
    return out.builder.extract_value(out.builder.cmpxchg(flag, old, new, "acq_rel", "acquire"), 1)


def _emit_yield(out: Emitter) -> None:
    out.builder.call(
        cgutils.get_or_insert_function(out.builder.module, ir.FunctionType(_WORD, []), "netling_yield"), []
    )


def emit_prefetch(builder: Any, address: Any, to_write: bool) -> None:
    """Instructions that start fetching a cache line."""
    to_nearest_cache, data = _WORD(3), _WORD(1)
    address = builder.bitcast(address, cgutils.voidptr_t)
    call_llvm(builder, "prefetch.p0", ir.VoidType(), address, _WORD(int(to_write)), to_nearest_cache, data)


def _float_mode(out: Emitter, change: Any) -> Any:
    """Instructions that replace the float mode by change(mode) and give the old one."""
    if not IS_X86:
        return _WORD(0)
    builder = out.builder
    mode = cgutils.alloca_once(builder, _WORD)
    address = builder.bitcast(mode, cgutils.voidptr_t)
    call_llvm(builder, "x86.sse.stmxcsr", ir.VoidType(), address)
    old = builder.load(mode)
    builder.store(change(old), mode)
    call_llvm(builder, "x86.sse.ldmxcsr", ir.VoidType(), address)
    return old


@primitive(types.int64(ints), lambda out, flag: out.builder.load_atomic(flag, "acquire", 8))
def read_flag(flag: Ints) -> Any:
    """Read what another thread set, and see everything it wrote before that."""


@primitive(types.void(ints, types.int64), lambda out, flag, n: out.builder.store_atomic(n, flag, "release", 8))
def set_flag(flag: Ints, value: int) -> None:
    """The other half of `read_flag`."""


@primitive(types.boolean(ints, types.int64, types.int64), _emit_swap)
def swap_flag(flag: Ints, old: int, new: int) -> Any:
    """Change a flag from `old` to `new`. Of several threads that try, exactly one is told True."""


@primitive(types.void(floats), lambda out, address: emit_prefetch(out.builder, address, to_write=False))
def prefetch(address: Floats) -> None:
    """Start fetching memory that is soon to be read."""


@primitive(types.void(), _emit_yield)
def yield_core() -> None:
    """Let another thread run on this core."""


@primitive(types.int32(), lambda out: _float_mode(out, lambda old: out.builder.or_(old, _WORD(_FLUSH_DENORMALS))))
def flush_denormals() -> Any:
    """Treat numbers below 1e-38 as 0 on this thread, and return the old mode.

    Decaying averages end up there, where many x86 processors are a hundred times slower.
    """


@primitive(types.void(types.int32), lambda out, mode: _float_mode(out, lambda old: mode))
def restore_float_mode(mode: int) -> None:
    """Undo `flush_denormals`."""
