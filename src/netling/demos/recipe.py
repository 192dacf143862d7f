"""How a demo trains its net, and how the user's options change that."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from netling.core.architecture import Array
from netling.core.initializers import Initializer
from netling.core.optimizers import (
    Adam,
    Decay,
    GradientDescent,
    LevenbergMarquardt,
    Optimizer,
    UnitGradient,
    named,
    rate_of,
    with_rate,
)
from netling.datasets import Dataset
from netling.demos.options import Options
from netling.errors import NetlingError
from netling.network import Network, Run

TRIES = 10
_OWN_NAMES = {GradientDescent: "descent", UnitGradient: "unit", Adam: "adam"}  # naming its own rule changes no demo
LM_EPOCHS = 200  # each of which does the work of many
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
    margin: float | None = None
    batch_size: int | None = None
    weight_decay: float = 0.0
    schedule: Decay | None = None
    auto: bool = False  # leave all but the sizes to `solve`

    def changed_by(self, options: Options) -> Self:
        hidden = self.hidden if options.hidden is None else options.hidden
        new = replace(self, hidden=hidden, epochs=options.epochs or self.epochs, auto=options.rule == "auto")
        if options.rule not in (None, "auto", _OWN_NAMES.get(type(self.optimizer))):
            # The decays were chosen for the demo's own rule, and could wreck another.
            new = replace(new, optimizer=named(str(options.rule)), weight_decay=0.0, schedule=None)
        if rate_of(new.optimizer) is None:
            new = replace(new, batch_size=None)
        if isinstance(new.optimizer, LevenbergMarquardt):
            new = replace(new, loss="squared", epochs=options.epochs or LM_EPOCHS)
        return new if options.rate is None else replace(new, optimizer=with_rate(new.optimizer, options.rate))

    def without_auto(self, why: str) -> Self:
        if self.auto:
            raise NetlingError(f"--rule auto does not suit this demo: {why}. Leave it out, or name a rule.")
        return self

    def sizes(self, data: Dataset) -> list[int]:
        return [data[0].shape[1], *self.hidden, data[1].shape[1]]

    def network(self, data: Dataset, seed: int) -> Network:
        return Network(self.sizes(data), self.activation, self.output, self.loss, init=self.init, seed=seed)

    def train(self, net: Network, data: Dataset, **more: Any) -> Run:
        settings = {
            name: getattr(self, name) for name in ("epochs", "margin", "batch_size", "weight_decay", "schedule")
        }
        return net.train(data[0], data[1], self.optimizer, **settings, **more)

    def attempt(self, data: Dataset, seed: int, snapshots: bool = False) -> "Attempt":
        # Dense at the start, where most happens and where a run that is solved early ends.
        moments = np.round(self.epochs * np.linspace(0, 1, SNAPSHOTS) ** 2).astype(int).tolist() if snapshots else None
        if self.auto:
            from netling.network.solving import solve

            run = solve(
                self.sizes(data), *data, activation=self.activation, margin=self.margin, seed=seed, snapshots=moments
            )
        else:
            run = self.train(self.network(data, seed), data, snapshots=moments)
        return self.judge(run, data, seed)

    def judge(self, run: Run, data: Dataset, seed: int) -> "Attempt":
        outputs = run.network.predict(data[0])
        wrong = np.flatnonzero(np.abs(outputs - data[1]).max(axis=1) >= self.tolerance)
        return Attempt(self, run, seed, outputs, wrong.tolist(), run.network.error(*data))

    def attempts(self, data: Dataset, seed: int) -> list["Attempt"]:
        """From one seed after another, until a net gets every case right or the tries are used up."""
        made = [self.attempt(data, seed, snapshots=True)]
        while made[-1].wrong and len(made) < TRIES and not self.auto:  # `solve` makes its own fresh starts
            made.append(self.attempt(data, seed + len(made), snapshots=True))
        return made

    def in_words(self) -> str:
        extras = [f"batches of {self.batch_size}"] * bool(self.batch_size)
        extras += [f"weight decay {self.weight_decay:g}"] * bool(self.weight_decay)
        extras += ["steps that shrink to 0"] * bool(self.schedule)
        return rule_in_words(self.optimizer) + (f" ({', '.join(extras)})" if extras else "")


@dataclass(frozen=True, eq=False)
class Attempt:
    """A trained net, tested on its cases."""

    recipe: Recipe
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
        case LevenbergMarquardt():
            return "Levenberg–Marquardt"
    return type(optimizer).__name__
