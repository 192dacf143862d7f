"""What python-calamine leaves out, from a workbook's XML: sizes, percentages, and OpenDocument's merged cells."""

import html
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from netling.tables.files.source import MAX_CELLS, check_shape, check_unpacked_size

Span = tuple[tuple[int, int], tuple[int, int]]  # its first and last (row, column), counted from 0

_BUILT_IN = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
_USED_RANGE = re.compile(rb'<dimension ref="(?:[A-Z]+\d+:)([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>(?!\s*</)')
_NUMBER_CELL = r'<(?:\w+:)?c\b(?=[^>]*\ss="(?:{styles})")(?![^>]*\st="[^n])[^>]*\sr="([A-Z]+)(\d+)"[^>]*(?<!/)>'
_ODS_CELL = re.compile(rb"<table:(?:covered-)?table-cell\b([^>]*)>")


class Formats(NamedTuple):
    percent_lines: dict[int, list[int]]
    """For each column of the sheet, counted from 0, the rows that show a number as a percentage."""
    merged: list[Span]


def open_archive(data: bytes, name: str) -> zipfile.ZipFile | None:
    """None for an .xls file. A sheet is loaded as a full rectangle, so one stray value can ask for all memory."""
    if not data.startswith(b"PK"):
        return None
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_unpacked_size(sum(part.file_size for part in archive.infolist()), len(data), name)
    for part in archive.infolist():
        if part.filename.startswith("xl/worksheets/"):
            with archive.open(part) as stream:
                used = _USED_RANGE.search(stream.read(4096))
            # The used range also counts cells that have a format and no value, which are never loaded.
            if used and int(used[2]) * _column_number(used[1]) > MAX_CELLS:
                filled = _FILLED_CELL.findall(archive.read(part))
                columns = map(_column_number, {letters for letters, _ in filled})
                check_shape(max((int(row) for _, row in filled), default=0), max(columns, default=0), name)
    return archive


def is_open_document(archive: zipfile.ZipFile | None) -> bool:
    return archive is not None and "content.xml" in archive.namelist()


def read_formats(archive: zipfile.ZipFile | None, title: str) -> Formats | None:
    """None for the binary kinds, .xls and .xlsb."""
    if archive is None:
        return None
    if is_open_document(archive):
        return _open_document_formats(archive.read("content.xml"), title) if _has_formats(archive) else Formats({}, [])
    if "xl/workbook.xml" not in archive.namelist():
        return None
    found = Formats(defaultdict(list), [])
    if styles := [str(style) for style, code in enumerate(_format_codes(archive)) if "%" in code]:
        pattern = _NUMBER_CELL.format(styles="|".join(styles)).encode()
        rows = defaultdict(list)
        for letters, row in re.findall(pattern, archive.read(_sheet_part(archive, title))):
            rows[letters].append(int(row))
        found.percent_lines.update({_column_number(letters) - 1: lines for letters, lines in rows.items()})
    return found


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def _elements(archive: zipfile.ZipFile, part: str, path: str) -> list[dict[str, str]]:
    """The attributes of the elements at `path`, without their namespaces."""
    elements = ElementTree.fromstring(archive.read(part)).iterfind(path) if part in archive.namelist() else ()
    return [{key.rpartition("}")[2]: value for key, value in element.items()} for element in elements]


def _format_codes(archive: zipfile.ZipFile) -> Iterator[str]:
    """The number format of each cell style, without the text that it only displays."""
    own = _elements(archive, "xl/styles.xml", "{*}numFmts/{*}numFmt")
    codes = _BUILT_IN | {each["numFmtId"]: each["formatCode"] for each in own}
    for style in _elements(archive, "xl/styles.xml", "{*}cellXfs/{*}xf"):
        yield _LITERAL.sub("", codes.get(style.get("numFmtId", ""), ""))


def _sheet_part(archive: zipfile.ZipFile, title: str) -> str:
    ids = {sheet["name"]: sheet["id"] for sheet in _elements(archive, "xl/workbook.xml", "{*}sheets/{*}sheet")}
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "{*}Relationship")
    target = {link["Id"]: link["Target"] for link in links}[ids[title]]
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def _has_formats(archive: zipfile.ZipFile) -> bool:
    """Most sheets have none. Pieces that stay in the cache, searched from their end, tell that in half the time."""
    with archive.open("content.xml") as stream:
        piece = b""
        while more := stream.read(2**17):
            piece = piece[-16:] + more
            if piece.rfind(b"-spanned=") >= 0 or piece.rfind(b'"percentage"') >= 0:
                return True
    return False


def _open_document_formats(content: bytes, title: str) -> Formats:
    """Cells have no address there, so they are counted. Only rows with something to find are looked into."""
    found = Formats(defaultdict(list), [])
    tables = re.finditer(rb'<table:table\s[^>]*?table:name="([^"]*)"', content)
    start = {html.unescape(table[1].decode()): table.end() for table in tables}[title]
    row = 0
    for xml in re.split(rb"<table:table-row(?=[\s/>])", content[start : content.find(b"</table:table>", start)])[1:]:
        rows = _count(xml, b"rows-repeated")
        if b"-spanned=" in xml or b'"percentage"' in xml:
            column = 0
            for attributes in _ODS_CELL.findall(xml):
                columns = _count(attributes, b"columns-repeated")
                if b'"percentage"' in attributes:
                    for place in range(column, column + columns):
                        found.percent_lines[place].extend(range(row + 1, row + rows + 1))
                if b"-spanned=" in attributes:
                    bottom = row + _count(attributes, b"rows-spanned") - 1
                    right = column + _count(attributes, b"columns-spanned") - 1
                    found.merged.extend(((row + copy, column), (bottom + copy, right)) for copy in range(rows))
                column += columns
        row += rows
    return found


def _count(xml: bytes, attribute: bytes) -> int:
    _, given, rest = xml.partition(b"table:number-" + attribute + b'="')
    return min(int(rest.partition(b'"')[0]), 2**20) if given else 1
