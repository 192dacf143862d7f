"""The one record of a lesson: its settings at the start, and each change on the way.

The run is a function of this record alone. The address spells it, Undo goes back to an earlier one, Replay plays it,
and the Python lines translate it.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self
from urllib.parse import parse_qsl, urlencode

from netling.errors import NetlingError
from netling.playground import limits
from netling.playground.lesson.settings import NAMES, OF_THE_VIEW, ON_THE_WAY, Texts, number, suggested

_WEIGHT = re.compile(r"w(0|[1-9][0-9]{0,8})")  # the name of a weight that is set by hand, by its place in `parameters`


def weight_name(parameter: int) -> str:
    return f"w{parameter}"


def _rank(name: str) -> int:
    return NAMES.index(name) if name in NAMES else len(NAMES) + int(name[1:])


class Entry(NamedTuple):
    epoch: int
    name: str
    text: str

    @property
    def key(self) -> str:
        """As an address has it."""
        return f"{self.name}@{self.epoch}" if self.epoch else self.name


@dataclass(frozen=True)
class LessonRecord:
    changes: Mapping[int, Texts]  # by rising epoch, from 0: what was set before the next epoch was trained
    view: Texts = field(default_factory=dict)

    @classmethod
    def starting(cls, chosen: Texts) -> Self:
        return cls({0: {"data": chosen["data"]}}).with_changes(0, chosen)

    @property
    def source(self) -> str:
        return self.changes[0]["data"]

    def stages(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each epoch with a change, and the settings that have been chosen by then."""
        chosen: dict[str, str] = {}
        for epoch, texts in self.changes.items():
            chosen = chosen | {name: text for name, text in texts.items() if name in NAMES}
            yield epoch, chosen

    def chosen_at(self, epoch: int) -> dict[str, str]:
        return [chosen for start, chosen in self.stages() if start <= epoch][-1] | dict(self.view)

    def weights_at(self, epoch: int) -> dict[int, float]:
        """Those that are set by hand at this epoch."""
        texts = self.changes.get(epoch, {})
        return {int(name[1:]): number(name, texts[name], float) for name in texts if _WEIGHT.fullmatch(name)}

    def with_changes(self, epoch: int, texts: Texts) -> Self:
        """Any change to the run replaces what followed it. Setting something back leaves no trace."""
        usual = suggested(self.source)
        before = usual | (self.chosen_at(epoch - 1) if epoch else {})
        view = {**self.view, **{name: text for name, text in texts.items() if name in OF_THE_VIEW}}
        view = {name: view[name] for name in sorted(view, key=_rank) if view[name] != usual[name]}
        of_the_run = {name: text for name, text in texts.items() if name not in OF_THE_VIEW}
        if not of_the_run:
            return replace(self, view=view)
        here = {**self.changes.get(epoch, {}), **of_the_run}
        here = {name: here[name] for name in sorted(here, key=_rank) if here[name] != before.get(name)}
        earlier = {start: changes for start, changes in self.changes.items() if start < epoch}
        return replace(self, changes=earlier | ({epoch: here} if here else {}), view=view)

    def settings_changed_at(self, epoch: int) -> dict[str, str]:
        return {name: text for name, text in self.changes.get(epoch, {}).items() if name in ON_THE_WAY}

    def throughout(self, moved: Texts) -> Self:
        """With these settings from the start to the end. All else still happens when it did."""
        record = replace(self, changes={0: self.changes[0]}).with_changes(0, moved)
        for start, texts in self.changes.items():
            if start:
                record = record.with_changes(start, {name: text for name, text in texts.items() if name not in moved})
        return record

    @cached_property
    def query(self) -> str:
        pairs = []
        points = ""
        for epoch, texts in self.changes.items():
            for name, text in texts.items():
                spelled = _abridged(text, points) if epoch and name == "points" else text
                pairs.append((Entry(epoch, name, text).key, spelled))
            points = texts.get("points", points)
        return urlencode([*pairs, *self.view.items()], safe=",;@", errors="replace")


class Bookmark(NamedTuple):
    """A moment of a lesson."""

    record: LessonRecord
    epoch: int

    @property
    def address(self) -> str:
        """What follows the question mark."""
        return f"{self.record.query}&epoch={self.epoch}" if self.epoch else self.record.query


def read_address(query: str, instead: Texts) -> tuple[list[Entry], str]:
    """Its entries, in an order in which each can be checked, and the text of its epoch. Others' names are skipped."""
    pairs = dict(parse_qsl(query.removeprefix("?"), keep_blank_values=True)) | dict(instead)
    entries = []
    for key, text in pairs.items():
        parts = re.fullmatch(r"(\w+)(?:@([0-9]{1,9}))?", key)
        if parts and (parts[1] in NAMES or _WEIGHT.fullmatch(parts[1])):
            entries.append(Entry(int(parts[2] or 0), parts[1], text))
    entries.sort(key=lambda entry: (entry.epoch, _rank(entry.name)))
    return entries, pairs.get("epoch", "0")


def with_entry(record: LessonRecord, entry: Entry) -> LessonRecord:
    """An address's entry, after those of earlier epochs."""
    epoch, name, text = entry
    if epoch and name in NAMES and name not in ON_THE_WAY:
        raise NetlingError(f"The setting {name} cannot change in the middle of a run.")
    if epoch > limits.EPOCHS:
        raise NetlingError(f"A run ends after {limits.EPOCHS:,} epochs.")
    if epoch and name == "points":
        text = _unabridged(text, record.chosen_at(epoch - 1).get("points", ""))
    return record.with_changes(epoch, {name: text})


def _abridged(points: str, earlier: str) -> str:
    """How many of the earlier points stay, and then the new ones."""
    new, old = _listed(points), _listed(earlier)
    kept = 0
    while kept < min(len(new), len(old)) and new[kept] == old[kept]:
        kept += 1
    return ";".join([str(kept), *new[kept:]])


def _unabridged(text: str, earlier: str) -> str:
    kept, _, new = text.partition(";")
    return ";".join([*_listed(earlier)[: max(number("points", kept, int), 0)], *_listed(new)])


def _listed(points: str) -> list[str]:
    return [point for point in points.split(";") if point]
