"""The first layer's two products for inputs that are mostly 0, as those of images and one-hot columns are.

Here lanes are units, and each input that is not 0 takes a strip of them at once.
"""

from netling.engine.kernels.products import strip_units
from netling.engine.simd.compiling import routine
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import Floats, Ints, Vectors, as_floats, no_ints
from netling.engine.simd.records import Record
from netling.engine.simd.sparse import STRIP, Sparse, Strip, gather, nonzero_bits, scatter
from netling.engine.simd.transposing import Chosen, transpose, transpose_strip
from netling.engine.simd.vectors import everywhere


class SparseInputs(Record):
    count: int  # with the unit that is always 1, if there are biases
    units: int  # of the first layer
    values: Vectors  # as a workspace has loaded them
    nonzero: Ints  # for each input, a bit for each row
    packed: Vectors  # a strip of the layer's sums or deltas, row by row

    def matrix(self, cases: int) -> Sparse:
        return Sparse(as_floats(self.values), cases * LANES, self.count, self.nonzero)


@routine(transpose)
def weigh_sparse(inputs: SparseInputs, cases: int, weights: Floats, sums: Vectors) -> None:
    for at in range(inputs.count):
        bits = 0
        for case in range(cases):
            bits |= nonzero_bits(inputs.values[at * cases + case]) << (case * LANES)
        inputs.nonzero[at] = bits
    unit, packed = 0, inputs.packed
    while unit < inputs.units:
        width, units = strip_units(inputs.units - unit, STRIP)
        for at in range(cases * LANES * width):
            packed[at] = everywhere(0)
        scatter(inputs.matrix(cases), Strip(weights + unit, inputs.units, units, False), as_floats(packed), width)
        transpose(Chosen(as_floats(packed), width * LANES, no_ints(), cases * LANES), units, sums + unit * cases, cases)
        unit += units


@routine(transpose)
def sparse_gradient(inputs: SparseInputs, cases: int, deltas: Vectors, gradient: Floats, adding: bool) -> None:
    """For the inputs that were weighed last."""
    unit = 0
    while unit < inputs.units:
        width, units = strip_units(inputs.units - unit, STRIP)
        transpose_strip(deltas + unit * cases, cases, units, inputs.packed)
        gather(
            inputs.matrix(cases), Strip(gradient + unit, inputs.units, units, adding), as_floats(inputs.packed), width
        )
        unit += units
