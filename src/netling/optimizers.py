"""The training rules as users choose them. Their arithmetic is in `equations/updates.py`.

Below, w is a weight, g its gradient, and λ the `weight_decay` given to `train`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from netling import checks
from netling.equations import updates


class Rule(NamedTuple):
    """An optimizer in the terms of `equations.updates`."""

    function: Callable[..., Any]
    rate: float
    beta1: float = 0.0
    beta2: float = 0.0
    epsilon: float = 0.0


@dataclass(frozen=True)
class GradientDescent:
    """Steps against the gradient, as in Rumelhart, Hinton and Williams (1986).

        m ← momentum × m + g
        w ← w − rate × (m + λ w)

    The paper's ε is `rate` and its α is `momentum`. It keeps the rate inside m, which is the same as long
    as the rate is constant.
    """

    rate: float
    momentum: float = 0.0

    def __post_init__(self) -> None:
        checks.positive("rate", self.rate)
        checks.fraction("momentum", self.momentum)

    def rule(self) -> Rule:
        return Rule(updates.gradient_descent, self.rate, self.momentum)


@dataclass(frozen=True)
class UnitGradient:
    """Steps of about the same length, whatever the size of the gradient: a simplified Adam.

        m ← smoothing × m + (1 − smoothing) × g / |∇E|
        w ← w − step × (m + λ w)

    |∇E| is taken over all parameters that are free to change, where Adam scales each one on its own.
    """

    step: float
    smoothing: float = 0.9

    def __post_init__(self) -> None:
        checks.positive("step", self.step)
        checks.fraction("smoothing", self.smoothing)

    def rule(self) -> Rule:
        return Rule(updates.unit_gradient, self.step, self.smoothing)


@dataclass(frozen=True)
class Adam:
    """Steps scaled by each weight's own recent gradients (Kingma and Ba, 2015). At update t:

        m ← beta1 × m + (1 − beta1) × g         m̂ = m / (1 − beta1ᵗ)
        v ← beta2 × v + (1 − beta2) × g²        v̂ = v / (1 − beta2ᵗ)
        w ← w − rate × (m̂ / (√v̂ + epsilon) + λ w)

    The decay stays outside m and v, as in AdamW. PyTorch's plain Adam adds it to g instead.
    """

    rate: float = 0.001
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        checks.positive("rate", self.rate)
        checks.fraction("beta1", self.beta1)
        checks.fraction("beta2", self.beta2)
        checks.positive("epsilon", self.epsilon)

    def rule(self) -> Rule:
        return Rule(updates.adam, self.rate, self.beta1, self.beta2, self.epsilon)


Optimizer = GradientDescent | UnitGradient | Adam


@dataclass(frozen=True)
class Decay:
    """A rate that falls in a straight line over one call of `train`, toward the share `to` of its full value.

    `warmup` is the share of the updates, at the start, over which it first rises from near 0.
    """

    to: float = 0.0
    warmup: float = 0.0

    def __post_init__(self) -> None:
        checks.fraction("to", self.to)
        checks.fraction("warmup", self.warmup)
