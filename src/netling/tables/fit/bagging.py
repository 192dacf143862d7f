"""Training one design's nets, one for each fold, and keeping them as they were at their best."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace

import numpy as np

from netling.core.architecture import Architecture, Array, Array64
from netling.core.plan import Plan
from netling.core.state import State
from netling.core.threads import map_on_threads
from netling.engine import compile_training, measure, predictor
from netling.tables.fit.recipe import Design
from netling.tables.fit.training_set import Split, TrainingSet
from netling.tables.model import Member
from netling.training.loop import train_in_stages

CHECKPOINTS = 36
PATIENCE, WORSE = 6, 1.03
SMOOTHING = 0.8  # a checkpoint's weights are a running average, which steadies those taken at a high rate


@dataclass(eq=False)
class Candidate:
    """One net on its way through training. The lists have an entry for each checkpoint."""

    seed: int
    split: Split
    epochs: list[int] = field(default_factory=list)
    parameters: list[Array] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)  # the loss per held-out row
    squares: list[float] = field(default_factory=list)  # the same as squared error, by which nets are judged
    losses: Array64 = field(default_factory=lambda: np.zeros(0))
    share: float = 0  # of its training that is done

    def overfits(self) -> bool:
        """Whether it has been clearly worse than its best for a good while."""
        return len(self.squares) > PATIENCE and min(self.squares[-PATIENCE:]) > WORSE * min(self.squares)

    def nearest(self, checkpoint: int) -> int:
        """That checkpoint or, if training ended before it, the last."""
        return min(checkpoint, len(self.epochs) - 1)


class Bag:
    """Nets of one design on one table's features."""

    def __init__(self, data: TrainingSet, features: Array, design: Design, architecture: Architecture) -> None:
        # Centred inputs train faster. The first biases take the shift back in the end.
        self._centers = features[: data.rows].mean(axis=0, dtype=np.float64).astype(np.float32)
        features -= self._centers
        self._data, self._features, self._design, self._architecture = data, features, design, architecture

    def train(
        self, candidates: Sequence[Candidate], plan: Plan, seconds: float, threads: int, report: Callable[[float], None]
    ) -> None:
        """Side by side on threads, within about `seconds` in all."""
        compile_training()
        halted, at_once = threading.Event(), min(threads, len(candidates))
        turns = math.ceil(len(candidates) / at_once)

        def watch() -> None:
            if halted.is_set():
                raise CancelledError

        def train(place: int) -> None:
            left = len(candidates) - place // at_once * at_once  # the last turn's nets share out the idle cores
            self._train_one(candidates[place], plan, seconds / turns, max(1, threads // left), watch)

        def show() -> None:
            report(sum(candidate.share for candidate in candidates) / len(candidates))

        map_on_threads(train, range(len(candidates)), at_once, halted.set, show)

    def _train_one(self, net: Candidate, plan: Plan, seconds: float, threads: int, watch: Callable[[], None]) -> None:
        deadline, architecture = time.monotonic() + seconds, self._architecture
        state = State(architecture, self._design.start(architecture, net.seed), net.seed)
        cases, held_out = (None if rows is None else self._data.cases(self._features, rows) for rows in net.split)
        assert cases is not None
        epochs = np.unique(np.linspace(0, plan.epochs, CHECKPOINTS + 1).round().astype(int))[1:].tolist()
        keep, average = SMOOTHING ** (CHECKPOINTS / len(epochs)), state.parameters
        stages = train_in_stages(state, cases, plan, epochs, threads=threads, poll=lambda epoch: watch())
        for taken, (epoch, history) in enumerate(zip(epochs, stages, strict=False), 1):
            watch()
            average = average + (state.parameters - average) * np.float32((1 - keep) / (1 - keep**taken))
            net.epochs.append(epoch)
            net.parameters.append(average)
            if held_out:
                # Cross-entropy turns upward at the first few confident mistakes, while the answers still improve.
                judged = dict.fromkeys([architecture, replace(architecture, loss="squared")])
                errors = [measure(each, average, held_out, threads=threads).error for each in judged]
                net.errors.append(errors[0])
                net.squares.append(errors[-1])
            net.losses, net.share = history.losses, epoch / plan.epochs
            if net.overfits() or time.monotonic() > deadline:
                break
        net.share = 1

    def misses(self, candidates: Sequence[Candidate], checkpoint: int) -> Array:
        """Output minus target for each held-out row, averaged over the nets that held it out."""
        targets, weights = self._data.targets, self._data.weights
        sums, counts = np.zeros_like(targets), np.zeros(len(targets), np.float32)
        for net in candidates:
            if (rows := net.split.held_out) is not None:
                sums[rows] += predictor(self._architecture)(
                    net.parameters[net.nearest(checkpoint)], self._features[rows]
                )[0]
                counts[rows] += 1
        held = counts > 0
        misses = sums[held] / counts[held, None] - targets[held]
        return np.asarray(misses if weights is None else misses * np.sqrt(weights[held, None]))

    def member(self, net: Candidate, checkpoint: int, weight: float) -> Member:
        at = net.nearest(checkpoint)
        parameters = net.parameters[at].copy()
        weights, biases = self._architecture.split(parameters)
        biases[0][:] -= np.einsum("f,fu->u", self._centers, weights[0])
        epochs = np.arange(len(net.losses)) + 1
        by_epoch = np.interp(epochs, net.epochs, net.errors) if net.errors else np.zeros(0)
        state = State(self._architecture, parameters, net.seed, net.epochs[at])
        return Member(state, weight, net.losses, np.nan_to_num(by_epoch))


def best_checkpoint(candidates: Sequence[Candidate]) -> int:
    """One for all folds, since each fold's own best would mostly be the luck of its few rows."""
    if not candidates[0].squares:
        return CHECKPOINTS
    table = [[net.squares[net.nearest(checkpoint)] for checkpoint in range(CHECKPOINTS)] for net in candidates]
    return int(np.nan_to_num(table, nan=np.inf).sum(axis=0).argmin())
