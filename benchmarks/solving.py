"""How often and how fast `solve` succeeds with no settings.

python benchmarks/solving.py [share of the seeds, such as 0.1]
"""

import sys
import time

import numpy as np
from timing import describe_machine, figure, print_header, print_row

import netling as nl
from netling import datasets


def logic(bits, rule):
    X = datasets.parity(bits)[0]
    return X, np.array([rule(*row) for row in X.astype(int)])


def add(a1, a0, b1, b0):
    total = 2 * a1 + a0 + 2 * b1 + b0
    return total >> 2, total >> 1 & 1, total & 1


TASKS = [
    ("XOR", [2, 2, 1], datasets.xor(), 1000),
    ("symmetry", [6, 2, 1], datasets.symmetry(), 1000),
    ("parity", [4, 4, 1], datasets.parity(4), 1000),
    ("encoder", [8, 3, 8], datasets.encoder(8), 1000),
    ("spirals", [2, 16, 16, 1], datasets.spirals(), 100),
    ("sine", [1, 10, 1], datasets.sine(), 100),
    ("parity", [6, 6, 1], datasets.parity(6), 200),
    ("symmetry", [8, 2, 1], datasets.symmetry(8), 200),
    # The teams of the race were chosen without looking at these.
    ("symmetry", [7, 2, 1], datasets.symmetry(7), 200),
    ("parity", [3, 2, 1], datasets.parity(3), 200),
    ("encoder", [16, 4, 16], datasets.encoder(16), 200),
    ("two-bit adder", [4, 4, 3], logic(4, add), 200),
    ("exactly two of five", [5, 2, 1], logic(5, lambda *bits: sum(bits) == 2), 200),
    ("equal halves", [6, 2, 1], logic(6, lambda *bits: bits[:3] == bits[3:]), 200),
    ("multiple of three", [5, 5, 1], logic(5, lambda *bits: int("".join(map(str, bits)), 2) % 3 == 0), 200),
]


def main(share):
    describe_machine()
    print_header(["Task", "Solved", "Median (ms)", "Slowest (ms)", "Worst RMSE"])
    for name, sizes, (X, y), seeds in TASKS:
        nl.solve(sizes, X, y, seed=0)  # compiles
        solved, seconds, errors = 0, [], []
        for seed in range(max(1, int(seeds * share))):
            start = time.perf_counter()
            run = nl.solve(sizes, X, y, seed=seed)
            seconds.append(time.perf_counter() - start)
            misses = run.network.predict(X) - y.reshape(len(X), -1)
            solved += run.solved and np.abs(misses).max() < 0.4
            errors.append(np.sqrt(np.mean(misses**2)))
        times = figure(np.median(seconds) * 1e3), figure(max(seconds) * 1e3)
        rmse = f"{max(errors):.1e}" if name == "sine" else ""
        print_row([f"{name}, {'-'.join(map(str, sizes))}", f"{solved:,} of {len(seconds):,}", *times, rmse])


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)
