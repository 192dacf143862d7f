"""A sentence or two on the weights and points that are shown, and what to try. The judging is that of `train`."""

import functools
from typing import NamedTuple

import numpy as np

from netling.core.history import Outcome
from netling.core.optimizers import rate_of
from netling.core.words import counted
from netling.playground import limits
from netling.playground.lesson import Lesson, Moment
from netling.playground.lesson.chapters import Chapter, Errors
from netling.playground.lesson.tuning import MARGIN
from netling.training.advice import Course, blown_up, not_learning, overfitting

REMEASURED = 16  # moments from before the points or the loss last changed


class Remark(NamedTuple):
    mood: str  # plain, good, warning or bad
    heading: str
    text: str


def remark_on(lesson: Lesson) -> Remark:
    now = lesson.now
    is_last = now is lesson.moments[-1]
    ending = lesson.ending if is_last else Outcome.RUNNING
    if lesson.is_behind and now.chapter.tuning.plan is None:
        return Remark("plain", "Choosing a rate", "A few short trials find the automatic rate.")
    if lesson.is_behind:
        return Remark("plain", "Catching up", f"Training to epoch {lesson.goal:,}. Pause stops here.")
    if ending == Outcome.DIVERGED:
        return _overflowed(now)
    course = _course(lesson)
    solved_at = lesson.solved_at()
    if trouble := blown_up(course):
        return Remark("bad", *trouble)
    if trouble := overfitting(course):
        memorized = "Every training point is right, but that is all. " if solved_at and now.chapter.data.classes else ""
        return Remark("warning", trouble.heading, memorized + trouble.text)
    if solved_at is not None:
        return Remark("good", f"Solved at epoch {solved_at:,}", f"{_goal(now.chapter)} {_what_next(lesson)}")
    if ending == Outcome.CONVERGED:
        return Remark("warning", "Converged", "No step lowers the error any more. Reset, or add units.")
    if ending == Outcome.OUT_OF_EPOCHS:
        return Remark("warning", "Not solved", f"A run ends after {limits.EPOCHS:,} epochs. Reset, or add units.")
    if (course.risen or course.stalled) and (trouble := not_learning(course)):
        return Remark("plain" if trouble.heading == "Settled" else "warning", *trouble)
    if not is_last:
        return Remark("plain", f"Looking back at epoch {now.epoch:,}", _what_next(lesson))
    if now.epoch == 0:
        return Remark("plain", "Ready", "Press Play, or click a weight to set it by hand.")
    return Remark("plain", "Under way", "Click a point to follow it through the net.")


def _goal(chapter: Chapter) -> str:
    if chapter.data.classes:
        return f"Every training point is right, with outputs within {MARGIN} of the targets."
    return "The fit is as close as the noise allows." if chapter.data.noise else "The fit is all but exact."


def _what_next(lesson: Lesson) -> str:
    if ahead := lesson.changes_ahead:
        return f"Play goes on, and repeats what you changed at {counted(len(ahead), 'later epoch')}."
    return "Play goes on training."


def _overflowed(now: Moment) -> Remark:
    plan = now.chapter.tuning.plan
    rate = plan and rate_of(plan.optimizer)
    cause = f"At a rate of {rate:g}, each" if rate else "Each"
    too_high = "rate or the weight decay" if now.chapter.settings.method.decay else "rate"
    remedy = f"Lower the {too_high}, then replay." if rate else "Choose another optimizer, then replay."
    return Remark(
        "bad",
        "Diverged",
        f"{cause} step overshot further than the last, until the error blew up. This is epoch {now.epoch:,}, "
        f"the last that could be drawn. {remedy}",
    )


def _course(lesson: Lesson) -> Course:
    """Up to the moment that is shown, with all errors measured on its points, so that they can be compared."""
    now = lesson.now
    chapter = lesson.now.chapter
    moments = lesson.moments[: lesson.position + 1]
    errors = {moment.epoch: moment.errors for moment in moments if moment.chapter.measures_like(chapter)}
    if others := [moment for moment in moments if moment.epoch not in errors]:
        best = min(others, key=lambda moment: moment.errors.test or 0)
        for moment in (best, *others[:: 1 + len(others) // REMEASURED]):
            errors[moment.epoch] = _remeasured(moment, chapter)
    epochs = sorted(errors)
    method = chapter.settings.method
    return Course(
        now.state,
        chapter.cases,
        np.array(epochs),
        np.array([errors[epoch].training for epoch in epochs]),
        None if now.errors.test is None else np.array([errors[epoch].test for epoch in epochs], float),
        method.rate,
        method.decay,
        short_of_goal=not now.errors.meet_goal,
        validation_name="test",
        noise_floor=0 if chapter.data.classes else 0.5 * chapter.data.noise**2,
        steady_from=epochs.index(lesson.last_change),
    )


@functools.lru_cache(maxsize=4 * REMEASURED)
def _remeasured(moment: Moment, chapter: Chapter) -> Errors:
    return chapter.errors(moment.state.parameters)
