"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import timedelta
from xml.etree.ElementTree import ParseError

import fastexcel
import polars as pl

from netling.core.words import listed, shown
from netling.errors import NetlingError
from netling.tables.columns.cells import Origin
from netling.tables.columns.notes import Notes
from netling.tables.columns.schema import Schema
from netling.tables.files.formats import column_number, formatted_cells
from netling.tables.files.grid import Grid, TextRow, head_of, position_names
from netling.tables.files.layout import find_layout
from netling.tables.files.names import match_columns
from netling.tables.files.options import ReadOptions
from netling.tables.files.source import check_shape, check_unpacked_size

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_USED_RANGE = re.compile(rb'<dimension ref="(?:[A-Z]+\d+:)([A-Z]{1,3})(\d{1,9})"')


def read_workbook(
    data: bytes, name: str, options: ReadOptions, expected: Schema | None, notes: Notes
) -> tuple[Grid, Origin]:
    try:
        _check_size(data, name)
        book = fastexcel.read_excel(data)
        sheet = _choose_sheet(book, name, options.sheet, notes)
        cells, percent_lines = _with_formats(_cells(book, sheet), sheet, data)
    except NetlingError:
        raise
    except (fastexcel.FastExcelError, *_ZIP_ERRORS, ParseError, LookupError, OverflowError, ValueError) as error:
        raise NetlingError(
            f"{name} cannot be opened as a workbook: it is damaged, has a password, or is another kind of "
            "archive. Unpack it, or save it again as .xlsx or CSV."
        ) from error
    origin = Origin(name, bom=True, mixed=True)
    layout = find_layout(head_of(_records(cells, options.skip_rows or 0)), origin, options, expected, notes)
    lines = pl.int_range(1, cells.height + 1, eager=True).alias("line")
    body = slice(layout.start - 1, None)
    return Grid(layout.headings, cells[body], lines[body], percent_lines=percent_lines), origin


def _check_size(data: bytes, name: str) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away can ask for all memory."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_unpacked_size(sum(part.file_size for part in archive.infolist()), len(data), name)
        for part in archive.infolist():
            if part.filename.startswith("xl/worksheets/"):
                with archive.open(part) as stream:
                    used = _USED_RANGE.search(stream.read(4096))
                if used:
                    check_shape(int(used[2]), column_number(used[1]), name)


def _choose_sheet(book: fastexcel.ExcelReader, name: str, wanted: str | None, notes: Notes) -> fastexcel.ExcelSheet:
    titles = book.sheet_names
    choices = listed([shown(title) for title in titles], 20)
    if wanted is not None:
        numbered = {str(number): title for number, title in enumerate(titles, 1)}
        title = match_columns(titles, [str(wanted)]).get(str(wanted), numbered.get(str(wanted)))
        if title is None:
            raise NetlingError(f"{name} has no sheet {shown(wanted)}. Give --sheet one of {choices}.")
        return _load(book, title, "string")

    best = None
    for title in titles:
        try:
            sheet = _load(book, title, "string")
        except fastexcel.CalamineError:  # such as a sheet that is only a chart
            continue
        if best is None or _promise(sheet) > _promise(best):
            best = sheet
    if best is None:
        raise NetlingError(f"{name} has no sheet that can be read. Save it again as .xlsx or CSV.")
    if len(titles) > 1:
        notes.add(f"Read the sheet {shown(best.name)}, the largest of {choices}. Choose another with --sheet.")
    return best


def _promise(sheet: fastexcel.ExcelSheet) -> tuple[bool, int]:
    size = sheet.total_height * sheet.width
    return size > 0 and sheet.visible == "visible", size


def _load(book: fastexcel.ExcelReader, title: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
    # skip_rows=0 keeps the empty rows on top, so that row numbers are those of the sheet.
    return book.load_sheet(title, header_row=None, skip_rows=0, dtypes=dtype)


def _cells(book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """The sheet as text. Its text rounds numbers to nine decimals, so they are fetched a second time."""
    if not sheet.width:
        return pl.DataFrame()
    exact = _load(book, sheet.name, "float").to_polars()
    columns = []
    for key, text, numbers in zip(position_names(sheet.width), sheet.to_polars(), exact, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
        restored = numbers.cast(pl.String).zip_with(rounded, text)
        # A time of day is stored as a moment of day zero, and a date as its midnight.
        columns.append(restored.str.replace(r"^1899-12-3[01] |^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}").alias(key))
    return pl.DataFrame(columns)


def _with_formats(
    cells: pl.DataFrame, sheet: fastexcel.ExcelSheet, data: bytes
) -> tuple[pl.DataFrame, dict[int, list[int]] | None]:
    """Durations as such, where the library gives days of January 1900, and the lines of percentages by column."""
    formatted = formatted_cells(data, sheet.name)
    if formatted is None:
        return cells, None
    columns = cells.get_columns()
    percent_lines = {}
    for position, column in enumerate(sheet.selected_columns):
        percent_lines[position] = list(formatted.percentages.get(column.absolute_index, ()))
        if days := formatted.durations.get(column.absolute_index):
            rows = sorted(line - 1 for line in days if 0 < line <= cells.height)
            spans = [str(timedelta(seconds=round(86_400 * days[row + 1], 3))) for row in rows]
            columns[position] = columns[position].scatter(rows, spans)
    return pl.DataFrame(columns), percent_lines


def _records(cells: pl.DataFrame, skipped: int) -> Iterator[TextRow]:
    for line, row in enumerate(cells[min(skipped, cells.height) :].iter_rows(), skipped + 1):
        yield TextRow(line, [cell or "" for cell in row])
