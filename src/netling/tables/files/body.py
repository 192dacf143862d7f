"""The body of a table: the rows that agree in their number of cells and in each column's kind.

Every other row of a file is judged by how its cells compare with the body's.
"""

import re
from collections import Counter, defaultdict
from functools import cached_property, lru_cache
from itertools import compress
from operator import eq
from typing import NamedTuple

from netling.tables.columns.marks import AMONG_VALUES, PADDING
from netling.tables.columns.names import name_key
from netling.tables.columns.schema import Schema
from netling.tables.files.grid import TextRow, is_comment

PROSE = re.compile(r"[^\W\d]{2},? [^\W\d]+,? [^\W\d]{2}|\w: |^[©*†{]|^\(?\d\) ")
_KIND = re.compile(
    r"(?i)(?P<number>[-+−($€£¥<>~.,\s]*(?:\d[\d.,'\s]*(?:e[-+]?\d+)?[%)$€]?|inf)$)"
    r"|(?P<value>[-+−($€£¥<>~.,\s]*\d(?!\d*(?:st|nd|rd|th|_|\) )|.*[a-z]{4} [a-z]{4})|[a-z]{3,9}\.? \d\d?, \d{4})"
    r"|(?P<word>.*?[^\s,;:_=.\x1a-])"
)
VALUES = ("number", "value")  # a value is a date, a time, or a number with letters


class Row:
    def __init__(self, record: TextRow, marks: frozenset[str]) -> None:
        self.line, self.written, self.apart = record
        self.cells = [cell.strip(PADDING) for cell in record.cells]
        self.filled = [cell for cell in self.cells if cell.strip(",;")]
        self.kinds = [_kind(cell[:100], marks) for cell in self.cells]
        self.key = "\0".join(self.cells)

    @property
    def text(self) -> str:
        return " ".join(" ".join(self.filled).split())


@lru_cache(maxsize=4096)
def _kind(cell: str, marks: frozenset[str]) -> str | None:
    match = None if cell.lower() in marks else _KIND.match(cell)
    return match.lastgroup if match else None


class Evidence(NamedTuple):
    """A row's cells, sorted by what they say about it."""

    values: list[str]
    """Numbers and dates in columns of their own kind."""
    known: list[str]
    """Words that other rows have in the same column."""
    foreign: list[str]
    """Other words in columns of numbers and dates."""
    unlike: list[str]
    """Values of another kind than their column's, such as `400nm` above bare numbers."""
    new: list[str]
    """Words that a column of a few repeating categories has nowhere else, and sentences among single words."""

    @property
    def shared(self) -> int:
        """How many cells agree with the body."""
        return len(self.values) + len(self.known)

    @property
    def is_data(self) -> bool:
        return self.shared > len(self.foreign)


class Body:
    def __init__(self, records: list[TextRow], missing: tuple[str, ...], width: int | None = None) -> None:
        marks = AMONG_VALUES | {mark.lower() for mark in missing if not re.search(r"\d", mark)}
        self.rows = [Row(record, marks) for record in records]
        if 2 * sum(row.apart for row in self.rows) > len(self.rows) + 2:  # in a double-spaced file
            for row in self.rows:
                row.apart = False
        weights: dict[int, dict[Row, float]] = defaultdict(dict)
        for index, row in enumerate(self.rows):
            weights[len(row.cells)][row] = _weight(row, self.rows[max(0, index - 1) : index + 2])
        self.width = width or max(weights, key=lambda width: (sum(weights[width].values()), width))
        self.core = _heavier(weights[self.width])
        self._labels: dict[int, tuple[str, ...]] = {}  # the categories that a model knows
        self._compared: dict[Row, Evidence] = {}

    def expect(self, names: list[str], schema: Schema) -> None:
        """A file for prediction can be too short to show its kinds, but the model knows them."""
        self._compared.clear()
        columns = {name_key(column.name): column for column in schema.columns}
        for position, name in enumerate(names):
            if column := columns.get(name_key(name)):
                self._labels[position] = column.labels
                if column.kind == "text" or self.kinds.get(position) not in VALUES:
                    self.kinds[position] = "word" if column.kind == "text" else "number"

    @cached_property
    def kinds(self) -> dict[int, str]:
        """The kind of each column that has cells. Headings can be among the core, so a tie goes to the values."""
        kinds = {}
        for position, column in enumerate(zip(*(row.kinds for row in self.core), strict=True)):
            if values := [kind for kind in reversed(column) if kind in VALUES]:
                kinds[position] = Counter(values).most_common(1)[0][0]
            if column.count("word") > len(values):
                kinds[position] = "word"
        return kinds

    def is_typical(self, row: Row) -> bool:
        """Whether each cell is of its column's kind. That spares most rows a closer look."""
        return len(row.filled) > 2 and row.kinds == self._typical

    @cached_property
    def _typical(self) -> list[str | None] | None:
        return [self.kinds.get(position) for position in range(self.width)] if self.has_values else None

    @property
    def has_values(self) -> bool:
        return any(kind in VALUES for kind in self.kinds.values())

    @cached_property
    def _texts(self) -> dict[int, dict[str, list[str]]]:
        """For each column, the rows in which each of its texts stands."""
        texts: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        valued = [position for position, kind in self.kinds.items() if kind in VALUES]
        for row in self.rows:
            if len(row.cells) == self.width and (not valued or any(row.kinds[at] in VALUES for at in valued)):
                for position, kind in enumerate(row.kinds):
                    if kind == "word" or (kind and self.kinds.get(position) == "word"):
                        texts[position][row.cells[position]].append(row.key)
        return texts

    @cached_property
    def categorical(self) -> set[int]:
        counts = {position: Counter(map(len, texts.values())) for position, texts in self._texts.items()}
        return {at for at, count in counts.items() if sum(n * count[n] for n in count) >= 6 + 2 * count[1]}

    @cached_property
    def _with_prose(self) -> set[int]:
        sample = self.core[len(self.core) // 2 :]
        counts = Counter(at for row in sample for at, cell in enumerate(row.cells) if PROSE.search(cell))
        return {position for position, count in counts.items() if count > 1}

    def compare(self, row: Row) -> Evidence:
        if row in self._compared:
            return self._compared[row]
        found = self._compared[row] = Evidence([], [], [], [], [])
        for position, (cell, kind) in enumerate(zip(row.cells, row.kinds, strict=True)):
            column = self.kinds.get(position)
            if not kind or not column:
                continue
            if kind in VALUES and column in VALUES:
                (found.values if kind == column else found.unlike).append(cell)
            elif cell in self._labels.get(position, ()) or self._recurs(row, self._texts[position].get(cell, [])):
                found.known.append(cell)
            elif column in VALUES:
                found.foreign.append(cell)
            elif position in self.categorical or (PROSE.search(cell) and position not in self._with_prose):
                found.new.append(cell)
        return found

    def _recurs(self, row: Row, keys: list[str]) -> bool:
        """Copies of the first row may be repeats of the header, and prove nothing."""
        return any(key != row.key for key in keys) or (len(keys) > 1 and row.key != self.rows[0].key)

    def is_wide(self, row: Row) -> bool:
        """Whether a row fills enough columns to be more than a title or a note."""
        filled = [bool(row.cells[position]) for position in self.kinds if position < len(row.cells)]
        stub = len(row.cells) == self.width and any(filled) and filled == sorted(filled)  # the first go unnamed
        return stub or 2 * len(row.filled) > len(self.kinds)

    def is_detail(self, row: Row) -> bool:
        """Whether a row is a comment, or a label and its value such as `Exported,2024-05-01`."""
        found = self.compare(row)
        if len(row.filled) != 2 or row.kinds[0] != "word" or found.known:
            return is_comment(row.cells) and not found.values and len(found.foreign) < 2
        narrow = len(row.cells) < self.width or len(self.kinds) > 2
        dated = row.kinds[1] == "value" and bool(found.foreign or not found.values)
        return row.cells[0].endswith(":") or dated or (narrow and row.kinds[1] in VALUES)

    def is_plain(self, row: Row) -> bool:
        """Whether a row is data beyond doubt."""
        if self.is_typical(row):
            return True
        found = self.compare(row)
        plain = len(row.cells) == self.width and found.is_data and not found.foreign
        return plain and self.is_wide(row) and not self.is_detail(row)

    def opens_table(self, index: int, words: int = 2) -> bool:
        """Whether a row has new names and is set apart. Straight below data, it would be a bad row."""
        row = self.rows[index]
        if self.is_typical(row) or len(row.filled) < 2 or self.compare(row).shared:
            return False
        if any(row.key == other.key for other in self.rows[:index]):
            return False
        if not row.apart and self.compare(self.rows[index - 1]).shared:
            return False
        if len(row.cells) == self.width:
            return len(set(self.compare(row).foreign)) >= words
        return [len(below.cells) for below in self.rows[index + 1 : index + 2]] == [len(row.cells)]


def _weight(row: Row, around: list[Row]) -> float:
    """How much a row looks like data: by the cells whose kind a neighbour shares, and by its values."""
    neighbours = [other.kinds for other in around if other is not row and len(other.kinds) == len(row.kinds)]
    if row.kinds in neighbours:
        shared = [len(row.kinds) - row.kinds.count(None)]
    else:
        shared = [sum(compress(map(eq, row.kinds, kinds), row.kinds)) for kinds in neighbours]
    weight = max(shared, default=0) + sum(map(row.kinds.count, VALUES)) + 0.1
    if is_comment(row.cells):
        return weight / 1000
    return weight / 10 if len(row.cells) == 1 and row.kinds != ["number"] else weight


def _heavier(weights: dict[Row, float]) -> list[Row]:
    """The rows that come near the typical weight, where the heavy ones have more say in what is typical."""
    rest = sum(weight**2 for weight in weights.values()) / 2
    for typical in sorted(weights.values(), reverse=True):
        rest -= typical**2
        if rest <= 0:
            return [row for row, weight in weights.items() if weight > 0.6 * typical]
    return []
