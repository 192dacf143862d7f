"""Many nets of one shape on one thread, a net in each lane. A finished net gives its lane to a waiting one.

No instruction mixes lanes, so a net's result depends neither on its lane nor on its neighbours.
"""

import math

import numpy as np

from netling.engine.epochs import DIVERGED, IN_ORDER, OUT_OF_EPOCHS, SOLVED
from netling.engine.kernels.batches import Rows
from netling.engine.kernels.updating import Updater, apply_rule, gather_tied, spread_tied
from netling.engine.kernels.workspace import NOTHING, VectorWorkspace, backpropagate
from netling.engine.simd.compiling import routine
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import Doubles, Floats, Ints, Vectors, as_floats
from netling.engine.simd.primitives import inline
from netling.engine.simd.records import Record
from netling.engine.simd.system import flush_denormals, read_flag, restore_float_mode
from netling.engine.simd.vectors import Vector, any_lane, everywhere, lane_of, with_lane
from netling.equations.random import dropout_key

VACANT = -1
CARRY = 2.0**20  # a float32 stops counting at 2²⁴, so updates are counted in two parts


class ManyNets(Record):
    """The nets to train, and where their results go. Arrays have an entry for each net unless marked."""

    count: int
    seeds: Ints
    parameters: Floats  # (count, parameters): the start, and in the end the result
    outcomes: Ints
    epochs: Ints
    errors: Doubles
    rows: Rows
    last_epoch: int
    margin: float  # or 0
    mean: bool
    dropout: float
    until_first: bool  # whether to end as soon as one net is solved
    updater: Updater
    net: VectorWorkspace
    previous: Vectors  # the parameters before the latest update
    orders: Ints  # (lanes, rows)
    picks: Ints  # (lanes,): the row that each is to load
    occupants: Ints  # (lanes,): which net is in each
    entered: Ints  # (lanes,): the clock when it came
    halt: Ints
    # What differs between the nets, as in `lanes.Variations`; or none.
    varied: bool
    sets: Ints
    rules: Floats
    rates: Floats
    decays: Floats
    free: Floats
    # What to record, as in `lanes.Recording`; or none.
    points: int
    point_epochs: Ints  # rising, and ending beyond the last epoch
    taken: Ints  # (lanes,): how many points each has passed
    test: Rows
    curves: Doubles
    test_curves: Doubles
    snapshots: Floats
    losses: Doubles  # of a single net: the error met during each epoch

    clock: int  # counts epochs
    deadline: int  # the clock when the next net runs out of epochs
    next_point: int  # the clock when the next net reaches a point to record
    admitted: int
    running: int
    steps: Vector  # updates made so far are these,
    carried_steps: Vector  # plus these
    error: Vector  # of the latest pass
    miss: Vector

    def copy_out(self, source: Vectors, lane: int, out: Floats) -> None:
        for at in range(self.updater.size):
            out[at] = as_floats(source + at)[lane]

    def copy_in(self, source: Floats, lane: int, out: Vectors) -> None:
        """The row of the net that is being admitted, if there are such rows."""
        if source:
            own = source + self.admitted * self.updater.size
            for at in range(self.updater.size):
                as_floats(out + at)[lane] = own[at]

    def mean_error(self, rows: Rows, lane: int) -> float:
        return float(lane_of(self.error, lane) / (rows.count if self.mean else 1))

    def is_due(self, lane: int) -> bool:
        return self.occupants[lane] != VACANT and self.entered[lane] + self.point_epochs[self.taken[lane]] == self.clock

    def keep_errors(self, rows: Rows, out: Doubles) -> None:
        for lane in range(LANES):
            if self.is_due(lane):
                out[self.occupants[lane] * self.points + self.taken[lane]] = self.mean_error(rows, lane)

    def retire(self, lane: int, outcome: int) -> None:
        for at in range(self.updater.size):  # an overflow in the rule's state freezes a weight, unseen in the error
            if not math.isfinite(lane_of(self.updater.v[at], lane)):
                outcome = DIVERGED
        net = self.occupants[lane]
        source = self.previous if outcome == DIVERGED else self.updater.parameters
        self.copy_out(source, lane, self.parameters + net * self.updater.size)
        self.outcomes[net], self.epochs[net] = outcome, self.clock - self.entered[lane]
        self.errors[net] = self.mean_error(self.rows, lane)
        self.occupants[lane] = VACANT
        self.running -= 1

    def admit(self, lane: int) -> None:
        updater, start = self.updater, self.parameters + self.admitted * self.updater.size
        for at in range(updater.size):
            as_floats(updater.parameters + at)[lane] = as_floats(self.previous + at)[lane] = start[at]
            as_floats(updater.m + at)[lane] = as_floats(updater.v + at)[lane] = 0
        updater.m_total, updater.v_total = with_lane(updater.m_total, lane, 0), with_lane(updater.v_total, lane, 0)
        self.steps, self.carried_steps = with_lane(self.steps, lane, 0), with_lane(self.carried_steps, lane, 0)
        if self.varied:
            vary(self, lane)
        self.occupants[lane], self.entered[lane] = self.admitted, self.clock
        if self.points:
            self.taken[lane] = 0
            self.next_point = min(self.next_point, self.clock + self.point_epochs[0])
        self.admitted += 1
        self.running += 1


@routine()
def vary(job: ManyNets, lane: int) -> None:
    updater = job.updater
    if job.rules:
        own = job.rules + 4 * job.admitted
        updater.full_rate = with_lane(updater.full_rate, lane, own[0])
        updater.beta1 = with_lane(updater.beta1, lane, own[1])
        updater.beta2 = with_lane(updater.beta2, lane, own[2])
        updater.epsilon = with_lane(updater.epsilon, lane, own[3])
    job.copy_in(job.rates, lane, updater.rates)
    job.copy_in(job.decays, lane, updater.decays)
    job.copy_in(job.free, lane, updater.free)
    if job.rows.in_lanes:
        job.rows.fill_lane(job.net, lane, job.sets[job.admitted])
        job.net.held_first = NOTHING
    if job.test_curves and job.test.in_lanes:
        job.test.fill_lane(job.net, lane, job.sets[job.admitted])


@routine()
def draw_keys(job: ManyNets, first: int, count: int) -> None:
    for lane in range(LANES):
        if job.occupants[lane] != VACANT:
            seed, epoch = job.seeds[job.occupants[lane]], job.clock - job.entered[lane]
            for case in range(count):
                as_floats(job.net.keys + case)[lane] = dropout_key(seed, epoch, np.uint64(first + case))


@routine(backpropagate)
def _pass(job: ManyNets, rows: Rows, first: int, last: int, learning: bool) -> None:
    """Take some places of the epoch through all the nets."""
    net = job.net
    drawn = learning and rows.drawing != IN_ORDER
    error = miss = everywhere(0)
    net.adding = False
    net.dropout = job.dropout if learning else 0.0
    while first < last and not read_flag(job.halt):
        count = min(net.capacity, last - first)
        if drawn or net.held_first != first or net.cases != count:
            net.held_first = NOTHING if drawn else first
            net.cases = count
            if drawn:
                for case in range(count):
                    for lane in range(LANES):
                        job.picks[lane] = job.orders[lane * rows.count + first + case]
                    rows.load(net, case, 0, job.picks, LANES)
            else:
                rows.load_everywhere(net, first)
        if net.dropout:
            draw_keys(job, first, count)
        backpropagate(net, learning)
        error, miss = error + net.error, np.maximum(miss, net.miss)
        net.adding = True
        first += count
    job.error, job.miss = error, miss


@routine(_pass)
def record(job: ManyNets) -> None:
    """Keep the errors and weights of the nets that are due, and find when the next will be."""
    if job.test_curves:
        job.net.held_first = NOTHING
        _pass(job, job.test, 0, job.test.count, False)
        job.net.held_first = NOTHING
        job.keep_errors(job.test, job.test_curves)
    if job.curves:
        _pass(job, job.rows, 0, job.rows.count, False)
        job.keep_errors(job.rows, job.curves)
    job.next_point = job.clock + job.last_epoch + 1
    for lane in range(LANES):
        if job.is_due(lane):
            if job.snapshots:
                place = job.occupants[lane] * job.points + job.taken[lane]
                job.copy_out(job.updater.parameters, lane, job.snapshots + place * job.updater.size)
            job.taken[lane] += 1
        if job.occupants[lane] != VACANT:
            job.next_point = min(job.next_point, job.entered[lane] + job.point_epochs[job.taken[lane]])


@inline
def _learn(job: ManyNets, rows: int) -> None:
    updater = job.updater
    for at in range(updater.size):
        job.previous[at] = updater.parameters[at]
    updater.scale = 1 / rows if job.mean else 1.0
    updater.begin_step(job.carried_steps + job.steps)
    if updater.tied:
        gather_tied(updater)
    if updater.needs_length:
        updater.length = np.sqrt(updater.squared_length())
    apply_rule(updater, 0, updater.size)
    if updater.tied:
        spread_tied(updater)
    if updater.final < 1:  # only a schedule reads the count
        carry = np.where(job.steps >= CARRY, CARRY, 0)
        job.steps, job.carried_steps = job.steps + 1 - carry, job.carried_steps + carry


@inline
def _retire_finished(job: ManyNets, after_epoch: bool) -> bool:
    """Retire diverged nets and, after a pass over the whole set, finished ones. Says whether any was solved."""
    noteworthy = np.where(job.error < math.inf, job.margin - job.miss, 1)
    if not any_lane(noteworthy > 0) and job.clock != job.deadline:  # as nearly always
        return False
    any_solved = False
    for lane in range(LANES):
        net, outcome = job.occupants[lane], VACANT
        if net == VACANT:
            continue
        if not math.isfinite(lane_of(job.error, lane)):
            outcome = DIVERGED
        elif after_epoch and lane_of(job.miss, lane) < job.margin:
            outcome, any_solved = SOLVED, True
        elif after_epoch and job.clock == job.entered[lane] + job.last_epoch:
            outcome = OUT_OF_EPOCHS
        if outcome != VACANT:
            job.retire(lane, outcome)
    return any_solved


@inline
def _drawn_epoch(job: ManyNets) -> Vector:
    """An epoch of batches, which each net draws by its own seed. Returns the errors met."""
    rows, loss = job.rows, everywhere(0)
    for lane in range(LANES):
        net = job.occupants[lane]
        if net != VACANT and rows.drawing != IN_ORDER:
            order = job.orders + lane * rows.count
            rows.draw(job.seeds[net], job.clock - job.entered[lane], order)
            if rows.in_lanes:
                for place in range(rows.count):
                    order[place] += job.sets[net] * rows.count
    for first in range(0, rows.count, rows.batch_size):
        last = min(first + rows.batch_size, rows.count)
        _pass(job, rows, first, last, True)
        if read_flag(job.halt):
            break
        _retire_finished(job, False)
        loss = loss + job.error
        _learn(job, last - first)
    return loss


@inline
def _fill_vacancies(job: ManyNets) -> None:
    job.deadline = job.clock + job.last_epoch
    for lane in range(LANES):
        if job.occupants[lane] != VACANT:
            job.deadline = min(job.deadline, job.entered[lane] + job.last_epoch)
        elif job.admitted < job.count:
            job.admit(lane)


@routine(_pass, apply_rule)
def run(job: ManyNets) -> None:
    mode = flush_denormals()
    rows = job.rows
    whole = rows.drawing == IN_ORDER and not job.dropout
    while not read_flag(job.halt):
        if job.running < LANES:
            _fill_vacancies(job)
        if job.points and job.clock == job.next_point:
            record(job)
        if whole or job.margin or job.clock == job.deadline:  # if whole, this pass also gives the gradient
            _pass(job, rows, 0, rows.count, whole)
            if _retire_finished(job, True) and job.until_first:
                break
        if job.running == 0:
            if job.admitted == job.count:
                break
            continue
        if whole:
            loss = job.error
            _learn(job, rows.count)
        else:
            loss = _drawn_epoch(job)
        if job.losses:
            job.losses[job.clock] = lane_of(loss, 0) / (rows.count if job.mean else 1)
        job.clock += 1
    restore_float_mode(mode)
