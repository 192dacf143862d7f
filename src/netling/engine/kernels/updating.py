"""Applying an update rule to the parameter vector, for one net or for a net in each lane."""

import numpy as np

from netling.engine.kernels import binding  # noqa: F401  (makes the equations compilable)
from netling.engine.simd.compiling import routine
from netling.engine.simd.pointers import Ints, Vectors, as_floats
from netling.engine.simd.primitives import inline
from netling.engine.simd.records import Record
from netling.engine.simd.vectors import Vector, everywhere
from netling.equations.updates import RULES, Step, adam, average, rate_share, update

BUILT_IN, ADAM = len(RULES), RULES.index(adam)


class Updater(Record):
    """The parameters, the rule's state and its settings. Each vector of settings has a net's in its lanes."""

    size: int  # vectors in each array
    parameters: Vectors
    m: Vectors
    v: Vectors
    gradients: Vectors  # `parts` arrays, whose sum times `scale` is the gradient
    free: Vectors  # 1 where a parameter may change; or none
    decays: Vectors  # each parameter's weight decay; or none
    rates: Vectors  # each parameter's factor on the rate; or none
    tied: int  # how many parameters follow another,
    followers: Ints  # which they are,
    leaders: Ints  # and which each follows
    width: int  # numbers that one parameter takes up: 1, or a vector's lanes
    rule: int
    needs_length: bool
    beta1: Vector
    beta2: Vector
    epsilon: Vector
    steps: float  # the schedule: how many updates there will be,
    warmup: float  # how many of them raise the rate,
    final: float  # and the share of the rate at the end
    full_rate: Vector
    rate: Vector  # from here on, what changes with each step
    parts: int
    scale: float
    m_total: Vector
    v_total: Vector
    length: Vector

    def gradient(self, at: int) -> Vector:
        g = self.gradients[at]
        for part in range(1, self.parts):
            g = g + self.gradients[part * self.size + at]
        return g * self.scale

    def squared_length(self) -> Vector:
        squares = everywhere(0)
        for at in range(self.size):
            g = self.gradient(at) * self.free[at] if self.free else self.gradient(at)
            squares = squares + g * g
        return squares

    def begin_step(self, done: Vector) -> None:
        self.rate = self.full_rate
        if self.final < 1:  # there is a schedule, whose divisions a tiny net would notice
            self.rate = self.full_rate * rate_share(done, self.steps, self.warmup, self.final)
        self.m_total = average(self.m_total, everywhere(1), self.beta1)
        self.v_total = average(self.v_total, everywhere(1), self.beta2)


@routine()
def gather_tied(updater: Updater) -> None:
    for part in range(updater.parts):
        g = as_floats(updater.gradients + part * updater.size)
        for pair in range(updater.tied):
            leader, follower = g + updater.leaders[pair] * updater.width, g + updater.followers[pair] * updater.width
            for lane in range(updater.width):
                leader[lane] = leader[lane] + follower[lane]


@routine()
def spread_tied(updater: Updater) -> None:
    w = as_floats(updater.parameters)
    for pair in range(updater.tied):
        leader, follower = w + updater.leaders[pair] * updater.width, w + updater.followers[pair] * updater.width
        for lane in range(updater.width):
            follower[lane] = leader[lane]


@inline
def _apply(updater: Updater, rule: int, first: int, last: int) -> None:
    beta1, beta2, epsilon = updater.beta1, updater.beta2, updater.epsilon
    rate, m_total, v_total, length = updater.rate, updater.m_total, updater.v_total, updater.length
    w, m, v = updater.parameters, updater.m, updater.v
    free, decays, rates = updater.free, updater.decays, updater.rates
    for at in range(first, last):
        step = Step(rate * rates[at] if rates else rate, beta1, beta2, epsilon, m_total, v_total, length)
        decay = decays[at] if decays else everywhere(0)
        moved, m[at], v[at] = update(rule, w[at], updater.gradient(at), m[at], v[at], decay, step)
        w[at] = np.where(free[at] > 0, moved, w[at]) if free else moved


@routine()
def apply_with_layer_rates(updater: Updater, first: int, last: int) -> None:
    _apply(updater, updater.rule, first, last)


@routine()
def apply_own_rule(updater: Updater, first: int, last: int) -> None:
    """The condition always holds. It lets the compiler leave out the layers' rates and the built-in rules."""
    if not updater.rates and not 0 <= updater.rule < BUILT_IN:
        _apply(updater, updater.rule, first, last)


@routine()
def apply_rule(updater: Updater, first: int, last: int) -> None:
    """Update the vectors first … last − 1.

    The rarer cases are routines of their own, so that the usual loop is lean and a first run need not compile them.
    """
    rule = updater.rule
    if updater.rates:
        apply_with_layer_rates(updater, first, last)
    elif rule == ADAM and updater.parts == 1 and not updater.free:
        _apply(updater, ADAM, first, last)  # the commonest case gets a loop with no choices in it
    elif 0 <= rule < BUILT_IN:
        _apply(updater, rule, first, last)
    else:
        apply_own_rule(updater, first, last)
