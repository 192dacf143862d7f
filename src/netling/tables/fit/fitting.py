"""From labelled rows to a `TableModel`. The estimators and the commands both come here."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from netling.core.architecture import Array64
from netling.core.model import Slot
from netling.core.threads import cores, one_blas_thread
from netling.engine import compile_training
from netling.errors import NetlingError
from netling.tables.columns.slots import survey
from netling.tables.examples import Examples
from netling.tables.fit.blending import trust_in
from netling.tables.fit.candidates import Budget
from netling.tables.fit.conformal import with_intervals
from netling.tables.fit.ensembles import train_ensembles
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.targets import Targets
from netling.tables.fit.training_set import TrainingSet
from netling.tables.fit.transforming import choose_transform, smearing, transformed, trend_of
from netling.tables.model import TableModel
from netling.tables.shapley import background_of


def fit(
    examples: Examples,
    recipe: Recipe,
    validation: Examples | None = None,
    report: Callable[[float], None] = lambda share: None,
) -> TableModel:
    """Learn from every column of `examples`. `validation` takes the place of the folds."""
    if recipe.flash:
        from netling.tables.fit.flash.budgeting import fit_within_flash

        return fit_within_flash(examples, recipe, validation, report, fit).final
    prior = examples.prior()  # the baseline is that of the rows, whatever the classes' weights
    examples = examples.weighted_by_class(recipe.class_weight)
    examples.check_learnable()
    compile_training(for_tables=recipe.hidden is None)  # compiling does not count against the time limit
    budget = Budget(recipe.threads or cores(), time.monotonic() + (recipe.time_limit or math.inf), report)
    slots = survey(examples.inputs)
    targets = Targets.of(examples)
    model = targets.model(slots, ())
    held_out = None
    if slots and targets.spread.any():
        with one_blas_thread():
            model, held_out = _learn(examples, slots, recipe, validation, budget)
    model = replace(
        model,
        prior=prior,
        columns=tuple(examples.inputs.columns),
        never_negative=targets.never_negative,
        background=background_of(slots, examples.inputs),
    )
    model = with_intervals(model, examples, held_out, recipe.seed)
    budget.progress(1)
    return model


def _learn(
    examples: Examples, slots: tuple[Slot, ...], recipe: Recipe, validation: Examples | None, budget: Budget
) -> tuple[TableModel, tuple[Examples, Array64] | None]:
    """For amounts, also any rows that were held out, with their answers by nets that did not train on them."""
    if validation and (lacking := [slot.name for slot in slots if slot.name not in validation.inputs.columns]):
        raise NetlingError(f"The validation set lacks the column {lacking[0]!r}. Add it.")
    if transform := choose_transform(examples, slots, recipe):
        examples = transformed(examples, slots, transform)
        validation = validation and transformed(validation, slots, transform)
    targets = Targets.of(examples)
    data = TrainingSet(slots, targets, examples, validation, recipe.seed)
    ensembles, misses = train_ensembles(data, recipe, budget, logarithms=bool(transform and transform.shifts.any()))
    model = targets.model(slots, ensembles, transform=transform)
    is_blend = recipe.hidden is None and model.dtype == "float32"
    trust = trust_in(data, misses) if is_blend else np.ones(1)
    model = replace(model, spread=trust * model.spread)
    if examples.classes:
        shares = (targets.mean_output * len(examples) + 1) / (len(examples) + len(examples.classes))  # Laplace's rule
        return replace(model, middle=(1 - trust) * shares), None
    if not len(data.held_out):
        return model, None
    held_out = data.examples(data.held_out)
    answers = model.middle + model.spread * (data.net_targets[data.held_out] + misses)
    if transform:
        offsets = smearing(transform, answers - held_out.answers, held_out.weights)
        model = replace(model, middle=model.middle + offsets)
        trend = trend_of(transform, slots, held_out)
        held_out = replace(held_out, answers=transform.undo(held_out.answers, trend))
        answers = transform.undo(answers + offsets, trend)
    return model, (held_out, answers)
