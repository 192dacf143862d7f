"""Pictures of nets and of their training.

Each function draws on the Matplotlib axes `ax`, or else on a new figure, and returns the figure.
"""

from netling.plots.animation import animate
from netling.plots.canvas import save
from netling.plots.curves import errors, outputs
from netling.plots.embeddings import arrows
from netling.plots.graph import graph
from netling.plots.graphviz import dot
from netling.plots.heatmaps import tiles, weights
from netling.plots.reasons import contributions
from netling.plots.scoring import confusion, mistakes
from netling.plots.slopes import gradients, landscape
from netling.plots.surfaces import curve, gallery, hidden_surfaces, surface
from netling.plots.sweep_lines import share_solved, sweep_curves
from netling.plots.sweep_maps import sweep_map

__all__ = [
    "animate",
    "arrows",
    "confusion",
    "contributions",
    "curve",
    "dot",
    "errors",
    "gallery",
    "gradients",
    "graph",
    "hidden_surfaces",
    "landscape",
    "mistakes",
    "outputs",
    "save",
    "share_solved",
    "surface",
    "sweep_curves",
    "sweep_map",
    "tiles",
    "weights",
]
