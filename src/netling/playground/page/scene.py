"""The scene: what a page draws that does not change as the net learns."""

import math
from typing import Any, NamedTuple

import numpy as np

from netling.core.axes import Input
from netling.core.captions import amount, distinct, plain
from netling.network.explaining import unit_names
from netling.playground.data import Data
from netling.playground.data.library import DataSet, option_texts
from netling.playground.lesson import Lesson
from netling.playground.lesson.settings import ON_THE_WAY, in_force
from netling.playground.page.parameters import parameter_name
from netling.playground.page.plane import TARGET, TILE_CELLS, Numbers, Plane

Message = dict[str, Any]

_CHANGES = {"test": "test share", "decay": "weight decay", "batch": "batch size"}


class Captions(NamedTuple):
    features: list[str]
    target: str
    classes: list[str]
    labels: list[str]  # of the classes, where they stand alone
    outputs: list[str]


def captions(data: Data) -> Captions:
    target = plain(data.targets.names[0])
    classes = distinct(data.classes)
    labels = [f"{target} = {name}" if name.isdigit() else name for name in classes]  # a bare number would say nothing
    return Captions(distinct(data.names), target, classes, labels, labels[-data.y.shape[1] :] or [target])


def answer_axis(data: Data) -> Input:
    """The scale of what is predicted: a probability, or an amount in the user's units."""
    if data.classes:
        return Input("probability", 0, 1, 0)
    original = data.answers[data.original]
    return Input(plain(data.targets.names[0]), float(original.min()), float(original.max()), 0)


def describe(lesson: Lesson, plane: Plane) -> Message:
    chapter = lesson.now.chapter
    data = plane.data
    scale = answer_axis(plane.data)
    architecture = chapter.architecture
    trained_on = max(
        each.data.training - each.data.added for at, each in lesson.chapters.items() if at <= lesson.now.epoch
    )
    return {
        "settings": in_force(lesson.record.chosen_at(lesson.now.epoch)) | {"loss": architecture.loss},
        "changes": _changes(lesson),
        "sizes": architecture.sizes,
        "skip": architecture.skip,
        "units": unit_names(architecture),
        "activations": [str(each) for each in architecture.activations],
        **captions(data)._asdict(),
        "rows": {
            "training": data.training,
            "test": len(data.X_test),
            "added": data.added,
            "seen": trained_on - (data.training - data.added),  # test rows that the net has been trained on
        },
        "notes": data.notes,
        "takesPoints": data.takes_points,
        "file": _file(chapter.source),
        "choices": [*([key, axis.input.name] for key, axis in plane.choices.items()), [TARGET, scale.name]],
        "keys": plane.keys,
        "axes": [_axis(axis.input, axis.places[0]) for axis in plane.axes],
        "scale": _axis(scale),
        "tileCells": plane.cells(TILE_CELLS),
        "held": plane.held,
        "notShown": plane.not_shown,
        "points": points(plane, jitter=0.3 if data.of_file else 0),
        "selected": plane.selected,
    }


def _changes(lesson: Lesson) -> list[tuple[int, str]]:
    """Those on the way, each with a few words for the chart of errors."""
    marks = []
    for epoch, texts in lesson.record.changes.items():
        words = [
            parameter_name(lesson.chapters[0].architecture, at) for at in list(lesson.record.weights_at(epoch))[:2]
        ]
        words += [
            "points" if name == "points" else f"{_CHANGES.get(name, name)} {texts[name]}"
            for name in ON_THE_WAY
            if name in texts
        ]
        marks.append((epoch, ", ".join(words)))
    return marks[1:]


def _file(source: DataSet) -> Message | None:
    if source.file is None:
        return None
    data = source.data
    columns = source.columns
    ignored = data.of_file["ignored"]
    return {
        "name": source.name,
        "isFixed": source.file.is_fixed,
        "options": option_texts(source.options),
        "columns": [
            {"name": caption, "ignored": ignored.get(name)}
            for name, caption in zip(columns, distinct(columns), strict=True)
        ],
        "target": columns.index(data.targets.names[0]),
        "inputs": [columns.index(slot.name) for slot in data.slots],
    }


def _round_numbers(low: float, high: float, most: int) -> Numbers:
    """The multiples of 1, 2 or 5 times a power of ten that cut a range into at most so many parts."""
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= 0.999 * (high - low) / most)
    first = math.ceil(low / step)
    return (float(first) + np.arange(min(math.floor(high / step) - first, most) + 1)) * step


def _axis(given: Input, place: int | None = None) -> Message:
    low, high = given.span()
    ticks = given.steps(0) if given.categories else _round_numbers(low, high, 4 if given.origin else 6)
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


def points(plane: Plane, jitter: float) -> dict[str, np.ndarray]:
    """Each drawn row's place, as shares of the axes. `level` is its class, or its share of the answer's scale."""
    data = plane.data
    rows = plane.shown
    scatter = np.array([jitter if axis.input.categories else 0 for axis in plane.axes])  # or their rows would coincide
    positions = plane.positions[rows] + scatter * np.random.default_rng(0).uniform(-1, 1, (len(rows), len(scatter)))
    shares = [axis.input.share(values) for axis, values in zip(plane.axes, positions.T, strict=True)]
    answers = data.answers[rows]
    classes = len(data.classes)
    # Against curves, each of several classes has its target at 1, so they get a lane each around that height.
    heights = answer_axis(data).share(1.05 - 0.1 * answers / (classes - 1) if classes > 2 else answers)
    return {
        "row": rows,
        "x": shares[0],
        "y": shares[1] if len(shares) == 2 else heights,
        "level": answers if classes else heights,
        "test": rows >= data.training,
    }
