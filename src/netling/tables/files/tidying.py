"""What stands among and below a table's data without being data: empty rows and columns, totals, notes."""

import math
import re
from dataclasses import replace

import polars as pl

from netling.core.words import counted, shown
from netling.tables.columns.cells import Origin
from netling.tables.columns.notes import Notes
from netling.tables.columns.numbers import parse_numbers
from netling.tables.files.body import PROSE, VALUES, Body, Row
from netling.tables.files.grid import MAX_NOTES, SET_LINES, Grid, TextRow, two_tables, wrong_width
from netling.tables.files.options import ReadOptions

_NOTHING = r"^[\s,;\x1a]*$|^\s*:?[-=_]{3,}:?\s*$"  # stray separators, or a ruled line
_SUMMARY = re.compile(
    r"(?i)(?:(?:grand )?total[es]?|summ?[ae]?|(?:ins)?gesamt|somme|mean|average|median|m(?:in|ax)|sd|std(?:ev)?):?"
)
_SENTENCE = re.compile(r"\w: |^[*†#`]|^\(?\d\) |\w{4}\.$|(?: \S+){3} [a-z]+$")  # and not a long name
_GLANCE = 40  # rows


def empty_columns(grid: Grid) -> set[int]:
    """The positions of columns that have neither a heading nor a value."""
    headings = grid.headings or [""] * grid.cells.width
    return {
        position
        for position, (heading, column) in enumerate(zip(headings, grid.cells, strict=True))
        if re.match(_NOTHING, heading) and _is_empty(column.head(20)).all() and _is_empty(column).all()
    }


def without_filler(grid: Grid, origin: Origin, options: ReadOptions, notes: Notes) -> Grid:
    """Drop the rows that are not data, and say so."""
    if options.last_line and (grid.lines > options.last_line).any():
        grid = _without(grid, (grid.lines > options.last_line).arg_true())
    columns = grid.cells.get_columns()
    empty = repeated = pl.int_range(grid.cells.height, eager=True)
    for column in columns:  # hardly any rows stay suspect after the first few columns
        if not empty.is_empty():
            empty = empty.filter(_is_empty(column.gather(empty)))
    for column, heading in zip(columns, grid.headings or (), strict=False):
        if not repeated.is_empty():
            repeated = repeated.filter(column.gather(repeated).cast(pl.String).fill_null("") == heading)
    if len(empty):
        notes.add(f"Skipped {counted(len(empty), f'empty {origin.row_word}')}.")
    gaps = set(grid.lines.gather(empty.tail(10 * MAX_NOTES)) + 1)
    # Where every heading is a value of its column, as 0 and 1 can be, such a row may well be data.
    if len(columns) > 1 and any(re.search(r"[^\W\d]", heading) for heading in grid.headings or ()):
        for line in grid.lines.gather(repeated):
            notes.gather("Skipped repeats of the header", f"{origin.row_word} {line}")
        empty = pl.concat([empty, repeated])
    grid = _without(grid, empty)

    below: list[Row] = []
    if not options.last_line and not grid.cells.is_empty():
        unbroken = not grid.ragged and not grid.lines.is_in(list(gaps)).any()
        if not unbroken or _notes_below(grid, _GLANCE, gaps, origin, options):
            below = _notes_below(grid, MAX_NOTES, gaps, origin, options)
    if grid.ragged and (not below or grid.ragged[0].line < below[0].line):
        raise wrong_width(grid.ragged[0], grid.cells.width, origin)
    for row in below:
        label = row.filled[0] if row.filled and _SUMMARY.fullmatch(row.filled[0]) else row.text
        notes.gather("Skipped below the table", f"{origin.row_word} {row.line} ({shown(label)})", SET_LINES)
    return _without(grid, (grid.lines >= below[0].line).arg_true()) if below else grid


def _notes_below(grid: Grid, most: int, gaps: set[int], origin: Origin, options: ReadOptions) -> list[Row]:
    """The rows from the first one that is plainly a note, if no data follow but those of a smaller table."""
    height, width = grid.cells.shape
    count = min(most, max(4, 10_000 // width))
    sample = sorted({*range(min(count // 2, height)), *range(max(0, height - count), height)})
    texts = ([str(cell) if cell is not None else "" for cell in row] for row in grid.cells[sample].iter_rows())
    records = [TextRow(line, cells) for line, cells in zip(grid.lines[sample], texts, strict=True)]
    records = [record._replace(apart=record.line in gaps) for record in sorted([*records, *grid.ragged])]
    body = Body(records, options.missing, width)
    rows = body.rows
    start = None
    for index in range(max(1, len(rows) - count - len(grid.ragged)), len(rows)):
        row = rows[index]
        total = len(row.cells) == width and _is_summary(row, body, grid, closing=bool(start))
        if not total and body.opens_table(index):
            above = (grid.lines < row.line).sum()
            alike = min(8, 1 + above / 4) if len(row.cells) == width else 0  # rows that would fit this table too
            if len(rows) - index > max(4, above) or sum(map(body.is_plain, rows[index:])) > alike:
                raise two_tables(origin, row.line)
            return rows[start or index :]
        if total or (start is None and _is_note(row, body)):
            start = start or index
        elif start and _continues(row, body):
            start = None
    return rows[start:] if start else []


def _is_note(row: Row, body: Body) -> bool:
    if body.is_typical(row):
        return False
    found = body.compare(row)
    if row.cells[0].startswith(("©", "* ", "†")) and len(row.filled) <= 2 and not found.known:
        return row.cells[0][0] == "©" or row.cells[0] in found.foreign + found.new
    if found.is_data:
        return False
    prose = any(map(PROSE.search, found.foreign + found.new)) or row.cells[0].startswith(("# ", "```"))
    if len(row.cells) != body.width:
        return prose or row.apart or (not found.values + found.unlike and (len(row.filled) == 1 or bool(found.foreign)))
    if len(row.filled) > 1 or "word" not in row.kinds[: min(body.kinds, default=0) + 1] or len(body.kinds) == 1:
        return row.apart and prose and bool(found.foreign)
    sentence = prose and (row.apart or bool(found.foreign) or bool(_SENTENCE.search(row.text)))
    return sentence or (bool(found.foreign) + row.apart + (body.width > 2) >= 2)


def _continues(row: Row, body: Body) -> bool:
    """Whether a row below a supposed note shows that the table goes on."""
    found = body.compare(row)
    if found.shared < 2 and any(map(PROSE.search, found.foreign + found.new)):
        return False
    if len(row.cells) != body.width:
        return found.is_data and found.shared > 1
    return found.is_data or (not body.has_values and body.is_wide(row) and not PROSE.search(row.text))


def _is_summary(row: Row, body: Body, grid: Grid, *, closing: bool) -> bool:
    """Whether a row is a total or the like, by its label and its place or else by its numbers."""
    if row is body.rows[-1] and not row.cells[0] and "word" not in row.kinds and grid.cells.height > 5:
        sums = _adding_up(row, grid, mean=False)
        return len(sums) > 1 and all(sums)
    label = row.filled[0] if row.filled else ""
    if not _SUMMARY.fullmatch(label) or label in (found := body.compare(row)).known:
        return False
    if label in found.foreign or row.apart or closing or label.lower() == "grand total":
        return True
    labels = grid.cells.to_series(row.cells.index(label)).filter(grid.lines < row.line).cast(pl.String)
    mean = label.lower().startswith(("mean", "average"))
    return len(labels) > 1 and label not in labels and any(_adding_up(row, grid, mean=mean))


def _adding_up(row: Row, grid: Grid, *, mean: bool) -> list[bool]:
    """For each of a row's first numbers, whether it is the sum or the mean of those above it."""

    def adds_up(numbers: pl.Series) -> bool:
        count = max(1, numbers[:-1].count()) if mean else 1
        return bool(numbers[-1]) and math.isclose(numbers[-1], numbers[:-1].sum() / count, rel_tol=1e-3)

    positions = [at for at, kind in enumerate(row.kinds) if kind in VALUES][:9]
    columns = (grid.cells.to_series(at).filter(grid.lines <= row.line).cast(pl.String) for at in positions)
    return [any(adds_up(parse_numbers(column.str.strip_chars(), sign)) for sign in ".,") for column in columns]


def _is_empty(column: pl.Series) -> pl.Series:
    return column.str.contains(_NOTHING).fill_null(True) if column.dtype == pl.String else column.is_null()


def _without(grid: Grid, rows: pl.Series) -> Grid:
    if rows.is_empty():
        return grid
    keep = pl.repeat(True, grid.cells.height, eager=True).scatter(rows.sort(), False)
    before = grid.reread
    reread = (lambda: before().filter(keep)) if before else None
    return replace(grid, cells=grid.cells.filter(keep), lines=grid.lines.filter(keep), reread=reread)
