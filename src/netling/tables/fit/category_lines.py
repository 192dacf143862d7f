"""A straight line along a clock for each category of a few columns, such as each shop's rise in sales."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netling.core.cases import Cases
from netling.equations import Values
from netling.tables.examples import Indices
from netling.tables.fit.groupings import Grouping
from netling.tables.fit.linear import Ridge, weights_of

TINY = 1e-300
OFF_THE_CURVE = 0.002  # the share of the slopes' variance that an amount's curve may miss, beyond noise
ROUNDS, SETTLED = 50, 1e-6  # several columns are fitted in turns, until the changes are this share of the misses


class Fitted(NamedTuple):
    """One column's lines."""

    levels: Values  # (entries, targets): where the clock is 0
    common: Values  # (targets,)
    extras: Values  # (entries, targets): what each entry adds to that slope

    def at(self, entries: Indices, times: Values) -> Values:
        return self.levels[entries] + (self.common + self.extras[entries]) * times


class CategoryLines:
    """Of one column, for cases whose last input is the clock."""

    def __init__(self, cases: Cases, grouping: Grouping) -> None:
        self.grouping = grouping
        entries = self._entries = grouping.entries
        self._count = grouping.count
        weights = weights_of(cases)
        self._weights = (weights / weights.mean())[:, None]
        self.rows = self._sums(np.ones((len(cases), 1)))
        self._middles = self._means(cases.inputs[:, -1:])
        self._times = cases.inputs[:, -1:] - self._middles[entries]
        self._times[np.abs(self._times) < 1e-9] = 0  # rounding must not give a slope to the rows of a single day
        self._reach = self._sums(self._times**2)  # what a slope's evidence grows with

    def _sums(self, columns: Values) -> Values:
        sums = [np.bincount(self._entries, each, self._count) for each in (self._weights * columns).T]
        return np.reshape(sums, (-1, self._count)).T

    def _means(self, columns: Values) -> Values:
        """A category without rows gets the mean of all."""
        sums = self._sums(columns)
        return np.where(self.rows > 0, sums / np.maximum(self.rows, TINY), sums.sum(axis=0) / self.rows.sum())

    def _slopes(self, columns: Values) -> Values:
        return self._sums(columns * self._times) / np.maximum(self._reach, TINY)

    def off_the_levels(self, columns: Values) -> Values:
        return columns - self._means(columns)[self._entries]

    def off_the_lines(self, columns: Values) -> Values:
        return self.off_the_levels(columns) - self._slopes(columns)[self._entries] * self._times

    def share_within(self, columns: Values) -> Values:
        """Of each column's variance, the share that is left within the entries, corrected for their number."""
        around_all = columns - np.mean(self._weights * columns, axis=0)
        within, total = (np.sum(self._weights * each**2, axis=0) for each in (self.off_the_levels(columns), around_all))
        spare_share = max(len(columns) - int(np.count_nonzero(self.rows)), 1) / len(columns)
        return (within + TINY) / spare_share / (total + TINY)

    def levels_of(self, amounts: Values) -> Values:
        """Each entry's mean, as far as its rows can tell that from noise."""
        within = np.minimum(self.share_within(amounts), 1)
        evidence = self.rows * (1 - within)
        levels = self._means(amounts) * evidence / np.maximum(evidence + within, TINY)
        levels[0] = 0
        return levels

    def _scatter(self, amounts: Values) -> tuple[Values, Values, Values, Values]:
        """The common slope, each entry's difference from it, and the squares around the lines: in all, and a row."""
        slopes = self._slopes(amounts)
        common = np.sum(self._reach * slopes, axis=0) / max(self._reach.sum(), TINY)
        left = np.sum(self._weights * self.off_the_lines(amounts) ** 2, axis=0)
        spare_rows = len(amounts) - np.count_nonzero(self.rows) - np.count_nonzero(self._reach)
        return common, slopes - common, left, left / spare_rows if spare_rows > 0 else np.full(len(left), np.inf)

    def _on_a_curve(self, differences: Values, grouping: Grouping) -> Values:
        basis, root = grouping.basis(), np.sqrt(self._reach)
        return basis @ np.linalg.lstsq(root * basis, root * differences, rcond=1e-6)[0]

    def slopes_of(self, amounts: Values) -> tuple[Values, Values, Values]:
        """For each column: the common slope, what each entry adds to it, and the share of the variance that explains.

        An entry keeps only as much of its difference as its rows can tell from noise.
        """
        common, differences, left, noise = self._scatter(amounts)
        reach = self._reach
        explained = np.maximum(np.sum(reach * differences**2, axis=0) - max(np.count_nonzero(reach), 1) * noise, 0)
        if self.grouping.knots is None:
            evidence = reach * explained / max(reach.sum(), TINY)
            extras = differences * evidence / np.maximum(evidence + noise, TINY)
        else:
            extras = self._on_a_curve(differences, self.grouping)
        extras[0] = 0
        return common, extras, explained / np.maximum(explained + left, TINY)

    def read_as(self, amounts: Values) -> Grouping:
        """As an amount, if the slopes lie on a simple curve along the numbers. Those of labels jump about."""
        _, differences, _, noise = self._scatter(amounts)
        reach, differences = self._reach[1:], differences * (np.arange(self._count) > 0)[:, None]
        count = np.count_nonzero(reach)
        allowed = (count + 3 * np.sqrt(2 * count)) * noise + OFF_THE_CURVE * (reach.T @ differences[1:] ** 2)[0]
        for grouping in self.grouping.as_amounts():
            if np.all(reach.T @ (differences - self._on_a_curve(differences, grouping))[1:] ** 2 <= allowed):
                return grouping
        return self.grouping

    def fit(self, amounts: Values, sloped: bool) -> Fitted:
        common, extras, _ = self.slopes_of(amounts)
        return Fitted(self._means(amounts) - (common + sloped * extras) * self._middles, common, sloped * extras)


class SummedLines:
    """The lines of several columns add up, beside the other inputs."""

    def __init__(self, cases: Cases, groupings: Sequence[Grouping]) -> None:
        self._cases = cases
        self.columns = [CategoryLines(cases, grouping) for grouping in groupings]
        # The others' weights come from what the first column's lines leave (Frisch and Waugh's theorem).
        self._ridge = Ridge(Cases(self.columns[0].off_the_lines(cases.inputs[:, :-1]), cases.targets, cases.weights))

    def solve(self, sloped: int, decay: float) -> tuple[Values, list[Fitted]]:
        """The other inputs' weights, and each column's lines. Only the first `sloped` columns get extra slopes."""
        cases = self._cases
        others, times = cases.inputs[:, :-1], cases.inputs[:, -1:]
        parts = np.zeros((len(self.columns), *cases.targets.shape))  # what each column's lines give each row
        for _ in range(ROUNDS if len(self.columns) > 1 else 1):
            before = parts.sum(axis=0)
            left = self.columns[0].off_the_lines(cases.targets - parts[1:].sum(axis=0))
            self._ridge.aim_at(Cases(others, left, cases.weights))
            weights = self._ridge.weights(decay)
            misses = cases.targets - others @ weights - before
            fitted = []
            for at, column in enumerate(self.columns):
                misses += parts[at]
                fitted.append(column.fit(misses, at < sloped))
                parts[at] = fitted[at].at(column.grouping.entries, times)
                misses -= parts[at]
            if np.all(np.sum((parts.sum(axis=0) - before) ** 2, axis=0) <= SETTLED * np.sum(misses**2, axis=0)):
                break
        return weights, fitted
