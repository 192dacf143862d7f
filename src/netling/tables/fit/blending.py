"""Each kind of member's share of the answer, from its errors on the held-out rows."""

from collections.abc import Sequence

import numpy as np

from netling.core.architecture import Array, Array64

CAUTION = 2  # pulls the blend toward equal shares, as strongly as so many rows on which no two ensembles err alike
# A held-out row is answered by one net of a kind, and a new row by five, which leaves less for a blend to cancel.
SHARPNESS = 1.5
LEAST_SHARE = 0.08  # a kind with less of the answer is not worth its time in predictions


def blend(residuals: Sequence[Array]) -> Array64:
    """The shares, adding up to 1, of ensembles with these weighted residuals."""
    shares = least_squares_shares(residuals) ** SHARPNESS
    shares[shares < LEAST_SHARE * shares.sum()] = 0
    return np.asarray(shares / shares.sum())


def least_squares_shares(residuals: Sequence[Array]) -> Array64:
    """Those, none below 0, in which they err least together."""
    products = np.array([[np.sum(one * other, dtype=np.float64) for other in residuals] for one in residuals])
    shares = np.full(len(residuals), 1 / len(residuals))
    if not (np.isfinite(products).all() and products.trace() > 0):
        return shares
    products += np.diag(products.diagonal()) * CAUTION / _telling_rows(residuals[int(products.diagonal().argmin())])
    for _ in range(200):  # move weight from the worst ensemble that has any to the best, as far as that pays
        slopes = (products * shares).sum(axis=1)
        best, worst = slopes.argmin(), np.where(shares > 0, slopes, -np.inf).argmax()
        bend = products[best, best] + products[worst, worst] - 2 * products[best, worst]
        moved = min(shares[worst], (slopes[worst] - slopes[best]) / bend) if bend > 0 else 0
        if moved < 1e-6:
            break
        shares[[best, worst]] += moved, -moved
    return shares


def _telling_rows(residuals: Array) -> float:
    """How many rows the error rests on (Kish's count). Where nearly all rows are right, the few others are luck."""
    squares = np.sum(np.square(residuals, dtype=np.float64), axis=1) + 1e-100
    return float(squares.sum() ** 2 / np.sum(squares**2))
