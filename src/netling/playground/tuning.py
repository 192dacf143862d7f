"""The plan that a page trains by, with the automatic rate."""

from dataclasses import replace

from netling.core.architecture import Architecture
from netling.core.cases import Cases
from netling.core.optimizers import named, rate_of
from netling.core.plan import Plan
from netling.core.state import State
from netling.engine import LANES, work_per_row
from netling.errors import NetlingError
from netling.playground.settings import Method
from netling.training.levenberg import work_per_step
from netling.training.rates import best_optimizer

MARGIN = 0.2  # classes are solved once every output is this close to its target
TRIAL_EPOCHS = 1000
TRIAL_WORK = 2e8  # for each rate; all the trials together must not make a control feel slow
MOST_LEVENBERG_WORK = 3e9  # for one step, which nothing can interrupt

# Higher rates sometimes win a short trial, but they make the picture jump about.
RATES = {
    "descent": (0.01, 0.03, 0.1, 0.3, 1.0),
    "momentum": (0.003, 0.01, 0.03, 0.1, 0.3),
    "unit": (0.01, 0.03, 0.1),
    "adam": (0.003, 0.01, 0.03),
}


def needs_trials(method: Method) -> bool:
    return method.rate is None and method.rule in RATES


def check(method: Method, architecture: Architecture, rows: int) -> None:
    if method.rule == "lm" and work_per_step(architecture, rows) > MOST_LEVENBERG_WORK:
        raise NetlingError(
            f"With {architecture.parameter_count:,} weights and {rows:,} rows, a step of Levenberg–Marquardt would "
            "be too slow to watch. Use a smaller net or another optimizer."
        )


def plan_for(method: Method, start: State, cases: Cases) -> Plan:
    """Trials begin at the run's first weights, so that a replay gets the same rate."""
    optimizer = named(method.rule)
    plan = Plan(optimizer, batch_size=method.batch, weight_decay=method.decay)
    if not needs_trials(method):
        return plan if rate_of(optimizer) is None else replace(plan, optimizer=named(method.rule, method.rate))
    architecture, batch = start.architecture, plan.rows_per_batch(len(cases))
    # Besides its rows, each update costs about as much as a few full vectors of them.
    work = work_per_row(architecture) * len(cases) * (1 + 4 * LANES / batch)
    trial = replace(
        plan,
        epochs=max(1, min(TRIAL_EPOCHS, int(TRIAL_WORK / work))),
        margin=None if architecture.output == "linear" else MARGIN,
    )
    # A deep net gets only a short trial, in which a rate that will later wreck it still looks best.
    rates = RATES[method.rule][: len(RATES[method.rule]) - max(len(architecture.hidden) - 1, 0) // 2]
    optimizers = [named(method.rule, rate) for rate in rates]
    return replace(plan, optimizer=best_optimizer(optimizers, start, cases, trial, threads=1))
