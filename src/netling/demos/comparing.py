"""Training rules side by side, each from the same thousand seeds."""

from typing import TYPE_CHECKING, Any

from netling.core.initializers import Uniform
from netling.core.optimizers import Adam, GradientDescent, UnitGradient
from netling.datasets import Dataset
from netling.demos.recipe import Recipe
from netling.demos.report import Report

if TYPE_CHECKING:
    from netling.network.sweeps import Summary, Sweep

SEEDS = 1000
PLAIN, UNIT, BALANCED = "plain descent, rate 1", "unit gradient, step 0.1", ", balanced"
RULES: dict[str, dict[str, Any]] = {
    PLAIN: {"optimizer": GradientDescent(1.0)},
    "the paper's momentum": {"optimizer": GradientDescent(0.1, momentum=0.9), "init": Uniform(0.3)},
    UNIT: {"optimizer": UnitGradient(0.1)},
    "Adam, rate 0.1": {"optimizer": Adam(0.1)},
    PLAIN + BALANCED: {"optimizer": GradientDescent(1.0), "balanced": True},
    UNIT + BALANCED: {"optimizer": UnitGradient(0.1), "balanced": True},
}


def compare(report: Report, recipe: Recipe, data: Dataset, seed: int) -> dict[str, "Sweep"]:
    from netling.network.sweeps import sweep

    common: dict[str, Any] = {
        "seeds": range(seed, seed + SEEDS),
        "epochs": recipe.epochs,
        "margin": 0.5,
        "init": recipe.init,
    }
    sweeps = {name: sweep(recipe.sizes(data), *data, **common | rule, progress=True) for name, rule in RULES.items()}
    found = {name: runs.summary()[0] for name, runs in sweeps.items()}
    kept = ("nets", "solved", "share", "interval", "median_epochs")
    report.facts["comparison"] = {name: {key: getattr(row, key) for key in kept} for name, row in found.items()}
    report.tell(
        f"Each rule from {SEEDS:,} seeds, for at most {recipe.epochs:,} epochs. A net is solved once every output is",
        "within 0.5. A balanced batch is drawn at random, half from each class.",
    )
    rows = []
    for name, row in found.items():
        median = "-" if row.median_epochs is None else f"{row.median_epochs:,.0f}"
        rows.append((name, f"{row.share:.1%}", "{:.1%} to {:.1%}".format(*row.interval), median))
    report.table([("rule", "solved", "95% interval", "median epochs"), *rows])
    surest = max(found, key=lambda name: found[name].share)
    report.tell(
        f"The surest is {surest}." if found[surest].solved else "No rule solves this net.",
        against("Beside plain descent, the unit gradient", found[UNIT], found[PLAIN]),
        against("With balanced batches, plain descent", found[PLAIN + BALANCED], found[PLAIN]),
        against("With balanced batches, the unit gradient", found[UNIT + BALANCED], found[UNIT]),
    )
    return sweeps


def against(subject: str, this: "Summary", other: "Summary") -> str:
    """How one rule did beside another, claiming a difference in success only where the intervals are apart."""
    if not this.solved and not other.solved:
        return ""
    fewer, more = this.interval[1] < other.interval[0], this.interval[0] > other.interval[1]
    share = "fewer" if fewer else "more" if more else "about as many"
    text = f"{subject} solves {share} ({this.share:.1%} against {other.share:.1%})"
    if min(this.solved, other.solved) < 20 or not this.median_epochs or not other.median_epochs:
        return f"{text}."  # too few for a median to mean much
    ratio = other.median_epochs / this.median_epochs
    return f"{text}, and those {max(ratio, 1 / ratio):.1f} times {'faster' if ratio > 1 else 'slower'}."
