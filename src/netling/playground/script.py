"""The Python lines that repeat a run up to the moment that is shown. Users' text goes in only through `repr`."""

import bisect
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from netling.core.architecture import Architecture
from netling.playground.moments import Edited, Trained
from netling.playground.page import Setup


def script(setup: Setup, model_file: str) -> str:
    lesson, file = setup.lesson, setup.file
    shape, data = lesson.architecture, lesson.data
    imports, reading = ["import netling as nl", "from netling.playground import prepare"], []
    if file:
        options = _changed(file.options)
        imports.append(f"from netling.tables.files import {'ReadOptions, ' * bool(options)}read_table")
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
        *["print('test error', net.error(data.X_test, data.y_test))"] * bool(len(data.X_test)),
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


def _train(event: Trained, rows: int) -> str:
    plan, some = event.plan, "" if event.rows == rows else f"[:{event.rows}]"
    optimizer = _call(f"nl.{type(plan.optimizer).__name__}", [], _changed(plan.optimizer))
    options = {name: value for name in ("epochs", "batch_size", "weight_decay") if (value := getattr(plan, name))}
    return _call("net.train", [f"data.X{some}", f"data.y{some}", optimizer], options)


def _edit(event: Edited, shape: Architecture) -> str:
    starts = [layer.weights.start for layer in shape.layers]
    layer = bisect.bisect(starts, event.parameter) - 1
    source, unit = divmod(event.parameter - starts[layer], shape.sizes[layer + 1])
    place = f"biases[{layer}][{unit}]" if source == shape.sizes[layer] else f"weights[{layer}][{source}, {unit}]"
    return f"net.{place} = {event.value!r}"
