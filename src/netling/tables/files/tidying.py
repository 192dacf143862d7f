"""What stands among and below a table's data without being data: empty rows and columns, totals, notes."""

import math
import re
from bisect import bisect
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import takewhile

import numpy as np
import polars as pl
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.words import counted, shown
from netling.errors import NetlingError
from netling.tables.columns.cells import Origin
from netling.tables.columns.notes import Notes
from netling.tables.columns.numbers import parse_numbers
from netling.tables.files.body import PROSE, VALUES, Body, Row, is_list
from netling.tables.files.grid import MAX_NOTES, SET_LINES, Grid, TextRow, is_blank, two_tables, wrong_width
from netling.tables.files.options import ReadOptions

_NOTHING = r"^[\s,;\x1a]*$|^\s*:?[-=_]{3,}:?\s*$"  # stray separators, or a ruled line
_SUM = r"(?:grand |sub-?|sous-)?tota+l[es]?|(?:zwischen|gesamt)?summ?[ae]?|(?:ins)?gesamt|(?:gesamt)?ergebnis|somme"
_MEAN = r"mean|average|avg|mittel(?:wert)?|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde"
_OTHER = r"median|m(?:in|ax)(?:imum)?|count|sd|std|std?\.? ?dev|stabw|standard ?(?:deviation|error|abweichung)"
_SUMMARY = re.compile(rf"(?i)(?:{_SUM}|{_MEAN}|{_OTHER})[.:]?")
_SENTENCE = re.compile(r"\w: |^[*†#`]|^\(?\d\) |\w{4}\.$|(?: \S+){3} [a-z]+$")  # and not a long name
_GLANCE = 40  # rows
_SAMPLE = 2_000  # cells


def empty_columns(grid: Grid) -> set[int]:
    """The positions of columns that have neither a heading nor a value."""
    headings = grid.headings or [""] * grid.cells.width
    return {
        position
        for position, (heading, column) in enumerate(zip(headings, grid.cells, strict=True))
        if re.match(_NOTHING, heading) and re.match(_NOTHING, str(column[0] or "")) and _is_empty(column).all()
    }


def without_filler(grid: Grid, origin: Origin, options: ReadOptions, notes: Notes) -> Grid:
    """Drop the rows that are not data, and say so."""
    if options.last_line and (grid.lines > options.last_line).any():
        grid = _without(grid, (grid.lines > options.last_line).arg_true())
    columns = grid.cells.get_columns()
    bare = repeated = pl.int_range(grid.cells.height, eager=True)
    for column in columns[1:]:  # hardly any rows stay suspect after the first few columns
        bare = bare.filter(_is_empty(column.gather(bare))) if len(bare) else bare
    empty = bare.filter(_is_empty(columns[0].gather(bare)))
    lone = grid.lines.gather(bare).to_list() if len(columns) > 1 else []
    gaps = set(grid.lines.gather(empty) + 1)
    if len(empty):
        notes.add(f"Skipped {counted(len(empty), f'empty {origin.row_word}')}.")
    # Where every heading is a value of its column, as 0 and 1 can be, such a row may well be data.
    if len(names := grid.headings or []) > 1 and re.search(r"[^\W\d]", "".join(names)):
        for cells in (names, *grid.descriptions):
            for column, cell in zip(columns, cells, strict=False):
                if len(repeated):
                    repeated = repeated.filter(column.gather(repeated).cast(pl.String).fill_null("") == cell)
            for line in grid.lines.gather(repeated):
                notes.gather("Skipped repeats of the header", f"{origin.row_word} {line}")
            empty = pl.concat([empty, repeated])
            repeated = repeated.filter(repeated + 1 < grid.cells.height) + 1
    grid = _without(grid, empty)
    if not options.last_line and not grid.cells.is_empty():
        sums = _adding_up(grid)
        if grid.ragged or gaps or _notes_below(grid, _GLANCE, gaps, sums, origin, options):
            below = _notes_below(grid, MAX_NOTES, gaps, sums, origin, options)
            grid = _skipping(grid, below, "below the table", origin, notes)
        grid = _skipping(grid, _rows_at(grid, [line for line in sums if sums[line]]), "subtotals", origin, notes)
        grid = _skipping(grid, _section_labels(grid, lone, gaps), "labels of sections", origin, notes)
        grid = _skipping(grid, _rows_at(grid, _unlabelled_totals(grid, origin)), "unlabelled totals", origin, notes)
    if grid.ragged:
        raise wrong_width(grid.ragged[0], grid.cells.width, origin)
    return grid


def _skipping(grid: Grid, rows: list[Row], what: str, origin: Origin, notes: Notes) -> Grid:
    for row in rows:
        label = row.label if _SUMMARY.fullmatch(row.label) else row.text
        notes.gather(f"Skipped {what}", f"{origin.row_word} {row.line} ({shown(label)})", SET_LINES)
    lines = {row.line for row in rows}
    grid = replace(grid, ragged=[record for record in grid.ragged if record.line not in lines])
    return _without(grid, _places(grid, lines))


def _places(grid: Grid, lines: Collection[int]) -> pl.Series:
    return grid.lines.is_in(list(lines)).arg_true() if lines else grid.lines.clear()


def _rows_at(grid: Grid, lines: Collection[int]) -> list[Row]:
    return [*map(Row, _records(grid, _places(grid, lines)))]


def _records(grid: Grid, rows: list[int] | pl.Series) -> list[TextRow]:
    texts = ([str(cell) if cell is not None else "" for cell in row] for row in grid.cells[rows].iter_rows())
    return [TextRow(line, cells) for line, cells in zip(grid.lines[rows], texts, strict=True)]


def _section_labels(grid: Grid, lone: list[int], gaps: set[int]) -> list[Row]:
    """Lone words that cannot be cases head sections, if the table opens with one or if all are set apart."""
    places = _places(grid, lone if gaps or lone[:1] == grid.lines[:1].to_list() else [])
    if not 0 < len(places) + len(grid.ragged) < grid.cells.height - len(places):
        return []
    data = _without(grid, places)
    ragged = [record for record in grid.ragged if is_blank(record.cells[1:])]
    first, last = data.lines[0], data.lines[-1]
    records = [record for record in sorted(_records(grid, places) + ragged) if record.line < last]
    body = Body(_records(data, list(range(0, data.cells.height, 1 + math.prod(data.cells.shape) // _SAMPLE))), ())
    labels = list(takewhile(lambda row: row.kinds[0] == "word" and not body.could_be_case(row), map(Row, records)))
    if len(labels) < len(records):
        return []
    later = [row.line for row in labels if row.line > first]
    opens = len(later) < len(labels)
    apart = bool(later) and gaps.issuperset(later) and 2 * len(gaps) < grid.cells.height
    if body.kinds.get(0) in VALUES or (ragged and apart):
        return labels if opens or apart else []
    # Among words, one such row may be an unusual name, and several may be cases that lack their values.
    whole = grid.cells.width > 2 and all(column.null_count() in (0, len(column)) for column in data.cells)
    spaced = len(labels) > 1 and min(np.diff([row.line for row in labels] + [grid.lines[-1] + 1])) > 2
    return labels if spaced and (apart or (opens and whole and grid.lines[-1] == last)) else []


def _notes_below(
    grid: Grid, most: int, gaps: set[int], sums: dict[int, bool], origin: Origin, options: ReadOptions
) -> list[Row]:
    """The rows from the first one that is plainly a note, if no data follow but those of a smaller table."""
    height, width = grid.cells.shape
    count = min(most, max(4, 10_000 // width))
    records = _records(grid, sorted({*range(min(count // 2, height)), *range(max(0, height - count), height)}))
    records = sorted([TextRow(0, grid.headings or [""]), *records, *grid.ragged])
    body = Body([TextRow(line, cells, line in gaps) for line, cells, _ in records], options.missing, width)
    rows = body.rows
    start = None
    for index in range(bisect([row.line for row in rows], grid.lines[max(0, height - count - 1)]), len(rows)):
        row = rows[index]
        closing = bool(start) or (row.line in sums and row.kinds.count("word") < 3 and not row.is_prose)
        total = sums.get(row.line) or _is_summary(row, body, closing=closing)
        if not total and body.opens_table(index):
            above = (grid.lines < row.line).sum()
            alike = min(8, 1 + above / 4) if len(row.cells) == width else 0  # rows that would fit this table too
            if len(rows) - index > max(4, above) or sum(map(body.is_plain, rows[index:])) > alike:
                raise two_tables(origin, row.line)
            start = start or index
            break
        if total or (start is None and _is_note(row, body)):
            start = start or index
        elif start and _continues(row, body):
            start = None
    below = rows[start:] if start else []
    long = sum(not row.is_prose for row in below) > 3
    if long and not (grid.headings and (body.has_values or body.categorical)) and is_list(body.core):
        raise two_tables(origin, below[0].line)  # what was taken for the table may be its settings
    return [] if all(body.could_be_case(row) and not row.is_prose for row in below) else below


def _is_note(row: Row, body: Body) -> bool:
    found = body.compare(row)
    odd = found.foreign + found.new
    if row.cells[0].startswith(("©", "* ", "†")) and len(row.filled) <= 2 and not found.known:
        return row.cells[0][0] == "©" or row.cells[0] in odd
    if found.is_data:
        return False
    prose = any(map(PROSE.search, odd)) or row.cells[0].startswith(("# ", "```"))
    if len(row.cells) != body.width:
        return prose or row.apart or (not found.values + found.unlike and (len(row.filled) == 1 or bool(found.foreign)))
    if len(row.filled) > 1 or "word" not in row.kinds[: min(body.kinds, default=0) + 1] or len(body.kinds) == 1:
        return row.apart and prose and bool(found.foreign)
    sentence = prose and (row.apart or bool(found.foreign) or bool(_SENTENCE.search(row.text)))
    return sentence or (bool(found.foreign) + row.apart + (body.width > 2) >= 2)


def _continues(row: Row, body: Body) -> bool:
    """Whether a row below a supposed note shows that the table goes on."""
    found = body.compare(row)
    if found.shared < 2 and (len(row.cells) != body.width or any(map(PROSE.search, found.foreign + found.new))):
        return False
    return found.is_data or (not body.has_values and body.is_wide(row) and not PROSE.search(row.text))


def _is_summary(row: Row, body: Body, *, closing: bool) -> bool:
    """Whether a row is a total or the like by its label and its place."""
    if len(row.cells) != body.width or not _SUMMARY.fullmatch(row.label) or row.label in body.compare(row).known:
        return False
    return closing or row.apart or row.label in body.compare(row).foreign or row.label.lower() == "grand total"


def _adding_up(grid: Grid) -> dict[int, bool]:
    """The lines with the sum or mean of their group or of all rows above, and whether that is beyond chance."""
    height = grid.cells.height
    is_sum, is_mean = (_labelled(grid, rf"(?i)\b(?:{words})\b") for words in (_SUM, _MEAN))
    marked = is_sum | is_mean
    marked[-1] |= height > 5 and grid.cells[-1, 0] is None
    rows = np.flatnonzero(marked)
    if not len(rows) or (len(rows) > 1000 and not _adding_up(_without(grid, pl.Series(range(rows[99], height))))):
        return {}
    is_sum, is_mean = is_sum[rows], is_mean[rows]
    filled, fitting, exact = np.zeros((3, len(rows)), int)
    evidence = 0.0
    for numbers in _numbers(grid, rows):
        own = numbers[rows]
        errors = _errors(numbers, marked, is_mean)
        fits = errors <= 1
        filled += np.isfinite(own)
        fitting += fits
        largest = np.fmax.reduce(numbers[~marked], initial=0)
        exact += (errors < 1e-6) & (own >= 100) & (own > largest)
        # A constant is its own mean, and single digits often add up by chance.
        telling = own[fits & (own != largest)]
        evidence += np.where(np.isin(telling, range(10)), 0.25, 1).sum()
    last = rows == height - 1
    sure = np.where(is_sum, fitting > 0, (fitting == filled) & (filled > 1)) & (evidence >= 1)
    if sure.sum() < max(2, len(rows) / 2):  # names or a category, unless one adds up throughout
        sure &= ~is_mean & (fitting == filled) & (last | (filled > 1)) & (len(rows) <= 2)
    sure |= last & ~is_sum & ~is_mean & (exact > 0)  # a total without a label, beside rates and averages
    enough = np.where(is_mean, 2 * fitting > filled, fitting > 0)
    possible = np.where(last, enough & (evidence > 0), fitting > 0)
    return dict(zip(grid.lines.gather(rows[possible]), sure[possible].tolist(), strict=True))


def _unlabelled_totals(grid: Grid, origin: Origin) -> list[int]:
    """The lines with a gap in one of the first columns, if they close groups and add them up. The last line is one."""
    height, columns, beyond = grid.cells.height, grid.cells.get_columns(), 0
    for column in columns[:3] if height > 5 else ():
        if column[-1] is not None or 3 * column.null_count() > height + 2:
            continue
        marked = column.is_null().to_numpy()
        rows = np.flatnonzero(marked)
        if len(rows) > 50 and not _unlabelled_totals(_without(grid, pl.Series(range(rows[49] + 1, height))), origin):
            continue  # the first groups spare a large file the parsing
        for numbers in _numbers(grid, rows):
            own, others = numbers[rows], numbers[~marked]
            sums = _errors(numbers, marked, np.zeros(len(rows), bool)) < 0.1
            sums |= (own == numbers[rows - 1]) & ~marked[rows - 1] & ((rows == 1) | marked[rows - 2])  # of one row
            if sums.all() and ((own >= 10) & (own != numbers[rows - 1])).sum() > 1:
                return grid.lines.gather(rows).to_list()
            # A ranking is often cut short, while its total counts the rows that are not shown.
            if len(rows) == 1 and others.min() > 0 and own[0] >= max(100, others.sum()) and column is columns[0]:
                if (np.diff(others) <= 0).all() and others[0] > others[-1]:
                    return [grid.lines[-1]]
                beyond += 1
        if beyond > 1 and height > 10:
            before, last = grid.lines.tail(2)
            raise NetlingError(
                f"{origin.at(last)} has no label, and numbers above the sums of all others. "
                f"If it is a total, use --data-lines=-{before}. If it is data, use --data-lines=-{last}."
            )
    return []


def _numbers(grid: Grid, rows: NDArray[np.intp]) -> Iterator[Array64]:
    """The first few columns in which the first or the last of these rows has a number."""
    kinds = zip(*(Row(record).kinds for record in _records(grid, rows[[0, -1]].tolist())), strict=True)
    for at in [at for at, pair in enumerate(kinds) if "number" in pair][:9]:
        text = grid.cells.to_series(at).cast(pl.String).str.strip_chars()
        yield max((parse_numbers(text, sign) for sign in ".,"), key=pl.Series.count).to_numpy()


def _errors(numbers: Array64, marked: NDArray[np.bool_], is_mean: NDArray[np.bool_]) -> Array64:
    """How far each marked number is from the sum or mean of its group, or of all rows above. Rounding explains 1."""
    rows = np.flatnonzero(marked)
    starts = np.maximum.accumulate(np.where(np.roll(marked, 1) & ~marked, np.arange(len(marked)), 0))[rows]
    counts = np.isfinite(numbers) & ~marked
    with np.errstate(all="ignore"):
        above = np.pad(np.cumsum([np.where(counts, numbers, 0), counts], axis=1), [(0, 0), (1, 0)])
        total, count = np.stack([above[:, rows], above[:, rows] - above[:, starts]], axis=1)
        wanted = np.where(is_mean, total / count, total)
        # Every year or latitude is within a percent of their mean, so a mean is judged by their spread.
        spread = np.minimum(numbers[counts].std() if counts.any() else 0, 10 + abs(wanted))
        rounding = np.where(is_mean, 0.05 * spread + 1e-9 * abs(wanted), 5e-3 * abs(wanted))
        errors = abs(numbers[rows] - wanted) / rounding
    return np.asarray(np.fmin.reduce(np.where((wanted != 0) & (count > 1), errors, np.inf)))


def _labelled(grid: Grid, words: str) -> NDArray[np.bool_]:
    """Which rows have the words in one of their first cells. Only a column with such rows near an end is searched."""
    found = np.zeros(grid.cells.height, bool)
    for column in grid.cells.get_columns()[:3]:
        if column.dtype == pl.String and pl.concat([column[:50], column[-50:]]).str.contains(words).any():
            found |= column.str.contains(words).fill_null(False).to_numpy()
    return found


def _is_empty(column: pl.Series) -> pl.Series:
    return column.str.contains(_NOTHING).fill_null(True) if column.dtype == pl.String else column.is_null()


def _without(grid: Grid, rows: pl.Series) -> Grid:
    if rows.is_empty():
        return grid
    keep = pl.repeat(True, grid.cells.height, eager=True).scatter(rows.sort(), False)
    before = grid.reread
    reread = (lambda: before().filter(keep)) if before else None
    return replace(grid, cells=grid.cells.filter(keep), lines=grid.lines.filter(keep), reread=reread)
