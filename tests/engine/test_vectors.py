"""Everything that an equation may use gives, compiled for vectors, what NumPy gives."""

import numba
import numpy as np

from netling.engine.kernels import binding  # noqa: F401
from netling.engine.simd.pointers import aligned_zeros, vectors
from netling.engine.simd.primitives import BARE, inline


@inline
def formulas(z):
    return (
        np.exp(z),
        np.tanh(z),
        np.log(abs(z)),
        np.log1p(np.abs(z)),
        np.sqrt(z**2) + z**-1 * z**3,
        np.sign(z),
        np.where(z >= 1, 1, np.where(z <= -1, 2, 3)),
        np.minimum(np.maximum(z, -2), 2),
    )


def test_vector_formulas_match_numpy_and_let_nan_through():
    def kernel(z, out, count):
        for at in range(count):
            for which, value in enumerate(formulas(z[at])):
                out[which * count + at] = value

    run = numba.njit(**BARE)(kernel).compile(numba.void(vectors, vectors, numba.intp))
    z, out = aligned_zeros(200), aligned_zeros(8, 200)
    z.flat = np.geomspace(1e-12, 80, z.size) * (-1) ** np.arange(z.size)
    z.flat[:5] = np.nan, 1, -1, 500, -500
    run(z, out, 200)
    with np.errstate(over="ignore"):
        for found, expected in zip(out, formulas(z.astype(float)), strict=True):
            np.testing.assert_allclose(found, expected.astype(np.float32), rtol=5e-6)


def test_tanh_is_odd_and_ends_at_exactly_1():
    def kernel(z, count):
        for at in range(count):
            z[at] = np.tanh(z[at])

    run = numba.njit(**BARE)(kernel).compile(numba.void(vectors, numba.intp))
    x = aligned_zeros(2, 20_000)
    x[0].flat = np.linspace(0, 12, x[0].size)
    x[0].flat[-4:] = 1e10, 1e20, 3e38, np.inf
    x[1] = -x[0]
    y = x.copy()
    run(y, 40_000)
    np.testing.assert_allclose(y, np.tanh(x.astype(float)), rtol=6e-7)
    assert y[1].tobytes() == (-y[0]).tobytes()  # which tells −0 from 0
    assert y.max() == 1
    assert (y[0][x[0] > 9] == 1).all()
