import numpy as np
import pytest
import reference

import netling as nl
from netling.equations.random import random_bits


@pytest.mark.parametrize(("output", "loss"), reference.ENDS)
@pytest.mark.parametrize("activation", reference.HIDDEN)
def test_the_page_on_numpy_and_compiled_both_match_finite_differences(activation, output, loss):
    net = nl.Network([3, 11, 2, 3], activation, output, loss, seed=1)
    X, t = reference.cases_for(net, 19)
    expected = reference.gradient(net, X, t)
    assert np.abs(expected).max() > 0.01

    page = nl.Network(net.sizes, activation, output, loss, dtype=np.float64, seed=1)
    for error, gradient in (page.gradient(X, t), net.gradient(X, t)):
        assert error == pytest.approx(reference.error(net, X, t), rel=1e-5)
        np.testing.assert_allclose(gradient, expected, atol=1e-5 * np.abs(expected).max() + 1e-6)


def test_random_bits_are_splitmix64():
    def splitmix(state):
        while True:
            state = (state + 0x9E3779B97F4A7C15) % 2**64
            mixed = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
            mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB % 2**64
            yield mixed ^ mixed >> 31

    bits = random_bits(np.uint64(0), np.arange(5, dtype=np.uint64)).tolist()
    assert bits == [number for number, _ in zip(splitmix(0), range(5), strict=False)]
    assert bits[0] == 0xE220A8397B1DCDAF
