"""The dates of a file that a model need not use, and notes on rows that lie beyond those of training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from netling.core.architecture import Array64
from netling.core.words import counted, shown
from netling.errors import NetlingError
from netling.tables.columns.cells import Cells, nameless
from netling.tables.columns.dates import guess_moment
from netling.tables.columns.names import match_columns
from netling.tables.columns.notes import Notes
from netling.tables.columns.reader import ColumnReader
from netling.tables.files import Schema, Table
from netling.tables.model import Period, TableModel
from netling.tables.series import as_times, is_named_as_clock

ROUNDING = 1e-9  # days
NOTABLE = 0.1  # the share of rows beyond an ordinary date's range from which that is more than chance


def examined(table: Table, column: pl.Series, schema: Schema) -> tuple[pl.Series, Schema]:
    """A column that was left as text, read by the conventions of `schema`; and those, with what it proved of dates."""
    reader = ColumnReader(replace(schema, decimal=None, dates=None), None, Notes())
    reader.dates.remembered = schema.dates
    reader.decimal.remembered = schema.decimal
    values, _ = reader.read_all([Cells(column.name, nameless(column), table.lines, table.origin)], {})[column.name]
    return values.alias(column.name), replace(schema, dates=schema.dates or reader.conventions()["dates"])


def as_clock(table: Table, column: pl.Series, schema: Schema, notes: list[str]) -> tuple[pl.Series, Schema]:
    """`examined`, if it may tell the time. The user has not asked for it, so its faults only go to the `notes`."""
    if column.dtype != pl.String:
        return column, schema
    if not is_named_as_clock(column.name) and guess_moment(nameless(column).drop_nulls().head(50).to_list()) != "date":
        return column, schema
    try:
        return examined(table, column, schema)
    except NetlingError as error:
        notes.append(f"The rows' times could not be taken from {shown(column.name)}. {error.args[0]}")
        return column, schema


def beyond_training(model: TableModel, table: Table) -> list[str]:
    """Notes on rows that are dated outside the training rows."""
    notes: list[str] = []
    clock = model.period.column if model.period else None
    for slot in model.slots:
        if slot.kind == "date":
            origin = float(np.datetime64(slot.origin, "D").astype(np.int64))
            period = Period(slot.name, origin + slot.low, origin + slot.high)
            notes += _outside(period, as_times(table.frame[slot.name]), 0 if slot.name == clock else NOTABLE)
    if model.period and clock not in model.input_schema.names:
        for name in match_columns(table.schema.order, [model.period.column]).values():
            column, _ = as_clock(table, table.cells.get_column(name), model.full_schema, notes)
            notes += _outside(model.period, as_times(column), 0) if column.dtype.is_temporal() else []
    return notes


def _outside(period: Period, days: Array64, least_share: float) -> Sequence[str]:
    later = int(np.sum(days > period.last + ROUNDING))
    earlier = int(np.sum(days < period.first - ROUNDING))
    if later + earlier <= least_share * len(days):
        return []
    farthest = max(np.nanmax(days) - period.last, period.first - np.nanmin(days))
    side = "beyond" if later and earlier else "after" if later else "before"
    return [
        f"{later + earlier:,} of {counted(len(days), 'row')} {'lies' if later + earlier == 1 else 'lie'} {side} the "
        f"training dates ({shown(period.column)} from {period}), by up to {counted(int(np.ceil(farthest)), 'day')}. "
        "Errors tend to grow with that distance."
    ]
