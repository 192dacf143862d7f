"""The forward pass alone, from a table of inputs to a table of outputs."""

from collections import deque
from contextlib import suppress

import numpy as np

from netling.core.architecture import Architecture, Array
from netling.core.threads import cores
from netling.engine.backends import work_per_row
from netling.engine.compiled.pool import Pool
from netling.engine.compiled.threads import WORTH_A_THREAD, WORTH_POLLING, run_kernel
from netling.engine.kernels.workspace import VectorWorkspace, block_size, forward, new_workspace
from netling.engine.simd.compiling import prepare, routine
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import CACHE_LINE, Floats, as_floats, no_ints
from netling.engine.simd.primitives import inline
from netling.engine.simd.system import flush_denormals, prefetch, restore_float_mode
from netling.engine.simd.tiles import WIDEST
from netling.engine.simd.transposing import Chosen, transpose

AHEAD = 32  # inputs; the processor streams in longer blocks by itself


@inline
def _all_finite(numbers: Floats, count: int) -> bool:
    finite = True
    for at in range(count):
        finite &= bool(abs(numbers[at]) < np.float32(np.inf))
    return finite


@routine(forward, transpose)
def _predict(net: VectorWorkspace, parameters: Floats, inputs: Floats, outputs: Floats, rows: int) -> bool:
    """Returns whether every input and output was finite."""
    mode = flush_denormals()
    net.parameters = parameters
    x, y, units = net.outputs(0), net.outputs(net.depth), net.units(net.depth)
    width = net.units(0)
    finite = True
    first = 0
    while first < rows:
        count = min(net.capacity * LANES, rows - first)
        net.hold(count)
        finite &= _all_finite(inputs + first * width, count * width)  # first, as this plain scan also fills the cache
        transpose(Chosen(inputs + first * width, width, no_ints(), count), width, x, net.cases)
        if width <= AHEAD:  # the next block arrives while this one is computed
            for at in range(0, min(count, rows - first - count) * width, CACHE_LINE // 4):
                prefetch(inputs + ((first + count) * width + at))
        forward(net)
        finite &= _all_finite(as_floats(y), units * net.cases * LANES)
        for unit in range(units):
            column, out = as_floats(y + unit * net.cases), outputs + (first * units + unit)
            for row in range(count):
                out[row * units] = column[row]
        first += count
    restore_float_mode(mode)
    return finite


def _capacity(architecture: Architecture) -> int:
    """With runs of 8 vectors, a tile that is 2 wide would use only a quarter of the nearest cache's sets."""
    size = block_size(architecture)
    return 10 if (size, WIDEST) == (8, 2) else size


class Predictor:
    """Gives one layer's outputs for any parameters of one architecture, from any thread."""

    def __init__(self, architecture: Architecture, layer: int) -> None:
        self._outputs = architecture.sizes[layer]
        self._work = work_per_row(architecture)
        self._workspaces = Pool(lambda: new_workspace(architecture, _capacity(architecture), depth=layer))

    def __call__(self, parameters: Array, inputs: Array, threads: int | None = None) -> tuple[Array, bool]:
        """The outputs for contiguous float32 rows, and whether all inputs and outputs were finite."""
        rows = len(inputs)
        outputs = np.empty((rows, self._outputs), np.float32)
        if threads == 1 or rows * self._work < WORTH_A_THREAD:
            return outputs, self._fill(parameters, inputs, outputs)
        prepare(_predict)
        threads = threads or cores()
        size = max(LANES, min(rows // threads // 4, int(WORTH_POLLING) // self._work))
        waiting, spoiled = deque(range(0, rows, size)), []

        def work(_: int) -> None:
            with suppress(IndexError):  # the calling thread works too, and notices Ctrl-C between parts
                while True:
                    part = slice(first := waiting.popleft(), first + size)
                    if not self._fill(parameters, inputs[part], outputs[part]):
                        spoiled.append(part)

        run_kernel(work, threads, halt=waiting.clear, poll=None)
        return outputs, not spoiled

    def _fill(self, parameters: Array, inputs: Array, outputs: Array) -> bool:
        net = self._workspaces.take()
        finite = _predict(net, parameters, inputs, outputs, len(inputs))  # type: ignore[arg-type]
        self._workspaces.give_back(net)
        return finite
