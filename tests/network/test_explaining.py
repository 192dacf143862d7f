import math
import re
from types import SimpleNamespace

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


def mish(z):
    return z * np.tanh(np.log1p(np.exp(z)))


def log_cosh(y, t):
    return np.log(np.cosh(y - t))


def softmax(z):
    """Only the name is that of the built-in one."""
    return np.sin(z)


OWN_KINDS = [(mish, softmax, log_cosh), (softmax, "softmax", log_cosh), ("tanh", mish, "squared")]
OPEN = {"skip": True, "bias": False, "dropout": 0.5, "dtype": np.float64}


@pytest.mark.parametrize("options", [{}, {"skip": True}, {"bias": False}, OPEN], ids=str)
@pytest.mark.parametrize("kind", OWN_KINDS)
def test_the_printed_gradients_are_those_of_finite_differences(kind, options):
    net = nl.Network([2, 3, 2, 2], *kind, init=nl.Normal(0.8), seed=3, **options)
    x, target = [0.5, -1.25], np.array([0.25, 0.75])
    layers = [["x1", "x2"], ["h1.1", "h1.2", "h1.3"], ["h2.1", "h2.2"], ["o1", "o2"]]
    known = {
        "tanh": np.tanh,
        "softmax": lambda z: np.exp(z) / np.exp(z).sum(),
        "squared": lambda y, t: (y - t) ** 2 / 2,
    }
    hidden, output, loss = (known.get(each, each) for each in kind)

    def error(nudged=None, step=0.0):
        """`nudged` is a unit's name, or the names at the two ends of a weight."""
        read = dict(zip(layers[0], x, strict=True))
        for names, weights, biases in zip(layers[1:], net.weights, net.biases, strict=True):
            z = np.array(list(read.values())) @ weights.astype(float) + (biases if len(biases) else 0)
            z += [step * ((nudged == to) + sum(y for at, y in read.items() if nudged == (at, to))) for to in names]
            y = (output if names is layers[-1] else hidden)(z)
            read = (read if options.get("skip") else {}) | dict(zip(names, y, strict=True))
        return loss(y, target).sum()

    text = net.explain(x, target)
    weights = re.findall(r"∂E/∂w\((\S+)→(\S+)\) = .* = (\S+)", text)
    printed = {(source, unit): value for source, unit, value in weights} | dict(
        re.findall(r"(\S+)  δ = .* = (\S+)", text)
    )
    assert len(printed) == sum(matrix.size for matrix in net.weights) + 7
    for nudged, value in printed.items():
        assert float(value) == pytest.approx((error(nudged, 1e-6) - error(nudged, -1e-6)) / 2e-6, rel=6e-4, abs=1e-8)
    assert float(re.search(r"  E = .* = (\S+)", text)[1]) == pytest.approx(error(), rel=6e-4)
    assert ("without dropout" in text) == ("dropout" in options)
    assert ("∂E/∂b" in text) == ("+ b" in text) == options.get("bias", True)


def test_given_slopes_and_skip_links_worked_by_hand():
    with pytest.warns(UserWarning, match="used as given"):
        net = nl.Network(
            [1, 1, 1], lambda z: (z > 0, 0.5), "linear", lambda y, t: (abs(y - t), 3), skip=True, bias=False
        )
    net.parameters = [2, 5, -4]
    text = net.explain([1.5], [2])
    for line in (
        "y = f(3) = 1, with slope f'(z) = 0.5",
        "Layer 2, which reads x1, h1: z = Σ input × w, then",
        "o1  z = 1.5 × 5 + 1 × (-4) = 3.5",
        "o1  f(3.5, 2) = 1.5, with slope ∂E/∂y = 3",
        "o1  δ = 3 × 1 = 3",
        "∂E/∂w(x1→o1) = 1.5 × 3 = 4.5",
        "h1  δ = ((-4) × 3) × 0.5 = -6",
    ):
        assert line in text


@pytest.mark.parametrize("options", [{}, OPEN], ids=str)
@pytest.mark.parametrize("kind", KINDS + OWN_KINDS)
def test_the_arithmetic_of_every_line_is_true(kind, options):
    net = nl.Network([12, 10, 4, 3] if options else [12, 10, 3], *kind, seed=2, **options)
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


def test_it_is_a_string_that_a_notebook_shows_without_quotes():
    text = nl.Network([2, 1], seed=0).explain([1, 0], 1)
    shown = []
    text._repr_pretty_(SimpleNamespace(text=shown.append), False)
    assert isinstance(text, str)
    assert "".join(shown).splitlines()[:3] == ["Input x = (1, 0), target t = (1)", "", "Forward"]
