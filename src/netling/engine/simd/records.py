"""Records: C structs that Python fills in and compiled code reads by name."""

import ctypes
import functools
import inspect
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self, get_args, get_origin

import numpy as np
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_getattr_generic, lower_setattr_generic, models, overload_method, register_model, unbox

from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import (
    CACHE_LINE,
    Pointer,
    PointerType,
    address_of,
    address_of_argument,
    aligned_zeros,
    ints,
    tagged,
    whole_vectors,
)
from netling.engine.simd.primitives import INLINE, Emitter, teach
from netling.engine.simd.vectors import Vector, vector


class RecordType(types.Type):  # type: ignore[misc]
    """The address of a `Record`, or of the first in an array of them."""

    def __init__(self, record: type[Record]) -> None:
        self.record = record
        super().__init__(f"{record.__module__}.{record.__name__}")


register_model(RecordType)(models.OpaqueModel)
unbox(RecordType)(address_of_argument)
_SCALARS = {
    int: types.int64,
    float: types.float64,
    bool: types.boolean,
    np.float32: types.float32,
    np.uint8: types.uint8,
    Vector: vector,
}
_PLAIN = {int, float, bool}
_C_OBJECTS = (ctypes.Structure, ctypes.Array)
_C_TYPES: dict[Any, Any] = {
    int: ctypes.c_int64,
    float: ctypes.c_double,
    bool: ctypes.c_bool,
    Vector: ctypes.c_float * LANES,
}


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


if TYPE_CHECKING:
    from _ctypes import _PyCStructType as _StructureClass
else:
    _StructureClass = type(ctypes.Structure)


class _RecordClass(_StructureClass):
    def __init__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> None:
        super().__init__(name, bases, namespace)
        if bases == (ctypes.Structure,):
            return
        annotations = inspect.get_annotations(cls)
        cls.kinds = {field: numba_type(annotation) for field, annotation in annotations.items()}
        fields = [(field, _C_TYPES.get(annotation, ctypes.c_void_p)) for field, annotation in annotations.items()]
        # Two threads writing to one cache line would slow each other, so a record keeps whole lines to itself.
        rest = -sum(max(ctypes.sizeof(kind), 8) for _, kind in fields) % CACHE_LINE
        before, after = ctypes.c_char * CACHE_LINE, ctypes.c_char * (CACHE_LINE + rest)
        cls._fields_ = [("_before", before), *fields, ("_after", after)]
        for method, body in namespace.items():
            if inspect.isfunction(body):
                _compile_method(cls, method, body)


def _compile_method(record: Any, name: str, body: Callable[..., Any]) -> None:
    @functools.wraps(body)
    def choose(self: Any, *args: Any) -> Any:
        return body if self.record is record else None

    overload_method(RecordType, name, jit_options=INLINE)(choose)


class Record(ctypes.Structure, metaclass=_RecordClass):
    """A C struct declared by annotations. A subclass's methods run in compiled code only. Fields start at 0.

    A record keeps alive the arrays and records that it points to.
    """

    kinds: ClassVar[dict[str, Any]]

    if TYPE_CHECKING:

        def __getitem__(self, at: int) -> Self: ...

    def __init__(self, **fields: Any) -> None:
        self._kept: dict[str, Any] = {}
        self.fill(**fields)

    def fill(self, **fields: Any) -> None:
        """Set fields, and keep alive what they point to."""
        self._kept |= fields
        for name, value in fields.items():
            if type(value) in _PLAIN:  # first, as a short run spends much of its time here
                setattr(self, name, value)
            elif isinstance(value, np.ndarray):
                setattr(self, name, address_of(value))
            elif value is not None:
                setattr(self, name, ctypes.addressof(value) if isinstance(value, _C_OBJECTS) else value)


def side_by_side[R: Record](records: list[R]) -> ctypes.Array[R]:
    """Copy records into one array that starts on a cache line."""
    kind = type(records[0]) * len(records)
    array = kind.from_buffer(aligned_zeros(whole_vectors(ctypes.sizeof(kind) // 4 + 1)).data)
    array[:] = records
    array._kept = records  # type: ignore[attr-defined]
    return array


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
    stored = tagged(builder, builder.load(address, align=4), f"{kind.name}.{name}")
    return context.data_model_manager[kind.record.kinds[name]].from_data(builder, stored)


@lower_setattr_generic(RecordType)  # type: ignore[untyped-decorator]
def _write_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, given = signature.args
    field = kind.record.kinds[name]
    address = _field_address(context, builder, kind, args[0], name)
    stored = context.data_model_manager[field].as_data(builder, context.cast(builder, args[1], given, field))
    tagged(builder, builder.store(stored, address, align=4), f"{kind.name}.{name}")


def _emit_nth_record(out: Emitter, first: Any, n: Any) -> Any:
    return out.builder.gep(first, [out.builder.mul(n, n.type(ctypes.sizeof(out.signature.args[0].record)))])


teach(
    operator.getitem,
    lambda *args: args[0](args[0], types.intp) if isinstance(args[0], RecordType) else None,
    _emit_nth_record,
    *(RecordType, types.Integer),
)


def first_field(record: Record) -> Any:
    """The address of a record's first field, an int, to use it as a flag."""


teach(
    first_field,
    lambda record: ints(record),
    lambda out, record: cgutils.pointer_add(out.builder, record, CACHE_LINE, out.context.get_value_type(ints)),
)
