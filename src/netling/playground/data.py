"""The cases that a page trains and tests on, and the way back from a net to the user's own units."""

import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from netling.core import checks
from netling.core.architecture import Array, Array64
from netling.core.model import Label, Slot
from netling.errors import NetlingError, one_of
from netling.network import Network
from netling.playground import limits
from netling.playground.tasks import TASKS
from netling.tables.columns.slots import read_slots, standardize, survey
from netling.tables.examples import Examples, find_classes
from netling.tables.features.blocks import Block, Plain, Products, Waves, feature_names
from netling.tables.features.encoding import numeric_places, plain_blocks
from netling.tables.files import Table
from netling.tables.fit.splitting import NEVER, assign_folds
from netling.tables.fit.targets import Targets, net_targets
from netling.tables.model import Ensemble, Member, TableModel, make_features
from netling.tables.selection import Selection, select

EXTRAS = ("squares", "products", "sines")
FOLDS = 10  # the test rows are the first folds, and part of the next
CATEGORY_INPUTS = 64  # shared among the columns of categories, for their commonest values
MOST_NOISE, MOST_TEST = 1.0, 0.9
FARTHEST_POINT = 100  # in the units that the net sees


@dataclass(frozen=True, eq=False)
class Data:
    """`X` and `y` are ready for `Network.train`, and `model(net)` takes the raw values.

    The rows come in this order: training rows, points added to them, test rows.
    """

    slots: tuple[Slot, ...]
    blocks: tuple[Block, ...]
    targets: Targets
    rows: Array64  # raw, (rows, slots)
    answers: Array64  # each row's class number or amount
    training: int  # rows, with the added ones
    added: int = 0
    noise: float = 0.0  # the scatter of an amount, where it is known
    notes: tuple[str, ...] = ()
    of_file: dict[str, Any] = field(default_factory=dict)  # what a model keeps of how its table was read

    @cached_property
    def inputs(self) -> Array:
        return self.features(self.rows)

    @cached_property
    def outputs(self) -> Array:
        """Those that the net should give: one column for an amount or two classes, and else one for each class."""
        return net_targets(self.targets, self.answers if self.classes else self.answers[:, None])

    @property
    def X(self) -> Array:
        return self.inputs[: self.training]

    @property
    def y(self) -> Array:
        return self.outputs[: self.training]

    @property
    def X_test(self) -> Array:
        return self.inputs[self.training :]

    @property
    def y_test(self) -> Array:
        return self.outputs[self.training :]

    @property
    def names(self) -> list[str]:
        """Of the columns of `X`."""
        return feature_names(self.blocks, self.slots)

    @property
    def output(self) -> str:
        """The output activation that suits `y`."""
        return self.targets.output

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.targets.classes

    @property
    def original(self) -> NDArray[np.intp]:
        """The rows that are not added points."""
        return np.delete(np.arange(len(self.rows)), slice(self.training - self.added, self.training))

    @property
    def takes_points(self) -> bool:
        """Whether a place on a plot says all there is to say about a case's inputs."""
        return len(self.slots) <= 2 and all(slot.kind == "number" for slot in self.slots)

    def features(self, rows: Array64) -> Array:
        return make_features(self.blocks, *standardize(self.slots, rows))

    def model(self, net: Network) -> Network | TableModel:
        """The net with all that it needs to take raw values, which for a plain built-in task is nothing."""
        if not self.of_file and [type(block) for block in self.blocks] == [Plain]:
            return net
        return self.targets.model(self.slots, (Ensemble(self.blocks, (Member(net.state, 1.0),)),), **self.of_file)

    def with_points(self, points: Sequence[Sequence[float]]) -> Self:
        """With further training cases: each one's inputs, then its class number or amount."""
        if not len(points):
            return self
        if len(points) > limits.ADDED_POINTS:
            raise NetlingError(f"Up to {limits.ADDED_POINTS} points can be added. For more, put them in a file.")
        if not self.takes_points or any(len(point) != len(self.slots) + 1 for point in points):
            raise NetlingError("An added point needs one or two numeric inputs and a target. Clear the points.")
        new = np.array(points, float)
        at = self.training
        rows = np.concatenate([self.rows[:at], new[:, :-1], self.rows[at:]])
        answers = np.insert(self.answers, at, new[:, -1])
        grown = replace(self, rows=rows, answers=answers, training=at + len(new), added=self.added + len(new))
        known = not self.classes or np.isin(new[:, -1], range(len(self.classes))).all()
        with np.errstate(over="ignore"):
            seen = np.hstack([standardize(self.slots, new[:, :-1])[0], grown.y[at:]])
        if not (known and np.isfinite(new).all() and np.abs(seen).max() <= FARTHEST_POINT):
            raise NetlingError("An added point lies far outside the data, or has an unknown class. Clear the points.")
        return grown


def prepare(
    source: str | Table,
    *,
    noise: float = 0.0,
    test: float = 0.0,
    features: Collection[str] = (),
    points: Sequence[Sequence[float]] = (),
    target: str | None = None,
    task: str | None = None,
    ignore: Collection[str] = (),
) -> Data:
    """The playground's cases, for use in Python.

    Args:
        source: The name of a built-in task, or a table from `read_table`.
        noise: For a built-in task, the standard deviation of the scatter.
        test: The share of the rows to keep from training.
        features: Any of squares, products and sines.
        points: Further training cases: each one's inputs, then its class number or amount.
        target: For a table, the column to predict.
        task: For a table, classification or regression. By default the target's values decide.
        ignore: For a table, columns to leave out.
    """
    for name, value, most in (("noise", noise, MOST_NOISE), ("test", test, MOST_TEST)):
        if checks.not_negative(name, value) > most:
            raise NetlingError(f"{name} must be from 0 to {most:g}; found {value:g}.")
    if isinstance(source, str):
        return _of_task(one_of("The data set", source, TASKS), noise, test, features).with_points(points)
    if not isinstance(source, Table):
        raise NetlingError(f"Give a task's name, or a table from read_table; found {type(source).__name__}.")
    chosen = select(source, [] if target is None else [target], task=task, ignore=ignore)
    return _of_table(source, chosen, test, features).with_points(points)


def _of_task(name: str, noise: float, test: float, extras: Collection[str]) -> Data:
    """Nothing is scaled, so that the numbers in the net are the ones on the axes."""
    task = TASKS[name]
    X, y = task.make(noise)
    frame = pl.DataFrame(X, ["x"] if X.shape[1] == 1 else [f"x{n + 1}" for n in range(X.shape[1])], orient="row")
    labels = y.argmax(axis=1) if task.classes > 2 else y
    examples = Examples.of(frame, labels, ["class" if task.classes else "y"], range(task.classes))
    examples, training, notes = _split(examples, test)
    slots = tuple(replace(slot, center=0.0, scale=1.0) for slot in survey(frame))
    blocks = _with_extras([Plain(np.arange(len(slots)))], slots, extras, task.frequency)
    targets = Targets.of(training)
    if not task.classes:
        targets = replace(targets, middle=np.zeros(1), spread=np.ones(1), never_negative=False)
    rows, answers = read_slots(slots, examples.inputs), examples.answers.ravel().astype(float)
    return Data(slots, blocks, targets, rows, answers, len(training), noise=noise, notes=notes)


def _of_table(table: Table, chosen: Selection, test: float, extras: Collection[str]) -> Data:
    notes = (*table.notes, *chosen.notes)
    frame, column = chosen.inputs, chosen.targets.to_series()
    if not frame.width:
        raise NetlingError(f"No column is left to predict {column.name!r} from. Keep one whose values vary.")
    if frame.height > limits.ROWS:
        notes += (f"A sample of {limits.ROWS:,} of the {frame.height:,} rows is used.",)
        some = np.sort(np.random.default_rng(0).permutation(frame.height)[: limits.ROWS])
        frame, column = frame[some], column[some]
    classes = find_classes(column.to_numpy()) if chosen.task == "classification" else ()
    if len(classes) > limits.CLASSES:
        raise NetlingError(
            f"{column.name!r} has {len(classes):,} classes; the playground takes {limits.CLASSES}. "
            "Choose another target."
        )
    examples = Examples.of(frame, column.to_numpy(), [column.name], classes)
    examples.check_learnable()
    examples, training, more = _split(examples, test)
    slots = survey(training.inputs)
    rows, answers = read_slots(slots, examples.inputs), examples.answers.ravel().astype(float)
    plain = plain_blocks(slots, *standardize(slots, rows[: len(training)]), room=CATEGORY_INPUTS)
    # The model must answer as the picture does, and added points may bring a constant target to life.
    targets = Targets.of(training)
    targets = replace(targets, spread=np.where(targets.spread > 0, targets.spread, 1), never_negative=False)
    schema = table.schema.narrow([*frame.columns, column.name], targets=[column.name])
    of_file = {"columns": tuple(frame.columns), "ignored": chosen.ignored, "schema": schema}
    blocks = _with_extras(plain, slots, extras, 1)
    return Data(slots, blocks, targets, rows, answers, len(training), notes=notes + more, of_file=of_file)


def _split(examples: Examples, test: float) -> tuple[Examples, Examples, tuple[str, ...]]:
    """All rows with the training rows first, those alone, and notes. Each class gives the test about the same share."""
    rows = len(examples)
    folds = assign_folds(examples, FOLDS, seed=0)
    spare = np.argsort(folds, kind="stable")[(folds == NEVER).sum() :]
    if examples.classes:  # however large the test's share, each class keeps a row to learn from
        _, from_the_end = np.unique(examples.answers[spare[::-1]], return_index=True)
        spare = np.delete(spare, len(spare) - 1 - from_the_end)
    held = np.isin(np.arange(rows), spare[: min(round(test * rows), rows - 1)])
    note = f"With only {rows} rows, all are trained on, and there is no test score."
    notes = (note,) if test and not len(spare) else ()
    return examples.take(np.argsort(held, kind="stable")), examples.take(np.flatnonzero(~held)), notes


def _with_extras(
    plain: Sequence[Block], slots: Sequence[Slot], extras: Collection[str], frequency: int
) -> tuple[Block, ...]:
    _check_count(plain, "Keep fewer columns, or use netling train.")
    numbers = np.array(numeric_places(slots), int)
    ones = np.ones(len(numbers), np.float32)
    on_offer = {
        "squares": Products(numbers, numbers),
        "products": Products(*np.array(list(itertools.combinations(numbers, 2))).reshape(-1, 2).T),
        "sines": Waves(numbers, ones * (2 * math.pi / frequency), 0 * ones),
    }
    blocks = [*plain, *(on_offer[one_of("Each extra feature", name, EXTRAS)] for name in extras)]
    _check_count(blocks, "Turn off an extra feature, or leave out some columns.")
    return tuple(block for block in blocks if len(block))


def _check_count(blocks: Sequence[Block], remedy: str) -> None:
    if (count := sum(map(len, blocks))) > limits.FEATURES:
        raise NetlingError(f"The net would need {count:,} inputs; the playground takes {limits.FEATURES}. {remedy}")
