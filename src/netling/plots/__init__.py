"""Pictures of nets and of their training."""

from netling.plots.canvas import save
from netling.plots.graph import graph
from netling.plots.graphviz import dot
from netling.plots.heatmaps import tiles, weights

__all__ = ["dot", "graph", "save", "tiles", "weights"]
