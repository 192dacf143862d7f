"""What a user can take away: the net as it is shown, and the run that led to it."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from netling import export
from netling.core import storage
from netling.errors import NetlingError, one_of
from netling.network import Network
from netling.playground.page import Setup, plane_for
from netling.playground.plane import CELLS
from netling.playground.script import script
from netling.plots.animation import film
from netling.plots.slices import Slice
from netling.plots.subject import Numbers, Subject
from netling.plots.words import plain
from netling.tables.model import TableModel
from netling.tables.packing import pack

SUFFIXES = {"model": ".netling", "onnx": ".onnx", "c": ".h", "gif": ".gif", "python": ".py"}
GIF_FRAMES = 64


class Download(NamedTuple):
    name: str
    content: bytes


def download(setup: Setup, kind: str) -> Download:
    suffix, state = SUFFIXES[one_of("The download", kind, SUFFIXES)], setup.lesson.now.state
    # The ending keeps a script from hiding a module, as it would for a table named random.csv.
    stem = f"{'_'.join(re.findall('[A-Za-z0-9]+', PurePosixPath(setup.name).stem))[:40] or 'table'}_net"
    model = setup.lesson.data.model(Network.of(replace(state)))
    if kind == "model":
        content = _model_file(model)
    elif kind == "python":
        content = script(setup, stem + SUFFIXES["model"]).encode()
    else:
        content = _gif(setup) if kind == "gif" else export.to_bytes(model, kind, stem)
    return Download(stem + suffix, content)


def _model_file(model: Network | TableModel) -> bytes:
    if isinstance(model, Network):
        return storage.to_bytes(storage.Contents("network", *storage.pack_state(model.state)))
    return storage.to_bytes(pack(model))


def _gif(setup: Setup) -> bytes:
    """Along the page's own axes, up to the moment that is shown."""
    lesson, data = setup.lesson, setup.lesson.data
    plane = plane_for(data, setup.settings, None)  # the film says that other inputs are at their medians
    moments, blank = lesson.moments[: lesson.position + 1], data.blank
    if len(moments) < 2:
        raise NetlingError("There is nothing to film yet. Press Play first.")
    chosen = np.unique(np.linspace(0, len(moments) - 1, GIF_FRAMES).round().astype(int))
    nets = {moments[place].epoch: Network.of(replace(moments[place].state)) for place in chosen}

    def answer(net: Network, grid: Numbers) -> Numbers:
        return np.asarray(blank.middle + blank.spread * net.predict(plane.features(grid)))

    classes = [plain(label) for label in blank.classes]
    subject = Subject(
        [axis.input for axis in plane.axes],
        lambda grid: answer(nets[lesson.now.epoch], grid),
        [f"probability of {name}" for name in classes[-data.y.shape[1] :]] or [plain(blank.targets[0])],
        classes,
        (0, 1) if classes else None,
        plane.positions[: data.training],
        blank.middle + blank.spread * data.y,
    )
    view = replace(Slice.of(subject, len(plane.axes), None, None, CELLS), note=", ".join(plane.held))
    losses = np.interp(range(lesson.now.epoch + 1), *np.array([(moment.epoch, moment.loss) for moment in moments]).T)
    return film(nets, view, lambda net: answer(net, view.grid), losses, [plain(name) for name in data.names])
