"""Numbers in fixed point. Each column has a step and a zero of its own, so scaling and shifting cost no code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.program import Node
from netling.export.integer import arithmetic
from netling.export.integer.arithmetic import Integers, Whole, constant, truth

Numbers = Array64 | float  # one for each column, or one for all

BITS = 28  # which leaves room to add two numbers, and to double a difference twice
ROOM = 2**BITS - 1
FULL_ROOM = 2**31 - 2**25  # for an answer, to which nothing is added any more
USUAL_SIZES, USUAL_STEP = (1 / 8, 32), 2.0**-17  # most values of a net are of these sizes, and share this step
HEADROOM = 128  # other values saturate at so many times the largest that made-up rows gave
NET_HEADROOM = 8  # the same in a plain net, where the largest come from outliers, and the others need the bits
SHARP_HEADROOM, SHARP_STEP = 32, 2.0**-21  # in place of those, where large weights magnify every rounding
FINE = 2**16  # so many steps across a range, and rounding a constant to one of them does no harm


def power_of_two(least: Numbers) -> Array64:
    """The next one up."""
    return np.asarray(np.exp2(np.ceil(np.log2(np.maximum(least, 1e-200)))))


class Fineness(NamedTuple):
    precision: float  # of curves, as a share of the usual values' spread
    has_outliers: bool  # as a plain net may: then the values of made-up rows do not tell what is usual
    is_sharp: bool = False  # with finer steps, and 24 bits in every layer

    def step_for(self, size: Numbers, reach: Numbers) -> Array64:
        """For values that were seen up to `size`, and cannot pass `reach`.

        A small size alone does not make the step finer, as made-up rows may never have woken those values.
        """
        headroom = NET_HEADROOM if self.has_outliers else SHARP_HEADROOM if self.is_sharp else HEADROOM
        large = power_of_two(size * headroom / ROOM)
        usual = np.where(np.less_equal(size, USUAL_SIZES[1]), USUAL_STEP, np.maximum(USUAL_STEP, large))
        likely = np.maximum(SHARP_STEP, large) if self.is_sharp else usual
        return np.asarray(np.minimum(likely, power_of_two(reach / ROOM)))


def shared(steps: Array64) -> Array64:
    """The coarsest for all columns, which needs no table, unless that would cost some of them many bits."""
    return np.full_like(steps, steps.max()) if steps.max() <= 64 * steps.min() else steps


def _rounded(values: Array64, limit: int = ROOM) -> Integers:
    return np.asarray(np.rint(np.clip(values, -limit, limit)), np.int64)


@dataclass(frozen=True, eq=False)
class Fixed:
    """Stands for zero + step × whole. Steps are above 0."""

    whole: Whole
    step: Array64
    zero: Array64

    @classmethod
    def of(cls, whole: Whole, step: Numbers, zero: Numbers = 0.0) -> Fixed:
        width = max(whole.width, np.size(step), np.size(zero))
        if width > whole.width:
            whole = whole.columns(np.zeros(width, np.int64))
        return cls(whole, *(np.broadcast_to(np.asarray(each, np.float64), width) for each in (step, zero)))

    @classmethod
    def constant(cls, values: Array64) -> Fixed:
        return cls.of(constant(np.zeros(len(values))), 1.0, values)

    @classmethod
    def flag(cls, condition: Node) -> Fixed:
        return cls.of(arithmetic.make("cast", [condition], 0, 1), 1.0)

    @property
    def is_constant(self) -> bool:
        return self.whole.node.operation == "constant"

    @property
    def reach(self) -> Array64:
        """The largest size that it can have."""
        return np.asarray(np.abs([self.zero + self.step * end for end in (self.whole.low, self.whole.high)]).max(0))

    def plus(self, amounts: Numbers) -> Fixed:
        return Fixed.of(self.whole, self.step, self.zero + amounts)

    def times(self, factors: Numbers) -> Fixed:
        step = self.step * factors
        whole = self.whole if self.is_constant else self.whole * np.sign(step)
        return Fixed.of(whole, np.where(step == 0, 1, np.abs(step)), self.zero * factors)

    def columns(self, places: Integers) -> Fixed:
        return Fixed(self.whole.columns(places), self.step[places], self.zero[places])

    def steps_to(self, values: Array64) -> Array64:
        return np.asarray((values - self.zero) / self.step)

    def converted(self, step: Numbers, zero: Numbers | None = 0.0) -> Fixed:
        """The same in other steps, saturating at ±ROOM of them. With zero=None, it takes a zero that costs nothing."""
        if self.is_constant:
            zero = self.zero if zero is None else zero
            return Fixed.of(constant(_rounded((self.zero - zero) / step)), step, zero)
        ratio = self.step / step
        if zero is None:
            zero = self.zero + self.step * _anchor(self.whole, ratio)
        offset = (self.zero - zero) / step
        whole = _saturated(self.whole, (-ROOM - offset) / ratio, (ROOM - offset) / ratio)
        is_centered = (whole.reach * ratio <= ROOM).all() and (np.abs(offset) <= FINE * 32).all()
        anchor = np.zeros(1, np.int64) if is_centered else _anchor(whole, ratio)
        return Fixed.of(_scaled(whole - anchor, ratio) + _rounded(offset + anchor * ratio), step, zero)

    def holding(self, values: Array64) -> tuple[Fixed, Whole]:
        """Itself in steps that also serve these constants, and the constants in those."""
        steps = self.steps_to(values)
        is_close = (self.whole.high - self.whole.low >= FINE) | (np.abs(steps - np.rint(steps)) < 1e-6)
        held = self
        if not (is_close & (np.abs(steps) <= ROOM)).all():
            held = self.converted(shared(power_of_two(np.maximum(self.reach, np.abs(values)) / ROOM)))
        return held, constant(_rounded(held.steps_to(values)))


def _anchor(whole: Whole, ratio: Array64) -> Integers:
    """What to subtract before scaling. In a narrow range that is its low end, whose table exists already."""
    nearest = np.clip(0, whole.low, whole.high)
    return whole.low if nearest.any() and ((whole.high - whole.low) * ratio <= FINE * 32).all() else nearest


def _saturated(whole: Whole, low: Array64, high: Array64) -> Whole:
    least, most = (np.clip(end, whole.low, whole.high).astype(np.int64) for end in (np.ceil(low), np.floor(high)))
    return whole.at_least(least).at_most(np.maximum(least, most))


def _scaled(whole: Whole, ratio: Array64) -> Whole:
    ratio = np.where(whole.reach == 0, ratio.min(), ratio).clip(max=2 * ROOM)
    halvings = -np.log2(ratio)
    if (ratio >= 1).all() and (np.abs(ratio - np.rint(ratio)) * whole.reach < 1).all():
        return whole * np.rint(ratio)
    if ((halvings >= 0) & (halvings < 32) & (np.abs(halvings - np.rint(halvings)) < 1e-10)).all():
        return whole >> np.rint(halvings)
    doublings = np.clip(np.floor(2 - halvings + 1e-9), 0, 30).astype(np.int64)
    factors = _rounded(np.ldexp(ratio, 32 - doublings), arithmetic.GREATEST)
    return whole.doubled(doublings).high_product(constant(factors, "factors"))


def limited(value: Fixed, limits: Array64, operation: str) -> Fixed:
    """The minimum or the maximum of it and constants."""
    low, high = (value.zero + value.step * end for end in (value.whole.low, value.whole.high))
    if (limits >= high).all() if operation == "minimum" else (limits <= low).all():
        return value
    limits = np.minimum(limits, high) if operation == "minimum" else np.maximum(limits, low)
    held, bound = value.holding(limits)
    whole = held.whole.at_most(bound) if operation == "minimum" else held.whole.at_least(bound)
    # A steep ramp has few steps, and most rows lie on its flat ends. So it is tilted about its other end, until the
    # rounded bound stands for just the limit.
    pivot = whole.low if operation == "minimum" else whole.high
    miss, run = limits - (held.zero + held.step * bound.low), bound.low - pivot
    tilt = np.divide(miss, run, np.zeros(whole.width), where=(np.abs(miss) > USUAL_STEP) & (run != 0))
    return Fixed.of(whole, held.step + tilt, held.zero - tilt * pivot)


def within_ramp(value: Fixed, low: Array64, high: Array64, blur: float) -> Fixed:
    """Itself or, if a step takes over `blur` of the way between these limits, what lies near them in finer steps."""
    if (value.step <= blur * (high - low)).all() or max(np.abs(low).max(), np.abs(high).max()) > USUAL_SIZES[1]:
        return value
    near = _saturated(value.whole, value.steps_to(low) - 1, value.steps_to(high) + 1)
    return Fixed.of(near, value.step, value.zero).converted(USUAL_STEP)


def compared(value: Fixed, limits: Array64, operation: str) -> Node:
    """With constants. What lies within float32's rounding of a limit counts as equal to it, as in `predict`."""
    steps = np.nan_to_num(value.steps_to(limits), posinf=2 * ROOM, neginf=-2 * ROOM).clip(-2 * ROOM, 2 * ROOM)
    if operation == "equal":
        is_reached = (np.abs(steps - np.rint(steps)) < 1e-6) | (value.whole.high - value.whole.low >= FINE)
        return truth("equal", value.whole, constant(np.where(is_reached, np.rint(steps), 4 * ROOM)))
    slack = 1e-6 + np.minimum(np.abs(limits) / value.step, ROOM) * 2.0**-23
    bound = np.ceil(steps - slack) if operation in ("less", "greater_equal") else np.floor(steps + slack)
    return truth(operation, value.whole, constant(bound))


def alike(a: Fixed, b: Fixed, step: Array64) -> tuple[Fixed, Fixed]:
    """Both with one step and one zero: those that they have, or else this step."""
    if np.array_equal(a.step, b.step) and np.array_equal(a.zero, b.zero):
        return a, b
    return a.converted(step), b.converted(step)


def by_column(marks: NDArray[np.bool_], condition: Node, yes: Fixed, no: Fixed) -> Fixed:
    """`yes` in the marked columns, where `condition` always holds, and `no` in the others."""
    ends = np.where(marks, yes.whole.low, no.whole.low), np.where(marks, yes.whole.high, no.whole.high)
    whole = arithmetic.make("where", [condition, yes.whole, no.whole], *ends)
    return Fixed.of(whole, np.where(marks, yes.step, no.step), np.where(marks, yes.zero, no.zero))


def added(a: Fixed, b: Fixed, step: Array64, sign: int = 1) -> Fixed:
    """a + sign × b."""
    if not np.array_equal(a.step, b.step):
        a, b = a.converted(step, None), b.converted(step, None)
    whole = a.whole + b.whole if sign > 0 else a.whole - b.whole
    halve = int((whole.reach > ROOM + 8).any())  # which rounding alone does not call for
    return Fixed.of(whole >> halve, a.step * 2**halve, a.zero + sign * b.zero)


def multiplied(a: Fixed, b: Fixed) -> Fixed:
    a, b = (from_zero(each) for each in (a, b))
    if (a.whole.reach.astype(float) * b.whole.reach <= ROOM).all():
        return Fixed.of(a.whole * b.whole, a.step * b.step)
    doublings = [30 - int(each.whole.reach.max()).bit_length() for each in (a, b)]
    whole = a.whole.doubled(doublings[0]).high_product(b.whole.doubled(doublings[1]))
    return Fixed.of(whole, a.step * b.step * 2.0 ** (32 - sum(doublings)))


def from_zero(value: Fixed) -> Fixed:
    held, zero = value.holding(np.zeros(1))
    return Fixed.of(held.whole - zero.low, held.step)


def floored(value: Fixed) -> Fixed:
    step = float(np.clip(power_of_two(value.reach.max() / ROOM), 2.0**-24, 1))
    whole = value.converted(step).whole
    return Fixed.of(whole >> round(-np.log2(step)), 1.0)


def within_a_turn(value: Fixed) -> Fixed:
    """The remainder after whole multiples of 2π."""
    bits = int(np.clip(np.floor(np.log2(2 * np.pi * ROOM / max(value.reach.max(), 1e-9))), 12, 20))
    step = 2 * np.pi / 2**bits
    return Fixed.of(value.converted(step).whole.last_bits(bits), step)


def side_by_side(parts: Sequence[Fixed]) -> Fixed:
    wholes = [part.whole for part in parts]
    node = Node("concatenate", tuple(each.node for each in wholes), sum(each.width for each in wholes), np.int32)
    whole = Whole(node, np.concatenate([each.low for each in wholes]), np.concatenate([each.high for each in wholes]))
    return Fixed(whole, np.concatenate([part.step for part in parts]), np.concatenate([part.zero for part in parts]))
