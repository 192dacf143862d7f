"""The error that `solve` states for amounts.

Leaving out one case at a time sees only where the cases are, and is too low for the start that was chosen by it.
Most of the error lies in gaps and corners, so three more signs are read at made-up points, and added as variances.
Their weights were fitted to the true errors on smooth, kinked, stepped and noisy formulas.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netling.core.architecture import Array64
from netling.core.cases import Cases
from netling.core.state import State
from netling.engine import input_jacobian, predictor
from netling.training.bayesian import BayesianTrainer
from netling.training.fits import Fit
from netling.training.probes import Probes, probes_for

LEFT_OUT, POSTERIOR, DISAGREEMENT, CLIFFS = 0.5, 2.0, 0.8, 1.5  # the weights, as factors on root mean squares
STEEP = 3  # times the steepest slope at any case, for a cliff


class Start(NamedTuple):
    """One of the nets that were trained for a task."""

    fit: Fit
    trainer: BayesianTrainer
    outputs: range  # those of the task that it has


@np.errstate(all="ignore")
def expected_errors(chosen: Fit, starts: Sequence[Start], cases: Cases, seed: int) -> Array64:
    """For standardized cases, and a fit of which each output is that of one of the starts."""
    assert chosen.history.expected_error is not None
    left_out = np.asarray(chosen.history.expected_error, np.float64)
    X = cases.inputs.astype(np.float64)
    # Without hidden units, leaving out is exact.
    probes = probes_for(X, seed) if chosen.state.architecture.hidden and np.isfinite(left_out).all() else None
    if probes is None:
        return left_out
    answers = _answers(chosen.state, probes.inputs)
    weights = probes.weights if cases.weights is None else probes.weights * cases.weights[probes.nearest]

    def mean(squares: Array64) -> Array64:
        return np.asarray(np.average(squares, axis=0, weights=weights))

    # By start and output: its mean squared distance from the chosen fit, and its own estimate.
    gaps, estimates = np.full((2, len(starts), len(left_out)), np.inf)
    for number, start in enumerate(starts):
        gap = mean(np.square(_answers(start.fit.state, probes.inputs) - answers[:, start.outputs]))
        gaps[number, start.outputs] = np.where(np.isnan(gap), np.inf, gap)
        estimates[number, start.outputs] = start.fit.history.expected_error
    sources = gaps.argmin(axis=0)  # of each output
    posteriors = {number: starts[number].trainer.variances(probes.inputs) for number in set(sources.tolist())}

    squares = CLIFFS**2 * mean(np.square(_drops(chosen.state, probes, X)))
    for output, source in enumerate(sources.tolist()):
        noises, variances = posteriors[source]
        own = starts[source].outputs.index(output)
        squares[output] += max(noises[own], (LEFT_OUT * left_out[output]) ** 2)
        squares[output] += POSTERIOR**2 * mean(np.minimum(variances[:, own], 1))  # a tangent soon leaves the range
        rivals = np.isfinite(gaps[:, output] + estimates[:, output]) & (np.arange(len(starts)) != source)
        if rivals.any():  # a worse start is that much more to blame for a gap
            blame = np.fmax(estimates[rivals, output] / left_out[output], 1)
            squares[output] += DISAGREEMENT**2 * np.mean(gaps[rivals, output] / blame**2)
    return np.where(np.isfinite(squares), np.sqrt(squares), left_out)


def _drops(state: State, probes: Probes, X: Array64) -> Array64:
    """For a probe on a cliff, how far its answer is from the nearest case's; and otherwise 0.

    A net takes a jump in the targets where no case is. The cases do not say where in that gap it belongs.
    """
    on_cliff = _slopes(state, probes.inputs) > STEEP * _slopes(state, X).max(axis=0)
    return np.where(on_cliff, _answers(state, probes.inputs) - _answers(state, X)[probes.nearest], 0)


def _slopes(state: State, X: Array64) -> Array64:
    """The length of each output's gradient, (rows, outputs)."""
    gradients = input_jacobian(state.architecture, state.parameters, X.astype(state.parameters.dtype))
    return np.asarray(np.linalg.norm(gradients, axis=2))


def _answers(state: State, X: Array64) -> Array64:
    return predictor(state.architecture)(state.parameters, X)[0].astype(np.float64)
