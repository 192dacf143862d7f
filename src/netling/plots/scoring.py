"""Where a model goes wrong, and which inputs it relies on."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from netling.core import checks
from netling.core.captions import plain
from netling.core.model import Net
from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.colors import COUNTS, MUTED, NEGATIVE, POSITIVE, ink_on
from netling.plots.heatmaps import Shape, image_shape
from netling.plots.scaled import ScaledText, Sheet
from netling.plots.slices import MOST_POINTS
from netling.plots.view import Numbers, as_net, view_of
from netling.plots.words import Names, named

MOST_BARS = 20
MOST_COUNTED = 20  # classes for which each cell has room for its number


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
    return confusion_of(*_classified(net, X, y)[1:], classes, ax)


def confusion_of(truth: NDArray[np.intp], answers: Numbers, classes: Names = None, ax: Axes | None = None) -> Figure:
    """The same, from class numbers and an output for each class."""
    count = answers.shape[1]
    names = named("classes", classes, count, first=0)
    counts = np.bincount(truth * count + answers.argmax(axis=1), minlength=count**2).reshape(count, count)
    side = min(2.4 + 0.26 * count, 8) + 0.06 * max(map(len, names))
    ax = canvas.axes_or_new(ax, side, side)
    shades = np.sqrt(counts / counts.max())  # the root keeps rare mistakes visible beside the diagonal
    extent = (0.5, count + 0.5, count + 0.5, 0.5)
    ax.imshow(shades, COUNTS, vmin=0, vmax=1, extent=extent, origin="upper", aspect="equal", interpolation="nearest")
    height = min(1.25 / len(str(counts.max())), 0.34, 0.06 * count)
    for row, column in np.argwhere(counts) if count <= MOST_COUNTED else []:
        ink = ink_on(COUNTS(shades[row, column]))
        ax.add_artist(ScaledText(column + 1, row + 1, str(counts[row, column]), height, color=ink))
    canvas.name_ticks(ax.xaxis, names, count)
    canvas.name_ticks(ax.yaxis, names, count)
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
