"""The slopes of every output for every row: along the parameters, and along the inputs."""

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Architecture, Array
from netling.engine.kernels.workspace import Lanes, VectorWorkspace, backpropagate, block_size, new_workspace
from netling.engine.simd.compiling import routine
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import Floats, aligned_zeros, as_floats, no_ints, whole_vectors
from netling.engine.simd.system import flush_denormals, restore_float_mode
from netling.engine.simd.transposing import Chosen, transpose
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
        width = net.units(0)
        transpose(Chosen(inputs + first * width, width, no_ints(), min(LANES, rows - first)), width, net.outputs(0), 1)
        for output in range(net.units(net.depth)):
            net.targets[output] = everywhere(1)
            backpropagate(net, True)
            net.targets[output] = everywhere(0)
            net.gradient = net.gradient + count * LANES
    restore_float_mode(mode)


class ParameterJacobian:
    def __init__(self, architecture: Architecture, rows: int) -> None:
        self._net = new_workspace(architecture, 1, Lanes.SEPARATE_CASES, loss=losses.PROBE)
        self._out = aligned_zeros(whole_vectors(rows), architecture.sizes[-1], architecture.parameter_count)

    def __call__(self, parameters: Array, inputs: Array) -> NDArray[np.float64]:
        rows = len(inputs)
        _, outputs, count, _ = self._out.shape
        _fill(self._net, parameters, count, inputs, rows, self._out)  # type: ignore[arg-type]
        by_row = self._out[: whole_vectors(rows)].transpose(0, 3, 1, 2).astype(np.float64, order="C")
        return by_row.reshape(-1, count)[: rows * outputs]


@routine(backpropagate)
def _fill_for_inputs(net: VectorWorkspace, inputs: Floats, rows: int, out: Floats) -> None:
    mode = flush_denormals()
    width, outputs = net.units(0), net.units(net.depth)
    net.hold(rows)
    transpose(Chosen(inputs, width, no_ints(), rows), width, net.outputs(0), net.cases)
    for case in range(net.cases):
        net.case_weights[case] = everywhere(1)
    for output in range(outputs):
        for unit in range(outputs):
            for case in range(net.cases):
                net.targets[net.cell(unit, case)] = everywhere(1 if unit == output else 0)
        backpropagate(net, True)
        blame = net.pass_back(1)
        for unit in range(width):
            column, into = as_floats(blame + net.cell(unit, 0)), out + (output * width + unit)
            for row in range(rows):
                into[row * outputs * width] = column[row]
    restore_float_mode(mode)


def input_jacobian(architecture: Architecture, parameters: Array, inputs: Array) -> Array:
    capacity = block_size(architecture)
    unused = aligned_zeros(whole_vectors(len(parameters)))
    net = new_workspace(
        architecture, capacity, to_inputs=True, loss=losses.PROBE, parameters=parameters, gradient=unused
    )
    out = np.empty((len(inputs), architecture.sizes[-1], architecture.sizes[0]), np.float32)
    for first in range(0, len(inputs), capacity * LANES):
        block = inputs[first : first + capacity * LANES]
        _fill_for_inputs(net, block, len(block), out[first:])  # type: ignore[arg-type]
    return out
