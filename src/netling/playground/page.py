"""The state behind one open page, and the commands that change it.

The page asks for every bit of training, so none happens for a page that is paused, hidden or closed.
"""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from netling.core import checks
from netling.errors import NetlingError, one_of
from netling.playground import limits
from netling.playground.data import Data, prepare
from netling.playground.lesson import Lesson
from netling.playground.library import File, Library
from netling.playground.plane import Plane
from netling.playground.scene import Message, describe, frame
from netling.playground.settings import Settings
from netling.playground.tasks import TASKS

COMMANDS = ("configure", "tune", "advance", "seek", "replay", "set", "select")
TRAINING_SECONDS = 0.008  # for one frame, which is also the longest that a control waits for training


@dataclass(eq=False)
class Setup:
    """What one choice of settings leads to."""

    settings: Settings
    file: File | None
    arguments: dict[str, Any]  # of `prepare`, after the source and without the points
    original: Data  # without the added points
    lesson: Lesson
    plane: Plane

    @property
    def name(self) -> str:
        return self.file.name if self.file else self.settings.data.source


class Page:
    def __init__(self, library: Library) -> None:
        self.lock = threading.Lock()
        self._library = library
        self._setup: Setup | None = None

    @property
    def setup(self) -> Setup:
        if self._setup is None:
            raise NetlingError("This page has no settings yet. Reload it.")
        return self._setup

    def obey(self, command: Mapping[str, Any]) -> Message:
        """Carry out a command and say what to draw. One that is refused changes nothing."""
        name, reply = one_of("The command", command.get("do"), COMMANDS), Message()
        match name:
            case "configure":
                self._setup = self._configured(command.get("settings"))
            case "tune":
                self.setup.lesson.tune()
            case "advance":
                epochs = checks.whole("epochs", command.get("epochs"), 1, limits.EPOCHS)
                reply["stopped"] = self.setup.lesson.advance(epochs, TRAINING_SECONDS)
            case "seek":
                self.setup.lesson.seek(command.get("position"))
            case "replay":
                self.setup.lesson.replay()
            case "set":
                self.setup.lesson.set_parameter(command.get("parameter"), command.get("value"))
            case "select":
                row, data = command.get("row"), self.setup.lesson.data
                row = None if row is None else checks.whole("The row", row, 0, len(data.rows) - 1)
                self.setup.plane = plane_for(data, self.setup.settings, row)
        setup = self.setup
        if name in ("configure", "select"):
            texts = {**setup.settings.texts, "loss": setup.lesson.architecture.loss}
            reply["scene"] = describe(setup.lesson, setup.plane, setup.file) | {"settings": texts}
            reply["scene"]["files"] = self._library.names()
        return reply | {"frame": frame(setup.lesson, setup.plane)}

    def _configured(self, chosen: object) -> Setup:
        """Keeps as much of the present run as the new settings allow."""
        if not isinstance(chosen, dict) or not all(isinstance(text, str) for text in chosen.values()):
            raise NetlingError("Settings must be names with texts, as in an address.")
        settings, old = Settings.of(chosen, self._library.first_source), self._setup
        wanted = settings.data
        if old and old.settings.data == wanted:
            file, arguments, original = old.file, old.arguments, old.original
        else:
            # A page keeps its own file, even once other pages' uploads have pushed it out of the library.
            kept = old.file if old and old.settings.data.source == wanted.source else None
            file = None if wanted.source in TASKS else kept or self._library.find(wanted.source)
            arguments = file.arguments(wanted) if file else {"noise": wanted.noise}
            arguments |= {"test": wanted.test, "features": list(wanted.features)}
            original, old = prepare(file.table if file else wanted.source, **arguments), None
        data = original.with_points(settings.points)
        selected = old.plane.selected if old and old.settings.points == settings.points else None
        return Setup(
            settings, file, arguments, original, _lesson(data, settings, old), plane_for(data, settings, selected)
        )


def _lesson(data: Data, settings: Settings, old: Setup | None) -> Lesson:
    if (
        not old
        or old.settings.net != settings.net
        or settings.points[: len(old.settings.points)] != old.settings.points
    ):
        return Lesson(data, settings.net, settings.method)
    if settings.method != old.settings.method:
        old.lesson.set_method(settings.method)
    if settings.points != old.settings.points:
        old.lesson.add_points(data)
    return old.lesson


def plane_for(data: Data, settings: Settings, selected: int | None) -> Plane:
    task = TASKS.get(settings.data.source)
    return Plane(data, task is not None and task.bits, settings.axes, selected)
