"""Random nets over all options, each with a float64 twin that is written apart from the product."""

from dataclasses import dataclass

import numpy as np
import reference
from hypothesis import strategies as st

import netling as nl


def softplus(z):
    return np.log1p(np.exp(z))


def snake(z):
    return z + np.sin(z) ** 2 / 2 - 0.1 * np.cos(3 * z)


def elu(z):
    return np.where(z > 0, z, np.expm1(z)), np.where(z > 0, 1, np.exp(z))


def softsign(z):
    return z / (1 + abs(z))


def huber(y, t):
    return np.where(np.abs(y - t) < 0.3, 0.5 * (y - t) ** 2, 0.3 * (np.abs(y - t) - 0.15))


def log_cosh(y, t):
    return np.log(np.cosh(y - t)), np.tanh(y - t)


OWN = [softplus, snake, elu, softsign, lambda z: np.exp(-z * z)]


def value_of(function, *inputs):
    found = (reference.FUNCTIONS[function] if isinstance(function, str) else function)(*inputs)
    return found[0] if isinstance(found, tuple) else found


@dataclass
class Twin:
    sizes: list
    options: dict
    seed: int

    def network(self, dtype=np.float32, **more):
        return nl.Network(self.sizes, **self.options | more, dtype=dtype, seed=self.seed)

    def outputs(self, parameters, X, factors=None):
        """`factors` are those of dropout, for each hidden layer."""
        rest, layers = np.array(parameters, float), [np.asarray(X, float)]
        functions = [*self.options["activation"], self.options["output"]]
        for number, (units, function) in enumerate(zip(self.sizes[1:], functions, strict=True)):
            below = np.hstack(layers) if self.options["skip"] else layers[-1]
            count = below.shape[1] * units
            weights, biases, rest = np.split(rest, [count, count + units * self.options["bias"]])
            y = value_of(function, below @ weights.reshape(-1, units) + (biases if len(biases) else 0))
            layers.append(y * factors[number] if factors and number < len(factors) else y)
        assert not len(rest)
        return layers[-1]

    def error(self, parameters, X, t, factors=None):
        y, loss = self.outputs(parameters, X, factors), self.options["loss"]
        if loss == "squared":
            each = (y - t) ** 2 / 2
        elif loss == "cross_entropy":
            each = -t * np.log(y) - (0 if self.options["output"] == "softmax" else (1 - t) * np.log(1 - y))
        else:
            each = value_of(loss, y, t)
        return each.sum() / (len(X) if self.options["reduction"] == "mean" else 1)

    def gradient(self, parameters, X, t, factors=None):
        return slopes(lambda moved: self.error(moved, X, t, factors), np.array(parameters, float))


def slopes(function, at, step=1e-6):
    """By central differences, along the last axis of `at`."""
    moves = step * np.eye(at.shape[-1])
    return np.stack([(function(at + move) - function(at - move)) / (2 * step) for move in moves], axis=-1)


@st.composite
def twins(draw):
    sizes = draw(st.lists(st.integers(1, 5) | st.sampled_from([9, 17]), min_size=2, max_size=4))
    output = draw(st.sampled_from([*reference.FUNCTIONS, *OWN]))
    sizes[-1] += output == "softmax"
    losses = ["squared", huber, log_cosh, *["cross_entropy"] * (output in ("logistic", "softmax"))]
    smooth = ["logistic", "tanh", "silu", "linear", *OWN]  # without biases, a unit behind ReLUs can sit on their kink
    options = {
        "activation": [draw(st.sampled_from(smooth)) for _ in sizes[2:]],
        "output": output,
        "loss": draw(st.sampled_from(losses)),
        "reduction": draw(st.sampled_from(["sum", "mean"])),
        "skip": draw(st.booleans()),
        "bias": draw(st.booleans()),
    }
    return Twin(sizes, options, draw(st.integers(0, 999)))
