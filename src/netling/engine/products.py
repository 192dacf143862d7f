"""The one matrix product behind the forward pass, the backward pass and the weight gradient.

    out[i, j] = Σ_k a[i, k] b[k, j]

Entries of b and out are vectors. An entry of a is a number, copied to all lanes, or a vector too.
The work is cut into tiles of out that stay in registers for the whole sum over k.
"""

import itertools
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils, types

from netling.engine.compiling import routine
from netling.engine.cpu import LANES, REGISTERS
from netling.engine.memory import Floats, numba_type
from netling.engine.primitives import Emitter, inline, primitive
from netling.engine.vectors import FLOATS, call_llvm, load, splat, store

WIDEST = REGISTERS // 8  # vectors across a tile: enough sums to keep the multipliers busy, and no spills
TALLEST, TALLEST_WHEN_WIDEST = 8, 6
DEEPEST = 160  # terms of the sum per visit to a tile, so that b's strip stays in the nearest cache


class Matrix(NamedTuple):
    """Entry [i, j] starts at start + i × down + j × across."""

    start: Floats
    down: int
    across: int


class Product(NamedTuple):
    rows: int
    depth: int
    numbers: int  # in a row of out; its last vector may be partly filled
    a_has_lanes: bool
    adding: bool  # out += a b


def _emit_tile(builder: Any, out: Any, a: Any, b: Any, product: Any, shape: tuple[int, int, bool]) -> None:
    """The instructions for one size of tile. Python's loops unroll; only the loop over k remains."""
    height, width, a_has_lanes = shape
    _, depth, numbers, _, adding = product
    cells = list(itertools.product(range(height), range(width)))

    def entry(matrix: Any, i: Any, j: Any) -> Any:
        start, down, across = matrix
        i, j = (down.type(n) if isinstance(n, int) else n for n in (i, j))
        return builder.gep(builder.gep(start, [builder.mul(i, down)]), [builder.mul(j, across)])

    sums = {cell: cgutils.alloca_once_value(builder, FLOATS(None)) for cell in cells}
    with cgutils.for_range(builder, depth) as k:
        right = [load(builder, entry(b, k.index, j)) for j in range(width)]
        for i in range(height):
            address = entry(a, i, k.index)
            left = load(builder, address) if a_has_lanes else splat(builder, builder.load(address))
            for j in range(width):
                grown = call_llvm(builder, f"fmuladd.v{LANES}f32", FLOATS, left, right[j], builder.load(sums[i, j]))
                builder.store(grown, sums[i, j])

    with builder.if_then(adding):
        for cell in cells:
            builder.store(builder.fadd(builder.load(sums[cell]), load(builder, entry(out, *cell))), sums[cell])
    in_last = None if a_has_lanes else builder.sub(numbers, numbers.type((width - 1) * LANES))
    for i, j in cells:
        store(builder, builder.load(sums[i, j]), entry(out, i, j), in_last if j == width - 1 else None)


def _emit_any_tile(emitter: Emitter, *args: Any) -> None:
    builder = emitter.builder
    out, a, b, product = (cgutils.unpack_tuple(builder, arg) for arg in args[:4])
    number = ir.IntType(64)
    key = builder.add(builder.mul(product[0], number(WIDEST)), args[4])
    end = builder.append_basic_block("tile.end")
    switch = builder.switch(builder.add(builder.add(key, key), builder.zext(product[3], number)), end)
    for width, a_has_lanes in itertools.product(range(1, WIDEST + 1), (False, True)):
        for height in range(1, _tallest(width) + 1):
            case = builder.append_basic_block(f"tile.{height}x{width}")
            switch.add_case(2 * (height * WIDEST + width) + a_has_lanes, case)
            builder.position_at_end(case)
            _emit_tile(builder, out, a, b, product, (height, width, a_has_lanes))
            builder.branch(end)
    builder.position_at_end(end)


@primitive(types.void(*[numba_type(Matrix)] * 3, numba_type(Product), types.intp), _emit_any_tile)
def _tile(out: Matrix, a: Matrix, b: Matrix, product: Product, width: int) -> None:
    """A product small enough for the registers, `width` vectors across."""


@inline
def _tallest(width: int) -> int:
    return TALLEST_WHEN_WIDEST if width == WIDEST else TALLEST


@inline
def _next_piece(left: int, most: int) -> int:
    """How much of what is left to take next. Two middling pieces are faster than a full one and a sliver."""
    return left if left <= most else most if left >= 2 * most else (left + 1) // 2


@inline
def _part(matrix: Matrix, i: int, j: int) -> Matrix:
    return Matrix(matrix.start + (i * matrix.down + j * matrix.across), matrix.down, matrix.across)


@routine()
def multiply(out: Matrix, a: Matrix, b: Matrix, product: Product) -> None:
    j = 0
    while j * LANES < product.numbers:
        numbers = product.numbers - j * LANES
        width = _next_piece((numbers + LANES - 1) // LANES, WIDEST)
        k = 0
        while k < product.depth:
            depth = _next_piece(product.depth - k, DEEPEST)
            i = 0
            while i < product.rows:
                height = _next_piece(product.rows - i, _tallest(width))
                piece = Product(height, depth, numbers, product.a_has_lanes, product.adding or k > 0)
                _tile(_part(out, i, j), _part(a, i, k), _part(b, k, j), piece, width)
                i += height
            k += depth
        j += width
