"""Learning a model's prediction intervals from its errors on held-out rows: normalized conformal prediction.

Two small nets learn the size of the errors, each from half of the rows. A row's error is divided by what the other
half's net expects, so the quantiles of these ratios are as they will be on new rows.
"""

from dataclasses import replace

import numpy as np

from netling.core.architecture import Array, Array64
from netling.core.cases import Cases
from netling.core.initializers import starting_parameters
from netling.core.model import Slot
from netling.core.optimizers import Adam, Decay
from netling.core.plan import Plan
from netling.core.state import State
from netling.engine import measure, predictor
from netling.tables.columns.slots import read_slots, standardize
from netling.tables.examples import Examples, Indices
from netling.tables.features.blocks import Block, Gaps, OneHot, Ramps, Softened
from netling.tables.features.encoding import SOFT_LIMIT, even_bins
from netling.tables.fit.following import row_hashes
from netling.tables.fit.recipe import FOLDS
from netling.tables.fit.splitting import FEWEST_ROWS, assign_folds, stretches_of
from netling.tables.intervals import (
    LEAST_SCALE,
    LEVELS,
    NO_LIMIT,
    Intervals,
    Scaler,
    on_error_scale,
    scale_architecture,
)
from netling.tables.members import make_features
from netling.tables.model import TableModel
from netling.tables.recent_errors import RecentErrors
from netling.training.loop import train_in_stages

MOST_ROWS, MOST_CELLS = 20_000, 2_000_000  # of more, a sample is taken
ROWS_FOR_NETS = 200  # and for errors that are not taken to be symmetric
RAMPS = 8  # along an answer
CATEGORIES = 8  # the commonest of a column, that the nets see
STEPS, BATCH, CHECKPOINTS = 400, 64, 8
ROWS_PER_KNOT, MOST_KNOTS = 400, 8
CLOSEST_KNOTS = 0.02  # in the answers' deviations
CAUTION = 60  # pulls a knot's quantiles toward those of all rows, as strongly as so many rows of its own
PILED = 0.02  # if this share of the rows has a target's least or largest value, that is a limit
TRIED = [0, 2, 4, 6, 8, 10, 12, 14, 17, 20, 25, 32, 40, 50]  # the levels whose intervals are tried on the rows
# Measured on public tables, and on the safe side: errors on training rows, and on new rows, as shares of held-out ones.
GAINS = ((0.55, 0.85), (0.95, 1.0))
GAIN_ROWS = 1000
CLOSE_FIT = 1.5  # where new rows err so many times as much, the errors on training rows say nothing of where
# The mean of the two nets is a better scale than either alone, and calibrating on one would make intervals too wide.
OWN_SHARE = 0.25  # so a row's scale comes this far from the net that trained on it


def with_intervals(
    model: TableModel, examples: Examples, held_out: tuple[Examples, Array64] | None, seed: int, folds: bool = True
) -> TableModel:
    """`held_out` has rows, and their answers in the user's units by nets that did not train on them.

    With `folds`, each of those answers is by only some of the model's nets.
    """
    if model.classes:
        return model
    if not model.ensembles:  # one mean cannot follow its rows
        rows = examples.take(_sample(model, len(examples), seed))
        answers = np.broadcast_to(model.prior, rows.answers.shape)
        local = False
    elif (expected := model.ensembles[0].expected_errors) is not None:
        rows = examples.take(_sample(model, len(examples), seed))
        answers, local = _as_if_held_out(model, rows, expected * model.spread)
    elif held_out is not None and np.isfinite(held_out[1]).all():
        some = _sample(model, len(held_out[0]), seed)
        rows = held_out[0].take(some)
        answers = np.maximum(held_out[1][some], 0) if model.never_negative else held_out[1][some]
        local = True
    else:
        return model
    if len(rows) < FEWEST_ROWS:
        return model
    intervals = _learn(model, rows, answers, local and len(rows) >= ROWS_FOR_NETS, folds, seed)
    recent = intervals.recent.having_seen(row_hashes(model.slots, examples))
    return replace(model, intervals=replace(intervals, recent=recent))


def _sample(model: TableModel, rows: int, seed: int) -> Indices:
    most = int(np.clip(MOST_CELLS // (len(model.slots) + len(model.targets)), 10 * ROWS_FOR_NETS, MOST_ROWS))
    return np.sort(np.random.default_rng(seed).choice(rows, min(rows, most), replace=False))


def _as_if_held_out(model: TableModel, rows: Examples, expected: Array64) -> tuple[Array64, bool]:
    """For nets that trained on all rows: their errors, grown to the size that they expect when a row is left out.

    Also whether those still show where the model errs most.
    """
    answers = model.answer(read_slots(model.slots, rows.inputs), threads=1)
    scaler = _plain_scaler(model, rows.answers)
    errors = scaler.errors(rows.answers, answers)
    size = np.sqrt(np.average(errors**2, axis=0, weights=rows.weights))
    growth = np.maximum(expected / np.where(size > 0, size, 1), 1)
    return scaler.moved(rows.answers, -growth * errors), bool(growth.max() < CLOSE_FIT)


def _plain_scaler(model: TableModel, truth: Array64) -> Scaler:
    """One without nets."""
    amounts = on_error_scale(model.transform, truth)
    deviations = np.where(np.ptp(amounts, axis=0) > 0, amounts.std(axis=0), 1)
    return Scaler(amounts.mean(axis=0), deviations, transform=model.transform)


def _learn(model: TableModel, held_out: Examples, answers: Array64, local: bool, folds: bool, seed: int) -> Intervals:
    """Unless they are `local`, the intervals are the same on both sides and for all rows."""
    truth = held_out.answers
    scaler = _plain_scaler(model, truth)
    errors = scaler.errors(truth, answers)
    weights = np.ones(len(truth)) if held_out.weights is None else held_out.weights / held_out.weights.mean()
    scales: Array64 | float = 1.0
    if local:
        scaler, scales = _with_nets(scaler, model.slots, held_out, answers, seed)
        errors = errors / scales
    standardized = scaler.standardized(answers)
    knots = _knots(standardized, len(truth) // ROWS_PER_KNOT if local else 1)
    symmetric = not local or held_out.times is not None  # drift may go either way
    quantiles = [
        _quantiles(errors[:, at], standardized[:, at], knots[:, at], weights, symmetric) for at in range(truth.shape[1])
    ]
    recent = RecentErrors.none(truth.shape[1])
    intervals = Intervals(scaler, knots, np.stack(quantiles, axis=2), _limits(truth, model), len(truth), recent)
    if local:
        intervals = _calibrated(intervals, held_out, answers, scales, weights)
    if folds and not symmetric:
        gain = _gain_of_all_nets(model, scaler, held_out, answers)
        intervals = replace(intervals, quantiles=intervals.quantiles * gain)
    return intervals


def _gain_of_all_nets(model: TableModel, scaler: Scaler, held_out: Examples, answers: Array64) -> Array64:
    """The factor by which new rows err less, as all folds' nets answer them, and only one fold's a held-out row.

    That gain is large where the nets differ, which shows in how much less the model errs on its training rows.
    """
    some = np.arange(0, len(answers), len(answers) // GAIN_ROWS + 1)
    rows = held_out.take(some)
    trained = scaler.errors(rows.answers, model.answer(read_slots(model.slots, rows.inputs), threads=1))
    untrained = scaler.errors(rows.answers, answers[some])
    ratio = np.abs(trained).mean(axis=0) / np.maximum(np.abs(untrained).mean(axis=0), 1e-300)
    return np.asarray(np.interp(ratio, *GAINS))


def _calibrated(
    intervals: Intervals, held_out: Examples, answers: Array64, scales: Array64 | float, weights: Array64
) -> Intervals:
    """With the levels moved so that each interval misses the share of these rows that it says.

    Without this it covers too many wherever errors coincide, as those of a target that is mostly 0 do. The errors
    of a series come in spells, and the next may be as bad as any so far, so there the worst stretch counts.
    """
    truth = held_out.answers
    stretch = np.zeros(len(truth), np.intp) if held_out.times is None else stretches_of(held_out, FOLDS)
    shares = (stretch == np.arange(stretch.max() + 1)[:, None]) * weights
    shares /= shares.sum(axis=1, keepdims=True)
    tails = LEVELS[TRIED]
    ends = (intervals.ends_at(answers, scales, tail) for tail in tails)
    missed = np.array(
        [np.einsum("sr,rt->st", shares, (truth < low) | (truth > high)).max(axis=0) for low, high in ends]
    )
    quantiles = intervals.quantiles.copy()
    for target, found in enumerate(missed.T):
        moved = np.interp(np.minimum(LEVELS, 1 - LEVELS), found / 2 + 1e-9 * tails, tails)
        levels = np.where(LEVELS < 0.5, moved, 1 - moved)
        for knot in quantiles[:, :, target].T:
            knot[:] = np.interp(levels, LEVELS, knot)
    return replace(intervals, quantiles=quantiles)


def _with_nets(
    scaler: Scaler, slots: tuple[Slot, ...], held_out: Examples, answers: Array64, seed: int
) -> tuple[Scaler, Array64 | float]:
    """The scaler, and each row's scale mostly by the net that did not train on it."""
    half = assign_folds(held_out, 2, seed) == 0
    if half.all() or not half.any():
        return scaler, 1.0
    with np.errstate(over="ignore"):
        values, absent = scaler.joined(*standardize(slots, read_slots(slots, held_out.inputs)), answers)
    blocks = _blocks(slots, values, absent)
    # Cross-entropy on a share is a regression with a logarithmic link, which tells small errors apart too.
    sizes = np.abs(scaler.errors(held_out.answers, answers))
    largest = np.quantile(sizes, 0.995, axis=0)
    shares = np.minimum(sizes / np.where(largest > 0, largest, 1), 1).astype(np.float32)
    cases = Cases(make_features(blocks, values, absent), shares)
    nets = []
    scales = np.zeros(answers.shape)
    for number, own in enumerate((half, ~half)):
        net = _train(cases.take(np.flatnonzero(own)), cases.take(np.flatnonzero(~own)), seed ^ number)
        expected = predictor(net.architecture)(net.parameters, cases.inputs, 1)[0] + LEAST_SCALE
        scales += np.where(own, OWN_SHARE, 1 - OWN_SHARE)[:, None] * expected
        nets.append(net)
    return replace(scaler, blocks=blocks, nets=tuple(nets)), scales


def _blocks(slots: tuple[Slot, ...], values: Array, absent: Array) -> tuple[Block, ...]:
    """Dates are left out: how large the errors were on some days says little of days to come."""
    answers = range(len(slots), values.shape[1])
    numbers = [*(at for at, slot in enumerate(slots) if slot.kind == "number"), *answers]
    one_hot = [(at, code) for at, slot in enumerate(slots) for code in range(len(slot.categories))[:CATEGORIES]]
    bins = [(at, low, high) for at in answers for low, high in even_bins(values[:, at], RAMPS)]
    ramps = [(at, (low + high) / 2, 1 / max(high - low, CLOSEST_KNOTS), 0.5) for at, low, high in bins]
    blocks = [
        Softened(np.array(numbers), np.full(len(numbers), SOFT_LIMIT, np.float32)),
        Gaps(np.flatnonzero(absent.any(axis=0))),
        OneHot(*np.reshape(one_hot, (-1, 2)).T),
        Ramps(*np.reshape(ramps, (-1, 4)).T),
    ]
    return tuple(block for block in blocks if len(block))


def _train(cases: Cases, others: Cases, seed: int) -> State:
    """It starts by giving every row the mean, and is kept as it was when it did best on the other rows."""
    architecture = scale_architecture(cases.inputs.shape[1], cases.targets.shape[1])
    state = State(architecture, starting_parameters(architecture, None, [seed])[0], 0)
    weights, biases = architecture.split(state.parameters)
    mean = cases.targets.mean(axis=0).clip(LEAST_SCALE, 1 - LEAST_SCALE)
    weights[0][:] *= 0.3
    weights[-1][:] = 0
    biases[-1][:] = np.log(mean / (1 - mean))
    epochs = max(STEPS * BATCH // len(cases), CHECKPOINTS)
    plan = Plan(Adam(0.02), epochs, BATCH, weight_decay=0.1, schedule=Decay())
    pauses = np.linspace(0, epochs, CHECKPOINTS + 1).astype(int)[1:].tolist()
    kept = [state.parameters.copy()]
    kept += [state.parameters.copy() for _ in train_in_stages(state, cases, plan, pauses, threads=1)]
    return State(architecture, min(kept, key=lambda each: measure(architecture, each, others, threads=1).error), 0)


def _knots(standardized: Array64, wanted: int) -> Array64:
    count = int(np.clip(wanted, 1, MOST_KNOTS))
    knots = np.quantile(standardized, (np.arange(count) + 0.5) / count, axis=0)
    steps = CLOSEST_KNOTS * np.arange(count)[:, None]
    return np.asarray(np.maximum.accumulate(knots - steps) + steps)


def _quantiles(errors: Array64, standardized: Array64, knots: Array64, weights: Array64, symmetric: bool) -> Array64:
    """(levels, knots) for one target. A row counts at a knot as much as that knot counts for the row."""
    nearness = np.array([np.interp(standardized, knots, one) for one in np.eye(len(knots))])
    # Every interval holds an exact answer, such as a 0 for a 0, so those rows must not narrow the others'.
    shares = (nearness + CAUTION / len(errors)) * weights * np.where(errors == 0, 1e-9, 1)
    if symmetric:
        errors = np.concatenate([errors, -errors])
        shares = np.tile(shares, 2)
    order = np.argsort(errors)
    places = ((share.cumsum() - share / 2) / share.sum() for share in shares[:, order])
    return np.column_stack([np.interp(LEVELS, place, errors[order]) for place in places])


def _limits(truth: Array64, model: TableModel) -> Array64:
    ends = np.array([truth.min(axis=0), truth.max(axis=0)])
    piled = (truth[:, None] == ends).sum(axis=0) >= max(PILED * len(truth), 10)
    reach = NO_LIMIT * np.where(ends[1] > ends[0], truth.std(axis=0), 1)
    limits = np.where(piled, ends, truth.mean(axis=0) + np.array([-reach, reach]))
    return np.asarray(np.maximum(limits, 0) if model.never_negative else limits)
