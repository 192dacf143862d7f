"""Shallow boosted trees (Friedman, 2001), grown only to find conjunctions that are worth a unit."""

import time
from typing import NamedTuple

import numpy as np

from netling.core.architecture import Array64
from netling.engine import tree_grower
from netling.tables.features.blocks import TERMS, Places
from netling.tables.features.conditions import BINS, BinnedTable
from netling.tables.fit.candidates import Turn, has_turned
from netling.tables.fit.training_set import Split, TrainingSet

STAGES, TREES_IN_A_STAGE = 15, 10
RATE = 0.12
DECAY = {False: 3.0, True: 1.0}  # of a leaf's step, for amounts and for classes
ROW_SHARE, MOST_ROWS = 0.7, 6000  # that choose one tree's splits
COLUMN_SHARE, MOST_COLUMNS = 0.5, 200
MEMORY = 3  # the last trees, whose columns count as in use
PATIENCE, WORSE = 3, 1.01  # in stages


class Units(NamedTuple):
    """A layer of conjunctions, and one of outputs above it."""

    terms: Places  # (units, TERMS): the numbers of their conditions
    weights: Array64  # (units, outputs)
    biases: Array64


class Forest:
    """The trees of one fold."""

    def __init__(self, data: TrainingSet, table: BinnedTable, split: Split, seed: int, stages: int, turn: Turn) -> None:
        self._table = table
        self._splits: list[Places] = []
        self._steps: list[Array64] = []
        self._sizes: list[Places] = []  # how many rows each leaf has
        self.squares: list[float] = []  # the held-out error after each stage

        targets, is_class = data.net_targets, bool(data.targets.classes)
        rows, outputs = targets.shape
        train = np.arange(rows)[split.train]
        weights = np.ones(rows, np.float32) if data.weights is None else data.weights
        trained = np.zeros_like(targets)  # each output's weight, which is 0 in the held-out rows
        trained[train] = weights[train, None]
        self._start = data.targets.sums_for(np.average(targets[train], axis=0, weights=weights[train]))
        sums = np.tile(self._start.astype(np.float32), (rows, 1))
        answers = data.targets.activate(sums)
        grower = tree_grower(table.bins, table.sizes, table.unordered, outputs, TERMS, DECAY[is_class])
        random = np.random.default_rng(seed)
        row_share = min(ROW_SHARE, MOST_ROWS / len(train))
        for stage in range(stages):
            for _ in range(TREES_IN_A_STAGE):
                residuals = (targets - answers) * trained
                curvatures = answers * (1 - answers) * trained if is_class else trained
                output = 0 if outputs == 1 else _needy_output(residuals, random)
                some_rows = train[random.random(len(train), np.float32) < row_share]
                tree = grower.grow(residuals, curvatures, output, some_rows, self._some_columns(random))
                self._splits.append(tree.splits)
                self._steps.append(RATE * tree.steps)
                self._sizes.append(np.bincount(tree.leaves, minlength=len(tree.steps)))
                sums += self._steps[-1].astype(np.float32).take(tree.leaves, axis=0)
                answers = data.targets.activate(sums)
            misses = (answers - targets)[split.held_out]
            self.squares.append(float(np.sum(weights[split.held_out, None] * misses**2)))
            turn.report((stage + 1) / stages)
            if has_turned(self.squares, PATIENCE, WORSE) or time.monotonic() > turn.deadline:
                break

    def _some_columns(self, random: np.random.Generator) -> Places:
        """For the next tree. Among very many, a good one would seldom come up again, so those in use stay."""
        order = random.permutation(len(self._table.sizes))
        count = max(round(COLUMN_SHARE * len(order)), 2)
        if count > MOST_COLUMNS and self._splits:
            in_use = np.isin(order, [splits[1:, 0] for splits in self._splits[-MEMORY:]])
            order = np.concatenate([order[in_use], order[~in_use]])
        return order[: min(count, MOST_COLUMNS)]

    def units(self, stage: int, most: int) -> tuple[Units, Array64]:
        """The trees up to that stage, as at most so many units. Also what the splits of each column gained.

        A split makes one unit, for its smaller side, whose weight is the difference between the sides' steps. The
        larger side's step passes up to the node, and that of the root ends in the biases.
        """
        trees = (stage + 1) * TREES_IN_A_STAGE
        splits = np.array(self._splits[:trees])
        steps = np.array(self._steps[:trees])
        sizes = np.array(self._sizes[:trees])
        columns = splits[..., 0]
        left_side = 2 * (BINS * columns + splits[..., 1])
        rows = sizes[0].sum()
        means = steps
        gains = np.zeros(len(self._table.sizes))
        found = []
        for level in reversed(range(TERMS)):
            nodes = np.arange(2**level, 2 ** (level + 1))
            left, right = sizes[:, ::2], sizes[:, 1::2]
            goes_right = right < left
            terms = np.repeat((left_side[:, nodes] + goes_right)[..., None], TERMS, axis=2)
            for up in range(1, level + 1):
                above, side = nodes >> up, nodes >> (up - 1) & 1
                terms[..., up] = np.where(columns[:, above] < 0, terms[..., 0], left_side[:, above] + side)
            weights = np.where(goes_right, 1, -1)[..., None] * (steps[:, 1::2] - steps[:, ::2])
            real = np.minimum(left, right) > 0
            found.append((terms[real], weights[real], np.minimum(left, right)[real] / rows))

            sizes = left + right
            right_share = right / np.maximum(sizes, 1)
            apart = means[:, 1::2] - means[:, ::2]
            gains += np.bincount(
                columns[:, nodes][real], (np.sum(apart**2, axis=2) * left * right_share)[real], len(gains)
            )
            means = means[:, ::2] + right_share[..., None] * apart
            steps = np.where(goes_right[..., None], steps[:, ::2], steps[:, 1::2])
        terms, weights, shares = map(np.concatenate, zip(*found, strict=True))
        units, firsts = merged(Units(terms, weights, self._start + steps[:, 0].sum(axis=0)))
        return _strongest(units, shares[firsts], most), gains


def _needy_output(residuals: Array64, random: np.random.Generator) -> int:
    """One output chooses a tree's splits: the more it errs, the more often."""
    needs = np.sqrt(np.einsum("ro,ro->o", residuals, residuals)).cumsum()
    return int(np.searchsorted(needs, random.random() * needs[-1]))


def merged(units: Units) -> tuple[Units, Places]:
    """With one unit for each set of conditions. Also where each was first found."""
    terms = np.sort(units.terms, axis=1)
    for _ in range(TERMS - 2):  # let the last condition be the one that repeats
        terms[:, :-1] = np.where(terms[:, :-1] == terms[:, 1:], terms[:, -1:], terms[:, :-1])
        terms.sort(axis=1)
    terms, firsts, places = np.unique(terms, axis=0, return_index=True, return_inverse=True)
    weights = np.zeros((len(terms), units.weights.shape[1]))
    np.add.at(weights, places.ravel(), units.weights)
    return Units(terms, weights, units.biases), firsts


def _strongest(units: Units, shares: Array64, most: int) -> Units:
    """Those that add the most variance, given the share of the rows in which each is 1. The rest add their mean."""
    order = np.argsort(-np.sum(units.weights**2, axis=1) * shares * (1 - shares), kind="stable")
    kept, dropped = order[:most], order[most:]
    return Units(units.terms[kept], units.weights[kept], units.biases + shares[dropped] @ units.weights[dropped])
