"""Summing up many nets."""

import math

import numpy as np

from netling.core.architecture import Array64

_Z = 1.959964  # standard deviations that cover 95%


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    middle = (successes + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return (middle - reach if successes else 0.0), (middle + reach if successes < trials else 1.0)


def medians(values: Array64) -> Array64:
    """Of each row's finite values, or NaN if it has none. `np.nanmedian` would warn of those rows."""
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=1)  # NaN comes last
    counts = np.isfinite(ordered).sum(axis=1, keepdims=True)
    return np.asarray(np.take_along_axis(ordered, np.hstack([(counts - 1) // 2, counts // 2]), axis=1).mean(axis=1))
