"""Machine code on disk: a file for each routine, which starts with its checksum.

Numba's own cache runs whatever a damaged file holds, reads no folder that it cannot write, and misses an edit to
anything but the function's own file.
"""

import contextlib
import functools
import hashlib
import pickle
import secrets
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import compiler, serialize
from numba.core.registry import cpu_target
from numba.misc.appdirs import user_cache_dir

from netling.engine.simd import cpu

_CHECKSUM_BYTES = hashlib.sha256().digest_size


@functools.cache
def _digest() -> str:
    """Of everything that decides the machine code."""
    package = Path(__file__).parents[2]
    sources = sorted([*package.glob("equations/*.py"), *package.glob("engine/**/*.py")])
    tools = (cpu.TARGET, sys.implementation.cache_tag, numba.__version__, llvmlite.__version__)
    return hashlib.sha256(repr(tools).encode() + b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]


def _file(folder: Path | str, name: str) -> Path:
    return Path(folder, f"{name}.{_digest()}.compiled")


def _places(name: str) -> list[Path]:
    """Where a routine's file may be, best first."""
    folders = (numba.config.CACHE_DIR or Path(__file__).parent / "__pycache__", user_cache_dir("netling", False))
    return [_file(folder, name) for folder in folders]


def _read(paths: list[Path]) -> bytes | None:
    """From the first whole file."""
    for path in paths:
        with contextlib.suppress(OSError):
            content = path.read_bytes()
            checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == hashlib.sha256(pickled).digest():
                return pickled
    return None


def _rebuilt(pickled: bytes | None) -> Any:
    return pickled and compiler.CompileResult._rebuild(cpu_target.target_context, *pickle.loads(pickled))


def load(name: str) -> Any:
    """Numba's result of an earlier compilation, or None."""
    return _rebuilt(_read(_places(name)))


def adopt(name: str, folder: str) -> Any:
    """The same from another folder, and the file is kept."""
    if pickled := _read([_file(folder, name)]):
        _write(name, pickled)
    return _rebuilt(pickled)


def save(name: str, result: Any) -> None:
    if not result.library.has_dynamic_globals:  # or it holds addresses of this process
        _write(name, serialize.dumps(result._reduce()))


def _write(name: str, pickled: bytes) -> None:
    """To the first place that takes the file. If none does, the next process compiles again."""
    for path in _places(name):
        draft = path.with_name(f"{secrets.token_hex(8)}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(pickled).digest() + pickled)
            draft.replace(path)
            return
        except OSError:
            with contextlib.suppress(OSError):
                draft.unlink()
