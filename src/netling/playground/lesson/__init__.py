"""The run that follows from a record. It is trained a little at a time, and keeps moments to go back to."""

import bisect
import copy
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from netling.core import checks
from netling.core.history import Outcome
from netling.core.plan import Plan
from netling.core.state import State
from netling.errors import NetlingError
from netling.playground import limits
from netling.playground.lesson.chapters import Chapter, Errors
from netling.playground.lesson.record import Bookmark
from netling.training.loop import train_in_stages
from netling.training.rates import twin

STRIDE_SECONDS = 0.002  # between looks at the clock
LONGEST_STRETCH = 4096  # epochs; a trainer sets memory aside for each, and in a browser that is never given back


@dataclass(frozen=True, eq=False)
class Moment:
    """Neither of its states is ever changed."""

    trained: State  # as the epoch left it
    state: State  # after the record's changes at this epoch
    chapter: Chapter
    errors: Errors
    is_kept: bool  # at a mark or a change; any other gives way to later ones

    @property
    def epoch(self) -> int:
        return self.state.epochs


def next_mark(epoch: int) -> int:
    """Moments are kept at marks: every epoch up to 128, then 64 for each doubling, whatever the speed of play."""
    step = 1 << max(0, epoch.bit_length() - 7)
    return (epoch // step + 1) * step


def is_mark(epoch: int) -> bool:
    return epoch == 0 or next_mark(epoch - 1) == epoch


class Lesson:
    def __init__(self, bookmark: Bookmark, chapters: dict[int, Chapter], others: Iterable[Lesson] = ()) -> None:
        """It takes from `others` the moments that it has in common with them, and has to catch up with the rest."""
        self.record, self.goal = bookmark  # the epoch that is shown, or is to be
        self.chapters = chapters
        self.ending = Outcome.RUNNING  # of its last moment
        self._starts = list(chapters)
        self._stride = 1  # epochs between two looks at the clock
        known = {}
        for other in others:
            fork = self.fork(other)
            for moment in other.moments:
                if moment.epoch <= fork:
                    known[moment.epoch] = moment if moment.epoch < fork else self._moment(moment.trained)
        known[0] = known.get(0) or self._moment(chapters[0].start)
        if any(moment.errors.have_run_away for moment in known.values()):
            raise NetlingError("With this change the error would overflow. Choose a smaller value, or press Reset.")
        self.moments: list[Moment] = [known[epoch] for epoch in sorted(known)]
        self.now = self.moments[self._place(self.goal)]
        self._prune()

    @property
    def bookmark(self) -> Bookmark:
        return Bookmark(self.record, self.goal)

    @property
    def position(self) -> int:
        """Of the moment that is shown."""
        return self._place(self.now.epoch)

    @property
    def is_behind(self) -> bool:
        return self.now.epoch < self.goal

    @property
    def changes_ahead(self) -> list[int]:
        return self._starts[bisect.bisect(self._starts, self.now.epoch) :]

    @property
    def last_change(self) -> int:
        """The epoch of the latest one up to now."""
        return self._starts[bisect.bisect(self._starts, self.now.epoch) - 1]

    def fork(self, other: Lesson) -> float:
        """The last epoch up to which the two train alike, or −1 if they start from other weights."""
        mine, theirs = self.chapters[0], other.chapters[0]
        if mine.source is not theirs.source or mine.settings.net != theirs.settings.net:
            return -1
        for epoch in sorted({*self.chapters, *other.chapters}):
            if self.chapters.get(epoch) is not other.chapters.get(epoch):
                return epoch
            if self.record.weights_at(epoch) != other.record.weights_at(epoch):
                return epoch
        return math.inf

    def solved_at(self) -> int | None:
        """If the goal is met: when it first was, since the user last changed a weight or the points.

        Only kept moments count, so that the speed of play cannot move the stop.
        """
        if not self.now.errors.meet_goal:
            return None
        first = None
        for moment in reversed(self.moments[: self.position + 1]):
            if moment.chapter.data is not self.now.chapter.data:
                break
            first = moment.epoch if moment.is_kept and moment.errors.meet_goal else first
            if moment.state.parameters is not moment.trained.parameters:
                break
        return first

    def seek(self, position: object) -> None:
        self.now = self.moments[min(checks.whole("The position", position, 0), len(self.moments) - 1)]
        self.goal = self.now.epoch

    def step(self) -> None:
        self.goal = min(self.goal + 1, limits.EPOCHS)

    def catch_up(self, seconds: float) -> None:
        """Work on the automatic rate, and then towards the goal."""
        deadline = time.perf_counter() + seconds
        self.now.chapter.tuning.work(deadline)
        for _ in self._train(self.goal, deadline):
            pass
        if self._has_ended:
            self.goal = self.now.epoch

    def advance(self, epochs: int, seconds: float) -> bool:
        """Train on from the moment that is shown, for so many epochs or seconds. Says whether the run has stopped."""
        solved = False
        for moment in self._train(min(self.now.epoch + epochs, limits.EPOCHS), time.perf_counter() + seconds):
            if solved := moment.is_kept and not self.changes_ahead and self.solved_at() == moment.epoch:
                break
        self.goal = self.now.epoch
        return solved or self._has_ended

    def next_moment(self, plan: Plan) -> Moment | None:
        """Where a step would lead, if anywhere."""
        state = twin(self.now.state)
        history = next(train_in_stages(state, self.now.chapter.cases, replace(plan, epochs=1), threads=1))
        moment = self._moment(state)
        return None if history.outcome != Outcome.OUT_OF_EPOCHS or moment.errors.have_run_away else moment

    @property
    def _has_ended(self) -> bool:
        return self.ending != Outcome.RUNNING and self.now is self.moments[-1]

    def _train(self, last: int, deadline: float) -> Iterator[Moment]:
        """Move on to an epoch, through the record's changes, and yield each moment on the way."""
        while self.now.epoch < last and not self._has_ended and (plan := self.now.chapter.tuning.work(deadline)):
            until = min(last, self.now.epoch + LONGEST_STRETCH, *self.changes_ahead[:1])
            for outcome, state in self._stretch(plan, until, deadline):
                moment = self._known(state.epochs) or self._moment(state)
                if outcome == Outcome.DIVERGED or moment.errors.have_run_away:
                    self._end(Outcome.DIVERGED)
                    return
                has_moved = moment is not self.now
                self._show(moment)
                if outcome == Outcome.CONVERGED:
                    self._end(outcome)
                elif moment.epoch == limits.EPOCHS:
                    self._end(Outcome.OUT_OF_EPOCHS)
                if has_moved:
                    yield moment
            if time.perf_counter() >= deadline:
                return

    def _stretch(self, plan: Plan, last: int, deadline: float) -> Iterator[tuple[Outcome, State]]:
        """Under one plan: copies of the state at each mark, and where the epochs or the time run out."""
        first = self.now.epoch
        cases = self.now.chapter.cases
        state = twin(self.now.state)

        def pauses() -> Iterator[int]:
            while True:
                yield min(state.epochs + self._stride, next_mark(state.epochs)) - first

        began, done = time.perf_counter(), first
        state.note_inputs(cases.inputs)  # as `Network.train` does, for a model that is saved from here
        for history in train_in_stages(state, cases, replace(plan, epochs=last - first), pauses(), threads=1):
            clock = time.perf_counter()
            self._stride = max(1, int(STRIDE_SECONDS * (state.epochs - done) / max(clock - began, 1e-5)))
            if history.outcome != Outcome.RUNNING or clock >= deadline or is_mark(state.epochs):
                yield history.outcome, replace(twin(state), optimizer_state=copy.deepcopy(state.optimizer_state))
            if clock >= deadline:
                return
            began, done = time.perf_counter(), state.epochs

    def _moment(self, trained: State) -> Moment:
        epoch = trained.epochs
        chapter = self.chapters[self._starts[bisect.bisect(self._starts, epoch) - 1]]
        state = replace(trained, architecture=chapter.architecture)
        if weights := self.record.weights_at(epoch):
            state = twin(state)
            state.parameters[list(weights)] = list(weights.values())
        return Moment(
            trained, state, chapter, chapter.errors(state.parameters), is_mark(epoch) or epoch in self.chapters
        )

    def _place(self, epoch: int) -> int:
        """Of the last moment up to this epoch."""
        return bisect.bisect(self.moments, epoch, key=lambda moment: moment.epoch) - 1

    def _known(self, epoch: int) -> Moment | None:
        moment = self.moments[self._place(epoch)]
        return moment if moment.epoch == epoch else None

    def _show(self, moment: Moment) -> None:
        self.now = moment
        if not self._known(moment.epoch):
            self.moments.insert(self.position + 1, moment)
            self._prune()

    def _prune(self) -> None:
        last = self.moments[-1]
        self.moments = [moment for moment in self.moments if moment.is_kept or moment is self.now or moment is last]

    def _end(self, outcome: Outcome) -> None:
        del self.moments[self.position + 1 :]
        self.ending = outcome
