"""Two experiments of Rumelhart, Hinton and Williams (Parallel Distributed Processing, 1986, chapter 8).

The expected shares of solved nets were measured independently, with JAX.
"""

import numpy as np
import pytest

import netling as nl

T = [[1, 1, 1], [0, 1, 0], [0, 1, 0]]
C = [[1, 1, 1], [1, 0, 1], [0, 0, 0]]
# Each rotation in the middle of the image, where every patch that touches it has a unit, so moving it changes nothing.
IMAGES = np.array([np.pad(np.rot90(letter, turns), 2).ravel() for letter in (C, T) for turns in range(4)])
IS_T = np.repeat([0, 1], 4)

KERNEL = np.arange(1, 10).reshape(3, 3)
PATCHES = [np.pad(KERNEL, ((top, 4 - top), (left, 4 - left))).ravel() for top, left in np.ndindex(5, 5)]
GROUPS = np.concatenate([np.transpose(PATCHES).ravel(), [10] * 25, [11] * 25, [12]])  # 0 is outside the patch


def test_the_books_weights_solve_xor():
    net = nl.Network([2, 1, 1], skip=True)
    net.parameters = [-6.4, -6.4, 2.2, -4.2, -4.2, -9.4, 6.3]
    sums = np.array([6.3 - 9.4 * 0.90025, 2.1 - 9.4 * 0.01477, 2.1 - 9.4 * 0.01477, -2.1])  # worked by hand
    assert net.predict(nl.datasets.xor()[0])[:, 0] == pytest.approx(1 / (1 + np.exp(-sums)), abs=1e-4)


def test_xor_with_one_hidden_unit():
    options = {"init": nl.Uniform(0.3), "optimizer": nl.GradientDescent(0.5, 0.9), "epochs": 5000, "margin": 0.5}
    runs = nl.sweep([2, 1, 1], *nl.datasets.xor(), seeds=400, skip=True, **options)
    assert runs.solved.mean() == pytest.approx(0.97, abs=0.07)


@pytest.mark.parametrize(("optimizer", "share"), [(nl.Adam(0.1), 1), (nl.GradientDescent(0.1, 0.9), 1 / 3)])
def test_t_against_c(optimizer, share):
    starts = np.random.default_rng(0).uniform(-0.3, 0.3, (96, len(GROUPS))) * (GROUPS > 0)
    options = {"starts": starts, "tied": GROUPS, "fixed": GROUPS == 0, "epochs": 10_000, "margin": 0.4}
    runs = nl.sweep([49, 25, 1], IMAGES, IS_T, seeds=96, optimizer=optimizer, **options)
    assert runs.solved.mean() == pytest.approx(share, abs=0.07)
