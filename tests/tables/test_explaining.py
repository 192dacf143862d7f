"""Contributions, importances and sensitivities, against formulas whose terms are known."""

import itertools
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest

import netling as nl
from netling.tables.columns.slots import survey
from netling.tables.shapley import Shapley, background_of


def terms_of(frame):
    return np.column_stack([300 * np.sin(frame["a"]), (frame["b"] - 1000) ** 2 / 50, 200.0 * (frame["kind"] == "u")])


@pytest.fixture(scope="module")
def fitted():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "same": 1.0,
            "a": random.uniform(-3, 3, 600),
            "b": random.uniform(900, 1200, 600),
            "kind": random.choice(list("uvw"), 600),
            "unused": random.normal(size=600),
        }
    )
    y = pd.Series(terms_of(frame).sum(axis=1), name="y")
    return nl.Regressor((32, 32), epochs=200, random_state=0, threads=1).fit(frame, y), frame


def test_contributions_are_the_terms_of_an_additive_formula(fitted):
    model, frame = fitted
    found = model.contributions(frame)
    truth = terms_of(frame) - terms_of(frame).mean(axis=0)
    np.testing.assert_allclose(found.sum(axis=1), model.predict(frame), atol=1e-3)
    assert (np.linalg.norm(found[:, 1:4] - truth, axis=0) < 0.05 * np.linalg.norm(truth, axis=0)).all()
    assert not found[:, 0].any()
    assert found[:, 4].std() < 0.02 * truth.std()
    np.testing.assert_allclose(found[:, -1], terms_of(frame).sum(axis=1).mean(), rtol=0.01)
    np.testing.assert_allclose(model.contributions(frame[7:8]), found[7:8], atol=1e-2)
    shares = truth.var(axis=0) / truth.var(axis=0).sum()
    np.testing.assert_allclose(model.feature_importances_, [0, *shares, 0], atol=0.02)


def test_joint_effects_are_shared_out_about_as_exact_shapley_values_do():
    def answer(rows):
        return (rows[:, 0] * rows[:, 1] + rows[:, 1] * rows[:, 2] * rows[:, 3] + rows[:, 3])[:, None]

    data = pl.DataFrame(np.random.default_rng(0).uniform(0, 2, (2000, 4)))
    background = background_of(survey(data), data)
    rows = data[:20].to_numpy()
    exact = np.zeros((20, 4))
    for known in map(np.array, itertools.product([False, True], repeat=4)):
        worth = np.array([answer(np.where(known, row, background)).mean() for row in rows])
        for place, inside in enumerate(known):
            exact[:, place] += (1 if inside else -1) * worth / (4 * math.comb(3, known.sum() - inside))
    found = Shapley.of(answer, background).contributions(answer, rows, answer(rows), np.zeros(20, int))
    assert np.linalg.norm(found - exact) < 0.15 * np.linalg.norm(exact)


def test_the_background_is_like_the_rows_and_holds_none_of_them():
    size, noise, other = np.random.default_rng(0).normal(size=(3, 1000))
    data = pl.DataFrame({"a": size, "b": np.exp(size + 0.2 * noise), "c": np.where(noise > 1, np.nan, other)})
    background = background_of(survey(data), data)
    assert np.corrcoef(background[:, 0], np.log(background[:, 1]))[0, 1] > 0.9
    assert np.isnan(background[:, 2]).mean() == pytest.approx(np.mean(noise > 1), abs=0.01)
    assert not {tuple(row) for row in background} & set(data.rows())


def test_the_jacobian_is_in_the_users_units(fitted):
    model, frame = fitted
    rows = frame[(frame["a"].abs() < 2.5) & frame["b"].between(930, 1170)]
    slopes = model.jacobian(rows)
    assert slopes.shape == (len(rows), 1, 5)
    truth = np.column_stack([300 * np.cos(rows["a"]), (rows["b"] - 1000) / 25])
    assert (np.linalg.norm(slopes[:, 0, 1:3] - truth, axis=0) < 0.1 * np.linalg.norm(truth, axis=0)).all()
    few = rows[:5]
    nudged = (model.predict(few.assign(b=few["b"] + 0.01)) - model.predict(few.assign(b=few["b"] - 0.01))) / 0.02
    np.testing.assert_allclose(slopes[:5, 0, 2], nudged, rtol=1e-5)
    assert not slopes[:, 0, 0].any()
    assert np.isnan(slopes[:, 0, 3]).all()
    assert np.isnan(model.jacobian(few.assign(a=np.nan))[:, 0, 1]).all()


def test_a_row_is_explained_alike_in_any_form_and_after_saving(fitted, tmp_path):
    model, frame = fitted
    row = {"same": 1.0, "a": 1.5, "b": 1190.0, "kind": "v", "unused": np.nan}
    text = model.explain(row)
    labels, amounts = zip(*(line.rsplit(maxsplit=1) for line in text.splitlines()), strict=True)
    assert labels == ("the average row", "b = 1190", "a = 1.5", "kind = v", "unused is missing", "y")
    assert float(amounts[-1].replace(",", "")) == round(model.predict(pd.DataFrame([row]))[0])
    model.save(tmp_path / "model")
    for same in (pd.Series(row), list(row.values()), pd.DataFrame([row]), pl.DataFrame([row])):
        assert nl.load(tmp_path / "model").explain(same) == text
    drawn = {label.get_text() for label in nl.plots.contributions(model, row).axes[0].get_yticklabels()}
    assert drawn == {*labels[:-1], "this row"}
    with pytest.raises(nl.NetlingError, match="one row"):
        model.explain(frame)
    with pytest.raises(nl.NetlingError, match="targets are 'y'"):
        model.contributions(frame, "z")


@pytest.mark.parametrize("classes", [2, 3])
def test_the_contributions_to_a_class_add_up_to_its_probability(classes):
    X = np.random.default_rng(0).normal(size=(120, 3))
    model = nl.Classifier((4,), epochs=5, random_state=0, threads=1).fit(
        X, np.take(list("abc"), X[:, :classes].argmax(1))
    )
    chances = model.predict_proba(X)
    np.testing.assert_allclose(model.contributions(X, "a").sum(axis=1), chances[:, 0], atol=1e-6)
    by_default = chances[:, 1] if classes == 2 else chances.max(axis=1)
    np.testing.assert_allclose(model.contributions(X).sum(axis=1), by_default, atol=1e-6)


def test_a_model_that_kept_no_background_is_explained_too():
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = nl.Regressor((), random_state=0)
    for _ in range(60):
        model.partial_fit(X, 5 * X[:, 0])
    np.testing.assert_allclose(model.contributions(X).sum(axis=1), model.predict(X), atol=1e-5)
    assert model.feature_importances_[0] > 0.95
