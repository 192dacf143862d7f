"""exp, tanh, log, sin, cos, powers and sign for vectors, to about one part in a million."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import overload

from netling.engine.simd.primitives import INLINE
from netling.engine.simd.registers import ELEMENTARY
from netling.engine.simd.vectors import Vector, VectorType, lane_by_lane

LN2 = math.log(2)
# A least-squares fit of exp r − 1 − r by r² … r⁵, for |r| ≤ ln 2 / 2.
C2, C3, C4, C5 = 0.499993759, 0.166667946, 0.0418753684, 0.0083414746
# The fit of tanh x / x with the least greatest relative error, 1.5e-7, for |x| ≤ 8.
P0, P1, P2, P3 = 4043332.51, 522816.911, 11951.2794, 46.3973622
Q1, Q2, Q3 = 1870591.21, 96375.8636, 967.625182
ROUNDER = 1.5 * 2**23 + 127  # adding this rounds a float32 to a whole n, and leaves n + 127 in its lowest bits
PI_PARTS = (3.140625, 0.0009675025939941406, 1.509958025280866e-07)  # the first two have few bits, so multiply exactly


def _power_of_2(rounded: Vector) -> Vector:
    """2ⁿ, from n + ROUNDER."""
    return (rounded.view(np.uint32) << 23).view(np.float32)


def _exp(x: Vector) -> Vector:
    """exp x = 2ⁿ exp r, where r = x − n ln 2 is small."""
    x = np.minimum(np.maximum(x, -88.0), 89.0)  # where 2ⁿ becomes 0 and infinity
    rounded = x * (1 / LN2) + ROUNDER
    r = x - (rounded - ROUNDER) * LN2
    return _power_of_2(rounded) * (1 + r * (1 + r * (C2 + r * (C3 + r * (C4 + r * C5)))))


def _tanh(x: Vector) -> Vector:
    """A ratio of polynomials has a third fewer steps than a way through exp. Beyond 8 it passes 1, and is cut off."""
    square = np.minimum(x * x, 64.0)
    above = P0 + square * (P1 + square * (P2 + square * P3))
    below = P0 + square * (Q1 + square * (Q2 + square * (Q3 + square)))
    return np.minimum(np.maximum(x * above / below, -1.0), 1.0)


def _log_of_positive(x: Vector) -> Vector:
    """log x = n ln 2 + 2 atanh s, with n chosen to make s small."""
    exponent = ((x * math.sqrt(2)).view(np.uint32) >> 23).astype(np.float32)
    n = np.minimum(exponent - 127, 126)
    rest = x * _power_of_2(ROUNDER - n)
    s = (rest - 1) / (rest + 1)
    square = s * s
    return n * LN2 + s * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7 + square * (2 / 9)))))


def _with_ends(x: Vector, log: Vector) -> Vector:
    """A logarithm of x, with NumPy's answers at 0, below it and at infinity."""
    return np.where(x > 0, np.where(x < math.inf, log, x), np.where(x == 0, -math.inf, math.nan))


def _log1p(x: Vector) -> Vector:
    whole = 1 + x
    return _with_ends(whole, _log_of_positive(whole) + (x - (whole - 1)) / whole)  # with what adding 1 rounds away


def _wave(x: Vector, lead: float) -> Vector:
    """sin(x + lead π) = ±sin r, where r = x − (n − lead) π lies within ±π/2. Taylor's series gives that."""
    n = np.floor(x * (1 / math.pi) + (lead + 0.5))
    r = x
    for part in PI_PARTS:
        r = r - (n - lead) * part
    r = np.minimum(np.maximum(r, -1.7), 1.7)  # so far out that float32 has lost the phase, it is at least bounded
    square = r * r
    series = 1 / math.factorial(11)
    for power in (9, 7, 5, 3, 1):
        series = 1 / math.factorial(power) - square * series
    return r * series * (1 - 4 * (0.5 * n - np.floor(0.5 * n)))


_FUNCTIONS: dict[Any, Callable[[Vector], Vector]] = {
    np.exp: _exp,
    np.tanh: _tanh,
    np.log: lambda x: _with_ends(x, _log_of_positive(x)),
    np.log1p: _log1p,
    np.sin: lambda x: _wave(x, 0),
    np.cos: lambda x: _wave(x, 0.5),
    np.sign: lambda x: np.where(x > 0, 1, np.where(x < 0, -1, x)),
}
ELEMENTARY.update(_FUNCTIONS)
for _function in _FUNCTIONS:
    # The logarithms in the equations are of sums above 0, and need not pay for the ends.
    lane_by_lane(_function, 1, _log_of_positive if _function is np.log else _function)


@overload(operator.pow, jit_options=INLINE, strict=False)  # type: ignore[untyped-decorator]
def _whole_power(x: Any, n: Any) -> Any:
    def power(x: Vector, n: int) -> Vector:
        product: Vector = 1.0
        for _ in range(abs(n)):
            product = product * x
        return product if n >= 0 else 1 / product

    return power if isinstance(x, VectorType) and isinstance(n, types.Integer) else None
