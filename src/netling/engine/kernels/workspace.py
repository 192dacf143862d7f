"""The compiled twin of `equations.workspace.ArrayWorkspace`: where one block of cases lies in memory.

A layer's values lie unit after unit, each unit a run of `cases` vectors. For one net, the lanes of a vector
are different cases. So a layer of any width fills its lanes, and the weights are used as they lie in the
parameter vector. For many nets, the lanes are different nets, and each weight is a vector too.

Below each layer's outputs is one more unit that is always 1. Its weights are the biases, which follow the
weights in the parameter vector, so the products need no special case for them.
"""

import enum
import functools
from typing import Any

import numpy as np

from netling.core.architecture import Architecture
from netling.engine.kernels import binding  # noqa: F401  (makes the equations compilable)
from netling.engine.kernels.products import multiply, next_piece
from netling.engine.simd.compiling import routine
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import Floats, Ints, Vectors, aligned_zeros, as_floats, bundles
from netling.engine.simd.records import Record, side_by_side
from netling.engine.simd.tiles import WIDEST, Product, Strided
from netling.engine.simd.transposing import transpose
from netling.engine.simd.vectors import BUNDLE, Vector, everywhere, total
from netling.equations import backprop

NOTHING = -1
NARROW = LANES // 2  # up to this many units, a gradient is summed in lanes rather than spread across them


class Lanes(enum.IntEnum):
    """What the lanes of a vector hold."""

    CASES = 0  # cases of one net, whose gradients are summed
    SEPARATE_CASES = 1  # the same, but each case keeps its own gradient
    NETS = 2


CASES, NETS = int(Lanes.CASES), int(Lanes.NETS)


class LayerMemory(Record):
    units: int
    activation: int
    weights: int  # where they start among the parameters
    outputs: int  # where they start in a workspace's memory, in vectors
    slopes: int


class VectorWorkspace(Record):
    layers: LayerMemory
    depth: int
    loss: int
    lanes: int
    capacity: int  # the most vectors a unit can have
    cases: int  # how many it has now
    rows: int  # for one net, how many lanes of those hold rows; the rest repeat the last row
    memory: Vectors
    scratch: Vectors  # holds the result of the latest product
    top_sums: Vectors
    targets: Vectors
    case_weights: Vectors
    picks: Ints  # the row that each lane is to load
    starts: Ints
    held_first: int  # the first of the rows now loaded, if they may be wanted again; or NOTHING
    held_validation: bool  # whether those are validation rows
    parameters: Floats
    gradient: Floats
    adding: bool  # whether this block's gradient joins that of earlier blocks
    error: Vector
    miss: Vector

    # The three products.

    def weigh(self, layer: int) -> Vectors:
        inputs, units = self.inputs_with_bias(layer), self.units(layer)
        below, weights, z = self.outputs(layer - 1), self.weights(layer), self.sums(layer)
        for case in range(self.cases):
            below[self.cell(inputs - 1, case)] = everywhere(1)
        done = 0
        if self.rows == 1 and units >= LANES:
            # A lone row would fill one lane. With units in the lanes, the same sums take a fraction of the time.
            done = units // LANES * LANES
            sums = as_floats(self.scratch)
            row, by_input = Strided(as_floats(below), 0, LANES), Strided(weights.start, units, LANES)
            multiply(Strided(sums, 0, LANES), row, by_input, Product(1, inputs, done, False, False))
            for unit in range(done):
                z[unit] = everywhere(sums[unit])
        transposed = Strided(weights.start + done, weights.across, weights.down)
        product = Product(units - done, inputs, self.cases * LANES, self.lanes == NETS, False)
        multiply(self.by_unit(z + done), transposed, self.by_unit(below), product)
        return z

    def pass_back(self, layer: int) -> Vectors:
        inputs, units = self.layers[layer - 1].units, self.layers[layer].units
        product = Product(inputs, units, self.cases * LANES, self.lanes == NETS, False)
        multiply(self.by_unit(self.scratch), self.weights(layer), self.by_unit(self.slopes(layer)), product)
        return self.scratch

    def weight_gradient(self, layer: int) -> None:
        if self.lanes == CASES and self.units(layer) > NARROW:
            self.gradient_across_lanes(layer)
        else:
            self.gradient_within_lanes(layer)

    def gradient_across_lanes(self, layer: int) -> None:
        """A strip of units at a time, transpose the deltas so that lanes are units, as in the parameter vector."""
        inputs, units = self.inputs_with_bias(layer), self.units(layer)
        run = self.cases * LANES  # numbers from one unit to the next
        below = Strided(as_floats(self.outputs(layer - 1)), run, 1)
        unit = 0
        while unit < units:
            width = next_piece((units - unit + LANES - 1) // LANES, WIDEST)
            for part in range(width):
                for lane in range(LANES):
                    self.starts[lane] = min(unit + part * LANES + lane, units - 1) * run
                transpose(as_floats(self.deltas(layer)), self.starts, run, self.scratch + part, width)
            strip = Strided(as_floats(self.scratch), width * LANES, LANES)
            gradient = Strided(self.gradient + (self.layers[layer].weights + unit), units, LANES)
            product = Product(inputs, self.rows, min(width * LANES, units - unit), False, self.adding)
            multiply(gradient, below, strip, product)
            unit += width * LANES

    def gradient_within_lanes(self, layer: int) -> None:
        """Each lane keeps its own sum over the cases. For a single net, those are then added up."""
        inputs, units = self.inputs_with_bias(layer), self.units(layer)
        first = self.layers[layer].weights
        below = self.by_unit(self.outputs(layer - 1))
        by_case = Strided(as_floats(self.deltas(layer)), LANES, self.cases * LANES)
        summing = self.lanes == CASES
        out = Strided(as_floats(self.scratch) if summing else self.gradient + first * LANES, units * LANES, LANES)
        multiply(out, below, by_case, Product(inputs, self.cases, units * LANES, True, self.adding and not summing))
        if summing:
            gradient, adding, lanes = self.gradient + first, self.adding, self.scratch
            for at in range(inputs * units):
                gradient[at] = gradient[at] + total(lanes[at]) if adding else total(lanes[at])

    # Where things are.

    def inputs_with_bias(self, layer: int) -> int:
        return self.units(layer - 1) + 1

    def weights(self, layer: int) -> Strided:
        size = LANES if self.lanes == NETS else 1
        return Strided(self.parameters + self.layers[layer].weights * size, self.layers[layer].units * size, size)

    def by_unit(self, values: Vectors) -> Strided:
        return Strided(as_floats(values), self.cases * LANES, LANES)

    def units(self, layer: int) -> int:
        return self.layers[layer].units

    def activation(self, layer: int) -> int:
        return self.layers[layer].activation

    def cell(self, unit: int, case: int) -> int:
        return unit * self.cases + case

    def cells(self, layer: int) -> Any:
        return bundles(self.layers[layer].units * self.cases)

    def outputs(self, layer: int) -> Vectors:
        return self.memory + self.layers[layer].outputs

    def slopes(self, layer: int) -> Vectors:
        return self.memory + self.layers[layer].slopes

    # Only the top layer's sums are needed again; the other values overwrite what they are made from.

    def sums(self, layer: int) -> Vectors:
        return self.top_sums if layer == self.depth else self.outputs(layer)

    def deltas(self, layer: int) -> Vectors:
        return self.slopes(layer)

    def hold(self, rows: int) -> None:
        """Make room for so many rows of one net."""
        self.rows, self.cases = rows, (rows + LANES - 1) // LANES

    def load(self, table: Floats, columns: int, out: Vectors) -> None:
        """Fill one case's vector of each column with the picked rows of a table."""
        for lane in range(LANES):
            self.starts[lane] = self.picks[lane] * columns
        transpose(table, self.starts, columns, out, self.cases)


@routine(multiply)
def forward(net: VectorWorkspace) -> None:
    backprop.forward(net)


@routine(forward, transpose)
def backpropagate(net: VectorWorkspace, learning: bool) -> None:
    """Measure the error on the loaded cases and, when learning, its gradient."""
    forward(net)
    net.error, net.miss = backprop.output_error(net)
    if learning:
        backprop.backward(net)


@functools.lru_cache(maxsize=64)
def _layers(architecture: Architecture, capacity: int) -> tuple[Any, int]:
    """The layers as records, and how many vectors of memory they need."""
    layers, used = [], 0
    starts = [layer.weights.start for layer in architecture.layers]
    described = zip(architecture.sizes, [0, *architecture.activation_numbers], [0, *starts], strict=True)
    for units, activation, weights in described:
        room = (units + 1) * capacity + BUNDLE  # with the unit that is always 1, and the last bundle's overhang
        layers.append(
            LayerMemory(units=units, activation=activation, weights=weights, outputs=used, slopes=used + room)
        )
        used += room if len(layers) == 1 else 2 * room  # the inputs have no slopes
    return side_by_side(layers), used


def work_per_row(architecture: Architecture) -> int:
    """The cost of one row's forward pass, in multiply-adds. A unit's activation and upkeep count as twelve."""
    return architecture.parameter_count + 12 * sum(architecture.sizes)


def block_size(architecture: Architecture) -> int:
    """How many vectors of cases to take through the net at a time."""
    values = 2 * sum(architecture.sizes) - architecture.sizes[0]  # that the net keeps for each case
    return 16 if values <= 28 else 8 if values <= 8000 else 4 if values <= 100_000 else 1


def new_workspace(
    architecture: Architecture, capacity: int, lanes: Lanes = Lanes.CASES, **fields: Any
) -> VectorWorkspace:
    """`fields` fill in the rest of the record. A smaller `depth` stops the net at that layer."""
    layers, used = _layers(architecture, capacity)
    fields = {"loss": architecture.loss_number, "depth": len(layers) - 1, **fields}
    sizes = architecture.sizes[: fields["depth"] + 1]
    passed_back = max(sizes[1:]) * capacity
    strip = WIDEST * LANES * capacity
    unsummed = max(
        [(layer.inputs + 1) * layer.units for layer in architecture.layers if layer.units <= NARROW], default=0
    )
    return VectorWorkspace(
        layers=layers,
        lanes=lanes,
        held_first=NOTHING,
        capacity=capacity,
        memory=aligned_zeros(used),
        scratch=aligned_zeros(max(passed_back, strip, unsummed) + BUNDLE),
        top_sums=aligned_zeros(sizes[-1] * capacity + BUNDLE),
        targets=aligned_zeros(sizes[-1] * capacity),
        case_weights=aligned_zeros(capacity),
        picks=aligned_zeros(2).view(np.int64),
        starts=aligned_zeros(2).view(np.int64),
        **fields,
    )
