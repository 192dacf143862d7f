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

from netling.core.architecture import RANGES, Array
from netling.core.cases import Cases
from netling.core.history import Curve, History, Outcome
from netling.core.optimizers import (
    Adam,
    Decay,
    GradientDescent,
    LevenbergMarquardt,
    Optimizer,
    Rprop,
    label,
    rate_of,
    with_rate,
)
from netling.core.plan import Plan
from netling.core.state import State
from netling.core.words import counted
from netling.engine import fits_lanes, measure, work_per_row
from netling.errors import NetlingError
from netling.training import loop
from netling.training.advice import advise, plainly_wrong, undefined
from netling.training.best import Best
from netling.training.levenberg import work_per_step
from netling.training.race import FIRST_EPOCHS, SECOND, Race, gain_of
from netling.training.rates import Trials, scaled
from netling.training.renewal import renew
from netling.training.restarts import Restart, constrained, descents, restarts_for

STAGES = 12
JUDGED = 4  # trials come before every fourth stage
LONG_STAGE = 400  # epochs. A longer run gets more stages, which grow as it goes.
FEWEST_UPDATES = 50  # in a stage
TRIAL_SHARE = 1 / 2  # of a stage
TRIAL_UPDATES, TRIAL_ROWS = 32, 256  # a trial that cannot afford so many updates takes fewer rows, down to these
WARMUP = 0.1  # of a trial and of the first stage; later stages get half of it
SLOW, FLAT, DEAD_FLAT, WRECKED = 0.5, 0.9, 0.995, 2.0  # a stage's error as a share of the last one's
JOLT = 20  # the most by which renewing units may multiply the error
FAVOUR = 0.5  # of Adam's error in a trial, for another rule to count as better: Adam gains more later on
CAUTION = 0.25  # the power of a run's length by which its best rate falls
BETTER = 0.9  # of the present rule's error in a trial, for another to take over
DECAYING_RATE = 1e-3  # the least under weight decay, which a lower rate would switch off
EARLY_DECAY = 0.03  # see `_early_decay`
NEARLY_ALL = 1 - 1e-6  # `Decay` takes only shares below 1
NEARLY_EXACT = 1e-4  # of the targets' variance

# Work, in the units of `engine.work_per_row`.
UPDATE_WORK = 6000  # of even the smallest update
TRIAL_WORK = 2e6  # of setting a trial up, so a shorter one saves nothing
FIRST_TRIAL_WORK = SECOND / 10  # the most, so that even a very long run soon begins
TOY_WORK = 2e4  # of an epoch of a task so small that nobody notices a wide search
LEVENBERG_WORK = 5e6  # the most for one step


def train(state: State, cases: Cases, plan: Plan, hooks: loop.Hooks, threads: int | None = None) -> History:
    """Like `loop.train`, but the plan's optimizer is ignored."""
    pilot = Pilot(state, cases, plan, hooks, threads)
    history = loop.follow(state, pilot.stages(), plan.epochs, hooks)
    gap = undefined(state.architecture, cases) if pilot.has_diverged and not history.solved else ""
    return replace(history, choice=pilot.story(), advice=gap or advise(state, cases, plan, history, chosen=False))


class Pilot:
    """Steers one run, and remembers what it did."""

    def __init__(self, state: State, cases: Cases, plan: Plan, hooks: loop.Hooks, threads: int | None) -> None:
        architecture, rows = state.architecture, len(cases)
        self._state, self._cases, self._plan = state, cases, plan
        self._hooks, self._threads = hooks, threads
        self._random = np.random.default_rng([state.seed, state.epochs])
        self._updates = -(-rows // plan.rows_per_batch(rows))  # in an epoch
        self._whole = self._updates == 1 and not plan.balanced
        self._steady = self._whole and not architecture.dropout  # whether the same weights always meet the same error
        self._work = work_per_row(architecture) * rows + UPDATE_WORK * self._updates  # of an epoch
        self._toy = work_per_row(architecture) * rows <= TOY_WORK
        self._raced = 0.0  # work
        self._losses, self._validation_losses = np.empty((2, plan.epochs))
        self._done = 0  # epochs
        self._stages = 0
        self._best = Best(state, cases, plan, threads)
        self._edited = False  # by the callback
        self._miss = math.inf  # the largest, after the last stage
        self._level = math.inf  # of the error, toward the end of the last stage
        rate = 0.003 if architecture.parameter_count > 3000 else round(0.1 * gain_of(architecture), 2)
        self._adam: Optimizer = Adam(rate, beta2=0.95)  # at the rate that suits it best
        self._rule: Optimizer = self._adam  # at its full rate
        self._first_rule: Optimizer | None = None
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
        first = self._first_rule or self._rule
        parts = [f"{label(first)} did best in trials"]
        if self._renewed:
            parts.append(f"{counted(self._renewed, 'idle unit')} started afresh")
        if self._escape:
            parts.append(self._escape)
        if self._rule != first:
            parts.append(f"it ended with {label(self._rule)}")
        if self._kept is not None:
            parts.append(f"the weights are those of epoch {self._kept:,}, its best")
        return "; ".join(parts)

    # Training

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
            if self._steady:
                self._best.note(history.losses, new.start)
            if history.outcome == Outcome.RUNNING:
                yield from self._show(Outcome.RUNNING)
        return history

    def _show(self, outcome: Outcome) -> Generator[History]:
        state, validation = self._state, self._hooks.validation
        validation_losses = self._validation_losses[: self._done] if validation else None
        rows = loop.summed_rows(state, self._cases, validation)
        shown = state.parameters.copy()
        try:
            yield History(outcome, self._rule, self._losses[: self._done], validation_losses, rows, choice=self.story())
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

    def _poll(self) -> None:
        self._hooks.report(self._done, self._plan.epochs)

    # Before a stage

    def _next_stage(self) -> Plan:
        total, done, schedule = self._plan.epochs, self._done, self._plan.schedule
        left = total - done
        epochs = min(-(-total // STAGES), max(LONG_STAGE, done // 2))
        trial_epochs = TRIAL_SHARE * min(total / STAGES, epochs)
        trial_epochs = min(trial_epochs, max(FIRST_TRIAL_WORK / self._work, done / 4))
        warm = schedule.warmup * total if schedule else 0
        epochs = max(epochs, -(-FEWEST_UPDATES // self._updates), int(warm) + 1 - done)
        epochs = left if 2 * left < 3 * epochs else epochs
        due = self._stages % JUDGED == 0 and not (schedule or self._plan.weight_decay)
        if self._first_rule is None or due:
            self._choose(trial_epochs)
        self._stages += 1
        self._first_rule = self._first_rule or self._rule
        rate = rate_of(self._rule)
        if rate is None or epochs == 0:
            return replace(self._plan, optimizer=self._rule, epochs=epochs, schedule=None)
        warmup = max(warm - done, 0) / epochs if schedule else WARMUP * (1 if done == 0 else 0.5)
        fall = self._share(done + epochs) / self._share(done)
        piece = Decay(to=min(fall, NEARLY_ALL), warmup=min(warmup, NEARLY_ALL))
        rule = with_rate(self._rule, rate * self._share(done))
        decay = self._plan.weight_decay or self._early_decay(rule, done + epochs)
        return replace(self._plan, optimizer=rule, epochs=epochs, schedule=piece, weight_decay=decay)

    def _early_decay(self, rule: Optimizer, until: int) -> float:
        """For a stage that ends at this epoch.

        At the high rates that win on full batches, Adam drives units into saturation while cases are still wrong,
        and those cases then have no gradient. Weight decay prevents that, and the rest of the run is free of it.
        """
        architecture = self._state.architecture
        early = until <= min(0.51 * self._plan.epochs, STAGES * LONG_STAGE / 2)
        prone = self._steady and architecture.hidden and architecture.output in RANGES and not self._toy
        if not (early and prone and isinstance(rule, Adam)) or self._miss < plainly_wrong(self._cases):
            return 0
        return EARLY_DECAY / max(rate_of(rule) or 0, 1)

    def _share(self, epoch: int) -> float:
        """Of the full rate, after so many epochs. It falls, so that the noise of the steps settles in the end."""
        schedule = self._plan.schedule or Decay()
        warm = schedule.warmup * self._plan.epochs
        return 1 - (1 - schedule.to) * max(epoch - warm, 0) / max(self._plan.epochs - warm, 1e-9)

    def _choose(self, epochs: float) -> None:
        trials, rules, share = self._trials(epochs), self._rules(), self._share(self._done)
        first = self._first_rule is None
        held = scaled(self._rule, share)
        adam = scaled(self._adam, share)
        adam = trials.climb(adam, 3, 8) if first else trials.climb(adam, 2, 1)
        if self._plan.weight_decay and (rate_of(adam) or 0) < DECAYING_RATE:
            adam = with_rate(adam, DECAYING_RATE)
        field = [adam]
        if self._toy:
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
        if first and not self._whole and self._plan.epochs:  # among noisy steps, a longer run wants a lower rate
            factor = min(1, trials.rows_met / (len(self._cases) * self._plan.epochs)) ** CAUTION
        self._adam, self._rule = scaled(adam, factor), scaled(best, factor)

    def _trials(self, epochs: float) -> Trials:
        """Of about so many epochs' work. Each lets its rate fall to 0, or the noise would count against high rates."""
        cases, left = self._cases, self._plan.epochs - self._done
        affordable = max(epochs, TRIAL_WORK / self._work)
        epochs = min(left, max(affordable, TRIAL_UPDATES / self._updates))
        if self._whole:
            rows = max(TRIAL_ROWS, math.ceil(len(cases) * affordable / max(epochs, 1)))
        else:
            rows = len(cases) if self._plan.balanced else math.ceil(len(cases) * epochs)
        plan = replace(self._plan, epochs=min(left, max(1, round(epochs))), schedule=Decay(warmup=WARMUP))
        if 0 < rows < len(cases):
            cases, plan = self._sample(rows), replace(plan, margin=None)
        return Trials(self._state, cases, plan, self._threads, self._poll)

    def _sample(self, rows: int) -> Cases:
        cases = self._cases
        return cases if rows >= len(cases) else cases.take(self._random.choice(len(cases), rows, replace=False))

    def _rules(self) -> set[type]:
        """Those that may compete now."""
        plan, architecture, cases = self._plan, self._state.architecture, self._cases
        rules: set[type] = {Adam, GradientDescent}
        if not self._steady or plan.schedule or plan.weight_decay:  # noise misleads the others, and they have no rate
            return rules
        rules.add(Rprop)
        if architecture.output != "linear" or work_per_step(architecture, len(cases)) > LEVENBERG_WORK:
            return rules
        # Its steps are dear, and pay only where precision is asked for or the targets prove to have no noise.
        spread = 0.5 * cases.targets.var(axis=0).sum() * loop.summed_rows(self._state, cases)[0]
        if plan.margin or self._toy or self._best.error < NEARLY_EXACT * spread:
            try:
                replace(plan, optimizer=LevenbergMarquardt()).check(architecture, len(cases))
            except NetlingError:
                return rules
            rules.add(LevenbergMarquardt)
        return rules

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
            lower = scaled(self._adam, 1 / 3)
            if not stage.epochs and (lower == self._adam or not math.isfinite(error)):
                return Outcome.DIVERGED
            self._rule = self._adam = lower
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
            flat = self._level > (FLAT if self._plan.margin or self._toy else DEAD_FLAT) * before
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
        parameters, count = renew(state.architecture, state.parameters, self._sample(TRIAL_ROWS), self._random, free)
        if not count:
            return
        parameters = constrained(state.architecture, self._plan, parameters, state.parameters)
        if measure(state.architecture, parameters, self._cases, threads=self._threads).error < JOLT * error:
            self._move_to(parameters)
            self._renewed += count

    def _race_allowance(self) -> float:
        """The work that all races so far may take. A very long run, which may be meant to be stopped, earns it."""
        run = self._work * min(self._plan.epochs, STAGES * max(LONG_STAGE, self._done // 2))
        if not self._state.architecture.hidden:  # no unit, no trap
            return 0
        if not (self._plan.margin or self._toy):
            return run / 2
        runs = 250 if fits_lanes(self._state.architecture, self._plan, len(self._cases)) else 30
        return max(run, min(runs * run, SECOND / 2 if self._plan.margin else SECOND / 20))

    def _restart(self, aim: float) -> bool:
        """Race other starts until one comes within `aim`. If the best is clearly better, the net takes its path."""
        state, cases = self._state, self._cases
        left = self._plan.epochs - self._done
        plan = replace(self._plan, epochs=left, margin=aim, schedule=None)
        if left * self._updates < 2 * FEWEST_UPDATES:
            return False
        while self._work * min(left, FIRST_EPOCHS) <= (allowance := self._race_allowance() - self._raced):
            contenders = restarts_for(state, cases, plan, self._rules())
            if contenders[0].population_work() > allowance:
                break
            seed = int(self._random.integers(2**32))
            race = Race(contenders, seed, work_limit=allowance, threads=self._threads, poll=self._poll)
            finish = race.run()
            self._raced += race.work
            # Lanes add their sums in another order, so the winner has to prove itself on the net's own engine.
            start = replace(state, parameters=finish.setting.start(finish.seed), optimizer_state=None)
            booked = replace(finish.setting.plan, margin=self._plan.margin)
            trials = Trials(start, cases, booked, self._threads, self._poll)
            standing = trials.standing(booked.optimizer)
            trapped = trials.error_of(state.parameters)
            if standing.solved_at < math.inf or standing.error < SLOW * trapped:
                self._move_to(start.parameters)
                state.optimizer_state = None
                self._booked, self._rule, self._level = booked, booked.optimizer, math.inf
                assert isinstance(finish.setting, Restart)
                how = "was shaken loose" if finish.setting.kept else "started afresh"
                self._escape = f"trapped at epoch {self._done:,}, the net {how}"
                return True
        return False


def _level(losses: Curve) -> float:
    """The error toward the end of a stage, without its spikes."""
    return float(losses[3 * len(losses) // 4 :].min())
