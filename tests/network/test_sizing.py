import numpy as np
import pytest

import netling as nl
from netling import datasets
from netling.training import smoothing


@pytest.mark.parametrize(
    ("sizes", "data", "fewest"),
    [
        ([2, None, 1], datasets.xor(), (2, 2, 1)),
        ([6, None, 1], datasets.symmetry(), (6, 2, 1)),
        ([2, None, 1], (datasets.xor()[0], [[0], [0], [0], [1]]), (2, 1)),
        ([2, None, None, 1], datasets.xor(), (2, 1, 2, 1)),  # the sum of the bits, then a band of it
        ([2, 3, None, 1], datasets.xor(), (2, 3, 1)),
    ],
)
def test_none_becomes_the_fewest_units_that_solve_the_task(sizes, data, fewest):
    run = nl.solve(sizes, *data, seed=0)
    assert (run.network.sizes, run.solved) == (fewest, True)
    assert np.abs(run.network.predict(data[0]) - data[1]).max() < 0.4
    assert run.choice.startswith("-".join(map(str, fewest)))


@pytest.mark.parametrize("noise", [0, 0.02])
def test_amounts_get_as_many_units_as_made_them(noise):
    x = np.linspace(-3, 3, 120)
    y = np.tanh(3 * x - 4) - np.tanh(2 * x + 3) + noise * np.random.default_rng(0).normal(size=len(x))
    assert nl.solve([1, None, 1], x, y, activation="tanh", seed=0).network.sizes == (1, 2, 1)


def test_only_hidden_layers_are_open():
    with pytest.raises(nl.NetlingError, match="hidden layer"):
        nl.solve([None, 2, 1], *datasets.xor())


def test_the_error_to_state_is_estimated_for_the_chosen_width_alone(monkeypatch):
    widths, estimate = [], smoothing.expected_errors

    def noted(chosen, *others):
        widths.append(chosen.state.architecture.sizes)
        return estimate(chosen, *others)

    monkeypatch.setattr(smoothing, "expected_errors", noted)
    x, noise = np.random.default_rng(0).uniform(-1, 1, (2, 40))
    run = nl.solve([1, None, 1], x, np.tanh(3 * x) + 0.05 * noise, seed=0)
    assert widths == [run.network.sizes]


def test_a_width_that_solves_a_grid_at_once_is_compared_with_a_wider_one(monkeypatch):
    compared, estimate = [], smoothing.expected_errors

    def noted(*arguments):
        compared.append([state.architecture.sizes for state in arguments[-1]])
        return estimate(*arguments)

    monkeypatch.setattr(smoothing, "expected_errors", noted)
    X = np.reshape(np.meshgrid(*[np.linspace(-1, 1, 4)] * 2), (2, -1)).T
    run = nl.solve([2, None, 1], X, np.tanh(X[:, 0] - 2 * X[:, 1]), activation="tanh", seed=0)
    assert (run.network.sizes, run.solved, compared[-1]) == ((2, 1, 1), True, [(2, 2, 1)])


@pytest.mark.parametrize(
    ("y", "margin"), [(np.arange(20) % 2, None), (np.arange(20) % 3, None), (np.arange(20) % 3, 0.1)]
)
def test_a_search_that_its_time_limit_ends_at_the_plane_asks_for_more_time(y, margin):
    x = np.random.default_rng(0).random(20)
    run = nl.solve([1, None, 1], x, y, margin=margin, time_limit=1e-6, seed=0)
    assert run.network.sizes == (1, 1)
    assert run.advice.endswith("The time limit ended the search for a width. Try a longer time_limit.")
    assert nl.solve([1, 1], x, y, margin=margin, time_limit=1e-6, seed=0).advice.endswith("a plane. Add one.")


def test_a_search_that_finds_the_plane_best_asks_for_no_hidden_layer():
    x, noise = np.random.default_rng(0).normal(size=(2, 60))
    run = nl.solve([1, None, 1], x, x + 0.3 * noise, seed=0)
    assert run.network.sizes == (1, 1)
    assert run.advice.endswith("that may be noise.")
