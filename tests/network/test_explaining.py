import math
import re

import numpy as np
import pytest

import netling as nl
from netling.network.explaining import trace

KINDS = [
    ("logistic", "logistic", "squared"),
    ("tanh", "linear", "squared"),
    ("relu", "softmax", "cross_entropy"),
    ("silu", "softmax", "squared"),
    ("leaky_relu", "logistic", "cross_entropy"),
]


def test_a_pass_worked_by_hand():
    net = nl.Network([1, 1, 1], "relu", "linear", seed=0)
    net.parameters = [2, 1, -3, 4]
    text = net.explain([1.5], [2])
    for line in (
        "z = 1.5 × 2 + 1 = 4",
        "z = 4 × (-3) + 4 = -8",
        "½ (-8 − 2)² = 50",
        "δ = (-8 − 2) × 1 = -10",
        "∂E/∂w(h1→o1) = 4 × (-10) = -40",
        "δ = ((-3) × (-10)) × 1 = 30",
        "∂E/∂w(x1→h1) = 1.5 × 30 = 45",
    ):
        assert line in text


@pytest.mark.parametrize("kind", KINDS)
def test_the_numbers_are_the_engines(kind):
    net, x, target = nl.Network([3, 4, 2, 3], *kind, seed=1), [0.5, -1, 2], [0, 1, 0]
    found = trace(net.architecture, net.parameters, x, target)
    error, gradient = net.gradient(x, target)
    assert found.error == pytest.approx(error, rel=1e-5)
    traced = np.concatenate([part.ravel() for layer in found.layers for part in (layer.gradient, layer.deltas)])
    np.testing.assert_allclose(traced, gradient, atol=1e-6)
    np.testing.assert_allclose(found.layers[-1].outputs, net.predict(x)[0], atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_the_arithmetic_of_every_line_is_true(kind):
    net = nl.Network([12, 10, 3], *kind, seed=2)
    checked = 0
    for line in net.explain(np.linspace(-1, 1, 12), [0, 0, 1]).splitlines():
        *_, sum_, result = ["", *re.sub(r" \[.*?\]", "", line).split(" = ")]
        python = sum_.translate(str.maketrans({"×": "*", "−": "-", "²": "**2", "½": "0.5*"}))
        python = re.sub(r"log ([\d.e-]+)", r"log(\1)", python)
        if re.fullmatch(r"([\d\s.e*+()-]|log)+", python):
            assert eval(python, {"log": math.log}) == pytest.approx(float(result), rel=2e-3, abs=2e-3), line
            checked += 1
    assert checked > 100


def test_a_large_or_saturated_net_is_explained_briefly():
    net = nl.Network([784, 16, 16, 10], output="softmax", init=nl.Normal(100), seed=0)
    text = net.explain(np.ones(784), 3)
    assert len(text.splitlines()) < 350
    assert "776 more" in text
    assert "nan" not in text


def test_one_case_at_a_time():
    with pytest.raises(nl.NetlingError, match="One case"):
        nl.Network([2, 1], seed=0).explain(*nl.datasets.xor())
