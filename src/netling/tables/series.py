"""Telling whether a table's rows are a series in time, and in which order. `fit/splitting.py` draws the conclusions."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.statistics import mid_ranks
from netling.core.words import shown
from netling.errors import NetlingError, one_of
from netling.tables.columns.cells import nameless
from netling.tables.examples import Examples, Indices
from netling.tables.periods import Period
from netling.tables.selection import name_words

SPLITS = ("time", "random")

FEWEST_ROWS = 20  # in a series that is recognized by its dates
FEWEST_MOMENTS = 5  # distinct dates
IN_ORDER, IN_ORDER_WITHIN_GROUPS = 0.9, 0.98  # the share of the steps between dates that go the same way
LONGEST_LOG = 15 * 365  # days; irregular dates over a longer span are taken for attributes, as people's birthdays are

FEWEST_NEIGHBOURS = 50  # rows, to judge by their likeness
NEAR_COPY = 0.2  # the squared distance between neighbours, as a share of that between any two rows
PAIRS, MOST_COLUMNS = 2000, 100  # that are looked at

# These match a name's words, in lower case with single spaces between them.
_ATTRIBUTE = re.compile(r"birth|\b(?:born|dob|bday|built|founded)\b|expir|geburt|geboorte|naissance|nacim|nasci")
_CLOCK = re.compile(r"(?:unix |epoch )?(?:date|date ?time|time ?stamp|time|day|week|month)(?: (?:s|ms|min|h|utc))?")


@dataclass(frozen=True, eq=False)
class Timeline:
    """The order in time of a table's rows."""

    times: Array64  # for each row; the days since 1970 if the column holds dates
    column: str | None = None  # None where the order of the rows is all that is known
    dated: bool = False

    @property
    def period(self) -> Period | None:
        if self.column is None or not self.dated:
            return None
        return Period(self.column, float(self.times.min()), float(self.times.max()))


def find_timeline(
    examples: Examples, unused: Sequence[pl.Series] = (), split: str | None = None, time: pl.Series | None = None
) -> Timeline | None:
    """None if the rows are no series. `unused` are the same rows' other columns; `split` and `time` are the user's say.

    Rows with the user's groups are a series only on request, since the groups already say what to hold out together.
    """
    if split is not None:
        one_of("The split", split, SPLITS)
    if time is not None:
        return _given(time, split)
    if split == "random" or (split is None and examples.groups is not None):
        return None
    clocks = filter(_may_be_clock, chain(examples.inputs, unused))
    for column in sorted(clocks, key=lambda column: not column.dtype.is_temporal()):
        if _is_clock(column, chain(examples.inputs, unused)):
            return _timeline_of(column)
    if split == "time" or _neighbours_are_near_copies(examples):
        return Timeline(np.arange(len(examples), dtype=np.float64))
    return None


def _given(column: pl.Series, split: str | None) -> Timeline:
    if split == "random":
        raise NetlingError("--time orders the rows for a split by time. Leave out either it or --split random.")
    if not (column.dtype.is_temporal() or column.dtype.is_numeric()) or nameless(column).drop_nulls().n_unique() < 2:
        raise NetlingError(
            f"--time needs a column of dates or numbers that vary, and {shown(column.name)} is none. "
            "Name another, or use --split time for the order of the rows."
        )
    return _timeline_of(column)


def _timeline_of(column: pl.Series) -> Timeline:
    """A row without a time takes that of the row above it."""
    times = pl.Series(as_times(column)).fill_nan(None).forward_fill().backward_fill()
    return Timeline(times.to_numpy(), column.name, column.dtype.is_temporal())


def as_times(column: pl.Series) -> Array64:
    """Numbers as they are, and dates as their days since 1970."""
    values = nameless(column).to_numpy()
    if column.dtype.is_temporal():
        return np.asarray((values - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
    return values.astype(np.float64, copy=False)


def is_named_as_clock(name: str) -> bool:
    return bool(_CLOCK.fullmatch(name_words(name)))


def _may_be_clock(column: pl.Series) -> bool:
    if len(column) < FEWEST_ROWS or _ATTRIBUTE.search(name_words(column.name)):
        return False
    return column.dtype.is_temporal() or (column.dtype.is_numeric() and is_named_as_clock(column.name))


def _is_clock(column: pl.Series, columns: Iterable[pl.Series]) -> bool:
    """Whether the rows are ordered by this column, and it tells when they were recorded."""
    values = as_times(column)
    known = values[~np.isnan(values)]
    if 2 * len(known) < len(values):
        return False
    if not column.dtype.is_temporal():
        # Numbers that start again are a cycle, such as the month of the year. Irregular ones may be sorted durations.
        return _goes_one_way(np.diff(known), 1) and _is_regular(known)
    within_groups = (_ordered_within(values, other) for other in islice(columns, MOST_COLUMNS))
    if not (_goes_one_way(np.diff(known), IN_ORDER) or any(within_groups)) or len(np.unique(known)) < FEWEST_MOMENTS:
        return False
    has_time_of_day = np.ptp(known % 1) > 0.1  # a change of zone shifts midnight by an hour or two
    named = is_named_as_clock(column.name)
    return bool(named or has_time_of_day or np.ptp(known) < LONGEST_LOG or _is_regular(known))


def _goes_one_way(steps: Array64, share: float) -> bool:
    rising = np.count_nonzero(steps > 0)
    falling = np.count_nonzero(steps < 0)
    return bool(max(rising, falling) >= share * (rising + falling) > 0)


def _ordered_within(values: Array64, groups: pl.Series) -> bool:
    """Whether the values go one way wherever a row is of the same group as the row above it."""
    groups = nameless(groups)
    steps = np.diff(values)[groups.slice(1).eq_missing(groups.head(-1)).to_numpy()]
    moving = np.count_nonzero(np.abs(steps) > 0)
    return bool(moving >= max(FEWEST_ROWS, len(values) / 3)) and _goes_one_way(steps, IN_ORDER_WITHIN_GROUPS)


def _is_regular(values: Array64) -> bool:
    """Whether they are evenly spaced, with equally many rows each."""
    moments, counts = np.unique(values, return_counts=True)
    return len(moments) >= FEWEST_MOMENTS and _mostly_equal(np.diff(moments)) and _mostly_equal(counts)


def _mostly_equal(values: NDArray[Any]) -> bool:
    """Months differ by a tenth, and a weekend interrupts every fifth step of working days."""
    usual = np.median(values)
    return bool(np.mean(np.abs(values - usual) <= 0.15 * usual) >= 0.75)


def _neighbours_are_near_copies(examples: Examples) -> bool:
    """Whether most measurements wander up and down in small steps, as a sensor's do.

    Neighbours are also alike in a table that is sorted by a size or by the class, or that sweeps through a grid of
    settings. So a column counts only by what is left of it without its trend and its classes' means.
    """
    if len(examples) < FEWEST_NEIGHBOURS:
        return False
    firsts = np.random.default_rng(0).choice(len(examples) - 1, min(PAIRS, len(examples) - 1), replace=False)
    pairs = np.column_stack([firsts, firsts + 1])
    names = [column.name for column in examples.take(pairs[0]).inputs if column.dtype.is_numeric()]
    inputs = map(examples.inputs.get_column, names[:: len(names) // MOST_COLUMNS + 1])
    labels = examples.answers if examples.classes else np.zeros(len(examples), np.intp)
    votes = [
        _wanders(as_times(nameless(column).gather(pairs.ravel())).reshape(-1, 2), pairs, labels[pairs])
        for column in inputs
    ]
    if True not in votes:
        return False
    if not examples.classes:
        votes.append(_wanders(examples.answers[pairs, 0], pairs, labels[pairs]))
    return votes.count(True) > votes.count(False)


def _wanders(values: Array64, rows: Indices, labels: Indices) -> bool | None:
    """From (pairs, 2) arrays of neighbours. None for a column that tells nothing: a code, a counter or a sweep."""
    whole = ~np.isnan(values).any(axis=1)
    values, rows, labels = values[whole], rows[whole], labels[whole]
    if len(np.unique(values)) < 10 or 2 * len(values) < FEWEST_NEIGHBOURS:
        return None
    ranks = mid_ranks(values.ravel())
    steps = ranks[1::2] - ranks[::2]
    if np.mean(steps**2 <= 0.01 * np.mean(steps**2)) > 0.7:  # it stands still and then jumps, as repeats of a trial do
        return False
    if _goes_one_way(steps, 0.8):
        return None
    classes = np.unique(labels.ravel(), return_inverse=True)[1]
    left = ranks - (np.bincount(classes, ranks) / np.bincount(classes))[classes]
    left -= np.polynomial.Polynomial.fit(rows.ravel(), left, 3)(rows.ravel())
    return bool(np.mean(steps**2) < NEAR_COPY * 2 * left.var())
