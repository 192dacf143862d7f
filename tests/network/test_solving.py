import numpy as np
import pytest

import netling as nl
from netling import datasets


@pytest.mark.parametrize(
    ("sizes", "data", "seeds"),
    [
        ([2, 2, 1], datasets.xor(), 100),
        ([6, 2, 1], datasets.symmetry(), 100),
        ([4, 4, 1], datasets.parity(4), 100),
        ([8, 3, 8], datasets.encoder(8), 100),
        ([2, 16, 16, 1], datasets.spirals(), 5),
    ],
)
def test_the_classic_tasks_are_solved_from_every_seed(sizes, data, seeds):
    X, y = data
    for seed in range(seeds):
        run = nl.solve(sizes, X, y, seed=seed)
        assert run.outcome == "solved"
        assert np.abs(run.network.predict(X) - y).max() < 0.4


def test_a_sine_is_fitted_precisely_and_the_winner_is_named():
    X, y = datasets.sine()
    run = nl.solve([1, 10, 1], X, y, seed=0)
    assert np.sqrt(np.mean((run.network.predict(X) - y) ** 2)) < 1e-4
    assert "LevenbergMarquardt() won" in repr(run)


@pytest.mark.parametrize(("offset", "size"), [(17000, 100), (0, 1e-6)])
def test_the_net_works_in_the_users_units(offset, size):
    x = np.linspace(-1, 1, 50)[:, None]
    X, y = np.hstack([500 + 30 * x, np.full_like(x, 7)]), offset + size * x**2
    run = nl.solve([2, 5, 1], X, y, seed=0, snapshots=5)
    assert np.abs(run.network.predict(X) - y).max() < 1e-3 * size
    assert np.array_equal(run.network.predict(X * [1, 50]), run.network.predict(X))  # the constant input has no say
    assert run.losses[0] == pytest.approx(run.network_at(0).error(X, y), rel=1e-3)
    assert np.array_equal(run.snapshots[run.epochs], run.network.parameters)


@pytest.mark.parametrize(
    ("y", "outputs", "output", "loss"),
    [
        ([0, 1, 1, 0], 1, "logistic", "cross_entropy"),
        ([-1, 1, 1, -1], 1, "tanh", "squared"),
        ([0, 1, 2, 0], 3, "softmax", "cross_entropy"),
        ([[0, 1], [1, 1], [1, 0], [0, 0]], 2, "logistic", "cross_entropy"),
        ([0, 1, 2, 3], 4, "softmax", "cross_entropy"),
        ([3, 4, 4, 3], 1, "linear", "squared"),
    ],
)
def test_output_and_loss_follow_the_targets(y, outputs, output, loss):
    run = nl.solve([2, 4, outputs], datasets.xor()[0], y, seed=0)
    assert (run.network.architecture.output, run.network.architecture.loss, run.solved) == (output, loss, True)


def test_given_options_are_kept_and_a_seed_gives_one_result():
    one, again = (
        nl.solve([2, 3, 1], *datasets.xor(), activation="relu", loss="squared", margin=0.05, seed=4) for _ in "12"
    )
    assert one.network.architecture == nl.Network([2, 3, 1], "relu").architecture
    assert np.abs(one.network.predict(datasets.xor()[0]) - datasets.xor()[1]).max() < 0.05
    assert np.array_equal(one.network.parameters, again.network.parameters)


def test_rows_of_weight_zero_do_not_choose_the_output():
    run = nl.solve([2, 3, 1], datasets.xor()[0], [0, 1, 1, 7], sample_weight=[1, 1, 1, 0], snapshots=iter([1]), seed=0)
    assert (run.network.architecture.output, 1 in run.snapshots) == ("logistic", True)


def test_an_impossible_task_is_said_to_be_unsolved():
    run = nl.solve([2, 1], *datasets.xor(), seed=0)
    assert (run.outcome, run.solved) == ("not solved", False)
    assert "hidden layer" in run.advice


def test_many_rows_are_taken_in_batches():
    X, y = datasets.circles(5000, noise=0.03)
    assert nl.solve([2, 8, 1], X, y, seed=0).solved
