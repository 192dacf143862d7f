"""Further rows of headings above columns of text, where only the rows below can tell them from a case."""

import math
from collections import Counter
from collections.abc import Sequence

from netling.core.words import shown
from netling.errors import NetlingError
from netling.tables.columns.cells import Origin
from netling.tables.columns.names import name_key
from netling.tables.files.body import Body, Row
from netling.tables.files.options import ReadOptions

_FURTHER = 2  # rows that may be headings too, and so are no example of the data
_FEW = 12  # labels of a model's column, each of which can be taken to repeat
# The chance that a case stands out as much: in one cell, and in the whole row.
_RARE, _DOUBTFUL = 1 / 4, 1e-2
_ASKING = ("?", ":", "}")  # a survey's export closes its ids with a brace


def is_heading(row: Row, names: Row, body: Body, origin: Origin, options: ReadOptions) -> bool:
    """Whether a row is unlike all below it, beyond chance. One that could be an unusual case is refused."""
    return _stands_out(row, names, body) and confirmed(row, names, body, origin, options)


def confirmed(row: Row, names: Row, body: Body, origin: Origin, options: ReadOptions) -> bool:
    """Only questions prove headings: one odd case can be new in every column, and `Other region` spells a name out."""
    below = _cases_below(row, names, body)[_FURTHER:]
    unasked = (at for at in range(body.width) if not any(other.cells[at].endswith(_ASKING) for other in below))
    questions = {row.cells[at] for at in unasked if row.cells[at].endswith(_ASKING)}
    if len(questions) > 2 or (len(questions) == body.width == 2 and body.categorical):
        return True
    following = next(other.line for other in body.rows if other.line > row.line)
    rest = f"-{options.last_line or ''}"
    raise NetlingError(
        f"{origin.at(row.line)} could be a second row of headings, since no row below is like it: {shown(row.text)}. "
        f"If it is, use --data-lines={following}{rest}. If it is data, use --data-lines={row.line}{rest}."
    )


def _stands_out(row: Row, names: Row, body: Body) -> bool:
    if not len(row.cells) == len(names.cells) == body.width or body.compare(row).values:
        return False
    below = _cases_below(row, names, body)
    words = [at for at, kind in enumerate(row.kinds) if kind == "word" and _has_text(below, at)]
    known = [at for at in words if _is_known(row.cells[at], at, below, body)]
    if 6 * len(known) > len(words):
        return False
    below = below[_FURTHER if len(below) > 12 else 0 :]
    columns = {at: [other.cells[at] for other in below] for at in words if at not in known}
    rare = {at: _novelty(cells, body.labels.get(at, ())) for at, cells in columns.items()}
    answers = {cell for other in below for cell in other.cells}  # columns of yes and no share their words
    rare = {at: chance for at, chance in rare.items() if chance <= _RARE and row.cells[at] not in answers}
    worded = {at: _wording(row.cells[at], names.cells[at], cells) for at, cells in columns.items()}
    hints = [chance for chance in worded.values() if chance <= _RARE]
    # One clerk writes a whole row in capitals, so that counts once.
    cased = min((_casing(row.cells[at], cells) for at, cells in columns.items()), default=1)
    signs = [*rare.values(), *hints, *([cased] if cased <= _RARE else [])]
    if (len(signs) < 3 and len(hints) < 2) or math.prod(signs) > _DOUBTFUL:
        return False
    return len(hints) > 1 or len(rare) < 2 or not _has_loner([columns[at] for at in rare])


def _cases_below(row: Row, names: Row, body: Body) -> list[Row]:
    """Without notes, and without the headings that come again where several exports were joined."""
    below = [other for other in body.rows if other.line > row.line]
    depth = row.line - names.line
    again = {other.line + down for other in below if other.key == names.key for down in range(depth + 1)}
    whole = (other for other in below if len(other.cells) == body.width and len(other.filled) > (body.width > 1))
    return [other for other in whole if other.line not in again]


def _has_text(rows: list[Row], position: int) -> bool:
    """A word among nothing but numbers is refused later, with the remedies for a bad cell."""
    return any(row.kinds[position] in ("word", "value") for row in rows)


def _is_known(cell: str, position: int, rows: list[Row], body: Body) -> bool:
    others = (*body.labels.get(position, ()), *(row.cells[position] for row in rows))
    return cell.casefold() in map(str.casefold, others)


def _novelty(cells: list[str], labels: Sequence[str]) -> float:
    """The chance that a case brings a new value: about the share of values that stand only once (Good and Turing)."""
    counts = Counter(filter(None, [*cells, *(2 * [*labels] if len(labels) <= _FEW else [])]))
    return (1 + [*counts.values()].count(1)) / (1 + counts.total())


def _wording(cell: str, name: str, cells: list[str]) -> float:
    """The chance that a case asks a question or spells its column's name out, if this cell does. Otherwise 1."""
    key = name_key(name)

    def heads(text: str) -> bool:
        return text.endswith(("?", ":")) or (len(key) > 2 and key in name_key(text))

    return _share([heads(text) for text in cells if text]) if heads(cell) else 1


def _casing(cell: str, cells: list[str]) -> float:
    """The chance that a case has capitals where this cell has them, if no other does. Otherwise 1."""
    style = cell.isupper(), cell[0].isupper()
    alike = [(text.isupper(), text[0].isupper()) == style for text in cells if text]
    return 1 if any(alike) else _share(alike)


def _share(alike: list[bool]) -> float:
    return (1 + sum(alike)) / (1 + len(alike))


def _has_loner(columns: list[list[str]]) -> bool:
    """Whether another row too has a value of its own in most of these columns."""
    counts = [*map(Counter, columns)]
    own = ([count[cell] == 1 for cell in cells] for count, cells in zip(counts, columns, strict=True))
    return any(4 * sum(flags) > 3 * len(flags) for flags in zip(*own, strict=True))
