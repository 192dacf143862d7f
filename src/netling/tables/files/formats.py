"""The cells of an .xlsx sheet whose number format changes what they mean. fastexcel gives values only."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

_BUILT_IN = {"9": "0%", "10": "0.00%", "46": "[h]:mm:ss"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
_NUMBER_CELL = (
    r'<(?:\w+:)?c\b(?=[^>]*\ss="({styles})")(?![^>]*\st="[^n])[^>]*\sr="([A-Z]+)(\d+)"[^>]*(?<!/)>\s*'
    r"(?:<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</[^>]*>)\s*)?<(?:\w+:)?v>([-+.\deE]+)<"
)


class Formatted(NamedTuple):
    """For the position of each column in the sheet, the numbers by row."""

    percentages: dict[int, dict[int, float]]
    durations: dict[int, dict[int, float]]


def column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def formatted_cells(data: bytes, title: str) -> Formatted | None:
    """None for a workbook of another kind, such as .xls or .ods."""
    if not data.startswith(b"PK"):
        return None
    found = Formatted(defaultdict(dict), defaultdict(dict))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return None
        kinds = {}
        for style, code in enumerate(_format_codes(archive)):
            if "%" in code:
                kinds[str(style)] = found.percentages
            elif re.search(r"(?i)\[(?:h+|m+|s+)\]", code):
                kinds[str(style)] = found.durations
        if kinds:
            pattern = _NUMBER_CELL.format(styles="|".join(kinds)).encode()
            for cell in re.finditer(pattern, archive.read(_sheet_part(archive, title))):
                kinds[cell[1].decode()][column_number(cell[2]) - 1][int(cell[3])] = float(cell[4])
    return found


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
