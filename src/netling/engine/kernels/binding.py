"""Makes `netling.equations` compilable, from outside, so that those files need no word of Numba."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from numba.core import cgutils, types

from netling.engine.simd import elementary  # noqa: F401  (gives vectors their np.exp and the like)
from netling.engine.simd.primitives import Emitter, inline, teach
from netling.equations import activations, backprop, losses, random, updates


def _choose_from(table: Sequence[Callable[..., Any]], chooser: Callable[..., Any], results: int) -> None:
    """Compile `chooser(which, ...)`, which is `table[which](...)`, as a switch that returns vectors."""

    def typer(which: Any, *args: Any) -> Any:
        return types.UniTuple(args[0], results)(types.intp, *args)

    def emit(out: Emitter, which: Any, *args: Any) -> Any:
        context, builder, signature = out
        returns = signature.return_type
        result = cgutils.alloca_once(builder, context.get_value_type(returns))
        cases = [builder.append_basic_block(function.__name__) for function in table]
        end = builder.append_basic_block("chosen")
        switch = builder.switch(which, cases[0])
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


_CHOOSERS: dict[Any, tuple[Any, int]] = {
    activations.activate: (activations.ACTIVATIONS, 2),
    losses.loss_of: (losses.LOSSES, 2),
    updates.update: (updates.RULES, 3),
}

for _module in (activations, backprop, random, losses, updates):
    for _, _function in inspect.getmembers(_module, inspect.isfunction):
        if _function.__module__ == _module.__name__ and _function not in _CHOOSERS:
            inline(_function)

for _chooser, (_table, _results) in _CHOOSERS.items():
    _choose_from(_table, _chooser, _results)
