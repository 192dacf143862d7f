"""A table's rows as nets need them: standardized, with scaled targets, dealt into folds."""

from typing import NamedTuple

import numpy as np

from netling.core.architecture import Array
from netling.core.cases import Cases
from netling.errors import NetlingError
from netling.tables.columns.slots import standardize
from netling.tables.examples import Examples, Rows
from netling.tables.features import encoding
from netling.tables.features.blocks import Block, TargetEncoding
from netling.tables.fit.recipe import FOLDS, MANY_ROWS, Design
from netling.tables.fit.splitting import NEVER, assign_folds
from netling.tables.model import TableModel, make_features

FEATURE_ROOM = 2000  # for ramps, and again for categories
FEATURE_VALUES = 120_000_000  # less room where rows × features would pass this
HELD_OUT_OF_MANY = 25_000


class Split(NamedTuple):
    train: Rows | slice
    held_out: Rows | slice | None


def net_targets(model: TableModel, examples: Examples) -> Array:
    """What the model's nets should put out."""
    if model.classes:
        return np.asarray(examples.answers[:, None] == np.arange(len(model.classes))[-len(model.middle) :], np.float32)
    return np.asarray((examples.answers - model.middle) / np.where(model.spread > 0, model.spread, 1), np.float32)


def standardized(model: TableModel, parts: list[Examples]) -> tuple[Array, Array]:
    """`standardize` for the rows of all parts, a chunk at a time to spare memory."""
    values, absent = np.empty((2, sum(map(len, parts)), len(model.slots)), np.float32)
    first = 0
    for chunk in (chunk for part in parts for chunk in part.inputs.iter_slices(2**15)):
        rows, first = slice(first, first + chunk.height), first + chunk.height
        with np.errstate(over="ignore"):
            values[rows], absent[rows] = standardize(model.slots, model.read(chunk))
    return values, absent


class TrainingSet:
    """Rows that every net holds out come last, so that large tables are shared as views and never copied."""

    def __init__(self, model: TableModel, examples: Examples, validation: Examples | None, seed: int) -> None:
        parts, fold = [examples], np.full(len(examples), NEVER)
        if validation:
            if model.classes and (validation.answers < 0).any():
                raise NetlingError("The validation set has a class that the training rows lack. Move its rows over.")
            parts.append(validation)
        elif len(examples) >= MANY_ROWS:
            held = assign_folds(examples, max(10, len(examples) // HELD_OUT_OF_MANY), seed) == 0
            parts = [examples.take(np.flatnonzero(part)) for part in (~held, held) if part.any()]
        else:
            fold = assign_folds(examples, FOLDS, seed)
        self.rows, self._slots, self._seed = len(parts[0]), model.slots, seed
        self.everything = Split(slice(self.rows), slice(self.rows, None) if len(parts) > 1 else None)
        numbers = np.unique(fold[fold != NEVER])
        self.folds = [Split(np.flatnonzero(fold != number), np.flatnonzero(fold == number)) for number in numbers]
        self._values, self._absent = standardized(model, parts)
        self.targets = np.concatenate([net_targets(model, part) for part in parts])
        self._guides = encoding.main_directions(self.targets[: self.rows])
        self.weights: Array | None = None
        if any(part.weights is not None for part in parts):
            each = [
                np.ones(len(part)) if part.weights is None else part.weights / part.weights.mean() for part in parts
            ]
            self.weights = np.concatenate(each, dtype=np.float32)

    def encode(self, design: Design) -> tuple[list[Block], Array]:
        """The design's feature blocks, and every row's features."""
        slots, values, absent = self._slots, self._values[: self.rows], self._absent[: self.rows]
        room = min(FEATURE_ROOM, FEATURE_VALUES // self.rows)
        design = design.within(room / max(sum(slot.kind != "category" for slot in slots), 1))
        blocks = [
            *encoding.plain_blocks(slots, values, absent, room),
            *encoding.ramp_blocks(slots, values, absent, self._guides, design.even_bins, design.thresholds),
            *encoding.lookup_block(slots, values, self._guides, room),
        ]
        features = make_features(blocks, self._values, self._absent)
        if isinstance(blocks[-1], TargetEncoding):
            # A row must not find its own target in its features, or the net learns to trust them too much.
            turn = np.random.default_rng(self._seed).integers(FOLDS, size=self.rows)
            for own in (turn == number for number in range(FOLDS)):
                others = encoding.lookup_block(slots, values[~own], self._guides[~own], room)[0]
                features[: self.rows][own, -len(others) :] = others(values[own], absent[own])
        return blocks, features

    def cases(self, features: Array, rows: Rows | slice) -> Cases:
        return Cases(features, self.targets, self.weights).take(rows)
