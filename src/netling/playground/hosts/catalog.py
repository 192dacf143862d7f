"""What is the same for every page. A site gets it ready-made, as its colors are Matplotlib's."""

from importlib.resources import files
from pathlib import PurePath

import numpy as np
from matplotlib.colors import Colormap

from netling.core.architecture import HIDDEN_ACTIVATIONS
from netling.playground import limits
from netling.playground.data.preparing import prepare
from netling.playground.data.tasks import TASKS
from netling.playground.lesson.arithmetic import HELP
from netling.playground.lesson.settings import SPEEDS, suggested
from netling.playground.page.downloads import SUFFIXES, WITH_NUMPY_ALONE
from netling.playground.page.plane import Plane
from netling.playground.page.scene import Message, points
from netling.plots import colors

# Spelled out, because on Windows `mimetypes` may call a module text/plain, which browsers refuse to run.
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def static_files(*folder: str) -> dict[str, bytes]:
    entries = files("netling.playground").joinpath("static", *folder).iterdir()
    return {file.name: file.read_bytes() for file in entries if PurePath(file.name).suffix in TYPES}


def catalog(in_browser: bool = False) -> Message:
    return {
        "inBrowser": in_browser,
        "downloads": list(WITH_NUMPY_ALONE if in_browser else SUFFIXES),
        "tasks": [_task(key) for key in TASKS],
        "activations": HIDDEN_ACTIVATIONS,
        "formulaHelp": HELP,
        "speeds": SPEEDS,
        "limits": {name.lower(): value for name, value in vars(limits).items() if name.isupper()},
        "colors": {
            "positive": colors.POSITIVE,
            "negative": colors.NEGATIVE,
            "pair": colors.class_colors(2),
            "series": colors.class_colors(limits.CLASSES),
            "levels": _ramp(colors.LEVELS, 0),
            "signed": _ramp(colors.SIGNED, 0.18),  # its darkest ends would make a column of tiles look heavy
        },
    }


def _ramp(colormap: Colormap, trim: float) -> list[int]:
    return [int(level) for level in colormap(np.linspace(trim, 1 - trim, 256), bytes=True)[:, :3].ravel()]


def _task(key: str) -> Message:
    """With the points for its button."""
    task = TASKS[key]
    plane = Plane(prepare(key, noise=float(suggested(key)["noise"])), task.bits, ("", ""))
    dots = {name: values.astype(float).round(3).tolist() for name, values in points(plane, jitter=0).items()}
    return {"key": key, "title": task.title, "about": task.about, "points": dots, "classes": task.classes}
