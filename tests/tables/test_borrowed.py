"""Large tables are not copied, and give the very model that a copy would."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import netling as nl
from netling.cli import app
from netling.tables import borrowed
from netling.tables.columns.frames import as_frame


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "^x.*$": np.where(np.arange(300) % 9, random.normal(size=300), np.nan),
            "pixel": random.integers(256, size=300).astype(np.uint8),
            "age": np.where(np.arange(300) % 50, random.integers(20, 60, 300), -999),
            "shop": random.choice(["a", "b", "c"], 300),
            "constant": 1.0,
        }
    )
    X = X.iloc[random.integers(300, size=400)]  # copies of rows must still be found
    return X, X["pixel"].to_numpy() / 100 + (X["shop"] == "a") + random.normal(0, 0.3, 400)


def borrow_always(monkeypatch):
    monkeypatch.setattr(borrowed, "MOST_COPIED", 0)
    monkeypatch.setattr(borrowed, "PIECE_CELLS", 0)
    monkeypatch.setattr(borrowed, "FEWEST_PIECE_ROWS", 70)


@pytest.mark.parametrize("dated", [False, True])
def test_an_estimator_learns_the_same(table, dated, monkeypatch):
    X, y = table
    X = X.assign(date=pd.date_range("2024-01-01", periods=400)) if dated else X

    def answers():
        with pytest.warns(UserWarning, match="-999 lies far outside .* 'age'"):
            model = nl.Regressor(epochs=2, random_state=0).fit(X, y, (np.arange(400) + 2) % 7)
        assert model.ignored_ == {"constant": "constant"}
        return [model.predict(X), *model.predict_interval(X)]

    copied = answers()
    borrow_always(monkeypatch)
    assert np.array_equal(answers(), copied)


def test_the_command_learns_and_reports_the_same(table, tmp_path, monkeypatch):
    X, y = table
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    model, page = tmp_path / "model", tmp_path / "page.html"

    def trained():
        command = ["train", tmp_path / "t.csv", "-t", "y", "--epochs", "2", "-o", model, "--report", page]
        output = CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False).stdout
        return output.partition("Took")[0], model.read_bytes()

    copied = trained()
    borrow_always(monkeypatch)
    assert trained() == copied


def test_a_large_array_is_not_copied(monkeypatch):
    monkeypatch.setattr(borrowed, "MOST_COPIED", 1000)
    X = np.random.default_rng(0).normal(size=(5000, 100))
    tracemalloc.start()
    inputs, _, _ = borrowed.read_in_place(as_frame(X))
    some = borrowed.rows_of(borrowed.without(inputs, ["column_1"]), np.arange(1, 5000))
    assert all(np.array_equal(column, X[1:, at]) for at, column in enumerate(some, 1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert some.width == 99
    assert peak < X.nbytes / 5
