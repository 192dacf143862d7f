"""`sweep`, set-up included, beside JAX's compiled vmap: 4,096 nets for 500 epochs of Adam.

python benchmarks/sweeps.py
"""

import subprocess
import sys

import numpy as np
from peers import Problem, jax_trainer
from timing import describe_machine, figure, print_header, print_row, race

import netling as nl

NETS, EPOCHS, RATE = 4096, 500, 0.1
TASKS = [
    ((6, 2, 1), "logistic", nl.datasets.symmetry()),
    ((5, 3, 1), "logistic", nl.datasets.symmetry(5)),
    ((2, 2, 1), "logistic", nl.datasets.xor()),
    ((4, 4, 1), "logistic", nl.datasets.parity(4)),
    ((8, 3, 8), "tanh", nl.datasets.encoder(8)),
    ((2, 5, 3, 1), "tanh", nl.datasets.moons(50)),
    ((3, 7, 1), "relu", nl.datasets.colors(37)),
]
MILLION = """
import resource, time, netling as nl
start = time.perf_counter()
runs = nl.sweep([6, 2, 1], *nl.datasets.symmetry(), seeds=1_000_000, optimizer=nl.Adam(0.1), epochs=500)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(f"A million 6-2-1 nets: {time.perf_counter() - start:.1f} s, peak memory {peak:.0f} MB")
"""


def compare(sizes, activation, X, y):
    import jax

    problem = Problem(sizes, activation, len(X), batches=1)
    options = {"activation": activation, "output": problem.output, "loss": problem.loss, "reduction": "mean"}

    def ours(epochs=EPOCHS):
        return nl.sweep(sizes, X, y, seeds=NETS, optimizer=nl.Adam(RATE), epochs=epochs, **options)

    starts = [problem.network().split(row) for row in ours(epochs=0).parameters]
    layers = [tuple(np.stack([start[part][at] for start in starts]) for part in (0, 1)) for at in range(len(sizes) - 1)]
    runners = {"Netling": ours}
    for axis in (0, -1):  # JAX gets the better of both layouts: nets first, and nets last
        train = jax.jit(jax.vmap(jax_trainer(problem, EPOCHS, RATE), in_axes=(axis, None, None), out_axes=axis))
        arguments = jax.device_put((jax.tree.map(lambda a, axis=axis: np.moveaxis(a, 0, axis), layers), X, y))
        runners[axis] = lambda train=train, arguments=arguments: jax.block_until_ready(train(*arguments))
    seconds = race(runners, rounds=5)
    return seconds.values()


def main():
    describe_machine("jax")
    subprocess.run([sys.executable, "-c", MILLION], check=True)
    print_header(["Net, rows", "Netling (ms)", "JAX, nets first", "JAX, nets last", "Times faster"])
    for sizes, activation, (X, y) in TASKS:
        ours, *theirs = compare(sizes, activation, X, y)
        name = Problem(sizes, activation, len(X))
        print_row([name, *(figure(each * 1e3) for each in (ours, *theirs)), f"{min(theirs) / ours:.1f}×"])


if __name__ == "__main__":
    main()
