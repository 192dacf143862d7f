"""Yellow against purple: a task for one unit, since a plane cuts the cube of colors between them."""

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

import netling as nl
from netling.core.architecture import Array
from netling.core.plan import Plan
from netling.demos import Options
from netling.demos.procedure import Procedure, Trial
from netling.demos.transcript import Pictures, Transcript, graph_pictures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PROCEDURE = Procedure((), Plan(nl.GradientDescent(0.1), 500), init=nl.Normal(0.3))
CHANNELS = ("red", "green", "blue")


def run(options: Options) -> Transcript:
    data, fresh = nl.datasets.colors(), nl.datasets.colors(1000, seed=1)
    task = f"Yellow or purple? The inputs are the red, green and blue of {len(data[0])} shades."
    transcript = Transcript.of_best(PROCEDURE.with_options(options).trials(data, options.seed), task)
    best = transcript.trial
    transcript.score()
    new = best.procedure.evaluate(best.run, fresh, best.seed)
    transcript.facts["new_shades"] = {"correct": new.correct, "cases": len(fresh[0])}
    transcript.say(f"Of shades that it has never seen, {new.score} are right.")
    if not best.net.architecture.hidden:
        *weights, bias = best.net.parameters.tolist()
        transcript.facts["plane"] = [*weights, bias]
        terms = " + ".join([*(f"{w:.1f} × {name}" for w, name in zip(weights, CHANNELS, strict=True)), f"{bias:.1f}"])
        transcript.say("No hidden layer is needed. The net answers yellow on one side of a plane, where")
        transcript.table([[f"{terms.replace('+ -', '- ')} > 0"]])
    transcript.pictures = lambda: _pictures(best)
    return transcript


def cut(net: nl.Network) -> Array:
    """The corners, in order, of the polygon in which a one-unit net's plane cuts the unit cube."""
    normal, bias = np.split(net.parameters.astype(float), [3])
    found = []
    for a, b in itertools.combinations(nl.datasets.parity(3)[0], 2):
        here, there = a @ normal + bias, b @ normal + bias
        if np.abs(a - b).sum() == 1 and here * there < 0:  # an edge with an end on each side
            found.append(a + (b - a) * here / (here - there))
    if not found:
        return np.empty((0, 3), np.float32)
    spokes = found - np.mean(found, axis=0)
    angles = np.arctan2(spokes @ np.cross(normal, spokes[0]), spokes @ spokes[0])
    return np.array([found[at] for at in np.argsort(angles)], np.float32)


def _pictures(best: Trial) -> Pictures:
    if not best.net.architecture.hidden:
        yield "-plane.png", _cube(best.net, best.data[0])
    yield "-surface.png", nl.plots.surface(best.net, *best.data, inputs=CHANNELS, classes=["purple", "yellow"])
    yield "-error.png", nl.plots.errors(best.run)
    yield from graph_pictures(best.net, CHANNELS, "yellow")


def _cube(net: nl.Network, shades: Array) -> Figure:
    """Each shade in its own color, seen from nearly along the plane."""
    from mpl_toolkits.mplot3d.art3d import Poly3DCollection  # type: ignore[import-untyped]

    from netling.plots import canvas, colors

    figure = canvas.new_figure(5.0, 4.2, arranged=False)
    ax: Any = figure.add_axes((0.0, 0.05, 0.88, 1.0), projection="3d")
    ax.scatter(*shades.T, c=shades, s=34, edgecolors=colors.INK, linewidths=0.4, depthshade=False)
    if len(corners := cut(net)):
        ax.add_collection3d(Poly3DCollection([corners], facecolor=(0.4, 0.4, 0.4, 0.2), edgecolor=colors.MUTED))
    tilt = np.radians(16)
    turns = np.radians(np.arange(-70, -19))
    eyes = np.column_stack([np.cos(turns), np.sin(turns), np.full(len(turns), np.tan(tilt))])
    normal = net.parameters[:3].astype(float)
    askew = np.abs(eyes @ normal) / (np.linalg.norm(normal) or 1)  # 0 where the plane is seen edge on
    ax.view_init(np.degrees(tilt), np.degrees(turns[np.abs(askew - 0.25).argmin()]))
    for axis, name in zip("xyz", CHANNELS, strict=True):
        ax.set(**{f"{axis}lim": (0, 1), f"{axis}ticks": (0.2, 0.5, 0.8)})
        getattr(ax, f"set_{axis}label")(name, color=colors.INK, size=canvas.NORMAL)
    ax.tick_params(labelsize=canvas.SMALL, labelcolor=colors.INK, pad=0)
    return figure
