"""Made-up points that are like a task's cases but lie between and just beyond them. They have no targets."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.scaling import spread_of

PROBES, MOST_PROBES, FEWEST_PROBES = 2000, 8000, 200
PER_CASE = 4  # probes, so that some fall in the narrow gap where a net takes a jump
MOST_ROWS = 2000  # for distances and relations. Of more, a sample serves.
FLAT = 3.8  # the range, in standard deviations, up to which an input is taken to end sharply. A uniform one has 3.5.
TAIL = 0.8  # of its outer slope, with which any other input's quantiles go on beyond the cases
SKEWNESS, KURTOSIS = 1, 5  # beyond either, an input has a long tail. A normal one has 0 and 3.
FARTHEST = 3  # from a case, in units of the loneliest case's distance from its neighbour
LONELY = 2  # the most weight of the probes beyond that distance, as a factor on what is due
REPEATS = 3  # of each value on average, for an input to have levels
APART = 5  # measured levels are this many times farther apart than the values of any one are spread
MOST_TERMS = 600  # of a relation among the inputs
EXACT, TIGHT = 1e-3, 0.1  # for a relation: the most root mean square on the cases, of a polynomial of unit length
MOST_LEVERAGE = 10  # where no case has more than 1
STEPS = 5  # of Newton's method, onto the relations
DEPENDENT = 0.05  # the share of points that are moved or too lonely, where an input follows from others
NEIGHBOURS = 3
CURVE_ROWS, IN_LINE = 12, 0.97  # for a curve to show: the fewest cases, and the least cosine between neighbours


class Scope(NamedTuple):
    """What new points are taken to be like."""

    discrete: NDArray[np.bool_]  # for each input, whether it keeps its given values
    between: bool  # whether they lie between the levels of another
    bounded: bool  # whether they stay within each input's range

    @classmethod
    def of(cls, X: Array64) -> Scope:
        """For inputs in the user's units, in which a count shows as consecutive whole numbers.

        Where every input has levels the cases are a design, and levels such as 1, 2, 3 only sample a range.
        Far out in a long tail lies most of the error, and nothing in the cases tells how much.
        """
        X = np.unique(X, axis=0)
        switches = ~_varied(X)
        levelled = np.array([_levels(values) is not None for values in X.T])
        counts = [values[0] >= 0 and values[0] % 1 == 0 and all(np.diff(values) == 1) for values in map(np.unique, X.T)]
        discrete = switches | (levelled & counts & ~(switches | levelled).all())
        amounts = X[:, ~discrete]
        scores = (amounts - amounts.mean(axis=0)) / spread_of(np.asarray(amounts))
        long_tails = (np.abs(np.mean(scores**3, axis=0)) > SKEWNESS) | (np.mean(scores**4, axis=0) > KURTOSIS)
        return cls(discrete, bool((levelled & ~discrete).any()), bool(long_tails.any()))


class Probes(NamedTuple):
    inputs: Array64
    nearest: NDArray[np.intp]  # each one's case
    weights: Array64
    rough: bool  # they stand for scattered cases on a curve or surface, which they meet only roughly


def probes_for(X: Array64, scope: Scope, seed: int) -> Probes | None:
    """For standardized inputs. None where the scope leaves hardly a new point."""
    varied = _varied(X)
    if not varied.any():
        return None
    random = np.random.default_rng(seed)
    sample = np.arange(len(X)) if len(X) <= MOST_ROWS else random.choice(len(X), MOST_ROWS, replace=False)
    cases, movable = X[sample], varied & ~scope.discrete
    own = np.arange(min(max(PROBES, PER_CASE * len(X)), MOST_PROBES)) % len(cases)  # the case that each starts as
    among_cases = _squared_distances(cases, cases)
    np.fill_diagonal(among_cases, np.inf)
    loneliest = among_cases.min(axis=1).max()
    neighbours = np.argpartition(among_cases, range(min(NEIGHBOURS, len(cases))))[:, : min(NEIGHBOURS, len(cases) - 1)]
    found = {
        column: (np.unique if scope.discrete[column] else _levels)(X[:, column]) for column in np.flatnonzero(varied)
    }
    levels = {column: values for column, values in found.items() if values is not None}

    def weighed(points: Array64, on_surface: bool) -> Probes:
        if scope.bounded:
            points = points.clip(X.min(axis=0), X.max(axis=0))
        points, moved = _obeying_relations(points, cases, movable)
        snapped = points.copy()  # the space between two levels is no hole, however wide it is
        for column, values in levels.items():
            snapped[:, column] = _on_levels(points[:, column], values)
        to_cases = _squared_distances(snapped, cases)
        nearest, distances = sample[to_cases.argmin(axis=1)], to_cases.min(axis=1)
        kept = (points != X[nearest]).any(axis=1) & (distances <= FARTHEST**2 * loneliest)
        # One new case in rows + 1 is lonelier than all given ones. Many more such probes lie in a hole or outside.
        lonely = distances[kept] > loneliest
        allowed = LONELY * max(len(lonely), 1) / (len(cases) + 1)
        weights = np.where(lonely, allowed / max(lonely.sum(), allowed), 1)
        on_surface |= max(moved, 1 - float(weights.sum()) / len(own)) > DEPENDENT
        return Probes(points[kept], nearest[kept], weights, on_surface and not scope.between)

    points = cases[own]  # a switch keeps that case's value
    points[:, varied] = _drawn_like(X[:, varied], len(own), random)
    for column, values in levels.items():
        on_levels = _on_levels(points[:, column], values)
        points[:, column] = on_levels if scope.discrete[column] else _between(on_levels, values, random)
    probes = weighed(points, False)
    # Such points miss a curve or a thin surface. The way to a neighbour follows it, unless that is a mere twin.
    scattered = not scope.between and loneliest * len(cases) ** 2 > 1
    if scattered and (len(probes.inputs) < FEWEST_PROBES or _is_curve(cases[:, movable], neighbours)):
        ways = cases[neighbours[own, random.integers(neighbours.shape[1], size=len(own))]] - cases[own]
        probes = weighed(cases[own] + random.uniform(-0.5, 0.5, (len(own), 1)) * ways * movable, True)
    return probes if len(probes.inputs) >= FEWEST_PROBES else None


def _is_curve(X: Array64, neighbours: NDArray[np.intp]) -> bool:
    """Whether the typical case is in line with its two nearest neighbours, as it always is with a single input."""
    if X.shape[1] < 2 or len(X) < CURVE_ROWS:
        return False
    one, other = X[neighbours[:, 0]] - X, X[neighbours[:, 1]] - X
    lengths = np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)
    return bool(np.mean(np.abs((one * other).sum(axis=1)) > IN_LINE * lengths) > 0.5)


def _varied(X: Array64) -> NDArray[np.bool_]:
    return np.array([len(np.unique(values)) > 2 for values in X.T])


def _levels(values: Array64) -> Array64 | None:
    """The few values that repeat, exactly or as a setting does that was measured. None if there are no such."""
    distinct = np.unique(values)
    gaps = np.diff(distinct)
    widest = np.sort(gaps)[::-1][: len(values) // REPEATS]
    for last in np.flatnonzero(widest[1:-1] > APART * widest[2:]) + 1:  # two groups would be mere clusters
        groups = np.split(distinct, np.flatnonzero(gaps >= widest[last]) + 1)
        if min(map(len, groups)) > 1 and APART * max(map(np.ptp, groups)) < widest[last]:
            return np.array([group.mean() for group in groups])
    return distinct if REPEATS * len(distinct) <= len(values) else None


def _on_levels(values: Array64, levels: Array64) -> Array64:
    return np.asarray(levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, values)])


def _between(values: Array64, levels: Array64, random: np.random.Generator) -> Array64:
    """Each value, which is one of the levels, moves anywhere up to halfway to the next."""
    edges = np.concatenate([levels[:1], (levels[:-1] + levels[1:]) / 2, levels[-1:]])
    places = np.searchsorted(levels, values)
    return random.uniform(edges[places], edges[places + 1])


def _drawn_like(X: Array64, count: int, random: np.random.Generator) -> Array64:
    """From a Gaussian copula with smoothed marginals, as a Latin hypercube so that no narrow gap is passed over."""
    rows, inputs = X.shape
    shares = np.arange(1, rows + 1) / (rows + 1)
    wanted = (np.arange(count) + 0.5) / count
    scores, wanted_scores = _normal_scores(shares), _normal_scores(wanted)
    ordered = np.sort(X, axis=0)
    # Equal values get the same score.
    scored = np.column_stack([np.interp(X[:, column], ordered[:, column], scores) for column in range(inputs)])
    correlation = np.atleast_2d(np.corrcoef(scored.T))
    order = random.multivariate_normal(np.zeros(inputs), correlation, count, method="eigh").argsort(axis=0)
    # With a knot at every case, a wide gap would get no more points than a narrow one.
    knots = np.linspace(0, rows - 1, int(math.sqrt(rows) / 2) + 2).round().astype(int)
    points = np.empty((count, inputs))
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


def _obeying_relations(points: Array64, X: Array64, movable: NDArray[np.bool_]) -> tuple[Array64, float]:
    """The points, moved to obey the equations of degree 2, or with few rows of degree 1, that hold for all the cases.

    Shares that sum to 1 are such an equation, and so is an input that is the product of two others. A point that
    breaks one has a huge leverage among the polynomials of that degree. If it still has after moving, it is dropped.
    Also gives the share that broke one at first.
    """
    rows, inputs = X.shape
    first, second = np.triu_indices(inputs + 1)
    if len(first) > min(rows / 2, MOST_TERMS):
        first, second = first[: inputs + 1], second[: inputs + 1]
    if len(first) > min(rows / 2, MOST_TERMS):
        return points, 0

    def terms(of: Array64) -> Array64:
        padded = np.column_stack([np.ones(len(of)), of])
        return np.asarray(padded[:, first] * padded[:, second])

    _, sizes, directions = np.linalg.svd(terms(X), full_matrices=False)
    polynomials = directions.T / np.maximum(sizes, 1e-7 * sizes[0])

    def obey(of: Array64) -> NDArray[np.bool_]:
        return np.asarray(np.square(terms(of) @ polynomials).sum(axis=1) <= MOST_LEVERAGE)

    low, high = points.min(axis=0), points.max(axis=0)
    points, astray = points.copy(), np.flatnonzero(~obey(points))
    share = len(astray) / len(points) if sizes[-1] < TIGHT * math.sqrt(rows) else 0
    for limit in (EXACT, TIGHT):  # together, the loose ones would hold back the steps toward the exact ones
        relations = polynomials[:, sizes < limit * math.sqrt(rows)][:, : 2 * inputs]  # more only repeat each other
        forms = np.zeros((inputs + 1, inputs + 1, relations.shape[1]))
        forms[first, second] = relations
        forms = (forms + forms.transpose(1, 0, 2))[:, 1:][:, movable]  # the slopes, as linear in (1, point)
        for _ in range(STEPS if forms.size else 0):
            moving = points[astray]
            slopes = forms[0] + np.tensordot(moving, forms[1:], 1)  # (points, movable inputs, relations)
            curvature = slopes @ slopes.transpose(0, 2, 1) + np.eye(movable.sum())
            moving[:, movable] -= np.linalg.solve(curvature, slopes @ (terms(moving) @ relations)[..., None])[..., 0]
            points[astray] = moving
            astray = astray[~obey(moving)]
    points = np.delete(points, astray, axis=0)
    return points[((low <= points) & (points <= high)).all(axis=1)], share
