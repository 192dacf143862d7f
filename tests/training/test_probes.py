import numpy as np
import pytest
from scipy.stats import ks_2samp

from netling.training.probes import Scope, probes_for


def standardized(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def probes_like(X, seed=0):
    """In the units of X."""
    probes = probes_for(standardized(X), Scope.of(X), seed)
    return probes and probes._replace(inputs=probes.inputs * X.std(axis=0) + X.mean(axis=0))


@pytest.mark.parametrize("seed", range(3))
def test_probes_are_spread_and_correlated_like_the_cases(seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, 300))
    X = standardized(np.column_stack([a, a + b, random.random(300)]))
    points, nearest, *_ = probes_like(X, seed)
    assert ks_2samp(points, X).statistic.max() < 0.08
    np.testing.assert_allclose(np.corrcoef(points.T), np.corrcoef(X.T), atol=0.1)
    assert np.array_equal(nearest, np.linalg.norm(points[:, None] - X, axis=2).argmin(axis=1))
    assert (points.max(axis=0) > X.max(axis=0)).all()
    assert points[:, 2].max() < X[:, 2].max() + 0.03  # a uniform input ends sharply


def test_switches_and_counts_keep_their_values_but_other_levels_do_not():
    random = np.random.default_rng(0)
    X = np.column_stack([random.choice(values, 80) for values in ([3, 7], [1, 2, 3], [0, 1, 5], random.random(999))])
    switch, count, amount, _ = probes_like(X).inputs.round(9).T
    assert (set(switch), set(count)) == ({3, 7}, {1, 2, 3})
    assert np.histogram(amount, 10, (0, 5))[0].min() > 20


def test_a_grid_is_filled_evenly_even_if_its_levels_are_whole_numbers():
    points, _, weights, _ = probes_like(np.mgrid[:5, :6].reshape(2, -1).T.astype(float))
    assert ks_2samp(points, np.random.default_rng(0).uniform(0, [4, 5], (5000, 2))).statistic.max() < 0.08
    assert weights.min() == 1


def test_a_long_tail_keeps_the_probes_within_the_range():
    X = np.random.default_rng(0).lognormal(size=(100, 2))
    np.testing.assert_allclose(probes_like(X).inputs.max(axis=0), X.max(axis=0))


def test_of_many_cases_each_probe_still_has_a_near_one():
    X = np.random.default_rng(0).random((5000, 2))
    points, nearest, *_ = probes_like(X)
    assert np.linalg.norm(points - X[nearest], axis=1).max() < 0.06


def test_the_space_between_clusters_has_little_weight():
    random = np.random.default_rng(0)
    X = standardized(random.random((100, 2)) + 5 * random.integers(2, size=(100, 1)))
    points, _, weights, _ = probes_like(X)
    assert np.average(np.abs(points).min(axis=1) < 0.6, weights=weights) < 0.03


@pytest.mark.parametrize("follows", [lambda a, b: 1 - a - b, np.multiply, np.hypot])
@pytest.mark.parametrize("on_grid", [False, True])
def test_an_input_that_follows_from_others_does_so_in_the_probes(follows, on_grid):
    a, b = np.mgrid[0:1:7j, 0:1:7j].reshape(2, -1) if on_grid else np.random.default_rng(0).random((2, 60))
    points = probes_like(np.column_stack([a, b, follows(a, b)])).inputs
    assert len(points) > 1000
    np.testing.assert_allclose(points[:, 2] ** 2, follows(*points.T[:2]) ** 2, atol=1e-3)


def test_probes_follow_a_curve_that_is_no_polynomial():
    x = np.linspace(0, 1, 100)
    points = probes_like(np.column_stack([x, np.sin(12 * x)])).inputs
    assert len(np.unique(points[:, 0])) > 1000
    np.testing.assert_allclose(points[:, 1], np.sin(12 * points[:, 0]), atol=0.05)


def test_levels_that_were_measured_are_levels_too():
    X = np.mgrid[:4, :4].reshape(2, -1).T + np.random.default_rng(0).normal(0, 0.01, (16, 2))
    points, _, weights, _ = probes_like(X)
    assert np.average(np.abs(points[:, 0] - points[:, 0].round()) > 0.25, weights=weights) > 0.4


def test_there_are_none_where_each_case_has_a_near_twin():
    random = np.random.default_rng(0)
    assert probes_like(np.repeat(random.random((30, 3)), 2, axis=0) + random.normal(0, 1e-4, (60, 3))) is None
