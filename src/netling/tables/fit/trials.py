"""Short fits on a sample of the rows, which answer a question about a table before its model is trained."""

import numpy as np

from netling.core.architecture import Array, Array64
from netling.core.model import Slot
from netling.core.threads import cores
from netling.tables.examples import Examples, Indices
from netling.tables.features import encoding
from netling.tables.fit.candidates import Budget
from netling.tables.fit.ensembles import blended, train_quick_members
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.targets import Targets
from netling.tables.fit.training_set import TrainingSet
from netling.tables.members import make_features

ROWS, CELLS = 2000, 200_000
ROWS_HOWEVER_WIDE = 200
EPOCHS = 6
LINEAR_ROWS, LINEAR_CELLS, ROOM = 20_000, 2_000_000, 200  # for a linear fit alone, and its features for categories


def sample_rows(examples: Examples, seed: int, rows: int = ROWS, cells: int = CELLS) -> Indices:
    count = min(len(examples), rows, max(cells // examples.inputs.width, ROWS_HOWEVER_WIDE))
    return np.sort(np.random.default_rng(seed).choice(len(examples), count, replace=False))


def linear_features(slots: tuple[Slot, ...], values: Array, absent: Array) -> Array:
    return make_features(encoding.member_blocks(slots, values, absent, ROOM, straight=True), values, absent)


def quick_answers(examples: Examples, slots: tuple[Slot, ...], recipe: Recipe) -> tuple[Indices, Array64]:
    """The rows that could be held out, and the amounts that the quick members give them."""
    targets = Targets.of(examples)
    data = TrainingSet(slots, targets, examples, None, recipe.seed)
    quick = Recipe(epochs=min(EPOCHS, recipe.epochs or EPOCHS), seed=recipe.seed)
    members, _ = train_quick_members(data, quick, Budget(recipe.threads or cores()))
    if not members:
        return np.zeros(0, np.intp), examples.answers[:0]
    _, misses = blended(data, members)
    return data.held_out, examples.answers[data.held_out] + targets.spread * misses
