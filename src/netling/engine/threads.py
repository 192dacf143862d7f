"""Running kernels on Python threads, while the calling thread stays free to notice Ctrl-C.

Threads live for one call, so there is no pool to go stale when the process forks.
"""

import queue
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from netling.engine.cpu import LANES

T = TypeVar("T")
U = TypeVar("U")

GLANCE = 0.03  # seconds between the calling thread's looks at the work

# Work is counted in multiply-adds of one forward pass. A core gets through about 3e7 of them in a millisecond.
WORTH_A_THREAD = 2e7
WORTH_WATCHING = 1e8 * LANES  # about 50 ms
WORK_PER_STEP = 6000  # what even the smallest update costs


def run_kernel(
    kernel: Callable[[int], None], threads: int, halt: Callable[[], None], watch: Callable[[], None] | None
) -> None:
    """Run kernel(0) … kernel(threads − 1) at once.

    Without `watch`, the calling thread is number 0, which suits short work. With it, the calling thread only
    calls `watch` now and then; if that or Ctrl-C raises, `halt` must make the kernels return soon.
    """
    if threads == 1 and watch is None:
        kernel(0)
        return
    # Thread.join cannot be trusted after Ctrl-C has interrupted it, so events are used.
    finished, errors = [], []

    def work(number: int, done: threading.Event) -> None:
        try:
            kernel(number)
        except Exception as error:
            errors.append(error)
        finally:
            done.set()

    def start(number: int) -> None:
        done = threading.Event()
        threading.Thread(target=work, args=(number, done), daemon=True).start()
        finished.append(done)

    try:
        for number in range(0 if watch else 1, threads):
            start(number)
        if watch:
            while not finished[0].wait(GLANCE):
                watch()
        else:
            kernel(0)
    except BaseException:
        halt()
        raise
    finally:
        for done in finished:
            done.wait()
    if errors:
        raise errors[0]


def as_finished(
    tasks: Iterable[tuple[T, Future[U]]], receive: Callable[[T, U], None], watch: Callable[[], None] = lambda: None
) -> None:
    """Hand each task's name and result to `receive`, on this thread. An error or Ctrl-C cancels the rest."""
    pending: dict[Future[U], T] = {}
    finished: queue.SimpleQueue[Future[U]] = queue.SimpleQueue()
    try:
        for name, future in tasks:
            pending[future] = name
            future.add_done_callback(finished.put)
        while pending:
            watch()
            try:
                future = finished.get(timeout=GLANCE)
            except queue.Empty:
                continue
            receive(pending.pop(future), future.result())
    finally:
        for future in pending:
            future.cancel()


def map_on_threads(
    function: Callable[[T], U],
    items: Iterable[T],
    threads: int,
    halt: Callable[[], None] = lambda: None,
    watch: Callable[[], None] = lambda: None,
) -> list[U]:
    """`map`, on threads. On an error or Ctrl-C the waiting items are dropped and `halt` is called."""
    results: dict[int, U] = {}
    with ThreadPoolExecutor(threads) as pool:
        try:
            as_finished(enumerate(pool.submit(function, item) for item in items), results.__setitem__, watch)
        except BaseException:
            halt()
            raise
    return [results[place] for place in range(len(results))]
