"""The Python side of the one-net kernel: plans its memory and threads, and calls it."""

from typing import Any, NamedTuple

import numpy as np

from netling.core.architecture import Architecture, Array
from netling.core.cases import Cases
from netling.core.history import OUTCOMES, Outcome
from netling.core.plan import Plan
from netling.core.state import OptimizerState, State
from netling.core.threads import Poll, carry_on, cores
from netling.engine.kernels import one_net
from netling.engine.kernels.batches import IN_ORDER, Rows
from netling.engine.kernels.one_net import DIVERGED, Job, Progress, Task
from netling.engine.kernels.updating import Updater
from netling.engine.kernels.workspace import block_size, new_workspace, work_per_row
from netling.engine.setup import new_rows, new_updater
from netling.engine.simd.compiling import prepare
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import aligned_zeros, whole_vectors
from netling.engine.simd.records import side_by_side
from netling.engine.threads import WORK_PER_STEP, WORTH_A_THREAD, WORTH_POLLING, run_kernel

MAX_SHARDS = 32
WORTH_A_SHARD = 100_000  # multiply-adds of the forward pass; below this, handing over costs more than it saves


def _shards(architecture: Architecture, rows: int) -> int:
    """Into how many parts to cut a batch. Each adds a gradient to sum, so more than two need many rows."""
    count = architecture.parameter_count
    most = min(max(2, rows // 128), rows // 16, rows * work_per_row(architecture) // WORTH_A_SHARD, 2**28 // count)
    return 1 << (min(max(most, 1), MAX_SHARDS).bit_length() - 1)


class _Passes:
    """The memory and threads for passes of one net over one set of rows."""

    def __init__(self, architecture: Architecture, rows: Rows, parameters: Array, threads: int | None) -> None:
        self.shards = _shards(architecture, rows.batch_size)
        self.threads = min(threads or cores(), self.shards)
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

    def run(self, job: Job, kind: int, epochs: int = 1, poll: Poll = carry_on) -> None:
        prepare(one_net.run)
        work = epochs * (self._work + self._updates)
        job.threads = self.threads if work > WORTH_A_THREAD else 1
        self._flags[:] = 0
        run_kernel(
            lambda thread: one_net.run(job, thread, kind),
            job.threads,
            halt=lambda: self._flags.fill(1),  # closed too, in case the leader never starts
            poll=poll if work > WORTH_POLLING else None,
        )


def compile_training() -> None:
    """Compile the training kernel now, on this thread, where Ctrl-C can stop it and no clock is running."""
    prepare(one_net.run)


class Measurement(NamedTuple):
    error: float
    miss: float  # the largest |y − t|
    gradient: Array  # empty unless asked for


def measure(
    architecture: Architecture, parameters: Array, cases: Cases, *, gradient: bool = False, threads: int | None = None
) -> Measurement:
    """One pass over a whole set."""
    count = len(parameters)
    padded = aligned_zeros(whole_vectors(count))
    padded.reshape(-1)[:count] = parameters
    passes = _Passes(architecture, new_rows(cases), padded, threads)
    job = passes.job(updater=Updater(size=len(padded), gradients=passes.gradients))
    passes.run(job, one_net.LEARN if gradient else one_net.MEASURE)
    scale = 1 / len(cases) if architecture.reduction == "mean" else 1
    summed = np.empty(0, np.float32)
    if gradient:
        with np.errstate(all="ignore"):
            summed = passes.gradients.reshape(passes.shards, -1)[:, :count].sum(axis=0) * np.float32(scale)
    return Measurement(passes.progress.error * scale, passes.progress.miss, summed)


class _Checkpoint(NamedTuple):
    epoch: int
    step: int
    vectors: Array
    totals: tuple[float, float]


class Trainer:
    """Carries out a plan on a state, in as many calls of `advance` as the caller likes."""

    def __init__(
        self, state: State, cases: Cases, plan: Plan, validation: Cases | None = None, threads: int | None = None
    ) -> None:
        architecture, count = state.architecture, len(state.parameters)
        self._state = state
        self._rule = plan.optimizer.tag
        self._vectors = aligned_zeros(3, whole_vectors(count))
        self._w, self._m, self._v = self._vectors.reshape(3, -1)[:, :count]
        rows = new_rows(cases, plan)
        self._passes = _Passes(architecture, rows, self._vectors[0], threads)
        self._updater = new_updater(architecture, plan, len(cases), self._vectors, self._passes.gradients)
        if saved := state.kept_by(self._rule):
            self._m[:], self._v[:] = saved.m, saved.v
            self._set_totals(saved.m_total, saved.v_total)
        self._checkpoints: list[_Checkpoint] = []
        self.progress = self._passes.progress
        self.losses, self.validation_losses = np.empty((2, plan.epochs))
        self._job = self._passes.job(
            validation=new_rows(validation) if validation else None,
            validating=validation is not None,
            order=None if rows.drawing == IN_ORDER else np.zeros(len(cases), np.int64),
            seed=state.seed,
            earlier_epochs=state.epochs,
            margin=plan.margin or 0,
            mean=architecture.reduction == "mean",
            final_epoch=plan.epochs,
            last_step=-1,
            losses=self.losses,
            validation_losses=self.validation_losses,
            updater=self._updater,
        )
        self._validation_share = len(validation) // len(cases) if validation else 0

    @property
    def epoch(self) -> int:
        """How many of the plan's epochs are done."""
        return self.progress.epoch

    def advance(self, last_epoch: int, poll: Poll = carry_on) -> Outcome:
        """Train up to an epoch of the plan, and say how that ended. The state is usable whatever happens."""
        now = self.progress
        self._w[:] = self._state.parameters
        self._checkpoints[:-1] = []
        self._checkpoints.append(_Checkpoint(now.epoch, now.step, self._vectors.copy(), self._totals()))
        self._job.last_epoch = last_epoch
        try:
            self._run(poll)
            if now.outcome != DIVERGED and np.isfinite(self._vectors).all():
                return OUTCOMES[now.outcome]
            self._retreat(now.step - 1, poll)
            return Outcome.DIVERGED
        finally:
            if not np.isfinite(self._vectors).all():
                self._restore(self._checkpoints[0])
            self._state.parameters[:] = self._w
            self._state.optimizer_state = OptimizerState(self._rule, self._m, self._v, *self._totals())
            self._state.epochs = self._job.earlier_epochs + now.epoch

    def _run(self, poll: Poll) -> None:
        epochs = (self._job.last_epoch - self.progress.epoch) * (1 + self._validation_share)
        self._passes.run(self._job, one_net.TRAIN, max(epochs, 1), poll)

    def _retreat(self, step: int, poll: Poll) -> None:
        """Go back to an earlier step by training up to it again, which spares a copy at every step."""
        start = self._checkpoints[-1 if self._checkpoints[-1].step <= step else 0]
        self._restore(start)
        if step > start.step:
            self._job.last_step = step
            self._run(poll)

    def _restore(self, checkpoint: _Checkpoint) -> None:
        self.progress.epoch, self.progress.step, self._vectors[:], totals = checkpoint
        self._set_totals(*totals)

    def _totals(self) -> tuple[float, float]:
        return self._updater.m_total[0], self._updater.v_total[0]

    def _set_totals(self, m_total: float, v_total: float) -> None:
        self._updater.m_total, self._updater.v_total = (m_total,) * LANES, (v_total,) * LANES
