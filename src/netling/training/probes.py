"""Made-up points that are like a task's cases but lie between and just beyond them. They have no targets."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64

PROBES, FEWEST_PROBES = 2000, 200
FEWEST_ROWS, MOST_ROWS = 8, 2000  # fewer show no distribution, and more leave gaps that so many probes would miss
MOST_INPUTS = 32
FLAT = 3.8  # the range, in standard deviations, up to which an input is taken to end sharply. A uniform one has 3.5.
TAIL = 0.6  # of its outer slope, with which any other input's quantiles go on beyond the cases
FARTHEST = 2  # from a case, in units of the loneliest case's distance from its neighbour
LONELY = 2  # the most weight of the probes beyond that distance, as a factor on what is due
REPEATS = 4  # of each value on average, for an input to have levels
MOST_LEVERAGE = 10  # where no case has more than 1


class Probes(NamedTuple):
    inputs: Array64
    nearest: NDArray[np.intp]  # each one's case
    weights: Array64


def probes_for(X: Array64, seed: int) -> Probes | None:
    """For standardized inputs. None where no such points can be made, as on a full grid or a curve."""
    rows, inputs = X.shape
    varied = [column for column in range(inputs) if len(np.unique(X[:, column])) > 2]
    if not (varied and FEWEST_ROWS <= rows <= MOST_ROWS and inputs <= MOST_INPUTS):
        return None
    points = X[np.arange(PROBES) % rows]  # nothing lies between a switch's two values, so those stay a case's own
    points[:, varied] = _drawn_like(X[:, varied], np.random.default_rng(seed))
    for column in varied:
        points[:, column] = _on_levels(points[:, column], X[:, column])
    among_cases = _squared_distances(X, X)
    np.fill_diagonal(among_cases, np.inf)
    loneliest = among_cases.min(axis=1).max()
    to_cases = _squared_distances(points, X)
    nearest, distances = to_cases.argmin(axis=1), to_cases.min(axis=1)
    is_new = (points != X[nearest]).any(axis=1)
    kept = is_new & (distances <= FARTHEST**2 * loneliest) & _keep_relations(points, X)
    if kept.sum() < FEWEST_PROBES:
        return None
    # One new case in rows + 1 is lonelier than all the given ones. Many more such probes lie in a hole or outside.
    lonely = distances[kept] > loneliest
    allowed = LONELY * len(lonely) / (rows + 1)
    return Probes(points[kept], nearest[kept], np.where(lonely, allowed / max(lonely.sum(), allowed), 1))


def _on_levels(values: Array64, given: Array64) -> Array64:
    """Where the given values are a few levels that repeat, as a count's are, each becomes the nearest of those."""
    levels = np.unique(given)
    if REPEATS * len(levels) > len(given):
        return values
    return np.asarray(levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, values)])


def _drawn_like(X: Array64, random: np.random.Generator) -> Array64:
    """From a Gaussian copula with smoothed marginals, as a Latin hypercube so that no narrow gap is passed over."""
    rows, inputs = X.shape
    shares = np.arange(1, rows + 1) / (rows + 1)
    wanted = (np.arange(PROBES) + 0.5) / PROBES
    scores, wanted_scores = _normal_scores(shares), _normal_scores(wanted)
    ordered = np.sort(X, axis=0)
    # Equal values get the same score.
    scored = np.column_stack([np.interp(X[:, column], ordered[:, column], scores) for column in range(inputs)])
    correlation = np.atleast_2d(np.corrcoef(scored.T))
    order = random.multivariate_normal(np.zeros(inputs), correlation, PROBES, method="eigh").argsort(axis=0)
    # With a knot at every case, a wide gap would get no more points than a narrow one.
    knots = np.linspace(0, rows - 1, int(math.sqrt(rows) / 2) + 2).round().astype(int)
    points = np.empty((PROBES, inputs))
    for column, values in enumerate(ordered.T):
        if np.ptp(values) <= FLAT * values.std():
            quantiles = _extended(wanted, shares[knots], values[knots], 1)
        else:
            quantiles = _extended(wanted_scores, scores[knots], values[knots], TAIL)
        points[order[:, column], column] = quantiles
    return points


def _normal_scores(shares: Array64) -> Array64:
    return np.array(list(map(NormalDist().inv_cdf, shares.tolist())))


def _extended(at: Array64, knots: Array64, values: Array64, share: float) -> Array64:
    """The line through the knots, which goes on at both ends with this share of its slope there."""
    slopes = np.diff(values) / np.diff(knots)
    beyond = slopes[0] * np.minimum(at - knots[0], 0) + slopes[-1] * np.maximum(at - knots[-1], 0)
    return np.asarray(np.interp(at, knots, values) + share * beyond)


def _squared_distances(points: Array64, X: Array64) -> Array64:
    squares = points @ (-2 * X.T)
    squares += np.square(X).sum(axis=1)
    squares += np.square(points).sum(axis=1)[:, None]
    return squares


def _keep_relations(points: Array64, X: Array64) -> NDArray[np.bool_]:
    """Which points obey the equations of degree 2, or with few rows of degree 1, that hold for all the cases.

    Shares that sum to 1 are such an equation, and so is an input that is the product of two others. A point that
    breaks one has a huge leverage among the polynomials of that degree.
    """
    rows, inputs = X.shape
    first, second = np.triu_indices(inputs + 1)
    if 2 * len(first) > rows:
        first, second = first[: inputs + 1], second[: inputs + 1]
    if 2 * len(first) > rows:
        return np.ones(len(points), bool)

    def terms(of: Array64) -> Array64:
        padded = np.column_stack([np.ones(len(of)), of])
        return np.asarray(padded[:, first] * padded[:, second])

    _, sizes, directions = np.linalg.svd(terms(X), full_matrices=False)
    leverages = np.square(terms(points) @ directions.T / np.maximum(sizes, 1e-9 * sizes[0])).sum(axis=1)
    return np.asarray(leverages <= MOST_LEVERAGE)
