"""Makes `netling.equations` compilable, from outside, so that those files need no word of Numba."""

import inspect
from typing import Any

from netling.engine.simd import elementary  # noqa: F401  (gives vectors their np.exp and the like)
from netling.engine.simd.primitives import inline, teach_switch
from netling.equations import activations, backprop, losses, random, updates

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
    teach_switch(_table, _chooser, _results)
