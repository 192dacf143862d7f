"""The nearest matrix whose singular values are all 1, by products alone. Muon steps along it.

A gradient is mostly a few strong directions. This gives the weak ones an equal say.
"""

import math

import numpy as np

from netling.equations import Values

FAINTEST = 0.003  # the least singular value that reaches about 1, as a share of the matrix's length
ROUNDS = 6
MARGIN = 1.01  # keeps rounding from carrying a singular value past 1, where it would change sign


def _factors() -> list[tuple[float, float]]:
    """For each round, the a and b with which s ← a s − b s³ lifts the range low … 1 most (Chen and Chow, 2014)."""
    factors, low = [], FAINTEST
    for _ in range(ROUNDS):
        stretch = math.sqrt(3 / (1 + low + low * low)) / MARGIN
        a, b = 1.5 * stretch, 0.5 * stretch**3
        factors.append((a, b))
        low = a * low - b * low**3
    return factors


FACTORS = np.array(_factors(), np.float32)


def orthogonalize(X: Values) -> Values:
    """Newton and Schulz's iteration X ← X (a − b XᵀX), with the rounds gathered in Q so that X is read just twice."""
    G = X.T @ X
    squares = np.maximum(G.trace(), 1e-30)
    G = G / squares
    Q = identity = np.eye(len(G), dtype=G.dtype)
    for a, b in FACTORS:
        P = a * identity - b * G
        Q = Q @ P
        G = P @ G @ P
    return X @ Q / np.sqrt(squares)
