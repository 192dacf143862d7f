"""Which pictures suit a saved model, for `netling draw`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netling.errors import NetlingError, one_of
from netling.plots import canvas, heatmaps, scoring, surfaces, tables
from netling.plots.graph import graph
from netling.plots.graphviz import dot
from netling.plots.subject import Key

KINDS = ("graph", "weights", "tiles", "surface", "curve", "hidden", "confusion", "mistakes")
_OF_TABLES = ("graph", "weights", "surface", "curve")


@dataclass(frozen=True)
class Request:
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
        table = tables.plain_model(self.model)
        inputs = len(table.slots) if table else self.model.sizes[0]
        answers = "curve" if len(self.axes or range(inputs)) == 1 else "surface"
        if table:
            return [answers]
        asked = self.axes or self.at or self.limits or (self.X is not None and not heatmaps.looks_like_image(inputs))
        if inputs > 2 and not asked:
            return ["graph"]
        return ["graph", answers, *["hidden"] * (answers == "surface" and len(self.model.sizes) > 2)]

    def dot(self) -> str:
        net, inputs, outputs = self._net()
        return dot(net, inputs=inputs, outputs=outputs)

    def figure(self, kinds: Sequence[str] = ()) -> Figure:
        """The pictures on one page: the first on top, and the others beside each other under it."""
        painters = [self._painter(kind) for kind in kinds or self.kinds()]
        alone = [paint(None) for paint in painters]
        if len(alone) == 1:
            return alone[0]
        widths, heights = zip(*(figure.get_size_inches() for figure in alone), strict=True)
        page = canvas.new_figure(max(widths[0], sum(widths[1:])), heights[0] + max(heights[1:]))
        top, bottom = page.subfigures(2, 1, height_ratios=[heights[0], max(heights[1:])], squeeze=False)[:, 0]
        places = [top, *bottom.subfigures(1, len(widths) - 1, width_ratios=widths[1:], squeeze=False)[0]]
        for paint, place in zip(painters, places, strict=True):
            paint(place.add_subplot())
        return page

    def _net(self) -> tuple[Any, Sequence[str] | None, Sequence[str] | None]:
        table = tables.plain_model(self.model)
        return tables.first_net(table) if table else (self.model, self.names, None)

    def _painter(self, kind: str) -> Callable[[Axes | None], Figure]:
        model, X, y = self.model, self.X, self.y
        one_of("The picture", kind, KINDS)
        if tables.plain_model(model) and (kind not in _OF_TABLES or self.x is not None):
            raise NetlingError(f"A table model has only the pictures {', '.join(_OF_TABLES)}, and takes no --input.")
        if kind in ("confusion", "mistakes") and y is None:
            raise NetlingError(f"The picture {kind} needs cases with their classes. Give --data.")
        view: dict[str, Any] = {"at": self.at, "limits": self.limits, "inputs": self.names}
        painters: dict[str, Callable[[Axes | None], Figure]] = {
            "graph": lambda ax: self._wiring(ax, as_graph=True),
            "weights": lambda ax: self._wiring(ax, as_graph=False),
            "tiles": lambda ax: heatmaps.tiles(model, ax=ax),
            "surface": lambda ax: surfaces.surface(model, X, y, axes=self.axes, ax=ax, **view),
            "curve": lambda ax: surfaces.curve(model, X, y, along=self.axes[0] if self.axes else None, ax=ax, **view),
            "hidden": lambda ax: surfaces.hidden_surfaces(model, X, axes=self.axes, ax=ax, **view),
            "confusion": lambda ax: scoring.confusion(model, X, y, ax=ax),
            "mistakes": lambda ax: scoring.mistakes(model, X, y, ax=ax),
        }
        return painters[kind]

    def _wiring(self, ax: Axes | None, as_graph: bool) -> Figure:
        net, inputs, outputs = self._net()
        if not as_graph:
            return heatmaps.draw(net.architecture, net.parameters, inputs, outputs, ax)
        return graph(net, self.x, inputs=inputs, outputs=outputs, ax=ax)
