"""What a page draws of one moment."""

import math

import numpy as np

from netling.core.architecture import RANGES, Array
from netling.core.optimizers import rate_of
from netling.engine import predictor
from netling.network.explaining import explain, trace
from netling.playground.data import Data
from netling.playground.lesson import Lesson
from netling.playground.plane import Plane
from netling.playground.remarks import remark_on
from netling.playground.scene import Message, answer_axis
from netling.plots.view import Numbers
from netling.plots.words import amount, plain
from netling.tables.scoring import accuracy, r_squared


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
