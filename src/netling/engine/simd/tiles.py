"""A matrix product small enough to stay in registers, written in LLVM instructions for each shape."""

import itertools
from functools import partial
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba.core import cgutils, types

from netling.engine.simd.cpu import LANES, REGISTERS
from netling.engine.simd.pointers import CACHE_LINE, Floats
from netling.engine.simd.primitives import Emitter, call_version, inline, primitive
from netling.engine.simd.records import numba_type
from netling.engine.simd.system import emit_prefetch
from netling.engine.simd.vectors import FLOATS, load, multiply_add, splat, store, store_first

binding.initialize_native_asmparser()  # for _opaque

WIDEST = REGISTERS // 8  # vectors across a tile: enough sums to keep the multipliers busy, and no spills
TALLEST, TALLEST_WHEN_WIDEST = 8, 6
FLAT = 2  # a product of so few rows takes tiles twice as wide


class Strided(NamedTuple):
    """A matrix whose entry [i, j] starts at start + i × down + j × across."""

    start: Floats
    down: int
    across: int


class Product(NamedTuple):
    rows: int
    depth: int
    numbers: int  # in a row of out; its last vector may be partly filled
    a_has_lanes: bool
    adding: bool  # out += a b


class _Shape(NamedTuple):
    height: int
    width: int
    a_has_lanes: bool


def _opaque(builder: Any, value: Any) -> Any:
    """The same number, but LLVM no longer knows that, so it keeps it in a register instead of deriving it."""
    return builder.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], side_effect=False)


def _emit_tiles(shape: _Shape, function: Any) -> None:
    """The instructions for tiles of one shape, side by side. Python's loops unroll; those over tiles and k remain."""
    builder = ir.IRBuilder(function.append_basic_block())
    first_out, out_down, first_a, a_down, a_across, first_b, b_down, b_across = function.args[:8]
    depth, numbers, adding, count = function.args[8:]
    number = depth.type
    height, width, a_has_lanes = shape
    cells = list(itertools.product(range(height), range(width)))

    def steps(count: int, stride: Any) -> list[Any]:
        return [
            builder.mul(stride, number(n)) if n < 2 else _opaque(builder, builder.mul(stride, number(n)))
            for n in range(count)
        ]

    a_rows = steps(height, a_down)
    b_columns = steps(width, b_across) if a_has_lanes else [number(j * LANES) for j in range(width)]
    sums = {cell: cgutils.alloca_once(builder, FLOATS) for cell in cells}
    a_now, b_now = cgutils.alloca_once(builder, first_a.type), cgutils.alloca_once(builder, first_b.type)

    def sum_up(b: Any) -> None:
        for total in sums.values():
            builder.store(FLOATS(None), total)
        builder.store(first_a, a_now)
        builder.store(b, b_now)
        with cgutils.for_range(builder, depth):
            a, b = _opaque(builder, builder.load(a_now)), _opaque(builder, builder.load(b_now))
            right = [load(builder, builder.gep(b, [column])) for column in b_columns]
            for i, row in enumerate(a_rows):
                address = builder.gep(a, [row])
                left = load(builder, address) if a_has_lanes else splat(builder, builder.load(address))
                for j in range(width):
                    builder.store(multiply_add(builder, left, right[j], builder.load(sums[i, j])), sums[i, j])
            builder.store(builder.gep(a, [a_across]), a_now)
            builder.store(builder.gep(b, [b_down]), b_now)

    def places(out: Any) -> dict[tuple[int, int], Any]:
        """Worked out anew each time, as a register for each would be missed in the loop."""
        starts = [_opaque(builder, out)]
        for _ in range(1, height):
            starts.append(builder.gep(starts[-1], [out_down]))
        return {(i, j): builder.gep(starts[i], [number(j * LANES)]) for i, j in cells}

    def put(out: Any, numbers: Any) -> None:
        place = places(out)
        with builder.if_then(adding):
            for cell in cells:
                builder.store(builder.fadd(builder.load(sums[cell]), load(builder, place[cell])), sums[cell])
        last = []  # the vectors that may be partly filled
        for i, j in cells:
            if j == width - 1 and not a_has_lanes:
                last.append((builder.load(sums[i, j]), place[i, j]))
            else:
                store(builder, builder.load(sums[i, j]), place[i, j])
        if last:
            store_first(builder, last, builder.sub(numbers, number((width - 1) * LANES)))

    builder.assume(builder.icmp_signed(">", depth, number(0)))
    builder.assume(builder.icmp_signed(">", count, number(0)))
    with cgutils.for_range(builder, count) as loop:
        column = builder.mul(loop.index, number(width))
        out = builder.gep(first_out, [builder.mul(column, number(LANES))])
        if not a_has_lanes:  # another core may hold these lines; let them arrive while the sums are made
            for (_, j), place in places(out).items():
                if j * LANES * 4 % CACHE_LINE == 0:
                    emit_prefetch(builder, place, to_write=True)
        sum_up(builder.gep(first_b, [builder.mul(column, b_across)]))
        put(out, numbers)
    builder.ret_void()


def _emit_any_tile(emitter: Emitter, out: Any, a: Any, b: Any, product: Any, width: Any, count: Any) -> None:
    builder, number = emitter.builder, width.type
    out, a, b, product = (cgutils.unpack_tuple(builder, each) for each in (out, a, b, product))
    rows, depth, numbers, has_lanes, adding = product
    shapes = itertools.starmap(_Shape, itertools.product(range(1, TALLEST + 1), range(1, 2 * WIDEST + 1), (0, 1)))
    writers = {
        "tile.{}.{}.{}".format(*shape): partial(_emit_tiles, shape) if shape.height <= tallest(shape.width) else None
        for shape in shapes
    }
    index = builder.add(builder.mul(builder.sub(rows, number(1)), number(2 * WIDEST)), builder.sub(width, number(1)))
    index = builder.add(builder.add(index, index), builder.zext(has_lanes, number))
    call_version(builder, writers, index, [*out[:2], *a, *b, depth, numbers, adding, count])


@primitive(types.void(*[numba_type(Strided)] * 3, numba_type(Product), types.intp, types.intp), _emit_any_tile)
def tile(out: Strided, a: Strided, b: Strided, product: Product, width: int, count: int) -> None:
    """So many products side by side, each small enough for the registers and `width` vectors across.

    Only a lone one may end in a vector that is partly filled. No size may be 0.
    """


@inline
def tallest(width: int) -> int:
    return TALLEST if width < WIDEST else TALLEST_WHEN_WIDEST if width == WIDEST else FLAT
