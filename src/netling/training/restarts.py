"""The way out of a trap: the race of `solve`, run on the user's own cases, loss and options."""

from dataclasses import dataclass, replace

import numpy as np

from netling.core.architecture import Architecture, Array
from netling.core.cases import Cases
from netling.core.initializers import FanIn
from netling.core.optimizers import Adam, GradientDescent, LevenbergMarquardt, Optimizer, Rprop
from netling.core.plan import Plan
from netling.core.scaling import Scaling
from netling.core.state import State
from netling.training.populations import Seeds, Setting
from netling.training.race import FIRST_EPOCHS, Contender, gain_of, wide_start

MOST_EPOCHS = 1000  # more starts are worth more than longer ones
SCALED_ROWS = 1024  # enough to tell the data's range
SHAKEN = 0.2  # the share of its weights that a shaken net keeps


@dataclass(frozen=True, eq=False)
class Restart(Setting):
    """A setting whose starts suit the data's range, keep what is fixed, and may keep a share of the rest."""

    present: Array
    kept: float
    scaling: Scaling

    def starts(self, seeds: Seeds) -> Array:
        starts = super().starts(seeds)
        if self.architecture.bias:  # without biases, nothing can take up the shift
            for start in starts:
                start[:] = self.scaling.fold(self.architecture, start)
        starts += self.kept * self.present
        return constrained(self.architecture, self.plan, starts, self.present)


def constrained(architecture: Architecture, plan: Plan, wanted: Array, present: Array) -> Array:
    """The `wanted` parameters, but with the fixed ones as at `present`, and the tied ones equal."""
    free = plan.free(architecture)
    parameters = wanted if free is None else np.where(free > 0, wanted, present)
    plan.tie(architecture, parameters)
    return parameters


def descents(architecture: Architecture, rows: int) -> tuple[GradientDescent, GradientDescent]:
    """Plain descent and momentum, at rates that suit batches of so many rows of a logic task."""
    rate = 64 * gain_of(architecture) ** 2 / (rows if architecture.reduction == "sum" else 1)
    return GradientDescent(float(f"{rate:.1g}")), GradientDescent(float(f"{rate / 4:.1g}"), momentum=0.9)


def restarts_for(state: State, cases: Cases, plan: Plan, rules: set[type]) -> list[Contender]:
    """Those that use one of these `rules`, in the order in which they most often win."""
    architecture = state.architecture
    gain = gain_of(architecture)
    small, narrow, wide = FanIn(gain=0.25), FanIn(), wide_start(architecture)
    fast, brisk, slow = (Adam(float(f"{gain * rate:.1g}"), beta2=0.95) for rate in (0.3, 0.1, 0.02))
    descent, momentum = descents(architecture, plan.rows_per_batch(len(cases)))
    entries: list[tuple[Optimizer, FanIn, float]] = [
        (LevenbergMarquardt(), wide, 0),
        (fast, wide, 0),
        (brisk, narrow, SHAKEN),
        (momentum, small, 0),
        (brisk, narrow, 0),
        (Rprop(), narrow, 0),
        (descent, small, 0),
        (slow, narrow, 0),
    ]
    scaling = Scaling.of(architecture, cases.take(slice(None, None, -(-len(cases) // SCALED_ROWS))), centred=True)
    most = min(plan.epochs, MOST_EPOCHS)
    contenders = []
    for optimizer, init, kept in entries:
        if type(optimizer) in rules:
            first = replace(plan, optimizer=optimizer, epochs=min(FIRST_EPOCHS, most))
            setting = Restart(architecture, init, first, state.parameters.copy(), kept, scaling)
            contenders.append(Contender(setting, scaling, cases, most_epochs=most))
    return contenders
