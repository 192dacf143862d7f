"""The matrix product and the transposition, for any shape, against NumPy."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from netling.engine.kernels.products import multiply
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import aligned_zeros, whole_vectors
from netling.engine.simd.tiles import Product, Strided
from netling.engine.simd.transposing import Chosen, transpose


@settings(max_examples=200)
@given(
    rows=st.integers(1, 20),
    depth=st.integers(1, 45) | st.integers(150, 400),
    numbers=st.integers(1, 400) | st.integers(1, 25).map(lambda vectors: vectors * LANES),
    adding=st.booleans(),
)
def test_a_product_is_numpys_and_writes_nothing_beside_it(rows, depth, numbers, adding):
    random, row = np.random.default_rng(0), numbers + LANES
    a, b, out = (random.normal(size=shape).astype(np.float32) for shape in ((rows, depth), (depth, row), (rows, row)))
    expected = out.astype(float)
    expected[:, :numbers] = adding * out[:, :numbers] + a.astype(float) @ b[:, :numbers]
    product = Product(rows, depth, numbers, False, adding)
    multiply(Strided(out, row, LANES), Strided(a, depth, 1), Strided(b, row, LANES), product)
    np.testing.assert_allclose(out, expected, atol=2e-4)


@settings(max_examples=200)
@given(rows=st.integers(1, 70), columns=st.integers(1, 9) | st.integers(1, 200), spare=st.integers(0, 3))
def test_picked_rows_become_lanes_and_the_last_fills_the_rest(rows, columns, spare):
    random, vectors = np.random.default_rng(0), whole_vectors(rows)
    table, picks = random.normal(size=(50, columns + spare)).astype(np.float32), random.integers(50, size=rows)
    out = aligned_zeros(columns + 1, vectors)
    transpose(Chosen(table, columns + spare, picks, rows), columns, out, vectors)
    filled = np.pad(picks, (0, vectors * LANES - rows), "edge")
    assert np.array_equal(out[:columns].reshape(columns, -1), table[filled, :columns].T)
    assert not out[columns].any()
