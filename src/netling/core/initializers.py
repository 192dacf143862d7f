"""Starting weights. They are a formula of the seed, so one seed gives one start wherever it is used."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netling.core import checks
from netling.core.architecture import Architecture, Array
from netling.core.formula import Formula
from netling.equations.random import random_bits
from netling.errors import NetlingError

RECTIFIERS = ("relu", "leaky_relu", "silu")

Bits = NDArray[np.uint64]


def _between_0_and_1(bits: Bits) -> Array:
    """From the lowest 23 bits, never exactly 0 or 1."""
    return ((bits.astype(np.uint32) & 0x7FFFFF).astype(np.float32) + np.float32(0.5)) * np.float32(2.0**-23)


def _normal(bits: Bits) -> Array:
    """Box and Muller's transform of two uniform numbers."""
    radius, turn = _between_0_and_1(bits), _between_0_and_1(bits >> np.uint64(32))
    normal: Array = np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * turn)
    return normal


@dataclass(frozen=True)
class Normal:
    """Weights and biases from a normal distribution around 0."""

    sd: float

    def __post_init__(self) -> None:
        checks.settle(self, sd=checks.not_negative)

    def draw(self, architecture: Architecture, bits: Bits) -> Array:
        return _normal(bits) * np.float32(self.sd)


@dataclass(frozen=True)
class Uniform:
    """Weights and biases spread evenly between −half_width and +half_width."""

    half_width: float

    def __post_init__(self) -> None:
        checks.settle(self, half_width=checks.not_negative)

    def draw(self, architecture: Architecture, bits: Bits) -> Array:
        return (2 * _between_0_and_1(bits) - 1) * np.float32(self.half_width)


def _is_rectifier(activation: str | Formula) -> bool:
    """A user's own counts if it is nearly level far below 0, and nearly z far above."""
    if isinstance(activation, str):
        return activation in RECTIFIERS
    with np.errstate(all="ignore"):
        below, above = np.broadcast_to(activation(np.array([-20.0, 20.0]))[0], 2)
    return bool(abs(below) < 6 and 15 < above < 25)


@dataclass(frozen=True)
class FanIn:
    """The default: normal weights of sd √(1 / inputs), so that sums stay about as large as their inputs.

    Layers of RECTIFIERS, which silence half their sums, get √(2 / inputs). `gain` multiplies both.
    """

    gain: float = 1.0
    bias_sd: float = 0.1

    def draw(self, architecture: Architecture, bits: Bits) -> Array:
        sd = np.full(architecture.parameter_count, self.bias_sd, np.float32)
        for weights, name in zip(architecture.split(sd)[0], architecture.activations, strict=True):
            weights[:] = self.gain * np.sqrt((2 if _is_rectifier(name) else 1) / len(weights))
        return _normal(bits) * sd


Initializer = Normal | Uniform | FanIn


def starting_parameters(architecture: Architecture, init: Initializer | None, seeds: ArrayLike) -> Array:
    """One parameter vector for each seed: (seeds, parameters)."""
    if not isinstance(init, Initializer | None):
        raise NetlingError(f"init must be such as nl.Normal(0.3) or nl.Uniform(0.3); found {init!r}.")
    places = np.arange(architecture.parameter_count, dtype=np.uint64)
    drawn = (init or FanIn()).draw(architecture, random_bits(np.asarray(seeds, np.uint64)[:, None], places))
    return drawn.astype(architecture.dtype, copy=False)
