"""Fitting a model within a flash budget, and measuring on held-out rows what the budget cost."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netling.core.architecture import Array64
from netling.core.threads import one_blas_thread
from netling.export import flash_needed, is_refused, links_uncounted_doubles
from netling.tables.columns.slots import read_slots
from netling.tables.examples import Examples
from netling.tables.fit.conformal import with_intervals
from netling.tables.fit.flash.choosing import choose, graduate, has_room
from netling.tables.fit.flash.features import with_wider_ramps
from netling.tables.fit.flash.students import SAMPLE, Blueprint, School
from netling.tables.fit.recipe import MANY_ROWS, Recipe
from netling.tables.fit.splitting import assign_folds, split_off_test
from netling.tables.fit.targets import ideal_answers
from netling.tables.flash_budget import FlashBudget
from netling.tables.model import TableModel
from netling.tables.scoring import Assessment
from netling.tables.shapley import background_of

MOST_OPTIMISM = 10

Progress = Callable[[float], None]
Fitting = Callable[[Examples, Recipe, Examples | None, Progress], TableModel]


class FlashFit(NamedTuple):
    measured: TableModel  # it has not seen the rows that were held out
    final: TableModel


def fit_within_flash(
    examples: Examples, recipe: Recipe, validation: Examples | None, report: Progress, fit_default: Fitting
) -> FlashFit:
    """Teacher and student first train without some rows, which then compare the two, and afterwards on all."""
    flash = recipe.flash
    assert flash
    rest, held_out = (examples, validation) if validation else split_off_test(examples, recipe.seed + 1)
    # Among very many rows the few that are held out would add nothing, unless they are the latest.
    again = rest is not examples and (len(examples) < MANY_ROWS or examples.times is not None)
    rounds = 1 + again
    plain = replace(recipe, flash=None, time_limit=recipe.time_limit and recipe.time_limit / rounds / 2)

    def half(number: int) -> Progress:
        return lambda share: report((number + share) / 2 / rounds)

    teacher = fit_default(rest, plain, validation, half(0))
    optimism = 1.0 if held_out is None else _optimism(teacher, rest, held_out)
    model, blueprint = _student(teacher, rest, plain, flash, None, optimism, half(1))
    answered = None if held_out is None else (held_out, _answers(model, held_out))
    default_error = 0.0 if held_out is None else _error(held_out, _answers(teacher, held_out))
    measured = model
    if again:
        teacher = fit_default(examples, plain, validation, half(2))
        model, _ = _student(teacher, examples, plain, flash, blueprint, optimism, half(3))
    ratio = None
    if answered and default_error > 0:
        # A student may be lucky on few rows, and the last is another net. So its distance from the teacher counts too.
        some = _sample(examples)
        distance = _error(some, _answers(model, some), answered[0], _answers(teacher, some))
        ratio = max(_error(*answered), math.hypot(default_error, distance)) / default_error
    if model is not teacher:
        model = with_intervals(model, examples, answered, recipe.seed, folds=False)
    report(1)
    budget = FlashBudget(flash, flash_needed(model, flash), ratio, len(held_out) if held_out else 0)
    return FlashFit(measured, replace(model, budget=budget))


def with_halved_intervals(assessment: Assessment, seed: int) -> Assessment:
    """A student's intervals come from the rows that it is scored on. So those of one half are scored on the other."""
    model, held_out = assessment.model, assessment.examples
    if model.classes or model.intervals:
        return assessment
    first = assign_folds(held_out, 2, seed) == 0
    if first.all() or not first.any():
        return assessment
    some = held_out.take(np.flatnonzero(first))
    bounded = with_intervals(model, some, (some, assessment.answers[first]), seed, folds=False)
    return replace(assessment, for_intervals=Assessment.of(bounded, held_out.take(np.flatnonzero(~first))))


def within_float32(student: TableModel, flash: int) -> TableModel:
    """With its steepest ramps a little wider, if they alone would make a small header link routines for doubles."""
    if not links_uncounted_doubles(student, flash):
        return student
    for times in (2, 4, 8):
        wider = with_wider_ramps(student, times)
        if not links_uncounted_doubles(wider, flash) and flash_needed(wider, flash) <= flash:
            return wider
    return student


def _student(
    teacher: TableModel,
    examples: Examples,
    recipe: Recipe,
    flash: int,
    blueprint: Blueprint | None,
    optimism: float,
    report: Progress,
) -> tuple[TableModel, Blueprint | None]:
    """Of this blueprint if it fits, or of the best one. It is the teacher itself if that fits."""
    if not teacher.ensembles or _will_do(teacher, flash):
        return teacher, blueprint
    began, seconds = time.monotonic(), recipe.time_limit or math.inf
    with one_blas_thread():
        school = School(teacher, examples.weighted_by_class(recipe.class_weight), recipe, flash, optimism)
        if not (blueprint and has_room(school, blueprint, recipe.epochs)):
            blueprint = choose(school, recipe.epochs, began + seconds / 2, lambda share: report(share / 2))
        model = within_float32(graduate(school, blueprint, recipe.epochs, began + seconds).model, flash)
    used = {slot.name for slot in model.slots}
    ignored = {slot.name: "adds too little for its flash" for slot in teacher.slots if slot.name not in used}
    background = background_of(model.slots, examples.inputs)
    model = replace(model, prior=teacher.prior, columns=teacher.columns, ignored=ignored, background=background)
    return model, blueprint


def _will_do(teacher: TableModel, flash: int) -> bool:
    """Where the precise kind's weights are too large for a header, a student's are not."""
    if sum(member.state.parameters.size for member in teacher.members) >= flash or flash_needed(teacher, flash) > flash:
        return False
    return teacher.dtype == "float32" or not is_refused(teacher)


def _optimism(teacher: TableModel, own: Examples, held_out: Examples) -> float:
    """How many times its squared error on new rows is that on its own. A few wild rows must not decide that."""
    seen, unseen = (_error(rows, _answers(teacher, rows), like=own) for rows in map(_sample, (own, held_out)))
    return float(np.clip((unseen / seen) ** 2, 1, MOST_OPTIMISM)) if seen > 0 else 1.0


def _sample(examples: Examples) -> Examples:
    return examples.take(np.arange(0, len(examples), math.ceil(len(examples) / SAMPLE)))


def _answers(model: TableModel, examples: Examples) -> Array64:
    return model.answer(read_slots(model.slots, examples.inputs))


def _error(examples: Examples, answers: Array64, like: Examples | None = None, truth: Array64 | None = None) -> float:
    """The root mean square. Several targets each count in their own deviations, in these rows or those `like`."""
    usual = ideal_answers(like or examples)
    units = 1 if examples.classes else np.where(np.ptp(usual, axis=0) > 0, usual.std(axis=0), 1)
    squares = np.square((answers - (ideal_answers(examples) if truth is None else truth)) / units).sum(axis=1)
    return math.sqrt(np.average(squares, weights=examples.weights))
