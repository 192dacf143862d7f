"""A record as the Python lines that repeat it. Users' text goes in only through `repr`."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from typing import Any

from netling.core.architecture import Architecture
from netling.core.plan import Plan
from netling.playground.lesson import Lesson
from netling.playground.lesson.arithmetic import NAME
from netling.playground.lesson.chapters import Chapter
from netling.playground.page.parameters import link_of


def script(lesson: Lesson, model_file: str) -> str:
    """Up to the moment that is shown."""
    chapters = {epoch: chapter for epoch, chapter in lesson.chapters.items() if epoch <= lesson.now.epoch}
    lines = _opening(chapters[0], changes_loss=len({each.architecture for each in chapters.values()}) > 1)
    before = chapters[0]
    for (start, chapter), end in zip(chapters.items(), [*list(chapters)[1:], lesson.now.epoch], strict=True):
        lines += _differences(before, chapter)
        lines += [_edit(chapter.architecture, *edit) for edit in lesson.record.weights_at(start).items()]
        if end > start:
            assert chapter.tuning.plan, "it has been trained with"
            lines.append(_train(replace(chapter.tuning.plan, epochs=end - start)))
        before = chapter
    lines += ["", "print('training error', net.error(data.X, data.y))"]
    if before.test_cases:
        lines.append("print('test error', net.error(data.X_test, data.y_test))")
    return "\n".join([*lines, f"data.model(net).save({model_file!r})", ""])


def _opening(chapter: Chapter, changes_loss: bool) -> list[str]:
    source = chapter.source
    net = chapter.settings.net
    shape = chapter.architecture
    imports = ["import netling as nl", "from netling.playground import prepare"]
    lines = []
    activation = repr(net.activation)
    if not isinstance(net.activation, str):
        imports.insert(0, "import numpy as np")
        lines += ["", f"def {NAME}(z):", f"    return {net.activation.python}", "", ""]
        activation = NAME
    if changes_loss:
        imports.insert(0, "from dataclasses import replace")
    if source.file:
        options = _changed(source.options)
        imports.append(f"from netling.tables.files import {'ReadOptions, ' if options else ''}read_table")
        settled = f", {_call('ReadOptions', [], options)}" if options else ""
        lines.append(f"table = read_table({source.name!r}{settled})")
    arguments = source.arguments | {"points": list(chapter.settings.points)}
    given = {name: value for name, value in arguments.items() if value}
    kinds: dict[str, Any] = {"output": shape.output, "loss": shape.loss, "reduction": shape.reduction}
    if net.skip:
        kinds["skip"] = True
    kinds["seed"] = net.seed
    return [
        *imports,
        "",
        *lines,
        f"data = {_call('prepare', ['table' if source.file else repr(source.name)], given)}",
        f"net = {_call('nl.Network', [str(list(shape.sizes)), f'activation={activation}'], kinds)}",
    ]


def _differences(before: Chapter, after: Chapter) -> Iterator[str]:
    old, new = before.settings.points, after.settings.points
    if before.data.test != after.data.test or new[: len(old)] != old:
        yield f"data = data.with_test({after.data.test!r})" + (f".with_points({list(new)!r})" if new else "")
    elif new != old:
        yield f"data = data.with_points({list(new[len(old) :])!r})"
    if (loss := after.architecture.loss) != before.architecture.loss:
        yield f"net.state.architecture = replace(net.architecture, loss={loss!r})"


def _train(plan: Plan) -> str:
    optimizer = _call(f"nl.{type(plan.optimizer).__name__}", [], _changed(plan.optimizer))
    options = {name: value for name in ("epochs", "batch_size", "weight_decay") if (value := getattr(plan, name))}
    return _call("net.train", ["data.X", "data.y", optimizer], options)


def _edit(architecture: Architecture, parameter: int, value: float) -> str:
    layer, source, unit = link_of(architecture, parameter)
    place = f"biases[{layer}][{unit}]" if source is None else f"weights[{layer}][{source}, {unit}]"
    return f"net.{place} = {value!r}"


def _call(function: str, arguments: list[str], options: Mapping[str, Any]) -> str:
    return f"{function}({', '.join([*arguments, *(f'{name}={value!r}' for name, value in options.items())])})"


def _changed(settings: Any) -> dict[str, Any]:
    """A dataclass's fields that are not at their defaults."""
    return {
        field.name: value for field in fields(settings) if (value := getattr(settings, field.name)) != field.default
    }
