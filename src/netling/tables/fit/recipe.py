"""What the user may choose about a table model, and which nets are trained when they do not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netling.core import checks
from netling.core.architecture import Architecture, Array
from netling.core.initializers import starting_parameters
from netling.core.optimizers import Adam, Decay
from netling.core.plan import Plan
from netling.errors import NetlingError

FOLDS = 5
MANY_ROWS = 100_000  # from here on a single split serves, since more data beats more nets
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
        Architecture.of([1, *(self.hidden or ()), 1], self.activation)
        if self.hidden is None and self.activation != "silu":
            raise NetlingError("The activation applies to one plain net. Give its hidden sizes too.")
        count = checks.optional(checks.count)
        checks.settle(self, epochs=count, threads=count, time_limit=checks.optional(checks.positive))

    def designs(self, rows: int) -> list["Design"]:
        """The most useful first, as a time limit may end the list early."""
        if self.hidden is not None:
            return [Design(tuple(self.hidden), self.activation, epochs=100, steps=4000, decay=0.01)]
        return [SMOOTH, STEPPED] if rows >= MANY_ROWS else [SMOOTH, STEPPED, DEEP]


@dataclass(frozen=True)
class Design:
    """One kind of member."""

    hidden: tuple[int, ...]
    activation: str
    even_bins: int = 0  # ramps for each number, across equal shares of the rows
    thresholds: int = 0  # and at most so many more where the target jumps
    first_gain: float = 1.0
    rate: float = 0.01
    decay: float = 0.05
    epochs: int = 48
    steps: int = 1000  # updates at the least, which small tables reach by more epochs

    def within(self, ramps: float) -> "Design":
        """With at most so many ramps for each number."""
        share = min(1, ramps / max(self.even_bins + self.thresholds, 1))
        return replace(self, even_bins=int(self.even_bins * share), thresholds=int(self.thresholds * share))

    def start(self, architecture: Architecture, seed: int) -> Array:
        """Small first and last weights: a feature then counts only once it has earned that, which overfits less."""
        parameters: Array = starting_parameters(architecture, None, [seed])[0]
        weights = architecture.split(parameters)[0]
        weights[0][:] *= self.first_gain
        weights[-1][:] *= 0.1
        return parameters

    def plan(self, rows: int, epochs: int | None = None) -> Plan:
        batch = min(max(16, rows // 100 * 16), 128 if rows < MANY_ROWS else 256)
        batches = -(-rows // batch)
        epochs = epochs or max(round(self.epochs * min(1, AMPLE_ROWS / rows) ** 0.5), 10, self.steps // batches)
        return Plan(Adam(self.rate, beta2=0.95), epochs, batch, weight_decay=self.decay, schedule=Decay(warmup=0.05))


# Trees win where the target jumps, and plain nets where it is smooth. Held-out rows weigh the three.
STEPPED = Design((64, 64), "relu", even_bins=48, thresholds=16, first_gain=0.3, decay=0.1, epochs=40, steps=2500)
SMOOTH = Design((128, 128), "silu", even_bins=3, first_gain=0.3, rate=0.02, epochs=32, steps=600)
DEEP = Design((96, 64, 64), "silu", even_bins=12, first_gain=0.3, rate=0.02, epochs=40, steps=2000)
