"""Looking over the training rows to decide each column's slot."""

import datetime
from collections.abc import Iterable

import numpy as np
import polars as pl

from netling.core.model import Slot
from netling.tables.columns.slots import read_slot
from netling.tables.values import dates_in, kind_of, text_in

MAX_CATEGORIES = 100_000  # rarer ones count as unknown
SAMPLE = 200_000  # rows that quantiles are taken from


def survey(columns: Iterable[pl.Series]) -> tuple[Slot, ...]:
    """A slot for each column."""
    return tuple(_slot(column.name, column) for column in columns)


def _slot(name: str, column: pl.Series) -> Slot:
    kind, origin = kind_of(column), ""
    if column.dtype == pl.Boolean:
        return Slot(name, kind, high=1, categories=("false", "true"))
    if kind == "category":
        counts = (
            text_in(column).drop_nulls().alias("text").value_counts().sort("count", "text", descending=[True, False])
        )
        categories = tuple(counts["text"].head(MAX_CATEGORIES))
        return Slot(name, kind, high=max(len(categories) - 1, 0), categories=categories)
    if kind == "date":
        middle = dates_in(column, name).median()  # counted from the middle, float32 days are twice as fine
        origin = middle.date().isoformat() if isinstance(middle, datetime.datetime) else "2000-01-01"
    values = read_slot(Slot(name, kind, origin=origin), column)
    values = values[~np.isnan(values)]
    if not len(values):
        return Slot(name, kind, origin=origin)
    low, high, values = float(values.min()), float(values.max()), values[:: -(-len(values) // SAMPLE)]
    with np.errstate(over="ignore", invalid="ignore"):  # Slot refuses what overflows
        lower, center, upper = np.quantile(values, [0.25, 0.5, 0.75])
        # Quartiles ignore outliers, but they all but coincide in a column that is mostly one value.
        scale = max(
            (upper - lower) / 1.35,
            np.minimum(np.abs(values - center), np.quantile(np.abs(values - center), 0.99)).mean(),
        )
    return Slot(name, kind, low, high, float(center), float(scale or high - low or 1), origin=origin)
