"""Choosing the feature blocks for a table."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from netling.core.architecture import Array, Array64
from netling.core.model import Slot
from netling.tables.examples import Rows
from netling.tables.features.binning import even_bins, threshold_bins
from netling.tables.features.blocks import Block, Gaps, OneHot, Ramps, Softened, TargetEncoding, Waves

SOFT_LIMIT = 3.0
MOST_MATCHES = 64  # categories of a column that get a feature of their own
SAMPLE = 50_000  # rows that bins are placed by
NARROWEST = 1e-4  # a ramp's width, as a share of its place: an export's float32 input must resolve it
DIRECTIONS = 8  # with more targets or classes than this, only their main combinations guide the encoding
CYCLES = (1, 0.5, 7, 3.5, 365.25, 182.625)  # in days: the day, the week, the year, and half of each


def _block(kind: type[Block], features: Iterable[tuple[Any, ...]]) -> list[Block]:
    """From a tuple of entries for each feature. Without any feature there is no block."""
    columns = list(zip(*features, strict=True))
    return [kind(*map(np.array, columns))] if columns else []


def plain_blocks(slots: Sequence[Slot], values: Array | None, absent: Array, room: int = 2000) -> list[Block]:
    """Each number once, a flag for gaps, the cycles of dates, and within `room` the commonest categories.

    Without `values`, nothing is known of the dates, and they get every cycle.
    """
    most = matches_per_column(slots, room)
    matches = [(at, category) for at, slot in enumerate(slots) for category in range(len(slot.categories))[:most]]
    return [
        *_block(Softened, ((at, SOFT_LIMIT) for at, slot in enumerate(slots) if slot.kind != "category")),
        *_block(Gaps, ((at,) for at in np.flatnonzero(absent.any(axis=0)))),
        *_block(Waves, (wave for at, slot in enumerate(slots) for wave in _cycles(at, slot, values))),
        *_block(OneHot, matches),
    ]


def matches_per_column(slots: Sequence[Slot], room: int) -> int:
    return int(np.clip(room // max(sum(slot.kind == "category" for slot in slots), 1), 2, MOST_MATCHES))


def _cycles(at: int, slot: Slot, values: Array | None) -> list[tuple[int, float, float]]:
    """A sine and a cosine for each cycle that the dates cover and can resolve."""
    if slot.kind != "date":
        return []
    periods = list(CYCLES)
    if values is not None:
        step = np.diff(np.unique(values[:SAMPLE, at])).min(initial=np.inf) * slot.scale
        periods = [days for days in CYCLES if 2.2 * step < days < 1.1 * (slot.high - slot.low)]
    return [(at, days / slot.scale, phase) for days in periods for phase in (0, 0.25)]


def main_directions(targets: Array) -> Array:
    """The targets around their mean, along at most DIRECTIONS axes."""
    if targets.shape[1] > DIRECTIONS:
        sample = targets[:: -(-targets.size // 2**22)]
        sample = sample - sample.mean(axis=0)
        axes = np.random.default_rng(0).normal(size=(targets.shape[1], DIRECTIONS)).astype(np.float32)
        # One step of power iteration. einsum does not wake BLAS's threads, which would spin beside the training.
        axes = np.einsum("rt,rd->td", sample, np.einsum("rt,td->rd", sample, axes))
        targets = np.einsum("rt,td->rd", targets, axes / np.maximum(np.linalg.norm(axes, axis=0), 1e-30))
    return np.asarray(targets - targets.mean(axis=0))


def ramp_blocks(
    slots: Sequence[Slot], values: Array, absent: Array, guides: Array, even: int, thresholds: int
) -> list[Block]:
    """For each number, up to `even` ramps across equal shares of the rows, and `thresholds` where `guides` jump."""
    height = 0.25 if even > 16 else 0.5  # many ramps together should not drown out the other features
    ramps, sample = [], slice(None, None, -(-len(values) // SAMPLE))
    for at in (at for at, slot in enumerate(slots) if slot.kind != "category"):
        present = absent[sample, at] == 0
        column = values[sample, at][present]
        bins = even_bins(column, even) if even else []
        bins += threshold_bins(column, guides[sample][present], thresholds) if thresholds else []
        for low, high in dict.fromkeys(bins):
            middle = (low + high) / 2
            narrowest = NARROWEST * max(abs(slots[at].center / slots[at].scale + middle), abs(middle), 1)
            ramps.append((at, middle, 2 * height / max(high - low, narrowest), height))
    return _block(Ramps, ramps)


def _shrunk_means(entry: Rows, guide: Array, entries: int) -> Array64:
    """Each entry's mean, pulled toward 0 as far as its few rows and the spread within entries warrant."""
    rows, sums = np.bincount(entry, minlength=entries), np.bincount(entry, guide, entries)
    explained = (sums**2 / np.maximum(rows, 1)).sum()
    within = (np.square(guide, dtype=np.float64).sum() - explained) / max(len(guide) - np.count_nonzero(rows), 1)
    between = guide.var() - within
    return np.asarray(sums / (rows + (np.clip(within / between, 0.5, 100) if between > 0 else 100)))


def lookup_block(slots: Sequence[Slot], values: Array, guides: Array, room: int) -> list[Block]:
    """For columns with categories beyond `plain_blocks`: each category's mean of each guide."""
    features, tables, size, matched = [], [], 0, matches_per_column(slots, room)
    for at, slot in enumerate(slots):
        if len(slot.categories) > matched:
            entry, entries = values[:, at].astype(np.intp) + 1, len(slot.categories) + 1
            for guide in guides.T:
                features.append((at, size, size + entries - 1))
                tables.append(_shrunk_means(entry, guide, entries) / (guide.std() or 1))
                size += entries
    return [TargetEncoding(*map(np.array, zip(*features, strict=True)), np.concatenate(tables))] if features else []  # type: ignore[call-arg]
