"""Levenberg–Marquardt with Bayesian regularization: MacKay's evidence rule sets the weight decays as it goes."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Architecture, Array, Array64
from netling.core.cases import Cases
from netling.core.history import Outcome
from netling.core.initializers import FanIn, starting_parameters
from netling.core.optimizers import BayesianRegularization
from netling.core.plan import Plan
from netling.core.state import State
from netling.core.threads import Poll, carry_on
from netling.training.levenberg import LevenbergTrainer, NormalEquations, Point, work_per_step

FIRST_DECAY = 1e-3  # times the mean squared miss at the start
LEAST_DECAY, MOST_DECAY = 1e-14, 1e4  # times the squares of the targets, summed around their means
WARM_UP = 4  # epochs before the rule applies, as at first it would take everything for noise
MOST_CHANGE = 3  # the factor by which a decay may change at a time, for the same reason
FIRST_CEILING, TIGHTENING = 1e-2, 0.85  # σ² on its way to a given noise: as a share of the variance, and per epoch
WIDEST_PRECISION = 1e4  # between the weights of two outputs
WINDOW, SETTLED = 20, 1.01  # the fit has converged once so many epochs' errors lie within this factor
OPTIMISM = 0.8  # measured: the share by which leaving one out understates the error of a fit through every point
PROBE = 0.1  # the share of a step over which its bend is measured


def work_per_epoch(architecture: Architecture, rows: int) -> float:
    """In the units of `work_per_step`. The rule inverts the curvature and, with several outputs, needs leverages."""
    passes = 2 if architecture.sizes[-1] > 1 else 1
    return passes * work_per_step(architecture, rows) + architecture.parameter_count**3 + 1e7


def starting_state(architecture: Architecture, seed: int) -> State:
    """For standardized cases: hidden units that bend here and there, and an output that does not use them yet."""
    gain = 2 if set(architecture.hidden) <= {"logistic"} else 0.8  # a logistic unit is that much flatter
    parameters = starting_parameters(architecture, FanIn(gain, bias_sd=0.5), [seed])[0]
    for last in architecture.split(parameters):
        last[-1][:] *= 0.1
    return State(architecture, parameters, seed)


def decay_groups(architecture: Architecture) -> NDArray[np.intp]:
    """Numbers each parameter by the decay that it shares.

    An input has one for its weights to all hidden units, so that an input which matters little is switched off.
    A layer has one for its biases and one for its other weights, and the output layer one more for a linear path.
    """
    groups = np.empty(architecture.parameter_count, np.intp)
    inputs = architecture.sizes[0]
    for number, (layer, weights, biases) in enumerate(
        zip(architecture.layers, *architecture.split(groups), strict=True)
    ):
        first = inputs + 3 * number
        biases[:] = first
        weights[:] = first + 1
        if 0 in layer.sources:
            linear_path = layer is architecture.layers[-1] and number > 0
            weights[:inputs] = first + 2 if linear_path else np.arange(inputs)[:, None]
    return groups


def inverse_factor(matrix: Array64) -> Array64:
    """L⁻¹, where L Lᵀ is the matrix. NumPy has no triangular solver, and this takes a third of the time of `inv`."""
    factor = np.asarray(np.linalg.cholesky(matrix), np.float64)
    _invert_lower(factor)
    return factor


def _invert_lower(L: Array64) -> None:
    if len(L) <= 32:
        L[:] = np.linalg.inv(L)
        return
    half = len(L) // 2
    _invert_lower(L[:half, :half])
    _invert_lower(L[half:, half:])
    L[half:, :half] = -L[half:, half:] @ (L[half:, :half] @ L[:half, :half])


class BayesianTrainer(LevenbergTrainer):
    """The posterior is taken as normal around the present weights, with the inverse of the curvature as covariance."""

    def __init__(self, state: State, cases: Cases, plan: Plan, validation: Cases | None = None) -> None:
        super().__init__(state, cases, plan, validation)
        assert isinstance(plan.optimizer, BayesianRegularization)
        self._noise = plan.optimizer.noise
        self._groups = np.unique(decay_groups(state.architecture)[self._free], return_inverse=True)[1]
        self._row_weights = np.ones(len(cases)) if cases.weights is None else cases.weights.astype(np.float64)
        self._mean_weight = float(self._row_weights.mean())
        self._precisions = np.ones(cases.targets.shape[1])  # of each output, relative to the noisiest
        self._variance = float(cases.targets.var(axis=0, dtype=np.float64).mean() or 1) * self._mean_weight
        self._unsettled = 0  # the last epoch at which a decay that matters was still far from its place
        self._kept: list[tuple[slice, Array64]] = []
        error, misses = self._measure(state.parameters, cases)
        self._set_decays(np.full(len(self._groups), FIRST_DECAY * 2 * error / misses.size))

    def advance(self, last_epoch: int, poll: Poll = carry_on) -> Outcome:
        outcome = super().advance(last_epoch, poll)
        self._kept = []
        return outcome

    def expected_error(self) -> Array64:
        """Each output's root mean squared error on new cases: that of leaving out each target in turn.

        For the net linearized at its weights this needs no refitting: each miss grows by 1 / (1 − its leverage).
        A few misses then decide the sum, so it is averaged with what the posterior's variances say. Both are too
        low where the fit follows the targets closely, since the hidden units have seen every one of them.
        """
        error, misses = self._measure(self._state.parameters, self._cases)
        equations = self._normal_equations(misses, carry_on)
        if self._overflowed or not np.isfinite(error):
            return np.full(misses.shape[1], np.inf)
        factor, _ = self._posterior(equations)
        newton = factor.T @ (factor @ equations.gradient)
        settled = self._weighted(misses) - np.concatenate([J @ newton for _, J in self._jacobians()]).reshape(
            misses.shape
        )
        leverages = self._leverages(factor)
        self._kept = []
        growth = 1 / np.maximum(1 - leverages, 1e-12)
        squares = np.square(settled * growth).sum(axis=0)
        if self._state.architecture.hidden:
            variances = self._scatter(error, misses, leverages) * growth.sum(axis=0)
            squares = np.sqrt(squares) * np.sqrt(variances) * (1 + OPTIMISM * leverages.mean(axis=0)) ** 2
        squares = np.maximum(squares / self._precisions, self._squares(misses))
        return np.asarray(np.sqrt(squares / self._row_weights.sum()))

    def variances(self, inputs: Array) -> tuple[Array64, Array64]:
        """Each output's σ² for a case of mean weight, and its posterior variance at each of these inputs."""
        error, misses = self._measure(self._state.parameters, self._cases)
        factor, _ = self._posterior(self._normal_equations(misses, carry_on))
        scatter = self._scatter(error, misses, self._leverages(factor))
        self._kept = []
        at_inputs = self._spreads(factor, self._jacobians_at(inputs))
        return scatter / self._precisions / self._mean_weight, scatter * at_inputs

    def _scatter(self, error: float, misses: Array64, leverages: Array64) -> Array64:
        """Each output's σ² as the evidence has it, times the output's precision."""
        objective = self._objective(Point(self._state.parameters, error, misses)) / self._scale(self._cases)
        noises = self._noises(misses, leverages.sum(axis=0)) * self._precisions
        return np.asarray(2 * objective / misses.size * (noises / noises.max()))

    def _step(self, error: float, misses: Array64, poll: Poll) -> Point | None:
        if self._settled() or not len(self._groups):
            return None
        self._kept = []
        equations = self._normal_equations(misses, poll)
        damping = self._damping
        better = self._descend(equations, error, misses, poll)
        if better is None:  # the best point under these decays, but the next ones may lead on
            if self._overflowed:
                return None
            self._damping = damping
            better = Point(self._state.parameters.copy(), error, misses)
        if self._state.epochs >= WARM_UP and self.epoch % 2 == 0:  # each epoch would cost more than it gains
            self._apply_evidence_rule(equations, better)
        return better

    def _settled(self) -> bool:
        tightening = self._noise is not None and self._ceiling() > self._noise**2
        if tightening or self.epoch < max(WINDOW, self._unsettled + WINDOW // 2):
            return False
        recent = self.losses[self.epoch - WINDOW : self.epoch + 1]
        return bool(recent.max() <= SETTLED * recent.min())

    def _propose(self, equations: NormalEquations, misses: Array64) -> tuple[Array64, float]:
        """With geodesic acceleration (Transtrum and Sethna, 2012): the step bends as the narrow valley does."""
        roots = np.sqrt(self._decays[self._free])  # weights that the prior holds small also take small steps
        damping = self._damping * self._mean_weight * roots / np.exp(np.log(roots).sum() / len(roots))
        factor = inverse_factor(equations.damped(damping))
        step = factor.T @ (factor @ equations.gradient)
        slopes = self._weighted(self._moved(PROBE * step).misses - misses) / PROBE
        pull = sum((slopes[rows].ravel() + J @ step) @ J for rows, J in self._jacobians())
        bend = factor.T @ (factor @ pull) * self._scale(self._cases) / PROBE
        promised = 0.5 * step @ (damping * step + equations.gradient)
        return step + bend if damping @ bend**2 < 0.5 * damping @ step**2 else step, promised

    def _apply_evidence_rule(self, equations: NormalEquations, point: Point) -> None:
        factor, decays = self._posterior(equations)
        determined = np.clip(1 - decays * np.einsum("ij,ij->j", factor, factor), 0, 1)  # each weight's share of γ
        outputs = point.misses.shape[1]
        by_output = self._leverages(factor).sum(axis=0) if outputs > 1 else determined.sum()
        variances = np.minimum(self._noises(point.misses, by_output), self._ceiling())
        if outputs > 1:
            self._precisions = np.minimum(variances.max() / variances, WIDEST_PRECISION)
            self._roots = np.sqrt(np.outer(self._row_weights, self._precisions))
        squares = np.bincount(self._groups, np.square(point.parameters[self._free], dtype=np.float64))
        by_group = (np.bincount(self._groups, determined) + 1e-9) / (squares + 1e-12)
        wanted = self._scale(self._cases) * variances.max() * by_group[self._groups]
        before = self._decays[self._free]
        if determined[wanted > before * MOST_CHANGE].sum() > 0.1:
            self._unsettled = self.epoch
        self._set_decays(np.clip(wanted, before / MOST_CHANGE, before * MOST_CHANGE))

    def _noises(self, misses: Array64, determined: Array64) -> Array64:
        """Each output's σ², given its γ."""
        variances: Array64 = self._squares(misses) / np.maximum(len(misses) - determined, 1e-3)
        return np.asarray(np.maximum(variances, 1e-30 * self._variance))

    def _ceiling(self) -> float:
        """On σ². It falls slowly, so that the fit is as smooth as it can be all the way."""
        if self._noise is None:
            return np.inf
        return max(self._noise**2, FIRST_CEILING * self._variance * TIGHTENING**self._state.epochs)

    def _set_decays(self, decays: Array64) -> None:
        total = self._variance * len(self._cases) * self._scale(self._cases)
        self._decays[self._free] = np.clip(decays, LEAST_DECAY * total, MOST_DECAY * total)

    def _posterior(self, equations: NormalEquations) -> tuple[Array64, Array64]:
        """The curvature's inverse factor, and the decays in it. Rounding may call for a little more than the rule."""
        extra = 1e-14 * equations.curvature.diagonal()
        while True:
            try:
                return inverse_factor(equations.damped(extra)), self._decays[self._free] + extra
            except np.linalg.LinAlgError:
                extra = 10 * extra

    def _leverages(self, factor: Array64) -> Array64:
        """The share of each target that the fit follows, (rows, outputs). Together they make γ."""
        return self._spreads(factor, self._jacobians())

    def _spreads(self, factor: Array64, jacobians: Iterator[tuple[slice, Array64]]) -> Array64:
        """J A⁻¹ Jᵀ for each row and output, where A is the curvature."""
        squares = np.concatenate([np.square(J @ factor.T).sum(axis=1) for _, J in jacobians])
        return np.asarray(squares.reshape(-1, len(self._precisions)) * self._scale(self._cases))

    def _jacobians(self, poll: Poll = carry_on) -> Iterator[tuple[slice, Array64]]:
        """A step reads them several times, so a single chunk is kept."""
        if self._rows < len(self._cases):
            return super()._jacobians(poll)
        self._kept = self._kept or list(super()._jacobians(poll))
        return iter(self._kept)

    def _squares(self, misses: Array64) -> Array64:
        return np.asarray(self._row_weights @ np.square(misses))

    def _objective(self, point: Point) -> float:
        error = 0.5 * float(self._squares(point.misses) @ self._precisions) * self._scale(self._cases)
        return error + self._penalty(point.parameters)
