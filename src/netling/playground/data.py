"""The cases that a page trains and tests on, and the way back from a net to the user's own units."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from netling.core import checks
from netling.core.architecture import Array, Array64
from netling.core.model import Slot
from netling.errors import NetlingError, one_of
from netling.network import Network
from netling.playground import limits
from netling.playground.features import with_extras
from netling.playground.tasks import TASKS
from netling.tables.columns.slots import read_slots, standardize
from netling.tables.examples import Examples, find_classes
from netling.tables.features.blocks import Block, Plain, feature_names
from netling.tables.features.encoding import plain_blocks
from netling.tables.files import Table
from netling.tables.fit.splitting import NEVER, assign_folds
from netling.tables.model import Ensemble, Member, TableModel, make_features
from netling.tables.selection import Selection, select
from netling.tables.surveying import survey

FOLDS = 10  # the test rows are the first folds, and part of the next
CATEGORY_INPUTS = 64  # shared among the columns of categories, for their commonest values
MOST_NOISE, MOST_TEST = 1.0, 0.9
FARTHEST_POINT = 100  # in the units that the net sees


@dataclass(frozen=True, eq=False)
class Data:
    """`X` and `y` are ready for `Network.train`, and `model(net)` takes the raw values.

    The rows come in this order: training rows, points added to them, test rows.
    """

    blank: TableModel  # all but the net
    blocks: tuple[Block, ...]
    rows: Array64  # raw, (rows, slots)
    answers: Array64  # each row's class number or amount
    training: int  # rows, with the added ones
    added: int = 0
    noise: float = 0.0  # the scatter of an amount, where it is known
    notes: tuple[str, ...] = ()

    @cached_property
    def inputs(self) -> Array:
        return self.features(self.rows)

    @cached_property
    def targets(self) -> Array:
        """One column for an amount or for two classes, and otherwise one for each class."""
        column, classes = self.answers[:, None], len(self.blank.classes)
        scaled = column == np.arange(classes) if classes > 2 else (column - self.blank.middle) / self.blank.spread
        return scaled.astype(np.float32)

    @property
    def X(self) -> Array:
        return self.inputs[: self.training]

    @property
    def y(self) -> Array:
        return self.targets[: self.training]

    @property
    def X_test(self) -> Array:
        return self.inputs[self.training :]

    @property
    def y_test(self) -> Array:
        return self.targets[self.training :]

    @property
    def names(self) -> list[str]:
        """Of the columns of `X`."""
        return feature_names(self.blocks, self.blank.slots)

    @property
    def output(self) -> str:
        """The output activation that suits `y`."""
        return {0: "linear", 2: "logistic"}.get(len(self.blank.classes), "softmax")

    @property
    def takes_points(self) -> bool:
        """Whether a place on a plot says all there is to say about a case's inputs."""
        return len(self.blank.slots) <= 2 and all(slot.kind == "number" for slot in self.blank.slots)

    def features(self, rows: Array64) -> Array:
        return make_features(self.blocks, *standardize(self.blank.slots, rows))

    def model(self, net: Network) -> Network | TableModel:
        """The net with all that it needs to take raw values, which for a plain built-in task is nothing."""
        if self.blank.schema is None and [type(block) for block in self.blocks] == [Plain]:
            return net
        return replace(self.blank, ensembles=(Ensemble(self.blocks, (Member(net.state, 1.0),)),))

    def with_points(self, points: Sequence[Sequence[float]]) -> Self:
        """With further training cases: each one's inputs, then its class number or amount."""
        if not points:
            return self
        if len(points) > limits.ADDED_POINTS:
            raise NetlingError(f"Up to {limits.ADDED_POINTS} points can be added. For more, put them in a file.")
        if not self.takes_points or any(len(point) != len(self.blank.slots) + 1 for point in points):
            raise NetlingError("An added point needs one or two numeric inputs and a target. Clear the points.")
        new, at = np.array(points, float), self.training
        rows = np.concatenate([self.rows[:at], new[:, :-1], self.rows[at:]])
        answers = np.insert(self.answers, at, new[:, -1])
        grown = replace(self, rows=rows, answers=answers, training=at + len(new), added=self.added + len(new))
        known = not self.blank.classes or np.isin(new[:, -1], range(len(self.blank.classes))).all()
        with np.errstate(over="ignore"):
            seen = np.hstack([standardize(self.blank.slots, new[:, :-1])[0], grown.y[at:]])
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
        data = _of_task(one_of("The data set", source, TASKS), noise, test, features)
    else:
        data = _of_table(
            source, select(source, [] if target is None else [target], task=task, ignore=ignore), test, features
        )
    return data.with_points(points)


def _of_task(name: str, noise: float, test: float, extras: Collection[str]) -> Data:
    task = TASKS[name]
    X, y = task.make(noise)
    frame = pl.DataFrame(X, ["x"] if X.shape[1] == 1 else [f"x{n + 1}" for n in range(X.shape[1])], orient="row")
    labels = y.argmax(axis=1) if task.classes > 2 else y
    examples, training, notes = _split(
        Examples.of(frame, labels, ["class" if task.classes else "y"], range(task.classes)), test
    )
    # Unscaled, so that the numbers in the net are the ones on the axes.
    slots = tuple(replace(slot, center=0.0, scale=1.0) for slot in survey(frame))
    blocks = with_extras([Plain(np.arange(len(slots)))], slots, extras, task.frequency)
    return replace(_assembled(examples, training, slots, blocks), noise=noise, notes=notes)


def _of_table(table: Table, chosen: Selection, test: float, extras: Collection[str]) -> Data:
    notes, frame, column = (*table.notes, *chosen.notes), chosen.inputs, chosen.targets.to_series()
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
    seen = examples.inputs.head(training)
    slots = survey(seen)
    plain = plain_blocks(slots, *standardize(slots, read_slots(slots, seen)), room=CATEGORY_INPUTS)
    data = _assembled(examples, training, slots, with_extras(plain, slots, extras, 1))
    schema = table.schema.narrow([*frame.columns, column.name], targets=[column.name])
    blank = replace(data.blank, columns=tuple(frame.columns), ignored=chosen.ignored, schema=schema)
    if not classes:
        blank = replace(blank, middle=blank.prior, spread=np.array([data.answers[:training].std() or 1.0]))
    return replace(data, blank=blank, notes=notes + more)


def _assembled(examples: Examples, training: int, slots: tuple[Slot, ...], blocks: tuple[Block, ...]) -> Data:
    outputs = len(examples.classes) if len(examples.classes) > 2 else 1
    prior = examples.take(np.arange(training)).prior()
    blank = TableModel(slots, (), examples.targets, examples.classes, np.zeros(outputs), np.ones(outputs), prior)
    return Data(blank, blocks, read_slots(slots, examples.inputs), examples.answers.ravel().astype(float), training)


def _split(examples: Examples, test: float) -> tuple[Examples, int, tuple[str, ...]]:
    """With the training rows first, and how many those are. Each class gives about the same share to the test."""
    folds, rows = assign_folds(examples, FOLDS, seed=0), len(examples)
    spare = np.argsort(folds, kind="stable")[(folds == NEVER).sum() :]
    held = np.isin(np.arange(rows), spare[: min(round(test * rows), rows - 1)])
    notes = (f"With only {rows} rows, all are trained on, and there is no test score.",) * (test > 0 and not len(spare))
    return examples.take(np.argsort(held, kind="stable")), rows - int(held.sum()), notes
