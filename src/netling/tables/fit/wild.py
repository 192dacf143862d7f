"""Wild targets: amounts far beyond all others, with nothing in the inputs to foretell them. Most are typing errors."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.threads import one_blas_thread
from netling.core.words import counted, listed, shown
from netling.tables.columns.slots import survey
from netling.tables.examples import Examples, Indices
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.splitting import FEWEST_ROWS
from netling.tables.fit.trials import quick_answers, sample_rows

LEAST_GAP, MOST_GAP = 4, 25  # a wild target is so many times as far from the median as any ordinary one
TAIL = 10  # ordinary rows, whose distances show how long the tail is
UNLIKELY = 7  # such a tail leaves a gap that counts as wild in one table of e⁷
COMPANY = 5  # ordinary rows must differ from the median, or nothing shows what is ordinary
RARE = 0.01  # the largest share of the rows that may be wild
FORESEEN = 0.25  # a target is not wild if the other rows foretell this share of its distance


def tame_rows(examples: Examples, recipe: Recipe, place_of: Callable[[int], str]) -> tuple[Indices, list[str]]:
    """The rows to keep, and a note if any are left out. `place_of` says where the user finds a row."""
    wild = _wild_targets(examples, recipe)
    found = [
        f"{place_of(row)} has {shown(examples.targets[target])} = {examples.answers[row, target]:g}"
        for row, target in np.argwhere(wild).tolist()
    ]
    tame = np.flatnonzero(~wild.any(axis=1))
    if not found:
        return tame, []
    rows = counted(len(examples) - len(tame), "row")
    return tame, [f"Left out {rows} with a target far beyond all others, likely a typing error: {listed(found, 5)}."]


def _wild_targets(examples: Examples, recipe: Recipe) -> NDArray[np.bool_]:
    """(rows, targets)."""
    if examples.classes or len(examples) < FEWEST_ROWS:
        return np.zeros((len(examples), 1), bool)
    medians = np.median(examples.answers, axis=0)
    apart = np.column_stack([_set_apart(distances) for distances in np.abs(examples.answers - medians).T])
    if not apart.any() or not examples.inputs.width:
        return apart
    rows = np.union1d(np.flatnonzero(apart.any(axis=1)), sample_rows(examples, recipe.seed))
    sample = replace(examples.take(rows), times=None, groups=None)
    with one_blas_thread():
        held_out, answers = quick_answers(sample, survey(sample.inputs), recipe)
    distances = sample.answers[held_out] - medians
    unforeseen = np.zeros_like(apart)
    unforeseen[rows[held_out]] = (answers - medians) * distances < FORESEEN * distances**2
    return apart & unforeseen


def _set_apart(distances: Array64) -> NDArray[np.bool_]:
    """Those of the few largest that lie beyond a gap, which must be the wider the longer the tail below them is."""
    few = max(2, int(RARE * len(distances)))
    descending = np.sort(distances)[::-1]
    tail = descending[few : few + min(TAIL, len(distances) // 4) + 1]
    gap = MOST_GAP
    if len(distances) >= 2 * TAIL and tail[-1] > 0:
        tail_index = np.log(tail[:-1] / tail[-1]).mean()  # Hill's estimate: the usual log of the topmost gap
        gap = np.exp(np.clip(UNLIKELY * tail_index, np.log(LEAST_GAP), np.log(MOST_GAP)))
    above, below = descending[:few], descending[1 : few + 1]
    has_company = descending[COMPANY : few + COMPANY] > 0
    ordinary = below[(above > gap * below) & has_company]
    return np.asarray(distances > ordinary.min(initial=np.inf))
