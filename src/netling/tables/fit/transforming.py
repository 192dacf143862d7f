"""Choosing the scale on which a table's amounts are learned: perhaps their logarithms, and perhaps less a trend."""

from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.model import Slot
from netling.tables.columns.slots import read_slots, standardize
from netling.tables.examples import Examples
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.trends import Lines, by_grouping, either, has_trend, lines_along, possible_clocks
from netling.tables.fit.trials import quick_answers, sample_rows
from netling.tables.transform import HIGHEST_CEILING, Transform

FEWEST_ROWS = 20  # for logarithms to be tried,
SPAN = 100  # and the factor from the smallest hundredth of the targets to the largest
GAIN = 0.75  # they are taken if the errors fall to this share, in the lowest quarter and in all rows
PROPORTIONAL = 1.3  # in all rows any gain will do, if the relative errors at both ends are within this factor
SLIGHT = 100  # a shift so many times below the low targets hardly bends their logarithms
HEADROOM = 100  # times the largest target, where answers stop

MOST_CLOCKS = 2  # that are tried
GROWTH_GAIN = 0.7  # growth in proportion must cut the squared error of a straight line's forecasts to this share


def choose_transform(examples: Examples, slots: tuple[Slot, ...], recipe: Recipe) -> Transform | None:
    if examples.classes:
        return None
    transform = possible_logarithms(examples)
    if transform.shifts.any():
        transform = _with_shifts(examples, transform.shifts * _logarithms_win(examples, slots, transform, recipe))
    for clock in islice(possible_clocks(examples, slots), MOST_CLOCKS):
        if trending := _with_trend(examples, slots, transform, clock, recipe.seed):
            return trending
    return transform if transform.shifts.any() else None


def possible_logarithms(examples: Examples) -> Transform:
    """Of the targets that span orders of magnitude."""
    return _with_shifts(examples, np.array([_shift_for(amounts) for amounts in examples.answers.T]))


def transformed(examples: Examples, slots: tuple[Slot, ...], transform: Transform) -> Examples:
    return replace(examples, answers=transform.apply(examples.answers, trend_of(transform, slots, examples)))


def trend_of(transform: Transform, slots: tuple[Slot, ...], examples: Examples) -> Array64 | None:
    """`Transform.trend` for these rows, of which only the columns that it needs are read."""
    if not (places := transform.places):
        return None
    needed = [slots[at] for at in places]
    rows = read_slots(needed, examples.inputs)
    return np.asarray(transform.among(places).trend(rows, *standardize(needed, rows, "float64")))


def smearing(transform: Transform, misses: Array64, weights: Array64 | None) -> Array64:
    """What to add to each logarithm, so that the answer is a mean and not a median (Duan, 1983).

    The few largest misses count for less, or one price with three zeros too many would multiply every answer.
    """
    shortfalls = np.where(transform.shifts > 0, -misses, 0)
    most = np.minimum(2 * np.quantile(np.abs(shortfalls), 0.99, axis=0, method="lower"), HIGHEST_CEILING)
    return np.asarray(np.log(np.average(np.exp(shortfalls.clip(-most, most)), axis=0, weights=weights)))


def _shift_for(amounts: Array64) -> float:
    """0 unless the amounts span orders of magnitude. Zeros, as in counts, get a place just below the rest."""
    positive = amounts[amounts > 0]
    if len(amounts) < FEWEST_ROWS or amounts.min() < 0 or 2 * len(positive) < len(amounts):
        return 0.0
    low, high = np.quantile(positive, [0.01, 0.99], method="nearest")
    if high < SPAN * low:
        return 0.0
    return float(low if len(positive) < len(amounts) else low / SLIGHT)


def _with_shifts(examples: Examples, shifts: Array64) -> Transform:
    largest = np.abs(examples.answers).max(axis=0)
    ceilings = np.log1p(np.divide(HEADROOM * largest, shifts, out=np.zeros_like(shifts), where=shifts > 0))
    return Transform(shifts, np.minimum(ceilings, HIGHEST_CEILING), np.zeros_like(shifts))


def _logarithms_win(
    examples: Examples, slots: tuple[Slot, ...], transform: Transform, recipe: Recipe
) -> NDArray[np.bool_]:
    """For each target, by the sizes of the held-out errors. Their squares would leave it to a few large rows."""
    sample = examples.take(sample_rows(examples, recipe.seed))
    logged = replace(sample, answers=transform.apply(sample.answers))
    rows, plain = quick_answers(sample, slots, recipe)
    same_rows, logarithms = quick_answers(logged, slots, recipe)
    if not len(rows) or not np.array_equal(rows, same_rows):
        return np.zeros(len(transform.shifts), bool)
    truth = sample.answers[rows]
    relative_misses = logarithms - logged.answers[rows]
    grown = transform.undo(logarithms + smearing(transform, relative_misses, None))
    with_logarithms, without = (np.abs(np.maximum(each, 0) - truth) for each in (grown, plain))
    low = grown <= np.quantile(grown, 0.25, axis=0)
    high = grown >= np.quantile(grown, 0.75, axis=0)
    relative = np.abs(relative_misses)
    proportional = np.sum(low * relative, axis=0) < PROPORTIONAL * np.sum(high * relative, axis=0)
    better_below = np.sum(low * with_logarithms, axis=0) < GAIN * np.sum(low * without, axis=0)
    better = with_logarithms.sum(axis=0) < np.where(proportional, 1, GAIN) * without.sum(axis=0)
    return np.asarray(better_below & better)


def _with_trend(
    examples: Examples, slots: tuple[Slot, ...], transform: Transform, clock: int, seed: int
) -> Transform | None:
    """None if no target has one. An amount above 0 may also grow in proportion, which is a line in its logarithms."""
    least = examples.answers.min(axis=0)
    growth = _with_shifts(examples, np.where(least > 0, least / SLIGHT, transform.shifts))
    both = np.hstack([transform.apply(examples.answers), growth.apply(examples.answers)])
    trends = lines_along(replace(examples, answers=both), slots, clock, seed)
    if trends is None:
        return None
    straight, growing = map(Lines._make, zip(*(np.split(each, 2, axis=-1) for each in trends.lines), strict=True))
    truth = transform.undo(straight.truth)
    squares = np.sum((transform.undo(straight.forecasts) - truth) ** 2, axis=0)
    growth_squares = np.sum((growth.undo(growing.forecasts) - truth) ** 2, axis=0)
    grows = has_trend(growing) & (growth_squares < GROWTH_GAIN * squares)
    lines = either(grows, growing, straight)
    if not has_trend(lines).any():
        return None
    chosen = _with_shifts(examples, np.where(grows, growth.shifts, transform.shifts))
    extras = tuple(grouping.block(table) for grouping, table in by_grouping(trends.groupings, lines.extras))
    levels = tuple(grouping.lookup(table) for grouping, table in by_grouping(trends.groupings, lines.levels))
    return replace(chosen, slopes=lines.slopes, clock=clock, extra_slopes=extras, levels=levels)
