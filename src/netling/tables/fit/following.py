"""Keeping a model's intervals true while `partial_fit` trains it on. `recent_errors.py` has the idea."""

import math
from dataclasses import replace

import numpy as np

from netling.core.architecture import Array64
from netling.core.model import Slot
from netling.tables.columns.slots import read_slots
from netling.tables.examples import Examples, Indices
from netling.tables.intervals import LEVELS, NO_LIMIT, Intervals, Scaler
from netling.tables.model import TableModel
from netling.tables.recent_errors import WINDOW, Hashes, RecentErrors

HASHED_SLOTS = 32  # evenly spread over a wider table
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def row_hashes(slots: tuple[Slot, ...], examples: Examples) -> Hashes:
    """Of the inputs and the targets, as float32, so that a row is the same in either precision."""
    some = slots[:: math.ceil(len(slots) / HASHED_SLOTS) or 1]
    hashes = np.zeros(len(examples), np.uint64)
    for columns in (*(read_slots([slot], examples.inputs) for slot in some), examples.answers):
        with np.errstate(over="ignore"):
            bits = np.where(np.isnan(columns), np.nan, columns + 0.0).astype(np.float32).view(np.uint32)
        for column in bits.T:
            hashes = (hashes ^ column) * _MIXER + _MIXER
            hashes ^= hashes >> 32
    return ((hashes * _MIXER) >> 1).astype(np.int64)


def first_intervals(model: TableModel, examples: Examples) -> Intervals:
    """For a model that begins with these rows. They have no width, so all of it will come from recent errors."""
    zeros = np.zeros((1, len(model.targets)))
    limits = _no_limits(examples.answers)
    recent = RecentErrors.none(zeros.size).having_seen(row_hashes(model.slots, examples))
    return Intervals(Scaler(zeros[0], zeros[0] + 1), zeros, np.tile(zeros, (len(LEVELS), 1, 1)), limits, 0, recent)


def followed(intervals: Intervals, model: TableModel, examples: Examples, rows: Array64) -> Intervals:
    """With the errors on a batch that the model is about to train on. `rows` are its slots."""
    hashes = row_hashes(model.slots, examples)
    new, latest = map(_some, (np.flatnonzero(intervals.recent.are_new(hashes)), np.arange(len(rows))))
    asked = np.union1d(new, latest)
    scaler = intervals.scaler
    answers = model.answer(rows[asked], threads=1, dtype=model.dtype)
    with np.errstate(all="ignore"):  # inputs that overflow are cut off
        errors = scaler.errors(examples.answers[asked], answers) / scaler.scales(model.slots, rows[asked], answers)
    weights = 1.0 if examples.weights is None else examples.weights[asked, None]
    window = np.stack(np.broadcast_arrays(errors, scaler.standardized(answers), weights), axis=1)
    recent = intervals.recent.having_seen(hashes).with_rows(*(window[asked.searchsorted(at)] for at in (new, latest)))
    low, high = intervals.limits
    passed = np.array([examples.answers.min(axis=0) < low, examples.answers.max(axis=0) > high])
    return replace(intervals, recent=recent, limits=np.where(passed, _no_limits(examples.answers), intervals.limits))


def _no_limits(truth: Array64) -> Array64:
    """So far out that they bind nothing, but finite, as model files and exports need."""
    size = np.abs(truth).max(axis=0)
    return np.outer([-NO_LIMIT, NO_LIMIT], np.where(size > 0, size, 1))


def _some(rows: Indices) -> Indices:
    """As many as a window holds, from all over a batch, which may be sorted or have a cycle."""
    return rows if len(rows) <= WINDOW else np.sort(np.random.default_rng(0).choice(rows, WINDOW, replace=False))
