"""`solve`: a trained net, with no rate to choose."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from netling.core import checks
from netling.core.architecture import Architecture, Array, Array64, Function
from netling.core.cases import Cases, as_numbers, as_rows
from netling.core.history import History, Outcome
from netling.core.optimizers import LevenbergMarquardt, label
from netling.core.scaling import Scaling, spread_of, target_scale
from netling.core.state import State
from netling.core.words import listed, noun_for
from netling.engine import predictor
from netling.errors import NetlingError
from netling.network import Network, Run, sizing
from netling.training.fits import Fit
from netling.training.loop import snapshot_epochs
from netling.training.probes import Scope
from netling.training.race import SECOND, USUAL_SECONDS, Finish, Race, contenders_for
from netling.training.smoothing import Goal, Smoother

CLASS_MARGIN = 0.4
PRECISION = 1e-4  # the margin for amounts, in standard deviations of the target
SAME_CASE = 1e-4  # rows that round alike to so many standard deviations are repeats
ROUGH = 0.02  # an expected error of this many standard deviations calls for advice, or for another width
FOLDS, TESTED_ROWS = 5, 40  # a race's winner is tested on as many folds as hold so many rows
FEWEST_CASES = 4  # for an error to be stated


class Candidate(NamedTuple):
    """A net of one size, fitted to amounts."""

    standardized: State
    estimate: Callable[[Sequence[State]], Array64 | None]  # of the error to state, given wider nets. It is costly.


@dataclass(frozen=True)
class Request:
    """The options of `solve` that do not shape the net."""

    margin: float | None
    snapshots: int | list[int] | None
    time_limit: float | None
    seed: int
    seconds: float = USUAL_SECONDS  # of work, where there is no time limit


class Remedies(NamedTuple):
    unsolved: str
    rough: str  # for amounts with no margin, which the net misses on the given cases too


FOR_GIVEN_SIZES = Remedies(
    "Try more hidden units, a longer time_limit or, if the targets are noisy, a wider margin.",
    "Unless that is noise, more hidden units may help.",
)
AFTER_A_SEARCH = Remedies(
    "Try fixed sizes, which get more work than each width of a search, or, if the targets are noisy, a wider margin.",
    "No wider net did clearly better, so that may be noise.",
)
AFTER_A_CUT_SEARCH = Remedies(*2 * ["The time limit ended the search for a width. Try a longer time_limit."])
FOR_A_PLANE = Remedies(*2 * ["Without a hidden layer that bends, a net can only draw a plane. Add one."])


def solve(
    sizes: Sequence[int | None],
    X: ArrayLike,
    y: ArrayLike,
    *,
    activation: Function | Sequence[Function] = "logistic",
    output: Function | None = None,
    loss: Function | None = None,
    margin: float | None = None,
    sample_weight: ArrayLike | None = None,
    snapshots: int | Iterable[int] | None = None,
    time_limit: float | None = None,
    seed: int | None = None,
) -> Run:
    """Fit a net of these sizes to the cases, from fresh starts. It takes and gives the user's own units.

    For classes, rules and rates race until a net is within the margin; if none is, the outcome is "not solved".
    For amounts, Bayesian regularization finds a smooth float64 net, and `run.expected_error` has each output's
    root mean squared error on new points, or is None where the cases cannot tell it. Outside the default margin,
    the outcome is then "fitted".
    `run.choice` says what won. With several linear outputs, `run.losses` weighs each by its own spread.

    Args:
        sizes: As in `Network`. None for a hidden layer finds the fewest units that do, which may be none.
        output: By default logistic for targets of 0 and 1, softmax for one class among several, tanh for
            targets of −1 and 1, and otherwise linear.
        loss: By default cross_entropy for classes with a logistic or softmax output, and otherwise squared.
        margin: How close every output must come. By default 0.4 for classes, and for amounts a ten-thousandth
            of their standard deviation, where that takes no smoothness.
        snapshots: As in `Network.train`, for the winner.
        time_limit: About the most seconds to take. By default the limit is counted work, of about ten seconds.
        seed: The same seed gives the same winner, unless a time limit ends the work.
    """
    shape = Architecture.of(sizing.narrowest(sizes), activation)
    shape = replace(shape, output=output or _output_for(shape, X, y, sample_weight, loss))  # type: ignore[arg-type]
    snapshots = list(snapshots) if isinstance(snapshots, Iterable) else snapshots
    cases = Cases.of(shape, X, y, sample_weight)
    exact = Cases.of(replace(shape, dtype="float64"), X, y, sample_weight)
    classes = bool(np.isin(exact.targets, (0, 1)).all() or np.isin(exact.targets, (-1, 1)).all())
    loss = loss or ("cross_entropy" if classes and shape.output in ("logistic", "softmax") else "squared")
    architecture = replace(shape, loss=loss)  # type: ignore[arg-type]
    snapshot_epochs(snapshots, 0, architecture.parameter_count)

    request = Request(
        None if margin is None else checks.positive("margin", margin),
        snapshots,
        None if time_limit is None else checks.positive("time_limit", time_limit),
        checks.seed(seed),
    )
    if classes:
        run = _solve_classes(sizes, architecture, cases, request)
    else:
        cases = exact
        run = _solve_amounts(sizes, replace(architecture, dtype="float64"), cases, request)
    run.network.state.note_inputs(cases.inputs)
    return run


def _sized(
    sizes: Sequence[int | None],
    architecture: Architecture,
    cases: Cases,
    request: Request,
    fit: Callable[[Architecture, Request], Run],
    needs_wider: bool = False,
) -> tuple[Run, Remedies]:
    def attempt(candidate: Architecture, seconds: float) -> Run:
        return fit(candidate, replace(request, time_limit=None, seconds=seconds))

    if sizing.is_open(sizes):
        run, was_cut = sizing.smallest(sizes, architecture, len(cases), attempt, request.time_limit, needs_wider)
        remedies = AFTER_A_CUT_SEARCH if was_cut else AFTER_A_SEARCH
    else:
        run, remedies = fit(architecture, request), FOR_GIVEN_SIZES
    return run, FOR_A_PLANE if set(architecture.hidden) <= {"linear"} else remedies


def _solve_classes(sizes: Sequence[int | None], architecture: Architecture, cases: Cases, request: Request) -> Run:
    margins = np.full(architecture.sizes[-1], request.margin or CLASS_MARGIN)
    # The race aims a little inside the margin, since folding the scaling back rounds the weights.
    aim = _aim(architecture, cases, 0.99 * margins)

    def wrong(run: Run) -> int:
        return int((_misses(run, cases) >= margins).any(axis=1).sum())

    def fit(candidate: Architecture, asked: Request) -> Run:
        found, best = _race(candidate, cases, aim, asked)
        run = _in_users_units(found, best.contender.scaling, candidate)
        if not wrong(run):
            return _concluded(run, Outcome.SOLVED)
        rounded = "Float32 weights cannot hold this precision so far from 0. Centre X and y, or widen the margin."
        return _concluded(run, Outcome.NOT_SOLVED, rounded if best.solved else "")

    run, remedies = _sized(sizes, architecture, cases, request, fit)
    if run.solved:
        return run
    missed = f"The best net misses {wrong(run):,} of {len(cases):,} cases by {margins[0]:.2g} or more."
    return replace(run, advice=f"{missed} {run.advice or remedies.unsolved}")


def _solve_amounts(sizes: Sequence[int | None], architecture: Architecture, cases: Cases, request: Request) -> Run:
    margins = np.maximum(PRECISION * spread_of(cases.targets), 8 * np.spacing(np.abs(cases.targets).max(axis=0)))
    if request.margin:
        margins[:] = request.margin
    aim, scope = _aim(architecture, cases, 0.9 * margins), Scope.of(cases.inputs.astype(np.float64))
    tried: dict[Architecture, Candidate] = {}

    def fit(candidate: Architecture, asked: Request) -> Run:
        run, tried[candidate] = _fit_amounts(candidate, cases, scope, aim, asked)
        # Leaving out cases is enough to compare widths, except that it is blind between levels.
        stated = tried[candidate].estimate(()) if scope.between and not request.margin else None
        expected = np.asarray(run.expected_error if stated is None else stated)
        run = judged(replace(run, expected_error=np.maximum(expected, _error_on(run, cases))))
        # A narrow net may meet every case by swinging between the levels. That must not end the search for a width.
        rough = stated is not None and (stated > np.maximum(ROUGH * spread_of(cases.targets), margins)).any()
        return _concluded(run, Outcome.FITTED) if rough else run

    def judged(run: Run) -> Run:
        misses = _misses(run, cases)
        if (misses < margins).all():
            return _concluded(run, Outcome.SOLVED)
        if not request.margin:
            return _concluded(run, Outcome.FITTED)
        return _concluded(run, Outcome.NOT_SOLVED, f"The largest miss, {misses.max():.2g}, is beyond the margin.")

    run, remedies = _sized(sizes, architecture, cases, request, fit, needs_wider=scope.between)
    run = judged(run)
    if run.outcome == Outcome.NOT_SOLVED:
        run = replace(run, advice=f"{run.advice} {remedies.unsolved}")
    # Between levels, a search favours the net that is too narrow to doubt itself. Wider ones show what else fits.
    chosen = run.network.architecture
    wider = [each.standardized for net, each in tried.items() if net.parameter_count > chosen.parameter_count]
    return _with_stated_error(
        run, cases, scope, lambda: tried[chosen].estimate(wider if scope.between else ()), remedies
    )


def _with_stated_error(
    run: Run, cases: Cases, scope: Scope, estimate: Callable[[], Array64 | None], remedies: Remedies
) -> Run:
    """And with the points for which it holds, and what would lower it. Or else with the reason why there is none."""
    on_cases = _error_on(run, cases)
    given = f"the given cases it is {listed([f'{error:.2g}' for error in on_cases], 10)}."
    unknown = _why_unknown(cases.inputs)
    expected = None if unknown else estimate()
    if expected is None:
        reason = unknown or "no new points like these could be made up to judge it at. Test the net on other cases"
        advice = f"The error on new points is unknown: {reason}. On {given} {run.advice}"
        return replace(run, expected_error=None, advice=advice.strip())
    expected = np.maximum(expected, on_cases)  # the estimate may have seen only a sample
    spread = spread_of(cases.targets)
    shares = expected / np.where(spread > 0, spread, np.inf)
    percents = listed([f"{100 * share:.3g}%" for share in _rounded(shares)], 10)
    sentences = [f"That is {percents} of the standard deviation; on {given}"]
    if scope.discrete.any():
        columns = listed([str(column) for column in np.flatnonzero(scope.discrete)], 10)
        noun = noun_for(int(scope.discrete.sum()), "column")
        sentences.append(f"It holds at the given values of X's {noun} {columns}.")
    if scope.bounded:
        sentences.append("An input has a long tail, so it holds within the range of the cases.")
    worst = shares.argmax()
    if run.advice:
        sentences.append(run.advice)
    elif shares[worst] > ROUGH and expected[worst] > 2 * on_cases[worst]:
        sentences.append(f"More {'levels' if scope.between else 'cases'} would help most.")
    elif shares[worst] > ROUGH:
        sentences.append(remedies.rough)
    return replace(run, expected_error=expected, advice=" ".join(sentences))


def _why_unknown(inputs: Array) -> str:
    points = len(np.unique(inputs, axis=0))
    levels = [len(np.unique(values)) for values in inputs.T]
    if points < FEWEST_CASES:
        return f"{'a single case says' if points == 1 else 'so few cases say'} nothing about them"
    if max(levels) == 2 and points == math.prod(levels):
        return "each input has only two values, which show no bend between them. Add cases there"
    return ""


def _fit_amounts(
    architecture: Architecture, cases: Cases, scope: Scope, aim: float, request: Request
) -> tuple[Run, Candidate]:
    """Under Bayesian regularization. Where that cannot afford the whole task, the race gets its chance too."""
    scaling = Scaling.of(architecture, cases, centred=True)
    seconds = request.time_limit or request.seconds
    deadline = time.monotonic() + (request.time_limit or math.inf)
    scaled, scatter = _without_repeats(scaling.apply(cases), averaged=architecture.loss == "squared")
    if scatter < aim:  # the margin is meant for every repeat
        aim -= scatter
    smoother = Smoother(architecture, scaled, scope, request.seed, SECOND * seconds)
    must_race = smoother.cramped or bool(request.margin and smoother.sampled)
    fits = []
    if architecture.loss == "squared" and (smoother.affordable or not must_race):
        share = seconds / 2 if must_race and request.time_limit else 0  # that is kept for the race
        fit = smoother.run(Goal(aim, bool(request.margin), request.snapshots, deadline - share))
        choice = f"{label(LevenbergMarquardt())} won {_rivals(len(smoother.starts))}, under Bayesian regularization"
        fits.append(Fit(fit.state, replace(fit.history, choice=choice)))
    if not fits or (must_race and (smoother.sampled or not fits[0].history.solved)):
        left = None if request.time_limit is None else max(deadline - time.monotonic(), 1e-3)
        fits.append(_race_amounts(scaling.adapted(architecture), scaled, aim, replace(request, time_limit=left)))
    runs = [_in_users_units(fit, scaling, architecture) for fit in fits]
    missed = [bool(request.margin and _misses(run, cases).max() >= request.margin) for run in runs]
    best = min(range(len(fits)), key=lambda place: (missed[place], fits[place].expected_error))

    def estimate(wider: Sequence[State]) -> Array64 | None:
        if best > 0 or not smoother.starts:  # the race's winner was tested on rows that it had not seen
            return runs[best].expected_error
        errors = smoother.expected_errors(wider)
        return None if errors is None else errors * scaling.spread

    return runs[best], Candidate(fits[best].state, estimate)


def _without_repeats(cases: Cases, averaged: bool) -> tuple[Cases, float]:
    """For standardized cases: each point once, and the farthest that a target lies from the one that replaces it.

    A repeat only adds to its point's weight. As a row of its own, it would vouch for the fit at its twin.
    Repeats with other targets are `averaged`, which suits the squared error alone.
    """
    cases, scatter = _merged(cases, cases.inputs) if averaged else (cases, 0.0)
    cases, rounding = _merged(cases, np.round(np.hstack([cases.inputs, cases.targets]) / SAME_CASE))
    return cases, scatter + rounding


def _merged(cases: Cases, keys: Array) -> tuple[Cases, float]:
    """Rows with equal keys become their weighted mean. Also gives the farthest that this moves a target."""
    _, firsts, twins = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    if len(firsts) == len(cases):
        return cases, 0
    twins = twins.ravel()
    weights = np.ones(len(cases)) if cases.weights is None else cases.weights
    totals = np.bincount(twins, weights).astype(cases.inputs.dtype)

    def means(rows: Array) -> Array:
        merged = rows[firsts]
        np.add.at(merged, twins, (rows - merged[twins]) * (weights / totals[twins])[:, None])
        return merged

    targets = means(cases.targets)
    return Cases(means(cases.inputs), targets, totals), float(np.abs(cases.targets - targets[twins]).max())


def _race(architecture: Architecture, cases: Cases, aim: float, request: Request) -> tuple[Fit, Finish]:
    contenders = contenders_for(architecture, cases, aim, request.time_limit or request.seconds)
    race = Race(contenders, request.seed, request.time_limit, SECOND * request.seconds)
    best = race.run()
    state, history = best.setting.replay(best.contender.cases, best.seed, request.snapshots)
    choice = f"{label(history.optimizer)} {'won' if best.solved else 'did best'} {_rivals(race.starts)}"
    return Fit(state, replace(history, choice=choice)), best


def _race_amounts(architecture: Architecture, cases: Cases, aim: float, request: Request) -> Fit:
    """For standardized cases, in float32 for speed. The winner is trained again without some rows, to test it."""
    fast = replace(architecture, dtype="float32")
    fit, best = _race(fast, Cases.of(fast, cases.inputs, cases.targets, cases.weights), aim, request)
    run = _in_users_units(fit, best.contender.scaling, architecture)
    seen = best.contender.cases
    folds = np.random.default_rng(request.seed).permutation(len(seen)) % FOLDS
    tested = np.flatnonzero(folds < math.ceil(FOLDS * TESTED_ROWS / len(seen)))
    misses = seen.targets.astype(np.float64)  # those of the mean, should there be no other row to learn from
    for fold in np.unique(folds[tested]) if len(seen) > 1 else ():
        state, _ = best.setting.replay(seen.take(np.flatnonzero(folds != fold)), best.seed)
        misses[folds == fold] -= predictor(fast)(state.parameters, seen.inputs[folds == fold])[0]
    expected = _root_mean_square(misses[tested], seen.take(tested)) * best.contender.scaling.spread
    fields: dict[str, Any] = {**vars(run), "expected_error": expected}
    return Fit(fields.pop("network").state, History(**fields))


def _aim(architecture: Architecture, cases: Cases, margins: Array64) -> float:
    """The one margin for scaled targets that keeps every output within its own."""
    _, spread = target_scale(architecture, cases.targets)
    scale = np.where(spread > 0, spread, margins)
    return float(np.clip((margins / scale).min(), 1e-12, 1e12))


def _in_users_units(fit: Fit, scaling: Scaling, architecture: Architecture) -> Run:
    history = fit.history
    history = replace(
        history,
        losses=history.losses * np.mean(scaling.spread**2),
        snapshots={epoch: scaling.fold(architecture, kept) for epoch, kept in history.snapshots.items()},
        expected_error=None if history.expected_error is None else history.expected_error * scaling.spread,
    )
    state = State(architecture, scaling.fold(architecture, fit.state.parameters), fit.state.seed)
    return Run.of(history, Network.of(state))


def _misses(run: Run, cases: Cases) -> Array:
    architecture = run.network.architecture
    outputs, finite = predictor(architecture)(run.network.parameters, cases.inputs)
    if not finite:
        raise NetlingError(f"The weights for such data overflow {architecture.dtype}. Scale X and y nearer to 1.")
    return np.asarray(np.abs(outputs - cases.targets))


def _error_on(run: Run, cases: Cases) -> Array64:
    spread = spread_of(cases.targets)
    units = np.where(spread > 0, spread, 1)  # in which no square vanishes
    return _root_mean_square(_misses(run, cases) / units, cases) * units


def _root_mean_square(misses: Array | Array64, cases: Cases) -> Array64:
    return np.asarray(np.sqrt(np.average(np.square(misses), axis=0, weights=cases.weights)))


def _rounded(numbers: Array64) -> list[float]:
    return [float(f"{number:.2g}") for number in numbers]


def _rivals(starts: int) -> str:
    return f"among {starts:,} starts" if starts > 1 else "with the first start"


def _concluded(run: Run, outcome: Outcome, advice: str = "") -> Run:
    return replace(run, outcome=outcome, advice=advice)


def _output_for(
    shape: Architecture, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None, loss: Function | None
) -> str:
    rows, several = len(as_rows("X", X, shape.sizes[0])), shape.sizes[-1] > 1
    if several and as_numbers("y", y).shape in ((rows,), (rows, 1)):  # class numbers
        return "softmax"
    targets = Cases.of(replace(shape, output="linear", dtype="float64"), X, y, weights).targets
    if np.isin(targets, (0, 1)).all() or loss == "cross_entropy":
        return "softmax" if several and np.allclose(targets.sum(axis=1), 1) else "logistic"
    return "tanh" if np.isin(targets, (-1, 1)).all() else "linear"
