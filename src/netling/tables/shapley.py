"""Sharing out an answer among the inputs, by sampled Shapley values. The model is only a function here.

A path leads from a reference row to the row in question, one input at a time, and each input gets what its step adds.
Every path is also taken in the reverse order, which splits the joint effect of two inputs evenly. The steps' means over
a background of typical rows are then taken off. So for a sum of terms in one input each, few paths give exactly each
term less its mean.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.model import Slot
from netling.core.statistics import mid_ranks
from netling.core.threads import one_blas_thread
from netling.tables.columns.slots import read_slots

if TYPE_CHECKING:
    from netling.tables.borrowed import Inputs

Answer = Callable[[Array64], Array64]  # from (rows, slots) to (rows, outputs)

SAMPLE_CELLS = 200_000  # of the training table, that the background is made from
RANKED = 4000  # of those rows, that give the correlations
MOST_BACKGROUND = 128  # rows
CHUNK = 2**21  # values held at a time
STEPS = 80  # for each row and direction, about, if there are few enough slots


def background_of(slots: Sequence[Slot], inputs: Inputs) -> Array64:
    """Made-up rows that have each column's quantiles, and about the columns' rank correlations."""
    if not slots:
        return np.zeros((1, 0))
    random = np.random.default_rng(0)
    some = random.choice(inputs.height, min(inputs.height, max(SAMPLE_CELLS // len(slots), 200)), replace=False)
    rows = read_slots(slots, inputs[some])
    ordered = np.sort(rows, axis=0)  # gaps come last, as a value of their own
    ranks = np.column_stack([mid_ranks(column) for column in rows[:RANKED].T])
    size = _background_size(len(slots))
    with one_blas_thread():  # Iman and Conover's method: uncorrelated noise along the main axes of the ranks
        _, lengths, axes = np.linalg.svd(ranks - ranks.mean(axis=0), full_matrices=False)
        noise = random.normal(size=(size, min(len(axes), size - 1)))
        noise = np.linalg.qr(noise - noise.mean(axis=0)).Q
        return _quantiles_like(noise @ (lengths[:, None] * axes)[: noise.shape[1]], ordered)


def guessed_background(slots: Sequence[Slot]) -> Array64:
    """For a model that kept none: bell curves, and categories that get rarer down their list."""
    random = np.random.default_rng(0)
    rows = np.full((1000, len(slots)), np.nan)
    for place, slot in enumerate(slots):
        if slot.kind != "category":
            rows[:, place] = random.normal(slot.center, slot.scale, len(rows)).clip(slot.low, slot.high)
        elif slot.categories:
            odds = 1 / np.arange(1, len(slot.categories) + 1)
            rows[:, place] = random.choice(len(odds), len(rows), p=odds / odds.sum())
    return _quantiles_like(random.normal(size=(_background_size(len(slots)), len(slots))), np.sort(rows, axis=0))


def _background_size(slots: int) -> int:
    return int(np.clip(4096 // max(slots, 1), 16, MOST_BACKGROUND))


def _quantiles_like(pattern: Array64, ordered: Array64) -> Array64:
    """Evenly spaced quantiles of sorted columns, each column arranged in the order of the pattern's."""
    ranks = pattern.argsort(axis=0, kind="stable").argsort(axis=0)
    return np.take_along_axis(ordered, ((ranks + 0.5) / len(pattern) * len(ordered)).astype(np.intp), axis=0)


@dataclass(frozen=True, eq=False)
class Shapley:
    """What all rows' contributions have in common."""

    references: Array64  # (references, slots)
    base: Array64  # (outputs,): the mean answer over the background
    offsets: Array64  # (slots, outputs): the mean steps over the background
    variances: Array64  # (slots, outputs): of the contributions over the background

    @classmethod
    def of(cls, answer: Answer, background: Array64) -> Self:
        count = int(np.clip(STEPS // max(background.shape[1], 1), 2, 8))
        references = _quantiles_like(np.nan_to_num(background[:count], nan=np.inf), np.sort(background, axis=0))
        answers = answer(background)
        steps = _mean_steps(answer, references, background, answers)
        return cls(references, answers.mean(axis=0), steps.mean(axis=0), steps.var(axis=0))

    def contributions(self, answer: Answer, rows: Array64, answers: Array64, outputs: NDArray[np.intp]) -> Array64:
        """(rows, slots), for one of each row's outputs. With the base, they add up to those of the rows' `answers`."""
        found = np.empty(rows.shape)
        size = max(1, CHUNK // max(self.offsets.size, 1))
        for first in range(0, len(rows), size):
            part = slice(first, first + size)
            steps = _mean_steps(answer, self.references, rows[part], answers[part]) - self.offsets
            found[part] = steps[np.arange(len(steps)), :, outputs[part]]
        return found


def _mean_steps(answer: Answer, references: Array64, rows: Array64, answers: Array64) -> Array64:
    """(rows, slots, outputs). Every row takes the same paths, so its result does not depend on the other rows."""
    random = np.random.default_rng(0)
    steps = np.zeros((*rows.shape, answers.shape[1]))
    for reference, start in zip(references, answer(references), strict=True):
        order = random.permutation(rows.shape[1])
        for path in (order, order[::-1]):
            steps[:, path] += _steps(answer, path, reference, start, rows, answers)
    return steps / (2 * len(references))


def _steps(
    answer: Answer, path: NDArray[np.intp], reference: Array64, start: Array64, rows: Array64, answers: Array64
) -> Array64:
    """(rows, steps, outputs). Only steps that change a value need the model, and a row's last ends at its answer."""
    changes = (rows != reference) & ~(np.isnan(rows) & np.isnan(reference))
    row, step = np.nonzero(changes[:, path])
    is_first = np.diff(row, prepend=-1) > 0
    midway = np.flatnonzero(np.diff(row, append=len(rows)) == 0)
    turn = np.argsort(path)  # of each slot
    reached = answers[row]
    size = max(1, CHUNK // max(len(path), 1))
    for first in range(0, len(midway), size):
        some = midway[first : first + size]
        reached[some] = answer(np.where(turn <= step[some, None], rows[row[some]], reference))
    steps = np.zeros((*rows.shape, len(start)))
    steps[row, step] = reached - np.where(is_first[:, None], start, np.roll(reached, 1, axis=0))
    return steps
