"""Putting into words why a training run went badly."""

import numpy as np

from netling.core.architecture import RANGES
from netling.core.cases import Cases
from netling.core.history import Curve, Outcome
from netling.core.state import OptimizerState, State
from netling.engine import layer_outputs, measure

_SAMPLE = 256  # rows looked at


def advise(state: State, cases: Cases, outcome: Outcome, losses: Curve) -> str:
    if outcome == Outcome.DIVERGED and not _can_start(state, cases, losses):
        return "The error or its gradient overflows float32 before any step. Scale X, y and the weights nearer to 1."
    if outcome == Outcome.DIVERGED:
        return (
            "The steps were so large that the error overflowed, so the net keeps its last finite weights. "
            "Start a new net with a lower rate, such as a hundredth of this one, or use nl.solve."
        )
    if outcome != Outcome.OUT_OF_EPOCHS or len(losses) < 2 or losses[-1] < 0.1 * losses[0]:
        return ""
    if layer := _saturated_layer(state, cases):
        return (
            f"The units of layer {layer} have saturated: they sit at their limits, where the slope is 0, so learning "
            "has stopped. Start a new net with a lower rate, or use nl.solve."
        )
    return "The error has risen. Try a lower rate." if losses[-1] > 2 * losses[0] else ""


def _can_start(state: State, cases: Cases, losses: Curve) -> bool:
    """False if the net, with no update behind it, is already beyond float32. Adam squares the gradient."""
    saved = state.optimizer_state
    if len(losses) or state.epochs or (isinstance(saved, OptimizerState) and saved.m_total):
        return True
    error, _, gradient = measure(state.architecture, state.parameters, cases, gradient=True)
    return bool(np.isfinite(error) and np.abs(gradient).max() < 1e19)


def _saturated_layer(state: State, cases: Cases) -> int | None:
    """The first layer whose units are nearly all at a limit while some answer is still plainly wrong."""
    architecture, sample = state.architecture, slice(None, None, -(-len(cases) // _SAMPLE))
    if not RANGES.keys() & architecture.activations:
        return None
    outputs = layer_outputs(architecture, state.parameters, np.ascontiguousarray(cases.inputs[sample]))
    if not np.abs(outputs[-1] - cases.targets[sample]).max() > 0.25:
        return None
    for layer, name in enumerate(architecture.activations, 1):
        if name in RANGES:
            low, high = RANGES[name]
            if np.mean(np.minimum(outputs[layer] - low, high - outputs[layer]) < 1e-4) > 0.9:
                return layer
    return None
