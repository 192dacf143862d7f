"""Checks on single settings. Each returns the value as a plain Python number."""

import math
import numbers
import secrets
from collections.abc import Callable
from typing import Any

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


def probability(name: str, value: object) -> float:
    return _real(name, value, 1 / LARGEST, 1, "above 0 and below 1")


def settle(settings: object, **checks: Callable[[str, Any], object]) -> None:
    """Check these fields of a frozen dataclass, and keep the plain values. NumPy's small integers would overflow."""
    for name, check in checks.items():
        object.__setattr__(settings, name, check(name, getattr(settings, name)))


def flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise NetlingError(f"{name} must be True or False; found {value!r}.")
    return bool(value)


def count(name: str, value: object) -> int:
    return whole(name, value, 1)


def optional(check: Callable[[str, Any], object]) -> Callable[[str, Any], object]:
    return lambda name, value: None if value is None else check(name, value)


def seed(value: object) -> int:
    """The given seed, or for None a fresh one."""
    return secrets.randbits(32) if value is None else whole("seed", value, 0, MAX_SEED)
