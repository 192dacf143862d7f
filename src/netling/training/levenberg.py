"""Levenberg–Marquardt. It has no rule for a single weight, so it stands apart from `equations/updates.py`."""

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from netling.core.architecture import Architecture, Array, Array64
from netling.core.cases import Cases
from netling.core.history import Outcome
from netling.core.plan import Plan
from netling.core.state import Damping, State
from netling.core.threads import Poll, carry_on
from netling.engine import Jacobian, predictor

FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING = 1e-2, 1e-15, 1e10
MOST_GROWTH = 2**16  # of the damping between two tries, so that it cannot leap over every value that would gain
NOISE = 1e-9  # a smaller share of the error is no gain that float32 outputs can vouch for
CHUNK = 2**21  # entries of the Jacobian held at once


def work_per_step(architecture: Architecture, rows: int) -> float:
    """In the units of `engine.work_per_row`: forming JᵀJ, solving, and Python's own share."""
    count = architecture.parameter_count
    return rows * architecture.sizes[-1] * count * (20 + count / 2) + count**3 / 2 + 7e5


class Point(NamedTuple):
    parameters: Array
    error: float
    misses: Array64  # y − t


class NormalEquations(NamedTuple):
    """Over the free parameters, with the weight decay."""

    curvature: Array64  # JᵀJ
    gradient: Array64

    def damped(self, damping: float | Array64) -> Array64:
        matrix = self.curvature.copy()
        np.fill_diagonal(matrix, matrix.diagonal() + damping)
        return matrix

    @np.errstate(all="ignore")
    def most_damping(self, error: float) -> float:
        """A step promises at most |∇E|² / μ, which beyond this μ is mere noise, whatever the size of the data."""
        enough = float(np.square(self.gradient / np.sqrt(error)).sum() / NOISE)
        return max(MOST_DAMPING, min(enough, sys.float_info.max))


class LevenbergTrainer:
    """The counterpart of `engine.Trainer`. An epoch is one step that lowers the error."""

    def __init__(self, state: State, cases: Cases, plan: Plan, validation: Cases | None = None) -> None:
        architecture = state.architecture
        self._state, self._cases, self._plan, self._validation = state, cases, plan, validation
        self._predict = predictor(architecture)
        self._rows = min(len(cases), max(16, CHUNK // (architecture.parameter_count * architecture.sizes[-1])))
        self._jacobian = Jacobian(architecture, self._rows)
        free, decays = plan.free(architecture), plan.decays(architecture)
        self._free = slice(None) if free is None else np.flatnonzero(free)
        self._decays = np.zeros(architecture.parameter_count) if decays is None else decays.astype(np.float64)
        self._leaders = plan.leaders(architecture)
        if self._leaders is not None:  # a shared weight decays once
            self._decays *= self._leaders == np.arange(len(self._leaders))
        self._roots: Array64 | None = None  # of each target's weight
        if cases.weights is not None:
            self._roots = np.sqrt(cases.weights)[:, None] * np.ones(cases.targets.shape)
        self._damping = FIRST_DAMPING
        if isinstance(state.optimizer_state, Damping):
            self._damping = min(max(state.optimizer_state.value, LEAST_DAMPING), MOST_DAMPING)
        self._overflowed = False  # the last normal equations
        self.epoch = 0
        self.losses, self.validation_losses = np.empty((2, plan.epochs))

    def advance(self, last_epoch: int, poll: Poll = carry_on) -> Outcome:
        state = self._state
        error, misses = self._measure(state.parameters, self._cases)
        if not math.isfinite(error):
            return Outcome.DIVERGED
        while not (self._plan.margin and np.abs(misses).max() < self._plan.margin):
            if self.epoch == last_epoch:
                return Outcome.OUT_OF_EPOCHS
            self.losses[self.epoch] = error
            better = self._step(error, misses, poll)
            if better is None:
                return Outcome.DIVERGED if self._overflowed else Outcome.CONVERGED
            state.parameters[:], error, misses = better
            state.optimizer_state = Damping(self._damping)
            if self._validation:
                self.validation_losses[self.epoch] = self._measure(state.parameters, self._validation)[0]
            self.epoch += 1
            state.epochs += 1
        return Outcome.SOLVED

    def _step(self, error: float, misses: Array64, poll: Poll) -> Point | None:
        return self._descend(self._normal_equations(misses, poll), error, misses, poll)

    def _descend(self, equations: NormalEquations, error: float, misses: Array64, poll: Poll) -> Point | None:
        """Solve (JᵀJ + μ I) step = ∇E, raising the damping μ until the step lowers the error."""
        start = self._state.parameters
        before = self._objective(Point(start, error, misses))
        growth = 2
        most = equations.most_damping(before)
        while self._damping <= most:
            poll()
            with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
                step, promised = self._propose(equations, misses)
                tried = self._moved(step)
                gain = before - self._objective(tried)
                if gain > NOISE * before:  # Nielsen's rule: the nearer the gain is to the promised, the less damping
                    kept = float(np.clip(gain / promised, 0, 1))
                    self._damping = max(self._damping * max(1 / 3, 1 - (2 * kept - 1) ** 3), LEAST_DAMPING)
                    return tried
            self._damping *= growth
            growth = min(2 * growth, MOST_GROWTH)
        return None

    def _propose(self, equations: NormalEquations, misses: Array64) -> tuple[Array64, float]:
        """The step at the present damping, and the gain that it promises."""
        step = np.asarray(np.linalg.solve(equations.damped(self._damping), equations.gradient), np.float64)
        return step, float(0.5 * step @ (self._damping * step + equations.gradient))

    def _moved(self, step: Array64) -> Point:
        parameters = self._state.parameters.copy()
        parameters[self._free] -= step
        if self._leaders is not None:
            parameters = parameters[self._leaders]
        return Point(parameters, *self._measure(parameters, self._cases))

    @np.errstate(all="ignore")
    def _normal_equations(self, misses: Array64, poll: Poll) -> NormalEquations:
        decays, scale = self._decays[self._free], self._scale(self._cases)
        curvature, gradient = np.diag(decays / scale), decays / scale * self._state.parameters[self._free]
        residuals = self._weighted(misses)
        for rows, J in self._jacobians(poll):
            curvature += J.T @ J
            gradient += residuals[rows].ravel() @ J
        self._overflowed = not math.isfinite(curvature.trace())
        return NormalEquations(curvature * scale, gradient * scale)

    def _jacobians(self, poll: Poll = carry_on) -> Iterator[tuple[slice, Array64]]:
        """At the cases, and weighted as they are."""
        for rows, J in self._jacobians_at(self._cases.inputs, poll):
            yield rows, J if self._roots is None else J * self._roots[rows].reshape(-1, 1)

    def _jacobians_at(self, inputs: Array, poll: Poll = carry_on) -> Iterator[tuple[slice, Array64]]:
        """The Jacobian over the free parameters, in chunks of rows so that memory stays bounded."""
        for first in range(0, len(inputs), self._rows):
            poll()
            rows = slice(first, first + self._rows)
            J = self._jacobian(self._state.parameters, inputs[rows])
            if self._leaders is not None:
                each, J = J, np.zeros_like(J)
                np.add.at(J.T, self._leaders, each.T)
            yield rows, J[:, self._free]

    def _weighted(self, misses: Array64) -> Array64:
        return misses if self._roots is None else misses * self._roots

    @np.errstate(over="ignore")
    def _measure(self, parameters: Array, cases: Cases) -> tuple[float, Array64]:
        """The error, in float64 so that the last small gains still show, and y − t."""
        misses = self._predict(parameters, cases.inputs)[0].astype(np.float64) - cases.targets
        squares = misses * misses if cases.weights is None else misses * misses * cases.weights[:, None]
        return 0.5 * float(squares.sum()) * self._scale(cases), misses

    def _scale(self, cases: Cases) -> float:
        return 1 / len(cases) if self._state.architecture.reduction == "mean" else 1

    def _objective(self, point: Point) -> float:
        """What each step must lower."""
        return point.error + self._penalty(point.parameters)

    def _penalty(self, parameters: Array) -> float:
        return 0.5 * float((self._decays * parameters) @ parameters)
