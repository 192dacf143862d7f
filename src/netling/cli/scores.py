"""Showing a table model's scores, as text and as JSON."""

from typing import TYPE_CHECKING, Any

from netling.cli.output import say

if TYPE_CHECKING:
    from netling.tables.commands import Assessment


def say_scores(assessment: "Assessment") -> None:
    from netling.tables.scoring import baseline_of, rows_of

    for score in assessment.scores:
        say(f"\n  {score.target if len(assessment.scores) > 1 else '':<26} {'model':>12} {'baseline':>12}")
        for name, ours, trivial in rows_of(score):
            say(f"  {name:<26} {ours:>12} {trivial:>12}")
    say(f"\nThe baseline always answers {baseline_of(assessment.model)}.")


def scores_as_json(assessment: "Assessment | None") -> dict[str, Any]:
    """With several targets, `score` and `baseline` hold each target's measures under its name."""
    if assessment is None:
        return {"score": None, "baseline": None}
    scores = assessment.scores
    if len(scores) == 1:
        return {"score": scores[0].model, "baseline": scores[0].baseline}
    return {"score": {s.target: s.model for s in scores}, "baseline": {s.target: s.baseline for s in scores}}
