"""The member for sharp rules: a hidden layer of conjunctions that trees have found, under a trained output layer."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from netling.core.architecture import Array, Array64
from netling.core.optimizers import Adam, Decay
from netling.core.plan import Plan
from netling.core.scaling import fold_inputs
from netling.engine import can_compile, predictor
from netling.tables.features.conditions import BinnedTable
from netling.tables.fit.boosting import STAGES, Forest, Units, merged
from netling.tables.fit.candidates import Budget, Candidate, Turn, best_checkpoint, up_to
from netling.tables.fit.recipe import Detail, Recipe
from netling.tables.fit.training_set import Split, Trained, TrainingSet
from netling.tables.members import Ensemble, Member

MOST_UNITS = 500  # of each fold. Twice as many gain little, and predictions would pay for them
MOST_OUTPUTS = 100
MOST_ROWS = 30_000  # that an output layer is trained on
EPOCHS = 8
RATE = {False: 0.002, True: 0.006}  # for amounts and for classes
STILL_GAINING = 5  # epochs
NO_NOISE = 0.01  # of the targets' variance


class Findings(NamedTuple):
    """The member, and what its training shows of the table."""

    trained: Trained
    importance: Array64  # each slot's share of what the trees gained
    detail: Detail


def train_conjunctions(data: TrainingSet, recipe: Recipe, budget: Budget) -> Findings | None:
    """None if no rows are held out, or if no split gains anything. Without Numba, trees would take too long."""
    if not (len(data.held_out) and can_compile()) or data.net_targets.shape[1] > MOST_OUTPUTS:
        return None
    table = data.binned()
    stages = min(STAGES, recipe.epochs or STAGES)
    grow = [partial(Forest, data, table, split, recipe.seed + at, stages) for at, split in enumerate(data.splits)]
    forests = budget.part(0, 0.6).side_by_side(grow)
    stage = best_checkpoint([forest.squares for forest in forests])
    starts, gains = zip(*(forest.units(stage, MOST_UNITS) for forest in forests), strict=True)
    if not all(len(units.terms) and each.sum() > 0 for units, each in zip(starts, gains, strict=True)):
        return None
    importance = np.bincount(table.slots, np.mean([each / each.sum() for each in gains], axis=0)).astype(float)

    batch = int(np.clip(data.rows // 100 * 16, 32, 256))
    optimizer = Adam(RATE[bool(data.targets.classes)], beta2=0.95)
    plan = Plan(optimizer, min(EPOCHS, recipe.epochs or EPOCHS), batch, schedule=Decay(warmup=0.05))
    layers = [OutputLayer(data, table, *pair) for pair in zip(data.splits, starts, strict=True)]
    budget.part(0.6, 1).side_by_side([partial(layer.train, plan, recipe.seed) for layer in layers])
    epoch = best_checkpoint([layer.net.squares for layer in layers])
    misses = data.misses([(layer.split, up_to(layer.outputs, epoch)) for layer in layers])
    return Findings(Trained(_joined(data, table, layers, epoch), misses), importance, _detail(data, misses, epoch))


def _detail(data: TrainingSet, misses: Array, best_epoch: int) -> Detail:
    if np.mean(misses**2) < NO_NOISE * data.net_targets.var(axis=0).mean():
        return Detail.EXACT
    return Detail.FINE if best_epoch >= STILL_GAINING else Detail.COARSE


class OutputLayer:
    """One fold's. It starts with the trees' weights, which suit noisy tables best, and is its own first checkpoint."""

    net: Candidate
    outputs: list[Array]  # for the held-out rows, at each checkpoint

    def __init__(self, data: TrainingSet, table: BinnedTable, split: Split, start: Units) -> None:
        self._data, self._block, self._start = data, table.block(start.terms), start
        self.split = split

    def train(self, plan: Plan, seed: int, turn: Turn) -> None:
        data, start = self._data, self._start
        rows = np.arange(data.rows)[self.split.train]
        assert self.split.held_out is not None
        cases = data.cases_of([self._block], rows[:: math.ceil(len(rows) / MOST_ROWS)])
        held_out = data.cases_of([self._block], self.split.held_out)
        self._centers = cases.inputs.mean(axis=0)
        cases.inputs[:] -= self._centers
        held_out.inputs[:] -= self._centers
        state = replace(data.targets.one_layer(start.weights, start.biases + self._centers @ start.weights), seed=seed)
        self.net = Candidate(state)
        self.net.keep(0, state.parameters, held_out, turn.threads)
        self.net.train(cases, held_out, plan, turn)
        run = predictor(state.architecture)
        self.outputs = [run(parameters, held_out.inputs, turn.threads)[0] for parameters in self.net.parameters]

    def units(self, checkpoint: int) -> Units:
        state = self.net.state_at(checkpoint)
        (weights,), (biases,) = state.architecture.split(
            fold_inputs(state.architecture, state.parameters, self._centers)
        )
        return Units(self._start.terms, weights, biases)


def _joined(data: TrainingSet, table: BinnedTable, layers: list[OutputLayer], checkpoint: int) -> Ensemble:
    """One net, whose sums are the mean of the folds'."""
    terms, weights, biases = zip(*(layer.units(checkpoint) for layer in layers), strict=True)
    units, _ = merged(Units(np.concatenate(terms), np.concatenate(weights) / len(layers), np.mean(biases, axis=0)))
    net = layers[0].net
    state = replace(data.targets.one_layer(units.weights, units.biases), epochs=net.state_at(checkpoint).epochs)
    return Ensemble((table.block(units.terms),), (Member(state, 1.0, net.losses, net.validation_losses),))
