"""Splitting text into records with the `csv` module, and choosing the separator to split at."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from netling.errors import NetlingError
from netling.tables.files.grid import TextRow, head_of

MAX_LINE = 2**24

# In order of preference: a comma is the likeliest to stand inside values.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_NUMBER = re.compile(r"[+-]?[\d.,]*\d(?:[eE][+-]?\d+)?")
_WRITTEN_NUMBER = re.compile(r"[+-]?(?:\d+|\d{1,3}(?:[. ]\d{3})+),\d+|[+-]?\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_UNSPLIT = re.compile(r'[\t;|,"]|\d\s+[+-]?\d+\.\d')


def split_records(data: bytes, separator: str, name: str, start: int = 1) -> Iterator[TextRow]:
    """The records of UTF-8 text from line `start` on, each with the line where it begins."""
    pending: list[str] = []  # the lines of the record being read
    line = start

    def lines() -> Iterator[str]:
        stream = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
        for text in islice(iter(lambda: stream.readline(MAX_LINE), ""), min(start - 1, len(data)), None):
            if len(text) == MAX_LINE:
                raise NetlingError(f"{name}, line {line}: longer than the limit of {MAX_LINE:,} characters.")
            pending.append(text.replace("\t", " ").strip() + "\n" if separator == " " else text)
            yield pending[-1]

    padded = separator == " " or (b'"' in data and f'{separator} "'.encode() in data)
    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=padded):
            if len(pending) > 1:  # leniency is safe within a line, but an open quote would swallow rows
                list(csv.reader(pending, delimiter=separator, skipinitialspace=padded, strict=True))
            yield TextRow(line, cells)
            line += len(pending)
            pending.clear()
    except csv.Error as error:
        if '"' in pending[0]:
            problem = 'a quote (") opens a cell and does not close at its end. Close or remove the quote'
        else:
            problem = f"a cell is longer than the limit of {csv.field_size_limit():,} characters. Shorten it"
        raise NetlingError(f"{name}, line {line}: {problem}.") from error


def usual_width(records: list[TextRow]) -> int:
    """The number of cells in a row of data. Titles come first, so the later rows decide."""
    overall = Counter(len(record.cells) for record in records)
    later = Counter(len(record.cells) for record in records[len(records) // 2 :])
    return max(overall, key=lambda width: (later[width] > 0, later[width] + overall[width]))


def choose_separator(data: bytes, start: int) -> str | None:
    """The separator that splits the most rows evenly and cleanly, or None for a single column."""
    scores = {separator: _score(data, separator, start) for separator in _SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator])
    return best if scores[best] else None


def _score(data: bytes, separator: str, start: int) -> float:
    def readable() -> Iterator[TextRow]:
        with suppress(NetlingError):  # the chosen separator meets the same fault again, and reports it
            yield from split_records(data, separator, "", start)

    head = head_of(readable())
    if not head or (width := usual_width(head)) == 1:
        return 0
    rows = [[cell.strip() for cell in cells[:30]] for _, cells in head if len(cells) == width]
    if separator == " " and 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in rows[-1]) <= len(rows[-1]):
        return 0  # words with spaces between them are one value
    clean = sum(not _UNSPLIT.search(cell) or bool(_WRITTEN_NUMBER.fullmatch(cell)) for row in rows for cell in row)
    return clean / len(rows[0]) + len(rows) / 4
