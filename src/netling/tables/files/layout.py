"""What stands above a table's body: titles, perhaps names on one or more rows, then units and the like."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise, takewhile

from netling.core.words import counted, shown
from netling.errors import NetlingError
from netling.tables.columns.cells import Origin
from netling.tables.columns.marks import AMONG_WORDS
from netling.tables.columns.names import name_key
from netling.tables.columns.notes import Notes
from netling.tables.columns.schema import Schema
from netling.tables.files.body import PROSE, VALUES, Body, Row
from netling.tables.files.grid import REMARKS, SET_LINES, Extent, TextRow, is_blank, is_comment, no_data, two_tables
from netling.tables.files.headings import confirmed, is_heading
from netling.tables.files.options import ReadOptions
from netling.tables.files.source import check_shape

_YEAR = re.compile(r"(?:19|20)\d\d")
_TYPE = re.compile(
    r"(?i)[(\[].*[)\]]|\W*|\d+[sdn]|units?|text|string|class|continuous|discrete|numeric|double|(?:float|int)\d*"
)
_UNIT = re.compile(
    rf"{_TYPE.pattern}|(?:°|deg ?)\w?|[kmcµ]?[gmsvwn]|[hk]pa|pp[mb]|\w{{1,4}}/\w{{1,3}}|1[ ,.]?000 \D+|count"
    r"|years?|days?|h|min|sec|mmhg|m?bar|psi|rpm|[km]?(?:hz|wh?|l)|volts?|db|lux|usd|eur|percent"
)
_FULL_MARKS = re.compile(r"(?i)points possible|possible points|max(?:\.|imum)? (?:points|marks?|score)|out of")


def find_layout(
    head: list[TextRow], origin: Origin, options: ReadOptions, expected: Schema | None, notes: Notes
) -> Extent:
    first_line = options.first_line
    data = [record for record in head if record.line >= (first_line or 0)]
    if not data:
        after = f" after --skip-rows {options.skip_rows}" if options.skip_rows else ""
        after = " at the lines given" if first_line or options.header_line else after
        raise NetlingError(f"{origin.name} has no rows{after}. Save or export the table again.")
    check_shape(0, max(len(record.cells) for record in head), origin.name)
    body = Body(data, options.missing + (expected.missing if expected else ()))
    rows = [Row(record) for record in head[: -len(data)]] + body.rows
    top, header = _find_top(rows, len(head) - len(data), body, origin, options, expected)
    end, headings = top, None
    if header:
        if expected and len(rows[top].cells) == body.width:
            body.expect(rows[top].cells, expected)
        end = len(head) - len(data) if first_line else top + 1
        while not first_line and end + 1 < len(rows):
            row, names = rows[end], rows[top]
            confirm = partial(confirmed, row, names, body, origin, options)
            if not (
                _describes(row, names, rows[end + 1], body, confirm) or is_heading(row, names, body, origin, options)
            ):
                break
            end += 1
        above = [rows[at - 1] for at in takewhile(lambda at: not rows[at].apart, range(top, max(0, top - 3), -1))]
        headings = _headings(rows[top], rows[end:], body, origin)
        headings = _joined(headings, rows[top], above + rows[top + 1 : end], origin, notes)
    elif options.header is None:
        where = f"{origin.row_word} {rows[top].line}"
        notes.add(f"There is no header: {where} looks like data. If it names the columns, use --header.")
    for row in rows[:top]:
        notes.gather("Skipped above the table", f"{origin.row_word} {row.line} ({shown(row.text)})", SET_LINES)
    for row in rows[top + 1 : end]:
        notes.add(f"Skipped {origin.row_word} {row.line}, which gives units or descriptions: {shown(row.text)}.")
    if end == len(rows):
        raise no_data(origin.name)
    descriptions = [row.written for row in rows[top + 1 : end]]
    return Extent(headings, rows[end].line, len(headings) if headings else body.width, descriptions)


def _find_top(
    rows: list[Row], first: int, body: Body, origin: Origin, options: ReadOptions, expected: Schema | None
) -> tuple[int, bool]:
    """The table's first row, and whether it has the names. The data are known not to begin above `first`."""
    if options.header_line:
        if rows[0].line != options.header_line:
            raise NetlingError(f"{origin.at(options.header_line)} has no names. Correct --header-line.")
        return 0, True
    searched = rows[:first] if options.first_line else rows if options.skip_rows is None else rows[:1]
    if expected and options.header is not False and (named := _row_of_names(searched, expected)) is not None:
        return named, True
    if options.skip_rows is None and not options.first_line:
        first = _first_data(body, origin)
    candidates: list[int] = []
    for index in reversed(range(0 if options.header is False and options.first_line else first)):
        if _could_name(rows[index], body, first - index):
            candidates.insert(0, index)
        elif candidates and body.is_plain(rows[index]):
            break  # the end of another table
    top = max(candidates, key=lambda index: _merit(rows, index, candidates, body, origin), default=first)
    if options.first_line:
        return top, bool(candidates)
    header = _is_header(rows[top], body, origin, expected) if options.header is None else options.header
    if header or options.skip_rows is not None:
        return top, header
    return _with_odd_data(top if len(rows[top].cells) == body.width else first, body), False


def _with_odd_data(top: int, body: Body) -> int:
    """Without a header, nearly empty or damaged rows on top are data too."""
    for index in reversed(range(top)):
        row = body.rows[index]
        found = body.compare(row)
        whole = len(row.cells) == body.width
        detail = body.is_detail(row) and (not whole or not found.values or row.label.endswith(":"))
        if detail or (not (found.is_data and len(row.cells) > 1) and (found.foreign or not whole)):
            break
        if found.is_data or row.filled != row.cells[:1] or not row.kinds[0]:  # or else it may be a title
            top = index
    return top


def _first_data(body: Body, origin: Origin) -> int:
    """The first row that is plainly data, in the largest table."""
    rows = body.rows
    data = [index for index, row in enumerate(rows) if body.is_plain(row) and (body.has_values or body.categorical)]
    data = [index for index in data[:3] if not _counts_off(rows[index], body)] + data[3:]
    if not data:
        whole = (at for at, row in enumerate(rows) if len(row.cells) == body.width and body.is_wide(row))
        return next((index for index in whole if not body.is_detail(rows[index])), 0)
    tables = [[data[0]]]
    for count, (before, index) in enumerate(pairwise(data)):
        # One word is enough below a few details of the export that only look like data.
        if any(body.opens_table(between, 1 if count < 2 else 2) for between in range(before + 1, index)):
            tables.append([])
        tables[-1].append(index)
    largest = max(reversed(tables), key=len)
    other = [index for index in range(largest[0]) if rows[index].kinds[0] in VALUES]  # of any width
    large = len(other) > max(5, len(largest) / 2) and any(map(body.opens_table, range(other[-1], largest[0])))
    if large or data.index(largest[0]) > 3:
        raise two_tables(origin, rows[largest[0]].line)
    return largest[0]


def _could_name(row: Row, body: Body, distance: int) -> bool:
    # Names may stand in one of the last comments, as `# x y` or `#x,y`.
    fitting = distance <= 3 and body.width in (len(row.cells), len(row.cells) - row.cells.count("#"))
    if (is_comment(row.cells) and not fitting) or not body.is_wide(row) or body.is_detail(row):
        return False
    return _heads_values(row, body) or not body.compare(row).is_data


def _heads_values(row: Row, body: Body) -> bool:
    """Whether a row has something above numbers or dates that is not one of them."""
    found = body.compare(row)
    return bool(found.foreign or found.unlike) or _counts_off(row, body)


def _merit(rows: list[Row], index: int, candidates: list[int], body: Body, origin: Origin) -> tuple[float, ...]:
    """Names fit the body's width, fill it and differ. Of equal rows, the lower ones describe the upper."""
    row = rows[index]
    found = body.compare(row)
    extra = [cell for cell in row.cells[body.width :] if cell.strip(",;") and not REMARKS.fullmatch(cell)]
    fits = len(row.cells) >= body.width and len(extra) <= (row.cells[0] == "#")
    below_comments = not is_comment(row.cells) and all(is_comment(rows[at].cells) for at in candidates if at < index)
    share = sum(bool(_UNIT.fullmatch(cell)) for cell in row.filled) / max(1, len(row.filled))
    units = index > candidates[0] and share >= (1 if below_comments else 1 / 3)  # `n` and `v` are names too
    units |= index - 1 in candidates and len(rows[index - 1].filled) > 2 and _completes(row, rows[index - 1], body)
    values = [] if _counts_off(row, body) else found.values
    names = [cell for cell in row.cells[: body.width] if cell not in values and cell not in AMONG_WORDS]
    count = len(names) + len(set(names)) + 2 * (not row.cells[0]) if body.width > 1 else 1
    sentence = is_comment(row.cells) or any(cell.startswith(" ") for cell in row.written[1:2])
    rival = max((at for at in candidates if _heads_values(rows[at], body)), default=0)
    unbroken = not any(body.compare(other).values for other in rows[index + 1 : rival])
    far = index > candidates[0] + 1
    set_apart = row.apart and (far or len(found.foreign) > 1 or (body.width == 1 and body.has_values))
    # A title can have as many words as the table has columns, and details come in pairs.
    paired = body.width == len(found.foreign) == 2 and far and row.key != rows[index - 1].key
    lower = bool(found.foreign) if origin.separator == " " else paired and not any(map(PROSE.search, row.cells))
    return fits, not units, count, not sentence, unbroken, set_apart, index if lower else 0


def _row_of_names(rows: list[Row], expected: Schema) -> int | None:
    """The first row that has most of the model's column names."""
    keys = {name_key(name) for name in expected.names}
    needed = len(keys) // 2 + 1
    if all(key.isdigit() for key in keys):
        keys = {name_key(name) for name in expected.order}  # numbers as names could be chance values
        needed = max(1, len(keys) - len(expected.targets))
    return next((at for at, row in enumerate(rows) if len(keys.intersection(map(name_key, row.cells))) >= needed), None)


def _is_header(row: Row, body: Body, origin: Origin, expected: Schema | None) -> bool:
    found = body.compare(row)
    if (found.foreign and len(found.foreign) >= len(found.values)) or _counts_off(row, body):
        return True
    if found.foreign:
        raise NetlingError(
            f"{origin.at(row.line)} could be a header or data: it has numbers, but also {shown(found.foreign[0])} in "
            "a column of numbers. Use --header or --no-header."
        )
    if found.values or found.unlike:
        return not found.values and len(found.unlike) > 1
    if body.has_values and AMONG_WORDS.intersection(row.filled):
        return False
    # Only text is left to judge by: a category comes again in its column, and a name does not.
    if expected is not None:
        labels = {label for column in expected.columns for label in column.labels}
        if not expected.header or 2 * sum(cell in labels for cell in row.filled) >= len(row.filled):
            return False
    below = [other.cells for other in body.rows if other.line > row.line and other.key != row.key]
    again = sum(any(cells[at : at + 1] == [cell] for cells in below) for at, cell in enumerate(row.cells) if cell)
    return 2 * again < len(row.filled)


def _counts_off(row: Row, body: Body) -> bool:
    """Whether a row counts its columns off, as years, wavelengths or a frame's 0, 1, 2 do."""
    found = body.compare(row)
    steps = _steps(found.values)
    if found.known or not steps or min(steps) <= 0 <= max(steps):
        return False
    below = [body.compare(other).values for other in body.core[-4:] if other.line > row.line]
    if all(map(_YEAR.fullmatch, found.values)) and (len(steps) > 1 or steps[0] > 0 or steps[0] == -1):
        return any(not _YEAR.fullmatch(value) for values in below for value in values)
    if all(map(_evenly_rising, below)):
        return False
    whole = row.kinds[0] == "word" and len(steps) > 2 and all(map(str.isdigit, found.values))
    if whole and all("." in value for values in below for value in values):
        return True
    if not _evenly_rising(found.values):
        return False
    hinted = (bool(found.foreign) or not row.cells[0]) and (len(found.values) > 2 or found.values == ["0", "1"])
    return hinted or len(found.values) >= 6 or (found.values[:3] == ["0", "1", "2"] and "." in "".join(below[0][:2]))


def _steps(values: list[str]) -> list[float]:
    plain = all(re.fullmatch(r"\d{1,9}(?:\.\d+)?", value) for value in values)
    return [float(after) - float(before) for before, after in pairwise(values)] if plain else []


def _evenly_rising(values: list[str]) -> bool:
    steps = _steps(values)
    return bool(steps) and 0 < max(steps) < 1.5 * min(steps)


def _describes(row: Row, names: Row, below: Row, body: Body, confirm: Callable[[], bool]) -> bool:
    """Whether a row below the names has units, types, numbering or questions, and nothing that could be data."""
    found = body.compare(row)
    numbers = [cell.strip("()[]") for cell in row.filled]
    if len(numbers) > 2 and numbers == [str(number + 1) for number in range(len(numbers))]:
        fractions = len(numbers) > 4 and all("." in other.text for other in body.core if other is not row)
        return numbers != row.filled or fractions or (len(found.values) < len(numbers) and not found.known)
    if not any(row.kinds):
        return body.width > 1 and bool(re.fullmatch(r"[-–=_ ]+", row.text))
    label = row.cells[0]
    odd = found.foreign + found.new
    if _completes(row, names, body) or (_FULL_MARKS.fullmatch(label) and row.values and label not in found.known):
        return True
    if row.key in (below.key, body.rows[0].key) or 2 * len(found.known) > len(odd):
        return False
    if _comes_again(row, body):
        return False
    asks = any(cell.endswith(("?", ":", "}")) for cell in odd)
    heads = asks or is_comment(row.cells) or (len(label) != 1 and _TYPE.fullmatch(label))
    if body.has_values and not found.foreign + found.unlike and not heads:
        return False  # a case whose numbers are all missing
    if all(map((_UNIT if body.has_values else _TYPE).fullmatch, row.filled)) and odd + found.unlike:
        return True
    phrases = any(re.search(r"\w\S? \w", other.key) for other in body.core[-5:] if other.line > row.line)
    if phrases and not body.has_values and not body.categorical and len(row.cells) == body.width:
        return False  # nothing tells a question from a case
    if found.values or (row.filled == [label] and body.width > 1 and not heads):
        return False  # data, or the label of a first section
    # What stands in a column of text makes the row a case with bad cells, unless it is plainly a heading too.
    texts = [cell for at, cell in enumerate(row.cells) if body.kinds.get(at) == "word" and not _TYPE.fullmatch(cell)]
    if len(row.cells) != body.width or not texts:  # one word throughout is a logger's fault
        return is_comment(row.cells) or (bool(found.foreign) and row.cells.count(label) < body.width)
    worded = all(cell in found.new and (PROSE.search(cell) or not label) for cell in texts)
    key = name_key(names.label)
    echoes = len(names.label) > 2 and key in name_key(label) and key not in name_key(body.core[-1].label)
    units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in found.foreign) > len(found.foreign)
    if len(odd) < 2 or not ((heads and label) or asks or worded or echoes or units or label in found.foreign[:-2]):
        return False
    return body.has_values or is_comment(row.cells) or confirm()  # among words alone, a case can be worded so too


def _comes_again(row: Row, body: Body) -> bool:
    """Whether a row further down has all of this row's cells and others too, as where `U` is a class beside 1 and 2."""
    filled = {(at, cell) for at, cell in enumerate(row.cells) if cell}
    later = (other for other in body.rows if other.line > row.line and other.key != row.key)
    return any(filled.issubset(enumerate(other.cells)) for other in later)


def _completes(row: Row, names: Row, body: Body) -> bool:
    """Whether a row has the names that are lacking above it, as a survey's answers below its questions."""
    unnamed = {kind for at, kind in enumerate(row.kinds) if at in body.kinds and names.cells[at : at + 1] == [""]}
    return body.has_values and unnamed == {"word"} and not row.cells[0] and not row.values


def _headings(names: Row, below: list[Row], body: Body, origin: Origin) -> list[str]:
    """The header's cells, one for each cell of a row of data."""
    cells = names.written
    if len(cells) > body.width and cells[0] == "#" and origin.separator == " ":
        cells = cells[1:]
    if len(cells) >= body.width:
        return cells[: body.width] if is_blank(cells[body.width :]) else cells
    if all(is_blank(row.cells[len(cells) :]) for row in body.core):
        return cells + [""] * (body.width - len(cells))
    first = [row.cells[0] for row in below if len(row.cells) == body.width]
    counts = first == [str(number) for number in range(1, len(first) + 1)]
    if len(cells) == body.width - 1 and len(set(first)) == len(first) > 2 and (counts or body.kinds.get(0) == "word"):
        return ["", *cells]  # R writes no heading above its row names
    raise NetlingError(
        f"{origin.at(body.core[0].line)} has {body.width} cells, but the header on line {names.line} has "
        f"{counted(len(cells), 'name')}. Name every column, or set --separator, --header-line or --no-header."
    )


def _joined(headings: list[str], names: Row, others: list[Row], origin: Origin, notes: Notes) -> list[str]:
    """Tell names that repeat or are lacking apart by the rows next to them."""
    for row in others:
        if len(row.cells) != len(headings) or len(set(row.filled)) < 2:
            continue
        # An upper name stands only above the first column of its group.
        upper, lower = (row.cells, headings) if row.line < names.line else (headings, row.cells)
        groups = accumulate(upper, lambda left, cell: str(cell.strip() or left))
        counts = Counter(heading.strip() for heading in headings if heading.strip())
        repeats = counts.total() > len(counts)
        joined = list(headings)
        for position, (group, own) in enumerate(zip(groups, lower, strict=True)):
            heading = headings[position].strip()
            opens = row.line > names.line and headings[position + 1 : position + 2] == [""] and lower[position + 1]
            if counts[heading] > 1 or opens or (not heading and row.cells[position] and (position or repeats)):
                joined[position] = " ".join(dict.fromkeys([group.strip(), own.strip()])).strip()
        if len(set(joined)) > len(set(headings)) or joined.count("") < headings.count(""):
            headings = joined
            notes.add(f"Completed the names that repeat or are lacking from {origin.row_word} {row.line}.")
    return headings
