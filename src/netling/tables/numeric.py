"""Table files for plain nets, which take numbers just as they are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from netling.core.architecture import Array, Array64
from netling.core.files import PathLike
from netling.core.words import counted, listed, shown
from netling.errors import NetlingError
from netling.tables.columns.cells import nameless
from netling.tables.columns.number_marks import Marks, spelled
from netling.tables.files import ReadOptions, Table, read_table
from netling.tables.selection import select

Pair = tuple[Array64, Array64]


def _numbers(table: Table, names: Sequence[str]) -> Array64:
    columns = [nameless(table.frame[name]) for name in names]
    for name, column in zip(names, columns, strict=True):
        wrong = column.is_null() | (not column.dtype.is_numeric())
        if wrong.any():
            marks = table.marks.get(name, Marks()).met
            keep = f" To keep {listed(map(spelled, marks))} as a value, use --numeric {shown(name)}." if marks else ""
            raise NetlingError(
                f"{table.origin.at(table.lines[wrong.arg_true()[0]])}: column {shown(name)} needs a number, as a "
                f"plain net takes nothing else. For text and gaps, use netling train.{keep}"
            )
    return np.column_stack([column.to_numpy() for column in columns]).astype(np.float64)


class NumberFile(NamedTuple):
    table: Table
    names: list[str]  # of the inputs
    inputs: Array64
    rest: Array64 | None  # further numeric columns, which are likely the targets
    notes: list[str]


def read_numbers(source: PathLike, options: ReadOptions, count: int, rest_allowed: bool = True) -> NumberFile:
    """A plain net knows no column names, so it takes a file's first numeric columns."""
    table = read_table(source, options)
    numeric = [column.name for column in table.frame if column.dtype.is_numeric()]
    if len(numeric) < count or (len(numeric) > count and not rest_allowed):
        raise NetlingError(
            f"This net takes {counted(count, 'input')}, and the file has {counted(len(numeric), 'numeric column')}. "
            "Give a column for each input."
        )
    names, rest = numeric[:count], numeric[count:]
    chosen = [f"Taken as the inputs: {listed(list(map(shown, names)))}."] if table.frame.width > count else []
    others = np.column_stack([nameless(table.frame[name]).to_numpy() for name in rest]) if rest else None
    return NumberFile(table, names, _numbers(table, names), others, [*table.notes, *chosen])


def read_cases(
    source: PathLike, targets: Sequence[str], test: PathLike | None, options: ReadOptions
) -> tuple[Pair, Pair | None, list[str]]:
    """Inputs and targets, the same columns of a test file, and notes on the reading."""
    table = read_table(source, options)
    chosen = select(table, targets, task="regression")
    inputs, outputs = chosen.inputs.columns, chosen.targets.columns
    if not inputs:
        raise NetlingError(f"{source} has no usable input column. Add one.")
    notes = [*table.notes, *(f"Left out {shown(name)}: {reason}." for name, reason in chosen.ignored.items())]
    cases, held_out = (_numbers(table, inputs), _numbers(table, outputs)), None
    if test is not None:
        other = read_table(test, options, expected=table.schema.narrow([*inputs, *outputs], targets=outputs))
        held_out, notes = (_numbers(other, inputs), _numbers(other, outputs)), [*notes, *other.notes]
    return cases, held_out, notes


def as_columns(outputs: Array) -> pl.DataFrame:
    return pl.DataFrame({f"output_{at + 1}": column for at, column in enumerate(outputs.T)})
