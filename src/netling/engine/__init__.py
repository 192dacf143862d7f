"""How `netling.equations` runs fast. The engine supplies memory, products and threads, and no calculus.

This file is its only door. It trusts its callers: shapes, sizes and values are checked before they get here.
"""

from netling.engine.jacobian import Jacobian
from netling.engine.kernels.workspace import work_per_row
from netling.engine.population import Population, Results, fits_lanes
from netling.engine.predicting import layer_outputs, predictor
from netling.engine.simd.cpu import LANES
from netling.engine.trainer import Trainer, compile_training, measure

__all__ = [
    "LANES",
    "Jacobian",
    "Population",
    "Results",
    "Trainer",
    "compile_training",
    "fits_lanes",
    "layer_outputs",
    "measure",
    "predictor",
    "work_per_row",
]
