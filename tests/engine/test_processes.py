"""What only a new process can show: other CPUs, forking and Ctrl-C."""

import os
import sys
from pathlib import Path

import pytest

from netling.engine.simd import cpu

TESTS = Path(__file__).parent.parent
HASWELL = "+64bit,+avx,+avx2,+bmi,+bmi2,+cmov,+cx16,+f16c,+fma,+popcnt,+sse,+sse2,+sse3,+sse4.1,+sse4.2,+ssse3"


@pytest.mark.parametrize(("name", "features", "lanes"), [("haswell", HASWELL, 8), ("generic", "", 4)])
def test_other_processors_pass_the_same_checks(python, name, features, lanes):
    if not cpu.IS_X86 or lanes >= cpu.LANES:
        pytest.skip("needs an x86-64 processor with wider vectors")
    script = f"""
        import sys, pytest
        from netling.engine.simd import cpu
        assert cpu.LANES == {lanes}
        sys.exit(pytest.main(["-q", "-x", "-p", "no:cacheprovider", "-p", "no:xdist", *sys.argv[1:]]))
    """
    files = [
        "network/test_network.py",
        "core/test_optimizers.py",
        "training/test_training.py",
        "engine/test_memory.py",
        "engine/test_vectors.py",
        "network/test_lanes.py",
    ]
    done = python(script, *(TESTS / file for file in files), NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=features)
    assert " passed" in done.stdout


def test_new_shapes_and_options_compile_nothing(python):
    script = """
        import netling as nl
        from numba.core import event
        nl.Network([2, 1]).train(*nl.datasets.xor(), nl.Adam(), epochs=2)
        with event.install_recorder("numba:compile") as compiled:
            net = nl.Network([2, 40, 9, 3], ["relu", "tanh"], "softmax", "cross_entropy")
            net.train(*nl.datasets.blobs(), nl.UnitGradient(0.1), epochs=2, batch_size=7, balanced=True)
        print(len(compiled.buffer))
    """
    assert python(script).stdout == "0\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_that_forks_after_training_trains_on(python):
    script = """
        import multiprocessing, numpy as np, netling as nl
        X = np.random.default_rng(0).normal(size=(2000, 30))
        def train(_):
            net = nl.Network([30, 90, 90, 1], "relu", seed=0)
            net.train(X, X[:, 0] > 0, nl.Adam(), epochs=20, batch_size=256, threads=2)
            return net.predict(X).tobytes()
        here = train(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(train, range(2)) == [here, here])
    """
    assert python(script).stdout == "True\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_that_forks_while_a_thread_prepares_the_kernels_can_use_them(python):
    script = """
        import multiprocessing, threading, time, netling as nl
        from netling.engine.simd import cache
        begun, load = threading.Event(), cache.load
        def slowly(name):
            cache.load = load
            begun.set()
            time.sleep(0.3)
            return load(name)
        cache.load = slowly
        def predict():
            return nl.Network([1, 1], seed=0).predict([1]).item()
        threading.Thread(target=predict).start()
        begun.wait()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(predict).get(30) == predict())
    """
    assert python(script).stdout == "True\n"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_more_threads_than_cores_still_finish_with_the_same_weights(python):
    script = """
        import os, numpy as np, netling as nl
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        X = np.random.default_rng(0).normal(size=(4096, 30))
        nets = [nl.Network([30, 60, 1], seed=0) for _ in range(2)]
        for net, threads in zip(nets, (1, 8)):
            net.train(X, X[:, 0] > 0, nl.Adam(), epochs=150, batch_size=1024, threads=threads)
        print(np.array_equal(nets[0].parameters, nets[1].parameters))
    """
    assert python(script).stdout == "True\n"


@pytest.mark.skipif(sys.platform == "win32", reason="sends itself SIGINT")
def test_ctrl_c_ends_endless_work_and_leaves_a_usable_net(python):
    script = """
        import os, signal, threading, numpy as np, netling as nl
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X, y = nl.datasets.circles(20_000)
        def interrupted(work):
            work(1)
            timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
            timer.start()
            try:
                work(10**8)
            except KeyboardInterrupt:
                timer.join()
                return True
        for sizes, options in [
            ([2, 8, 1], {"optimizer": nl.Adam(0.01), "batch_size": 32}),
            ([2, 200, 200, 1], {"optimizer": nl.Adam(0.001)}),
            ([2, 15, 15, 1], {"optimizer": nl.LevenbergMarquardt()}),
        ]:
            net = nl.Network(sizes, "tanh", seed=0)
            before = net.error(X, y)
            assert interrupted(lambda epochs: net.train(X, y, epochs=epochs, **options))
            assert net.error(X, y) < before
            assert interrupted(lambda epochs: nl.sweep(sizes, X[:4000], y[:4000], seeds=3, epochs=epochs, **options))
        print("done")
    """
    assert python(script).stdout == "done\n"
