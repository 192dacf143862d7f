"""What the quick members show of a table's amounts before the fit: wild ones, a scale of logarithms, and a trend."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array, Array64
from netling.core.cases import Cases, as_dtype
from netling.core.model import Slot
from netling.core.statistics import mid_ranks
from netling.core.threads import cores, one_blas_thread
from netling.core.words import counted, listed, shown
from netling.tables.columns.slots import read_slot, read_slots, standardize, survey
from netling.tables.examples import Examples, Indices
from netling.tables.features import encoding
from netling.tables.fit.candidates import Budget
from netling.tables.fit.ensembles import blended, train_quick_members
from netling.tables.fit.linear import Ridge
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.splitting import stretches_of
from netling.tables.fit.targets import Targets
from netling.tables.fit.training_set import TrainingSet
from netling.tables.members import make_features
from netling.tables.transform import HIGHEST_CEILING, Transform

FEWEST_ROWS = 20
TRIAL_ROWS, TRIAL_CELLS, TRIAL_EPOCHS = 2000, 200_000, 6

GAP = 4  # a wild target is so many times as far from the median as any ordinary one,
GAP_IN_A_LONG_TAIL = 25  # or so many where the targets span orders of magnitude,
RARE = 0.01  # and has at most this share of the rows for company
FORESEEN = 0.25  # it is no longer wild if the other rows foretell this share of its distance

SPAN = 100  # from the smallest hundredth of the targets to the largest, for logarithms to be tried
GAIN = 0.75  # they are taken if the errors fall to this share, in the lowest quarter and in all rows
PROPORTIONAL = 1.3  # in all rows any gain will do, if the relative errors at both ends are within this factor
HEADROOM = 100  # times the largest target, where answers stop

STRETCHES, FORECASTS = 6, 3  # a series is cut into stretches, and the last few are each foretold from those before
TREND_ROWS, TREND_CELLS, TREND_ROOM = 20_000, 2_000_000, 200
# Inputs that follow the clock more closely than this are left out: first only the clock under other names, and then
# also the likes of a yearly wave in half a year's rows, which cannot be told from a trend until the year is full.
LIKENESS = (0.99, 0.3)
TREND_GAIN = 0.9  # a trend must cut each forecast's squared error to this share,
STEADY = 1.5  # and no slope that was found on the way may be so many times another


def wild_rows(examples: Examples, recipe: Recipe) -> Indices:
    """Rows whose amount lies far beyond all the others, with nothing in the inputs to foretell it: typing errors."""
    if examples.classes or len(examples) < FEWEST_ROWS:
        return np.zeros(0, np.intp)
    medians = np.median(examples.answers, axis=0)
    apart = np.column_stack([_set_apart(amounts) for amounts in examples.answers.T])
    suspects = np.flatnonzero(apart.any(axis=1))
    if not len(suspects) or not examples.inputs.width:
        return suspects
    rows = np.union1d(suspects, _sample(examples, TRIAL_ROWS, TRIAL_CELLS, recipe.seed))
    sample = replace(examples.take(rows), times=None, groups=None)
    with one_blas_thread():
        held_out, answers = _quick_answers(sample, survey(sample.inputs), recipe)
    distances = sample.answers[held_out] - medians
    unforeseen = (answers - medians) * distances < FORESEEN * distances**2
    return np.asarray(rows[held_out][(unforeseen & apart[rows[held_out]]).any(axis=1)])


def wild_note(examples: Examples, wild: Indices, places: Sequence[str]) -> str:
    """`places` says where each of the wild rows is."""
    usual = np.delete(examples.answers, wild, axis=0)
    beyond = np.abs(examples.answers[wild] - np.median(usual, axis=0)) / np.maximum(np.ptp(usual, axis=0), 1e-300)
    found = zip(places, examples.answers[wild], beyond.argmax(axis=1), strict=True)
    rows = listed([f"{place} has {shown(examples.targets[at])} = {row[at]:g}" for place, row, at in found], 5)
    return f"Left out {counted(len(wild), 'row')} with a target far beyond all others, likely a typing error: {rows}."


def _set_apart(amounts: Array64) -> NDArray[np.bool_]:
    distances = np.abs(amounts - np.median(amounts))
    farthest = np.sort(distances)[::-1][: max(2, int(RARE * len(amounts))) + 1]
    gap = GAP_IN_A_LONG_TAIL if _shift_for(amounts) else GAP
    ordinary = farthest[1:][(farthest[:-1] > gap * farthest[1:]) & (farthest[1:] > 0)]
    return np.asarray(distances > ordinary.min(initial=np.inf))


def choose_transform(examples: Examples, slots: tuple[Slot, ...], recipe: Recipe) -> Transform | None:
    if examples.classes or len(examples) < FEWEST_ROWS:
        return None
    transform = _with_shifts(examples, np.array([_shift_for(amounts) for amounts in examples.answers.T]))
    if transform.shifts.any():
        transform = _with_shifts(examples, transform.shifts * _logarithms_win(examples, slots, transform, recipe))
    if (clock := _clock(examples, slots)) is not None:
        logged = replace(examples, answers=transform.apply(examples.answers))
        transform = replace(transform, slopes=_trend(logged, slots, clock, recipe.seed), clock=clock)
    return transform if transform.shifts.any() or transform.slopes.any() else None


def transformed(examples: Examples, slots: tuple[Slot, ...], transform: Transform) -> Examples:
    return replace(examples, answers=transform.apply(examples.answers, clocks_of(transform, slots, examples)))


def clocks_of(transform: Transform, slots: tuple[Slot, ...], examples: Examples) -> Array64:
    """(rows, 1): what `Transform.apply` takes."""
    clock = [slots[transform.clock]]
    return np.asarray(standardize(clock, read_slots(clock, examples.inputs), "float64")[0])


def smearing(transform: Transform, misses: Array64, weights: Array64 | None) -> Array64:
    """What to add to each logarithm, so that the answer is a mean and not a median (Duan, 1983)."""
    logged = np.where(transform.shifts > 0, misses, 0)
    return np.asarray(np.log(np.average(np.exp(-logged.clip(-30, 30)), axis=0, weights=weights)))


def _shift_for(amounts: Array64) -> float:
    """0 unless the amounts span orders of magnitude. Zeros, as in counts, get a place just below the rest."""
    positive = amounts[amounts > 0]
    if amounts.min() < 0 or 2 * len(positive) < len(amounts):
        return 0.0
    low, high = np.quantile(positive, [0.01, 0.99], method="nearest")
    return 0.0 if high < SPAN * low else float(low if len(positive) < len(amounts) else low / 10)


def _with_shifts(examples: Examples, shifts: Array64) -> Transform:
    largest = np.abs(examples.answers).max(axis=0)
    ceilings = np.log1p(np.divide(HEADROOM * largest, shifts, out=np.zeros_like(shifts), where=shifts > 0))
    return Transform(shifts, np.minimum(ceilings, HIGHEST_CEILING), np.zeros_like(shifts))


def _logarithms_win(
    examples: Examples, slots: tuple[Slot, ...], transform: Transform, recipe: Recipe
) -> NDArray[np.bool_]:
    """For each target, by the sizes of the held-out errors. Their squares would leave it to a few large rows."""
    sample = examples.take(_sample(examples, TRIAL_ROWS, TRIAL_CELLS, recipe.seed))
    logged = replace(sample, answers=transform.apply(sample.answers))
    rows, plain = _quick_answers(sample, slots, recipe)
    same_rows, logarithms = _quick_answers(logged, slots, recipe)
    if not len(rows) or not np.array_equal(rows, same_rows):
        return np.zeros(len(transform.shifts), bool)
    truth = sample.answers[rows]
    grown = transform.undo(logarithms + smearing(transform, logarithms - logged.answers[rows], None))
    with_logarithms, without = (np.abs(np.maximum(each, 0) - truth) for each in (grown, plain))
    low, high = (grown <= np.quantile(grown, 0.25, axis=0)), (grown >= np.quantile(grown, 0.75, axis=0))
    relative = np.abs(logarithms - logged.answers[rows])
    proportional = np.sum(low * relative, axis=0) < PROPORTIONAL * np.sum(high * relative, axis=0)
    better_below = np.sum(low * with_logarithms, axis=0) < GAIN * np.sum(low * without, axis=0)
    better = with_logarithms.sum(axis=0) < np.where(proportional, 1, GAIN) * without.sum(axis=0)
    return np.asarray(better_below & better)


def _quick_answers(examples: Examples, slots: tuple[Slot, ...], recipe: Recipe) -> tuple[Indices, Array64]:
    """The rows that could be held out, and their answers."""
    targets = Targets.of(examples)
    data = TrainingSet(slots, targets, examples, None, recipe.seed)
    quick = Recipe(epochs=min(TRIAL_EPOCHS, recipe.epochs or TRIAL_EPOCHS), seed=recipe.seed)
    members, _ = train_quick_members(data, quick, Budget(recipe.threads or cores()))
    if not members:
        return np.zeros(0, np.intp), examples.answers[:0]
    return data.held_out, examples.answers[data.held_out] + targets.spread * blended(data, members)[1]


def _sample(examples: Examples, rows: int, cells: int, seed: int) -> Indices:
    count = min(len(examples), rows, max(cells // examples.inputs.width, 10 * FEWEST_ROWS))
    return np.sort(np.random.default_rng(seed).choice(len(examples), count, replace=False))


def _clock(examples: Examples, slots: tuple[Slot, ...]) -> int | None:
    """The slot that tells a series' time or, where the rows are in no order, the first with dates."""
    if examples.times is None:
        return next((at for at, slot in enumerate(slots) if slot.kind == "date"), None)
    some = examples.take(_sample(examples, TRIAL_ROWS, TRIAL_CELLS, 0))
    assert some.times is not None
    order = mid_ranks(some.times)
    for at in sorted(encoding.numeric_places(slots), key=lambda at: slots[at].kind != "date"):
        ranks = mid_ranks(np.nan_to_num(read_slot(slots[at], some.inputs.get_column(slots[at].name))))
        if np.abs(ranks - order).mean() < 0.02:  # ranks are shares of the rows
            return at
    return None


def _trend(examples: Examples, slots: tuple[Slot, ...], clock: int, seed: int) -> Array64:
    """Each target's slope along the clock, beside the other inputs. It is 0 unless the later rows bear it out."""
    sample = examples.take(_sample(examples, TREND_ROWS, TREND_CELLS, seed))
    with np.errstate(over="ignore"):
        values, absent = standardize(slots, read_slots(slots, sample.inputs))
    times = values[:, [clock]].astype(np.float64)
    stretch = stretches_of(replace(sample, times=times[:, 0]), STRETCHES)
    slopes = np.zeros(len(examples.targets))
    if stretch.max() + 1 < STRETCHES:
        return slopes
    others = make_features(encoding.member_blocks(slots, values, absent, TREND_ROOM, straight=True), values, absent)
    first_half = stretch < STRETCHES - FORECASTS
    likeness = np.abs(np.nan_to_num(_correlations(others[first_half], times[first_half])))
    weights = None if sample.weights is None else as_dtype(sample.weights, "float64")
    for kept in np.unique([likeness < limit for limit in LIKENESS], axis=0)[::-1]:
        cases = Cases(np.hstack([others[:, kept], times]), as_dtype(sample.answers, "float64"), weights)
        slopes = np.where(slopes != 0, slopes, _steady_slopes(cases, stretch))
    return slopes


def _steady_slopes(cases: Cases, stretch: Indices) -> Array64:
    """Along the last input, where a line that goes on beats a level that stays in every forecast."""
    times = cases.inputs[:, -1:]
    slopes, gains = [], []
    for first in range(STRETCHES - FORECASTS, STRETCHES + 1):
        past, ahead = stretch < first, stretch == first
        ridge = Ridge(cases.take(np.flatnonzero(past)))
        weights = ridge.weights(1e-4)
        slopes.append(weights[-1])
        if ahead.any():
            going_on = (cases.inputs[ahead] - ridge.center) @ weights + ridge.mean - cases.targets[ahead]
            staying = going_on - (times[ahead] - times[past].max()) * weights[-1]
            gains.append(np.sum(going_on**2, axis=0) < TREND_GAIN * np.sum(staying**2, axis=0))
    along = np.array(slopes) * np.sign(slopes[-1])
    return np.asarray(np.where(np.all(gains, axis=0) & (along.max(axis=0) < STEADY * along.min(axis=0)), slopes[-1], 0))


def _correlations(columns: Array, one: Array64) -> Array64:
    centred, one = columns - columns.mean(axis=0), one - one.mean()
    with np.errstate(all="ignore"):
        return np.asarray(one[:, 0] @ centred / (np.linalg.norm(centred, axis=0) * np.linalg.norm(one)))
