"""Pictures of nets and of their training.

Each function draws on the Matplotlib axes `ax`, or else on a new figure, and returns the figure.
"""

from netling.plots.animation import animate
from netling.plots.canvas import save
from netling.plots.curves import errors, outputs, share_solved
from netling.plots.graph import graph
from netling.plots.graphviz import dot
from netling.plots.heatmaps import tiles, weights
from netling.plots.scoring import confusion, mistakes
from netling.plots.surfaces import curve, gallery, hidden_surfaces, surface

__all__ = [
    "animate",
    "confusion",
    "curve",
    "dot",
    "errors",
    "gallery",
    "graph",
    "hidden_surfaces",
    "mistakes",
    "outputs",
    "save",
    "share_solved",
    "surface",
    "tiles",
    "weights",
]
