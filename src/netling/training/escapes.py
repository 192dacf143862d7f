"""When `train` with no optimizer is trapped, other starts race, within a share of the run's work."""

import math
from dataclasses import replace
from typing import NamedTuple

from netling.core.architecture import Array
from netling.core.plan import Plan
from netling.engine import fits_lanes
from netling.training.planner import FEWEST_UPDATES, LONG_STAGE, STAGES
from netling.training.race import FIRST_EPOCHS, SECOND, Race
from netling.training.rates import Trials
from netling.training.restarts import Restart, restarts_for
from netling.training.workload import Workload

CLEARLY_BETTER = 0.5  # of the trapped net's error


class Escape(NamedTuple):
    start: Array
    plan: Plan  # that leads on from there
    shaken: bool  # whether the start keeps a share of the trapped weights


class Escapes:
    def __init__(self, load: Workload) -> None:
        self._load = load
        self._state, self._cases, self._plan = load.state, load.cases, load.plan
        self._raced = 0.0  # work

    def find(self, done: int, aim: float, rules: set[type]) -> Escape | None:
        """Race other starts for the epochs that are left, until one comes within `aim` or is clearly better."""
        state, cases = self._state, self._cases
        left = self._plan.epochs - done
        plan = replace(self._plan, epochs=left, margin=aim, schedule=None)
        if left * self._load.updates < 2 * FEWEST_UPDATES:
            return None
        while self._load.work * min(left, FIRST_EPOCHS) <= (allowance := self._allowance(done) - self._raced):
            contenders = restarts_for(state, cases, plan, rules)
            if contenders[0].population_work() > allowance:
                break
            seed = int(self._load.random.integers(2**32))
            race = Race(
                contenders, seed, work_limit=allowance, threads=self._load.threads, poll=self._load.poll_at(done)
            )
            finish = race.run()
            self._raced += race.work
            # Lanes add their sums in another order, so the winner has to prove itself on the net's own engine.
            start = replace(state, parameters=finish.setting.start(finish.seed), optimizer_state=None)
            booked = replace(finish.setting.plan, margin=self._plan.margin)
            trials = Trials(start, cases, booked, self._load.threads, self._load.poll_at(done))
            standing = trials.standing(booked.optimizer)
            trapped = trials.error_of(state.parameters)
            if standing.solved_at < math.inf or standing.error < CLEARLY_BETTER * trapped:
                assert isinstance(finish.setting, Restart)
                return Escape(start.parameters, booked, bool(finish.setting.kept))
        return None

    def _allowance(self, done: int) -> float:
        """The work that all races so far may take. A very long run, which may be meant to be stopped, earns it."""
        run = self._load.work * min(self._plan.epochs, STAGES * max(LONG_STAGE, done // 2))
        if not self._state.architecture.hidden:  # no unit, no trap
            return 0
        if not (self._plan.margin or self._load.toy):
            return run / 2
        runs = 250 if fits_lanes(self._state.architecture, self._plan, len(self._cases)) else 30
        return max(run, min(runs * run, SECOND / 2 if self._plan.margin else SECOND / 20))
