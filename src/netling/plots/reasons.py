"""Why a table model answers as it does: one row's contributions, and each input's mean effect."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netling.core.axes import Input
from netling.core.captions import plain
from netling.core.model import as_model
from netling.core.reason import Reason
from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.colors import FAINT, INK, MUTED, series_colors, sign_color
from netling.plots.slices import name_axis
from netling.plots.view import Numbers

LONGEST_LABEL = 44


def contributions(model: Any, row: Any, *, target: object = None, ax: Axes | None = None) -> Figure:
    """The way from the average answer to one row's, with a bar for each column. It draws `model.explain(row)`."""
    inner: Any = as_model(model)
    if not inner.interface.is_table:
        raise NetlingError("This picture needs a Classifier or a Regressor. For a plain net, use net.explain.")
    return waterfall(inner.reason(row, target), ax)


def waterfall(reason: Reason, ax: Axes | None = None) -> Figure:
    terms = reason.main_terms()
    amounts = np.array([amount for _, amount in terms])
    levels = reason.base + np.concatenate([[0], amounts.cumsum()])
    places = np.arange(len(terms) + 2)
    ax = canvas.axes_or_new(ax, 6.4, 0.8 + 0.28 * len(places))
    ax.barh(places[1:-1], amounts, 0.62, levels[:-1], color=[sign_color(amount) for amount in amounts], zorder=2)
    ax.vlines(levels, places[:-1], places[1:], color=MUTED, linewidth=0.7, zorder=1)
    ax.plot(levels[[0, -1]], places[[0, -1]], "o", color=INK, markersize=5)
    texts = [reason.spell(levels[0]), *(reason.spell(amount, "+") for amount in amounts), reason.spell(levels[-1])]
    right_ends = [levels[0], *np.maximum(levels[:-1], levels[1:]), levels[-1]]
    for text, end, place in zip(texts, right_ends, places, strict=True):
        ax.annotate(text, (end, place), (5, 0), textcoords="offset points", va="center", size=canvas.SMALL, color=INK)
    labels = ["the average row", *(plain(label, LONGEST_LABEL) for label, _ in terms), "this row"]
    ax.set_yticks(places, labels, **canvas.LITERAL)
    reach = np.ptp(levels) or abs(reason.base) or 1
    ax.set(xlim=(levels.min() - 0.06 * reach, levels.max() + 0.24 * reach), ylim=(len(places) - 0.4, -0.6))
    ax.xaxis.set_major_locator(canvas.round_ticks())
    canvas.dress(ax, plain(reason.subject, LONGEST_LABEL))
    return canvas.figure_of(ax)


def effects(
    inputs: Sequence[Input],
    values: Sequence[Numbers],
    effect: Callable[[int, Numbers], Numbers],
    outputs: Sequence[str],
) -> list[Figure]:
    """A small picture for each input, all on one scale: the mean answer across the range of its typical `values`.

    `effect(place, steps)` gives (steps, outputs) for the input at that place.
    """
    steps = [_steps(given, typical) for given, typical in zip(inputs, values, strict=True)]
    curves = [effect(place, each) for place, each in enumerate(steps)]
    low = min(curve.min() for curve in curves)
    high = max(curve.max() for curve in curves)
    room = 0.1 * (high - low) or 0.1 * abs(high) or 1
    figures = []
    for given, typical, across, curve in zip(inputs, values, steps, curves, strict=True):
        ax = canvas.axes_or_new(None, 3.6, 2.9)
        style: dict[str, Any] = {"linestyle": "", "marker": "o"} if given.categories else {"linewidth": 1.8}
        colors = series_colors(len(outputs))
        lines = [ax.plot(across, line, color=color, **style)[0] for line, color in zip(curve.T, colors, strict=True)]
        if given.categories:
            ax.set_xlim(given.span())
        else:  # where the rows lie
            ax.plot(typical, np.zeros(len(typical)), "|", color=MUTED, alpha=0.4, transform=ax.get_xaxis_transform())
        ax.set_ylim(low - room, high + room)
        ax.yaxis.set_major_locator(canvas.round_ticks())
        ax.grid(axis="y", color=FAINT, linewidth=0.6)
        name_axis(ax.xaxis, given)
        canvas.dress(ax, given.name, plain(outputs[0]) if len(outputs) == 1 else "probability")
        if len(outputs) > 1:
            above: dict[str, Any] = {
                "loc": "lower left",
                "bbox_to_anchor": (0, 1),
                "ncols": math.ceil(len(outputs) / 2),
            }
            canvas.legend(ax, lines, (plain(name, 12) for name in outputs), handlelength=1, borderaxespad=0, **above)
        figures.append(canvas.figure_of(ax))
    return figures


def _steps(given: Input, typical: Numbers) -> Numbers:
    if given.categories:
        return given.steps(0)
    known = np.unique(typical[np.isfinite(typical)])
    if len(known) < 2:
        return np.linspace(given.low, given.high, 24)
    return known if len(known) <= 24 else np.linspace(known[0], known[-1], 24)
