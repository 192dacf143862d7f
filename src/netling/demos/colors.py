"""Yellow against purple: a task for one unit, since a plane cuts the cube of colors between them."""

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from netling import datasets
from netling.core.architecture import Array
from netling.core.initializers import Normal
from netling.core.optimizers import GradientDescent
from netling.datasets import Dataset
from netling.demos.options import Options
from netling.demos.recipe import Attempt, Recipe
from netling.demos.report import Pictures, Report
from netling.demos.telling import graph_pictures, open_report, tell_fall, tell_test
from netling.network import Network

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RECIPE = Recipe((), GradientDescent(0.1), 500, init=Normal(0.3))
CHANNELS = ("red", "green", "blue")


def run(options: Options) -> Report:
    data, fresh = datasets.colors(), datasets.colors(1000, seed=1)
    task = f"Yellow or purple? The inputs are the red, green and blue of {len(data[0])} shades."
    report, best = open_report(task, RECIPE.changed_by(options).attempts(data, options.seed))
    tell_fall(report, best)
    tell_test(report, best, data)
    new = best.recipe.judge(best.run, fresh, best.seed)
    report.facts["new_shades"] = {"correct": new.correct, "cases": len(fresh[0])}
    report.tell(f"Of shades that it has never seen, {new.score} are right.")
    if not report.network.architecture.hidden:
        *weights, bias = report.facts["plane"] = report.network.parameters.tolist()
        terms = " + ".join([*(f"{w:.1f} × {name}" for w, name in zip(weights, CHANNELS, strict=True)), f"{bias:.1f}"])
        report.tell("No hidden layer is needed. The net answers yellow on one side of a plane, where")
        report.table([[f"{terms.replace('+ -', '- ')} > 0"]])
    report.pictures = lambda: _pictures(best, data)
    return report


def _plane(net: Network) -> tuple[NDArray[np.float64], float]:
    """Its normal, of length 1, and its offset."""
    parameters = net.parameters.astype(float)
    parameters /= np.linalg.norm(parameters[:3]) or 1
    return parameters[:3], parameters[3]


def cut(net: Network) -> Array:
    """The corners, in order, of the polygon in which a one-unit net's plane cuts the unit cube."""
    normal, bias = _plane(net)
    found = []
    for a, b in itertools.combinations(datasets.parity(3)[0], 2):
        here, there = a @ normal + bias, b @ normal + bias
        if np.abs(a - b).sum() == 1 and here * there < 0:  # an edge with an end on each side
            found.append(a + (b - a) * here / (here - there))
    if not found:
        return np.empty((0, 3), np.float32)
    spokes = found - np.mean(found, axis=0)
    angles = np.arctan2(spokes @ np.cross(normal, spokes[0]), spokes @ spokes[0])
    return np.array(found, np.float32)[np.argsort(angles)]


def _pictures(best: Attempt, data: Dataset) -> Pictures:
    from netling import plots

    net = best.run.network
    if not net.architecture.hidden:
        yield "-plane.png", _cube(net, data[0])
    yield "-surface.png", plots.surface(net, *data, inputs=CHANNELS, classes=["purple", "yellow"])
    yield "-error.png", plots.errors(best.run)
    yield from graph_pictures(net, CHANNELS, "yellow")


def _cube(net: Network, shades: Array) -> "Figure":
    """Each shade in its own color, seen from nearly along the plane."""
    from mpl_toolkits.mplot3d.art3d import Poly3DCollection  # type: ignore[import-untyped]

    from netling.plots import canvas, colors

    figure = canvas.new_figure(5.0, 4.2, arranged=False)
    ax: Any = figure.add_axes((0.0, 0.05, 0.88, 1.0), projection="3d")
    ax.scatter(*shades.T, c=shades, s=34, edgecolors=colors.INK, linewidths=0.4, depthshade=False)
    if len(corners := cut(net)):
        ax.add_collection3d(Poly3DCollection([corners], facecolor=(0.4, 0.4, 0.4, 0.2), edgecolor=colors.MUTED))
    turns, tilt = np.radians(np.arange(-70, -19)), np.radians(16)
    eyes = np.column_stack([np.cos(turns), np.sin(turns), np.full(len(turns), np.tan(tilt))])
    normal = _plane(net)[0]
    ax.view_init(np.degrees(tilt), np.degrees(turns[np.abs(np.abs(eyes @ normal) - 0.25).argmin()]))
    for axis, name in zip("xyz", CHANNELS, strict=True):
        ax.set(**{f"{axis}lim": (0, 1), f"{axis}ticks": (0.2, 0.5, 0.8)})
        getattr(ax, f"set_{axis}label")(name, color=colors.INK, size=canvas.NORMAL)
    ax.tick_params(labelsize=canvas.SMALL, labelcolor=colors.INK, pad=0)
    return figure
