"""The precise kind of member."""

import contextlib
import pickle

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize

import netling as nl
from netling.tables.estimators import learning
from netling.tables.fit import precise


def bowl(X):
    a, b = (X[..., 0] - 1300) / 1000, (X[..., 1] + 0.002) * 100
    return 50 + a**2 + np.cosh(b) + 0.5 * a * b


def points(rows, seed=0):
    return np.random.default_rng(seed).uniform([0, -0.01], [2000, 0.01], (rows, 2))


def error(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2, axis=0)) / y.std(axis=0)


@pytest.fixture(scope="module")
def model():
    return nl.Regressor(random_state=0, epochs=100).fit(points(80), bowl(points(80)))


def test_a_formula_is_fitted_precisely_by_float64_nets_alone(model):
    X = points(500, seed=1)
    assert error(model, X, bowl(X)) < 1e-3
    assert {net.parameters.dtype for net in model.networks_} == {np.dtype(np.float64)}
    assert all(len(training) == len(held_out) > 0 for training, held_out in model.curves_)


def test_an_optimizer_finds_the_optimum_by_finite_differences(model):
    size = np.array([1000, 0.01])
    found = minimize(lambda x: model.predict([x * size])[0], [0.4, 0.5], bounds=[(0, 2), (-1, 1)])
    np.testing.assert_allclose(found.x, [1.3, -0.2], atol=0.002)


def test_the_smallest_step_shows_in_the_answer(model):
    x, step = np.array([500, 0.005]), np.array([1e-6, 0])  # float32 could not tell x + step from x
    ahead, here = model.predict([x + step, x])
    assert ahead - here == pytest.approx(bowl(x + step) - bowl(x), rel=0.01)


def test_it_is_saved_whole(model, tmp_path):
    model.save(tmp_path / "bowl.netling")
    assert np.array_equal(nl.load(tmp_path / "bowl.netling").predict(points(50)), model.predict(points(50)))


def test_partial_fit_keeps_its_precision(model):
    model, X = pickle.loads(pickle.dumps(model)), points(500, seed=1)
    for rows in np.split(X[:100], 20):
        model.partial_fit(rows, bowl(rows))
    assert error(model, X, bowl(X)) < 1e-3


def test_several_targets_with_categories_weights_and_a_validation_set_on_any_number_of_threads():
    def table(rows, seed):
        X, fast = points(rows, seed), np.arange(rows) % 2
        frame = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "mode": np.where(fast, "fast", "slow")})
        return frame, np.column_stack([bowl(X), 1e-4 * np.sin(X[:, 0] / 700 + fast), np.full(rows, 3.0)])

    given = {"sample_weight": np.linspace(1, 2, 100), "validation": table(40, 1)}
    one, two = (nl.Regressor(random_state=0, epochs=50, threads=n).fit(*table(100, 0), **given) for n in (1, 2))
    X, y = table(300, 2)
    assert np.array_equal(one.predict(X), two.predict(X))
    assert (np.sqrt(np.mean((one.predict(X) - y) ** 2, axis=0)) <= 0.005 * y.std(axis=0)).all()


@pytest.mark.parametrize("seed", range(3))
def test_on_noise_and_steps_it_gives_up_after_a_short_trial(seed, monkeypatch):
    monkeypatch.setattr(precise.Fitter, "train_all", lambda *_: pytest.fail("It passed the trial."))
    random = np.random.default_rng(seed)
    X = random.normal(size=(600, 5))
    y = X[:, 0] + np.floor(X[:, 1]) % 2 + random.normal(0, 0.5, 600)
    assert nl.Regressor(random_state=seed).fit(X, y).model_.dtype == "float32"


@pytest.mark.parametrize(("noise", "hidden"), [(0.2, None), (0.02, (16,))])
def test_an_optimizer_finds_the_optimum_of_float32_nets_too(noise, hidden):
    X, size = points(200), np.array([1000, 0.01])
    y = bowl(X) + np.random.default_rng(1).normal(0, noise, 200)
    model = nl.Regressor(hidden=hidden, random_state=0).fit(X, y)
    assert model.model_.dtype == "float32"
    found = minimize(lambda x: model.predict([x * size])[0], [0.4, 0.5], bounds=[(0, 2), (-1, 1)])
    np.testing.assert_allclose(found.x, [1.3, -0.2], atol=0.25)
    assert found.fun < model.predict(points(2000, seed=1)).min() + 0.005
    np.testing.assert_allclose(model.predict(X[:5]), model.predict(X)[:5], rtol=0, atol=1e-5 * y.std())


def test_progress_never_goes_back(monkeypatch):
    shares = []
    monkeypatch.setattr(learning, "progress_bar", lambda *_: contextlib.nullcontext(shares.append))
    assert nl.Regressor(random_state=0, epochs=60).fit(points(80), bowl(points(80))).model_.dtype == "float64"
    assert shares == sorted(shares)
    assert 0.75 <= shares[-1] <= 1
