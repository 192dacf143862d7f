"""A trained table model and its scores in words, for the terminal and for the report."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from netling.core.model import Slot
from netling.core.words import counted, listed, shown
from netling.tables.model import TableModel
from netling.tables.number_blocks import entries_of
from netling.tables.scoring import Assessment, ClassScore
from netling.tables.transform import Transform

RARE = 0.2  # a class with less of the rows is one that accuracy says little about
SHORTFALL = 0.05  # of an interval's coverage, that is worth a note

Row = tuple[str, ...]

_NAMES = {
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
    "r2": "R²",
    "roc_auc": "area under ROC",
    "pr_auc": "area under PR",
}
_AT_REQUEST = ("named in --ignore", "holds the ")  # how the reasons start that are the user's own
_SHARES = ("accuracy", "balanced_accuracy", "precision", "recall", "covered")
_OUT_OF_ONE = ("r2", "roc_auc", "pr_auc")


def described(model: TableModel, rows: int) -> list[tuple[str, str]]:
    """Headings with a line of text each."""
    targets = ", ".join(model.targets)
    task = f"classification of {targets} into {listed(model.classes)}" if model.classes else f"regression of {targets}"
    shapes = Counter(str(member.state.architecture) for member in model.members)
    lines = {
        "Rows": f"{rows:,}",
        "Task": task,
        "Inputs": listed([_named(slot) for slot in model.slots], 40),
        "Left out": listed([f"{name} ({reason})" for name, reason in model.ignored.items()], 40),
        "Model": ", ".join(f"{counted(count, 'net')} of {shape}" for shape, count in shapes.items()),
    }
    if not all(why.startswith(_AT_REQUEST) for why in model.ignored.values()):
        lines["Left out"] += ". To keep one: --use COLUMN"
    if model.transform:
        lines["Learned"] = listed(list(_transformed(model, model.transform)), 5)
    if model.budget:
        lines["Flash"] = str(model.budget)
    if model.threshold:
        lines["Answers"] = f"{model.classes[model.threshold.place]} from a probability of {model.threshold.level:g}"
    return [(heading, text) for heading, text in lines.items() if text]


def _transformed(model: TableModel, transform: Transform) -> Iterator[str]:
    """What the nets' answers are turned into. Whoever relies on a forecast must know that a trend goes on."""
    clock = model.slots[transform.clock]
    step = f"a day of {clock.name}" if clock.kind == "date" else f"for each unit of {clock.name}"
    for at, (target, shift, slope) in enumerate(zip(model.targets, transform.shifts, transform.slopes, strict=True)):
        if shift:
            yield f"{target} as logarithms"
        own = {model.slots[block.slots[at]].name: entries_of(block, at) for block in transform.extra_slopes}
        own = {name: entries for name, entries in own.items() if entries.any()}
        slopes = (slope + np.array([0, sum(map(min, own.values())), sum(map(max, own.values()))])) / clock.scale
        common, least, most = (f"{100 * np.expm1(each):+.3g}%" if shift else f"{each:+.3g}" for each in slopes)
        if own:
            yield f"a trend in {target} for each {' and '.join(own)} that goes on at {least} to {most} {step}"
        elif slope:
            yield f"a trend in {target} that goes on at {common} {step}"


def _named(slot: Slot) -> str:
    if slot.kind == "category":
        return f"{slot.name} ({counted(len(slot.categories), 'category')})"
    return f"{slot.name} (date)" if slot.kind == "date" else slot.name


def spelled(measure: str, value: float) -> str:
    if np.isnan(value):
        return "none"
    if measure in _SHARES:
        return f"{value:.1%}"
    if 1e3 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:z.3f}" if measure in _OUT_OF_ONE else f"{value:.4g}"


def _margin(measure: str, margin: float) -> str:
    if not math.isfinite(margin):
        return ""
    if measure in _OUT_OF_ONE and margin < 0.0005:
        return "± <0.001"
    return "± " + spelled(measure, margin if measure in _SHARES else float(f"{margin:.2g}")).removesuffix("%")


def score_rows(assessment: Assessment, target: int) -> list[Row]:
    """For each measure: its name, the model's value, the margin of that, and the baseline's value."""
    score = assessment.scores[target]
    rows: list[Row] = [
        (_name(key), spelled(key, value), _margin(key, score.margins[key]), spelled(key, score.baseline[key]))
        for key, value in score.model.items()
    ]
    if assessment.interval_scores:
        coverage, covered, margin, width = assessment.interval_scores[target]
        rows.append(
            (f"inside {100 * coverage:g}% intervals", spelled("covered", covered), _margin("covered", margin), "")
        )
        rows.append(("their mean width", spelled("width", width), "", ""))
    return rows


def interval_notes(assessment: Assessment, consequence: str) -> list[str]:
    """Of intervals that hold clearly fewer rows than they promise."""
    return [
        f"The {100 * found.coverage:g}% intervals of {shown(target)} hold only {found.covered:.0%} of the scored rows, "
        f"which thus differ from the training rows. {consequence}"
        for target, found in zip(assessment.model.targets, assessment.interval_scores, strict=False)
        if found.covered + max(found.margin, SHORTFALL) < found.coverage
    ]


def _name(measure: str) -> str:
    return _NAMES.get(measure, measure.replace("_", " "))


def class_rows(scores: Sequence[ClassScore]) -> list[Row]:
    """A heading, and the classes that have rows, with the least often found first."""
    present = sorted((each for each in scores if each.rows), key=lambda each: each.found / each.rows)
    rows = [
        (str(each.label), f"{each.rows:,}", *(spelled(*pair) for pair in each.measures.items())) for each in present
    ]
    return [("class", "rows", *map(_name, scores[0].measures)), *rows]


def legend(assessment: Assessment) -> str:
    """How to read a table of scores."""
    model = assessment.model
    baseline = "the mean of the training rows"
    if model.classes:
        baseline = f"{model.classes[model.prior.argmax()]}, the most common class in training"
    text = f"The baseline always answers {baseline}. ± gives a 95% confidence interval"
    text += "." if assessment.examples.times is None else ", without any further drift."
    if model.positive is not None:
        text += f" Precision, recall and the areas are those of {shown(model.classes[model.positive])}."
    return text


def rare_class_notes(assessment: Assessment) -> list[str]:
    """What a high accuracy hides."""
    model = assessment.model
    rare = [each for each, share in zip(assessment.by_class, model.prior, strict=False) if share < RARE and each.rows]
    if model.positive is None:
        missed = sorted((each for each in rare if 2 * each.found < each.rows), key=lambda each: each.found / each.rows)
        counts = [f"{shown(each.label)} (finds {each.found:,} of {each.rows:,})" for each in missed]
        return [f"The model misses most rows of {listed(counts, 5)}."] if missed else []
    if not rare:
        return []
    label, rows, found, false_alarms, _ = rare[0]
    note = (
        f"{shown(label)} is rare, so accuracy says little: the model misses {rows - found:,} of its "
        f"{counted(rows, 'row')} and finds {found:,}, with {counted(false_alarms, 'false alarm')}."
    )
    return [note if found == rows else f"{note} To find more, train with a lower --threshold."]


def unscored_notes(assessment: Assessment) -> list[str]:
    absent = [shown(each.label) for each in assessment.by_class if not each.rows]
    return [f"The score says nothing of {listed(absent, 5, ' or ')}, which no held-out row has."] if absent else []


def threshold_rows(assessment: Assessment) -> list[Row]:
    """A heading, and what a few thresholds would have done."""
    model = assessment.model
    assert model.positive is not None
    actual = assessment.examples.answers == model.positive
    own = [model.threshold.level] if model.threshold else []
    rows: list[Row] = [("threshold", "found", "missed", "false alarms")]
    for level in sorted({0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, *own}):
        claimed = assessment.answers[:, model.positive] >= level
        counts = (actual & claimed, actual & ~claimed, claimed & ~actual)
        rows.append((f"{level:g}", *(f"{flags.sum():,}" for flags in counts)))
    return rows


def confusion_rows(assessment: Assessment, most: int) -> list[Row]:
    """A heading, and the commonest mistakes."""
    classes = assessment.model.classes
    truth = assessment.examples.answers
    wrong = assessment.decisions != truth
    pairs = Counter(zip(truth[wrong].tolist(), assessment.decisions[wrong].tolist(), strict=True))
    rows = [(str(classes[one]), str(classes[other]), f"{count:,}") for (one, other), count in pairs.most_common(most)]
    return [("true class", "taken for", "rows"), *rows]
