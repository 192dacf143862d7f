import itertools
import time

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


def formula(X):
    a, b, c, d, e = X.T
    return np.column_stack([1000 * a * b / (1 + c) + 50 * d, 1e-3 * np.sin(2 * a + b), np.sqrt(1 + c * c + d) + e * a])


def points(rows, seed=0):
    return np.random.default_rng(seed).uniform(size=(rows, 5))


def true_error(run, function, X):
    return np.sqrt(np.mean((run.network.predict(X) - function(X)) ** 2, axis=0))


def assert_near_the_truth(run, true):
    assert (run.expected_error / 3 < true).all()
    assert (true < 3 * run.expected_error).all()


def test_few_points_of_a_formula_give_a_smooth_fit_and_its_error():
    X, new = points(64), points(1000, seed=1)
    run = nl.solve([5, 30, 3], X, formula(X), seed=0, snapshots=50)
    true = true_error(run, formula, new)
    assert run.network.architecture == nl.Network([5, 30, 3], output="linear", dtype=np.float64).architecture
    assert (true < 0.01 * formula(new).std(axis=0)).all()
    assert_near_the_truth(run, true)
    assert np.array_equal(run.snapshots[run.epochs], run.network.parameters)


@pytest.mark.parametrize("margin", [None, 1e-9])
def test_a_close_fit_of_many_points_says_how_good_each_output_is(margin):
    def two(X):
        return formula(X)[:, :2]

    run = nl.solve([5, 4, 2], points(300), two(points(300)), margin=margin, seed=0)
    assert run.outcome == ("not solved" if margin else "fitted")
    assert_near_the_truth(run, true_error(run, two, points(1000, seed=1)))
    assert f"{run.expected_error[0]:.2g}, {run.expected_error[1]:.2g} on new points" in repr(run)
    assert "misses" not in repr(run)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("inputs", "rows", "function"),
    [(1, 150, lambda x: (x > 0.43) + np.sin(3 * x)), (4, 80, lambda a, b, c, d: (a > 0.6) / 2 + b * c + d)],
)
def test_the_expected_error_allows_for_a_jump_anywhere_in_its_gap(inputs, rows, function, seed):
    def stepped(X):
        return function(*X.T)[:, None]

    X = points(rows, seed)[:, :inputs]
    run = nl.solve([inputs, 10, 1], X, stepped(X), seed=0)
    true = true_error(run, stepped, points(20_000, seed=9)[:, :inputs])
    assert true / 5 < run.expected_error < 5 * true  # the true one varies with the jump's place in the gap


def test_noise_is_not_followed_unless_a_margin_asks_for_it():
    random = np.random.default_rng(0)
    X = np.linspace(-2, 2, 25)[:, None]
    y = np.sin(X) + random.normal(0, 0.1, X.shape)
    run = nl.solve([1, 20, 1], X, y, seed=0)
    assert true_error(run, np.sin, X + 0.08) < 0.07
    assert_near_the_truth(run, 0.1)
    assert np.abs(nl.solve([1, 20, 1], X, y, margin=0.05, seed=0).network.predict(X) - y).max() < 0.05


def test_copies_of_rows_do_not_flatter_the_expected_error():
    def first(X):
        return formula(X)[:, :1]

    X = np.repeat(points(30), 4, axis=0)
    run = nl.solve([5, 8, 1], X, first(X), seed=0)
    assert_near_the_truth(run, true_error(run, first, points(1000, seed=1)))


def test_amounts_too_small_for_float32_are_not_taken_for_a_class():
    X = np.linspace(1, 2, 20)[:, None]
    run = nl.solve([1, 3, 1], X * 1e-170, X**2 * 1e-170, seed=0)
    np.testing.assert_allclose(run.network.predict(X * 1e-170) * 1e170, X**2, atol=1e-3)
    assert 0 < run.expected_error[0] < 1e-173


def test_a_net_far_larger_than_its_cases_is_smooth_too():
    X = np.linspace(-2, 2, 15)[:, None]
    run = nl.solve([1, 100, 100, 1], X, np.sin(X), activation="tanh", seed=0)
    assert run.network.sizes == (1, 100, 100, 1)
    assert true_error(run, np.sin, X[1:] - 0.14) < 0.003


def test_amounts_that_only_the_race_can_fit_get_an_expected_error_too():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 1))
    y = np.clip(1 / (1 + np.exp(-X)) + random.normal(0, 0.05, X.shape), 0, 1)
    assert_near_the_truth(nl.solve([1, 1], X, y, loss="cross_entropy", seed=0), 0.05)


@pytest.mark.parametrize("y", [[0, 1, 1, 0], [0.3, 4, 2, 0.1]])
def test_without_a_time_limit_the_clock_has_no_say(y, monkeypatch):
    X = datasets.xor()[0]
    usual = nl.solve([2, 1], X, y, seed=1)
    for clock in ("monotonic", "perf_counter"):
        monkeypatch.setattr(time, clock, itertools.count(time.monotonic(), 100).__next__)
    loaded = nl.solve([2, 1], X, y, seed=1)
    assert (loaded.choice, loaded.network.parameters.tolist()) == (usual.choice, usual.network.parameters.tolist())


def surface(X):
    return np.sin(2 * X[:, 0]) * X[:, 1] + X[:, 0] ** 2


@pytest.mark.parametrize(("jitter", "noise"), [(0, 1e-4), (1e-7, 0)])
def test_repeated_measurements_do_not_vouch_for_each_other(jitter, noise):
    random = np.random.default_rng(0)
    X = np.repeat(random.uniform(-1, 1, (20, 2)), 4, axis=0) + random.normal(0, jitter, (80, 2))
    run = nl.solve([2, 8, 1], X, surface(X) + random.normal(0, noise, 80), seed=0)
    new = random.uniform(-1, 1, (2000, 2))
    error = np.sqrt(np.mean((run.network.predict(new)[:, 0] - surface(new)) ** 2))
    once_each = nl.solve([2, 8, 1], X[::4], surface(X[::4]), seed=0)
    assert error / 3 < run.expected_error[0] < 3 * once_each.expected_error[0]


def test_a_margin_holds_for_every_repeat():
    X = np.repeat(np.random.default_rng(0).uniform(-1, 1, (20, 2)), 2, axis=0)
    y = surface(X) + np.tile([0.04, -0.04], 20)
    run = nl.solve([2, 8, 1], X, y, margin=0.05, seed=0)
    assert run.solved
    assert np.abs(run.network.predict(X)[:, 0] - y).max() < 0.05


def test_the_unit_of_the_sample_weights_does_not_matter():
    random = np.random.default_rng(0)
    X, weights = random.uniform(-1, 1, (40, 2)), random.uniform(1, 3, 40)
    usual, tiny = (nl.solve([2, 6, 1], X, surface(X), sample_weight=weights * 2.0**n, seed=0) for n in (0, -40))
    np.testing.assert_allclose(tiny.expected_error, usual.expected_error, rtol=0.05)


def grid(levels, inputs):
    return np.array(list(itertools.product(np.linspace(0, 1, levels), repeat=inputs)))


def bent(X):
    return X[:, :1] ** 3 + np.cos(5 * X[:, 1:2])


def creased(X):
    return np.abs(X[:, :1] - 0.43) + X[:, :1] * X[:, 1:2]


def stepped_once(X):
    return (X[:, :1] > 0.56) + X[:, 1:2] ** 2


def with_rest(X):
    return np.column_stack([X[:, :2], 2 - X[:, 0] - X[:, 1]])


@pytest.mark.parametrize(
    ("function", "X", "new"),
    [
        (bent, grid(8, 2), points(5000, 1)[:, :2]),
        (creased, grid(8, 2), points(5000, 1)[:, :2]),
        (bent, np.column_stack([points(60)[:, 0], np.tile(np.linspace(0, 1, 5), 12)]), points(5000, 1)[:, :2]),
        (stepped_once, with_rest(points(60)), with_rest(points(5000, 1))),
    ],
    ids=["grid", "grid and crease", "one input on levels", "an input follows from others"],
)
def test_the_expected_error_holds_between_the_cases_of_a_design(function, X, new):
    run = nl.solve([X.shape[1], 12, 1], X, function(X), seed=0)
    true = true_error(run, function, new)
    assert true / 3 < run.expected_error < 10 * true


@pytest.mark.parametrize(("levels", "units"), [(3, 5), (4, 8)])
def test_a_start_that_swings_between_the_levels_loses_and_does_not_inflate_the_error(levels, units):
    def ratio(X):
        return X[:, :1] * X[:, 1:2] / (0.5 + X[:, 2:3])

    X = np.reshape(np.meshgrid(*[np.linspace(0, 1, levels)] * 3), (3, -1)).T
    run = nl.solve([3, units, 1], X, ratio(X), seed=7)
    assert true_error(run, ratio, points(5000, 1)[:, :3]) < 0.2 * ratio(X).std()
    assert run.expected_error < ratio(X).std()


def test_a_width_that_meets_the_cases_by_swinging_between_levels_does_not_end_the_search():
    def wave(X):
        return np.exp(X[:, :1] * X[:, 1:2]) * np.sin(3 * X[:, :1])

    random = np.random.default_rng(4)
    X = random.random((80, 2))
    X[:, 0] = random.choice(np.linspace(0, 1, 4), len(X))
    run = nl.solve([2, None, 1], X, wave(X), seed=4)
    assert true_error(run, wave, points(5000, 1)[:, :2]) < 0.6 * wave(X).std()


@pytest.mark.parametrize(
    "function",
    [
        lambda X: np.clip(3 * X[:, :1] - 1, 0, 1) * (1 + X[:, 1:2]),
        lambda X: 0.4 * np.floor(2.3 * X[:, :1]) + np.exp(-X[:, 1:2]),
    ],
    ids=["ramp", "steps"],
)
def test_the_error_of_a_narrow_net_that_a_search_chose_allows_for_what_wider_ones_do(function):
    run = nl.solve([2, None, 1], grid(4, 2), function(grid(4, 2)), seed=0)
    true = true_error(run, function, points(5000, 1)[:, :2])
    assert true / 4 < run.expected_error < 3 * true


def test_a_case_on_the_flank_of_a_jump_does_not_hide_it():
    def steps(X):
        return 0.4 * np.floor(2.3 * X[:, :1]) + np.exp(-X[:, 1:2])

    random = np.random.default_rng([7, 8])
    X, new = (np.column_stack([X, X.prod(axis=1)]) for X in (random.random((60, 2)), random.random((5000, 2))))
    run = nl.solve([3, 12, 1], X, steps(X), seed=0)
    assert_near_the_truth(run, true_error(run, steps, new))


def test_a_rough_net_that_meets_every_case_of_a_grid_has_still_solved_it():
    run = nl.solve([2, 12, 1], grid(4, 2), creased(grid(4, 2)), seed=0)
    assert run.solved
    assert "More levels" in run.advice


def test_the_run_says_for_which_points_its_error_holds():
    X = np.column_stack([points(60)[:, 0], np.arange(60) % 3, np.random.default_rng(0).lognormal(size=60)])
    advice = nl.solve([3, 2, 1], X, X.sum(axis=1), seed=0).advice
    assert "given values of X's column 1." in advice
    assert "within the range" in advice
    assert "holds" not in nl.solve([5, 2, 1], points(60), points(60).sum(axis=1), seed=0).advice


@pytest.mark.parametrize("hidden", [2, None])
@pytest.mark.parametrize(
    ("X", "reason"), [(points(1), "single case"), (points(3), "so few cases"), (10 + 5 * grid(2, 3), "only two values")]
)
def test_cases_that_foretell_nothing_get_no_expected_error(X, reason, hidden):
    run = nl.solve([X.shape[1], hidden, 1], X, np.sqrt(X.sum(axis=1)), seed=0)
    assert run.expected_error is None
    assert reason in repr(run)
    assert "Expect" not in repr(run)


def test_close_points_with_unlike_targets_are_no_repeats():
    X = np.logspace(-3, 3, 60)[:, None]
    assert nl.solve([1, 10, 1], X, np.log10(X), margin=0.05, seed=0).solved
