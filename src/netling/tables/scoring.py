"""How good a model's answers are, beside the trivial ones, and how sure that is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.model import Label
from netling.tables import measures
from netling.tables.bounded import Bounded
from netling.tables.columns.slots import read_slots
from netling.tables.examples import Examples, Indices
from netling.tables.fit.splitting import groups_of, stretches_of
from netling.tables.intervals import COVERAGE
from netling.tables.measures import Estimate, Ranking
from netling.tables.model import TableModel

STRETCHES = 10  # of a series, that count as independent evidence
MOST_CLASSES = 200  # that are each scored alone

Measures = dict[str, float]


@dataclass(frozen=True)
class Score:
    """For one target. The baseline always answers with the training rows' class shares, or their mean."""

    target: str
    model: Measures
    baseline: Measures
    margins: Measures  # half the widths of the 95% confidence intervals of the model's measures


class ClassScore(NamedTuple):
    """One class against all others. The counts are of rows, whatever their weights."""

    label: Label
    rows: int
    found: int
    false_alarms: int
    measures: Measures


class IntervalScore(NamedTuple):
    coverage: float  # as promised
    covered: float
    margin: float  # of that
    width: float  # the mean


@dataclass(frozen=True, eq=False)
class Assessment:
    """A model's answers on labelled rows."""

    model: TableModel
    examples: Examples
    rows: Array64  # the examples' slots
    answers: Array64
    coverage: float = COVERAGE  # of the intervals that are checked
    for_intervals: Assessment | None = None  # stands in where these rows also set the intervals

    @classmethod
    def of(cls, model: TableModel, examples: Examples, coverage: float = COVERAGE) -> Self:
        rows = read_slots(model.slots, examples.inputs)
        return cls(model, examples, rows, model.answer(rows), coverage)

    @cached_property
    def groups(self) -> Indices | None:
        """Of rows that err alike, if there are any."""
        return groups_of(self.examples) if self.examples.times is None else stretches_of(self.examples, STRETCHES)

    @cached_property
    def ends(self) -> tuple[Array64, Array64] | None:
        """Of each row's intervals, if the model has such."""
        if self.model.intervals is None or not self.model.intervals.covers(self.coverage):
            return None
        return Bounded(self.model, self.coverage).ends(self.rows, self.answers)

    @cached_property
    def interval_scores(self) -> list[IntervalScore]:
        """For each target; none if there are no intervals."""
        if self.for_intervals:
            return self.for_intervals.interval_scores
        if self.ends is None:
            return []
        weights = _weights(self.examples)
        scores = []
        for truth, low, high in zip(self.examples.answers.T, self.ends[0].T, self.ends[1].T, strict=True):
            covered = measures.share((low <= truth) & (truth <= high), weights)
            width = measures.mean(high - low, weights).value
            scores.append(IntervalScore(self.coverage, covered.value, covered.margin(self.groups), width))
        return scores

    @cached_property
    def scores(self) -> list[Score]:
        return score(self.model, self.examples, self.answers, self.groups)

    @cached_property
    def decisions(self) -> Indices:
        return self.model.decide(self.answers)

    @cached_property
    def by_class(self) -> list[ClassScore]:
        """Empty for amounts, and for very many classes."""
        scores = []
        for place, label in enumerate(self.model.classes if len(self.model.classes) <= MOST_CLASSES else ()):
            actual = self.examples.answers == place
            claimed = self.decisions == place
            found = _of_class(self.examples, self.answers, self.decisions, place)
            hits = int(np.sum(actual & claimed))
            scores.append(ClassScore(label, int(actual.sum()), hits, int(claimed.sum()) - hits, _values(found)))
        return scores

    def ranking(self, place: int) -> Ranking:
        return Ranking(self.examples.answers == place, self.answers[:, place], _weights(self.examples))


def accuracy(truth: NDArray[Any], answers: Array64) -> float:
    return float(np.mean(answers.argmax(axis=1) == truth))


def r_squared(truth: Array64, answers: Array64) -> float:
    return measures.explained(truth, answers, np.ones(len(truth))).value


def score(model: TableModel, examples: Examples, answers: Array64, groups: Indices | None = None) -> list[Score]:
    trivial = np.broadcast_to(model.prior, answers.shape)
    if model.classes:
        ours = [_of_classes(examples, answers, model.decide(answers), model.positive)]
        baselines = [_of_classes(examples, trivial, trivial.argmax(axis=1), model.positive)]
    else:
        ours = [_of_amounts(examples, answers, target) for target in range(len(model.targets))]
        baselines = [_of_amounts(examples, trivial, target) for target in range(len(model.targets))]
    return [
        Score(target, _values(found), _values(baseline), {name: each.margin(groups) for name, each in found.items()})
        for target, found, baseline in zip(model.targets, ours, baselines, strict=True)
    ]


def _values(estimates: dict[str, Estimate]) -> Measures:
    return {name: estimate.value for name, estimate in estimates.items()}


def _weights(examples: Examples) -> Array64:
    return np.ones(len(examples)) if examples.weights is None else examples.weights


def _of_amounts(examples: Examples, answers: Array64, target: int) -> dict[str, Estimate]:
    weights = _weights(examples)
    truth = examples.answers[:, target]
    residuals = answers[:, target] - truth
    return {
        "rmse": measures.root_mean_square(residuals, weights),
        "mae": measures.mean(np.abs(residuals), weights),
        "r2": measures.explained(truth, answers[:, target], weights),
    }


def _of_classes(examples: Examples, answers: Array64, decisions: Indices, positive: int | None) -> dict[str, Estimate]:
    weights = _weights(examples)
    truth = examples.answers  # a label that the model has never seen is class −1, and always missed
    likelihoods = np.where(truth >= 0, answers[np.arange(len(truth)), truth], 0)
    overall = {
        "accuracy": measures.share(decisions == truth, weights),
        "balanced_accuracy": measures.balanced_accuracy(truth, decisions == truth, weights),
        "log_loss": measures.mean(-np.log(np.maximum(likelihoods, 1e-15)), weights),
    }
    return overall if positive is None else overall | _of_class(examples, answers, decisions, positive)


def _of_class(examples: Examples, answers: Array64, decisions: Indices, place: int) -> dict[str, Estimate]:
    weights = _weights(examples)
    actual = examples.answers == place
    claimed = decisions == place
    ranking = Ranking(actual, answers[:, place], weights)
    return {
        "precision": measures.share(actual, weights * claimed),
        "recall": measures.share(claimed, weights * actual),
        "roc_auc": ranking.roc_auc(),
        "pr_auc": ranking.average_precision(),
    }
