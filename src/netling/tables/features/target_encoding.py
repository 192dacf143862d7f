"""Target encoding: each category's mean target, for columns with too many categories to give each a feature."""

import math

import numpy as np

from netling.core.architecture import Array, Array64
from netling.tables.examples import Rows
from netling.tables.features.blocks import Block, TargetEncoding

DIRECTIONS = 8  # with more targets or classes than this, only their main combinations guide the encoding
INNER_FOLDS = 5


def main_directions(targets: Array) -> Array:
    """The targets around their mean, along at most DIRECTIONS axes."""
    if targets.shape[1] > DIRECTIONS:
        sample = targets[:: math.ceil(targets.size / 2**22)]
        sample = sample - sample.mean(axis=0)
        axes = np.random.default_rng(0).normal(size=(targets.shape[1], DIRECTIONS)).astype(np.float32)
        # One step of power iteration. einsum does not wake BLAS's threads, which would spin beside the training.
        axes = np.einsum("rt,rd->td", sample, np.einsum("rt,td->rd", sample, axes))
        targets = np.einsum("rt,td->rd", targets, axes / np.maximum(np.linalg.norm(axes, axis=0), 1e-30))
    return np.asarray(targets - targets.mean(axis=0))


class TargetEncoder:
    """For the training rows, of which `guides` has the `main_directions` and `groups` the group numbers.

    `columns` goes from the place of each slot to encode to its number of categories.
    """

    def __init__(self, columns: dict[int, int], values: Array, guides: Array, groups: Rows, seed: int) -> None:
        entries = {at: values[:, at].astype(np.intp) + 1 for at in columns}  # entry 0 is for gaps
        self._entries = {at: entry for at, entry in entries.items() if _spans_groups(entry, groups)}
        self._columns, self._guides = columns, guides
        self._inner_folds = np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % INNER_FOLDS

    def blocks(self) -> list[Block]:
        """What the model keeps: the means over all training rows."""
        tables = self._tables(np.arange(len(self._guides)))
        if not tables:
            return []
        slots = np.repeat(list(self._entries), self._guides.shape[1])
        sizes = np.array([len(table) for _, table in tables])
        ends = sizes.cumsum()
        return [TargetEncoding(slots, ends - sizes, ends - 1, np.concatenate([table for _, table in tables]))]

    def features(self, train: Rows) -> Array:
        """Every row's features, for a net that trains on the rows `train`. The means come from those alone.

        A net would learn to trust them too much if a row found its own target there, or one of its group.
        So each row of `train` gets the means of the other inner folds.
        """
        features = np.empty((len(self._guides), len(self._entries) * self._guides.shape[1]), np.float32)

        def fill(rows: Rows | slice, source: Rows) -> None:
            for feature, (entry, table) in enumerate(self._tables(source)):
                features[rows, feature] = table[entry[rows]]

        fill(slice(None), train)
        for fold in range(INNER_FOLDS):
            own = self._inner_folds[train] == fold
            fill(train[own], train[~own])
        return features

    def _tables(self, source: Rows) -> list[tuple[Rows, Array64]]:
        """For each feature: every row's entry, and each entry's mean over the rows `source`."""
        guides = self._guides[source].T
        return [
            (entry, _shrunk_means(entry[source], guide, self._columns[at] + 1))
            for at, entry in self._entries.items()
            for guide in guides
        ]


def _spans_groups(entry: Rows, groups: Rows) -> bool:
    """Whether any category occurs in two groups. If none does, no row can show a net what the means are worth."""
    one_group = np.zeros(entry.max() + 1, np.intp)
    one_group[entry] = groups
    return bool((one_group[entry] != groups).any())


def _shrunk_means(entry: Rows, guide: Array, entries: int) -> Array64:
    """Each entry's standardized mean, pulled toward 0 as far as its few rows and the spread within entries warrant."""
    if not len(guide) or not np.ptp(guide):
        return np.zeros(entries)
    standard = (guide - guide.mean(dtype=np.float64)) / guide.std(dtype=np.float64)
    rows, sums = np.bincount(entry, minlength=entries), np.bincount(entry, standard, entries)
    explained = (sums**2 / np.maximum(rows, 1)).sum()
    within = (len(guide) - explained) / max(len(guide) - np.count_nonzero(rows), 1)  # as a share of the variance
    prior_rows = np.clip(within / (1 - within), 0.5, 100) if within < 1 else 100
    return np.asarray(sums / (rows + prior_rows))
