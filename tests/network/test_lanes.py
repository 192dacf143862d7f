import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

import netling as nl

SYMMETRY = nl.datasets.symmetry()
CLASSIC = {"optimizer": nl.GradientDescent(1.0), "init": nl.Normal(0.3), "epochs": 900, "margin": 0.5}


@given(
    sizes=st.lists(st.integers(2, 7), min_size=2, max_size=4),
    rows=st.integers(1, 150),
    activation=st.sampled_from(["logistic", "tanh", "silu"]),
    end=st.sampled_from(reference.ENDS),
    optimizer=st.sampled_from([nl.GradientDescent(0.001, 0.5), nl.UnitGradient(0.05), nl.Adam(0.01, epsilon=1e-3)]),
    batch_size=st.none() | st.integers(5, 100),
    reduction=st.sampled_from(["sum", "mean"]),
)
def test_a_net_in_a_lane_trains_as_it_would_alone(sizes, rows, activation, end, optimizer, batch_size, reduction):
    shape = {"activation": activation, "output": end[0], "loss": end[1], "reduction": reduction}
    net = nl.Network(sizes, seed=20, **shape)
    X, t = reference.cases_for(net, rows)
    options = {"optimizer": optimizer, "epochs": 3, "batch_size": batch_size, "weight_decay": 0.1}
    options |= {"schedule": nl.Decay(0.5), "sample_weight": np.linspace(1, 2, rows)}
    options["fixed"] = np.arange(net.parameters.size) % 4 == 0
    runs = nl.sweep(sizes, X, t, seeds=21, test=(X[:3], t[:3]), **shape, **options)
    run = net.train(X, t, **options)
    np.testing.assert_allclose(runs.parameters[20], net.parameters, atol=1e-4)
    np.testing.assert_allclose(runs.replay(20).losses, run.losses, rtol=1e-4)
    assert runs.losses[20] == pytest.approx(reference.error(net, X, t, None, options["sample_weight"]), rel=1e-3)
    assert runs.test_losses[20] == pytest.approx(reference.error(net, X[:3], t[:3]), rel=1e-3)


def test_a_seed_starts_as_it_does_in_network():
    runs = nl.sweep([6, 2, 1], *SYMMETRY, seeds=[5, 2**40, 0], **CLASSIC | {"epochs": 0})
    for seed, parameters in zip(runs.seeds, runs.parameters, strict=True):
        assert np.array_equal(parameters, nl.Network([6, 2, 1], init=nl.Normal(0.3), seed=seed).parameters)


@pytest.mark.parametrize("options", [{}, {"batch_size": 16}, {"balanced": True, "optimizer": nl.Adam(0.1)}])
def test_a_result_depends_on_neither_lane_nor_neighbours_nor_threads(options):
    large = nl.sweep([6, 2, 1], *SYMMETRY, seeds=100, threads=3, **CLASSIC | options)
    assert len(set(large.epochs)) > 5
    for seeds in ([7], [99, 7, 50, 3]):
        small = nl.sweep([6, 2, 1], *SYMMETRY, seeds=seeds, threads=1, **CLASSIC | options)
        for name in ("parameters", "epochs", "losses", "outcomes"):
            assert np.array_equal(getattr(small, name), getattr(large, name)[seeds])


@pytest.mark.parametrize(
    ("sizes", "options"),
    [
        ([6, 2, 1], {}),
        ([6, 2, 1], {"batch_size": 9}),
        ([6, 90, 1], {}),
        ([6, 2, 1], {"optimizer": nl.LevenbergMarquardt()}),
    ],
)
def test_a_replay_gives_the_same_net(sizes, options):
    runs = nl.sweep(sizes, *SYMMETRY, seeds=20, **CLASSIC | options)
    for row in (0, 7, 19):
        run = runs.replay(row, snapshots=50)
        assert (run.outcome, run.epochs) == (runs.outcomes[row], runs.epochs[row])
        assert np.array_equal(run.network.parameters, runs.parameters[row])
        assert list(run.snapshots) == [*range(0, run.epochs, 50), run.epochs]
        alone = nl.Network(sizes, init=CLASSIC["init"], seed=row)
        same = {name: value for name, value in (CLASSIC | options).items() if name != "init"}
        assert run.losses[0] == pytest.approx(alone.train(*SYMMETRY, **same | {"epochs": 1}).losses[0], rel=1e-4)


def test_a_replayed_net_keeps_its_optimizer_state():
    runs = nl.sweep([6, 2, 1], *SYMMETRY, seeds=1, optimizer=nl.Adam(0.1), epochs=5)
    net, alone = runs.replay(0).network, nl.Network([6, 2, 1], seed=0)
    net.train(*SYMMETRY, nl.Adam(0.1), epochs=5)
    alone.train(*SYMMETRY, nl.Adam(0.1), epochs=10)
    np.testing.assert_allclose(net.parameters, alone.parameters, atol=1e-4)


@pytest.mark.parametrize("batch_size", [None, 16])
@pytest.mark.parametrize("hidden", [2, 90])
def test_a_diverged_net_is_a_row(hidden, batch_size):
    options = {"optimizer": nl.GradientDescent(1), "output": "linear", "epochs": 50, "batch_size": batch_size}
    runs = nl.sweep([6, hidden, 1], *SYMMETRY, seeds=20, rates=[1000, 1e-4], **options)
    assert runs.outcomes.tolist() == ["diverged"] * 20 + ["out of epochs"] * 20
    assert np.isnan(runs.losses).tolist() == [True] * 20 + [False] * 20
    assert runs.losses[runs.best] == runs.losses[20:].min()
    assert np.isfinite(runs.replay(3).network.predict(SYMMETRY[0])).all()
    assert np.array_equal(runs.replay(3).network.parameters, runs.parameters[3])
