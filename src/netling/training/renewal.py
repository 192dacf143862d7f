"""Starting idle units afresh. A unit is idle if it is dead, saturated, or a copy of what its neighbours say.

The neighbours take over its part, so the net's answers hardly change. It starts again with no say, and with its
threshold at a case that the net gets wrong. This is close to continual back-propagation (Dohare and others, 2024).
"""

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Architecture, Array, Array64
from netling.core.cases import Cases
from netling.engine import layer_outputs

SHARE = 0.2  # of a layer's units, at a time
WIDEST = 64  # a wider layer has units to spare. Up to here, too, LAPACK uses one thread, so its bits never vary.
SPREAD = 2.0  # the standard deviation of a new unit's sums


def renew(
    architecture: Architecture, parameters: Array, cases: Cases, random: np.random.Generator, free: Array | None = None
) -> tuple[Array, int]:
    """The parameters with the idlest units of each hidden layer started afresh, and how many units those are.

    A layer with no `free` weights is left alone.
    """
    renewed, count = parameters.copy(), 0
    weights, biases = architecture.split(renewed)
    outputs = layer_outputs(architecture, parameters, cases.inputs)
    misses = np.square(outputs[-1] - cases.targets, dtype=np.float64).sum(axis=1)
    misses *= 1 if cases.weights is None else cases.weights
    if not 0 < misses.sum() < np.inf:
        return renewed, 0
    for number in range(1, len(architecture.layers)):
        layer = architecture.layers[number - 1]
        if not 1 / SHARE <= layer.units <= WIDEST or (free is not None and not free[layer.weights].any()):
            continue
        idle = _retire(architecture, renewed, number, outputs[number].astype(np.float64))
        inputs = np.hstack([outputs[source] for source in layer.sources], dtype=np.float64)
        directions = random.normal(size=(layer.inputs, len(idle)))
        sums = np.einsum("ri,iu->ru", inputs, directions)
        spreads = sums.std(axis=0)
        gains = SPREAD / np.where(spreads > 1e-6, spreads, SPREAD)
        weights[number - 1][:, idle] = directions * gains
        if architecture.bias:
            anchors = random.choice(len(cases), len(idle), p=misses / misses.sum())
            biases[number - 1][idle] = -sums[anchors, np.arange(len(idle))] * gains
        count += len(idle)
    return renewed, count


def _retire(architecture: Architecture, parameters: Array, number: int, outputs: Array64) -> NDArray[np.intp]:
    """Silence the units of layer `number` that the others can best stand in for, by least squares. Returns which."""
    units = outputs.shape[1]
    readers = []  # for each layer that reads this one, its weights from these units, and its biases
    for layer, weights, biases in zip(architecture.layers, *architecture.split(parameters), strict=True):
        if number in layer.sources:
            first = sum(architecture.sizes[layer.sources.start : number])
            readers.append((weights[first : first + units], biases))
    means = outputs.mean(axis=0) if architecture.bias else np.zeros(units)
    scatter = np.einsum("ri,rj->ij", outputs - means, outputs - means)
    precision = np.linalg.inv(scatter + np.eye(units) * (1e-6 * scatter.trace() / units + 1e-9))
    active = np.ones(units, bool)
    for _ in range(int(SHARE * units)):
        # 1 / precision[u, u] is what the others cannot predict of unit u.
        say = sum(np.square(weights, dtype=np.float64).sum(axis=1) for weights, _ in readers)
        unit = np.divide(say, precision.diagonal(), out=np.full(units, np.inf), where=active).argmin()
        shares = np.where(active, precision[unit] / precision[unit, unit], 0)
        for weights, biases in readers:
            if architecture.bias:
                biases += (shares * means).sum() * weights[unit]
            weights -= shares[:, None] * weights[unit]
        precision -= shares[:, None] * precision[unit]
        active[unit] = False
    return np.flatnonzero(~active)
