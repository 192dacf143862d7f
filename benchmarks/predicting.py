"""`Network.predict` beside ONNX Runtime on the same net.

python benchmarks/predicting.py
"""

import numpy as np
import onnxruntime
from timing import describe_machine, figure, print_header, print_row, race

import netling as nl
from netling.export import to_bytes

NETS = [
    nl.Network([6, 2, 1], seed=0),
    nl.Network([2, 16, 16, 1], "tanh", seed=0),
    nl.Network([11, 30, 3], "silu", "softmax", seed=0),
    nl.Network([16, 64, 64, 1], "relu", "linear", seed=0),
    nl.Network([784, 128, 10], "relu", "softmax", seed=0),
]


def runners(net, X, calls):
    def repeated(call):
        return lambda: [call() is None for _ in range(calls)]

    found = {"Netling": repeated(lambda: net.predict(X))}
    for threads in (1, 0):  # ONNX Runtime gets the better of one thread and all
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(to_bytes(net, "onnx", "net"), options)
        feed, names = {session.get_inputs()[0].name: X}, [session.get_outputs()[0].name]
        np.testing.assert_allclose(session.run(names, feed)[0], net.predict(X), atol=1e-4)
        found[threads] = repeated(lambda session=session, feed=feed, names=names: session.run(names, feed))
    return found


def main():
    describe_machine("onnxruntime")
    print_header(["Net", "Rows", "Netling (µs)", "ONNX Runtime (µs)", "Times faster"])
    for net in NETS:
        for rows, calls in ((1, 20_000), (500_000 if net.sizes[0] < 100 else 50_000, 10)):
            X = np.random.default_rng(0).normal(size=(rows, net.sizes[0])).astype(np.float32)
            ours, *theirs = (seconds / calls * 1e6 for seconds in race(runners(net, X, calls), rounds=3).values())
            print_row([net.architecture, f"{rows:,}", figure(ours), figure(min(theirs)), f"{min(theirs) / ours:.1f}×"])


if __name__ == "__main__":
    main()
