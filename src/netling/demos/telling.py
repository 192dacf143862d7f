"""The parts of an account that several demos share."""

from collections.abc import Sequence

import numpy as np

from netling.datasets import Dataset
from netling.demos.recipe import Attempt, rule_in_words
from netling.demos.report import Report
from netling.history import Curve

MOST_FAILURES = 20
BAR = 40


def open_report(task: str, attempts: Sequence[Attempt]) -> tuple[Report, Attempt]:
    """Start the account of the best attempt: the task, the net, the rule and any stuck starts."""
    best = min(attempts, key=lambda attempt: (len(attempt.wrong), attempt.error))
    net, stuck = best.run.network, [attempt for attempt in attempts if attempt.wrong]
    report = Report(net, best.facts() | {"stuck_seeds": [attempt.seed for attempt in stuck], "failures": best.wrong})
    shape = net.architecture
    report.tell(
        task,
        f"A {shape} net of {' and '.join(dict.fromkeys(shape.activations))} units trains by",
        f"{rule_in_words(best.run.optimizer)} on the {shape.loss.replace('_', '-')} error E.",
    )
    if not best.wrong:
        for attempt in stuck:
            report.tell(
                f"Seed {attempt.seed} got stuck: after {attempt.run.epochs:,} epochs, E = {attempt.error:.3g} and",
                f"{attempt.score} cases are right. Trying seed {attempt.seed + 1}.",
            )
    elif len(attempts) > 1:
        report.tell(
            f"Not solved: every start from seed {attempts[0].seed} to {attempts[-1].seed} got stuck.",
            f"Below is the best, seed {best.seed}.",
        )
    if best.wrong:
        report.tell(best.run.advice or "Try more --epochs, more --hidden units, another --rate, or --rule auto.")
    return report, best


def tell_fall(report: Report, attempt: Attempt) -> None:
    """E at a few epochs, each with a bar."""
    errors = np.append(attempt.run.losses, attempt.error)
    last = len(errors) - 1
    # Up to the end of the fall in even steps, so that both the plateau and the drop get rows.
    settled = int(np.argmax(errors <= errors[-1] + 0.01 * abs(errors[0] - errors[-1])))
    step = next(first * 10**zeros for zeros in range(9) for first in (1, 2, 5) if first * 10**zeros * 9 >= settled)
    epochs = sorted({epoch for epoch in (1, *range(0, settled + step, step), last) if epoch <= last})
    scale = BAR / max(errors[epochs].max(), 1e-30)
    rows = [(f"{epoch:,}", f"{errors[epoch]:.4f}", ("#" * round(errors[epoch] * scale)).ljust(BAR)) for epoch in epochs]
    report.table([("epoch", "E", ""), *rows], words=0)


def plateau(losses: Curve, low: float, high: float) -> tuple[int, int] | None:
    """The first and last epoch of the longest stay of E between two levels, if it is long enough to count."""
    edges = np.flatnonzero(np.diff((low <= losses) & (losses <= high), prepend=False, append=False)).reshape(-1, 2)
    start, stop = max(edges.tolist(), key=lambda stay: stay[1] - stay[0], default=(0, 0))
    return (start, stop - 1) if stop - start >= 20 else None


def pattern(case: Sequence[float]) -> str:
    """Bits as 0110, and other inputs as a list."""
    bits = all(value in (0, 1) for value in case)
    return "".join(f"{value:.0f}" for value in case) if bits else ", ".join(f"{value:.2f}" for value in case)


def tell_cases(report: Report, attempt: Attempt, data: Dataset, cases: Sequence[int]) -> None:
    rows = [(pattern(data[0][case]), f"{data[1][case, 0]:g}", f"{attempt.outputs[case, 0]:.3f}") for case in cases]
    report.table([("input", "target", "output"), *rows])


def tell_test(report: Report, attempt: Attempt, data: Dataset) -> None:
    """The score on all cases, and those that fail."""
    more = len(attempt.wrong) > MOST_FAILURES
    report.tell(
        f"After {attempt.run.epochs:,} epochs from seed {attempt.seed}, {attempt.score} cases are right.",
        f"The largest miss is {np.abs(attempt.outputs - data[1]).max():.3f}.",
        f"The first {MOST_FAILURES} that fail:" if more else "These fail:" if attempt.wrong else "",
    )
    if attempt.wrong:
        tell_cases(report, attempt, data, attempt.wrong[:MOST_FAILURES])
