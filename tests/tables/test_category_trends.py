"""Shops whose sales rise at different rates. Forecasts are held against the lines that made the data."""

import shutil

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import root_mean_squared_error as rmse

import netling as nl
from netling.core import storage
from netling.tables.columns.slots import survey
from netling.tables.examples import Examples
from netling.tables.fit.flash import students
from netling.tables.fit.trends import lines_along
from netling.tables.packing import pack
from netling.tables.wording import described

pytestmark = pytest.mark.filterwarnings("ignore:.*(outside its training range|training dates|new categories)")

PAST, NOISE = 240, 5


def sales(formula, shops=3):
    """The inputs, the amounts without and with noise, and which rows are past."""
    day, shop = np.divmod(np.arange((PAST + 200) * shops), shops)
    X = pd.DataFrame({"date": np.datetime64("2021-03-01") + day, "shop": [f"shop {each}" for each in shop]})
    truth = formula(day, shop)
    return X, truth, truth + np.random.default_rng(0).normal(0, NOISE, truth.shape), day < PAST


def fitted(X, y, **options):
    return nl.Regressor(epochs=6, random_state=0, **options).fit(X, y)


@pytest.fixture(scope="module")
def table():
    return sales(lambda day, shop: 200 + day * (0.2 + shop) + 30 * (day % 7 > 4))


@pytest.fixture(scope="module")
def model(table):
    X, _, y, past = table
    return fitted(X[past], y[past])


def test_each_shop_goes_on_with_its_own_slope(table, model, tmp_path):
    X, truth, y, past = table
    assert rmse(truth[~past], model.predict(X[~past])) < NOISE
    assert "for each shop that goes on at +0." in dict(described(model.model_, 0))["Learned"]
    low, high = model.predict_interval(X[~past])
    assert np.mean((low < y[~past]) & (y[~past] < high)) > 0.8
    np.testing.assert_allclose(model.contributions(X[-3:]).sum(axis=1), model.predict(X[-3:]))
    model.save(tmp_path / "model")
    assert np.array_equal(nl.load(tmp_path / "model").predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("formula", "shops"),
    [
        (lambda day, shop: 1000 + day * (2 * shop - 1), 2),
        (lambda day, shop: 300 + day * (1 + 0.1 * shop), 3),
        (lambda day, shop: 500 + day * np.sin(shop), 70),
        (lambda day, shop: 100 + np.where(shop, day * shop, np.minimum(day, 80)), 4),
        (lambda day, shop: np.c_[100 + day + 50 * shop, 100 + day * shop, 100 + 0 * day], 3),
    ],
    ids=["opposed", "slight", "many", "one levels off", "several targets"],
)
def test_other_slopes(formula, shops):
    X, truth, y, past = sales(formula, shops)
    assert rmse(truth[~past], fitted(X[past], y[past]).predict(X[~past])) < NOISE


def test_each_shop_grows_in_proportion_at_its_own_rate():
    X, truth, y, past = sales(lambda day, shop: 500 * np.exp(day * 0.003 * (1 + shop)))
    assert np.abs(fitted(X[past], y[past]).predict(X[~past]) / truth[~past] - 1).max() < 0.03


def test_a_common_slope_and_random_walks_get_no_slopes_of_their_own():
    day, shop = np.divmod(np.arange(900), 3)
    X = pl.DataFrame({"day": day, "shop": shop.astype(str)})
    steps = np.random.default_rng(0).normal(size=(300, 3, 100))
    for amounts, allowed in (steps.reshape(900, -1) + (day + 50 * shop)[:, None], 0), (steps.cumsum(axis=0), 5):
        examples = Examples.of(X, amounts.reshape(900, -1), ["y"] * 100)
        assert lines_along(examples, survey(X), 0, 0).lines.extras.any(axis=0).sum() <= allowed


def test_a_new_or_missing_shop_takes_the_common_slope_also_after_partial_fit(table):
    X, truth, y, past = table
    model = fitted(X[past], y[past])
    for _ in range(2):
        for shop in "new shop", None:
            first, last = model.predict(X.iloc[[-1 - 3 * 140, -1]].assign(shop=shop))  # on the same weekday
            assert (last - first) / 140 == pytest.approx(1.2, abs=0.02)
        model.partial_fit(pd.concat([X[past], X[1:2].assign(shop="new shop")]), np.append(y[past], y[1]))
    assert rmse(truth[~past], model.predict(X[~past])) < NOISE


def test_a_student_carries_on_each_slope(table, monkeypatch):
    monkeypatch.setattr(students, "LESSONS", (3000, 3000))
    monkeypatch.setattr(students, "IDLE_SHARE", 0)
    X, truth, y, past = table
    X = pd.concat([pd.DataFrame(np.random.default_rng(0).normal(size=(len(X), 8))).add_prefix("idle"), X], axis=1)
    step = 30 * (X["idle7"].to_numpy() > 0)  # which makes the teacher too large to serve as it is
    student = fitted(X[past], (y + step)[past], flash=2000)
    assert len(student.model_.slots) < X.shape[1]
    assert rmse((truth + step)[~past], student.predict(X[~past])) < 2 * NOISE


@pytest.mark.parametrize(
    ("field", "value"),
    [("slots", [0]), ("slots", [2]), ("slots", [1, 1]), ("first", [-1]), ("last", [4]), ("table", [0, 1, np.nan, 1])],
)
def test_damaged_slopes_are_refused(model, field, value, tmp_path):
    contents = pack(model.model_)
    name = f"transform.block0.{field}"
    contents.arrays[name] = np.array(value, contents.arrays[name].dtype)
    storage.write(tmp_path / "model", contents)
    with pytest.raises(nl.NetlingError, match="damaged"):
        nl.load(tmp_path / "model")


@pytest.mark.parametrize(("end", "days"), [("low", -1e39), ("high", 2.0**64)])
def test_dates_beyond_any_calendar_are_refused(model, end, days, tmp_path):
    contents = pack(model.model_)
    contents.settings["slots"][0][end] = days
    storage.write(tmp_path / "model", contents)
    with pytest.raises(nl.NetlingError, match="calendar"):
        nl.load(tmp_path / "model")


@pytest.mark.parametrize(("name", "options"), [("m.onnx", {}), ("m.h", {}), ("m.h", {"integer": True})])
@pytest.mark.parametrize("interval", [None, 0.9])
def test_the_exports_spell_the_slopes(table, model, name, options, interval, tmp_path):
    """The check runs the export, and refuses one that differs from `predict`."""
    if name == "m.h" and not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    X = table[0]
    report = model.export(tmp_path / name, check=pd.concat([X, X.assign(shop=None)]), interval=interval, **options)
    assert "on 2,640 rows, the worst difference" in str(report)
