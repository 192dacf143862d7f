"""How a gradient changes a weight.

Each rule takes a weight w, its gradient g, two numbers m and v that the rule may keep for this weight
(both start at 0), and the weight decay λ. It returns the new w, m and v.
"""

from typing import NamedTuple

import numpy as np

from netling.equations import Choice, Values

Triple = tuple[Values, Values, Values]


class Step(NamedTuple):
    """What all weights of a net share during one update."""

    rate: Values
    beta1: Values  # how much of m is kept
    beta2: Values  # how much of v is kept
    epsilon: Values
    m_total: Values  # the running average that m would be if every g were 1: 1 − β1^t
    v_total: Values  # likewise for v
    length: Values  # |∇E| over all parameters


def average(old: Values, new: Values, keep: Values) -> Values:
    return keep * old + (1 - keep) * new


def gradient_descent(w: Values, g: Values, m: Values, v: Values, decay: Values, step: Step) -> Triple:
    m = step.beta1 * m + g
    return w - step.rate * (m + decay * w), m, v


def unit_gradient(w: Values, g: Values, m: Values, v: Values, decay: Values, step: Step) -> Triple:
    m = average(m, g / np.maximum(step.length, 1e-18), step.beta1)  # a gradient of 0 has no direction
    return w - step.rate * (m + decay * w), m, v


def adam(w: Values, g: Values, m: Values, v: Values, decay: Values, step: Step) -> Triple:
    m = average(m, g, step.beta1)
    v = average(v, g * g, step.beta2)
    mean, mean_square = m * (1 / step.m_total), v * (1 / step.v_total)
    return w - step.rate * (mean / (np.sqrt(mean_square) + step.epsilon) + decay * w), m, v


def rprop(w: Values, g: Values, m: Values, v: Values, decay: Values, step: Step) -> Triple:
    """iRprop−. Here m is the sign of the last gradient and v is this weight's own step size."""
    sign = np.sign(g + decay * w)
    v = np.where(v > 0, v, step.rate)
    v = np.where(sign * m > 0, np.minimum(1.2 * v, 50), v)  # still downhill: lengthen the step
    v = np.where(sign * m < 0, np.maximum(0.5 * v, 1e-6), v)  # overshot: shorten it, and sit this one out
    m = np.where(sign * m < 0, 0, sign)
    return w - m * v, m, v


RULES = (gradient_descent, unit_gradient, adam, rprop)


def update(which: Choice, w: Values, g: Values, m: Values, v: Values, decay: Values, step: Step) -> Triple:
    return which(w, g, m, v, decay, *step) if callable(which) else RULES[which](w, g, m, v, decay, step)


def rate_share(done: Values, total: Values, warmup: Values, final: Values) -> Values:
    """The share of the full rate after `done` of `total` updates.

    It rises in a straight line over the first `warmup` updates, then falls in one toward `final`.
    """
    rising = (done + 1) / (warmup + 1)
    falling = 1 - (1 - final) * (done - warmup) / (total - warmup)
    return np.minimum(rising, falling)
