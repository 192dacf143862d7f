"""Made-up rows, on which an export is measured before any real row is at hand."""

from collections.abc import Sequence

import numpy as np

from netling.core.architecture import Array64
from netling.core.model import MANY_DECIMALS, Interface, Model, Slot
from netling.core.state import State
from netling.export.timestamps import TimeOfDay

PROBES = 512
GAPS = 0.03  # the share of probe values that are missing
HALVINGS = 24  # of a column's range, which ends well within the sharpest threshold
JUMP = 0.01  # of the answers' range
NET_SPAN = 3  # standard deviations of a plain net's input, on each side


def probe_rows(slots: Sequence[Slot], gaps: float = GAPS) -> Array64:
    """Within the ranges of training: the odd rows anywhere, and the even ones near the usual values."""
    random = np.random.default_rng(0)
    rows = np.empty((PROBES, len(slots)))
    for place, slot in enumerate(slots):
        share = random.random(PROBES)
        values = slot.low * (1 - share) + slot.high * share
        values[::2] = np.clip(random.normal(slot.center, slot.scale, PROBES // 2), slot.low, slot.high)
        if slot.kind == "category":
            values = np.floor(share * len(slot.categories))
        elif isinstance(slot, TimeOfDay) or (slot.kind == "date" and _has_whole_days(slot)):
            values = values.round()  # which float32 holds exactly
        rows[:, place] = np.where(random.random(PROBES) < gaps, np.nan, values)
    return rows


def with_labels(interface: Interface, rows: Array64) -> Array64:
    """With known numbers where those are names, as a value at random would hardly ever be one."""
    rows, random = rows.copy(), np.random.default_rng(0)
    for place, numbers in interface.labels.items():
        known = ~np.isnan(rows[:, place])
        rows[known, place] = np.resize(random.permutation(numbers), known.sum())
    return rows


def with_decimals(slots: Sequence[Slot], rows: Array64) -> Array64:
    """With no more decimals than the training values had."""
    rows = rows.copy()
    for column, slot in zip(rows.T, slots, strict=True):
        if slot.decimals is not None and slot.decimals < MANY_DECIMALS:
            column[:] = column.round(slot.decimals)
    return rows


def threshold_rows(model: Model) -> Array64:
    """Usual rows of a table model, each with one number moved to where the answer changes fastest.

    Rounding does most harm on a sharp threshold, and rows at random seldom fall on one.
    """
    slots = model.interface.slots
    places = [place for place, slot in enumerate(slots) if slot.kind == "number"]
    usual = probe_rows(slots, gaps=0)[::2]
    if not places:
        return usual[:0]
    is_moved = np.resize(places, len(usual))[:, None] == np.arange(len(slots))
    ends = [np.where(is_moved, [getattr(slot, end) for slot in slots], usual) for end in ("low", "high")]
    one, other = usual, np.where(np.random.default_rng(0).random((len(usual), 1)) < 0.5, *ends)
    at_one, at_other = model.answer(one), model.answer(other)
    spread = np.maximum(np.ptp(at_one, axis=0), 1e-300)
    for _ in range(HALVINGS):
        middle = one / 2 + other / 2
        at_middle = model.answer(middle)
        first, second = (np.abs((each - at_middle) / spread).sum(axis=1, keepdims=True) for each in (at_one, at_other))
        one, at_one = np.where(first > second, one, middle), np.where(first > second, at_one, at_middle)
        other, at_other = np.where(first > second, middle, other), np.where(first > second, at_middle, at_other)
    # Across a true jump, one half still has all of the change. There no arithmetic can agree with another.
    jumps = (np.maximum(first, second) > JUMP + 10 * np.minimum(first, second))[:, 0]
    return with_decimals(slots, middle[~jumps])


def _has_whole_days(date: Slot) -> bool:
    if date.decimals is None:
        return date.low % 1 == date.high % 1 == date.center % 0.5 == 0
    return date.decimals == 0


def net_inputs(state: State) -> tuple[Array64, Array64]:
    """A guess at the center and the scale of each input of a plain net, from its parameters alone.

    The weights tell the scale. The center is where the first layer's sums are nearest to 0, as inputs far from 0
    show in the biases that cancel them.
    """
    shape = state.architecture
    weights, biases = shape.split(state.parameters.astype(np.float64))
    inputs = shape.sizes[0]
    reading = np.hstack([matrix[:inputs] for matrix in (weights if shape.skip else weights[:1])])
    scale = 1 / np.maximum(np.abs(reading).max(axis=1), 1e-6)
    if not shape.bias:
        return np.zeros(inputs), scale
    return np.linalg.lstsq(weights[0].T * scale, -biases[0], rcond=0.01)[0] * scale, scale


def slots_of(interface: Interface, rows: Array64 | None = None) -> tuple[Slot, ...]:
    """A table model's own. A plain net's hold its training inputs and these rows or, without either, that guess."""
    if interface.is_table:
        return interface.slots
    net = interface.nets[0]
    centers, scales = net_inputs(net)
    known = [each for each in (net.input_ranges, rows) if each is not None]
    if known:
        seen = np.vstack(known, dtype=np.float64)
        lows, highs = seen.min(axis=0), seen.max(axis=0)
        # In a range with a long tail, the weights still tell where small differences matter.
        centers = centers.clip(lows, highs)
        scales = np.where(highs > lows, np.minimum(scales, (highs - lows) / 2 / NET_SPAN), scales)
    else:
        lows, highs = centers - NET_SPAN * scales, centers + NET_SPAN * scales
    numbers = np.column_stack([lows, highs, centers, scales]).tolist()
    return tuple(Slot(f"input {place}", "number", *each) for place, each in enumerate(numbers))


def usual_rows(interface: Interface, count: int) -> Array64:
    return probe_rows(slots_of(interface), gaps=0)[: 2 * count : 2]
