"""The gradient of every output for every row, which Levenberg–Marquardt needs."""

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Architecture, Array
from netling.engine.kernels.workspace import Lanes, VectorWorkspace, backpropagate, new_workspace
from netling.engine.simd.compiling import routine
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import Floats, aligned_zeros, whole_vectors
from netling.engine.simd.system import flush_denormals, restore_float_mode
from netling.engine.simd.vectors import everywhere
from netling.equations import losses


@routine(backpropagate)
def _fill(net: VectorWorkspace, parameters: Floats, count: int, inputs: Floats, rows: int, out: Floats) -> None:
    mode = flush_denormals()
    net.parameters = parameters
    net.gradient = out
    net.cases = 1
    net.case_weights[0] = everywhere(1)
    for first in range(0, rows, LANES):
        for lane in range(LANES):
            net.picks[lane] = min(first + lane, rows - 1)
        net.load(inputs, net.units(0), net.outputs(0))
        for output in range(net.units(net.depth)):
            net.targets[output] = everywhere(1)
            backpropagate(net, True)
            net.targets[output] = everywhere(0)
            net.gradient = net.gradient + count * LANES
    restore_float_mode(mode)


class Jacobian:
    """For up to `rows` rows at a time."""

    def __init__(self, architecture: Architecture, rows: int) -> None:
        self._net = new_workspace(architecture, 1, Lanes.SEPARATE_CASES, loss=losses.LOSSES.index(losses.probe))
        self._out = aligned_zeros(whole_vectors(rows), architecture.sizes[-1], architecture.parameter_count)

    def __call__(self, parameters: Array, inputs: Array) -> NDArray[np.float64]:
        """∂y/∂w, of shape (rows × outputs, parameters)."""
        rows = len(inputs)
        _, outputs, count, _ = self._out.shape
        _fill(self._net, parameters, count, inputs, rows, self._out)  # type: ignore[arg-type]
        by_row = self._out[: whole_vectors(rows)].transpose(0, 3, 1, 2).astype(np.float64, order="C")
        return by_row.reshape(-1, count)[: rows * outputs]
