"""Microseconds per Adam step: `Network.train` beside JAX, PyTorch and scikit-learn.

python benchmarks/training.py [headline | between | corners | FOLDER]

The folder has MNIST's test digits as IDX files, most of whose pixels are 0.
"""

import sys

import numpy as np
from peers import Problem, jax_runner, netling_runner, sklearn_runner, torch_runner
from timing import describe_machine, figure, print_header, print_row, race

GROUPS = {
    "headline": [
        Problem((6, 2, 1), "logistic", 64, batches=1),
        Problem((2, 16, 16, 1), "tanh", 32),
        Problem((16, 64, 64, 1), "relu", 128),
        Problem((54, 256, 256, 7), "relu", 256),
        Problem((784, 128, 10), "relu", 128),
    ],
    "between": [
        Problem((5, 7, 3), "logistic", 50),
        Problem((3, 21, 13, 1), "tanh", 37),
        Problem((11, 50, 35, 2), "relu", 100),
        Problem((30, 100, 100, 5), "relu", 150),
        Problem((77, 200, 300, 9), "relu", 250),
        Problem((500, 110, 12), "relu", 90),
    ],
    "corners": [
        Problem((16, 64, 64, 1), "relu", 1, batches=1024),
        Problem((784, 128, 10), "relu", 1, batches=256),
        Problem((20, 8192, 1), "relu", 128, batches=8),
        Problem((64, 128, 1000), "relu", 128),
        Problem((8, *[8] * 10, 1), "tanh", 64),
        Problem((100, 1024, 1024, 10), "relu", 512, batches=4),
    ],
}


def on_digits(folder):
    return [Problem((784, units, 10), "relu", batch, digits=folder) for units, batch in ((96, 128), (150, 100))]


def epochs_for(problem, overhead):
    """Enough for about half a second, given a step's fixed cost in seconds."""
    parameters = problem.network().parameters.size
    return max(1, round(0.5 / (problem.batches * (overhead + problem.flops / 2e11 + parameters / 5e9))))


def large_product(size=2048):
    """NumPy's best case, and its floating-point operations. It takes its turn in every race, as the machine varies."""
    a, b, out = np.ones((3, size, size), np.float32)
    return lambda: [np.matmul(a, b, out=out) for _ in range(3)], 3 * 2 * size**3


def main(groups):
    describe_machine("jax", "torch", "scikit-learn")
    product, flops = large_product()
    runners = {
        "Netling": (netling_runner, 2e-6),
        "JAX": (jax_runner, 2e-6),
        "PyTorch": (torch_runner, 3e-4),
        "scikit-learn": (sklearn_runner, 3e-4),
    }
    print_header(["Net, batch", *runners, "Times faster", "GFLOP/s", "Of NumPy's peak"])
    for group in groups:
        for problem in GROUPS.get(group) or on_digits(group):
            epochs = {name: epochs_for(problem, overhead) for name, (_, overhead) in runners.items()}
            made = {name: make(problem, epochs[name]) for name, (make, _) in runners.items()}
            seconds = race(made | {"peak": product})
            ours, *theirs = (seconds[name] / (epochs[name] * problem.batches) * 1e6 for name in runners)
            rate = problem.flops / ours / 1e3
            share = f"{rate / (flops / seconds['peak'] / 1e9):.0%}"
            print_row([problem, *map(figure, (ours, *theirs)), f"{min(theirs) / ours:.2f}×", figure(rate), share])


if __name__ == "__main__":
    main(sys.argv[1:] or ["headline", "between"])
