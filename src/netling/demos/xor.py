"""Exclusive or: the smallest task that no straight line solves."""

from dataclasses import replace

import numpy as np

from netling import datasets
from netling.core.initializers import Normal
from netling.core.optimizers import GradientDescent
from netling.demos.options import Options
from netling.demos.recipe import Attempt, Recipe
from netling.demos.report import Pictures, Report, listed
from netling.demos.telling import open_report, plane_pictures, plateau, tell_cases, tell_fall
from netling.network import Network

CLASSIC = Recipe((2,), GradientDescent(1.0), 5000, init=Normal(0.3), margin=0.05)
SEEDS = 8
DATA = datasets.xor()


def band(net: Network) -> str:
    """Two corners are joined by a band through the middle of the square; the data leave open which."""
    return "01 to 10" if net.predict([0.5, 0.5])[0, 0] > 0.5 else "00 to 11"


def hesitation(attempt: Attempt) -> int:
    """For how many epochs E stayed near the cost of answering 0.5 to all four cases."""
    level = 0.5 if attempt.run.network.architecture.loss == "squared" else 4 * np.log(2)
    first, last = plateau(attempt.run.losses, 0.9 * level, 1.1 * level) or (0, -1)
    return last - first + 1


def run(options: Options) -> Report:
    recipe = CLASSIC.changed_by(options)
    report, best = open_report("XOR: is exactly one of two bits on?", recipe.attempts(DATA, options.seed))
    tell_fall(report, best)
    stay = hesitation(best)
    report.tell(
        f"For {stay:,} epochs E stays near the cost of answering 0.5 every time." if stay else "",
        f"After {best.run.epochs:,} epochs from seed {best.seed}, {best.score} cases are right:",
    )
    tell_cases(report, best, DATA, range(4))
    report.facts |= {"outputs": best.outputs[:, 0].tolist(), "plateau_epochs": stay}

    small = recipe if recipe.hidden else replace(recipe, hidden=CLASSIC.hidden)
    large = replace(small, hidden=tuple(4 * units for units in small.hidden))
    seeds = range(best.seed, best.seed + SEEDS)
    smalls, larges = ([size.attempt(DATA, seed) for seed in seeds] for size in (small, large))
    _tell_bands(report, smalls)
    _tell_sizes(report, smalls, larges)

    flat = replace(recipe, hidden=()).attempt(DATA, best.seed)
    report.facts["no_hidden_layer"] = flat.facts() | {"outputs": flat.outputs[:, 0].tolist()}
    report.tell(
        "Without a hidden layer the net can only draw one straight line, and none separates the cases:",
        f"after {flat.run.epochs:,} epochs its outputs are {listed([f'{y:.2f}' for y in flat.outputs[:, 0]])}.",
    )
    report.pictures = lambda: _pictures(best, smalls, [smalls[0], larges[0], flat])
    return report


def _pictures(best: Attempt, seeds: list[Attempt], sizes: list[Attempt]) -> Pictures:
    from netling import plots

    yield from plane_pictures(best, DATA)
    if best.run.epochs:
        yield "-outputs.png", plots.outputs(best.run, *DATA)
    nets = {f"seed {each.seed}{', stuck' * bool(each.wrong)}": each.run.network for each in seeds}
    yield "-seeds.png", plots.gallery(nets, *DATA)
    figure = plots.errors({str(each.run.network.architecture): each.run for each in sizes})
    figure.axes[0].set_xlim(0, max(sizes[0].run.epochs, sizes[1].run.epochs, 1))
    yield "-sizes.png", figure


def _tell_bands(report: Report, attempts: list[Attempt]) -> None:
    kinds: dict[str, list[int]] = {}
    for attempt in attempts:
        kinds.setdefault("stuck" if attempt.wrong else band(attempt.run.network), []).append(attempt.seed)
    report.facts["bands"] = kinds
    seeds = {kind: f"seed{'s' * (len(found) > 1)} {listed(found)}" for kind, found in kinds.items()}
    ways = [f"from {kind} for {which}" for kind, which in seeds.items() if kind != "stuck"]
    report.tell(
        f"Between the four corners the answer is a diagonal band. It runs {', and '.join(ways)}." if ways else "",
        f"The {attempts[0].run.network.architecture} net gets stuck from {seeds['stuck']}." if "stuck" in kinds else "",
    )


def _tell_sizes(report: Report, *groups: list[Attempt]) -> None:
    rows = []
    for attempts in groups:
        solved = [attempt for attempt in attempts if not attempt.wrong]
        epochs = float(np.median([attempt.run.epochs for attempt in solved])) if solved else None
        stay = float(np.median([hesitation(attempt) for attempt in attempts]))
        shape = str(attempts[0].run.network.architecture)
        found = {"net": shape, "solved": len(solved), "median_epochs": epochs, "median_plateau_epochs": stay}
        report.facts.setdefault("by_size", []).append(found)
        rows.append((shape, f"{len(solved)} of {SEEDS}", "-" if epochs is None else f"{epochs:,.0f}", f"{stay:,.0f}"))
    report.tell("A smaller net beside a larger, from the same seeds:")
    report.table([("net", "solved", "median epochs", "epochs at 0.5"), *rows])
