"""Everything about a net that training changes, and that a saved file must hold to carry on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netling.core.architecture import Architecture, Array
from netling.core.cases import finite

NOTED_ROWS = 500  # for each epoch, at most, so that finding the inputs' ranges takes no time to speak of


class OptimizerState(NamedTuple):
    """What an optimizer carries from one update to the next. See `equations/updates.py`."""

    rule: str
    m: Array
    v: Array
    m_total: float = 0.0
    v_total: float = 0.0


class Damping(NamedTuple):
    """What Levenberg–Marquardt carries instead."""

    value: float


@dataclass
class State:
    architecture: Architecture
    parameters: Array
    seed: int
    epochs: int = 0  # trained so far; with the seed, this fixes the order of the next epoch's cases
    optimizer_state: OptimizerState | Damping | None = None
    input_ranges: Array | None = None  # (2, inputs): the least and the greatest in training, for exports in integers

    def note_inputs(self, inputs: Array, epochs: int | None = None) -> None:
        """Widen `input_ranges` to hold these rows or, for a run of few epochs on many, a sample."""
        if epochs is not None:
            inputs = inputs[:: 1 + len(inputs) // (NOTED_ROWS * max(epochs, 1))]
        low, high = np.minimum.reduce(inputs), np.maximum.reduce(inputs)
        if self.input_ranges is not None:
            low, high = np.minimum(low, self.input_ranges[0]), np.maximum(high, self.input_ranges[1])
        self.input_ranges = np.array([low, high], self.architecture.dtype)

    def check(self) -> Array:
        """The parameters, unless a user has left one that is not finite."""
        return finite("net.parameters", self.parameters, self.architecture.dtype)

    def kept_by(self, rule: str) -> OptimizerState | None:
        """The optimizer's state, if this rule left it. Another rule starts afresh."""
        saved = self.optimizer_state
        return saved if isinstance(saved, OptimizerState) and saved.rule == rule else None
