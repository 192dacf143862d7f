"""Where a layer of two units puts each input."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from netling.core.model import Net
from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.colors import FAINT, series_colors
from netling.plots.curves import MOST_IN_LEGEND
from netling.plots.view import finite_parameters, named_nets
from netling.plots.words import Names, named

ACROSS = 4
MOST_NETS = 32


def arrows(nets: Net | Mapping[str, Net], *, inputs: Names = None, ax: Axes | None = None) -> Figure:
    """Each input's weights to a first layer of two units, as an arrow: for one net, or a dict that names several.

    All panels have one scale, and their circles have the radius 1.
    """
    shown = named_nets(nets)
    matrices = [net.architecture.split(finite_parameters(net))[0][0] for _, net in shown]
    count = len(matrices[0])
    if any(matrix.shape != (count, 2) for matrix in matrices) or len(shown) > MOST_NETS:
        raise NetlingError(
            f"Arrows need up to {MOST_NETS} nets with the same inputs and a first layer of two units, such as 5-2-5."
        )
    names, colors = named("inputs", inputs, count, "x"), series_colors(count)
    rows, columns = math.ceil(len(shown) / ACROSS), min(len(shown), ACROSS)
    side = 3.2 if len(shown) == 1 else 1.8
    ax = canvas.axes_or_new(ax, side * columns + 0.6 + 0.07 * max(map(len, names)), (side + 0.25) * rows)
    panels = canvas.divide(ax, rows, columns, len(shown))
    limit = 1.1 * max(1.0, float(np.abs(matrices).max()))
    for panel, (name, _), matrix in zip(panels, shown, matrices, strict=True):
        panel.add_artist(Circle((0, 0), 1, fill=False, color=FAINT, zorder=0))
        panel.quiver(
            *np.zeros((2, count)), *matrix.T, color=colors, angles="xy", scale_units="xy", scale=1, width=0.016
        )
        panel.set(xlim=(-limit, limit), ylim=(-limit, limit), aspect="equal")
        canvas.bare(panel)
        canvas.title(panel, name, canvas.NORMAL)
    if count <= MOST_IN_LEGEND:
        canvas.legend(panels[columns - 1], [Line2D([], [], color=color) for color in colors], names, outside=True)
    return canvas.figure_of(ax)
