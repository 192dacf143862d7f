"""Splitting text into records with the `csv` module, and choosing the separator to split at."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from netling.errors import NetlingError
from netling.tables.files.body import VALUES, Body
from netling.tables.files.grid import TextRow, head_of
from netling.tables.files.options import ReadOptions

MAX_LINE = 2**24

# In order of preference: a comma is the likeliest to stand inside values.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_WRITTEN_NUMBER = re.compile(r"[+-]?(?:\d+|\d{1,3}(?:[. ]\d{3})+),\d+|[+-]?\d{1,3}(?:[, ]\d{3})+(?:\.\d+)?")
_UNSPLIT = re.compile(r'[\t;|,"]|\d\s+[+-]?\d+\.\d')


def split_records(data: bytes, separator: str, name: str, start: int = 1, last: int | None = None) -> Iterator[TextRow]:
    """The records of UTF-8 text from line `start` to `last`, each with the line where it begins."""
    pending: list[str] = []  # the lines of the record being read
    line = start

    def lines() -> Iterator[str]:
        stream = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
        for text in islice(iter(lambda: stream.readline(MAX_LINE), ""), min(start - 1, len(data)), last):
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


def choose_separator(data: bytes, start: int, options: ReadOptions) -> str:
    """The separator that gives the longest and cleanest body. For a single column, that is a comma."""
    scores = {separator: _score(data, separator, start, options) for separator in _SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator])
    return best if scores[best] else ","


def _score(data: bytes, separator: str, start: int, options: ReadOptions) -> float:
    def readable() -> Iterator[TextRow]:
        with suppress(NetlingError):  # the chosen separator meets the same fault again, and reports it
            yield from split_records(data, separator, "", start)

    head = [record for record in head_of(readable(), options) if record.line >= (options.first_line or 0)]
    if all(len(record.cells) == 1 for record in head) or (body := Body(head, ())).width == 1:
        return 0
    last = body.core[-1]
    numeric = 2 * sum(kind in VALUES for kind in last.kinds) > body.width
    even = body.width > 2 and len(head) > 3 and all(len(row.cells) == body.width for row in body.rows)
    if separator == " " and not ("number" in last.kinds and (numeric or (even and not _UNSPLIT.search(last.key)))):
        return 0  # words with spaces between them are one value
    score = 0.0
    for row in body.rows[max(0, body.rows.index(body.core[0]) - 1) : body.rows.index(body.core[-1]) + 1]:
        if len(row.cells) == body.width:
            cells = zip(row.cells[:30], row.kinds, strict=False)
            clean = [kind for cell, kind in cells if not _UNSPLIT.search(cell) or _WRITTEN_NUMBER.fullmatch(cell)]
            score += (len(clean) / min(30, body.width) + 0.25) * (3 if "number" in clean else 1)
    return 0.8 * score if separator == " " else score  # spaces also split wherever tabs do
