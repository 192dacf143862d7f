import functools
import json
import math
from dataclasses import asdict

import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from open_nets import slopes

import netling as nl
from netling.core.formula import Formula, activation_formula

UNARY = [np.tanh, np.sin, np.cos, np.abs, np.negative, np.square, np.sign, np.floor, lambda x: x**3]
UNARY += [lambda x: np.exp(np.clip(x, -3, 3)), lambda x: np.log(1.5 + np.sin(x)), lambda x: np.log1p(x * x)]
UNARY += [np.ceil, lambda x: np.tan(np.tanh(x)), lambda x: np.log2(2 + x * x) + np.log10(3 + np.sin(x))]
UNARY += [lambda x: np.sqrt(1 + x * x), lambda x: (2 + np.cos(x)) ** -1.5, lambda x: 2.0 ** np.tanh(x)]
UNARY += [lambda x: x * (x > 0.1), lambda x: ((x > 0.1) & ~(x >= 0.9) | (x < -2.1)).astype(int) * x]
BINARY = [np.add, np.subtract, np.multiply, np.minimum, np.maximum, np.logaddexp, lambda a, b: a / (2 + b * b)]
BINARY += [lambda a, b: np.where(a < 0.123, a, b)]

functions = st.recursive(
    st.sampled_from([lambda z: z, lambda z: 0.7 * z + 0.31, lambda z: 0.43]),
    lambda inner: (
        st.builds(lambda f, a: lambda z: f(a(z) + 0 * z), st.sampled_from(UNARY), inner)
        | st.builds(lambda f, a, b: lambda z: f(a(z), b(z)), st.sampled_from(BINARY), inner, inner)
    ),
    max_leaves=5,
)


def unit(function, dtype=np.float32):
    net = nl.Network([1, 1], output=function, bias=False, dtype=dtype)
    net.parameters = [1]
    return net


@given(functions)
def test_any_function_gives_numpys_values_and_the_slopes_of_finite_differences(function):
    z = np.random.default_rng(0).uniform(-2.5, 2.5, (50, 1)).astype(np.float32).astype(float)
    values, expected = function(z) + 0 * z, slopes(lambda moved: function(moved) + 0 * z, z)
    for dtype, tolerance in ((np.float32, 3e-4), (np.float64, 1e-6)):
        net = unit(function, dtype)
        np.testing.assert_allclose(net.predict(z), values, rtol=tolerance, atol=tolerance)
        np.testing.assert_allclose(net.jacobian(z), expected, rtol=tolerance, atol=10 * tolerance)


@pytest.mark.parametrize("function", [np.sin, np.cos])
def test_waves_are_precise_over_many_turns(function):
    z = np.linspace(-3000, 3000, 100_001, dtype=np.float32)
    np.testing.assert_allclose(unit(function).predict(z)[:, 0], function(z.astype(float)), atol=1e-6)


@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (lambda z: np.log1p(np.exp(z)), [0, math.log(2), 500], [0, 0.5, 1]),
        (lambda z: np.log(np.exp(z) + 1), [0, math.log(2), 500], [0, 0.5, 1]),
        (lambda z: 1 / (1 + np.exp(-z)), [0, 0.5, 1], [0, 0.25, 0]),
        (lambda z: z / (1 + np.exp(-z)), [0, 0, 500], [0, 0.5, 1]),
        (lambda z: np.maximum(0, z), [0, 0, 500], [0, 0.5, 1]),
        (lambda z: np.maximum(z, 0) + np.log1p(np.exp(-abs(z))), [0, math.log(2), 500], [0, 0.5, 1]),
        (lambda z: scipy.special.expit(z), [0, 0.5, 1], [0, 0.25, 0]),
        (lambda z: (z, np.ones(z.shape)), [-500, 0, 500], [1, 1, 1]),
        (lambda z: (z > -1) + (z > 1), [0, 1, 1], [0, 0, 0]),
        (lambda z: np.logaddexp(0, z), [0, math.log(2), 500], [0, 0.5, 1]),
        (lambda z: z + 1 / (1 + np.exp(-z)), [-500, 0.5, 501], [1, 1.25, 1]),
        (lambda z: z + np.maximum(z - 400, 0) ** 1.5, [-500, 0, 1500], [1, 1, 16]),
        (lambda z: (z + 1) * (1 + np.sqrt(np.maximum(z - 400, 0))), [-499, 1, 5511], [1, 1, 36.05]),
        (lambda z: np.sign(z) ** 101, [-1, 0, 1], [0, 0, 0]),
        (lambda z: np.sqrt(z * z), [500, 0, 500], [-1, 0, 1]),
        (lambda z: np.where(z > 0, np.log(z), 0), [0, 0, math.log(500)], [0, 0, 1 / 500]),
        (lambda z: np.maximum(np.log(np.abs(z)), -9), [math.log(500), -9, math.log(500)], [-1 / 500, 0, 1 / 500]),
    ],
)
def test_the_usual_spellings_hold_at_0_and_far_out(function, values, expected):
    net = unit(function)
    assert net.predict([-500, 0, 500]).ravel() == pytest.approx(values, rel=1e-5)
    assert net.jacobian([-500, 0, 500]).ravel() == pytest.approx(expected, rel=1e-5)


def test_logaddexp_keeps_its_small_values():
    z = np.array([-30.0, -20, -10])
    assert unit(lambda z: np.logaddexp(0, z)).predict(z).ravel() == pytest.approx(np.logaddexp(0, z), rel=1e-5, abs=0)


def test_a_logarithm_below_0_is_not_a_number():
    with pytest.raises(nl.NetlingError, match=r"row 1.*undefined"):
        unit(np.log).predict([1, -1])


def test_a_given_slope_is_used_as_it_is_so_that_a_step_unit_learns():
    with pytest.warns(UserWarning, match="gives the slope 1, where the true one is 0") as caught:
        net = nl.Network([2, 1], output=lambda z: (np.heaviside(z, 0), 1), seed=0)
    assert caught[0].filename == __file__
    assert net.train(nl.datasets.xor()[0], [0, 0, 0, 1], nl.GradientDescent(0.1), margin=0.5).solved
    with pytest.warns(UserWarning, match="true one"):
        nl.Network([2, 1], loss=lambda y, t: ((y - t) ** 2, y - t))


def test_an_edited_function_or_constant_never_runs_the_old_one():
    names = {"np": np, "gain": 2}
    exec("def f(z): return gain * z", names)
    first = unit(names["f"])
    names["gain"] = 3
    second = unit(names["f"])
    exec("def f(z): return gain * z + 1", names)
    assert [net.predict([1]).item() for net in (first, second, unit(names["f"]))] == [2, 3, 4]


def test_any_callable_serves():
    class Scaled:
        def __call__(self, z):
            return 2 * z

    assert unit(Scaled()).predict([1]).item() == unit(functools.partial(np.multiply, 2)).predict([1]).item() == 2


def branching(z):
    if z > 0:
        return z
    return 0


def masking(z):
    y = z.copy()
    y[z < 0] = 0
    return y


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (branching, r"line \d+ of test_formula.py, `if z > 0:`: it uses a branch.*logaddexp.*np.where"),
        (masking, r"`y\[z < 0\] = 0`: it uses an assignment"),
        (lambda z: math.exp(z), "math module"),
        (lambda z: np.arccosh(z), "uses np.arccosh"),
        (lambda z: z - np.mean(z), "uses np.mean"),
        (lambda z: z - z.mean(), r"uses \.mean"),
        (lambda z: scipy.special.erf(z), "uses erf"),
        (lambda z: z * np.ones(3), "each number by itself"),
        (lambda z: z + np.random.default_rng().normal(), "random numbers"),
        (lambda z: z.astype(int), "np.floor"),
        (lambda z: np.where(z > 0, z, np.nan), "constants is NaN"),
        (lambda z: sum(np.sin(k * z) for k in range(1, 60)), "100 times, slopes included; found 118"),
        (lambda z: None, "must return its value"),
        (lambda y, t: y, r"as f\(z\).*missing 1 required"),
    ],
)
def test_what_cannot_be_compiled_is_named(function, message):
    with pytest.raises(nl.NetlingError, match=message):
        unit(function)


def test_a_formula_serves_only_in_the_role_that_it_was_recorded_for():
    shape = nl.Network([1, 1], output=np.sin, loss=lambda y, t: abs(y - t)).architecture
    assert nl.Network([1, 1], output=shape.output, loss=shape.loss).architecture == shape
    for misuse in (
        lambda: unit(shape.loss),
        lambda: nl.Network([1, 1], loss=shape.output),
        lambda: nl.Rule(shape.loss),
    ):
        with pytest.raises(nl.NetlingError, match="not recorded as"):
            misuse()


def test_the_formulas_of_a_net_are_limited_together_and_equal_ones_count_once():
    costly = [Formula(f"f{number}", 1, (("tanh", 0),) * 100, (1, 1)) for number in range(11)]
    assert len(nl.Network([1] * 13, costly[0]).weights) == 12
    with pytest.raises(nl.NetlingError, match="found 1,100"):
        nl.Network([1] * 13, costly)


def test_a_rule_must_return_three_values():
    with pytest.raises(nl.NetlingError, match="the new w, m and v"):
        nl.Rule(lambda w, g, m, v, decay, step: w - g)


@pytest.mark.parametrize(
    "change",
    [
        {"lines": [["system", 0]]},
        {"lines": [["load", 0]]},
        {"lines": [["add", 0]]},
        {"lines": [["add", 0, 1]]},
        {"lines": [["add", 0, -1]]},
        {"lines": [["add", 0, True]]},
        {"lines": [["constant", "1"]]},
        {"lines": [["where", 0, 0, 0]]},
        {"lines": [["less", 0, 0]]},
        {"lines": [["negative", 0]] * 5000},
        {"lines": [["log1p", 0]] * 101},
        {"results": [0, 2]},
        {"results": [0]},
        {"inputs": 2},
        {"name": "*/ x"},
    ],
)
def test_a_stored_formula_is_checked(change):
    stored = {"name": "f", "inputs": 1, "lines": [["negative", 0]], "results": [0, 1]}
    assert Formula.from_json(stored, 1, 2)(3) == (3, -3)
    with pytest.raises(nl.NetlingError, match="formula"):
        Formula.from_json(stored | change, 1, 2)


@given(functions)
def test_a_formula_survives_json(function):
    formula = activation_formula(function)
    assert Formula.from_json(json.loads(json.dumps(asdict(formula))), 1, 2) == formula
