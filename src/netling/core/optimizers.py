"""The training rules as users choose them. Their arithmetic is in `equations/updates.py`.

Below, w is a weight, g its gradient, and λ the `weight_decay` given to `train`. A rule's `tag` is its name in
model files.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple

from netling.core import checks
from netling.core.formula import RULE_INPUTS, Formula, rule_formula
from netling.equations import Choice, updates
from netling.errors import NetlingError, one_of

Rate = float | tuple[float, ...]  # for all layers, or one for each


class Update(NamedTuple):
    """An optimizer in the terms of `equations.updates`."""

    function: Callable[..., Any]
    rate: Rate
    beta1: float = 0.0
    beta2: float = 0.0
    epsilon: float = 0.0
    orthogonal: bool = False  # whether g is first replaced as `Muon` describes, with beta2 as its momentum

    @property
    def choice(self) -> Choice:
        return self.function if isinstance(self.function, Formula) else updates.RULES.index(self.function)

    @property
    def needs_length(self) -> bool:
        """Whether it reads |∇E|, which costs a pass of its own."""
        if isinstance(self.function, Formula):
            return self.function.reads(RULE_INPUTS.index("length"))
        return self.function is updates.unit_gradient


def _rate(name: str, value: Any) -> Rate:
    if isinstance(value, tuple | list) or getattr(value, "ndim", 0) == 1:
        rates = tuple(checks.not_negative(f"Each layer's {name}", each) for each in value)
        checks.positive(f"The largest {name}", max(rates, default=0))
        return rates
    return checks.positive(name, value)


@dataclass(frozen=True)
class GradientDescent:
    """Steps against the gradient, as in Rumelhart, Hinton and Williams (1986).

        m ← momentum × m + g
        w ← w − rate × (m + λ w)

    The paper's ε is `rate` and its α is `momentum`. It keeps the rate inside m, which is the same as long
    as the rate is constant.
    """

    tag: ClassVar[str] = "GradientDescent"
    rate: Rate
    momentum: float = 0.0

    def __post_init__(self) -> None:
        checks.settle(self, rate=_rate, momentum=checks.fraction)

    def update(self) -> Update:
        return Update(updates.gradient_descent, self.rate, self.momentum)


@dataclass(frozen=True)
class UnitGradient:
    """Steps of about the same length, whatever the size of the gradient: a simplified Adam.

        m ← smoothing × m + (1 − smoothing) × g / |∇E|
        w ← w − step × (m + λ w)

    |∇E| is taken over all parameters that are free to change, where Adam scales each one on its own.
    """

    tag: ClassVar[str] = "UnitGradient"
    step: Rate
    smoothing: float = 0.9

    def __post_init__(self) -> None:
        checks.settle(self, step=_rate, smoothing=checks.fraction)

    def update(self) -> Update:
        return Update(updates.unit_gradient, self.step, self.smoothing)


@dataclass(frozen=True)
class Adam:
    """Steps scaled by each weight's own recent gradients (Kingma and Ba, 2015). At update t:

        m ← beta1 × m + (1 − beta1) × g         m̂ = m / (1 − beta1ᵗ)
        v ← beta2 × v + (1 − beta2) × g²        v̂ = v / (1 − beta2ᵗ)
        w ← w − rate × (m̂ / (√v̂ + epsilon) + λ w)

    The decay stays outside m and v, as in AdamW. PyTorch's plain Adam adds it to g instead.
    """

    tag: ClassVar[str] = "Adam"
    rate: Rate = 0.001
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        checks.settle(self, rate=_rate, beta1=checks.fraction, beta2=checks.fraction, epsilon=checks.positive)

    def update(self) -> Update:
        return Update(updates.adam, self.rate, self.beta1, self.beta2, self.epsilon)


@dataclass(frozen=True)
class Muon:
    """Steps of equal length in every direction of a layer's matrix (Jordan and others, 2024). Table models use it.

        v ← momentum × v + g
        w ← w − rate × (gain × orthogonalize(v) + λ w)

    The gain, 0.2 √(the matrix's longer side), makes a step about as long as Adam's (Liu and others, 2025). The
    original leaves the biases and the last layer to Adam. Here the biases are a row of the matrix.
    """

    tag: ClassVar[str] = "Muon"
    rate: Rate
    momentum: float = 0.9

    def __post_init__(self) -> None:
        checks.settle(self, rate=_rate, momentum=checks.fraction)

    def update(self) -> Update:
        return Update(updates.gradient_descent, self.rate, beta2=self.momentum, orthogonal=True)


@dataclass(frozen=True)
class Rprop:
    """Needs no rate: each weight has its own step, and only the sign of its gradient counts.

    The step starts at `first_step`, grows by 1.2 while the sign stays, and halves when it flips, within
    1e-6 … 50. After a flip the weight rests for one update (iRprop−, Igel and Hüsken, 2000). λ w is added
    to g. Meant for full batches, since the signs of small ones are mostly noise.
    """

    tag: ClassVar[str] = "Rprop"
    first_step: float = 0.01

    def __post_init__(self) -> None:
        checks.settle(self, first_step=checks.positive)

    def update(self) -> Update:
        return Update(updates.rprop, self.first_step)


@dataclass(frozen=True)
class LevenbergMarquardt:
    """Needs no rate: each epoch solves for the best step of all weights at once. For precise fits.

        (JᵀJ + μ I) step = ∇E,   w ← w − step

    J holds every output's gradient for every row. The damping μ rises until the step lowers E, and falls
    when it does so as promised. λ/2 Σ w² is added to E. For squared loss, full batches and up to 5,000 parameters.
    """

    tag: ClassVar[str] = "LevenbergMarquardt"


@dataclass(frozen=True)
class BayesianRegularization(LevenbergMarquardt):
    """Levenberg–Marquardt that finds its own weight decay (MacKay, 1992), and so a smooth fit. Best in float64.

        γ = Σ (1 − λ [(JᵀJ + λ I)⁻¹]ᵢᵢ)     σ² = Σ (y − t)² / (targets − γ)     λ ← σ² γ / Σ w²

    γ counts the weights that the cases determine, and σ is the noise. MATLAB's `trainbr` has one λ. Here each
    input's weights have their own, as do each layer's others, and each output has its own σ. `noise` is the most
    that σ may be in the end, for cases that are known to be exact. The run has an `expected_error`.
    """

    noise: float | None = None

    def __post_init__(self) -> None:
        checks.settle(self, noise=checks.optional(checks.positive))


@dataclass(frozen=True)
class Rule:
    """Your own rule: `function(w, g, m, v, decay, step)` returns the new w, m and v, as in `equations/updates.py`.

    m and v are two numbers that it may keep for each weight; both start at 0. `decay` is λ, or 0 for a bias. `step`
    has the `rate`, after any schedule; `beta1`, `beta2` and `epsilon` as given here; `m_total` and `v_total`, which
    are 1 − beta1ᵗ and 1 − beta2ᵗ at update t; and `length`, which is |∇E|.
    """

    function: Callable[..., Any]
    rate: Rate = 0.01
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        checks.settle(self, rate=_rate, beta1=checks.fraction, beta2=checks.fraction, epsilon=checks.positive)
        if not callable(self.function):
            raise NetlingError(f"Rule needs a function of (w, g, m, v, decay, step); found {self.function!r}.")
        object.__setattr__(self, "function", rule_formula(self.function))

    @property
    def tag(self) -> str:
        """The same for equal formulas only, since m and v mean something else to another."""
        assert isinstance(self.function, Formula)
        return f"Rule {self.function.digest}"

    def update(self) -> Update:
        return Update(self.function, self.rate, self.beta1, self.beta2, self.epsilon)


Optimizer = GradientDescent | UnitGradient | Adam | Muon | Rprop | LevenbergMarquardt | Rule

# Names for command lines and pages, each with a rate that suits the classic small tasks.
_NAMED: dict[str, Optimizer] = {
    "descent": GradientDescent(1.0),
    "momentum": GradientDescent(0.1, momentum=0.9),
    "unit": UnitGradient(0.1),
    "adam": Adam(0.03),
    "rprop": Rprop(),
    "lm": LevenbergMarquardt(),
}
RULE_NAMES = tuple(_NAMED)


def named(rule: str, rate: float | None = None) -> Optimizer:
    optimizer = _NAMED[one_of("The rule", rule, RULE_NAMES)]
    return optimizer if rate is None else with_rate(optimizer, rate)


def rate_of(optimizer: Optimizer) -> float | None:
    """Its rate or step length, the largest if the layers' differ, or None if it needs none."""
    if isinstance(optimizer, Rprop | LevenbergMarquardt):
        return None
    rate = optimizer.update().rate
    return max(rate) if isinstance(rate, tuple) else rate


def with_rate(optimizer: Optimizer, rate: Rate) -> Optimizer:
    if isinstance(optimizer, Rprop | LevenbergMarquardt):
        raise NetlingError(f"{type(optimizer).__name__} has no rate. Leave the rate out.")
    return replace(optimizer, step=rate) if isinstance(optimizer, UnitGradient) else replace(optimizer, rate=rate)


def label(optimizer: Optimizer) -> str:
    """Its repr, without the settings that are at their defaults, such as "Adam(rate=0.1)"."""
    values = ((field, getattr(optimizer, field.name)) for field in fields(optimizer))
    shown = [_setting(field.name, value) for field, value in values if value != field.default or field.name == "rate"]
    return f"{type(optimizer).__name__}({', '.join(shown)})"


def _setting(name: str, value: Rate | Formula) -> str:
    if isinstance(value, Formula):
        return value.name
    return f"{name}=({', '.join(f'{each:g}' for each in value)})" if isinstance(value, tuple) else f"{name}={value:g}"


@dataclass(frozen=True)
class Decay:
    """A rate that falls in a straight line over one call of `train`, toward the share `to` of its full value.

    `warmup` is the share of the updates, at the start, over which it first rises from near 0.
    """

    to: float = 0.0
    warmup: float = 0.0

    def __post_init__(self) -> None:
        checks.settle(self, to=checks.fraction, warmup=checks.fraction)
