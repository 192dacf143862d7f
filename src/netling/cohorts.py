"""Many nets that differ only in their seed, trained on whichever engine suits their shape."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from netling import training
from netling.advice import advise
from netling.architecture import Architecture, Array
from netling.cases import Cases
from netling.engine.heats import Heat, Results, fits_lanes
from netling.engine.one_net import DIVERGED, SOLVED
from netling.engine.trainer import measure
from netling.history import History
from netling.initializers import Initializer, starting_parameters
from netling.learner import Learner
from netling.optimizers import Adam, label
from netling.plan import Plan

Seeds = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Setting:
    """Everything that decides a net's training, but for its seed and the data."""

    architecture: Architecture
    init: Initializer | None
    plan: Plan

    @property
    def label(self) -> str:
        return ", ".join([str(self.architecture), label(self.plan.optimizer), *([str(self.init)] if self.init else [])])

    def in_lanes(self, cases: Cases) -> bool:
        return fits_lanes(self.architecture, self.plan, len(cases))

    def train(
        self,
        cases: Cases,
        seeds: Seeds,
        watch: Callable[[], None] = lambda: None,
        until_first: bool = False,
        threads: int | None = 1,
    ) -> Results:
        """Train a net for each seed, by default on one core. `watch` is called often, and may raise."""
        starts = starting_parameters(self.architecture, self.init, seeds)
        if self.in_lanes(cases):
            results = Heat(self.architecture, cases, self.plan, starts, seeds).run(watch, until_first)
        else:
            results = Results.blank(starts)
            for net, parameters in enumerate(results.parameters):
                watch()
                trainer = training.new_trainer(
                    Learner(self.architecture, parameters, int(seeds[net])), cases, self.plan, None, threads
                )
                results.outcomes[net] = trainer.advance(self.plan.epochs, watch)
                results.epochs[net] = trainer.progress.epoch
                results.errors[net] = self.errors(cases, parameters[None])[0]
                if until_first and results.outcomes[net] == SOLVED:
                    break
        results.errors[results.outcomes == DIVERGED] = np.nan
        return results

    def errors(self, cases: Cases, parameters: Array) -> NDArray[np.float64]:
        """Each net's error on some cases."""
        if not self.in_lanes(cases):
            return np.array(
                [measure(self.architecture, row, cases, gradient=False, threads=1)[0] for row in parameters]
            )
        no_training = Plan(Adam(), epochs=0)
        return Heat(self.architecture, cases, no_training, parameters, np.zeros(len(parameters), np.int64)).run().errors

    def replay(self, cases: Cases, seed: int, snapshots: int | Iterable[int] | None = None) -> tuple[Learner, History]:
        """Train one seed again, on the same engine and so with the same result, and keep the record."""
        architecture, plan, watch = self.architecture, self.plan, training.Watch(snapshots=snapshots)
        starts = starting_parameters(architecture, self.init, [seed])
        if not self.in_lanes(cases):
            learner = Learner(architecture, starts[0], seed)
            return learner, training.train(learner, cases, plan, watch)
        heat = Heat(architecture, cases, plan, starts, np.array([seed]))
        wanted = watch.snapshot_epochs(plan.epochs, architecture.parameter_count)
        losses, kept, memory = heat.record(wanted)
        outcome = training.ENDINGS[heat.results.outcomes[0]]
        usable = heat.results.outcomes[0] != DIVERGED
        learner = Learner(architecture, heat.results.parameters[0], seed, len(losses), memory if usable else None)
        if wanted:
            kept[len(losses)] = learner.parameters.copy()
        rows = 1 if architecture.reduction == "mean" else len(cases)
        advice = advise(learner, cases, outcome, losses)
        return learner, History(outcome, plan.optimizer, losses, None, (rows, 1), kept, advice)

    def lasting(self, epochs: int) -> "Setting":
        return replace(self, plan=replace(self.plan, epochs=epochs))
