"""From a user's frame to a model. This part of an estimator needs Polars, so it may run in another process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from netling.core.model import Label
from netling.core.progress import progress_bar
from netling.errors import NetlingError
from netling.tables.borrowed import read_in_place
from netling.tables.columns.frames import Frame, read_frame
from netling.tables.columns.schema import Schema
from netling.tables.estimators.marking import has_targets, marked, target_marks
from netling.tables.examples import Examples
from netling.tables.fit.fitting import fit
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.streaming import Stream, learn_batch
from netling.tables.fit.wild import tame_rows
from netling.tables.leaks import probable_leaks
from netling.tables.model import TableModel, positive_class, threshold_for
from netling.tables.selection import unread_numbers, unusable
from netling.tables.series import find_timeline


@dataclass(frozen=True)
class FrameLearner:
    """Its methods also give the doubts to warn of."""

    recipe: Recipe
    examples_of: Callable[..., Examples]  # from inputs, y, weights, groups and any known classes
    name: str  # of the estimator, for messages
    split: str | None
    threshold: float | None
    missing: tuple[float, ...] | None

    def fit(
        self, frame: Frame, y: Any, weights: Any, groups: Any, validation: tuple[Any, ...] | None, progress: bool
    ) -> tuple[TableModel, list[str]]:
        inputs, schema, doubts = read_in_place(frame)
        examples, schema = marked(self.examples_of(inputs, y, weights, groups), schema, self.missing, doubts)
        marks = target_marks(schema, examples.targets)
        threshold = threshold_for(examples.classes, positive_class(examples.prior()), self.threshold)
        ignored = unusable(examples.inputs)
        doubts += unread_numbers(examples.inputs, ignored)
        examples = examples.without(ignored)
        examples = self._tamed(examples, weights, marks, "row", doubts)
        if timeline := find_timeline(examples, split=self.split):
            examples = replace(examples, times=timeline.times)
        doubts += probable_leaks(examples, timeline.column if timeline else None)
        schema = schema.narrow([*examples.inputs.columns, *compress(examples.targets, marks)])
        held_out = None if validation is None else self._validation(validation, frame, schema, examples, doubts)
        with progress_bar("Training", progress) as report:
            model = fit(examples, self.recipe, held_out, report)
        if not model.slots:
            doubts.append(f"No column is usable, so the model always predicts the prior: {ignored}")
        model = replace(model, threshold=threshold, period=timeline.period if timeline else None)
        return replace(model, columns=tuple(frame.columns), ignored=ignored | model.ignored, schema=schema), doubts

    def _validation(
        self, given: tuple[Any, ...], frame: Frame, schema: Schema, examples: Examples, doubts: list[str]
    ) -> Examples:
        marks = target_marks(schema, examples.targets)
        schema = schema.narrow(examples.inputs.columns)
        other = given[0].matched(list(frame.columns), schema.names, self.name)
        weights = given[2] if len(given) == 3 else None
        held_out = self.examples_of(read_frame(other, schema)[0], given[1], weights, None, examples.classes)
        if held_out.answers.shape[1:] != examples.answers.shape[1:]:
            raise NetlingError("The validation set must have as many targets as y.")
        return self._tamed(held_out, weights, marks, "validation row", doubts)

    def _tamed(
        self, examples: Examples, weights: Any, marks: Sequence[tuple[float, ...]], noun: str, doubts: list[str]
    ) -> Examples:
        """Without marked targets, and wild ones, which it names in `doubts`. The user counts rows of weight 0 too."""
        given = np.arange(len(examples)) if weights is None else np.flatnonzero(np.asarray(weights))
        if not (known := has_targets(examples.answers, marks)).all():
            if not known.any():
                raise NetlingError(f"Every {noun} has a target that is marked as missing. Give rows with values.")
            examples, given = examples.take(np.flatnonzero(known)), given[known]
        tame, notes = tame_rows(examples, self.recipe, lambda row: f"{noun} {given[row]} (counting from 0)")
        doubts += notes
        return examples.take(tame) if notes else examples

    def train_on(
        self,
        model: TableModel | None,
        stream: Stream | None,
        frame: Frame,
        y: Any,
        weights: Any,
        classes: Sequence[Label],
    ) -> tuple[TableModel, Stream | None, list[str]]:
        """For one epoch of a batch. Without a model, it starts one."""
        inputs, schema, doubts = read_frame(frame, _schema_for(frame, model, stream) if model else None)
        examples = self.examples_of(inputs, y, weights, None, classes)
        if model:
            marks = target_marks(model.full_schema, model.targets)
        else:
            examples, schema = marked(examples, schema, self.missing, doubts)
            marks = target_marks(schema, examples.targets)
        known = has_targets(examples.answers, marks)
        if not known.any():
            if not model:
                raise NetlingError("Every row has a target that is marked as missing. Begin with rows that have one.")
            return model, stream, doubts
        examples = examples if known.all() else examples.take(np.flatnonzero(known))
        model, stream = learn_batch(model, stream, examples.weighted_by_class(self.recipe.class_weight), self.recipe)
        read = set(schema.names)
        others = [column for column in model.full_schema.columns if column.name not in read]
        return replace(model, schema=replace(schema, columns=(*schema.columns, *others))), stream, doubts


def _schema_for(batch: Frame, model: TableModel, stream: Stream | None) -> Schema:
    """The model's, but a column that has held nothing but gaps gets its kind from this batch."""
    schema = model.input_schema
    seen = np.resize(stream.inputs.weight if stream else 1, len(schema.columns))
    empty = [c.name for c, count in zip(schema.columns, seen, strict=True) if not count and c.kind == "number"]
    if not empty:
        return schema
    _, found, _ = read_frame(replace(batch, columns={name: batch.columns[name] for name in empty}))
    decided = {column.name: column for column in found.columns if column.kind != "date"}  # that needs waves
    return replace(schema, columns=tuple(decided.get(column.name, column) for column in schema.columns))
