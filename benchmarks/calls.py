"""What surrounds the kernels: short calls, awkward layouts, more rows, sharing the cores, and Ctrl-C.

python benchmarks/calls.py
"""

import multiprocessing
import signal
import threading
import time
from functools import partial

import numpy as np
from peers import Problem, jax_runner, netling_runner, torch_runner
from timing import describe_machine, figure, print_header, print_row, race

import netling as nl

TINY, USUAL = Problem((6, 2, 1), "logistic", 64, batches=1), Problem((16, 64, 64, 1), "relu", 128)
RULE = nl.Adam(0.001)


def one_epoch_calls():
    print_header(["One epoch a call", "Netling (µs)", "JAX", "PyTorch", "New inputs: Netling", "JAX"])
    for problem in (TINY, Problem((3, 9, 2), "tanh", 20, batches=2), USUAL):
        net, (X, y), step = problem.network(), problem.data(), jax_runner(problem, 1)
        train = partial(net.train, y=y, optimizer=RULE, epochs=1, batch_size=problem.batch)
        runners = {
            "Netling": lambda train=train, X=X: [train(X) for _ in range(100)],
            "JAX": lambda step=step: [step() for _ in range(100)],
            "PyTorch": torch_runner(problem, 100),
            "new": lambda train=train, sets=(X, -X): [train(sets[call % 2]) for call in range(100)],
            "JAX, new": lambda step=step, sets=(X, -X): [step(sets[call % 2]) for call in range(100)],
        }
        print_row([f"{problem} of {len(X):,}", *(figure(seconds * 1e4) for seconds in race(runners).values())])


def layouts_and_rows():
    print_header([f"{USUAL}", "10 epochs (ms)", "predict (ms)"])
    for rows, layout in [(10**4, "float32"), (10**5, "float32"), (10**6, "float32"), (10**5, "float64"), (10**5, "F")]:
        X = np.random.default_rng(0).normal(size=(rows, 16))
        X, net = np.asfortranarray(X) if layout == "F" else X.astype(layout), USUAL.network()
        runners = {
            "train": lambda net=net, X=X: net.train(X, X[:, 0], RULE, epochs=10, batch_size=128),
            "predict": lambda net=net, X=X: net.predict(X),
        }
        name = f"{rows:,} rows, {'float64 in Fortran order' if layout == 'F' else layout}"
        print_row([name, *(figure(seconds * 1e3) for seconds in race(runners, rounds=3).values())])


def train_for_a_while(problem):
    netling_runner(problem, int(3e11 / problem.flops / problem.batches))()


def two_at_once():
    print_header(["Two processes training at once", "Times as long as one"])
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        for problem in (USUAL, Problem((54, 256, 256, 7), "relu", 256)):
            runners = {count: lambda many=[problem] * count: pool.map(train_for_a_while, many, 1) for count in (2, 1)}
            seconds = race(runners, rounds=3)
            print_row([problem, f"{seconds[2] / seconds[1]:.2f}"])


def ctrl_c():
    print_header(["Ctrl-C during", "Stops after (ms)"])
    X, y = nl.datasets.circles(1_000_000)
    works = {
        "2-8-1 in batches of 32": lambda: nl.Network([2, 8, 1]).train(X, y, RULE, batch_size=32),
        "2-1000-1000-1 on one batch of a million": lambda: nl.Network([2, 1000, 1000, 1]).train(X, y, RULE),
        "a sweep": lambda: nl.sweep([2, 8, 1], X[:999], y[:999], seeds=10**5, optimizer=RULE),
        "Regressor.fit": lambda: nl.Regressor().fit(X, y),
    }
    signal.signal(signal.SIGINT, signal.default_int_handler)
    nl.Regressor(epochs=1).fit(X[:20], y[:20])  # imports and compiles
    nl.sweep([2, 1], X[:20], y[:20], optimizer=RULE)
    for name, work in works.items():
        threading.Timer(2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        sent = time.perf_counter() + 2
        try:
            work()
        except KeyboardInterrupt:
            print_row([name, figure((time.perf_counter() - sent) * 1e3)])


if __name__ == "__main__":
    describe_machine("jax", "torch")
    for part in (layouts_and_rows, two_at_once, ctrl_c, one_epoch_calls):
        part()
        print()
