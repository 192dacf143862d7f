"""Two updates of y = w x + b on the one case x = 2, t = 1, from w = 1 and b = 0, worked by hand.

At first y = 2, so the gradient of E = (y − t)² / 2 is (2, 1).
"""

import numpy as np
import pytest
import reference

import netling as nl

ROOT5 = 5**0.5
BY_HAND = [
    # y = 1.5 after the first update, so the second gradient is (1, 0.5).
    (nl.GradientDescent(0.1), 0, (0.8, -0.1), (0.7, -0.15)),
    # m = 0.5 × (2, 1) + (1, 0.5) = (2, 1)
    (nl.GradientDescent(0.1, momentum=0.5), 0, (0.8, -0.1), (0.6, -0.2)),
    # w loses a further 0.1 × 0.5 × w. Then y = 1.4 and the gradient is (0.8, 0.4).
    (nl.GradientDescent(0.1), 0.5, (0.75, -0.1), (0.75 - 0.08 - 0.0375, -0.14)),
    # The direction is (2, 1) / √5 both times; m is 0.1 and then 0.19 of it.
    (nl.UnitGradient(1.0), 0, (1 - 0.2 / ROOT5, -0.1 / ROOT5), (1 - 0.58 / ROOT5, -0.29 / ROOT5)),
    # First one rate each. Then g is 0.7 of the first: m̂ = 0.16 / 0.19, v̂ = (0.999 + 0.49) / 1.999, step 0.975724.
    (nl.Adam(0.1), 0, (0.9, -0.1), (0.9 - 0.0975724, -0.1 - 0.0975724)),
    # The sign stays, so the step grows from 0.1 to 0.12.
    (nl.Rprop(0.1), 0, (0.9, -0.1), (0.78, -0.22)),
    # y overshoots to 0.5 and the sign flips, so the weights rest.
    (nl.Rprop(0.5), 0, (0.5, -0.5), (0.5, -0.5)),
]


def line():
    net = nl.Network([1, 1], output="linear")
    net.parameters = [1, 0]
    return net


@pytest.mark.parametrize(("optimizer", "decay", "first", "second"), BY_HAND, ids=str)
def test_each_rule_matches_a_hand_worked_step(optimizer, decay, first, second):
    net = line()
    for expected in (first, second):
        net.train([[2]], [[1]], optimizer, epochs=1, weight_decay=decay)
        np.testing.assert_allclose(net.parameters, expected, atol=2e-6)


def test_rprop_halves_its_step_after_a_flip():
    net = line()
    net.train([[2]], [[1]], nl.Rprop(0.5), epochs=3)
    np.testing.assert_allclose(net.parameters, (0.75, -0.25))


def test_levenberg_marquardt_matches_a_hand_worked_step():
    net = line()  # J = (2, 1) and μ = 0.01, so the step is (2, 1) / 5.01
    net.train([[2]], [[1]], nl.LevenbergMarquardt(), epochs=1)
    np.testing.assert_allclose(net.parameters, (1 - 2 / 5.01, -1 / 5.01), atol=1e-6)


@pytest.mark.parametrize("reduction", ["sum", "mean"])
def test_levenberg_marquardt_finds_the_weighted_ridge_solution(reduction):
    net = nl.Network([4, 2], output="linear", reduction=reduction, seed=0)
    X, t = reference.cases_for(net, 37)
    weights = np.linspace(0.5, 1.5, 37)
    run = net.train(X, t, nl.LevenbergMarquardt(), sample_weight=weights, weight_decay=0.3)
    A, scale = np.column_stack([X, np.ones(37)]), 37 if reduction == "mean" else 1
    expected = np.linalg.solve(A.T * weights @ A + np.diag([0.3 * scale] * 4 + [0]), A.T * weights @ t)
    assert run.outcome == "converged"
    np.testing.assert_allclose(net.parameters.reshape(5, 2), expected, atol=1e-4)


@pytest.mark.parametrize("output", ["logistic", "softmax", "linear"])
def test_the_jacobian_matches_finite_differences(output):
    from netling.engine import Jacobian

    net = nl.Network([2, 9, 3], "tanh", output, seed=0)
    X, _ = reference.cases_for(net, 21)
    steps = 1e-6 * np.eye(net.parameters.size)
    ahead, behind = ([reference.layers(net, X, net.parameters + way * s)[-1].ravel() for s in steps] for way in (1, -1))
    expected = (np.array(ahead) - behind).T / 2e-6
    np.testing.assert_allclose(Jacobian(net.architecture, 21)(net.parameters, X), expected, atol=1e-5)


def test_the_schedule_warms_up_and_falls_in_straight_lines():
    net = nl.Network([1, 1], output="linear", init=nl.Normal(0))
    rule, schedule = nl.UnitGradient(1.0, smoothing=0), nl.Decay(to=0.2, warmup=0.2)
    run = net.train([[0]], [[1000]], rule, epochs=10, schedule=schedule, snapshots=1)
    rates = np.diff([kept[1] for kept in run.snapshots.values()])
    np.testing.assert_allclose(rates, [1 / 3, 2 / 3, 1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3], atol=1e-5)


@pytest.mark.parametrize(
    "optimizer",
    [nl.GradientDescent(0.02, 0.9), nl.UnitGradient(0.1), nl.Adam(0.05), nl.Rprop(), nl.LevenbergMarquardt()],
    ids=str,
)
@pytest.mark.parametrize("task", [nl.datasets.xor, nl.datasets.colors, nl.datasets.blobs, nl.datasets.circles])
def test_every_optimizer_solves_every_easy_task(optimizer, task):
    X, y = task()
    net = nl.Network([X.shape[1], 8, y.shape[1]], "tanh", seed=0)
    assert net.train(X, y, optimizer, epochs=5000, margin=0.5).solved
    assert np.abs(net.predict(X) - y).max() < 0.5


@pytest.mark.parametrize(
    "make",
    [
        lambda: nl.Adam(0),
        lambda: nl.Adam(float("nan")),
        lambda: nl.Adam("fast"),
        lambda: nl.Adam(0.1, beta2=1),
        lambda: nl.GradientDescent(-1),
        lambda: nl.GradientDescent(1, momentum=1),
        lambda: nl.UnitGradient(1e300),
        lambda: nl.Decay(warmup=1),
        lambda: nl.Normal(-1),
    ],
)
def test_bad_settings_are_refused_where_they_are_made(make):
    with pytest.raises(nl.NetlingError, match="must be a number"):
        make()
