"""The nets of one kind of member, one for each fold, with the features that they see."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from netling.core.architecture import Array, Array64
from netling.core.scaling import fold_inputs
from netling.engine import predictor, work_per_row
from netling.equations.random import random_bits
from netling.tables.fit.candidates import WORK_A_SECOND, Budget, Candidate, Turn, best_checkpoint, up_to
from netling.tables.fit.recipe import FOLDS, MANY_ROWS, MemberKind, Recipe
from netling.tables.fit.training_set import Split, Trained, TrainingSet
from netling.tables.members import CHUNK, Ensemble, Member

MOST_WHITENED = 1000  # features
FAINT = 1e-3  # directions with less variance than this are not stretched further

Job = Callable[[Turn], None]


class Bag:
    def __init__(
        self, data: TrainingSet, kind: MemberKind, recipe: Recipe, number: int = 0, importance: Array64 | None = None
    ) -> None:
        """`number` gives each kind its own seeds. The slots of most `importance` get most of the ramps."""
        self._data, self._kind, self._recipe = data, kind, recipe
        self._blocks, self._features = data.encode(kind, importance)
        self._architecture = data.targets.architecture(self._features.shape[1], kind.hidden, kind.activation)
        # Centred and whitened inputs train faster. The first layer takes both back in the end.
        self._centers = self._features[: data.rows].mean(axis=0, dtype=np.float64).astype(np.float32)
        self._features -= self._centers
        self._whitening = None
        if kind.whitened and 1 < (count := len(self._centers) - data.target_means) <= MOST_WHITENED:
            self._whitening = whiten(self._features[:, :count], data.rows)
        self._plan = kind.plan(data.rows, recipe.epochs)
        self._splits = data.folds or [data.everything] * _nets_of_one_split(data, recipe)
        seeds = random_bits(np.uint64(recipe.seed), np.arange(len(self._splits), dtype=np.uint64) + FOLDS * number)
        self._nets = [Candidate(kind.start(self._architecture, seed)) for seed in (seeds >> 32).tolist()]

    @property
    def jobs(self) -> list[Job]:
        """Each trains one net."""
        return [partial(self._train, net, split) for net, split in zip(self._nets, self._splits, strict=True)]

    def shorten(self, seconds: float) -> None:
        """To so many seconds of one core for each net: a short run that settles beats a long one that is cut off."""
        affordable = seconds * WORK_A_SECOND / (work_per_row(self._architecture) * self._data.rows)
        self._plan = replace(self._plan, epochs=int(np.clip(affordable, 1, self._plan.epochs)))

    def _train(self, net: Candidate, split: Split, turn: Turn) -> None:
        cases = partial(self._data.cases, self._features, self._centers, split)
        held_out = None if split.held_out is None else cases(split.held_out)
        net.train(cases(split.train), held_out, self._plan, turn)

    def result(self) -> Trained:
        """Of the nets that have been trained so far."""
        data = self._data
        pairs = [(net, split) for net, split in zip(self._nets, self._splits, strict=True) if net.epochs]
        best = best_checkpoint([net.squares for net, _ in pairs])
        outputs = []
        for net, split in pairs:
            if split.held_out is not None:
                inputs = data.cases(self._features, self._centers, split, split.held_out).inputs
                parameters = net.state_at(best).parameters
                outputs.append((split, predictor(self._architecture)(parameters, inputs, self._recipe.threads)[0]))
        members = tuple(self._member(net, best, 1 / len(pairs)) for net, _ in pairs)
        return Trained(Ensemble(self._blocks, members), data.misses(outputs))

    def one_net(self, budget: Budget) -> Trained:
        """For one plain net. The folds only tell how long to train it on all rows, and from which start."""
        nets = self._nets
        refit = len(nets) > 1
        self.shorten(budget.seconds * min(budget.threads, max(len(nets), 2)) / (len(nets) + 2 * refit))
        budget.part(0, 0.7 if refit else 1).side_by_side(self.jobs)
        trained = self.result()
        if not refit:
            return trained
        best = best_checkpoint([net.squares for net in nets])
        final = Candidate(min(nets, key=lambda net: up_to(net.squares, best)).start)  # some starts get stuck
        budget.part(0.7, 1).side_by_side([partial(self._train, final, self._data.everything)])
        return trained._replace(ensemble=Ensemble(self._blocks, (self._member(final, best, 1),)))

    def _member(self, net: Candidate, checkpoint: int, weight: float) -> Member:
        state = net.state_at(checkpoint)
        parameters = state.parameters.copy()
        if self._whitening is not None:
            first = self._architecture.split(parameters)[0][0][: len(self._whitening)]
            first[:] = self._whitening @ first
        state = replace(state, parameters=fold_inputs(self._architecture, parameters, self._centers))
        return Member(state, weight, net.losses, net.validation_losses)


def _nets_of_one_split(data: TrainingSet, recipe: Recipe) -> int:
    if recipe.hidden is not None:
        return 1
    return 2 if data.is_large or data.rows >= MANY_ROWS // 2 else FOLDS


def whiten(features: Array, training_rows: int) -> Array:
    """Go half the way to equal variance in all directions, in place, and return the matrix that does so.

    Differences between columns that rise and fall together, as in a spectrum, are otherwise learned last or never.
    Going all the way would give noise as much say as the rest.
    """
    sample = features[: training_rows : max(1, training_rows * features.shape[1] // (8 * CHUNK))]
    variances, directions = np.linalg.eigh(_covariance(np.ascontiguousarray(sample)))
    variances = np.maximum(variances, 1e-12)
    stretch = (variances + FAINT) ** -0.25
    stretch *= np.sqrt(variances.sum() / (variances * stretch**2).sum())
    matrix: Array = (directions * stretch @ directions.T).astype(np.float32)
    for part in np.array_split(features, features.size // CHUNK + 1):
        part[:] = part @ matrix
    return matrix


def _covariance(centered: Array) -> Array64:
    return (centered.T @ centered).astype(np.float64) / len(centered)
