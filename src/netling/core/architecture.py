"""The shape of a net: everything about it but its weights."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from netling.core import checks
from netling.core.formula import Formula, activation_formula, check_model_cost, loss_formula
from netling.equations import Choice, activations, losses
from netling.errors import NetlingError, one_of

Array = NDArray[np.float32]  # or float64, in a net of that dtype
Array64 = NDArray[np.float64]

Function = str | Callable[..., Any]  # an activation or a loss as users give it: a name, or their own

OUTPUTS = [function.__name__ for function in activations.ACTIVATIONS]
HIDDEN_ACTIVATIONS = [name for name in OUTPUTS if name != "softmax"]
SYNONYMS = {"sigmoid": "logistic"}
LOSSES = ["squared", "cross_entropy"]
REDUCTIONS = ["sum", "mean"]
RANGES: dict[object, tuple[int, int]] = {"logistic": (0, 1), "softmax": (0, 1), "tanh": (-1, 1)}  # where known

MAX_LAYERS = 1_000
MAX_UNITS = 2_000_000
MAX_PARAMETERS = 100_000_000


class Layer(NamedTuple):
    """One layer above the inputs, and its two blocks of the parameter vector."""

    units: int
    sources: range  # the earlier layers whose units it reads; 0 is the inputs
    inputs: int  # how many units those are
    weights: slice  # (inputs, units), row by row
    biases: slice  # empty in a net without biases


@dataclass(frozen=True)
class Architecture:
    """Layer sizes from inputs to outputs, one activation per hidden layer, and how error is measured."""

    sizes: tuple[int, ...]
    hidden: tuple[str | Formula, ...]
    output: str | Formula = "logistic"
    loss: str | Formula = "squared"
    reduction: str = "sum"
    skip: bool = False  # whether each layer reads all earlier ones
    bias: bool = True
    dropout: float = 0.0
    dtype: str = "float32"

    @classmethod
    def of(
        cls,
        sizes: Sequence[int],
        activation: Function | Sequence[Function] = "logistic",
        output: Function = "logistic",
        loss: Function = "squared",
        reduction: str = "sum",
        skip: bool = False,
        bias: bool = True,
        dropout: float = 0.0,
        dtype: DTypeLike = np.float32,
    ) -> Self:
        """From the options of `Network`, where one activation may stand for all hidden layers."""
        if isinstance(sizes, str) or not np.iterable(sizes):
            raise NetlingError(f"sizes must list the units of each layer, such as [6, 2, 1]; found {sizes!r}.")
        layers = tuple(checks.whole("Each layer size", size, 1) for size in itertools.islice(sizes, MAX_LAYERS + 1))
        if isinstance(activation, str) or not np.iterable(activation):
            hidden = [_activation("activation", activation, HIDDEN_ACTIVATIONS)] * (len(layers) - 2)
        else:
            hidden = [_activation("activation", each, HIDDEN_ACTIVATIONS) for each in activation]
        top = _output("output", output)
        return cls(layers, tuple(hidden), top, _loss("loss", loss), reduction, skip, bias, dropout, _dtype_name(dtype))

    def __post_init__(self) -> None:
        checks.settle(self, output=_output, loss=_loss, skip=checks.flag, bias=checks.flag, dropout=checks.fraction)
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
        check_model_cost(self.functions)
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
            sources = range(0 if self.skip else number - 1, number)
            inputs = sum(self.sizes[sources.start : sources.stop])
            weights = slice(start, start + inputs * units)
            biases = slice(weights.stop, weights.stop + (units if self.bias else 0))
            layers.append(Layer(units, sources, inputs, weights, biases))
            start = biases.stop
        return tuple(layers)

    @functools.cached_property
    def parameter_count(self) -> int:
        return int(self.layers[-1].biases.stop)

    @property
    def activations(self) -> tuple[str | Formula, ...]:
        """The activation of every layer above the inputs."""
        return (*self.hidden, self.output)

    @property
    def functions(self) -> tuple[str | Formula, ...]:
        return (*self.activations, self.loss)

    @property
    def activation_choices(self) -> list[Choice]:
        """Each layer's activation as `netling.equations` takes it."""
        return [OUTPUTS.index(each) if isinstance(each, str) else each for each in self.activations]

    @property
    def loss_choice(self) -> Choice:
        if isinstance(self.loss, Formula):
            return self.loss
        name = self.loss if self.loss == "squared" else f"{self.output}_{self.loss}"
        return losses.LOSSES.index(getattr(losses, name))

    def split(self, parameters: NDArray[Any]) -> tuple[tuple[NDArray[Any], ...], tuple[NDArray[Any], ...]]:
        """Views of a parameter vector: each layer's (inputs, units) weights, and each layer's biases."""
        weights = tuple(parameters[layer.weights].reshape(layer.inputs, layer.units) for layer in self.layers)
        return weights, tuple(parameters[layer.biases] for layer in self.layers)

    def for_each_parameter(self, by_layer: NDArray[Any]) -> NDArray[Any]:
        """From a number for each layer, along the last axis, to one for each of its parameters."""
        return by_layer.repeat([layer.biases.stop - layer.weights.start for layer in self.layers], axis=-1)

    def is_weight(self) -> NDArray[np.bool_]:
        """Which parameters are weights; the others are biases."""
        marks = np.ones(self.parameter_count, bool)
        for layer in self.layers:
            marks[layer.biases] = False
        return marks


def _activation(option: str, given: Any, names: list[str]) -> str | Formula:
    if callable(given):
        return activation_formula(given)
    return one_of(option, SYNONYMS.get(given, given) if isinstance(given, str) else given, names)


def _output(option: str, given: Any) -> str | Formula:
    return _activation(option, given, OUTPUTS)


def _loss(option: str, given: Any) -> str | Formula:
    return loss_formula(given) if callable(given) else one_of(option, given, LOSSES)


def _dtype_name(dtype: Any) -> str:
    name = np.dtype(dtype).name if isinstance(dtype, type) else str(dtype)
    if name in ("float32", "float64"):
        return name
    raise NetlingError(f"dtype must be np.float32 or np.float64; found {dtype!r}.")
