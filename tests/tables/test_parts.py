"""The pieces of the recipe, each against an independent implementation."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn import metrics
from sklearn.tree import DecisionTreeRegressor

from netling.tables import scoring
from netling.tables.examples import Examples
from netling.tables.features.encoding import even_bins, threshold_bins
from netling.tables.fit import blending
from netling.tables.fit.splitting import NEVER, assign_folds
from netling.tables.fit.streaming import Moments
from netling.tables.fit.targets import Targets


def examples_of(y, classes=(), **options):
    return Examples.of(pl.DataFrame({"x": range(len(y))}), y, ["y"], classes, **options)


def test_thresholds_are_those_of_a_decision_tree():
    random = np.random.default_rng(0)
    x = random.uniform(size=2000).astype(np.float32)
    y = (3 * (x > 0.2) - 2 * (x > 0.5) + (x > 0.9) + random.normal(0, 0.1, 2000))[:, None]
    tree = DecisionTreeRegressor(max_leaf_nodes=4).fit(x[:, None], y).tree_
    assert sorted(map(np.mean, threshold_bins(x, y, 16))) == pytest.approx(sorted(tree.threshold[tree.feature == 0]))
    assert threshold_bins(x, random.normal(size=(2000, 1)), 16) == []


def test_a_common_value_does_not_eat_the_bins():
    assert len(even_bins(np.concatenate([np.zeros(9000), np.arange(1000)]), 10)) >= 8  # plain quantiles give 1


@given(st.lists(st.integers(0, 4), min_size=10, max_size=80), st.integers(1, 30), st.integers(0, 9))
def test_folds_keep_groups_together_and_never_take_a_classs_only_group(labels, groups, seed):
    labels, groups = np.array(labels), np.random.default_rng(seed).integers(groups, size=len(labels))
    fold = assign_folds(examples_of(labels, range(5), groups=groups), 5, seed)
    assert all(len(set(fold[groups == group])) == 1 for group in groups)
    assert all((fold[labels == label] == NEVER).all() for label in labels if len(set(groups[labels == label])) == 1)


@given(st.lists(st.integers(0, 6), min_size=10, max_size=80), st.integers(0, 9))
def test_every_fold_leaves_every_class_to_train_on(labels, seed):
    labels = np.array(labels)
    fold = assign_folds(examples_of(labels, range(7)), 5, seed)
    assert all(set(labels[fold != number]) == set(labels) for number in range(5))


def test_the_blend_is_the_best_mixture(monkeypatch):
    monkeypatch.setattr(blending, "CAUTION", 0)
    shared, *own = np.random.default_rng(0).normal(size=(4, 500, 2))
    misses = [shared + own[0], shared + 2 * own[1], 3 * shared + own[2]]
    adding_up = {"type": "eq", "fun": lambda shares: shares.sum() - 1}
    best = minimize(
        lambda s: np.mean(np.tensordot(s, misses, 1) ** 2), [0.3] * 3, bounds=[(0, 1)] * 3, constraints=adding_up
    )
    assert blending.least_squares_shares(misses) == pytest.approx(best.x, abs=0.002)


def test_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    labels, answers = random.integers(3, size=200), random.dirichlet([1, 1, 1], 200)
    examples = examples_of(labels, range(3))
    [found] = scoring.score(Targets.of(examples).model((), ()), examples, answers)
    guess = answers.argmax(axis=1)
    expected = [
        metrics.accuracy_score(labels, guess),
        metrics.balanced_accuracy_score(labels, guess),
        metrics.log_loss(labels, answers),
    ]
    assert list(found.model.values()) == pytest.approx(expected)
    assert found.baseline["accuracy"] == np.bincount(labels).max() / 200

    weights = random.uniform(size=200)
    examples = examples_of(answers[:, 0], weights=weights)
    [found] = scoring.score(Targets.of(examples).model((), ()), examples, answers[:, 1:2])
    measures = (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    assert list(found.model.values()) == pytest.approx([f(*answers.T[:2], sample_weight=weights) for f in measures])


def test_running_moments_equal_those_of_all_rows():
    rows, moments = np.random.default_rng(0).normal(1e6, 3, size=(100, 2)), Moments()
    rows[:30, 1] = np.nan
    for part in np.split(rows, [1, 7, 50]):
        moments = moments.add(part, None)
    np.testing.assert_allclose(moments.scales(), [np.nanmean(rows, axis=0), np.nanstd(rows, axis=0)])
