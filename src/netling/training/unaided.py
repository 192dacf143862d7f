"""`train` with no optimizer.

The run is cut into stages. Between them, trials on copies choose the rule and the rate, idle units start afresh
if the error falls slowly, and a race looks for a better start if the net is trapped. Only the net's
own epochs are recorded. Every decision goes by counted work and none by the hooks, so a seed gives one result.
"""

import bisect
import math
from collections.abc import Generator, Sequence
from dataclasses import replace

import numpy as np

from netling.core.architecture import Array
from netling.core.cases import Cases
from netling.core.history import Curve, History, Outcome
from netling.core.optimizers import label
from netling.core.plan import Plan
from netling.core.state import State
from netling.core.words import counted
from netling.engine import measure
from netling.training import loop
from netling.training.advice import advise, plainly_wrong, undefined
from netling.training.best import Best
from netling.training.escapes import Escapes
from netling.training.planner import TRIAL_ROWS, Planner
from netling.training.renewal import renew
from netling.training.restarts import constrained
from netling.training.workload import Workload

SLOW, FLAT, DEAD_FLAT, WRECKED = 0.5, 0.9, 0.995, 2.0  # a stage's error as a share of the last one's
JOLT = 20  # the most by which renewing units may multiply the error


def train(state: State, cases: Cases, plan: Plan, hooks: loop.Hooks, threads: int | None = None) -> History:
    """Like `loop.train`, but the plan's optimizer is ignored."""
    pilot = Pilot(state, cases, plan, hooks, threads)
    history = loop.follow(state, pilot.stages(), plan, hooks)
    gap = undefined(state.architecture, cases) if pilot.has_diverged and not history.solved else ""
    return replace(history, choice=pilot.story(), advice=gap or advise(state, cases, plan, history, chosen=False))


class Pilot:
    """Steers one run, and remembers what it did."""

    def __init__(self, state: State, cases: Cases, plan: Plan, hooks: loop.Hooks, threads: int | None) -> None:
        self._state, self._cases, self._plan = state, cases, plan
        self._hooks, self._threads = hooks, threads
        self._load = Workload(state, cases, plan, hooks, threads)
        self._planner = Planner(self._load)
        self._escapes = Escapes(self._load)
        self._losses, self._validation_losses = np.empty((2, plan.epochs))
        self._done = 0  # epochs
        self._best = Best(state, cases, plan, threads)
        self._edited = False  # by the callback
        self._miss = math.inf  # the largest, after the last stage
        self._level = math.inf  # of the error, toward the end of the last stage
        self._booked: Plan | None = None  # the next stage, if a race has settled it
        self._renewed = 0
        self._escape = ""  # from the latest trap
        self._kept: int | None = None
        self.has_diverged = False

    def stages(self) -> Generator[History]:
        """Like `loop.train_in_stages`. However the run ends, unless solved, the net gets the best weights seen."""
        outcome = Outcome.RUNNING
        _, self._miss = self._best.offer(0)
        try:
            while outcome == Outcome.RUNNING:
                plan, self._booked = self._booked or self._next_stage(), None
                outcome = self._review((yield from self._stage(plan)))
                if outcome not in (Outcome.RUNNING, Outcome.SOLVED):
                    self._finish(retrace=True)
                yield from self._show(outcome)
        except BaseException as ending:  # GeneratorExit if the callback has stopped the run. Ctrl-C must be quick.
            if outcome == Outcome.RUNNING:
                self._finish(retrace=isinstance(ending, GeneratorExit))
            raise

    def story(self) -> str:
        if not self._done:
            return ""
        first = self._planner.first_rule or self._planner.rule
        parts = [f"{label(first)} did best in trials"]
        if self._renewed:
            parts.append(f"{counted(self._renewed, 'idle unit')} started afresh")
        if self._escape:
            parts.append(self._escape)
        if self._planner.rule != first:
            parts.append(f"it ended with {label(self._planner.rule)}")
        if self._kept is not None:
            parts.append(f"the weights are those of epoch {self._kept:,}, its best")
        return "; ".join(parts)

    # Training

    def _next_stage(self) -> Plan:
        return self._planner.next_stage(self._done, self._miss, self._best.error)

    def _stage(self, plan: Plan) -> Generator[History, None, History]:
        """Train the net itself, and show it at each pause before the stage's end."""
        state, first = self._state, self._done
        self._best.begin(first, plan)
        pauses: Sequence[int] = self._hooks.pauses(self._plan.epochs)
        within = pauses[bisect.bisect(pauses, first) : bisect.bisect_left(pauses, first + plan.epochs)]
        for history in loop.train_in_stages(
            state,
            self._cases,
            plan,
            (pause - first for pause in within),
            validation=self._hooks.validation,
            threads=self._threads,
            poll=lambda epoch: self._hooks.report(first + epoch, self._plan.epochs),
        ):
            new = slice(self._done - first, history.epochs)
            self._losses[first:][new] = history.losses[new]
            if history.validation_losses is not None:
                self._validation_losses[first:][new] = history.validation_losses[new]
            self._done = first + history.epochs
            if self._load.steady:
                self._best.note(history.losses, new.start)
            if history.outcome == Outcome.RUNNING:
                yield from self._show(Outcome.RUNNING)
        return history

    def _show(self, outcome: Outcome) -> Generator[History]:
        state, validation = self._state, self._hooks.validation
        losses = self._losses[: self._done]
        validation_losses = self._validation_losses[: self._done] if validation else None
        rows = loop.summed_rows(state, self._cases, validation)
        shown = state.parameters.copy()
        try:
            yield History(outcome, self._planner.rule, losses, validation_losses, rows, choice=self.story())
        finally:
            if not np.array_equal(shown, state.parameters):  # an edit is never undone, by going back or by a restart
                self._edited = True
                self._best.forget()

    def _move_to(self, parameters: Array) -> None:
        """The move counts as part of the last epoch, so that the record and the weights agree."""
        state = self._state
        state.parameters[:] = parameters
        if self._hooks.validation and self._done:
            error = measure(state.architecture, parameters, self._hooks.validation, threads=self._threads).error
            self._validation_losses[self._done - 1] = error

    def _finish(self, retrace: bool) -> None:
        if point := self._best.better_than_now(retrace):
            self._move_to(point.parameters)
            self._kept = point.epoch

    # After a stage

    def _review(self, stage: History) -> Outcome:
        """Deal with whatever has gone wrong, and say whether the run goes on."""
        if stage.solved:
            return Outcome.SOLVED
        self.has_diverged |= stage.outcome == Outcome.DIVERGED
        error, self._miss = self._best.offer(self._done)
        if self._done == self._plan.epochs:
            return Outcome.OUT_OF_EPOCHS
        before = self._level
        self._level = _level(stage.losses) if stage.outcome == Outcome.OUT_OF_EPOCHS else error
        wrecked = self._level > WRECKED * max(before, self._best.error)
        if stage.epochs == self._done:  # the first stage has only the start to go by, which may be a trained net
            wrecked = min(error, self._level) > WRECKED * self._best.error
        if stage.outcome == Outcome.DIVERGED or (wrecked and not self._plan.weight_decay):
            if not stage.epochs and not (math.isfinite(error) and self._planner.can_slow_down()):
                return Outcome.DIVERGED
            self._planner.slow_down()
            self._level = self._best.error
            if self._best.point:
                self._move_to(self._best.point.parameters)
            self._state.optimizer_state = None
            return Outcome.RUNNING
        converged = stage.outcome == Outcome.CONVERGED
        if not self._edited:
            # A net that has converged has its epochs to spare, and even the mean of some amounts is not plainly wrong.
            aim = self._plan.margin or plainly_wrong(self._cases) / (2 if converged else 1)
            late = self._plan.margin and 2 * self._done >= self._plan.epochs
            flat = self._level > (FLAT if self._plan.margin or self._load.toy else DEAD_FLAT) * before
            if (converged or late or flat) and self._miss >= aim > 0 and self._restart(aim):
                return Outcome.RUNNING
            if not converged and self._level > SLOW * before:
                self._renew(error)
        return Outcome.CONVERGED if converged else Outcome.RUNNING

    def _renew(self, error: float) -> None:
        state = self._state
        if self._plan.epochs - self._done < self._plan.epochs / 5:  # too late for new units to find their place
            return
        free = self._plan.free(state.architecture)
        sample = self._load.sample(TRIAL_ROWS)
        parameters, count = renew(state.architecture, state.parameters, sample, self._load.random, free)
        if not count:
            return
        parameters = constrained(state.architecture, self._plan, parameters, state.parameters)
        if measure(state.architecture, parameters, self._cases, threads=self._threads).error < JOLT * error:
            self._move_to(parameters)
            self._renewed += count

    def _restart(self, aim: float) -> bool:
        """If another start does better, the net takes its path."""
        escape = self._escapes.find(self._done, aim, self._load.rules(self._best.error))
        if escape is None:
            return False
        self._move_to(escape.start)
        self._state.optimizer_state = None
        self._booked = escape.plan
        self._planner.rule = escape.plan.optimizer
        self._level = math.inf
        how = "was shaken loose" if escape.shaken else "started afresh"
        self._escape = f"trapped at epoch {self._done:,}, the net {how}"
        return True


def _level(losses: Curve) -> float:
    """The error toward the end of a stage, without its spikes."""
    return float(losses[3 * len(losses) // 4 :].min())
