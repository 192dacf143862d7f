"""Everything about a net that training changes, and that a saved file must hold to carry on."""

from dataclasses import dataclass
from typing import NamedTuple

from netling.core.architecture import Architecture, Array
from netling.core.cases import finite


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

    def check(self) -> Array:
        """The parameters, unless a user has left one that is not finite."""
        return finite("net.parameters", self.parameters, self.architecture.dtype)

    def kept_by(self, rule: str) -> OptimizerState | None:
        """The optimizer's state, if this rule left it. Another rule starts afresh."""
        saved = self.optimizer_state
        return saved if isinstance(saved, OptimizerState) and saved.rule == rule else None
