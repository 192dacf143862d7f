"""Choosing a rule and a rate for `Network.train`, by trying several on copies of the net."""

import copy
import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from netling.cases import Cases
from netling.engine.one_net import DIVERGED, SOLVED
from netling.engine.trainer import measure
from netling.engine.workspace import work_per_row
from netling.learner import Learner
from netling.levenberg import work_per_step
from netling.optimizers import Adam, Decay, LevenbergMarquardt, Optimizer, Rprop
from netling.plan import Plan
from netling.training import new_trainer

RATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
CHEAP = 2e8  # work of a trial that nobody notices
TRIAL_SHARE = 1 / 10  # of the real run's work, for each trial of a dearer one
MOST_LEVENBERG_WORK = 5e6  # for one step


def choose_plan(learner: Learner, cases: Cases, plan: Plan, threads: int | None) -> Plan:
    """`plan` with the optimizer that gets furthest from the learner's present weights."""
    architecture, rows = learner.architecture, len(cases)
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
        cases = cases.take(np.random.default_rng(learner.seed).permutation(rows)[: math.ceil(epochs * rows)])
    best = best_optimizer(optimizers, learner, cases, replace(plan, epochs=math.ceil(epochs)), threads)
    return replace(plan, optimizer=best)


def best_optimizer(
    optimizers: Iterable[Optimizer], learner: Learner, cases: Cases, plan: Plan, threads: int | None
) -> Optimizer:
    """Carries out the plan with each of them, on a copy of the learner."""
    architecture = learner.architecture

    def standing(optimizer: Optimizer) -> tuple[float, float]:
        """Solved soonest, then the lowest error."""
        trial = replace(plan, optimizer=optimizer)
        twin = copy.deepcopy(learner)
        trainer = new_trainer(twin, cases, trial, None, threads)
        ending = trainer.advance(trial.epochs)
        error = math.inf if ending == DIVERGED else measure(architecture, twin.parameters, cases, False, threads)[0]
        return trainer.progress.epoch if ending == SOLVED else math.inf, math.inf if math.isnan(error) else error

    return min(optimizers, key=standing)
