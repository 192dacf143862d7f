"""Nets with users' functions, skip links, no biases, dropout and float64."""

import warnings

import numpy as np
import pytest
from own_activations import FUNCTIONS

import netling as nl
from netling.core.formula import activation_formula
from netling.core.program import ELEMENTWISE
from netling.export import export, to_bytes


def long_chain(z):
    for _ in range(100):
        z = -np.tanh(-z)
    return z


BUILT_IN = ["relu", "silu", "sigmoid"]
X = np.random.default_rng(0).normal(size=(60, 3)).astype(np.float32)


def reference(net, functions):
    """In float64, from the functions themselves."""
    known = {"relu": lambda z: z * (z > 0), "silu": lambda z: z / (1 + np.exp(-z))}
    known["sigmoid"] = lambda z: 1 / (1 + np.exp(-z))
    read = X.astype(float)
    for function, weights, biases in zip(functions, net.weights, net.biases, strict=True):
        z = read @ weights + (biases if len(biases) else 0)
        with np.errstate(all="ignore"):
            y = known.get(function, function)(z) + np.zeros_like(z)
        read = np.hstack([read, y]) if net.architecture.skip else y
    return y


def test_the_functions_here_hold_every_operation():
    held = {line[0] for function in FUNCTIONS for line in activation_formula(function).lines}
    assert held == {*ELEMENTWISE, "where", "constant"}


def test_every_function_in_one_net(agrees):
    net = nl.Network([3, *[2] * len(FUNCTIONS), 3], FUNCTIONS, "relu", skip=True, init=nl.Normal(0.5), seed=0)
    agrees(net, X, reference(net, [*FUNCTIONS, "relu"]))


@pytest.mark.parametrize("seed", range(len(FUNCTIONS)))
def test_random_nets(agrees, seed):
    random, choices = np.random.default_rng(seed), FUNCTIONS + BUILT_IN
    hidden = [choices[place] for place in random.integers(len(choices), size=random.integers(4))]
    sizes = [3, *random.integers(1, 6, len(hidden) + 1)]
    skip, bias, double = (random.random(3) < 0.5).tolist()
    options = {"skip": skip, "bias": bias, "dropout": 0.3, "dtype": np.float64 if double else np.float32}
    net = nl.Network(sizes, hidden, FUNCTIONS[seed], init=nl.Normal(0.7), seed=seed, **options)
    agrees(net, X, reference(net, [*hidden, FUNCTIONS[seed]]))


@pytest.mark.parametrize("function", [long_chain, lambda z: 1e6 * np.log1p(1e-6 * z)], ids=["long", "small"])
def test_hard_functions(agrees, function):
    net = nl.Network([3, 2], output=function, seed=0)
    agrees(net, X, reference(net, [function]))


@pytest.mark.parametrize("name", ["net.h", "net.onnx"])
def test_a_trained_net_is_saved_loaded_and_checked(tmp_path, name):
    net = nl.Network([3, 4, 1], FUNCTIONS[2], "relu", lambda y, t: abs(y - t), skip=True, dropout=0.1, seed=0)
    net.train(X, X[:, 0] ** 2, nl.Adam(0.03), epochs=50, tied=np.arange(net.parameters.size) // 2)
    net.save(tmp_path / "net.netling")
    assert export(nl.load(tmp_path / "net.netling"), tmp_path / name, check=X).check.share < 1e-5


def test_no_flash_is_spent_on_biases_that_are_not_there(tmp_path):
    net = nl.Network([3, 5, 4, 2], skip=True, bias=False, seed=0)
    assert export(net, tmp_path / "net.h").sizes.tables == 4 * (3 * 5 + 8 * 4 + 12 * 2)
    assert b"biases" not in to_bytes(net, "onnx", "net")


@pytest.mark.parametrize("function", [FUNCTIONS[2], FUNCTIONS[3], FUNCTIONS[5]], ids=["log1p", "sin", "log"])
def test_stated_sizes_are_close_to_the_linkers(linked_sizes, tmp_path, function):
    net = nl.Network([3, 4, 4, 1], function, "linear", skip=True, bias=False, seed=0)
    stated = export(net, tmp_path / "mix.h").sizes
    flash, stack = linked_sizes(tmp_path / "mix.h")
    assert stated.flash == pytest.approx(flash, rel=0.1)
    assert stack <= stated.stack


def test_a_float64_net_that_float32_cannot_hold_is_refused(tmp_path):
    net = nl.Network([1, 1], dtype=np.float64, seed=0)
    net.parameters = [1, -1e8]  # it tells 99,999,999 from 100,000,001
    with pytest.raises(nl.NetlingError, match=r"would differ from predict by 0\.\d+ of .* float64"):
        export(net, tmp_path / "net.onnx")
    with pytest.raises(nl.NetlingError, match="above the tolerance"):
        export(net, tmp_path / "net.onnx", check=[[1e8 + 1]])
    assert not list(tmp_path.iterdir())
    assert export(net, tmp_path / "net.onnx", check=[[0], [2e8]]).check.share < 1e-6  # real rows decide
    net.parameters = [1e300, 0]
    with pytest.raises(nl.NetlingError, match="fit float32"):
        export(net, tmp_path / "net.h")


def test_a_float64_net_is_tried_only_where_it_has_answers():
    net = nl.Network([3, 1], output=np.log1p, dtype=np.float64, seed=0)
    with warnings.catch_warnings(action="error"):
        assert b"log1pf(" in to_bytes(net, "c", "net")
