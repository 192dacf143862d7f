"""Finding an input that gives the target away, such as a copy of it or something that is recorded afterwards."""

import numpy as np

from netling.core.architecture import Array64
from netling.core.statistics import mid_ranks
from netling.core.words import listed, shown
from netling.tables.columns.slots import read_slot, survey
from netling.tables.examples import Examples

FEWEST_ROWS = 30
SAMPLE_CELLS = 300_000
UNEXPLAINED_AMOUNT, UNEXPLAINED_CLASS = 0.005, 0.06  # the share of the target's variance that a leak leaves, at most


def probable_leaks(examples: Examples, clock: str | None = None) -> list[str]:
    """A note for each target that one column tells almost exactly. The `clock` of a series may: that is a trend."""
    if len(examples) < FEWEST_ROWS or not examples.inputs.width:
        return []
    rows = min(len(examples), max(SAMPLE_CELLS // examples.inputs.width, 500))
    some = examples.take(np.random.default_rng(0).choice(len(examples), rows, replace=False))
    slots = survey(column for column in some.inputs if column.name != clock)
    columns = {slot.name: read_slot(slot, some.inputs.get_column(slot.name)) for slot in slots}
    unexplained = _unexplained_class if some.classes else _unexplained_amount
    limit = UNEXPLAINED_CLASS if some.classes else UNEXPLAINED_AMOUNT
    notes = []
    for target, y in zip(some.targets, some.answers.reshape(len(some), -1).T, strict=True):
        ranks = mid_ranks(y)  # so that no outlier decides
        leaks = [name for name, x in columns.items() if unexplained(ranks[np.argsort(x, kind="stable")]) < limit]
        if some.inputs.width == 1:  # a curve through one input is the very thing that was asked for
            leaks = [name for name in leaks if np.array_equal(columns[name], y)]
        if leaks:
            notes.append(
                f"Probable leak: {listed(map(shown, leaks), last=' or ')} alone tells {shown(target)} almost exactly. "
                "Unless it will be known when you predict, leave it out with --ignore, or the score means nothing."
            )
    return notes


# These take the targets in the order of a column, in which a gap counts as a value and equal values are shuffled.
# They compare how much neighbours differ with how much any two rows do, less the steps that sorted targets have too.


def _unexplained_class(labels: Array64) -> float:
    counts = np.unique_counts(labels).counts
    if np.sort(counts)[:-1].sum() < FEWEST_ROWS / 3 or 5 * len(counts) > len(labels):
        return 1.0  # so few rows can fall into order by chance
    changes = np.count_nonzero(np.diff(labels)) - (len(counts) - 1)
    return float(changes / (len(labels) * (1 - np.sum((counts / len(labels)) ** 2))))


def _unexplained_amount(ranks: Array64) -> float:
    if np.count_nonzero(ranks != np.median(ranks)) < FEWEST_ROWS / 3:
        return 1.0
    squares = np.sum(np.diff(ranks) ** 2) - np.sum(np.diff(np.sort(ranks)) ** 2)
    return float(squares / (2 * len(ranks) * ranks.var()))
