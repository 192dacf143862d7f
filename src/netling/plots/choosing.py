"""Which pictures suit a saved model, for `netling draw`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from netling.errors import NetlingError, one_of
from netling.plots import canvas, heatmaps, scoring, surfaces
from netling.plots.graph import graph
from netling.plots.words import Key

_OF_TABLES = ("graph", "weights", "surface", "curve")


@dataclass(frozen=True)
class Subject:
    """A model, and the options of the functions in `plots`."""

    model: Any
    X: Any = None
    y: Any = None
    names: Sequence[str] | None = None
    x: Sequence[float] | None = None
    axes: Sequence[Key] | None = None
    at: Mapping[Key, object] | None = None
    limits: Sequence[float] | None = None

    def kinds(self) -> list[str]:
        """The pictures that apply: the answers where they can be shown, and the weights of a single net."""
        interface = self.model.interface
        varied = len(self.axes) if self.axes else interface.inputs - len(self.at or ())
        answers = "curve" if varied == 1 else "surface"
        if interface.is_table:
            return [answers]
        has_cases = self.X is not None and not heatmaps.looks_like_image(interface.inputs)
        if interface.inputs > 2 and not (self.axes or self.at or self.limits or has_cases):
            return ["graph"]
        if answers == "surface" and interface.nets[0].architecture.hidden:
            return ["graph", "surface", "hidden"]
        return ["graph", answers]

    def figure(self, kinds: Sequence[str] = ()) -> Figure:
        """The pictures on one page: the first on top, and the others beside each other under it."""
        painters = [self._painter(kind) for kind in kinds or self.kinds()]
        alone = [paint() for paint in painters]
        if len(alone) == 1:
            return alone[0]
        widths, heights = zip(*(figure.get_size_inches() for figure in alone), strict=True)
        page = canvas.new_figure(max(widths[0], sum(widths[1:])), heights[0] + max(heights[1:]))
        top, bottom = page.subfigures(2, 1, height_ratios=[heights[0], max(heights[1:])], squeeze=False)[:, 0]
        places = [top, *bottom.subfigures(1, len(widths) - 1, width_ratios=widths[1:], squeeze=False)[0]]
        for paint, place in zip(painters, places, strict=True):
            paint(ax=place.add_subplot())
        return page

    def _painter(self, kind: str) -> partial[Figure]:
        model, X, y = self.model, self.X, self.y
        held: dict[str, Any] = {"at": self.at, "limits": self.limits, "inputs": self.names}
        painters = {
            "graph": partial(graph, model, self.x, inputs=self.names),
            "weights": partial(heatmaps.weights, model, inputs=self.names),
            "tiles": partial(heatmaps.tiles, model),
            "surface": partial(surfaces.surface, model, X, y, axes=self.axes, **held),
            "curve": partial(surfaces.curve, model, X, y, along=self.axes[0] if self.axes else None, **held),
            "hidden": partial(surfaces.hidden_surfaces, model, X, axes=self.axes, **held),
            "confusion": partial(scoring.confusion, model, X, y),
            "mistakes": partial(scoring.mistakes, model, X, y),
        }
        one_of("The picture", kind, painters)
        if model.interface.is_table and (kind not in _OF_TABLES or self.x is not None):
            raise NetlingError(f"A table model has only the pictures {', '.join(_OF_TABLES)}, and takes no --input.")
        if kind in ("confusion", "mistakes") and y is None:
            raise NetlingError(f"The picture {kind} needs cases with their classes. Give --data.")
        return painters[kind]
