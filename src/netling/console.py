"""What every layer may need of the console: text that it can show, a harmless Ctrl-C, and a Python to start."""

import codecs
import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

SPELL_OUT = "netling.spell_out"  # an error handler for encoders
_SPELLINGS = {
    "−": "-",
    "–": "-",
    "—": "--",
    "×": "*",
    "·": "*",
    "±": "+/-",
    "≤": "<=",
    "≥": ">=",
    "≈": "~",
    "→": "->",
    "½": "1/2",
    "²": "^2",
    "³": "^3",
    "…": "...",
    "∂": "d",
    "δ": "delta",
    "Σ": "sum",
    "√": "sqrt",
}


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    lacking = error.object[error.start : error.end].translate(str.maketrans(_SPELLINGS))
    return lacking.encode("ascii", "backslashreplace").decode(), error.end


codecs.register_error(SPELL_OUT, _spell_out)


def printable(text: str) -> str:
    """The text, with what standard output cannot encode spelled in ASCII. Redirected, Windows has no δ or →."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, SPELL_OUT).decode(encoding)


def has_python() -> bool:
    """Where Python is embedded or frozen, `sys.executable` is the application, which must not be started again."""
    named_so = re.fullmatch(r"python[\d.]*[dtw]?(\.exe)?", Path(sys.executable or "").name, re.IGNORECASE)
    return bool(named_so) and not hasattr(sys, "frozen")


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends. Numba cannot take up an import or a compilation that was cut short."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[FrameType | None] = []
    signal.signal(signal.SIGINT, lambda _, frame: held.append(frame))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            handler(signal.SIGINT, held[0])
