"""A sentence or two on how the run is going, and what to try."""

from typing import NamedTuple

import numpy as np

from netling.core.history import Outcome
from netling.core.optimizers import rate_of
from netling.playground import limits
from netling.playground.lesson import MARGIN, Lesson
from netling.training.advice import PATIENCE, Course, not_learning, overfitting


class Remark(NamedTuple):
    mood: str  # plain, good, warning or bad
    heading: str
    text: str


def remark_on(lesson: Lesson) -> Remark:
    now, latest = lesson.now, lesson.position == len(lesson.moments) - 1
    if latest and lesson.ending == Outcome.DIVERGED:
        rate = lesson.plan and rate_of(lesson.plan.optimizer)
        cause = f"At a rate of {rate:g}, each" if rate else "Each"
        return Remark(
            "bad",
            "Diverged",
            f"{cause} step overshot further than the last, until the error blew up. This is epoch {now.epoch:,}, "
            f"the last that could be drawn. Lower the {'rate or the weight decay' if lesson.method.decay else 'rate'}, "
            "then replay.",
        )
    if now.solved:
        met = f"Every training point is right, with outputs within {MARGIN} of the targets."
        if lesson.architecture.output == "linear":
            met = "The fit is as close as the noise allows." if lesson.data.noise else "The fit is all but exact."
        return Remark("good", f"Solved at epoch {now.solved_at:,}", f"{met} Play goes on training.")
    if not latest:
        return Remark("plain", f"Looking back at epoch {now.epoch:,}", "Play trains on from here.")
    if lesson.ending == Outcome.CONVERGED:
        return Remark("warning", "Converged", "No step lowers the error any more. Reset, or add units.")
    if lesson.ending == Outcome.OUT_OF_EPOCHS:
        return Remark("warning", "Not solved", f"A run ends after {limits.EPOCHS:,} epochs. Reset, or add units.")
    if now.epoch == 0:
        return Remark("plain", "Ready", "Press Play, or click a weight to set it by hand.")
    return _trouble(lesson) or Remark("plain", "Under way", "Click a point to follow it through the net.")


def _trouble(lesson: Lesson) -> Remark | None:
    now, moments = lesson.now, lesson.moments
    course = Course(
        now.state,
        lesson.cases,
        np.array([moment.epoch for moment in moments]),
        np.array([moment.loss for moment in moments]),
        None if now.test_loss is None else np.array([moment.test_loss for moment in moments], float),
        lesson.method.rate if lesson.plan and rate_of(lesson.plan.optimizer) else None,
        lesson.method.decay,
        short_of_goal=True,
        validation_name="test",
    )
    trouble = overfitting(course) if now.epoch >= PATIENCE // 3 else None
    # Early on, only a run that has gone badly wrong is worth a word.
    if not trouble and (now.loss > 2 * moments[0].loss or (now.epoch >= PATIENCE and now.loss > 0.99 * course.halfway)):
        trouble = not_learning(course)
    return Remark("warning", *trouble) if trouble else None
