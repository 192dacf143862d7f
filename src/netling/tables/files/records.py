"""Splitting text into records with the `csv` module, and choosing the separator to split at."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from netling.errors import NetlingError
from netling.tables.files.body import VALUES, Body
from netling.tables.files.grid import TextRow, head_of, is_comment
from netling.tables.files.options import ReadOptions

MAX_LINE = 2**24

_SAMPLE = 40  # rows by which a separator is judged
# In order of preference: a comma is the likeliest to stand inside values.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_WRITTEN_NUMBER = re.compile(r"[+-]?(?:\d+|\d{1,3}(?:[. ]\d{3})+),\d+|[+-]?\d{1,3}(?:[, ]\d{3})+(?:\.\d+)?")
_UNSPLIT = re.compile(r'[\t;|,"]|\d\s+[+-]?\d+\.\d|^-?\d+(?: +-?\d+)+$')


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

    padded = separator == " " or _pads_quotes(data, separator)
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


def _pads_quotes(data: bytes, separator: str) -> bool:
    """Whether a space stands between a separator and a quote that opens a cell. In `"a; "`, the quote closes one."""
    if b'"' not in data or f'{separator} "'.encode() not in data:
        return False
    sign = re.escape(separator)
    passed = rf'[^"]++|(?<![^{sign}\r\n])"[^"]*+(?:""[^"]*+)*+"|(?<!{sign} )"'
    return bool(re.match(f'(?:{passed})*+"'.encode(), data))


def choose_separator(data: bytes, start: int, options: ReadOptions) -> str:
    """The separator that gives the longest and cleanest body. For a single column, that is a comma."""
    scores = {sign: _score(data, sign, start, options) for sign in _SEPARATORS if sign.encode() in data}
    return max(scores, key=lambda sign: scores[sign]) if any(scores.values()) else ","


def _score(data: bytes, separator: str, start: int, options: ReadOptions) -> float:
    def readable() -> Iterator[TextRow]:
        with suppress(NetlingError):  # the chosen separator meets the same fault again, and reports it
            yield from split_records(data, separator, "", start)

    head = [record for record in head_of(readable(), options) if record.line >= (options.first_line or 0)]
    head = [record for record in head if not is_comment(record.cells)] or head
    widths = {len(record.cells) for record in head}
    step = 1 + len(head) // _SAMPLE
    if widths <= {1} or (body := Body(head[::step], ())).width == 1:
        return 0
    last = body.core[-1]
    numeric = 2 * sum(kind in VALUES for kind in last.kinds) > body.width
    even = body.width > 2 and len(head) > 3 and len(widths) == 1
    if separator == " " and not ("number" in last.kinds and (numeric or (even and not _UNSPLIT.search(last.key)))):
        return 0  # words with spaces between them are one value
    score = 0.0
    for_numbers = 10 if step > 1 and len(body.core) > 3 else 3  # a run of numbers outweighs a long list of settings
    for row in body.rows[max(0, body.rows.index(body.core[0]) - 1) : body.rows.index(body.core[-1]) + 1]:
        if len(row.cells) == body.width:
            cells = zip(row.cells[:30], row.kinds, strict=False)
            clean = [kind for cell, kind in cells if not _UNSPLIT.search(cell) or _WRITTEN_NUMBER.fullmatch(cell)]
            share = len(clean) / min(30, body.width) + (0 if "\t" in row.key else 0.25)  # values hardly ever hold tabs
            score += step * share * (for_numbers if "number" in clean else 1)
    if (
        len(widths) == 1 and "number" not in last.kinds
    ):  # a sign within one column's texts splits every row but the names
        score *= 1.3
    return 0.8 * score if separator == " " else score  # spaces also split wherever tabs do
