"""CSV, TSV and their kin. The `csv` module defines what a file means; `bulk` is the fast way there."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import polars as pl

from netling.core.words import shown
from netling.errors import NetlingError
from netling.tables.columns.cells import Origin
from netling.tables.columns.names import match_columns
from netling.tables.columns.notes import Notes
from netling.tables.columns.schema import Schema
from netling.tables.files.arff import arff_as_csv
from netling.tables.files.body import Row
from netling.tables.files.bulk import read_regular
from netling.tables.files.grid import (
    MAX_NOTES,
    REMARKS,
    Extent,
    Grid,
    TextRow,
    head_of,
    is_blank,
    is_comment,
    position_names,
    wrong_width,
)
from netling.tables.files.layout import find_layout
from netling.tables.files.options import ReadOptions
from netling.tables.files.records import choose_separator, split_records
from netling.tables.files.source import check_shape, to_utf8

BULK_BYTES = 2**18

_EXCEL_HINT = re.compile(rb'"?sep=([^\w\r\n"])"?[,;\t]*[\r\n]')
_OTHER_FORMATS = {
    "JSON": re.compile(rb'\s*(?:\[\s*)?\{\s*"|\s*\[\s*\['),
    "HTML or XML": re.compile(rb"(?i)\s*<(?:!doctype|html|\?xml|table)"),
    "PDF": re.compile(rb"%PDF-"),
}


def read_delimited(
    raw: bytes, name: str, options: ReadOptions, expected: Schema | None, notes: Notes
) -> tuple[Grid, Origin]:
    data, encoding = to_utf8(raw, name, options.encoding)
    _refuse_other_formats(data, name)
    if encoding != "utf-8" and options.encoding is None:
        notes.add(f"Read the text as {encoding}. If letters look wrong, name the encoding with --encoding.")
    if arff := arff_as_csv(data, name, notes):
        data, names_line = arff
        first = options.first_line or names_line + 1
        options = replace(options, header_line=names_line, data_lines=f"{first}-{options.last_line or len(data)}")

    hint = _EXCEL_HINT.match(data)
    start = 1 + max(options.skip_rows or 0, bool(hint), (options.header_line or 1) - 1)
    separator = options.separator or (hint[1].decode("latin-1") if hint else _guess(data, start, options, expected))
    origin = Origin(name, separator, bom=encoding != "utf-8" or raw.startswith(codecs.BOM_UTF8))
    head = head_of(split_records(data, separator, name, start), options)
    layout = find_layout(head, origin, options, expected, notes)
    if separator != "," and layout.width > 1 and options.separator is None:
        between = {"\t": "tabs", " ": "spaces"}.get(separator, shown(separator))
        notes.add(f"Columns are separated by {between}.")

    if len(data) >= BULK_BYTES and (grid := read_regular(data, separator, layout, head, options)):
        return grid, origin
    ragged: list[TextRow] = []
    records = split_records(data, separator, name, layout.start, options.last_line)
    return replace(_collect(_table_rows(records, layout, ragged, origin, notes), layout, name), ragged=ragged), origin


def _refuse_other_formats(data: bytes, name: str) -> None:
    for kind, opening in _OTHER_FORMATS.items():
        if opening.match(data):
            raise NetlingError(f"{name} holds {kind}. Save the table as CSV, Excel or Parquet.")
    sample = data[:4096]
    if len(re.findall(rb"\0+|[\x01-\x08\x0e-\x19]", sample)) > 2 + len(sample) / 20:
        raise NetlingError(
            f"{name} is not a CSV, Excel or Parquet file. If it is text, name its encoding with --encoding."
        )


def _guess(data: bytes, start: int, options: ReadOptions, expected: Schema | None) -> str:
    if expected is not None and len(expected.columns) == 1:
        first = re.split(rb"[\r\n]", data[:1000])[0].decode(errors="replace").strip('" ')
        if match_columns([first], expected.names):
            return ";"  # the model's one column stands alone, so the commas below are part of its values
    return choose_separator(data, start, options)


def _table_rows(
    records: Iterator[TextRow], layout: Extent, ragged: list[TextRow], origin: Origin, notes: Notes
) -> Iterator[TextRow]:
    """Pass on rows of the table's width, and set the others aside while they can still be notes below it."""
    remarks = layout.headings and REMARKS.fullmatch(layout.headings[-1]) and origin.separator == "\t"
    for record in records:
        line, cells, _ = record
        if len(cells) == layout.width:
            yield record
        elif is_blank(cells):
            yield TextRow(line, [""] * layout.width)
        elif is_comment(cells):
            notes.gather("Skipped comments", f"line {line}")
        elif remarks and len(cells) == layout.width - 1 > 1:
            yield TextRow(line, [*cells, ""])
        elif origin.separator == " " and _ends_in_words(Row(record), layout.width):
            notes.gather("Skipped remarks after the last column", f"line {line} ({shown(cells[layout.width])})")
            yield TextRow(line, cells[: layout.width])
        else:
            ragged.append(record)
        if len(ragged) > 2 * MAX_NOTES:
            raise wrong_width(ragged[0], layout.width, origin)


def _ends_in_words(row: Row, width: int) -> bool:
    """Only after a whole row of values is it certain that no cell was split in two."""
    return row.values > 1 and "word" not in row.kinds[:width] and row.kinds[width : width + 1] == ["word"]


def _collect(records: Iterator[TextRow], layout: Extent, name: str) -> Grid:
    names = position_names(layout.width)
    parts = [pl.DataFrame(schema=dict.fromkeys(names, pl.String))]
    lines: list[int] = []
    # In batches, because a Python string takes four times the room of a Polars one.
    while batch := list(islice(records, max(100, 500_000 // layout.width))):
        lines.extend(record.line for record in batch)
        check_shape(len(lines), layout.width, name)
        columns = zip(names, zip(*(record.cells for record in batch), strict=True), strict=True)
        parts.append(
            pl.DataFrame([pl.Series(key, [cell or None for cell in cells], pl.String) for key, cells in columns])
        )
    return Grid(layout.headings, pl.concat(parts), pl.Series("line", lines, pl.Int64), descriptions=layout.descriptions)
