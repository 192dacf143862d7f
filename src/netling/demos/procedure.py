"""How a demo trains its net, and how the user's options change that."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

import netling as nl
from netling.core import optimizers
from netling.core.architecture import Array
from netling.core.initializers import Initializer
from netling.core.plan import Plan
from netling.datasets import Dataset
from netling.demos import Options

TRIES = 10
LM_EPOCHS = 200  # each of which does the work of many
SNAPSHOTS = 600  # of a run that may be drawn: plenty to choose an animation's frames from
_OWN_NAMES = {nl.GradientDescent: "descent", nl.UnitGradient: "unit", nl.Adam: "adam"}  # naming one changes nothing


@dataclass(frozen=True)
class Procedure:
    hidden: tuple[int, ...]
    plan: Plan
    activation: str = "logistic"
    output: str = "logistic"
    loss: str = "squared"
    init: Initializer | None = None
    skip: bool = False
    tolerance: float = 0.5  # a case is right when each of its outputs is closer than this to the target
    auto: bool = False  # leave all but the sizes to `solve`

    def with_options(self, options: Options) -> Self:
        plan, loss = self.plan, self.loss
        if options.rule and options.rule not in ("auto", _OWN_NAMES[type(plan.optimizer)]):
            # The decays were chosen for the demo's own rule, and could wreck another.
            plan = replace(plan, optimizer=optimizers.named(options.rule), weight_decay=0.0, schedule=None)
        if optimizers.rate_of(plan.optimizer) is None:
            plan = replace(plan, batch_size=None)
        if options.rule == "lm":
            plan = replace(plan, epochs=LM_EPOCHS)
            loss = "squared"
        if options.rate:
            plan = replace(plan, optimizer=optimizers.with_rate(plan.optimizer, options.rate))
        plan = replace(plan, epochs=options.epochs or plan.epochs)
        hidden = self.hidden if options.hidden is None else options.hidden
        return replace(self, hidden=hidden, plan=plan, loss=loss, auto=options.rule == "auto")

    def refuse_auto(self, why: str) -> None:
        if self.auto:
            raise nl.NetlingError(f"--rule auto does not suit this demo: {why}. Leave it out, or name a rule.")

    def sizes(self, data: Dataset) -> list[int]:
        return [data[0].shape[1], *self.hidden, data[1].shape[1]]

    def network(self, data: Dataset, seed: int) -> nl.Network:
        return nl.Network(
            self.sizes(data), self.activation, self.output, self.loss, skip=self.skip, init=self.init, seed=seed
        )

    def train(self, net: nl.Network, data: Dataset, **more: Any) -> nl.Run:
        return net.train(*data, **vars(self.plan) | more)

    def trial(self, data: Dataset, seed: int, snapshots: list[int] | None = None) -> Trial:
        if self.auto:
            sizes, margin = self.sizes(data), self.plan.margin
            run = nl.solve(sizes, *data, activation=self.activation, margin=margin, seed=seed, snapshots=snapshots)
        else:
            run = self.train(self.network(data, seed), data, snapshots=snapshots)
        return self.evaluate(run, data, seed)

    def trials(self, data: Dataset, seed: int) -> list[Trial]:
        """From one seed after another, until a net gets every case right or the tries are used up."""
        # Dense at the start, where most happens and where a run that is solved early ends.
        snapshots = np.round(self.plan.epochs * np.linspace(0, 1, SNAPSHOTS) ** 2).astype(int).tolist()
        made = [self.trial(data, seed, snapshots)]
        while made[-1].wrong and len(made) < TRIES and not self.auto:  # `solve` makes its own fresh starts
            made.append(self.trial(data, seed + len(made), snapshots))
        return made

    def evaluate(self, run: nl.Run, data: Dataset, seed: int) -> Trial:
        outputs = run.network.predict(data[0])
        wrong = np.flatnonzero(np.abs(outputs - data[1]).max(axis=1) >= self.tolerance)
        return Trial(self, run, seed, data, outputs, wrong.tolist(), run.network.error(*data))

    def in_words(self) -> str:
        plan = self.plan
        notes = {
            f"batches of {plan.batch_size}": plan.batch_size,
            f"weight decay {plan.weight_decay:g}": plan.weight_decay,
            "steps that shrink to 0": plan.schedule,
        }
        extras = ", ".join(note for note, used in notes.items() if used)
        return rule_in_words(plan.optimizer) + (f" ({extras})" if extras else "")


@dataclass(frozen=True, eq=False)
class Trial:
    """A trained net, tested on its cases."""

    procedure: Procedure
    run: nl.Run
    seed: int
    data: Dataset
    outputs: Array
    wrong: list[int]  # the cases that it fails
    error: float

    @property
    def net(self) -> nl.Network:
        return self.run.network

    @property
    def correct(self) -> int:
        return len(self.outputs) - len(self.wrong)

    @property
    def score(self) -> str:
        return f"{self.correct:,} of {len(self.outputs):,}"

    def facts(self) -> dict[str, Any]:
        return {
            "sizes": list(self.net.sizes),
            "rule": rule_in_words(self.run.optimizer),
            "seed": self.seed,
            "epochs": self.run.epochs,
            "error": self.error,
            "correct": self.correct,
            "cases": len(self.outputs),
        }


def rule_in_words(optimizer: optimizers.Optimizer) -> str:
    match optimizer:
        case nl.GradientDescent(rate, momentum):
            return f"gradient descent at rate {rate:g}" + (f" with momentum {momentum:g}" if momentum else "")
        case nl.UnitGradient(step):
            return f"the unit gradient with step {step:g}"
        case nl.Adam(rate):
            return f"Adam at rate {rate:g}"
        case nl.LevenbergMarquardt():
            return "Levenberg–Marquardt"
    return type(optimizer).__name__
