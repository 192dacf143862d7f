"""Running kernels on Python threads, while the calling thread stays free to notice Ctrl-C.

Threads live for one call, so there is no pool to go stale when the process forks.
"""

import threading
from collections.abc import Callable

from netling.core.threads import POLL_SECONDS
from netling.engine.simd.cpu import LANES

# Work is counted in multiply-adds of one forward pass. A core gets through about 3e7 of them in a millisecond.
WORTH_A_THREAD = 2e7
WORTH_POLLING = 1e8 * LANES  # about 50 ms
WORK_PER_STEP = 6000  # what even the smallest update costs


def run_kernel(
    kernel: Callable[[int], None], threads: int, halt: Callable[[], None], poll: Callable[[], None] | None
) -> None:
    """Run kernel(0) … kernel(threads − 1) at once.

    Without `poll`, the calling thread is number 0, which suits short work. With it, the calling thread only
    calls `poll` now and then; if that or Ctrl-C raises, `halt` must make the kernels return soon.
    """
    if threads == 1 and poll is None:
        kernel(0)
        return
    # Thread.join cannot be trusted after Ctrl-C has interrupted it, so events are used.
    finished, errors = [], []

    def work(number: int, done: threading.Event) -> None:
        try:
            kernel(number)
        except Exception as error:
            errors.append(error)
            halt()  # or the others would wait for this one
        finally:
            done.set()

    def start(number: int) -> None:
        done = threading.Event()
        threading.Thread(target=work, args=(number, done), daemon=True).start()
        finished.append(done)

    try:
        for number in range(0 if poll else 1, threads):
            start(number)
        if poll:
            while not finished[0].wait(POLL_SECONDS):
                poll()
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
