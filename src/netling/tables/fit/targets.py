"""What a model predicts, and the units in which its nets put that out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Architecture, Array, Array64
from netling.core.model import Label, Slot
from netling.core.state import State
from netling.equations import Values
from netling.errors import NetlingError
from netling.tables.examples import Examples
from netling.tables.members import Ensemble
from netling.tables.model import TableModel

NEARLY_NEVER = 1e-6


@dataclass(frozen=True, eq=False)
class Targets:
    """An answer is middle + spread × output. Two classes have one output, the probability of the second."""

    names: tuple[str, ...]
    classes: tuple[Label, ...]
    mean: Array64  # of each amount, or each class's share
    middle: Array64
    spread: Array64  # 0 for an amount that never varies
    never_negative: bool = False

    @classmethod
    def of(cls, examples: Examples) -> Self:
        mean, answers = examples.prior(), examples.answers
        if examples.classes:
            outputs = len(mean) if len(mean) > 2 else 1
            return cls(examples.targets, examples.classes, mean, np.zeros(outputs), np.ones(outputs))
        if ((np.ptp(answers, axis=0) > 0) & (np.ptp(answers, axis=0) < 1e-150)).any():  # squared errors would be 0
            raise NetlingError("The targets differ by less than 1e-150, too little to work with. Scale them up.")
        deviation = np.sqrt(np.average((answers - mean) ** 2, axis=0, weights=examples.weights))
        spread = np.where(np.ptp(answers, axis=0) > 0, deviation, 0)
        return cls(examples.targets, (), mean, mean, spread, bool(answers.min() >= 0))

    @property
    def output(self) -> str:
        """The activation of the nets' last layer."""
        return {0: "linear", 2: "logistic"}.get(len(self.classes), "softmax")

    @property
    def mean_output(self) -> Array64:
        """The best answer without any input, for the outputs that the nets have."""
        return self.mean[-len(self.middle) :]

    def activate(self, sums: Values) -> Values:
        """The outputs for these sums of the last layer, (rows, outputs)."""
        if self.output != "softmax":
            return 0.5 + 0.5 * np.tanh(0.5 * sums) if self.classes else sums
        grown = np.exp(sums - sums.max(axis=1, keepdims=True))
        return grown / grown.sum(axis=1, keepdims=True)

    def sums_for(self, outputs: Array64) -> Array64:
        """The reverse, for one row."""
        if not self.classes:
            return outputs
        others = 1 if self.output == "softmax" else 1 - outputs
        return np.asarray(np.log(outputs + NEARLY_NEVER) - np.log(others + NEARLY_NEVER))

    def one_layer(self, weights: Array64, biases: Array64) -> State:
        """A net with no hidden layer."""
        return State(self.architecture(len(weights), (), "silu"), np.append(weights, biases).astype(np.float32), 0)

    def in_units(self, outputs: Array) -> Array64:
        return np.asarray(self.middle + self.spread * outputs)

    def architecture(self, features: int, hidden: Sequence[int], activation: str) -> Architecture:
        loss = "cross_entropy" if self.classes else "squared"
        return Architecture.of([features, *hidden, len(self.middle)], activation, self.output, loss, "mean")

    def model(self, slots: tuple[Slot, ...], ensembles: tuple[Ensemble, ...], **details: Any) -> TableModel:
        """Without ensembles, it always answers the mean. `details` are further fields of `TableModel`."""
        middle = self.middle if ensembles else self.mean_output
        spread = self.spread if ensembles else np.zeros_like(middle)
        details = {"prior": self.mean, "never_negative": self.never_negative, **details}
        return TableModel(slots, ensembles, self.names, self.classes, middle, spread, **details)


def net_targets(units: Targets | TableModel, answers: NDArray[Any], dtype: str = "float32") -> Array:
    """What nets should put out for these class numbers, (rows,), or amounts, (rows, targets)."""
    if units.classes:
        return np.asarray(answers[:, None] == np.arange(len(units.classes))[-len(units.middle) :], dtype)
    return np.asarray((answers - units.middle) / np.where(units.spread > 0, units.spread, 1), dtype)


def ideal_answers(examples: Examples) -> Array64:
    """What a perfect model would answer: the amounts, or each class's probability."""
    if not examples.classes:
        return examples.answers
    return np.asarray(examples.answers[:, None] == np.arange(len(examples.classes)), np.float64)
