"""A model's integer program, no finer than it needs to be."""

import math
from collections.abc import Sequence

import numpy as np

from netling.core.architecture import Array64
from netling.core.model import Interface, Model
from netling.core.program import Program
from netling.errors import NetlingError
from netling.export.checking import PrecisionError, as_given, differences
from netling.export.integer.arithmetic import run
from netling.export.integer.curves import TooManyPiecesError
from netling.export.integer.fixed import FULL_ROOM, Fineness
from netling.export.integer.flattening import Flat
from netling.export.integer.fusing import ANSWER_TOLERANCE
from netling.export.integer.lowering import lower
from netling.export.integer.scales import INPUT_STEPS, LOW_TARGETS, OUTPUT_STEPS, Scales, log_shifts
from netling.export.probes import GAPS, PROBES, probe_rows, slots_of, threshold_rows, with_decimals, with_labels
from netling.export.recording import record
from netling.export.strips import in_strips

INTEGER_TOLERANCE = 3e-3  # of the output's range
HEADROOM = 5  # made-up rows may use up one part in this many of the tolerance, or else the curves are made finer
PRECISIONS, SHARP_PRECISIONS = (4e-4, 1e-4, 2e-5), (1e-4, 2e-5, 4e-6)
SHARP_GAIN = 2  # sharp steps are for errors above the tolerance divided by this, and must gain as much
IN_PROPORTION = 10 / 3  # times the tolerance, as a share of an answer that is learned as a logarithm: 1%
FORGIVEN = 2  # made-up rows; where a model jumps, any rounding moves a rare row across


def integer_program(model: Model, tolerance: float, real: Array64 | None = None) -> tuple[Program, Scales]:
    """Refuses a model that differs too much on made-up rows, unless it will be checked on `real` ones."""
    interface = model.interface
    if not interface.is_table and interface.nets[0].input_ranges is None and real is None:
        raise NetlingError(
            "Integers need the ranges of the inputs, and this net has no record of any that it trained on. "
            "Give rows that span them, with --check FILE or check=X."
        )
    slots = slots_of(interface, real)
    rows = with_decimals(slots, probe_rows(slots, GAPS if interface.is_table else 0))
    if interface.is_table:
        rows = np.vstack([with_labels(interface, rows), threshold_rows(model)])
    else:  # its ranges do not tell where its rows are dense, and nothing softens its outliers
        sample = [] if real is None else [real[:: math.ceil(len(real) / PROBES)]]
        rows = np.vstack([rows, _with_one_outlier(rows), *sample])
    flat = Flat(in_strips(record(model, double=interface.is_table)), rows)
    answers = model.answer(rows) if interface.is_table else flat.values[flat.nodes[-1]]
    defined = np.isfinite(answers).all(axis=1)
    if not defined.any():
        raise NetlingError("This net has no finite answer for any made-up row, so it has no ranges. Export floats.")
    rows, answers = rows[defined], answers[defined]
    scales = Scales.of(interface, slots, answers)
    _check_low_targets(interface, scales, tolerance)
    if interface.is_table:
        answers = model.answer(as_given(interface, rows, scales))
    is_grown = log_shifts(interface) > 0
    answers = np.where(is_grown, np.minimum(answers, scales.decode(np.full(1, FULL_ROOM))), answers)  # which saturate

    def closest(precisions: Sequence[float], is_sharp: bool) -> tuple[Program | None, float]:
        """With its error."""
        best, least = None, np.inf
        for precision in precisions:
            try:
                program = lower(flat, interface, scales, Fineness(precision, not interface.is_table, is_sharp))
            except TooManyPiecesError:
                break
            errors = _errors(interface, answers, scales.decode(run(program, scales.encode(rows))))
            error = np.sort(errors)[:-FORGIVEN].max(initial=0)
            gains = error <= 0.8 * least or error <= tolerance < least
            if best and not gains:  # so the error does not come from the curves
                break
            best, least = program, error
            if error <= tolerance / (SHARP_GAIN if is_sharp else HEADROOM):
                break
        return best, least

    best, least = closest(PRECISIONS, False)
    if best and _is_precise(interface) and least > tolerance / SHARP_GAIN:
        sharp, error = closest(SHARP_PRECISIONS, True)
        if error < least / SHARP_GAIN or error <= tolerance < least:
            best, least = sharp, error
    if best is None:
        raise NetlingError("A function of this model turns too often to be held in integers. Leave out --integer.")
    if least > tolerance and real is None:
        advice = remedy(interface, scales) or "Let real rows decide with --check"
        raise PrecisionError(
            f"In integers, the export would differ from predict by {least:.2g} of the output's range on made-up rows; "
            f"the tolerance is {tolerance:g}. {advice}, or raise --tolerance."
        )
    return best, scales


def _errors(interface: Interface, answers: Array64, exported: Array64) -> Array64:
    """Each row's worst, in the terms of the tolerance. A few far answers must not excuse errors in the usual ones."""
    lows = LOW_TARGETS * log_shifts(interface)
    sizes = np.where(lows > 0, IN_PROPORTION * np.maximum(answers, lows), np.inf)
    if not interface.is_table and not interface.limits:
        low, high = np.quantile(answers, [0.1, 0.9], axis=0)
        usual = np.maximum(high, 0) - np.minimum(low, 0)
        sizes = np.where(usual > 0, np.maximum(usual, np.abs(answers)), np.inf)
    return np.asarray(np.maximum(differences(interface, answers, exported), np.abs(exported - answers) / sizes).max(1))


def _check_low_targets(interface: Interface, scales: Scales, tolerance: float) -> None:
    for name, shift, scale in zip(interface.targets, log_shifts(interface), scales.outputs, strict=False):
        if shift and (share := ANSWER_TOLERANCE / scale / (LOW_TARGETS * shift)) > IN_PROPORTION * tolerance:
            raise PrecisionError(
                f"Column {name!r} spans more powers of ten than int32 holds: answers near {LOW_TARGETS * shift:.2g} "
                f"could be {share:.1%} off. Train on its logarithm, leave out --integer, or raise --tolerance."
            )


def _is_precise(interface: Interface) -> bool:
    """Whether it is a table model of that kind. Their large weights magnify the rounding of small values."""
    return interface.is_table and any(net.architecture.dtype == "float64" for net in interface.nets)


def remedy(interface: Interface, scales: Scales) -> str:
    """The cause of too large an error on usual rows and what to do about it, if the model tells."""
    for slot, scale in zip(interface.slots, scales.inputs, strict=False):
        if slot.scale * scale < INPUT_STEPS / 10 and not slot.categories and (slot.decimals != 0 or scale < 1):
            return f"Int32 cannot resolve column {slot.name!r}. Subtract a round number from it and train again"
    if interface.is_table and not interface.classes:
        for name, spread, scale in zip(interface.targets, interface.scaling["spread"], scales.outputs, strict=False):
            if 0 < spread * scale < OUTPUT_STEPS / 10:
                return f"Int32 cannot resolve column {name!r}. Subtract a round number from it and train again"
    if not interface.is_table:
        return "If an input has outliers, train on its logarithm. Let real rows decide with --check"
    if _is_precise(interface):
        largest = max(np.abs(net.parameters).max() for net in interface.nets)
        return (
            f"Its nets are of the precise kind, and their weights of up to {largest:,.0f} magnify the rounding. "
            "Leave out --integer, train with --flash 16k"
        )
    return ""


def _with_one_outlier(probes: Array64) -> Array64:
    """The usual rows, each with one value from anywhere, and again with that nearer by up to four powers of ten."""
    usual, anywhere = probes[::2], probes[1::2]
    rows, inputs = usual.shape
    away = np.where(np.arange(rows)[:, None] % inputs == np.arange(inputs), anywhere - usual, 0)
    return np.vstack([usual + away, usual + away * np.logspace(-4, 0, rows)[:, None]])
