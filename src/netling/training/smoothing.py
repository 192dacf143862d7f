"""How `solve` fits amounts: several starts under Bayesian regularization, within a budget of counted work."""

import functools
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from netling.core.architecture import Architecture, Array64
from netling.core.cases import Cases
from netling.core.optimizers import BayesianRegularization
from netling.core.plan import Plan
from netling.core.state import State
from netling.core.threads import one_blas_thread
from netling.equations.random import random_bits
from netling.training import loop
from netling.training.bayesian import BayesianTrainer, starting_state, work_per_epoch
from netling.training.fits import Fit, joined, overall, widened
from netling.training.probes import Probes, Scope, probes_for
from netling.training.uncertainty import Start, doubt, expected_errors, needs_probes

FEWEST_EPOCHS, EPOCHS = 150, 400  # of a start: what its size must leave room for, and what it gets if there is more
STARTS, INSISTENT_STARTS = 4, 20
AMPLE_PARAMETERS = 400  # beyond these, more than two for each target only take time
TARGETS_PER_PARAMETER = 10  # where work is short, rows are left out down to this before the net is narrowed
FEWEST_UNITS = 4  # in a layer, for an output to be fitted apart
TOLERATED = 1.2  # times the least risk, for a fit that also comes within the margin
HOPELESS = 30  # times the margin: with such an error, no further start will come within it
NO_TREND = 0.7  # an expected error of this share of the spread means that the cases are a mere look-up table


@dataclass(frozen=True)
class Goal:
    margin: float
    insists: bool  # that any fit within the margin is better than all outside it
    snapshots: int | Iterable[int] | None
    deadline: float


class Smoother:
    """For standardized cases. Where the whole net or all rows would cost too much, it trains a part on a sample."""

    def __init__(self, architecture: Architecture, cases: Cases, scope: Scope, seed: int, work: float) -> None:
        self._architecture, self._scope, self._seed, self._work = architecture, scope, seed, work
        self._part, rows = _affordable(architecture, len(cases), work / FEWEST_EPOCHS)
        self._cases = cases
        if rows < len(cases):
            self._cases = cases.take(np.sort(np.random.default_rng(seed).choice(len(cases), rows, replace=False)))
        self._cost = work_per_epoch(self._part, rows)
        self._can_interpolate = self._part.parameter_count >= cases.targets.size
        self.starts: list[Start] = []
        self.affordable = self._cost * FEWEST_EPOCHS <= work
        self.cramped = self._part != architecture and not self._can_interpolate  # the whole net might do better
        self.sampled = rows < len(cases)

    def run(self, goal: Goal) -> Fit:
        """Its expected error is that of leaving out cases."""
        with one_blas_thread():
            self._chosen = self._search(goal)
        return widened(self._chosen, self._architecture)

    def expected_errors(self, wider: Sequence[State] = ()) -> Array64 | None:
        """The costlier estimate that is stated, for the fit that `run` gave. None if it cannot be told."""
        with one_blas_thread():
            if needs_probes(self._chosen) and self._probes:
                return expected_errors(self._chosen, self.starts, self._cases, self._probes, wider)
        # Where every input keeps its values, a new point is just like a case that is left out.
        known = self._scope.discrete.all() or not needs_probes(self._chosen)
        return np.asarray(self._chosen.history.expected_error, np.float64) if known else None

    @functools.cached_property
    def _probes(self) -> Probes | None:
        return probes_for(self._cases.inputs.astype(np.float64), self._scope, self._seed)

    def _search(self, goal: Goal) -> Fit:
        fits = self._try_outputs_apart(goal)
        if not fits:
            fits = self._try_starts(goal, STARTS)
        elif self._can_start(goal) and not _is_enough(fits[0], goal):  # related outputs gain by sharing units
            fits += self._try_starts(goal, 1)
        return _best(fits, goal.insists)

    def _try_outputs_apart(self, goal: Goal) -> list[Fit]:
        """Each with its own share of the hidden units, where that is enough. Unlike outputs hinder each other."""
        inputs, *hidden, outputs = self._architecture.sizes
        if outputs == 1 or min(hidden, default=0) < FEWEST_UNITS * outputs or self._architecture.output == "softmax":
            return []
        share = replace(self._architecture, sizes=(inputs, *(units // outputs for units in hidden), 1))
        fits = []
        for output in range(outputs):
            left = outputs - output
            work = self._work / left
            alone = Smoother(share, self._cases.only(output), self._scope, self._seed, work)
            now = time.monotonic()
            best = alone._search(replace(goal, deadline=now + (goal.deadline - now) / left))
            fits.append(widened(best, share))
            self._work -= work - alone._work
            self.starts += [start._replace(outputs=range(output, output + 1)) for start in alone.starts]
        return [joined(fits)]

    def _try_starts(self, goal: Goal, most: int) -> list[Fit]:
        fits = [self._start(BayesianRegularization(), goal)]
        while len(fits) < most and self._can_start(goal) and not _is_enough(fits[-1], goal):
            fits.append(self._start(BayesianRegularization(), goal))
        insists = goal.insists or (self._can_interpolate and min(fit.expected_error for fit in fits) > NO_TREND)
        # The evidence rule may take the last part of the misses for noise. Told that it is not, it goes on.
        for _ in range(INSISTENT_STARTS if insists else int(self._can_interpolate)):
            if any(fit.history.solved for fit in fits) or not self._can_start(goal):
                break
            fit = self._start(BayesianRegularization(noise=goal.margin / 10), goal)
            if fit.history.solved:
                fits.append(fit)
            elif not self._can_interpolate and fits[0].expected_error > HOPELESS * goal.margin:
                break
        return [_best(fits, insists)]

    def _can_start(self, goal: Goal) -> bool:
        return self._work >= FEWEST_EPOCHS * self._cost and time.monotonic() < goal.deadline

    def _start(self, optimizer: BayesianRegularization, goal: Goal) -> Fit:
        seed = int(random_bits(np.uint64(self._seed), np.array([len(self.starts)], np.uint64))[0] >> 32)
        state = starting_state(self._part, seed)
        plan = Plan(optimizer, int(np.clip(self._work / self._cost, 1, EPOCHS)), margin=goal.margin)
        wanted = loop.snapshot_epochs(goal.snapshots, plan.epochs, self._architecture.parameter_count)
        hooks = loop.Hooks(snapshots=wanted)
        if goal.deadline < math.inf:
            hooks = replace(hooks, callback=lambda history: time.monotonic() > goal.deadline)
        trainer = BayesianTrainer(state, self._cases, plan)
        stages = loop.train_in_stages(state, self._cases, plan, hooks.pauses(plan.epochs), trainer=trainer)
        fit = Fit(state, loop.follow(state, stages, plan, hooks))
        if self._scope.between and needs_probes(fit) and self._probes:
            fit = replace(fit, doubt=doubt(trainer, self._cases, self._probes))
        self.starts.append(Start(fit, trainer, range(self._part.sizes[-1])))
        self._work -= self._cost * fit.history.epochs
        return fit


def _best(fits: list[Fit], insists: bool) -> Fit:
    """That with the least risk, or one within the margin that is nearly as good."""
    tolerated = math.inf if insists else TOLERATED * min(overall(fit.risks) for fit in fits)
    solved = [fit for fit in fits if fit.history.solved and overall(fit.risks) <= tolerated]
    return min(solved or fits, key=lambda fit: overall(fit.risks))


def _is_enough(fit: Fit, goal: Goal) -> bool:
    return fit.history.solved and bool(np.all(fit.risks < goal.margin))


def _affordable(architecture: Architecture, rows: int, work: float) -> tuple[Architecture, int]:
    """The widest part of the net, and the most rows, whose epoch takes at most so much work; or else the least."""
    inputs, *hidden, outputs = architecture.sizes
    while True:
        part = replace(architecture, sizes=(inputs, *hidden, outputs))
        fewest = min(rows, math.ceil(TARGETS_PER_PARAMETER * part.parameter_count / outputs))
        useful = part.parameter_count <= max(AMPLE_PARAMETERS, 2 * rows * outputs)
        widest = max(hidden, default=1)
        if widest == 1 or (useful and work_per_epoch(part, fewest) <= work):
            break
        hidden = [min(units, int(0.95 * widest)) for units in hidden]
    fixed = work_per_epoch(part, 0)
    return part, int(np.clip((work - fixed) / (work_per_epoch(part, 1) - fixed), fewest, rows))
