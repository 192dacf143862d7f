"""The one loop around the engine. Every run of a single net that may pause comes through `train_in_stages`."""

import bisect
import itertools
import math
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from netling.core import checks
from netling.core.cases import Cases
from netling.core.history import History, Outcome
from netling.core.optimizers import BayesianRegularization, LevenbergMarquardt
from netling.core.plan import Plan
from netling.core.state import State
from netling.engine import Trainer
from netling.errors import NetlingError
from netling.training.advice import advise
from netling.training.bayesian import BayesianTrainer
from netling.training.levenberg import LevenbergTrainer

MAX_SNAPSHOT_BYTES = 4 * 2**30


def train_in_stages(
    state: State,
    cases: Cases,
    plan: Plan,
    pauses: Iterable[int] = (),
    *,
    validation: Cases | None = None,
    threads: int | None = None,
    poll: Callable[[int], None] = lambda epoch: None,
    trainer: Trainer | LevenbergTrainer | None = None,
) -> Generator[History]:
    """Carry out a plan on `state`, and yield the history so far at each pause and at the end.

    `pauses` are rising epochs of the plan, each read when it is needed. They do not change the weights. Until the
    end the outcome is RUNNING, and the caller may edit the weights or leave. Within a long stage, `poll` is told
    the epoch now and then, and may raise. A caller who has questions for the `trainer` afterward brings a new one.
    """
    leaders = plan.leaders(state.architecture)

    def tie() -> None:
        if leaders is not None:
            state.parameters[:] = state.parameters[leaders]

    tie()
    trainer = trainer or _trainer_for(state, cases, plan, validation, threads)
    rows = summed_rows(state, cases, validation)
    for pause in itertools.chain(pauses, [plan.epochs]):
        outcome = trainer.advance(min(pause, plan.epochs), lambda: poll(trainer.epoch))
        done = trainer.epoch
        if outcome == Outcome.OUT_OF_EPOCHS and done < plan.epochs:
            outcome = Outcome.RUNNING
        validation_losses = trainer.validation_losses[:done] if validation else None
        expected = trainer.expected_error() if isinstance(trainer, BayesianTrainer) else None
        yield History(outcome, plan.optimizer, trainer.losses[:done], validation_losses, rows, expected_error=expected)
        if outcome != Outcome.RUNNING:
            return
        tie()  # the caller may have edited the weights


def _trainer_for(
    state: State, cases: Cases, plan: Plan, validation: Cases | None, threads: int | None
) -> Trainer | LevenbergTrainer:
    if isinstance(plan.optimizer, BayesianRegularization):
        return BayesianTrainer(state, cases, plan, validation)
    if isinstance(plan.optimizer, LevenbergMarquardt):
        return LevenbergTrainer(state, cases, plan, validation)
    return Trainer(state, cases, plan, validation, threads)


def summed_rows(state: State, cases: Cases, validation: Cases | None = None) -> tuple[int, int]:
    if state.architecture.reduction == "mean":
        return 1, 1
    return len(cases), len(validation) if validation else 1


def train_through(
    state: State, cases: Cases, plan: Plan, threads: int | None = None, poll: Callable[[int], None] = lambda epoch: None
) -> History:
    """Carry out a plan without a pause."""
    return next(train_in_stages(state, cases, plan, threads=threads, poll=poll))


@dataclass(frozen=True)
class Hooks:
    """The ways in which users follow a run. None of them changes the weights."""

    validation: Cases | None = None
    snapshots: Sequence[int] = ()  # from `snapshot_epochs`
    callback: Callable[[History], object] | None = None  # after each epoch; True stops the run
    progress: Callable[[float], None] = lambda share: None  # told now and then how far the run is

    def pauses(self, epochs: int) -> Sequence[int]:
        return range(1, epochs) if self.callback else self.snapshots[1:]

    def report(self, epoch: int, epochs: int) -> None:
        self.progress(epoch / max(epochs, 1))


def chosen_epochs(name: str, given: int | Iterable[int], epochs: int, may_exceed: bool = False) -> Sequence[int]:
    """Rising epochs of a run, from an option that lists them or says how far apart they are."""
    if not isinstance(given, Iterable):
        return range(0, epochs + 1, checks.whole(f"{name}, the epochs from one to the next,", given, 1))
    last = math.inf if may_exceed else epochs
    return sorted({checks.whole(f"Each epoch in {name}", epoch, 0, last) for epoch in given})


def snapshot_epochs(snapshots: int | Iterable[int] | None, epochs: int, parameters: int) -> Sequence[int]:
    """From the option of `Network.train` to rising epochs that start at 0."""
    if snapshots is None:
        return ()
    wanted = [0, *snapshots] if isinstance(snapshots, Iterable) else snapshots
    chosen = chosen_epochs("snapshots", wanted, epochs, may_exceed=True)
    if bisect.bisect(chosen, epochs) * (4 * parameters + 200) > MAX_SNAPSHOT_BYTES:
        raise NetlingError("These snapshots would take more than 4 GB. Take them less often.")
    return chosen


def train(state: State, cases: Cases, plan: Plan, hooks: Hooks, threads: int | None = None) -> History:
    """Carry out a plan for a user: with the hooks, and with advice in the end."""
    stages = train_in_stages(
        state,
        cases,
        plan,
        hooks.pauses(plan.epochs),
        validation=hooks.validation,
        threads=threads,
        poll=lambda epoch: hooks.report(epoch, plan.epochs),
    )
    history = follow(state, stages, plan, hooks)
    return replace(history, advice=advise(state, cases, plan, history))


def follow(state: State, stages: Generator[History], plan: Plan, hooks: Hooks) -> History:
    """Serve the hooks at each pause of a run that has not yet begun."""
    plan.tie(state.architecture, state.parameters)  # the start is shown as it will be trained
    wanted = hooks.snapshots
    snapshots = {0: state.parameters.copy()} if wanted else {}
    done = 0
    with closing(stages):
        for history in stages:
            outcome = history.outcome
            hooks.report(history.epochs, plan.epochs)
            if hooks.callback and history.epochs > done:
                answer = hooks.callback(replace(history, snapshots=snapshots))
                state.check()
                if outcome == Outcome.RUNNING and isinstance(answer, bool | np.bool_) and answer:
                    outcome = Outcome.STOPPED
                    break
            done = history.epochs
            if wanted and wanted[bisect.bisect(wanted, done) - 1] == done:
                snapshots[done] = state.parameters.copy()
    if wanted:
        snapshots = {epoch: kept for epoch, kept in snapshots.items() if epoch < history.epochs}
        snapshots[history.epochs] = state.parameters.copy()
    return replace(history, outcome=outcome, snapshots=snapshots)
