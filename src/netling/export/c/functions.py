"""The function that predicts, and those that it calls."""

from collections.abc import Iterable, Mapping

import numpy as np

from netling.export.c.formulas import TYPES, Formula, Unit
from netling.export.c.storing import plan_buffers
from netling.export.steps import Program, Step

_LAYER = """\
/* The table has a row for each unit: its weights, then its bias. */
static inline void {name}(const float *table, const float *x, int inputs, float *z, int units)
{{
    for (int j = 0; j < units; j++) {{
        float sum = 0.0f;
        for (int i = 0; i < inputs; i++) {{
            sum += *table++ * x[i];
        }}
        z[j] = sum + *table++;
    }}
}}"""

_SOFTMAX = """\
float largest = z[0], total = 0.0f;
for (int i = 1; i < units; i++) {
    largest = z[i] > largest ? z[i] : largest;
}
for (int i = 0; i < units; i++) {
    z[i] = expf(z[i] - largest);
    total += z[i];
}
for (int i = 0; i < units; i++) {
    z[i] /= total;
}"""


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def function(signature: str, body: Iterable[str]) -> str:
    return "\n".join([f"static inline {signature}", "{", *_indented(body), "}"])


def _loop(count: int | str, body: list[str]) -> list[str]:
    return [f"for (int i = 0; i < {count}; i++) {{", *_indented(body), "}"]


def predict_function(unit: Unit, program: Program) -> tuple[str, int]:
    """Its text, and the bytes of its arrays."""
    homes = plan_buffers(program.steps)
    local = [home for home in dict.fromkeys(homes.values()) if home.name not in ("inputs", "outputs")]
    body = [f"{TYPES[home.kind[1]]} {home.name}[{home.size}];" for home in local]
    if not any(step.operation == "input" for step in homes):
        body.append("(void)inputs;")
    arrays: dict[Step, str] = {}
    for step, home in homes.items():
        if step.operation != "input":
            body += _comment(step) + _statement(unit, program, arrays, step, home.name)
        arrays[step] = home.name
    stack = sum(home.size * (8 if home.kind[1] is np.float64 else 4) for home in local)
    signature = f"void {unit.prefix}_predict(const float *inputs, float *outputs)"
    return function(signature, body if body[0] else body[1:]), stack


def _comment(step: Step) -> list[str]:
    return ["", f"/* {step.note} */"] if step.note else []


def _statement(unit: Unit, program: Program, arrays: Mapping[Step, str], step: Step, target: str) -> list[str]:
    match step.operation:
        case "layer":
            (source,), name = step.operands, f"{unit.prefix}_layer"
            unit.helpers[name] = _LAYER.format(name=name)
            unit.tally["layer"] += 1
            table = unit.tables.add(step.array.T, step.array_name)
            lines = [f"{name}({table}, {arrays[source]}, {source.width}, {target}, {step.width});"]
            if step.activation != "linear":
                lines.append(f"{_activation(unit, program, step.activation)}({target}, {step.width});")
            return lines
        case "sum":
            (source,) = step.operands
            unit.tally["loop"] += 1
            return [f"{target}[0] = 0.0f;", *_loop(source.width, [f"{target}[0] += {arrays[source]}[i];"])]
        case "concatenate":
            lines, start = [], 0
            for part in step.operands:
                lines += ([] if part in arrays else _comment(part)) + _fill(unit, arrays, part, target, start)
                start += part.width
            return lines
    return _fill(unit, arrays, step, target, 0)


def _fill(unit: Unit, arrays: Mapping[Step, str], step: Step, target: str, start: int) -> list[str]:
    if step.width == 1:
        lines = Formula(unit, arrays, "0").assign(f"{target}[{start}]", step)
        return lines if len(lines) == 1 else ["{", *_indented(lines), "}"]
    unit.tally["loop"] += 1
    place = f"{target}[{start} + i]" if start else f"{target}[i]"
    return _loop(step.width, Formula(unit, arrays, "i").assign(place, step))


def _activation(unit: Unit, program: Program, activation: str) -> str:
    name = f"{unit.prefix}_{activation}"
    unit.tally["activation"] += 1
    if name in unit.helpers:
        return name
    if activation == "softmax":
        unit.library.add("expf")
        unit.tally.update(loop=3, operation=6)
        body = _SOFTMAX.splitlines()
    else:
        steps = program.activations[activation]
        unit.tally["loop"] += 1
        body = _loop("units", Formula(unit, {steps[0]: "z"}, "i").assign("z[i]", steps[-1]))
    unit.helpers[name] = function(f"void {name}(float *z, int units)", body)
    return name
