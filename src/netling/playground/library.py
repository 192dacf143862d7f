"""The tables that the server holds: the one named on the command line, and the latest uploads."""

import hashlib
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

from netling.errors import NetlingError, one_of
from netling.playground import limits
from netling.playground.data import prepare
from netling.playground.settings import DataSettings
from netling.playground.tasks import TASKS
from netling.tables.files import ReadOptions, Table, read_table

GIVEN = "file"  # the key of the table from the command line
GUESSES = 8  # columns that are tried as the target
_TARGET_NAME = re.compile(r"target|label|class|species|outcome|y", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class File:
    name: str
    table: Table
    options: ReadOptions
    target: str | None = None

    @classmethod
    def read(cls, source: str | bytes, name: str, options: ReadOptions, target: str | None = None) -> Self:
        """From a path on the command line, or from the bytes of an upload."""
        file = cls(name, read_table(source, options, name=None if source == "-" else name), options, target)
        if len(file.columns) > limits.COLUMNS:
            raise NetlingError(
                f"{name} has {len(file.columns):,} columns; the playground takes {limits.COLUMNS:,}. Keep fewer."
            )
        _ = file.first_target  # refuses a table that nothing can be learned from
        return file

    @property
    def columns(self) -> list[str]:
        return self.table.frame.columns

    @cached_property
    def first_target(self) -> str:
        """The one given, or a guess: a column that is named like a target, else the last that works as one."""
        guesses = sorted(self.columns, key=lambda name: bool(_TARGET_NAME.fullmatch(name)))[::-1][:GUESSES]
        refusals = []
        for name in guesses if self.target is None else [self.target]:
            try:
                return prepare(self.table, target=name).targets.names[0]
            except NetlingError as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def arguments(self, settings: DataSettings) -> dict[str, Any]:
        """Those of `prepare` that concern a table."""
        places = [*settings.without, *([] if settings.target is None else [settings.target])]
        if not all(0 <= place < len(self.columns) for place in places):
            raise NetlingError(f"The settings name a column that {self.name} lacks. Choose the columns again.")
        target = self.first_target if settings.target is None else self.columns[settings.target]
        ignore = [self.columns[place] for place in settings.without if self.columns[place] != target]
        return {"target": target, "task": settings.task, "ignore": ignore}


class Library:
    """Shared by all pages, so that an upload outlives a reload. Nothing in it ever changes."""

    def __init__(self, given: File | None = None) -> None:
        self._given = {GIVEN: given} if given else {}
        self._uploads: dict[str, File] = {}
        self._lock = threading.Lock()
        self.first_source = GIVEN if given else next(iter(TASKS))

    def find(self, key: str) -> File:
        if file := self._given.get(key) or self._uploads.get(key):
            return file
        if key.startswith(GIVEN):
            raise NetlingError("The file of these settings is not loaded. Drop it on the page again.")
        raise NetlingError(f"There is no data set {key[:40]!r}. Choose one of {', '.join(TASKS)}.")

    def names(self) -> dict[str, str]:
        with self._lock:
            return {key: file.name for key, file in (self._given | self._uploads).items()}

    def add(self, name: str, content: bytes, texts: Mapping[str, str]) -> str:
        """Read an upload. Its key comes from its content, so a saved address fits the same file again."""
        options = _read_options(texts)
        file = File.read(content, name, options)
        key = f"{GIVEN}-{hashlib.sha256(repr((name, options)).encode() + content).hexdigest()[:10]}"
        with self._lock:
            self._uploads.pop(key, None)
            self._uploads = dict([*self._uploads.items(), (key, file)][-limits.UPLOADS :])
        return key


def _read_options(texts: Mapping[str, str]) -> ReadOptions:
    """From the page's form, where lists are separated by |."""
    defaults = {field.name: field.default for field in fields(ReadOptions)}
    options: dict[str, Any] = {one_of("A reading option", name, defaults): text for name, text in texts.items() if text}
    for name, text in options.items():
        if defaults[name] == ():
            options[name] = tuple(text.split("|"))
        elif name == "header":
            options[name] = one_of("header", text, ("yes", "no")) == "yes"
        elif name in ("skip_rows", "header_line") and re.fullmatch("[0-9]{1,9}", text):
            options[name] = int(text)
    return ReadOptions(**options)
