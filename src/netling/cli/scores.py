"""Showing a table model's scores, as text and as JSON."""

import textwrap
from typing import TYPE_CHECKING, Any

from netling.cli.output import say

if TYPE_CHECKING:
    from netling.tables.scoring import Assessment

MOST_CLASSES = 10  # that get a line


def say_scores(assessment: Assessment) -> None:
    from netling.core.words import aligned
    from netling.tables import wording

    for target, score in enumerate(assessment.scores):
        say(f"\n  {score.target if len(assessment.scores) > 1 else '':<26} {'model':>12} {'':<10} {'baseline':>10}")
        for name, ours, margin, trivial in wording.score_rows(assessment, target):
            say(f"  {name:<26} {ours:>12} {margin:<10} {trivial:>10}".rstrip())
    if len(assessment.by_class) > 2:
        rows = wording.class_rows(assessment.by_class)
        say("\n" + "\n".join(f"  {line}" for line in aligned(rows[: MOST_CLASSES + 1])))
        if rows[MOST_CLASSES + 1 :]:
            say(f"  and {len(rows) - MOST_CLASSES - 1:,} more, with a recall at least as high")
    say("\n" + textwrap.fill(wording.legend(assessment), 120))


def scores_as_json(assessment: Assessment | None) -> dict[str, Any]:
    """With several targets, `score`, `margin`, `baseline` and `interval` hold each target's measures under its name."""
    if assessment is None:
        return dict.fromkeys(("score", "margin", "baseline", "interval", "by_class", "threshold"))
    model = assessment.model

    def by_target(measures: list[dict[str, float]]) -> dict[str, Any]:
        return measures[0] if len(measures) == 1 else dict(zip(model.targets, measures, strict=True))

    by_class = {
        str(each.label): {"rows": each.rows, "found": each.found, "false_alarms": each.false_alarms, **each.measures}
        for each in assessment.by_class
    }
    intervals = [each._asdict() for each in assessment.interval_scores]
    threshold = model.threshold
    return {
        "score": by_target([score.model for score in assessment.scores]),
        "margin": by_target([score.margins for score in assessment.scores]),
        "baseline": by_target([score.baseline for score in assessment.scores]),
        "interval": by_target(intervals) if intervals else None,
        "by_class": by_class or None,
        "threshold": threshold and {"class": model.classes[threshold.place], "probability": threshold.level},
    }
