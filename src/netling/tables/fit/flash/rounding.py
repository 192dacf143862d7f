"""Rounding a net's weights to whole numbers times a power of two, which both kinds of header store as they are."""

from dataclasses import replace

import numpy as np

from netling.core.architecture import Array, Array64
from netling.core.state import State
from netling.engine import layer_outputs
from netling.export.weights import shifts_for

DAMPING = 1e-3


def rounded(state: State, features: Array, dtype: type) -> State:
    """Layer by layer, with the later weights and the biases making up for each error, as in GPTQ."""
    parameters = state.parameters.copy()
    for depth, (weights, biases) in enumerate(zip(*state.architecture.split(parameters), strict=True)):
        inputs = layer_outputs(state.architecture, parameters, features)[depth]
        new = _rounded_layer(weights.astype(np.float64), np.atleast_2d(np.cov(inputs, rowvar=False)), dtype)
        biases += inputs.mean(axis=0, dtype=np.float64) @ (weights - new)
        weights[:] = new
    return replace(state, parameters=parameters)


def _rounded_layer(weights: Array64, covariance: Array64, dtype: type) -> Array64:
    steps, most = np.exp2(-shifts_for(weights, dtype)), np.iinfo(dtype).max
    damping = DAMPING * covariance.diagonal().mean() + 1e-12
    factor = np.linalg.cholesky(np.linalg.inv(covariance + damping * np.eye(len(covariance)))).T
    for place, row in enumerate(weights):
        whole = np.rint(row / steps).clip(-most, most) * steps
        weights[place + 1 :] -= np.outer(factor[place, place + 1 :] / factor[place, place], row - whole)
        weights[place] = whole
    return weights
