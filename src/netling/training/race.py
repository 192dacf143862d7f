"""The race. Contenders, each a rule, a rate and a kind of start, run populations of fresh nets.

Every round doubles the epochs. A contender's leading nets run again and its laggards make room for fresh starts.
Where populations are dear, the trailing contenders drop out as well. The first net to be solved wins.
"""

import math
import time
from dataclasses import dataclass, field, replace

import numpy as np

from netling.core.architecture import Architecture
from netling.core.cases import Cases
from netling.core.history import Outcome
from netling.core.initializers import FanIn
from netling.core.optimizers import Adam, Decay, LevenbergMarquardt, Optimizer, Rprop
from netling.core.plan import Plan
from netling.core.scaling import Scaling
from netling.core.threads import Poll, carry_on
from netling.engine import is_compiled, work_per_row
from netling.equations.random import random_bits
from netling.training.levenberg import work_per_step
from netling.training.populations import Seeds, Setting

FIRST_EPOCHS, MOST_EPOCHS = 250, 8000
FULL_BATCH_ROWS, BATCH = 1024, 128  # more rows than these are taken in batches
POPULATION, KEPT = 16, 4  # nets in a population that runs in lanes, and how many of them run again
SECOND = 2e10  # about the work that a second holds. Plans go by work, so that a seed gives one result.
USUAL_SECONDS = 10.0  # of work, where the user sets no time limit
NUMPY_EPOCH = 5e5  # the work of Python's own share of an epoch, without the compiled engine
PATIENCE = 3  # rounds without a gain of 1% before giving up


@dataclass(eq=False)
class Contender:
    setting: Setting
    scaling: Scaling
    cases: Cases  # scaled
    leaders: Seeds = field(default_factory=lambda: np.zeros(0, np.int64))
    error: float = math.inf  # of its best net in the latest population
    seconds: float = 0  # that the next population should take
    most_epochs: int = MOST_EPOCHS
    overhead: float = 0  # work that each epoch is charged besides its arithmetic

    def work(self) -> float:
        """Of one net's epoch."""
        architecture, rows = self.setting.architecture, len(self.cases)
        if isinstance(self.setting.plan.optimizer, LevenbergMarquardt):
            return work_per_step(architecture, rows)
        return work_per_row(architecture) * (rows + 4) + self.overhead

    def population_work(self) -> float:
        """Of the next population."""
        return self.work() * self.setting.plan.epochs * _population_size(self)


@dataclass(frozen=True)
class Finish:
    """The best net of a race."""

    contender: Contender
    setting: Setting
    seed: int
    error: float
    solved: bool


def gain_of(architecture: Architecture) -> float:
    """How large its steps and starts should be. A logistic unit is three times as flat as the others."""
    return 1 if set(architecture.hidden) <= {"logistic"} else 1 / 3


def wide_start(architecture: Architecture) -> FanIn:
    """One at which the units already bend within the range of standardized inputs."""
    gain = gain_of(architecture)
    return FanIn(gain=2 + 2 * gain, bias_sd=0.5 + gain)


def contenders_for(architecture: Architecture, cases: Cases, margin: float, time_limit: float) -> list[Contender]:
    """In the order in which they most often win."""
    gain = gain_of(architecture)
    rates = [gain * rate for rate in (0.3, 0.1, 0.03, 0.01)]
    narrow, wide = FanIn(), wide_start(architecture)
    batched = len(cases) > FULL_BATCH_ROWS
    if architecture.parameter_count > 3000:
        rates = [rate / 5 for rate in rates]
    fast, brisk, steady, slow = (Adam(float(f"{rate:.1g}"), beta2=0.95) for rate in rates)
    entries: list[tuple[Optimizer, FanIn, bool]] = [  # the last says whether the inputs are centred
        (fast, narrow, True),
        (brisk, narrow, True),
        (brisk, wide, True),
        (slow, narrow, True) if batched else (Rprop(), narrow, True),
        (fast, narrow, False),
        (steady, narrow, True),
    ]
    if architecture.loss == "squared" and work_per_step(architecture, len(cases)) * 100 < SECOND * time_limit:
        place = 0 if architecture.output == "linear" else len(entries)
        entries[place:place] = [(LevenbergMarquardt(), init, True) for init in (wide, wide, narrow, wide)]
    scalings = {centred: Scaling.of(architecture, cases, centred) for centred in (True, False)}
    scaled = {centred: scaling.apply(cases) for centred, scaling in scalings.items()}
    adapted = scalings[True].adapted(architecture)  # both scale the targets alike
    contenders = []
    for optimizer, init, centred in entries:
        plan = Plan(optimizer, margin=margin)
        if isinstance(optimizer, Adam) and (batched or architecture.output == "linear"):  # these need to settle
            plan = replace(plan, batch_size=BATCH if batched else None, schedule=Decay(warmup=0.05))
        contender = Contender(Setting(adapted, init, plan), scalings[centred], scaled[centred])
        contender.overhead = 0 if is_compiled(architecture) else NUMPY_EPOCH
        affordable = int(SECOND * time_limit / (8 * len(entries)) / (contender.work() * _population_size(contender)))
        contender.setting = contender.setting.lasting(max(1, min(FIRST_EPOCHS, affordable)))
        contenders.append(contender)
    return contenders


def _population_size(contender: Contender) -> int:
    return POPULATION if contender.setting.in_lanes(contender.cases) else 1


class Race:
    """It ends with a winner, when it no longer gains, or at the time limit or, without one, the work limit."""

    def __init__(
        self,
        contenders: list[Contender],
        seed: int,
        time_limit: float | None = None,
        work_limit: float = SECOND * USUAL_SECONDS,
        threads: int | None = None,
        poll: Poll = carry_on,
    ) -> None:
        self._work_limit = work_limit
        self._threads = threads
        self._poll = poll
        self._contenders, self._seed = contenders, seed
        self._deadline = None if time_limit is None else time.monotonic() + time_limit
        self.work = 0.0
        self.starts = 0

    def run(self) -> Finish:
        best, idle_rounds = self._train(self._contenders[0]), 0
        waiting, before = self._contenders[1:], math.inf
        while True:
            for contender in waiting:
                if best.solved or not self._has_time_for(contender):
                    return best
                finish = self._train(contender)
                best = finish if finish.solved or finish.error < best.error else best
            idle_rounds, before = 0 if best.error < 0.99 * before else idle_rounds + 1, best.error
            if idle_rounds >= PATIENCE and self.work > SECOND:
                return best
            self._contenders.sort(key=lambda contender: contender.error)
            if self.work > SECOND / 2:
                del self._contenders[max(2, (len(self._contenders) + 1) // 2) :]
            waiting = self._contenders

    def _has_time_for(self, contender: Contender) -> bool:
        """Twice over, since the winner must also be trained again for its record."""
        if self._deadline is not None:
            return time.monotonic() + 2 * contender.seconds <= self._deadline
        return self.work + 2 * contender.population_work() <= self._work_limit

    def _train(self, contender: Contender) -> Finish:
        setting, size = contender.setting, _population_size(contender)
        numbers = np.arange(self.starts, self.starts + size - len(contender.leaders), dtype=np.uint64)
        seeds = np.concatenate(
            [contender.leaders, (random_bits(np.uint64(self._seed), numbers) >> 32).astype(np.int64)]
        )
        self.starts += len(numbers)
        began = time.perf_counter()
        results = setting.train(contender.cases, seeds, self._poll, until_first=True, threads=self._threads)
        self.work += (contender.work() * (results.epochs.max() + 1)) * size + 1e-4 * SECOND
        errors = np.nan_to_num(results.errors, nan=math.inf)
        order = np.lexsort((errors, results.outcomes != Outcome.SOLVED.code))
        error, epochs = float(errors[order[0]]), setting.plan.epochs
        # A net that has had all the epochs it will get, or gained nothing from the last ones, is stuck.
        moving = epochs < contender.most_epochs and error < 0.9 * contender.error and results.epochs[order[0]] == epochs
        contender.leaders, contender.error = seeds[order[: KEPT if moving else 0]], error
        contender.setting = setting.lasting(min(2 * epochs, contender.most_epochs))
        contender.seconds = (time.perf_counter() - began) * contender.setting.plan.epochs / epochs
        return Finish(
            contender, setting, int(seeds[order[0]]), error, results.outcomes[order[0]] == Outcome.SOLVED.code
        )
