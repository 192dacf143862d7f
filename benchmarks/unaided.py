"""`train` with no optimizer on logic tasks and beside eight rates of Adam, and `solve` with an open size.

python benchmarks/unaided.py FOLDER [FASHION_MNIST_FOLDER]

FOLDER has tables and their index.json, as for tables.py. Everything runs on one thread, and times are CPU time.
"""

import gzip
import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from solving import logic
from timing import describe_machine, figure, print_header, print_row

import netling as nl
from netling import datasets

SEEDS = 500
RATES = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3)
LOGIC = [
    ("symmetry", [6, 2, 1], datasets.symmetry()),
    ("XOR", [2, 2, 1], datasets.xor()),
    ("parity", [4, 4, 1], datasets.parity(4)),
    # These four, and the three tables, played no part in tuning.
    ("multiplexer", [6, 4, 1], logic(6, lambda a, b, *lines: lines[2 * a + b])),
    ("equal halves", [6, 2, 1], logic(6, lambda *bits: bits[:3] == bits[3:])),
    ("two-bit product", [4, 4, 4], logic(4, lambda a, b, c, d: [(2 * a + b) * (2 * c + d) >> n & 1 for n in range(4)])),
    ("one or four of five", [5, 4, 1], logic(5, lambda *bits: sum(bits) in (1, 4))),
]
TABLES = [  # name, hidden layers, activation, options of train
    ("puma_arm", [32, 32], "tanh", {"epochs": 50, "batch_size": 64}),
    ("pole_telecom", [64, 64], "relu", {"epochs": 30, "batch_size": 128}),
    ("insurance", [32], "tanh", {"epochs": 1000}),
]


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def logic_tasks():
    print_header(["Task", "Solved", "Median epochs", "Median (ms)", "Slowest (ms)"])
    for name, sizes, (X, y) in LOGIC:
        nets = [nl.Network(sizes, seed=seed) for seed in range(SEEDS)]
        runs, seconds = zip(*(timed(net.train, X, y, epochs=5000, margin=0.5, threads=1) for net in nets), strict=True)
        solved = sum(np.abs(net.predict(X) - y.reshape(len(X), -1)).max() < 0.5 for net in nets)
        figures = np.median([run.epochs for run in runs]), np.median(seconds) * 1e3, max(seconds) * 1e3
        print_row([f"{name}, {nets[0].architecture}", f"{solved} of {SEEDS}", *map(figure, figures)])


def beside_adam(name, shape, X, y, options, seeds):
    errors, seconds = np.empty((2, seeds, 1 + len(RATES)))
    for seed in range(seeds):
        for place, optimizer in enumerate([None, *map(nl.Adam, RATES)]):
            net = nl.Network(*shape, seed=seed)
            seconds[seed, place] = timed(net.train, X, y, optimizer, threads=1, **options)[1]
            errors[seed, place] = net.error(X, y)
    ratios = errors[:, 0] / np.nanmin(errors[:, 1:], axis=1)
    figures = np.median(ratios), seconds[:, 0].sum() / seconds[:, 1:].sum()
    run = f"{options['epochs']:,} of {options.get('batch_size', 'all')}"
    print_row(
        [
            f"{name}, {net.architecture} {shape[1]}",
            run,
            f"{(ratios <= 1.1).sum()} of {seeds}",
            *(f"{each:.2g}" for each in figures),
        ]
    )


def standardized(folder, name):
    table = next(table for table in json.loads((folder / "index.json").read_text()) if table["name"] == name)
    frame = pd.get_dummies(pd.read_csv(folder / table["file"]).dropna()).astype(float)
    frame = (frame - frame.mean()) / frame.std().replace(0, 1)
    y = frame.pop(table["target"])
    return np.ascontiguousarray(frame, np.float32), y.to_numpy(np.float32)


def idx(path, header):
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)


def open_sizes():
    print_header(["Task", "Two units", "Median (ms)", "Slowest (ms)"])
    for name, sizes, data in [("XOR", [2, None, 1], datasets.xor()), ("symmetry", [6, None, 1], datasets.symmetry())]:
        runs, seconds = zip(*(timed(nl.solve, sizes, *data, seed=seed) for seed in range(10)), strict=True)
        two = sum(run.solved and run.network.sizes[1:] == (2, 1) for run in runs)
        print_row([name, f"{two} of {len(runs)}", figure(np.median(seconds) * 1e3), figure(max(seconds) * 1e3)])


def main(tables, fashion=Path("/usr/share/datasets/fashion-mnist")):
    describe_machine()
    nl.solve([2, 2, 1], *datasets.xor()).network.train(*datasets.xor())  # compiles
    logic_tasks()
    print()
    open_sizes()
    print()
    print_header(["Task", "Epochs of batches", "Within 1.1", "Error ÷ best Adam's, median", "Time ÷ all eight's"])
    for name, hidden, activation, options in TABLES:
        X, y = standardized(tables, name)
        beside_adam(name, ([X.shape[1], *hidden, 1], activation, "linear"), X, y, options, seeds=3)
    for loss in ("cross_entropy", "squared"):
        shape = [2, 16, 16, 1], "tanh", "logistic", loss
        beside_adam(f"spirals, {loss}", shape, *datasets.spirals(), {"epochs": 3000}, seeds=15)
    X = idx(fashion / "train-images-idx3-ubyte.gz", 16).reshape(-1, 784) / np.float32(255)
    y = idx(fashion / "train-labels-idx1-ubyte.gz", 8)
    shape = [784, 64, 10], "relu", "softmax", "cross_entropy"
    beside_adam("Fashion-MNIST", shape, X, y, {"epochs": 8, "batch_size": 128}, seeds=1)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
