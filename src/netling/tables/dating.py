"""The dates of a file that a model need not use."""

from dataclasses import replace

import polars as pl

from netling.core.architecture import Array64
from netling.core.words import shown
from netling.errors import NetlingError
from netling.tables.columns.cells import Cells, nameless
from netling.tables.columns.dates import guess_moment
from netling.tables.columns.names import match_columns
from netling.tables.columns.notes import Notes
from netling.tables.columns.reader import ColumnReader
from netling.tables.files import Schema, Table
from netling.tables.model import TableModel
from netling.tables.series import as_times, is_named_as_clock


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


def beyond_training(model: TableModel, table: Table, rows: Array64) -> list[str]:
    """Notes on rows that are dated outside the training rows. `rows` are the table's slots."""
    notes = model.dates.notes(rows)
    if model.period and model.period.column not in model.input_schema.names:
        for name in match_columns(table.schema.order, [model.period.column]).values():
            column, _ = as_clock(table, table.cells.get_column(name), model.full_schema, notes)
            if column.dtype.is_temporal():
                notes += model.period.notes(as_times(column))
    return notes
