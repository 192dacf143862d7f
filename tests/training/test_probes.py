import numpy as np
import pytest
from scipy.stats import ks_2samp

from netling.training.probes import probes_for


def standardized(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


@pytest.mark.parametrize("seed", range(3))
def test_probes_are_spread_and_correlated_like_the_cases(seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, 300))
    X = standardized(np.column_stack([a, a + b, random.random(300)]))
    points, nearest, _ = probes_for(X, seed)
    assert ks_2samp(points, X).statistic.max() < 0.08
    np.testing.assert_allclose(np.corrcoef(points.T), np.corrcoef(X.T), atol=0.1)
    assert np.array_equal(nearest, np.linalg.norm(points[:, None] - X, axis=2).argmin(axis=1))
    assert (points.max(axis=0) > X.max(axis=0)).all()
    assert points[:, 2].max() < X[:, 2].max() + 0.03  # a uniform input ends sharply


def test_switches_and_levels_keep_their_values():
    random = np.random.default_rng(0)
    X = standardized(np.column_stack([random.random(80), random.integers(2, size=80), random.choice([0, 1, 5], 80)]))
    points = probes_for(X, 0).inputs
    assert [set(column) for column in points.T[1:]] == [set(column) for column in X.T[1:]]


def test_the_space_between_clusters_has_little_weight():
    random = np.random.default_rng(0)
    X = standardized(random.random((100, 2)) + 5 * random.integers(2, size=(100, 1)))
    points, _, weights = probes_for(X, 0)
    assert np.average(np.abs(points).min(axis=1) < 0.6, weights=weights) < 0.03


def test_there_are_none_on_a_grid_or_where_an_input_follows_from_others():
    a, b = np.random.default_rng(0).random((2, 60))
    assert probes_for(standardized(np.column_stack([a, b])), 0) is not None
    for X in (np.column_stack([a, b, 1 - a - b]), np.column_stack([a, b, a * b]), np.mgrid[:6, :6].reshape(2, -1).T):
        assert probes_for(standardized(X), 0) is None
