"""The Python side of the many-nets kernel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Architecture, Array
from netling.core.cases import Cases
from netling.core.optimizers import LevenbergMarquardt
from netling.core.plan import Plan
from netling.core.state import OptimizerState
from netling.core.threads import Poll, carry_on
from netling.engine.kernels import many_nets
from netling.engine.kernels.batches import IN_ORDER
from netling.engine.kernels.one_net import STOPPED
from netling.engine.kernels.workspace import Lanes, new_workspace, work_per_row
from netling.engine.setup import new_rows, new_updater
from netling.engine.simd.compiling import prepare
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import aligned_zeros
from netling.engine.threads import WORK_PER_STEP, WORTH_POLLING, run_kernel

MOST_PARAMETERS = 300  # beyond these a net fills the vectors well on its own
MOST_ROWS = 4096
BLOCK = 64  # rows taken through the nets at a time


def fits_lanes(architecture: Architecture, plan: Plan, rows: int) -> bool:
    """Decided by shapes alone, so that a net meets the same engine in a small sweep and in a large one."""
    small = architecture.parameter_count <= MOST_PARAMETERS and rows <= MOST_ROWS
    return small and not isinstance(plan.optimizer, LevenbergMarquardt)


class Results(NamedTuple):
    """A row for each net."""

    outcomes: NDArray[np.int64]  # each an `Outcome.code`; that of STOPPED for a net that did not finish
    epochs: NDArray[np.int64]
    errors: NDArray[np.float64]  # at the final weights
    parameters: Array

    @classmethod
    def blank(cls, starts: Array) -> "Results":
        count = len(starts)
        return cls(np.full(count, STOPPED, np.int64), np.zeros(count, np.int64), np.full(count, np.nan), starts.copy())


class Population:
    """Nets of one shape and one plan, each with its own start and seed."""

    def __init__(
        self, architecture: Architecture, cases: Cases, plan: Plan, starts: Array, seeds: NDArray[np.int64]
    ) -> None:
        count = architecture.parameter_count
        rows = new_rows(cases, plan)
        self._plan = plan
        self.results = Results.blank(starts)
        self._vectors = aligned_zeros(3, count)  # w, m and v
        gradient = aligned_zeros(count)
        self._halt = np.zeros(1, np.int64)
        self._updater = new_updater(architecture, plan, len(cases), self._vectors, gradient)
        self._work = (work_per_row(architecture) + WORK_PER_STEP / LANES / rows.batch_size) * len(cases)
        self._work *= (plan.epochs + 1) * max(len(starts), LANES)
        capacity = min(rows.batch_size, BLOCK)
        self._fields: dict[str, Any] = {
            **self.results._asdict(),
            "count": len(starts),
            "seeds": np.ascontiguousarray(seeds, np.int64),
            "rows": rows,
            "last_epoch": plan.epochs,
            "margin": plan.margin or 0,
            "mean": architecture.reduction == "mean",
            "updater": self._updater,
            "net": new_workspace(architecture, capacity, Lanes.NETS, parameters=self._vectors[0], gradient=gradient),
            "previous": aligned_zeros(count),
            "orders": None if rows.drawing == IN_ORDER else np.zeros((LANES, len(cases)), np.int64),
            "occupants": np.full(LANES, many_nets.VACANT, np.int64),
            "entered": np.zeros(LANES, np.int64),
            "halt": self._halt,
        }

    def run(self, poll: Poll = carry_on, until_first: bool = False) -> Results:
        """Train them all or, `until_first`, up to the epoch in which the first is solved."""
        prepare(many_nets.run)
        job = many_nets.ManyNets(**self._fields, until_first=until_first)
        run_kernel(
            lambda _: many_nets.run(job), 1, lambda: self._halt.fill(1), poll if self._work > WORTH_POLLING else None
        )
        return self.results

    def record(self, snapshot_epochs: Sequence[int]) -> tuple[NDArray[np.float64], dict[int, Array], OptimizerState]:
        """Run a population of one net, and give its curve, its snapshots and its optimizer's state."""
        wanted = [epoch for epoch in snapshot_epochs if epoch <= self._plan.epochs]
        curve = np.empty(self._plan.epochs + 1)
        snapshots = np.empty((len(wanted) + 1, self._updater.size), np.float32)
        self._fields |= {"curve": curve, "snapshots": snapshots, "snapshot_epochs": np.array([*wanted, -1], np.int64)}
        epochs = int(self.run().epochs[0])
        m, v = self._vectors[1:, :, 0].copy()
        kept = {epoch: row for epoch, row in zip(wanted, snapshots, strict=False) if epoch < epochs}
        totals = self._updater.m_total[0], self._updater.v_total[0]
        return curve[:epochs], kept, OptimizerState(self._plan.optimizer.tag, m, v, *totals)
