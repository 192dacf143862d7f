"""What the user may choose about a table model, and which kinds of member are trained when they do not.

To add a kind of net, describe it as a `MemberKind` in `net_kinds`.
"""

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netling.core import checks
from netling.core.architecture import Architecture
from netling.core.initializers import starting_parameters
from netling.core.optimizers import Adam, Decay, Muon
from netling.core.plan import Plan
from netling.core.state import State
from netling.errors import NetlingError
from netling.tables.flash_budget import flash_bytes

FOLDS = 5
MANY_ROWS = 100_000  # from here on a single split serves, since more data beats more nets
MANY_CELLS = 10_000_000  # and from here on, where the folds' copies would fill the memory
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
    flash: int | None = None  # the bytes that its C header may take

    def __post_init__(self) -> None:
        if self.hidden is not None:
            sizes = self.hidden if np.iterable(self.hidden) else [self.hidden]
            object.__setattr__(self, "hidden", tuple(sizes))
        shape = Architecture.of([1, *(self.hidden or ()), 1], self.activation)
        if not all(isinstance(each, str) for each in shape.hidden):  # its options are saved, and hold no code
            raise NetlingError("A table model takes an activation by its name. For your own function, use nl.Network.")
        if self.hidden is None and self.activation != "silu":
            raise NetlingError("The activation applies to one plain net. Give its hidden sizes too.")
        checks.settle(self, flash=checks.optional(flash_bytes))
        if self.flash and self.hidden is not None:
            raise NetlingError("A flash budget chooses the hidden sizes. Leave out one of the two.")
        count = checks.optional(checks.count)
        checks.settle(self, epochs=count, threads=count, time_limit=checks.optional(checks.positive))

    def plain_kind(self) -> MemberKind:
        assert self.hidden is not None
        return MemberKind(tuple(self.hidden), self.activation, epochs=100, steps=4000, decay=0.01)


@dataclass(frozen=True)
class MemberKind:
    """The features, shape and training that the nets of one ensemble share."""

    hidden: tuple[int, ...]
    activation: str
    even_bins: int = 0  # the most ramps for each number, across equal shares of the rows
    thresholds: int = 0  # and at most so many more where the target jumps
    ramp_height: float = 0.5
    whitened: bool = False
    first_gain: float = 1.0
    muon: bool = False  # or else Adam
    rate: float = 0.01
    decay: float = 0.05
    epochs: int = 48
    steps: int = 1000  # updates at the least, which small tables reach by more epochs
    least_batch: int = 16

    def start(self, architecture: Architecture, seed: int) -> State:
        """Small first and last weights: a feature then counts only once it has earned that, which overfits less."""
        parameters = starting_parameters(architecture, None, [seed])[0]
        weights = architecture.split(parameters)[0]
        weights[0][:] *= self.first_gain
        weights[-1][:] *= 0.1
        return State(architecture, parameters, seed)

    def plan(self, rows: int, epochs: int | None = None) -> Plan:
        batch = max(self.least_batch, min(rows // 100 * 16, 128 if rows < MANY_ROWS else 256))
        usual = round(self.epochs * min(1, AMPLE_ROWS / rows) ** 0.5)
        epochs = epochs or max(usual, min(self.epochs // 3, 10), self.steps // math.ceil(rows / batch))
        # Muon's steps never shrink by themselves, and whole ones in the last layer would shake the answers' scale.
        rates = (*[self.rate] * len(self.hidden), self.rate / 5)
        optimizer = Muon(rates) if self.muon else Adam(self.rate, beta2=0.95)
        return Plan(optimizer, epochs, batch, weight_decay=self.decay, schedule=Decay(warmup=0.05))


class Detail(enum.Enum):
    """How much a table has to teach, by what shallow trees made of it. The value is the updates that it is worth."""

    COARSE = 250  # they soon had nothing more to learn
    FINE = 1000  # they were still gaining in the end
    EXACT = 2000  # there is hardly any noise


def net_kinds(rows: int, outputs: int, detail: Detail) -> list[MemberKind]:
    """A smooth kind, and one that can draw steps."""
    rich = detail != Detail.COARSE
    ample = rows * min(outputs, 10) >= 4 * AMPLE_ROWS  # enough to fill wider layers
    smooth = MemberKind(
        (128, 128) if ample else (64, 64),
        "silu",
        even_bins=3,
        whitened=True,
        first_gain=0.3,
        rate=0.02,
        epochs=18,
        steps=400,
        least_batch=32,
    )
    width = 64 if ample else 32
    least_batch = int(np.clip(rows // 1000, 256, 1024)) if ample else 64  # orthogonalizing takes at most half a step
    stepped = MemberKind(
        (width,) * (3 if rich else 2),
        "silu",
        even_bins=48,
        thresholds=16,
        ramp_height=0.35,
        first_gain=0.3,
        muon=True,
        rate=0.05 if rows < MANY_ROWS else 0.03,
        decay=0.08 if rich else 0.2,
        epochs=24 if rich else 10,
        steps=detail.value,
        least_batch=least_batch,
    )
    return [smooth, stepped]
