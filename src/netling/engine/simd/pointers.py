"""Addresses in compiled code. Memory is allocated beforehand, so kernels neither allocate nor count references."""

import ctypes
import math
import operator
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numba.core import cgutils, types
from numba.core.imputils import RefType, iternext_impl, lower_builtin
from numba.extending import NativeValue, models, register_model, unbox
from numpy.typing import NDArray

from netling.engine.simd.cpu import LANES
from netling.engine.simd.primitives import Emitter, primitive, teach
from netling.engine.simd.vectors import BUNDLE, Vector, bundle, vector

CACHE_LINE = 64


class Pointer[T]:
    """In compiled code, an address to index and add to. From Python, give it an array, or None."""

    if TYPE_CHECKING:

        def __getitem__(self, at: int) -> T: ...
        def __setitem__(self, at: int, value: T | float) -> None: ...
        def __add__(self, count: int) -> Self: ...


Floats = Pointer[np.float32]
Doubles = Pointer[float]
Ints = Pointer[int]
Vectors = Pointer[Vector]
if TYPE_CHECKING:
    Bytes = Pointer[int]
else:
    Bytes = Pointer[np.uint8]


class PointerType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"{dtype}*")


register_model(PointerType)(models.PointerModel)
floats, vectors, ints = PointerType(types.float32), PointerType(vector), PointerType(types.int64)


class BundlePlace(types.Type):  # type: ignore[misc]
    """Indexing a pointer to vectors with one of these gives the bundle of vectors that starts there."""


class BundleRange(types.SimpleIterableType):  # type: ignore[misc]
    pass


class BundleIterator(types.SimpleIteratorType):  # type: ignore[misc]
    pass


bundle_place = BundlePlace("bundle_place")
bundle_range = BundleRange("bundle_range", BundleIterator("bundle_iterator", bundle_place))
for _class in (BundlePlace, BundleRange):
    register_model(_class)(lambda manager, kind: models.PrimitiveModel(manager, kind, cgutils.intp_t))
register_model(BundleIterator)(
    lambda manager, kind: models.StructModel(manager, kind, [("next", PointerType(types.intp)), ("end", types.intp)])
)


@primitive(bundle_range(types.intp), lambda out, count: count)
def bundles(count: int) -> Any:
    """Iterates over the places of the bundles that cover `count` vectors. The last may reach beyond them."""


@lower_builtin("getiter", BundleRange)  # type: ignore[untyped-decorator]
def _first_bundle(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [cgutils.alloca_once_value(builder, cgutils.intp_t(0)), args[0]])


@lower_builtin("iternext", BundleIterator)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next_bundle(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    counter, end = (builder.extract_value(args[0], field) for field in range(2))
    place = builder.load(counter)
    result.set_valid(builder.icmp_signed("<", place, end))
    result.yield_(place)
    builder.store(builder.add(place, place.type(BUNDLE)), counter)


def whole_vectors(count: int) -> int:
    """How many vectors hold `count` numbers."""
    return (count + LANES - 1) // LANES


def address_of(array: NDArray[Any]) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))
    except TypeError, ValueError:  # read-only or empty, which only the slower way takes
        return array.ctypes.data


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeroed vectors, of shape (*shape, LANES), that share no cache line with anything else."""
    size, spare = math.prod(shape) * LANES, CACHE_LINE // 4
    raw = np.zeros(size + 2 * spare, np.float32)
    start = -address_of(raw) % CACHE_LINE // 4
    return raw[start : start + size].reshape(*shape, LANES)


def tagged(builder: Any, access: Any, region: str) -> Any:
    """Promise LLVM that loads and stores of different regions never overlap, so it can keep values in registers."""
    node = builder.module.add_metadata
    zero = cgutils.intp_t(0)
    kind = node([region, node(["netling"]), zero])
    access.set_metadata("tbaa", node([kind, kind, zero]))
    return access


def _entry_type(pointer: Any, at: Any) -> tuple[Any, Any]:
    return (bundle, at) if at == bundle_place else (pointer.dtype, types.intp)


def _get_signature(pointer: Any, at: Any) -> Any:
    if not isinstance(pointer, PointerType):
        return None
    entry, at = _entry_type(pointer, at)
    return entry(pointer, at)


def _set_signature(pointer: Any, at: Any, value: Any) -> Any:
    if not isinstance(pointer, PointerType):
        return None
    entry, at = _entry_type(pointer, at)
    return types.void(pointer, at, entry)


def _address(out: Emitter, pointer: Any, at: Any) -> Any:
    entry = out.context.get_value_type(_entry_type(*out.signature.args[:2])[0])
    return out.builder.bitcast(out.builder.gep(pointer, [at]), entry.as_pointer())


def _emit_get(out: Emitter, pointer: Any, at: Any) -> Any:
    return tagged(out.builder, out.builder.load(_address(out, pointer, at), align=4), "arrays")


def _emit_set(out: Emitter, pointer: Any, at: Any, value: Any) -> None:
    tagged(out.builder, out.builder.store(value, _address(out, pointer, at), align=4), "arrays")


teach(operator.getitem, _get_signature, _emit_get, PointerType, types.Any)
teach(operator.setitem, _set_signature, _emit_set, PointerType, types.Any, types.Any)
teach(
    operator.add,
    lambda pointer, count: pointer(pointer, types.intp) if isinstance(pointer, PointerType) else None,
    lambda out, pointer, count: out.builder.gep(pointer, [count]),
    *(PointerType, types.Integer),
)
teach(
    bool,
    lambda pointer: types.boolean(pointer) if isinstance(pointer, PointerType) else None,
    lambda out, pointer: cgutils.is_not_null(out.builder, pointer),
    PointerType,
)


@primitive(floats(vectors), lambda out, pointer: out.builder.bitcast(pointer, out.context.get_value_type(floats)))
def as_floats(pointer: Vectors) -> Any:
    """The same address, counted in numbers."""


@primitive(ints(), lambda out: out.context.get_value_type(ints)(None))
def no_ints() -> Any:
    """The address that counts as false."""


@unbox(PointerType)  # type: ignore[untyped-decorator]
def address_of_argument(kind: Any, given: Any, call: Any) -> Any:
    """Python hands a kernel arrays and records. Both are buffers, and the kernel receives their address."""
    buffer = call.pyapi.alloca_buffer()
    failed = cgutils.is_not_null(call.builder, call.pyapi.get_buffer(given, buffer))
    address = call.builder.load(call.builder.bitcast(buffer, call.context.get_value_type(kind).as_pointer()))
    return NativeValue(address, is_error=failed, cleanup=lambda: call.pyapi.release_buffer(buffer))
