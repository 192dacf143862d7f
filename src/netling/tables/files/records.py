"""Splitting text into records with the `csv` module, and choosing the separator to split at."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from operator import eq

from netling.errors import NetlingError
from netling.tables.files.body import Body, Row, is_list, named_run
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
    """The separator that gives the longest and cleanest body. For a single column, one that splits none of it."""
    heads = {sign: _head(data, sign, start, options) for sign in _SEPARATORS if sign.encode() in data}
    heads = {sign: head for sign, head in heads.items() if any(len(record.cells) > 1 for record in head)}
    bodies = {sign: Body(head[:: 1 + len(head) // _SAMPLE], ()) for sign, head in heads.items()}
    scores = {sign: score for sign in heads if (score := _score(sign, heads[sign], bodies[sign]))}
    best = max(scores, key=scores.__getitem__, default=",")
    if scores and is_list(bodies[best].core):
        listed = {record.line for record in heads[best] if len(record.cells) == bodies[best].width}
        runs = {sign: named_run([*map(Row, heads[sign])]) for sign in (best, *heads)}
        rivals = [sign for sign, run in runs.items() if sign == best or (run and run[0].line not in listed)]
        best = max(rivals, key=lambda sign: (not is_list(runs[sign]), len(runs[sign])))
    return ";" if best == "," and "," in heads and _has_decimal_commas(heads[","], options) else best


def _head(data: bytes, separator: str, start: int, options: ReadOptions) -> list[TextRow]:
    def readable() -> Iterator[TextRow]:
        with suppress(NetlingError):  # the chosen separator meets the same fault again, and reports it
            yield from split_records(data, separator, "", start)

    head = [record for record in head_of(readable(), options) if record.line >= (options.first_line or 0)]
    return [record for record in head if not is_comment(record.cells)] or head


def _score(separator: str, head: list[TextRow], body: Body) -> float:
    last = body.core[-1]
    rows = [row for row in body.rows if len(row.cells) == body.width]
    even = len(rows) == len(body.rows)
    spaced = all(cell.startswith(" ") for row in rows for cell in row.written[1:])
    few = len(rows) < max(4, 0.8 * len(body.rows))
    if spaced and few and len(head[0].cells) == 1 and not all("number" in row.kinds for row in rows[-2:]):
        return 0  # the punctuation of some sentences in a single column
    if separator == " " and not ("number" in last.kinds and 2 * last.values > body.width):
        # Words with spaces between them are one value, unless they form columns of numbers or categories.
        first = Row(next(record for record in head if len(record.cells) == body.width))
        named = bool(body.categorical) and not any(map(eq, first.cells, last.cells, strict=False))
        if few or _UNSPLIT.search(last.key):
            return 0
        if not (named or ("number" in last.kinds and (not first.values or (even and body.width > 2)))):
            return 0
    score = 0.0
    for row in rows[max(0, rows.index(body.core[0]) - 1) : rows.index(last) + 1] if body.width > 1 else ():
        cells = zip(row.cells[:30], row.kinds, strict=False)
        clean = [kind for cell, kind in cells if not _UNSPLIT.search(cell) or _WRITTEN_NUMBER.fullmatch(cell)]
        share = len(clean) / min(30, body.width) + (0 if "\t" in row.key else 0.25)  # values hardly ever hold tabs
        score += share * (3 if "number" in clean else 1) * len(head) / len(body.rows)
    if "number" not in last.kinds and all(len(record.cells) == body.width for record in head):
        score *= 1.3  # a sign within one column's texts splits every row but the names
    return 0.8 * score if separator == " " else score  # spaces also split wherever tabs do


def _has_decimal_commas(head: list[TextRow], options: ReadOptions) -> bool:
    """Whether lines such as `21,5` are one number each: they have one name between them, or one is like `21,05`."""
    lines = [",".join(record.cells).strip() for record in head]
    split = [at for at, line in enumerate(lines) if _WRITTEN_NUMBER.fullmatch(line) and "," in line]
    if not split or any(len(record.cells) > 1 for at, record in enumerate(head) if at not in split):
        return False
    named = split[0] > 0 and not head[split[0]].apart and options.header is not False
    return named or any(re.search(r",0\d", line) for line in lines) or options.decimal == ","
