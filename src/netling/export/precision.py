"""Whether float32 is enough. `predict` takes and gives float64, and an export does neither."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.cases import as_float32
from netling.core.model import Interface, Model, Slot
from netling.errors import NetlingError
from netling.export.program import Program, run
from netling.export.recording import record

PROBES = 512
GAPS = 0.03  # the share of probe values that are missing
HEADROOM = 4  # float32 arithmetic may use up one part in this many of the tolerance


def differences(interface: Interface, answers: Array64, exported: NDArray[Any]) -> Array64:
    """Each output's distance from its true answer, as a share of its range. NaN counts as infinitely far."""
    with np.errstate(all="ignore"):
        shares = np.abs(exported - answers) / _ranges(interface, answers)
    return np.where(np.isnan(shares), np.inf, shares)


def _ranges(interface: Interface, answers: Array64) -> Array64 | float:
    if interface.limits:
        return interface.limits[1] - interface.limits[0]
    if interface.is_table:  # a few rows may all have much the same answer, so the targets' spread is the least
        span = np.maximum(np.ptp(answers, axis=0), np.abs(interface.scaling["spread"]) if interface.nets else 0)
        span = np.where(span > 0, span, np.abs(answers[0]))
    else:  # including 0: a plain net is float32 itself, so it rounds in proportion to its values
        span = answers.max(axis=0, initial=0) - answers.min(axis=0, initial=0)
    return np.where(span > 0, span, 1.0)


def probe_rows(slots: Sequence[Slot]) -> Array64:
    """Made-up rows within the ranges of training: half of them anywhere, and half near the usual values."""
    random = np.random.default_rng(0)
    rows = np.empty((PROBES, len(slots)))
    for place, slot in enumerate(slots):
        share = random.random(PROBES)
        values = slot.low * (1 - share) + slot.high * share
        values[::2] = np.clip(random.normal(slot.center, slot.scale, PROBES // 2), slot.low, slot.high)
        if slot.kind == "category":
            values = np.floor(share * len(slot.categories))
        elif slot.kind == "date" and slot.low % 1 == slot.high % 1 == slot.center % 0.5 == 0:
            values = values.round()  # dates without a time of day, which float32 holds exactly
        rows[:, place] = np.where(random.random(PROBES) < GAPS, np.nan, values)
    return rows


def faithful_program(model: Model, tolerance: float) -> Program:
    """The model's program, in float32 throughout if that will do. Refuses a model that no export can match."""
    interface, program = model.interface, record(model)
    if not interface.is_table:  # a plain net computes in float32 itself
        return program
    rows = probe_rows(interface.slots)
    given = as_float32(rows)
    exported = run(program, given)
    answers, reachable = model.answer(rows), model.answer(given.astype(np.float64))
    own_error = differences(interface, reachable, exported).max()
    if own_error > tolerance / HEADROOM or differences(interface, answers, exported).max() > tolerance:
        doubled = record(model, double=True)
        closer = run(doubled, given)
        if differences(interface, reachable, closer).max() < own_error / 2:
            program, exported = doubled, closer
    errors = differences(interface, answers, exported)
    if errors.max() <= tolerance:
        return program
    row, output = map(int, np.unravel_index(errors.argmax(), errors.shape))
    amount = f"{errors.max():.2g} of the output's range" if np.isfinite(errors.max()) else "an infinite amount"
    raise NetlingError(
        f"An export takes and gives float32, and would differ from predict by {amount}; the tolerance is "
        f"{tolerance:g}. {_cause(model, rows[row], output, abs(exported[row, output] - answers[row, output]))}"
    )


def _cause(model: Model, row: Array64, output: int, error: float) -> str:
    """Round the worst row's slots one at a time, and then its answer, to see which does the harm."""
    interface = model.interface
    answer = model.answer(row[None])[0, output]
    one_rounded = np.where(np.eye(len(row), dtype=bool), as_float32(row), row)
    after = model.answer(np.vstack([one_rounded, row]))[:, output]
    after[-1] = as_float32(after[-1:])[0]
    harms = np.abs(after - answer)
    worst = int(harms.argmax())
    if harms[worst] < error / 10 and np.isfinite(error):
        return "That much comes from rounding in its arithmetic. Raise --tolerance."
    if worst < len(row) and interface.slots[worst].kind == "date":
        slot = interface.slots[worst]
        seconds = np.spacing(np.float32(slot.high)) * 86_400
        return (
            f"Over {slot.high:,.0f} days, float32 holds the times in column {slot.name!r} only to {seconds:.2g} "
            "seconds. Raise --tolerance, or train with the date and the time of day in two columns."
        )
    if worst == len(row) and interface.classes:
        return "Its weights are too large for float32. Train it again."
    name, value = (interface.slots[worst].name, row[worst]) if worst < len(row) else (interface.targets[output], answer)
    remedy = "Subtract a round number from it" if 1e-30 < abs(value) < 1e30 else "Change its unit"
    return (
        f"Float32 cannot resolve column {name!r}: {value:.12g} becomes {as_float32(np.array([value]))[0]:.12g}. "
        f"{remedy} and train again, or raise --tolerance."
    )
