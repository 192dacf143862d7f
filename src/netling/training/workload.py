"""What `train` with no optimizer has been given to do: what that costs, and which rules suit it."""

from dataclasses import replace

import numpy as np

from netling.core.cases import Cases
from netling.core.optimizers import Adam, GradientDescent, LevenbergMarquardt, Rprop
from netling.core.plan import Plan
from netling.core.state import State
from netling.core.threads import Poll
from netling.engine import work_per_row
from netling.errors import NetlingError
from netling.training import loop
from netling.training.levenberg import work_per_step

NEARLY_EXACT = 1e-4  # of the targets' variance

# Work, in the units of `engine.work_per_row`.
UPDATE_WORK = 6000  # of even the smallest update
TOY_WORK = 2e4  # of an epoch of a task so small that nobody notices a wide search
LEVENBERG_WORK = 5e6  # the most for one step


class Workload:
    def __init__(self, state: State, cases: Cases, plan: Plan, hooks: loop.Hooks, threads: int | None) -> None:
        architecture, rows = state.architecture, len(cases)
        self.state, self.cases, self.plan, self.threads = state, cases, plan, threads
        self._hooks = hooks
        self.random = np.random.default_rng([state.seed, state.epochs])
        self.updates = -(-rows // plan.rows_per_batch(rows))  # in an epoch
        self.whole = self.updates == 1 and not plan.balanced
        self.steady = self.whole and not architecture.dropout  # whether the same weights always meet the same error
        self.work = work_per_row(architecture) * rows + UPDATE_WORK * self.updates  # of an epoch
        self.toy = work_per_row(architecture) * rows <= TOY_WORK

    def poll_at(self, done: int) -> Poll:
        """For work on copies, during which the run stays at this epoch."""
        return lambda: self._hooks.report(done, self.plan.epochs)

    def sample(self, rows: int) -> Cases:
        cases = self.cases
        return cases if rows >= len(cases) else cases.take(self.random.choice(len(cases), rows, replace=False))

    def rules(self, lowest: float) -> set[type]:
        """Those that may compete, once the error has been as low as this."""
        plan, architecture, cases = self.plan, self.state.architecture, self.cases
        rules: set[type] = {Adam, GradientDescent}
        if not self.steady or plan.schedule or plan.weight_decay:  # noise misleads the others, and they have no rate
            return rules
        rules.add(Rprop)
        if architecture.output != "linear" or work_per_step(architecture, len(cases)) > LEVENBERG_WORK:
            return rules
        # Its steps are dear, and pay only where precision is asked for or the targets prove to have no noise.
        spread = 0.5 * cases.targets.var(axis=0).sum() * loop.summed_rows(self.state, cases)[0]
        if plan.margin or self.toy or lowest < NEARLY_EXACT * spread:
            try:
                replace(plan, optimizer=LevenbergMarquardt()).check(architecture, len(cases))
            except NetlingError:
                return rules
            rules.add(LevenbergMarquardt)
        return rules
