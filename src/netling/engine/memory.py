"""Pointers and records that Python fills in and compiled code reads by name.

Everything a kernel touches is allocated beforehand, so kernels neither allocate nor count references.
"""

import ctypes
import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any, ClassVar, Generic, Self, TypeVar, get_args, get_origin

import numpy as np
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload_method,
    register_model,
    unbox,
)
from numpy.typing import NDArray

from netling.engine.cpu import LANES
from netling.engine.primitives import INLINE, Emitter, primitive, teach
from netling.engine.vectors import Vector, vector

CACHE_LINE = 64

T = TypeVar("T")


class Pointer(Generic[T]):
    """In compiled code, an address to index and add to. From Python, give it an array, or None."""

    __getitem__: Callable[[int], T]
    __setitem__: Callable[[int, T], None]
    __add__: Callable[[int], Self]


Floats = Pointer[np.float32]
Doubles = Pointer[float]
Ints = Pointer[int]
Vectors = Pointer[Vector]  # aligned


class PointerType(types.CPointer):  # type: ignore[misc]
    pass


class RecordType(types.Type):  # type: ignore[misc]
    """The address of a `Record`, or of the first in an array of them."""

    def __init__(self, record: type["Record"]) -> None:
        self.record = record
        super().__init__(f"{record.__module__}.{record.__name__}")


register_model(PointerType)(models.PointerModel)
register_model(RecordType)(models.OpaqueModel)
floats, vectors, ints = PointerType(types.float32), PointerType(vector), PointerType(types.int64)
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean, np.float32: types.float32, Any: vector}
_C_TYPES = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool, Any: ctypes.c_float * LANES}


def numba_type(annotation: Any) -> Any:
    """What a type annotation means in compiled code."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Pointer:
        return PointerType(numba_type(arguments[0]))
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if issubclass(annotation, Record):
        return RecordType(annotation)
    return types.BaseTuple.from_types([numba_type(a) for a in annotation.__annotations__.values()], annotation)


class _RecordClass(type(ctypes.Structure)):  # type: ignore[misc]
    def __init__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> None:
        super().__init__(name, bases, namespace)
        if bases == (ctypes.Structure,):
            return
        annotations = inspect.get_annotations(cls)
        cls.kinds = {field: numba_type(annotation) for field, annotation in annotations.items()}
        fields = [(field, _C_TYPES.get(annotation, ctypes.c_void_p)) for field, annotation in annotations.items()]
        gap = ctypes.c_char * CACHE_LINE  # two threads writing to one cache line would slow each other
        cls._fields_ = [("_before", gap), *fields, ("_after", gap)]
        for method, body in namespace.items():
            if inspect.isfunction(body):
                _compile_method(cls, method, body)


def _compile_method(record: Any, name: str, body: Callable[..., Any]) -> None:
    @functools.wraps(body)
    def choose(self: Any, *args: Any) -> Any:
        return body if self.record is record else None

    overload_method(RecordType, name, jit_options=INLINE)(choose)


class Record(ctypes.Structure, metaclass=_RecordClass):
    """A C struct declared by annotations. Its methods run in compiled code only. Fields start at 0.

    A record keeps alive the arrays and records that it points to.
    """

    kinds: ClassVar[dict[str, Any]]
    __getitem__: Callable[[int], Self]

    def __init__(self, **fields: Any) -> None:
        self._kept = fields
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                value = value.ctypes.data
            elif isinstance(value, ctypes.Structure | ctypes.Array):
                value = ctypes.addressof(value)
            setattr(self, name, value)


R = TypeVar("R", bound=Record)


def side_by_side(records: list[R]) -> "ctypes.Array[R]":
    """Copy records into one array."""
    array = (type(records[0]) * len(records))(*records)
    array._kept = records  # type: ignore[attr-defined]
    return array


def whole_vectors(count: int) -> int:
    """How many vectors hold `count` numbers."""
    return (count + LANES - 1) // LANES


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeroed vectors, of shape (*shape, LANES), that share no cache line with anything else."""
    size, spare = functools.reduce(operator.mul, shape) * LANES, CACHE_LINE // 4
    raw = np.zeros(size + 2 * spare, np.float32)
    start = -raw.ctypes.data % CACHE_LINE // 4
    return raw[start : start + size].reshape(*shape, LANES)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = RecordType

    def generic_resolve(self, kind: RecordType, name: str) -> Any:
        return kind.record.kinds.get(name)


def _field_address(context: Any, builder: Any, kind: RecordType, record: Any, name: str) -> Any:
    target = context.get_data_type(kind.record.kinds[name]).as_pointer()
    return cgutils.pointer_add(builder, record, getattr(kind.record, name).offset, target)


@lower_getattr_generic(RecordType)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, kind: RecordType, record: Any, name: str) -> Any:
    address = _field_address(context, builder, kind, record, name)
    return context.unpack_value(builder, kind.record.kinds[name], address, align=4)


@lower_setattr_generic(RecordType)  # type: ignore[untyped-decorator]
def _write_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, given = signature.args
    field = kind.record.kinds[name]
    address = _field_address(context, builder, kind, args[0], name)
    context.pack_value(builder, field, context.cast(builder, args[1], given, field), address, align=4)


def _emit_nth_record(out: Emitter, first: Any, n: Any) -> Any:
    return out.builder.gep(first, [out.builder.mul(n, n.type(ctypes.sizeof(out.signature.args[0].record)))])


def _emit_cast(out: Emitter, pointer: Any) -> Any:
    return out.builder.bitcast(pointer, out.context.get_value_type(out.signature.return_type))


@primitive(floats(vectors), _emit_cast)
def as_floats(pointer: Vectors) -> Any:
    """The same address, counted in numbers."""


@primitive(vectors(floats), _emit_cast)
def as_vectors(pointer: Floats) -> Any:
    """The same address, which must be aligned, counted in vectors."""


@unbox(PointerType)  # type: ignore[untyped-decorator]
@unbox(RecordType)  # type: ignore[untyped-decorator]
def _address_of_argument(kind: Any, given: Any, call: Any) -> Any:
    """Python hands a kernel arrays and records. Both are buffers, and the kernel receives their address."""
    buffer = call.pyapi.alloca_buffer()
    failed = cgutils.is_not_null(call.builder, call.pyapi.get_buffer(given, buffer))
    address = call.builder.load(call.builder.bitcast(buffer, call.context.get_value_type(kind).as_pointer()))
    return NativeValue(address, is_error=failed, cleanup=lambda: call.pyapi.release_buffer(buffer))


teach(
    operator.add,
    lambda *args: args[0](args[0], types.intp) if isinstance(args[0], PointerType) else None,
    lambda out, pointer, n: out.builder.gep(pointer, [n]),
    *(PointerType, types.Integer),
)
teach(
    operator.getitem,
    lambda *args: args[0](args[0], types.intp) if isinstance(args[0], RecordType) else None,
    _emit_nth_record,
    *(RecordType, types.Integer),
)
teach(
    bool,
    lambda *args: types.boolean(*args) if isinstance(args[0], PointerType) else None,
    lambda out, address: cgutils.is_not_null(out.builder, address),
    PointerType,
)
