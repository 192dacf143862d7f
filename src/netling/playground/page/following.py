"""One point followed through the net and back, and what the next step makes of that."""

from typing import Any

import numpy as np

from netling.core.architecture import Array
from netling.core.captions import amount
from netling.core.optimizers import rate_of
from netling.core.plan import Plan
from netling.core.words import counted
from netling.engine import measure
from netling.network.explaining import trace, worked_pass
from netling.playground.lesson import Lesson
from netling.playground.lesson.chapters import Chapter
from netling.playground.page.parameters import parameter_name
from netling.playground.page.plane import Plane
from netling.playground.page.scene import Message, captions

MOST_WEIGHTS = 24  # in the table of the step
_RULES = {
    "descent": "gradient descent",
    "momentum": "descent with momentum",
    "unit": "the unit gradient",
    "adam": "Adam",
    "rprop": "Rprop",
    "lm": "Levenberg–Marquardt",
}


def followed(lesson: Lesson, plane: Plane, row: int, answer: dict[str, Any], in_motion: bool) -> Message:
    """The step is left out while the net is in motion, as foretelling it takes as long as taking it."""
    state = lesson.now.state
    data = plane.data
    case = (state.architecture, state.parameters, data.inputs[row], data.outputs[row])
    layers = trace(*case).layers
    names = captions(data)
    truth = names.classes[int(data.answers[row])] if data.classes else amount(data.answers[row])
    plan = lesson.now.chapter.tuning.plan
    own = np.concatenate([part for layer in layers for part in (layer.gradient.ravel(), layer.deltas)])
    return {
        "title": f"{'Training' if row < data.training else 'Test'} point: {names.target} = {truth}",
        "answer": f"{names.classes[answer['class']]} ({answer['value']:.1%})"
        if data.classes
        else amount(answer["value"]),
        "values": plane.spell(data.rows[row], list(range(data.rows.shape[1]))),
        "inputs": [f"x{n} is {name}" for n, name in enumerate(names.features, 1) if name != f"x{n}"],
        "text": worked_pass(*case),
        "outputs": np.concatenate([layers[0].inputs, *(layer.outputs for layer in layers)]),
        "deltas": np.concatenate([0 * layers[0].inputs, *(layer.deltas for layer in layers)]),
        "step": None if in_motion or plan is None else _step(lesson, plan, own, row < data.training),
    }


def _step(lesson: Lesson, plan: Plan, own: Array, is_trained_on: bool) -> Message:
    """Found by taking it on a copy. `own` is the point's gradient."""
    now = lesson.now
    after = lesson.next_moment(plan)
    if after is None:
        return {"rows": [], "text": "Step can go no further from here."}
    architecture = now.state.architecture
    old = now.state.parameters
    new = after.state.parameters
    mean = measure(architecture, old, now.chapter.cases, gradient=True, threads=1).gradient
    strongest = np.argsort(-np.abs(own), kind="stable")[:MOST_WEIGHTS].tolist()
    rows = [
        [parameter_name(architecture, at), *(_number(values[at]) for values in (own, mean, old, new))]
        for at in sorted(strongest)
    ]
    first = strongest[0]
    against = int(((new - old) * own > 0).sum())
    part = "This point is only one of them" if is_trained_on else "This test point has no part in that"
    sentences = [
        _method(now.chapter, plan),
        f"{part}, and for it, {against:,} of the {len(old):,} weights and biases will move the wrong way.",
        f"Step will take {parameter_name(architecture, first)} from {_number(old[first])} to {_number(new[first])}.",
    ]
    return {"rows": rows, "text": " ".join(sentences)}


def _method(chapter: Chapter, plan: Plan) -> str:
    method = chapter.settings.method
    rows = len(chapter.cases)
    rate = rate_of(plan.optimizer)
    batch = plan.rows_per_batch(rows)
    rule = f"{_RULES[method.rule]} at a rate of {rate:g}" if rate else _RULES[method.rule]
    if method.decay:
        rule += f" and a weight decay of {method.decay:g}"
    if batch < rows:
        return (
            f"An epoch is {-(-rows // batch):,} updates by {rule}, each from {batch:,} of the {rows:,} training rows."
        )
    if method.rule == "descent" and not method.decay:
        return f"An epoch moves each weight by −{rate:g} × the mean ∂E/∂w of the {counted(rows, 'training row')}."
    return f"An epoch is one update by {rule}, from the mean ∂E/∂w of the {counted(rows, 'training row')}."


def _number(value: float) -> str:
    return f"{value + 0.0:.4g}".replace("-", "−")
