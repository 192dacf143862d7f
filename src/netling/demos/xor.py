"""Exclusive or: the smallest task that no straight line solves."""

from dataclasses import replace

import numpy as np

import netling as nl
from netling.core.plan import Plan
from netling.core.words import counted, listed, noun_for
from netling.demos import Options
from netling.demos.procedure import Procedure, Trial
from netling.demos.transcript import Pictures, Transcript, plane_pictures, plateau

CLASSIC = Procedure((2,), Plan(nl.GradientDescent(1.0), 5000, margin=0.05), init=nl.Normal(0.3))
# Rumelhart, Hinton and Williams, Parallel Distributed Processing (1986), chapter 8.
ONE_UNIT = Procedure((1,), Plan(nl.GradientDescent(0.5, 0.9), 5000, margin=0.05), init=nl.Uniform(0.3), skip=True)
SEEDS = 8
DATA = nl.datasets.xor()


def band(net: nl.Network) -> str:
    """Two corners are joined by a band through the middle of the square; the data leave open which."""
    return "01 to 10" if net.predict([0.5, 0.5])[0, 0] > 0.5 else "00 to 11"


def plateau_epochs(trial: Trial) -> int:
    """For how many epochs E stayed near the cost of answering 0.5 to all four cases."""
    level = 0.5 if trial.net.architecture.loss == "squared" else 4 * np.log(2)
    first, last = plateau(trial.run.losses, 0.9 * level, 1.1 * level) or (0, -1)
    return last - first + 1


def run(options: Options) -> Transcript:
    procedure = CLASSIC.with_options(options)
    transcript = Transcript.of_best(procedure.trials(DATA, options.seed), "XOR: is exactly one of two bits on?")
    best = transcript.trial
    stay = plateau_epochs(best)
    transcript.say(
        f"For {stay:,} epochs E stays near the cost of answering 0.5 every time." if stay else "",
        f"After {counted(best.run.epochs, 'epoch')} from seed {best.seed}, {best.score} cases are right:",
    )
    transcript.cases(range(4))
    transcript.facts |= {"outputs": best.outputs[:, 0].tolist(), "plateau_epochs": stay}

    def from_seeds(hidden: tuple[int, ...]) -> list[Trial]:
        return [replace(procedure, hidden=hidden).trial(DATA, best.seed + step) for step in range(SEEDS)]

    hidden = procedure.hidden or CLASSIC.hidden
    trials = from_seeds(hidden)
    try:
        smaller, larger = trials, from_seeds(tuple(4 * units for units in hidden))
    except nl.NetlingError:  # the rule cannot take a net so much larger than the one that was asked for
        smaller, larger = from_seeds(CLASSIC.hidden), trials
    _describe_bands(transcript, trials)
    _describe_sizes(transcript, smaller, larger)

    flat = replace(procedure, hidden=()).trial(DATA, best.seed)
    transcript.facts["no_hidden_layer"] = flat.facts() | {"outputs": flat.outputs[:, 0].tolist()}
    outputs = listed((f"{y:.2f}" for y in flat.outputs[:, 0]), last=" and ")
    transcript.say(
        "Without a hidden layer the net can only draw one straight line, and none separates the cases:",
        f"after {counted(flat.run.epochs, 'epoch')} its outputs are {outputs}.",
    )
    one_unit = _describe_one_unit(transcript, best.seed)
    transcript.pictures = lambda: _pictures(best, trials, [smaller[0], larger[0], flat], one_unit)
    return transcript


def _pictures(best: Trial, seeds: list[Trial], sizes: list[Trial], one_unit: Trial) -> Pictures:
    yield from plane_pictures(best)
    if best.run.epochs:
        yield "-outputs.png", nl.plots.outputs(best.run, *DATA)
    nets = {f"seed {each.seed}{', stuck' if each.wrong else ''}": each.net for each in seeds}
    yield "-seeds.png", nl.plots.gallery(nets, *DATA)
    figure = nl.plots.errors({str(each.net.architecture): each.run for each in sizes})
    figure.axes[0].set_xlim(0, max(sizes[0].run.epochs, sizes[1].run.epochs, 1))
    yield "-sizes.png", figure
    yield "-one-unit.png", nl.plots.graph(one_unit.net)


def _describe_one_unit(transcript: Transcript, seed: int) -> Trial:
    """The options do not apply: a net this small is the point, and it keeps a rule that suits it."""
    trial = min(ONE_UNIT.trials(DATA, seed), key=lambda each: (len(each.wrong), each.error))
    hidden = trial.net.activations(DATA[0])[1][:, 0]
    found = {"outputs": trial.outputs[:, 0].tolist(), "hidden": hidden.tolist()}
    transcript.facts["one_hidden_unit"] = trial.facts() | found | {"parameters": trial.net.parameters.tolist()}
    transcript.say(
        "One hidden unit is enough if the output also reads the inputs, through skip links.",
        f"By {ONE_UNIT.in_words()}, after {counted(trial.run.epochs, 'epoch')} from seed {trial.seed},",
        f"{trial.score} cases are right:",
    )
    rows = [
        (f"{x1:g} {x2:g}", f"{level:.3f}", f"{output:.3f}")
        for (x1, x2), level, output in zip(DATA[0], hidden, trial.outputs[:, 0], strict=True)
    ]
    transcript.table([("input", "hidden", "output"), *rows])
    return trial


def _describe_bands(transcript: Transcript, trials: list[Trial]) -> None:
    kinds: dict[str, list[int]] = {}
    for trial in trials:
        kinds.setdefault("stuck" if trial.wrong else band(trial.net), []).append(trial.seed)
    transcript.facts["bands"] = kinds
    seeds = {kind: f"{noun_for(len(at), 'seed')} {listed(at, last=' and ')}" for kind, at in kinds.items()}
    ways = [f"from {kind} for {which}" for kind, which in seeds.items() if kind != "stuck"]
    transcript.say(
        f"Between the four corners the answer is a diagonal band. It runs {', and '.join(ways)}." if ways else "",
        f"The {trials[0].net.architecture} net gets stuck from {seeds['stuck']}." if "stuck" in kinds else "",
    )


def _describe_sizes(transcript: Transcript, *groups: list[Trial]) -> None:
    rows = []
    for trials in groups:
        solved = [trial for trial in trials if not trial.wrong]
        epochs = float(np.median([trial.run.epochs for trial in solved])) if solved else None
        stay = float(np.median([plateau_epochs(trial) for trial in trials]))
        shape = str(trials[0].net.architecture)
        found = {"net": shape, "solved": len(solved), "median_epochs": epochs, "median_plateau_epochs": stay}
        transcript.facts.setdefault("by_size", []).append(found)
        rows.append((shape, f"{len(solved)} of {SEEDS}", "-" if epochs is None else f"{epochs:,.0f}", f"{stay:,.0f}"))
    transcript.say("A smaller net beside a larger, from the same seeds:")
    transcript.table([("net", "solved", "median epochs", "epochs at 0.5"), *rows])
