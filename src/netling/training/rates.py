"""Choosing a rule and a rate for `Network.train`, by trying several on copies of the net."""

import copy
import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from netling.core.cases import Cases
from netling.core.history import Outcome
from netling.core.optimizers import Adam, Decay, LevenbergMarquardt, Optimizer, Rprop
from netling.core.plan import Plan
from netling.core.state import State
from netling.engine import measure, work_per_row
from netling.training.levenberg import work_per_step
from netling.training.loop import train_through

RATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
CHEAP = 2e8  # work of a trial that nobody notices
TRIAL_SHARE = 1 / 10  # of the real run's work, for each trial of a dearer one
MOST_LEVENBERG_WORK = 5e6  # for one step


def choose_plan(state: State, cases: Cases, plan: Plan, threads: int | None) -> Plan:
    """`plan` with the optimizer that gets furthest from the state's present weights."""
    architecture, rows = state.architecture, len(cases)
    whole = plan.rows_per_batch(rows) == rows and not plan.balanced
    optimizers: list[Optimizer] = [Adam(rate, beta2=0.95) for rate in RATES]
    if whole and not plan.schedule and not plan.weight_decay:  # both are defined by a rate
        optimizers.append(Rprop())
        if architecture.output == "linear" and work_per_step(architecture, rows) < MOST_LEVENBERG_WORK:
            optimizers.append(LevenbergMarquardt())
    if not whole:  # at a steady rate the noise of small batches never settles
        plan = replace(plan, schedule=plan.schedule or Decay())

    epochs = min(plan.epochs, max(plan.epochs * TRIAL_SHARE, CHEAP / (work_per_row(architecture) * rows)))
    if 0 < epochs < 1 and not plan.balanced:
        cases = cases.take(np.random.default_rng(state.seed).permutation(rows)[: math.ceil(epochs * rows)])
    best = best_optimizer(optimizers, state, cases, replace(plan, epochs=math.ceil(epochs)), threads)
    return replace(plan, optimizer=best)


def best_optimizer(
    optimizers: Iterable[Optimizer], state: State, cases: Cases, plan: Plan, threads: int | None
) -> Optimizer:
    """Carries out the plan with each of them, on a copy of the state."""
    architecture = state.architecture

    def standing(optimizer: Optimizer) -> tuple[float, float]:
        """Solved soonest, then the lowest error."""
        twin = copy.deepcopy(state)
        history = train_through(twin, cases, replace(plan, optimizer=optimizer), threads)
        error = measure(architecture, twin.parameters, cases, threads=threads).error
        if history.outcome == Outcome.DIVERGED or math.isnan(error):
            return math.inf, math.inf
        return history.epochs if history.solved else math.inf, error

    return min(optimizers, key=standing)
