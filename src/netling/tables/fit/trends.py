"""Trends: amounts that have risen or fallen so steadily along a clock that the model lets them go on."""

from collections.abc import Iterator, Sequence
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
from netling.tables.fit.category_lines import TINY, CategoryLines, SummedLines
from netling.tables.fit.groupings import FIRST_NUMBERS, Grouping, groupings
from netling.tables.fit.linear import Ridge, weights_of
from netling.tables.fit.splitting import stretches_of
from netling.tables.fit.trials import LINEAR_CELLS, LINEAR_ROWS, linear_features, sample_rows
from netling.tables.selection import name_words
from netling.tables.series import is_named_as_clock

STRETCHES, FORECASTS = 6, 3  # a series is cut into stretches, and the last few are each foretold from those before
FEWEST_ROWS = 2 * STRETCHES
ASTRAY = 0.02  # how far a clock's ranks may be from those of the rows' times, in the mean
# Inputs that follow the clock more closely than this are left out: first only the clock under other names, and then
# also the likes of a yearly wave in half a year's rows, which cannot be told from a trend until the year is full.
LIKENESS = (0.99, 0.3)
DECAY = 1e-4
GAIN = 0.9  # a trend must cut each forecast's squared error to this share,
STEADY = 1.5  # and no slope that was found on the way may be so many times another
CLEAR_GAIN = 0.8  # the share of all forecasts' squared errors that makes up for an unlucky one
OWN_GAIN = 0.99  # against a common slope any real gain will do, as it grows with the distance of a forecast
LEVELLED_OFF = 0.7  # a category gets no slope if staying cut its squared errors to this share
WORTH_TRYING = 0.1  # the share of the variance around a common slope that the categories' own slopes must explain
HIDING = 0.5  # numbers' levels may hide a common slope if knowing them cuts the squared errors to this share
MOST_COLUMNS = 3  # that get lines of their own
TURNS = 4  # in which columns that go together share out what they explain
LASTING = 0.3  # the share of the clock's variance that must lie within a column's numbers, unlike those of a week
STAYING = 0.8  # and from which they do not drift, so that few new ones are to be expected
# With so many days of dates a trend can be told from a yearly wave, but not yet by forecasts from the first half.
SECOND_YEAR = (520, 730)
SURE = 35  # standard errors of the slope that it takes there. Random walks and steps reach over 20
BENDS, BENT = 14, 1.5  # a line with so many bends may explain only so many times what they would of noise
LEAST_NOISE = 1e-4  # of the targets' variance


class Lines(NamedTuple):
    """Each target's straight line along a clock, beside the other inputs."""

    slopes: Array64  # 0 unless the later rows bear it out
    forecasts: Array64  # (later rows, targets): from the rows before, whether they bear it out or not
    truth: Array64  # those rows' targets
    extras: Array64  # (entries, targets): what each entry adds to the slope, for one grouping after another
    levels: Array64  # and what it adds to the answer


class Trends(NamedTuple):
    lines: Lines
    groupings: Sequence[Grouping]


def by_grouping(groupings: Sequence[Grouping], entries: Array64) -> list[tuple[Grouping, Array64]]:
    """Each one's part of `Lines.extras` or `Lines.levels`, unless that is all 0."""
    parts = np.split(entries, np.cumsum([grouping.count for grouping in groupings], dtype=np.intp))
    return [(grouping, part) for grouping, part in zip(groupings, parts, strict=False) if part.any()]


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
    rows = read_slots(slots, sample.inputs)
    with np.errstate(over="ignore"):
        values, absent = standardize(slots, rows)
    timed = np.flatnonzero(absent[:, clock] == 0)
    if len(timed) < FEWEST_ROWS:
        return None
    sample, rows, values, absent = sample.take(timed), rows[timed], values[timed], absent[timed]
    times = values[:, [clock]].astype(np.float64)
    stretch = stretches_of(replace(sample, times=times[:, 0], groups=None), STRETCHES)  # a shop spans all times
    if stretch.max() + 1 < STRETCHES:
        return None
    others = linear_features(slots, values, absent)
    first_half = stretch < STRETCHES - FORECASTS
    early, overall = (np.abs(np.nan_to_num(_correlations(others[at], times[at]))) for at in (first_half, ...))
    likeness = np.maximum(early, overall)  # a wave's crest is level over the first half, but not over the year
    weights = None if sample.weights is None else as_dtype(sample.weights, "float64")
    tried = [
        Cases(np.hstack([others[:, kept], times]), as_dtype(sample.answers, "float64"), weights)
        for kept in np.unique([likeness < limit for limit in LIKENESS], axis=0)
    ]
    found = [_lines(cases, stretch) for cases in tried]
    chosen, sloped = _likeliest(tried[-1], groupings(slots, rows, clock))
    if chosen:
        found = [_with_own_lines(*each, stretch, chosen, sloped) for each in zip(found, tried, strict=True)]
    fewer, more = found[0], found[-1]  # by the inputs that they kept
    lines = either(has_trend(more), more, fewer)
    if slots[clock].kind == "date" and SECOND_YEAR[0] <= np.ptp(rows[:, clock]) <= SECOND_YEAR[1]:
        plain = more._replace(slopes=_plain_slopes(tried[-1]))
        lines = either(has_trend(plain) & ~has_trend(lines), plain, lines)
    return Trends(_with_levels(lines, tried[-1], chosen), chosen)


def has_trend(lines: Lines) -> NDArray[np.bool_]:
    return np.asarray((lines.slopes != 0) | lines.extras.any(axis=0))


def either(first_wins: NDArray[np.bool_], first: Lines, second: Lines) -> Lines:
    """Target by target."""
    return Lines(*(np.where(first_wins, *pair) for pair in zip(first, second, strict=True)))


def _beats(forecasts: list[Array64], rival: int, gain: float) -> NDArray[np.bool_]:
    """Whether the first way does in each forecast, by its squared errors, which are (ways, rows, targets).

    A short one can lose by luck. Within its standard error that is forgiven for a clear gain in all, but never in the
    last, which shows whether a trend has levelled off.
    """
    own, other = (np.array([squares[way].sum(axis=0) for squares in forecasts]) for way in (0, rival))
    differences = (squares[0] - squares[rival] for squares in forecasts)
    luck = np.array([np.hypot.reduce(each - each.mean(axis=0)) for each in differences])  # squaring could overflow
    forgiven = (own < other + luck) & (own.sum(axis=0) < CLEAR_GAIN * other.sum(axis=0))
    forgiven[-1] = False
    return np.asarray(np.all((own < gain * other) | forgiven, axis=0))


def _lines(cases: Cases, stretch: Indices) -> Lines:
    """Along the last input. A line that goes on must beat a level that stays."""
    times = cases.inputs[:, -1:]
    slopes = [Ridge(cases).weights(DECAY)[-1]]
    forecasts, truths, compared = [], [], []
    for number in range(STRETCHES - FORECASTS, STRETCHES):
        past, ahead = stretch < number, stretch == number
        ridge = Ridge(cases.take(np.flatnonzero(past)))
        weights = ridge.weights(DECAY)
        going_on = (cases.inputs[ahead] - ridge.center) @ weights + ridge.mean
        staying = going_on - (times[ahead] - times[past].max()) * weights[-1]
        truth = cases.targets[ahead]
        compared.append((np.array([going_on, staying]) - truth) ** 2)
        slopes.append(weights[-1])
        forecasts.append(going_on)
        truths.append(truth)
    rises = np.array(slopes) * np.sign(slopes[0])
    steady = _beats(compared, 1, GAIN) & (rises.max(axis=0) < STEADY * rises.min(axis=0))
    none = np.zeros((1, len(steady)))
    return Lines(np.where(steady, slopes[0], 0), np.concatenate(forecasts), np.concatenate(truths), none, none)


def _plain_slopes(cases: Cases) -> Array64:
    """Along the last input. 0 unless a slope is beyond doubt, and bending the line would gain nothing (lack of fit)."""
    others, times = cases.inputs[:, :-1], cases.inputs[:, -1]
    spare_rows = len(cases) - cases.inputs.shape[1] - 1 - BENDS
    if spare_rows < BENDS:
        return np.zeros(cases.targets.shape[1])
    knots = np.linspace(times.min(), times.max(), BENDS + 2)
    hats = np.transpose([np.interp(times, knots, one) for one in np.eye(len(knots))])
    weights = weights_of(cases)
    level, straight, bent = (
        weights @ _misses(replace(cases, inputs=inputs), decay=1e-9) ** 2 / weights.mean()
        for inputs in (others, cases.inputs, np.hstack([others, hats]))
    )
    noise = np.maximum(bent / spare_rows, LEAST_NOISE * cases.targets.var(axis=0))
    is_plain = (level - straight > SURE**2 * noise) & (straight - bent < BENT * BENDS * noise)
    return np.where(is_plain, Ridge(cases).weights(DECAY)[-1], 0)


def _misses(cases: Cases, decay: float = DECAY) -> Array64:
    ridge = Ridge(cases)
    return np.asarray(cases.targets - ridge.mean - (cases.inputs - ridge.center) @ ridge.weights(decay))


def _likeliest(cases: Cases, candidates: Iterator[Grouping]) -> tuple[list[Grouping], int]:
    """The columns that are worth the forecasts, and how many of them, which come first, are so for their slopes.

    The others are numbers whose levels jump about. The inputs cannot follow those, so they would hide any trend.
    """
    columns = [CategoryLines(cases, grouping) for grouping in candidates]
    columns = [c for c in columns if c.grouping.numbers is None or c.share_within(cases.inputs[:, -1:]) > LASTING]
    if not columns:
        return [], 0
    misses = _misses(cases)

    def worth(column: CategoryLines) -> float:
        levels = 0 if column.grouping.numbers is None else 1 - column.share_within(misses)
        return float(np.max(levels + (1 - levels) * column.slopes_of(misses)[2]))

    chosen: dict[CategoryLines, Array64] = {}  # and what its lines give each row
    while columns and len(chosen) < MOST_COLUMNS and worth(best := max(columns, key=worth)) > WORTH_TRYING:
        columns.remove(best)
        chosen[best] = np.zeros(misses.shape)
        for column in [best, *list(chosen) * TURNS * (len(chosen) - 1)]:
            amounts = misses + chosen[column]
            misses = column.off_the_lines(amounts)
            chosen[column] = amounts - misses
    sloped, level = [], []
    for column, part in chosen.items():
        amounts = misses + part
        shares = column.slopes_of(amounts)[2]
        if shares.max() > WORTH_TRYING:
            sloped.append(column.read_as(amounts[:, [shares.argmax()]]))
        else:
            level.append(column.grouping)
    return sloped + level, len(sloped)


def _with_own_lines(shared: Lines, cases: Cases, stretch: Indices, chosen: list[Grouping], sloped: int) -> Lines:
    """Each target's slopes go by as many of the first `sloped` columns as its forecasts bear out."""
    pasts = [np.flatnonzero(stretch < number) for number in range(STRETCHES - FORECASTS, STRETCHES + 1)]
    models = [SummedLines(cases.take(past), [each.take(past) for each in chosen]) for past in pasts]
    best = shared
    if any(grouping.numbers is not None for grouping in chosen):
        common = _own_lines(cases, stretch, models, 0)
        with_levels, without = (np.sum((each.forecasts - each.truth) ** 2, axis=0) for each in (common, shared))
        if np.any(with_levels < HIDING * without):  # for all targets alike, as their forecasts are compared later
            best = common._replace(slopes=np.where(has_trend(common), common.slopes, shared.slopes))
    for count in range(1, sloped + 1):
        own = _own_lines(cases, stretch, models, count)
        best = either(has_trend(own), own, best)
    return best


def _own_lines(cases: Cases, stretch: Indices, models: list[SummedLines], sloped: int) -> Lines:
    """Each column's slopes must beat going on without them, and all must beat levels that stay.

    There is a model for the rows before each forecast, and last one for all rows.
    """
    solved = [model.solve(sloped, DECAY) for model in models]
    columns, whole = models[-1].columns, solved[-1][1]
    commons = np.array([sum(each.common for each in fitted) for _, fitted in solved])
    times = cases.inputs[:, -1:]
    forecasts, truths, compared = [], [], []
    summed = np.zeros((len(whole[0].extras), 2, len(commons[0])))  # each entry's squared errors, going on and staying
    for step, number in enumerate(range(STRETCHES - FORECASTS, STRETCHES)):
        weights, fitted = solved[step]
        ahead = stretch == number
        truth, beyond = cases.targets[ahead], times[ahead] - times[stretch < number].max()
        entries = [column.grouping.entries[ahead] for column in columns]
        pairs = list(zip(fitted, entries, strict=True))
        going_on = cases.inputs[ahead, :-1] @ weights + sum(each.at(at, times[ahead]) for each, at in pairs)
        rises = [beyond * each.extras[at] for each, at in pairs[:sloped]]
        staying = going_on - sum(rises) - beyond * commons[step]
        known = np.all([column.rows[at] > 0 for column, at in zip(models[step].columns, entries, strict=True)], axis=0)
        squares = (np.array([going_on, staying, *(going_on - rise for rise in rises)]) - truth) ** 2 * known
        compared.append(squares)
        np.add.at(summed, entries[0], np.stack(squares[:2], axis=1))
        forecasts.append(going_on)
        truths.append(truth)
    on_the_way = [
        (column.rows, np.array([fitted[at].extras for _, fitted in solved])) for at, column in enumerate(columns)
    ]
    tests = [_beats(compared, 1, GAIN), *(_beats(compared, 2 + at, OWN_GAIN) for at in range(sloped))]
    tests += [_is_steady(*each) for each in on_the_way[:sloped] or [(np.ones(1), commons[:, None])]]
    steady = np.all(tests, axis=0)
    extras = [each.extras for each in whole]
    if sloped and columns[0].grouping.knots is None:
        levelled_off = summed[:, 1] < LEVELLED_OFF * summed[:, 0]
        levelled_off[0] = False
        extras[0] = np.where(levelled_off, -commons[-1], extras[0])
    kept = steady * np.concatenate(extras)
    return Lines(steady * commons[-1], np.concatenate(forecasts), np.concatenate(truths), kept, 0 * kept)


def _is_steady(rows: Array64, slopes: Array64) -> NDArray[np.bool_]:
    """From (models, entries, targets). Each model's are measured by the last one's, among the entries of its time."""
    known = rows * slopes[-1] * (slopes != 0)
    rises = np.sum(known * slopes, axis=1) / np.maximum(np.sum(known * slopes[-1], axis=1), TINY)
    return np.asarray(rises.max(axis=0) < STEADY * rises.min(axis=0))


def _with_levels(lines: Lines, cases: Cases, chosen: list[Grouping]) -> Lines:
    """Beside a trend, numbers that are labels also get levels, as the nets have no feature for each of them."""
    numbered = [CategoryLines(cases, grouping) for grouping in chosen if grouping.numbers is not None]
    if not numbered or not has_trend(lines).any():
        return lines
    extras = dict(by_grouping(chosen, lines.extras))
    slopes = lines.slopes + sum(table[grouping.entries] for grouping, table in extras.items())
    rest = as_dtype(cases.targets - slopes * cases.inputs[:, -1:], "float64")
    misses = _misses(Cases(cases.inputs[:, :-1], rest, cases.weights))
    levels = {grouping: np.zeros((grouping.count, len(lines.slopes))) for grouping in chosen}
    for column in numbered * (1 + TURNS * (len(numbered) - 1)):
        grouping = column.grouping
        misses += levels[grouping][grouping.entries]
        found = column.levels_of(misses)
        # An amount's levels may jump once other inputs are taken out, but then they do not as they stand.
        are_labels = grouping.jumps(found) & grouping.jumps(column.levels_of(rest - rest.mean(axis=0)))
        if grouping in extras and grouping.knots is None and column.share_within(cases.inputs[:, -1:]) > STAYING:
            are_labels |= extras[grouping].any(axis=0)
        levels[grouping] = found * (are_labels & has_trend(lines))
        misses -= levels[grouping][grouping.entries]
    return lines._replace(levels=np.concatenate(list(levels.values())))


def _correlations(columns: Array, one: Array64) -> Array64:
    columns = columns - columns.mean(axis=0)
    one = one - one.mean()
    with np.errstate(all="ignore"):
        return np.asarray(one[:, 0] @ columns / (np.linalg.norm(columns, axis=0) * np.linalg.norm(one)))
