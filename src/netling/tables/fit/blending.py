"""How much say each ensemble gets."""

import numpy as np

from netling.core.architecture import Array, Array64

LEAST_SHARE = 0.03  # an ensemble with less of a say is not worth its time in every prediction
CAUTION = 5  # pulls toward equal shares, as strongly as so many rows on which no two ensembles err alike


def blend(misses: list[Array]) -> Array64:
    """The shares, adding up to 1, in which ensembles with these held-out misses err least together."""
    products = np.array([[np.sum(one * other, dtype=np.float64) for other in misses] for one in misses])
    shares = np.full(len(misses), 1 / len(misses))
    if not (np.isfinite(products).all() and products.trace() > 0):
        return shares
    products += np.diag(products.diagonal()) * CAUTION / len(misses[0])
    for _ in range(200):  # move weight from the worst ensemble that has any to the best, as far as that pays
        slopes = (products * shares).sum(axis=1)
        best, worst = slopes.argmin(), np.where(shares > 0, slopes, -np.inf).argmax()
        bend = products[best, best] + products[worst, worst] - 2 * products[best, worst]
        if bend <= 0:
            break
        moved = min(shares[worst], (slopes[worst] - slopes[best]) / bend)
        shares[[best, worst]] += moved, -moved
    shares[shares < LEAST_SHARE] = 0
    return np.asarray(shares / shares.sum())
