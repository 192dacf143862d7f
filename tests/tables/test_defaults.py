"""Tables on which a flexible model easily misleads. Each is held against the simple model that suits it."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss
from sklearn.metrics import root_mean_squared_error as rmse
from typer.testing import CliRunner

import netling as nl
from netling.cli import app
from netling.tables.examples import Examples
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.wild import _set_apart, tame_rows

pytestmark = pytest.mark.filterwarnings("ignore:.*(outside its training range|training dates)")


def fitted(X, y, **options):
    return nl.Regressor(random_state=0, **options).fit(X, y)


def test_a_linear_relation_among_many_columns():
    random = np.random.default_rng(0)
    X = random.normal(size=(1200, 50))
    y = X[:, :5].sum(axis=1) + random.normal(0, 0.1, 1200)
    ours, ridge = (
        rmse(y[200:], model.fit(X[:200], y[:200]).predict(X[200:]))
        for model in (nl.Regressor(random_state=0), RidgeCV())
    )
    assert ours < 1.2 * ridge


def days(count):
    return pd.DataFrame({"date": pd.date_range("2021-03-01", periods=count)})


@pytest.mark.parametrize(("past", "weekend"), [(365, 0), (500, 60)])
def test_a_straight_trend_goes_on(past, weekend, tmp_path):
    day = np.arange(past + 200)
    X = days(len(day))
    y = 100 + day + weekend * (day % 7 > 4) + np.random.default_rng(0).normal(0, 5, len(day))
    model = fitted(X[:past], y[:past])
    assert rmse(y[past:], model.predict(X[past:])) < 2 * 5
    model.save(tmp_path / "sales")
    assert np.array_equal(nl.load(tmp_path / "sales").predict(X), model.predict(X))
    assert rmse(y[past:], model.partial_fit(X[:past], y[:past]).predict(X[past:])) < 2 * 5
    pytest.importorskip("onnxruntime")
    nl.load(tmp_path / "sales").export(tmp_path / "sales.onnx", check=X)


STEPS = np.arange(280)
UNEVEN = np.sort(np.random.default_rng(0).choice(560, 280, replace=False))


@pytest.mark.parametrize(
    ("name", "clock", "order"),
    [
        ("year", 1950 + STEPS // 4, np.random.default_rng(0).permutation(200)),
        ("day", UNEVEN, STEPS[:200]),
        ("t", STEPS, STEPS[:200][::-1]),
        ("t", STEPS[:24], STEPS[:15]),
    ],
)
def test_a_trend_goes_on_along_a_number(name, clock, order):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"promotion": random.integers(2, size=len(clock)), name: clock})
    y = 5000 - 3 * (clock - clock[0]) + random.normal(size=len(clock))
    model = fitted(X.iloc[order], y[order])
    assert model.model_.transform.clock == 1
    assert rmse(y[len(order) :], model.predict(X[len(order) :])) < 2


def test_groups_that_span_all_dates_share_a_trend():
    shops = STEPS % 7
    y = 100 + STEPS + np.random.default_rng(0).normal(0, 2, 280)
    model = nl.Regressor(random_state=0).fit(days(200), y[:200], groups=shops[:200])
    assert rmse(y[200:], model.predict(days(280)[200:])) < 2 * 2


@pytest.mark.parametrize("rate", [-2, 1, 3, 7])
def test_growth_in_proportion_goes_on(rate):
    truth = 100 * np.exp(rate * STEPS / 200)
    y = truth * np.random.default_rng(0).normal(1, 0.03, 280)
    assert np.abs(fitted(days(200), y[:200]).predict(days(280)) / truth - 1)[200:].mean() < 0.02


def test_a_trend_that_has_levelled_off_stops():
    y = np.minimum(np.arange(1000), 600) + np.random.default_rng(1).normal(size=1000)
    assert np.abs(fitted(days(1000), y, epochs=10).predict(days(4000))[1000:] - 600).max() < 30


def test_a_random_walk_is_seldom_taken_for_a_trend():
    walks = np.random.default_rng(0).normal(size=(400, 100)).cumsum(axis=0)
    transform = fitted(days(400), np.c_[np.arange(400), walks], hidden=(2,), epochs=1).model_.transform
    assert transform.slopes[0] > 0
    assert np.count_nonzero(transform.slopes[1:]) <= 5


def cars(rows=600):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"weight": random.uniform(1, 3, rows), "year": random.integers(70, 83, rows)})
    return X, (40 / X["weight"] + (X["year"] - 70) / 2 + random.normal(0, 2, rows)).to_numpy().round(2)


@pytest.mark.parametrize("factors", [{17: 100}, {17: -1000, 40: 100}])
def test_wild_targets_are_named_and_do_not_move_the_model(factors):
    X, y = cars()
    typed = y[:300] * [factors.get(row, 1) for row in range(300)]
    with pytest.warns(UserWarning, match=rf"typing error: row 17 \(counting from 0\) has 'y' = {typed[17]:g}"):
        model = fitted(X[:300], typed)
    assert rmse(y[300:], model.predict(X[300:])) < 1.3 * 2


def test_the_command_names_a_wild_targets_line(tmp_path):
    X, y = cars(200)
    X.assign(mpg=np.where(X.index == 3, 2500, y)).to_csv(tmp_path / "cars.csv", index=False)
    arguments = ["train", str(tmp_path / "cars.csv"), "--target", "mpg", "-o", str(tmp_path / "cars"), "--epochs", "5"]
    assert "line 5 has 'mpg' = 2500" in " ".join(CliRunner().invoke(app, arguments).output.split())


def test_a_wild_target_among_a_dozen_rows_of_several_targets():
    X, y = cars(13)
    Y = pd.DataFrame({"clean": y, "typed": np.where(X.index == 5, 100 * y, y)})
    with pytest.warns(UserWarning, match=r"Left out 1 row .* row 5 \(counting from 0\) has 'typed'"):
        model = nl.Regressor(random_state=0).fit(X, Y, sample_weight=np.sign(X.index))
    assert model.predict(X).max() < 1.2 * y.max()


def test_a_wild_target_among_the_validation_rows(tmp_path):
    X, y = cars()
    typed = np.where(X.index == 203, 2500, y)
    with pytest.warns(UserWarning, match=r"validation row 3 \(counting from 0\) has 'y' = 2500"):
        model = nl.Regressor(random_state=0).fit(X[:200], y[:200], validation=(X[200:300], typed[200:300]))
    assert rmse(y[300:], model.predict(X[300:])) < 1.3 * 2
    table = X.assign(mpg=np.where(X.index == 201, np.nan, typed))
    table[:200].to_csv(cars_file := tmp_path / "cars.csv", index=False)
    table[200:300].to_csv(more := tmp_path / "more.csv", index=False)
    arguments = ["train", str(cars_file), "--target", "mpg", "--validation", str(more), "--epochs", "2"]
    assert "line 5 has 'mpg' = 2500" in " ".join(CliRunner().invoke(app, arguments).output.split())


@pytest.mark.parametrize(("rows", "paid", "signs"), [(100, 0.2, [1]), (1000, 0.01, [1]), (100, 1, [-1, 1])])
def test_the_largest_amounts_of_a_long_tail_are_seldom_suspected(rows, paid, signs):
    random = np.random.default_rng(0)
    size = 300, rows
    tables = random.lognormal(0, 2, size) * (random.random(size) < paid) * random.choice(signs, size)
    assert np.mean([_set_apart(np.abs(amounts - np.median(amounts))).any() for amounts in tables]) < 0.08


@pytest.mark.parametrize(("rank", "factor"), [(20, 1000), (20, 100), (250, 0.001)])
def test_a_typing_error_within_the_range_of_prices_is_named_and_left_out(rank, factor):
    random = np.random.default_rng(1)
    X = random.normal(size=(300, 3))
    y = np.exp(8 + 1.5 * X[:, 0] + random.normal(0, 0.15, 300))
    row = np.argsort(y)[rank]
    typed = np.where(np.arange(300) == row, factor * y, y)
    with pytest.warns(UserWarning, match=rf"Left out 1 row .* typing error: row {row} "):
        model = fitted(X, typed, epochs=10)
    assert np.array_equal(model.predict(X), fitted(np.delete(X, row, 0), np.delete(y, row), epochs=10).predict(X))


def test_rare_dear_goods_and_days_without_sales_are_no_typing_errors():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"size": random.normal(size=600), "gold": np.arange(600) % 120 == 0})
    y = np.exp(8 + 1.5 * X["size"] + random.normal(0, 0.15, 600)).to_numpy() * np.where(X["gold"], 200, 1)
    closed = np.arange(600) == X["size"].argmax()
    for amounts in y, np.where(closed, 0, y):
        examples = Examples.of(pl.DataFrame(X.astype(float).to_dict("list")), amounts, ["y"])
        assert tame_rows(examples, Recipe(), str)[1] == []


def test_prices_get_the_precise_kind_after_a_narrow_loss_in_its_trial():
    X, y = prices(6)
    misses = np.log(fitted(X[:600], y[:600]).predict(X[600:]) / y[600:])
    assert misses.std() < 1.3 * 0.15  # the blend has 1.5 times the noise


def test_rare_large_targets_that_an_input_foretells_are_kept():
    X, y = cars()
    X["fault"] = X.index % 150 == 0
    model = fitted(X, y + 2000 * X["fault"].to_numpy(), epochs=15)
    assert model.predict(X[X["fault"]]).min() > 1200


@pytest.mark.parametrize("rows", [6, 9, 40])
def test_probabilities_from_a_few_rows_are_modest(rows):
    ratios = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        X = random.normal(size=(1000, 6))
        y = X[:, 0] + random.normal(0, 1.5, 1000) > 0
        y[:2] = True, False
        model = nl.Classifier(random_state=0).fit(X[:rows], y[:rows])
        ratios.append(log_loss(y, model.predict_proba(X)) / log_loss(y, np.full(1000, y[:rows].mean())))
    assert max(ratios) < 1.25
    assert np.mean(ratios) < 1.1


def test_one_row_of_each_class_makes_no_model_sure():
    X = np.random.default_rng(0).normal(size=(30, 8))
    model = nl.Classifier(random_state=0, epochs=100).fit(X, np.arange(30))
    assert model.predict(X).tolist() == list(range(30))
    assert model.predict_proba(X).max() < 0.52


def test_classes_that_cannot_be_held_out_are_still_learned():
    random = np.random.default_rng(0)
    y = np.arange(500) % 10
    X = random.normal(0, 3, (10, 8))[y] + random.normal(size=(500, 8))
    assert nl.Classifier(random_state=0).fit(X[:12], y[:12]).score(X, y) > 0.7


def test_a_handful_of_validation_rows_do_not_flatten_the_model():
    errors = []
    for seed in range(3):
        random = np.random.default_rng(seed)
        X = random.normal(size=(1500, 3))
        y = X[:, 0] + random.normal(size=1500)
        model = nl.Regressor(random_state=0).fit(X[:500], y[:500], validation=(X[500:505], y[500:505]))
        errors.append(rmse(y[505:], model.predict(X[505:])))
    assert np.mean(errors) < 1.2  # the noise is 1, and the mean gets 1.41


def test_noise_in_a_single_group_is_not_learned():
    table = np.random.default_rng(0).normal(size=(300, 5))
    model = nl.Regressor(random_state=0).fit(table[:100, 1:], table[:100, 0], groups=np.zeros(100))
    assert model.predict(table[100:, 1:]).std() < 0.1


def test_further_batches_outgrow_the_modesty_of_a_few_rows():
    X = np.random.default_rng(0).normal(size=(12_000, 2))
    y = X[:, 0] > 0
    model = nl.Classifier(random_state=0).fit(X[:8], y[:8])
    assert model.predict_proba(X).max() < 0.9
    assert np.median(model.partial_fit(X, y).predict_proba(X).max(axis=1)) > 0.95


def test_four_rows_are_still_told_apart():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    for y in [0, 0, 0, 1], [0, 1, 1, 0]:
        assert nl.Classifier(random_state=0).fit(X, y).predict(X).tolist() == y


def prices(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(2000, 4)).clip(-2.5, 2.5)
    return X, np.exp(8 + X[:, 0] + X[:, 1] * (X[:, 2] > 0) + np.sin(X[:, 3]) + random.normal(0, 0.15, 2000))


def test_prices_that_span_orders_of_magnitude(tmp_path):
    X, y = prices(0)
    model = fitted(X[:600], y[:600])
    ours, truth = model.predict(X[600:]), y[600:]
    by_logarithms = np.exp(fitted(X[:600], np.log(y[:600])).predict(X[600:]))
    cheap = truth < np.quantile(truth, 0.25)
    assert np.abs(ours / truth - 1)[cheap].mean() < 1.3 * np.abs(by_logarithms / truth - 1)[cheap].mean()
    assert rmse(truth, ours) < 1.1 * rmse(truth, by_logarithms)
    assert 0 <= model.predict([[1e30] * 4, [-1e30] * 4]).min() <= model.predict([[1e30] * 4])[0] < 101 * y.max()
    model.export(tmp_path / "prices.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "prices.onnx")
    exported = session.run(None, {session.get_inputs()[0].name: X[600:].astype(np.float32)})[0]
    np.testing.assert_allclose(exported[:, 0], ours, rtol=1e-3)


def test_targets_near_0_with_even_noise_stay_as_they_are():
    random = np.random.default_rng(0)
    X = random.uniform(size=(500, 2))
    assert fitted(X, np.abs(X[:, 0] + random.normal(0, 0.02, 500)), epochs=6).model_.transform is None


@pytest.mark.parametrize("shape", [(30, 10), (100, 100), (400, 5)])
def test_pure_noise_gets_the_mean(shape):
    rows, columns = shape
    for seed in range(2):
        table = np.random.default_rng(seed).normal(size=(rows + 1000, columns + 1))
        X, y = table[:, 1:], table[:, 0]
        ours = rmse(y[rows:], fitted(X[:rows], y[:rows]).predict(X[rows:]))
        assert ours < 1.02 * rmse(y[rows:], np.full(1000, y[:rows].mean()))


def test_a_number_that_never_varied_in_training_moves_no_answer():
    x = np.random.default_rng(0).normal(size=200)
    rows = np.column_stack([x, np.where(np.arange(200) % 3, 5.0, np.nan)])
    model = nl.Regressor(epochs=10, random_state=0).fit(rows, np.sin(2 * x) + np.isnan(rows[:, 1]))
    with pytest.warns(UserWarning, match="far outside"):
        far = model.predict([[0.3, 900.0]])
    assert far == pytest.approx(model.predict([[0.3, 5.0]]))


def test_a_sensor_that_starts_in_the_scored_rows_does_not_spoil_the_score(tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    late = np.where(np.arange(200) < 170, np.nan, random.uniform(500, 900, 200))
    table = {"day": pd.date_range("2024-01-01", periods=200), "x": x, "late": late, "y": np.sin(2 * x)}
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    command = ["train", str(tmp_path / "t.csv"), "-t", "y", "--split", "time", "--epochs", "40", "--json"]
    assert json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)["score"]["r2"] > 0.9
