"""The Python side of the one-net kernel: plans its memory and threads, and calls it."""

from typing import Any

import numpy as np

from netling.core.architecture import Architecture, Array, Array64
from netling.core.cases import Cases
from netling.core.plan import Plan
from netling.core.threads import Poll, carry_on
from netling.engine.backends import work_per_row
from netling.engine.compiled.division import Division, by_rows, for_training, is_sparse
from netling.engine.compiled.setup import new_factors, new_orthogonalizer, new_rows, new_updater
from netling.engine.compiled.threads import WORK_PER_STEP, WORTH_A_THREAD, WORTH_POLLING, run_kernel
from netling.engine.epochs import IN_ORDER
from netling.engine.kernels import conjunctions, one_net
from netling.engine.kernels.batches import Rows
from netling.engine.kernels.one_net import OneNet, Progress, Task
from netling.engine.kernels.orthogonal import orthogonalize
from netling.engine.kernels.trees import grow
from netling.engine.kernels.updating import Updater, apply_with_layer_rates
from netling.engine.kernels.workspace import NOTHING, block_size, new_workspace
from netling.engine.simd.compiling import prepare
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import aligned_zeros, whole_vectors
from netling.engine.simd.records import side_by_side
from netling.engine.simd.sparse import MOST_COLUMNS


class _Passes:
    """The memory and threads for passes of one net over one set of rows."""

    def __init__(self, architecture: Architecture, rows: Rows, parameters: Array, division: Division) -> None:
        self.shards, self.threads, by_units, sparse = division
        self.gradients = aligned_zeros(1 if by_units else self.shards, len(parameters))
        tasks = max(self.shards, self.threads)
        self.progress = Progress()
        self._work = work_per_row(architecture) * rows.count
        self._updates = (architecture.parameter_count * 8 + WORK_PER_STEP) * rows.count // rows.batch_size
        self._flags = aligned_zeros(2).view(np.int64)
        capacity = min(block_size(architecture), whole_vectors(-(-rows.batch_size // self.shards)))
        capacity = min(capacity, MOST_COLUMNS // LANES) if sparse else capacity
        workspaces = [
            new_workspace(architecture, capacity, sparse=sparse, parameters=parameters) for _ in range(self.threads)
        ]
        self.workspaces = side_by_side(workspaces)
        self._fields = {
            "rows": rows,
            "progress": self.progress,
            "shards": self.shards,
            "tasks": side_by_side([Task()] * tasks),
            "task_count": tasks,
            "workspaces": self.workspaces,
            "halt": self._flags[0],
            "closed": self._flags[1],
        }

    def job(self, **fields: Any) -> OneNet:
        return OneNet(**self._fields, **fields)

    def run(self, job: OneNet, kind: int, epochs: int = 1, poll: Poll = carry_on) -> None:
        prepare(one_net.run)
        work = epochs * (self._work + self._updates)
        job.threads = self.threads if work > WORTH_A_THREAD else 1
        self._flags.fill(0)
        run_kernel(
            lambda thread: one_net.run(job, thread, kind),
            job.threads,
            halt=lambda: self._flags.fill(1),  # closed too, in case the leader never starts
            poll=poll if work > WORTH_POLLING else None,
        )


def compile_training(for_tables: bool) -> None:
    prepare(
        one_net.run, *((grow, conjunctions.in_float32, orthogonalize, apply_with_layer_rates) if for_tables else ())
    )


def measure(
    architecture: Architecture, parameters: Array, cases: Cases, gradient: bool, threads: int | None
) -> tuple[float, float, Array]:
    count = len(parameters)
    padded = aligned_zeros(whole_vectors(count))
    padded.reshape(-1)[:count] = parameters
    passes = _Passes(architecture, new_rows(cases), padded, by_rows(architecture, len(cases), threads))
    job = passes.job(updater=Updater(size=len(padded), gradients=passes.gradients))
    passes.run(job, one_net.LEARN if gradient else one_net.MEASURE)
    summed = np.empty(0, np.float32)
    if gradient:
        with np.errstate(all="ignore"):
            summed = passes.gradients.reshape(passes.shards, -1)[:, :count].sum(axis=0)
    return passes.progress.error, passes.progress.miss, summed


class Training:
    def __init__(
        self,
        architecture: Architecture,
        cases: Cases,
        plan: Plan,
        validation: Cases | None,
        threads: int | None,
        **job: Any,
    ) -> None:
        count = architecture.parameter_count
        padded = aligned_zeros(3, whole_vectors(count))
        self.vectors = padded.reshape(3, -1)[:, :count]  # w, m and v
        rows = new_rows(cases, plan)
        division = for_training(architecture, cases, rows.batch_size, threads)
        self._architecture, self._rows, self._sparse = architecture, rows, division.sparse
        self._passes = _Passes(architecture, rows, padded[0], division)
        self._updater = new_updater(architecture, plan, len(cases), padded, self._passes.gradients, width=1)
        self._m_total, self._v_total = self._updater.m_total, self._updater.v_total
        self.progress = self._passes.progress
        orthogonalizer = new_orthogonalizer(architecture, plan)
        factors = None
        if division.by_units:
            needs_all = self._updater.needs_length or self._updater.tied or orthogonalizer is not None
            factors = new_factors(architecture, rows.batch_size, division.threads, updating=not needs_all)
        self._job = self._passes.job(
            by_units=division.by_units,
            factors=factors,
            validation=new_rows(validation) if validation else None,
            order=None if rows.drawing == IN_ORDER else np.zeros(len(cases), np.int64),
            updater=self._updater,
            orthogonal=orthogonalizer is not None,
            orthogonalizer=orthogonalizer,
            **job,
        )
        self._validation_share = len(validation) // len(cases) if validation else 0

    def suits(self, cases: Cases) -> bool:
        rows = self._rows
        return len(cases) == rows.count and is_sparse(self._architecture, cases, rows.batch_size) == self._sparse

    def restart(self, seed: int, earlier_epochs: int, losses: Array64, new_cases: bool) -> None:
        self._job.fill(seed=seed, earlier_epochs=earlier_epochs, losses=losses)
        self.progress.epoch = self.progress.step = 0
        if new_cases:
            for net in self._passes.workspaces:
                net.held_first = NOTHING

    def run(self, last_epoch: int, last_step: int, poll: Poll) -> int:
        self._job.last_epoch, self._job.last_step = last_epoch, last_step
        epochs = (last_epoch - self.progress.epoch) * (1 + self._validation_share)
        self._passes.run(self._job, one_net.TRAIN, max(epochs, 1), poll)
        return self.progress.outcome

    @property
    def totals(self) -> tuple[float, float]:
        return self._m_total[0], self._v_total[0]

    @totals.setter
    def totals(self, totals: tuple[float, float]) -> None:
        if totals != self.totals:
            self._updater.m_total, self._updater.v_total = (totals[0],) * LANES, (totals[1],) * LANES
