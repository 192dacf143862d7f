"""The body of a table: the rows that agree in their number of cells and in each column's kind.

Every other row of a file is judged by how its cells compare with the body's.
"""

import re
from collections import Counter, defaultdict
from functools import cached_property, lru_cache
from itertools import compress, groupby, pairwise
from operator import eq
from typing import NamedTuple

from netling.tables.columns.marks import AMONG_VALUES, FLAG, PADDING
from netling.tables.columns.names import name_key
from netling.tables.columns.schema import Schema
from netling.tables.files.grid import TextRow, is_comment

PROSE = re.compile(r"[^\W\d]{2},? [^\W\d]+,? [^\W\d]{2}|\w: |^[©*†{]|^\(?\d\) ")
_PHRASE = re.compile(rf"{PROSE.pattern}| [a-z]+[.?!]$")
_SHORT_PHRASE = re.compile(rf"{_PHRASE.pattern}| [a-z]| .* ")  # and not `New York`
_KIND = re.compile(
    rf"(?i):{FLAG}|(?P<number>[-+−($€£¥<>~.,\s]*(?:\d[\d.,'\s]*(?:e[-+]?\d+)?[%)$€]?|inf)(?:$|{FLAG}))"
    r"|(?P<value>(?!\(\d+ \w+\)|\d+\W? (?=\D{7,}$)\S+ )"  # a count of rows, or a sentence that opens with a number
    r"[-+−($€£¥<>~.,\s]*\d(?!\d*(?:st|nd|rd|th|_|\) )|.*[a-z]{4} [a-z]+ ?[a-z]{3})"
    r"|[a-z]{3,9}\.? \d\d?, \d{4})"
    r"|(?P<word>.*?[^\s,;:_=.\x1a-])"
)
VALUES = ("number", "value")  # a value is a date, a time, or a number with letters


class Row:
    def __init__(self, record: TextRow, marks: frozenset[str] = AMONG_VALUES) -> None:
        self.line, self.written, self.apart = record
        self.cells = [cell.strip(PADDING) for cell in record.cells]
        self.filled = [cell for cell in self.cells if cell.strip(",;")]
        self.label = self.filled[0] if self.filled else ""
        self.kinds = [_kind(cell[:100], marks) for cell in self.cells]
        self.values = self.kinds.count("number") + self.kinds.count("value")
        self.key = "\0".join(self.cells)

    @property
    def text(self) -> str:
        return " ".join(" ".join(self.filled).split())

    @property
    def is_prose(self) -> bool:
        return any(map(PROSE.search, self.filled))


@lru_cache(maxsize=4096)
def _kind(cell: str, marks: frozenset[str]) -> str | None:
    match = None if cell.lower() in marks else _KIND.match(cell)
    return match.lastgroup if match else None


class Evidence(NamedTuple):
    """A row's cells, sorted by what they say about it."""

    values: list[str]  # numbers and dates in columns of their own kind
    known: list[str]  # words that other rows have in the same column
    foreign: list[str]  # other words in columns of numbers and dates
    unlike: list[str]  # values of another kind than their column's, such as `400nm` above bare numbers
    new: list[str]  # words that a column of a few categories has nowhere else, and sentences among single words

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
        self.core = _heavier(weights[width or max(weights, key=lambda width: (sum(weights[width].values()), width))])
        self.width = len(self.core[0].cells)
        run = named_run(self.rows) if is_list(self.core) and not _has_categories(self.core) else []
        if 0 < 2 * len(run) < len(self.core) and width in (None, len(run[0].cells)):
            part_of_list = is_list(run) and len(run[0].cells) == self.width
            self.core = self.core if part_of_list else run
            self.width = len(run[0].cells)
        self.labels: dict[int, tuple[str, ...]] = {}  # the categories that a model knows
        self._compared: dict[Row, Evidence] = {}

    def expect(self, names: list[str], schema: Schema) -> None:
        """A file for prediction can be too short to show its kinds, but the model knows them."""
        self._compared.clear()
        columns = {name_key(column.name): column for column in schema.columns}
        for position, name in enumerate(names):
            if column := columns.get(name_key(name)):
                self.labels[position] = column.labels
                if column.kind == "text" or self.kinds.get(position) not in VALUES:
                    self.kinds[position] = "word" if column.kind == "text" else "number"

    @cached_property
    def kinds(self) -> dict[int, str]:
        """The kind of each column that has cells. Headings can be among the core, so a tie goes to the values."""
        kinds = {}
        for position, column in enumerate(zip(*(row.kinds for row in self.core), strict=True)):
            if values := [kind for kind in reversed(column) if kind in VALUES]:
                kinds[position] = Counter(values).most_common(1)[0][0]
            if column.count("word") > len(values) or (values and self._is_mixed(position)):
                kinds[position] = "word"
        return kinds

    @cached_property
    def _span(self) -> list[Row]:
        """The core and the lighter rows amid it, but for titles of sections."""
        rows = self.rows[self.rows.index(self.core[0]) : self.rows.index(self.core[-1]) + 1]
        return [row for row in rows if len(row.cells) == self.width and len(row.filled) >= min(2, self.width)]

    def _is_mixed(self, position: int) -> bool:
        """Whether many words stand between a column's values. It is text, though its numbers may make up the core."""
        values = [at for at, row in enumerate(self._span) if row.kinds[position] in VALUES]
        between = self._span[values[0] : values[-1]] if values else []
        words = {row.cells[position] for row in between if row.kinds[position] == "word"}
        return len(words) > max(1, len(values) / 3)

    @cached_property
    def has_values(self) -> bool:
        return any(kind in VALUES for kind in self.kinds.values())

    @cached_property
    def _texts(self) -> dict[int, dict[str, list[Row]]]:
        """For each column, the rows in which each of its texts stands. Copies of the first may repeat the header."""
        texts: dict[int, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        valued = [position for position, kind in self.kinds.items() if kind in VALUES]
        for row in self.rows[:1] + [row for row in self.rows if row.key != self.rows[0].key]:
            if len(row.cells) == self.width and (not valued or any(row.kinds[at] in VALUES for at in valued)):
                for position, kind in enumerate(row.kinds):
                    if kind == "word" or (kind and self.kinds.get(position) == "word"):
                        texts[position][row.cells[position]].append(row)
        return texts

    @cached_property
    def categorical(self) -> set[int]:
        counts = {position: Counter(map(len, texts.values())) for position, texts in self._texts.items()}
        return {at for at, count in counts.items() if sum(n * count[n] for n in count) >= 6 + 2 * count[1]}

    def _is_terse(self, position: int, row: Row) -> bool:
        """Whether a column has words or names, and hardly a phrase, apart from this row."""
        phrases = self._phrases[position]
        others = len(phrases) - (row in phrases)
        return others > 0 and sum(phrases.values()) - phrases.get(row, 0) <= others / 5

    @cached_property
    def _phrases(self) -> dict[int, dict[Row, bool]]:
        """For each column's filled cells, whether they are phrases. The upper rows may be headings."""
        found: dict[int, dict[Row, bool]] = defaultdict(dict)
        sample = self._span[min(3, len(self._span) // 2) or 1 :]
        pattern = _PHRASE if len(sample) > 3 else _SHORT_PHRASE  # a few rows say little against a sentence
        for row in sample:
            for position in compress(range(self.width), row.kinds):
                found[position][row] = bool(pattern.search(row.cells[position]))
        return found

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
            elif cell in self.labels.get(position, ()) or self._texts[position].get(cell, [row]) != [row]:
                found.known.append(cell)
            elif column in VALUES:
                found.foreign.append(cell)
            elif position in self.categorical or (PROSE.search(cell) and self._is_terse(position, row)):
                found.new.append(cell)
        return found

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

    def could_be_case(self, row: Row) -> bool:
        """Whether a row has only its first cell, and that is written like those of the rows that have more."""
        return len(row.cells) == self.width and row.filled == row.cells[:1] and _shape(row.label) in self._shapes

    @cached_property
    def _shapes(self) -> set[str]:
        data = (row for row in self.core if len(row.filled) > 1 and row.line)
        return {_shape(row.cells[0]) for row in data if self.kinds.get(0) == "word"}

    def is_plain(self, row: Row) -> bool:
        """Whether a row is data beyond doubt."""
        if len(row.filled) > 2 and row.values and row.kinds == [*map(self.kinds.get, range(self.width))]:
            return True  # most rows are spared a closer look
        found = self.compare(row)
        plain = len(row.cells) == self.width and found.is_data and not found.foreign
        return plain and self.is_wide(row) and not self.is_detail(row)

    def opens_table(self, index: int, words: int = 2) -> bool:
        """Whether a row has new names and is set apart. Straight below data, it would be a bad row."""
        row = self.rows[index]
        if len(row.filled) < 2 or self.compare(row).shared:
            return False
        follows_data = not row.apart and self.compare(self.rows[index - 1]).shared
        if follows_data or any(row.key == other.key for other in self.rows[:index]):
            return False
        below = self.rows[index + 1 : index + 2]
        if row.is_prose and any(other.is_prose and not other.values for other in below):
            return False  # footnotes
        if len(row.cells) == self.width:
            return len(set(self.compare(row).foreign)) >= words
        return any(len(other.cells) == len(row.cells) for other in below)


def _shape(cell: str) -> str:
    """`Ann Lee` and `Bo Young` have one shape, and so have `P7` and `Q12`."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", cell))


def is_list(rows: list[Row]) -> bool:
    """Whether rows could be settings or footnotes: each has little more than a label, and a value or a sentence."""
    return 4 * sum(row.values < 2 and (len(row.filled) < 3 or row.is_prose) for row in rows) >= 3 * len(rows)


def _has_categories(rows: list[Row]) -> bool:
    columns = (set(cells) - {""} for cells in zip(*(row.cells for row in rows), strict=True))
    return any(1 < len(texts) <= len(rows) / 4 and all(text[0].isalpha() for text in texts) for texts in columns)


def named_run(rows: list[Row]) -> list[Row]:
    """The largest run of values straight below a row of names. It is the table, however long a list beside it."""
    runs = [
        list(next(groupby(rows[index:], lambda row: (len(row.cells), row.kinds[0], row.values > 0)))[1])
        for index, (names, first) in enumerate(pairwise(rows), 1)
        if first.values > names.values == 0 and len(first.cells) == len(names.cells) > 1 and all(names.kinds[1:])
    ]
    return max((run for run in runs if len(run) > 2), key=lambda run: sum(row.values for row in run), default=[])


def _weight(row: Row, around: list[Row]) -> float:
    """How much a row looks like data: by the cells whose kind a neighbour shares, and by its values."""
    neighbours = {tuple(other.kinds) for other in around if other is not row and len(other.kinds) == len(row.kinds)}
    shared = [sum(compress(map(eq, row.kinds, kinds, strict=True), row.kinds)) for kinds in neighbours]
    weight = max(shared, default=0) + row.values + 0.1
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
