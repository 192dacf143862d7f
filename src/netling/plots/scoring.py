"""Where a model goes wrong, and which inputs it relies on."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from netling.core import checks
from netling.core.axes import Input
from netling.core.captions import plain
from netling.core.model import Net
from netling.core.statistics import mid_ranks
from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.colors import COUNTS, FAINT, INK, MUTED, NEGATIVE, POSITIVE, ink_on
from netling.plots.heatmaps import Shape, image_shape
from netling.plots.scaled import ScaledText, Sheet
from netling.plots.slices import MOST_POINTS, name_axis
from netling.plots.view import Numbers, as_net, view_of
from netling.plots.words import Names, named

Ends = tuple[Numbers, Numbers]  # of each row's interval

MOST_BARS = 20
MOST_BANDS = 1500
MOST_MOMENTS = 200
MOST_COUNTED = 32  # classes for which each cell has room for its number


def _classified(net: Net, X: ArrayLike, y: ArrayLike) -> tuple[Numbers, NDArray[np.intp], Numbers]:
    """The rows, their true classes, and the net's output for each class."""
    view = view_of(as_net(net), X, y)
    if view.rows is None or view.targets is None:
        raise NetlingError("This picture needs cases and their classes. Give X and y.")
    targets, answers = view.targets, net.answer(view.rows)
    if answers.shape[1] == 1:
        # The classes part midway between their two targets, such as 0 and 1 or −1 and 1. Probabilities part at 0.5.
        values = np.unique(targets)
        total = values.sum() if len(values) == 2 and view.limits != (0, 1) else sum(view.limits or (0, 1))
        targets, answers = np.hstack([total - targets, targets]), np.hstack([total - answers, answers])
    return view.rows, targets.argmax(axis=1), answers


def confusion(net: Net, X: ArrayLike, y: ArrayLike, *, classes: Names = None, ax: Axes | None = None) -> Figure:
    """How often each true class (a row) gets each answer (a column)."""
    _, truth, answers = _classified(net, X, y)
    return confusion_of(truth, answers.argmax(axis=1), named("classes", classes, answers.shape[1], first=0), ax)


def confusion_of(
    truth: NDArray[np.intp], answers: NDArray[np.intp], names: Sequence[str], ax: Axes | None = None
) -> Figure:
    """The same, from class numbers."""
    count = len(names)
    counts = np.bincount(truth * count + answers, minlength=count**2).reshape(count, count)
    longest = max(map(len, names))
    side = min(2.4 + 0.26 * count, 8) + 0.06 * longest
    counted = count <= MOST_COUNTED
    ax = canvas.axes_or_new(ax, side if counted else side + 0.9, side)
    shades = np.sqrt(counts / counts.max())  # the root keeps rare mistakes visible beside the diagonal
    extent = (0.5, count + 0.5, count + 0.5, 0.5)
    ax.imshow(shades, COUNTS, vmin=0, vmax=1, extent=extent, origin="upper", aspect="equal", interpolation="nearest")
    height = min(1.25 / len(str(counts.max())), 0.34 if count <= 20 else 0.42, 0.06 * count)
    for row, column in np.argwhere(counts) if counted else []:
        ink = ink_on(COUNTS(shades[row, column]))
        ax.add_artist(ScaledText(column + 1, row + 1, str(counts[row, column]), height, color=ink))
    if not counted:
        canvas.colorbar(ax, ScalarMappable(PowerNorm(0.5, 0, int(counts.max())), COUNTS), "cases")
    some = slice(None, None, math.ceil(count / canvas.MOST_NAMES))
    ticks = range(1, count + 1)[some]
    turned = len(ticks) * (longest - 1) > 30
    ax.set_xticks(ticks, names[some], rotation=90 if turned else 0, **canvas.LITERAL)
    ax.set_yticks(ticks, names[some], **canvas.LITERAL)
    canvas.dress(ax, "the net's answer", "true class", boxed=True)
    return canvas.figure_of(ax)


def mistakes(
    net: Net,
    X: ArrayLike,
    y: ArrayLike,
    *,
    count: int = 18,
    image: Shape | None = None,
    classes: Names = None,
    ax: Axes | None = None,
) -> Figure:
    """The images whose true class the net thinks least likely, worst first. By default the images are square."""
    shape = image_shape(as_net(net).architecture.sizes[0], image)
    count = checks.whole("count", count, 1, 100)
    rows, truth, answers = _classified(net, X, y)
    names = named("classes", classes, answers.shape[1], first=0)
    guess = answers.argmax(axis=1)
    wrong = np.flatnonzero(guess != truth)
    worst = wrong[np.argsort(answers[wrong, truth[wrong]], kind="stable")][:count]
    size = (72, 72 * shape[0] / shape[1])
    sheet = Sheet(ax, len(worst), int(np.clip(len(worst), 1, 6)), size, 2, "" if len(worst) else "No mistakes")
    shades = {"cmap": "gray_r", "vmin": rows.min(), "vmax": rows.max(), "origin": "upper", "interpolation": "nearest"}
    for cell, case in enumerate(worst):
        sheet.image(cell, rows[case].reshape(shape), **shades)
        sheet.write(cell, f"is {names[truth[case]]}")
        sheet.write(cell, f"read as {names[guess[case]]}", 1, color=NEGATIVE)
    return canvas.figure_of(sheet.ax)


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


def errors_against_predicted(actual: Numbers, predicted: Numbers, ends: Ends | None, name: str) -> Figure:
    """With `ends`, a bar for each row's interval, and the rows that lie outside theirs in another color."""
    ax = canvas.axes_or_new(None, 5.4, 4.4)
    some = slice(None, None, math.ceil(len(actual) / MOST_BANDS))
    across = predicted[some]
    errors = actual[some] - across
    inside = np.ones(len(errors), bool)
    area = 14 if len(actual) < 500 else 6
    if ends:
        low, high = (end[some] - across for end in ends)
        bars = ax.vlines(across, low, high, color=FAINT, linewidth=1.5, zorder=1)
        inside = (low <= errors) & (errors <= high)
        outside = ax.scatter(across[~inside], errors[~inside], area, NEGATIVE, linewidths=0, zorder=3)
        canvas.legend_above(ax, [bars, outside], ["interval", "outside it"])
    ax.scatter(across[inside], errors[inside], area, POSITIVE, alpha=0.6, linewidths=0, zorder=2)
    ax.axhline(0, color=MUTED, linewidth=0.8)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(canvas.round_ticks())
    canvas.dress(ax, f"predicted {plain(name)}", "actual − predicted")
    return canvas.figure_of(ax)


def over_time(
    clock: Input, times: Numbers, actual: Numbers, predicted: Numbers, ends: Ends | None, name: str
) -> Figure:
    """A series and its answers, as means over up to MOST_MOMENTS stretches of time. Drift shows as a growing gap."""
    ax = canvas.axes_or_new(None, 9.8, 3.2)
    stretch = np.unique_inverse((mid_ranks(times) * MOST_MOMENTS).astype(int))[1]

    def means(values: Numbers) -> Numbers:
        return np.bincount(stretch, values) / np.bincount(stretch)

    shown: dict[str, Artist] = {
        "actual": ax.plot(means(times), means(actual), color=INK, linewidth=1)[0],
        "predicted": ax.plot(means(times), means(predicted), color=POSITIVE, linewidth=1.3)[0],
    }
    each_row = len(times) == stretch.max() + 1
    if ends and each_row:  # a mean of intervals would be no interval of the mean
        shown["interval"] = ax.fill_between(means(times), means(ends[0]), means(ends[1]), color=FAINT, linewidth=0)
    canvas.legend_above(ax, list(shown.values()), shown)
    name_axis(ax.xaxis, clock)
    ax.yaxis.set_major_locator(canvas.round_ticks())
    canvas.dress(ax, clock.name, plain(name) if each_row else f"mean {plain(name)}")
    return canvas.figure_of(ax)


def trade_off(thresholds: Numbers, precision: Numbers, recall: Numbers, chosen: float) -> Figure:
    """Precision and recall for each threshold, from the highest down."""
    ax = canvas.axes_or_new(None, 4.4, 3.6)
    across = np.concatenate([[1], thresholds, [0]])
    lines = [
        ax.step(across, [np.nan, *precision, precision[-1]], where="post", color=POSITIVE)[0],
        ax.step(across, [0, *recall, 1], where="post", color=NEGATIVE)[0],
        ax.axvline(chosen, color=MUTED, linestyle=":", linewidth=1.2),
    ]
    canvas.legend_above(ax, lines, ["precision", "recall", "in use"])
    return _of_shares(ax, "threshold", "")


def operating_curve(across: Numbers, up: Numbers, chosen: int | None, names: tuple[str, str]) -> Figure:
    """One share against another as the threshold falls, with a dot at the place `chosen`."""
    ax = canvas.axes_or_new(None, 3.7, 3.6)
    ax.plot(across, up, color=POSITIVE)
    if chosen is not None:
        canvas.legend_above(ax, ax.plot(across[chosen], up[chosen], "o", color=INK), ["the threshold in use"])
    return _of_shares(ax, *names)


def _of_shares(ax: Axes, across: str, up: str) -> Figure:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    ax.grid(color=FAINT, linewidth=0.6)
    canvas.dress(ax, across, up)
    return canvas.figure_of(ax)


def importance_bars(importances: Mapping[str, float]) -> Figure:
    """The first of the given inputs, each with its share."""
    names = list(importances)[:MOST_BARS]
    ax = canvas.axes_or_new(None, 6.0, 0.9 + 0.26 * len(names))
    ax.barh(range(len(names)), [importances[name] for name in names], 0.7, color=POSITIVE)
    ax.set_yticks(range(len(names)), map(plain, names), **canvas.LITERAL)
    ax.set(ylim=(len(names) - 0.4, -0.6), xlim=(0, None))
    ax.xaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
    canvas.dress(ax, "share of the variance of all contributions")
    return canvas.figure_of(ax)
