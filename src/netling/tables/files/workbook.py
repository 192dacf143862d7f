"""Excel and OpenDocument workbooks, as text. A merged cell in the table gives its value to all that it covers."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from xml.etree.ElementTree import ParseError

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from netling.core.words import listed, shown
from netling.errors import NetlingError
from netling.tables.columns.arrays import as_text
from netling.tables.columns.cells import Origin
from netling.tables.columns.names import match_columns
from netling.tables.columns.notes import Notes
from netling.tables.columns.schema import Schema
from netling.tables.files.formats import Span, is_open_document, open_archive, read_formats
from netling.tables.files.grid import Grid, TextRow, head_of, position_names
from netling.tables.files.layout import find_layout
from netling.tables.files.options import ReadOptions

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError)


def read_workbook(
    data: bytes, name: str, options: ReadOptions, expected: Schema | None, notes: Notes
) -> tuple[Grid, Origin]:
    try:
        cells, percent_lines = _read_sheet(data, name, options.sheet, notes)
    except NetlingError:
        raise
    except (CalamineError, *_ZIP_ERRORS, ParseError, LookupError, OverflowError, ValueError) as error:
        raise NetlingError(
            f"{name} cannot be opened as a workbook: it is damaged, has a password, or is another kind of "
            "archive. Unpack it, or save it again as .xlsx or CSV."
        ) from error
    origin = Origin(name, bom=True, mixed=True)
    layout = find_layout(head_of(_records(cells, options.skip_rows or 0), options), origin, options, expected, notes)
    lines = pl.int_range(1, cells.height + 1, eager=True).alias("line")
    body = slice(layout.start - 1, None)
    grid = Grid(
        layout.headings, cells[body], lines[body], percent_lines=percent_lines, descriptions=layout.descriptions
    )
    return grid, origin


def _read_sheet(
    data: bytes, name: str, wanted: str | None, notes: Notes
) -> tuple[pl.DataFrame, dict[int, list[int]] | None]:
    """The cells from the sheet's first row on, and the lines of their percentages by column."""
    archive = open_archive(data, name)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    knows_merged = not is_open_document(archive)

    def load(title: str) -> CalamineSheet:
        try:
            return book.get_sheet_by_name(title, load_merged_cells=knows_merged)
        except CalamineError as error:
            raise NetlingError(
                f"{name} has a sheet that cannot be read, {shown(title)}: {shown(str(error))}. "
                "Save it again as .xlsx or CSV, or choose another with --sheet."
            ) from error

    sheet = _choose_sheet(book, load, name, wanted, notes)
    if sheet.start is None:
        return pl.DataFrame(), {}
    formats = read_formats(archive, sheet.name)
    merged = formats.merged if formats and not knows_merged else sheet.merged_cell_ranges
    cells = _cells(sheet, sheet.start, merged)
    if formats is None:
        return cells, None
    return cells, {column - sheet.start[1]: lines for column, lines in formats.percent_lines.items()}


def _choose_sheet(
    book: CalamineWorkbook, load: Callable[[str], CalamineSheet], name: str, wanted: str | None, notes: Notes
) -> CalamineSheet:
    titles = book.sheet_names
    choices = listed([shown(title) for title in titles], 20)
    if wanted is not None:
        numbered = {str(number): title for number, title in enumerate(titles, 1)}
        title = match_columns(titles, [str(wanted)]).get(str(wanted), numbered.get(str(wanted)))
        if title is None:
            raise NetlingError(f"{name} has no sheet {shown(wanted)}. Give --sheet one of {choices}.")
        return load(title)

    worksheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if not worksheets:
        raise NetlingError(f"{name} has no sheet of cells. Give a workbook that holds a table.")
    visible = {each.name for each in worksheets if each.visible == SheetVisibleEnum.Visible}

    def promise(sheet: CalamineSheet) -> tuple[bool, int]:
        size = sheet.height * sheet.width
        return size > 0 and sheet.name in visible, size

    best = max((load(each.name) for each in worksheets), key=promise)
    if len(titles) > 1:
        notes.add(f"Read the sheet {shown(best.name)}, the largest of {choices}. Choose another with --sheet.")
    return best


def _cells(sheet: CalamineSheet, start: tuple[int, int], merged: Sequence[Span]) -> pl.DataFrame:
    """Errors such as #DIV/0! come as empty cells. The empty rows on top stay, so that rows keep their numbers."""
    values = np.array(sheet.to_python(empty_as_none=True), object)
    for first, last in merged:
        top, left = np.subtract(first, start)
        bottom, right = np.subtract(last, start)
        inside = 0 <= top < sheet.height and 0 <= left < sheet.width
        # Alone in its row, a wide cell is a title or a note, and stays one cell.
        if inside and (left == right or sum(value is not None for value in values[top]) > 1):
            values[top : bottom + 1, left : right + 1] = values[top, left]
    is_number = np.fromiter(map(type, values.flat), object, values.size).reshape(values.shape) == np.array(float)
    typed = [
        pl.Series(as_text(column[~numbers]).tolist(), dtype=pl.String)
        for column, numbers in zip(values.T, is_number.T, strict=True)
    ]
    # Once numbers are text too, the 1.234 that was typed can no longer be told from the one that was stored.
    if pl.concat(typed).str.contains(r"^-?\d{1,3}(?:\.\d{3})+,\d+$").any():
        typed = [text.str.replace(r"^(-?[1-9]\d{0,2})\.(\d{3})$", "${1}${2}") for text in typed]
    # Polars spells the numbers, which are most of a large sheet, several times faster than Python.
    numbers = np.where(is_number, values, 0.0).astype(np.float64)
    cells = pl.from_numpy(numbers, position_names(sheet.width), orient="row").select(
        pl.all().cast(pl.String).str.strip_suffix(".0")
    )
    cells = pl.DataFrame(
        [column.scatter(np.flatnonzero(~is_number[:, at]), typed[at]) for at, column in enumerate(cells)]
    )
    return pl.concat([cells.clear(start[0]), cells])


def _records(cells: pl.DataFrame, skipped: int) -> Iterator[TextRow]:
    for line, row in enumerate(cells[min(skipped, cells.height) :].iter_rows(), skipped + 1):
        yield TextRow(line, [cell or "" for cell in row])
