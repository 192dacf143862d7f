"""The Python side of the one-net kernel: plans its memory and threads, and calls it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from netling.architecture import Architecture, Array
from netling.cases import Cases
from netling.engine import cpu, one_net
from netling.engine.batches import IN_ORDER, Rows
from netling.engine.compiling import prepare
from netling.engine.cpu import LANES
from netling.engine.one_net import DIVERGED, Job, Progress, Task
from netling.engine.pointers import aligned_zeros, whole_vectors
from netling.engine.records import side_by_side
from netling.engine.setup import new_rows, new_updater
from netling.engine.threads import WORK_PER_STEP, WORTH_A_THREAD, WORTH_WATCHING, run_kernel
from netling.engine.updating import Updater
from netling.engine.workspace import block_size, new_workspace, work_per_row
from netling.learner import Learner, Memory
from netling.plan import Plan

MAX_SHARDS = 32
WORTH_A_SHARD = 100_000  # multiply-adds of the forward pass; below this, handing over costs more than it saves


def _shards(architecture: Architecture, rows: int) -> int:
    """Into how many parts to cut a batch. Each adds a gradient to sum, so more than two need many rows."""
    count = architecture.parameter_count
    most = min(max(2, rows // 128), rows // 16, rows * work_per_row(architecture) // WORTH_A_SHARD, 2**28 // count)
    return 1 << (min(max(most, 1), MAX_SHARDS).bit_length() - 1)


class _Crew:
    """The memory and threads for passes of one net over one set of rows."""

    def __init__(self, architecture: Architecture, rows: Rows, parameters: Array, threads: int | None) -> None:
        self.shards = _shards(architecture, rows.batch_size)
        self.threads = min(threads or cpu.cores(), self.shards)
        self.gradients = aligned_zeros(self.shards, len(parameters))
        self.progress = Progress()
        self._work = work_per_row(architecture) * rows.count
        self._updates = (architecture.parameter_count * 8 + WORK_PER_STEP) * rows.count // rows.batch_size
        self._flags = aligned_zeros(2).view(np.int64)
        capacity = min(block_size(architecture), whole_vectors(-(-rows.batch_size // self.shards)))
        workspaces = [new_workspace(architecture, capacity, parameters=parameters) for _ in range(self.threads)]
        self._fields = {
            "rows": rows,
            "progress": self.progress,
            "shards": self.shards,
            "tasks": side_by_side([Task()] * self.shards),
            "workspaces": side_by_side(workspaces),
            "halt": self._flags[0],
            "closed": self._flags[1],
        }

    def job(self, **fields: Any) -> Job:
        return Job(**self._fields, **fields)

    def run(self, job: Job, kind: int, epochs: int = 1, watch: Callable[[], None] = lambda: None) -> None:
        prepare(one_net.run)
        work = epochs * (self._work + self._updates)
        job.threads = self.threads if work > WORTH_A_THREAD else 1
        self._flags[:] = 0
        run_kernel(
            lambda thread: one_net.run(job, thread, kind),
            job.threads,
            halt=lambda: self._flags.fill(1),  # closed too, in case the leader never starts
            watch=watch if work > WORTH_WATCHING else None,
        )


def measure(
    architecture: Architecture, parameters: Array, cases: Cases, gradient: bool, threads: int | None = None
) -> tuple[float, float, Array]:
    """The error on a whole set, its largest miss and, if asked for, its gradient; otherwise that is empty."""
    count = len(parameters)
    padded = aligned_zeros(whole_vectors(count))
    padded.reshape(-1)[:count] = parameters
    crew = _Crew(architecture, new_rows(cases), padded, threads)
    job = crew.job(updater=Updater(size=len(padded), gradients=crew.gradients))
    crew.run(job, one_net.LEARN if gradient else one_net.MEASURE)
    scale = 1 / len(cases) if architecture.reduction == "mean" else 1
    summed = np.empty(0, np.float32)
    if gradient:
        with np.errstate(all="ignore"):
            summed = crew.gradients.reshape(crew.shards, -1)[:, :count].sum(axis=0) * np.float32(scale)
    return crew.progress.error * scale, crew.progress.miss, summed


class _Checkpoint(NamedTuple):
    epoch: int
    step: int
    state: Array
    totals: tuple[float, float]


class Trainer:
    """Carries out a plan on a learner, in as many calls of `advance` as the caller likes."""

    def __init__(
        self, learner: Learner, cases: Cases, plan: Plan, validation: Cases | None = None, threads: int | None = None
    ) -> None:
        architecture, count = learner.architecture, len(learner.parameters)
        self._learner, self._rule = learner, plan.rule_name
        self._state = aligned_zeros(3, whole_vectors(count))
        self._w, self._m, self._v = self._state.reshape(3, -1)[:, :count]
        rows = new_rows(cases, plan)
        self._crew = _Crew(architecture, rows, self._state[0], threads)
        self._updater = new_updater(architecture, plan, len(cases), self._state, self._crew.gradients)
        if learner.memory and learner.memory.rule == self._rule:
            self._m[:], self._v[:] = learner.memory.m, learner.memory.v
            self._set_totals(learner.memory.m_total, learner.memory.v_total)
        self._checkpoints: list[_Checkpoint] = []
        self.progress = self._crew.progress
        self.losses, self.validation_losses = np.empty((2, plan.epochs))
        self._job = self._crew.job(
            validation=new_rows(validation) if validation else None,
            validating=validation is not None,
            order=None if rows.drawing == IN_ORDER else np.zeros(len(cases), np.int64),
            seed=learner.seed,
            earlier_epochs=learner.epochs,
            margin=plan.margin or 0,
            mean=architecture.reduction == "mean",
            final_epoch=plan.epochs,
            last_step=-1,
            losses=self.losses,
            validation_losses=self.validation_losses,
            updater=self._updater,
        )
        self._validation_share = len(validation) // len(cases) if validation else 0

    def advance(self, last_epoch: int, watch: Callable[[], None] = lambda: None) -> int:
        """Train up to an epoch of the plan, and say how that ended. The learner is usable whatever happens."""
        now = self.progress
        self._w[:] = self._learner.parameters
        self._checkpoints[:-1] = []
        self._checkpoints.append(_Checkpoint(now.epoch, now.step, self._state.copy(), self._totals()))
        self._job.last_epoch = last_epoch
        try:
            self._run(watch)
            if now.outcome != DIVERGED and np.isfinite(self._state).all():
                return now.outcome
            self._retreat(now.step - 1, watch)
            return DIVERGED
        finally:
            if not np.isfinite(self._state).all():
                self._restore(self._checkpoints[0])
            self._learner.parameters[:] = self._w
            self._learner.memory = Memory(self._rule, self._m, self._v, *self._totals())
            self._learner.epochs = self._job.earlier_epochs + now.epoch

    def _run(self, watch: Callable[[], None]) -> None:
        epochs = (self._job.last_epoch - self.progress.epoch) * (1 + self._validation_share)
        self._crew.run(self._job, one_net.TRAIN, max(epochs, 1), watch)

    def _retreat(self, step: int, watch: Callable[[], None]) -> None:
        """Go back to an earlier step by training up to it again, which spares a copy at every step."""
        start = self._checkpoints[-1 if self._checkpoints[-1].step <= step else 0]
        self._restore(start)
        if step > start.step:
            self._job.last_step = step
            self._run(watch)

    def _restore(self, checkpoint: _Checkpoint) -> None:
        self.progress.epoch, self.progress.step, self._state[:], totals = checkpoint
        self._set_totals(*totals)

    def _totals(self) -> tuple[float, float]:
        return self._updater.m_total[0], self._updater.v_total[0]

    def _set_totals(self, m_total: float, v_total: float) -> None:
        self._updater.m_total, self._updater.v_total = (m_total,) * LANES, (v_total,) * LANES
