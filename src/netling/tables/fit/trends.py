"""Trends: amounts that have risen or fallen so steadily along a clock that the model lets them go on."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array, Array64
from netling.core.cases import Cases, as_dtype
from netling.core.model import Slot
from netling.core.statistics import mid_ranks
from netling.tables.columns.slots import read_slot, read_slots, standardize
from netling.tables.examples import Examples, Indices
from netling.tables.fit.category_lines import TINY, CategoryLines
from netling.tables.fit.linear import Ridge
from netling.tables.fit.splitting import stretches_of
from netling.tables.fit.trials import LINEAR_CELLS, LINEAR_ROWS, linear_features, sample_rows
from netling.tables.selection import name_words
from netling.tables.series import is_named_as_clock

STRETCHES, FORECASTS = 6, 3  # a series is cut into stretches, and the last few are each foretold from those before
FEWEST_ROWS = 2 * STRETCHES
FIRST_NUMBERS = 100  # the columns among which a clock is looked for, if it holds no dates
ASTRAY = 0.02  # how far a clock's ranks may be from those of the rows' times, in the mean
# Inputs that follow the clock more closely than this are left out: first only the clock under other names, and then
# also the likes of a yearly wave in half a year's rows, which cannot be told from a trend until the year is full.
LIKENESS = (0.99, 0.3)
DECAY = 1e-4
GAIN = 0.9  # a trend must cut each forecast's squared error to this share,
STEADY = 1.5  # and no slope that was found on the way may be so many times another
OWN_GAIN = 0.99  # against a common slope any real gain will do, as it grows with the distance of a forecast
LEVELLED_OFF = 0.7  # a category gets no slope if staying cut its squared errors to this share
WORTH_TRYING = 0.1  # the share of the variance around a common slope that the categories' own slopes must explain


class Lines(NamedTuple):
    """Each target's straight line along a clock, beside the other inputs."""

    slopes: Array64  # 0 unless the later rows bear it out
    forecasts: Array64  # (later rows, targets): from the rows before, whether they bear it out or not
    truth: Array64  # those rows' targets
    extras: Array64  # (entries, targets): what a gap, and then each category, adds to the slope


class Trends(NamedTuple):
    lines: Lines
    category: int  # the slot that the extra slopes go by, if there are any


def possible_clocks(examples: Examples, slots: tuple[Slot, ...]) -> Iterator[int]:
    """The places of the slots that may tell the time, the likeliest first."""
    dates = [at for at, slot in enumerate(slots) if slot.kind == "date"]
    numbers = [at for at, slot in enumerate(slots) if slot.kind == "number"][:FIRST_NUMBERS]
    rows = sample_rows(examples, 0)

    def values(at: int) -> Array64:
        return read_slot(slots[at], examples.inputs.get_column(slots[at].name).alias("").gather(rows))

    if examples.times is not None:
        order = mid_ranks(examples.times[rows])
        for at in dates + numbers:
            known = ~np.isnan(times := values(at))
            if known.any() and np.abs(mid_ranks(times[known]) - order[known]).mean() < ASTRAY:
                yield at
                return
    yield from dates
    for at in numbers:
        if is_named_as_clock(slots[at].name) or name_words(slots[at].name) == "year" or _is_sorted(values(at)):
            yield at


def _is_sorted(values: Array64) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool(np.count_nonzero(steps) >= STRETCHES - 1 and not steps.min() < 0 < steps.max())


def lines_along(examples: Examples, slots: tuple[Slot, ...], clock: int, seed: int) -> Trends | None:
    """None if the clock has too few different times."""
    sample = examples.take(sample_rows(examples, seed, LINEAR_ROWS, LINEAR_CELLS))
    with np.errstate(over="ignore"):
        values, absent = standardize(slots, read_slots(slots, sample.inputs))
    timed = np.flatnonzero(absent[:, clock] == 0)
    if len(timed) < FEWEST_ROWS:
        return None
    sample, values, absent = sample.take(timed), values[timed], absent[timed]
    times = values[:, [clock]].astype(np.float64)
    stretch = stretches_of(replace(sample, times=times[:, 0], groups=None), STRETCHES)  # a shop spans all times
    if stretch.max() + 1 < STRETCHES:
        return None
    others = linear_features(slots, values, absent)
    first_half = stretch < STRETCHES - FORECASTS
    likeness = np.abs(np.nan_to_num(_correlations(others[first_half], times[first_half])))
    weights = None if sample.weights is None else as_dtype(sample.weights, "float64")
    tried = [
        Cases(np.hstack([others[:, kept], times]), as_dtype(sample.answers, "float64"), weights)
        for kept in np.unique([likeness < limit for limit in LIKENESS], axis=0)
    ]
    found = [_lines(cases, stretch) for cases in tried]
    category = _likeliest_category(tried[-1], slots, values)
    if category is not None:
        entries = _entries(slots[category], values[:, category])
        own = [_own_lines(cases, stretch, *entries) for cases in tried]
        found = [either(has_trend(each), each, shared) for each, shared in zip(own, found, strict=True)]
    fewer, more = found[0], found[-1]  # by the inputs that they kept
    return Trends(either(has_trend(more), more, fewer), category or 0)


def has_trend(lines: Lines) -> NDArray[np.bool_]:
    return np.asarray((lines.slopes != 0) | lines.extras.any(axis=0))


def either(first_wins: NDArray[np.bool_], first: Lines, second: Lines) -> Lines:
    """Target by target."""
    return Lines(*(np.where(first_wins, *pair) for pair in zip(first, second, strict=True)))


def _lines(cases: Cases, stretch: Indices) -> Lines:
    """Along the last input. A line that goes on must beat a level that stays, in every forecast."""
    times = cases.inputs[:, -1:]
    slopes = [Ridge(cases).weights(DECAY)[-1]]
    forecasts, truths, gains = [], [], []
    for number in range(STRETCHES - FORECASTS, STRETCHES):
        past, ahead = stretch < number, stretch == number
        ridge = Ridge(cases.take(np.flatnonzero(past)))
        weights = ridge.weights(DECAY)
        going_on = (cases.inputs[ahead] - ridge.center) @ weights + ridge.mean
        staying = going_on - (times[ahead] - times[past].max()) * weights[-1]
        truth = cases.targets[ahead]
        gains.append(np.sum((going_on - truth) ** 2, axis=0) < GAIN * np.sum((staying - truth) ** 2, axis=0))
        slopes.append(weights[-1])
        forecasts.append(going_on)
        truths.append(truth)
    rises = np.array(slopes) * np.sign(slopes[0])
    steady = np.all(gains, axis=0) & (rises.max(axis=0) < STEADY * rises.min(axis=0))
    no_extras = np.zeros((1, len(steady)))
    return Lines(np.where(steady, slopes[0], 0), np.concatenate(forecasts), np.concatenate(truths), no_extras)


def _entries(slot: Slot, values: Array) -> tuple[Indices, int]:
    return (values + 1).astype(np.intp), len(slot.categories) + 1


def _likeliest_category(cases: Cases, slots: tuple[Slot, ...], values: Array) -> int | None:
    """The slot whose categories' slopes differ most, if that is worth the forecasts."""
    places = [at for at, slot in enumerate(slots) if len(slot.categories) > 1]
    if not places:
        return None
    ridge = Ridge(cases)
    misses = cases.targets - (cases.inputs - ridge.center) @ ridge.weights(DECAY)
    shares = [CategoryLines(cases, *_entries(slots[at], values[:, at])).slopes_of(misses)[2].max() for at in places]
    return places[np.argmax(shares)] if max(shares) > WORTH_TRYING else None


def _own_lines(cases: Cases, stretch: Indices, entries: Indices, count: int) -> Lines:
    """A slope for each category. In every forecast they must beat both their common slope and levels that stay."""
    whole = CategoryLines(cases, entries, count)
    whole.solve(DECAY)
    times = cases.inputs[:, -1:]
    extras, forecasts, truths, gains = [whole.extras], [], [], []
    summed = np.zeros((count, 2, cases.targets.shape[1]))  # each entry's squared errors, going on and staying
    for number in range(STRETCHES - FORECASTS, STRETCHES):
        past, ahead = np.flatnonzero(stretch < number), np.flatnonzero(stretch == number)
        lines = CategoryLines(cases.take(past), entries[past], count)
        lines.solve(DECAY)
        at, truth, beyond = entries[ahead], cases.targets[ahead], times[ahead] - times[past].max()
        going_on = lines.answers(cases.inputs[ahead], at)
        together = going_on - beyond * lines.extras[at]
        staying = together - beyond * lines.common
        squares = (np.array([going_on, staying, together]) - truth) ** 2 * (lines.rows[at] > 0)
        own, without, shared = squares.sum(axis=1)
        gains.append((own < GAIN * without) & (own < OWN_GAIN * shared))
        np.add.at(summed, at, np.stack(squares[:2], axis=1))
        extras.append(lines.extras)
        forecasts.append(going_on)
        truths.append(truth)
    # How steep the differences were on the way, as multiples of those of the whole, among the categories of that time.
    known = np.array([whole.rows * whole.extras * (each != 0) for each in extras])
    rises = np.sum(known * extras, axis=1) / np.maximum(np.sum(known * whole.extras, axis=1), TINY)
    steady = np.all(gains, axis=0) & (rises.max(axis=0) < STEADY * rises.min(axis=0))
    levelled_off = summed[:, 1] < LEVELLED_OFF * summed[:, 0]
    levelled_off[0] = False
    kept = np.where(levelled_off, -whole.common, whole.extras)
    return Lines(steady * whole.common, np.concatenate(forecasts), np.concatenate(truths), steady * kept)


def _correlations(columns: Array, one: Array64) -> Array64:
    columns = columns - columns.mean(axis=0)
    one = one - one.mean()
    with np.errstate(all="ignore"):
        return np.asarray(one[:, 0] @ columns / (np.linalg.norm(columns, axis=0) * np.linalg.norm(one)))
