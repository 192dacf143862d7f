"""Pictures of a table model's training and of its answers on held-out rows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from netling.plots import canvas
from netling.plots.colors import MUTED, NEGATIVE, POSITIVE
from netling.plots.curves import by_epoch
from netling.plots.subject import Numbers
from netling.plots.words import plain

if TYPE_CHECKING:
    from netling.tables.model import Ensemble

MOST_POINTS = 3000
MOST_BARS = 20


def learning_curves(ensemble: "Ensemble", *, ax: Axes | None = None) -> Figure:
    """Each member's error per row by epoch, and the epoch whose weights were kept."""
    ax, first = canvas.axes_or_new(ax, 4.0, 3.0), ensemble.members[0]
    for member in ensemble.members:
        for curve, color in ((member.losses, POSITIVE), (member.validation_losses, NEGATIVE)):
            ax.plot(
                np.arange(len(curve)) + 1, curve, color=color, linewidth=1, alpha=0.7, marker="." * (len(curve) == 1)
            )
    kept = ax.axvline(first.state.epochs, color=MUTED, linestyle=":", linewidth=1.2)
    lines = {"training": Line2D([], [], color=POSITIVE), "validation": Line2D([], [], color=NEGATIVE), "kept": kept}
    if not len(first.validation_losses):
        del lines["validation"]
    canvas.legend(ax, list(lines.values()), lines, loc="best")
    by_epoch(ax, "error per row")
    ax.set_ylim(bottom=0)
    say = sum(member.weight for member in ensemble.members)
    canvas.title(ax, f"{len(ensemble.members)} × {first.state.architecture}: {say:.0%} of the answer", canvas.NORMAL)
    return canvas.figure_of(ax)


def predicted_against_actual(actual: Numbers, predicted: Numbers, name: str, *, ax: Axes | None = None) -> Figure:
    """A perfect model's points would lie on the line."""
    ax, some = canvas.axes_or_new(ax, 4.4, 4.4), slice(None, None, -(-len(actual) // MOST_POINTS))
    few = len(actual) < 500
    ax.scatter(actual[some], predicted[some], 14 if few else 6, POSITIVE, alpha=0.7 if few else 0.35, linewidths=0)
    ends = min(*ax.get_xlim(), *ax.get_ylim()), max(*ax.get_xlim(), *ax.get_ylim())
    ax.plot(ends, ends, color=MUTED, linewidth=0.8)
    ax.set(xlim=ends, ylim=ends, aspect="equal")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(canvas.round_ticks())
    canvas.dress(ax, f"actual {plain(name)}", f"predicted {plain(name)}")
    return canvas.figure_of(ax)


def importance_bars(importances: Mapping[str, float], *, ax: Axes | None = None) -> Figure:
    """The first of the given inputs, each with how much the error grows without it."""
    names = list(importances)[:MOST_BARS]
    ax = canvas.axes_or_new(ax, 6.0, 0.9 + 0.26 * len(names))
    ax.barh(range(len(names)), [max(importances[name], 0) for name in names], 0.7, color=POSITIVE)
    ax.set_yticks(range(len(names)), map(plain, names), **canvas.LITERAL)
    ax.set(ylim=(len(names) - 0.4, -0.6), xlim=(0, None))
    ax.xaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
    canvas.dress(ax, "added squared error, as a share of the baseline's")
    return canvas.figure_of(ax)
