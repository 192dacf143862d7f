"""Running kernels on Python threads, while the calling thread stays free to notice Ctrl-C.

Threads live for one call, so there is no pool to go stale when the process forks.
"""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")

GLANCE = 0.03  # seconds between the calling thread's looks at the work

# Work is counted in multiply-adds of one forward pass. A core gets through about 3e7 of them in a millisecond.
WORTH_A_THREAD = 2e7
WORTH_WATCHING = 3e8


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
    finished = []

    def start(number: int) -> None:
        done = threading.Event()
        threading.Thread(target=lambda: (kernel(number), done.set()), daemon=True).start()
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


def map_on_threads(
    function: Callable[[T], U],
    items: Iterable[T],
    threads: int,
    halt: Callable[[], None] = lambda: None,
    watch: Callable[[], None] = lambda: None,
) -> list[U]:
    """`map`, on threads. On an error or Ctrl-C the waiting items are dropped and `halt` is called."""
    with ThreadPoolExecutor(threads) as pool:
        try:
            futures = [pool.submit(function, item) for item in items]
            pending = set(futures)
            while pending:
                done, pending = wait(pending, GLANCE, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                watch()
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            halt()
            raise
    return [future.result() for future in futures]
