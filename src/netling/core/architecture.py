"""The shape of a net: everything about it but its weights."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from netling.core import checks
from netling.equations import activations, losses
from netling.errors import NetlingError, one_of

Array = NDArray[np.float32]
Array64 = NDArray[np.float64]

_ACTIVATIONS = [function.__name__ for function in activations.ACTIVATIONS]
HIDDEN_ACTIVATIONS = [name for name in _ACTIVATIONS if name != "softmax"]
OUTPUTS = ["logistic", "softmax", "tanh", "linear"]
LOSSES = ["squared", "cross_entropy"]
REDUCTIONS = ["sum", "mean"]
RANGES = {"logistic": (0, 1), "softmax": (0, 1), "tanh": (-1, 1)}  # of the activations that have limits

MAX_LAYERS = 1_000
MAX_UNITS = 2_000_000
MAX_PARAMETERS = 100_000_000


class Layer(NamedTuple):
    """One layer above the inputs, and its two blocks of the parameter vector."""

    units: int
    sources: range  # the earlier layers whose units it reads; 0 is the inputs
    inputs: int  # how many units those are
    weights: slice  # (inputs, units), row by row
    biases: slice


@dataclass(frozen=True)
class Architecture:
    """Layer sizes from inputs to outputs, one activation per hidden layer, and how error is measured."""

    sizes: tuple[int, ...]
    hidden: tuple[str, ...]
    output: str = "logistic"
    loss: str = "squared"
    reduction: str = "sum"

    @classmethod
    def of(
        cls,
        sizes: Sequence[int],
        activation: str | Sequence[str] = "logistic",
        output: str = "logistic",
        loss: str = "squared",
        reduction: str = "sum",
    ) -> Self:
        """From the options of `Network`, where one activation may stand for all hidden layers."""
        if isinstance(sizes, str) or not np.iterable(sizes):
            raise NetlingError(f"sizes must list the units of each layer, such as [6, 2, 1]; found {sizes!r}.")
        layers = tuple(checks.whole("Each layer size", size, 1) for size in itertools.islice(sizes, MAX_LAYERS + 1))
        if isinstance(activation, str) or not np.iterable(activation):
            activation = [one_of("activation", activation, HIDDEN_ACTIVATIONS)] * (len(layers) - 2)
        return cls(layers, tuple(activation), output, loss, reduction)

    def __post_init__(self) -> None:
        if not 2 <= len(self.sizes) <= MAX_LAYERS:
            raise NetlingError(
                f"A net needs 2 to {MAX_LAYERS:,} layer sizes, from inputs to outputs, such as [6, 2, 1]."
            )
        if sum(self.sizes) > MAX_UNITS or self.parameter_count > MAX_PARAMETERS:
            raise NetlingError(
                f"This net would have {sum(self.sizes):,} units and {self.parameter_count:,} parameters; the "
                f"limits are {MAX_UNITS:,} and {MAX_PARAMETERS:,}. Use smaller layers."
            )
        if len(self.hidden) != len(self.sizes) - 2:
            raise NetlingError(
                f"{len(self.hidden)} activations were given for {len(self.sizes) - 2} hidden layers. "
                "Give one name, or one per hidden layer; the last layer's is output=."
            )
        for name in self.hidden:
            one_of("activation", name, HIDDEN_ACTIVATIONS)
        one_of("output", self.output, OUTPUTS)
        one_of("loss", self.loss, LOSSES)
        one_of("reduction", self.reduction, REDUCTIONS)
        if self.loss == "cross_entropy" and self.output not in ("logistic", "softmax"):
            raise NetlingError(
                f"cross_entropy compares probabilities, which a {self.output} output does not give. "
                'Use output="logistic" or "softmax", or loss="squared".'
            )
        if self.output == "softmax" and self.sizes[-1] == 1:
            raise NetlingError('A softmax over one unit is always 1. Use output="logistic", or a unit per class.')

    def __str__(self) -> str:
        return "-".join(map(str, self.sizes))

    @functools.cached_property
    def layers(self) -> tuple[Layer, ...]:
        layers, start = [], 0
        for number, units in enumerate(self.sizes[1:], 1):
            sources = range(number - 1, number)
            inputs = sum(self.sizes[sources.start : sources.stop])
            weights = slice(start, start + inputs * units)
            biases = slice(weights.stop, weights.stop + units)
            layers.append(Layer(units, sources, inputs, weights, biases))
            start = biases.stop
        return tuple(layers)

    @functools.cached_property
    def parameter_count(self) -> int:
        return int(self.layers[-1].biases.stop)

    @property
    def activations(self) -> tuple[str, ...]:
        """The activation of every layer above the inputs."""
        return (*self.hidden, self.output)

    @property
    def activation_numbers(self) -> list[int]:
        """Each layer's place in `equations.activations.ACTIVATIONS`."""
        return [_ACTIVATIONS.index(name) for name in self.activations]

    @property
    def loss_number(self) -> int:
        """The place of the loss in `equations.losses.LOSSES`."""
        name = self.loss if self.loss == "squared" else f"{self.output}_{self.loss}"
        return losses.LOSSES.index(getattr(losses, name))

    def split(self, parameters: NDArray[Any]) -> tuple[tuple[NDArray[Any], ...], tuple[NDArray[Any], ...]]:
        """Views of a parameter vector: each layer's (inputs, units) weights, and each layer's biases."""
        weights = tuple(parameters[layer.weights].reshape(layer.inputs, layer.units) for layer in self.layers)
        return weights, tuple(parameters[layer.biases] for layer in self.layers)

    def is_weight(self) -> NDArray[np.bool_]:
        """Which parameters are weights; the others are biases."""
        marks = np.ones(self.parameter_count, bool)
        for layer in self.layers:
            marks[layer.biases] = False
        return marks
