"""How good a model's answers are, beside the trivial ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.tables.columns.slots import read_slots
from netling.tables.examples import Examples
from netling.tables.fit.targets import ideal_answers
from netling.tables.model import TableModel

IMPORTANCE_CELLS = 100_000  # rows × slots that are shuffled, at most

Measures = dict[str, float]


@dataclass(frozen=True)
class Score:
    """For one target. The baseline always answers with the training rows' class shares, or their mean."""

    target: str
    model: Measures
    baseline: Measures


def accuracy(truth: NDArray[Any], answers: Array64, weights: Array64 | None = None) -> float:
    return float(np.average(answers.argmax(axis=1) == truth, weights=weights))


def r_squared(truth: Array64, answers: Array64, weights: Array64 | None = None) -> float:
    """NaN for amounts that are all the same."""
    if not (span := np.ptp(truth)):
        return np.nan
    residuals, deviations = (answers - truth) / span, (truth - np.average(truth, weights=weights)) / span
    return float(1 - np.average(residuals**2, weights=weights) / np.average(deviations**2, weights=weights))


def _measures(examples: Examples, answers: Array64, target: int) -> Measures:
    def mean(values: Array64) -> float:
        return float(np.average(values, weights=examples.weights))

    if not examples.classes:
        truth = examples.answers[:, target]
        residuals = answers[:, target] - truth
        r2 = r_squared(truth, answers[:, target], examples.weights)
        return {"rmse": mean(residuals**2) ** 0.5, "mae": mean(np.abs(residuals)), "r2": r2}
    truth = examples.answers  # a label that the model has never seen is class −1, and always missed
    likelihoods = np.where(truth >= 0, answers[np.arange(len(truth)), truth], 0)
    weights = np.ones(len(truth)) if examples.weights is None else examples.weights
    found = np.bincount(truth + 1, weights * (answers.argmax(axis=1) == truth))
    wanted = np.bincount(truth + 1, weights)
    return {
        "accuracy": accuracy(truth, answers, examples.weights),
        "balanced_accuracy": float(np.mean(found[wanted > 0] / wanted[wanted > 0])),
        "log_loss": mean(-np.log(np.maximum(likelihoods, 1e-15))) + 0.0,  # never −0
    }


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
    random = np.random.default_rng(seed)
    affordable = IMPORTANCE_CELLS // max(len(model.slots), 1)
    some = examples.take(random.permutation(len(examples))[: np.clip(affordable, 50, 5000)])
    repeats = max(1, min(2000, affordable) // len(some))
    some = some.take(np.tile(np.arange(len(some)), repeats))
    truth = ideal_answers(some)
    units = 1 if model.classes else np.where(model.spread > 0, model.spread, 1)
    rows = read_slots(model.slots, some.inputs)

    def error(answers: Array64) -> float:
        return float(np.average((((answers - truth) / units) ** 2).sum(axis=1), weights=some.weights))

    before, trivial = error(model.answer(rows)), error(model.prior) or 1
    growth = {}
    for place, slot in enumerate(model.slots):
        shuffled = rows.copy()
        shuffled[:, place] = random.permutation(rows[:, place])
        growth[slot.name] = (error(model.answer(shuffled)) - before) / trivial
    return dict(sorted(growth.items(), key=lambda pair: -pair[1]))
