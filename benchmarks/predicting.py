"""`Network.predict` beside ONNX Runtime on the same net, and a table model's for one row beside CatBoost.

python benchmarks/predicting.py
"""

from functools import partial

import numpy as np
import onnxruntime
import pandas as pd
from tables import fit_catboost, fit_netling
from timing import describe_machine, figure, print_header, print_row, race

import netling as nl
from netling.export import to_bytes

NETS = [
    nl.Network([6, 2, 1], seed=0),
    nl.Network([2, 16, 16, 1], "tanh", seed=0),
    nl.Network([11, 30, 3], "silu", "softmax", seed=0),
    nl.Network([12, 40, 24, 3], "relu", "linear", seed=0),
    nl.Network([16, 64, 64, 1], "relu", "linear", seed=0),
    nl.Network([784, 128, 10], "relu", "softmax", seed=0),
]


def repeated(call, calls):
    return lambda: [call() is None for _ in range(calls)]


def runners(net, X, calls):
    found = {"Netling": repeated(lambda: net.predict(X), calls)}
    for threads in (1, 0):  # ONNX Runtime gets the better of one thread and all
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(to_bytes(net, "onnx", "net"), options)
        feed, names = {session.get_inputs()[0].name: X}, [session.get_outputs()[0].name]
        np.testing.assert_allclose(session.run(names, feed)[0], net.predict(X), atol=1e-4)
        found[threads] = repeated(lambda session=session, feed=feed, names=names: session.run(names, feed), calls)
    return found


def table(texts, rows=3000, columns=56):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    y = np.sin(2 * X[:, 0]) * X[:, 1] + (X[:, 2] > 0.5) + X[:, 3:20].sum(axis=1) / 5 + random.normal(0, 0.3, rows)
    frame = pd.DataFrame(X, columns=[f"x{column}" for column in range(columns)])
    for name in frame.columns[columns - texts :]:
        frame[name] = random.choice(list("abcde"), rows)
    return frame, y


def one_row(calls=300):
    print_header(["One row of 56 columns", "Given as", "Netling (µs)", "CatBoost (µs)", "Times faster"])
    for task, texts in (("classification", 0), ("regression", 0), ("regression", 12)):
        X, y = table(texts)
        y = y > 0.3 if task == "classification" else y
        models = fit_netling(task, X, y), fit_catboost(task, X, y)
        for form, row in (("a frame", X[:1]), ("an array", X[:1].to_numpy())):
            both = {type(model): repeated(partial(model.predict, row), calls) for model in models}
            ours, theirs = (seconds / calls * 1e6 for seconds in race(both, rounds=3).values())
            print_row([f"{task}, {texts} of text", form, figure(ours), figure(theirs), f"{theirs / ours:.1f}×"])


def nets():
    print_header(["Net", "Rows", "Netling (µs)", "ONNX Runtime (µs)", "Times faster"])
    for net in NETS:
        for rows, calls in ((1, 20_000), (500_000 if net.sizes[0] < 100 else 50_000, 10)):
            X = np.random.default_rng(0).normal(size=(rows, net.sizes[0])).astype(np.float32)
            ours, *theirs = (seconds / calls * 1e6 for seconds in race(runners(net, X, calls), rounds=3).values())
            print_row([net.architecture, f"{rows:,}", figure(ours), figure(min(theirs)), f"{min(theirs) / ours:.1f}×"])


if __name__ == "__main__":
    describe_machine("onnxruntime", "catboost", "pandas")
    nets()
    print()
    one_row()
