"""Any function of one whole number, as cubic pieces that need only 16-bit products.

Within a piece, t runs from 0 to below 2 ** 15. With u = t / 2 ** 15, the value is

    base + t (c1 + u (c2 + u c3)) / 2 ** narrow

Each piece is as long as the tolerance allows, so kinks and jumps come to lie between two pieces.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64

Integers = NDArray[np.int64]

PIECE = np.dtype(
    [("start", "i4"), ("base", "i4"), ("c1", "i2"), ("c2", "i2"), ("c3", "i2"), ("widen", "u1"), ("narrow", "u1")]
)
MOST_PIECES = 2000  # 32 KB, the most that an array may have on AVR
_SHARES = (1 - np.cos(np.linspace(0, np.pi, 25))) / 2  # Chebyshev's points: a fit there is nearly the best one
_POWERS = np.arange(4)
_FIT = np.linalg.pinv(np.vander(_SHARES, 4, increasing=True))


class TooManyPiecesError(Exception):
    """The function turns too often."""


def along_curve(pieces: NDArray[Any], x: Integers, first: Integers, count: Integers) -> Integers:
    """Each column of x through its own run of the pieces."""
    y = np.empty_like(x)
    first, count = np.broadcast_to(first[0], x.shape[1]), np.broadcast_to(count[0], x.shape[1])
    for start in np.unique(first):
        columns = first == start
        own = pieces[start : start + count[columns][0]]
        y[:, columns] = _values(own[np.searchsorted(own["start"], x[:, columns], "right") - 1], x[:, columns])
    return y


def _values(piece: Any, x: Integers) -> Integers:
    t = ((x - piece["start"]) << piece["widen"]) >> 17
    slope = piece["c1"] + (t * (piece["c2"] + (t * piece["c3"] >> 15)) >> 15)
    return np.asarray(piece["base"] + (t * slope >> piece["narrow"]))


def bounds(pieces: NDArray[Any], high: int) -> tuple[int, int]:
    """The least and the greatest value up to x = high, by trying every t of every piece."""
    extremes = []
    for piece, end in zip(pieces, [*pieces["start"][1:], high + 1], strict=True):
        y = _values(piece, np.arange(int(piece["start"]), int(end), 1 << max(17 - int(piece["widen"]), 0)))
        extremes += [int(y.min()), int(y.max())]
    return min(extremes), max(extremes)


class CurveFitter:
    """`function` gives the wanted values at some x, and `tolerance` how far off each may be, given x and them."""

    def __init__(
        self, function: Callable[[Any], Array64], tolerance: Callable[[Integers, Array64], Array64], grid: Integers
    ) -> None:
        """`grid` rises from the least x to the greatest, and is dense enough to meet every bump of the function."""
        self._function = function
        self._tolerance = tolerance
        self._grid = grid
        self._on_grid = function(grid)

    def fit(self) -> NDArray[Any]:
        pieces: list[NDArray[Any]] = []
        start, high = int(self._grid[0]), int(self._grid[-1])
        while start <= high:
            if len(pieces) == MOST_PIECES:
                raise TooManyPiecesError
            piece, length = self._longest(start, high - start + 1)
            pieces.append(piece)
            start += length
        return np.array(pieces, PIECE)

    def _longest(self, start: int, most: int) -> tuple[Any, int]:
        """By bisection: roughly where the error creeps up, and to the last step where it leaps."""
        piece, miss = self._piece(start, most)
        if miss <= 1:
            return piece, most
        good, bad = 1, most
        best = None
        while bad - good > 1 and (bad > 1.05 * good or miss > 2):
            length = min(max(int(math.sqrt(good * float(bad))), good + 1), bad - 1)
            piece, found = self._piece(start, length)
            if found <= 1:
                best, good = piece, length
            else:
                bad, miss = length, found
        return self._piece(start, good)[0] if best is None else best, good

    def _piece(self, start: int, length: int) -> tuple[Any, float]:
        """The piece, and its worst error in tolerances."""
        points = start + _SHARES * (length - 1)
        x = np.rint(points).astype(np.int64)
        at_points, y = self._function(np.array([points, x]))
        widen = 32 - max((length - 1).bit_length(), 1)
        last = max(length - 1, 1) * 2.0 ** (widen - 32)  # u at the end
        base, *rises = _FIT @ at_points / last**_POWERS
        # With the coefficients' sizes adding up to less than 2 ** 15, no product passes 2 ** 30.
        narrow = min(int(np.floor(np.log2((2**15 - 2) * 2**15 / max(np.abs(rises).sum(), 1e-9)))), 30)
        if narrow < 0:
            return None, np.inf
        piece = np.array((start, round(base), *np.rint(np.ldexp(rises, narrow - 15)), widen, narrow), PIECE)
        inside = slice(*self._grid.searchsorted([start, start + length]))
        x, y = np.concatenate([x, self._grid[inside]]), np.concatenate([y, self._on_grid[inside]])
        return piece, float((np.abs(_values(piece, x) - y) / self._tolerance(x, y)).max())
