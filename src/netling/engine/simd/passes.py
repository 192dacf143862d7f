"""Two changes to how Numba runs LLVM, for Netling's own functions alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler
from numba.core.compiler_lock import global_compiler_lock

_USUAL_UNSWITCHING, _BOLD_UNSWITCHING = 50, 300  # how many instructions may be copied


class _Unbuilt(codegen.JITCodeLibrary):  # type: ignore[misc]
    codegen = SimpleNamespace(set_env=lambda name, environment: None)  # there is no code to tell where that is

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class InlineOnly(compiler.Compiler):  # type: ignore[misc]
    """Makes no machine code for a function that only ever becomes part of others, which shortens the first run."""

    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, _Unbuilt(target.codegen(), "inline"), *rest)


@contextmanager
def bold_unswitching() -> Iterator[None]:
    """Meanwhile, a loop around the choice of an activation, loss or rule becomes a loop for each.

    Otherwise it chooses anew for every vector, and all the choices' constants compete for the registers.
    """
    with global_compiler_lock:
        binding.set_option("netling", f"--unswitch-threshold={_BOLD_UNSWITCHING}")
        try:
            yield
        finally:
            binding.set_option("netling", f"--unswitch-threshold={_USUAL_UNSWITCHING}")
