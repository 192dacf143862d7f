"""How good a model's answers are, beside the trivial ones."""

from dataclasses import dataclass

import numpy as np

from netling.core.architecture import Array64
from netling.tables.examples import Examples
from netling.tables.model import TableModel

IMPORTANCE_CELLS = 100_000  # rows × slots that are shuffled, at most

Measures = dict[str, float]


@dataclass(frozen=True)
class Score:
    """For one target. The baseline always answers with the training rows' class shares, or their mean."""

    target: str
    model: Measures
    baseline: Measures


def _measures(examples: Examples, answers: Array64, target: int) -> Measures:
    def mean(values: Array64) -> float:
        return float(np.average(values, weights=examples.weights))

    if examples.classes:  # a label that the model has never seen is class −1, and always missed
        truth = examples.answers
        right, given = answers.argmax(axis=1) == truth, answers[np.arange(len(truth)), truth] * (truth >= 0)
        weights = np.ones(len(truth)) if examples.weights is None else examples.weights
        found, wanted = (np.bincount(truth + 1, each) for each in (weights * right, weights))
        recalls = found[wanted > 0] / wanted[wanted > 0]
        return {
            "accuracy": mean(right),
            "balanced_accuracy": float(recalls.mean()),
            "log_loss": mean(-np.log(np.maximum(given, 1e-15))) + 0.0,
        }
    truth = examples.answers[:, target]
    misses, variance = answers[:, target] - truth, mean((truth - mean(truth)) ** 2)
    r2 = 1 - mean(misses**2) / variance if np.ptp(truth) else np.nan
    return {"rmse": mean(misses**2) ** 0.5, "mae": mean(np.abs(misses)), "r2": r2}


def score(model: TableModel, examples: Examples, answers: Array64) -> list[Score]:
    trivial = np.broadcast_to(model.prior, answers.shape)
    return [
        Score(name, _measures(examples, answers, target), _measures(examples, trivial, target))
        for target, name in enumerate(model.targets)
    ]


def rows_of(score: Score) -> list[tuple[str, str, str]]:
    """Each measure's name, and its value for the model and for the baseline, as text."""
    names = {"rmse": "root mean squared error", "mae": "mean absolute error", "r2": "R²"}

    def shown(measure: str, value: float) -> str:
        if measure.endswith("accuracy"):
            return f"{value:.1%}"
        if np.isnan(value):
            return "none"
        if 1e3 <= abs(value) < 1e9:
            return f"{value:,.0f}"
        return f"{value:z.3f}" if measure == "r2" else f"{value:.4g}"

    return [
        (names.get(name, name.replace("_", " ")), shown(name, value), shown(name, score.baseline[name]))
        for name, value in score.model.items()
    ]


def baseline_of(model: TableModel) -> str:
    if model.classes:
        return f"{model.classes[model.prior.argmax()]}, the most common class in training"
    return "the mean of the training rows"


def importances(model: TableModel, examples: Examples, seed: int = 0) -> dict[str, float]:
    """How much the squared error grows when one input is shuffled, as a share of the baseline's. Largest first."""
    chance, slots = np.random.default_rng(seed), max(len(model.slots), 1)
    some = examples.take(chance.permutation(len(examples))[: np.clip(IMPORTANCE_CELLS // slots, 50, 5000)])
    repeats = max(1, min(2000, IMPORTANCE_CELLS // slots) // len(some))
    some = some.take(np.tile(np.arange(len(some)), repeats))
    truth = np.equal.outer(some.answers, range(len(model.classes))) if model.classes else some.answers
    units = 1 if model.classes else np.where(model.spread > 0, model.spread, 1)
    rows = model.read(some.inputs)

    def error(answers: Array64) -> float:
        return float(np.average((((answers - truth) / units) ** 2).sum(axis=1), weights=some.weights))

    before, trivial, growth = error(model.answer(rows)), error(model.prior) or 1, {}
    for place, slot in enumerate(model.slots):
        shuffled = rows.copy()
        shuffled[:, place] = chance.permutation(rows[:, place])
        growth[slot.name] = (error(model.answer(shuffled)) - before) / trivial
    return dict(sorted(growth.items(), key=lambda pair: -pair[1]))
