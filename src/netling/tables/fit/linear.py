"""The linear member: a net with no hidden layer, whose weights are solved for by ridge regression.

For classes it is fitted to their 0s and 1s, and its sums are then scaled to make good probabilities of the held-out
rows. That does about as well as logistic regression in a fraction of the time (Dempster and others, 2024).
"""

import math
import time
from dataclasses import replace
from functools import partial

import numpy as np

from netling.core.architecture import Array64
from netling.core.cases import Cases
from netling.engine import measure, predictor
from netling.tables.examples import Indices
from netling.tables.fit.candidates import WORK_A_SECOND, Budget, Turn
from netling.tables.fit.training_set import Split, Trained, TrainingSet
from netling.tables.members import Ensemble, Member

DECAYS = 10 ** np.arange(-6, 2.1, 0.5)  # for each row. With less, float32 could not carry the weights' cancelling
MOST_DIRECTIONS = 1200  # a table with more rows than this, and more features, would take too long
MOST_CELLS = 20_000_000  # that one fold is solved on, in float64
FEWEST_ROWS = 100  # that a time limit leaves it
SCALES = np.geomspace(1, 60, 16)  # of the sums, for classes
SCALING_CELLS = 20_000  # of the held-out outputs, that the scale is chosen by


class Ridge:
    """The least-squares weights of some cases, for any decay."""

    def __init__(self, cases: Cases) -> None:
        shares = weights_of(cases)
        shares /= shares.sum()
        self.center = shares @ cases.inputs
        self.mean = shares @ cases.targets
        root = np.sqrt(shares)[:, None]
        X = cases.inputs - self.center
        X *= root
        if len(X) >= X.shape[1]:
            self._variances, self._directions = np.linalg.eigh(X.T @ X)
        else:  # the same directions, from the smaller matrix
            self._variances, mixtures = np.linalg.eigh(X @ X.T)
            self._directions = X.T @ mixtures / np.sqrt(np.maximum(self._variances, 1e-12))
        self._covariances = self._directions.T @ (X.T @ (root * (cases.targets - self.mean)))

    def aim_at(self, cases: Cases) -> None:
        """Take other targets for the same inputs, which saves finding their directions again."""
        shares = weights_of(cases)
        shares /= shares.sum()
        self.mean = shares @ cases.targets
        self._covariances = self._directions.T @ (cases.inputs.T @ (shares[:, None] * (cases.targets - self.mean)))

    def weights(self, decay: Array64 | float) -> Array64:
        """(inputs, outputs). Each output may have its own decay."""
        return np.asarray(self._directions @ (self._covariances / (self._variances[:, None] + decay)))

    def squares(self, cases: Cases) -> Array64:
        """(decays, outputs): the summed squared errors on other cases."""
        along = (cases.inputs - self.center) @ self._directions
        weights = weights_of(cases)
        outputs = (along @ (self._covariances / (self._variances[:, None] + decay)) for decay in DECAYS)
        return np.array([weights @ (each + self.mean - cases.targets) ** 2 for each in outputs])


def weights_of(cases: Cases) -> Array64:
    return np.ones(len(cases)) if cases.weights is None else cases.weights.astype(np.float64)


def train_linear(data: TrainingSet, budget: Budget) -> Trained | None:
    """The mean of the folds' weights. None if no rows are held out, or if it is too large."""
    blocks = data.straight_blocks()
    if not len(data.held_out) or min(data.rows, sum(map(len, blocks))) > MOST_DIRECTIONS:
        return None
    features = data.features(blocks)
    cases = partial(data.cases, features, np.zeros(features.shape[1], np.float32))

    def solve(split: Split, turn: Turn) -> tuple[Ridge, Cases, Array64]:
        assert split.held_out is not None
        rows = _affordable(np.arange(data.rows)[split.train], features.shape[1], turn.deadline - time.monotonic())
        ridge = Ridge(cases(split, rows))
        held_out = cases(split, split.held_out)
        return ridge, held_out, ridge.squares(held_out)

    ridges, tests, squares = zip(*budget.side_by_side([partial(solve, split) for split in data.splits]), strict=True)
    summed = np.sum(squares, axis=0)
    decay = DECAYS[summed.sum(axis=1).argmin() if data.targets.classes else summed.argmin(axis=0)]
    weights = [ridge.weights(decay) for ridge in ridges]
    sums = [(test.inputs - ridge.center) @ each for ridge, test, each in zip(ridges, tests, weights, strict=True)]
    scale, offsets = 1.0, [ridge.mean for ridge in ridges]
    if data.targets.classes:
        scale, offset = _scaling(data, np.concatenate(sums), tests)
        offsets = [offset] * len(ridges)
    nets = [
        data.targets.one_layer(scale * each, offset - scale * ridge.center @ each)
        for ridge, each, offset in zip(ridges, weights, offsets, strict=True)
    ]
    architecture = nets[0].architecture
    outputs, errors = [], []
    for net, split, test in zip(nets, data.splits, tests, strict=True):
        outputs.append((split, predictor(architecture)(net.parameters, test.inputs, 1)[0]))
        errors.append(measure(architecture, net.parameters, test, threads=1).error)
    state = replace(nets[0], parameters=np.mean([net.parameters for net in nets], axis=0), epochs=1)
    loss = measure(architecture, state.parameters, cases(data.everything, data.everything.train), threads=1).error
    member = Member(state, 1.0, np.array([loss]), np.array([np.mean(errors)]))  # solving counts as its one epoch
    return Trained(Ensemble(blocks, (member,)), data.misses(outputs))


def _affordable(rows: Indices, features: int, seconds: float) -> Indices:
    """Evenly spaced ones among them, as many as memory and time allow. Solving cannot stop halfway."""
    count = min(len(rows), max(MOST_CELLS // features, MOST_DIRECTIONS))
    while count > FEWEST_ROWS:
        directions, other_side = sorted([count, features])
        if directions**2 * (other_side + 3 * directions) <= seconds * WORK_A_SECOND:
            break
        count = count * 4 // 5
    return rows[np.arange(count) * len(rows) // count]


def _scaling(data: TrainingSet, sums: Array64, tests: tuple[Cases, ...]) -> tuple[float, Array64]:
    """The factor and the offsets with which these held-out sums give the best probabilities."""
    some = slice(None, None, math.ceil(sums.size / SCALING_CELLS))
    sums, targets = sums[some], np.concatenate([test.targets for test in tests])[some]
    weights = np.concatenate([weights_of(test) for test in tests])[some]
    wanted = data.targets.sums_for(data.targets.mean_output)
    offset, tried = wanted, []
    for scale in SCALES:
        for _ in range(4):  # until each class gets its share of the rows
            outputs = data.targets.activate(scale * sums + offset)
            offset = offset + wanted - data.targets.sums_for(weights @ outputs / weights.sum())
        misses = data.targets.activate(scale * sums + offset) - targets
        tried.append((float(np.sum(weights @ misses**2)), float(scale), offset))
    return min(tried, key=lambda trial: trial[0])[1:]
