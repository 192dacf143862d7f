"""Checks on single settings. Each returns the value as a plain Python number."""

import math
import numbers
import secrets

from netling.errors import NetlingError

LARGEST = 1e30  # settings end up in float32
MAX_SEED = 2**63 - 1


def whole(name: str, value: object, least: int, most: float = math.inf) -> int:
    if isinstance(value, numbers.Integral) and not isinstance(value, bool) and least <= int(value) <= most:
        return int(value)
    span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
    raise NetlingError(f"{name} must be a whole number {span}; found {value!r}.")


def _real(name: str, value: object, least: float, below: float, span: str) -> float:
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and least <= value < below:  # type: ignore[operator]
        return float(value)
    raise NetlingError(f"{name} must be a number {span}; found {value!r}.")


def positive(name: str, value: object) -> float:
    return _real(name, value, 1 / LARGEST, LARGEST, "above 0, from 1e-30 to 1e30")


def not_negative(name: str, value: object) -> float:
    return _real(name, value, 0, LARGEST, "from 0 to 1e30")


def fraction(name: str, value: object) -> float:
    return _real(name, value, 0, 1 - 1e-7, "from 0 to below 1")


def seed(value: object) -> int:
    """The given seed, or for None a fresh one."""
    return secrets.randbits(32) if value is None else whole("seed", value, 0, MAX_SEED)
