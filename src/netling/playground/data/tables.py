"""Users' tables. This is the only part of the playground's data that needs Polars."""

import functools
import re
import threading
from collections.abc import Collection
from dataclasses import fields, replace
from typing import Any

import numpy as np

from netling.errors import NetlingError, one_of
from netling.playground import limits
from netling.playground.data import FOLDS, Data, Holdout
from netling.playground.data.library import DataSettings, Reading, named_columns
from netling.tables.columns.slots import read_slots, survey
from netling.tables.examples import Examples, find_classes
from netling.tables.files import ReadOptions, Table, read_table
from netling.tables.fit.splitting import assign_folds
from netling.tables.fit.targets import Targets
from netling.tables.selection import select

GUESSES = 8  # columns that are tried as the target
_TARGET_NAME = re.compile(r"target|label|class|species|outcome|y", re.IGNORECASE)
_ONE_AT_A_TIME = threading.Lock()  # a packed file takes many times its size to read


def of_table(
    table: Table,
    test: float,
    target: str | None,
    task: str | None = None,
    ignore: Collection[str] = (),
    use: Collection[str] = (),
) -> Data:
    """Scaled by its training rows. Its blocks are yet to be chosen."""
    if not isinstance(table, Table):
        raise NetlingError(f"Give a task's name, or a table from read_table; found {type(table).__name__}.")
    wanted = [] if target is None else [target]
    chosen = select(table, wanted, task=task, ignore=ignore, use=use)
    notes = (*table.notes, *chosen.notes)
    frame, column = chosen.inputs, chosen.targets.to_series()
    if not frame.width:
        raise NetlingError(f"No column is left to predict {column.name!r} from. Keep one whose values vary.")
    # The test rows do not depend on the choice of columns, so that scores can be compared from one to another.
    usual = select(table, wanted, task=task).inputs if ignore or use else frame
    if frame.height > limits.ROWS:
        notes += (f"A sample of {limits.ROWS:,} of the {frame.height:,} rows is used.",)
        some = np.sort(np.random.default_rng(0).permutation(frame.height)[: limits.ROWS])
        frame, column = frame[some], column[some]
        usual = usual[some] if usual.width else usual
    classes = find_classes(column.to_numpy()) if chosen.task == "classification" else ()
    if len(classes) > limits.CLASSES:
        raise NetlingError(
            f"{column.name!r} has {len(classes):,} classes; the playground takes {limits.CLASSES}. "
            "Choose another target."
        )
    examples = Examples.of(frame, column.to_numpy(), [column.name], classes)
    examples.check_learnable()
    folds = assign_folds(replace(examples, inputs=usual), FOLDS, seed=0)
    holdout = Holdout.of(folds, examples.answers if classes else None)
    order, count = holdout.order(test)
    examples, training = examples.take(order), examples.take(order[:count])
    slots = survey(training.inputs)
    rows, answers = read_slots(slots, examples.inputs), examples.answers.ravel().astype(float)
    # The model must answer as the picture does, and added points may bring a constant target to life.
    targets = Targets.of(training)
    targets = replace(targets, spread=np.where(targets.spread > 0, targets.spread, 1), never_negative=False)
    schema = table.schema.narrow([*frame.columns, column.name], targets=[column.name])
    of_file = {"columns": tuple(frame.columns), "ignored": chosen.ignored, "schema": schema}
    return Data(slots, (), targets, rows, answers, count, holdout, test, notes=notes, of_file=of_file)


class File:
    """A path on the command line, or the bytes of an upload. It is read when a page asks, in the way that page asks."""

    is_fixed = False

    def __init__(
        self, source: str | bytes, name: str, options: ReadOptions | None = None, target: str | None = None
    ) -> None:
        self.name = name
        self._source = source
        self._options = options or ReadOptions()
        self._target = target
        self._read = functools.lru_cache(maxsize=2)(self._read_anew)

    def options(self, reading: Reading) -> ReadOptions:
        options = replace(self._options, **{name: _option(name, text) for name, text in reading})
        if self._source == "-" and options != self._options:
            raise NetlingError("Standard input can be read only once. Give the reading options to netling play.")
        return options

    def table(self, reading: Reading = ()) -> Table:
        return self._read(self.options(reading))[0]

    def columns(self, reading: Reading) -> list[str]:
        return self.table(reading).frame.columns

    def load(self, settings: DataSettings) -> Data:
        table, first_target = self._read(self.options(settings.reading))
        target, ignore, use = named_columns(self.name, table.frame.columns, settings, first_target)
        return of_table(table, settings.test, target, settings.task, ignore, use)

    def _read_anew(self, options: ReadOptions) -> tuple[Table, str]:
        with _ONE_AT_A_TIME:
            table = read_table(self._source, options, name=None if self._source == "-" else self.name)
        if table.frame.width > limits.COLUMNS:
            raise NetlingError(
                f"{self.name} has {table.frame.width:,} columns; the playground takes {limits.COLUMNS:,}. Keep fewer."
            )
        return table, _first_target(table, self._target)


def _first_target(table: Table, given: str | None) -> str:
    """The one given, or a guess: a column that is named like a target, else the last that works as one."""
    guesses = sorted(table.frame.columns, key=lambda name: bool(_TARGET_NAME.fullmatch(name)))[::-1][:GUESSES]
    refusals = []
    for name in guesses if given is None else [given]:
        try:
            return of_table(table, 0, name).targets.names[0]
        except NetlingError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _option(name: str, text: str) -> Any:
    """From the page's form, where lists are separated by |. The inverse of `library.option_texts`."""
    default = next(field.default for field in fields(ReadOptions) if field.name == name)
    if not text:
        return default
    if default == ():
        return tuple(text.split("|"))
    if name == "header":
        return one_of("header", text, ("yes", "no")) == "yes"
    return int(text) if name in ("skip_rows", "header_line") and re.fullmatch("[0-9]{1,9}", text) else text
