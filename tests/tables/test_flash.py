"""Training for a flash budget. That the headers link within it is tested with the exports."""

import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import netling as nl
from netling.cli import app
from netling.export.weights import exact_table, weight_table, weights_of
from netling.tables.fit.flash import budgeting, students
from netling.tables.fit.flash.features import FeatureRanking
from netling.tables.fit.flash.rounding import rounded
from netling.tables.flash_budget import flash_bytes


@pytest.fixture(autouse=True)
def few_lessons(monkeypatch):
    monkeypatch.setattr(students, "LESSONS", (3000, 3000))


def table(rows, seed, noise_columns=0):
    random = np.random.default_rng(seed)
    x, town = random.normal(size=(rows, 2 + noise_columns)), random.permutation(rows) % 80
    X = pl.DataFrame(x).with_columns(town=pl.Series([f"town {each}" for each in town]))
    return X, 3 * np.tanh(x[:, 0]) + 2 * (x[:, 1] > 0.3) + town % 2 + random.normal(0, 0.5, rows)


@pytest.mark.parametrize(
    ("given", "size"),
    [("16k", 16_000), ("4 KB", 4000), ("2KiB", 2048), ("1.5k", 1500), ("16_000", 16_000), (4e3, 4000)],
)
def test_sizes_as_people_write_them(given, size):
    assert flash_bytes("flash", given) == size


@pytest.mark.parametrize("given", [16, "16", "lots", "16 parsecs", -4000, 4000.5, True, "", float("nan")])
def test_other_sizes_are_refused_before_any_training(given):
    with pytest.raises(nl.NetlingError, match="at least 1,000 bytes, given such as"):
        nl.Regressor(flash=given).fit([[0], [1]], [0, 1])


def test_what_a_budget_cannot_go_with():
    with pytest.raises(nl.NetlingError, match="chooses the hidden sizes"):
        nl.Regressor((8,), flash=4000).fit([[0], [1]], [0, 1])
    with pytest.raises(nl.NetlingError, match="partial_fit cannot"):
        nl.Regressor(flash=4000).partial_fit([[0], [1]], [0, 1])


def test_the_stated_cost_is_that_of_the_held_out_rows_and_survives_saving(tmp_path):
    (X, y), held_out = table(500, 0), table(400, 1)
    options = {"epochs": 15, "random_state": 0, "threads": 1}
    small, default = (nl.Regressor(flash=flash, **options).fit(X, y, validation=held_out) for flash in ("3k", None))
    errors = [np.sqrt(np.mean((each.predict(held_out[0]) - held_out[1]) ** 2)) for each in (small, default)]
    distance = np.sqrt(np.mean((small.predict(X) - default.predict(X)) ** 2))
    assert small.budget_.error_ratio == pytest.approx(max(errors[0], np.hypot(errors[1], distance)) / errors[1])
    assert errors[0] < 1.1 * errors[1]
    assert 2500 < small.budget_.needed <= 3000
    low, high = small.predict_interval(held_out[0])
    assert 0.85 < np.mean((low <= held_out[1]) & (held_out[1] <= high)) < 0.95
    small.save(tmp_path / "small.netling")
    loaded = nl.load(tmp_path / "small.netling")
    assert (loaded.budget_, loaded.flash) == (small.budget_, "3k")
    assert np.array_equal(loaded.predict(X), small.predict(X))


def test_the_command_scores_intervals_on_rows_that_did_not_set_them(tmp_path):
    X, y = table(1000, 0)
    X.with_columns(y=y).write_csv(tmp_path / "t.csv")
    command = ["train", str(tmp_path / "t.csv"), "-t", "y", "--flash", "2k", "--epochs", "4", "--json"]
    found = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)["interval"]
    assert found["coverage"] == 0.9
    assert 0.8 < found["covered"] < 1


def test_the_command_drops_idle_columns_of_a_wide_table_and_says_the_cost(tmp_path):
    X, y = table(300, 0, noise_columns=40)
    X.with_columns(y=pl.Series(np.where(y > 1.5, "high", "low"))).write_csv(tmp_path / "wide.csv")
    command = ["train", str(tmp_path / "wide.csv"), "-t", "y", "--flash", "2k", "--epochs", "8", "--json"]
    found = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)
    assert found["flash"]["needed"] <= found["flash"]["flash"] == 2000
    assert found["flash"]["rows"] == found["held_out"] == 60
    assert "column_0" in found["inputs"]
    assert list(found["ignored"].values()).count("adds too little for its flash") == 43 - len(found["inputs"]) > 10


def test_a_budget_too_small_names_one_that_will_do():
    X = np.random.default_rng(0).normal(size=(8, 2))
    model = nl.Classifier(flash=1000, epochs=2, random_state=0)
    with pytest.raises(nl.NetlingError, match="fits in 1,000 bytes of flash") as refusal:
        model.fit(X, np.arange(8) % 3)
    enough = int(str(refusal.value).split()[-1].strip(".").replace(",", ""))
    assert model.set_params(flash=enough).fit(X, np.arange(8) % 3).budget_.needed <= enough


def test_a_small_budget_is_not_spent_on_doubles_and_the_export_says_so(tmp_path):
    hours = np.random.default_rng(1).integers(8 * 365 * 24, size=600)
    X = pl.DataFrame({"when": (np.datetime64("2022-01-01T00") + hours).astype("M8[us]")})
    y = np.sin(hours * np.pi / 6) + np.random.default_rng(0).normal(0, 0.3, len(hours))
    model = nl.Regressor(flash=3000, epochs=15, random_state=0).fit(X[100:], y[100:], validation=(X[:100], y[:100]))
    assert model.budget_.error_ratio < 1.15
    assert "Cortex-M4F or a Cortex-M0+, this header may not fit" in str(model.export(tmp_path / "floats.h"))
    assert not model.export(tmp_path / "integers.h", integer=True).notes


def test_dates_that_do_not_matter_take_no_room_for_doubles():
    X, y = table(300, 3)
    X = X.with_columns(day=np.datetime64("1990-01-01") + np.random.default_rng(2).integers(12_000, size=300))
    model = nl.Regressor(flash=10_000, epochs=15, random_state=0).fit(X[60:], y[60:], validation=(X[:60], y[:60]))
    assert 9300 < model.budget_.needed <= 10_000


def test_a_choice_that_does_not_fit_the_final_teacher_is_made_again(monkeypatch):
    real = budgeting._student

    def too_wide(*arguments):
        return real(*arguments)[0], students.Blueprint(2, True, "relu", (1000, 1000))

    monkeypatch.setattr(budgeting, "_student", too_wide)
    (net,) = nl.Regressor(flash=3000, epochs=4, random_state=0).fit(*table(300, 0)).networks_
    assert len(net.sizes) > 2  # and not the last resort, which has no hidden layer


def test_a_copy_of_a_feature_is_worth_nothing_beside_it():
    a, b, c = np.random.default_rng(0).normal(size=(3, 2000))
    slopes = np.broadcast_to([1.0, 1, 1, 0.1], (10, 1, 4))
    ranking = FeatureRanking.of(np.column_stack([a, a, b, c]), slopes, np.array([1.0, 2, 1, 1]))
    assert ranking.order.tolist() == [0, 2, 3, 1]
    assert ranking.worth[:3] == pytest.approx([4, 1, 0.01], rel=0.1)  # the first has taken over its copy's slope


def test_rounding_makes_up_for_its_errors():
    random = np.random.default_rng(0)
    X = (random.normal(size=(500, 3)) @ random.normal(size=(3, 20)) + 1).astype(np.float32)
    net = nl.Network([20, 6, 1], "silu", "linear", seed=0)
    careful, plain = nl.Network.of(rounded(net.state, X, np.int8)), nl.Network([20, 6, 1], "silu", "linear", seed=0)
    for weights in plain.weights:
        weights[:] = weights_of(weight_table(weights, np.int8))
    assert [exact_table(weights).dtype for weights in careful.weights] == [np.int8, np.int8]
    errors = [np.std(each.predict(X) - net.predict(X)) for each in (careful, plain)]
    assert errors[0] < 0.7 * errors[1]


def test_a_student_carries_on_its_teachers_growth(tmp_path):
    days = np.arange(500)
    X = pl.DataFrame({"day": np.datetime64("2022-01-01") + days, "x": np.random.default_rng(0).normal(size=500)})
    y = np.exp(days / 70 + 0.3 * X["x"].to_numpy() + np.random.default_rng(1).normal(0, 0.05, 500))
    model = nl.Regressor(flash=4000, epochs=10, random_state=0).fit(
        X[:400], y[:400], validation=(X[400:420], y[400:420])
    )
    later = model.model_.answer(model.model_.read(X[420:]))[:, 0]
    assert np.abs(np.log(later / y[420:])).mean() < 0.15
    assert model.export(tmp_path / "growth.h", integer=True).sizes.flash <= 4000


def test_training_ends_once_the_student_is_far_closer_than_the_noise(monkeypatch):
    monkeypatch.setattr(students, "LESSONS", (40_000, 40_000))
    random = np.random.default_rng(0)
    X = random.normal(size=(2300, 3))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + random.normal(0, 1, len(X))
    student, teacher = (nl.Regressor(random_state=0, flash=flash).fit(X[:300], y[:300]) for flash in (8000, None))
    assert [len(losses) for losses, _ in student.curves_] == [2]
    errors = [np.sqrt(np.mean((model.model_.answer(X[300:])[:, 0] - y[300:]) ** 2)) for model in (student, teacher)]
    assert errors[0] < 1.01 * errors[1]
