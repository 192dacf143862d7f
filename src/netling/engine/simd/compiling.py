"""Compiling on first use."""

import ctypes
import functools
import inspect
import logging
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numba
from llvmlite import binding
from numba.core import cgutils, types

from netling.console import uninterrupted
from netling.engine.simd import cache
from netling.engine.simd.primitives import BARE, Emitter, F, teach
from netling.engine.simd.records import numba_type

_lock = threading.RLock()
_routines: dict[Any, "_Routine"] = {}


@functools.cache
def _explain_the_wait() -> None:
    logging.getLogger("netling").warning("Netling is compiling for this CPU. Later runs skip this wait.")


class _Routine:
    def __init__(self, body: Any, calls: Sequence[Any], optional: bool) -> None:
        annotations = inspect.get_annotations(body)
        returns = annotations.pop("return")
        self.signature = (numba_type(returns) if returns else types.void)(*map(numba_type, annotations.values()))
        self.body, self.calls = body, calls
        self.symbol = f"{body.__module__}.{body.__name__}"
        self.entry: Any = None
        self.slot = ctypes.c_void_p() if optional else None  # callers are linked to this, and it gets the address later
        if self.slot is not None:
            binding.add_symbol(self.symbol, ctypes.addressof(self.slot))

    def load(self) -> Any:
        with _lock:
            if self.entry is None:
                for callee in self.calls:
                    _routines[callee].load()
                with uninterrupted():  # Ctrl-C takes effect between routines
                    self._link()
        return self.entry

    def _link(self) -> None:
        self.result = cache.load(self.symbol) or self._compile()  # owns the machine code
        address = self.result.library.get_pointer_to_function(self.result.fndesc.mangled_name)
        if self.slot is None:
            binding.add_symbol(self.symbol, address)
        else:
            self.slot.value = address
        self.entry = self.result.entry_point

    def _compile(self) -> Any:
        _explain_the_wait()
        dispatcher = numba.njit(nogil=True, **BARE)(self.body)
        dispatcher.compile(self.signature)
        result = dispatcher.overloads[self.signature.args]
        cache.save(self.symbol, result)
        return result

    def emit_call(self, out: Emitter, *args: Any) -> Any:
        convention, signature = out.context.call_conv, self.signature
        kind = convention.get_function_type(signature.return_type, signature.args)
        module = out.builder.module
        if self.slot is None:
            callee = cgutils.get_or_insert_function(module, kind, self.symbol)
        else:
            slot = module.globals.get(self.symbol) or cgutils.add_global_variable(
                module, kind.as_pointer(), self.symbol
            )
            callee = out.builder.load(slot)
        return convention.call_function(out.builder, callee, signature.return_type, signature.args, args)[1]


def routine(*calls: Callable[..., Any], optional: bool = False) -> Callable[[F], F]:
    """Compile a function once, for the types it is annotated with, when Python or a kernel first needs it.

    Kernels share a routine's machine code instead of compiling it again, so each must list the routines
    that it `calls`. Called from Python it releases the GIL, and takes arrays for its pointers, unchecked.

    An `optional` one is not listed, so that runs without it need not wait for it. Whoever sets up a run that will
    call it must `prepare` it.
    """

    def declare(body: F) -> F:
        compiled = _Routine(body, calls, optional)

        @functools.wraps(body)
        def call(*args: Any) -> Any:
            return (compiled.entry or compiled.load())(*args)

        teach(call, lambda *args: compiled.signature, compiled.emit_call)
        _routines[call] = compiled
        return call  # type: ignore[return-value]

    return declare


def prepare(kernel: Callable[..., Any]) -> None:
    """Compile or load a routine now, on this thread, where Ctrl-C can interrupt the wait."""
    _routines[kernel].load()
