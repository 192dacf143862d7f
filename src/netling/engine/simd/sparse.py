"""Products with a matrix that is mostly zeros, written in LLVM instructions for each width of a strip.

The matrix has at most 64 columns, so that one word of bits tells where a row is not 0.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils, types

from netling.engine.simd.cpu import LANES, REGISTERS
from netling.engine.simd.pointers import Floats, Ints, floats
from netling.engine.simd.primitives import Emitter, call_version, primitive
from netling.engine.simd.records import numba_type
from netling.engine.simd.registers import call_llvm
from netling.engine.simd.vectors import FLOATS, Vector, load, multiply_add, splat, store, store_first, vector

MOST_COLUMNS = 64
STRIP = 12 if REGISTERS == 16 else 16  # vectors that stay in registers

_WHOLE = ir.IntType(64)


class Sparse(NamedTuple):
    values: Floats
    down: int  # numbers from one row to the next
    rows: int
    nonzero: Ints  # for each row, a bit for each column


class Strip(NamedTuple):
    """Some neighbouring columns of a matrix that has a row for each of the sparse one's."""

    start: Floats
    down: int
    numbers: int
    adding: bool  # whether a result joins what is there


@primitive(
    types.intp(vector),
    lambda out, x: out.builder.zext(
        out.builder.bitcast(out.builder.fcmp_unordered("!=", x, FLOATS(None)), ir.IntType(LANES)), _WHOLE
    ),
)
def nonzero_bits(x: Vector) -> Any:
    """A bit for each lane."""


class _Writer:
    """The parts that both products share. `packed` is (the sparse matrix's columns, `width` vectors), without gaps."""

    def __init__(self, function: Any, width: int) -> None:
        self.builder = ir.IRBuilder(function.append_basic_block())
        self._values, self._down, self._rows, self._nonzero = function.args[:4]
        self._strip, self._strip_down, self.numbers, self.adding, self._packed = function.args[4:]
        self.width = width

    def _vectors(self, start: Any) -> list[Any]:
        return [self.builder.gep(start, [_WHOLE(part * LANES)]) for part in range(self.width)]

    @contextmanager
    def each_row(self) -> Iterator[tuple[Any, list[Any]]]:
        """Gives its number, and the places of the strip's vectors in it."""
        with cgutils.for_range(self.builder, self._rows) as loop:
            start = self.builder.gep(self._strip, [self.builder.mul(loop.index, self._strip_down)])
            yield loop.index, self._vectors(start)

    @contextmanager
    def each_nonzero(self, row: Any) -> Iterator[tuple[Any, list[Any]]]:
        """Gives the value in every lane, and the places of its column's packed vectors."""
        builder = self.builder
        left = cgutils.alloca_once(builder, _WHOLE)
        builder.store(builder.load(builder.gep(self._nonzero, [row])), left)
        values = builder.gep(self._values, [builder.mul(row, self._down)])
        test, body, end = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        bits = builder.load(left)
        builder.cbranch(builder.icmp_unsigned("!=", bits, _WHOLE(0)), body, end)
        builder.position_at_end(body)
        builder.store(builder.and_(bits, builder.sub(bits, _WHOLE(1))), left)
        column = call_llvm(builder, "cttz.i64", _WHOLE, bits, cgutils.true_bit)
        packed = builder.gep(self._packed, [builder.mul(column, _WHOLE(self.width * LANES))])
        yield splat(builder, builder.load(builder.gep(values, [column]))), self._vectors(packed)
        builder.branch(test)
        builder.position_at_end(end)


def _write_scatter(code: _Writer) -> None:
    builder = code.builder
    with code.each_row() as (row, places):
        held = [load(builder, place) for place in places]
        with code.each_nonzero(row) as (value, packed):
            for each, place in zip(held, packed, strict=True):
                store(builder, multiply_add(builder, value, each, load(builder, place)), place)


def _write_gather(code: _Writer) -> None:
    builder = code.builder
    sums = [cgutils.alloca_once(builder, FLOATS) for _ in range(code.width)]
    with code.each_row() as (row, places):
        for total in sums:
            builder.store(FLOATS(None), total)
        with code.each_nonzero(row) as (value, packed):
            for total, place in zip(sums, packed, strict=True):
                builder.store(multiply_add(builder, value, load(builder, place), builder.load(total)), total)
        with builder.if_then(code.adding):
            for total, place in zip(sums, places, strict=True):
                builder.store(builder.fadd(builder.load(total), load(builder, place)), total)
        *whole, last = [(builder.load(total), place) for total, place in zip(sums, places, strict=True)]
        for value, place in whole:
            store(builder, value, place)
        store_first(builder, [last], builder.sub(code.numbers, _WHOLE((code.width - 1) * LANES)))


def _for_any_width(write: Callable[[_Writer], None]) -> Callable[..., None]:
    def write_version(width: int, function: Any) -> None:
        code = _Writer(function, width)
        write(code)
        code.builder.ret_void()

    def emit(emitter: Emitter, sparse: Any, strip: Any, packed: Any, width: Any) -> None:
        builder = emitter.builder
        passed = [*cgutils.unpack_tuple(builder, sparse), *cgutils.unpack_tuple(builder, strip), packed]
        writers = {f"{write.__name__}.{each}": partial(write_version, each) for each in range(1, STRIP + 1)}
        call_version(builder, writers, builder.sub(width, _WHOLE(1)), passed)

    return emit


_SIGNATURE = types.void(numba_type(Sparse), numba_type(Strip), floats, types.intp)


@primitive(_SIGNATURE, _for_any_width(_write_scatter))
def scatter(sparse: Sparse, strip: Strip, packed: Floats, width: int) -> None:
    """packed += sparseᵀ strip."""


@primitive(_SIGNATURE, _for_any_width(_write_gather))
def gather(sparse: Sparse, strip: Strip, packed: Floats, width: int) -> None:
    """strip = sparse packed."""
