"""Nets on their way through training, side by side on threads, each kept as it was at every checkpoint."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from netling.core.architecture import Array, Array64
from netling.core.cases import Cases
from netling.core.plan import Plan
from netling.core.state import State
from netling.core.threads import Halt, map_on_threads
from netling.engine import measure
from netling.training.loop import train_in_stages

WORK_A_SECOND = 1e10  # of one core, on the safe side
CHECKPOINTS = 12
PATIENCE, WORSE = 3, 1.03  # a net stops after so many checkpoints that err so many times as much as its best,
LEARNED = 0.85  # if its training error fell to this share meanwhile. Otherwise it is the high rate that shakes it
SMOOTHING = 0.5  # a checkpoint's weights are a running average, which steadies those taken at a high rate


class Turn(NamedTuple):
    """What one of several jobs may use."""

    threads: int
    deadline: float
    report: Callable[[float], None]  # takes the share that is done, and raises once the jobs are called off


class Budget(NamedTuple):
    """What a stage of the fit may use."""

    threads: int
    deadline: float = math.inf
    report: Callable[[float], None] = lambda share: None
    done: tuple[float, float] = (0, 1)  # the shares of the whole fit at which this stage starts and ends

    @property
    def seconds(self) -> float:
        return self.deadline - time.monotonic()

    def part(self, start: float, end: float) -> Budget:
        """For the work between these shares of the stage, once that before it is done."""
        first, last = self.done
        deadline = time.monotonic() + self.seconds * (end - start) / (1 - start)
        return self._replace(deadline=deadline, done=(first + start * (last - first), first + end * (last - first)))

    def progress(self, share: float) -> None:
        self.report(self.done[0] + share * (self.done[1] - self.done[0]))

    def side_by_side[T](self, jobs: Sequence[Callable[[Turn], T]]) -> list[T]:
        """Each job gets an equal share of the time."""
        halt = Halt()
        at_once = min(self.threads, len(jobs))
        seconds = self.seconds / math.ceil(len(jobs) / at_once)
        shares = [0.0] * len(jobs)

        def run(place: int) -> T:
            def report(share: float) -> None:
                halt.poll()
                shares[place] = share

            left = len(jobs) - place // at_once * at_once  # the last turn's jobs share out the idle cores
            result = jobs[place](Turn(max(1, self.threads // left), time.monotonic() + seconds, report))
            report(1)
            return result

        return map_on_threads(run, range(len(jobs)), at_once, halt.set, lambda: self.progress(sum(shares) / len(jobs)))


@dataclass(eq=False)
class Candidate:
    """The lists have an entry for each checkpoint."""

    start: State
    epochs: list[int] = field(default_factory=list)
    parameters: list[Array] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)  # the loss per held-out row
    squares: list[float] = field(default_factory=list)  # the same as squared error, by which nets are compared
    losses: Array64 = field(default_factory=lambda: np.zeros(0))  # per training row, in each epoch

    def train(self, cases: Cases, held_out: Cases | None, plan: Plan, turn: Turn) -> None:
        state = replace(self.start, parameters=self.start.parameters.copy())
        epochs = np.unique(np.linspace(0, plan.epochs, CHECKPOINTS + 1).round().astype(int))[1:].tolist()
        keep = SMOOTHING ** (CHECKPOINTS / len(epochs))
        average = state.parameters
        stages = train_in_stages(
            state, cases, plan, epochs, threads=turn.threads, poll=lambda epoch: turn.report(epoch / plan.epochs)
        )
        for taken, (epoch, history) in enumerate(zip(epochs, stages, strict=False), 1):
            turn.report(epoch / plan.epochs)
            average = average + (state.parameters - average) * np.float32((1 - keep) / (1 - keep**taken))
            self.losses = history.losses
            self.keep(epoch, average, held_out, turn.threads)
            if self._overfits() or time.monotonic() > turn.deadline:
                break

    def keep(self, epoch: int, parameters: Array, held_out: Cases | None, threads: int) -> None:
        """Make a checkpoint."""
        self.epochs.append(epoch)
        self.parameters.append(parameters)
        if held_out:
            architecture = self.start.architecture
            # Cross-entropy turns upward at the first few confident mistakes, while the answers still improve.
            with_each_loss = dict.fromkeys([architecture, replace(architecture, loss="squared")])
            errors = [measure(each, parameters, held_out, threads=threads).error for each in with_each_loss]
            self.errors.append(errors[0])
            self.squares.append(errors[-1])

    def _overfits(self) -> bool:
        if not has_turned(self.squares, PATIENCE, WORSE):
            return False
        best = self.epochs[int(np.argmin(self.squares))]
        return bool(self.losses[-1] < LEARNED * self.losses[min(max(best, 1), len(self.losses)) - 1])

    def state_at(self, checkpoint: int) -> State:
        parameters = up_to(self.parameters, checkpoint)
        return State(self.start.architecture, parameters, self.start.seed, up_to(self.epochs, checkpoint))

    @property
    def validation_losses(self) -> Array64:
        if not self.errors:
            return np.zeros(0)
        return np.nan_to_num(np.interp(np.arange(len(self.losses)) + 1, self.epochs, self.errors))


def up_to[T](entries: Sequence[T], checkpoint: int) -> T:
    """The entry of that checkpoint or, if training ended before it, the last."""
    return entries[min(checkpoint, len(entries) - 1)]


def has_turned(squares: Sequence[float], patience: int, worse: float) -> bool:
    """Whether the last few of these errors are all `worse` times the least, or more."""
    return len(squares) > patience and min(squares[-patience:]) > worse * min(squares)


def best_checkpoint(squares: Sequence[Sequence[float]]) -> int:
    """From each fold's errors. One for all, as each fold's own best would mostly be the luck of its few rows."""
    if not squares[0]:
        return CHECKPOINTS
    longest = max(map(len, squares))
    table = [np.pad(each, (0, longest - len(each)), "edge") for each in squares]
    return int(np.nan_to_num(table, nan=np.inf).sum(axis=0).argmin())
