"""Many nets of one shape on one thread, a net in each lane. A finished net gives its lane to a waiting one.

No instruction mixes lanes, so a net's result depends neither on its lane nor on its neighbours.
"""

import math

import numpy as np

from netling.engine.batches import IN_ORDER, Rows
from netling.engine.compiling import routine
from netling.engine.cpu import LANES
from netling.engine.one_net import DIVERGED, FINISHED, SOLVED
from netling.engine.pointers import Doubles, Floats, Ints, Vectors, as_floats
from netling.engine.primitives import inline
from netling.engine.records import Record
from netling.engine.system import flush_denormals, read_flag, restore_float_mode
from netling.engine.updating import Updater, apply_rule
from netling.engine.vectors import Vector, any_lane, everywhere, lane_of, with_lane
from netling.engine.workspace import Workspace, backpropagate
from netling.equations.updates import UNIT_GRADIENT

VACANT = -1


class Heat(Record):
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
    until_first: bool  # whether to end as soon as one net is solved
    updater: Updater
    net: Workspace
    previous: Vectors  # the parameters before the latest update
    orders: Ints  # (lanes, rows)
    occupants: Ints  # (lanes,): which net is in each
    entered: Ints  # (lanes,): the clock when it came
    halt: Ints
    # To record a heat of one net; otherwise none.
    curve: Doubles
    snapshot_epochs: Ints  # rising, and ending beyond the last epoch
    snapshots: Floats

    clock: int  # counts epochs
    deadline: int  # the clock when the next net runs out of epochs
    admitted: int
    running: int
    steps: Vector  # updates made so far
    error: Vector  # of the latest pass
    miss: Vector

    def copy_out(self, source: Vectors, lane: int, out: Floats) -> None:
        for at in range(self.updater.size):
            out[at] = as_floats(source + at)[lane]

    def retire(self, lane: int, outcome: int) -> None:
        for at in range(self.updater.size):  # an overflow in the rule's memory freezes a weight, unseen in the error
            if not math.isfinite(lane_of(self.updater.v[at], lane)):
                outcome = DIVERGED
        net, source = self.occupants[lane], self.previous if outcome == DIVERGED else self.updater.parameters
        self.copy_out(source, lane, self.parameters + net * self.updater.size)
        self.outcomes[net], self.epochs[net] = outcome, self.clock - self.entered[lane]
        self.errors[net] = lane_of(self.error, lane) / (self.rows.count if self.mean else 1)
        self.occupants[lane] = VACANT
        self.running -= 1

    def admit(self, lane: int) -> None:
        updater, start = self.updater, self.parameters + self.admitted * self.updater.size
        for at in range(updater.size):
            as_floats(updater.parameters + at)[lane] = as_floats(self.previous + at)[lane] = start[at]
            as_floats(updater.m + at)[lane] = as_floats(updater.v + at)[lane] = 0
        updater.m_total, updater.v_total = with_lane(updater.m_total, lane, 0), with_lane(updater.v_total, lane, 0)
        self.steps = with_lane(self.steps, lane, 0)
        self.occupants[lane], self.entered[lane] = self.admitted, self.clock
        self.admitted += 1
        self.running += 1


@routine(backpropagate)
def _pass(heat: Heat, first: int, last: int, learning: bool) -> None:
    """Take some places of the epoch through all the nets."""
    rows, net = heat.rows, heat.net
    drawn = learning and rows.drawing != IN_ORDER
    error = miss = everywhere(0)
    net.adding = False
    while first < last and not read_flag(heat.halt):
        count = min(net.capacity, last - first)
        if drawn or net.holds != first + 1:
            net.holds, net.cases = 0 if drawn else first + 1, count
            for case in range(count):
                if drawn:
                    for lane in range(LANES):
                        net.picks[lane] = heat.orders[lane * rows.count + first + case]
                    rows.load_picked(net, case)
                else:
                    rows.load_everywhere(net, case, first + case)
        backpropagate(net, learning)
        error, miss = error + net.error, np.maximum(miss, net.miss)
        net.adding = True
        first += count
    heat.error, heat.miss = error, miss


@inline
def _learn(heat: Heat, rows: int) -> None:
    updater = heat.updater
    for at in range(updater.size):
        heat.previous[at] = updater.parameters[at]
    updater.scale = 1 / rows if heat.mean else 1.0
    updater.begin_step(heat.steps)
    if updater.rule == UNIT_GRADIENT:
        updater.length = np.sqrt(updater.squared_length())
    apply_rule(updater, 0, updater.size)
    heat.steps = heat.steps + 1


@inline
def _retire_finished(heat: Heat, judging: bool) -> bool:
    """Retire diverged nets and, after a pass over the whole set, finished ones. Says whether any was solved."""
    news = np.where(heat.error < math.inf, heat.margin - heat.miss, 1)
    if not any_lane(news > 0) and heat.clock != heat.deadline:  # as nearly always
        return False
    any_solved = False
    for lane in range(LANES):
        net, outcome = heat.occupants[lane], VACANT
        if net == VACANT:
            continue
        if not math.isfinite(lane_of(heat.error, lane)):
            outcome = DIVERGED
        elif judging and lane_of(heat.miss, lane) < heat.margin:
            outcome, any_solved = SOLVED, True
        elif judging and heat.clock == heat.entered[lane] + heat.last_epoch:
            outcome = FINISHED
        if outcome != VACANT:
            heat.retire(lane, outcome)
    return any_solved


@inline
def _drawn_epoch(heat: Heat) -> Vector:
    """An epoch of batches, which each net draws by its own seed. Returns the errors met."""
    rows, loss = heat.rows, everywhere(0)
    for lane in range(LANES):
        net = heat.occupants[lane]
        if net != VACANT:
            rows.draw(heat.seeds[net], heat.clock - heat.entered[lane], heat.orders + lane * rows.count)
    for first in range(0, rows.count, rows.batch_size):
        last = min(first + rows.batch_size, rows.count)
        _pass(heat, first, last, True)
        if read_flag(heat.halt):
            break
        _retire_finished(heat, False)
        loss = loss + heat.error
        _learn(heat, last - first)
    return loss


@inline
def _fill_vacancies(heat: Heat) -> None:
    heat.deadline = heat.clock + heat.last_epoch
    for lane in range(LANES):
        if heat.occupants[lane] != VACANT:
            heat.deadline = min(heat.deadline, heat.entered[lane] + heat.last_epoch)
        elif heat.admitted < heat.count:
            heat.admit(lane)


@routine(_pass, apply_rule)
def run(heat: Heat) -> None:
    mode = flush_denormals()
    rows, whole, taken = heat.rows, heat.rows.drawing == IN_ORDER, 0
    while not read_flag(heat.halt):
        if heat.running < LANES:
            _fill_vacancies(heat)
        if heat.snapshots and heat.snapshot_epochs[taken] == heat.clock:
            heat.copy_out(heat.updater.parameters, 0, heat.snapshots + taken * heat.updater.size)
            taken += 1
        if whole or heat.margin or heat.clock == heat.deadline:  # if whole, this pass also gives the gradient
            _pass(heat, 0, rows.count, whole)
            if _retire_finished(heat, True) and heat.until_first:
                break
        if heat.running == 0:
            if heat.admitted == heat.count:
                break
            continue
        if whole:
            loss = heat.error
            _learn(heat, rows.count)
        else:
            loss = _drawn_epoch(heat)
        if heat.curve:
            heat.curve[heat.clock] = lane_of(loss, 0) / (rows.count if heat.mean else 1)
        heat.clock += 1
    restore_float_mode(mode)
