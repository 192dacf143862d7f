"""Many nets of one shape at once, a net in each SIMD lane. Only the compiled back end does this."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Architecture, Array
from netling.core.cases import Cases
from netling.core.history import Outcome
from netling.core.optimizers import LevenbergMarquardt
from netling.core.plan import Plan
from netling.core.state import OptimizerState
from netling.core.threads import Poll, carry_on
from netling.engine.backends import is_compiled

MOST_PARAMETERS = 300  # beyond these a net fills the vectors well on its own
MOST_ROWS = 4096


def fits_lanes(architecture: Architecture, plan: Plan, rows: int) -> bool:
    """Decided by shapes alone, so that a net meets the same engine in a small sweep and in a large one."""
    small = architecture.parameter_count <= MOST_PARAMETERS and rows <= MOST_ROWS
    return small and is_compiled(architecture) and not isinstance(plan.optimizer, LevenbergMarquardt)


class Results(NamedTuple):
    """A row for each net."""

    outcomes: NDArray[np.int64]  # each an `Outcome.code`; that of STOPPED for a net that did not finish
    epochs: NDArray[np.int64]
    errors: NDArray[np.float64]  # at the final weights
    parameters: Array

    @classmethod
    def blank(cls, starts: Array) -> "Results":
        count = len(starts)
        return cls(
            np.full(count, Outcome.STOPPED.code, np.int64),
            np.zeros(count, np.int64),
            np.full(count, np.nan),
            starts.copy(),
        )


class Population:
    """Nets of one shape and one plan, for which `fits_lanes` holds. Each has its own start and seed."""

    def __init__(
        self, architecture: Architecture, cases: Cases, plan: Plan, starts: Array, seeds: NDArray[np.int64]
    ) -> None:
        from netling.engine.compiled.population import LaneTraining

        self.results = Results.blank(starts)
        plan.tie(architecture, self.results.parameters)
        self._training = LaneTraining(architecture, cases, plan, seeds, self.results._asdict())

    def run(self, poll: Poll = carry_on, until_first: bool = False) -> Results:
        """Train them all or, `until_first`, up to the epoch in which the first is solved."""
        self._training.run(poll, until_first)
        return self.results

    def record(self, snapshot_epochs: Sequence[int]) -> tuple[NDArray[np.float64], dict[int, Array], OptimizerState]:
        """Run a population of one net, and give its curve, its snapshots and its optimizer's state."""
        return self._training.record(snapshot_epochs)
