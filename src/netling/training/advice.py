"""Putting into words why a training run went badly. A remedy names only settings that the user has chosen."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import RANGES, Architecture
from netling.core.cases import Cases
from netling.core.formula import Formula
from netling.core.history import Curve, History, Outcome
from netling.core.optimizers import rate_of
from netling.core.plan import Plan
from netling.core.state import OptimizerState, State
from netling.engine import layer_outputs, measure

PATIENCE = 300  # epochs before a run is called stuck
_SAMPLE = 256  # rows looked at
_LARGE_INPUT = 10
_SUMS = (0, 1, -1, 20, -20, 100, -100)  # at which a user's own activation is tried
_FAR = 1e4  # data so many times larger or smaller than 1 can end a run early
_VANISHED = 1e-3  # the first layer's gradient as a share of the last one's


class Trouble(NamedTuple):
    heading: str
    text: str


@dataclass(frozen=True)
class Course:
    """How a run has gone so far, and what its user chose."""

    state: State
    cases: Cases
    epochs: NDArray[np.int64]  # rising: where the curves have points
    losses: Curve
    validation_losses: Curve | None  # per row
    rate: float | None  # if the user chose it
    weight_decay: float
    short_of_goal: bool  # whether there is a goal that it has not met
    validation_name: str = "validation"

    @property
    def halfway(self) -> float:
        """The error after half the epochs."""
        return float(self.losses[np.searchsorted(self.epochs, self.epochs[-1] // 2)])


def advise(state: State, cases: Cases, plan: Plan, history: History, chosen: bool = True) -> str:
    """For a call of `train`, whose optimizer was `chosen` by the user or not."""
    rate = rate_of(plan.optimizer) if chosen else None
    if history.outcome == Outcome.DIVERGED:
        if gap := undefined(state.architecture, cases):
            return gap
        if not _can_start(state, cases, history.losses):
            overflow = f"The error or its gradient overflows {state.architecture.dtype} before any step."
            return f"{overflow} Scale X, y and the weights nearer to 1."
        remedy = "Scale X and y nearer to 1."
        if rate:
            remedy = "Start a new net with a lower rate, such as a hundredth of this one, or with no optimizer."
        return f"The steps were so large that the error overflowed, so the net keeps its last finite weights. {remedy}"
    if history.outcome == Outcome.CONVERGED and _held_up_by_scale(cases, history.losses):
        return "No step gains any more, but X or y is far from 1 in size. Scale them, or use nl.solve, which does."
    if history.epochs < 2:
        return ""
    epochs, validation_losses = np.arange(1, history.epochs + 1), history.per_row()[1]
    short_of_goal = plan.margin is not None and not history.solved
    course = Course(state, cases, epochs, history.losses, validation_losses, rate, plan.weight_decay, short_of_goal)
    trouble = overfitting(course)
    if not trouble and history.outcome == Outcome.OUT_OF_EPOCHS:
        trouble = not_learning(course)
    return trouble.text if trouble else ""


@np.errstate(all="ignore")
def undefined(architecture: Architecture, cases: Cases) -> str:
    """Where a user's own activation or loss gives no number, though a net may well get there at any rate."""
    sums, barrier = np.array(_SUMS, architecture.dtype), "and training cannot pass such a point"
    for activation in architecture.activations:
        if isinstance(activation, Formula) and (gaps := np.isnan(activation(sums)[0])).any():
            return f"Your activation is undefined at z = {sums[gaps.argmax()]:g}, {barrier}. Guard z with np.clip."
    output, loss = architecture.output, architecture.loss
    if not isinstance(loss, Formula):
        return ""
    limits = output(sums)[0] if isinstance(output, Formula) else RANGES.get(output, (0,))
    y, t = np.meshgrid(np.array(limits, sums.dtype), [cases.targets.min(), cases.targets.max()])
    gaps = ~np.isfinite(loss(y, y, 1, t)[0]) & (np.abs(y) <= 1)  # far out, any loss overflows
    if not gaps.any():
        return ""
    return (
        f"Your loss is undefined at y = {y[gaps][0]:g} for t = {t[gaps][0]:g}, {barrier}. "
        "Keep y off that value, as np.clip(y, 1e-7, 1 - 1e-7) does for a probability."
    )


def plainly_wrong(cases: Cases) -> float:
    """A miss that no net that has learned its task makes: half the targets' range."""
    return (float(cases.targets.max()) - float(cases.targets.min())) / 2


def overfitting(course: Course) -> Trouble | None:
    losses, held_out = course.losses, course.validation_losses
    if held_out is None or not np.isfinite(held_out).all():
        return None
    best = int(held_out.argmin())
    if not (losses[-1] < 0.9 * losses[best] and held_out[-1] > 1.3 * held_out[best] + 0.02 * held_out[0]):
        return None
    return Trouble(
        "Overfitting",
        f"The {course.validation_name} error was lowest at epoch {course.epochs[best]:,}, and has climbed since. "
        f"Try {'more ' if course.weight_decay else ''}weight decay, fewer units, or stopping there.",
    )


def not_learning(course: Course) -> Trouble | None:
    first, last = course.losses[0], course.losses[-1]
    stalled = course.epochs[-1] >= PATIENCE and last > 0.99 * course.halfway
    if last >= 0.1 * first and (fault := _fault(course)):
        return Trouble("Not learning", fault)
    if last > 2 * first and course.rate:
        lower = "rate or weight decay" if course.weight_decay else "rate"
        return Trouble("Not learning", f"The error has risen. Try a lower {lower}.")
    if not (stalled and course.short_of_goal):
        return None
    if set(course.state.architecture.hidden) <= {"linear"}:
        limit = "Without hidden units that bend, the net is linear in its inputs."
        return Trouble("Stuck", f"{limit} Add such a layer, or extra features.")
    if course.weight_decay:
        return Trouble("Stuck", "The error has stopped falling. Try less weight decay, or more units.")
    others = "another start, another rate or more units" if course.rate else "more units, or another start"
    return Trouble("Stuck", f"The error has stopped falling. Try {others}.")


def _held_up_by_scale(cases: Cases, losses: Curve) -> bool:
    if len(losses) and losses[-1] <= 0.1 * losses[0]:
        return False
    inputs, targets = np.abs(cases.inputs).max(), np.abs(cases.targets).max()
    return bool(0 < inputs < 1 / _FAR or max(inputs, targets) > _FAR)


def _can_start(state: State, cases: Cases, losses: Curve) -> bool:
    """False if the net, with no update behind it, is already beyond its type of float. Adam squares the gradient."""
    saved = state.optimizer_state
    if len(losses) or state.epochs or (isinstance(saved, OptimizerState) and saved.m_total):
        return True
    error, _, gradient = measure(state.architecture, state.parameters, cases, gradient=True)
    return bool(np.isfinite(error) and np.abs(gradient).max() < 1e19)


def _fault(course: Course) -> str:
    """What keeps the gradient from the weights, while some answer is still plainly wrong."""
    architecture, parameters = course.state.architecture, course.state.parameters
    if not (RANGES.keys() | {"relu"}) & set(architecture.activations):
        return ""
    cases = course.cases
    if len(cases) > _SAMPLE:
        cases = cases.take(np.arange(0, len(cases), -(-len(cases) // _SAMPLE)))
    outputs = layer_outputs(architecture, parameters, cases.inputs)
    if not np.abs(outputs[-1] - cases.targets).max() > 0.25:
        return ""
    remedy = "Start a new net with a lower rate." if course.rate else "Try more units, or another start."
    if np.abs(cases.inputs).max() > _LARGE_INPUT:
        remedy = f"Scale the inputs nearer to 1, and start a new net{' with a lower rate' if course.rate else ''}."
    for layer, name in enumerate(architecture.activations, 1):
        if name == "relu" and not outputs[layer].any():
            return (
                f"The units of layer {layer} have died: they give 0 for every case, so learning has stopped. {remedy}"
            )
        if name in RANGES:
            low, high = RANGES[name]
            if np.mean(np.minimum(outputs[layer] - low, high - outputs[layer]) < 1e-4) > 0.9:
                return (
                    f"The units of layer {layer} have saturated: they sit at their limits, where the slope is 0, so "
                    f"learning has stopped. {remedy}"
                )
    if len(architecture.hidden) < 3 or course.losses[-1] < 0.95 * course.halfway:
        return ""
    # With the outputs' mean as it should be, the true gradient is tiny everywhere. One case shows how it fades.
    worst = np.abs(outputs[-1] - cases.targets).max(axis=1).argmax()
    gradient = measure(architecture, parameters, cases.take(np.array([worst])), gradient=True).gradient
    sizes = [np.abs(weights).mean() for weights in architecture.split(gradient)[0]]
    if not sizes[0] < _VANISHED * sizes[-1]:
        return ""
    others = "tanh or relu units" if "logistic" in architecture.hidden else "wider ones"
    return (
        f"The gradient vanishes on its way back: in layer 1 it is {sizes[0] / sizes[-1]:.0e} of that in the last "
        f"layer. Use fewer layers, or {others}."
    )
