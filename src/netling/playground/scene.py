"""What a page draws: a scene, which does not change as the net learns, and a frame for each moment."""

import math
from typing import Any

import numpy as np
from matplotlib.colors import Colormap
from matplotlib.ticker import MaxNLocator

from netling.core.architecture import HIDDEN_ACTIVATIONS, RANGES, Array
from netling.core.axes import Input
from netling.core.captions import amount, plain
from netling.core.optimizers import rate_of
from netling.engine import predictor
from netling.network.explaining import explain, trace
from netling.playground import limits
from netling.playground.data import Data, prepare
from netling.playground.lesson import Lesson
from netling.playground.library import File
from netling.playground.plane import CELLS, TARGET, TILE_CELLS, Plane
from netling.playground.remarks import remark_on
from netling.playground.settings import SPEEDS, suggested
from netling.playground.tasks import TASKS
from netling.plots import colors
from netling.plots.view import Numbers
from netling.tables.scoring import accuracy, r_squared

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


def answer_axis(data: Data) -> Input:
    """The scale of what is predicted: a probability, or an amount in the user's units."""
    if data.classes:
        return Input("probability", 0, 1, 0)
    original = data.answers[data.original]
    return Input(plain(data.targets.names[0]), float(original.min()), float(original.max()), 0)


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
        "choices": [*([key, axis.input.name] for key, axis in plane.choices.items()), [TARGET, scale.name]],
        "keys": plane.keys,
        "axes": [_axis(axis.input, axis.places[0]) for axis in plane.axes],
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


def _axis(given: Input, place: int | None = None) -> Message:
    low, high = given.span()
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
        "ends": [(float(given.share(np.array(end))), amount(end)) for end in (given.low, given.high)],
        "place": place,
        "discrete": bool(given.categories),
        "ticks": list(zip(given.share(ticks).tolist(), labels, strict=True)),
    }


def _points(plane: Plane, jitter: float) -> dict[str, np.ndarray]:
    """Each drawn row's place, as shares of the axes. `level` is its class, or its share of the answer's scale."""
    data, rows = plane.data, plane.shown
    scatter = np.array([jitter if axis.input.categories else 0 for axis in plane.axes])  # or their rows would coincide
    positions = plane.positions[rows] + scatter * np.random.default_rng(0).uniform(-1, 1, (len(rows), len(scatter)))
    shares = [axis.input.share(values) for axis, values in zip(plane.axes, positions.T, strict=True)]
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


def frame(lesson: Lesson, plane: Plane) -> Message:
    now, data, moments = lesson.now, lesson.data, lesson.moments
    outputs = _outputs(lesson, data.inputs)
    training, test = slice(data.training), slice(data.training, None)
    return {
        "epoch": now.epoch,
        "position": lesson.position,
        "remark": remark_on(lesson)._asdict(),
        "tuned": lesson.plan is not None,
        "rate": lesson.plan and rate_of(lesson.plan.optimizer),
        "parameters": now.state.parameters,
        "training": {"loss": now.loss, "score": _score(data, outputs, training)},
        "test": None if now.test_loss is None else {"loss": now.test_loss, "score": _score(data, outputs, test)},
        "curves": {
            "epoch": np.array([moment.epoch for moment in moments]),
            "training": np.array([moment.loss for moment in moments]),
            "test": np.array([moment.test_loss or 0 for moment in moments]),
        },
        "surface": _surface(data, _outputs(lesson, plane.surface), curve=len(plane.axes) == 1),
        "tiles": _tiles(lesson, plane),
        "answers": _answers(data, outputs[plane.shown]),
        "pass": None if plane.selected is None else _pass(lesson, plane, plane.selected),
    }


def _outputs(lesson: Lesson, inputs: Array, layer: int = -1) -> Array:
    """Far from the data, a net on its way to divergence may overflow."""
    outputs, finite = predictor(lesson.architecture, layer)(lesson.now.state.parameters, inputs, threads=1)
    return outputs if finite else np.nan_to_num(outputs)


def _probabilities(outputs: Array) -> Numbers:
    return np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs


def _answers(data: Data, outputs: Array) -> dict[str, Numbers]:
    """For each row the likeliest class and its probability, or the amount."""
    if not data.classes:
        return {"value": data.targets.in_units(outputs)[:, 0]}
    probabilities = _probabilities(outputs)
    return {"class": probabilities.argmax(axis=1), "value": probabilities.max(axis=1)}


def _score(data: Data, outputs: Array, rows: slice) -> float | None:
    """The accuracy, or R², which amounts that are all the same do not have."""
    if data.classes:
        return accuracy(data.answers[rows], _probabilities(outputs[rows]))
    r2 = r_squared(data.answers[rows], _answers(data, outputs[rows])["value"])
    return r2 if math.isfinite(r2) else None


def _surface(data: Data, outputs: Array, curve: bool) -> dict[str, Numbers]:
    """Levels from 0 to 1. Among several classes, the winner and its lead."""
    classes = len(data.classes)
    if curve or not classes:
        values = outputs.T if classes else data.targets.in_units(outputs)[:, 0]
        return {"level": answer_axis(data).share(values).clip(-9, 9).astype(np.float32)}
    if classes == 2:
        return {"level": outputs}
    second, first = np.partition(outputs, -2, axis=1)[:, -2:].T
    return {"level": first - second, "class": outputs.argmax(axis=1).astype(np.uint8)}


def _tiles(lesson: Lesson, plane: Plane) -> Numbers:
    """(units, cells), from the inputs to the outputs: 0 for the lowest value, 128 for zero, 255 for the highest."""
    tiles = []
    for layer, activation in enumerate(("input", *lesson.architecture.activations)):
        values = _outputs(lesson, plane.tile, layer) if layer else plane.tile
        # Without a floor, a unit that hardly stirs would show at full strength.
        reach = 1 if activation in RANGES else np.maximum(np.abs(values).max(axis=0), 1)
        tiles.append((values / reach).T)
    if len(plane.axes) == 2 and len(tiles[-1]) == 1:  # a lone output is on the scale of the large picture
        tiles[-1] = 2 * _surface(lesson.data, values, curve=False)["level"].reshape(1, -1).clip(0, 1) - 1
    return np.asarray(np.vstack(tiles) * 127.49 + 128, np.uint8)


def _pass(lesson: Lesson, plane: Plane, row: int) -> Message:
    data = lesson.data
    case = (lesson.architecture, lesson.now.state.parameters, data.inputs[row], data.outputs[row])
    layers = trace(*case).layers
    classes = data.classes
    truth = plain(classes[int(data.answers[row])]) if classes else amount(data.answers[row])
    answer = {name: values[0] for name, values in _answers(data, _outputs(lesson, data.inputs[[row]])).items()}
    verdict = f"{plain(classes[answer['class']])} ({answer['value']:.1%})" if classes else amount(answer["value"])
    renamed = [f"x{n} is {plain(name)}" for n, name in enumerate(data.names, 1) if name != f"x{n}"]
    return {
        "title": f"{'Training' if row < data.training else 'Test'} point: {plain(data.targets.names[0])} = {truth}",
        "answer": verdict,
        "values": plane.spell(data.rows[row], list(range(data.rows.shape[1]))),
        "inputs": renamed,
        "text": explain(*case),
        "outputs": np.concatenate([layers[0].inputs, *(layer.outputs for layer in layers)]),
        "deltas": np.concatenate([0 * layers[0].inputs, *(layer.deltas for layer in layers)]),
    }
