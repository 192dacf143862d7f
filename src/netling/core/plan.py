"""How a net is to be trained: the options that `Network.train` and `sweep` share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from netling.core import checks
from netling.core.architecture import Architecture, Array
from netling.core.cases import as_numbers
from netling.core.optimizers import BayesianRegularization, Decay, LevenbergMarquardt, Optimizer, rate_of
from netling.errors import NetlingError

MAX_EPOCHS = 100_000_000
MAX_LEVENBERG_PARAMETERS = 5_000


@dataclass(frozen=True)
class Plan:
    optimizer: Optimizer
    epochs: int = 1000
    batch_size: int | None = None
    balanced: bool = False
    margin: float | None = None
    weight_decay: float = 0.0
    schedule: Decay | None = None
    fixed: ArrayLike | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.optimizer, Optimizer):
            raise NetlingError(
                f"optimizer must be such as nl.Adam(0.01) or nl.GradientDescent(1.0); found {self.optimizer!r}."
            )
        checks.settle(
            self,
            epochs=lambda name, epochs: checks.whole(name, epochs, 0, MAX_EPOCHS),
            batch_size=checks.optional(checks.count),
            balanced=checks.flag,
            margin=checks.optional(checks.positive),
            weight_decay=checks.not_negative,
        )
        if not isinstance(self.schedule, Decay | None):
            raise NetlingError(f"schedule must be such as nl.Decay(), or None; found {self.schedule!r}.")
        if self.schedule and rate_of(self.optimizer) is None:
            raise NetlingError(f"{type(self.optimizer).__name__} has no rate to lower. Leave out the schedule.")

    def check(self, architecture: Architecture, rows: int) -> None:
        """Refuse what this plan cannot do with such a net and so many rows."""
        self.free(architecture)
        if not isinstance(self.optimizer, LevenbergMarquardt):
            return
        if self.weight_decay and isinstance(self.optimizer, BayesianRegularization):
            raise NetlingError("BayesianRegularization finds the weight decay itself. Leave out weight_decay.")
        if architecture.loss != "squared":
            raise NetlingError('LevenbergMarquardt fits least squares. Use loss="squared", or nl.Rprop().')
        if self.balanced or self.rows_per_batch(rows) < rows:
            raise NetlingError("LevenbergMarquardt takes all rows at once. Leave out batch_size and balanced.")
        if architecture.parameter_count > MAX_LEVENBERG_PARAMETERS:
            raise NetlingError(
                f"LevenbergMarquardt handles up to {MAX_LEVENBERG_PARAMETERS:,} parameters, and this net has "
                f"{architecture.parameter_count:,}. Use a smaller net, or nl.Adam."
            )

    def rows_per_batch(self, rows: int) -> int:
        return min(self.batch_size or rows, rows)

    def steps(self, rows: int) -> int:
        """How many updates all the epochs make."""
        return self.epochs * -(-rows // self.rows_per_batch(rows))

    def free(self, architecture: Architecture) -> Array | None:
        """1 for each parameter that may change and 0 for the others, or None if all may."""
        if self.fixed is None:
            return None
        fixed = as_numbers("fixed", self.fixed)
        if fixed.shape != (architecture.parameter_count,) or not np.isin(fixed, (0, 1)).all():
            raise NetlingError(
                f"fixed needs True or False for each parameter, shape ({architecture.parameter_count},); found "
                f"{fixed.dtype} of shape {fixed.shape}. net.split(fixed) gives views of it layer by layer."
            )
        return np.asarray(fixed == 0, np.float32)

    def decays(self, architecture: Architecture) -> Array | None:
        """Each parameter's weight decay, or None if there is none. Biases do not decay."""
        return architecture.is_weight() * np.float32(self.weight_decay) if self.weight_decay else None
