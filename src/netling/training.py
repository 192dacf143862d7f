"""One call of training: runs the engine from pause to pause, and keeps the record."""

import bisect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from netling import checks
from netling.advice import advise
from netling.architecture import Array
from netling.cases import Cases, finite
from netling.engine import one_net
from netling.engine.trainer import Trainer
from netling.errors import NetlingError
from netling.history import History, Outcome
from netling.learner import Learner
from netling.levenberg import LevenbergTrainer
from netling.optimizers import LevenbergMarquardt
from netling.plan import Plan

MAX_SNAPSHOT_BYTES = 4 * 2**30
ENDINGS = {
    one_net.FINISHED: Outcome.OUT_OF_EPOCHS,
    one_net.SOLVED: Outcome.SOLVED,
    one_net.DIVERGED: Outcome.DIVERGED,
    one_net.CONVERGED: Outcome.CONVERGED,
}


@dataclass(frozen=True)
class Watch:
    """Ways to follow a run. None of them changes the weights."""

    validation: Cases | None = None
    snapshots: int | Iterable[int] | None = None
    callback: Callable[[History], object] | None = None  # after each epoch; True stops the run
    report: Callable[[float], None] = lambda share: None  # told now and then how far the run is

    def snapshot_epochs(self, epochs: int, parameters: int) -> Sequence[int]:
        if self.snapshots is None:
            return ()
        chosen: Sequence[int]
        if isinstance(self.snapshots, Iterable):
            chosen = sorted({0, *(checks.whole("Each epoch in snapshots", epoch, 0) for epoch in self.snapshots)})
        else:
            chosen = range(0, epochs + 1, checks.whole("snapshots, the epochs between two,", self.snapshots, 1))
        if bisect.bisect(chosen, epochs) * (4 * parameters + 200) > MAX_SNAPSHOT_BYTES:
            raise NetlingError("These snapshots would take more than 4 GB. Take them less often.")
        return chosen


def new_trainer(
    learner: Learner, cases: Cases, plan: Plan, validation: Cases | None, threads: int | None
) -> Trainer | LevenbergTrainer:
    if isinstance(plan.optimizer, LevenbergMarquardt):
        return LevenbergTrainer(learner, cases, plan, validation)
    return Trainer(learner, cases, plan, validation, threads)


def train(learner: Learner, cases: Cases, plan: Plan, watch: Watch, threads: int | None = None) -> History:
    wanted = watch.snapshot_epochs(plan.epochs, len(learner.parameters))
    trainer = new_trainer(learner, cases, plan, watch.validation, threads)
    now, snapshots = trainer.progress, dict[int, Array]()
    rows = (len(cases), len(watch.validation) if watch.validation else 1)
    mean = learner.architecture.reduction == "mean"

    def history(outcome: Outcome, advice: str = "") -> History:
        validation_losses = trainer.validation_losses[: now.epoch] if watch.validation else None
        losses = trainer.losses[: now.epoch]
        return History(outcome, plan.optimizer, losses, validation_losses, (1, 1) if mean else rows, snapshots, advice)

    def report() -> None:
        watch.report(now.epoch / max(plan.epochs, 1))

    outcome = Outcome.RUNNING
    while outcome == Outcome.RUNNING:
        later = bisect.bisect(wanted, now.epoch)
        if wanted and wanted[later - 1] == now.epoch:
            snapshots[now.epoch] = learner.parameters.copy()
        start = now.epoch
        pause = start + 1 if watch.callback else wanted[later] if later < len(wanted) else plan.epochs
        outcome = ENDINGS[trainer.advance(min(pause, plan.epochs), report)]
        if outcome == Outcome.OUT_OF_EPOCHS and now.epoch < plan.epochs:
            outcome = Outcome.RUNNING
        report()
        if watch.callback and now.epoch > start:
            answer = watch.callback(history(outcome))
            if outcome == Outcome.RUNNING and isinstance(answer, bool | np.bool_) and answer:
                outcome = Outcome.STOPPED
            finite("net.parameters", learner.parameters)
    if wanted:
        snapshots = {epoch: kept for epoch, kept in snapshots.items() if epoch < now.epoch}
        snapshots[now.epoch] = learner.parameters.copy()
    return history(outcome, advise(learner, cases, outcome, trainer.losses[: now.epoch]))
