"""From labelled rows to a `TableModel`. The estimators and the commands both come here."""

import math
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

import numpy as np

from netling.core.architecture import Architecture, Array
from netling.core.plan import Plan
from netling.core.threads import cores
from netling.engine import compile_training, work_per_row
from netling.equations.random import random_bits
from netling.tables.examples import Examples
from netling.tables.fit.bagging import Bag, Candidate, best_checkpoint
from netling.tables.fit.blending import blend
from netling.tables.fit.recipe import FOLDS, MANY_ROWS, Design, Recipe
from netling.tables.fit.training_set import TrainingSet
from netling.tables.model import Ensemble, TableModel
from netling.tables.selection import unusable
from netling.tables.surveying import survey

WORK_A_SECOND = 2e10  # of one core, on the safe side

Report = Callable[[float], None]


def blank_model(examples: Examples, ignored: dict[str, str]) -> TableModel:
    """The model before any net: its slots, and the prior as its answer."""
    columns, prior = tuple(examples.inputs.columns), examples.prior()
    slots = survey(examples.inputs.get_column(name) for name in columns if name not in ignored)
    middle = prior[1:] if len(examples.classes) == 2 else prior
    return TableModel(slots, (), examples.targets, examples.classes, middle, 0 * middle, prior, columns, ignored)


def with_units(model: TableModel, examples: Examples) -> TableModel:
    """The model with the middle and spread that its nets' outputs are measured in."""
    if model.classes:
        return replace(model, middle=0 * model.middle, spread=np.ones_like(model.middle))
    squares = np.average((examples.answers - model.prior) ** 2, axis=0, weights=examples.weights)
    spread = np.sqrt(squares) * (np.ptp(examples.answers, axis=0) > 0)
    return replace(model, spread=spread, never_negative=bool(examples.answers.min() >= 0))


def net_architecture(model: TableModel, features: int, design: Design) -> Architecture:
    outputs = len(model.middle)
    output = "linear" if not model.classes else "logistic" if outputs == 1 else "softmax"
    loss = "cross_entropy" if model.classes else "squared"
    return Architecture.of([features, *design.hidden, outputs], design.activation, output, loss, "mean")


def fit(
    examples: Examples,
    recipe: Recipe,
    validation: Examples | None = None,
    keep: Collection[str] = (),
    report: Report = lambda share: None,
) -> TableModel:
    """`validation` takes the place of the folds. Columns in `keep` are used even if they look useless."""
    prior, examples = examples.prior(), examples.weighted_by_class(recipe.class_weight)
    examples.check_learnable()
    compile_training()  # compiling does not count against the time limit
    deadline = time.monotonic() + (recipe.time_limit or math.inf)
    blank = blank_model(examples, {name: why for name, why in unusable(examples.inputs).items() if name not in keep})
    model = with_units(blank, examples)
    if not model.slots or not model.spread.any():
        return replace(blank, prior=prior)
    data, designs = TrainingSet(model, examples, validation, recipe.seed), recipe.designs(len(examples))
    trained: list[tuple[Ensemble, Array]] = []

    def report_design(share: float) -> None:
        report((len(trained) + share) / len(designs))

    for number, design in enumerate(designs):
        seconds = (deadline - time.monotonic()) / (len(designs) - number)
        if seconds <= 0 and trained:
            break
        trained.append(_train_ensemble(model, data, design, recipe, number, seconds, report_design))
    shares = blend([misses for _, misses in trained])
    ensembles = (
        replace(ensemble, members=tuple(replace(member, weight=share * member.weight) for member in ensemble.members))
        for (ensemble, _), share in zip(trained, shares.tolist(), strict=True)
        if share > 0
    )
    return replace(model, ensembles=tuple(ensembles), prior=prior)


def _shortened(plan: Plan, work_per_epoch: int, seconds: float) -> Plan:
    """A shorter run that settles is far better than a long one that is cut off."""
    return replace(plan, epochs=int(np.clip(seconds * WORK_A_SECOND / work_per_epoch, 1, plan.epochs)))


def _train_ensemble(
    model: TableModel, data: TrainingSet, design: Design, recipe: Recipe, number: int, seconds: float, report: Report
) -> tuple[Ensemble, Array]:
    """Gives also the ensemble's misses on held-out rows."""
    deadline, threads = time.monotonic() + seconds, recipe.threads or cores()
    blocks, features = data.encode(design)
    architecture = net_architecture(model, features.shape[1], design)
    bag, alone = Bag(data, features, design, architecture), recipe.hidden is not None
    splits = data.folds or [data.everything] * (1 if alone else 2 if data.rows >= MANY_ROWS // 2 else FOLDS)
    seeds = random_bits(np.uint64(recipe.seed), np.arange(len(splits), dtype=np.uint64) + FOLDS * number) >> 32
    nets = [Candidate(seed, split) for seed, split in zip(seeds.tolist(), splits, strict=True)]
    again = alone and len(nets) > 1  # for one plain net, the folds only tell how long to train it on all rows

    plan = design.plan(data.rows, recipe.epochs)
    if recipe.time_limit:
        busy = min(threads, max(len(nets), 2))
        seconds_per_net = (deadline - time.monotonic()) * busy / (len(nets) + 2 * again)
        plan = _shortened(plan, work_per_row(architecture) * data.rows, seconds_per_net)
    train = partial(bag.train, plan=plan, threads=threads)
    train(nets, seconds=(deadline - time.monotonic()) * (0.7 if again else 1), report=report)
    best = best_checkpoint(nets)
    misses = bag.misses(nets, best)
    if again:
        # Small nets get stuck, and this start did not.
        scout = min(nets, key=lambda net: net.squares[net.nearest(best)])
        nets = [Candidate(scout.seed, data.everything)]
        train(nets, seconds=deadline - time.monotonic(), report=lambda share: None)
    return Ensemble(tuple(blocks), tuple(bag.member(net, best, 1 / len(nets)) for net in nets)), misses
