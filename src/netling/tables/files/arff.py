"""Weka's ARFF, which declares its columns one to a line and quotes with apostrophes."""

import re

from netling.errors import NetlingError
from netling.tables.columns.notes import Notes

_OPENING = re.compile(rb"(?i)(?:\s|%[^\n]*+)*+@relation\s")
_QUOTED = rb"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_ATTRIBUTE = re.compile(rb"(?im)^[ \t]*+@attribute[ \t]++(" + _QUOTED + rb"|[^\s{]+)")


def arff_as_csv(data: bytes, name: str, notes: Notes) -> tuple[bytes, int] | None:
    """The same lines as CSV, with the names in place of `@data`, and the number of that line."""
    if not _OPENING.match(data) or not (mark := re.search(rb"(?im)^[ \t]*+@data\b.*", data)):
        return None
    declared, rows = data[: mark.start()], re.sub(rb"(?m)^[ \t]*+%.*", b"", data[mark.end() :])
    if re.search(rb"(?m)^[ \t]*+\{", rows):
        raise NetlingError(f"{name} is ARFF with sparse rows. Save it with every value, or as CSV.")
    table = b",".join(_ATTRIBUTE.findall(declared)) + rows
    notes.add("Read the file as ARFF: its attributes name the columns, and its comments are skipped.")
    above = declared.count(b"\n")
    return b"\n" * above + re.sub(rb"(?m)(?:^|(?<=,))[ \t]*+(" + _QUOTED + rb")[ \t]*", _requoted, table), above + 1


def _requoted(cell: re.Match[bytes]) -> bytes:
    return b'"' + re.sub(rb"\\(.)", rb"\1", cell[1][1:-1]).replace(b'"', b'""') + b'"'
