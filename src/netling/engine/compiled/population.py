"""The Python side of the many-nets kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Architecture, Array, Array64
from netling.core.cases import Cases
from netling.core.plan import Plan
from netling.core.threads import Poll, carry_on
from netling.engine.backends import work_per_row
from netling.engine.compiled.setup import new_rows, new_updater
from netling.engine.compiled.threads import WORK_PER_STEP, WORTH_POLLING, run_kernel
from netling.engine.epochs import IN_ORDER
from netling.engine.kernels import many_nets
from netling.engine.kernels.workspace import Lanes, new_workspace
from netling.engine.simd.compiling import prepare
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import aligned_zeros

BLOCK = 64  # rows taken through the nets at a time


class LaneTraining:
    """Behind `lanes.Population`, whose results, with the starting parameters, and variations it takes by name."""

    def __init__(
        self,
        architecture: Architecture,
        cases: Cases,
        plan: Plan,
        seeds: NDArray[np.int64],
        results: dict[str, Any],
        variations: dict[str, Any],
    ) -> None:
        count = architecture.parameter_count
        rows = new_rows(cases, plan)
        self._epochs = plan.epochs
        self._vectors = aligned_zeros(3, count)  # w, m and v
        gradient = aligned_zeros(count)
        self._halt = np.zeros(1, np.int64)
        own = {
            name: np.ascontiguousarray(values, np.int64 if name == "sets" else np.float32)
            for name, values in variations.items()
            if values is not None
        }
        room = {name: np.zeros(count, np.float32) for name in own.keys() & {"rates", "decays", "free"}}
        self._updater = new_updater(architecture, plan, len(cases), self._vectors, gradient, LANES, **room)
        self._work = (work_per_row(architecture) + WORK_PER_STEP / LANES / rows.batch_size) * len(cases)
        self._work *= (plan.epochs + 1) * max(len(seeds), LANES)
        capacity = min(rows.batch_size, BLOCK)
        self._fields: dict[str, Any] = {
            **results,
            **own,
            "count": len(seeds),
            "seeds": np.ascontiguousarray(seeds, np.int64),
            "rows": rows,
            "last_epoch": plan.epochs,
            "margin": plan.margin or 0,
            "mean": architecture.reduction == "mean",
            "dropout": architecture.dropout,
            "updater": self._updater,
            "net": new_workspace(architecture, capacity, Lanes.NETS, parameters=self._vectors[0], gradient=gradient),
            "previous": aligned_zeros(count),
            "orders": None if rows.drawing == IN_ORDER else np.zeros((LANES, len(cases)), np.int64),
            "picks": aligned_zeros(2).view(np.int64),
            "occupants": np.full(LANES, many_nets.VACANT, np.int64),
            "entered": np.zeros(LANES, np.int64),
            "halt": self._halt,
        }

    def run(self, poll: Poll = carry_on, until_first: bool = False) -> None:
        prepare(many_nets.run)
        job = many_nets.ManyNets(**self._fields, until_first=until_first)
        several_sets = any(rows and rows.in_lanes for rows in (self._fields["rows"], self._fields.get("test")))
        job.varied = bool(several_sets or job.rules or job.rates or job.decays or job.free)
        if job.varied:
            prepare(many_nets.vary)
        if job.points:
            prepare(many_nets.record)
        if job.dropout:
            prepare(many_nets.draw_keys)
        run_kernel(
            lambda _: many_nets.run(job), 1, lambda: self._halt.fill(1), poll if self._work > WORTH_POLLING else None
        )

    def keep(
        self,
        epochs: Sequence[int],
        test: Cases | None,
        curves: Array64 | None,
        test_curves: Array64 | None,
        snapshots: Array | None,
        losses: Array64 | None = None,
    ) -> None:
        self._fields |= {
            "points": len(epochs),
            "point_epochs": np.array([*epochs, self._epochs + 1], np.int64),
            "next_point": self._epochs + 1,
            "taken": np.zeros(LANES, np.int64),
            "test": None if test_curves is None or test is None else new_rows(test),
            "curves": curves,
            "test_curves": test_curves,
            "snapshots": snapshots,
            "losses": losses,
        }

    def first_state(self) -> tuple[Array, Array, float, float]:
        """The rule's m, v and totals in the first lane."""
        m, v = self._vectors[1:, :, 0].copy()
        return m, v, self._updater.m_total[0], self._updater.v_total[0]
