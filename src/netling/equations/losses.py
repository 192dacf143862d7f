"""How wrong one output unit is. Each function returns the error E and δ = ∂E/∂z."""

import numpy as np

from netling.equations import Choice, Values


def squared(z: Values, y: Values, slope: Values, t: Values) -> tuple[Values, Values]:
    return 0.5 * (y - t) * (y - t), (y - t) * slope


def logistic_cross_entropy(z: Values, y: Values, slope: Values, t: Values) -> tuple[Values, Values]:
    """E = −t log y − (1 − t) log(1 − y), written in z so that y = 0 or 1 does no harm."""
    return np.maximum(z, 0) - z * t + np.log(1 + np.exp(-np.abs(z))), y - t


def softmax_cross_entropy(z: Values, y: Values, slope: Values, t: Values) -> tuple[Values, Values]:
    """E = −t log y, where z is log y. Passing back through the normalization turns −t into y − t."""
    return -t * z, -t


def probe(z: Values, y: Values, slope: Values, t: Values) -> tuple[Values, Values]:
    """E = t y. With t = 1 for one output and 0 for the rest, the gradient is that of this output itself."""
    return t * y, t * slope


LOSSES = (squared, logistic_cross_entropy, softmax_cross_entropy, probe)
PROBE = LOSSES.index(probe)


def loss_of(which: Choice, z: Values, y: Values, slope: Values, t: Values) -> tuple[Values, Values]:
    return (which if callable(which) else LOSSES[which])(z, y, slope, t)
