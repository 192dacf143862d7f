"""Sharing work among threads, while the calling thread stays free to notice Ctrl-C."""

import functools
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

POLL_SECONDS = 0.03

Poll = Callable[[], None]  # called now and then during long work, which it may end by raising


def carry_on() -> None:
    """The poll that never ends the work."""


class Halt(threading.Event):
    """Set by one thread to end the work of others, which poll it."""

    def poll(self) -> None:
        if self.is_set():
            raise CancelledError


def cores() -> int:
    """How many threads this process can run at once."""
    return os.process_cpu_count() or 1


class _BlasLimit:
    """The limit holds for the whole process, so the last thread to leave lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0

    @functools.cached_property
    def _can_limit(self) -> bool:
        return find_spec("threadpoolctl") is not None

    @functools.cached_property
    def _blas(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas")

    @contextmanager
    def __call__(self) -> Iterator[None]:
        if not self._can_limit:  # the NumPy back end runs with nothing but NumPy
            yield
            return
        with self._lock:
            if not self._inside:
                self._limit = self._blas.limit(limits=1)
            self._inside += 1
        try:
            yield
        finally:
            with self._lock:
                self._inside -= 1
                if not self._inside:
                    self._limit.restore_original_limits()


# On small matrices BLAS's threads gain little, crawl on a busy machine, and make the rounding depend on their number.
one_blas_thread = _BlasLimit()


def as_finished[T, U](
    tasks: Iterable[tuple[T, Future[U]]], receive: Callable[[T, U], None], poll: Poll = carry_on
) -> None:
    """Hand each task's name and result to `receive`, on this thread. An error or Ctrl-C cancels the rest."""
    pending: dict[Future[U], T] = {}
    finished: queue.SimpleQueue[Future[U]] = queue.SimpleQueue()
    try:
        for name, future in tasks:
            pending[future] = name
            future.add_done_callback(finished.put)
        while pending:
            poll()
            try:
                future = finished.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            receive(pending.pop(future), future.result())
    finally:
        for future in pending:
            future.cancel()


def map_on_threads[T, U](
    function: Callable[[T], U],
    items: Iterable[T],
    threads: int,
    halt: Callable[[], None] = lambda: None,
    poll: Poll = carry_on,
) -> list[U]:
    """`map`, on threads. On an error or Ctrl-C the waiting items are dropped and `halt` is called."""
    results: dict[int, U] = {}
    with ThreadPoolExecutor(threads) as pool:
        try:
            as_finished(enumerate(pool.submit(function, item) for item in items), results.__setitem__, poll)
        except BaseException:
            halt()
            raise
    return [results[place] for place in range(len(results))]
