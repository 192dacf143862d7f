"""Muon's step, against the singular value decomposition and between the two back ends."""

import numpy as np
import pytest

from netling.core.architecture import Architecture
from netling.core.cases import Cases
from netling.core.initializers import starting_parameters
from netling.core.optimizers import Muon
from netling.core.plan import Plan
from netling.core.state import State
from netling.equations.orthogonal import orthogonalize
from netling.training.loop import train_through


@pytest.mark.parametrize("shape", [(40, 12), (7, 33), (20, 1), (300, 48)])
def test_singular_values_come_near_1_and_the_directions_stay(shape):
    random = np.random.default_rng(0)
    left, _, right = np.linalg.svd(random.normal(size=shape), full_matrices=False)
    X = (left * np.geomspace(1e-3, 3e-5, len(right)) @ right).astype(np.float32)
    found = left.T @ orthogonalize(X) @ right.T
    assert found.diagonal().min() > 0.6
    assert found.diagonal().max() < 1.02
    assert np.abs(found - np.diag(found.diagonal())).max() < 0.05


def test_a_gradient_of_zero_gives_no_step():
    assert not orthogonalize(np.zeros((5, 3), np.float32)).any()


def trained(dtype, threads=1, rows=60, **options):
    random = np.random.default_rng(1)
    X = random.normal(size=(rows, 40)).astype(dtype)
    architecture = Architecture.of([40, 19, 33, 3], "tanh", "linear", reduction="mean", dtype=dtype, **options)
    state = State(architecture, starting_parameters(architecture, None, [0])[0], 0)
    start = state.parameters.copy()
    train_through(state, Cases(X, np.sin(X[:, :3])), Plan(Muon(0.02), 3, rows // 2, weight_decay=0.1), threads)
    return state.parameters - start


@pytest.mark.parametrize("options", [{}, {"skip": True}, {"bias": False}])
def test_both_back_ends_take_the_same_steps(options):
    compiled, plain = trained(np.float32, **options), trained(np.float64, **options)
    assert np.linalg.norm(compiled - plain) < 0.05 * np.linalg.norm(plain)


def test_the_threads_change_nothing():
    assert np.array_equal(trained(np.float32, 1, rows=40_000), trained(np.float32, 2, rows=40_000))
