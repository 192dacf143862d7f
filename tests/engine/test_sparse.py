"""Skipping the zeros among the inputs, against the NumPy back end."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import netling as nl
from netling.engine.compiled import training


def step(X, y, units, dtype, batch_size, threads=1, **options):
    net = nl.Network([X.shape[1], units, 3], "tanh", "linear", reduction="mean", dtype=dtype, seed=0, **options)
    start = net.parameters.copy()
    net.train(X, y, nl.GradientDescent(0.1), epochs=2, batch_size=batch_size, threads=threads)
    return net.parameters - start


def mostly_zeros(rows, inputs, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, inputs)) * (random.random((rows, inputs)) < 0.15)
    X[:, 3] = X[5] = 0
    return X, random.normal(size=(rows, 3))


@settings(max_examples=25)
@given(
    inputs=st.integers(64, 200),
    units=st.integers(32, 300),
    batch_size=st.integers(16, 150),
    options=st.sampled_from([{}, {"bias": False}, {"skip": True}]),
)
def test_the_steps_are_those_of_the_dense_products(inputs, units, batch_size, options):
    X, y = mostly_zeros(150, inputs)
    compiled, plain = (step(X, y, units, dtype, batch_size, **options) for dtype in (np.float32, np.float64))
    np.testing.assert_allclose(compiled, plain, atol=1e-5)


@pytest.mark.parametrize(("offset", "skips"), [(0, True), (1, False)])
def test_only_sparse_inputs_are_taken_so_and_the_threads_change_nothing(offset, skips, monkeypatch):
    made, new_workspace = [], training.new_workspace
    monkeypatch.setattr(training, "new_workspace", lambda *a, **k: made.append(k["sparse"]) or new_workspace(*a, **k))
    X, y = mostly_zeros(3000, 100)
    assert np.array_equal(*(step(X + offset, y, 70, np.float32, 600, threads) for threads in (1, 2)))
    assert made[0] is skips
