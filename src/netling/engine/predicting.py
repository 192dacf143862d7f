"""The forward pass alone, from a table of inputs to a table of outputs."""

import functools

import numpy as np

from netling.architecture import Architecture, Array
from netling.engine import cpu
from netling.engine.compiling import prepare, routine
from netling.engine.cpu import LANES
from netling.engine.pointers import Floats, as_floats
from netling.engine.system import flush_denormals, restore_float_mode
from netling.engine.threads import WORTH_A_THREAD, WORTH_WATCHING, map_on_threads
from netling.engine.transposing import transpose
from netling.engine.vectors import everywhere, total
from netling.engine.workspace import Workspace, block_size, forward, new_workspace, work_per_row


@routine(forward, transpose)
def _predict(net: Workspace, parameters: Floats, inputs: Floats, outputs: Floats, rows: int) -> bool:
    """Returns whether every input and output was finite."""
    mode = flush_denormals()
    net.parameters = parameters
    x, y, units = net.outputs(0), net.outputs(net.depth), net.units(net.depth)
    poison, first = everywhere(0), 0  # 0 × a finite number stays 0
    while first < rows:
        count = min(net.capacity * LANES, rows - first)
        net.cases = (count + LANES - 1) // LANES
        for case in range(net.cases):
            for lane in range(LANES):
                net.picks[lane] = first + min(case * LANES + lane, count - 1)
            net.load(inputs, net.units(0), x + case)
        forward(net)
        for at in range(net.units(0) * net.cases):
            poison = poison + x[at] * 0
        for at in range(units * net.cases):
            poison = poison + y[at] * 0
        for unit in range(units):
            column, out = as_floats(y + unit * net.cases), outputs + (first * units + unit)
            for row in range(count):
                out[row * units] = column[row]
        first += count
    restore_float_mode(mode)
    return bool(total(poison) == 0)


class Predictor:
    """Gives one layer's outputs for any parameters of one architecture, from any thread."""

    def __init__(self, architecture: Architecture, layer: int) -> None:
        self._architecture, self._layer = architecture, layer
        self._outputs = architecture.sizes[layer]
        self._work = work_per_row(architecture)
        self._idle: list[Workspace] = []

    def __call__(self, parameters: Array, inputs: Array, threads: int | None = None) -> tuple[Array, bool]:
        """The outputs for contiguous float32 rows, and whether all inputs and outputs were finite."""
        rows = len(inputs)
        outputs = np.empty((rows, self._outputs), np.float32)
        if threads == 1 or rows * self._work < WORTH_A_THREAD:
            return outputs, self._fill(parameters, inputs, outputs)
        prepare(_predict)
        threads = threads or cpu.cores()
        size = max(LANES, min(-(-rows // threads), int(4 * WORTH_WATCHING) // self._work))
        parts = [slice(first, first + size) for first in range(0, rows, size)]
        finite = map_on_threads(lambda part: self._fill(parameters, inputs[part], outputs[part]), parts, threads)
        return outputs, all(finite)

    def _fill(self, parameters: Array, inputs: Array, outputs: Array) -> bool:
        try:
            net = self._idle.pop()
        except IndexError:
            net = new_workspace(self._architecture, block_size(self._architecture), depth=self._layer)
        finite = _predict(net, parameters, inputs, outputs, len(inputs))  # type: ignore[arg-type]
        self._idle.append(net)
        return finite


@functools.lru_cache(maxsize=32)
def predictor(architecture: Architecture, layer: int = -1) -> Predictor:
    return Predictor(architecture, layer % len(architecture.sizes))


def layer_outputs(architecture: Architecture, parameters: Array, inputs: Array) -> list[Array]:
    """The inputs, then the outputs of each layer."""
    return [
        inputs,
        *(predictor(architecture, layer)(parameters, inputs)[0] for layer in range(1, len(architecture.sizes))),
    ]
