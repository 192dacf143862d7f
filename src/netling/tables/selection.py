"""Deciding which rows and columns of a table a model can learn from, and what kind of task it has."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import cast

import polars as pl

from netling.core.words import counted, listed, noun_for, shown
from netling.errors import NetlingError, one_of
from netling.tables.borrowed import Inputs
from netling.tables.columns.arrays import EXACT
from netling.tables.columns.cells import frame_of, nameless
from netling.tables.columns.number_marks import Marks, target_in_doubt
from netling.tables.files.names import find_column
from netling.tables.files.reading import Table

TASKS = ("classification", "regression")

# These match a name's words, in lower case with single spaces between them.
_THINGS = "user|customer|client|patient|passenger|order|invoice|account|record|row|sample|item|product|ticket"
_ID_NAME = re.compile(
    rf"(?:.* )?(?:id|uuid|guid|identifier)|id .*|(?:{_THINGS})id"
    rf"|(?:{_THINGS}|serial|phone|sample code) (?:no|nr|num|number)"
)
_COUNTER_NAME = re.compile(
    r"(?:(?:row|line|record|sample|case|obs|observation|s|sr|sl) ?)?(?:no|nr|num|number|index|idx|names?|#)?"
    r"|(?:test|experiment|measurement|specimen|entry) (?:no|nr|num|number|#)"
    r"|instant|unnamed \d+|index level \d+"
)
_CLASS_NAME = re.compile(r"(?:.* )?(?:class|label|category|type|digit|cluster|species)(?: id)?")
_REMARK_NAME = re.compile(r"(?:.* )?(?:comment|note|remark)s?")

_AMOUNT = r"^\W*\d[\d.,]*[^\w.,-]|^[<>~≈]\s*\d"  # such as 5'11" or ~3, but not a code such as 12-3456 or 7f3a


@dataclass(frozen=True, eq=False)
class Selection:
    inputs: pl.DataFrame
    targets: pl.DataFrame
    rows: pl.Series
    """The positions in the table of the rows that were kept."""
    task: str
    ignored: dict[str, str]
    """Why each other column was left out."""
    notes: tuple[str, ...]


def select(
    table: Table,
    targets: Sequence[str],
    *,
    task: str | None = None,
    use: Collection[str] = (),
    ignore: Collection[str] = (),
) -> Selection:
    """Split a table into inputs and targets. `use` keeps a column that would be left out."""
    names = table.frame.columns
    chosen = list(dict.fromkeys(find_column(names, name) for name in targets))
    forced, unwanted = ({find_column(names, name) for name in given} for given in (use, ignore))
    if not chosen:
        raise NetlingError("Name the column to predict with --target.")
    for clash, options in (
        (forced & unwanted, "--use and --ignore"),
        (forced.intersection(chosen), "--target and --use"),
        (unwanted.intersection(chosen), "--target and --ignore"),
    ):
        if clash:
            raise NetlingError(f"Column {shown(min(clash))} is given to both {options}. Choose one.")

    labelled, notes = labelled_rows(table, chosen)
    frame = table.frame if labelled.all() else table.frame.filter(labelled)
    answers = {name: nameless(frame[name]) for name in chosen}
    task = _choose_task(answers, task, notes)
    check_marks(table, chosen, are_classes=task == "classification")
    if task == "classification":  # 1.0 and 1 are one label
        answers = {name: v.cast(pl.Int64) if _is_whole(v) else v for name, v in answers.items()}

    open_to_doubt = set(names) - set(chosen) - forced - unwanted
    reasons: dict[str, str | None] = dict.fromkeys(unwanted, "named in --ignore")
    for name in open_to_doubt:
        # Ids are judged on all rows, since the dropped ones leave gaps in a count.
        reasons[name] = _named_id(name, nameless(table.frame[name])) or _why_unusable(name, frame[name])
    inputs = [name for name in names if name not in chosen and not reasons.get(name)]
    # With nothing else to learn from, a first column without a name is the input.
    if len(inputs) > 1 and inputs[0] == names[0] == "column_1" and names[0] in open_to_doubt:
        target = nameless(table.frame[chosen[0]])
        reasons[names[0]] = _unnamed_id(table.frame[names[0]], target, table.schema.header)

    ignored = {name: reason for name in names if (reason := reasons.get(name))}
    kept = [frame[name] for name in inputs if name not in ignored]
    return Selection(
        inputs=frame_of(kept, frame.height),
        targets=pl.DataFrame(answers),
        rows=labelled.arg_true().alias("row"),
        task=task,
        ignored=ignored,
        notes=tuple(notes),
    )


def check_marks(table: Table, targets: Sequence[str], *, are_classes: bool) -> None:
    """Refuse a target with a number that may be a gap or a value."""
    for name in targets:
        marks = table.marks.get(name, Marks())
        doubtful = [marks.doubtful] if marks.doubtful else []
        if are_classes:  # 99 or 999 often stands for "other", so it may be kept unasked, but not dropped
            doubtful = [mark for mark in doubtful if mark < 0] + [mark for mark in marks.met if mark > 0]
        if doubtful:
            raise NetlingError(target_in_doubt(name, doubtful[0], in_python=False))


def unusable(frame: Inputs) -> dict[str, str]:
    """The columns that no model can learn from, each with the reason. Numbers are never taken for ids."""
    return {column.name: reason for column in frame if (reason := _why_unusable(column.name, column))}


def unread_numbers(frame: Inputs, ignored: Collection[str]) -> list[str]:
    """A warning about the left-out columns of text that look like amounts or dates in an unknown spelling."""
    unread = []
    for name in ignored:
        text = nameless(frame.get_column(name)).drop_nulls().head(200)
        if text.dtype == pl.String and text.n_unique() > 1 and 2 * text.str.contains(_AMOUNT).sum() > len(text):
            unread.append(f"{shown(name)} (such as {shown(text[0])})")
    return [f"Left out, as they are not read as numbers or dates: {listed(unread)}. Convert them."] if unread else []


def _why_unusable(name: str, column: pl.Series) -> str | None:
    column = nameless(column)
    values = column.drop_nulls().drop_nans() if column.dtype.is_float() else column.drop_nulls()
    if values.is_empty():
        return "empty"
    if values.head(50).n_unique() == 1 and values.n_unique() == 1:
        # A tick or nothing is a real answer, once both are common enough to learn from.
        return "constant" if min(len(values), len(column) - len(values)) < 5 else None
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum) or len(values) < 10:
        return None
    distinct = values.unique(maintain_order=True).cast(pl.String)
    words = cast(float, distinct.head(1000).str.count_matches(r"\S+").mean())
    is_remark = words >= 3 and _REMARK_NAME.fullmatch(name_words(name))
    if is_remark or (words >= 4 and 2 * len(distinct) > len(values)):
        return "free text"
    return "text that differs in nearly every row" if len(distinct) >= 0.95 * len(values) else None


def labelled_rows(table: Table, targets: Sequence[str]) -> tuple[pl.Series, list[str]]:
    """Which rows have all their targets, and a note on the others."""
    labelled = nameless(table.frame[targets[0]]).is_not_null()
    for name in targets[1:]:
        labelled &= nameless(table.frame[name]).is_not_null()
    which = " or ".join(map(shown, targets))
    if not labelled.any():
        raise NetlingError(f"Every row lacks a value for {which}. Give a table in which the target is filled in.")
    lines = table.lines.filter(~labelled).to_list()
    where = f"{noun_for(len(lines), table.origin.row_word)} {listed(lines, 5)}"
    return labelled, [f"Left out {counted(len(lines), 'row')} with no {which}: {where}."] if lines else []


def _choose_task(targets: dict[str, pl.Series], task: str | None, notes: list[str]) -> str:
    if task is not None:
        one_of("--task", task, TASKS)
    if len(targets) > 1 and task == "classification":
        raise NetlingError("Classification takes one --target. Train a model for each.")
    for key, target in targets.items():
        name = shown(key)
        if target.dtype.is_temporal():
            raise NetlingError(f"The target {name} holds dates. Predict a number, such as a count of days.")
        if target.dtype == pl.String and (len(targets) > 1 or task == "regression"):
            raise NetlingError(
                f"The target {name} holds text such as {shown(target[0])}, but regression and several targets "
                f"need numbers. Predict it alone as classes, or read it with --numeric {name}."
            )
    if task is not None or len(targets) > 1:
        return task or "regression"

    [(key, target)] = targets.items()
    name, distinct = shown(key), target.n_unique()
    if target.dtype == pl.String:
        if distinct > max(100, len(target) / 2):
            raise NetlingError(
                f"The target {name} has {distinct:,} different texts in {len(target):,} rows, too few of each "
                "to learn from. Choose another --target, or insist with --task classification."
            )
        return "classification"
    if _holds_class_numbers(key, target, distinct):
        labels = listed(target.unique().sort().cast(pl.Int64).to_list(), 10)
        notes.append(f"The numbers in {name} are taken as classes: {labels}. Otherwise use --task regression.")
        return "classification"
    if _is_whole(target) and distinct <= min(100, len(target) / 2):
        notes.append(f"The numbers in {name} are taken as amounts. For classes, use --task classification.")
    return "regression"


def _holds_class_numbers(name: str, target: pl.Series, distinct: int) -> bool:
    if not _is_whole(target):
        return False
    low, high = cast(float, target.min()), cast(float, target.max())
    if low >= -1 and high <= 1:
        return True
    if distinct == 1 or len(target) < 2 * distinct:
        return False
    named = distinct <= 1000 and bool(_CLASS_NAME.fullmatch(name_words(name)))
    return named or distinct == 2 or (distinct <= 10 and high - low <= 10)


def _named_id(name: str, column: pl.Series) -> str | None:
    """A name alone proves nothing (`ID` is also an inner diameter), and nor do distinct values alone."""
    name = name_words(name)
    is_id, is_counter = _ID_NAME.fullmatch(name), _COUNTER_NAME.fullmatch(name)
    if not (is_id or is_counter):
        return None
    values = column.drop_nulls()
    whole = _is_whole(values)
    if len(values) < 3 or not (whole or values.dtype == pl.String):
        return None
    if whole and _counts_up(values):
        return "row number"
    share = values.n_unique() / len(values)
    if is_id:
        return "id" if share > 0.5 else None
    shuffled_count = whole and share == 1 and (name.startswith("unnamed") or _is_dense(values))
    return "row number" if shuffled_count else None


def _unnamed_id(column: pl.Series, target: pl.Series, header: bool) -> str | None:
    """Judge a first column that has no name."""
    if column.has_nulls() or len(column) < 3 or not _is_whole(column):
        return None
    share = column.n_unique() / len(column)
    if header:  # the one heading that was left empty, as data frames do above their index
        return "row number" if share == 1 or _counts_up(column) else None
    if len(column) >= 10 and share == 1 and column.min() in (0, 1) and _counts_up(column):
        return "row number"
    if len(column) < 20 or share < 0.9 or not 1e5 <= cast(float, column.median()) < 1e9:
        return None
    # Prices and populations are long numbers too, but they are rounded or say something about the target.
    rounded = (column % 10 == 0).sum() > 0.3 * len(column)
    pairs = pl.DataFrame({"id": column, "target": target}).drop_nulls()
    link = pairs.select(pl.corr(pl.col("id").rank(), pl.col("target").rank())).item() or 0
    return None if rounded or abs(link) > max(0.15, 3 / len(column) ** 0.5) else "id"


def _counts_up(values: pl.Series) -> bool:
    """Whether nearly every value is one more than the last. The count may restart, or skip a deleted row."""
    return (values.diff() == 1).sum() >= 0.9 * (len(values) - 1)


def _is_dense(values: pl.Series) -> bool:
    return values.min() in (0, 1) and cast(float, values.max()) <= 2 * len(values)


def _is_whole(values: pl.Series) -> bool:
    if values.dtype.is_float():
        return bool(((values == values.round()) & (values.abs() <= EXACT)).all())
    return values.dtype.is_integer()


def name_words(name: str) -> str:
    """`PassengerId` and `passenger_ID` both give "passenger id"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())) or name
