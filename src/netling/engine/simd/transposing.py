"""Turning rows into lanes: how users' tables, one row per case, become one vector per column."""

from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils, types

from netling.engine.simd.compiling import routine
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import CACHE_LINE, Floats, Ints, Vectors, as_floats, no_ints, vectors
from netling.engine.simd.primitives import Emitter, inline, primitive
from netling.engine.simd.records import numba_type
from netling.engine.simd.registers import FLOAT, INT, call_llvm
from netling.engine.simd.system import emit_prefetch
from netling.engine.simd.vectors import FLOATS, INTS

QUAD = 4  # every CPU shuffles fastest within groups of so many lanes
LINE = CACHE_LINE // 4  # numbers
AHEAD = 6 * LINE


class Chosen(NamedTuple):
    """Some rows of a table."""

    table: Floats
    length: int  # numbers from one row to the next
    picks: Ints  # their numbers; or none, for the first ones
    rows: int


def _joined(builder: Any, pieces: list[Any]) -> Any:
    if len(pieces) == 1:
        return pieces[0]
    half = len(pieces) // 2
    low, high = _joined(builder, pieces[:half]), _joined(builder, pieces[half:])
    count = 2 * low.type.count
    return builder.shuffle_vector(low, high, ir.VectorType(INT, count)(list(range(count))))


def _four_columns(builder: Any, rows: list[Any]) -> list[Any]:
    """The loads put each row's numbers into the right group of lanes. Interleaving twice transposes every group."""
    quad = ir.VectorType(FLOAT, QUAD).as_pointer()
    pieces = [builder.load(builder.bitcast(row, quad), align=4) for row in rows]
    square = [_joined(builder, pieces[first::QUAD]) for first in range(QUAD)]
    low = [lane - lane % QUAD + lane % QUAD // 2 + lane % 2 * LANES for lane in range(LANES)]
    picks = low, [lane + QUAD // 2 for lane in low]
    for _ in range(2):
        square = [builder.shuffle_vector(square[i // 2], square[i // 2 + 2], INTS(picks[i % 2])) for i in range(QUAD)]
    return square


def _one_column(builder: Any, rows: list[Any]) -> Any:
    column = FLOATS(ir.Undefined)
    for lane, row in enumerate(rows):
        column = builder.insert_element(column, builder.load(row), INT(lane))
    return column


def _emit_group(builder: Any, firsts: list[Any], columns: Any, out: Any, stride: Any) -> None:
    """For one vector of rows, which start at these addresses."""
    number = columns.type

    def rows(column: Any) -> list[Any]:
        return [builder.gep(first, [column]) for first in firsts]

    def put(column: Any, values: list[Any]) -> None:
        place = builder.gep(out, [builder.mul(stride, column)])
        for value in values:
            builder.store(value, place)
            place = builder.gep(place, [stride])

    def put_fours(start: Any, end: Any) -> None:
        with cgutils.for_range_slice(builder, start, end, number(QUAD)) as (column, _):
            put(column, _four_columns(builder, rows(column)))

    with builder.if_else(builder.icmp_signed("<", columns, number(QUAD))) as (few, many):
        with few, cgutils.for_range(builder, columns) as loop:
            put(loop.index, [_one_column(builder, rows(loop.index))])
        with many:
            far = builder.and_(builder.sub(columns, number(AHEAD)), number(-LINE))
            with cgutils.for_range_slice(builder, number(0), far, number(LINE)) as (column, _):
                for row in rows(builder.add(column, number(AHEAD))):
                    emit_prefetch(builder, row, to_write=False)
                put_fours(column, builder.add(column, number(LINE)))
            last = builder.sub(columns, number(QUAD))
            put_fours(builder.select(builder.icmp_signed(">", far, number(0)), far, number(0)), last)
            put(last, _four_columns(builder, rows(last)))  # these may overlap the four before


def _emit_transpose(emitter: Emitter, chosen: Any, columns: Any, out: Any, stride: Any) -> None:
    builder, number = emitter.builder, columns.type
    table, length, picks, count = cgutils.unpack_tuple(builder, chosen)
    last = builder.sub(count, number(1))
    rows = [cgutils.alloca_once(builder, number) for _ in range(LANES)]
    with cgutils.for_range_slice(builder, number(0), count, number(LANES)) as (first, group):
        for lane, row in enumerate(rows):
            builder.store(builder.add(first, number(lane)), row)
        with builder.if_then(builder.icmp_signed(">", builder.load(rows[-1]), last), likely=False):
            for row in rows:
                builder.store(call_llvm(builder, "smin.i64", number, builder.load(row), last), row)
        with builder.if_then(cgutils.is_not_null(builder, picks)):
            for row in rows:
                builder.store(builder.load(builder.gep(picks, [builder.load(row)])), row)
        firsts = [builder.gep(table, [builder.mul(builder.load(row), length)]) for row in rows]
        _emit_group(builder, firsts, columns, builder.gep(out, [group]), stride)


@primitive(types.void(numba_type(Chosen), types.intp, vectors, types.intp), _emit_transpose)
def _transpose(rows: Chosen, columns: int, out: Vectors, stride: int) -> None:
    """See `transpose`."""


@routine()
def transpose(rows: Chosen, columns: int, out: Vectors, stride: int) -> None:
    """Each of the first columns becomes a run of vectors, at out + column × stride. Spare lanes repeat the last row."""
    _transpose(rows, columns, out, stride)


@inline
def transpose_strip(values: Vectors, run: int, count: int, out: Vectors) -> None:
    """From `count` runs of so many vectors to a row for each of their numbers."""
    transpose(Chosen(as_floats(values), run * LANES, no_ints(), count), run * LANES, out, (count + LANES - 1) // LANES)
