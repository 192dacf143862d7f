"""Many nets of one shape at once, a net in each SIMD lane. Only the compiled back end does this."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.console import uninterrupted
from netling.core.architecture import Architecture, Array, Array64
from netling.core.cases import Cases
from netling.core.history import Outcome
from netling.core.optimizers import LevenbergMarquardt, Muon
from netling.core.plan import Plan
from netling.core.state import OptimizerState
from netling.core.threads import Poll, carry_on

if TYPE_CHECKING:
    from netling.engine.compiled.population import LaneTraining
from netling.engine.backends import is_compiled

MOST_PARAMETERS = 300  # beyond these a net fills the vectors well on its own
MOST_ROWS = 4096


def fits_lanes(architecture: Architecture, plan: Plan, rows: int) -> bool:
    """Decided by shapes alone, so that a net meets the same engine in a small sweep and in a large one."""
    small = architecture.parameter_count <= MOST_PARAMETERS and rows <= MOST_ROWS
    return small and is_compiled(architecture) and not isinstance(plan.optimizer, LevenbergMarquardt | Muon)


class Results(NamedTuple):
    """A row for each net."""

    outcomes: NDArray[np.int64]  # each an `Outcome.code`; that of STOPPED for a net that did not finish
    epochs: NDArray[np.int64]
    errors: NDArray[np.float64]  # at the final weights
    parameters: Array

    @classmethod
    def blank(cls, starts: Array) -> Results:
        count = len(starts)
        return cls(
            np.full(count, Outcome.STOPPED.code, np.int64),
            np.zeros(count, np.int64),
            np.full(count, np.nan),
            starts.copy(),
        )


class Variations(NamedTuple):
    """What differs between the nets of a population, a row for each. None leaves it as the plan has it."""

    sets: NDArray[np.intp] | None = None  # which of the cases' sets it takes, if they hold several
    rules: NDArray[Any] | None = None  # its rate, beta1, beta2 and epsilon
    rates: NDArray[Any] | None = None  # for each parameter: a factor on that rate,
    decays: NDArray[Any] | None = None  # the weight decay,
    free: NDArray[Any] | None = None  # and whether it may change


class Recording(NamedTuple):
    """Arrays to fill, with a row for each net and in it a point for each of `epochs` that the net reaches."""

    epochs: Sequence[int] = ()
    test: Cases | None = None
    curves: Array64 | None = None  # the error at the weights of that epoch
    test_curves: Array64 | None = None
    snapshots: Array | None = None


@functools.cache
def _lane_training() -> type[LaneTraining]:
    with uninterrupted():
        from netling.engine.compiled.population import LaneTraining
    return LaneTraining


class Population:
    """Nets of one shape and one plan, for which `fits_lanes` holds. Each has its own start and seed."""

    def __init__(
        self,
        architecture: Architecture,
        cases: Cases,
        plan: Plan,
        starts: Array,
        seeds: NDArray[np.int64],
        variations: Variations = Variations(),  # noqa: B008
        recording: Recording = Recording(),  # noqa: B008
    ) -> None:
        self.results = Results.blank(starts)
        plan.tie(architecture, self.results.parameters)
        self._plan = plan
        self._training = _lane_training()(
            architecture, cases, plan, seeds, self.results._asdict(), variations._asdict()
        )
        if len(recording.epochs):
            self._training.keep(*recording)

    def run(self, poll: Poll = carry_on, until_first: bool = False) -> Results:
        """Train them all or, `until_first`, up to the epoch in which the first is solved."""
        self._training.run(poll, until_first)
        return self.results

    def record(self, snapshot_epochs: Sequence[int]) -> tuple[Array64, dict[int, Array], OptimizerState]:
        """Run a population of one net, and give its curve, its snapshots and its optimizer's state."""
        wanted = [epoch for epoch in snapshot_epochs if epoch <= self._plan.epochs]
        snapshots = np.empty((len(wanted), self.results.parameters.shape[1]), np.float32)
        losses = np.empty(self._plan.epochs + 1)
        self._training.keep(*Recording(wanted, snapshots=snapshots), losses=losses)
        epochs = int(self.run().epochs[0])
        kept = {epoch: row for epoch, row in zip(wanted, snapshots, strict=True) if epoch < epochs}
        return losses[:epochs], kept, OptimizerState(self._plan.optimizer.tag, *self._training.first_state())
