"""How `netling.equations` runs fast. The engine supplies memory, products and threads, and no calculus.

This file is its only door. It trusts its callers: shapes, sizes and values are checked before they get here.
"""

from netling.engine.arrays import stacked_outputs
from netling.engine.backends import (
    Jacobian,
    can_compile,
    compile_training,
    conjunctions,
    input_jacobian,
    is_compiled,
    layer_outputs,
    measure,
    predictor,
    program_runner,
    tree_grower,
    work_per_row,
)
from netling.engine.lanes import Population, Recording, Results, Variations, fits_lanes
from netling.engine.trainer import Trainer

__all__ = [
    "Jacobian",
    "Population",
    "Recording",
    "Results",
    "Trainer",
    "Variations",
    "can_compile",
    "compile_training",
    "conjunctions",
    "fits_lanes",
    "input_jacobian",
    "is_compiled",
    "layer_outputs",
    "measure",
    "predictor",
    "program_runner",
    "stacked_outputs",
    "tree_grower",
    "work_per_row",
]
