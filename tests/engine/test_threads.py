import threading
import time

import numpy as np
import pytest

import netling as nl
from netling.engine.compiled import training
from netling.engine.compiled.threads import run_kernel
from netling.engine.kernels import one_net


def test_ctrl_c_before_the_leader_starts_lets_the_helpers_go(monkeypatch):
    real = one_net.run

    def interrupted(job, thread, kind):
        if thread == 0:
            raise KeyboardInterrupt
        real(job, thread, kind)

    net, X = nl.Network([50, 200, 1], seed=0), np.ones((1024, 50))
    net.error(X, X[:, 0])
    before, threads = net.parameters.copy(), threading.active_count()
    monkeypatch.setattr(one_net, "run", interrupted)
    monkeypatch.setattr(training, "prepare", lambda kernel: None)
    with pytest.raises(KeyboardInterrupt):
        net.train(X, X[:, 0], nl.Adam(), epochs=3, threads=2)
    time.sleep(0.1)
    assert threading.active_count() <= threads
    assert np.array_equal(net.parameters, before)


def test_an_error_on_the_leading_thread_lets_the_helpers_go():
    halted, released = threading.Event(), []

    def kernel(thread):
        if thread == 0:
            raise MemoryError
        released.append(halted.wait(20))

    with pytest.raises(MemoryError):
        run_kernel(kernel, 2, halted.set, poll=lambda: None)
    assert released == [True]
