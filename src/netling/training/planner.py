"""The stages of `train` with no optimizer: how long each is, and its rule and rate, which trials choose."""

import math
from dataclasses import replace

from netling.core.architecture import RANGES
from netling.core.optimizers import (
    Adam,
    Decay,
    LevenbergMarquardt,
    Optimizer,
    Rprop,
    rate_of,
    with_rate,
)
from netling.core.plan import Plan
from netling.training.advice import plainly_wrong
from netling.training.race import SECOND, gain_of
from netling.training.rates import Trials, scaled
from netling.training.restarts import descents
from netling.training.workload import Workload

STAGES = 12
JUDGED = 4  # trials come before every fourth stage
LONG_STAGE = 400  # epochs. A longer run gets more stages, which grow as it goes.
FEWEST_UPDATES = 50  # in a stage
TRIAL_SHARE = 1 / 2  # of a stage
TRIAL_UPDATES, TRIAL_ROWS = 32, 256  # a trial that cannot afford so many updates takes fewer rows, down to these
WARMUP = 0.1  # of a trial and of the first stage; later stages get half of it
FAVOUR = 0.5  # of Adam's error in a trial, for another rule to count as better: Adam gains more later on
CAUTION = 0.25  # the power of a run's length by which its best rate falls
BETTER = 0.9  # of the present rule's error in a trial, for another to take over
DECAYING_RATE = 1e-3  # the least under weight decay, which a lower rate would switch off
EARLY_DECAY = 0.03  # see `_early_decay`
NEARLY_ALL = 1 - 1e-6  # `Decay` takes only shares below 1

# Work, in the units of `engine.work_per_row`.
TRIAL_WORK = 2e6  # of setting a trial up, so a shorter one saves nothing
FIRST_TRIAL_WORK = SECOND / 10  # the most, so that even a very long run soon begins


class Planner:
    def __init__(self, load: Workload) -> None:
        self._load = load
        self._state, self._cases, self._plan = load.state, load.cases, load.plan
        self._stages = 0
        architecture = load.state.architecture
        rate = 0.003 if architecture.parameter_count > 3000 else round(0.1 * gain_of(architecture), 2)
        self._adam: Optimizer = Adam(rate, beta2=0.95)  # at the rate that suits it best
        self.rule: Optimizer = self._adam  # at its full rate
        self.first_rule: Optimizer | None = None

    def next_stage(self, done: int, miss: float, lowest: float) -> Plan:
        """After so many epochs, which left this largest miss. The error has been as low as `lowest`."""
        total, schedule = self._plan.epochs, self._plan.schedule
        left = total - done
        epochs = min(-(-total // STAGES), max(LONG_STAGE, done // 2))
        trial_epochs = TRIAL_SHARE * min(total / STAGES, epochs)
        trial_epochs = min(trial_epochs, max(FIRST_TRIAL_WORK / self._load.work, done / 4))
        warm = schedule.warmup * total if schedule else 0
        epochs = max(epochs, -(-FEWEST_UPDATES // self._load.updates), int(warm) + 1 - done)
        epochs = left if 2 * left < 3 * epochs else epochs
        due = self._stages % JUDGED == 0 and not (schedule or self._plan.weight_decay)
        if self.first_rule is None or due:
            self._choose(self._trials(done, trial_epochs), done, self._load.rules(lowest))
        self._stages += 1
        self.first_rule = self.first_rule or self.rule
        rate = rate_of(self.rule)
        if rate is None or epochs == 0:
            return replace(self._plan, optimizer=self.rule, epochs=epochs, schedule=None)
        warmup = max(warm - done, 0) / epochs if schedule else WARMUP * (1 if done == 0 else 0.5)
        fall = self._share(done + epochs) / self._share(done)
        piece = Decay(to=min(fall, NEARLY_ALL), warmup=min(warmup, NEARLY_ALL))
        rule = with_rate(self.rule, rate * self._share(done))
        decay = self._plan.weight_decay or self._early_decay(rule, done + epochs, miss)
        return replace(self._plan, optimizer=rule, epochs=epochs, schedule=piece, weight_decay=decay)

    def can_slow_down(self) -> bool:
        return scaled(self._adam, 1 / 3) != self._adam

    def slow_down(self) -> None:
        """Go on with Adam, at a lower rate."""
        self.rule = self._adam = scaled(self._adam, 1 / 3)

    def _early_decay(self, rule: Optimizer, until: int, miss: float) -> float:
        """For a stage that ends at this epoch.

        At the high rates that win on full batches, Adam drives units into saturation while cases are still wrong,
        and those cases then have no gradient. Weight decay prevents that, and the rest of the run is free of it.
        """
        architecture = self._state.architecture
        early = until <= min(0.51 * self._plan.epochs, STAGES * LONG_STAGE / 2)
        prone = self._load.steady and architecture.hidden and architecture.output in RANGES and not self._load.toy
        if not (early and prone and isinstance(rule, Adam)) or miss < plainly_wrong(self._cases):
            return 0
        return EARLY_DECAY / max(rate_of(rule) or 0, 1)

    def _share(self, epoch: int) -> float:
        """Of the full rate, after so many epochs. It falls, so that the noise of the steps settles in the end."""
        schedule = self._plan.schedule or Decay()
        warm = schedule.warmup * self._plan.epochs
        return 1 - (1 - schedule.to) * max(epoch - warm, 0) / max(self._plan.epochs - warm, 1e-9)

    def _choose(self, trials: Trials, done: int, rules: set[type]) -> None:
        share = self._share(done)
        first = self.first_rule is None
        held = scaled(self.rule, share)
        adam = scaled(self._adam, share)
        adam = trials.climb(adam, 3, 8) if first else trials.climb(adam, 2, 1)
        if self._plan.weight_decay and (rate_of(adam) or 0) < DECAYING_RATE:
            adam = with_rate(adam, DECAYING_RATE)
        field = [adam]
        if self._load.toy:
            field += descents(self._state.architecture, self._plan.rows_per_batch(len(self._cases)))
        if Rprop in rules:
            field.append(Rprop())
        if LevenbergMarquardt in rules:
            field.append(LevenbergMarquardt())
        best = trials.best(field)
        if not trials.beats(best, adam, FAVOUR):
            best = adam
        if not first and not trials.beats(best, held, BETTER):
            return
        factor = 1 / share
        if first and not self._load.whole and self._plan.epochs:  # among noisy steps, a longer run wants a lower rate
            factor = min(1, trials.rows_met / (len(self._cases) * self._plan.epochs)) ** CAUTION
        self._adam, self.rule = scaled(adam, factor), scaled(best, factor)

    def _trials(self, done: int, epochs: float) -> Trials:
        """Of about so many epochs' work. Each lets its rate fall to 0, or the noise would count against high rates."""
        cases, left = self._cases, self._plan.epochs - done
        affordable = max(epochs, TRIAL_WORK / self._load.work)
        epochs = min(left, max(affordable, TRIAL_UPDATES / self._load.updates))
        if self._load.whole:
            rows = max(TRIAL_ROWS, math.ceil(len(cases) * affordable / max(epochs, 1)))
        else:
            rows = len(cases) if self._plan.balanced else math.ceil(len(cases) * epochs)
        plan = replace(self._plan, epochs=min(left, max(1, round(epochs))), schedule=Decay(warmup=WARMUP))
        if 0 < rows < len(cases):
            cases, plan = self._load.sample(rows), replace(plan, margin=None)
        return Trials(self._state, cases, plan, self._load.threads, self._load.poll_at(done))
