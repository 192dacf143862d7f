"""The parts of an account that several demos share."""

from collections.abc import Sequence

import numpy as np

from netling.core.history import Curve
from netling.datasets import Dataset
from netling.demos.recipe import Attempt
from netling.demos.report import Pictures, Report
from netling.network import Network

MOST_FAILURES = 20
BAR = 40


def open_report(task: str, attempts: Sequence[Attempt]) -> tuple[Report, Attempt]:
    """Start the account of the best attempt: the task, the net, the rule and any stuck starts."""
    best = min(attempts, key=lambda attempt: (len(attempt.wrong), attempt.error))
    net, stuck = best.run.network, [attempt for attempt in attempts if attempt.wrong]
    report = Report(net, best.facts() | {"stuck_seeds": [attempt.seed for attempt in stuck], "failures": best.wrong})
    report.tell(task, method(best))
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
    else:
        report.tell("Not solved.")
    if best.wrong:
        others = "Options that may help are --hidden, --epochs, --rate and --rule auto."
        report.tell(best.run.advice, "" if best.recipe.auto else others)
    return report, best


def method(attempt: Attempt) -> str:
    """The net, the rule and the error, in a sentence or two."""
    shape, recipe = attempt.run.network.architecture, attempt.recipe
    net = f"A {shape} net of {' and '.join(dict.fromkeys(shape.activations))} units"
    error = f"the {shape.loss.replace('_', '-')} error E"
    if recipe.auto:
        return f"{net} is left to nl.solve, which lowers {error}: {attempt.run.choice}."
    return f"{net} lowers {error} by {recipe.in_words()}."


def settled(losses: Curve) -> int:
    """The epoch from which E stays within a hundredth of its fall from where it ends."""
    moving = np.flatnonzero(np.abs(losses - losses[-1:]) > 0.01 * np.abs(losses[:1] - losses[-1:]))
    return int(moving.max(initial=0)) + 1


def tell_fall(report: Report, attempt: Attempt) -> None:
    """E at a few epochs, each with a bar."""
    errors = np.append(attempt.run.losses, attempt.error)
    last = len(errors) - 1
    # Up to the end of the fall in even steps, so that both the plateau and the drop get rows.
    end = settled(errors)
    step = next(first * 10**zeros for zeros in range(9) for first in (1, 2, 5) if first * 10**zeros * 9 >= end)
    epochs = sorted({epoch for epoch in (1, *range(0, end + step, step), last) if epoch <= last})
    scale = BAR / max(errors[epochs].max(), 1e-30)
    rows = [(f"{epoch:,}", f"{errors[epoch]:.4f}", ("#" * round(errors[epoch] * scale)).ljust(BAR)) for epoch in epochs]
    report.table([("epoch", "E", ""), *rows], words=0)


def plateau(losses: Curve, low: float, high: float) -> tuple[int, int] | None:
    """The first and last epoch of the longest stay of E between two levels, if it is long enough to count."""
    edges = np.flatnonzero(np.diff((low <= losses) & (losses <= high), prepend=False, append=False)).reshape(-1, 2)
    start, stop = max(edges.tolist(), key=lambda stay: stay[1] - stay[0], default=(0, 0))
    return (start, stop - 1) if stop - start >= 20 else None


def tell_cases(report: Report, attempt: Attempt, data: Dataset, cases: Sequence[int]) -> None:
    rows = [
        (" ".join(f"{x:.2g}" for x in data[0][case]), f"{data[1][case, 0]:g}", f"{attempt.outputs[case, 0]:.3f}")
        for case in cases
    ]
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


def graph_pictures(net: Network, inputs: Sequence[str] | None = None, output: Sequence[str] | None = None) -> Pictures:
    from netling import plots

    yield "-graph.png", plots.graph(net, inputs=inputs, outputs=output)
    if len(net.parameters) <= plots.graphviz.MOST_WEIGHTS:
        yield "-graph.dot", plots.dot(net, inputs=inputs, outputs=output)


def plane_pictures(attempt: Attempt, data: Dataset) -> Pictures:
    """For a task of two inputs."""
    from netling import plots

    net = attempt.run.network
    if attempt.run.epochs:
        yield ".gif", plots.animate(attempt.run, *data)
    yield "-surface.png", plots.surface(net, *data)
    if net.architecture.hidden:
        yield "-hidden.png", plots.hidden_surfaces(net, data[0], layer=len(net.architecture.hidden))
    yield from graph_pictures(net)
