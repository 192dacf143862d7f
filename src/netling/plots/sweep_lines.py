"""A sweep's nets epoch by epoch, with a line for each setting."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from netling.core.captions import plain
from netling.core.history import Outcome
from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.colors import MUTED, NEGATIVE, series_colors
from netling.plots.curves import DASHES, MOST_IN_LEGEND, by_epoch, error_label, error_scale
from netling.plots.view import Numbers, as_sweep
from netling.plots.words import setting_name, setting_value

LONGEST_TITLE = 80  # of a sweep, which spells out its settings; the figure widens to hold it
SPREAD = (0.1, 0.5, 0.9)
HEADROOM = 100  # over the highest starting error. A net on its way to overflow would flatten every other curve


def _each_setting(sweeps: Any, brief: bool = False) -> list[tuple[str, Any, slice]]:
    """A label, the sweep and the rows of each setting. A `brief` label has only what varies."""
    named = sweeps if isinstance(sweeps, Mapping) else {"": sweeps}
    settings = []
    for name, runs in (named or {"": None}).items():
        count = len(as_sweep(runs).settings)
        seeds, varied = len(runs) // count, runs.varied
        for place, setting in enumerate(runs.settings):
            own = slice(place * seeds, (place + 1) * seeds)
            if count == 1 and (name or brief):
                label = ""
            elif brief:
                label = _what_varies({key: values[own.start] for key, values in varied.items()})
            else:
                label = setting.label
            settings.append((f"{plain(name, LONGEST_TITLE)} {label}".strip(), runs, own))
    return settings


def _what_varies(values: dict[str, Any]) -> str:
    parts = []
    for key, value in values.items():
        if isinstance(value, str):
            parts.append(plain(value))
        elif not np.isnan(value):
            parts.append(f"{setting_name(key)} {setting_value(value)}")
    return ", ".join(parts)


def share_solved(sweeps: Any, *, ax: Axes | None = None) -> Figure:
    """The share of nets solved by each epoch: a line for each setting of a sweep, or of a dict that names sweeps."""
    settings = _each_setting(sweeps)
    last = max(int(runs.epochs[own].max(initial=1)) for _, runs, own in settings)
    curves = []  # each a label, epochs, and the share solved by then
    for label, runs, own in settings:
        solved = runs.solved[own]
        epochs, counts = np.unique(runs.epochs[own][solved], return_counts=True)
        curves.append((label, [0, *epochs, last], np.cumsum([0, *counts, 0]) / len(solved)))
    ax = canvas.axes_or_new(ax, 5.6 + 0.07 * max(len(label) for label, _, _ in curves))
    lines: list[Line2D] = []
    for place, ((_, steps, share), color) in enumerate(zip(curves, series_colors(len(curves)), strict=True)):
        dashes = DASHES[place // 6 % len(DASHES)]
        lines += ax.step(steps, share, where="post", color=color, linewidth=1.7, linestyle=dashes)
    ranked = np.argsort([-share[-1] for _, _, share in curves], kind="stable")[:18]
    canvas.legend(ax, [lines[place] for place in ranked], [curves[place][0] for place in ranked], outside=True)
    by_epoch(ax, "nets solved")
    ax.set_ylim(-0.01, 1.01)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return canvas.figure_of(ax)


def sweep_curves(sweeps: Any, *, log: bool = False, ax: Axes | None = None) -> Figure:
    """The median error by epoch, in a band that holds the middle 80% of the nets. The sweep needs `record=`.

    There is a color for each setting of a sweep, or of a dict that names sweeps. Test curves are dashed, and with any,
    all errors are per row. A diverged net counts as worse than all others.
    """
    settings = _each_setting(sweeps, brief=True)
    if any(runs.curves is None for _, runs, _ in settings):
        raise NetlingError("This sweep kept no curves. Run it with record=10, for example.")
    if len(settings) > MOST_IN_LEGEND:
        raise NetlingError(
            f"The curves of {len(settings):,} settings would hide each other. Sweep at most {MOST_IN_LEGEND}, "
            "or use sweep_map."
        )
    tested = any(runs.test_curves is not None for _, runs, _ in settings)
    alone = len(settings) == 1
    ax = canvas.axes_or_new(ax, 5.6 if alone else 6 + 0.07 * max(len(label) for label, _, _ in settings))
    lines: list[Artist] = []
    labels = []
    bands = []  # each the epochs, the three quantiles and a color
    for (label, runs, own), color in zip(settings, series_colors(len(settings)), strict=True):
        rows, test_rows = runs.summed_rows if tested else (1, 1)
        sets = [(runs.curves[own] / rows, color, "-")]
        if runs.test_curves is not None:
            sets.append((runs.test_curves[own] / test_rows, NEGATIVE if alone else color, "--"))
        for curves, shade, dashes in sets:
            quantiles = _spread(curves)
            dot = "." if len(runs.curve_epochs) == 1 else ""
            ax.plot(runs.curve_epochs, quantiles[1], color=shade, linestyle=dashes, linewidth=1.6, marker=dot)
            bands.append((runs.curve_epochs, quantiles, shade))
        diverged = np.count_nonzero(runs.outcomes[own] == Outcome.DIVERGED)
        lines.append(Line2D([], [], color=color, linewidth=1.6))
        labels.append((label or "training") + (f" ({diverged:,} diverged)" if diverged else ""))
    if tested:
        lines.append(Line2D([], [], color=NEGATIVE if alone else MUTED, linestyle="--", linewidth=1.6))
        labels.append("test")
    canvas.legend(ax, lines, labels, outside=not alone, loc="best")
    by_epoch(ax, error_label(tested))
    _shade(ax, bands, log)
    canvas.caption(ax, "Lines are medians over the seeds, and bands hold the middle 80%.")
    return canvas.figure_of(ax)


def _spread(curves: Numbers) -> Numbers:
    """(3, points). Each is some net's own value, as there is nothing between a number and infinity."""
    return np.quantile(np.where(np.isnan(curves), np.inf, curves), SPREAD, axis=0, method="inverted_cdf")


def _shade(ax: Axes, bands: list[tuple[Numbers, Numbers, str]], log: bool) -> None:
    """Draw the bands and scale the axis. A band that takes in diverged nets runs off the top."""
    values = np.concatenate([quantiles.ravel() for _, quantiles, _ in bands])
    values = values[np.isfinite(values)]
    starts = np.array([quantiles[2, 0] for _, quantiles, _ in bands])
    ceiling = HEADROOM * np.abs(starts[np.isfinite(starts)]).max(initial=0) or np.inf
    shown = values[(values <= ceiling) & ((values > 0) | (not log))]
    ax.ignore_existing_data_limits = True
    ax.update_datalim([(epoch, error) for epochs, _, _ in bands for epoch in epochs[[0, -1]] for error in _ends(shown)])
    ax.autoscale_view()
    error_scale(ax, log)
    top = ax.set_ylim(ax.get_ylim())[1]
    for epochs, quantiles, color in bands:
        low, _, high = np.minimum(quantiles, top)
        ax.fill_between(epochs, low, high, color=color, alpha=0.18, linewidth=0)


def _ends(values: Numbers) -> tuple[float, float]:
    return (values.min(), values.max()) if len(values) else (0.1, 1)
