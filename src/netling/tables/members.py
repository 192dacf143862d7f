"""The nets of a table model, in ensembles that share their features, and how both are run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from netling.core.architecture import Array, Array64
from netling.core.state import State
from netling.engine import predictor, stacked_outputs
from netling.tables.features.blocks import Block

CHUNK = 2**19  # feature values made at a time: few enough to stay in cache


def make_features(blocks: Sequence[Block], values: Array, absent: Array) -> Array:
    """(rows, features), from what `standardize` gives."""
    if len(blocks) == 1 and (features := blocks[0].compiled(values, absent)) is not None:
        return features
    features = np.empty((len(values), sum(map(len, blocks))), values.dtype)
    fitting = CHUNK // features.shape[1]
    step = max(1, fitting // 8, min(fitting, 128))  # with fewer rows, picking columns takes most of the time
    for first in range(0, len(values), step):
        rows = slice(first, first + step)
        np.concatenate([block(values[rows], absent[rows]) for block in blocks], axis=1, out=features[rows])
    return features


def run_nets(states: Sequence[State], features: Array) -> Iterable[Array]:
    """In the precision of the features, which may be above the nets' own."""
    first = states[0].architecture
    if len(states) > 1 and any(state.architecture is not first and state.architecture != first for state in states):
        return (output for state in states for output in run_nets([state], features))
    if features.dtype != first.dtype:
        if not first.skip and first.output == "linear":
            return stacked_outputs(first, np.array([state.parameters for state in states], features.dtype), features)
        first = replace(first, dtype=features.dtype.name)
    predict = predictor(first)
    return (predict(state.parameters.astype(features.dtype, copy=False), features, 1)[0] for state in states)


@dataclass(frozen=True, eq=False)
class Member:
    state: State
    weight: float  # its share of the model's answer; all members' add up to 1
    losses: Array64 = field(default_factory=lambda: np.zeros(0))  # per row, in each epoch
    validation_losses: Array64 = field(default_factory=lambda: np.zeros(0))  # empty if no rows were kept from it


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Nets that see the same features."""

    blocks: tuple[Block, ...]
    members: tuple[Member, ...]
    expected_errors: Array64 | None = None  # of each output, if the nets trained on all rows; only a fit needs them

    @cached_property
    def features(self) -> int:
        return sum(map(len, self.blocks))
