"""A straight line along a clock for each category of one column, such as each shop's rise in sales."""

import numpy as np

from netling.core.cases import Cases
from netling.equations import Values
from netling.tables.examples import Indices
from netling.tables.fit.linear import Ridge, weights_of

TINY = 1e-300


class CategoryLines:
    """For cases whose last input is the clock. `entries` has each case's category plus 1, or 0 for a gap."""

    def __init__(self, cases: Cases, entries: Indices, count: int) -> None:
        self._cases, self._entries, self._count = cases, entries, count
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

    def _off_the_lines(self, columns: Values) -> Values:
        on_them = self._means(columns)[self._entries] + self._slopes(columns)[self._entries] * self._times
        return columns - on_them

    def slopes_of(self, amounts: Values) -> tuple[Values, Values, Values]:
        """For each column: the common slope, what each entry adds to it, and the share of the variance that explains.

        An entry keeps only as much of its difference as its rows can tell from noise.
        """
        slopes, reach = self._slopes(amounts), self._reach
        total = max(reach.sum(), TINY)
        common = np.sum(reach * slopes, axis=0) / total
        sloped = np.count_nonzero(reach)
        left = np.sum(self._weights * self._off_the_lines(amounts) ** 2, axis=0)
        spare_rows = len(amounts) - np.count_nonzero(self.rows) - sloped
        noise = left / spare_rows if spare_rows > 0 else np.full(len(left), np.inf)
        explained = np.maximum(np.sum(reach * (slopes - common) ** 2, axis=0) - max(sloped, 1) * noise, 0)
        evidence = reach * explained / total
        extras = (slopes - common) * evidence / np.maximum(evidence + noise, TINY)
        extras[0] = 0
        return common, extras, explained / np.maximum(explained + left, TINY)

    def solve(self, decay: float) -> None:
        """Beside the other inputs, whose weights come from what the lines leave (Frisch and Waugh's theorem)."""
        cases = self._cases
        others = cases.inputs[:, :-1]
        ridge = Ridge(Cases(self._off_the_lines(others), self._off_the_lines(cases.targets), cases.weights))
        self._others = ridge.weights(decay)
        rest = cases.targets - others @ self._others
        self._levels = self._means(rest)
        self.common, self.extras, _ = self.slopes_of(rest)

    def answers(self, inputs: Values, entries: Indices) -> Values:
        rise = (self.common + self.extras[entries]) * (inputs[:, -1:] - self._middles[entries])
        return inputs[:, :-1] @ self._others + self._levels[entries] + rise
