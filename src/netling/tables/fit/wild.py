"""Wild targets: amounts far from what the other rows suggest for their inputs. Most are typing errors."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.cases import Cases, as_dtype
from netling.core.threads import one_blas_thread
from netling.core.words import counted, listed, shown
from netling.tables.columns.slots import read_slots, standardize, survey
from netling.tables.examples import Examples, Indices
from netling.tables.fit.linear import Ridge
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.splitting import FEWEST_ROWS
from netling.tables.fit.transforming import possible_logarithms
from netling.tables.fit.trials import LINEAR_CELLS, LINEAR_ROWS, linear_features, quick_answers, sample_rows

LEAST_GAP, MOST_GAP = 4, 25  # a wild target is so many times as far from the median as any ordinary one
TAIL = 10  # ordinary rows, whose distances show how long the tail is
UNLIKELY = 7  # such a tail leaves a gap that counts as wild in one table of e⁷
COMPANY = 5  # ordinary rows must differ from the median, or nothing shows what is ordinary
RARE = 0.01  # the largest share of the rows that may be wild
FORESEEN = 0.25  # a target is not wild if the other rows foretell this share of its distance
SUSPECT_FACTOR, LEAST_FACTOR = 10, 30  # by which a linear fit of the logarithms, and the quick members, miss a wild one
FACTOR_GAP = 2.5  # on logarithms, that miss is so many times any ordinary one
LOW_SIDE = 0.6  # a target that is too low counts for less, as amounts come close to 0 by chance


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
    why = "with a target far from what all others suggest, likely a typing error"
    return tame, [f"Left out {rows} {why}: {listed(found, 5)}."]


def _wild_targets(examples: Examples, recipe: Recipe) -> NDArray[np.bool_]:
    """(rows, targets)."""
    if examples.classes or len(examples) < FEWEST_ROWS:
        return np.zeros((len(examples), 1), bool)
    with one_blas_thread():
        return _beyond_all_others(examples, recipe) | _off_by_a_factor(examples, recipe)


def _beyond_all_others(examples: Examples, recipe: Recipe) -> NDArray[np.bool_]:
    medians = np.median(examples.answers, axis=0)
    apart = np.column_stack([_set_apart(distances) for distances in np.abs(examples.answers - medians).T])
    if not apart.any() or not examples.inputs.width:
        return apart
    rows, answers = _foretold(examples, apart, recipe)
    distances = examples.answers[rows] - medians
    unforeseen = np.zeros_like(apart)
    unforeseen[rows] = (answers - medians) * distances < FORESEEN * distances**2
    return apart & unforeseen


def _off_by_a_factor(examples: Examples, recipe: Recipe) -> NDArray[np.bool_]:
    """Among amounts that span orders of magnitude, three zeros too many show only beside what the inputs foretell."""
    transform = possible_logarithms(examples)
    judged = (transform.shifts > 0) & (examples.answers > 0)  # a 0 is no slip of the decimal point
    wild = np.zeros_like(judged)
    if not judged.any() or not examples.inputs.width:
        return wild
    logged = replace(examples, answers=transform.to_logarithms(examples.answers))
    suspects = judged & (_linear_misses(logged, recipe) > np.log(SUSPECT_FACTOR))
    if not suspects.any():
        return wild
    rows, answers = _foretold(logged, suspects, recipe)
    wild[rows] = suspects[rows] & (np.abs(answers - logged.answers[rows]) > np.log(LEAST_FACTOR))
    if not wild.any():
        return wild
    mended = logged.answers.copy()  # or the wild rows would cause large misses in their neighbours
    mended[rows] = np.where(wild[rows], answers, mended[rows])
    rows, answers = _foretold(replace(logged, answers=mended), wild, recipe)
    if len(rows) < FEWEST_ROWS:
        return np.zeros_like(wild)
    misses = logged.answers[rows] - answers
    sizes = np.where(misses > 0, misses, -LOW_SIDE * misses)
    apart = np.zeros_like(wild)
    apart[rows] = np.column_stack([_beyond_a_gap(each, FACTOR_GAP) for each in sizes.T])
    return wild & apart


def _linear_misses(examples: Examples, recipe: Recipe) -> Array64:
    """Their sizes, which clear most tables at little cost. In a large table, 0 for the rows outside a sample."""
    rows = sample_rows(examples, recipe.seed, LINEAR_ROWS, LINEAR_CELLS)
    sample = examples.take(rows)
    slots = survey(sample.inputs)
    with np.errstate(over="ignore"):
        features = linear_features(slots, *standardize(slots, read_slots(slots, sample.inputs)))
    ridge = Ridge(Cases(features, as_dtype(sample.answers, "float64"), None))
    misses = np.zeros_like(examples.answers)
    decay = features.shape[1] / len(rows)  # with less, many features could follow a wild row
    misses[rows] = (features - ridge.center) @ ridge.weights(decay) + ridge.mean - sample.answers
    return np.asarray(np.abs(misses))


def _foretold(examples: Examples, suspects: NDArray[np.bool_], recipe: Recipe) -> tuple[Indices, Array64]:
    """The suspects' rows and a sample of the others, with the amounts that each gets when it is held out."""
    suspected = np.flatnonzero(suspects.any(axis=1))
    rows = np.union1d(suspected, sample_rows(examples, recipe.seed))
    sample = replace(examples.take(rows), times=None, groups=None)
    held_out, answers = quick_answers(sample, survey(sample.inputs), recipe)
    return rows[held_out], answers


def _set_apart(distances: Array64) -> NDArray[np.bool_]:
    """Those of the few largest that lie beyond a gap, which must be the wider the longer the tail below them is."""
    tail = np.sort(distances)[::-1][_few(distances) :][: min(TAIL, len(distances) // 4) + 1]
    gap = MOST_GAP
    if len(distances) >= 2 * TAIL and tail[-1] > 0:
        tail_index = np.log(tail[:-1] / tail[-1]).mean()  # Hill's estimate: the usual log of the topmost gap
        gap = np.exp(np.clip(UNLIKELY * tail_index, np.log(LEAST_GAP), np.log(MOST_GAP)))
    return _beyond_a_gap(distances, gap)


def _few(distances: Array64) -> int:
    return max(2, int(RARE * len(distances)))


def _beyond_a_gap(distances: Array64, gap: float) -> NDArray[np.bool_]:
    few = _few(distances)
    descending = np.sort(distances)[::-1]
    above, below = descending[:few], descending[1 : few + 1]
    has_company = descending[COMPANY : few + COMPANY] > 0
    ordinary = below[(above > gap * below) & has_company]
    return np.asarray(distances > ordinary.min(initial=np.inf))
