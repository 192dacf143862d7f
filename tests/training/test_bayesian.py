import numpy as np
import pytest

import netling as nl
from netling.core.architecture import Architecture
from netling.core.cases import Cases
from netling.core.plan import Plan
from netling.training.bayesian import BayesianTrainer, inverse_factor, starting_state


def rmse(net, X, y):
    return np.sqrt(np.mean((net.predict(X) - y.reshape(len(X), -1)) ** 2, axis=0))


@pytest.mark.parametrize("size", [1, 32, 33, 150])
def test_the_inverse_factor_gives_the_inverse(size):
    A = np.random.default_rng(size).normal(size=(2 * size, size))
    factor = inverse_factor(A.T @ A)
    np.testing.assert_allclose(factor.T @ factor, np.linalg.inv(A.T @ A), atol=1e-10)


@pytest.mark.parametrize("reduction", ["sum", "mean"])
def test_a_linear_net_finds_the_weights_of_automatic_relevance_determination(reduction):
    linear_model = pytest.importorskip("sklearn.linear_model")
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 6))
    X -= X.mean(axis=0)
    y = X @ [2, -1, 0.3, 0, 0, 0] + 0.5 * random.normal(size=40)
    y -= y.mean()
    net = nl.Network([6, 1], output="linear", reduction=reduction, seed=0)
    assert net.train(X, y, nl.BayesianRegularization()).outcome == "converged"
    expected = linear_model.ARDRegression(fit_intercept=False, tol=1e-8).fit(X, y).coef_
    np.testing.assert_allclose(net.weights[0][:, 0], expected, atol=0.005)
    assert np.abs(np.linalg.lstsq(X, y)[0] - expected).max() > 0.05


def test_the_expected_error_is_that_of_leaving_out_each_row():
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(15, 4)), random.uniform(0.5, 2, 15)
    y = 1 + X @ [[1, 2], [2, 1], [-1, 1], [3, -2]] + random.normal(size=(15, 2)) * [0.01, 0.03]
    run = nl.Network([4, 2], output="linear", seed=0).train(X, y, nl.BayesianRegularization(), sample_weight=weights)
    A, t = (each * np.sqrt(weights)[:, None] for each in (np.column_stack([X, np.ones(15)]), y))
    misses = [A[row] @ np.linalg.lstsq(np.delete(A, row, 0), np.delete(t, row, 0))[0] - t[row] for row in range(15)]
    np.testing.assert_allclose(run.expected_error, np.sqrt(np.square(misses).sum(axis=0) / weights.sum()), rtol=0.01)


@pytest.mark.parametrize("reduction", ["sum", "mean"])
def test_a_linear_nets_variances_are_those_of_weighted_least_squares(reduction):
    random = np.random.default_rng(0)
    X, new, weights = random.normal(size=(60, 2)), 3 * random.normal(size=(99, 2)), random.uniform(1, 5, 60)
    y = 1 + X @ [[1, 2], [2, -1]] + random.normal(size=(60, 2)) * [0.01, 0.05]
    architecture = Architecture.of([2, 2], output="linear", reduction=reduction, dtype=np.float64)
    cases = Cases.of(architecture, X, y, weights)
    trainer = BayesianTrainer(starting_state(architecture, 0), cases, Plan(nl.BayesianRegularization(), 200))
    trainer.advance(200)
    noises, variances = trainer.variances(new)
    A, t = (each * np.sqrt(weights)[:, None] for each in (np.column_stack([X, np.ones(60)]), y))
    scatter, B = np.linalg.lstsq(A, t)[1] / (60 - 3), np.column_stack([new, np.ones(99)])
    np.testing.assert_allclose(noises, scatter / weights.mean(), rtol=0.02)
    np.testing.assert_allclose(variances, np.outer((B @ np.linalg.inv(A.T @ A) * B).sum(axis=1), scatter), rtol=0.02)


def test_a_large_net_does_not_follow_noise():
    random = np.random.default_rng(0)
    X, between = random.uniform(-2, 2, (40, 1)), np.linspace(-1.8, 1.8, 200)[:, None]
    y = np.sin(2 * X) + 0.1 * random.normal(size=X.shape)
    errors = []
    for optimizer in (nl.BayesianRegularization(), nl.LevenbergMarquardt()):
        net = nl.Network([1, 20, 1], "tanh", "linear", seed=0)
        net.train(X, y, optimizer, epochs=300)
        errors.append(rmse(net, between, np.sin(2 * between))[0])
    assert errors[0] < 0.06 < errors[1]


def test_a_noisy_output_does_not_blur_an_exact_one():
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (100, 1))
    y = np.hstack([np.sin(2 * X), X + 0.3 * random.normal(size=X.shape)])
    run = nl.Network([1, 8, 2], "tanh", "linear", seed=0).train(X, y, nl.BayesianRegularization(), epochs=150)
    assert run.expected_error[0] < 0.001
    assert run.expected_error[1] == pytest.approx(0.3, rel=0.2)


def test_cases_said_to_be_exact_are_passed_through():
    X, y = nl.datasets.xor()
    net = nl.Network([2, 4, 1], "tanh", "linear", seed=0)
    assert net.train(X, y, nl.BayesianRegularization(noise=1e-4), margin=1e-3).solved


def test_pauses_and_chunks_change_nothing_and_fixed_weights_stay(monkeypatch):
    X, y = nl.datasets.sine()
    start = nl.Network([1, 4, 1], "tanh", "linear", seed=0)
    fixed = np.arange(start.parameters.size) == 2
    whole, paused, chunked = start.copy(), start.copy(), start.copy()
    whole.train(X, y, nl.BayesianRegularization(), epochs=10, fixed=fixed)
    paused.train(X, y, nl.BayesianRegularization(), epochs=10, fixed=fixed, snapshots=3)
    monkeypatch.setattr("netling.training.levenberg.CHUNK", 1)
    chunked.train(X, y, nl.BayesianRegularization(), epochs=10, fixed=fixed)
    assert np.array_equal(whole.parameters, paused.parameters)
    np.testing.assert_allclose(whole.parameters, chunked.parameters, atol=1e-3)
    assert np.array_equal(whole.parameters == start.parameters, fixed)
    assert start.train(X, y, nl.BayesianRegularization(), fixed=np.ones_like(fixed)).outcome == "converged"


def test_a_second_weight_decay_is_refused():
    with pytest.raises(nl.NetlingError, match="Leave out weight_decay"):
        nl.Network([2, 1]).train(*nl.datasets.xor(), nl.BayesianRegularization(), weight_decay=0.1)


@pytest.mark.parametrize("size", [1e8, 1e100])
@pytest.mark.parametrize("activation", ["relu", "linear"])
def test_levenberg_marquardt_damps_as_much_as_huge_data_needs(size, activation):
    X = size * np.random.default_rng(0).normal(size=(30, 2))
    net = nl.Network([2, 4, 1], activation=activation, output="linear", dtype="float64", seed=0)
    net.train(X, X @ [1, 2], nl.LevenbergMarquardt(), epochs=100)
    assert rmse(net, X, X @ [1, 2]) < 1e-6 * size


@pytest.mark.parametrize("optimizer", [nl.LevenbergMarquardt(), nl.BayesianRegularization()])
def test_a_curvature_that_overflows_is_not_called_convergence(optimizer):
    net = nl.Network([1, 1], output="linear", dtype="float64", seed=0)
    net.weights[0][:] = 1e-160
    run = net.train([[1e160], [3e160]], [5, 2], optimizer)
    assert run.outcome == "diverged"
    assert "Scale X" in run.advice


@pytest.mark.parametrize("optimizer", [nl.LevenbergMarquardt(), nl.BayesianRegularization()])
@pytest.mark.parametrize(("x_size", "y_size"), [(1e100, 1e100), (1e-100, 1), (1, 1)])
def test_a_run_that_the_size_of_its_data_ends_says_so(optimizer, x_size, y_size):
    X = np.linspace(-1, 1, 30)[:, None]
    net = nl.Network([1, 4, 1], output="linear", dtype="float64", seed=0)
    run = net.train(x_size * X, y_size * np.cos(6 * X), optimizer, epochs=100)
    assert ("far from 1 in size" in run.advice) == (x_size != 1)
