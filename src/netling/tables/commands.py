"""What `netling train`, `predict` and `evaluate` do: from files to models, and from both to answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.files import PathLike
from netling.core.model import Label
from netling.core.words import counted, listed, shown
from netling.errors import NetlingError
from netling.tables.columns.cells import nameless
from netling.tables.columns.names import match_columns
from netling.tables.columns.slots import read_slots, surprises
from netling.tables.examples import Examples, find_classes
from netling.tables.files import ReadOptions, Schema, Table, read_table
from netling.tables.files.names import find_column
from netling.tables.files.source import load
from netling.tables.fit.fitting import fit
from netling.tables.fit.recipe import MANY_ROWS, Recipe
from netling.tables.fit.splitting import FEWEST_ROWS, assign_folds
from netling.tables.model import TableModel
from netling.tables.scoring import Score, score
from netling.tables.selection import labelled_rows, select

TEST_SHARE = 5  # one row in so many is held out for the score
MOST_TEST_ROWS = 25_000


@dataclass(frozen=True)
class Roles:
    """What the columns of a training file are for."""

    targets: Sequence[str]
    task: str | None = None
    use: Sequence[str] = ()
    ignore: Sequence[str] = ()
    weight: str | None = None
    group: str | None = None


@dataclass(frozen=True, eq=False)
class TrainingFile:
    examples: Examples
    schema: Schema
    ignored: dict[str, str]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Assessment:
    """A model's answers on labelled rows."""

    model: TableModel
    examples: Examples
    rows: Array64  # the examples' slots
    answers: Array64
    scores: list[Score]

    @classmethod
    def of(cls, model: TableModel, examples: Examples) -> "Assessment":
        rows = read_slots(model.slots, examples.inputs)
        answers = model.answer(rows)
        return cls(model, examples, rows, answers, score(model, examples, answers))


@dataclass(frozen=True, eq=False)
class TrainingResult:
    model: TableModel
    rows: int
    held_out: Assessment | None  # by a model that never saw those rows
    notes: list[str] = field(default_factory=list)


def read_training_file(source: PathLike, options: ReadOptions, roles: Roles) -> TrainingFile:
    table = read_table(source, options, skip=roles.ignore)
    names = table.frame.columns
    given = {"weight": roles.weight, "group": roles.group}
    extra = {role: find_column(names, name) for role, name in given.items() if name}
    for role, name in extra.items():
        if name in (find_column(names, other) for other in (*roles.targets, *roles.use)):
            raise NetlingError(f"{shown(name)} holds the {role}s, so it cannot be an input or a target too. Copy it.")
    chosen = select(table, roles.targets, task=roles.task, use=roles.use, ignore=[*roles.ignore, *extra.values()])
    columns = {role: nameless(table.frame[name]).gather(chosen.rows) for role, name in extra.items()}
    weights = _weights(columns["weight"], table, chosen.rows) if roles.weight else None
    groups = columns["group"].to_numpy() if roles.group else None
    targets = chosen.targets.columns
    y = chosen.targets.to_numpy()
    classes = find_classes(y) if chosen.task == "classification" else ()
    examples = Examples.of(chosen.inputs, y, targets, classes, weights, groups)
    examples.check_learnable()
    notes = [*table.notes, *chosen.notes]
    if len(examples) < len(y):
        notes.append(f"Left out {counted(len(y) - len(examples), 'row')} of weight 0.")
    schema = table.schema.narrow([*chosen.inputs.columns, *targets], targets=targets)
    ignored = chosen.ignored | {name: f"holds the {role}s" for role, name in extra.items()}
    return TrainingFile(examples, schema, ignored, notes)


def _weights(column: pl.Series, table: Table, rows: pl.Series) -> Array64:
    weights = (column.cast(pl.String) if column.dtype.is_temporal() else column).cast(pl.Float64, strict=False)
    wrong = (weights < 0).fill_null(True)
    if wrong.any():
        line = table.lines[rows.filter(wrong)[0]]
        raise NetlingError(f"{table.origin.at(line)}: the weight is missing or negative, or no number. Give 0 or more.")
    return weights.to_numpy()


def train(
    file: TrainingFile,
    recipe: Recipe,
    validation: Examples | None = None,
    report: Callable[[float], None] = lambda share: None,
) -> TrainingResult:
    """Score a model on rows that played no part in any choice, then train the one to keep on all rows."""
    examples = file.examples
    if recipe.class_weight and not examples.classes:
        raise NetlingError("--class-weight applies to classes, and this target is taken as amounts. See --task.")
    test = assign_folds(examples, max(TEST_SHARE, len(examples) // MOST_TEST_ROWS), recipe.seed + 1) == 0
    rest = examples.take(np.flatnonzero(~test)) if test.any() else examples
    scored = test.any() and (not rest.classes or len(np.unique(rest.answers)) > 1)
    again = not scored or len(examples) < 2 * MANY_ROWS  # beyond that, the few held-out rows would add nothing
    fits = int(scored) + again
    recipe = replace(recipe, time_limit=recipe.time_limit and recipe.time_limit / fits)

    def fitted(rows: Examples, done: int) -> TableModel:
        model = fit(rows, recipe, validation, lambda share: report((done + share) / fits))
        return replace(model, schema=file.schema, ignored=file.ignored)

    notes = []
    held_out = None
    if scored:
        model = fitted(rest, 0)
        held_out = Assessment.of(model, examples.take(np.flatnonzero(test)))
    else:
        few = f"fewer than {FEWEST_ROWS} rows" if len(examples) < FEWEST_ROWS else "so few groups or rows per class"
        notes.append(f"With {few}, none can be spared: all were trained on, and no held-out score exists.")
    if again:
        model = fitted(examples, fits - 1)
    if not model.ensembles:
        why = "The target never varies" if model.slots else "No input is usable"
        prior = "class shares" if model.classes else "mean"
        notes.append(f"{why}, so the model always predicts the prior: the {prior}.")
    return TrainingResult(model, len(examples), held_out, notes)


def read_for(model: TableModel, source: PathLike | bytes, options: ReadOptions) -> Table:
    """Read a file's inputs the way that the model's training file was read."""
    return read_table(source, options, expected=model.input_schema)


def read_labelled(
    schema: Schema, classes: Sequence[Label], source: PathLike, options: ReadOptions
) -> tuple[Examples, list[str]]:
    """The rows of a file that have their targets, and notes on the reading."""
    table = read_table(source, options, expected=schema)
    labelled, left_out = labelled_rows(table, schema.targets)
    notes = [*table.notes, *left_out]
    frame = table.frame.filter(labelled)
    y = np.column_stack([frame[name].to_numpy() for name in schema.targets])
    labels = [str(label) if isinstance(label, bool) else label for label in classes]
    examples = Examples.of(frame, y, schema.targets, labels)
    if classes and (examples.answers < 0).any():
        unknown = list(map(shown, dict.fromkeys(y[examples.answers < 0, 0].tolist())))
        notes.append(f"Labels that the model does not know, counted as mistakes: {listed(unknown)}.")
    return examples, notes


def read_any(model: TableModel, source: PathLike, options: ReadOptions) -> tuple[Table, NDArray[Any] | None]:
    """A file's inputs and, if it has them, its targets."""
    data = load(source, "Standard input") if source == "-" else source  # it can be read only once
    table = read_for(model, data, options)
    if not match_columns(table.cells.columns, model.targets).keys() >= set(model.targets):
        return table, None
    return table, read_table(data, options, expected=model.full_schema.narrow(model.targets)).frame.to_numpy()


def evaluate(model: TableModel, source: PathLike, options: ReadOptions) -> tuple[Assessment, list[str]]:
    schema = model.full_schema.narrow([*model.input_schema.names, *model.targets])
    examples, notes = read_labelled(schema, model.classes, source, options)
    assessment = Assessment.of(model, examples)
    return assessment, notes + surprises(model.slots, examples.inputs, assessment.rows)


def predictions(model: TableModel, table: Table) -> tuple[pl.DataFrame, list[str]]:
    """The columns to add to the file, and notes on what in it the model has not met before."""
    rows = read_slots(model.slots, table.frame)
    answers = model.answer(rows)
    if model.classes:
        added = {f"predicted_{model.targets[0]}": pl.Series(model.classes, strict=False).gather(answers.argmax(axis=1))}
        added |= {f"probability_{label}": pl.Series(answers[:, at].round(7)) for at, label in enumerate(model.classes)}
    else:  # digits far below the nets' precision would only be noise
        digits = np.clip(7 - np.floor(np.log10(np.maximum(model.spread, 1e-200))), 0, 200).astype(int)
        rounded = (
            values.round(places) if places < 15 else values for values, places in zip(answers.T, digits, strict=True)
        )
        added = {f"predicted_{name}": pl.Series(values) for name, values in zip(model.targets, rounded, strict=True)}
    return pl.DataFrame(added), surprises(model.slots, table.frame, rows)
