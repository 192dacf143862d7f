"""Training one chunk of a sweep: in lanes if its nets fit there, and otherwise one after another."""

from dataclasses import replace

import numpy as np

from netling.core.history import Outcome
from netling.core.state import State
from netling.core.threads import Poll, carry_on
from netling.engine import Population, Recording, Variations, measure
from netling.network.sweeps.experiment import Chunk, Columns, Experiment, SweptNet
from netling.training.populations import Setting

COURSES = ("curves", "test_curves", "snapshots")  # the columns that follow a net as it trains,
FINALS = ("losses", "test_losses", "parameters")  # and those that have the same at its end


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
    for course, final in zip(COURSES, FINALS, strict=True):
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
        starts = setting.starts(experiment.seeds)[places]
    else:
        starts = setting.starts(seeds)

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

    courses = (columns.get(name) for name in COURSES)
    recording = Recording(experiment.kept.curve_epochs, experiment.test, *courses)
    results = Population(architecture, experiment.cases, plan, starts, seeds, Variations(**own), recording).run(poll)
    columns["endings"][:], columns["epochs"], columns["losses"], columns["parameters"] = results
    if experiment.test:
        columns["test_losses"] = setting.errors(experiment.test, results.parameters, places)


def _alone(net: SweptNet, curve_epochs: tuple[int, ...], columns: Columns, at: int, poll: Poll) -> None:
    state = State(net.setting.architecture, net.setting.start(net.seed, net.start), net.seed)
    for point, (history, error) in enumerate(net.setting.train_alone(state, net.cases, curve_epochs, poll)):
        running = history.outcome == Outcome.RUNNING
        errors, test_errors, parameters = COURSES if running else FINALS
        place = (at, point) if running else at
        columns[errors][place] = error
        if net.test:
            columns[test_errors][place] = measure(state.architecture, state.parameters, net.test, threads=1).error
        if parameters in columns:
            columns[parameters][place] = state.parameters
    columns["endings"][at], columns["epochs"][at] = history.outcome.code, history.epochs
