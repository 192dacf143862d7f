"""Turning rows into lanes: how users' tables, one row per case, become one vector per column."""

import functools
from typing import Any

from numba.core import types

from netling.engine.simd.compiling import routine
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import CACHE_LINE, Floats, Ints, Vectors, as_floats, floats, ints, vectors
from netling.engine.simd.primitives import Emitter, inline, primitive
from netling.engine.simd.system import prefetch
from netling.engine.simd.vectors import INTS, load

LINE = CACHE_LINE // 4  # numbers
HALF = LANES // 2
ROUNDS = HALF.bit_length()


def _emit_square(builder: Any, rows: list[Any], out: Any, stride: Any, count: Any) -> None:
    """Interleaving row i with row i + LANES/2, log₂ LANES times over, transposes a square."""

    @functools.cache  # each shuffle is written where it is first needed, so few columns cost few shuffles
    def after(rounds: int, index: int) -> Any:
        if rounds == 0:
            return rows[index]
        picks = [index % 2 * HALF + lane // 2 + lane % 2 * LANES for lane in range(LANES)]
        return builder.shuffle_vector(after(rounds - 1, index // 2), after(rounds - 1, index // 2 + HALF), INTS(picks))

    end = builder.append_basic_block("square.end")
    for column in range(LANES):
        if count is not None and column > 0:
            wanted = builder.append_basic_block("square.column")
            builder.cbranch(builder.icmp_signed(">", count, count.type(column)), wanted, end)
            builder.position_at_end(wanted)
        builder.store(after(ROUNDS, column), builder.gep(out, [builder.mul(stride, stride.type(column))]))
    builder.branch(end)
    builder.position_at_end(end)


def _emit_columns(emitter: Emitter, table: Any, starts: Any, count: Any, out: Any, stride: Any) -> None:
    builder = emitter.builder
    rows = [builder.gep(table, [builder.load(builder.gep(starts, [count.type(i)]))]) for i in range(LANES)]
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as branches:
        for branch, limit in zip(branches, (None, count), strict=True):
            with branch:
                _emit_square(builder, [load(builder, row, limit) for row in rows], out, stride, limit)


@primitive(types.void(floats, ints, types.intp, vectors, types.intp), _emit_columns)
def _first_columns(table: Floats, starts: Ints, count: int, out: Vectors, stride: int) -> None:
    """`transpose` for the first `count` columns, or LANES of them if there are more."""


@routine()
def transpose(table: Floats, starts: Ints, columns: int, out: Vectors, stride: int) -> None:
    """Lane i of out[column × stride] = table[starts[i] + column]."""
    for column in range(0, columns, LANES):
        if column + 3 * LINE < columns and column % LINE == 0:
            for lane in range(LANES):
                prefetch(table + (starts[lane] + column + 3 * LINE))
        _first_columns(table + column, starts, columns - column, out + column * stride, stride)


@inline
def transpose_strip(values: Vectors, run: int, count: int, starts: Ints, out: Vectors) -> None:
    """From `count` runs of so many vectors to a row for each of their numbers. The last run fills any spare lanes."""
    width = (count + LANES - 1) // LANES
    for part in range(width):
        for lane in range(LANES):
            starts[lane] = min(part * LANES + lane, count - 1) * run * LANES
        transpose(as_floats(values), starts, run * LANES, out + part, width)
