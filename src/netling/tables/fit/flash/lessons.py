"""Rows to learn a teacher's answers on: the real ones, and many more that are made up from their neighbours."""

import numpy as np

from netling.core.architecture import Array64
from netling.core.model import Slot
from netling.tables.columns.slots import standardize
from netling.tables.examples import Indices

POOL = 4000  # rows that neighbours are sought among
NEIGHBOURS = 12
FEW_VALUES = 20  # a number with no more is never given one in between
LATER, FUTURE = 0.15, 0.5  # the share of dates that lie after the real ones, by up to this share of their span
STRAY = 0.04  # the share of values that come from any row, near or far


def made_up_rows(
    slots: tuple[Slot, ...], real: Array64, weights: Array64 | None, count: int, random: np.random.Generator
) -> Array64:
    """Each starts as a real row, drawn by its weight, and takes some of its values from a neighbour."""
    neighbours = _neighbours(slots, real, random)
    drawn = random.choice(len(real), count, p=None if weights is None else weights / weights.sum())
    rows = real[drawn]
    others = real[neighbours[drawn, random.integers(neighbours.shape[1], size=count)]]
    for place, slot in enumerate(slots):
        own, other = rows[:, place], others[:, place]
        column = np.where(random.random(count) < 0.5, own, other)
        if slot.kind != "category" and len(np.unique(real[:, place])) > FEW_VALUES:
            between = (own + random.uniform(-0.3, 1, count) * (other - own)).clip(slot.low, slot.high)
            between = between.round() if slot.decimals == 0 else between
            column = np.where(np.isnan(between), column, between)
        strays = random.random(count) < STRAY
        column[strays] = random.choice(real[:, place], strays.sum())
        if slot.kind == "date":  # moved by whole weeks, which keeps the weekday and the hour
            later = random.random(count) < LATER
            aims = slot.high + random.uniform(0, FUTURE * (slot.high - slot.low), later.sum())
            column[later] += 7 * np.round((aims - column[later]) / 7)
        rows[:, place] = column
    as_they_are = random.random(count) < min(len(real) / count, 0.5)
    return np.where(as_they_are[:, None], real[drawn], rows)


def _neighbours(slots: tuple[Slot, ...], rows: Array64, random: np.random.Generator) -> Indices:
    """Some of the rows nearest to each. Two categories are as far apart as two usual numbers."""
    with np.errstate(over="ignore"):
        values, _ = standardize(slots, rows)
    columns = [
        values[:, [place]] == np.arange(min(len(slot.categories), 16)) if slot.categories else values[:, [place]]
        for place, slot in enumerate(slots)
    ]
    points = np.hstack(columns, dtype=np.float32).clip(-3, 3)
    pool = random.permutation(len(rows))[:POOL]
    lengths = np.square(points[pool]).sum(axis=1)
    count = min(NEIGHBOURS, len(pool))
    nearest = [
        np.argpartition(lengths - 2 * part @ points[pool].T, count - 1, axis=1)[:, :count]
        for part in np.array_split(points, -(-len(points) // 1000))
    ]
    return np.asarray(pool[np.sort(np.vstack(nearest), axis=1)])
