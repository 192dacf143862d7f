"""The Python side of the conjunctions' kernel."""

from typing import Any

import numpy as np

from netling.core.architecture import Array
from netling.engine.kernels.conjunctions import STRIP, Conditions, in_float32, in_float64


def conjunctions(values: Array, absent: Array, units: int, **arrays: Any) -> Array:
    block = Conditions(
        count=len(arrays["slots"]), units=units, **{name: np.ascontiguousarray(each) for name, each in arrays.items()}
    )
    kernel: Any = in_float32 if values.dtype == np.float32 else in_float64
    by_slot = (np.ascontiguousarray(each.T, values.dtype) for each in (values, absent))
    features = np.empty((len(values), units), values.dtype)
    kernel(block, *by_slot, len(values), np.empty(STRIP * (block.count + STRIP), values.dtype), features)
    return features
