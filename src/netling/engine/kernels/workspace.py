"""The compiled twin of `equations.workspace.ArrayWorkspace`: where one block of cases lies in memory.

A layer's values lie unit after unit, each unit a run of `cases` vectors. For one net, the lanes of a vector
are different cases. So a layer of any width fills its lanes, and the weights are used as they lie in the
parameter vector. For many nets, the lanes are different nets, and each weight is a vector too.

Below each layer's outputs is one more unit that is always 1. Its weights are the biases, which follow the
weights in the parameter vector, so the products need no special case for them. A layer that reads several
others takes a product for each, and the unit that is always 1 goes with the last.
"""

import enum
import functools
from typing import Any

import numpy as np

from netling.core.architecture import Architecture
from netling.engine.kernels.binding import number_of
from netling.engine.kernels.products import multiply, strip_units
from netling.engine.kernels.sparse import SparseInputs, sparse_gradient, weigh_sparse
from netling.engine.simd.compiling import prepare, routine
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import Floats, Vectors, aligned_zeros, as_floats, bundles
from netling.engine.simd.records import Record, side_by_side
from netling.engine.simd.sparse import STRIP
from netling.engine.simd.tiles import WIDEST, Product, Strided
from netling.engine.simd.transposing import transpose, transpose_strip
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
    first_source: int  # it reads the layers from this one up to the one below itself,
    last_reader: int  # and is read by those up to this one
    has_bias: int  # 1 or 0
    weights: int  # where they start among the parameters
    earlier_units: int  # in all layers below it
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
    dropout: float
    keys: Vectors
    held_first: int  # the first of the rows now loaded, if they may be wanted again; or NOTHING
    held_validation: bool  # whether those are validation rows
    is_sparse: bool
    sparse: SparseInputs
    parameters: Floats
    gradient: Floats  # or none, where `factors.py` makes it later
    adding: bool  # whether this block's gradient joins that of earlier blocks
    error: Vector
    miss: Vector

    # The three products.

    def weigh(self, layer: int) -> Vectors:
        units, z = self.units(layer), self.sums(layer)
        ones = self.outputs(layer - 1) + self.cell(self.units(layer - 1), 0)
        for at in bundles(self.cases):
            ones[at] = 1.0
        if layer == 1 and self.is_sparse:
            weigh_sparse(self.sparse, self.cases, self.parameters, z)
            return z
        # A lone row would fill one lane. With units in the lanes, the same sums take a fraction of the time.
        across = units // LANES * LANES if self.rows == 1 else 0
        sums = as_floats(self.scratch)
        first = self.layers[layer].first_source
        for source in range(first, layer):
            inputs, below, weights = self.inputs(layer, source), self.outputs(source), self.weights(layer, source)
            if across:
                row, by_input = Strided(as_floats(below), 0, LANES), Strided(weights.start, units, LANES)
                multiply(Strided(sums, 0, LANES), row, by_input, Product(1, inputs, across, False, source > first))
            transposed = Strided(weights.start + across, weights.across, weights.down)
            product = Product(units - across, inputs, self.cases * LANES, self.lanes == NETS, source > first)
            multiply(self.by_unit(z + across), transposed, self.by_unit(below), product)
        for unit in range(across):
            z[unit] = everywhere(sums[unit])
        return z

    def pass_back(self, layer: int) -> Vectors:
        source, blame = layer - 1, self.by_unit(self.scratch)
        for reader in range(layer, self.layers[source].last_reader + 1):
            numbers, adding = self.cases * LANES, reader > layer
            product = Product(self.units(source), self.units(reader), numbers, self.lanes == NETS, adding)
            multiply(blame, self.weights(reader, source), self.by_unit(self.deltas(reader)), product)
        return self.scratch

    def weight_gradient(self, layer: int) -> None:
        if not self.gradient:
            return
        if layer == 1 and self.is_sparse:
            sparse_gradient(self.sparse, self.cases, self.deltas(layer), self.gradient, self.adding)
            return
        for source in range(self.layers[layer].first_source, layer):
            if self.lanes == CASES and self.units(layer) > NARROW:
                self.gradient_across_lanes(layer, source)
            else:
                self.gradient_within_lanes(layer, source)

    def gradient_across_lanes(self, layer: int, source: int) -> None:
        """A strip of units at a time, transpose the deltas so that lanes are units, as in the parameter vector."""
        inputs, units = self.inputs(layer, source), self.units(layer)
        run = self.cases * LANES  # numbers from one unit to the next
        below = Strided(as_floats(self.outputs(source)), run, 1)
        unit = 0
        while unit < units:
            width, count = strip_units(units - unit, WIDEST)
            transpose_strip(self.deltas(layer) + unit * self.cases, self.cases, count, self.scratch)
            strip = Strided(as_floats(self.scratch), width * LANES, LANES)
            gradient = Strided(self.gradient + (self.first_weight(layer, source) + unit), units, LANES)
            product = Product(inputs, self.rows, count, False, self.adding)
            multiply(gradient, below, strip, product)
            unit += count

    def gradient_within_lanes(self, layer: int, source: int) -> None:
        """Each lane keeps its own sum over the cases. For a single net, those are then added up."""
        inputs, units = self.inputs(layer, source), self.units(layer)
        first = self.first_weight(layer, source)
        below = self.by_unit(self.outputs(source))
        by_case = Strided(as_floats(self.deltas(layer)), LANES, self.cases * LANES)
        summing = self.lanes == CASES
        out = Strided(as_floats(self.scratch) if summing else self.gradient + first * LANES, units * LANES, LANES)
        multiply(out, below, by_case, Product(inputs, self.cases, units * LANES, True, self.adding and not summing))
        if summing:
            gradient, adding, lanes = self.gradient + first, self.adding, self.scratch
            for at in range(inputs * units):
                gradient[at] = gradient[at] + total(lanes[at]) if adding else total(lanes[at])

    # Where things are.

    def inputs(self, layer: int, source: int) -> int:
        """How many of a source's units a layer reads, counting the one that is always 1."""
        return self.units(source) + (self.layers[layer].has_bias if source == layer - 1 else 0)

    def first_weight(self, layer: int, source: int) -> int:
        """Only with skip links is `source` not the first, and then the first is the inputs."""
        own = self.layers[layer]
        return (
            own.weights if source == own.first_source else own.weights + self.layers[source].earlier_units * own.units
        )

    def weights(self, layer: int, source: int) -> Strided:
        size = LANES if self.lanes == NETS else 1
        return Strided(self.parameters + self.first_weight(layer, source) * size, self.units(layer) * size, size)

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
    records: list[LayerMemory] = []
    used = earlier_units = 0
    depth = len(architecture.layers)
    activations = [number_of(choice, BUNDLE * LANES) for choice in architecture.activation_choices]
    for number, units in enumerate(architecture.sizes):
        room = (units + 1) * capacity + BUNDLE  # with the unit that is always 1, and the last bundle's overhang
        record = LayerMemory(units=units, earlier_units=earlier_units, outputs=used, slopes=used + room)
        record.last_reader = depth if architecture.skip else number + 1
        if number:
            layer = architecture.layers[number - 1]
            record.activation = activations[number - 1]
            record.first_source = layer.sources.start
            record.has_bias = int(architecture.bias)
            record.weights = layer.weights.start
        records.append(record)
        used += 2 * room if number else room  # the inputs have no slopes
        earlier_units += units
    return side_by_side(records), used


def block_size(architecture: Architecture) -> int:
    """How many vectors of cases to take through the net at a time."""
    values = 2 * sum(architecture.sizes) - architecture.sizes[0]  # that the net keeps for each case
    return 16 if values <= 28 else 8 if values <= 8000 else 4 if values <= 100_000 else 1


def new_workspace(
    architecture: Architecture,
    capacity: int,
    lanes: Lanes = Lanes.CASES,
    to_inputs: bool = False,
    sparse: bool = False,
    **fields: Any,
) -> VectorWorkspace:
    """`fields` fill in the rest of the record. A smaller `depth` stops the net at that layer.

    With `to_inputs`, there is room to pass the blame back to them. If they are `sparse`, their zeros are skipped.
    """
    layers, used = _layers(architecture, capacity)
    fields = {"loss": number_of(architecture.loss_choice), "depth": len(layers) - 1, **fields}
    sizes = architecture.sizes[: fields["depth"] + 1]
    passed_back = max(sizes[0 if to_inputs else 1 :]) * capacity
    strip = WIDEST * LANES * capacity
    unsummed = max(
        [(layer.inputs + 1) * layer.units for layer in architecture.layers if layer.units <= NARROW], default=0
    )
    memory = aligned_zeros(used)
    if sparse:
        fields |= {"is_sparse": True, "sparse": _sparse_inputs(architecture, capacity, memory)}
    return VectorWorkspace(
        layers=layers,
        lanes=lanes,
        held_first=NOTHING,
        capacity=capacity,
        memory=memory,
        scratch=aligned_zeros(max(passed_back, strip, unsummed) + BUNDLE),
        top_sums=aligned_zeros(sizes[-1] * capacity + BUNDLE),
        targets=aligned_zeros(sizes[-1] * capacity),
        case_weights=aligned_zeros(capacity),
        keys=aligned_zeros(capacity) if architecture.dropout else None,
        **fields,
    )


def _sparse_inputs(architecture: Architecture, capacity: int, memory: Any) -> SparseInputs:
    prepare(weigh_sparse, sparse_gradient)
    count = architecture.sizes[0] + architecture.bias
    return SparseInputs(
        count=count,
        units=architecture.sizes[1],
        values=memory,  # which starts with the inputs
        nonzero=np.zeros(count, np.int64),
        packed=aligned_zeros(capacity * LANES * STRIP),
    )
