"""The compiled back end, for float32: the Python side of the kernels, which plans their memory and threads."""

from netling.engine.compiled.jacobian import ParameterJacobian, input_jacobian
from netling.engine.compiled.predicting import Predictor
from netling.engine.compiled.training import Training, compile_training, measure
from netling.engine.compiled.trees import TreeGrower

__all__ = ["ParameterJacobian", "Predictor", "Training", "TreeGrower", "compile_training", "input_jacobian", "measure"]
