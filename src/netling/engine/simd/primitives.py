"""Two ways to give compiled code a new operation: an inlined function, or LLVM instructions.

The second compiles no function of its own, which keeps the first run short.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, register_jitable

from netling.engine.simd.passes import InlineOnly
from netling.engine.simd.registers import CONVENTION, pointer_call_type

# No reference counting, and no checks for division by zero: kernels neither allocate nor raise.
BARE = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
INLINE = {**BARE, "forceinline": True, "pipeline_class": InlineOnly}


def inline[F: Callable[..., Any]](function: F) -> F:
    """Let compiled code call a plain function, whose body then becomes part of the caller."""
    register_jitable(**INLINE)(function)
    return function


class Emitter(NamedTuple):
    """Where instructions are being written, and for which Numba signature."""

    context: Any
    builder: Any
    signature: Any


def teach(function: Any, typer: Callable[..., Any], emit: Callable[..., Any], *matching: Any) -> None:
    """In compiled code, let `function` have the signature `typer(*types)` and be `emit(emitter, *values)`.

    `matching` limits it to arguments of these Numba types, where `function` already has other meanings.
    """

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, args: Any, kws: Any) -> Any:
            return typer(*(types.unliteral(arg) for arg in args))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = emit(Emitter(context, builder, signature), *args)
        return context.get_dummy_value() if signature.return_type == types.void else result

    infer_global(function, types.Function(Template))
    lower_builtin(function, *(matching or [types.VarArg(types.Any)]))(lower)


def primitive[F: Callable[..., Any]](signature: Any, emit: Callable[..., Any]) -> Callable[[F], F]:
    """Give a declared function, whose body is only its docstring, a meaning in compiled code."""

    def declare(function: F) -> F:
        teach(function, lambda *args: signature, emit)
        return function

    return declare


def call_version(builder: Any, writers: Mapping[str, Callable[..., None] | None], index: Any, args: list[Any]) -> None:
    """Instructions that call the one at `index` of several functions. Being apart, each has all the registers.

    Each writer fills in the function of its name. None stands where no `index` leads.
    """
    title = f"versions.{next(iter(writers))}"
    table = builder.module.globals.get(title)  # from an earlier call
    if table is None:
        kind = ir.FunctionType(ir.VoidType(), [arg.type for arg in args])
        functions = []
        for name, write in writers.items():
            if write:
                functions.append(ir.Function(builder.module, kind, name))
                functions[-1].linkage = "internal"
                write(functions[-1])
            else:
                functions.append(kind.as_pointer()(None))
        table = cgutils.global_constant(builder, title, ir.Constant.literal_array(functions))
    builder.call(builder.load(builder.gep(table, [index.type(0), index])), args)


def teach_switch(table: Sequence[Callable[..., Any]], chooser: Callable[..., Any], results: int) -> None:
    """Compile `chooser(which, ...)`, which is `table[which](...)`, as a switch that returns vectors.

    Any other `which` is an address from `registers.machine_code`, which is called with tuples spread out.
    """

    def typer(which: Any, *args: Any) -> Any:
        return types.UniTuple(args[0], results)(types.intp, *args)

    def emit(out: Emitter, which: Any, *args: Any) -> Any:
        context, builder, signature = out
        returns = signature.return_type
        result = cgutils.alloca_once(builder, context.get_value_type(returns))
        cases = [builder.append_basic_block(function.__name__) for function in table]
        end = builder.append_basic_block("chosen")
        by_address = builder.append_basic_block("by_address")
        switch = builder.switch(which, by_address)
        builder.position_at_end(by_address)
        spread: list[Any] = []
        for kind, value in zip(signature.args[1:], args, strict=True):
            spread += cgutils.unpack_tuple(builder, value) if isinstance(kind, types.BaseTuple) else [value]
        address = builder.inttoptr(which, pointer_call_type(spread[0].type, len(spread), results).as_pointer())
        found = builder.call(address, spread, cconv=CONVENTION)
        builder.store(cgutils.pack_array(builder, cgutils.unpack_tuple(builder, found, results)), result)
        builder.branch(end)
        for index, (function, case) in enumerate(zip(table, cases, strict=True)):
            switch.add_case(index, case)
            builder.position_at_end(case)
            kind = context.typing_context.resolve_value_type(function)
            call = context.typing_context.resolve_function_type(kind, signature.args[1:], {})
            value = context.get_function(kind, call)(builder, args)
            builder.store(context.cast(builder, value, call.return_type, returns), result)
            builder.branch(end)
        builder.position_at_end(end)
        return builder.load(result)

    teach(chooser, typer, emit)
