"""What a user can take away: the net as it is shown, and the run that led to it."""

import bisect
import re
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from netling import export
from netling.core import storage
from netling.core.architecture import Architecture
from netling.core.captions import plain
from netling.errors import NetlingError, one_of
from netling.network import Network
from netling.playground.lesson import Edited, Stretch
from netling.playground.page import Setup, plane_for
from netling.playground.plane import CELLS
from netling.plots.animation import film
from netling.plots.slices import Slice
from netling.plots.view import ModelView, Numbers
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
    moments = lesson.moments[: lesson.position + 1]
    if len(moments) < 2:
        raise NetlingError("There is nothing to film yet. Press Play first.")
    chosen = np.unique(np.linspace(0, len(moments) - 1, GIF_FRAMES).round().astype(int))
    nets = {moments[place].epoch: Network.of(replace(moments[place].state)) for place in chosen}

    def answer(net: Network, grid: Numbers) -> Numbers:
        return data.targets.in_units(net.predict(plane.features(grid)))

    classes = [plain(label) for label in data.classes]
    view = ModelView(
        [axis.input for axis in plane.axes],
        lambda grid: answer(nets[lesson.now.epoch], grid),
        [f"probability of {name}" for name in classes[-data.y.shape[1] :]] or [plain(data.targets.names[0])],
        classes,
        (0, 1) if classes else None,
        plane.positions[: data.training],
        data.targets.in_units(data.y),
    )
    cut = replace(Slice.of(view, len(plane.axes), None, None, CELLS), note=", ".join(plane.held))
    losses = np.interp(range(lesson.now.epoch + 1), *np.array([(moment.epoch, moment.loss) for moment in moments]).T)
    return film(nets, cut, lambda net: answer(net, cut.grid), losses, data.names, view.outputs)


def script(setup: Setup, model_file: str) -> str:
    """The Python lines that repeat the run up to the moment that is shown. Users' text goes in only through `repr`."""
    lesson, file = setup.lesson, setup.file
    shape, data = lesson.architecture, lesson.data
    imports = ["import netling as nl", "from netling.playground import prepare"]
    reading = []
    if file:
        options = _changed(file.options)
        imports.append(f"from netling.tables.files import {'ReadOptions, ' if options else ''}read_table")
        settled = f", {_call('ReadOptions', [], options)}" if options else ""
        reading = [f"table = read_table({file.name!r}{settled})"]
    given = {name: value for name, value in {**setup.arguments, "points": list(setup.settings.points)}.items() if value}
    kinds: dict[str, Any] = {"activation": setup.settings.net.activation, "output": shape.output, "loss": shape.loss}
    kinds |= {"reduction": shape.reduction, "seed": setup.settings.net.seed}
    lines = [
        *imports,
        "",
        *reading,
        f"data = {_call('prepare', ['table' if file else repr(setup.name)], given)}",
        f"net = {_call('nl.Network', [str(list(shape.sizes))], kinds)}",
        *(
            _edit(event, shape) if isinstance(event, Edited) else _train(event, data.training)
            for event in lesson.now.story
        ),
        "",
        "print('training error', net.error(data.X, data.y))",
        *(["print('test error', net.error(data.X_test, data.y_test))"] if len(data.X_test) else []),
        f"data.model(net).save({model_file!r})",
    ]
    return "\n".join([*lines, ""])


def _call(function: str, arguments: list[str], options: Mapping[str, Any]) -> str:
    return f"{function}({', '.join([*arguments, *(f'{name}={value!r}' for name, value in options.items())])})"


def _changed(settings: Any) -> dict[str, Any]:
    """A dataclass's fields that are not at their defaults."""
    return {
        field.name: value for field in fields(settings) if (value := getattr(settings, field.name)) != field.default
    }


def _train(event: Stretch, rows: int) -> str:
    plan = replace(event.plan, epochs=event.epochs)
    some = "" if event.rows == rows else f"[:{event.rows}]"
    optimizer = _call(f"nl.{type(plan.optimizer).__name__}", [], _changed(plan.optimizer))
    options = {name: value for name in ("epochs", "batch_size", "weight_decay") if (value := getattr(plan, name))}
    return _call("net.train", [f"data.X{some}", f"data.y{some}", optimizer], options)


def _edit(event: Edited, shape: Architecture) -> str:
    starts = [layer.weights.start for layer in shape.layers]
    layer = bisect.bisect(starts, event.parameter) - 1
    source, unit = divmod(event.parameter - starts[layer], shape.sizes[layer + 1])
    place = f"biases[{layer}][{unit}]" if source == shape.sizes[layer] else f"weights[{layer}][{source}, {unit}]"
    return f"net.{place} = {event.value!r}"
