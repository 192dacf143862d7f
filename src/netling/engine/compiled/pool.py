"""Memory that kernels take turns with, so that threads can call at once and a loop of calls allocates nothing."""

from collections.abc import Callable


class Pool[T]:
    """It needs no lock, as a list's `pop` and `append` are atomic. What is not given back is simply made anew."""

    def __init__(self, make: Callable[[], T], *idle: T) -> None:
        self._make, self._idle = make, list(idle)
        self.give_back = self._idle.append

    def take(self) -> T:
        try:
            return self._idle.pop()
        except IndexError:
            return self._make()
