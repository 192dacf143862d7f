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
OVERSHOOT = 10  # epochs before a risen error is held against a run
_BLOWN_UP = 1000  # times the error at the start
_HUGE_WEIGHT = 100
_WELL_EXPLAINED = 1 / 3  # of the targets' variance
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
    """How a run has gone so far, and what its user chose. The errors are per row."""

    state: State
    cases: Cases
    epochs: NDArray[np.int64]  # rising: where the curves have points
    losses: Curve
    validation_losses: Curve | None
    rate: float | None  # if the user chose it
    weight_decay: float
    short_of_goal: bool  # whether there is a goal that it has not met
    validation_name: str = "validation"
    noise_floor: float = 0.0  # the error of the true function, where that is known
    steady_from: int = 0  # the point of the curves at which the user last changed something

    @property
    def steady_epochs(self) -> int:
        return int(self.epochs[-1] - (self.epochs[self.steady_from] if self.steady_from else 0))

    @property
    def _middle(self) -> int:
        """The point of the curves after half of those epochs."""
        return int(np.searchsorted(self.epochs, self.epochs[-1] - (self.steady_epochs + 1) // 2))

    @property
    def halfway(self) -> float:
        return float(self.losses[self._middle])

    @property
    def stalled(self) -> bool:
        """Each half is judged by its lowest error, so that a passing spike is no stall."""
        earlier, later = self.losses[self.steady_from : self._middle + 1], self.losses[self._middle :]
        return self.steady_epochs >= PATIENCE and bool(later.min() > 0.99 * earlier.min())

    @property
    def start(self) -> float:
        """The error that the steps since then have to answer for raising."""
        return float(max(self.losses[0], self.losses[self.steady_from]))

    @property
    def risen(self) -> bool:
        """The first few steps often overshoot, and do no harm."""
        return self.steady_epochs >= OVERSHOOT and self.losses[-1] > 2 * self.start


def advise(state: State, cases: Cases, plan: Plan, history: History, chosen: bool = True) -> str:
    """For a call of `train`, whose optimizer was `chosen` by the user or not."""
    if history.outcome == Outcome.DIVERGED:
        if gap := undefined(state.architecture, cases):
            return gap
        if not _can_start(state, cases, history.losses):
            overflow = f"The error or its gradient overflows {state.architecture.dtype} before any step."
            return f"{overflow} Scale X, y and the weights nearer to 1."
        remedy = "Scale X and y nearer to 1."
        if chosen and rate_of(plan.optimizer):
            remedy = "Start a new net with a lower rate, such as a hundredth of this one, or with no optimizer."
        return f"The steps were so large that the error overflowed, so the net keeps its last finite weights. {remedy}"
    if history.outcome == Outcome.CONVERGED and _held_up_by_scale(cases, history.losses):
        return "No step gains any more, but X or y is far from 1 in size. Scale them, or use nl.solve, which does."
    if history.epochs < 2:
        return ""
    rate = rate_of(plan.optimizer) if chosen else None
    epochs = np.arange(1, history.epochs + 1)
    short_of_goal = plan.margin is not None and not history.solved
    course = Course(state, cases, epochs, *history.per_row(), rate, plan.weight_decay, short_of_goal)
    trouble = overfitting(course)
    if not trouble and history.outcome == Outcome.OUT_OF_EPOCHS:
        trouble = not_learning(course) or blown_up(course)
    return trouble.text if trouble else ""


@np.errstate(all="ignore")
def undefined(architecture: Architecture, cases: Cases) -> str:
    """Where a user's own activation or loss gives no number, though a net may well get there at any rate."""
    sums = np.array(_SUMS, architecture.dtype)
    barrier = "and training cannot pass such a point"
    for activation in architecture.activations:
        if isinstance(activation, Formula) and (gaps := np.isnan(activation(sums)[0])).any():
            return f"Your activation is undefined at z = {sums[gaps.argmax()]:g}, {barrier}. Guard z with np.clip."
    output = architecture.output
    loss = architecture.loss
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


def blown_up(course: Course) -> Trouble | None:
    """Short of overflow. The error may have come down again, but not the weights."""
    peak = course.losses[course.steady_from :].max()
    largest = np.abs(course.state.parameters).max()
    if not peak > _BLOWN_UP * course.start or (course.losses[-1] < course.start and largest < _HUGE_WEIGHT):
        return None
    if not course.short_of_goal and course.losses[-1] < 0.1 * course.start:
        return None
    steps = f"At a rate of {course.rate:g}, the steps" if course.rate else "The steps"
    remedy = f"Start again with a lower {_too_high(course)}." if course.rate else "Try another start, or a smaller net."
    what = f"{steps} overshot: the error rose to {peak:.3g}, and a weight is {largest:.3g}."
    return Trouble("Diverged", f"{what} {_fault(course) or remedy}")


def overfitting(course: Course) -> Trouble | None:
    losses = course.losses
    held_out = course.validation_losses
    name = course.validation_name
    decay = f"{'more ' if course.weight_decay else ''}weight decay"
    if held_out is not None and np.isfinite(held_out).all():
        best = int(held_out.argmin())
        if losses[-1] < 0.9 * losses[best] and held_out[-1] > 1.3 * held_out[best] + 0.02 * held_out[0]:
            climbed = f"The {name} error was lowest at epoch {course.epochs[best]:,}, and has climbed since."
            return Trouble("Overfitting", f"{climbed} Try {decay}, fewer units, or stopping there.")
        # It need not climb: it is enough that it stands still, high up, while the training error halves.
        stands_still = ((held_out < 1.1 * held_out[-1]) & (losses > 2 * losses[-1])).any()
        if stands_still and held_out[-1] > max(4 * losses[-1], 0.25 * held_out[0]):
            apart = f"The training error has fallen, but the {name} error has not followed."
            return Trouble("Overfitting", f"{apart} Try {decay}, fewer units, or more rows to train on.")
    if losses[-1] < 0.6 * course.noise_floor:
        below = "The training error is well below what the noise causes, so the net is fitting the noise."
        return Trouble("Overfitting", f"{below} Try {decay}, or fewer units.")
    return None


def not_learning(course: Course) -> Trouble | None:
    if course.losses[-1] >= 0.1 * course.losses[0] and (fault := _fault(course)):
        return Trouble("Not learning", fault)
    if course.risen and course.rate:
        return Trouble("Not learning", f"The error has risen. Try a lower {_too_high(course)}.")
    if not (course.stalled and course.short_of_goal):
        return None
    settled = _generalizes(course)
    if set(course.state.architecture.hidden) <= {"linear"}:
        limit = "Without hidden units that bend, the net is linear in its inputs."
        return Trouble("Settled" if settled else "Stuck", f"{limit} Add such a layer, or extra features.")
    if settled:
        rest = "What is left may be noise, which weight decay keeps the net from fitting."
        if not course.weight_decay:
            rest = "What is left is noise, or finer than this net can fit."
        return Trouble(
            "Settled", f"The training and {course.validation_name} errors have fallen, and are level now. {rest}"
        )
    if course.weight_decay:
        return Trouble("Stuck", "The error has stopped falling. Try less weight decay, or more units.")
    others = "another start, another rate or more units" if course.rate else "more units, or another start"
    return Trouble("Stuck", f"The error has stopped falling. Try {others}.")


def _too_high(course: Course) -> str:
    return "rate or weight decay" if course.weight_decay else "rate"


def _sample(cases: Cases) -> Cases:
    return cases if len(cases) <= _SAMPLE else cases.take(np.arange(0, len(cases), -(-len(cases) // _SAMPLE)))


def _generalizes(course: Course) -> bool:
    """Whether it is much better than a constant answer, and has gained on other cases too."""
    held_out = course.validation_losses
    if held_out is None or not held_out[-1] < held_out[0]:
        return False
    cases = _sample(course.cases)
    outputs = layer_outputs(course.state.architecture, course.state.parameters, cases.inputs)[-1]
    unexplained = np.square(outputs - cases.targets, dtype=float).mean()
    return bool(unexplained < (1 - _WELL_EXPLAINED) * cases.targets.var(axis=0).mean())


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
    architecture = course.state.architecture
    parameters = course.state.parameters
    if not (RANGES.keys() | {"relu"}) & set(architecture.activations):
        return ""
    cases = _sample(course.cases)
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
