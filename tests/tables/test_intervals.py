"""Prediction intervals, against noise whose quantiles are known."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import netling as nl
from netling.core import storage
from netling.tables.packing import pack

QUICK = {"hidden": (16,), "epochs": 20, "random_state": 0, "threads": 1}


def table(rows, seed):
    """The noise of `a` grows with an input that says nothing of its mean. That of `b` is skewed."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"x": random.uniform(-2, 2, rows), "z": random.uniform(0, 1, rows), "rig": random.choice(["p", "q"], rows)}
    )
    deviation = (0.2 + X["z"]) * np.where(X["rig"] == "p", 1, 3)
    y = pd.DataFrame(
        {"a": 5 * X["x"] + deviation * random.normal(size=rows), "b": 1e4 * (X["x"] + random.exponential(size=rows))}
    )
    return X, y, deviation.to_numpy()


@pytest.fixture(scope="module")
def model():
    X, y, _ = table(3000, 0)
    return nl.Regressor(**QUICK).fit(X, y)


def covered(model, X, y, coverage=0.9):
    low, high = model.predict_interval(X, coverage)
    return np.asarray((low <= y) & (y <= high))


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
def test_intervals_cover_what_they_promise(model, coverage):
    X, y, _ = table(6000, 1)
    assert covered(model, X, y, coverage).mean(axis=0) == pytest.approx(
        coverage, abs=0.1 * (coverage * (1 - coverage)) ** 0.5
    )


def test_they_are_as_wide_and_as_skewed_as_the_noise(model):
    X, _, deviation = table(2000, 1)
    low, high = model.predict_interval(X)
    ratios = (high - low)[:, 0] / (2 * stats.norm.ppf(0.95) * deviation)
    assert 0.8 < np.quantile(ratios, 0.1) < np.quantile(ratios, 0.9) < 1.3
    ends = [np.mean(end[:, 1] / 1e4 - X["x"]) for end in (low, high)]
    assert ends == pytest.approx(stats.expon.ppf([0.05, 0.95]), abs=0.2)
    narrow = model.predict_interval(X, 0.2)
    assert (np.diff([low, narrow[0], model.predict(X), narrow[1], high], axis=0) >= 0).all()


@pytest.mark.parametrize("name", ["m.onnx", "m.h"])
def test_they_are_saved_and_exported(model, tmp_path, name):
    X, _, _ = table(50, 2)
    X.loc[3, "z"] = np.nan
    model.save(tmp_path / "model")
    assert np.array_equal(nl.load(tmp_path / "model").predict_interval(X, 0.8), model.predict_interval(X, 0.8))
    if name == "m.h" and not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    runtime = pytest.importorskip("onnxruntime")
    report = model.export(tmp_path / name, interval=0.8, check=X)
    assert report.interface.targets == ("a", "b", "a low 80%", "b low 80%", "a high 80%", "b high 80%")
    if name == "m.onnx":
        [found] = runtime.InferenceSession(tmp_path / name).run(
            None, {"inputs": model.model_.read(X).astype(np.float32)}
        )
        expected = np.hstack([model.predict(X), *model.predict_interval(X, 0.8)])
        assert (np.abs(found - expected) < 1e-4 * np.ptp(expected, axis=0)).all()


def test_a_target_that_is_mostly_zero_gets_no_more_than_its_share():
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 2))
    y = np.maximum(X[:, 0] + 0.3 * random.normal(size=6000), 0)
    model = nl.Regressor(**QUICK).fit(X[:2000], y[:2000])
    assert covered(model, X[2000:], y[2000:]).mean() == pytest.approx(0.9, abs=0.025)
    assert model.predict_interval(X)[0].min() == 0


def test_few_rows_give_cautious_intervals_or_a_refusal():
    shares = []
    for seed in range(12):
        X, y, _ = table(520, seed)
        model = nl.Regressor((), epochs=30, random_state=0, threads=1).fit(X[["x"]][:20], y["a"][:20])
        shares.append(covered(model, X[20:], y["a"][20:]).mean())
    assert 0.88 < np.mean(shares) < 0.98
    with pytest.raises(nl.NetlingError, match=r"on 99 held-out rows.*on 20"):
        model.predict_interval(X, 0.99)
    with pytest.raises(nl.NetlingError, match="below 1"):
        model.predict_interval(X, 90)
    with pytest.raises(nl.NetlingError, match="ten rows"):
        nl.Regressor(**QUICK).fit(X[["x"]][:5], y["a"][:5]).predict_interval(X[:5])


def test_a_constant_target_has_intervals_of_no_width():
    X = np.random.default_rng(0).normal(size=(30, 2))
    assert np.array_equal(nl.Regressor().fit(X, np.full(30, 2.5)).predict_interval(X), np.full((2, 30), 2.5))


def test_a_precise_model_has_intervals_of_its_own_precision():
    X = np.random.default_rng(0).uniform(-1, 1, (1150, 2))
    y = np.sin(2 * X[:, 0]) * np.exp(X[:, 1])
    model = nl.Regressor(epochs=40, random_state=0, threads=1).fit(X[:150], y[:150])
    assert model.model_.dtype == "float64"
    low, high = model.predict_interval(X[150:])
    assert covered(model, X[150:], y[150:]).mean() > 0.8
    assert np.mean(high - low) < 6 * np.quantile(np.abs(model.predict(X[150:]) - y[150:]), 0.9)


@pytest.mark.parametrize("name", ["intervals.knots", "intervals.deviations", "intervals.block0.slots", "background"])
def test_a_file_with_impossible_values_is_refused(model, tmp_path, name):
    contents = pack(model.model_)
    contents.arrays[name] = np.full_like(contents.arrays[name], -7)
    storage.write(tmp_path / "model", contents)
    with pytest.raises(nl.NetlingError, match="damaged"):
        nl.load(tmp_path / "model")


def prices(rows, seed):
    """Over five decades, with noise in proportion. The second target is an ordinary amount."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 2))
    median = np.exp(5 + 2 * X[:, 0] + 0.7 * X[:, 1])
    return X, np.column_stack([median * random.lognormal(0, 0.3, rows), X[:, 1] + random.normal(size=rows)]), median


@pytest.mark.parametrize("rows", [180, 1500])
def test_intervals_of_logarithms_hold_for_small_and_large_answers_alike(rows, tmp_path):
    X, y, _ = prices(rows, 0)
    nl.Regressor(random_state=0, threads=1).fit(X, y).save(tmp_path / "model")
    model = nl.load(tmp_path / "model")
    X, y, median = prices(6000, 1)
    low, high = (end[:, 0] for end in model.predict_interval(X))
    ideal = median * np.ptp(stats.lognorm.ppf([0.05, 0.95], 0.3))
    inside = covered(model, X, y)
    assert 0.85 < inside[:, 1].mean() < 0.95
    for sixth in np.array_split(np.argsort(median), 6):
        assert 0.8 < inside[sixth, 0].mean() < 0.97
        assert 0.8 < np.median(((high - low) / ideal)[sixth]) < 1.3
    np.testing.assert_allclose(np.median(model.jacobian(X)[:, 0] / median[:, None], axis=0), [2.1, 0.73], rtol=0.1)
    np.testing.assert_allclose(model.contributions(X[:50]).sum(axis=1), model.predict(X[:50])[:, 0], rtol=1e-6)
    pytest.importorskip("onnxruntime")
    model.export(tmp_path / "model.onnx", interval=0.9, check=X[:200])
