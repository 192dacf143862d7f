"""Family trees, from the 1986 paper: to answer questions about relatives, a net invents a code for each person."""

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array
from netling.core.initializers import Uniform
from netling.core.optimizers import Decay, GradientDescent, UnitGradient
from netling.core.progress import progress_bar
from netling.demos import kinship
from netling.demos.kinship import PEOPLE, RELATIONS, TRAITS
from netling.demos.options import Options
from netling.demos.recipe import Attempt, Recipe
from netling.demos.report import Pictures, Report, listed
from netling.demos.telling import graph_pictures, method
from netling.errors import NetlingError
from netling.network import Network

RECIPE = Recipe(
    (12, 12, 6), UnitGradient(0.4), 10_000, loss="cross_entropy", init=Uniform(1), weight_decay=0.008, schedule=Decay()
)
# The paper's main settings, without its gentler first 20 epochs and its dead zone beyond 0.2 and 0.8.
PAPER = Recipe(RECIPE.hidden, GradientDescent(0.01, momentum=0.9), 1500, init=Uniform(0.3), weight_decay=0.2)
SEEDS, HELD_OUT = 20, 4
X, Y = kinship.questions()


def held_out(seed: int) -> NDArray[np.bool_]:
    """The questions that the net of this seed never sees."""
    return np.asarray(np.random.default_rng(seed).permutation(len(X)) < HELD_OUT)


def learn(recipe: Recipe, seed: int) -> Attempt:
    """Train on all other questions, and test on all."""
    net, seen = recipe.network((X, Y), seed), ~held_out(seed)
    cut = np.zeros(len(net.parameters), bool)
    first, half = net.split(cut)[0][0], net.sizes[1] // 2
    first[: len(PEOPLE), half:] = first[len(PEOPLE) :, :half] = True  # people and relations each have their own units
    net.parameters[cut] = 0
    return recipe.judge(recipe.train(net, (X[seen], Y[seen]), fixed=cut), (X, Y), seed)


def marks(attempt: Attempt) -> tuple[int, int]:
    """How many training questions and how many held-out ones it gets right."""
    missed = int(held_out(attempt.seed)[attempt.wrong].sum())
    return attempt.correct - (HELD_OUT - missed), HELD_OUT - missed


def codes(net: Network) -> Array:
    """(people, units): the weights from each person to the person units."""
    return net.weights[0][: len(PEOPLE), : net.sizes[1] // 2]


def run(options: Options) -> Report:
    recipe = RECIPE.changed_by(options).without_auto("its first layer is not fully connected")
    if not recipe.hidden or recipe.hidden[0] < 2:
        raise NetlingError("The first hidden layer is split between people and relations. Give it 2 or more units.")
    attempts, taught = list[Attempt](), len(X) - HELD_OUT
    with progress_bar(f"Training {SEEDS} nets") as progress:
        for seed in range(options.seed, options.seed + SEEDS):
            attempts.append(learn(recipe, seed))
            progress(len(attempts) / SEEDS)
    fits, scores = np.transpose([marks(attempt) for attempt in attempts])
    shown = attempts[int(fits.argmax())]  # the first of the best fits, chosen without a look at the held-out questions
    report, half = Report(shown.run.network, shown.facts()), recipe.hidden[0] // 2
    report.facts |= {"seeds": SEEDS, "fitted": fits.tolist(), "held_out_correct": scores.tolist()}
    report.tell(
        f"Who is Colin's aunt? Two families of {len(PEOPLE) // 2} give {Y.sum():.0f} facts in {len(X)} questions.",
        method(shown),
        f"Its first layer is block-diagonal: {half} units see only the person, and {recipe.hidden[0] - half} only the",
        f"relation. Each seed trains for {shown.run.epochs:,} epochs on {taught} questions, and is then asked the",
        f"other {HELD_OUT}. An answer is right when all {len(PEOPLE)} outputs are within 0.5.",
    )
    report.table(
        [
            ("held-out questions right", *range(HELD_OUT + 1)),
            ("seeds", *np.bincount(scores, minlength=HELD_OUT + 1)),
        ]
    )
    paper = marks(learn(PAPER, shown.seed))[0]
    report.facts["paper_rule_fitted"] = paper
    report.tell(
        f"{np.sum(fits == taught)} of {SEEDS} seeds fit all {taught} training questions. Together they answer",
        f"{scores.sum()} of {SEEDS * HELD_OUT} held-out questions ({scores.mean() / HELD_OUT:.0%}); the paper reports",
        f"one run with all four. Its main settings, {PAPER.in_words()}, fit {paper} of {taught} here",
        f"after {PAPER.epochs:,} epochs. The held-out questions of seed {shown.seed}:",
    )
    _tell_answers(report, shown)
    _tell_codes(report, shown)
    report.pictures = lambda: _pictures(shown)
    return report


def _tell_answers(report: Report, attempt: Attempt) -> None:
    rows = []
    for case in np.flatnonzero(held_out(attempt.seed)):
        person, relation = np.flatnonzero(X[case])
        truth, answer = (
            listed([PEOPLE[at] for at in np.flatnonzero(y > 0.5)]) for y in (Y[case], attempt.outputs[case])
        )
        rows.append((f"{PEOPLE[person]}'s {RELATIONS[relation - len(PEOPLE)]}", truth, answer or "nobody"))
    report.table([("question", "truth", "the net's answer"), *rows], words=3)


def _tell_codes(report: Report, attempt: Attempt) -> None:
    """For each trait, the person unit whose weights follow it most closely."""
    units = codes(attempt.run.network).astype(float)
    units -= units.mean(axis=0)
    rows, report.facts["traits"] = [], {}
    for name, values in TRAITS.items():
        trait = np.subtract(values, np.mean(values))
        match = np.abs(trait @ units) / np.maximum(np.linalg.norm(trait) * np.linalg.norm(units, axis=0), 1e-30)
        report.facts["traits"][name] = {"unit": int(match.argmax()) + 1, "correlation": float(match.max())}
        rows.append((name, match.argmax() + 1, f"{match.max():.2f}"))
    report.tell("The inputs say nothing about who is like whom. How closely does some person unit follow each trait?")
    report.table([("trait", "unit", "correlation"), *rows])


def _pictures(attempt: Attempt) -> Pictures:
    from netling import plots
    from netling.plots import canvas, colors, heatmaps

    net = attempt.run.network
    ax = canvas.axes_or_new(None, 7.4, 3.3)
    heatmaps.heat_map(ax, codes(net).T, [f"unit {unit + 1}" for unit in range(net.sizes[1] // 2)], PEOPLE)
    tree = len(kinship.ENGLISH)
    for place in np.flatnonzero(np.diff(TRAITS["generation"])) + 1:
        ax.axvline(place + 0.5, color=colors.INK if place == tree else "white", linewidth=2)
    canvas.title(ax, "Each person's code: English left, Italian right, by generation", canvas.NORMAL)
    yield "-codes.png", canvas.figure_of(ax)
    yield "-error.png", plots.errors(attempt.run, log=True)
    yield from graph_pictures(net, PEOPLE + RELATIONS, PEOPLE)
