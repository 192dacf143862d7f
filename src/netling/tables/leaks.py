"""Finding inputs that give the target away, such as a copy of it, its parts or something recorded afterwards."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import polars as pl

from netling.core.architecture import Array64
from netling.core.statistics import mid_ranks
from netling.core.threads import one_blas_thread
from netling.core.words import listed, shown
from netling.tables.columns.cells import nameless
from netling.tables.examples import Examples, Indices
from netling.tables.identities import find_identity

FEWEST_ROWS = 30
SAMPLE_CELLS = 300_000
UNEXPLAINED_AMOUNT, UNEXPLAINED_CLASS = 0.005, 0.06  # the share of the target's variance that a leak leaves, at most
SCREENED, SUSPECT = 200, 0.4  # a column is only checked in full if it leaves less than this on about so many rows
PAIRED, PAIRED_ROWS = 1000, 1000  # columns of which every pair is tried, and rows on which the best are checked


def probable_leaks(examples: Examples, clock: str | None = None, remedy: str = "leave it out of X") -> list[str]:
    """A note on the targets that one column tells almost exactly, or a few. A series' `clock` may: that is a trend."""
    if len(examples) < FEWEST_ROWS or examples.inputs.columns in ([], [clock]):
        return []
    count = min(len(examples), max(SAMPLE_CELLS // examples.inputs.width, 500))
    sample = examples.take(np.random.default_rng(0).choice(len(examples), count, replace=False))
    columns = [column for column in sample.inputs if column.name != clock]
    found = []
    for target, y in zip(examples.targets, sample.answers.reshape(count, -1).T, strict=True):
        leaks = _telling(columns, y, bool(examples.classes))
        if examples.inputs.width == 1:  # a curve through one input is the very thing that was asked for
            leaks = [column for column in leaks if np.array_equal(_sortable(column, np.arange(count)), y)]
        if leaks:
            names = listed([shown(column.name) for column in leaks], last=" or ")
            found.append(f"{names} alone tells {shown(target)}")
        elif not examples.classes and (formula := _formula(columns, y, len(examples.targets))):
            found.append(f"{formula} tells {shown(target)}")
    if not found:
        return []
    return [
        f"Probable leak: {listed(found, 5)} almost exactly. "
        f"Unless it will be known when you predict, {remedy}, or the score means nothing."
    ]


def _formula(columns: Sequence[pl.Series], y: Array64, targets: int) -> str | None:
    """One that takes at most half of the columns. A formula of nearly all is what was asked for."""
    numbers = [column for column in columns if column.dtype.is_numeric()]
    if len(columns) < 4 or len(numbers) < 2:
        return None
    values = np.array([column.to_numpy()[:PAIRED_ROWS] for column in numbers], np.float64).T
    with one_blas_thread():
        identity = find_identity(values, y[:PAIRED_ROWS], len(columns) // 2, max(int(PAIRED / targets**0.5), 2))
    return identity.text([column.name for column in numbers]) if identity else None


def _telling(columns: Sequence[pl.Series], y: Array64, are_classes: bool) -> list[pl.Series]:
    """The columns that leave next to nothing of `y` unexplained. The rows are shuffled."""
    rows = np.arange(len(y))
    unexplained = _unexplained_class if are_classes else _unexplained_amount
    limit = UNEXPLAINED_CLASS if are_classes else UNEXPLAINED_AMOUNT

    def left_by(some: Sequence[pl.Series], rows: Indices) -> Array64:
        orders = np.argsort([_sortable(column, rows) for column in some], axis=1)
        return unexplained(y[rows], orders)

    # The screen takes rows with and without the usual target alike, so that a rare class is among them.
    is_usual = y == np.median(y[:SCREENED])
    screened = rows[np.where(is_usual, is_usual.cumsum(), (~is_usual).cumsum()) <= SCREENED]
    cleared = left_by(columns, screened) > SUSPECT
    suspects = list(compress(columns, ~cleared))
    return list(compress(suspects, left_by(suspects, rows) < limit)) if suspects else []


def _sortable(column: pl.Series, rows: Indices) -> Array64:
    """Numbers in the order of the column's values. A gap is NaN."""
    if column.dtype.is_numeric():
        return np.asarray(column.to_numpy()[rows], np.float64)
    return np.asarray(nameless(column).gather(rows).rank("dense").to_numpy(), np.float64)


# These take the targets and, for each column, the order that sorts it, in which a gap counts as a value.
# They compare how much neighbours differ with how much any two rows do, less the steps that sorted targets have too.
# They give NaN for so few rows that these could fall into order by chance.


def _unexplained_class(labels: Array64, orders: Indices) -> Array64:
    counts = np.unique_counts(labels).counts
    if len(labels) - counts.max() < FEWEST_ROWS / 3 or 5 * len(counts) > len(labels):
        return np.full(len(orders), np.nan)
    changes = np.count_nonzero(np.diff(labels[orders]), axis=1) - (len(counts) - 1)
    return np.asarray(changes / (len(labels) * (1 - np.sum((counts / len(labels)) ** 2))))


def _unexplained_amount(amounts: Array64, orders: Indices) -> Array64:
    ranks = mid_ranks(amounts)  # so that no outlier decides
    rising = np.sort(ranks)
    if np.count_nonzero(ranks != rising[len(ranks) // 2]) < FEWEST_ROWS / 3:
        return np.full(len(orders), np.nan)
    squares = np.sum(np.diff(ranks[orders]) ** 2, axis=1) - np.sum(np.diff(rising) ** 2)
    return np.asarray(squares / (2 * len(ranks) * ranks.var()))
