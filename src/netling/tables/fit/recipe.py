"""What the user may choose about a table model, and which kinds of member are trained when they do not.

To add a kind of member, describe it as a `MemberKind` at the end of this file and list it in `KINDS`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netling.core import checks
from netling.core.architecture import Architecture
from netling.core.initializers import starting_parameters
from netling.core.optimizers import Adam, Decay
from netling.core.plan import Plan
from netling.core.state import State
from netling.errors import NetlingError

FOLDS = 5
MANY_ROWS = 100_000  # from here on a single split serves, since more data beats more nets
LEAST_SHARE = 0.03  # a part of the model with less of the answer is not worth its time in predictions
AMPLE_ROWS = 10_000  # beyond these, epochs fall with the square root of the rows


@dataclass(frozen=True)
class Recipe:
    hidden: Sequence[int] | None = None  # one plain net of these hidden sizes, in place of the ensemble
    activation: str = "silu"  # of that net
    epochs: int | None = None
    time_limit: float | None = None
    seed: int = 0
    threads: int | None = None
    class_weight: str | dict[Any, float] | None = None

    def __post_init__(self) -> None:
        if self.hidden is not None:
            sizes = self.hidden if np.iterable(self.hidden) else [self.hidden]
            object.__setattr__(self, "hidden", tuple(sizes))
        shape = Architecture.of([1, *(self.hidden or ()), 1], self.activation)
        if not all(isinstance(each, str) for each in shape.hidden):  # its options are saved, and hold no code
            raise NetlingError("A table model takes an activation by its name. For your own function, use nl.Network.")
        if self.hidden is None and self.activation != "silu":
            raise NetlingError("The activation applies to one plain net. Give its hidden sizes too.")
        count = checks.optional(checks.count)
        checks.settle(self, epochs=count, threads=count, time_limit=checks.optional(checks.positive))

    def kinds(self, rows: int) -> list["MemberKind"]:
        if self.hidden is not None:
            return [MemberKind(tuple(self.hidden), self.activation, epochs=100, steps=4000, decay=0.01)]
        return [kind for kind in KINDS if rows < kind.row_limit]


@dataclass(frozen=True)
class MemberKind:
    """The features, shape and training that the nets of one ensemble share."""

    hidden: tuple[int, ...]
    activation: str
    even_bins: int = 0  # ramps for each number, across equal shares of the rows
    thresholds: int = 0  # and at most so many more where the target jumps
    first_gain: float = 1.0
    rate: float = 0.01
    decay: float = 0.05
    epochs: int = 48
    steps: int = 1000  # updates at the least, which small tables reach by more epochs
    row_limit: float = math.inf  # tables of so many rows or more do without this kind

    def ramps(self, most: float) -> tuple[int, int]:
        """The even bins and the thresholds, cut in proportion to at most so many together."""
        share = min(1, most / max(self.even_bins + self.thresholds, 1))
        return int(self.even_bins * share), int(self.thresholds * share)

    def start(self, architecture: Architecture, seed: int) -> State:
        """Small first and last weights: a feature then counts only once it has earned that, which overfits less."""
        parameters = starting_parameters(architecture, None, [seed])[0]
        weights = architecture.split(parameters)[0]
        weights[0][:] *= self.first_gain
        weights[-1][:] *= 0.1
        return State(architecture, parameters, seed)

    def plan(self, rows: int, epochs: int | None = None) -> Plan:
        batch = min(max(16, rows // 100 * 16), 128 if rows < MANY_ROWS else 256)
        usual = round(self.epochs * min(1, AMPLE_ROWS / rows) ** 0.5)
        epochs = epochs or max(usual, 10, self.steps // math.ceil(rows / batch))
        return Plan(Adam(self.rate, beta2=0.95), epochs, batch, weight_decay=self.decay, schedule=Decay(warmup=0.05))


# Trees win where the target jumps, and plain nets where it is smooth. Held-out rows weigh the three.
STEPPED = MemberKind((64, 64), "relu", even_bins=48, thresholds=16, first_gain=0.3, decay=0.1, epochs=40, steps=2500)
SMOOTH = MemberKind((128, 128), "silu", even_bins=3, first_gain=0.3, rate=0.02, epochs=32, steps=600)
DEEP = MemberKind(
    (96, 64, 64), "silu", even_bins=12, first_gain=0.3, rate=0.02, epochs=40, steps=2000, row_limit=MANY_ROWS
)
KINDS = (SMOOTH, STEPPED, DEEP)  # the most useful first, as a time limit may end the list early
