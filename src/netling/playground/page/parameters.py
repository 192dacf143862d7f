"""Where a parameter lies in a net, by its place in the flat vector."""

from typing import NamedTuple

from netling.core.architecture import Architecture
from netling.network.explaining import unit_names


class Link(NamedTuple):
    layer: int  # of weights, from 0
    source: int | None  # the row of that layer's weights, or None for a bias
    unit: int


def link_of(architecture: Architecture, parameter: int) -> Link:
    number = sum(layer.biases.stop <= parameter for layer in architecture.layers)
    layer = architecture.layers[number]
    source, unit = divmod(parameter - layer.weights.start, layer.units)
    return Link(number, None if source == layer.inputs else source, unit)


def parameter_name(architecture: Architecture, parameter: int) -> str:
    """As the pass has it."""
    names = unit_names(architecture)
    (layer, source, unit) = link_of(architecture, parameter)
    if source is None:
        return f"b({names[layer + 1][unit]})"
    sources = [name for earlier in architecture.layers[layer].sources for name in names[earlier]]
    return f"w({sources[source]}→{names[layer + 1][unit]})"
