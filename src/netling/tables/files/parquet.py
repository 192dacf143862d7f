"""Parquet, whose columns come with names and types."""

import io

import polars as pl

from netling.errors import NetlingError
from netling.tables.columns.cells import Origin
from netling.tables.files.grid import Grid, position_names
from netling.tables.files.source import check_shape


def read_parquet(data: bytes, name: str) -> tuple[Grid, Origin]:
    try:
        stored = pl.scan_parquet(io.BytesIO(data))
        check_shape(stored.select(pl.len()).collect().item(), len(stored.collect_schema()), name)
        cells = stored.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise NetlingError(f"{name} is a damaged or incomplete Parquet file. Copy it again.") from error
    headings = cells.columns
    cells.columns = position_names(cells.width)
    rows = pl.int_range(1, cells.height + 1, eager=True).alias("line")
    return Grid(headings, cells, rows), Origin(name)
