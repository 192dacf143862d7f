"""Compiling on first use."""

import functools
import inspect
import logging
import os
import pkgutil
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock

from netling.console import uninterrupted
from netling.engine.simd import cache
from netling.engine.simd.assistant import assisted
from netling.engine.simd.passes import bold_unswitching
from netling.engine.simd.pointers import address_of, aligned_zeros
from netling.engine.simd.primitives import BARE, Emitter, teach
from netling.engine.simd.records import numba_type

_lock = threading.RLock()
_routines: dict[Any, _Routine] = {}

if hasattr(os, "register_at_fork"):  # a child would wait for ever for a thread that was compiling at the fork
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@functools.cache
def _explain_the_wait() -> None:
    logging.getLogger("netling").warning("Netling is compiling for this CPU. Later runs skip this wait.")


class _Routine:
    def __init__(self, body: Any, calls: Sequence[Any]) -> None:
        annotations = inspect.get_annotations(body)
        returns = annotations.pop("return")
        self.signature = (numba_type(returns) if returns else types.void)(*map(numba_type, annotations.values()))
        self.body, self.calls = body, calls
        self.symbol = f"{body.__module__}.{body.__name__}"
        self.entry: Any = None  # for Python, once all that it calls is ready too
        self.result: Any = None  # owns the machine code
        # Callers find its address here, so routines can be compiled in any order.
        self.slot = aligned_zeros(1).view(np.uint64)
        binding.add_symbol(self.symbol, address_of(self.slot))

    def needs(self) -> Iterator[_Routine]:
        """What is not ready, each after all that it calls."""
        if self.entry is None:
            for callee in self.calls:
                yield from _routines[callee].needs()
            yield self

    def compile(self) -> Any:
        dispatcher = numba.njit(nogil=True, **BARE)(self.body)
        with bold_unswitching():
            dispatcher.compile(self.signature)
        result = dispatcher.overloads[self.signature.args]
        cache.save(self.symbol, result)
        return result

    def emit_call(self, out: Emitter, *args: Any) -> Any:
        convention, signature = out.context.call_conv, self.signature
        kind = convention.get_function_type(signature.return_type, signature.args)
        module = out.builder.module
        slot = module.globals.get(self.symbol) or cgutils.add_global_variable(module, kind.as_pointer(), self.symbol)
        callee = out.builder.load(slot)
        return convention.call_function(out.builder, callee, signature.return_type, signature.args, args)[1]


def routine[F: Callable[..., Any]](*calls: Callable[..., Any]) -> Callable[[F], F]:
    """Compile a function once, for the types it is annotated with, when Python or a kernel first needs it.

    Kernels share a routine's machine code instead of compiling it again, so each must list the routines
    that it `calls`. Called from Python it releases the GIL, and takes arrays for its pointers, unchecked.

    One that few runs need is left off the lists, so that the others need not wait for it. Whoever sets up a run that
    will call it must `prepare` it.
    """

    def declare(body: F) -> F:
        compiled = _Routine(body, calls)

        @functools.wraps(body)
        def call(*args: Any) -> Any:
            if compiled.entry is None:
                prepare(call)
            return compiled.entry(*args)

        teach(call, lambda *args: compiled.signature, compiled.emit_call)
        _routines[call] = compiled
        return call  # type: ignore[return-value]

    return declare


def prepare(*kernels: Callable[..., Any]) -> None:
    """Compile or load routines now, on this thread, where Ctrl-C takes effect between them."""
    for kernel in kernels:
        if _routines[kernel].entry is None:
            with _lock:
                _make_ready(list(dict.fromkeys(each for one in kernels for each in _routines[one].needs())))


def _make_ready(routines: list[_Routine]) -> None:
    """Loading changes Numba's shared state just as compiling does, so it takes that lock too."""
    for each in routines:
        with uninterrupted(), global_compiler_lock:
            each.result = each.result or cache.load(each.symbol)
    missing = [each for each in routines if not each.result]
    if missing:
        _explain_the_wait()
    with assisted([each.symbol for each in missing]) as folder:
        for each in missing:
            with uninterrupted(), global_compiler_lock:
                each.result = (folder and cache.adopt(each.symbol, folder)) or each.compile()
    with uninterrupted(), global_compiler_lock:
        for each in routines:
            each.slot[0, 0] = each.result.library.get_pointer_to_function(each.result.fndesc.mangled_name)
            each.entry = each.result.entry_point


def compile_named(symbols: Sequence[str]) -> None:
    """The assistant's work."""
    for symbol in symbols:
        _routines[pkgutil.resolve_name(":".join(symbol.rsplit(".", 1)))].compile()
