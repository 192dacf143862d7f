"""Applying an update rule to the parameter vector, for one net or for a net in each lane."""

import numpy as np

from netling.engine.kernels import binding  # noqa: F401  (makes the equations compilable)
from netling.engine.simd.compiling import routine
from netling.engine.simd.pointers import Vectors
from netling.engine.simd.records import Record
from netling.engine.simd.vectors import Vector, everywhere
from netling.equations.updates import Step, average, rate_share, update


class Updater(Record):
    """The parameters, the rule's state and its settings. Each vector of settings has a net's in its lanes."""

    size: int  # vectors in each array
    parameters: Vectors
    m: Vectors
    v: Vectors
    gradients: Vectors  # `parts` arrays, whose sum times `scale` is the gradient
    free: Vectors  # 1 where a parameter may change; or none
    decays: Vectors  # each parameter's weight decay; or none
    rule: int
    beta1: float
    beta2: float
    epsilon: float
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
        self.rate = self.full_rate * rate_share(done, self.steps, self.warmup, self.final)
        self.m_total = average(self.m_total, everywhere(1), everywhere(self.beta1))
        self.v_total = average(self.v_total, everywhere(1), everywhere(self.beta2))


@routine()
def apply_rule(updater: Updater, first: int, last: int) -> None:
    """Update the vectors first … last − 1."""
    beta1, beta2, epsilon = everywhere(updater.beta1), everywhere(updater.beta2), everywhere(updater.epsilon)
    step = Step(updater.rate, beta1, beta2, epsilon, updater.m_total, updater.v_total, updater.length)
    rule, w, m, v, free, decays = updater.rule, updater.parameters, updater.m, updater.v, updater.free, updater.decays
    for at in range(first, last):
        decay = decays[at] if decays else everywhere(0)
        moved, m[at], v[at] = update(rule, w[at], updater.gradient(at), m[at], v[at], decay, step)
        w[at] = np.where(free[at] > 0, moved, w[at]) if free else moved
