"""How the error depends on the weights: its landscape, and the size of its gradient in each layer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from netling.core import checks
from netling.core.architecture import Architecture
from netling.core.cases import Cases
from netling.core.model import Net
from netling.engine import measure
from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.colors import FAINT, INK, LEVELS, MARKERS, series_colors, spanning
from netling.plots.curves import NetRun, snapshot_epochs
from netling.plots.view import Numbers, as_net, finite_parameters, named_nets

CONTOURS = 20
MOST_DOTS = 60  # along a path


@dataclass(frozen=True, eq=False)
class Section:
    """A plane: the parameters `origin + (a, b) @ directions`, for all a and b."""

    origin: Numbers
    directions: Numbers  # (2, parameters), at right angles and of length 1
    names: tuple[str, str]
    note: str


def landscape(
    model: Net | NetRun,
    X: Any,
    y: Any,
    *,
    axes: Sequence[int] | None = None,
    reach: float | None = None,
    steps: int = 61,
    ax: Axes | None = None,
) -> Figure:
    """The error over a plane through a net's weights. Given a run with snapshots, also the path that it took.

    Args:
        axes: The places in `net.parameters` of the two to vary. By default a net gets its first two, and a run the
            two directions in which it moved most.
        reach: How far to look beyond the weights, or the path.
        steps: The error is measured at so many points along each side.
    """
    run: Any = model
    if hasattr(run, "snapshots") and hasattr(run, "network_at"):
        epochs = snapshot_epochs(run)
        net = run.network_at(epochs[-1])
        path = np.array([run.snapshots[epoch] for epoch in epochs], float)
    else:
        net = as_net(model)
        path = finite_parameters(net)[None].astype(float)
    architecture = net.architecture
    cases = Cases.of(architecture, X, y)
    steps = checks.whole("steps", steps, 2, 1000)
    if axes is None and len(path) > 1 and path.shape[1] > 2 and np.ptp(path, axis=0).any():
        plane = _of_most_movement(path)
    else:
        plane = _of_two_parameters(architecture, path[-1], (0, 1) if axes is None else axes)
    track = (path - plane.origin) @ plane.directions.T
    if reach is None:
        reach = 0.35 * np.ptp(track, axis=0).max() or max(3.0, 1.5 * np.abs(track).max())
    reach = checks.positive("reach", reach)
    across, up = np.linspace(track.min(axis=0) - reach, track.max(axis=0) + reach, steps).T

    def error_at(a: float, b: float) -> float:
        parameters = plane.origin + np.array([a, b]) @ plane.directions
        return measure(architecture, parameters.astype(architecture.dtype), cases).error

    heights = np.array([[error_at(a, b) for a in across] for b in up])
    known = heights[np.isfinite(heights)]
    if not len(known):
        raise NetlingError("The error overflows all over this plane. Use smaller weights, or a smaller reach.")
    ax = canvas.axes_or_new(ax, 5.6, 4.4)
    _contours(ax, across, up, heights, known)
    _path(ax, track)
    canvas.dress(ax, *plane.names, boxed=True)
    if plane.note:
        canvas.caption(ax, plane.note)
    return canvas.figure_of(ax)


def _of_most_movement(path: Numbers) -> Section:
    """Through the end of the path, along the principal components of its distances from there."""
    moves = path - path[-1]
    _, sizes, directions = np.linalg.svd(moves, full_matrices=False)
    # Their signs are arbitrary, so the start is always put at the lower left.
    directions = directions[:2] * np.where(directions[:2] @ moves[0] > 0, -1, 1)[:, None]
    share = np.sum(sizes[:2] ** 2) / np.sum(sizes**2)
    note = f"The path is projected onto this plane, which holds {share:.1%} of its variance."
    return Section(path[-1], directions, ("main direction of the path", "second direction"), note)


def _of_two_parameters(architecture: Architecture, parameters: Numbers, axes: Sequence[int]) -> Section:
    count = len(parameters)
    if count < 2:
        raise NetlingError("A landscape needs two parameters, and this net has one. Give it a bias, or more units.")
    places = [checks.whole("Each of axes", place, -count, count - 1) % count for place in np.ravel(axes).tolist()]
    if len(places) != 2 or places[0] == places[1]:
        raise NetlingError(f"axes needs two different places in net.parameters, such as (0, 1); found {axes!r}.")
    directions = (np.arange(count) == np.array(places)[:, None]).astype(float)
    origin = np.where(directions.any(axis=0), 0, parameters)
    first, second = (_parameter_name(architecture, place) for place in places)
    return Section(origin, directions, (first, second), "The other parameters are held." if count > 2 else "")


def _parameter_name(architecture: Architecture, place: int) -> str:
    """As a user would index it."""
    blocks = architecture.split(np.arange(architecture.parameter_count))
    return next(
        f"{kind}[{layer}]{found.tolist()}"
        for kind, layers in zip(("weights", "biases"), blocks, strict=True)
        for layer, block in enumerate(layers)
        for found in np.argwhere(block == place)
    )


def _contours(ax: Axes, across: Numbers, up: Numbers, heights: Numbers, known: Numbers) -> None:
    span = spanning(known, may_be_log=False)
    norm = PowerNorm(0.5, span.vmin, span.vmax)  # so that a bowl's contours are evenly spaced, down to its floor
    levels = np.unique(span.inverse(np.linspace(0, 1, CONTOURS + 1) ** 2))
    colors = LEVELS.reversed()  # yellow is good
    heights = np.clip(heights, levels[0], levels[-1])
    ax.contourf(across, up, heights, levels, cmap=colors, norm=norm)
    if np.ptp(known):
        ax.contour(across, up, heights, levels[1:-1], colors=INK, linewidths=0.3, linestyles="-", alpha=0.4)
    bar = canvas.colorbar(ax, ScalarMappable(norm, colors), "error E")
    if levels[0] >= 0 and levels[-1] > 10 * levels[0]:  # evenly spaced ticks would leave the low colors unnamed
        ticks = sorted({float(f"{level:.1g}") for level in levels[2:-1:3]})
        ticks = [tick for tick in ticks if levels[0] <= tick <= levels[-1]]
        bar.set_ticks(ticks, labels=[f"{tick:g}" for tick in ticks])


def _path(ax: Axes, track: Numbers) -> None:
    outline = [withStroke(linewidth=2.6, foreground=INK)]
    marks = {"this net": (track[-1], "*", 12)}
    if len(track) > 1:
        dot = "." if len(track) <= MOST_DOTS else ""
        ax.plot(*track.T, color="white", linewidth=1.3, marker=dot, markersize=4, path_effects=outline)
        marks = {"start": (track[0], "o", 7), "end": (track[-1], "*", 12)}
    points = [
        ax.plot(*point, marker, color="white", markersize=size, markeredgecolor=INK)[0]
        for point, marker, size in marks.values()
    ]
    canvas.legend_above(ax, points, marks)
    ax.yaxis.get_offset_text().set(x=1, ha="right")  # on the left, a scale such as 1e9 would lie on the legend


def gradients(nets: Net | Mapping[str, Net], X: Any, y: Any, *, ax: Axes | None = None) -> Figure:
    """The root mean square of ∂E/∂w in each layer, on a logarithmic axis: for one net, or a dict that names several.

    A layer whose gradient is exactly 0 is marked at the bottom edge.
    """
    named = named_nets(nets)
    ax = canvas.axes_or_new(ax)
    lines = []
    for place, ((_, net), color) in enumerate(zip(named, series_colors(len(named)), strict=True)):
        weights, _ = net.architecture.split(net.gradient(X, y)[1].astype(float))
        sizes = np.array([np.sqrt(np.mean(layer**2)) for layer in weights])
        layers = np.arange(len(sizes)) + 1
        style: dict[str, Any] = {"color": color, "marker": MARKERS[place % len(MARKERS)], "markersize": 4.5}
        lines += ax.plot(layers, np.where(sizes > 0, sizes, np.nan), linewidth=1.6, **style)
        for layer in layers[sizes == 0]:
            ax.annotate("0", (layer, 0.02), xycoords=ax.get_xaxis_transform(), color=color, ha="center")
    if len(named) > 1:
        canvas.legend(ax, lines, [name for name, _ in named], outside=len(named) > 4, loc="best")
    depth = max(len(net.architecture.layers) for _, net in named)
    ax.set(yscale="log", xlim=(0.5, depth + 0.5))
    canvas.label_powers(ax.yaxis)
    canvas.name_ticks(ax.xaxis, [str(layer + 1) for layer in range(depth)], depth)
    canvas.dress(ax, "layer of weights, from the inputs up", "root mean square of ∂E/∂w")
    ax.grid(axis="y", color=FAINT, linewidth=0.6)
    return canvas.figure_of(ax)
