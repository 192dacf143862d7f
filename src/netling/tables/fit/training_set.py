"""A table's rows as members need them: standardized, split into folds, and encoded for each kind."""

import ctypes
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array, Array64
from netling.core.cases import Cases, as_dtype
from netling.core.model import Slot
from netling.errors import NetlingError
from netling.tables.borrowed import piece_rows
from netling.tables.columns.slots import read_slot, read_slots, standardize
from netling.tables.examples import Examples, Indices
from netling.tables.features import encoding
from netling.tables.features.blocks import Block
from netling.tables.features.conditions import BinnedTable
from netling.tables.features.target_encoding import TargetEncoder, main_directions
from netling.tables.fit.recipe import FOLDS, MANY_CELLS, MANY_ROWS, MemberKind
from netling.tables.fit.splitting import NEVER, assign_folds, groups_of
from netling.tables.fit.targets import Targets, net_targets
from netling.tables.members import Ensemble, make_features

FEATURE_ROOM = 2000  # for categories, and at most as many for ramps
FEATURE_VALUES = 120_000_000  # less room where rows × features would pass this
FEWEST_HELD_OUT, MOST_HELD_OUT, HELD_OUT_CELLS = 2000, 25_000, 1_500_000  # of a large table
SAMPLE_ROWS, SAMPLE_CELLS = 50_000, 2_000_000  # likewise


class Split(NamedTuple):
    train: Indices | slice
    held_out: Indices | slice | None
    target_means: Array | None = None  # a fold's own values of the last features, from its training rows alone


class Trained(NamedTuple):
    ensemble: Ensemble
    misses: Array  # output minus target for each held-out row; NaN while no net that held it out has been trained


class Part(NamedTuple):
    """Some rows of a table, which are copied only a few at a time."""

    table: Examples
    rows: Indices

    @classmethod
    def whole(cls, table: Examples) -> Part:
        return cls(table, np.arange(len(table)))

    def take(self, places: Indices | slice = slice(None)) -> Examples:
        rows = self.rows[places]
        return self.table if len(rows) == len(self.table) else self.table.take(rows)


class TrainingSet:
    """Rows that every net holds out come last, so that large tables are shared as views and never copied.

    A large table's values are not kept either. Its blocks are chosen on `light`, a sample with the same held-out rows.
    """

    def __init__(
        self, slots: tuple[Slot, ...], targets: Targets, examples: Examples, validation: Examples | None, seed: int
    ) -> None:
        self.is_large = len(examples) >= MANY_ROWS or len(examples) * len(slots) > MANY_CELLS
        parts, fold = _split(examples, validation, seed, len(slots) if self.is_large else 0)
        self.targets = targets
        self.rows = len(parts[0].rows)  # that some net trains on
        self.net_targets = np.concatenate([net_targets(targets, table.answers[rows]) for table, rows in parts])
        self.weights = _weights(parts)
        self.everything = Split(slice(self.rows), slice(self.rows, None) if len(parts) > 1 else None)
        self.held_out = np.arange(self.rows, len(self.net_targets)) if len(parts) > 1 else np.flatnonzero(fold != NEVER)
        self._slots = slots
        self._parts = parts
        self._guides = main_directions(self.net_targets[: self.rows])
        self._room = min(FEATURE_ROOM, FEATURE_VALUES // self.rows)

        self._sample = None
        if self.is_large:
            count = min(self.rows, SAMPLE_ROWS, max(SAMPLE_CELLS // len(slots), 1))
            sample = parts[0].take(np.sort(np.random.default_rng(seed).choice(self.rows, count, replace=False)))
            self._sample = TrainingSet(slots, targets, sample, parts[1].take() if len(parts) > 1 else None, seed)
        else:
            self._values, self._absent = np.empty((2, len(self.net_targets), len(slots)), np.float32)
            for rows, values, absent in self._standardized():
                self._values[rows], self._absent[rows] = values, absent

        encoder = self._target_encoder(parts[0], seed)
        self._target_blocks = encoder.blocks()
        self._target_means = encoder.features(np.arange(self.rows))
        self.target_means = sum(map(len, self._target_blocks))  # how many of the last features are those
        self.folds = []
        for number in np.unique(fold[fold != NEVER]):
            train = np.flatnonzero(fold != number)
            self.folds.append(Split(train, np.flatnonzero(fold == number), encoder.features(train)))

    @property
    def light(self) -> TrainingSet:
        return self._sample or self

    @property
    def splits(self) -> list[Split]:
        return self.folds or [self.everything]

    def _target_encoder(self, part: Part, seed: int) -> TargetEncoder:
        """For the columns whose categories do not all get a feature."""
        most = encoding.one_hot_per_column(self._slots, self._room)
        slots = {at: slot for at, slot in enumerate(self._slots) if len(slot.categories) > most}
        codes = {at: read_slot(slot, part.table.inputs.get_column(slot.name))[part.rows] for at, slot in slots.items()}
        groups = groups_of(part.table) if slots else None
        groups = np.arange(self.rows) if groups is None else groups[part.rows]
        return TargetEncoder(
            {at: len(slot.categories) for at, slot in slots.items()}, codes, self._guides, groups, seed
        )

    # Choosing blocks.

    @property
    def _training_values(self) -> tuple[Array, Array]:
        light = self.light
        return light._values[: light.rows], light._absent[: light.rows]

    def encode(self, kind: MemberKind, importance: Array64 | None = None) -> tuple[tuple[Block, ...], Array]:
        """That kind's feature blocks, and every row's features."""
        counts = encoding.share_out_ramps(self._slots, importance, kind.even_bins, kind.thresholds, self._room)
        if self._parts[0].table.times is not None:  # ramps would carry the luck of its last few days into the future
            counts = {at: count for at, count in counts.items() if self._slots[at].kind != "date"}
        blocks = (
            *encoding.member_blocks(self._slots, *self._training_values, self._room, straight=False),
            *encoding.ramp_blocks(self._slots, *self._training_values, self.light._guides, counts, kind.ramp_height),
            *self._target_blocks,
        )
        return blocks, self.features(blocks)

    def straight_blocks(self) -> tuple[Block, ...]:
        """The features of the linear member and of the precise kind."""
        blocks = encoding.member_blocks(self._slots, *self._training_values, self._room, straight=True)
        return (*blocks, *self._target_blocks)

    def binned(self) -> BinnedTable:
        return BinnedTable(self._slots, self._values, self._absent, self.rows)

    # Making features.

    def features(self, blocks: Sequence[Block]) -> Array:
        """Every row's, for blocks that end with the target means, if there are any."""
        if self.is_large:
            _release_free_memory()
            features = np.empty((len(self.net_targets), sum(map(len, blocks))), np.float32)
            for rows, values, absent in self._standardized():
                features[rows] = make_features(blocks, values, absent)
        else:
            features = make_features(blocks, self._values, self._absent)
        if self._target_means is not None:
            features[: self.rows, -self.target_means :] = self._target_means
        return features

    def cases(self, features: Array, centers: Array, split: Split, rows: Indices | slice) -> Cases:
        """Some of a split's rows, from all rows' `features` less their `centers`."""
        cases = Cases(features, self.net_targets, self.weights).take(rows)
        if split.target_means is not None:  # a fold's rows are a copy, so it can have means of its own
            cases.inputs[:, -self.target_means :] = split.target_means[rows] - centers[-self.target_means :]
        return cases

    def cases_of(self, blocks: Sequence[Block], rows: Indices | slice) -> Cases:
        """For blocks that only these rows need."""
        features = make_features(blocks, self._values[rows], self._absent[rows])
        return Cases(features, self.net_targets[rows], None if self.weights is None else self.weights[rows])

    def exact_cases(self, blocks: Sequence[Block], rows: Indices) -> Cases:
        """Some rows to train on, or some that every net holds out, read afresh in float64."""
        examples = self.examples(rows)
        with np.errstate(over="ignore"):
            values, absent = standardize(self._slots, read_slots(self._slots, examples.inputs), "float64")
        weights = None if self.weights is None else as_dtype(self.weights[rows], "float64")
        targets = net_targets(self.targets, examples.answers, "float64")
        return Cases(make_features(blocks, values, absent), targets, weights)

    def examples(self, rows: Indices) -> Examples:
        return self._parts[0].take(rows) if rows[0] < self.rows else self._parts[1].take(rows - self.rows)

    def _standardized(self) -> Iterator[tuple[slice, Array, Array]]:
        """`standardize` for the rows of all parts, a chunk at a time to spare memory."""
        done = 0
        step = piece_rows(len(self._slots))
        for part in self._parts:
            for first in range(0, len(part.rows), step):
                chunk = part.take(slice(first, first + step)).inputs
                with np.errstate(over="ignore"):
                    values, absent = standardize(self._slots, read_slots(self._slots, chunk))
                yield slice(done, done + chunk.height), values, absent
                done += chunk.height

    # Judging members.

    def misses(self, outputs: Sequence[tuple[Split, Array]]) -> Array:
        """From some nets' outputs for the rows that each held out. Those of several nets for one row are averaged."""
        sums = np.zeros((len(self.held_out), self.net_targets.shape[1]), np.float32)
        counts = np.zeros((len(sums), 1), np.float32)
        for split, each in outputs:
            rows = np.searchsorted(self.held_out, split.held_out) if isinstance(split.held_out, np.ndarray) else ...
            sums[rows] += each
            counts[rows] += 1
        return np.asarray(sums / np.where(counts > 0, counts, np.nan) - self.net_targets[self.held_out], np.float32)

    def weighted(self, misses: Array) -> Array:
        """So that their squares count as much as their rows."""
        return misses if self.weights is None else np.asarray(misses * np.sqrt(self.weights[self.held_out, None]))


def _split(examples: Examples, validation: Examples | None, seed: int, width: int) -> tuple[list[Part], Indices]:
    """The rows to train on, then any that every net holds out; and if there are none of those, each row's fold.

    `width` is the number of slots in a large table, which gets a single split, and otherwise 0.
    """
    no_folds = np.zeros(0, np.intp)
    if validation:
        if examples.classes and (validation.answers < 0).any():
            raise NetlingError("The validation set has a class that the training rows lack. Move its rows over.")
        return [Part.whole(examples), Part.whole(validation)], no_folds
    if examples.groups is not None and not np.ptp(examples.groups):  # it would leave nothing to hold out
        examples = replace(examples, groups=None)
    if not width:
        return [Part.whole(examples)], assign_folds(examples, FOLDS, seed)
    held = _one_fold(examples, int(np.clip(HELD_OUT_CELLS // width, FEWEST_HELD_OUT, MOST_HELD_OUT)), seed)
    return [Part(examples, np.flatnonzero(part)) for part in (~held, held) if part.any()], no_folds


def _one_fold(examples: Examples, wanted: int, seed: int) -> NDArray[np.bool_]:
    """About so many rows, or a tenth. The largest group is in the first fold, so that one may be far too large."""
    folds = max(10, len(examples) // wanted)
    fold = assign_folds(examples, folds, seed)
    sizes = np.bincount(fold[fold != NEVER], minlength=1)
    usual = len(examples) / folds
    if sizes[0] <= 2 * usual:
        return np.asarray(fold == 0)
    return np.asarray(fold == np.abs(np.log(np.maximum(sizes, 1e-9) / usual)).argmin())


def _release_free_memory() -> None:
    """glibc keeps what earlier stages have freed, tens of megabytes, and would not use it for one large array."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _weights(parts: list[Part]) -> Array | None:
    if all(table.weights is None for table, _ in parts):
        return None
    each = [np.ones(len(rows)) if table.weights is None else table.weights[rows] for table, rows in parts]
    return np.concatenate([weights / weights.mean() for weights in each], dtype=np.float32)
