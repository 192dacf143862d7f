"""Numbers that stand for a gap, in an estimator's X and y."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.errors import NetlingError
from netling.tables.borrowed import with_gaps
from netling.tables.columns.notes import Notes
from netling.tables.columns.number_marks import find_marks, is_mark, note_marks, target_in_doubt
from netling.tables.columns.schema import Column, Schema
from netling.tables.examples import Examples


def marked(
    examples: Examples, schema: Schema, given: tuple[float, ...] | None, doubts: list[str]
) -> tuple[Examples, Schema]:
    """Gaps take the place of the inputs' marks. The schema remembers them, and those of targets that are amounts."""
    names = [column.name for column in schema.columns if column.kind == "number"]
    inputs = ((name, examples.inputs.get_column(name).to_numpy()) for name in names)
    targets = {} if examples.classes else dict(zip(examples.targets, examples.answers.T, strict=True))
    marks = find_marks(chain(inputs, targets.items()), given)
    schema = schema if given is None else replace(schema, numeric=tuple(targets))
    if not marks:
        return examples, schema
    for name in targets:
        if name in marks and (doubtful := marks[name].doubtful):
            raise NetlingError(target_in_doubt(name, doubtful, in_python=True))
    notes = Notes()
    note_marks(marks, notes, in_python=True)
    doubts += notes.warnings()
    added = [Column(name, "number") for name in targets if name not in schema.names]
    schema = replace(schema, columns=(*schema.columns, *added)).with_marks(marks)
    of_inputs = {name: marks[name] for name in names if name in marks and marks[name].missing}
    return replace(examples, inputs=with_gaps(examples.inputs, of_inputs)), schema


def target_marks(schema: Schema, targets: Sequence[str]) -> list[tuple[float, ...]]:
    marks = {column.name: column.missing for column in schema.columns}
    return [marks.get(name, ()) for name in targets]


def has_targets(answers: Array64, marks: Sequence[tuple[float, ...]]) -> NDArray[np.bool_]:
    """Which rows have no mark among their amounts. Too many or too few targets are refused elsewhere."""
    known = np.ones(len(answers), bool)
    for values, own in zip(answers.reshape(len(answers), -1).T, marks, strict=False):
        known &= ~is_mark(values, own)
    return known
