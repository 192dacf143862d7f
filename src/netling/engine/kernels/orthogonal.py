"""The compiled twin of `equations.orthogonal`, which turns each layer's momentum into its step."""

import numpy as np

from netling.engine.kernels.products import multiply
from netling.engine.kernels.updating import Updater
from netling.engine.simd.compiling import routine
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import Floats, Vectors, as_floats
from netling.engine.simd.primitives import inline
from netling.engine.simd.records import Record
from netling.engine.simd.tiles import Product, Strided
from netling.engine.simd.vectors import everywhere
from netling.equations.orthogonal import ROUNDS


class LayerMatrix(Record):
    """A layer's weights, with its biases as the last row."""

    first: int  # where it starts among the parameters
    rows: int
    units: int
    gain: float


class Orthogonalizer(Record):
    layers: LayerMatrix
    depth: int
    factors: Floats
    squares: Vectors  # room for four matrices of units × units, each row padded to whole vectors


@inline
def _times(out: Vectors, a: Vectors, b: Vectors, units: int, row: int) -> None:
    """Of square matrices, whose rows are `row` numbers apart."""
    left, right = Strided(as_floats(a), row, 1), Strided(as_floats(b), row, LANES)
    multiply(Strided(as_floats(out), row, LANES), left, right, Product(units, units, row, False, False))


@routine(multiply)
def orthogonalize(updater: Updater, work: Orthogonalizer) -> None:
    """Take the gradient into the momentum v, and leave that, orthogonalized, in the gradient's place."""
    v, keep = updater.v, updater.beta2
    for at in range(updater.size):
        v[at] = keep * v[at] + updater.gradient(at)
    updater.parts, updater.scale = 1, 1.0
    for number in range(work.depth):
        layer = work.layers[number]
        units, X = layer.units, as_floats(v) + layer.first
        row = (units + LANES - 1) // LANES * LANES
        size = units * row // LANES
        G, P, Q, spare = work.squares, work.squares + size, work.squares + 2 * size, work.squares + 3 * size
        for at in range(size):
            G[at] = Q[at] = everywhere(0)
        gram = Product(units, layer.rows, units, False, False)
        multiply(Strided(as_floats(G), row, LANES), Strided(X, 1, units), Strided(X, units, LANES), gram)
        squares = 0.0
        for unit in range(units):
            squares += as_floats(G)[unit * row + unit]
        squares = max(squares, 1e-30)
        for at in range(size):
            G[at] = G[at] * (1 / squares)
        for unit in range(units):
            as_floats(Q)[unit * row + unit] = layer.gain / np.sqrt(squares)
        for turn in range(ROUNDS):
            a, b = work.factors[2 * turn], work.factors[2 * turn + 1]
            for at in range(size):
                P[at] = G[at] * -b
            for unit in range(units):
                as_floats(P)[unit * row + unit] += a
            _times(spare, Q, P, units, row)
            Q, spare = spare, Q
            if turn < ROUNDS - 1:
                _times(spare, G, P, units, row)
                _times(G, P, spare, units, row)
        step = Strided(as_floats(updater.gradients) + layer.first, units, LANES)
        product = Product(layer.rows, units, units, False, False)
        multiply(step, Strided(X, units, 1), Strided(as_floats(Q), row, LANES), product)
