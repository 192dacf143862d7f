"""Users' activations that hold every operation between them, under awkward names."""

import numpy as np


def named(name, function):
    function.__name__ = name
    return function


FUNCTIONS = [
    named("relu", lambda z: np.where(z > 0, z, np.expm1(z))),
    named("relu", lambda z: np.clip(z, -0.5, 1)),
    named("softmax", lambda z: np.log1p(np.exp(z))),
    named("linear", lambda z: np.sin(z) - -np.cos(2 * z)),
    named("größe", lambda z: z / np.sqrt(1 + z**2)),
    named("活性", lambda z: np.sign(z) * np.log(1 + abs(z))),
    named("predict", lambda z: np.where(((z >= -1) & (z <= 1)) | ~(z < 2), np.tanh(z), -0.25)),
    named("layer1", lambda z: np.floor(2 * z) / 4 + (z == 0)),
    lambda z: np.where(np.isnan(np.sqrt(z)), -1, 2**-z),
    lambda z: z > 0,
    lambda z: z,
    lambda z: -0.75,
]
