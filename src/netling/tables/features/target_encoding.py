"""Target encoding: each category's mean target, for columns with too many categories to give each a feature."""

import math

import numpy as np

from netling.core.architecture import Array, Array64
from netling.tables.examples import Indices
from netling.tables.features.blocks import Block, TargetEncoding

DIRECTIONS = 8  # with more targets or classes than this, only their main combinations guide the encoding
INNER_FOLDS = 10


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

    `columns` goes from the place of each slot to encode to its number of categories, and `codes` to its values.
    """

    def __init__(
        self, columns: dict[int, int], codes: dict[int, Array64], guides: Array, groups: Indices, seed: int
    ) -> None:
        entries = {at: np.nan_to_num(codes[at] + 1).astype(np.intp) for at in columns}  # entry 0 is for gaps
        self._entries = {at: entry for at, entry in entries.items() if _spans_groups(entry, groups)}
        self._columns, self._guides = columns, guides
        self._inner_folds = np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % INNER_FOLDS

    def blocks(self) -> list[Block]:
        """What the model keeps: the means over all training rows."""
        if not self._entries:
            return []
        tables = [row for table in self._tables(np.arange(len(self._guides))) for row in table]
        return [TargetEncoding.of(np.repeat(list(self._entries), self._guides.shape[1]).tolist(), tables)]

    def features(self, train: Indices) -> Array | None:
        """Every row's features, if any, for a net that trains on the rows `train`. The means come from those alone.

        A net would learn to trust them too much if a row found its own target there, or one of its group.
        So each row of `train` gets the means of the other inner folds.
        """
        if not self._entries:
            return None
        features = self._means(slice(None), train)
        for fold in range(INNER_FOLDS):
            own = self._inner_folds[train] == fold
            features[train[own]] = self._means(train[own], train[~own])
        return features

    def _means(self, rows: Indices | slice, source: Indices) -> Array:
        pairs = zip(self._entries.values(), self._tables(source), strict=True)
        return np.hstack([table.T[entry[rows]] for entry, table in pairs], dtype=np.float32)

    def _tables(self, source: Indices) -> list[Array64]:
        """For each column, (guides, entries): the means over the rows `source`, in standard deviations."""
        guides = np.ascontiguousarray(self._guides[source].T, np.float64)
        if len(source):
            guides -= guides.mean(axis=1, keepdims=True)
            guides /= np.maximum(guides.std(axis=1, keepdims=True), 1e-30)
        return [_shrunk_means(entry[source], guides, self._columns[at] + 1) for at, entry in self._entries.items()]


def _spans_groups(entry: Indices, groups: Indices) -> bool:
    """Whether any category occurs in two groups. If none does, no row can show a net what the means are worth."""
    one_group = np.zeros(entry.max() + 1, np.intp)
    one_group[entry] = groups
    return bool((one_group[entry] != groups).any())


def _shrunk_means(entry: Indices, guides: Array64, entries: int) -> Array64:
    """Each entry's mean, pulled toward 0 as far as its few rows and the spread within entries warrant."""
    rows = np.bincount(entry, minlength=entries)
    sums = np.array([np.bincount(entry, guide, entries) for guide in guides])
    explained = (sums**2 / np.maximum(rows, 1)).sum(axis=1, keepdims=True)
    within = (len(entry) - explained) / max(len(entry) - np.count_nonzero(rows), 1)  # as a share of the variance
    return np.asarray(sums / (rows + np.clip(within / np.maximum(1 - within, 1e-9), 0.5, 100)))
