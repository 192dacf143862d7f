"""The linear member and the conjunctions, against scikit-learn and against the trees that they come from."""

import math

import numpy as np
import polars as pl
import pytest
from sklearn import linear_model
from sklearn.tree import DecisionTreeRegressor

import netling as nl
from netling.core.cases import Cases
from netling.engine import tree_grower
from netling.tables.columns.slots import survey
from netling.tables.examples import Examples
from netling.tables.features.blocks import Conjunctions
from netling.tables.features.conditions import BINS
from netling.tables.fit.bags import Bag
from netling.tables.fit.boosting import Forest
from netling.tables.fit.candidates import Turn
from netling.tables.fit.linear import Ridge, _affordable
from netling.tables.fit.precise import Fitter
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.targets import Targets
from netling.tables.fit.training_set import TrainingSet, _one_fold


@pytest.mark.parametrize("shape", [(60, 7), (12, 40)])
def test_ridge_agrees_with_scikit_learn(shape):
    random = np.random.default_rng(0)
    X, y, weights = random.normal(3, 2, shape), random.normal(size=(shape[0], 2)), random.uniform(0.1, 3, shape[0])
    theirs = linear_model.Ridge(0.3 * weights.sum()).fit(X, y, weights)
    np.testing.assert_allclose(Ridge(Cases(X, y, weights)).weights(0.3), theirs.coef_.T, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_splits_as_scikit_learns_does(seed):
    random = np.random.default_rng(seed)
    bins = random.integers(20, size=(2000, 5), dtype=np.uint8)
    y = (np.sin(bins @ random.normal(0, 0.1, (5, 1))) + random.normal(0, 0.1, (2000, 1))).astype(np.float32)
    grower = tree_grower(bins, np.full(5, 20), np.zeros(5, np.int64), outputs=1, depth=3, decay=1e-9)
    tree = grower.grow(y, np.ones_like(y), 0, np.arange(2000), np.arange(5))
    theirs = DecisionTreeRegressor(max_depth=3).fit(bins, y).predict(bins)
    np.testing.assert_allclose(tree.steps[tree.leaves, 0], theirs, atol=1e-5)


def messy(seed, rows=400):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3)).round(2)
    shop = random.zipf(1.2, rows) % 90
    gaps = random.random((rows, 2)) < 0.2
    frame = pl.DataFrame(
        {
            "a": x[:, 0],
            "b": pl.Series(np.where(gaps[:, 0], np.nan, x[:, 1]), nan_to_null=True),
            "count": (2 * x[:, 2]).round(),
            "shop": [None if gap else f"s{each}" for each, gap in zip(shop, gaps[:, 1], strict=True)],
        }
    )
    return frame, (x[:, 0] > 0.3) * np.where(gaps[:, 0], 2, x[:, 1]) + (shop == 2) - gaps[:, 1] + x[:, 2] / 3


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_the_units_answer_as_the_trees_did(seed, classes):
    frame, y = messy(seed)
    labels = np.digitize(y, [0, 1][: classes - 1])
    examples = Examples.of(frame, labels if classes else y, ["y"], range(classes))
    data = TrainingSet(survey(frame), Targets.of(examples), examples, None, seed)
    table, split = data.binned(), data.folds[0]
    forest = Forest(data, table, split, seed, 2, Turn(1, math.inf, lambda share: None))
    units, gains = forest.units(stage=1, most=10_000)
    held_out = data.cases_of([table.block(units.terms)], split.held_out)
    outputs = data.targets.activate(held_out.inputs @ units.weights + units.biases)
    assert np.sum((outputs - held_out.targets) ** 2) == pytest.approx(forest.squares[1], rel=1e-4)
    assert forest.squares[1] < 0.7 * np.sum((held_out.targets - held_out.targets.mean(axis=0)) ** 2)
    assert (np.bincount(table.slots, gains) > 0).all()


@pytest.fixture(scope="module")
def ruled():
    """Three of thirty columns decide, by sharp rules."""
    random = np.random.default_rng(0)
    X = pl.DataFrame(random.uniform(0, 100, (3000, 30)).round()).with_columns(plan=random.choice(list("abc"), 3000))
    y = ((X["column_0"] > 70) & (X["plan"] == "b")) | ((X["column_1"] < 20) & (X["column_0"] < 50))
    return nl.Classifier(random_state=0, epochs=6).fit(X[:800], y[:800]), X[800:], y[800:]


def test_a_few_sharp_rules_among_many_columns_are_found(ruled):
    model, X, y = ruled
    assert model.score(X, y) > 0.99
    names = {name for each in model.model_.interface.features for name in each}
    assert any(set(name.split(" and ")) == {"column_0 > 70.5", "plan = b"} for name in names)


def test_conjunctions_are_saved_and_checked(ruled, tmp_path):
    model, X, _ = ruled
    model.save(tmp_path / "rules")
    assert np.array_equal(nl.load(tmp_path / "rules").predict_proba(X), model.predict_proba(X))
    one = [[0], [0], [1], [0], [0]]
    assert Conjunctions(*one, [0, 0, 0, 0]).fits(1)
    assert not any(Conjunctions(*one, terms).fits(1) for terms in ([0, 0, 0], [0, 0, 0, 1], [0, 0, 0, -1]))


def test_no_more_nets_are_trained_for_a_kind_that_earns_nothing(monkeypatch):
    trained = []
    train = Bag._train
    monkeypatch.setattr(Bag, "_train", lambda *given: trained.append(train(*given)))
    X = np.random.default_rng(0).normal(size=(300, 40))
    model = nl.Regressor(random_state=0, epochs=10).fit(X, X.sum(axis=1))
    assert len(trained) == 4
    assert [net.sizes for net in model.networks_] == [(40, 1)]


@pytest.mark.filterwarnings("ignore:.*outside its training range")
def test_two_columns_that_matter_among_thousands_are_found():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 2000))
    y = 2 * X[:, 0] + (X[:, 1] > 0)
    assert nl.Regressor(random_state=0, epochs=4).fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.7


def test_conditions_on_gaps_are_named_so():
    X = pl.DataFrame({"income": [1.0, 2.0, None, 3.0]})
    slots = survey(X)
    examples = Examples.of(X, [0.0, 0, 1, 0], ["y"])
    table = TrainingSet(slots, Targets.of(examples), examples, None, 0).binned()
    lowest, highest = 0, 2 * (BINS + 2)  # the splits that part the gaps from the rest, in its two columns
    block = table.block(np.repeat([[lowest], [lowest + 1], [highest], [highest + 1]], 4, axis=1))
    assert block.names(slots) == ["income missing", "income not missing", "income not missing", "income missing"]


def test_the_linear_member_takes_fewer_rows_only_where_memory_or_time_are_short():
    rows = np.arange(80_000)
    assert np.array_equal(_affordable(rows, 100, math.inf), rows)
    assert np.array_equal(_affordable(rows[:1200], 50_000, math.inf), rows[:1200])
    wide, hurried, late = (_affordable(rows, 1000, seconds) for seconds in (math.inf, 0.5, -1))
    assert 50 < len(late) < len(hurried) < len(wide) == 20_000
    assert late[-1] > 79_000  # a series is covered to its end


def test_a_large_table_does_not_hold_out_its_one_huge_group():
    rows = np.arange(1000)
    examples = Examples.of(pl.DataFrame({"x": rows}), rows, ["y"], groups=np.maximum(rows // 50, 15))
    assert _one_fold(examples, 100, 0).sum() == 50


@pytest.mark.parametrize(("ratios", "wins"), [([0.8, 1.5, *[0.8] * 4], True), ([0.8, 1.5, 1.4], False), ([1.5], False)])
def test_one_stuck_start_does_not_end_a_trial_that_the_precise_kind_was_winning(ratios, wins, monkeypatch):
    left = list(ratios)
    monkeypatch.setattr(Fitter, "_log_ratio", lambda *given: math.log(left.pop(0)))
    examples = Examples.of(pl.DataFrame({"x": np.arange(500.0)}), np.arange(500), ["y"])
    data = TrainingSet(survey(examples.inputs), Targets.of(examples), examples, None, 0)
    assert Fitter(data, data.straight_blocks(), Recipe(), math.inf).wins_trial(np.ones((500, 1))) == wins
    assert not left
