"""The mathematics of Netling. These files run on NumPy as they stand, and the engine compiles them.

Start with `backprop.py`. One notation serves all of them, and the docs:

    l        a layer: 0 is the inputs, L the outputs
    z        a unit's weighted sum              z_l = y_(l-1) W_l + b_l
    y        a unit's output                    y_l = f(z_l)
    slope    f'(z)
    t        the target of an output unit
    E        the error, summed over outputs and cases
    delta    δ = ∂E/∂z
    w, g     one weight or bias, and its gradient ∂E/∂w
"""

from collections.abc import Callable
from typing import Any

# Whatever arithmetic works on: a number, a NumPy array or, once compiled, one SIMD vector.
type Values = Any
# An activation, loss or rule: its place in one of the lists here, or a user's own.
type Choice = int | Callable[..., Any]
