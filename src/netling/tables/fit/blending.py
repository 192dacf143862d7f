"""Shares of the answer, from the errors on held-out rows: each kind of member's, and that which the mean keeps."""

from collections.abc import Sequence

import numpy as np

from netling.core.architecture import Array, Array64
from netling.tables.fit.training_set import TrainingSet

CAUTION = 2  # pulls the blend toward equal shares, as strongly as so many rows on which no two ensembles err alike
# A held-out row is answered by one net of a kind, and a new row by five, which leaves less for a blend to cancel.
SHARPNESS = 1.5
LEAST_SHARE = 0.08  # a kind with less of the answer is not worth its time in predictions
LUCK = 4.0  # the log-likelihood that choosing members, epochs and shares can gain on the held-out rows of mere noise
LEAST_TRUST = 0.02
FULL_SAY = 100  # held-out rows that settle the trust alone, however many others there are
FEW_ROWS = 9  # up to so many, the class shares keep half of the answer, as nothing shows how sure a model may be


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


def trust_in(data: TrainingSet, misses: Array) -> Array64:
    """A blend's part of the answer, for each amount or all classes."""
    trust = np.ones(1)
    if len(misses):
        # That a handful of held-out rows prove nothing is no reason to doubt what many others have taught.
        say = min(len(misses) / min(data.rows, FULL_SAY), 1)
        trust = 1 - say + say * np.maximum(_chance_of_skill(data, misses), LEAST_TRUST)
    if classes := len(data.targets.classes):
        # With one row of each class none is held out, and many classes then show no more than two would.
        rows = data.rows if len(misses) else 2 * data.rows / classes
        trust = trust * (1 - 0.5 * min(FEW_ROWS / rows, 1) ** 1.5)
    return trust


def _chance_of_skill(data: TrainingSet, misses: Array) -> Array64:
    """That a model with these held-out misses knows more than the mean."""
    weights = None if data.weights is None else data.weights[: data.rows]
    mean = np.average(data.net_targets[: data.rows], axis=0, weights=weights)
    axis = None if data.targets.classes else 0

    def squares(misses: Array) -> Array64:
        return np.atleast_1d(np.sum(data.weighted(misses) ** 2, axis, dtype=np.float64) + 1e-30)

    log_odds = len(misses) / 2 * np.log(squares(mean - data.net_targets[data.held_out]) / squares(misses)) - LUCK
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))
