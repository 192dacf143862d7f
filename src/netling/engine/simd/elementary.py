"""exp, tanh, log, powers and sign for vectors, to about one part in a million."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import overload

from netling.engine.simd.primitives import INLINE, inline
from netling.engine.simd.vectors import Vector, VectorType, exponent_bits, low_bits_as_exponent

LN2 = math.log(2)
# A least-squares fit of exp r − 1 − r by r² … r⁵, for |r| ≤ ln 2 / 2.
C2, C3, C4, C5 = 0.499993759, 0.166667946, 0.0418753684, 0.0083414746
ROUNDER = 1.5 * 2**23 + 127  # adding this rounds a float32 to a whole n, and leaves n + 127 in its lowest bits


def _for_vectors(function: Any) -> Callable[[Callable[[Vector], Vector]], None]:
    def register(body: Callable[[Vector], Vector]) -> None:
        overload(function, jit_options=INLINE, strict=False)(lambda x: body if isinstance(x, VectorType) else None)

    return register


@inline
def _split_exp(x: Vector) -> tuple[Vector, Vector, Vector]:
    """exp x = 2ⁿ (1 + r p), where r = x − n ln 2 is small and p is a polynomial in it."""
    x = np.minimum(np.maximum(x, -88.0), 89.0)  # where 2ⁿ becomes 0 and infinity
    rounded = x * (1 / LN2) + ROUNDER
    r = x - (rounded - ROUNDER) * LN2
    return low_bits_as_exponent(rounded), r, 1 + r * (C2 + r * (C3 + r * (C4 + r * C5)))


@_for_vectors(np.exp)
def _exp(x: Vector) -> Vector:
    power, r, p = _split_exp(x)
    return power * (1 + r * p)


@_for_vectors(np.tanh)
def _tanh(x: Vector) -> Vector:
    power, r, p = _split_exp(2 * np.minimum(x, 20.0))
    grown = power * r * p + (power - 1)  # exp 2x − 1, without cancellation near 0
    return grown / (grown + 2)


@_for_vectors(np.log)
def _log(x: Vector) -> Vector:
    """log x = n ln 2 + 2 atanh s, with n chosen to make s small."""
    n = np.minimum(exponent_bits(x * math.sqrt(2)) - 127, 126)
    rest = x * low_bits_as_exponent(ROUNDER - n)
    s = (rest - 1) / (rest + 1)
    square = s * s
    return n * LN2 + s * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7 + square * (2 / 9)))))


@_for_vectors(np.log1p)
def _log1p(x: Vector) -> Vector:
    return np.log(1 + x) + (x - ((1 + x) - 1)) / (1 + x)  # with the part of x that adding 1 rounds away


@overload(operator.pow, jit_options=INLINE, strict=False)  # type: ignore[untyped-decorator]
def _whole_power(x: Any, n: Any) -> Any:
    def power(x: Vector, n: int) -> Vector:
        product: Vector = 1.0
        for _ in range(abs(n)):
            product = product * x
        return product if n >= 0 else 1 / product

    return power if isinstance(x, VectorType) and isinstance(n, types.Integer) else None


@_for_vectors(np.sign)
def _sign(x: Vector) -> Vector:
    return np.where(x > 0, 1, np.where(x < 0, -1, x))
