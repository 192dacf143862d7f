"""Splitting rows into folds."""

import heapq
import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.statistics import mid_ranks
from netling.errors import NetlingError
from netling.tables.examples import Examples, Indices

NEVER = -1  # the fold of rows that are always trained on
FEWEST_ROWS = 10  # below this, no row can be spared
TEST_SHARE = 5  # one row in so many is held out for the score
MOST_TEST_ROWS = 25_000
STRETCHES = 50  # that a series is cut into, where its rows are needed as groups


def groups_of(examples: Examples) -> Indices | None:
    """The user's groups, or else rows with the same inputs, where these are too many and varied to coincide by chance.

    A copy of a training row is no test. But where few combinations exist, repeats are what new rows look like.
    In a series, the groups are short stretches of time.
    """
    import polars as pl  # not at the top, as the playground splits its tasks in a browser

    from netling.tables.borrowed import pieces

    if examples.groups is None and examples.times is not None:
        return stretches_of(examples, STRETCHES)
    if examples.groups is not None or not examples.inputs.width:
        return examples.groups
    renamed = ([column.alias(str(at)) for at, column in enumerate(piece)] for piece in pieces(examples.inputs))
    hashes = np.concatenate([pl.DataFrame(columns).hash_rows().to_numpy() for columns in renamed])
    _, firsts, groups, sizes = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    if len(firsts) == len(hashes) or len(firsts) < FEWEST_ROWS:
        return None
    chance_of_a_match = math.prod(
        float(((column.alias("").unique_counts() / len(firsts)) ** 2).sum()) for column in examples.take(firsts).inputs
    )
    if chance_of_a_match * len(firsts) > 0.05:
        return None
    usual = sizes[groups] > max(FEWEST_ROWS, len(hashes) / 100)  # so common a row is a state, such as all zeros
    return np.unique(np.where(usual, np.arange(len(hashes)), firsts[groups]), return_inverse=True)[1]


def assign_folds(examples: Examples, folds: int, seed: int) -> Indices:
    """Each row's fold. Every fold gets its share of each class or range of amounts, and a group stays together.

    The folds of a series are stretches of time, the earliest first.
    A class's only row, group or stretch is never held out, as nothing could then be learned about it.
    """
    rows = len(examples)
    if rows < FEWEST_ROWS:
        return np.full(rows, NEVER, np.intp)
    if examples.times is not None and (stretches := stretches_of(examples, folds)).any():
        return _without_lone_classes(examples, stretches)
    random = np.random.default_rng(seed)
    groups = groups_of(replace(examples, times=None))
    if groups is None:
        groups = np.arange(rows)
        fold = stratified(examples.answers, bool(examples.classes), folds, random)
    else:
        fold = _by_group(examples, groups, folds, random)
    if examples.classes:
        fold[np.isin(groups, groups[_of_lone_classes(examples, groups)])] = NEVER
    return fold if len(np.unique(fold)) > 1 else np.full(rows, NEVER, np.intp)


def stretches_of(examples: Examples, count: int) -> Indices:
    """A series in up to `count` stretches of about equally many rows, numbered from the earliest.

    Rows of one time stay together, and so does a group. Classes that follow one another are each cut up alone.
    """
    times = examples.times
    assert times is not None
    if (groups := examples.groups) is not None:
        times = (np.bincount(groups, times) / np.maximum(np.bincount(groups), 1))[groups]
    parts = [np.arange(len(times))]
    if classes_take_turns(examples):
        parts = [np.flatnonzero(examples.answers == label) for label in np.unique(examples.answers)]
    shares = np.empty(len(times))
    for rows in parts:
        shares[rows] = mid_ranks(times[rows])
    return np.unique((shares * count).astype(np.intp), return_inverse=True)[1]


def classes_take_turns(examples: Examples) -> bool:
    """Whether a series has each class in one run, as when recordings are joined. Its end then shows only one."""
    if not examples.classes or examples.times is None or examples.groups is not None:
        return False
    in_order = examples.answers[np.argsort(examples.times, kind="stable")]
    return bool(np.count_nonzero(np.diff(in_order)) < len(np.unique(in_order)))


def _of_lone_classes(examples: Examples, groups: Indices) -> NDArray[np.bool_]:
    """The rows of the classes that occur in just one of these groups."""
    first = np.full(len(examples.classes), groups.max())
    last = np.full(len(examples.classes), -1)
    np.minimum.at(first, examples.answers, groups)
    np.maximum.at(last, examples.answers, groups)
    return np.asarray((first == last)[examples.answers])


def _without_lone_classes(examples: Examples, stretches: Indices) -> Indices:
    if not examples.classes:
        return stretches
    kept = _of_lone_classes(examples, stretches)
    if examples.groups is not None:
        kept = np.isin(examples.groups, examples.groups[kept])
    return np.where(kept, NEVER, stretches)


def stratified(answers: NDArray[Any], are_classes: bool, folds: int, random: np.random.Generator) -> Indices:
    """The rows, sorted by their first target, go to the folds in rounds."""
    rows = len(answers)
    order = random.permutation(rows)
    order = order[np.argsort(answers.reshape(rows, -1)[order, 0], kind="stable")]
    rounds = np.tile(random.permutation(folds), (math.ceil(rows / folds), 1))
    # Classes go strictly in turn, so two rows never share a fold. With amounts, one fold would always be lowest.
    fold = np.empty(rows, np.intp)
    fold[order] = (rounds if are_classes else random.permuted(rounds, axis=1)).ravel()[:rows]
    return fold


def _by_group(examples: Examples, groups: Indices, folds: int, random: np.random.Generator) -> Indices:
    """Within each class the largest groups first, each to the fold that has the fewest rows so far."""
    sizes = np.bincount(groups)
    labels = np.zeros(len(sizes), np.intp)
    labels[groups] = examples.answers if examples.classes else 0
    order = random.permutation(len(sizes))
    order = order[np.lexsort((-sizes[order], labels[order]))]
    emptiest = [(0, fold) for fold in range(folds)]
    fold_of_group = np.zeros(len(sizes), np.intp)
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        filled, fold = emptiest[0]
        fold_of_group[group] = fold
        heapq.heapreplace(emptiest, (filled + size, fold))
    return np.asarray(fold_of_group[groups])


def split_off_test(examples: Examples, seed: int) -> tuple[Examples, Examples | None]:
    """The rows to train on and, if any can be spared, those to score on. Of a series, these are the last."""
    if examples.times is None:
        test = assign_folds(examples, max(TEST_SHARE, len(examples) // MOST_TEST_ROWS), seed) == 0
    elif examples.groups is not None and not stretches_of(examples, TEST_SHARE).any():
        raise NetlingError("No group comes later than another, so they cannot be split by time. Leave out --group.")
    else:
        folds = assign_folds(examples, TEST_SHARE, seed)
        test = (folds == folds.max()) & (folds != NEVER)
    if not test.any() or (examples.classes and len(np.unique(examples.answers[~test])) < 2):
        return examples, None
    return examples.take(np.flatnonzero(~test)), examples.take(np.flatnonzero(test))
