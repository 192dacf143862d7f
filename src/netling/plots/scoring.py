"""Where a classifier goes wrong."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from netling.core import checks
from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.colors import COUNTS, NEGATIVE, ink_on
from netling.plots.heatmaps import Shape, image_shape, name_ticks
from netling.plots.scaled import ScaledText
from netling.plots.sheet import Sheet
from netling.plots.subject import Numbers, of_network
from netling.plots.words import Names, named

if TYPE_CHECKING:
    from netling.network import Network

MOST_COUNTED = 20  # classes for which each cell has room for its number


def _judged(net: "Network", X: ArrayLike, y: ArrayLike) -> tuple[Numbers, NDArray[np.intp], Numbers]:
    """The rows, their true classes, and the net's output for each class."""
    subject = of_network(net, X, y)
    if subject.rows is None or subject.targets is None:
        raise NetlingError("This picture needs cases and their classes. Give X and y.")
    targets, answers = subject.targets, net.predict(subject.rows)
    if answers.shape[1] == 1:
        total = sum(subject.limits or (0, 1))
        targets, answers = np.hstack([total - targets, targets]), np.hstack([total - answers, answers])
    return subject.rows, targets.argmax(axis=1), answers


def confusion(net: "Network", X: ArrayLike, y: ArrayLike, *, classes: Names = None, ax: Axes | None = None) -> Figure:
    """How often each true class (a row) gets each answer (a column)."""
    return confusion_of(*_judged(net, X, y)[1:], classes, ax)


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
    name_ticks(ax.xaxis, names, count)
    name_ticks(ax.yaxis, names, count)
    canvas.dress(ax, "the net's answer", "true class", boxed=True)
    return canvas.figure_of(ax)


def mistakes(
    net: "Network",
    X: ArrayLike,
    y: ArrayLike,
    *,
    count: int = 18,
    image: Shape | None = None,
    classes: Names = None,
    ax: Axes | None = None,
) -> Figure:
    """The images whose true class the net thinks least likely, worst first. By default the images are square."""
    shape, count = image_shape(net.sizes[0], image), checks.whole("count", count, 1, 100)
    rows, truth, answers = _judged(net, X, y)
    names, guess = named("classes", classes, answers.shape[1], first=0), answers.argmax(axis=1)
    wrong = np.flatnonzero(guess != truth)
    worst = wrong[np.argsort(answers[wrong, truth[wrong]], kind="stable")][:count]
    size = (72, 72 * shape[0] / shape[1])
    sheet = Sheet(ax, len(worst), int(np.clip(len(worst), 1, 6)), size, 2, "" if len(worst) else "No mistakes")
    shades = {"cmap": "gray_r", "vmin": rows.min(), "vmax": rows.max(), "origin": "upper", "interpolation": "nearest"}
    for cell, case in enumerate(worst):
        sheet.image(cell, rows[case].reshape(shape), **shades)
        sheet.write(cell, f"is {names[truth[case]]}")
        sheet.write(cell, f"read as {names[guess[case]]}", 1, color=NEGATIVE)
    return sheet.figure
