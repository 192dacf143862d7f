"""The cases a net trains on, and the order in which an epoch meets them."""

import numpy as np

from netling.engine.epochs import draw_rows
from netling.engine.kernels.workspace import VectorWorkspace
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import Floats, Ints, Vectors, as_floats
from netling.engine.simd.records import Record
from netling.engine.simd.system import prefetch
from netling.engine.simd.transposing import Chosen, transpose
from netling.engine.simd.vectors import everywhere
from netling.equations.random import order_bits


class Rows(Record):
    count: int
    inputs: Floats  # (count, inputs)
    targets: Floats  # (count, outputs)
    weights: Floats  # (count,), or none
    in_lanes: Vectors  # where the tables hold a set for each net: (count, inputs + outputs), each lane's set
    batch_size: int
    drawing: int
    classes: int  # for balanced batches: how many classes there are,
    members: Ints  # the rows sorted by class,
    class_starts: Ints  # and where each class starts among them

    def draw(self, seed: int, epoch: int, order: Ints) -> None:
        """Fill `order` with the rows of one epoch."""
        for place in range(self.count):
            order[place] = order_bits(seed, epoch, np.uint64(place))
        draw_rows(self, epoch, order)

    def load(self, net: VectorWorkspace, case: int, first: int, picks: Ints, count: int) -> None:
        """Fill the lanes from this case on, with so many rows from `first` on, or with those that are picked."""
        inputs, outputs, cases = net.units(0), net.units(net.depth), net.cases
        transpose(Chosen(self.inputs + first * inputs, inputs, picks, count), inputs, net.outputs(0) + case, cases)
        transpose(Chosen(self.targets + first * outputs, outputs, picks, count), outputs, net.targets + case, cases)
        if self.weights:
            transpose(Chosen(self.weights + first, 1, picks, count), 1, net.case_weights + case, cases)
        else:
            for each in range((count + LANES - 1) // LANES):
                net.case_weights[case + each] = everywhere(1)

    def fetch_ahead(self, net: VectorWorkspace, row: int) -> None:
        """Only a row's ends: the processor streams in the middle of a long one by itself."""
        prefetch(self.inputs + row * net.units(0))
        prefetch(self.inputs + ((row + 1) * net.units(0) - 1))
        prefetch(self.targets + row * net.units(net.depth))

    def fill_lane(self, net: VectorWorkspace, lane: int, which: int) -> None:
        """Copy one of the sets into a lane, so that each pass can load whole vectors."""
        inputs, outputs = net.units(0), net.units(net.depth)
        for row in range(self.count):
            out, own = as_floats(self.in_lanes + row * (inputs + outputs)) + lane, which * self.count + row
            for unit in range(inputs):
                out[unit * LANES] = self.inputs[own * inputs + unit]
            for unit in range(outputs):
                out[(inputs + unit) * LANES] = self.targets[own * outputs + unit]

    def load_everywhere(self, net: VectorWorkspace, first: int) -> None:
        """Load the rows from `first` on as the cases, each into all lanes."""
        inputs, outputs, cases = net.units(0), net.units(net.depth), net.cases
        x, t, own = net.outputs(0), net.targets, self.in_lanes
        for case in range(cases):
            row = first + case
            for unit in range(inputs):
                at = row * (inputs + outputs) + unit
                x[unit * cases + case] = own[at] if own else everywhere(self.inputs[row * inputs + unit])
            for unit in range(outputs):
                at = row * (inputs + outputs) + inputs + unit
                t[unit * cases + case] = own[at] if own else everywhere(self.targets[row * outputs + unit])
            net.case_weights[case] = everywhere(self.weights[row] if self.weights else 1)
