"""Noticing that Polars would hang in a forked process, such as a worker of gunicorn or of multiprocessing.

Polars starts its threads once. A fork leaves them behind, and the child would wait for them for ever.
"""

import os
import re
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from netling.errors import NetlingError

REMEDY = 'Start workers with multiprocessing.get_context("spawn"), or use Polars only after forking.'

_THREADS = Path("/proc/self/task")


def _is_forked_worker() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is None or multiprocessing.parent_process() is None:
        return False
    return bool(multiprocessing.get_start_method(allow_none=True) == "fork")


_may_have_inherited = "polars" in sys.modules and _is_forked_worker()  # the fork can come before this import


def _after_fork() -> None:
    global _may_have_inherited
    _may_have_inherited = "polars" in sys.modules
    polars_would_hang.cache_clear()


@cache
def polars_would_hang() -> bool:
    """Whether this process was forked after Polars had started its threads. Only Linux can rule that out."""
    if not _may_have_inherited:
        return False
    if not _THREADS.exists():
        return True
    before = set(_THREADS.iterdir())
    sys.modules["polars"].thread_pool_size()  # starts the threads, unless they count as started
    patience = 2.0 if set(_THREADS.iterdir()) - before else 0.0  # a new thread takes a moment to name itself
    deadline = time.monotonic() + patience
    while not any(map(_is_of_polars, _THREADS.iterdir())):
        if time.monotonic() >= deadline:
            return True
        time.sleep(0.001)
    return False


def _is_of_polars(thread: Path) -> bool:
    with suppress(OSError):  # it may just have ended
        return bool(re.match(r"polars-\d", (thread / "comm").read_text(errors="replace")))
    return False


def require_polars(what: str) -> None:
    if polars_would_hang():
        raise NetlingError(f"{what} needs Polars, which cannot run in a process forked after it was used. {REMEDY}")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
