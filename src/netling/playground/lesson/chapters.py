"""What a record's settings stand for: the cases, the net and the plan, from each change to the next."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from netling.core.architecture import Architecture, Array
from netling.core.cases import Cases
from netling.core.initializers import starting_parameters
from netling.core.state import State
from netling.engine import measure
from netling.errors import NetlingError, one_of
from netling.playground import limits
from netling.playground.data import Data
from netling.playground.data.library import DataSet, DataSettings, Library, TableSource, data_set
from netling.playground.data.tasks import TASKS
from netling.playground.lesson.record import LessonRecord
from netling.playground.lesson.settings import SPEEDS, NetSettings, Settings, read_settings
from netling.playground.lesson.tuning import MARGIN, Tuning, check_method

UNEXPLAINED = 0.001  # the share of an amount's variance that may be left, where there is no known noise
RUNAWAY = 1e12  # an error per row that no run comes back from


class Errors(NamedTuple):
    """Per row."""

    training: float
    test: float | None
    meet_goal: bool

    @property
    def have_run_away(self) -> bool:
        return not (self.training < RUNAWAY and math.isfinite(self.test or 0))


@dataclass(frozen=True, eq=False)
class Chapter:
    settings: Settings
    source: DataSet  # as it was at the start of the run
    data: Data  # with this chapter's test share and points
    start: State  # the seed's weights, in a net with this chapter's loss; never changed
    tuning: Tuning
    cases: Cases
    test_cases: Cases | None
    good_enough: float  # an amount's error

    @property
    def architecture(self) -> Architecture:
        return self.start.architecture

    def errors(self, parameters: Array) -> Errors:
        loss, miss, _ = measure(self.architecture, parameters, self.cases, threads=1)
        test = self.test_cases and measure(self.architecture, parameters, self.test_cases, threads=1)
        return Errors(
            loss, test.error if test else None, miss < MARGIN if self.data.classes else loss <= self.good_enough
        )

    def measures_like(self, other: Chapter) -> bool:
        return self.data is other.data and self.architecture.loss == other.architecture.loss


class Chapters:
    """Makes the chapters of one page's records. Equal settings get the same object, for as long as any run has it."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self._files: dict[str, TableSource] = {}
        self._sets: WeakValueDictionary[DataSettings, DataSet] = WeakValueDictionary()
        self._latest: DataSet | None = None  # no run may have it yet
        self._data: WeakValueDictionary[Any, Data] = WeakValueDictionary()
        self._chapters: WeakValueDictionary[Any, Chapter] = WeakValueDictionary()

    def of(self, record: LessonRecord) -> dict[int, Chapter]:
        """By their first epochs. A record that cannot be carried out is refused."""
        one_of("speed", record.view.get("speed", SPEEDS[0]), SPEEDS)
        if len(record.query) > limits.ADDRESS:
            raise NetlingError("This lesson has more changes than an address can hold. Undo some, or press Reset.")
        if len({texts["test"] for texts in record.changes.values() if "test" in texts}) > limits.TEST_SHARES:
            raise NetlingError(f"A lesson can use {limits.TEST_SHARES} different test shares. Choose an earlier one.")
        chapters: dict[int, Chapter] = {}
        chapter = None
        for epoch, chosen in record.stages():
            chapter = chapters[epoch] = self._chapter(read_settings(chosen), chapter)
            for parameter, value in record.weights_at(epoch).items():
                if parameter >= chapter.architecture.parameter_count:
                    raise NetlingError(f"This net has no weight number {parameter}.")
                if not abs(value) <= limits.WEIGHT:
                    raise NetlingError(f"A weight must be a number from −{limits.WEIGHT:g} to {limits.WEIGHT:g}.")
        return chapters

    def file(self, key: str) -> TableSource | None:
        """A page keeps its own latest files, even once other pages' uploads have pushed them out of the library."""
        if key in TASKS:
            return None
        file = self._files.pop(key, None) or self.library.find(key)
        self._files = dict([*self._files.items(), (key, file)][-limits.UPLOADS :])
        return file

    def data_set(self, settings: DataSettings) -> DataSet:
        found = self._sets.get(settings) or data_set(settings, self.file(settings.source))
        self._sets[settings] = self._latest = found
        self.library.vouch_for(settings.source)
        return found

    def _chapter(self, settings: Settings, before: Chapter | None) -> Chapter:
        source = before.source if before else self.data_set(settings.data)
        # Points and test rows come and go without new trials.
        tuning = before.tuning if before and before.settings.method == settings.method else None
        key = source, settings, tuning
        if chapter := self._chapters.get(key):
            return chapter
        data = self._rows(source, settings)
        architecture = _architecture(data, settings.net, settings.method.loss)
        seed = settings.net.seed
        start = State(architecture, starting_parameters(architecture, None, [seed])[0], seed)
        cases = Cases(data.X, data.y)
        check_method(settings.method, start, len(cases))
        tuning = tuning or Tuning(settings.method, start, cases)
        test_cases = Cases(data.X_test, data.y_test) if len(data.X_test) else None
        good_enough = 0.5 * max(data.noise**2, UNEXPLAINED * float(data.y.var()), 1e-6)
        chapter = self._chapters[key] = Chapter(settings, source, data, start, tuning, cases, test_cases, good_enough)
        return chapter

    def _rows(self, source: DataSet, settings: Settings) -> Data:
        test = settings.data.test
        data = source.data
        if test == data.test and not settings.points:
            return data
        key = source, test, settings.points
        found = self._data[key] = self._data.get(key) or data.with_test(test).with_points(settings.points)
        return found


def _architecture(data: Data, net: NetSettings, loss: str) -> Architecture:
    activation = net.activation if isinstance(net.activation, str) else net.activation.formula
    sizes = [data.X.shape[1], *net.layers, data.y.shape[1]]
    architecture = Architecture.of(sizes, activation, data.output, reduction="mean", skip=net.skip)
    return replace(architecture, loss=loss) if data.classes else architecture
