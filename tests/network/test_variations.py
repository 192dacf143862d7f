"""Sweeps in which more than the seed varies, and what they record."""

import itertools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st

import netling as nl

RESULTS = ("parameters", "epochs", "losses", "test_losses", "outcomes", "curves", "test_curves", "snapshots")
GRIDS = [
    {"optimizer": nl.Adam(), "rates": [0.01, 0.3, 0.05]},
    {"optimizer": [nl.GradientDescent(1, m) for m in (0, 0.5)], "rates": [(0.01, 0.02), 0.005, (0, 30)]},
    {"optimizer": [nl.Adam(0.1, 0.5, 0.9), nl.Adam(0.02, epsilon=0.1), nl.Rprop(0.1), nl.UnitGradient(0.1)]},
    {"optimizer": [nl.Adam((0.1, 0.01)), nl.Adam(0.05)], "weight_decay": [0, 0.1, 1]},
]


def data(seeds, rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(seeds, rows, 3)).astype(np.float32)
    return X, np.tanh(X @ random.normal(size=(seeds, 3, 2))).astype(np.float32)


@settings(max_examples=40)
@given(
    grid=st.sampled_from(GRIDS),
    hidden=st.sampled_from([4, 4, 4, 60]),  # the last does not fit the lanes
    rows=st.sampled_from([5, 64, 70]),
    own=st.sets(st.sampled_from(["X", "y", "test", "starts", "fixed", "tied"])),
    options=st.sampled_from([{}, {"batch_size": 4}, {"margin": 1.2}, {"margin": 1.2, "batch_size": 4, "dropout": 0.1}]),
    record=st.sampled_from([1, 4, [3, 10]]),
)
def test_each_net_is_its_replay_and_its_curves_are_the_references(grid, hidden, rows, own, options, record):
    seeds, count, random = 7, 6 * hidden + 2, np.random.default_rng(rows)
    (X, y), (test_X, test_y) = data(seeds, rows), data(seeds, 9, 1)
    X, y = (X if "X" in own else X[0]), (y if "y" in own else y[0])
    test = (test_X, test_y) if "test" in own else (test_X[0], test_y[0])
    varied = {
        "starts": random.normal(0, 0.3, (seeds, count)),
        "fixed": random.random((seeds, count)) < 0.3,
        "tied": np.arange(count) % 20,
    }
    options = {name: value for name, value in varied.items() if name in own} | options | grid
    runs = nl.sweep(
        [3, hidden, 2],
        X,
        y,
        seeds=seeds,
        output="linear",
        epochs=10,
        test=test,
        record=record,
        snapshots=True,
        **options,
    )
    assert runs.curve_epochs.tolist() == (record if record == [3, 10] else list(range(0, 11, record)))
    for row in random.choice(len(runs), 5):
        run, seed = runs.replay(row, snapshots=1), runs.seeds[row]
        assert (run.outcome, run.epochs) == (runs.outcomes[row], runs.epochs[row])
        assert np.array_equal(run.network.parameters, runs.parameters[row])
        if "starts" in own and "tied" not in own and run.epochs:
            assert np.array_equal(run.snapshots[0], varied["starts"][seed].astype(np.float32))
        if "fixed" in own and run.epochs:
            assert np.array_equal(*(each[varied["fixed"][seed]] for each in (run.snapshots[0], runs.parameters[row])))
        for point, epoch in enumerate(runs.curve_epochs):
            weights = run.snapshots[min(epoch, run.epochs)]
            assert np.array_equal(runs.snapshots[row, point], weights)
            for curves, pair in ((runs.curves, (X, y)), (runs.test_curves, test)):
                cases = (each[seed] if each.ndim == 3 else each for each in pair)
                expected = reference.error(run.network, *cases, weights)
                if run.outcome == "diverged" and epoch >= run.epochs:
                    assert np.isnan(curves[row, point])
                elif expected < 1e20:
                    assert curves[row, point] == pytest.approx(expected, rel=1e-3)


def test_the_settings_are_those_asked_for():
    X, y = data(1, 8)
    rules = [nl.GradientDescent(1, momentum) for momentum in (0, 0.9)]
    grid = {"rates": [(0.01, 0.02), (0.03, 0.01)], "weight_decay": [0, 0.5]}
    runs = nl.sweep([3, 2, 2], X[0], y[0], seeds=[3], output="linear", epochs=5, optimizer=rules, **grid)
    frame = runs.to_frame()
    for row, (momentum, rates, decay) in enumerate(itertools.product((0, 0.9), *grid.values())):
        assert frame["momentum", "rate_1", "rate_2", "weight_decay"].row(row) == (momentum, *rates, decay)
        net = nl.Network([3, 2, 2], output="linear", seed=3)
        net.train(X[0], y[0], nl.GradientDescent(rates, momentum), epochs=5, weight_decay=decay)
        np.testing.assert_allclose(runs.parameters[row], net.parameters, atol=1e-5)
    assert list(runs.varied) == ["rate_1", "rate_2", "momentum", "weight_decay"]
    assert runs.varied["rate_2"].tolist() == frame["rate_2"].to_list()


def test_weighted_rows_and_flat_targets_serve_each_set():
    X, y = data(3, 6)
    options = {"output": "linear", "reduction": "mean", "sample_weight": [0, 1, 2, 3, 0.1, 7], "epochs": 20}
    runs = nl.sweep([3, 2, 1], X, y[..., 0], seeds=3, **options)
    alone = nl.sweep([3, 2, 1], X[2], y[2, :, 0], seeds=[2], **options)
    assert np.array_equal(runs.parameters[2], alone.parameters[0])


@pytest.mark.parametrize("name", ["runs.csv", "runs.parquet"])
def test_all_of_it_resumes_and_runs_in_other_processes(tmp_path, name):
    X, y = data(40, 6)
    masks = np.random.default_rng(0).random((40, 14)) < 0.2

    def sweep(**more):
        options = {"rates": [0.1, 1e9], "record": 5, "snapshots": True, "fixed": masks, "test": data(40, 3, 1)} | more
        return nl.sweep(
            [3, 2, 2], X, y, seeds=40, output="linear", epochs=12, optimizer=nl.GradientDescent(1), **options
        )

    here = sweep()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = sweep(executor=pool, out=tmp_path / name)
    again = sweep(out=tmp_path / name)
    assert (again.resumed, set(here.outcomes)) == (80, {"diverged", "out of epochs"})
    for result, other in itertools.product(RESULTS, (there, again)):
        np.testing.assert_array_equal(getattr(other, result), getattr(here, result))
    for changed in ({"fixed": ~masks}, {"record": 6}, {"rates": [0.2, 1e9]}, {"starts": np.ones(14)}):
        with pytest.raises(nl.NetlingError, match="other settings"):
            sweep(out=tmp_path / name, **changed)


def test_a_large_grid_prints_an_overview():
    rates = np.geomspace(0.01, 30, 4096)
    runs = nl.sweep([2, 3, 1], *nl.datasets.xor(), seeds=1, optimizer=nl.GradientDescent(1), rates=rates, margin=0.4)
    lines = repr(runs).splitlines()
    assert len(lines) == 14
    assert lines[0].startswith(f"4,096 settings of 1 seed: {1 - runs.solved.mean():.1%} out of epochs")
    assert lines[1] == "  rate: 4,096 values, 0.01 to 30"
    assert lines[4].endswith(f" {runs.epochs[runs.solved].min()}")
    assert [each.solved for each in runs.summary()] == runs.solved.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": np.zeros((5, 6, 3))}, "5 data sets for 4 seeds"),
        ({"y": np.zeros((4, 5, 2))}, "6 rows but y has 5"),
        ({"X": np.full((4, 6, 3), [[[0]], [[np.nan]], [[0]], [[0]]])}, "end to end: X has nan at row 6"),
        ({"test": (np.zeros((4, 2, 2)), np.zeros((4, 2, 2)))}, "In test"),
        ({"starts": np.zeros((3, 14))}, r"shape \(4, 14\)"),
        ({"starts": np.full(14, np.inf)}, "starts has inf"),
        ({"starts": np.zeros(14), "init": nl.Normal(1)}, "only one"),
        ({"fixed": np.full((4, 14), 2)}, "True or False"),
        ({"rates": [(0.1, 0.1, 0.1)]}, "3 rates given for 2 layers"),
        ({"rates": [(0.1, 0.1, 0.1), (0.1, 0.1)]}, "as many"),
        ({"rates": [0.1, np.nan]}, "rate"),
        ({"rates": [0.1, 0]}, "rate"),
        ({"weight_decay": [0, -1]}, "weight_decay"),
        ({"record": 0}, "record"),
        ({"record": [2000]}, "record"),
        ({"record": 1, "epochs": 10**8}, "less often"),
        ({"snapshots": True}, "record=10"),
        ({"balanced": True, "y": np.eye(24, 2).reshape(4, 6, 2)}, "same y"),
    ],
)
def test_what_does_not_fit_is_refused(options, message):
    X, y = data(4, 6)
    with pytest.raises(nl.NetlingError, match=message):
        nl.sweep([3, 2, 2], **{"X": X, "y": y, "seeds": 4, "output": "linear"} | options)
