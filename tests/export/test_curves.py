"""Cubic pieces in integers, tried at every point."""

import numpy as np
import pytest

from netling.export.integer.curves import CurveFitter, TooManyPiecesError, along_curve, bounds

X = np.arange(-(2**17), 2**17)


def fitted(function, tolerance):
    return CurveFitter(function, lambda x, y: np.full(len(x), tolerance), np.append(X[::64], X[-1])).fit()


@pytest.mark.parametrize("seed", range(4))
def test_bends_kinks_and_jumps_are_followed_within_their_bounds(seed):
    kink, jump, bend = np.random.default_rng(seed).integers(-(10**5), 10**5, 3)

    def function(x):
        return 1e7 * np.tanh((x - bend) / 9000) + 50 * np.abs(x - kink) + 4e6 * (x > jump)

    pieces = fitted(function, 3000)
    y = along_curve(pieces, X[:, None], np.array([[0]]), np.array([[len(pieces)]]))[:, 0]
    assert np.abs(y - function(X)).max() < 1.2 * 3000  # the fit itself looks only at some points
    assert jump + 1 in pieces["start"]
    assert len(pieces) < 25
    assert bounds(pieces, X[-1]) == (y.min(), y.max())


def test_a_function_that_turns_too_often_is_given_up(monkeypatch):
    monkeypatch.setattr("netling.export.integer.curves.MOST_PIECES", 10)
    with pytest.raises(TooManyPiecesError):
        fitted(lambda x: 1e6 * np.sin(x / 100), 100)
