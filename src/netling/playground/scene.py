"""What a page needs to know that does not change as the net learns."""

from typing import Any

import numpy as np
from matplotlib.colors import Colormap
from matplotlib.ticker import MaxNLocator

from netling.core.architecture import HIDDEN_ACTIVATIONS
from netling.playground import limits
from netling.playground.data import Data, prepare
from netling.playground.lesson import Lesson
from netling.playground.library import File
from netling.playground.plane import CELLS, TARGET, TILE_CELLS, Axis, Plane
from netling.playground.settings import SPEEDS, suggested
from netling.playground.tasks import TASKS
from netling.plots import colors
from netling.plots.view import Input
from netling.plots.words import amount, plain

Message = dict[str, Any]


def catalog() -> Message:
    """The same for every page."""
    return {
        "tasks": [_task(key) for key in TASKS],
        "activations": HIDDEN_ACTIVATIONS,
        "speeds": SPEEDS,
        "limits": {name.lower(): value for name, value in vars(limits).items() if name.isupper()},
        "colors": {
            "positive": colors.POSITIVE,
            "negative": colors.NEGATIVE,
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
    points = {name: values.astype(float).round(3).tolist() for name, values in _points(plane, jitter=0).items()}
    palette = colors.class_colors(task.classes)
    return {"key": key, "title": task.title, "about": task.about, "points": points, "colors": palette}


def answer_axis(data: Data) -> Axis:
    """The scale of what is predicted: a probability, or an amount in the user's units."""
    name = plain(data.targets.names[0])
    if data.classes:
        return Axis(Input("probability", 0, 1, 0), ())
    original = data.answers[data.original]
    return Axis(Input(name, float(original.min()), float(original.max()), 0), ())


def describe(lesson: Lesson, plane: Plane, file: File | None) -> Message:
    data, scale = lesson.data, answer_axis(lesson.data)
    classes = [plain(label) for label in data.classes]
    return {
        "sizes": lesson.architecture.sizes,
        "activations": lesson.architecture.activations,
        "features": [plain(name) for name in data.names],
        "target": plain(data.targets.names[0]),
        "classes": classes,
        "colors": colors.class_colors(len(classes)),
        "rows": {"training": data.training, "test": len(data.X_test), "added": data.added},
        "notes": data.notes,
        "takesPoints": data.takes_points,
        "file": file and _file(file, data),
        "choices": [*([key, axis.input.name] for key, axis in plane.choices.items()), [TARGET, scale.input.name]],
        "keys": plane.keys,
        "axes": [_axis(axis) for axis in plane.axes],
        "scale": _axis(scale),
        "cells": plane.cells(CELLS),
        "tileCells": plane.cells(TILE_CELLS),
        "held": plane.held,
        "points": _points(plane, jitter=0.3 if file else 0),
        "selected": plane.selected,
    }


def _file(file: File, data: Data) -> Message:
    return {
        "name": file.name,
        "columns": [{"name": plain(name), "ignored": data.of_file["ignored"].get(name)} for name in file.columns],
        "target": file.columns.index(data.targets.names[0]),
        "inputs": [file.columns.index(slot.name) for slot in data.slots],
    }


def _axis(axis: Axis) -> Message:
    given, (low, high) = axis.input, axis.input.span()
    if given.categories:
        ticks = given.steps(0)
    else:
        ticks = np.asarray(MaxNLocator(4 if given.origin else 6, steps=[1, 2, 5, 10]).tick_values(low, high))
        ticks = ticks[(ticks >= low) & (ticks <= high)]
    # Plain decimals with enough digits to tell neighbors apart, however narrow the range.
    labels = [
        given.spell(tick) if given.categories or given.origin else f"{tick + 0:.10g}".replace("-", "−")
        for tick in ticks
    ]
    return {
        "name": given.name,
        "low": low,
        "high": high,
        "ends": [(float(axis.share(np.array(end))), amount(end)) for end in (given.low, given.high)],
        "place": axis.places[0] if axis.places else None,
        "discrete": bool(given.categories),
        "ticks": list(zip(axis.share(ticks).tolist(), labels, strict=True)),
    }


def _points(plane: Plane, jitter: float) -> dict[str, np.ndarray]:
    """Each drawn row's place, as shares of the axes. `level` is its class, or its share of the answer's scale."""
    data, rows = plane.data, plane.shown
    scatter = np.array([jitter if axis.input.categories else 0 for axis in plane.axes])  # or their rows would coincide
    positions = plane.positions[rows] + scatter * np.random.default_rng(0).uniform(-1, 1, (len(rows), len(scatter)))
    shares = [axis.share(values) for axis, values in zip(plane.axes, positions.T, strict=True)]
    answers, classes = data.answers[rows], len(data.classes)
    # Against curves, each of several classes has its target at 1, so they get a lane each around that height.
    heights = answer_axis(data).share(1.05 - 0.1 * answers / (classes - 1) if classes > 2 else answers)
    return {
        "row": rows,
        "x": shares[0],
        "y": shares[1] if len(shares) == 2 else heights,
        "level": answers if classes else heights,
        "test": rows >= data.training,
    }
