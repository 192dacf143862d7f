"""What a site's worker runs. See static/site/worker.js."""

import functools
import pickle
from collections.abc import Callable
from pathlib import Path

from netling.playground.data.library import Library
from netling.playground.page import Page
from netling.playground.page.wire import answer

TABLE = "table.pickle"  # beside the package, in the same archive


def start(folder: str) -> Callable[[str], bytes]:
    """A function from a command to its reply."""
    table = Path(folder, TABLE)
    given = pickle.loads(table.read_bytes()) if table.exists() else None  # as trustworthy as this very file
    return functools.partial(answer, Page(Library(given, takes_uploads=False)))
