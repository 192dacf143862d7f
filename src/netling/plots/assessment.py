"""Pictures of a table model's training and of its answers on held-out rows."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from netling.plots import canvas
from netling.plots.colors import MUTED, NEGATIVE, POSITIVE
from netling.plots.curves import by_epoch
from netling.plots.slices import MOST_POINTS
from netling.plots.view import Numbers
from netling.plots.words import plain

MOST_BARS = 20


def learning_curves(curves: Sequence[tuple[Numbers, Numbers]], kept: int, title: str) -> Figure:
    """Several nets' training and validation errors per row by epoch, and the epoch whose weights were kept."""
    ax = canvas.axes_or_new(None, 4.0, 3.0)
    for pair in curves:
        for curve, color in zip(pair, (POSITIVE, NEGATIVE), strict=True):
            dot = "." if len(curve) == 1 else ""
            ax.plot(np.arange(len(curve)) + 1, curve, color=color, linewidth=1, alpha=0.7, marker=dot)
    lines = {"training": Line2D([], [], color=POSITIVE)}
    if any(len(validation) for _, validation in curves):
        lines["validation"] = Line2D([], [], color=NEGATIVE)
    lines["kept"] = ax.axvline(kept, color=MUTED, linestyle=":", linewidth=1.2)
    canvas.legend(ax, list(lines.values()), lines, loc="best")
    by_epoch(ax, "error per row")
    ax.set_ylim(bottom=0)
    canvas.title(ax, title, canvas.NORMAL)
    return canvas.figure_of(ax)


def predicted_against_actual(actual: Numbers, predicted: Numbers, name: str) -> Figure:
    """A perfect model's points would lie on the line."""
    ax = canvas.axes_or_new(None, 4.4, 4.4)
    some = slice(None, None, math.ceil(len(actual) / MOST_POINTS))
    few = len(actual) < 500
    ax.scatter(actual[some], predicted[some], 14 if few else 6, POSITIVE, alpha=0.7 if few else 0.35, linewidths=0)
    ends = min(*ax.get_xlim(), *ax.get_ylim()), max(*ax.get_xlim(), *ax.get_ylim())
    ax.plot(ends, ends, color=MUTED, linewidth=0.8)
    ax.set(xlim=ends, ylim=ends, aspect="equal")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(canvas.round_ticks())
    canvas.dress(ax, f"actual {plain(name)}", f"predicted {plain(name)}")
    return canvas.figure_of(ax)


def importance_bars(importances: Mapping[str, float]) -> Figure:
    """The first of the given inputs, each with how much the error grows without it."""
    names = list(importances)[:MOST_BARS]
    ax = canvas.axes_or_new(None, 6.0, 0.9 + 0.26 * len(names))
    ax.barh(range(len(names)), [max(importances[name], 0) for name in names], 0.7, color=POSITIVE)
    ax.set_yticks(range(len(names)), map(plain, names), **canvas.LITERAL)
    ax.set(ylim=(len(names) - 0.4, -0.6), xlim=(0, None))
    ax.xaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
    canvas.dress(ax, "added squared error, as a share of the baseline's")
    return canvas.figure_of(ax)
