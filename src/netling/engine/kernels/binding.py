"""Makes `netling.equations` compilable, from outside, so that those files need no word of Numba."""

import inspect
from typing import Any

from netling.core.formula import Formula
from netling.engine import epochs
from netling.engine.simd import elementary  # noqa: F401  (gives vectors their np.exp and the like)
from netling.engine.simd.cpu import LANES
from netling.engine.simd.primitives import inline, teach_switch
from netling.engine.simd.registers import machine_code
from netling.engine.simd.vectors import teach_hash
from netling.equations import Choice, activations, backprop, dropout, losses, random, updates

_CHOOSERS: dict[Any, tuple[Any, int]] = {
    activations.activate: (activations.ACTIVATIONS, 2),
    losses.loss_of: (losses.LOSSES, 2),
    updates.update: (updates.RULES, 3),
}

for _module in (activations, backprop, dropout, losses, random, updates):
    for _, _function in inspect.getmembers(_module, inspect.isfunction):
        if _function.__module__ == _module.__name__ and _function not in (*_CHOOSERS, random.uniform):
            inline(_function)

for _chooser, (_table, _results) in _CHOOSERS.items():
    teach_switch(_table, _chooser, _results)
teach_hash(random.uniform)
inline(epochs.run_epochs)
inline(epochs.draw_rows)


def number_of(choice: Choice, lanes: int = LANES) -> int:
    """What a kernel's switch takes: a built-in function's place, or the address of a user's own."""
    if isinstance(choice, int):
        return choice
    assert isinstance(choice, Formula)
    return machine_code(choice, choice.inputs, len(choice.results), lanes)
