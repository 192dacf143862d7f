"""Finding the table among a file's first rows: titles, then perhaps a header and units, then data.

The main evidence is that a header has words where the rows below it have numbers or dates.
"""

import re
from itertools import pairwise

from netling.core.words import counted, shown
from netling.errors import NetlingError
from netling.tables.columns.cells import Origin
from netling.tables.columns.marks import AMONG_VALUES, AMONG_WORDS
from netling.tables.columns.names import name_key
from netling.tables.columns.notes import Notes
from netling.tables.columns.schema import Schema
from netling.tables.files.grid import Extent, TextRow, is_blank
from netling.tables.files.options import ReadOptions
from netling.tables.files.records import usual_width
from netling.tables.files.source import check_shape

_VALUE = re.compile(r"(?i)[-+−($€£¥<>~.,\s]*(?:\d(?!\d*(?:st|nd|rd|th|_))|inf$)|[a-z]{3,9}\.? \d\d?, \d{4}")
_LETTER = re.compile(r"[^\W\deE]")
_UNIT = re.compile(r"[(\[].*[)\]]|units?|text|string", re.IGNORECASE)


class _Profile:
    """What the rows of data look like, judged from the later half of the first rows."""

    def __init__(self, head: list[TextRow], missing: tuple[str, ...]) -> None:
        self.marks = AMONG_VALUES | {mark.lower() for mark in missing if not _VALUE.match(mark)}
        self.width = usual_width(head)
        later = [cells for _, cells in head[len(head) // 2 :] if len(cells) == self.width]
        self.columns = [[cell.strip() for cell in column] for column in zip(*later, strict=True)]
        filled = [[cell for cell in column if cell.lower() not in self.marks] for column in self.columns]
        self.used = sum(any(map(_has_content, column)) for column in filled)
        self.valued = {
            position
            for position, column in enumerate(filled)
            if column and 2 * sum(bool(_VALUE.match(cell)) for cell in column) >= len(column)
        }

    def split(self, cells: list[str]) -> tuple[list[str], list[str]]:
        """The values and the words that a row has in the columns of numbers and dates."""
        filled = [cell.strip() for position, cell in enumerate(cells) if position in self.valued]
        filled = [cell for cell in filled if cell.lower() not in self.marks]
        return [cell for cell in filled if _VALUE.match(cell)], [c for c in filled if not _VALUE.match(c)]

    def is_wide(self, cells: list[str]) -> bool:
        """Whether a row fills enough columns to be more than a title or a line of export details."""
        if cells[0].startswith(("#", "```")) and len(cells) != self.width:
            return False
        filled = sum(map(_has_content, cells))
        unnamed_index = len(cells) == self.width and not cells[0].strip() and filled >= max(1, self.used - 1)
        return unnamed_index or 2 * filled > self.used

    def is_data(self, cells: list[str]) -> bool:
        values, words = self.split(cells)
        return bool(values) and not words


def find_layout(
    head: list[TextRow], origin: Origin, options: ReadOptions, expected: Schema | None, notes: Notes
) -> Extent:
    if not head:
        after = f" after --skip-rows {options.skip_rows}" if options.skip_rows else ""
        raise NetlingError(f"{origin.name} has no rows{after}. Save or export the table again.")
    check_shape(0, max(len(record.cells) for record in head), origin.name)
    profile = _Profile(head, options.missing + (expected.missing if expected else ()))
    candidates = head if options.skip_rows is None else head[:1]
    named = _row_of_names(candidates, expected) if expected and options.header is not False else None
    if named is not None:
        top, header = named, True
    else:
        top = _top_row(candidates, profile)
        header = options.header if options.header is not None else _is_header(head[top:], profile, origin, expected)
    if not header:
        top = _with_sparse_data(head, top, profile)
    for line, cells in head[:top]:
        title = " ".join(cell.strip() for cell in cells if cell.strip())
        remedy = "Set the start with --skip-rows."
        notes.gather("Skipped above the table", f"{origin.row_word} {line} ({shown(title)})", remedy)
    if not header:
        if options.header is None:
            where = f"{origin.row_word} {head[top].line}"
            notes.add(f"There is no header: {where} looks like data. If it names the columns, use --header.")
        return Extent(None, head[top].line, profile.width)

    headings = _headings(head[top:], profile, origin)
    last = head[top]
    if len(head) > top + 2 and _is_units(head[top + 1].cells, profile):
        last = head[top + 1]
        units = shown(" ".join(" ".join(last.cells).split()))
        notes.add(f"Skipped {origin.row_word} {last.line}, which gives units or descriptions: {units}.")
    breaks = len(re.findall(r"\r\n?|\n", " ".join(last.cells))) if origin.separator else 0
    return Extent(headings, last.line + 1 + breaks, len(headings))


def _has_content(cell: str) -> bool:
    return bool(cell.strip(" \t,;"))


def _row_of_names(head: list[TextRow], expected: Schema) -> int | None:
    """The first row that has most of the model's column names."""
    keys = {name_key(name) for name in expected.names}
    if all(key.isdigit() for key in keys):
        keys = {name_key(name) for name in expected.order}  # numbers as names could be chance values
        needed = len(keys) - len(expected.targets)
    else:
        needed = len(keys) // 2 + 1
    for index, (_, cells) in enumerate(head):
        if len(keys.intersection(map(name_key, cells))) >= max(1, needed):
            return index
    return None


def _top_row(head: list[TextRow], profile: _Profile) -> int:
    """The row that is the header if there is one, and the first full row of data if not."""
    wide = [index for index, record in enumerate(head) if profile.is_wide(record.cells)]
    if not wide:
        return 0
    above: list[int] = []
    for index in wide[:20] if profile.valued else wide[:1]:
        values, words = profile.split(head[index].cells)
        if above and (len(values) > len(words) or not words):
            break
        above.append(index)
        if profile.is_data(head[index].cells) and not _opens_details(head, index, profile):
            break

    def merit(index: int) -> tuple[bool, int, bool]:
        line, cells = head[index]
        names = {cell.strip() for cell in cells if _has_content(cell) and not _VALUE.match(cell)}
        set_apart = index > 0 and line > head[index - 1].line + 1 and len(profile.split(cells)[1]) > 1
        return len(cells) >= profile.width, len(names), set_apart

    return max(above, key=merit)


def _opens_details(head: list[TextRow], index: int, profile: _Profile) -> bool:
    """Whether a row such as `Exported,2024-05-01` only looks like data because the table is narrow."""
    filled = [cell for cell in head[index].cells if _has_content(cell)]
    return len(filled) == 2 and (len(head[index].cells) < profile.width or filled[0].strip().endswith(":"))


def _is_header(rows: list[TextRow], profile: _Profile, origin: Origin, expected: Schema | None) -> bool:
    line, cells = rows[0]
    values, words = profile.split(cells)
    if words and len(words) >= len(values):
        return True
    if _numbered_like_names(values, rows, profile, bool(words) or not cells[0].strip()):
        return True
    if words:
        raise NetlingError(
            f"{origin.at(line)} could be a header or data: it has numbers, but also {shown(words[0])} in a "
            "column of numbers. Use --header or --no-header."
        )
    if values:
        return _lettered_like_names(cells, profile)
    if any(cells[position].strip() in AMONG_WORDS - {""} for position in profile.valued if position < len(cells)):
        return False
    # Only text is left to judge by: a category comes again in its column, and a name does not.
    filled = {position: cell.strip() for position, cell in enumerate(cells) if cell.strip()}
    if expected is not None:
        labels = {label for column in expected.columns for label in column.labels}
        if not expected.header or 2 * sum(cell in labels for cell in filled.values()) >= len(filled):
            return False
    below = [row for _, row in rows[1:] if len(row) == len(cells) and row != cells]
    again = sum(any(row[position].strip() == cell for row in below) for position, cell in filled.items())
    return 2 * again < len(filled)


def _numbered_like_names(values: list[str], rows: list[TextRow], profile: _Profile, hinted: bool) -> bool:
    """Whether the first row counts its columns off, as years, wavelengths or a frame's 0, 1, 2 do."""
    if len(rows) < 2 or not _evenly_rising(values) or _evenly_rising(profile.split(rows[1].cells)[0]):
        return False
    years = all(re.fullmatch(r"(?:19|20)\d\d", value) for value in values)
    fractions_below = any("." in cell for cell in profile.split(rows[1].cells)[0][:2])
    return hinted or years or len(values) >= 6 or (values[:3] == ["0", "1", "2"] and fractions_below)


def _lettered_like_names(cells: list[str], profile: _Profile) -> bool:
    """Whether cells such as `400nm` or `2m wind` stand above every column of bare numbers."""
    pairs = [
        pair for position, pair in enumerate(zip(cells, profile.columns, strict=False)) if position in profile.valued
    ]
    return len(pairs) > 1 and all(_LETTER.search(cell) and not _LETTER.search(column[-1]) for cell, column in pairs)


def _evenly_rising(values: list[str]) -> bool:
    if len(values) < 2 or not all(re.fullmatch(r"\d{1,9}(?:\.\d+)?", value) for value in values):
        return False
    steps = [float(after) - float(before) for before, after in pairwise(values)]
    return min(steps) > 0 and max(steps) < 1.5 * min(steps)


def _with_sparse_data(head: list[TextRow], top: int, profile: _Profile) -> int:
    """Without a header, a nearly empty row on top is data unless it reads as a title."""
    while top > 0:
        cells = head[top - 1].cells
        values, words = profile.split(cells)
        known = any(cell.strip() in column for cell, column in zip(cells, profile.columns, strict=False) if cell)
        if words or not (values or known) or len(cells) == 1 < profile.width:
            break
        top -= 1
    return top


def _headings(rows: list[TextRow], profile: _Profile, origin: Origin) -> list[str]:
    """The header's cells, one for each cell of a row of data."""
    line, cells = rows[0]
    if len(cells) >= profile.width:
        return cells[: profile.width] if is_blank(cells[profile.width :]) else cells
    if all(is_blank(column) for column in profile.columns[len(cells) :]):
        return cells + [""] * (profile.width - len(cells))
    first = [row[0] for _, row in rows[1:]]
    counts = first == [str(number) for number in range(1, len(first) + 1)]
    row_names = len(set(first)) == len(first) > 2 and (counts or 0 not in profile.valued)
    if len(cells) == profile.width - 1 and row_names:
        return ["", *cells]  # R writes no heading above its row names
    wide = next(record for record in rows if len(record.cells) == profile.width)
    raise NetlingError(
        f"{origin.at(wide.line)} has {profile.width} cells, but the header on line {line} has "
        f"{counted(len(cells), 'name')}. Name every column, or set --separator or --skip-rows."
    )


def _is_units(cells: list[str], profile: _Profile) -> bool:
    """Whether a row has only words above the numbers, and nothing that could be data above the text."""
    if len(cells) > 1 and {cell.strip() for cell in cells} == {"-"}:
        return True
    values, words = profile.split(cells)
    others = [cell.strip() for position, cell in enumerate(cells) if position not in profile.valued]
    if values or not words or not all(c.lower() in profile.marks or _UNIT.fullmatch(c) for c in others):
        return False
    return len(set(words)) > 1 or bool(_UNIT.fullmatch(words[0])) or len(words[0]) <= 2
