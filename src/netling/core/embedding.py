"""Putting nets into a wider one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netling.core.architecture import Architecture, Array


def embed(
    architecture: Architecture, parameters: Array, wider: Architecture, into: Array, firsts: Sequence[int] = ()
) -> None:
    """Make some units of the wider net do just what this net's do, by writing `into` its parameters.

    `firsts` says for each layer, from the inputs on, where those units begin. By default they come first.
    """
    firsts = firsts or [0] * len(wider.sizes)
    weights, biases = architecture.split(parameters)
    wider_weights, wider_biases = wider.split(into)
    for number, layer in enumerate(architecture.layers):
        units = slice(firsts[number + 1], firsts[number + 1] + layer.units)
        rows = [
            sum(wider.sizes[layer.sources.start : source]) + firsts[source] + np.arange(architecture.sizes[source])
            for source in layer.sources
        ]
        wider_weights[number][:, units] = 0
        wider_weights[number][np.concatenate(rows), units] = weights[number]
        wider_biases[number][units] = biases[number]


def side_by_side(architectures: Sequence[Architecture], parameters: Sequence[Array]) -> tuple[Architecture, Array]:
    """One net with the outputs of all these, which have the same inputs and differ only in their layers' widths."""
    first = architectures[0]
    units = np.array([architecture.sizes[1:] for architecture in architectures])
    whole = replace(first, sizes=(first.sizes[0], *units.sum(axis=0).tolist()))
    joined = np.zeros(whole.parameter_count, whole.dtype)
    for architecture, own, firsts in zip(architectures, parameters, units.cumsum(axis=0) - units, strict=True):
        embed(architecture, own, whole, joined, [0, *firsts])
    return whole, joined
