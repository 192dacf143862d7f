"""The compiled back end, for float32: the Python side of the kernels, which plans their memory and threads."""

from netling.engine.compiled.conjunctions import conjunctions
from netling.engine.compiled.jacobian import ParameterJacobian, input_jacobian
from netling.engine.compiled.predicting import Predictor
from netling.engine.compiled.programs import ProgramRunner
from netling.engine.compiled.training import Training, compile_training, measure
from netling.engine.compiled.trees import TreeGrower

__all__ = [
    "ParameterJacobian",
    "Predictor",
    "ProgramRunner",
    "Training",
    "TreeGrower",
    "compile_training",
    "conjunctions",
    "input_jacobian",
    "measure",
]
