"""Weights as small whole numbers, with a power of two for each unit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

TYPES = (np.int8, np.int16)
MOST_SHIFT = 30


def shifts_for(weights: NDArray[Any], dtype: type) -> NDArray[np.int64]:
    """For each unit, the most doublings after which its weights still round into this type."""
    _, exponents = np.frexp(np.abs(weights).max(axis=0, initial=0).astype(np.float64) / (np.iinfo(dtype).max + 0.5))
    return np.asarray(np.minimum(-exponents, MOST_SHIFT), np.int64)


def weight_table(weights: NDArray[Any], dtype: type) -> NDArray[Any]:
    """(inputs + 1, units): the weights times 2 ** shift, rounded, and below them each unit's shift."""
    shifts = shifts_for(weights, dtype)
    return np.vstack([np.rint(np.ldexp(weights.astype(np.float64), shifts)), shifts]).astype(dtype)


def weights_of(table: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(np.ldexp(table[:-1].astype(np.float64), -table[-1].astype(np.int64)))


def exact_table(weights: NDArray[Any]) -> NDArray[Any] | None:
    """The narrowest such table that loses nothing, if there is one."""
    tables = (weight_table(weights, dtype) for dtype in TYPES)
    return next((table for table in tables if np.array_equal(weights_of(table), weights)), None)


def closest_table(weights: NDArray[Any]) -> NDArray[Any]:
    exact = exact_table(weights)
    return weight_table(weights, TYPES[-1]) if exact is None else exact
