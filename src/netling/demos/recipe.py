"""How a demo trains its net, and how the user's options change that."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from netling.architecture import Array
from netling.datasets import Dataset
from netling.demos.options import Options
from netling.initializers import Initializer
from netling.network import Network, Run
from netling.optimizers import Adam, GradientDescent, Optimizer, UnitGradient

TRIES = 10
SNAPSHOTS = 600  # of a run that may be drawn: plenty to choose an animation's frames from


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...]
    optimizer: Optimizer
    epochs: int
    activation: str = "logistic"
    output: str = "logistic"
    loss: str = "squared"
    init: Initializer | None = None
    tolerance: float = 0.5  # a case is right when each of its outputs is closer than this to the target
    training: Mapping[str, Any] = field(default_factory=dict)  # further options of `Network.train`

    def changed_by(self, options: Options) -> Self:
        hidden = self.hidden if options.hidden is None else options.hidden
        return replace(self, hidden=hidden, epochs=options.epochs or self.epochs)

    def sizes(self, data: Dataset) -> list[int]:
        return [data[0].shape[1], *self.hidden, data[1].shape[1]]

    def network(self, data: Dataset, seed: int) -> Network:
        return Network(self.sizes(data), self.activation, self.output, self.loss, init=self.init, seed=seed)

    def train(self, data: Dataset, seed: int, snapshots: bool = False) -> Run:
        # Dense at the start, where most happens and where a run that is solved early ends.
        moments = np.unique(np.round(self.epochs * np.linspace(0, 1, SNAPSHOTS) ** 2).astype(int)).tolist()
        return self.network(data, seed).train(
            *data, self.optimizer, epochs=self.epochs, snapshots=moments if snapshots else None, **self.training
        )

    def judge(self, run: Run, data: Dataset, seed: int) -> "Attempt":
        outputs = run.network.predict(data[0])
        wrong = np.flatnonzero(np.abs(outputs - data[1]).max(axis=1) >= self.tolerance)
        return Attempt(run, seed, outputs, wrong.tolist(), run.network.error(*data))

    def attempt(self, data: Dataset, seed: int, snapshots: bool = False) -> "Attempt":
        return self.judge(self.train(data, seed, snapshots), data, seed)

    def attempts(self, data: Dataset, seed: int) -> list["Attempt"]:
        """From one seed after another, until a net gets every case right or the tries are used up."""
        made: list[Attempt] = []
        while len(made) < TRIES and (not made or made[-1].wrong):
            made.append(self.attempt(data, seed + len(made), snapshots=True))
        return made


@dataclass(frozen=True, eq=False)
class Attempt:
    """A trained net, tested on its cases."""

    run: Run
    seed: int
    outputs: Array
    wrong: list[int]  # the cases that it fails
    error: float

    @property
    def correct(self) -> int:
        return len(self.outputs) - len(self.wrong)

    @property
    def score(self) -> str:
        return f"{self.correct:,} of {len(self.outputs):,}"

    def facts(self) -> dict[str, Any]:
        return {
            "sizes": list(self.run.network.sizes),
            "rule": rule_in_words(self.run.optimizer),
            "seed": self.seed,
            "epochs": self.run.epochs,
            "error": self.error,
            "correct": self.correct,
            "cases": len(self.outputs),
        }


def rule_in_words(optimizer: Optimizer) -> str:
    match optimizer:
        case GradientDescent(rate, momentum):
            return f"gradient descent at rate {rate:g}" + (f" with momentum {momentum:g}" if momentum else "")
        case UnitGradient(step):
            return f"the unit gradient with step {step:g}"
        case Adam(rate):
            return f"Adam at rate {rate:g}"
    return type(optimizer).__name__
