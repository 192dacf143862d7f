"""Training the ensembles: for each kind of member a net on each fold, kept as it was at its best, then the blend."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from netling.core.architecture import Array, Array64
from netling.core.cases import Cases
from netling.core.plan import Plan
from netling.core.scaling import fold_inputs
from netling.core.state import State
from netling.core.threads import Halt, Poll, cores, map_on_threads
from netling.engine import measure, predictor, work_per_row
from netling.equations.random import random_bits
from netling.tables.examples import Indices
from netling.tables.fit.precise import may_try_precise, train_precise
from netling.tables.fit.recipe import FOLDS, LEAST_SHARE, MANY_ROWS, MemberKind, Recipe
from netling.tables.fit.training_set import Split, TrainingSet
from netling.tables.model import Ensemble, Member
from netling.training.loop import train_in_stages

CHECKPOINTS = 36
PATIENCE, WORSE = 6, 1.03  # a net stops after so many checkpoints that err so many times as much as its best
SMOOTHING = 0.8  # a checkpoint's weights are a running average, which steadies those taken at a high rate
WORK_A_SECOND = 2e10  # of one core, on the safe side
CAUTION = 5  # pulls the blend toward equal shares, as strongly as so many rows on which no two ensembles err alike


def train_ensembles(
    data: TrainingSet, recipe: Recipe, deadline: float, progress: Callable[[float], None]
) -> tuple[tuple[Ensemble, ...], Array]:
    """One for each kind of member that has time to train and earns a share of the answer, or the precise kind alone.

    Also the blend's weighted residuals on the held-out rows.
    """
    kinds = recipe.kinds(data.given_rows)
    stages = len(kinds) + may_try_precise(data, recipe)
    ensembles: list[Ensemble] = []
    residuals = []
    for number, kind in enumerate(kinds):
        seconds = (deadline - time.monotonic()) / (len(kinds) - number)
        if seconds <= 0 and ensembles:
            break
        end = time.monotonic() + seconds
        ensemble, missed = Bag(data, kind, recipe).train(
            number, end, lambda share: progress((len(ensembles) + share) / stages)
        )
        ensembles.append(ensemble)
        residuals.append(missed)
    shares = blend(residuals).tolist()
    blended = np.sum([share * missed for share, missed in zip(shares, residuals, strict=True)], axis=0)
    if precise := train_precise(data, recipe, blended, deadline, lambda share: progress((len(kinds) + share) / stages)):
        return (precise,), blended
    return tuple(
        Ensemble(ensemble.blocks, tuple(replace(member, weight=share * member.weight) for member in ensemble.members))
        for ensemble, share in zip(ensembles, shares, strict=True)
        if share > 0
    ), blended


@dataclass(eq=False)
class Candidate:
    """One net on its way through training. The lists have an entry for each checkpoint."""

    seed: int
    split: Split
    epochs: list[int] = field(default_factory=list)
    parameters: list[Array] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)  # the loss per held-out row
    squares: list[float] = field(default_factory=list)  # the same as squared error, by which nets are compared
    losses: Array64 = field(default_factory=lambda: np.zeros(0))
    share: float = 0  # of its training that is done

    def overfits(self) -> bool:
        return len(self.squares) > PATIENCE and min(self.squares[-PATIENCE:]) > WORSE * min(self.squares)

    def nearest(self, checkpoint: int) -> int:
        """That checkpoint or, if training ended before it, the last."""
        return min(checkpoint, len(self.epochs) - 1)


class Bag:
    """The nets of one kind, with the features that they see."""

    def __init__(self, data: TrainingSet, kind: MemberKind, recipe: Recipe) -> None:
        self._data, self._kind, self._recipe = data, kind, recipe
        self._threads = recipe.threads or cores()
        self._blocks, self._features = data.encode(kind)
        self._architecture = data.targets.architecture(self._features.shape[1], kind.hidden, kind.activation)
        # Centred inputs train faster. The first biases take the shift back in the end.
        self._centers = self._features[: data.rows].mean(axis=0, dtype=np.float64).astype(np.float32)
        self._features -= self._centers

    def train(self, number: int, deadline: float, progress: Callable[[float], None]) -> tuple[Ensemble, Array]:
        """The ensemble and its held-out residuals. `number` gives each kind its own seeds."""
        data, recipe = self._data, self._recipe
        single = recipe.hidden is not None
        repeats = 1 if single else 2 if data.rows >= MANY_ROWS // 2 else FOLDS
        splits = data.folds or [data.everything] * repeats
        seeds = random_bits(np.uint64(recipe.seed), np.arange(len(splits), dtype=np.uint64) + FOLDS * number) >> 32
        nets = [Candidate(seed, split) for seed, split in zip(seeds.tolist(), splits, strict=True)]
        refit = single and len(nets) > 1  # for one plain net, the folds only tell how long to train it on all rows

        plan = self._kind.plan(data.rows, recipe.epochs)
        seconds = deadline - time.monotonic()
        if recipe.time_limit:  # a shorter run that settles is far better than a long one that is cut off
            busy = min(self._threads, max(len(nets), 2))
            seconds_per_net = seconds * busy / (len(nets) + (2 if refit else 0))
            affordable = seconds_per_net * WORK_A_SECOND / (work_per_row(self._architecture) * data.rows)
            plan = replace(plan, epochs=int(np.clip(affordable, 1, plan.epochs)))
        self._train_all(nets, plan, 0.7 * seconds if refit else seconds, progress)
        best = best_checkpoint(nets)
        residuals = self._residuals(nets, best)
        if refit:  # from the best start, as small nets get stuck from some
            seed = min(nets, key=lambda net: net.squares[net.nearest(best)]).seed
            nets = [Candidate(seed, data.everything)]
            self._train_all(nets, plan, deadline - time.monotonic(), lambda share: None)
        return Ensemble(self._blocks, tuple(self._member(net, best, 1 / len(nets)) for net in nets)), residuals

    def _train_all(
        self, nets: Sequence[Candidate], plan: Plan, seconds: float, progress: Callable[[float], None]
    ) -> None:
        """Side by side on threads, within about `seconds` in all."""
        halt = Halt()
        at_once = min(self._threads, len(nets))
        turns = math.ceil(len(nets) / at_once)

        def train(place: int) -> None:
            left = len(nets) - place // at_once * at_once  # the last turn's nets share out the idle cores
            self._train_one(nets[place], plan, seconds / turns, max(1, self._threads // left), halt.poll)

        def show() -> None:
            progress(sum(net.share for net in nets) / len(nets))

        map_on_threads(train, range(len(nets)), at_once, halt.set, show)

    def _train_one(self, net: Candidate, plan: Plan, seconds: float, threads: int, poll: Poll) -> None:
        deadline = time.monotonic() + seconds
        state = self._kind.start(self._architecture, net.seed)
        cases = self._cases(net.split, net.split.train)
        held_out = None if net.split.held_out is None else self._cases(net.split, net.split.held_out)
        # Cross-entropy turns upward at the first few confident mistakes, while the answers still improve.
        with_each_loss = dict.fromkeys([self._architecture, replace(self._architecture, loss="squared")])
        epochs = np.unique(np.linspace(0, plan.epochs, CHECKPOINTS + 1).round().astype(int))[1:].tolist()
        keep = SMOOTHING ** (CHECKPOINTS / len(epochs))
        average = state.parameters
        stages = train_in_stages(state, cases, plan, epochs, threads=threads, poll=lambda epoch: poll())
        for taken, (epoch, history) in enumerate(zip(epochs, stages, strict=False), 1):
            poll()
            average = average + (state.parameters - average) * np.float32((1 - keep) / (1 - keep**taken))
            net.epochs.append(epoch)
            net.parameters.append(average)
            if held_out:
                errors = [measure(each, average, held_out, threads=threads).error for each in with_each_loss]
                net.errors.append(errors[0])
                net.squares.append(errors[-1])
            net.losses = history.losses
            net.share = epoch / plan.epochs
            if net.overfits() or time.monotonic() > deadline:
                break
        net.share = 1

    def _cases(self, split: Split, rows: Indices | slice) -> Cases:
        cases = Cases(self._features, self._data.net_targets, self._data.weights).take(rows)
        if split.target_means is not None:  # a fold's rows are a copy, so it can have means of its own
            last = slice(-split.target_means.shape[1], None)
            cases.inputs[:, last] = split.target_means[rows] - self._centers[last]
        return cases

    def _residuals(self, nets: Sequence[Candidate], checkpoint: int) -> Array:
        """Output minus target for each held-out row, averaged over the nets that held it out."""
        targets, weights = self._data.net_targets, self._data.weights
        sums, counts = np.zeros_like(targets), np.zeros(len(targets), np.float32)
        for net in nets:
            if (rows := net.split.held_out) is not None:
                inputs = self._cases(net.split, rows).inputs
                parameters = net.parameters[net.nearest(checkpoint)]
                sums[rows] += predictor(self._architecture)(parameters, inputs, self._threads)[0]
                counts[rows] += 1
        held = counts > 0
        residuals = sums[held] / counts[held, None] - targets[held]
        return np.asarray(residuals if weights is None else residuals * np.sqrt(weights[held, None]))

    def _member(self, net: Candidate, checkpoint: int, weight: float) -> Member:
        at = net.nearest(checkpoint)
        parameters = fold_inputs(self._architecture, net.parameters[at], self._centers)
        by_epoch = np.interp(np.arange(len(net.losses)) + 1, net.epochs, net.errors) if net.errors else np.zeros(0)
        state = State(self._architecture, parameters, net.seed, net.epochs[at])
        return Member(state, weight, net.losses, np.nan_to_num(by_epoch))


def best_checkpoint(nets: Sequence[Candidate]) -> int:
    """One for all folds, since each fold's own best would mostly be the luck of its few rows."""
    if not nets[0].squares:
        return CHECKPOINTS
    table = [[net.squares[net.nearest(checkpoint)] for checkpoint in range(CHECKPOINTS)] for net in nets]
    return int(np.nan_to_num(table, nan=np.inf).sum(axis=0).argmin())


def blend(residuals: list[Array]) -> Array64:
    """The shares, adding up to 1, in which ensembles with these held-out residuals err least together."""
    products = np.array([[np.sum(one * other, dtype=np.float64) for other in residuals] for one in residuals])
    shares = np.full(len(residuals), 1 / len(residuals))
    if not (np.isfinite(products).all() and products.trace() > 0):
        return shares
    products += np.diag(products.diagonal()) * CAUTION / len(residuals[0])
    for _ in range(200):  # move weight from the worst ensemble that has any to the best, as far as that pays
        slopes = (products * shares).sum(axis=1)
        best, worst = slopes.argmin(), np.where(shares > 0, slopes, -np.inf).argmax()
        bend = products[best, best] + products[worst, worst] - 2 * products[best, worst]
        if bend <= 0:
            break
        moved = min(shares[worst], (slopes[worst] - slopes[best]) / bend)
        shares[[best, worst]] += moved, -moved
    shares[shares < LEAST_SHARE] = 0
    return np.asarray(shares / shares.sum())
