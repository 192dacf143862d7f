"""Summing up many nets, or many rows."""

import math

import numpy as np

from netling.core.architecture import Array64

_Z = 1.959964  # standard deviations that cover 95%


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    middle = (successes + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return (middle - reach if successes else 0.0), (middle + reach if successes < trials else 1.0)


def student_reach(freedom: float) -> float:
    """The standard errors that cover 95% under Student's t: exact to 2 degrees of freedom, then by Fisher's series."""
    if freedom <= 2:
        return math.tan(0.475 * math.pi) if freedom <= 1 else 0.95 * math.sqrt(2 / (1 - 0.95**2))
    first = (_Z**3 + _Z) / 4
    second = (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96
    third = (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384
    return _Z + first / freedom + second / freedom**2 + third / freedom**3


def mid_ranks(values: Array64) -> Array64:
    """The share of the values that are below each, with equal ones counting half. NaN is the highest."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[places] / len(values))


def medians(values: Array64) -> Array64:
    """Of each row's finite values, or NaN if it has none. `np.nanmedian` would warn of those rows."""
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=1)  # NaN comes last
    counts = np.isfinite(ordered).sum(axis=1, keepdims=True)
    return np.asarray(np.take_along_axis(ordered, np.hstack([(counts - 1) // 2, counts // 2]), axis=1).mean(axis=1))
