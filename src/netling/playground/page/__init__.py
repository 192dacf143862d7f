"""The state behind one open page, and the commands that change it.

A command is a dict from JSON and so is its reply, but for NumPy's arrays. That is all that passes between the browser
and Python, wherever Python runs. The page asks for every bit of training, so none happens for a closed one.
"""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from netling.core import checks
from netling.engine import is_compiled
from netling.errors import NetlingError, one_of
from netling.playground import limits
from netling.playground.data.library import GIVEN, Library, MissingFileError
from netling.playground.data.tasks import TASKS
from netling.playground.lesson import Lesson, Moment
from netling.playground.lesson.chapters import Chapters
from netling.playground.lesson.record import Bookmark, read_address, weight_name
from netling.playground.lesson.revising import opened, revised
from netling.playground.lesson.settings import ON_THE_WAY, in_force
from netling.playground.page.downloads import download
from netling.playground.page.frame import frame
from netling.playground.page.plane import Plane
from netling.playground.page.scene import Message, describe

COMMANDS = (
    "open",
    "change",
    "set",
    "undo",
    "redo",
    "advance",
    "step",
    "work",
    "stop",
    "seek",
    "replay",
    "select",
    "download",
)
# Of training for one frame, which is also the longest that a control waits. NumPy needs longer for the frame itself.
COMPILED_SECONDS, NUMPY_SECONDS = 0.008, 0.013
SLOW_SPEEDS = ("1", "3", "10")  # at which every frame is worked out in full
KEPT_RUNS = 6  # whose moments spare Undo the training


class Undo(NamedTuple):
    before: Bookmark
    went_on_from: int | None  # the epoch of a change that let the run go on
    gesture: object = None  # changes of one gesture, such as a slider's, are undone together


class Page:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._chapters = Chapters(library)
        self._runs: list[Lesson] = []  # the present one first
        self._undos: deque[Undo] = deque(maxlen=limits.UNDOS)
        self._redos: list[Bookmark] = []
        self._waiting = ""  # an address whose file has yet to be dropped
        self._plane: Plane | None = None
        self._drawn: Moment | None = None
        self._scene_of: object = None  # what the last scene was made from

    @property
    def lesson(self) -> Lesson:
        if not self._runs:
            raise NetlingError("This page has no lesson yet. Reload it.")
        return self._runs[0]

    @property
    def plane(self) -> Plane:
        """Of the moment that is shown. The selected row is kept for as long as the rows are the same."""
        old = self._plane
        record = self.lesson.record
        data = self.lesson.now.chapter.data
        wanted = record.view.get("across", ""), record.view.get("up", "")
        if old and (old.data, old.wanted) == (data, wanted):
            return old
        bits = record.source in TASKS and TASKS[record.source].bits
        self._plane = Plane(data, bits, wanted, old.selected if old and old.data is data else None)
        return self._plane

    def obey(self, command: Mapping[str, Any]) -> Message:
        """Carry out a command and say what to draw. One that is refused changes nothing."""
        name = one_of("The command", command.get("do"), COMMANDS)
        reply = Message()
        match name:
            case "open":
                reply["notes"] = self._open(command.get("address"))
            case "change":
                reply["notes"] = self._change(_texts(command.get("settings")), command.get("gesture"))
            case "set":
                self._set(command.get("parameter"), command.get("value"), command.get("gesture"))
            case "undo":
                self._undo()
            case "redo":
                self._redo()
            case "advance":
                epochs = checks.whole("epochs", command.get("epochs"), 1, limits.EPOCHS)
                reply["stopped"] = self.lesson.advance(epochs, self._seconds)
            case "step":
                self.lesson.step()
                self.lesson.catch_up(self._seconds)
            case "work":
                self.lesson.catch_up(self._seconds)
            case "stop":
                self.lesson.seek(self.lesson.position)
            case "seek":
                self.lesson.seek(command.get("position"))
            case "replay":
                self._replay(_texts(command.get("settings", {})))
            case "select":
                self._select(command.get("row"))
            case "download":
                file, content = download(self.lesson, self.plane, command.get("kind"))
                return {"name": file, "content": np.frombuffer(content, np.uint8)}
        if name in ("advance", "work") and self.lesson.now is self._drawn and self._drawn.chapter.tuning.plan is None:
            return reply  # the time went into trials of rates, so there is nothing new to draw
        speed = in_force(self.lesson.record.chosen_at(0))["speed"]
        in_motion = name == "advance" and not reply["stopped"] and speed not in SLOW_SPEEDS
        return reply | self._picture(in_motion or self.lesson.is_behind)

    @property
    def _seconds(self) -> float:
        return COMPILED_SECONDS if is_compiled(self.lesson.now.chapter.architecture) else NUMPY_SECONDS

    def _picture(self, in_motion: bool) -> Message:
        lesson = self.lesson
        plane = self.plane
        self._drawn = lesson.now
        reply = Message()
        if (scene_of := (lesson.record, lesson.now.chapter, plane)) != self._scene_of:
            self._scene_of = scene_of
            reply["scene"] = describe(lesson, plane) | {"files": self._library.names()}
        address = self._waiting if self._waiting and not self._undos else lesson.bookmark.address
        history = {
            "address": address,
            "canUndo": bool(self._undos),
            "canRedo": bool(self._redos),
            "waiting": bool(self._waiting),
        }
        return reply | {"frame": frame(lesson, plane, in_motion) | history}

    def _attempt(self, bookmark: Bookmark) -> Lesson:
        return Lesson(bookmark, self._chapters.of(bookmark.record), self._runs)

    def _show(self, lesson: Lesson) -> None:
        others = [run for run in self._runs if lesson.fork(run) < run.moments[-1].epoch]
        self._runs = [lesson, *others][:KEPT_RUNS]

    def _commit(self, lesson: Lesson, gesture: object = None) -> None:
        """Show a user's change, and make it one to undo. The speed is not worth that."""
        old = self.lesson
        if _without_speed(lesson.bookmark) != _without_speed(old.bookmark):
            went_on = lesson.goal == old.goal and lesson.fork(old) >= 0
            if not self._continues(gesture):
                self._undos.append(Undo(old.bookmark, old.goal if went_on else None, gesture))
            self._redos.clear()
        self._show(lesson)

    def _continues(self, gesture: object) -> bool:
        return gesture is not None and bool(self._undos) and self._undos[-1].gesture == gesture

    def _open(self, address: object) -> list[str]:
        if not isinstance(address, str):
            raise NetlingError("An address must be a text.")
        first = self._library.first_source
        waiting = ""
        try:
            lesson, notes = opened(address, first, self._attempt)
        except MissingFileError as refusal:
            lesson, _ = opened("", first, self._attempt)
            notes = [str(refusal)]
            waiting = address
        except NetlingError as refusal:
            lesson, notes = opened(address, first, self._attempt, instead={"data": first})
            notes.insert(0, str(refusal))
        self._runs = [lesson]
        self._waiting = waiting
        self._plane = None
        self._scene_of = None
        self._undos.clear()
        self._redos.clear()
        return notes

    def _change(self, wanted: dict[str, str | None], gesture: object) -> list[str]:
        source = wanted.get("data") or ""
        if self._waiting and source.startswith(GIVEN):
            is_the_one = (0, "data", source) in read_address(self._waiting, {})[0]
            if is_the_one or not self._undos:
                return self._resume(wanted, is_the_one)
        self._commit(self._attempt(revised(self.lesson, wanted, self.plane.keys, self._chapters)), gesture)
        return []

    def _resume(self, wanted: dict[str, str | None], is_the_one: bool) -> list[str]:
        """Open the address that was waiting, now that there is a file. It may have been edited since."""
        lesson, notes = opened(
            self._waiting, "", self._attempt, instead={name: text or "" for name, text in wanted.items()}
        )
        self._commit(lesson)
        self._waiting = ""
        doubt = "The address's settings now apply to this file. If they were for another, check the target and inputs."
        return notes if is_the_one else [doubt, *notes]

    def _set(self, place: object, value: object, gesture: object) -> None:
        """A value of None takes back what this gesture has set."""
        record = self.lesson.record
        now = self.lesson.now
        parameter = checks.whole("The weight's number", place, 0, len(now.state.parameters) - 1)
        if value is None:
            if self._continues(gesture):
                self._show(self._attempt(self._undos.pop().before))
        elif isinstance(value, int | float):
            record = record.with_changes(now.epoch, {weight_name(parameter): repr(value)})
            self._commit(self._attempt(Bookmark(record, now.epoch)), gesture)
        else:
            raise NetlingError(f"A weight must be a number; found {value!r}.")

    def _undo(self) -> None:
        """If the run has gone on since the change, it becomes what it would be by now without it."""
        if self._undos:
            (record, epoch), went_on_from, _ = self._undos.pop()
            now = self.lesson.bookmark
            self._go_to(Bookmark(record, epoch if went_on_from is None else max(epoch, now.epoch)))
            self._redos.append(now)

    def _redo(self) -> None:
        if self._redos:
            now = self.lesson.bookmark
            self._go_to(self._redos.pop())
            self._undos.append(Undo(now, None))

    def _go_to(self, bookmark: Bookmark) -> None:
        record = bookmark.record
        present = self.lesson.record
        if record.source == present.source:
            speed = {name: text for name, text in present.view.items() if name == "speed"}
            record = replace(record, view={**_without_speed(bookmark).record.view, **speed})
        self._show(self._attempt(Bookmark(record, bookmark.epoch)))

    def _replay(self, wanted: dict[str, str | None]) -> None:
        """Settings that no epoch has been trained with yet are meant for the new try, as are those `wanted`."""
        lesson = self.lesson
        given = {one_of("A setting to replay with", name, ON_THE_WAY): text or "" for name, text in wanted.items()}
        record = lesson.record.throughout(lesson.record.settings_changed_at(lesson.moments[-1].epoch) | given)
        if record == lesson.record:
            lesson.seek(0)
        else:
            self._commit(self._attempt(Bookmark(record, 0)))

    def _select(self, row: object) -> None:
        plane = self.plane
        row = None if row is None else checks.whole("The row", row, 0, len(plane.data.rows) - 1)
        self._plane = Plane(plane.data, plane.bits, plane.wanted, row)


def _texts(settings: object) -> dict[str, str | None]:
    if not isinstance(settings, dict) or not all(isinstance(text, str | None) for text in settings.values()):
        raise NetlingError("Settings must be names with texts, as in an address.")
    return settings


def _without_speed(bookmark: Bookmark) -> Bookmark:
    view = {name: text for name, text in bookmark.record.view.items() if name != "speed"}
    return Bookmark(replace(bookmark.record, view=view), bookmark.epoch)
