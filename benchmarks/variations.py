"""Sweeps that vary more than the seed: beside a sweep over seeds, and beside JAX's compiled vmap.

python benchmarks/variations.py
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from timing import describe_machine, figure, print_header, print_row, race

import netling as nl

NETS = 4096
random = np.random.default_rng(0)


def beside_seeds():
    print_header([f"{NETS:,} nets, 500 epochs", "Seeds (ms)", "Rates ÷ that", "Data sets ÷ that"])
    for sizes, rows in [((2, 2, 1), 4), ((6, 2, 1), 64), ((4, 6, 2), 200)]:
        X, y = (random.random((NETS, rows, width), np.float32) for width in (sizes[0], sizes[-1]))
        jobs = {
            "seeds": (X[0], y[0], {"seeds": NETS}),
            "rates": (X[0], y[0], {"seeds": 1, "rates": np.geomspace(1e-3, 0.1, NETS)}),
            "data": (X, y, {"seeds": NETS}),
        }
        runners = {name: lambda s=sizes, j=job: nl.sweep(s, *j[:2], epochs=500, **j[2]) for name, job in jobs.items()}
        seeds, *others = race(runners).values()
        name = f"{'-'.join(map(str, sizes))}, {rows} rows"
        print_row([name, figure(seeds * 1e3), *(f"{seconds / seeds:.2f}" for seconds in others)])


@dataclass
class Job:
    name: str
    ours: Any  # gives the sweep
    train: Any  # trains one net in JAX, and gives its final error
    arguments: tuple  # of that, each with the nets along its first axis


def descend(error, parameters, rates, epochs):
    import jax

    def step(parameters, _):
        return [w - rate * g for w, g, rate in zip(parameters, jax.grad(error)(parameters), rates, strict=True)], None

    return error(jax.lax.scan(step, parameters, length=epochs)[0])


def adam(error, parameters, rate, epochs):
    import jax
    import jax.numpy as jnp

    def step(state, t):
        parameters, m, v = state
        g = jax.grad(error)(parameters)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
        size, scale = rate / (1 - 0.9**t), 1 / (1 - 0.999**t)
        return (jax.tree.map(lambda w, m, v: w - size * m / (jnp.sqrt(v * scale) + 1e-8), parameters, m, v), m, v), None

    zeros = jax.tree.map(jnp.zeros_like, parameters)
    return error(jax.lax.scan(step, (parameters, zeros, zeros), jnp.arange(1.0, epochs + 1))[0][0])


def tanh_error(X, y):
    import jax.numpy as jnp

    return lambda p: 0.5 * ((jnp.tanh(X @ p[0] + p[1]) @ p[2] + p[3] - y) ** 2).sum() / len(X)


def layers_of(sizes, rows):
    net = nl.Network(sizes)
    return [np.stack([net.split(row)[part][layer] for row in rows]) for layer in (0, 1) for part in (0, 1)]


TANH = {"activation": "tanh", "output": "linear", "reduction": "mean"}


def map_of_rates(sizes=(4, 8, 1), rows=16, epochs=500):
    """At rates so low that few nets diverge, since Netling would stop those early."""
    X, y = (random.normal(size=(rows, width)).astype(np.float32) for width in (sizes[0], sizes[-1]))
    axis = np.geomspace(1e-3, 0.2, 256, dtype=np.float32)
    rates = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    start = [each[0] for each in layers_of(sizes, [nl.Network(sizes, seed=0).parameters])]
    return Job(
        f"256 × 256 rates of {'-'.join(map(str, sizes))}, {rows} rows",
        lambda: nl.sweep(sizes, X, y, seeds=1, optimizer=nl.GradientDescent(1), rates=rates, epochs=epochs, **TANH),
        lambda rate: descend(tanh_error(X, y), start, [rate[0], rate[0], rate[1], rate[1]], epochs),
        (rates,),
    )


def teachers_and_students(sizes=(5, 6, 1), rows=100, epochs=500, pairs=2000):
    X = random.normal(size=(pairs, rows, sizes[0])).astype(np.float32)
    y = (np.tanh(X @ random.normal(size=(pairs, sizes[0], 3))) @ random.normal(size=(pairs, 3, 1))).astype(np.float32)

    def ours(epochs=epochs):
        return nl.sweep(sizes, X, y, seeds=pairs, optimizer=nl.Adam(0.02), epochs=epochs, **TANH)

    return Job(
        f"{pairs:,} students of {'-'.join(map(str, sizes))}, {rows} rows each",
        ours,
        lambda X, y, *start: adam(tanh_error(X, y), list(start), 0.02, epochs),
        (X, y, *layers_of(sizes, ours(0).parameters)),
    )


def superposition(rows=1024, epochs=3000):
    import jax

    sparsity = np.repeat(1 - np.geomspace(0.5, 0.01, 8), 32)[:, None, None]
    X = (random.random((256, rows, 5)) * (random.random((256, rows, 5)) > sparsity)).astype(np.float32)
    net = nl.Network([5, 2, 5])
    groups, starts = np.arange(net.parameters.size), random.normal(0, 0.3, (256, net.parameters.size))
    weights, biases = net.split(groups)
    weights[1][:] = weights[0].T
    starts[:, [*biases[0], *biases[1]]] = 0
    options = {"activation": "linear", "output": "relu", "reduction": "mean", "tied": groups, "starts": starts}
    options |= {"fixed": np.isin(groups, biases[0]), "optimizer": nl.Adam(0.01), "epochs": epochs}

    def train(X, W, b):
        return adam(
            lambda p: 0.5 * ((jax.nn.relu(X @ p[0] @ p[0].T + p[1]) - X) ** 2).sum() / rows, [W, b], 0.01, epochs
        )

    W, _, _, b = (each.astype(np.float32) for each in layers_of([5, 2, 5], starts))
    return Job(
        "Superposition, 32 seeds × 8 sparsities",
        lambda: nl.sweep([5, 2, 5], X, X, seeds=256, **options),
        train,
        (X, W, b),
    )


def beside_jax():
    import jax

    print_header(["Job", "Netling (s)", "JAX, nets first", "JAX, nets last", "Times faster"])
    for job in (map_of_rates(), teachers_and_students(), superposition()):
        runners = {"Netling": job.ours}
        for axis in (0, -1):  # JAX gets the better of both layouts
            train = jax.jit(jax.vmap(job.train, in_axes=axis))
            arguments = jax.device_put([np.moveaxis(each, 0, axis) for each in job.arguments])
            runners[axis] = lambda train=train, arguments=arguments: jax.block_until_ready(train(*arguments))
        assert np.median(np.abs(job.ours().losses / runners[0]() - 1)) < 0.01, "both must do the same job"
        ours, *theirs = race(runners, rounds=1).values()
        print_row([job.name, *map(figure, (ours, *theirs)), f"{min(theirs) / ours:.1f}×"])


if __name__ == "__main__":
    describe_machine("jax")
    beside_seeds()
    print()
    beside_jax()
