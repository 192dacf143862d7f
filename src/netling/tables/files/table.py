"""A table as it was read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from netling.tables.files.grid import Origin
from netling.tables.files.schema import Schema


@dataclass(frozen=True, eq=False)
class Table:
    frame: pl.DataFrame
    """Int64, Float64, String and Datetime columns, with null for missing. Times of day are hours."""
    lines: pl.Series
    """Where each row stands in the file, counted from 1."""
    notes: tuple[str, ...]
    """Every decision that the reader made, as sentences for the user."""
    schema: Schema
    origin: Origin
    headings: tuple[str, ...]
    """The header as it was written, above the columns of `cells`."""
    sources: Mapping[str, str]
    """The column of `cells` that each column of `frame` came from."""
    load_cells: Callable[[], pl.DataFrame] = field(repr=False)

    @cached_property
    def cells(self) -> pl.DataFrame:
        """The same rows as they stood in the file, with all its columns. Training never pays for them."""
        return self.load_cells()
