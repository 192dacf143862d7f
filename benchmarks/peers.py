"""The same Adam training in Netling and in each peer, written to let the peer do its best.

Each function returns a runner that trains for `epochs`. The peers are spared the reshuffle that Netling
does every epoch: they walk the same ready-made batches.
"""

import itertools
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import netling as nl
from netling.demos.digits import read_idx

RATE = 0.001


def idx(folder, name, dimensions):
    return read_idx(next(Path(folder).glob(f"t10k-{name}*")), dimensions)


@dataclass(frozen=True)
class Problem:
    sizes: tuple[int, ...]
    activation: str
    batch: int
    batches: int = 32
    digits: str = ""  # a folder of images, in place of random inputs

    def __str__(self):
        return f"{'-'.join(map(str, self.sizes))} {self.activation}, {self.batch}{', digits' if self.digits else ''}"

    @property
    def output(self):
        return "softmax" if self.sizes[-1] > 1 else "logistic" if self.activation == "logistic" else "linear"

    @property
    def loss(self):
        return "cross_entropy" if self.output == "softmax" else "squared"

    @property
    def flops(self):
        """In one step's matrix products. No error is passed back to the inputs."""
        weights = [a * b for a, b in itertools.pairwise(self.sizes)]
        return 2 * self.batch * (3 * sum(weights) - weights[0])

    def data(self):
        if self.digits:
            X, labels = (
                idx(self.digits, *each)[: self.batch * self.batches] for each in (("images", 3), ("labels", 1))
            )
            return X.reshape(len(X), -1) / np.float32(255), np.eye(10, dtype=np.float32)[labels]
        chance = np.random.default_rng(0)
        X = chance.normal(size=(self.batch * self.batches, self.sizes[0])).astype(np.float32)
        scores = X @ chance.normal(size=(self.sizes[0], self.sizes[-1])) + chance.normal(size=(len(X), self.sizes[-1]))
        y = scores == scores.max(axis=1, keepdims=True) if self.output == "softmax" else scores > 0
        return X, y.astype(np.float32)

    def network(self, seed=0):
        return nl.Network(self.sizes, self.activation, self.output, self.loss, reduction="mean", seed=seed)


def netling_runner(problem, epochs):
    X, y = problem.data()
    return lambda: problem.network().train(X, y, optimizer=nl.Adam(RATE), epochs=epochs, batch_size=problem.batch)


def jax_trainer(problem, epochs, rate=RATE):
    """train(layers, X, y), with the whole loop in scans, ready for jit and vmap."""
    import jax
    import jax.numpy as jnp

    hidden = {"logistic": jax.nn.sigmoid, "tanh": jnp.tanh, "relu": jax.nn.relu}[problem.activation]

    def error(layers, x, t):
        for W, b in layers[:-1]:
            x = hidden(x @ W + b)
        z = x @ layers[-1][0] + layers[-1][1]
        if problem.output == "softmax":
            return -(t * jax.nn.log_softmax(z)).sum() / len(t)
        return 0.5 * (((jax.nn.sigmoid(z) if problem.output == "logistic" else z) - t) ** 2).sum() / len(t)

    def step(state, batch):
        layers, m, v, power1, power2 = state
        loss, g = jax.value_and_grad(error)(layers, *batch)
        power1, power2 = power1 * 0.9, power2 * 0.999
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
        size, scale = rate / (1 - power1), 1 / (1 - power2)
        layers = jax.tree.map(lambda w, m, v: w - size * m / (jnp.sqrt(v * scale) + 1e-8), layers, m, v)
        return (layers, m, v, power1, power2), loss

    def train(layers, X, y):
        def epoch(state, _):
            if problem.batches == 1:
                return step(state, (X, y))
            batches = [part.reshape(problem.batches, problem.batch, -1) for part in (X, y)]
            state, losses = jax.lax.scan(step, state, batches)
            return state, losses.mean()

        zeros = jax.tree.map(jnp.zeros_like, layers)
        state, losses = jax.lax.scan(epoch, (layers, zeros, zeros, 1.0, 1.0), length=epochs)
        return state[0], losses[-1]

    return train


def jax_runner(problem, epochs):
    """Its data lie ready on the device, unless the call is given other inputs."""
    import jax

    net, train = problem.network(), jax.jit(jax_trainer(problem, epochs))
    layers, inputs, y = jax.device_put((list(zip(net.weights, net.biases, strict=True)), *problem.data()))
    return lambda X=inputs: jax.block_until_ready(train(layers, X, y))


def torch_runner(problem, epochs):
    import torch
    from torch import nn

    X, y = map(torch.from_numpy, problem.data())
    y = y.argmax(1) if problem.output == "softmax" else y
    batches = list(zip(X.split(problem.batch), y.split(problem.batch), strict=True))
    hidden = {"logistic": nn.Sigmoid, "tanh": nn.Tanh, "relu": nn.ReLU}[problem.activation]
    error = nn.CrossEntropyLoss() if problem.output == "softmax" else nn.MSELoss()

    def run():
        layers = [part for pair in itertools.pairwise(problem.sizes) for part in (nn.Linear(*pair), hidden())]
        net = nn.Sequential(*(layers if problem.output == "logistic" else layers[:-1]))
        optimizer = torch.optim.Adam(net.parameters(), RATE, fused=True)
        for _ in range(epochs):
            for x, t in batches:
                optimizer.zero_grad()
                error(net(x), t).backward()
                optimizer.step()

    return run


def sklearn_runner(problem, epochs):
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    X, y = problem.data()
    y = y.argmax(1) if problem.output == "softmax" else y[:, 0]
    model = (MLPRegressor if problem.output == "linear" else MLPClassifier)(
        hidden_layer_sizes=problem.sizes[1:-1],
        activation=problem.activation,
        alpha=0,
        batch_size=problem.batch,
        learning_rate_init=RATE,
        max_iter=epochs,
        n_iter_no_change=epochs,
        shuffle=False,
    )

    def run():
        with warnings.catch_warnings(action="ignore"):  # that it has not converged
            model.fit(X, y)

    return run
