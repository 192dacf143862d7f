"""The error that `solve` states for amounts.

Leaving out one case at a time sees only where the cases are, and is too low for the start that was chosen by it.
Most of the error lies in gaps and corners, so more signs are read at made-up points, and added as variances.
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
from netling.training.probes import Probes

# The weights, as factors on root mean squares.
LEFT_OUT, POSTERIOR, DISAGREEMENT, CLIFFS, DISPUTED_CLIFFS, WIDER = 0.5, 2.0, 0.8, 1.5, 3.0, 0.8
STEEP = 3  # times the steepest slope at any case, for a cliff
ON_FLANKS, MOST_ON_FLANKS = 0.05, 5  # the share and number of cases that may lie on a cliff without fixing its place
ASTRAY = 2  # times the posterior variance at any case that is left out, for a probe to be off the cases' surface


class Start(NamedTuple):
    """One of the nets that were trained for a task."""

    fit: Fit
    trainer: BayesianTrainer
    outputs: range  # those of the task that it has


def needs_probes(fit: Fit) -> bool:
    """For a plane, leaving out cases is exact."""
    return bool(fit.state.architecture.hidden and np.isfinite(fit.expected_error))


@np.errstate(all="ignore")
def doubt(trainer: BayesianTrainer, cases: Cases, probes: Probes) -> Array64:
    """Each output's error at the probes, as the posterior has it. It has no cap, so that wild nets still compare."""
    _, at_probes = trainer.variances(probes.inputs.astype(cases.inputs.dtype))
    variances = np.average(at_probes, axis=0, weights=_weights(probes, cases))
    return np.where(np.isnan(variances), np.inf, POSTERIOR * np.sqrt(variances))


@np.errstate(all="ignore")
def expected_errors(
    chosen: Fit, starts: Sequence[Start], cases: Cases, probes: Probes, wider: Sequence[State] = ()
) -> Array64:
    """For standardized cases, and a fit of which each output is that of one of the starts.

    `wider` are nets with more units for the same cases. The posterior and the starts know only the chosen width.
    """
    left_out = np.asarray(chosen.history.expected_error, np.float64)
    X = cases.inputs.astype(np.float64)
    answers, weights = _answers(chosen.state, probes.inputs), _weights(probes, cases)

    # By start and output: its squared distance from the chosen fit at each probe, and its own estimate.
    gaps = np.full((len(starts), len(left_out), len(answers)), np.inf)
    estimates = np.full(gaps.shape[:2], np.inf)
    for number, start in enumerate(starts):
        gap = np.square(_answers(start.fit.state, probes.inputs) - answers[:, start.outputs])
        gaps[number, start.outputs] = np.where(np.isnan(gap), np.inf, gap).T
        estimates[number, start.outputs] = start.fit.risks
    totals = gaps.sum(axis=2)
    sources = totals.argmin(axis=0)  # of each output
    read_at = np.vstack([probes.inputs, X]) if probes.rough else probes.inputs
    posteriors = {number: starts[number].trainer.variances(read_at) for number in set(sources.tolist())}

    # A net takes a jump in the targets where no case is. The cases do not say where in that gap it belongs.
    drops = np.square(answers - _answers(chosen.state, X)[probes.nearest])
    slopes, cliff_slopes = _slopes(chosen.state, probes.inputs), STEEP * _slopes(chosen.state, X)
    on_cliff = slopes > cliff_slopes.max(axis=0)
    on_flank = ~on_cliff & (slopes > np.quantile(cliff_slopes, 1 - min(ON_FLANKS, MOST_ON_FLANKS / len(X)), axis=0))
    squares = CLIFFS**2 * np.average(np.where(on_cliff, drops, 0), axis=0, weights=weights)
    if wider:  # any one of them may be wild, so the nearest counts
        apart = [
            np.average(np.square(_answers(net, probes.inputs) - answers), axis=0, weights=weights) for net in wider
        ]
        squares += WIDER**2 * np.nan_to_num(np.fmin.reduce(apart), posinf=0)
    for output, source in enumerate(sources.tolist()):
        own = starts[source].outputs.index(output)
        noise, variances = (each[..., own] for each in posteriors[source])
        at_probes, at_cases = np.split(variances, [len(answers)])
        signs = POSTERIOR**2 * np.minimum(at_probes, 1)  # a tangent soon leaves the range
        rivals = np.isfinite(totals[:, output] + estimates[:, output]) & (np.arange(len(starts)) != source)
        if rivals.any():  # a worse start is that much more to blame for a gap
            blame = np.fmax(estimates[rivals, output] / chosen.risks[output], 1)
            signs += DISAGREEMENT**2 * np.mean(gaps[rivals, output] / blame[:, None] ** 2, axis=0)
            # A case on a cliff makes it look like a steep but known slope. On that, though, the starts would agree.
            disputed = np.minimum(drops[:, output], gaps[rivals, output].mean(axis=0))
            squares[output] += DISPUTED_CLIFFS**2 * np.average(disputed * on_flank[:, output], weights=weights)
        counted = weights * (at_probes <= ASTRAY * _left_out(at_cases, noise, cases).max()) if probes.rough else weights
        squares[output] += max(noise, (LEFT_OUT * left_out[output]) ** 2) + signs @ counted / counted.sum()
    return np.where(np.isfinite(squares), np.sqrt(squares), left_out)


def _weights(probes: Probes, cases: Cases) -> Array64:
    return probes.weights if cases.weights is None else probes.weights * cases.weights[probes.nearest]


def _left_out(variances: Array64, noise: Array64, cases: Cases) -> Array64:
    """What the posterior's variance at each case would be without that case."""
    leverages = variances / noise * (1 if cases.weights is None else cases.weights / cases.weights.mean())
    return np.asarray(variances / np.maximum(1 - leverages, 1e-12))


def _slopes(state: State, X: Array64) -> Array64:
    """The length of each output's gradient, (rows, outputs)."""
    gradients = input_jacobian(state.architecture, state.parameters, X.astype(state.parameters.dtype))
    return np.asarray(np.linalg.norm(gradients, axis=2))


def _answers(state: State, X: Array64) -> Array64:
    return predictor(state.architecture)(state.parameters, X)[0].astype(np.float64)
