"""Reading and writing the table files that people have: delimited text, Excel and Parquet.

A file passes through `source` (bytes), one of `delimited`, `workbook` and `parquet` (cells), `body`, `layout`
and `tidying` (which cells are the table) and `names`. `reading` directs them, and hands the cells to
`netling.tables.columns`, which decides what they mean.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from netling.tables.columns.schema import Column, Schema
from netling.tables.files.options import ReadOptions

if TYPE_CHECKING:
    from netling.tables.files.reading import Table, read_table
    from netling.tables.files.writing import check_format, write_frame, write_table

__all__ = [
    "Column",
    "ReadOptions",
    "Schema",
    "Table",
    "check_format",
    "read_table",
    "write_frame",
    "write_table",
]

# A command's --help needs only `ReadOptions`, and should not wait for Polars.
_ON_FIRST_USE = {
    "Table": "reading",
    "check_format": "writing",
    "read_table": "reading",
    "write_frame": "writing",
    "write_table": "writing",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)
