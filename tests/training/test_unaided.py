import numpy as np
import pytest

import netling as nl
from netling import datasets
from netling.core.cases import Cases
from netling.training.renewal import renew

SYMMETRY = datasets.symmetry()
MOONS = datasets.moons(noise=0.3)
HALVES = {"epochs": 5000, "margin": 0.5}


def trapped(**options):
    """A net that answers 0 to everything, with no slope left to change that."""
    net = nl.Network([6, 2, 1], seed=0, **options)
    net.weights[1] = 0
    net.biases[1] = -200
    return net


@pytest.mark.parametrize("activation", ["logistic", "tanh"])
@pytest.mark.parametrize(
    ("sizes", "data"), [([2, 2, 1], datasets.xor()), ([6, 2, 1], SYMMETRY), ([4, 4, 1], datasets.parity(4))]
)
def test_the_classic_tasks_are_solved(sizes, data, activation):
    X, y = data
    nets = [nl.Network(sizes, activation, seed=seed).train(X, y, **HALVES).network for seed in range(50)]
    assert sum(np.abs(net.predict(X) - y).max() < 0.5 for net in nets) >= 49


@pytest.mark.parametrize("seed", [106, 316, 336])
def test_a_brief_dip_of_the_error_does_not_hide_a_trap(seed):
    assert nl.Network([4, 4, 1], seed=seed).train(*datasets.parity(4), **HALVES).solved


def test_a_trap_is_left_and_the_record_agrees_with_the_weights():
    net, (X, y) = trapped(), SYMMETRY
    run = net.train(X, y, snapshots=1, validation=(X[:20], y[:20]), **HALVES)
    assert (run.solved, "trapped at epoch" in run.choice, run.losses[0]) == (True, True, 4)
    nets = [run.network_at(epoch) for epoch in range(run.epochs + 1)]
    np.testing.assert_allclose(run.losses, [each.error(X, y) for each in nets[:-1]], rtol=1e-4)
    np.testing.assert_allclose(run.validation_losses, [each.error(X[:20], y[:20]) for each in nets[1:]], rtol=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"batch_size": 16}, {"balanced": True}, {"weight_decay": 0.01}, {"schedule": nl.Decay(0.1, 0.3)}]
)
@pytest.mark.parametrize(("sizes", "data"), [([6, 2, 1], SYMMETRY), ([2, 12, 12, 1], MOONS)])
def test_watching_and_threads_change_nothing(sizes, data, options):
    plain, watched = (nl.Network(sizes, seed=1) for _ in range(2))
    seen = []
    run = plain.train(*data, epochs=600, threads=1, **options)
    watching = {"snapshots": 7, "callback": lambda run: seen.append(run.epochs), "validation": data, "threads": 3}
    again = watched.train(*data, epochs=600, **watching, **options)
    assert np.array_equal(plain.parameters, watched.parameters)
    assert np.array_equal(run.losses, again.losses)
    assert (seen, run.choice) == (list(range(1, 601)), again.choice)


@pytest.mark.parametrize("epochs", [0, 1, 7, 300, 2000])
def test_it_ends_no_worse_than_its_best_point(epochs):
    X, y = datasets.spirals()
    for seed in range(5):
        net = nl.Network([2, 8, 8, 1], "relu", seed=seed)
        start = net.error(X, y)
        run = net.train(X, y, epochs=epochs)
        assert run.epochs == epochs
        assert net.error(X, y) <= min([start, *run.losses]) * (1 + 1e-5)


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_run_that_is_ended_just_after_a_restart_goes_back(interrupted):
    def stop(run):
        if interrupted and "trapped" in run.choice:
            raise KeyboardInterrupt
        return "trapped" in run.choice

    net = trapped()
    try:
        assert net.train(*SYMMETRY, callback=stop, **HALVES).outcome == "stopped"
    except KeyboardInterrupt:
        assert interrupted
    assert net.error(*SYMMETRY) <= 4


def test_a_stopped_run_keeps_its_best_point_too():
    X, y = datasets.spirals()
    for last in range(150, 160):
        run = nl.Network([2, 8, 8, 1], "tanh", seed=0).train(X, y, callback=lambda run, last=last: run.epochs == last)
        assert run.network.error(X, y) <= run.losses.min() * (1 + 1e-5)


def test_a_callbacks_edits_are_never_undone():
    def spoil(run):
        if run.epochs >= 500:
            run.network.weights[0][0] = 0

    net = nl.Network([2, 8, 1], "tanh", seed=0)
    net.train(*MOONS, callback=spoil)
    assert not net.weights[0][0].any()


def test_fixed_and_tied_weights_hold_through_a_restart():
    net, tied = trapped(), np.arange(17)
    net.biases[0] = -1
    tied[14] = tied[15]
    run = net.train(*SYMMETRY, fixed=np.isin(np.arange(17), [12, 13]), tied=tied, **HALVES)
    assert "trapped" in run.choice
    assert (net.biases[0].tolist(), net.parameters[14]) == ([-1, -1], net.parameters[15])


@pytest.mark.parametrize(
    "options", [{"skip": True}, {"bias": False}, {"dropout": 0.1}, {"dtype": np.float64}, {"activation": np.sin}]
)
def test_every_kind_of_net_learns(options):
    net = nl.Network([2, 10, 10, 1], seed=0, **{"activation": "tanh"} | options)
    net.train(*MOONS, epochs=400)
    assert np.mean(net.predict(MOONS[0]).round() == MOONS[1]) > 0.8


@pytest.mark.parametrize("batch_size", [None, 20])
def test_short_calls_learn_and_do_not_wreck_a_trained_net(batch_size):
    X, y = datasets.moons()
    net = nl.Network([2, 8, 1], "tanh", seed=0)
    errors = [net.train(X, y, epochs=1, batch_size=batch_size).network.error(X, y) for _ in range(300)]
    assert errors == sorted(errors, reverse=True)
    assert np.mean(net.predict(X).round() == y) > 0.97


def test_a_function_without_noise_is_fitted_precisely():
    X, y = datasets.sine()
    net = nl.Network([1, 10, 1], "tanh", "linear", seed=0)
    net.train(X, y)
    assert np.abs(net.predict(X) - y).max() < 1e-3


def test_numbers_too_large_to_start_on_end_the_run():
    X, y = datasets.sine()
    run = nl.Network([1, 1], output="linear", seed=0).train(X * 1e25, y, batch_size=10)
    assert (run.outcome, "Scale X" in run.advice) == ("diverged", True)


@pytest.mark.parametrize("skip", [False, True])
def test_renewing_a_copy_and_a_dead_unit_keeps_the_answers(skip):
    net, (X, y) = nl.Network([2, 10, 4, 1], "tanh", skip=skip, seed=0), MOONS
    net.weights[0] *= 5
    net.weights[0][:, 1], net.biases[0][1] = net.weights[0][:, 0], net.biases[0][0]
    net.biases[0][7] = 1000
    before, incoming = net.predict(X), net.weights[0].copy()
    net.parameters, count = renew(net.architecture, net.parameters, Cases(X, y), np.random.default_rng(0))
    assert count == 2
    assert np.flatnonzero((net.weights[0] != incoming).any(axis=0)).tolist() in ([0, 7], [1, 7])
    np.testing.assert_allclose(net.predict(X), before, atol=1e-3)


def test_advice_names_a_rate_only_to_one_who_chose_it():
    for optimizer, named in [(None, False), (nl.Rprop(), False), (nl.Adam(0.1), True)]:
        advice = trapped().train(*SYMMETRY, optimizer, epochs=20).advice
        assert ("saturated" in advice, "lower rate" in advice) == (True, named)
    for scale in (1, 100):
        assert ("Scale the inputs" in trapped().train(SYMMETRY[0] * scale, SYMMETRY[1], epochs=2).advice) == (scale > 1)
    assert "linear in its inputs" in nl.Network([2, 1], seed=0).train(*datasets.xor(), margin=0.4).advice


def test_advice_names_a_vanishing_gradient_and_dead_units():
    run = nl.Network([2, *[4] * 8, 1], seed=0).train(*MOONS, nl.GradientDescent(0.01), epochs=200)
    assert "gradient vanishes" in run.advice
    net = nl.Network([2, 4, 1], "relu", seed=0)
    net.biases[0] = -100
    assert "died" in net.train(*MOONS, nl.Adam(0.1), epochs=20).advice


def test_advice_names_the_epoch_from_which_the_validation_error_climbs():
    net = nl.Network([2, 16, 16, 1], "tanh", loss="cross_entropy", seed=0)
    run = net.train(*datasets.moons(60, 0.4), nl.Adam(0.01), validation=datasets.moons(200, 0.4, seed=1))
    assert f"lowest at epoch {run.validation_losses.argmin() + 1}," in run.advice
    assert nl.Network([2, 8, 1], seed=0).train(*MOONS, nl.Adam(0.01), validation=MOONS).advice == ""


@pytest.mark.parametrize("optimizer", [None, nl.Adam(0.1), nl.GradientDescent(1.0)])
def test_advice_names_where_a_users_own_function_is_undefined(optimizer):
    def cross_entropy(y, t):
        return -t * np.log(y) - (1 - t) * np.log(1 - y)

    def advice(**functions):
        return nl.Network([2, 8, 1], seed=0, **functions).train(*datasets.moons(), optimizer, epochs=3000).advice

    assert advice(activation="tanh", loss=cross_entropy).startswith("Your loss is undefined at y = 0 for t = 0")
    assert "undefined" not in advice(activation="tanh", loss=lambda y, t: cross_entropy(np.clip(y, 1e-7, 1 - 1e-7), t))
    assert advice(activation=np.sqrt).startswith("Your activation is undefined at z = -1")


def test_a_sound_function_is_not_blamed_for_a_high_rate():
    net = nl.Network([1, 1], output="linear", loss=lambda y, t: (y - t) ** 2, seed=0)
    assert "lower rate" in net.train(*datasets.sine(), nl.GradientDescent(10.0)).advice


@pytest.mark.parametrize("schedule", [None, nl.Decay(0.999), nl.Decay(warmup=0.5)])
def test_an_endless_run_on_a_hopeless_task_reaches_the_epoch_at_which_it_is_stopped(schedule):
    net = nl.Network([2, 1, 1], seed=0)
    run = net.train(*datasets.xor(), epochs=10**8, schedule=schedule, callback=lambda run: run.epochs == 1500)
    assert (run.outcome, run.epochs) == ("stopped", 1500)


def test_a_net_that_gives_the_mean_of_its_amounts_counts_as_trapped():
    X, y = datasets.sine()
    X, y = 1000 * X, 1000 * y + 5e4
    nets = [nl.Network([1, 8, 1], "tanh", "linear", seed=seed).train(X, y).network for seed in range(5)]
    misses = [np.abs(net.predict(X) - y).max() for net in nets]
    assert max(misses) < 500  # the mean misses by 1,000
    assert np.median(misses) < 100


def test_the_choice_tells_only_of_what_happened():
    net = nl.Network([2, 6, 1], seed=0)
    assert net.train(*MOONS, epochs=0).choice == ""
    assert "idle" not in net.train(*MOONS, fixed=np.arange(25) < 18).choice


@pytest.mark.parametrize("loss", ["cross_entropy", "squared"])
def test_hardly_a_point_of_the_spirals_is_left_behind(loss):
    X, y = datasets.spirals()
    nets = [nl.Network([2, 16, 16, 1], "tanh", loss=loss, seed=seed) for seed in range(12)]
    assert sum((net.train(X, y, epochs=3000).network.predict(X).round() != y).sum() for net in nets) <= 4


def test_the_early_decay_spares_fixed_weights():
    net = nl.Network([2, 16, 16, 1], "tanh", seed=0)
    first = net.weights[0].copy()
    net.train(*datasets.spirals(), fixed=np.arange(len(net.parameters)) < first.size)
    assert np.array_equal(net.weights[0], first)


def test_a_net_that_is_right_already_does_not_start_afresh():
    net, (X, y) = nl.Network([2, 2, 1], seed=0), datasets.xor()
    net.weights, net.biases = [[[20, 20], [20, 20]], [[20], [-20]]], [[-10, -30], [-10]]
    before = net.activations(X)[1].round()
    assert "trapped" not in net.train(X, y).choice
    assert np.array_equal(net.activations(X)[1].round(), before)
