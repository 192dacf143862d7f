"""How a net is to be trained: the options that `Network.train` and `sweep` share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netling.core import checks
from netling.core.architecture import Architecture, Array
from netling.core.cases import as_numbers
from netling.core.optimizers import BayesianRegularization, Decay, LevenbergMarquardt, Optimizer, Update, rate_of
from netling.core.words import counted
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
    tied: ArrayLike | None = None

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
        self.layer_rates(architecture)
        if not isinstance(self.optimizer, LevenbergMarquardt):
            return
        if self.weight_decay and isinstance(self.optimizer, BayesianRegularization):
            raise NetlingError("BayesianRegularization finds the weight decay itself. Leave out weight_decay.")
        if architecture.loss != "squared":
            raise NetlingError('LevenbergMarquardt fits least squares. Use loss="squared", or nl.Rprop().')
        if architecture.dropout:
            raise NetlingError("LevenbergMarquardt needs the same error at every try, so no dropout. Use nl.Adam.")
        if self.balanced or self.rows_per_batch(rows) < rows:
            raise NetlingError("LevenbergMarquardt takes all rows at once. Leave out batch_size and balanced.")
        if architecture.parameter_count > MAX_LEVENBERG_PARAMETERS:
            raise NetlingError(
                f"LevenbergMarquardt handles up to {MAX_LEVENBERG_PARAMETERS:,} parameters, and this net has "
                f"{architecture.parameter_count:,}. Use a smaller net, or nl.Adam."
            )

    def update(self) -> Update:
        assert not isinstance(self.optimizer, LevenbergMarquardt), "it has no rule for a single weight"
        return self.optimizer.update()

    def rows_per_batch(self, rows: int) -> int:
        return min(self.batch_size or rows, rows)

    def steps(self, rows: int) -> int:
        """How many updates all the epochs make."""
        return self.epochs * -(-rows // self.rows_per_batch(rows))

    def free(self, architecture: Architecture) -> Array | None:
        """1 for each parameter that a rule may change and 0 for the others, or None if all may.

        Of tied parameters only the leader is free, and its gradient is the sum of theirs.
        """
        free, leaders = self._unfixed(architecture), self.leaders(architecture)
        if leaders is None:
            return free
        leads: Array = (leaders == np.arange(len(leaders))).astype(architecture.dtype)
        return leads if free is None else leads * free

    def _unfixed(self, architecture: Architecture) -> Array | None:
        if self.fixed is None:
            return None
        fixed = as_numbers("fixed", self.fixed)
        if fixed.shape != (architecture.parameter_count,) or not np.isin(fixed, (0, 1)).all():
            raise NetlingError(
                f"fixed needs True or False for each parameter, shape ({architecture.parameter_count},); found "
                f"{fixed.dtype} of shape {fixed.shape}. net.split(fixed) gives views of it layer by layer."
            )
        return np.asarray(fixed == 0, architecture.dtype)

    def leaders(self, architecture: Architecture) -> NDArray[np.intp] | None:
        """For each parameter, the one whose value it has, or None if none are tied.

        A group's leader is its first fixed member or, if it has none, its first.
        """
        if self.tied is None:
            return None
        groups = as_numbers("tied", self.tied)
        # A mask like that of `fixed` would leave the net with two weights.
        whole = groups.dtype != bool and np.isfinite(groups).all() and np.array_equal(groups, np.rint(groups))
        if groups.shape != (architecture.parameter_count,) or not whole:
            raise NetlingError(
                f"tied needs a whole number for each parameter, shape ({architecture.parameter_count},); found "
                f"{groups.dtype} of shape {groups.shape}. Start from np.arange, and edit the views from net.split."
            )
        free = self._unfixed(architecture)
        _, firsts, group = np.unique(groups, return_index=True, return_inverse=True)
        if free is not None:
            order = np.argsort(free, kind="stable")
            firsts = order[np.unique(groups[order], return_index=True)[1]]
        return firsts[group]

    def tie(self, architecture: Architecture, parameters: Array) -> None:
        """Give each group its leader's value, in one parameter vector or in a row of many."""
        if (leaders := self.leaders(architecture)) is not None:
            parameters[...] = parameters[..., leaders]

    def layer_rates(self, architecture: Architecture) -> Array | None:
        """Each parameter's rate, or None if the optimizer has one for all."""
        rates = None if isinstance(self.optimizer, LevenbergMarquardt) else self.optimizer.update().rate
        if not isinstance(rates, tuple):
            return None
        if len(rates) != len(architecture.layers):
            raise NetlingError(
                f"{counted(len(rates), 'rate')} given for {counted(len(architecture.layers), 'layer')} of weights. "
                "Give one number, or one for each."
            )
        return architecture.for_each_parameter(np.array(rates, architecture.dtype))

    def decays(self, architecture: Architecture) -> Array | None:
        """Each parameter's weight decay, or None if there is none. Biases do not decay."""
        return (architecture.is_weight() * self.weight_decay).astype(architecture.dtype) if self.weight_decay else None
