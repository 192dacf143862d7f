"""A sweep as a map: a cell for each pair of values of two settings."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from netling.core.captions import plain
from netling.core.cases import as_numbers
from netling.core.history import Outcome
from netling.core.statistics import medians
from netling.core.words import listed
from netling.errors import NetlingError, one_of
from netling.plots import canvas
from netling.plots.colors import FAINT, LEVELS, NEGATIVE, spanning
from netling.plots.view import Numbers, as_sweep
from netling.plots.words import setting_name, setting_value

MEASURES = {"solved": "nets solved", "epochs": "epochs to solve", "loss": "error E", "test_loss": "test error E"}
MOST_TICKS = 8
MOST_EMPTY_CELLS = 100_000


@dataclass(frozen=True, eq=False)
class Side:
    """One axis of the map."""

    values: Numbers  # distinct, in order
    places: Numbers  # of each setting among them
    scale: str  # "linear" or "log" if they are evenly spaced so; otherwise each just has a place

    @classmethod
    def of(cls, settings: Numbers) -> Self:
        values, firsts, places = np.unique(settings, return_index=True, return_inverse=True)
        if values.dtype.kind == "U":  # names stay in the order that they were given in
            order = firsts.argsort()
            return cls(values[order], order.argsort()[places], "")
        if _is_even(values):
            return cls(values, places, "linear")
        return cls(values, places, "log" if values[0] > 0 and _is_even(np.log(values)) else "")

    @property
    def middles(self) -> Numbers:
        return self.values if self.scale else np.arange(len(self.values))

    @property
    def edges(self) -> Numbers:
        middles = np.log(self.middles) if self.scale == "log" else self.middles
        step = middles[1] - middles[0] if len(middles) > 1 else 1
        edges = np.r_[middles[0] - step / 2, (middles[:-1] + middles[1:]) / 2, middles[-1] + step / 2]
        return np.asarray(np.exp(edges) if self.scale == "log" else edges)

    def mark(self, axis: Axis) -> None:
        if self.scale and len(self.values) > MOST_TICKS:
            if self.scale == "log":
                canvas.label_powers(axis)
            return
        every = 1 if self.values.dtype.kind == "U" else -(-len(self.values) // MOST_TICKS)
        labels = [setting_value(value) for value in self.values[::every].tolist()]
        crowded = axis.axis_name == "x" and len(labels) * max(map(len, labels)) > 44  # type: ignore[attr-defined]
        axis.set_ticks(self.middles[::every], labels, rotation=90 if crowded else 0, **canvas.LITERAL)
        axis.set_ticks([], minor=True)


def _is_even(values: Numbers) -> bool:
    """Near enough for 0.1, 0.3, 1 to count as logarithmic."""
    steps = np.diff(values)
    return len(values) > 2 and bool(steps.max() < 1.15 * steps.min())


def sweep_map(
    runs: Any,
    x: str | None = None,
    y: str | None = None,
    *,
    show: str | ArrayLike | None = None,
    at: Mapping[str, Any] | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """A heat map over two settings of a sweep. Cells where at least half of the nets diverged are orange.

    Args:
        x: Like y, a key of `runs.varied`. By default they are the first two.
        show: The share "solved", or the median of "epochs" to solve, "loss", "test_loss", or your own number for
            each net. By default it is the loss or, if any net is solved, the share; with one seed, the epochs.
        at: The values at which to hold any other settings that vary.
        label: Names the color bar.
    """
    count = len(as_sweep(runs).settings)
    seeds = len(runs) // count
    varied = {name: values[::seeds] for name, values in runs.varied.items()}
    at = {} if at is None else at
    chosen = _held(varied, at, count)
    x, y = _axes([name for name in varied if name not in at], x, y)
    across, up = Side.of(varied[x][chosen]), Side.of(varied[y][chosen])
    _check_cells(across, up, [name for name in varied if name not in (x, y, *at)])
    if show is None:
        show = "loss" if not runs.solved.any() else "solved" if seeds > 1 else "epochs"
    measure = one_of("show", show, MEASURES) if isinstance(show, str) else ""
    values = _measured(runs, measure, show, count)[chosen]
    diverged = (runs.outcomes == Outcome.DIVERGED).reshape(count, seeds).mean(axis=1)[chosen]

    def cells(where: Numbers, levels: Numbers | float = 1.0) -> Numbers:
        grid = np.full((len(up.values), len(across.values)), np.nan)
        grid[up.places, across.places] = np.where(where, levels, np.nan)
        return grid

    ax = canvas.axes_or_new(ax, 5.8, 5.0)
    ax.set(xscale=across.scale or "linear", yscale=up.scale or "linear")
    lost = diverged >= 0.5
    known = np.isfinite(values) & ~lost
    norm = Normalize(0, 1) if measure == "solved" else spanning(values[known], may_be_log=bool(measure))
    colors = LEVELS if measure in ("solved", "") else LEVELS.reversed()  # yellow is good
    shown = np.maximum(values, norm.vmin or 0) if isinstance(norm, LogNorm) else values
    mesh = ax.pcolormesh(across.edges, up.edges, cells(known, shown), cmap=colors, norm=norm, rasterized=True)
    keys: dict[str, Artist] = {}
    for name, where, color in (
        ("diverged" if seeds == 1 else "half or more diverged", lost, NEGATIVE),
        ("not solved" if measure == "epochs" else "no value", ~known & ~lost, FAINT),
    ):
        if where.any():
            ax.pcolormesh(across.edges, up.edges, cells(where), cmap=ListedColormap([color]), rasterized=True)
            keys[name] = Patch(color=color)
    if (some := (diverged > 0) & ~lost).any():
        size = min(5, 150 / max(len(across.values), len(up.values)))
        spots = across.middles[across.places[some]], up.middles[up.places[some]]
        keys["some diverged"] = ax.plot(*spots, "o", color=NEGATIVE, markersize=size, markeredgewidth=0)[0]
    if keys:
        canvas.legend_above(ax, list(keys.values()), keys)
    across.mark(ax.xaxis)
    up.mark(ax.yaxis)
    canvas.dress(ax, setting_name(x), setting_name(y), boxed=True)
    if label is None:
        label = (
            f"median {MEASURES.get(measure, '')}" if seeds > 1 and measure != "solved" else MEASURES.get(measure, "")
        )
    if known.any():  # otherwise the scale would be made up
        bar = canvas.colorbar(ax, mesh, plain(label))
        if measure == "solved":
            bar.ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if at:
        canvas.caption(ax, "At " + ", ".join(f"{setting_name(key)} {setting_value(at[key])}" for key in at))
    return canvas.figure_of(ax)


def _held(varied: dict[str, Numbers], at: Mapping[str, Any], count: int) -> Numbers:
    """Whether each setting has the values of `at`."""
    if not isinstance(at, Mapping):
        raise NetlingError(f"at must be a dict, such as {{'rate': 0.1}}; found {type(at).__name__}.")
    chosen = np.ones(count, bool)
    for name, value in at.items():
        values = varied[one_of("Each key of at", name, varied)]
        matches = _matches(values, value)
        if not (matches & chosen).any():
            known = listed(map(setting_value, np.unique(values[chosen]).tolist()), 12)
            raise NetlingError(f"No setting has the {name} {value!r}. Choose from {known}.")
        chosen &= matches
    return chosen


def _matches(values: Numbers, value: object) -> Numbers:
    """A number may be given to the four digits that are shown, and then stands for the nearest value alone."""
    if isinstance(value, str):
        lacking = value == setting_value(np.nan) and values.dtype.kind == "f"
        return np.asarray(np.isnan(values) if lacking else values.astype(str) == value)
    if values.dtype.kind == "U" or not isinstance(value, numbers.Real):
        return np.zeros(len(values), bool)
    gaps = np.nan_to_num(np.abs(values - float(value)), nan=np.inf)
    return np.asarray((gaps == gaps.min()) & np.isclose(values, float(value), rtol=1e-3, atol=0))


def _axes(names: list[str], x: str | None, y: str | None) -> tuple[str, str]:
    if len(names) < 2 or (x is not None and x == y):
        raise NetlingError(
            f"A map needs two settings that vary; found {listed([x] if x and x == y else names) or 'none'}. "
            "For one, use sweep_curves or share_solved."
        )
    spare = (name for name in names if name not in (x, y))
    return one_of("x", x or next(spare), names), one_of("y", y or next(spare), names)


def _check_cells(across: Side, up: Side, others: list[str]) -> None:
    taken = np.unique(up.places * len(across.values) + across.places)
    if len(taken) < len(up.places):
        raise NetlingError(
            f"Several settings fall in one cell, as more than two things vary. "
            f"Hold {listed(others) or 'the rest'} at one value, with at={{name: value}}."
        )
    if len(across.values) * len(up.values) - len(taken) > MOST_EMPTY_CELLS:
        raise NetlingError("These settings are scattered, and a map needs a grid. Sweep every pair of two lists.")


def _measured(runs: Any, measure: str, show: Any, count: int) -> Numbers:
    """For each setting. As in a sweep's summary, a median is of the nets that have a value."""
    if measure == "solved":
        return np.asarray(runs.solved.reshape(count, -1).mean(axis=1))
    if measure == "epochs":
        values = np.where(runs.solved, runs.epochs, np.nan)
    elif measure:
        values = runs.losses if measure == "loss" else runs.test_losses
        if values is None:
            raise NetlingError("This sweep has no test set. Run it with test=(X, y).")
    else:
        values = as_numbers("show", show).astype(float)
        if values.shape != (len(runs),):
            raise NetlingError(f"show needs a number for each of the {len(runs):,} nets; found {values.shape}.")
    return medians(values.reshape(count, -1))
