import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import netling as nl
from netling.playground.lesson.arithmetic import own_activation

Z = np.linspace(-3, 3, 24)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("z", Z),
        (" x·sigmoid(x) ", Z / (1 + np.exp(-Z))),
        ("−z^2 + 2^-1", 0.5 - Z**2),
        ("z² − sin(π*z)/e", Z**2 - np.sin(np.pi * Z) / np.e),
        ("max(z, 0.1*z) - relu(-z)", np.where(Z > 0, Z, 1.1 * Z)),
        ("where(z > 0, z, exp(z) - 1)", np.where(Z > 0, Z, np.expm1(Z))),
        ("(z >= 1) * sqrt(abs(z))", (Z >= 1) * np.abs(Z) ** 0.5),
        ("sigmoid(1 - z)", 1 / (1 + np.exp(Z - 1))),
        ("(z > 0) + (z > 1)", np.digitize(Z, [0, 1])),
        ("(z > 0) - (z < 0)", np.sign(Z)),
        ("exp(-(z > 0))", np.where(Z > 0, 1 / np.e, 1)),
        ("where((z > 0) * (z < 1), z, 0)", np.where((Z > 0) & (Z < 1), Z, 0)),
        ("z * max(1, 2)^-1", Z / 2),
        ("z * abs(10)^20 / 1e20", Z),
    ],
)
def test_a_formula_has_its_value_and_slope_and_python_says_the_same(text, expected):
    formula, python = own_activation(text)
    value, slope = formula(Z)
    assert np.allclose(value, expected)
    assert np.allclose(slope, (formula(Z + 1e-6)[0] - formula(Z - 1e-6)[0]) / 2e-6, atol=1e-5)
    assert np.allclose(eval(python, {"np": np, "z": Z}), expected)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("print(z)", "cannot hold"),
        ("z.real", "cannot hold"),
        ("np.tanh(z)", "cannot hold"),
        ("[z][0]", "cannot hold"),
        ("(lambda: z)()", "cannot hold"),
        ("'z' * 3", "cannot hold"),
        ("y + 1", "cannot hold"),
        ("tanh(z, out=z)", "cannot hold"),
        ("z * 1e999", "cannot hold"),
        ("0 < z < 1", "cannot hold"),
        ("where(z == 0, 1, z)", "cannot hold"),
        ("2z", "Write every"),
        ("", "not a formula"),
        ("z\0", "not a formula"),
        ("max(z)", "takes 2"),
        ("z + 9^9^9", "does not give a number"),
        ("z + 1/0", "does not give a number"),
        ("log(z)", "no value at z = 0"),
        ("sqrt(z)", "no value at z = -1"),
        ("log(z + 50)", "no value at z = -100"),
        ("abs(z)^z", "no value at z = 0"),  # as the engine works it out, by a logarithm
        ("z + (-8)^(1/3)", "does not give a number"),
        ("z+" * 60 + "z", "120 characters"),
    ],
)
def test_anything_but_arithmetic_is_refused(text, words):
    with pytest.raises(nl.NetlingError, match=words):
        own_activation(text)


PARTS = ["z", "2", "0", "0.5", "+", "-", "*", "/", "^", "(", ")", ",", ">", "exp(", "max(", "where(", "relu(", "pi"]


@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=9).map(" ".join))
def test_any_text_is_a_formula_or_is_refused_in_words(text):
    try:
        formula = own_activation(text).formula
    except nl.NetlingError as refusal:
        message = str(refusal)
    else:
        message = "."
        assert np.isfinite(formula(np.array([0.0, 1.0]))[0]).all()
    assert message.endswith(".")
