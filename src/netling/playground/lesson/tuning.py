"""From a method to a plan. The automatic rate takes trials, which can be spread over many short turns."""

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import replace

from netling.core.cases import Cases
from netling.core.optimizers import named
from netling.core.plan import Plan
from netling.core.state import State
from netling.engine import is_compiled, work_per_row
from netling.errors import NetlingError
from netling.playground.lesson.settings import Method
from netling.training.levenberg import work_per_step
from netling.training.rates import Trials

MARGIN = 0.2  # classes are solved once every output is this close to its target
TRIAL_EPOCHS, TRIAL_UPDATES = 1000, 2000
TRIAL_WORK = 1e8  # for each rate
PAUSES = 100  # in a trial on NumPy, which is too slow to take one in a single turn
MOST_LEVENBERG_WORK = 3e9  # for one step, which nothing can interrupt

# Higher rates sometimes win a short trial, but they make the picture jump about.
RATES = {
    "descent": (0.01, 0.03, 0.1, 0.3, 1.0),
    "momentum": (0.003, 0.01, 0.03, 0.1, 0.3),
    "unit": (0.01, 0.03, 0.1),
    "adam": (0.003, 0.01, 0.03),
}


def check_method(method: Method, start: State, rows: int) -> None:
    if method.rule == "lm" and work_per_step(start.architecture, rows) > MOST_LEVENBERG_WORK:
        raise NetlingError(
            f"With {start.architecture.parameter_count:,} weights and {rows:,} rows, a step of Levenberg–Marquardt "
            "would be too slow to watch. Use a smaller net or another optimizer."
        )


class Tuning:
    """Trials begin at the seed's weights, so the rate depends on the settings alone, whenever it is found."""

    def __init__(self, method: Method, start: State, cases: Cases) -> None:
        plan = Plan(named(method.rule, method.rate), batch_size=method.batch, weight_decay=method.decay)
        is_automatic = method.rate is None and method.rule in RATES
        self.plan = None if is_automatic else plan
        self._trials = _trials(plan, method.rule, start, cases)

    def work(self, deadline: float) -> Plan | None:
        """The plan, if it is found by then."""
        while self.plan is None:
            self.plan = next(self._trials)
            if time.perf_counter() >= deadline:
                break
        return self.plan


def _trials(plan: Plan, rule: str, start: State, cases: Cases) -> Iterator[Plan | None]:
    """None at each pause, and in the end the plan with the best rate."""
    architecture = start.architecture
    batch = plan.rows_per_batch(len(cases))
    # Besides its rows, each update costs about as much as a few full vectors of them.
    work = work_per_row(architecture) * len(cases) * (1 + 64 / batch)
    epochs = max(1, min(TRIAL_EPOCHS, TRIAL_UPDATES // math.ceil(len(cases) / batch), int(TRIAL_WORK / work)))
    trial = replace(plan, epochs=epochs, margin=None if architecture.output == "linear" else MARGIN)
    stride = epochs if is_compiled(architecture) else math.ceil(epochs / PAUSES)
    # A deep net gets only a short trial, in which a rate that will later wreck it still looks best.
    rates = RATES[rule][: len(RATES[rule]) - max(len(architecture.hidden) - 1, 0) // 2]
    trials = Trials(start, cases, trial, threads=1)
    untrained = trials.error_of(start.parameters)
    best, *lower = (named(rule, rate) for rate in reversed(rates))
    for optimizer in (best, *lower):
        for _ in trials.in_stages(optimizer, itertools.count(stride, stride)):
            yield None
        best = trials.best([optimizer, best])
        solved_at, error = trials.standing(best)
        # Once a rate works, lower ones are tried only for as long as they do better.
        if solved_at < math.inf or (best != optimizer and error < 0.5 * untrained):
            break
        yield None
    yield replace(plan, optimizer=best)
