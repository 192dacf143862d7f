"""What a demo hands back: its text, the same figures as data, and pictures on request."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

import netling as nl
from netling.core.history import Curve
from netling.core.words import aligned, counted
from netling.demos.procedure import Trial

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Pictures = Iterator[tuple[str, "Figure | bytes | str"]]  # the end of a file's name, with a figure, a GIF or DOT text
Names = Sequence[str] | None

WIDTH = 92
BAR = 40
MOST_FAILURES = 20


class Transcript:
    """It is about one trial, and starts with the task, the net and the rule."""

    pictures: Callable[[], Pictures]

    def __init__(self, trial: Trial, task: str, details: str = "") -> None:
        self.trial = trial
        self.facts: dict[str, Any] = trial.facts()
        self.paragraphs: list[str] = []
        shape = trial.net.architecture
        net = f"A {shape} net of {' and '.join(dict.fromkeys(map(str, shape.activations)))} units"
        error = f"the {str(shape.loss).replace('_', '-')} error E"
        if trial.procedure.auto:
            self.say(task, f"{net} is left to nl.solve, which lowers {error}: {trial.run.choice}.", details)
        else:
            self.say(task, f"{net} lowers {error} by {trial.procedure.in_words()}.", details)

    @classmethod
    def of_best(cls, trials: Sequence[Trial], task: str) -> Self:
        """About the best of several starts: which got stuck, and how its error fell."""
        best = min(trials, key=lambda trial: (len(trial.wrong), trial.error))
        stuck = [trial for trial in trials if trial.wrong]
        transcript = cls(best, task)
        transcript.facts |= {"stuck_seeds": [trial.seed for trial in stuck], "failures": best.wrong}
        if best.wrong:
            seeds = f"every start from seed {trials[0].seed} to {trials[-1].seed} got stuck"
            transcript.say(
                f"Not solved: {seeds}. Below is the best, seed {best.seed}." if len(trials) > 1 else "Not solved."
            )
            others = "Options that may help are --hidden, --epochs, --rate and --rule auto."
            transcript.say(best.run.advice, "" if best.procedure.auto else others)
        else:
            for trial in stuck:
                transcript.say(
                    f"Seed {trial.seed} got stuck: after {counted(trial.run.epochs, 'epoch')}, E = {trial.error:.3g}",
                    f"and {trial.score} cases are right. Trying seed {trial.seed + 1}.",
                )
        transcript._error_curve()
        return transcript

    @property
    def text(self) -> str:
        return "\n\n".join(self.paragraphs)

    def say(self, *sentences: str) -> None:
        """Add a paragraph. Empty sentences are left out."""
        if any(sentences):
            self.paragraphs.append(textwrap.fill(" ".join(filter(None, sentences)), WIDTH, break_on_hyphens=False))

    def table(self, rows: Sequence[Sequence[object]], left: int = 1) -> None:
        self.paragraphs.append("\n".join(f"  {line}".rstrip() for line in aligned(rows, left)))

    def _error_curve(self) -> None:
        """Add E at a few epochs, each with a bar."""
        errors = np.append(self.trial.run.losses, self.trial.error)
        last = len(errors) - 1
        # Up to the end of the fall in at most nine round steps, so that both the plateau and the drop get rows.
        end = settled(errors)
        step = next(first * 10**zeros for zeros in range(9) for first in (1, 2, 5) if first * 10**zeros * 9 >= end)
        epochs = sorted({epoch for epoch in (1, *range(0, end + step, step), last) if epoch <= last})
        scale = BAR / max(errors[epochs].max(), 1e-30)
        rows = [(f"{at:,}", f"{errors[at]:.4f}", ("#" * round(errors[at] * scale)).ljust(BAR)) for at in epochs]
        self.table([("epoch", "E", ""), *rows], left=0)

    def cases(self, cases: Sequence[int]) -> None:
        """Add a table of these cases, with the net's outputs."""
        X, y = self.trial.data
        outputs = self.trial.outputs
        rows = [(" ".join(f"{x:.2g}" for x in X[at]), f"{y[at, 0]:g}", f"{outputs[at, 0]:.3f}") for at in cases]
        self.table([("input", "target", "output"), *rows])

    def score(self) -> None:
        """Add the score on all cases, and those that fail."""
        trial = self.trial
        heading = f"The first {MOST_FAILURES} that fail:" if len(trial.wrong) > MOST_FAILURES else "These fail:"
        self.say(
            f"After {counted(trial.run.epochs, 'epoch')} from seed {trial.seed}, {trial.score} cases are right.",
            f"The largest miss is {np.abs(trial.outputs - trial.data[1]).max():.3f}.",
            heading if trial.wrong else "",
        )
        if trial.wrong:
            self.cases(trial.wrong[:MOST_FAILURES])

    def write(self, folder: Path, name: str) -> list[Path]:
        """Draw the pictures and save the trained net, in files whose names start with `name`."""
        paths = []
        for ending, picture in self.pictures():
            paths.append(folder / f"{name}{ending}")
            nl.plots.save(picture, paths[-1])
        paths.append(folder / f"{name}.netling")
        self.trial.net.save(paths[-1])
        return paths


def settled(losses: Curve) -> int:
    """The epoch from which E stays within a hundredth of its fall from where it ends."""
    moving = np.flatnonzero(np.abs(losses - losses[-1:]) > 0.01 * np.abs(losses[:1] - losses[-1:]))
    return int(moving.max(initial=0)) + 1


def plateau(losses: Curve, low: float, high: float) -> tuple[int, int] | None:
    """The first and last epoch of the longest stay of E between two levels, if it is long enough to count."""
    edges = np.flatnonzero(np.diff((low <= losses) & (losses <= high), prepend=False, append=False)).reshape(-1, 2)
    start, stop = max(edges.tolist(), key=lambda stay: stay[1] - stay[0], default=(0, 0))
    return (start, stop - 1) if stop - start >= 20 else None


def graph_pictures(net: nl.Network, inputs: Names = None, outputs: Names = None) -> Pictures:
    yield "-graph.png", nl.plots.graph(net, inputs=inputs, outputs=outputs)
    if len(net.parameters) <= nl.plots.graphviz.MOST_WEIGHTS:
        yield "-graph.dot", nl.plots.dot(net, inputs=inputs, outputs=outputs)


def plane_pictures(trial: Trial) -> Pictures:
    """For a task of two inputs."""
    net = trial.net
    if trial.run.epochs:
        yield ".gif", nl.plots.animate(trial.run, *trial.data)
    yield "-surface.png", nl.plots.surface(net, *trial.data)
    if net.architecture.hidden:
        yield "-hidden.png", nl.plots.hidden_surfaces(net, trial.data[0], layer=len(net.architecture.hidden))
    yield from graph_pictures(net)
