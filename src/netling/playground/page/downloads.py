"""What a user can take away: the net as it is shown, and the run that led to it."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from netling.core.architecture import Array
from netling.core.axes import not_drawn
from netling.core.words import listed
from netling.errors import NetlingError, one_of
from netling.network import Network
from netling.playground.lesson import Lesson
from netling.playground.page.plane import CELLS, Numbers, Plane
from netling.playground.page.scene import captions
from netling.playground.page.script import script
from netling.tables.model import TableModel

SUFFIXES = {"model": ".netling", "onnx": ".onnx", "c": ".h", "gif": ".gif", "python": ".py"}
WITH_NUMPY_ALONE = ("c", "python")
GIF_FRAMES = 64
MOST_HELD = 12  # values stated under a film


class Download(NamedTuple):
    name: str
    content: bytes


def download(lesson: Lesson, plane: Plane, wanted: object) -> Download:
    kind = one_of("The download", wanted, SUFFIXES)
    chapter = lesson.now.chapter
    # The ending keeps a script from hiding a module, as it would for a table named random.csv.
    stem = f"{'_'.join(re.findall('[A-Za-z0-9]+', PurePosixPath(chapter.source.name).stem))[:40] or 'table'}_net"
    model = chapter.data.model(Network.of(replace(lesson.now.state)))
    if kind == "model":
        content = _model_file(model)
    elif kind == "python":
        content = script(lesson, stem + SUFFIXES["model"]).encode()
    else:
        content = _gif(lesson, plane) if kind == "gif" else _exported(model, kind, stem)
    return Download(stem + SUFFIXES[kind], content)


def _model_file(model: Network | TableModel) -> bytes:
    from netling.core import storage
    from netling.tables.packing import pack

    if isinstance(model, Network):
        return storage.to_bytes(storage.Contents("network", *storage.pack_state(model.state)))
    return storage.to_bytes(pack(model))


def _exported(model: Network | TableModel, kind: str, name: str) -> bytes:
    from netling import export
    from netling.export.checking import PrecisionError

    try:
        return export.to_bytes(model, kind, name)
    except PrecisionError:  # whose remedy is an option that the page lacks
        raise NetlingError(
            "In float32, the export would not answer as this net does. Leave out the column with the longest "
            "numbers, or download the model and let netling export say more."
        ) from None


def _gif(lesson: Lesson, shown: Plane) -> bytes:
    """Along the page's own axes, up to the moment that is shown."""
    from netling.plots.animation import film
    from netling.plots.slices import Slice
    from netling.plots.view import ModelView

    data = shown.data
    names = captions(shown.data)
    plane = Plane(data, shown.bits, shown.wanted)  # other inputs at their medians, whichever point is selected
    moments = lesson.moments[: lesson.position + 1]
    if len(moments) < 2:
        raise NetlingError("There is nothing to film yet. Press Play first.")
    chosen = np.unique(np.linspace(0, len(moments) - 1, GIF_FRAMES).round().astype(int))
    nets = {moments[place].epoch: Network.of(replace(moments[place].state)) for place in chosen}

    def answer(net: Network, features: Array) -> Numbers:
        return data.targets.in_units(net.predict(features))

    axes = [axis.input for axis in plane.axes]
    positions = plane.positions[: data.training]
    view = ModelView(
        axes,
        lambda grid: answer(nets[lesson.now.epoch], plane.features(grid)),
        [f"probability of {name}" for name in names.outputs] if data.classes else names.outputs,
        names.labels,
        (0, 1) if data.classes else None,
        positions,
        data.targets.in_units(data.y),
    )
    held = f"Held at {listed(plane.held, MOST_HELD)}." if plane.held else ""
    cut = replace(Slice.of(view, len(axes), None, None, CELLS), note=f"{held} {not_drawn(axes, positions)}".strip())
    errors = np.array([(moment.epoch, moment.errors.training) for moment in moments])
    losses = np.interp(range(lesson.now.epoch + 1), *errors.T)
    on_grid = plane.features(cut.grid)
    return film(nets, cut, lambda net: answer(net, on_grid), losses, names.features, names.outputs)
