"""The precise kind of member: small float64 nets under Bayesian regularization, for targets that follow a formula.

On such a target they err far less than the other kinds, and elsewhere more. So a short trial on held-out rows comes
first, and if they win it they answer alone, since a float32 net beside them would only roughen the answer.
"""

import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from netling.core.architecture import Architecture, Array, Array64
from netling.core.cases import Cases
from netling.core.optimizers import BayesianRegularization
from netling.core.plan import Plan
from netling.core.state import State
from netling.engine import predictor
from netling.equations.random import random_bits
from netling.tables.examples import Indices
from netling.tables.features.blocks import Block
from netling.tables.fit.candidates import Budget, Turn
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.training_set import Split, TrainingSet
from netling.tables.members import Ensemble, Member
from netling.training.bayesian import starting_state, work_per_epoch
from netling.training.fits import Fit, joined
from netling.training.loop import train_in_stages

MOST_FEATURES, MOST_TARGETS, MOST_ROWS = 32, 16, 8000  # of more rows, a sample is trained on
SHAPES = ((4, 3, 2), (1, 1, 1), (6, 2, 1), (4, 3, 2), (3, 3, 1))  # the proportions of the hidden layers, for each start
EPOCHS, WORK = 220, 2e11  # of a start; and of all, which allows fewer starts as the rows grow
TRIAL_PARAMETERS, TRIAL_STAGES, TRIAL_ROWS, TRIAL_TARGETS = 110, 8, 1000, 3
STAGE = 10  # epochs between two looks at the error and the clock
CLEAR_WIN, WIN = 0.6, 0.95  # the trial's error as a share of the rival's: on the first folds, or over all
NARROW_LOSS = 1.2
PROMISING = 1.7  # the factor by which its error falls after the first stage; on noisy tables, seldom over 1.3
ENOUGH_ROWS = 100  # held out, to believe a narrow loss
EXACT = 1e-6  # an error of so few standard deviations counts as none
LEAST_SQUARES = 1e-30  # keeps the ratios of perfect fits finite
LEAST_SHARE = 0.03  # a start with less of the answer is dropped
TOLERATED = 1.1  # times the rival's error, for any one target


def may_try_precise(data: TrainingSet, recipe: Recipe) -> bool:
    return not data.targets.classes and not data.target_means and recipe.hidden is None


def train_precise(data: TrainingSet, recipe: Recipe, rival: Array, budget: Budget, logarithms: bool) -> Ensemble | None:
    """None unless it is affordable and beats the `rival`, which has these weighted residuals on the held-out rows.

    One small net underrates the full fit. On `logarithms`, where a wrong choice multiplies the answers, a narrow loss
    therefore does not end the matter: the full fit then decides, and must expect to win.
    """
    if not may_try_precise(data, recipe) or not len(rival) or budget.seconds < 0:
        return None
    blocks = data.straight_blocks()
    if not 0 < sum(map(len, blocks)) <= MOST_FEATURES or rival.shape[1] > MOST_TARGETS:
        return None
    fitter = Fitter(data, blocks, recipe, budget.deadline)
    won = fitter.wins_trial(rival)
    if not (won or (logarithms and np.mean(fitter.logs) < math.log(NARROW_LOSS) and budget.seconds > 0)):
        return None
    by_target = fitter.train_all(budget)
    best = np.array([min(net.expected_error for net in nets) for nets in by_target])
    if not (best <= (TOLERATED if won else WIN) * np.sqrt(np.mean(rival**2, axis=0)) + EXACT).all():
        return None
    return Ensemble(blocks, _members(by_target), best)


class Fitter:
    def __init__(self, data: TrainingSet, blocks: Sequence[Block], recipe: Recipe, deadline: float) -> None:
        self._data, self._blocks, self._recipe, self._deadline = data, blocks, recipe, deadline
        self._random = np.random.default_rng(recipe.seed)
        self.logs: list[float] = []  # of the ratio of errors, for each fold of the trial
        self._wants_more: list[bool] = []  # for each net of the trial, whether a larger one trained longer would gain

    def wins_trial(self, rival: Array) -> bool:
        """One small net on a fold, and on further folds only while the result is in doubt."""
        data = self._data
        logs = self.logs
        seen = 0
        for number, split in enumerate(data.splits):
            held_out = self._sample(self._rows(split.held_out), TRIAL_ROWS)
            rival_misses = rival[np.searchsorted(data.held_out, held_out)]
            to_beat = np.square(rival_misses, dtype=float).sum(axis=0) + LEAST_SQUARES
            training = self._training(split, TRIAL_ROWS)
            testing = data.exact_cases(self._blocks, held_out)
            log = self._log_ratio(training, testing, to_beat, number)
            if logs and np.mean(logs) < 0 < log:  # some starts get stuck, and the real fit has several
                log = min(log, self._log_ratio(training, testing, to_beat, number + len(data.splits)))
            logs.append(log)
            seen += len(held_out)
            hopeless = not np.mean(logs) < (0 if seen >= ENOUGH_ROWS else 2 / math.sqrt(seen))
            if hopeless or time.monotonic() > self._deadline:
                return False
            if (len(logs) > 1 or seen >= 5 * ENOUGH_ROWS) and max(logs) < math.log(CLEAR_WIN):
                return True
        doubt = np.std(logs, ddof=1) / math.sqrt(len(logs)) if len(logs) > 1 else 1 / math.sqrt(seen)
        return bool(np.mean(logs) + doubt < math.log(WIN))

    def _log_ratio(self, training: Cases, testing: Cases, to_beat: Array64, number: int) -> float:
        """Of the error of that start to the rival's, over the first few targets."""
        targets = np.flatnonzero(self._data.targets.spread)[:TRIAL_TARGETS]
        squares = [self._try(training.only(at), testing.only(at), to_beat[at], number) for at in targets]
        return float(np.log(squares / to_beat[targets]).mean() / 2)

    def _try(self, training: Cases, testing: Cases, to_beat: float, number: int) -> float:
        """The summed squares on the held-out rows. A small net that gains much, but not enough, calls in a full one."""
        state = starting_state(self._architecture(SHAPES[0], TRIAL_PARAMETERS), self._seed(number))
        squares = self._follow(state, training, testing, to_beat, STAGE)
        promising = squares[0] > PROMISING**2 * squares[-1]
        self._wants_more.append(promising or squares[-1] < (CLEAR_WIN / 2) ** 2 * to_beat)
        if promising and squares[-1] > CLEAR_WIN**2 * to_beat:
            state = starting_state(self._architecture(SHAPES[0], _parameters_for(training)), self._seed(number))
            return min(squares[-1], self._follow(state, training, testing, to_beat, 3 * STAGE)[-1])
        return squares[-1]

    def _follow(self, state: State, training: Cases, testing: Cases, to_beat: float, stage: int) -> list[float]:
        """Those squares after each stage, until the net has clearly won or gains too slowly to catch up."""
        plan = Plan(BayesianRegularization(), min(TRIAL_STAGES * stage, self._recipe.epochs or EPOCHS))
        squares: list[float] = []
        for _ in train_in_stages(state, training, plan, range(stage, plan.epochs, stage)):
            misses = predictor(state.architecture)(state.parameters, testing.inputs)[0] - testing.targets
            weights = 1 if testing.weights is None else testing.weights
            squares.append(max(float(np.sum(weights * misses[:, 0] ** 2)), LEAST_SQUARES))
            if squares[-1] < (CLEAR_WIN / 2) ** 2 * to_beat or time.monotonic() > self._deadline:
                break
            if len(squares) > 1 and squares[-1] * (squares[-1] / squares[-2]) ** 4 > WIN**2 * to_beat:
                break
        return squares

    def train_all(self, budget: Budget) -> list[list[Fit]]:
        """Each target's own nets, from several starts. With many rows, they start on a sample and the best goes on."""
        cases = self._training(self._data.everything, MOST_ROWS)
        sample = cases if len(cases) < 2 * TRIAL_ROWS else self._training(self._data.everything, TRIAL_ROWS)
        # Where the trial soon levelled off, there is noise or a kink, which more weights and epochs would only follow.
        in_full = np.mean(self._wants_more) >= 0.5
        epochs = EPOCHS if in_full else TRIAL_STAGES * STAGE // 2
        parameters = _parameters_for(cases) if in_full else TRIAL_PARAMETERS
        shapes = [self._architecture(shape, parameters) for shape in SHAPES]
        targets = cases.targets.shape[1]
        count = int(np.clip(WORK / (targets * epochs * work_per_epoch(shapes[0], len(sample))), 2, len(shapes)))
        starts = [[starting_state(shapes[n], self._seed(n)) for n in range(count)] for _ in range(targets)]
        if sample is cases:
            return self._train_each(starts, cases, epochs, budget)
        by_target = self._train_each(starts, sample, epochs // 2, budget.part(0, 1 / 3))
        best = [[min(fits, key=lambda fit: fit.expected_error).state] for fits in by_target]
        return self._train_each(best, cases, 2 * epochs // 3, budget.part(1 / 3, 1))

    def _train_each(self, by_target: list[list[State]], cases: Cases, epochs: int, budget: Budget) -> list[list[Fit]]:
        """Side by side on threads. Every target's first start comes first, in case the time runs out."""
        targets = len(by_target)
        states = [state for starts in zip(*by_target, strict=True) for state in starts]
        epochs = self._recipe.epochs or epochs
        jobs = [partial(self._train, state, cases.only(job % targets), epochs) for job, state in enumerate(states)]
        fits = budget.side_by_side(jobs)
        return [fits[target::targets] for target in range(targets)]

    def _train(self, state: State, cases: Cases, epochs: int, turn: Turn) -> Fit:
        plan = Plan(BayesianRegularization(), epochs if time.monotonic() < self._deadline else 0, margin=EXACT / 10)
        pauses = range(1, epochs, STAGE if self._recipe.time_limit else 4 * STAGE)
        expected = {}
        for history in train_in_stages(state, cases, plan, pauses, poll=lambda epoch: turn.report(epoch / epochs)):
            expected[history.epochs] = 0.5 * Fit(state, history).expected_error ** 2
            if time.monotonic() > self._deadline:
                break
        # It trains on all rows, so the error that it expects on others takes the place of a held-out one.
        by_epoch = np.interp(np.arange(history.epochs) + 1, list(expected), list(expected.values()))
        return Fit(state, replace(history, validation_losses=by_epoch))

    def _architecture(self, shape: Sequence[int], parameters: float) -> Architecture:
        """The narrowest of these proportions with so many parameters. Each layer reads all earlier ones."""
        for units in itertools.count(8):
            hidden = [round(units * part / sum(shape)) for part in shape]
            sizes = [sum(map(len, self._blocks)), *hidden, 1]
            architecture = Architecture.of(sizes, "silu", "linear", reduction="mean", skip=True, dtype=np.float64)
            if architecture.parameter_count >= parameters:
                break
        return architecture

    def _seed(self, number: int) -> int:
        return int(random_bits(np.uint64(self._recipe.seed), np.array([number], np.uint64))[0] >> 32)

    def _training(self, split: Split, most: int) -> Cases:
        return self._data.exact_cases(self._blocks, self._sample(self._rows(split.train), most))

    def _rows(self, rows: Indices | slice | None) -> Indices:
        assert rows is not None
        return np.arange(len(self._data.net_targets))[rows]

    def _sample(self, rows: Indices, most: int) -> Indices:
        return rows if len(rows) <= most else np.sort(self._random.choice(rows, most, replace=False))


def _parameters_for(cases: Cases) -> float:
    """From 170 for 80 rows to 500 for 4,000. The evidence rule switches off those that are too many."""
    return float(170 * (min(len(cases), 4000) / 80) ** 0.28)


def _members(by_target: list[list[Fit]]) -> tuple[Member, ...]:
    """Starts share the answer by the inverse of their expected squared errors. Those that gain little are dropped."""
    ranked = [sorted(fits, key=lambda fit: fit.expected_error) for fits in by_target]
    inverses = np.array([[max(fit.expected_error, EXACT) ** -2 for fit in fits] for fits in ranked])
    shares = (inverses / inverses.sum(axis=1, keepdims=True)).min(axis=0)
    shares = shares[shares >= LEAST_SHARE]
    shares[0] = 1 - shares[1:].sum()
    members = []
    for rank, share in enumerate(shares.tolist()):
        fit = joined([fits[rank] for fits in ranked])
        assert fit.history.validation_losses is not None
        members.append(Member(fit.state, share, fit.history.losses, fit.history.validation_losses))
    return tuple(members)
