"""A user's copies of SiLU, the squared loss and Adam, beside the built-in ones.

python benchmarks/own_functions.py
"""

import subprocess
import sys

import numpy as np
from timing import describe_machine, figure, print_header, print_row, race

import netling as nl


def silu(z):
    return z / (1 + np.exp(-z))


def squared(y, t):
    return 0.5 * (y - t) ** 2


def adam(w, g, m, v, decay, step):
    m = step.beta1 * m + (1 - step.beta1) * g
    v = step.beta2 * v + (1 - step.beta2) * g * g
    return w - step.rate * (m / step.m_total / (np.sqrt(v / step.v_total) + step.epsilon) + decay * w), m, v


BUILT_IN = {"activation": "silu", "loss": "squared", "optimizer": nl.Adam(0.001)}
OWN = {"activation": silu, "loss": squared, "optimizer": nl.Rule(adam, 0.001)}
VARIANTS = {"Built in": BUILT_IN} | {name: BUILT_IN | {name: own} for name, own in OWN.items()} | {"all three": OWN}
TRAINED = [
    ((6, 2, 1), 64, 64, 100_000),
    ((2, 16, 16, 1), 1024, 32, 1000),
    ((16, 64, 64, 1), 4096, 128, 100),
    ((784, 128, 10), 4096, 128, 8),
]
SWEPT = [((6, 2, 1), 64, 1024), ((2, 2, 1), 4, 8192), ((3, 8, 5, 2), 30, 512)]
FIRST_USE = """
import time, numpy as np, netling as nl
X, y = nl.datasets.xor()
nl.Network([2, 2, 1]).train(X, y, nl.Adam(), epochs=1)
start = time.perf_counter()
rule = nl.Rule(lambda w, g, m, v, decay, step: (w - step.rate * np.sign(g), m, v))
net = nl.Network([2, 2, 1], lambda z: z * np.tanh(np.log1p(np.exp(z))), loss=lambda y, t: abs(y - t))
net.train(X, y, rule, epochs=1)
print(f"First use of a new activation, loss and rule together: {time.perf_counter() - start:.2f} s")
"""


def cases(sizes, rows):
    random = np.random.default_rng(0)
    return random.normal(size=(rows, sizes[0])).astype(np.float32), random.random((rows, sizes[-1]), np.float32)


def trainer(sizes, rows, batch, epochs):
    X, y = cases(sizes, rows)

    def train(activation, loss, optimizer):
        nl.Network(sizes, activation, "linear", loss, seed=0).train(X, y, optimizer, epochs=epochs, batch_size=batch)

    return f"train {'-'.join(map(str, sizes))}, batch {batch}", train


def sweeper(sizes, rows, seeds):
    X, y = cases(sizes, rows)

    def sweep(**options):
        nl.sweep(sizes, X, y, seeds=seeds, epochs=500, output="linear", **options)

    return f"sweep {'-'.join(map(str, sizes))}, {rows} rows", sweep


def main():
    describe_machine()
    subprocess.run([sys.executable, "-c", FIRST_USE], check=True)
    print_header(["Job", "Built in (ms)", *(f"Own {name}" for name in list(VARIANTS)[1:])])
    for name, job in [*(trainer(*each) for each in TRAINED), *(sweeper(*each) for each in SWEPT)]:
        runners = {key: lambda job=job, options=options: job(**options) for key, options in VARIANTS.items()}
        built_in, *own = race(runners, rounds=10).values()
        print_row([name, figure(built_in * 1e3), *(f"{seconds / built_in:.2f}" for seconds in own)])


if __name__ == "__main__":
    main()
