"""Back-propagation (Rumelhart, Hinton and Williams, 1986). This page is the code that trains every net.

`net` holds the numbers and does the three matrix products; `workspace.py` spells them in NumPy.
A cell is one unit's value for one case. Each line runs on many cells at once: a SIMD vector, or a whole array.
"""

import numpy as np

from netling.equations import Values
from netling.equations.activations import SOFTMAX, activate
from netling.equations.dropout import drop
from netling.equations.losses import loss_of
from netling.equations.workspace import Workspace


def forward(net: Workspace) -> None:
    """From the inputs up: every unit's output, and its slope for the way back."""
    for layer in range(1, net.depth + 1):
        z = net.weigh(layer)  # z_l = y_(l-1) W_l + b_l
        f, y, slope = net.activation(layer), net.outputs(layer), net.slopes(layer)
        if f == SOFTMAX:
            normalize(net, z)
        for at in net.cells(layer):
            y[at], slope[at] = activate(f, z[at])  # y_l = f(z_l)
        if net.dropout and layer < net.depth:
            drop(net, layer)


def output_error(net: Workspace) -> tuple[Values, Values]:
    """Compare the outputs with the targets. Sets δ_L, and returns E and the largest miss |y − t|."""
    top, loss = net.depth, net.loss
    z, y, slope, delta = net.sums(top), net.outputs(top), net.slopes(top), net.deltas(top)
    t, case_weight = net.targets, net.case_weights
    error = miss = 0.0
    for unit in range(net.units(top)):
        for case in range(net.cases):
            at = net.cell(unit, case)
            e, d = loss_of(loss, z[at], y[at], slope[at], t[at])
            error = error + case_weight[case] * e
            delta[at] = case_weight[case] * d  # δ_L = ∂E/∂z_L
            miss = np.maximum(miss, np.abs(y[at] - t[at]))
    return error, miss


def backward(net: Workspace) -> None:
    """From the outputs down: the chain rule, one layer at a time."""
    if net.activation(net.depth) == SOFTMAX:
        pass_back_normalization(net)
    for layer in range(net.depth, 0, -1):
        net.weight_gradient(layer)  # ∂E/∂W_l = y_(l-1)ᵀ δ_l,  ∂E/∂b_l = Σ δ_l
        if layer > 1:
            blame = net.pass_back(layer)  # ∂E/∂y_(l-1) = δ_l W_lᵀ
            slope, delta = net.slopes(layer - 1), net.deltas(layer - 1)
            for at in net.cells(layer - 1):
                delta[at] = blame[at] * slope[at]  # δ_(l-1) = ∂E/∂y_(l-1) f'(z_(l-1))


# Softmax is the one output whose units depend on each other. Skip the rest on a first reading.


def normalize(net: Workspace, z: Values) -> None:
    """z ← z − log Σ exp z, so that the outputs exp z add up to 1."""
    units = net.units(net.depth)
    for case in range(net.cases):
        largest, total = z[net.cell(0, case)], 0.0  # measured from the largest, exp cannot overflow
        for unit in range(1, units):
            largest = np.maximum(largest, z[net.cell(unit, case)])
        for unit in range(units):
            total = total + np.exp(z[net.cell(unit, case)] - largest)
        log_total = np.log(total)
        for unit in range(units):
            at = net.cell(unit, case)
            z[at] = z[at] - largest - log_total


def pass_back_normalization(net: Workspace) -> None:
    """δ ← δ − y Σ δ: raising one sum lowers all the other outputs."""
    units, y, delta = net.units(net.depth), net.outputs(net.depth), net.deltas(net.depth)
    for case in range(net.cases):
        total = 0.0
        for unit in range(units):
            total = total + delta[net.cell(unit, case)]
        for unit in range(units):
            at = net.cell(unit, case)
            delta[at] = delta[at] - y[at] * total
