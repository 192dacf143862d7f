"""Running what needs Polars in a fresh interpreter, for a forked process in which Polars would hang.

The interpreter starts on first need, takes one call at a time through a pipe, and ends when its caller does.
"""

import copyreg
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from netling.console import has_python
from netling.core.forks import REMEDY, polars_would_hang
from netling.errors import NetlingError

_PROGRAM = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import serve; serve(*map(int, sys.argv[1:3]))"


class _Interpreter:
    def __init__(self) -> None:
        from multiprocessing import Pipe

        # Not a multiprocessing.Process: a pool's workers may not start those, and they import the user's script again.
        requests, self._requests = Pipe(duplex=False)
        self._replies, replies = Pipe(duplex=False)
        with requests, replies:
            ends = (requests.fileno(), replies.fileno())
            command = [sys.executable, "-P", "-c", _PROGRAM, *map(str, [*ends, *sys.path])]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=ends)

    def ask(self, request: bytes) -> bytes:
        self._requests.send_bytes(request)
        return self._replies.recv_bytes()


_interpreter: _Interpreter | None = None
_lock = threading.Lock()


def with_polars[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `function` where Polars works. It must give its result by returning it, and not as a Polars object."""
    if not polars_would_hang():
        return function(*args, **kwargs)
    if not has_python():
        raise NetlingError(
            f"Polars cannot run in this forked process, and no fresh one can be started: {sys.executable!r} is an "
            "application with Python built in. Fit, predict and use Polars only after forking."
        )
    try:
        reply = _ask(_pickled((function, args, kwargs)))
    except (OSError, EOFError, pickle.PicklingError, AttributeError, TypeError) as error:
        raise _refusal(error) from error
    result: T
    result, failure, warned = pickle.loads(reply)
    for warning in warned:
        warnings.warn(warning, stacklevel=2)
    if failure:
        raise failure
    return result


def _pickled(request: object) -> bytes:
    """Polars would pickle its own objects on its threads, so they go as lists."""
    import polars as pl

    content = io.BytesIO()
    pickler = pickle.Pickler(content)
    pickler.dispatch_table = copyreg.dispatch_table | {
        pl.Series: lambda series: (pl.Series, (series.name, series.to_list())),
        pl.DataFrame: lambda frame: (pl.DataFrame, (frame.get_columns(),)),
    }
    pickler.dump(request)
    return content.getvalue()


def _ask(request: bytes) -> bytes:
    global _interpreter
    with _lock:
        if _interpreter is None or _interpreter.process.poll() is not None:
            _interpreter = _Interpreter()
        try:
            return _interpreter.ask(request)
        except BaseException:  # after Ctrl-C, its late reply would pass for that of the next call
            _interpreter.process.kill()
            _interpreter.process.wait()
            raise


def _refusal(cause: Exception) -> NetlingError:
    return NetlingError(
        f"Polars cannot run in this forked process, and handing the work to a fresh one failed: {cause!r}. {REMEDY}"
    )


def serve(reading: int, writing: int) -> None:
    """The fresh interpreter's whole life."""
    from multiprocessing.connection import Connection

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller decides what Ctrl-C means
    with Connection(reading) as requests, Connection(writing) as replies, suppress(EOFError, OSError):
        while True:
            request = requests.recv_bytes()
            with warnings.catch_warnings(record=True, action="always") as warned:
                outcome = _outcome(request)
            replies.send_bytes(pickle.dumps((*outcome, [warning.message for warning in warned])))


def _outcome(request: bytes) -> tuple[Any, Exception | None]:
    try:
        function, args, kwargs = pickle.loads(request)
    except Exception as error:  # such as a class that only the caller's script defines
        return None, _refusal(error)
    try:
        return function(*args, **kwargs), None
    except Exception as error:
        if not isinstance(error, NetlingError):
            error.add_note(traceback.format_exc())
        return None, error


def _after_fork() -> None:
    """Two processes must not share one pipe."""
    global _interpreter, _lock
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):  # it runs on, for the parent
        _interpreter = None
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
