import csv
import multiprocessing
import os
import signal
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import binomtest

import netling as nl

SYMMETRY = nl.datasets.symmetry()


def sweep(**options):
    usual = {"sizes": [6, 2, 1], "seeds": 600, "optimizer": nl.Adam(0.1), "epochs": 300, "margin": 0.5}
    return nl.sweep(X=SYMMETRY[0], **{"y": SYMMETRY[1]} | usual | options)


def assert_same(one, other):
    for name in ("parameters", "epochs", "losses", "outcomes"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))


@pytest.mark.parametrize(
    ("optimizer", "init", "share", "median"),
    [  # measured with JAX on 500 seeds
        (nl.GradientDescent(1.0), nl.Normal(0.3), 0.93, 671),
        (nl.GradientDescent(0.1, momentum=0.9), nl.Uniform(0.3), 0.63, 1321),
        (nl.UnitGradient(0.1), nl.Normal(0.3), 0.21, 235),
    ],
)
def test_success_rates_agree_with_an_independent_measurement(optimizer, init, share, median):
    [found] = sweep(seeds=1000, optimizer=optimizer, init=init, epochs=5000).summary()
    assert found.share == pytest.approx(share, abs=3 * (share * (1 - share) * (1 / 500 + 1 / 1000)) ** 0.5)
    assert found.median_epochs == pytest.approx(median, rel=0.2)
    assert found.interval == pytest.approx(binomtest(found.solved, 1000).proportion_ci(method="wilson"))


def test_a_grid_has_a_row_for_each_setting_and_seed():
    grid = {"optimizer": [nl.Adam(), nl.Rprop()], "rates": [0.1, 0.3], "init": [None, nl.Uniform(1)]}
    runs = sweep(sizes=[[6, 2, 1], [6, 3, 1]], seeds=[4, 9], **grid)
    frame = runs.to_frame()
    assert len(runs) == len(frame) == 2 * 3 * 2 * 2
    assert frame.row(-3)[:5] == ("6-3-1", "Adam(rate=0.3)", 0.3, "Uniform(half_width=1.0)", 9)
    alone = sweep(sizes=[6, 3, 1], seeds=[9], optimizer=nl.Adam(0.3), init=nl.Uniform(1))
    assert np.array_equal(frame.row(-3)[8:], alone.parameters[0])
    assert np.isnan(runs.parameters[0]).tolist() == [False] * 17 + [True] * 8
    assert len(repr(runs).splitlines()) == 13


def test_a_repeated_setting_is_trained_once():
    twice = {"sizes": [[6, 2, 1], (6, 2, 1)], "init": [nl.Normal(1), nl.Normal(1.0)]}
    runs = sweep(seeds=3, optimizer=[nl.Adam(0.1), nl.Rprop(), nl.Adam(0.1)], **twice)
    assert_same(runs, sweep(seeds=3, optimizer=[nl.Adam(0.1), nl.Rprop()], init=nl.Normal(1)))
    assert len(sweep(seeds=3, optimizer=[nl.Adam(0.1), nl.Adam(0.2)], rates=[0.3, 0.3])) == 3


@pytest.mark.parametrize("reduction", ["sum", "mean"])
def test_equal_errors_on_sets_of_unequal_size_are_printed_alike(reduction):
    X, y = SYMMETRY
    runs = nl.sweep([6, 1], np.tile(X, (5, 1)), np.tile(y, (5, 1)), seeds=1, epochs=0, test=(X, y), reduction=reduction)
    heading, line = repr(runs).splitlines()
    assert heading.endswith("Median loss per row  Per test row")
    per_row = np.mean((nl.Network([6, 1], seed=0).predict(X) - y) ** 2) / 2
    assert list(map(float, line.split()[-2:])) == pytest.approx([per_row] * 2, rel=1e-3)


@pytest.mark.parametrize("seeds", [10**8, range(10**8), range(10**30), np.broadcast_to(0, 10**8)])
def test_too_many_seeds_are_refused_before_they_are_listed(seeds):
    tracemalloc.start()
    try:
        with pytest.raises(nl.NetlingError, match="at most 32,537,631 seeds"):  # 8 GB / (2 × (17 × 4 + 64) bytes)
            sweep(seeds=seeds, rates=[0.1, 0.2])
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


class Breaking(ThreadPoolExecutor):
    """Is interrupted after some tasks."""

    def __init__(self, tasks):
        super().__init__(1)
        self.left = tasks

    def submit(self, function, *arguments):
        def task():
            self.left -= 1
            if self.left < 0:
                raise KeyboardInterrupt
            return function(*arguments)

        return super().submit(task)


@pytest.mark.parametrize("name", ["runs.csv", "runs.parquet"])
def test_an_interrupted_sweep_resumes_and_other_settings_are_refused(tmp_path, name):
    out, options = tmp_path / name, {"test": SYMMETRY, "sizes": [[6, 2, 1], [6, 3, 1]]}
    with pytest.raises(KeyboardInterrupt):
        sweep(out=out, executor=Breaking(4), **options)
    assert not out.exists()
    (tmp_path / f"{name}.parts" / ".DS_Store").touch()
    for stage in ("unfinished", "finished"):
        for change in ({"epochs": 301}, {"seeds": range(1, 601)}, {"y": 1 - SYMMETRY[1]}):
            with pytest.raises(nl.NetlingError, match="other settings"):
                sweep(out=out, **options | change)
        runs = sweep(out=out, optimizer=nl.Adam(np.float64(0.1)), **options)
        assert 0 < runs.resumed < 1200 if stage == "unfinished" else runs.resumed == 1200
        assert_same(runs, sweep(**options))
        assert list(tmp_path.iterdir()) == [out]


def test_the_csv_is_plain_and_a_strangers_file_is_left_alone(tmp_path):
    runs = sweep(seeds=5, out=tmp_path / "runs.csv")
    rows = list(csv.DictReader((tmp_path / "runs.csv").read_text().splitlines()))
    assert [(int(row["epochs"]), np.float32(row["p16"])) for row in rows] == list(
        zip(runs.epochs, runs.parameters[:, 16], strict=True)
    )
    (tmp_path / "mine.csv").write_text("a,b\n1,2\n")
    with pytest.raises(nl.NetlingError, match="other settings"):
        sweep(seeds=1, out=tmp_path / "mine.csv")
    assert (tmp_path / "mine.csv").read_text() == "a,b\n1,2\n"


def test_a_process_pool_gives_the_same_results():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same(sweep(executor=pool), sweep())


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_results(netling, tmp_path):
    from distributed import Client, LocalCluster, SchedulerPlugin

    class Killer(SchedulerPlugin):
        """Once some chunks are done, kills a worker that is in the middle of another."""

        def __init__(self, scheduler, processes):
            self.scheduler, self.processes, self.finished, self.killed = scheduler, processes, 0, False

        def transition(self, key, start, finish, *arguments, **details):
            self.finished += finish == "memory"
            busy = [address for address, worker in self.scheduler.workers.items() if worker.processing]
            if self.finished >= 4 and busy and not self.killed:
                os.kill(self.processes[busy[0]], signal.SIGKILL)
                self.killed = True

    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**settings, silence_logs=50) as cluster, Client(cluster) as client:
        killer = Killer(cluster.scheduler, client.run(os.getpid))
        cluster.scheduler.add_plugin(killer)
        assert_same(sweep(seeds=4096, executor=client), sweep(seeds=4096))
        assert killer.killed
        own = {
            "activation": lambda z: z * z,
            "optimizer": nl.Rule(lambda w, g, m, v, _, step: (w - step.rate * g, m, v)),
        }
        assert_same(sweep(seeds=64, executor=client, **own), sweep(seeds=64, **own))
        for name, more in (("there.csv", ["--scheduler", cluster.scheduler_address]), ("here.csv", [])):
            assert netling("sweep", "xor", "--seeds", 200, "-o", tmp_path / name, *more).returncode == 0
    assert (tmp_path / "there.csv").read_text() == (tmp_path / "here.csv").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": []}, "seeds"),
        ({"seeds": [0.5]}, "seeds"),
        ({"seeds": np.array(5)}, "seeds"),
        ({"seeds": range(10**15)}, "at most"),
        ({"sizes": [6, 5000, 5000, 1]}, "GB"),
        ({"sizes": [[6, 2, 1], [5, 2, 1]]}, "same number of inputs"),
        ({"optimizer": []}, "empty"),
        ({"optimizer": nl.Rprop(), "rates": [0.1]}, "rate"),
        ({"init": "normal"}, "nl.Normal"),
        ({"executor": "dask"}, "executor"),
        ({"out": "runs.txt"}, "parquet"),
    ],
)
def test_bad_sweeps_are_refused(options, message):
    with pytest.raises(nl.NetlingError, match=message):
        sweep(**options)


def test_a_rows_network_is_its_replays_and_its_own():
    runs = nl.sweep([[2, 2, 1], [2, 5, 1]], *nl.datasets.xor(), seeds=[4, 9], epochs=20)
    for row in (1, -2):
        net, replayed = runs.network(row), runs.replay(row).network
        assert (repr(net), net.state.epochs) == (repr(replayed), 20)
        np.testing.assert_array_equal(net.parameters, replayed.parameters)
        net.parameters[:] = 0
        assert runs.parameters[row, :9].all()
