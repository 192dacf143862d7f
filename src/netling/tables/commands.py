"""What `netling train`, `predict` and `evaluate` do: from files to models, and from both to answers."""

from collections.abc import Callable, Collection, Sequence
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
from netling.tables import explaining
from netling.tables.borrowed import compact
from netling.tables.bounded import Bounded
from netling.tables.columns.cells import nameless
from netling.tables.columns.names import match_columns
from netling.tables.columns.slots import read_slots, surprises
from netling.tables.dating import as_clock, beyond_training, examined
from netling.tables.examples import Examples, find_classes
from netling.tables.files import ReadOptions, Schema, Table, read_table
from netling.tables.files.names import find_column, made_unique
from netling.tables.files.source import load
from netling.tables.fit.fitting import fit
from netling.tables.fit.recipe import MANY_ROWS, Recipe
from netling.tables.fit.splitting import FEWEST_ROWS, classes_take_turns, split_off_test
from netling.tables.fit.wild import tame_rows
from netling.tables.intervals import COVERAGE
from netling.tables.leaks import probable_leaks
from netling.tables.model import TableModel, positive_class, threshold_for
from netling.tables.scoring import Assessment
from netling.tables.selection import check_marks, labelled_rows, select
from netling.tables.series import Timeline, find_timeline
from netling.tables.wording import interval_notes, rare_class_notes, unscored_notes


@dataclass(frozen=True)
class Roles:
    """What the columns of a training file are for."""

    targets: Sequence[str]
    task: str | None = None
    use: Sequence[str] = ()
    ignore: Sequence[str] = ()
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    split: str | None = None


@dataclass(frozen=True, eq=False)
class TrainingFile:
    examples: Examples
    schema: Schema
    ignored: dict[str, str]
    notes: list[str]
    timeline: Timeline | None = None


@dataclass(frozen=True, eq=False)
class TrainingResult:
    model: TableModel
    rows: int
    held_out: Assessment | None  # by a model that never saw those rows
    notes: list[str] = field(default_factory=list)
    timeline: Timeline | None = None
    held_out_rows: str = ""  # which they are, in words

    @property
    def split(self) -> str | None:
        if self.held_out is None:
            return None
        return "time" if self.timeline else "random"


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
    examples = Examples.of(compact(chosen.inputs), y, targets, classes, weights, groups)
    examples.check_learnable()
    notes = [*table.notes, *chosen.notes]
    if len(examples) < len(y):
        notes.append(f"Left out {counted(len(y) - len(examples), 'row')} of weight 0.")
    ignored = chosen.ignored | {name: f"holds the {role}s" for role, name in extra.items()}
    kept = chosen.rows if weights is None else chosen.rows.filter(weights > 0)
    tame, wild_notes = tame_rows(examples, Recipe(), lambda row: table.origin.at(table.lines[kept[row]]))
    if wild_notes:
        notes += wild_notes
        examples = examples.take(tame)
        kept = kept[tame]
    timeline, schema = _timeline(table, kept, examples, roles, ignored, notes)
    if timeline:
        examples = replace(examples, times=timeline.times)
    notes += probable_leaks(examples, timeline.column if timeline else None, "leave it out with --ignore")
    schema = schema.narrow([*chosen.inputs.columns, *targets], targets=targets)
    return TrainingFile(examples, schema, ignored, notes, timeline)


def _timeline(
    table: Table, rows: pl.Series, examples: Examples, roles: Roles, ignored: Collection[str], notes: list[str]
) -> tuple[Timeline | None, Schema]:
    """A column that is no input can still tell the time. The schema then keeps the order of its days and months."""
    schema = table.schema
    time = None
    unused = []
    if roles.time:
        column = table.frame[find_column(table.frame.columns, roles.time)]
        if column.name in examples.targets:
            raise NetlingError(f"Column {shown(column.name)} is given to both --target and --time. Choose one.")
        if column.name in ignored and column.dtype == pl.String:
            column, schema = examined(table, column, schema)
        time = nameless(column).gather(rows).alias(column.name)
    elif roles.split != "random":
        for name in ignored:
            column, schema = as_clock(table, table.frame[name], schema, notes)
            unused.append(nameless(column).gather(rows).alias(name))
    return find_timeline(examples, unused, roles.split, time), schema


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
    threshold: float | None = None,
) -> TrainingResult:
    """Score a model on rows that played no part in any choice, then train the one to keep on all rows."""
    examples = file.examples
    if recipe.class_weight and not examples.classes:
        raise NetlingError("--class-weight applies to classes, and this target is taken as amounts. See --task.")
    decision = threshold_for(examples.classes, positive_class(examples.prior()), threshold)
    rest, test = split_off_test(examples, recipe.seed + 1)
    scored = test is not None
    # Among very many rows the few that are held out would add nothing, unless they are the latest.
    again = not scored or len(examples) < 2 * MANY_ROWS or file.timeline is not None
    fits = 2 if scored and again else 1
    shared = replace(recipe, time_limit=recipe.time_limit and recipe.time_limit / fits)
    both = None
    if recipe.flash and validation is None:  # it holds out the same rows, to measure what the budget cost
        from netling.tables.fit.flash.budgeting import fit_within_flash, with_halved_intervals

        both = fit_within_flash(examples, recipe, None, report, fit)

    def fitted(rows: Examples, done: int) -> TableModel:
        if both:
            model = both.final if rows is examples else both.measured
        else:
            model = fit(rows, shared, validation, lambda share: report((done + share) / fits))
        period = file.timeline.period if file.timeline else None
        ignored = file.ignored | model.ignored
        return replace(model, schema=file.schema, ignored=ignored, threshold=decision, period=period)

    notes = []
    if recipe.class_weight:
        notes.append(
            "With --class-weight, probabilities are those of a table in which all classes are equally common, so they "
            "overstate a rare one. --threshold finds more of it and keeps them true."
        )
    tested = fitted(rest, 0) if scored else None
    model = tested if tested and not (again or both) else fitted(examples, fits - 1)
    held_out = None
    if tested and test is not None:  # only now, as it keeps its rows in memory
        held_out = Assessment.of(tested, test)
        if both:
            held_out = with_halved_intervals(held_out, recipe.seed)
        notes += unscored_notes(held_out) + rare_class_notes(held_out)
        notes += interval_notes(held_out, "The saved model has learned from both.") if again else []
    else:
        few = f"fewer than {FEWEST_ROWS} rows" if len(examples) < FEWEST_ROWS else "so few groups or rows per class"
        notes.append(f"With {few}, none can be spared: all were trained on, and no held-out score exists.")
    if not model.ensembles:
        why = "The target never varies" if model.slots else "No input is usable"
        prior = "class shares" if model.classes else "mean"
        notes.append(f"{why}, so the model always predicts the prior: the {prior}.")
    if held_out is None:
        return TrainingResult(model, len(examples), None, notes)
    return TrainingResult(model, len(examples), held_out, notes, file.timeline, _which_rows(file, held_out.examples))


def _which_rows(file: TrainingFile, held_out: Examples) -> str:
    timeline = file.timeline
    if timeline is None or held_out.times is None:
        return f"Score on {len(held_out):,} held-out rows, by a model that never saw them"
    order = f"by {shown(timeline.column)}" if timeline.column else "in the order of the file"
    period = replace(timeline, times=held_out.times).period
    which = f" ({period})" if period else ""
    if classes_take_turns(file.examples):
        which = ", from the end of each class"
    return (
        f"The rows are a series in time, {order}. To score the filling of gaps instead, use --split random.\n"
        f"Score on the last {len(held_out):,} rows{which}, by a model that never saw them"
    )


def read_for(model: TableModel, source: PathLike | bytes, options: ReadOptions) -> Table:
    """Read a file's inputs the way that the model's training file was read."""
    return read_table(source, options, expected=model.input_schema)


def read_labelled(
    schema: Schema, classes: Sequence[Label], source: PathLike, options: ReadOptions
) -> tuple[Examples, list[str]]:
    """The rows of a validation file that have their targets, less the wild ones, and notes on the reading."""
    table = read_table(source, options, expected=schema)
    examples, notes = _labelled(table, schema, classes)
    rows = np.flatnonzero(labelled_rows(table, schema.targets)[0].to_numpy())
    tame, wild_notes = tame_rows(
        examples.without(schema.targets), Recipe(), lambda row: table.origin.at(table.lines[int(rows[row])])
    )
    return examples.take(tame), notes + wild_notes


def _labelled(table: Table, schema: Schema, classes: Sequence[Label]) -> tuple[Examples, list[str]]:
    check_marks(table, schema.targets, are_classes=bool(classes))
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


def evaluate(
    model: TableModel, source: PathLike, options: ReadOptions, coverage: float | None = None
) -> tuple[Assessment, list[str]]:
    if coverage is not None:
        Bounded(model, coverage)  # refuses what cannot be checked
    schema = model.full_schema.narrow([*model.input_schema.names, *model.targets])
    table = read_table(source, options, expected=schema)
    examples, notes = _labelled(table, schema, model.classes)
    examples = examples.without(model.targets)
    # Neighbours in a series err alike, which widens the score's margins.
    if timeline := find_timeline(examples, split="time" if model.period else None):
        examples = replace(examples, times=timeline.times)
    assessment = Assessment.of(model, examples, coverage or COVERAGE)
    notes += surprises(model.slots, examples.inputs, assessment.rows)
    notes += beyond_training(model, table, assessment.rows) + rare_class_notes(assessment)
    return assessment, notes + interval_notes(assessment, "Add such rows, and train again.")


def predictions(
    model: TableModel, table: Table, explain: bool = False, coverage: float | None = None
) -> tuple[pl.DataFrame, list[str]]:
    """The columns to add to the file, and notes on what in it the model has not met before."""
    bounded = None if coverage is None else Bounded(model, coverage)
    rows = read_slots(model.slots, table.frame)
    answers = model.answer(rows)
    added = {}
    if model.classes:
        added[f"predicted_{model.targets[0]}"] = pl.Series(model.classes, strict=False).gather(model.decide(answers))
    for at, name in enumerate(model.classes or model.targets):
        added[f"{'probability' if model.classes else 'predicted'}_{name}"] = _rounded(model, answers[:, at], at)
    if bounded:
        low, high = bounded.ends(rows, answers)
        for at, name in enumerate(model.targets):
            added[f"low_{name}"] = _rounded(model, low[:, at], at)
            added[f"high_{name}"] = _rounded(model, high[:, at], at)
    if explain:
        added |= _explained(model, rows)
    return pl.DataFrame(added), surprises(model.slots, table.frame, rows) + beyond_training(model, table, rows)


def _rounded(model: TableModel, values: Array64, output: int) -> pl.Series:
    """Digits far below the nets' precision would only be noise."""
    unit = 1 if model.classes else model.usual_spread[output]
    if model.transform and model.transform.shifts[output]:  # logarithms are as precise for the smallest amounts
        unit = min(unit, model.transform.shifts[output])
    places = max(7 - int(np.floor(np.log10(max(unit, 1e-200)))), 0)
    return pl.Series(values.round(places) if places < 15 else values)


def _explained(model: TableModel, rows: Array64) -> dict[str, pl.Series]:
    added = []
    for at, target in enumerate(model.targets):
        suffix = f"_{target}" if len(model.targets) > 1 else ""
        found, subjects = explaining.contributions(model, rows, None if model.classes else target)
        reasons = (explaining.reason(model, *each) for each in zip(rows, found, subjects, strict=True))
        added.append(pl.Series(f"reason{suffix}", [reason.briefly() for reason in reasons], dtype=pl.String))
        for place, slot in enumerate(model.slots):
            added.append(_rounded(model, found[:, place], at).alias(f"contribution{suffix}_{slot.name}"))
        added.append(_rounded(model, found[:, -1], at).alias(f"base{suffix}"))
    # The targets a and a_b, with the columns b_c and c, would give one name twice.
    return dict(zip(made_unique([column.name for column in added]), added, strict=True))
