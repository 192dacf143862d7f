"""A trained table model in words, for the terminal too, and as one self-contained HTML page."""

import base64
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Any

from netling.core.files import PathLike, atomic_write
from netling.core.model import Slot
from netling.core.words import counted, listed
from netling.tables.commands import Assessment, TrainingResult
from netling.tables.scoring import baseline_of, importances, rows_of

MOST_TARGETS = 12  # that get a picture
MOST_CLASSES = 200  # in a confusion matrix

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 76rem; margin: 2rem auto;
       padding: 0 1.5rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem } h2 { font-size: 1.15rem; margin: 2.2rem 0 .3rem; border-bottom: 1px solid #ddd }
p, li { color: #555; max-width: 48rem } img { max-width: 100%; vertical-align: top }
table { border-collapse: collapse; margin: .6rem 0 } th, td { padding: .2rem 1.6rem .2rem 0; vertical-align: top }
th { text-align: left; font-weight: 600; white-space: nowrap }
.figures td, .figures thead th + th { text-align: right; font-variant-numeric: tabular-nums }
.figures tbody th { font-weight: 400 } .figures th + td { font-weight: 600 }
"""


def _named(slot: Slot) -> str:
    if slot.kind == "category":
        return f"{slot.name} ({len(slot.categories):,} categories)"
    return f"{slot.name} (date)" if slot.kind == "date" else slot.name


def described(trained: TrainingResult) -> list[tuple[str, str]]:
    """Headings with a line of text each."""
    model, targets = trained.model, ", ".join(trained.model.targets)
    task = f"classification of {targets} into {listed(model.classes)}" if model.classes else f"regression of {targets}"
    shapes = Counter(str(member.state.architecture) for member in model.members)
    lines = {
        "Rows": f"{trained.rows:,}",
        "Task": task,
        "Inputs": listed([_named(slot) for slot in model.slots], 40),
        "Left out": listed([f"{name} ({reason})" for name, reason in model.ignored.items()], 40),
        "Model": ", ".join(f"{counted(count, 'net')} of {shape}" for shape, count in shapes.items()),
    }
    if model.ignored:
        lines["Left out"] += ". To keep one: --use COLUMN"
    return [(heading, text) for heading, text in lines.items() if text]


def _tag(name: str, text: object) -> str:
    return f"<{name}>{escape(str(text))}</{name}>"


def _rows(rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"<tr>{_tag('th', first)}{''.join(_tag('td', cell) for cell in rest)}</tr>" for first, *rest in rows)


def _scores(held_out: Assessment) -> Iterator[str]:
    rows, baseline = len(held_out.examples), baseline_of(held_out.model)
    yield _tag("h2", "Score")
    yield _tag(
        "p", f"On {rows:,} held-out rows, by a model that never saw them. The baseline always answers {baseline}."
    )
    for score in held_out.scores:
        head = "".join(_tag("th", text) for text in (score.target, "model", "baseline"))
        yield f'<table class="figures"><thead><tr>{head}</tr></thead><tbody>{_rows(rows_of(score))}</tbody></table>'


def _pictures(trained: TrainingResult) -> Iterator[str]:
    from netling.plots import curves, scoring  # Matplotlib is slow to load, and the terminal needs none of it
    from netling.plots.canvas import render

    def image(figure: Any, meaning: str) -> str:
        source = base64.b64encode(render(figure, "svg")).decode()
        return f'<img alt="{escape(meaning)}" src="data:image/svg+xml;base64,{source}">'

    if held_out := trained.held_out:
        model, truth = held_out.model, held_out.examples.answers
        if not model.classes:
            yield _tag("h2", "Predicted against actual")
            for at, name in enumerate(model.targets[:MOST_TARGETS]):
                yield image(scoring.predicted_against_actual(truth[:, at], held_out.answers[:, at], name), name)
        elif len(model.classes) <= MOST_CLASSES:
            yield _tag("h2", "Confusion matrix")
            yield image(scoring.confusion_of(truth, held_out.answers, model.classes), "Confusion matrix")
        if model.ensembles:
            yield _tag("h2", "Which inputs matter")
            yield _tag(
                "p", "Each input was shuffled among the held-out rows. Inputs that say the same share the credit."
            )
            yield image(scoring.importance_bars(importances(model, held_out.examples)), "Which inputs matter")
    if trained.model.ensembles:
        yield _tag("h2", "Learning curves")
        yield _tag("p", "A line for each net of the saved model. Each kind of net is kept as it was at its best epoch.")
    for ensemble in trained.model.ensembles:
        members, first = ensemble.members, ensemble.members[0].state
        title = f"{len(members)} × {first.architecture}: {sum(member.weight for member in members):.0%} of the answer"
        losses = [(member.losses, member.validation_losses) for member in members]
        yield image(curves.learning_curves(losses, first.epochs, title), "Learning curves")


def _body(trained: TrainingResult, title: str, notes: Sequence[str]) -> Iterator[str]:
    yield _tag("h1", title)
    yield f"<table>{_rows(described(trained))}</table>"
    yield f"<ul>{''.join(_tag('li', note) for note in (*notes, *trained.notes))}</ul>"
    if trained.held_out:
        yield from _scores(trained.held_out)
    yield from _pictures(trained)


def write_report(path: PathLike, trained: TrainingResult, source: str, notes: Sequence[str]) -> None:
    title = f"Predicting {', '.join(trained.model.targets)}" + ("" if source == "-" else f" from {source}")
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    body = "\n".join(_body(trained, title, notes))
    page = f'<!doctype html>\n<html lang="en">{head}{_tag("title", title)}<style>{_STYLE}</style>\n{body}\n</html>\n'
    with atomic_write(path) as stream:
        stream.write(page.encode(errors="replace"))
