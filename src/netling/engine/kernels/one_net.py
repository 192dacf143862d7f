"""The whole training loop of one net, as one kernel that any number of threads may enter.

Thread 0 leads. It cuts each batch into shards, whose number depends on the shapes alone. Each shard has its
own gradient, and these are added in a fixed order, so the weights do not depend on who computed what.
The leader takes any shard that no helper has claimed: a helper that is late, or has no core, delays nothing.
"""

import math

import numpy as np

from netling.core.history import Outcome
from netling.engine.kernels.batches import IN_ORDER, Rows
from netling.engine.kernels.updating import Updater, apply_rule
from netling.engine.kernels.workspace import NOTHING, VectorWorkspace, backpropagate
from netling.engine.simd.compiling import routine
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import Doubles, Ints, as_floats
from netling.engine.simd.primitives import inline
from netling.engine.simd.records import Record, first_field
from netling.engine.simd.system import flush_denormals, read_flag, restore_float_mode, set_flag, swap_flag, yield_core
from netling.engine.simd.vectors import everywhere, lanes_below, largest, total
from netling.equations.updates import UNIT_GRADIENT

OUT_OF_EPOCHS = Outcome.OUT_OF_EPOCHS.code
SOLVED = Outcome.SOLVED.code
DIVERGED = Outcome.DIVERGED.code
STOPPED = Outcome.STOPPED.code

LEARN, MEASURE, VALIDATE, UPDATE, TRAIN = range(5)  # kinds of task; the last is the whole loop
IDLE, POSTED, CLAIMED = range(3)  # states of a task
CACHED_ROWS = 20_000  # so few rows are likely in some cache
SPINS = 4000  # a few microseconds of waiting, after which the core is offered to others


class Task(Record):
    """One cache line, so that handing it over and back costs one trip each way."""

    state: int
    kind: int
    first: int  # rows of the epoch, or vectors of parameters
    last: int
    error: float
    miss: float


class Progress(Record):
    """What the leader has done so far. Python may read it while the kernel runs."""

    epoch: int
    step: int
    outcome: int
    error: float  # of the latest pass
    miss: float


class Job(Record):
    rows: Rows
    validation: Rows
    validating: bool
    order: Ints
    seed: int
    earlier_epochs: int  # that the net had trained before
    margin: float  # or 0
    mean: bool
    final_epoch: int  # of the whole plan
    last_epoch: int  # this call ends here,
    last_step: int  # or here
    losses: Doubles
    validation_losses: Doubles
    updater: Updater
    progress: Progress
    shards: int
    tasks: Task
    threads: int
    workspaces: VectorWorkspace  # one for each thread
    halt: Ints  # set to stop within one block of cases
    closed: Ints  # set when the helpers may leave


@inline
def _load_block(job: Job, net: VectorWorkspace, kind: int, first: int, count: int) -> None:
    validating = kind == VALIDATE
    rows = job.validation if validating else job.rows
    drawn = kind == LEARN and rows.drawing != IN_ORDER
    if not drawn and net.held_first == first and net.held_validation == validating and net.rows == count:
        return
    net.held_first = NOTHING if drawn else first
    net.held_validation = validating
    net.hold(count)
    for case in range(net.cases):
        for lane in range(LANES):  # spare lanes repeat the last row, and get the weight 0
            place = first + min(case * LANES + lane, count - 1)
            net.picks[lane] = job.order[place] if drawn else place
        rows.load_picked(net, case)
    if drawn and rows.count > CACHED_ROWS:  # the same places of the next batch lie all over main memory
        for place in range(first + rows.batch_size, min(first + rows.batch_size + count, rows.count)):
            rows.fetch_ahead(net, job.order[place])
    last = net.cases - 1
    net.case_weights[last] = np.where(lanes_below(count - last * LANES), net.case_weights[last], 0)


@routine(backpropagate, apply_rule)
def _perform(job: Job, number: int, thread: int) -> None:
    task, net = job.tasks[number], job.workspaces[thread]
    if task.kind == UPDATE:
        apply_rule(job.updater, task.first, task.last)
        return
    net.gradient = as_floats(job.updater.gradients + number * job.updater.size)
    error = miss = 0.0
    first = task.first
    block = net.capacity * LANES
    while first < task.last and not read_flag(job.halt):
        _load_block(job, net, task.kind, first, min(block, task.last - first))
        net.adding = first > task.first
        backpropagate(net, task.kind == LEARN)
        error, miss = error + total(net.error), max(miss, largest(net.miss))
        first += block
    task.error, task.miss = error, miss


@routine(_perform)
def _share(job: Job, kind: int, first: int, last: int) -> int:
    """Cut a range into tasks and see them done. Leaves their error and miss in `progress`; returns their number."""
    count, size = 1, last - first
    if job.shards > 1:
        pieces, grain = (job.threads, 1) if kind == UPDATE else (job.shards, LANES)
        size = (size + pieces * grain - 1) // (pieces * grain) * grain
        count = (last - first + size - 1) // size
    for number in range(count):
        task = job.tasks[number]
        task.kind = kind
        task.first = first + number * size
        task.last = min(task.first + size, last)
        if number > 0:
            set_flag(first_field(task), POSTED)
    _perform(job, 0, 0)
    for others in range(2):  # first the leader's own share, then whatever is still unclaimed
        for number in range(1, count):
            state = first_field(job.tasks[number])
            if (others or number % job.threads == 0) and read_flag(state) == POSTED and swap_flag(state, POSTED, IDLE):
                _perform(job, number, 0)
    error = miss = 0.0
    for number in range(count):
        task = job.tasks[number]
        spins = 0
        while read_flag(first_field(task)) != IDLE:
            spins += 1
            if spins > SPINS:
                yield_core()
        error, miss = error + task.error, max(miss, task.miss)
    if kind != UPDATE:
        job.progress.error, job.progress.miss = error, miss
    return count


@inline
def _help(job: Job, thread: int) -> None:
    spins = 0
    while not read_flag(job.closed):
        for number in range(thread, job.shards, job.threads):
            state = first_field(job.tasks[number])
            if read_flag(state) == POSTED and swap_flag(state, POSTED, CLAIMED):
                _perform(job, number, thread)
                set_flag(state, IDLE)
                spins = 0
        spins += 1
        if spins > SPINS:
            yield_core()


@inline
def _lead(job: Job) -> int:
    rows, updater, now = job.rows, job.updater, job.progress
    while True:
        # When the batch is the whole set, the pass for its gradient also shows whether the net is solved.
        if job.margin and (rows.drawing != IN_ORDER or now.epoch == job.last_epoch):
            _share(job, MEASURE, 0, rows.count)
            if now.miss < job.margin and math.isfinite(now.error) and not read_flag(job.halt):
                return SOLVED
        if now.epoch == job.last_epoch:
            if now.epoch == job.final_epoch and now.step > 0:  # no later batch would notice a last step too far
                _share(job, MEASURE, 0, rows.batch_size)
                return OUT_OF_EPOCHS if math.isfinite(now.error) else DIVERGED
            return OUT_OF_EPOCHS
        if rows.drawing != IN_ORDER:
            rows.draw(job.seed, job.earlier_epochs + now.epoch, job.order)
        loss, first = 0.0, 0
        while first < rows.count:
            last = min(first + rows.batch_size, rows.count)
            if now.step == job.last_step:
                return OUT_OF_EPOCHS
            parts = _share(job, LEARN, first, last)
            if read_flag(job.halt):
                return STOPPED
            if not math.isfinite(now.error):
                return DIVERGED
            if rows.drawing == IN_ORDER and now.miss < job.margin:
                return SOLVED
            loss += now.error
            updater.parts = parts
            updater.scale = 1 / (last - first) if job.mean else 1.0
            updater.begin_step(everywhere(now.step))
            if updater.rule == UNIT_GRADIENT:
                updater.length = np.sqrt(everywhere(total(updater.squared_length())))
            _share(job, UPDATE, 0, updater.size)
            now.step += 1
            first = last
        job.losses[now.epoch] = loss / rows.count if job.mean else loss
        if job.validating:
            _share(job, VALIDATE, 0, job.validation.count)
            job.validation_losses[now.epoch] = now.error / job.validation.count if job.mean else now.error
        now.epoch += 1


@routine(_share)
def run(job: Job, thread: int, kind: int) -> None:
    """TRAIN up to `job.last_epoch`, or make one pass of another kind over the whole set."""
    mode = flush_denormals()
    if thread > 0:
        _help(job, thread)
    else:
        if kind == TRAIN:
            job.progress.outcome = _lead(job)
        else:
            _share(job, kind, 0, job.rows.count)
        set_flag(job.closed, 1)
    restore_float_mode(mode)
