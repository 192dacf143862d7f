"""A table's rows as nets need them: standardized, split into folds, and encoded for each kind of member."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netling.core.architecture import Array, Array64
from netling.core.cases import Cases, as_dtype
from netling.core.model import Slot
from netling.errors import NetlingError
from netling.tables.columns.slots import read_slots, standardize
from netling.tables.examples import Examples, Indices
from netling.tables.features import encoding
from netling.tables.features.blocks import Block
from netling.tables.features.target_encoding import TargetEncoder, main_directions
from netling.tables.fit.recipe import FOLDS, MANY_ROWS, MemberKind
from netling.tables.fit.splitting import NEVER, assign_folds, groups_of
from netling.tables.fit.targets import Targets, net_targets
from netling.tables.model import make_features

FEATURE_ROOM = 2000  # for ramps, and again for categories
FEATURE_VALUES = 120_000_000  # less room where rows × features would pass this
HELD_OUT_OF_MANY = 25_000


class Split(NamedTuple):
    train: Indices | slice
    held_out: Indices | slice | None
    target_means: Array | None = None  # a fold's own values of the last features, from its training rows alone


class TrainingSet:
    """Rows that every net holds out come last, so that large tables are shared as views and never copied."""

    def __init__(
        self, slots: tuple[Slot, ...], targets: Targets, examples: Examples, validation: Examples | None, seed: int
    ) -> None:
        parts, fold = _split(examples, validation, seed)
        self.targets = targets
        self.given_rows = len(examples)
        self.rows = len(parts[0])  # that some net trains on
        self.net_targets = np.concatenate([net_targets(targets, part.answers) for part in parts])
        self.weights = _weights(parts)
        self.everything = Split(slice(self.rows), slice(self.rows, None) if len(parts) > 1 else None)
        self._slots = slots
        self._parts = parts
        self._values, self._absent = _standardized(slots, parts)
        self._guides = main_directions(self.net_targets[: self.rows])
        self._room = min(FEATURE_ROOM, FEATURE_VALUES // self.rows)

        encoder = self._target_encoder(parts[0], seed)
        self._target_blocks = encoder.blocks()
        self._target_means = encoder.features(np.arange(self.rows))
        self.folds = []
        for number in np.unique(fold[fold != NEVER]):
            train = np.flatnonzero(fold != number)
            self.folds.append(Split(train, np.flatnonzero(fold == number), encoder.features(train)))

    def held_out(self, residuals: Array) -> tuple[Examples, Array64]:
        """The rows that some net held out, and their answers in the user's units, from their weighted residuals."""
        if len(self._parts) > 1:
            rows = np.arange(self.rows, len(self.net_targets))
            examples = self._parts[1]
        else:
            rows = np.sort(np.concatenate([np.arange(self.rows)[split.held_out] for split in self.folds]))
            examples = self._parts[0].take(rows)
        misses = residuals if self.weights is None else residuals / np.sqrt(self.weights[rows, None])
        return examples, examples.answers + self.targets.spread * misses

    def _target_encoder(self, training: Examples, seed: int) -> TargetEncoder:
        """For the columns whose categories do not all get a feature."""
        most = encoding.one_hot_per_column(self._slots, self._room)
        columns = {at: len(slot.categories) for at, slot in enumerate(self._slots) if len(slot.categories) > most}
        groups = groups_of(training) if columns else None
        groups = np.arange(self.rows) if groups is None else groups
        return TargetEncoder(columns, self._values[: self.rows], self._guides, groups, seed)

    def encode(self, kind: MemberKind) -> tuple[tuple[Block, ...], Array]:
        """That kind's feature blocks, and every row's features."""
        slots, values, absent = self._slots, self._values[: self.rows], self._absent[: self.rows]
        ramps = kind.ramps(self._room / max(len(encoding.numeric_places(slots)), 1))
        blocks = (
            *encoding.plain_blocks(slots, values, absent, self._room),
            *encoding.ramp_blocks(slots, values, absent, self._guides, *ramps),
            *self._target_blocks,
        )
        features = make_features(blocks, self._values, self._absent)
        if self._target_means is not None:
            features[: self.rows, -self._target_means.shape[1] :] = self._target_means
        return blocks, features

    def smooth_blocks(self) -> tuple[Block, ...]:
        """The features of the precise kind. There are none if a column has too many categories for them."""
        if self._target_blocks:
            return ()
        values, absent = self._values[: self.rows], self._absent[: self.rows]
        return tuple(encoding.smooth_blocks(self._slots, values, absent, self._room))

    def exact_cases(self, blocks: Sequence[Block], rows: Indices) -> Cases:
        """Some rows to train on, or some that every net holds out, read afresh in float64."""
        examples = self._parts[0].take(rows) if rows[0] < self.rows else self._parts[1].take(rows - self.rows)
        with np.errstate(over="ignore"):
            values, absent = standardize(self._slots, read_slots(self._slots, examples.inputs), "float64")
        weights = None if self.weights is None else as_dtype(self.weights[rows], "float64")
        targets = net_targets(self.targets, examples.answers, "float64")
        return Cases(make_features(blocks, values, absent), targets, weights)


def _split(examples: Examples, validation: Examples | None, seed: int) -> tuple[list[Examples], Indices]:
    """The rows to train on, then any that every net holds out; and if there are none of those, each row's fold."""
    no_folds = np.zeros(0, np.intp)
    if validation:
        if examples.classes and (validation.answers < 0).any():
            raise NetlingError("The validation set has a class that the training rows lack. Move its rows over.")
        return [examples, validation], no_folds
    if len(examples) < MANY_ROWS:
        return [examples], assign_folds(examples, FOLDS, seed)
    held = assign_folds(examples, max(10, len(examples) // HELD_OUT_OF_MANY), seed) == 0
    return [examples.take(np.flatnonzero(part)) for part in (~held, held) if part.any()], no_folds


def _weights(parts: list[Examples]) -> Array | None:
    if all(part.weights is None for part in parts):
        return None
    each = [np.ones(len(part)) if part.weights is None else part.weights / part.weights.mean() for part in parts]
    return np.concatenate(each, dtype=np.float32)


def _standardized(slots: tuple[Slot, ...], parts: list[Examples]) -> tuple[Array, Array]:
    """`standardize` for the rows of all parts, a chunk at a time to spare memory."""
    values, absent = np.empty((2, sum(map(len, parts)), len(slots)), np.float32)
    first = 0
    for part in parts:
        if lacking := [slot.name for slot in slots if slot.name not in part.inputs.columns]:
            raise NetlingError(f"The validation set lacks the column {lacking[0]!r}. Add it.")
        for chunk in part.inputs.iter_slices(2**15):
            rows = slice(first, first + chunk.height)
            with np.errstate(over="ignore"):
                values[rows], absent[rows] = standardize(slots, read_slots(slots, chunk))
            first = rows.stop
    return values, absent
