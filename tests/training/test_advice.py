import numpy as np

import netling as nl


def moons_net(seed=0):
    return nl.Network([2, 16, 16, 1], "tanh", loss="cross_entropy", reduction="mean", seed=seed)


def test_weight_decay_that_cures_overfitting_is_not_called_stuck():
    X, y = nl.datasets.moons(noise=0.3)
    others = nl.datasets.moons(400, noise=0.3, seed=1)
    plain, some, cured = (
        moons_net().train(X, y, nl.Adam(0.03), epochs=1500, margin=0.2, weight_decay=decay, validation=others)
        for decay in (0, 0.01, 3)
    )
    assert plain.validation_losses[-1] > 2 * cured.validation_losses[-1]
    assert "has climbed since. Try weight decay" in plain.advice
    assert "has climbed since. Try more weight decay" in some.advice
    assert "are level now" in cured.advice
    assert "units" not in cured.advice


def test_a_validation_error_that_never_falls_is_overfitting_too():
    X = np.random.default_rng(0).normal(size=(205, 50))
    net = nl.Network([50, 1], output="linear", seed=0)
    run = net.train(X[:5], X[:5, 0], nl.GradientDescent(0.002), epochs=100, validation=(X[5:], X[5:, 0]))
    assert "validation error has not followed" in run.advice


def test_weights_that_were_thrown_far_are_named_though_nothing_overflows():
    net = nl.Network([1, 4, 1], "silu", "linear", seed=0)
    run = net.train(*nl.datasets.sine(), nl.Adam(1000), epochs=5)
    assert run.outcome == "out of epochs"
    assert f"a weight is {np.abs(net.parameters).max():.3g}. Start again with a lower rate" in run.advice


def test_a_first_step_that_overshoots_is_no_trouble():
    run = nl.Network([1, 32, 32, 1], "tanh", "linear", seed=0).train(*nl.datasets.sine(), nl.Adam(0.05), epochs=2)
    assert run.losses[1] > 2 * run.losses[0]
    assert run.advice == ""
