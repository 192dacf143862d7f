"""The training of one net, as one kernel that any number of threads may enter.

Thread 0 leads. It cuts each batch into shards, whose number depends on the shapes alone. Each shard has its
own gradient, and these are added in a fixed order, so the weights do not depend on who computed what. Or, `by_units`,
the shards leave the gradient to `factors.py`.
The leader takes any shard that no helper has claimed: a helper that is late, or has no core, delays nothing.
"""

import numpy as np

from netling.engine.epochs import IN_ORDER, run_epochs
from netling.engine.kernels.batches import Rows
from netling.engine.kernels.factors import Factors, finish_share, hand_over, update_seams
from netling.engine.kernels.orthogonal import Orthogonalizer, orthogonalize
from netling.engine.kernels.updating import Updater, apply_rule, gather_tied, spread_tied
from netling.engine.kernels.workspace import NOTHING, VectorWorkspace, backpropagate
from netling.engine.simd.compiling import routine
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import Doubles, Ints, as_floats, no_ints
from netling.engine.simd.primitives import inline
from netling.engine.simd.records import Record, first_field
from netling.engine.simd.system import flush_denormals, read_flag, restore_float_mode, set_flag, swap_flag, yield_core
from netling.engine.simd.vectors import everywhere, lanes_below, largest, total
from netling.equations.random import dropout_key

LEARN, MEASURE, VALIDATE, UPDATE, FINISH, TRAIN = range(6)  # kinds of task; the last is the whole loop
IDLE, POSTED, CLAIMED = range(3)  # states of a task
CACHED_ROWS = 20_000  # so few rows are likely in some cache
SPINS = 4000  # a few microseconds of waiting, after which the core is offered to others


class Task(Record):
    """One cache line, so that handing it over and back costs one trip each way."""

    state: int
    kind: int
    first: int  # rows of the epoch, vectors of parameters, or shares of them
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


class OneNet(Record):
    """An `epochs.Job`, which explains its fields."""

    rows: Rows
    validation: Rows
    validation_count: int
    dropout: float
    order: Ints
    seed: int
    earlier_epochs: int
    margin: float
    mean: bool
    final_epoch: int
    last_epoch: int
    last_step: int
    losses: Doubles
    validation_losses: Doubles
    updater: Updater
    orthogonal: bool
    orthogonalizer: Orthogonalizer
    progress: Progress
    by_units: bool
    factors: Factors
    shards: int
    task_count: int
    tasks: Task
    threads: int
    workspaces: VectorWorkspace  # one for each thread
    halt: Ints  # set to stop within one block of cases
    closed: Ints  # set when the helpers may leave

    def begin_epoch(self, epoch: int) -> None:
        if self.rows.drawing != IN_ORDER:
            self.rows.draw(self.seed, epoch, self.order)

    def learn(self, first: int, last: int) -> None:
        if self.by_units:
            self.factors.first_row, self.factors.rows = first, last - first
        shards = _share(self, LEARN, first, last)
        self.updater.parts = 1 if self.by_units else shards

    def update(self, scale: float) -> None:
        updater, factors = self.updater, self.factors
        updater.scale = scale
        updater.begin_step(everywhere(self.progress.step))
        if self.by_units:
            _share(self, FINISH, 0, factors.shares)
            if factors.updating:
                update_seams(factors, updater)
                return
        if updater.tied:
            gather_tied(updater)
        if self.orthogonal:
            orthogonalize(updater, self.orthogonalizer)
        if updater.needs_length:
            updater.length = np.sqrt(everywhere(total(updater.squared_length())))
        _share(self, UPDATE, 0, updater.size)
        if updater.tied:
            spread_tied(updater)

    def measure(self, count: int) -> None:
        _share(self, MEASURE, 0, count)

    def validate(self) -> None:
        _share(self, VALIDATE, 0, self.validation_count)

    def halted(self) -> bool:
        return bool(read_flag(self.halt))


@inline
def _load_block(job: OneNet, net: VectorWorkspace, kind: int, first: int, count: int) -> None:
    validating = kind == VALIDATE
    rows = job.validation if validating else job.rows
    drawn = kind == LEARN and rows.drawing != IN_ORDER
    if not drawn and net.held_first == first and net.held_validation == validating and net.rows == count:
        return
    net.held_first = NOTHING if drawn else first
    net.held_validation = validating
    net.hold(count)
    rows.load(net, 0, 0 if drawn else first, job.order + first if drawn else no_ints(), count)
    if drawn and rows.count > CACHED_ROWS:  # the same places of the next batch lie all over main memory
        for place in range(first + rows.batch_size, min(first + rows.batch_size + count, rows.count)):
            rows.fetch_ahead(net, job.order[place])
    last = net.cases - 1  # its spare lanes get the weight 0
    net.case_weights[last] = np.where(lanes_below(count - last * LANES), net.case_weights[last], 0)


@routine(backpropagate, apply_rule)
def _perform(job: OneNet, number: int, thread: int) -> None:
    task, net = job.tasks[number], job.workspaces[thread]
    if task.kind == UPDATE:
        apply_rule(job.updater, task.first, task.last)
        return
    if task.kind == FINISH:
        for share in range(task.first, task.last):
            finish_share(job.factors, job.updater, share)
        return
    if not job.by_units:
        net.gradient = as_floats(job.updater.gradients + number * job.updater.size)
    error = miss = 0.0
    first = task.first
    block = net.capacity * LANES
    while first < task.last and not read_flag(job.halt):
        _load_block(job, net, task.kind, first, min(block, task.last - first))
        net.dropout = job.dropout if task.kind == LEARN else 0.0
        if net.dropout:
            keys, epoch = as_floats(net.keys), job.earlier_epochs + job.progress.epoch
            for place in range(net.cases * LANES):
                keys[place] = dropout_key(job.seed, epoch, np.uint64(first + place))
        net.adding = first > task.first
        backpropagate(net, task.kind == LEARN)
        if job.by_units and task.kind == LEARN:
            hand_over(job.factors, net, first)
        error, miss = error + total(net.error), max(miss, largest(net.miss))
        first += block
    task.error, task.miss = error, miss


@routine(_perform)
def _share(job: OneNet, kind: int, first: int, last: int) -> int:
    """Cut a range into tasks and see them done. Leaves their error and miss in `progress`; returns their number."""
    count, size = 1, last - first
    if job.task_count > 1:
        pieces, grain = (job.threads, 1) if kind >= UPDATE else (job.shards, LANES)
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
    if kind < UPDATE:
        job.progress.error, job.progress.miss = error, miss
    return count


@inline
def _help(job: OneNet, thread: int) -> None:
    spins = 0
    while not read_flag(job.closed):
        for number in range(thread, job.task_count, job.threads):
            state = first_field(job.tasks[number])
            if read_flag(state) == POSTED and swap_flag(state, POSTED, CLAIMED):
                _perform(job, number, thread)
                set_flag(state, IDLE)
                spins = 0
        spins += 1
        if spins > SPINS:
            yield_core()


@routine(_share)
def run(job: OneNet, thread: int, kind: int) -> None:
    """TRAIN up to `job.last_epoch`, or make one pass of another kind over the whole set."""
    mode = flush_denormals()
    if thread > 0:
        _help(job, thread)
    else:
        if kind == TRAIN:
            job.progress.outcome = run_epochs(job)
        else:
            _share(job, kind, 0, job.rows.count)
        set_flag(job.closed, 1)
    restore_float_mode(mode)
