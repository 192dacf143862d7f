"""A second process that compiles routines while this one compiles others. Numba itself uses one core.

Nobody waits for it, so if it is slow or cannot start, the only loss is its help.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

WORTH_STARTING = 5  # routines; it first has to import Numba

_PROGRAM = "import sys; from netling.engine.simd.compiling import compile_named; compile_named(sys.argv[1:])"


@contextmanager
def assisted(symbols: Sequence[str]) -> Iterator[str | None]:
    """Gives the folder in which these routines' files may appear, the last ones first."""
    with ExitStack() as stack:
        folder = None
        has_python = sys.executable and not hasattr(sys, "frozen")
        if len(symbols) >= WORTH_STARTING and (os.cpu_count() or 1) > 1 and has_python:
            with suppress(OSError):
                folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
                path = os.pathsep.join(map(str, sys.path))
                environment = os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONPATH": path}
                command = [sys.executable, "-P", "-c", _PROGRAM, *reversed(symbols)]
                nothing = subprocess.DEVNULL
                process = subprocess.Popen(command, env=environment, stdin=nothing, stdout=nothing, stderr=nothing)
                stack.enter_context(process)
                stack.callback(process.kill)
        yield folder
