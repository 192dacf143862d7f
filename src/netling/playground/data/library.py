"""The data sets that pages choose among: the built-in tasks, the table that was given, and the latest uploads."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Protocol

import numpy as np

from netling.core.words import counted
from netling.errors import NetlingError
from netling.playground import limits
from netling.playground.data import Data, own_blocks, with_features, without_columns
from netling.playground.data.preparing import prepare
from netling.playground.data.tasks import TASKS
from netling.tables.files.options import ReadOptions

GIVEN = "file"  # the key of the table from the command line
NO_ROOM = "no room"  # why a column of a wide table is left out
READING_OPTIONS = tuple(option.name for option in fields(ReadOptions))

Reading = tuple[tuple[str, str], ...]  # options' names and texts


@dataclass(frozen=True)
class DataSettings:
    """The arguments of `prepare`, but for columns, which are given by their place in the file."""

    source: str
    noise: float = 0.0
    test: float = 0.0
    features: tuple[str, ...] = ()
    target: int | None = None
    task: str | None = None
    without: tuple[int, ...] = ()
    use: tuple[int, ...] = ()
    reading: Reading = ()


class TableSource(Protocol):
    name: str
    is_fixed: bool  # whether its target and the way to read it were settled beforehand

    def options(self, reading: Reading) -> ReadOptions: ...
    def columns(self, reading: Reading) -> list[str]: ...

    def load(self, settings: DataSettings) -> Data:
        """With its blocks yet to be chosen."""


class MissingFileError(NetlingError):
    """An address names a file that is not loaded."""


class Library:
    """Shared by all pages, so that an upload outlives a reload. Nothing in it ever changes."""

    def __init__(self, given: TableSource | None = None, takes_uploads: bool = True) -> None:
        self._given = {GIVEN: given} if given else {}
        self._uploads: dict[str, TableSource] = {}
        self._usable: set[str] = set(self._given)
        self._lock = threading.Lock()
        self.takes_uploads = takes_uploads
        self.first_source = GIVEN if given else next(iter(TASKS))

    def find(self, key: str) -> TableSource:
        if file := self._given.get(key) or self._uploads.get(key):
            return file
        if not key.startswith(GIVEN):
            raise NetlingError(f"There is no data set {key[:40]!r}. Choose one of {', '.join(TASKS)}.")
        remedy = "Drop it on the page again." if self.takes_uploads else "It was not published with this site."
        raise MissingFileError(f"The file of these settings is not loaded. {remedy}")

    def vouch_for(self, key: str) -> None:
        """An upload is offered to other pages once one has been able to use it."""
        self._usable.add(key)

    def names(self) -> dict[str, str]:
        with self._lock:
            return {key: file.name for key, file in (self._given | self._uploads).items() if key in self._usable}

    def add(self, file: TableSource, content: bytes) -> str:
        """Its key comes from its name and content, so a saved address fits the same file again."""
        key = f"{GIVEN}-{hashlib.sha256(repr(file.name).encode() + content).hexdigest()[:10]}"
        with self._lock:
            file = self._uploads.pop(key, file)
            self._uploads = dict([*self._uploads.items(), (key, file)][-limits.UPLOADS :])
        return key


@dataclass(frozen=True, eq=False)
class DataSet:
    """Prepared data, and how it was made."""

    name: str
    data: Data
    arguments: dict[str, Any]  # of `prepare`, after the source
    file: TableSource | None = None
    columns: Sequence[str] = ()
    options: ReadOptions = field(default_factory=ReadOptions)


def data_set(settings: DataSettings, file: TableSource | None) -> DataSet:
    common: dict[str, Any] = {"test": settings.test, "features": list(settings.features)}
    if file is None:
        arguments = {"noise": settings.noise, **common}
        return DataSet(settings.source, prepare(settings.source, **arguments), arguments)
    data = file.load(settings)
    columns = file.columns(settings.reading)
    target, ignore, use = named_columns(file.name, columns, settings, data.targets.names[0])
    data, crowded_out = _narrow_enough(data, use)
    use = [name for name in use if name not in crowded_out]
    arguments = {"target": target, "task": settings.task, "ignore": ignore + crowded_out, "use": use, **common}
    data = with_features(data, settings.features)
    return DataSet(file.name, data, arguments, file, columns, file.options(settings.reading))


def named_columns(
    file: str, columns: Sequence[str], settings: DataSettings, first_target: str
) -> tuple[str, list[str], list[str]]:
    """The target, the columns to leave out, and those to keep."""
    places = [*settings.without, *settings.use, *([] if settings.target is None else [settings.target])]
    if not all(0 <= place < len(columns) for place in places):
        raise NetlingError(f"The settings name a column that {file} lacks. Choose the columns again.")
    target = first_target if settings.target is None else columns[settings.target]
    ignore = [columns[place] for place in settings.without if columns[place] != target]
    return target, ignore, [columns[place] for place in settings.use if columns[place] not in (target, *ignore)]


def _narrow_enough(data: Data, favored: Sequence[str]) -> tuple[Data, list[str]]:
    """Leave out the last columns until the net can take the rest. Fewer columns of categories get more inputs each."""
    left_out: list[str] = []
    while True:
        places = np.concatenate([block.slots for block in own_blocks(data)]).astype(int)
        if len(places) <= limits.FEATURES:
            break
        order = np.argsort([slot.name not in favored for slot in data.slots], kind="stable")
        needed = np.bincount(places, minlength=len(data.slots))[order].cumsum()
        names = [data.slots[place].name for place in order[needed > limits.FEATURES]]
        data = without_columns(data, dict.fromkeys(names, NO_ROOM))
        left_out += names
    if left_out:
        note = f"Left out {counted(len(left_out), 'column')}, as the net takes {limits.FEATURES} inputs."
        data = replace(data, notes=(*data.notes, f"{note} Tick one to use it in place of another."))
    return data, left_out


def option_texts(options: ReadOptions) -> dict[str, str]:
    """As the page's form shows them."""

    def text(value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, tuple):
            return "|".join(value)
        return "" if value is None else {"\t": "tab", " ": "space"}.get(str(value), str(value))

    return {name: text(value) for name, value in asdict(options).items()}
