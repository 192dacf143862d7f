"""What a unit does with its weighted sum z. Each function returns the output y and its slope dy/dz.

The engine can compile + − * /, whole powers, < <= > >=, and NumPy's where, minimum, maximum, abs, sign, sqrt, exp,
log, log1p, tanh, sin and cos. It works in float32, where exp overflows above 88.
"""

import numpy as np

from netling.equations import Choice, Values


def logistic(z: Values) -> tuple[Values, Values]:
    y = 1 / (1 + np.exp(-z))
    return y, y * (1 - y)


def tanh(z: Values) -> tuple[Values, Values]:
    y = np.tanh(z)
    return y, 1 - y * y


def relu(z: Values) -> tuple[Values, Values]:
    return np.maximum(z, 0), np.where(z > 0, 1, 0)


def leaky_relu(z: Values) -> tuple[Values, Values]:
    slope = np.where(z > 0, 1, 0.01)
    return slope * z, slope


def silu(z: Values) -> tuple[Values, Values]:
    gate, gate_slope = logistic(z)
    return z * gate, gate + z * gate_slope


def linear(z: Values) -> tuple[Values, Values]:
    return z, 1


def softmax(z: Values) -> tuple[Values, Values]:
    """The part of softmax that concerns one unit. `backprop.normalize` has made z = log y."""
    y = np.exp(z)
    return y, y


ACTIVATIONS = (logistic, tanh, relu, leaky_relu, silu, linear, softmax)
SOFTMAX = ACTIVATIONS.index(softmax)


def activate(which: Choice, z: Values) -> tuple[Values, Values]:
    return which(z) if callable(which) else ACTIVATIONS[which](z)
