"""A trained table model as one self-contained HTML page."""

import base64
import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape

import numpy as np
from matplotlib.figure import Figure

from netling.core.architecture import Array64
from netling.core.axes import Input
from netling.core.captions import plain
from netling.core.files import PathLike, atomic_write
from netling.core.words import shown
from netling.plots import curves, reasons, scoring
from netling.plots.canvas import render
from netling.plots.view import view_of
from netling.tables import explaining, wording
from netling.tables.columns.slots import read_slots
from netling.tables.commands import TrainingResult
from netling.tables.model import TableModel
from netling.tables.scoring import MOST_CLASSES, Assessment
from netling.tables.series import Timeline

MOST_TARGETS = 12  # that get pictures
MOST_EFFECTS = 6  # inputs that get a picture, if they have at least LEAST_IMPORTANCE
LEAST_IMPORTANCE = 0.005
MOST_LINES = 6  # classes in such a picture
MOST_CONFUSIONS = 10
CURVE_POINTS = 1000
FEWEST_DAYS = 3  # for dates along an axis

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 76rem; margin: 2rem auto;
       padding: 0 clamp(.7rem, 3vw, 1.5rem); overflow-wrap: anywhere }
h1 { font-size: 1.6rem } h2 { font-size: 1.15rem; margin: 2.2rem 0 .3rem; border-bottom: 1px solid #ddd }
p, li { color: #555; max-width: 48rem } img { max-width: 100%; vertical-align: top }
table { border-collapse: collapse; margin: .6rem 0 } th { text-align: left; font-weight: 600 }
th, td { padding: .2rem clamp(.4rem, 2vw, 1.6rem) .2rem 0; vertical-align: top }
code, .facts th { white-space: nowrap }
.figures { display: block; overflow-x: auto; font-variant-numeric: tabular-nums }
.figures td { text-align: right; white-space: nowrap }
.figures thead th + th { text-align: right; overflow-wrap: normal }
.figures tbody th { font-weight: 400; min-width: 2.5rem } .score th + td { font-weight: 600 }
.score td:nth-child(3) { text-align: left; color: #666 }
@media (max-width: 30rem) { .figures { font-size: 13px } }
"""


def write_report(path: PathLike, trained: TrainingResult, source: str, notes: Sequence[str]) -> None:
    title = f"Predicting {', '.join(trained.model.targets)}" + ("" if source == "-" else f" from {source}")
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    body = "\n".join(_body(trained, title, notes))
    page = f'<!doctype html>\n<html lang="en">{head}{_tag("title", title)}<style>{_STYLE}</style>\n{body}\n</html>\n'
    with atomic_write(path) as stream:
        stream.write(page.encode(errors="replace"))


def _tag(name: str, text: object) -> str:
    content = escape(str(text))
    if name in ("p", "li"):  # a line must not break inside an option
        content = re.sub(r"(?<= )--[a-z-]+", r"<code>\g<0></code>", content)
    return f"<{name}>{content}</{name}>"


def _rows(rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"<tr>{_tag('th', first)}{''.join(_tag('td', cell) for cell in rest)}</tr>" for first, *rest in rows)


def _figures(rows: Sequence[Sequence[str]], kind: str = "") -> str:
    """A table whose first row is its heading."""
    head = "".join(_tag("th", text) for text in rows[0])
    return f'<table class="figures {kind}"><thead><tr>{head}</tr></thead><tbody>{_rows(rows[1:])}</tbody></table>'


def _image(figure: Figure, meaning: str) -> str:
    source = base64.b64encode(render(figure, "svg")).decode()
    return f'<img alt="{escape(meaning)}" src="data:image/svg+xml;base64,{source}">'


def _body(trained: TrainingResult, title: str, notes: Sequence[str]) -> Iterator[str]:
    model = trained.model
    yield _tag("h1", title)
    yield f'<table class="facts">{_rows(wording.described(model, trained.rows))}</table>'
    yield f"<ul>{''.join(_tag('li', note) for note in (*notes, *trained.notes))}</ul>"
    if held_out := trained.held_out:
        yield _tag("h2", "Score")
        yield _tag("p", f"{trained.held_out_rows}.")
        for at, target in enumerate(model.targets):
            yield _figures([(target, "model", "", "baseline"), *wording.score_rows(held_out, at)], "score")
        yield _tag("p", wording.legend(held_out))
        yield from _classes(held_out) if model.classes else _amounts(held_out, trained.timeline)
    if model.ensembles and len(model.slots) <= explaining.MOST_SLOTS:
        yield from _inputs(model)
        if held_out:
            yield from _example(model, held_out)
    if model.ensembles:
        yield from _learning(model)


def _amounts(held_out: Assessment, timeline: Timeline | None) -> Iterator[str]:
    yield _tag("h2", "Predicted against actual")
    if held_out.ends:
        yield _tag(
            "p",
            f"The {held_out.coverage:.0%} intervals were set without these rows. "
            "To add them to a file, use netling predict --interval 0.9.",
        )
    times = held_out.examples.times
    for at, name in enumerate(held_out.model.targets[:MOST_TARGETS]):
        actual = held_out.examples.answers[:, at]
        predicted = held_out.answers[:, at]
        ends = (held_out.ends[0][:, at], held_out.ends[1][:, at]) if held_out.ends else None
        yield "<div>"
        yield _image(scoring.predicted_against_actual(actual, predicted, name), name)
        yield _image(scoring.errors_against_predicted(actual, predicted, ends, name), f"Errors of {name}")
        if timeline and times is not None:
            clock, across = _time_axis(timeline, times)
            yield _image(scoring.over_time(clock, across, actual, predicted, ends, name), f"{name} over time")
        yield "</div>"


def _time_axis(timeline: Timeline, times: Array64) -> tuple[Input, Array64]:
    """Also where the rows lie along it."""
    label = plain(timeline.column or "row")
    if timeline.dated and np.ptp(times) < FEWEST_DAYS:
        hours = 24 * (times - times.min())
        return Input(f"hours of {label}", 0, hours.max(), 0), hours
    return Input(label, times.min(), times.max(), 0, origin="1970-01-01" if timeline.dated else ""), times


def _classes(held_out: Assessment) -> Iterator[str]:
    model = held_out.model
    if model.positive is not None:
        yield from _trade_off(held_out, model.positive)
    if held_out.by_class:
        yield _tag("h2", "Each class")
        yield _figures(wording.class_rows(held_out.by_class))
    yield _tag("h2", "Confusion matrix")
    if len(model.classes) <= MOST_CLASSES:
        names = [plain(label) for label in model.classes]
        yield _image(scoring.confusion_of(held_out.examples.answers, held_out.decisions, names), "Confusion matrix")
    if len(model.classes) > 3 and (confusions := wording.confusion_rows(held_out, MOST_CONFUSIONS))[1:]:
        yield _tag("p", "The commonest mistakes:")
        yield _figures(confusions)


def _trade_off(held_out: Assessment, positive: int) -> Iterator[str]:
    model = held_out.model
    ranking = held_out.ranking(positive)
    if not ranking.has_both:
        return
    level = model.threshold.level if model.threshold else 0.5
    passed = int(np.sum(ranking.thresholds >= level))
    # Evenly many steps of the class itself, which may be rare, and of all rows; and the step that is in use.
    own = np.searchsorted(ranking.found, np.linspace(0, ranking.found[-1], CURVE_POINTS))
    even = np.linspace(0, len(ranking.found) - 1, CURVE_POINTS).astype(np.intp)
    some = np.unique(np.concatenate([own, own - 1, even, [passed - 1]]).clip(0))
    chosen = int(np.searchsorted(some, passed - 1)) if passed else None
    recall = ranking.found[some] / ranking.found[-1]
    precision = ranking.precision[some]
    alarms = ranking.false_alarms[some] / ranking.false_alarms[-1]
    yield _tag("h2", "Choosing a threshold")
    yield _tag(
        "p",
        f"The model answers {shown(model.classes[positive])} from a probability of {level:g}. A lower threshold finds "
        "more of those rows (recall), and more of its answers are false alarms (precision). Set it with --threshold.",
    )
    yield _image(scoring.trade_off(ranking.thresholds[some], precision, recall, level), "Precision and recall")
    yield _image(scoring.operating_curve(recall, precision, chosen, ("recall", "precision")), "Precision–recall curve")
    names = ("false alarms among the other rows", "recall")
    after_zero = 0 if chosen is None else chosen + 1
    yield _image(scoring.operating_curve(np.append(0, alarms), np.append(0, recall), after_zero, names), "ROC curve")
    yield _figures(wording.threshold_rows(held_out))


def _inputs(model: TableModel) -> Iterator[str]:
    importances = explaining.ranked_importances(model)
    yield _tag("h2", "Which inputs matter")
    yield _tag("p", "How much each input moves the saved model's answers. Inputs that say the same share the credit.")
    yield _image(scoring.importance_bars(importances), "Which inputs matter")
    names = [slot.name for slot in model.slots]
    places = [names.index(name) for name, share in importances.items() if share >= LEAST_IMPORTANCE][:MOST_EFFECTS]
    if not places:
        return
    yield _tag("h2", "How the answer moves")
    yield _tag(
        "p",
        "The mean answer for typical rows, as one input is changed in all of them. The ticks show where its values "
        "lie. This is what the model does, which need not be what would happen.",
    )
    axes = view_of(model).inputs
    for outputs in _outputs_to_draw(model):

        def effect(at: int, steps: Array64, outputs: list[int] = outputs) -> Array64:
            return explaining.mean_effect(model, places[at], steps)[:, outputs]

        labels = explaining.output_names(model) if len(outputs) == 1 else [str(label) for label in model.classes]
        typical = list(model.typical_rows.T[places])
        figures = reasons.effects([axes[at] for at in places], typical, effect, [labels[at] for at in outputs])
        images = (_image(figure, f"The effect of {names[at]}") for figure, at in zip(figures, places, strict=True))
        yield f"<div>{' '.join(images)}</div>"


def _outputs_to_draw(model: TableModel) -> list[list[int]]:
    """Those that share a picture. Of many classes, the ones whose probabilities move most."""
    if not model.classes:
        return [[at] for at in range(min(len(model.targets), 3))]
    if model.positive is not None:
        return [[model.positive]]
    return [sorted(np.argsort(-model.shapley().variances.sum(axis=0))[:MOST_LINES].tolist())]


def _example(model: TableModel, held_out: Assessment) -> Iterator[str]:
    highest = np.array([held_out.answers[:, model.positive or 0].argmax()])
    # Not `held_out.rows`: the scored model numbers categories and days in its own way.
    row = read_slots(model.slots, held_out.examples.take(highest).inputs)
    found, subjects = explaining.contributions(model, row)
    yield _tag("h2", "The reason for one answer")
    yield _tag(
        "p",
        "What each column adds to the saved model's answer, for a row with a high one. "
        "To get this for every row, use netling predict --explain.",
    )
    yield _image(reasons.waterfall(explaining.reason(model, row[0], found[0], subjects[0])), "One row's contributions")


def _learning(model: TableModel) -> Iterator[str]:
    yield _tag("h2", "Learning curves")
    if model.budget and len(model.members) == 1:
        yield _tag("p", "The net learned from the default model, so this is its error against that model's answers.")
    elif model.dtype == "float64":
        yield _tag("p", "A line for each net. They trained on all rows, so validation is the error that they expect.")
    else:
        yield _tag("p", "A line for each net of the saved model. Each kind of net is kept as it was at its best epoch.")
    for ensemble in model.ensembles:
        members = ensemble.members
        first = members[0].state
        shapes = {str(member.state.architecture) for member in members}
        nets = f"{len(members)} × {first.architecture}" if len(shapes) == 1 else f"{len(members)} nets"
        title = f"{nets}: {sum(member.weight for member in members):.0%} of the answer"
        losses = [(member.losses, member.validation_losses) for member in members]
        if len(first.architecture.sizes) == 2 and all(len(training) < 2 for training, _ in losses):
            yield _tag("p", f"{title}. It was fitted in one step, so it has no curve.")
        elif any(len(training) for training, _ in losses):
            yield _image(curves.learning_curves(losses, first.epochs, title), "Learning curves")
