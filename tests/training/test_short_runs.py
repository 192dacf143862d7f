"""A call that reuses the last one's set-up, against one that cannot."""

import copy
import gc
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import netling as nl
from netling.training import short_runs

ADAM = nl.Adam(0.01)
CHANGES = [
    "nothing",
    "X in place",
    "y in place",
    "new X",
    "lists",
    "rows",
    "weights",
    "rule",
    "rate",
    "epochs",
    "other call",
]


@settings(max_examples=60)
@given(
    changes=st.lists(st.sampled_from(CHANGES), min_size=1, max_size=6),
    options=st.fixed_dictionaries(
        {"batch_size": st.sampled_from([None, 7]), "schedule": st.sampled_from([None, nl.Decay()])}
    ),
    dropout=st.sampled_from([0, 0.2]),
)
def test_whatever_changes_between_calls_each_is_that_of_a_fresh_copy(changes, options, dropout):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(20, 3)).astype(np.float32), random.random((20, 2))
    net, rule, epochs, runs = nl.Network([3, 4, 2], dropout=dropout, seed=0), ADAM, 2, []
    for change in ["nothing", *changes]:
        if change == "X in place":
            X[3] = random.normal(size=3) * 5
        elif change == "y in place":
            y[4] = random.random(2)
        elif change in ("new X", "lists"):
            X = np.add(X, 1) if change == "new X" else np.asarray(X).tolist()
        elif change == "rows":
            X, y = X[1:], y[1:]
        elif change == "weights":
            net.weights[0] *= 0.9
        elif change in ("rule", "rate"):
            rule = nl.GradientDescent(0.1, momentum=0.5) if change == "rule" else nl.Adam(0.02)
        elif change == "epochs":
            epochs += 1
        elif change == "other call":
            net.train(X, y, nl.Rprop(), epochs=1, reduction="mean")
        twin, before = net.copy(), net.state.optimizer_state
        kept = copy.deepcopy(before)
        runs.append([net.train(X, y, rule, epochs=epochs, **options).losses])
        runs[-1].append(twin.train(X, y, rule, epochs=epochs, snapshots=99, **options).losses)
        assert np.array_equal(net.parameters, twin.parameters)
        assert np.array_equal(net.state.input_ranges, twin.state.input_ranges)
        assert before is None or np.array_equal(before.m, kept.m)
    assert all(np.array_equal(*pair) for pair in runs)


@pytest.mark.parametrize("densities", [(1, 0.1), (0.1, 1)])
def test_whether_zeros_are_skipped_follows_from_each_calls_own_inputs(densities):
    random, net = np.random.default_rng(0), nl.Network([200, 40, 1], seed=0)
    for density in densities:
        X, y = random.normal(size=(100, 200)) * (random.random((100, 200)) < density), random.random(100)
        twin = net.copy()
        for each in (net, twin):
            each.train(X, y, ADAM, epochs=2)
        assert np.array_equal(net.parameters, twin.parameters)


def test_the_second_call_sets_nothing_up_and_still_refuses_what_is_wrong(monkeypatch):
    net, (X, y) = nl.Network([2, 2, 1], seed=0), nl.datasets.xor()
    net.train(X, y, nl.Adam(0.01), epochs=1)
    with monkeypatch.context() as patch:
        patch.setattr(short_runs, "Trainer", None)
        assert net.train(X + 1, y, nl.Adam(0.01), epochs=1).epochs == 1
    for arguments, epochs, cause in [
        ((X * np.nan, y), 1, "X has nan"),
        ((X, y + 1), 1, "y runs"),
        ((X, y), True, "epochs"),
    ]:
        net.train(X, y, ADAM, epochs=1)
        with pytest.raises(nl.NetlingError, match=cause):
            net.train(*arguments, ADAM, epochs=epochs)
    net.train(X, y, ADAM, epochs=1)
    net.parameters[0] = np.inf
    with pytest.raises(nl.NetlingError, match="parameters has inf"):
        net.train(X, y, ADAM, epochs=1)


def test_only_a_few_nets_are_kept_alive():
    nets = [nl.Network([2, 1]).train(*nl.datasets.xor(), ADAM, epochs=1).network for _ in range(20)]
    states = [weakref.ref(net.state) for net in nets]
    del nets
    gc.collect()
    assert sum(state() is not None for state in states) == short_runs.KEPT
