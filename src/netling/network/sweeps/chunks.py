"""Training one chunk of a sweep: in lanes if its nets fit there, and otherwise one after another."""

from dataclasses import replace

import numpy as np

from netling.core.history import Outcome
from netling.core.initializers import starting_parameters
from netling.core.state import State
from netling.core.threads import Poll, carry_on
from netling.engine import Population, Recording, Variations, measure
from netling.network.sweeps.experiment import Chunk, Columns, Experiment, SweptNet
from netling.training.loop import train_in_stages
from netling.training.populations import Setting


def train_chunk(experiment: Experiment, chunk: Chunk, poll: Poll = carry_on) -> Columns:
    setting = experiment.settings[chunk.first // len(experiment.seeds)]
    kept = experiment.kept._replace(parameters=setting.architecture.parameter_count)
    columns = kept.blank(chunk.last - chunk.first)
    if setting.in_lanes(experiment.cases):
        _in_lanes(experiment, chunk, setting, columns, poll)
    else:
        for at, row in enumerate(range(*chunk)):
            _alone(experiment.net(row), kept.curve_epochs, columns, at, poll)

    diverged = columns["endings"] == Outcome.DIVERGED.code
    ended = np.array(kept.curve_epochs) >= columns["epochs"][:, None]
    for course, final in {"curves": "losses", "test_curves": "test_losses", "snapshots": "parameters"}.items():
        if final != "parameters" and final in columns:
            columns[final][diverged] = np.nan
        if course in columns:  # a net that has ended stays as it is
            columns[course][ended] = columns[final][ended.nonzero()[0]]
    return columns


def _in_lanes(experiment: Experiment, chunk: Chunk, setting: Setting, columns: Columns, poll: Poll) -> None:
    architecture, plan, grid = setting.architecture, setting.plan, experiment.settings
    numbers, places = np.divmod(np.arange(*chunk), len(experiment.seeds))
    seeds = experiment.seeds[places]
    if experiment.starts is not None:
        starts = experiment.starts[places]
    elif len(experiment.seeds) < len(places):
        starts = starting_parameters(architecture, setting.init, experiment.seeds)[places]
    else:
        starts = starting_parameters(architecture, setting.init, seeds)

    own = {"sets": places}
    if numbers[0] != numbers[-1]:
        rows, decays = np.unravel_index(numbers, grid.shape)[2:]
        rates = grid.rules.rates[rows]
        if rates.shape[1] > 1:
            own["rates"] = architecture.for_each_parameter(rates)
            rates = np.ones((len(rates), 1))
        own["rules"] = np.hstack([rates, grid.rules.numbers[rows]])
        if any(grid.decays):
            own["decays"] = np.outer(np.array(grid.decays)[decays], architecture.is_weight())
    if experiment.masks is not None:
        own["free"] = experiment.masks[places] == 0
        for at, place in enumerate(places if plan.tied is not None else ()):  # a mask decides who leads a group
            masked = replace(plan, fixed=experiment.masks[place])
            masked.tie(architecture, starts[at])
            own["free"][at] = masked.free(architecture)

    courses = (columns.get(name) for name in ("curves", "test_curves", "snapshots"))
    recording = Recording(experiment.kept.curve_epochs, experiment.test, *courses)
    results = Population(architecture, experiment.cases, plan, starts, seeds, Variations(**own), recording).run(poll)
    columns["endings"][:], columns["epochs"], columns["losses"], columns["parameters"] = results
    if experiment.test:
        columns["test_losses"] = setting.errors(experiment.test, results.parameters, places)


def _alone(net: SweptNet, curve_epochs: tuple[int, ...], columns: Columns, at: int, poll: Poll) -> None:
    poll()
    architecture, plan = net.setting.architecture, net.setting.plan
    state = State(architecture, net.setting.start(net.seed, net.start), net.seed)

    def keep(place: tuple[int, ...], error: str, test_error: str, parameters: str) -> None:
        columns[error][place] = measure(architecture, state.parameters, net.cases, threads=1).error
        if net.test:
            columns[test_error][place] = measure(architecture, state.parameters, net.test, threads=1).error
        if parameters in columns:
            columns[parameters][place] = state.parameters

    stages = train_in_stages(state, net.cases, plan, curve_epochs, threads=1, poll=lambda epoch: poll())
    for point, history in enumerate(stages):
        poll()
        if history.outcome == Outcome.RUNNING:
            keep((at, point), "curves", "test_curves", "snapshots")
    keep((at,), "losses", "test_losses", "parameters")
    columns["endings"][at], columns["epochs"][at] = history.outcome.code, history.epochs
