"""Choosing the feature blocks for a table: the plain ones, and where to put ramps along its numbers."""

import heapq
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from netling.core.architecture import Array, Array64
from netling.core.model import Slot
from netling.equations import Values
from netling.tables.features.blocks import Block, Gaps, OneHot, Plain, Ramps, Softened, Waves

SOFT_LIMIT = 3.0
OUTLIER = 6.0  # a standardized value beyond this
MOST_ONE_HOT = 64  # categories of a column that get a feature of their own
RAMPS = 300  # of all numbers together
SAMPLE = 50_000  # rows that bins are placed by
NARROWEST = 1e-4  # a ramp's width, as a share of its place: an export's float32 input must resolve it
SMALLEST_SIDE = 8  # rows on each side of a threshold
LEAST_GAIN = 12  # of a threshold, in target variances; noise alone seldom gains more
CYCLES = (1, 0.5, 7, 3.5, 365.25, 182.625)  # in days: the day, the week, the year, and half of each

Bins = list[tuple[float, float]]


def _block(kind: type[Block], features: Iterable[tuple[Any, ...]]) -> list[Block]:
    """From a tuple of entries for each feature. Without any feature there is no block."""
    columns = list(zip(*features, strict=True))
    return [kind(*map(np.array, columns))] if columns else []


def numeric_places(slots: Sequence[Slot]) -> list[int]:
    return [at for at, slot in enumerate(slots) if slot.kind != "category"]


def plain_blocks(slots: Sequence[Slot], values: Array | None, absent: Array, room: int = 2000) -> list[Block]:
    """Each number once, a flag for gaps, the cycles of dates, and within `room` the commonest categories.

    Without `values`, nothing is known of the dates, and they get every cycle.
    """
    softened = _block(Softened, ((at, SOFT_LIMIT) for at in numeric_places(slots)))
    return softened + _other_blocks(slots, values, absent.any(axis=0), room)


def member_blocks(slots: Sequence[Slot], values: Array, absent: Array, room: int, straight: bool) -> list[Block]:
    """The plain blocks, but a date stops where the training rows do: only a trend that has been tested goes on.

    If `straight`, only numbers with outliers are softened, as a bend would be one more thing to undo.
    """
    low, high = values.min(axis=0), values.max(axis=0)
    softened = (np.maximum(-low, high) > OUTLIER) | (low == high) | (not straight)
    # The weights of a number that never varied would stay random, so the flag for its gaps stands for it alone.
    has_gaps = absent.any(axis=0)
    only_gaps = (low == high) & has_gaps
    has_values = ~absent.all(axis=0)
    if has_values.any():  # a flag that was always set is no better, unless nothing else is left
        has_gaps &= has_values
    numbers = [at for at, slot in enumerate(slots) if slot.kind == "number" and not only_gaps[at]]
    dates = [at for at, slot in enumerate(slots) if slot.kind == "date"]
    half = np.maximum(high - low, 1e-6) / 2
    height = np.minimum(half, SOFT_LIMIT)
    return [
        *_block(Plain, ((at,) for at in numbers if not softened[at])),
        *_block(Softened, ((at, SOFT_LIMIT) for at in numbers if softened[at])),
        *_block(Ramps, ((at, low[at] + half[at], height[at] / half[at], height[at]) for at in dates)),
        *_other_blocks(slots, values, has_gaps, room),
    ]


def _other_blocks(slots: Sequence[Slot], values: Array | None, has_gaps: Values, room: int) -> list[Block]:
    most = one_hot_per_column(slots, room)
    one_hot = [(at, category) for at, slot in enumerate(slots) for category in range(len(slot.categories))[:most]]
    return [
        *_block(Gaps, ((at,) for at in np.flatnonzero(has_gaps))),
        *_block(Waves, (wave for at, slot in enumerate(slots) for wave in _cycles(at, slot, values))),
        *_block(OneHot, one_hot),
    ]


def one_hot_per_column(slots: Sequence[Slot], room: int) -> int:
    columns = sum(slot.kind == "category" for slot in slots)
    return int(np.clip(room // max(columns, 1), 2, MOST_ONE_HOT))


def _cycles(at: int, slot: Slot, values: Array | None) -> list[tuple[int, float, float]]:
    """A sine and a cosine for each cycle that the dates cover and can resolve."""
    if slot.kind != "date":
        return []
    periods = list(CYCLES)
    if values is not None:
        step = np.diff(np.unique(values[:SAMPLE, at])).min(initial=np.inf) * slot.scale
        periods = [days for days in CYCLES if 2.2 * step < days < 1.1 * (slot.high - slot.low)]
    return [(at, days / slot.scale, phase) for days in periods for phase in (0, 0.25)]


def share_out_ramps(
    slots: Sequence[Slot], importance: Array64 | None, even: int, thresholds: int, room: int
) -> dict[int, tuple[int, int]]:
    """For the place of each number, at most so many even bins and thresholds. The more a slot matters, the more."""
    places = numeric_places(slots)
    claims = np.isin(range(len(slots)), places) if importance is None else np.sqrt(importance)
    shares = np.minimum(claims / max(claims.sum(), 1e-30) * min(room, RAMPS) / max(even + thresholds, 1), 1)
    return {at: (int(even * shares[at]), round(thresholds * shares[at])) for at in places}


def ramp_blocks(
    slots: Sequence[Slot],
    values: Array,
    absent: Array,
    guides: Array,
    counts: dict[int, tuple[int, int]],
    height: float,
) -> list[Block]:
    """For each number, ramps across equal shares of the rows, and others where the `guides` jump."""
    sample = slice(None, None, math.ceil(len(values) / SAMPLE))
    ramps = []
    for at, (even, thresholds) in counts.items():
        if even < 2 and not thresholds:
            continue
        present = absent[sample, at] == 0
        column = values[sample, at][present]
        bins = even_bins(column, even) if even > 1 else []
        bins += threshold_bins(column, guides[sample][present], thresholds) if thresholds else []
        for low, high in dict.fromkeys(bins):
            middle = (low + high) / 2
            ramps.append((at, middle, 2 * height / max(high - low, narrowest(slots[at], middle)), height))
    return _block(Ramps, ramps)


def narrowest(slot: Slot, middle: Values) -> Values:
    """The least width of a ramp there."""
    return NARROWEST * np.maximum(np.maximum(np.abs(slot.center / slot.scale + middle), np.abs(middle)), 1)


def even_bins(values: Array, count: int) -> Bins:
    """Bins of about equally many rows. A value that many rows share counts for little, or it would eat the bins."""
    distinct, rows = np.unique(values, return_counts=True)
    if len(distinct) > count + 1:
        reach = np.minimum(rows, len(values) / count / 4).cumsum()
        distinct = np.unique(distinct[np.searchsorted(reach, np.linspace(0, reach[-1], count + 1))])
    return list(zip(distinct[:-1].tolist(), distinct[1:].tolist(), strict=True)) if len(rows) > 2 else []


def threshold_bins(values: Array, targets: Array, count: int) -> Bins:
    """The gaps between neighbouring values where the targets change most, found as a decision tree would."""
    distinct, place = np.unique(values, return_inverse=True)
    if len(distinct) <= 2:
        return []
    rows = np.concatenate([[0], np.bincount(place).cumsum()])
    sums = np.zeros((len(distinct) + 1, targets.shape[1]))
    sums[1:] = np.stack([np.bincount(place, column) for column in targets.T], axis=1).cumsum(axis=0)
    least = LEAST_GAIN * targets.var(axis=0).sum()
    splits: list[tuple[float, int, int, int]] = []

    def consider(first: int, last: int) -> None:
        at = np.arange(first + 1, last)
        left, right = rows[at] - rows[first], rows[last] - rows[at]
        apart = (sums[at] - sums[first]) / left[:, None] - (sums[last] - sums[at]) / right[:, None]
        gains = np.square(apart).sum(axis=1) * left * right / (left + right)
        gains[np.minimum(left, right) < SMALLEST_SIDE] = 0
        if gains.max(initial=0) > least:
            heapq.heappush(splits, (-gains.max(), first, int(at[gains.argmax()]), last))

    bins: Bins = []
    consider(0, len(distinct))
    while splits and len(bins) < count:
        _, first, at, last = heapq.heappop(splits)
        bins.append((float(distinct[at - 1]), float(distinct[at])))
        consider(first, at)
        consider(at, last)
    return bins
