"""Putting into words why a training run went badly."""

import numpy as np

from netling.architecture import RANGES
from netling.cases import Cases
from netling.engine.predicting import layer_outputs
from netling.engine.trainer import measure
from netling.history import Curve, Outcome
from netling.learner import Learner

_SAMPLE = 256  # rows looked at


def advise(learner: Learner, cases: Cases, outcome: Outcome, losses: Curve) -> str:
    if outcome == Outcome.DIVERGED and not _can_start(learner, cases, losses):
        return "The error or its gradient overflows float32 before any step. Scale X, y and the weights nearer to 1."
    if outcome == Outcome.DIVERGED:
        return (
            "The steps were so large that the error overflowed, so the net keeps its last finite weights. "
            "Start a new net with a lower rate, such as a hundredth of this one, or use nl.solve."
        )
    if outcome != Outcome.OUT_OF_EPOCHS or len(losses) < 2 or losses[-1] < 0.1 * losses[0]:
        return ""
    if layer := _saturated_layer(learner, cases):
        return (
            f"The units of layer {layer} have saturated: they sit at their limits, where the slope is 0, so learning "
            "has stopped. Start a new net with a lower rate, or use nl.solve."
        )
    return "The error has risen. Try a lower rate." if losses[-1] > 2 * losses[0] else ""


def _can_start(learner: Learner, cases: Cases, losses: Curve) -> bool:
    """False if the net, with no update behind it, is already beyond float32. Adam squares the gradient."""
    if len(losses) or learner.epochs or (learner.memory and learner.memory.m_total):
        return True
    error, _, gradient = measure(learner.architecture, learner.parameters, cases, gradient=True)
    return bool(np.isfinite(error) and np.abs(gradient).max() < 1e19)


def _saturated_layer(learner: Learner, cases: Cases) -> int | None:
    """The first layer whose units are nearly all at a limit while some answer is still plainly wrong."""
    architecture, sample = learner.architecture, slice(None, None, -(-len(cases) // _SAMPLE))
    if not RANGES.keys() & architecture.activations:
        return None
    outputs = layer_outputs(architecture, learner.parameters, np.ascontiguousarray(cases.inputs[sample]))
    if not np.abs(outputs[-1] - cases.targets[sample]).max() > 0.25:
        return None
    for layer, name in enumerate(architecture.activations, 1):
        if name in RANGES:
            low, high = RANGES[name]
            if np.mean(np.minimum(outputs[layer] - low, high - outputs[layer]) < 1e-4) > 0.9:
                return layer
    return None
