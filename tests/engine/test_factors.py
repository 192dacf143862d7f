"""The gradient that is shared out by units, against the NumPy back end."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import netling as nl
from netling.core.cases import Cases
from netling.core.optimizers import Muon
from netling.engine.compiled import division, training


def steps(sizes, rule, batch_size, dtype=np.float32, threads=1, tied=False, rows=203, **wiring):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(rows, sizes[0])), random.normal(size=(rows, sizes[-1]))
    net = nl.Network(sizes, "tanh", "linear", reduction="mean", dtype=dtype, seed=0, **wiring)
    groups = np.arange(net.parameters.size) % (net.parameters.size // 2 + 1) if tied else None
    run = net.train(X, y, rule, epochs=2, batch_size=batch_size, threads=threads, tied=groups, weight_decay=0.1)
    return np.append(net.parameters, run.losses)


@settings(max_examples=40)
@given(
    sizes=st.lists(st.integers(1, 10) | st.integers(1, 120), min_size=2, max_size=4),
    batch_size=st.integers(8, 210),
    rule=st.sampled_from(
        [nl.GradientDescent(0.002, momentum=0.5), nl.UnitGradient(0.01), nl.Adam(0.001, epsilon=0.01)]
    ),
    shards=st.sampled_from([1, 2, 8]),
    shares=st.integers(2, 9),
    options=st.fixed_dictionaries(
        {"skip": st.booleans(), "bias": st.booleans(), "tied": st.booleans(), "dropout": st.sampled_from([0, 0.2])}
    ),
)
def test_the_steps_are_those_of_numpy_in_any_number_of_shares(sizes, batch_size, rule, shards, shares, options):
    def shared_by(count):
        with mock.patch.object(training, "for_training", return_value=division.Division(shards, count, by_units=True)):
            return steps(sizes, rule, batch_size, **options)

    alone = shared_by(1)
    np.testing.assert_allclose(alone, steps(sizes, rule, batch_size, np.float64, **options), atol=2e-5, rtol=1e-4)
    assert np.array_equal(alone, shared_by(shares))


def halving(w, g, m, v, decay, step):
    return w - step.rate * (m + g), (m + g) / 2, v


@pytest.mark.parametrize(
    ("rule", "outcome"),
    [
        (Muon(0.002), "out of epochs"),
        (nl.GradientDescent((0.002, 0.001)), "out of epochs"),
        (nl.Rule(halving, 0.001), "out of epochs"),
        (nl.GradientDescent(1e12), "diverged"),  # at once, before rounding has had time to grow
    ],
)
def test_the_other_options_act_as_when_each_shard_makes_a_gradient(rule, outcome):
    random = np.random.default_rng(0)
    X, y, weights = random.normal(size=(129, 21)), random.normal(size=(129, 3)), random.random(129)
    options = {"epochs": 9, "batch_size": 64, "margin": 0.01, "sample_weight": weights, "schedule": nl.Decay()}

    def trained(*how):
        net = nl.Network([21, 37, 3], "tanh", "linear", reduction="mean", seed=0)
        with mock.patch.object(training, "for_training", return_value=division.Division(*how)):
            fixed = np.arange(net.parameters.size) % 7 == 0
            run = net.train(X, y, rule, fixed=fixed, validation=(X[:50], y[:50]), **options)
        assert run.outcome == outcome
        return np.concatenate([net.parameters, run.losses, run.validation_losses])

    with mock.patch.object(training, "WORTH_A_THREAD", 0):
        by_rows, alone, shared = trained(1, 1), trained(2, 1, True), trained(2, 3, True)
    assert np.array_equal(alone, shared)
    np.testing.assert_allclose(alone, by_rows, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("batch_size", [1, 32, 100])
def test_a_small_batch_of_a_large_net_takes_more_than_two_threads_which_change_nothing(batch_size):
    net = nl.Network([301, 299, 5])
    cases = Cases.of(net.architecture, np.ones((4, 301)), np.ones((4, 5)))
    assert division.for_training(net.architecture, cases, batch_size, 4).threads == 4
    first, *others = (steps(net.sizes, nl.Adam(), batch_size, threads=threads) for threads in (1, 2, 4))
    assert all(np.array_equal(first, other) for other in others)
