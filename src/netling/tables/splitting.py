"""Dealing rows into folds."""

import numpy as np

from netling.tables.examples import Examples, Rows

NEVER = -1  # the fold of rows that are always trained on
FEWEST_ROWS = 10  # below this, no row can be spared


def deal(examples: Examples, folds: int, seed: int) -> Rows:
    """Each row's fold. Every fold gets its share of each class or range of amounts, and a group stays together.

    A class's only row, or only group, is never held out, as nothing could then be learned about it.
    """
    rows, chance = len(examples), np.random.default_rng(seed)
    fold = np.full(rows, NEVER, np.intp)
    if rows < FEWEST_ROWS:
        return fold
    groups = np.arange(rows) if examples.groups is None else examples.groups
    if examples.groups is None:
        order = chance.permutation(rows)
        order = order[np.argsort(examples.answers.reshape(rows, -1)[order, 0], kind="stable")]
        turns = np.tile(chance.permutation(folds), (-(-rows // folds), 1))
        # Classes go strictly in turn, so two rows never share a fold. With amounts, one fold would always be lowest.
        fold[order] = (turns if examples.classes else chance.permuted(turns, axis=1)).ravel()[:rows]
    else:  # the largest groups first, each to the fold with the fewest rows so far
        sizes, filled = np.bincount(groups), np.zeros(folds, np.intp)
        order, fold_of_group = chance.permutation(len(sizes)), np.zeros(len(sizes), np.intp)
        for group in order[np.argsort(-sizes[order], kind="stable")]:
            fold_of_group[group] = emptiest = filled.argmin()
            filled[emptiest] += sizes[group]
        fold = fold_of_group[groups]
    if examples.classes:
        first, last = np.full(len(examples.classes), rows), np.full(len(examples.classes), -1)
        np.minimum.at(first, examples.answers, groups)
        np.maximum.at(last, examples.answers, groups)
        fold[np.isin(groups, first[first == last])] = NEVER
    return fold if len(np.unique(fold)) > 1 else np.full(rows, NEVER, np.intp)
