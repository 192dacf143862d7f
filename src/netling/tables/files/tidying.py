"""Taking out what stands among the data without being data: empty rows and columns, totals, footnotes."""

import math
import re
from dataclasses import replace

import polars as pl

from netling.core.words import counted, shown
from netling.tables.columns.cells import Origin
from netling.tables.columns.notes import Notes
from netling.tables.columns.numbers import parse_numbers
from netling.tables.files.grid import Grid

_NOTHING = r"^[\s,;\x1a]*$|^\s*:?[-=]{3,}:?\s*$"  # stray separators, or a line ruled under the header
_TOTAL = re.compile(r"(?i)(?:grand )?(?:totals?|totale|sum|summe|gesamt|suma|somme):?")


def empty_columns(grid: Grid) -> set[int]:
    """The positions of columns that have neither a heading nor a value."""
    headings = grid.headings or [""] * grid.cells.width
    return {
        position
        for position, (heading, column) in enumerate(zip(headings, grid.cells, strict=True))
        if re.match(_NOTHING, heading) and _is_empty(column.head(20)).all() and _is_empty(column).all()
    }


def without_filler(grid: Grid, origin: Origin, notes: Notes) -> Grid:
    """Drop the rows that are not data, and say so."""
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
    # Where every heading is a value of its column, as 0 and 1 can be, such a row may well be data.
    if len(columns) > 1 and any(re.search(r"[^\W\d]", heading) for heading in grid.headings or ()):
        for line in grid.lines.gather(repeated):
            notes.gather("Skipped repeats of the header", f"{origin.row_word} {line}")
        empty = pl.concat([empty, repeated])
    grid = _without(grid, empty)

    end = grid.cells.height
    while end > max(2, grid.cells.height - 20) and (label := _closing_label(grid, end - 1)):
        end -= 1
        notes.gather("Skipped below the table", f"{origin.row_word} {grid.lines[end]} ({shown(label)})")
    return _without(grid, pl.int_range(end, grid.cells.height, eager=True))


def _is_empty(column: pl.Series) -> pl.Series:
    return column.str.contains(_NOTHING).fill_null(True) if column.dtype == pl.String else column.is_null()


def _without(grid: Grid, rows: pl.Series) -> Grid:
    if rows.is_empty():
        return grid
    keep = pl.repeat(True, grid.cells.height, eager=True).scatter(rows.sort(), False)
    before = grid.reread
    reread = (lambda: before().filter(keep)) if before else None
    return replace(grid, cells=grid.cells.filter(keep), lines=grid.lines.filter(keep), reread=reread)


def _closing_label(grid: Grid, row: int) -> str | None:
    """The text that marks a last row as a total or a footnote, if it is one."""
    cells = enumerate(grid.cells.row(row))
    filled = [(position, str(cell).strip()) for position, cell in cells if cell is not None and str(cell).strip()]
    position, label = filled[0] if filled else (0, "")
    above = grid.cells.to_series(position).head(row)
    if _TOTAL.fullmatch(label):
        sums = (_sums_up(grid.cells.to_series(other).head(row + 1)) for other, _ in filled[1:])
        return label if label not in above and (any(sums) or _holds_numbers(above)) else None
    alone = len({text for _, text in filled}) == 1  # a merged cell repeats its text
    if alone and position == 0 and grid.cells.width > 2 and re.search(r"[^\W\d]{2}", label):
        recent = grid.lines[max(0, row - 3) : row + 1]
        after_gap = recent[-1] - recent[0] >= len(recent)
        return label if label not in above and (after_gap or _holds_numbers(above)) else None
    return None


def _holds_numbers(column: pl.Series) -> bool:
    return 2 * column.head(100).cast(pl.Float64, strict=False).count() > len(column.head(100))


def _sums_up(column: pl.Series) -> bool:
    for decimal in ".,":
        numbers = parse_numbers(column.cast(pl.String).str.strip_chars(), decimal)
        if numbers[-1] and math.isclose(numbers[-1], numbers[:-1].sum(), rel_tol=1e-3):
            return True
    return False
