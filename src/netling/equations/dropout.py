"""Dropout (Srivastava and others, 2014): in training, each hidden unit is silent for a random share of the cases."""

import numpy as np

from netling.equations.random import uniform
from netling.equations.workspace import Workspace

_LAYER = 2**21  # more than any layer's units, so that each unit has a number of its own


def drop(net: Workspace, layer: int) -> None:
    """The other outputs grow to make up for the silent ones, so the whole net needs no scaling afterwards."""
    y, slope, gain = net.outputs(layer), net.slopes(layer), 1 / (1 - net.dropout)
    for unit in range(net.units(layer)):
        for case in range(net.cases):
            at = net.cell(unit, case)
            factor = np.where(uniform(net.keys[case], layer * _LAYER + unit) < net.dropout, 0, gain)
            y[at], slope[at] = y[at] * factor, slope[at] * factor
