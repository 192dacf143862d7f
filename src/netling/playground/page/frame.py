"""The frame: what a page draws of one moment."""

import math

import numpy as np

from netling.core.architecture import RANGES, Array
from netling.core.optimizers import rate_of
from netling.core.state import State
from netling.engine import is_compiled, layer_outputs, predictor
from netling.playground.data import Data
from netling.playground.lesson import Lesson
from netling.playground.page.following import followed
from netling.playground.page.plane import CELLS, ROUGH_CELLS, TILE_CELLS, Numbers, Plane
from netling.playground.page.remarks import remark_on
from netling.playground.page.scene import Message, answer_axis
from netling.tables.scoring import accuracy, r_squared


def frame(lesson: Lesson, plane: Plane, in_motion: bool) -> Message:
    """One that is `unfinished` has the browser ask for more work once nothing else is to be done."""
    now = lesson.now
    data = plane.data
    moments = lesson.moments
    plan = now.chapter.tuning.plan
    errors = now.errors
    outputs = _outputs(now.state, data.inputs)
    training, test = slice(data.training), slice(data.training, None)
    cells = ROUGH_CELLS if in_motion and not is_compiled(now.state.architecture) else CELLS
    surface = _surface(data, _outputs(now.state, plane.grid(cells)), curve=len(plane.axes) == 1)
    way = None
    if (row := plane.selected) is not None:
        answer = {name: values[0] for name, values in _answers(data, outputs[[row]]).items()}
        way = followed(lesson, plane, row, answer, in_motion)
    return {
        "epoch": now.epoch,
        "position": lesson.position,
        "behind": lesson.is_behind,
        "unfinished": in_motion or plan is None,
        "remark": remark_on(lesson)._asdict(),
        "rate": plan and rate_of(plan.optimizer),
        "parameters": now.state.parameters,
        "training": {"loss": errors.training, "score": _score(data, outputs, training)},
        "test": None if errors.test is None else {"loss": errors.test, "score": _score(data, outputs, test)},
        "curves": {
            "epoch": np.array([moment.epoch for moment in moments]),
            "training": np.array([moment.errors.training for moment in moments]),
            "test": np.array([-1 if moment.errors.test is None else moment.errors.test for moment in moments]),
        },
        "surface": {"cells": plane.cells(cells), **surface},
        "tiles": _tiles(now.state, plane),
        "answers": _answers(data, outputs[plane.shown]),
        "pass": way,
    }


def _outputs(state: State, inputs: Array) -> Array:
    """Far from the data, a net on its way to divergence may overflow."""
    outputs, finite = predictor(state.architecture)(state.parameters, inputs, threads=1)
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


def _tiles(state: State, plane: Plane) -> Numbers:
    """(units, cells), from the inputs to the outputs: 0 for the lowest value, 128 for zero, 255 for the highest."""
    tiles = []
    layers = layer_outputs(state.architecture, state.parameters, plane.grid(TILE_CELLS))
    for given, activation in zip(layers, ("input", *state.architecture.activations), strict=True):
        values = given if np.isfinite(given).all() else np.nan_to_num(given)
        # Without a floor, a unit that hardly stirs would show at full strength.
        reach = 1 if activation in RANGES else np.maximum(np.abs(values).max(axis=0), 1)
        tiles.append((values / reach).T)
    if len(plane.axes) == 2 and len(tiles[-1]) == 1:  # a lone output is on the scale of the large picture
        tiles[-1] = 2 * _surface(plane.data, values, curve=False)["level"].reshape(1, -1).clip(0, 1) - 1
    return np.asarray(np.vstack(tiles) * 127.49 + 128, np.uint8)
