"""Many nets that differ only in their seed, trained on whichever engine suits their shape."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Architecture, Array
from netling.core.cases import Cases
from netling.core.history import OUTCOMES, History, Outcome
from netling.core.initializers import Initializer, starting_parameters
from netling.core.optimizers import Adam, label
from netling.core.plan import Plan
from netling.core.state import State
from netling.core.threads import Poll, carry_on
from netling.engine import Population, Results, Variations, fits_lanes, measure
from netling.training import loop
from netling.training.advice import advise

Seeds = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Setting:
    """Everything that decides a net's training, but for its seed and the data."""

    architecture: Architecture
    init: Initializer | None
    plan: Plan

    @property
    def label(self) -> str:
        decay = self.plan.weight_decay and f"decay {self.plan.weight_decay:g}"
        return ", ".join(map(str, filter(None, [self.architecture, label(self.plan.optimizer), decay, self.init])))

    def starts(self, seeds: Seeds) -> Array:
        return starting_parameters(self.architecture, self.init, seeds)

    def in_lanes(self, cases: Cases) -> bool:
        return fits_lanes(self.architecture, self.plan, len(cases))

    def train(
        self, cases: Cases, seeds: Seeds, poll: Poll = carry_on, until_first: bool = False, threads: int | None = 1
    ) -> Results:
        """Train a net for each seed, by default on one core, or only `until_first` one is solved."""
        starts = self.starts(seeds)
        if self.in_lanes(cases):
            results = Population(self.architecture, cases, self.plan, starts, seeds).run(poll, until_first)
        else:
            results = Results.blank(starts)
            for net, parameters in enumerate(results.parameters):
                state = State(self.architecture, parameters, int(seeds[net]))
                history, results.errors[net] = next(self.train_alone(state, cases, (), poll, threads))
                results.outcomes[net] = history.outcome.code
                results.epochs[net] = history.epochs
                if until_first and history.solved:
                    break
        results.errors[results.outcomes == Outcome.DIVERGED.code] = np.nan
        return results

    def train_alone(
        self, state: State, cases: Cases, pauses: Iterable[int], poll: Poll, threads: int | None = 1
    ) -> Iterator[tuple[History, float]]:
        """Train one net outside the lanes, and yield its history and error at each pause and at the end."""
        poll()
        for history in loop.train_in_stages(state, cases, self.plan, pauses, threads=threads, poll=lambda _: poll()):
            yield history, measure(self.architecture, state.parameters, cases, threads=1).error
            poll()

    def errors(self, cases: Cases, parameters: Array, sets: NDArray[np.intp] | None = None) -> NDArray[np.float64]:
        """Each net's error on some cases or, if those hold several sets, on its own."""
        seeds = np.zeros(len(parameters), np.int64)
        if self.in_lanes(cases):
            no_training = Plan(Adam(), epochs=0)
            return Population(self.architecture, cases, no_training, parameters, seeds, Variations(sets)).run().errors
        pairs = zip(parameters, seeds if sets is None else sets, strict=True)
        return np.array([measure(self.architecture, row, cases.one(own), threads=1).error for row, own in pairs])

    def start(self, seed: int, given: Array | None = None) -> Array:
        """One net's first weights: those given, or else the seed's."""
        return self.starts(np.array([seed]))[0] if given is None else given.copy()

    def replay(
        self, cases: Cases, seed: int, snapshots: int | Iterable[int] | None = None, start: Array | None = None
    ) -> tuple[State, History]:
        """Train one seed again, on the same engine and so with the same result, and keep the record."""
        architecture, plan = self.architecture, self.plan
        wanted = loop.snapshot_epochs(snapshots, plan.epochs, architecture.parameter_count)
        starts = self.start(seed, start)[None]
        if not self.in_lanes(cases):
            state = State(architecture, starts[0], seed)
            return state, loop.train(state, cases, plan, loop.Hooks(snapshots=wanted))
        population = Population(architecture, cases, plan, starts, np.array([seed]))
        losses, kept, optimizer_state = population.record(wanted)
        outcome = OUTCOMES[population.results.outcomes[0]]
        state = State(architecture, population.results.parameters[0], seed, len(losses))
        if outcome != Outcome.DIVERGED:
            state.optimizer_state = optimizer_state
        if wanted:
            kept[len(losses)] = state.parameters.copy()
        history = History(outcome, plan.optimizer, losses, None, loop.summed_rows(state, cases), snapshots=kept)
        return state, replace(history, advice=advise(state, cases, plan, history))

    def lasting(self, epochs: int) -> Setting:
        return replace(self, plan=replace(self.plan, epochs=epochs))
