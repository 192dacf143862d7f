"""From labelled rows to a `TableModel`. The estimators and the commands both come here."""

import math
import time
from collections.abc import Callable, Collection

from netling.engine import compile_training
from netling.tables.examples import Examples
from netling.tables.fit.ensembles import train_ensembles
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.targets import Targets
from netling.tables.fit.training_set import TrainingSet
from netling.tables.model import Ensemble, TableModel
from netling.tables.selection import unusable
from netling.tables.surveying import survey


def fit(
    examples: Examples,
    recipe: Recipe,
    validation: Examples | None = None,
    keep: Collection[str] = (),
    report: Callable[[float], None] = lambda share: None,
) -> TableModel:
    """`validation` takes the place of the folds. Columns in `keep` are used even if they look useless."""
    prior = examples.prior()  # the baseline is that of the rows, whatever the classes' weights
    examples = examples.weighted_by_class(recipe.class_weight)
    examples.check_learnable()
    compile_training()  # compiling does not count against the time limit
    deadline = time.monotonic() + (recipe.time_limit or math.inf)
    ignored = {name: why for name, why in unusable(examples.inputs).items() if name not in keep}
    slots = survey(column for column in examples.inputs if column.name not in ignored)
    targets = Targets.of(examples)
    ensembles: tuple[Ensemble, ...] = ()
    if slots and targets.spread.any():
        data = TrainingSet(slots, targets, examples, validation, recipe.seed)
        ensembles = train_ensembles(data, recipe, deadline, report)
    return targets.model(slots, ensembles, prior=prior, columns=tuple(examples.inputs.columns), ignored=ignored)
