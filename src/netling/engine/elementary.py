"""exp, tanh, log and sign for vectors, to within a few units in float32's last place."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from netling.engine.primitives import INLINE, inline
from netling.engine.vectors import Vector, exponent, two_to, vector

LN2 = math.log(2)
LN2_HIGH = 355 / 512  # so few bits that n × LN2_HIGH is exact
# A least-squares fit of exp r − 1 − r − r²/2 by r³ … r⁶, for |r| ≤ ln 2 / 2.
C3, C4, C5, C6 = 0.166665415, 0.0416667331, 0.00836674169, 0.00139094599
ROUNDER = 1.5 * 2**23  # adding this pushes a float32's fraction out


def _for_vectors(function: Any) -> Callable[[Callable[[Vector], Vector]], None]:
    def register(body: Callable[[Vector], Vector]) -> None:
        overload(function, jit_options=INLINE, strict=False)(lambda x: body if x == vector else None)

    return register


@inline
def _split_exp(x: Vector) -> tuple[Vector, Vector]:
    """exp x = 2ⁿ (1 + p), where p = exp r − 1 comes from a polynomial in the small rest r = x − n ln 2."""
    x = np.minimum(np.maximum(x, -87.0), 88.0)
    n = x * (1 / LN2) + ROUNDER - ROUNDER
    r = x - n * LN2_HIGH - n * (LN2 - LN2_HIGH)
    square = r * r  # pairs of terms make a shorter chain of dependent steps than Horner's rule
    tail = (0.5 + r * C3) + square * ((C4 + r * C5) + square * C6)
    return two_to(n), r + square * tail


@_for_vectors(np.exp)
def _exp(x: Vector) -> Vector:
    power, p = _split_exp(x)
    return power * p + power


@_for_vectors(np.tanh)
def _tanh(x: Vector) -> Vector:
    power, p = _split_exp(2 * np.minimum(x, 20.0))
    grown = power * p + (power - 1)  # exp 2x − 1, without cancellation near 0
    return grown / (grown + 2)


@_for_vectors(np.log)
def _log(x: Vector) -> Vector:
    """log x = n ln 2 + 2 atanh s, with n chosen to make s small."""
    n = exponent(x * math.sqrt(2))
    rest = x * two_to(-n)
    s = (rest - 1) / (rest + 1)
    square = s * s
    return n * LN2 + s * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7 + square * (2 / 9)))))


@_for_vectors(np.sign)
def _sign(x: Vector) -> Vector:
    return np.where(x > 0, 1, np.where(x < 0, -1, x))
