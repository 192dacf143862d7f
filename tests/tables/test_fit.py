"""Fitting: what a net may know of its held-out rows, and what `partial_fit` takes in."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import r2_score

import netling as nl
from netling.core import threads
from netling.engine.compiled import predicting
from netling.tables import scoring
from netling.tables.features.target_encoding import TargetEncoder


def shops(numbers):
    return pl.DataFrame({"shop": [f"shop {number}" for number in numbers]})


def held_out_loss(model):
    return np.mean([held_out.min() for _, held_out in model.curves_])


@pytest.mark.parametrize("groups_a_category", [1, 2])
def test_target_means_do_not_leak_across_groups(groups_a_category):
    """Each group has an amount of pure noise, so nothing beats the mean, whose loss is half the variance."""
    random = np.random.default_rng(7)
    groups = random.integers(200 * groups_a_category, size=3000)
    y = random.normal(size=groups.max() + 1)[groups]
    model = nl.Regressor(epochs=10, random_state=0).fit(shops(groups // groups_a_category), y, groups=groups)
    assert held_out_loss(model) > 0.45


def test_target_means_do_not_leak_between_copies_of_a_row():
    random = np.random.default_rng(7)
    X = shops(random.integers(300, size=600)).with_columns(x=random.normal(size=600))
    copies = np.repeat(np.arange(600), 4)
    assert held_out_loss(nl.Regressor(epochs=10, random_state=0).fit(X[copies], random.normal(size=600)[copies])) > 0.45


def test_target_means_still_help_where_categories_span_groups():
    random = np.random.default_rng(7)
    shop, effects = random.integers(400, size=6000), random.normal(size=400)
    model = nl.Regressor(epochs=10, random_state=0).fit(shops(shop), effects[shop], groups=np.arange(6000) // 10)
    assert model.score(shops(range(400)), effects) > 0.95


@pytest.mark.parametrize("seed", range(10))
def test_no_row_sees_a_target_that_is_held_out_or_of_its_own_group(seed):
    random = np.random.default_rng(seed)
    values = random.integers(-1, 12, size=(200, 2)).astype(np.float32)
    groups = random.integers(random.integers(3, 200), size=200)
    guides = random.normal(size=(200, 2)).astype(np.float32)
    held, own = groups % 3 == 0, groups == groups[groups % 3 > 0][0]

    def features(changed):
        encoder = TargetEncoder({0: 12, 1: 12}, dict(enumerate(values.T)), guides + 5 * changed[:, None], groups, seed)
        return encoder.features(np.flatnonzero(~held))

    before = features(np.zeros(200))
    assert np.array_equal(features(held), before)
    assert np.array_equal(features(own)[own], before[own])
    assert not np.array_equal(features(own)[held], before[held])


@pytest.mark.parametrize(("categories", "columns"), [(200, 1), (60, 50)])
def test_partial_fit_uses_every_category_of_a_large_first_batch(categories, columns):
    random = np.random.default_rng(7)
    codes, effects = random.integers(categories, size=(3000, columns)), random.normal(size=categories)
    X = pl.DataFrame({f"c{at}": [f"k{code}" for code in column] for at, column in enumerate(codes.T)})
    model = nl.Regressor(random_state=0)
    for _ in range(5):
        model.partial_fit(X, effects[codes[:, 0]])
    assert model.score(X, effects[codes[:, 0]]) > 0.98
    assert sum("=" in name for name in model.model_.interface.features[0]) == categories * columns


def test_partial_fit_keeps_the_same_number_of_categories_whatever_its_first_batch():
    X, y = shops(range(400)), np.arange(400.0)
    at_once = nl.Regressor().partial_fit(X, y)
    by_halves = nl.Regressor().partial_fit(X[:5], y[:5]).partial_fit(X[5:], y[5:])
    assert len(at_once.model_.slots[0].categories) == len(by_halves.model_.slots[0].categories) == 256
    assert at_once.networks_[0].sizes == by_halves.networks_[0].sizes


def test_a_column_that_began_with_gaps_gets_the_range_of_its_values():
    model = nl.Regressor().partial_fit([[np.nan, 1]], [0]).partial_fit([[1000, 2], [1010, np.nan]], [1, 2])
    assert [(slot.low, slot.high) for slot in model.model_.slots] == [(1000, 1010), (1, 2)]


def test_a_validation_set_is_matched_by_name_or_else_by_place():
    X = np.random.default_rng(0).normal(size=(50, 2))
    frame, model = pl.DataFrame(X, ["a", "b"], orient="row"), nl.Regressor(epochs=3, random_state=0)
    pairs = [(X, X), (X, frame), (frame, X), (frame, frame["b", "a"])]
    assert len({held_out_loss(model.fit(one, X[:, 0], validation=(other, X[:, 0]))) for one, other in pairs}) == 1
    with pytest.raises(nl.NetlingError, match="lacks the column 'b'"):
        model.fit(frame, X[:, 0], validation=(frame.drop("b"), X[:, 0]))


def test_a_fit_on_one_thread_predicts_its_held_out_rows_on_one(monkeypatch):
    asked = []
    monkeypatch.setattr(predicting, "cores", lambda: asked.append(1) or threads.cores())
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    nl.Regressor(epochs=1, threads=1).fit(X, X[:, 0])
    assert not asked


@pytest.mark.parametrize("size", [1e-170, 1e140])
def test_r_squared_does_not_depend_on_the_unit(size):
    truth, answers = np.random.default_rng(0).normal(size=(2, 50))
    assert scoring.r_squared(truth * size, answers * size) == pytest.approx(r2_score(truth, answers))
