"""A net in float64, written apart from the product, for tests to compare it with."""

import itertools

import numpy as np

FUNCTIONS = {
    "logistic": lambda z: 0.5 + 0.5 * np.tanh(z / 2),
    "tanh": np.tanh,
    "relu": lambda z: z * (z > 0),
    "leaky_relu": lambda z: np.maximum(z, z / 100),
    "silu": lambda z: z * (0.5 + 0.5 * np.tanh(z / 2)),
    "linear": lambda z: z,
    "softmax": lambda z: np.exp(z - np.logaddexp.reduce(z, axis=1, keepdims=True)),
}
HIDDEN = ["logistic", "tanh", "relu", "leaky_relu", "silu", "linear"]
ENDS = [(output, "squared") for output in ("logistic", "softmax", "tanh", "linear")]
ENDS += [("logistic", "cross_entropy"), ("softmax", "cross_entropy")]


def layers(net, X, parameters=None):
    rest, found = np.array(net.parameters if parameters is None else parameters, float), [np.asarray(X, float)]
    for (inputs, units), name in zip(itertools.pairwise(net.sizes), net.architecture.activations, strict=True):
        weights, biases, rest = np.split(rest, [inputs * units, inputs * units + units])
        found.append(FUNCTIONS[name](found[-1] @ weights.reshape(inputs, units) + biases))
    return found


def error(net, X, t, parameters=None, weights=None):
    y, shape = layers(net, X, parameters)[-1], net.architecture
    if shape.loss == "squared":
        each = (y - t) ** 2 / 2
    else:
        each = -t * np.log(y) - (0 if shape.output == "softmax" else (1 - t) * np.log(1 - y))
    weights = np.ones(len(y)) if weights is None else weights
    return each.sum(axis=1) @ weights / (weights.sum() if shape.reduction == "mean" else 1)


def slope_along(net, X, t, direction, weights=None, step=1e-7):
    """By central differences."""
    ahead, behind = (error(net, X, t, net.parameters + way * step * direction, weights) for way in (1, -1))
    return (ahead - behind) / (2 * step)


def gradient(net, X, t, weights=None):
    return np.array([slope_along(net, X, t, direction, weights) for direction in np.eye(net.parameters.size)])


def cases_for(net, rows, seed=0):
    chance = np.random.default_rng(seed)
    X, t = chance.normal(size=(rows, net.sizes[0])), chance.uniform(0.01, 1, size=(rows, net.sizes[-1]))
    t = t / t.sum(axis=1, keepdims=True) if net.architecture.output == "softmax" else t
    return X.astype(np.float32), t.astype(np.float32)
