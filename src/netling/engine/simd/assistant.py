"""A second process that compiles routines while this one compiles others. Numba itself uses one core.

Nobody waits for it, so if it is slow or cannot start, the only loss is its help.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from numba import config

from netling.console import has_python, uninterrupted

WORTH_STARTING = 5  # routines; it first has to import Numba

# Its input ends only if this process is killed, and then nobody else would remove the folder.
_PROGRAM = """
import os, shutil, sys
from netling.engine.simd.compiling import compile_named
compile_named(sys.argv[1:])
sys.stdin.read()
shutil.rmtree(os.environ["NUMBA_CACHE_DIR"])
"""


def _has_spare_core() -> bool:
    """Numba's number is that of the cores this process may use. A pool's workers fill those themselves."""
    multiprocessing = sys.modules.get("multiprocessing")
    return config.NUMBA_NUM_THREADS > 1 and not (multiprocessing and multiprocessing.parent_process())


@contextmanager
def assisted(symbols: Sequence[str]) -> Iterator[str | None]:
    """Gives the folder in which these routines' files may appear, the last ones first."""
    with ExitStack() as stack:
        folder = None
        if len(symbols) >= WORTH_STARTING and _has_spare_core() and has_python():
            with suppress(OSError), uninterrupted():
                folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
                process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _PROGRAM, *reversed(symbols)],
                    env=os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
                stack.enter_context(process)
                stack.callback(process.kill)
        yield folder
