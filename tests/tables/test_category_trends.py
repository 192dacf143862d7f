"""Shops whose sales rise at different rates. Forecasts are held against the lines that made the data."""

import re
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
from netling.tables.files import read_table
from netling.tables.fit.flash import students
from netling.tables.fit.trends import lines_along
from netling.tables.packing import pack
from netling.tables.wording import described

pytestmark = pytest.mark.filterwarnings("ignore:.*(outside its training range|training dates|new categories)")

PAST, NOISE = 240, 5
CLUSTERS = [*range(1, 7), *range(100_000_001, 100_000_007)]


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


def chain(numbers, slopes, products=(0,)):
    """As `sales`, for shops with these numbers and slopes. Each product adds to the slope, and some are seldom sold."""
    random = np.random.default_rng(0)
    day, shop, product = np.indices((PAST + 200, len(numbers), len(products))).reshape(3, -1)
    X = pd.DataFrame({"date": np.datetime64("2021-03-01") + day, "shop": np.take(numbers, shop), "product": product})
    levels = 2000 + random.normal(0, 200, len(numbers))[shop] + 100 * (product % 2)
    truth = levels + day * (np.take(slopes, shop) + np.take(products, product))
    sold = (product == 0) | (random.random(len(day)) < np.where((shop + product) % 2, 0.2, 0.9))
    return X[sold], truth[sold], (truth + random.normal(0, NOISE, len(day)))[sold], day[sold] < PAST


@pytest.fixture(scope="module")
def numbered():
    """The products' slopes lie on a line, so they count as an amount."""
    X, truth, y, past = chain([101, 205, 206, 317, 400, 401, 402, 403], [0.2, 1.5, -0.4, 0.9] * 2, np.arange(5) * 0.3)
    return fitted(X[past], y[past]), X, truth, past


@pytest.mark.parametrize(
    ("numbers", "slopes"),
    [
        ([1, 2, 3], [0.2, 1.2, 2.2]),
        ([20230001, 20230002, 20230907], [1, -1, 0.5]),
        (range(30), np.sin(np.arange(30) ** 2)),
        (range(12), np.arange(12) / 5),
        (range(12), np.ones(12)),
        (CLUSTERS, np.sin(np.arange(12) ** 2)),
        (CLUSTERS, np.ones(12)),
        ([*range(10), 87_654_321, 87_654_322], np.arange(12) / 5),
        ([-(10**9) - 1, -(10**9), 5, 2**53 - 2, 2**53 - 1, 2**53, 2**53 + 2], [1, -1, 0.5, 2, 0, 1.5, -0.5]),
    ],
    ids=["few", "long", "many", "in order", "common", "clusters", "clusters in common", "two far", "any size"],
)
def test_shops_may_be_numbers(numbers, slopes):
    X, truth, y, past = chain(numbers, slopes)
    assert rmse(truth[~past], fitted(X[past], y[past]).predict(X[~past])) < NOISE / 2


def test_a_shop_with_a_far_number_keeps_its_line_alone_and_in_a_batch():
    X, truth, y, past = chain([1, 2, 3, 4, 5, 87_654_321], [0.2, 1.5, -0.4, 0.9, 0.1, 2])
    model = fitted(X[past], y[past])
    np.testing.assert_allclose(model.predict(X[-6:]), model.predict(X[-100:])[-6:], rtol=1e-5)
    assert rmse(truth[~past], model.predict(X[~past])) < NOISE / 2


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize(
    ("numbers", "fit_floats"),
    [([1, 2, 3, 87_654_321], True), (range(10**7, 10**7 + 4), True), ([1, 2, 10**8 + 1, 10**8 + 2], False)],
)
def test_an_export_keeps_long_numbers_apart_or_is_refused(numbers, fit_floats, tmp_path):
    X, _, y, past = chain(numbers, [0.2, 1.5, -0.4, 0.9])
    model = fitted(X[past], y[past], hidden=(4,))
    assert model.model_.transform.extra_slopes
    model.export(tmp_path / "m.h", check=X[-40:], integer=True)
    if fit_floats:
        model.export(tmp_path / "m.h", check=X[-40:])
    else:
        with pytest.raises(nl.NetlingError, match=r"cannot resolve column 'shop'.*categories"):
            model.export(tmp_path / "m.h")


@pytest.mark.parametrize("first", [10**17, 10**19 + 5, 89 * 10**19])
def test_numbers_too_long_for_float64_are_as_good_as_names(first, tmp_path):
    named, _, y, past = chain(["a", "b", "c"], [0.2, 1.5, -0.4])
    numbers = {name: first + at for at, name in enumerate("abc")}
    X = named.assign(shop=np.array([numbers[name] for name in named["shop"]]))  # int64, uint64 or Python's own
    expected = fitted(named[past], y[past], hidden=(4,)).predict(named[~past])
    model = fitted(X[past], y[past], hidden=(4,))
    assert model.predict(X[~past]) == pytest.approx(expected)
    assert model.predict(X[-1:]) == pytest.approx(expected[-1], abs=0.01)
    X.to_csv(tmp_path / "shops.csv", index=False)
    assert read_table(tmp_path / "shops.csv").frame["shop"].to_list() == [str(number) for number in X["shop"]]


@pytest.mark.parametrize("spelling", ["{}.0", '"{:,}"'])
def test_long_numbers_stay_apart_however_they_are_written(spelling):
    text = "shop,y\n" + "".join(f"{spelling.format(10**17 + row % 3)},{row}\n" for row in range(12))
    assert read_table(text.encode()).frame["shop"].n_unique() == 3


def test_the_slopes_of_two_columns_add_up():
    X, truth, y, past = chain(["a", "b", "c"], [0.2, 1.5, -0.4], [0, 1, -0.7])
    X = X.astype({"product": "category"})
    assert rmse(truth[~past], fitted(X[past], y[past]).predict(X[~past])) < NOISE


def test_numbered_slopes_are_told_saved_and_explained(numbered, tmp_path):
    model, X, truth, past = numbered
    assert rmse(truth[~past], model.predict(X[~past])) < NOISE
    told = re.search(
        r"each shop and product that goes on at (\S+) to (\S+)", dict(described(model.model_, 0))["Learned"]
    )
    assert list(map(float, told.groups())) == pytest.approx([-0.4, 1.5 + 1.2], abs=0.03)
    model.save(tmp_path / "model")
    assert np.array_equal(nl.load(tmp_path / "model").predict(X), model.predict(X))
    np.testing.assert_allclose(model.contributions(X[-3:]).sum(axis=1), model.predict(X[-3:]))
    week = pd.DataFrame({"date": X["date"].unique()[-7:], "product": 2})  # over which the date's waves cancel
    shops = [101, 205, 206, 207, 150, np.nan]
    per_day = [model.jacobian(week.assign(shop=shop))[:, 0, 0].mean() for shop in shops]
    assert per_day[:3] == pytest.approx([0.8, 2.1, 0.2], abs=0.03)
    assert per_day[3:] == pytest.approx([0.55 + 0.6] * 3, abs=0.05)  # new and missing shops: the mean of all


@pytest.mark.parametrize("rise", [lambda amount: 1, lambda amount: amount / 20, np.sqrt], ids=["none", "line", "root"])
def test_a_true_amount_is_followed_between_the_numbers_seen(rise):
    random = np.random.default_rng(0)
    day, amount = np.arange(3000) // 10, random.integers(10, 50, 3000)
    X = pd.DataFrame({"date": np.datetime64("2021-03-01") + day, "amount": amount})
    truth = 100 + 10 * amount + day * rise(amount)
    unseen = np.isin(amount, [14, 30, 45])
    past = ~unseen & (day < 200)
    model = fitted(X[past], (truth + random.normal(0, NOISE, 3000))[past])
    assert rmse(truth[unseen], model.predict(X[unseen])) < NOISE
    last = X[-50:].assign(amount=np.linspace(15, 45, 50))
    per_unit = 10 + day[-50:] * (rise(last["amount"] + 0.5) - rise(last["amount"] - 0.5))
    assert model.jacobian(last)[:, 0, 1].mean() == pytest.approx(np.mean(per_unit), rel=0.1)


def test_an_amount_that_outgrows_its_numbers_gets_no_levels():
    """As disks do: their price is no straight line of their size, and later ones are larger than any before."""
    random = np.random.default_rng(0)
    day = np.arange(3000) // 10
    size = 10 * (random.integers(1, 20, 3000) + day // 25)
    X = pd.DataFrame({"day": day, "size": size})
    y = 1000 - 2 * day + 100 * np.sqrt(size) + random.normal(0, 20, 31)[size // 10] + random.normal(0, NOISE, 3000)
    transform = fitted(X, y).model_.transform
    assert transform.slopes.any()
    assert not transform.levels


@pytest.mark.parametrize(
    "name", ["block0.numbers", "block0.slots", "block1.knots", "block1.table", "levels.block0.last"]
)
def test_damaged_numbered_slopes_are_refused(numbered, name, tmp_path):
    contents = pack(numbered[0].model_)
    array = contents.arrays[f"transform.{name}"]
    contents.arrays[f"transform.{name}"] = np.append(array, array[0])
    storage.write(tmp_path / "model", contents)
    with pytest.raises(nl.NetlingError, match="damaged"):
        nl.load(tmp_path / "model")


@pytest.mark.parametrize(("name", "options"), [("m.onnx", {}), ("m.h", {}), ("m.h", {"integer": True})])
def test_the_exports_spell_numbered_slopes(numbered, name, options, tmp_path):
    if name == "m.h" and not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    if name == "m.onnx":
        pytest.importorskip("onnxruntime")
    model, X = numbered[0], numbered[1][::20]
    rows = pd.concat([X, X.assign(shop=X["shop"] + 1), X.assign(shop=np.nan), X.assign(product=np.nan)])
    assert "the worst difference" in str(model.export(tmp_path / name, check=rows, **options))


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
    if name == "m.onnx":
        pytest.importorskip("onnxruntime")
    X = table[0]
    report = model.export(tmp_path / name, check=pd.concat([X, X.assign(shop=None)]), interval=interval, **options)
    assert "on 2,640 rows, the worst difference" in str(report)


def test_a_years_wave_does_not_hide_a_trend_in_one_year_of_weeks():
    found = 0
    for seed in range(12):
        random, week = np.random.default_rng(seed), np.arange(70)
        X = pl.DataFrame({"date": np.datetime64("2022-01-03") + (30 * seed + 7 * week).astype("m8[D]")})
        y = 200 + 1.5 * week + random.normal(0, 3, len(week))
        model = nl.Regressor((2,), epochs=20, random_state=0, threads=1).fit(X[:52], y[:52])
        found += abs(np.mean(model.predict(X[52:]) - y[52:])) < 7  # staying level misses by 14
    assert found == 12


def test_a_clear_trend_is_told_from_a_yearly_wave_in_a_year_and_a_half():
    random, days = np.random.default_rng(0), 7 * np.arange(79)
    X, years = pl.DataFrame({"date": np.datetime64("2022-01-03") + days.astype("m8[D]")}), days[:, None] / 365.25
    wave = 10 * np.sin(2 * np.pi * (years + random.random(200))) + random.normal(size=(79, 200))
    slots = survey(X)

    def slopes(amounts):
        lines = lines_along(Examples.of(X, wave + amounts, ["y"] * 200), slots, 0, 0).lines
        return lines.slopes * 365.25 / slots[0].scale

    assert np.mean(np.abs(slopes(12 * years) - 12) < 1) > 0.85
    walks = random.normal(size=wave.shape).cumsum(axis=0)
    for trendless in 0, walks, 5 * (years > random.uniform(0.3, 1.3, 200)), 10 * np.minimum(years, 1):
        assert np.mean(slopes(trendless) != 0) <= 0.02
