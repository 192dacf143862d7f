"""Family trees, from the 1986 paper: to answer questions about relatives, a net invents a code for each person."""

import numpy as np
from numpy.typing import NDArray

import netling as nl
from netling.core.architecture import Array
from netling.core.plan import Plan
from netling.core.progress import progress_bar
from netling.core.words import counted, listed
from netling.datasets import PEOPLE, RELATIONS, TRAITS, family_trees
from netling.demos import Options
from netling.demos.procedure import Procedure, Trial
from netling.demos.transcript import Pictures, Transcript, graph_pictures

PLAN = Plan(nl.UnitGradient(0.4), 10_000, weight_decay=0.008, schedule=nl.Decay())
PROCEDURE = Procedure((12, 12, 6), PLAN, loss="cross_entropy", init=nl.Uniform(1))
# The paper's main settings, without its gentler first 20 epochs and its dead zone beyond 0.2 and 0.8.
PAPER = Procedure((12, 12, 6), Plan(nl.GradientDescent(0.01, 0.9), 1500, weight_decay=0.2), init=nl.Uniform(0.3))
SEEDS = 20
HELD_OUT = 4
FAMILY = len(PEOPLE) // 2
X, Y = family_trees()


def held_out(seed: int) -> NDArray[np.bool_]:
    """The questions that the net of this seed never sees."""
    return np.asarray(np.random.default_rng(seed).permutation(len(X)) < HELD_OUT)


def learn(procedure: Procedure, seed: int) -> Trial:
    """Train on all other questions, and test on all."""
    net = procedure.network((X, Y), seed)
    cut = np.zeros(len(net.parameters), bool)
    first = net.split(cut)[0][0]
    half = net.sizes[1] // 2
    first[: len(PEOPLE), half:] = first[len(PEOPLE) :, :half] = True  # people and relations each have their own units
    net.parameters[cut] = 0
    seen = ~held_out(seed)
    return procedure.evaluate(procedure.train(net, (X[seen], Y[seen]), fixed=cut), (X, Y), seed)


def scores(trial: Trial) -> tuple[int, int]:
    """How many training questions and how many held-out ones it gets right."""
    missed = int(held_out(trial.seed)[trial.wrong].sum())
    return trial.correct - (HELD_OUT - missed), HELD_OUT - missed


def codes(net: nl.Network) -> Array:
    """(people, units): the weights from each person to the person units."""
    return net.weights[0][: len(PEOPLE), : net.sizes[1] // 2]


def run(options: Options) -> Transcript:
    procedure = PROCEDURE.with_options(options)
    procedure.refuse_auto("its first layer is not fully connected")
    if not procedure.hidden or procedure.hidden[0] < 2:
        raise nl.NetlingError("The first hidden layer is split between people and relations. Give it 2 or more units.")
    trials = []
    with progress_bar(f"Training {SEEDS} nets") as progress:
        for seed in range(options.seed, options.seed + SEEDS):
            trials.append(learn(procedure, seed))
            progress(len(trials) / SEEDS)
    fits, passed = np.transpose([scores(trial) for trial in trials])
    shown = trials[int(fits.argmax())]  # the first of the best fits, chosen without a look at the held-out questions
    taught = len(X) - HELD_OUT
    half = procedure.hidden[0] // 2
    transcript = Transcript(
        shown,
        f"Who is Colin's aunt? Two families of {FAMILY} give {Y.sum():.0f} facts in {len(X)} questions.",
        f"Its first layer is block-diagonal: {counted(half, 'unit')} {'see' if half > 1 else 'sees'} only the person, "
        f"and {procedure.hidden[0] - half} only the relation. Each seed trains for "
        f"{counted(shown.run.epochs, 'epoch')} on {taught} questions, and is then asked the other {HELD_OUT}. "
        f"An answer is right when all {len(PEOPLE)} outputs are within 0.5.",
    )
    transcript.facts |= {"seeds": SEEDS, "fitted": fits.tolist(), "held_out_correct": passed.tolist()}
    seeds = np.bincount(passed, minlength=HELD_OUT + 1)
    transcript.table([("held-out questions right", *range(HELD_OUT + 1)), ("seeds", *seeds)])
    paper = scores(learn(PAPER, shown.seed))[0]
    transcript.facts["paper_rule_fitted"] = paper
    transcript.say(
        f"{np.sum(fits == taught)} of {SEEDS} seeds fit all {taught} training questions. Together they answer",
        f"{passed.sum()} of {SEEDS * HELD_OUT} held-out questions ({passed.mean() / HELD_OUT:.0%}); the paper reports",
        f"one run with all four. Its main settings, {PAPER.in_words()}, fit {paper} of {taught} here",
        f"after {PAPER.plan.epochs:,} epochs. The held-out questions of seed {shown.seed}:",
    )
    _describe_answers(transcript, shown)
    _describe_codes(transcript, shown)
    transcript.pictures = lambda: _pictures(shown)
    return transcript


def _names(outputs: Array) -> str:
    return listed(np.compress(outputs > 0.5, PEOPLE), most=len(PEOPLE), last=" and ") or "nobody"


def _describe_answers(transcript: Transcript, trial: Trial) -> None:
    rows = []
    for case in np.flatnonzero(held_out(trial.seed)):
        person, relation = np.flatnonzero(X[case])
        question = f"{PEOPLE[person]}'s {RELATIONS[relation - len(PEOPLE)]}"
        rows.append((question, _names(Y[case]), _names(trial.outputs[case])))
    transcript.table([("question", "truth", "the net's answer"), *rows], left=3)


def _describe_codes(transcript: Transcript, trial: Trial) -> None:
    """For each trait, the person unit whose weights follow it most closely."""
    units = codes(trial.net).astype(float)
    units -= units.mean(axis=0)
    rows = []
    for name, values in TRAITS.items():
        trait = np.subtract(values, np.mean(values))
        match = np.abs(trait @ units) / np.maximum(np.linalg.norm(trait) * np.linalg.norm(units, axis=0), 1e-30)
        unit = int(match.argmax()) + 1
        transcript.facts.setdefault("traits", {})[name] = {"unit": unit, "correlation": float(match.max())}
        rows.append((name, unit, f"{match.max():.2f}"))
    transcript.say(
        "The inputs say nothing about who is like whom. How closely does some person unit follow each trait?"
    )
    transcript.table([("trait", "unit", "correlation"), *rows])


def _pictures(trial: Trial) -> Pictures:
    from netling.plots import canvas, colors, heatmaps

    net = trial.net
    ax = canvas.axes_or_new(None, 7.4, 3.3)
    heatmaps.heat_map(ax, codes(net).T, [f"unit {unit + 1}" for unit in range(net.sizes[1] // 2)], PEOPLE)
    for place in np.flatnonzero(np.diff(TRAITS["generation"])) + 1:
        ax.axvline(place + 0.5, color=colors.INK if place == FAMILY else "white", linewidth=2)
    canvas.title(ax, "Each person's code: English left, Italian right, by generation", canvas.NORMAL)
    yield "-codes.png", canvas.figure_of(ax)
    yield "-error.png", nl.plots.errors(trial.run, log=True)
    yield from graph_pictures(net, PEOPLE + RELATIONS, PEOPLE)
