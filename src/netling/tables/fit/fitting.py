"""From labelled rows to a `TableModel`. The estimators and the commands both come here."""

import math
import time
from collections.abc import Callable

from netling.engine import compile_training
from netling.tables.columns.slots import survey
from netling.tables.examples import Examples
from netling.tables.fit.conformal import with_intervals
from netling.tables.fit.ensembles import train_ensembles
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.targets import Targets
from netling.tables.fit.training_set import TrainingSet
from netling.tables.model import Ensemble, TableModel
from netling.tables.shapley import background_of


def fit(
    examples: Examples,
    recipe: Recipe,
    validation: Examples | None = None,
    report: Callable[[float], None] = lambda share: None,
) -> TableModel:
    """Learn from every column of `examples`. `validation` takes the place of the folds."""
    prior = examples.prior()  # the baseline is that of the rows, whatever the classes' weights
    examples = examples.weighted_by_class(recipe.class_weight)
    examples.check_learnable()
    compile_training()  # compiling does not count against the time limit
    deadline = time.monotonic() + (recipe.time_limit or math.inf)
    slots = survey(examples.inputs)
    targets = Targets.of(examples)
    ensembles: tuple[Ensemble, ...] = ()
    held_out = None
    if slots and targets.spread.any():
        data = TrainingSet(slots, targets, examples, validation, recipe.seed)
        ensembles, residuals = train_ensembles(data, recipe, deadline, report)
        held_out = data.held_out(residuals) if len(residuals) and not examples.classes else None
    background = background_of(slots, examples.inputs)
    model = targets.model(slots, ensembles, prior=prior, columns=tuple(examples.inputs.columns), background=background)
    return with_intervals(model, examples, held_out, recipe.seed)
