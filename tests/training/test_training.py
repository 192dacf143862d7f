import numpy as np
import pytest
import reference

import netling as nl

RULES = [nl.GradientDescent(0.1, 0.9), nl.UnitGradient(0.1), nl.Adam(0.05), nl.Rprop(), nl.LevenbergMarquardt()]
SYMMETRY = nl.datasets.symmetry()


def classic(seed=0, **options):
    return nl.Network([6, 2, 1], init=nl.Normal(0.3), seed=seed, **options)


def test_adam_follows_a_float64_loop_for_many_steps():
    net = nl.Network([3, 5, 2], "tanh", "softmax", "cross_entropy", reduction="mean", seed=0)
    X, t = reference.cases_for(net, 23)
    twin, m, v, errors = net.copy(), 0, 0, []
    for step in range(1, 21):
        errors.append(reference.error(twin, X, t))
        g = reference.gradient(twin, X, t)
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        twin.parameters = twin.parameters - 0.02 * m / (1 - 0.9**step) / (np.sqrt(v / (1 - 0.999**step)) + 1e-8)
    run = net.train(X, t, nl.Adam(0.02), epochs=20)
    np.testing.assert_allclose(net.parameters, twin.parameters, atol=1e-4)
    np.testing.assert_allclose(run.losses, errors, rtol=1e-5)
    assert (run.network, run.epochs, run.outcome) == (net, 20, "out of epochs")


def test_a_margin_stops_at_the_first_epoch_within_it():
    for batch_size in (None, 16):
        options = {"optimizer": nl.GradientDescent(1.0), "batch_size": batch_size, "epochs": 5000}
        run = classic().train(*SYMMETRY, margin=0.5, snapshots=1, **options)
        misses = [np.abs(run.network_at(epoch).predict(SYMMETRY[0]) - SYMMETRY[1]).max() for epoch in run.snapshots]
        assert run.outcome == "solved"
        assert misses[-1] < 0.5 <= min(misses[:-1])
        assert classic().train(*SYMMETRY, margin=0.5, **options | {"epochs": run.epochs}).solved
        assert not classic().train(*SYMMETRY, **options).solved


@pytest.mark.parametrize("optimizer", RULES, ids=str)
def test_one_call_equals_many_and_watching_changes_nothing(optimizer):
    batch_size = None if optimizer == nl.LevenbergMarquardt() else 20
    whole, parts, watched = classic(), classic(), classic()
    losses = whole.train(*SYMMETRY, optimizer, epochs=200, batch_size=batch_size).losses
    pieces = [parts.train(*SYMMETRY, optimizer, epochs=1, batch_size=batch_size).losses for _ in losses]
    watching = {"snapshots": 7, "callback": lambda run: None, "progress": True, "validation": SYMMETRY}
    watched.train(*SYMMETRY, optimizer, epochs=200, batch_size=batch_size, **watching)
    assert np.array_equal(whole.parameters, parts.parameters)
    assert np.array_equal(whole.parameters, watched.parameters)
    assert np.array_equal(losses, np.concatenate(pieces))


@pytest.mark.parametrize("batch_size", [None, 130, 600])
@pytest.mark.parametrize("optimizer", [nl.Adam(0.01), nl.UnitGradient(0.1)], ids=str)
def test_the_weights_are_the_same_on_any_number_of_threads(optimizer, batch_size):
    nets = [nl.Network([21, 70, 37, 3], "silu", "softmax", "cross_entropy", seed=0) for _ in range(4)]
    X, t = reference.cases_for(nets[0], 1003)
    runs = [
        net.train(X, t, optimizer, epochs=30, batch_size=batch_size, threads=threads, validation=(X[:77], t[:77]))
        for net, threads in zip(nets, (1, 2, 3, 8), strict=True)
    ]
    assert runs[0].losses[-1] < runs[0].losses[0]
    for run in runs[1:]:
        assert np.array_equal(run.network.parameters, nets[0].parameters)
        assert np.array_equal(run.validation_losses, runs[0].validation_losses)


def rows_met(labels, epochs=1, **options):
    """Row i alone moves weight i, by the same amount each time, so the weights count the visits."""
    net = nl.Network([len(labels), 1], output="linear", init=nl.Normal(0), seed=5)
    fixed = np.arange(len(labels) + 1) == len(labels)
    net.train(np.eye(len(labels)), labels * 1e6, nl.GradientDescent(1e-6), epochs=epochs, fixed=fixed, **options)
    return np.round(net.weights[0][:, 0] / labels)


def test_an_epoch_of_batches_meets_every_row_once():
    assert rows_met(np.ones(50), epochs=3, batch_size=7).tolist() == [3] * 50


def test_the_order_of_batches_changes_with_the_epoch_and_is_uniform():
    net = nl.Network([1, 1], output="linear", seed=0)  # at rate 1 the bias becomes the target of the last row met
    run = net.train(np.zeros(4), np.arange(4), nl.GradientDescent(1), epochs=2000, batch_size=1, snapshots=1)
    last = np.round([kept[1] for kept in run.snapshots.values()][1:]).astype(int)
    assert np.bincount(last) == pytest.approx([500] * 4, abs=70)


def test_balanced_batches_draw_each_class_equally_often():
    visits = rows_met(np.repeat([1.0, 2.0], [36, 4]), epochs=50, batch_size=10, balanced=True)
    assert visits[:36].sum() == visits[36:].sum() == 1000
    assert visits.min() > 10


def test_sample_weights_act_as_repeated_rows():
    X, y = SYMMETRY
    repeats = np.arange(64) % 3
    for reduction in ("sum", "mean"):
        weighted, repeated = classic(reduction=reduction), classic(reduction=reduction)
        weighted.train(X, y, nl.GradientDescent(0.1), epochs=20, sample_weight=repeats)
        repeated.train(X.repeat(repeats, axis=0), y.repeat(repeats, axis=0), nl.GradientDescent(0.1), epochs=20)
        np.testing.assert_allclose(weighted.parameters, repeated.parameters, atol=1e-5)


def test_rows_of_weight_zero_are_as_if_absent():
    X, y, weights = np.linspace(0, 1, 30), np.full(30, 1e9), np.zeros(30)
    y[::10], weights[::10] = [0, 1, 0], 1
    nets = [nl.Network([1, 3, 1], seed=0) for _ in range(2)]
    nets[0].train(X, y, nl.Adam(0.1), batch_size=2, sample_weight=weights)
    nets[1].train(X[::10], y[::10], nl.Adam(0.1), batch_size=2)
    assert np.array_equal(nets[0].parameters, nets[1].parameters)


@pytest.mark.parametrize("optimizer", [*RULES, None], ids=str)
def test_fixed_weights_stay_as_they_are(optimizer):
    net, fixed = classic(), np.zeros(17, bool)
    net.split(fixed)[0][0][:3] = True
    before = net.parameters.copy()
    net.train(*SYMMETRY, optimizer, epochs=20, fixed=fixed, weight_decay=0.01)
    assert np.array_equal(net.parameters == before, fixed)


def test_validation_is_measured_after_each_epoch():
    X, y = SYMMETRY
    run = classic().train(X[:48], y[:48], nl.Adam(0.1), epochs=5, validation=(X[48:], y[48:]), snapshots=1)
    expected = [reference.error(run.network, X[48:], y[48:], run.snapshots[epoch]) for epoch in range(1, 6)]
    np.testing.assert_allclose(run.validation_losses, expected, rtol=1e-5)
    np.testing.assert_allclose(run.per_row()[1], np.array(expected) / 16, rtol=1e-5)


def test_a_callback_sees_each_epoch_and_can_stop():
    seen = []
    run = classic().train(*SYMMETRY, nl.Adam(0.1), callback=lambda run: seen.append(run.epochs) or run.epochs == 4)
    assert (seen, run.epochs, run.outcome) == ([1, 2, 3, 4], 4, "stopped")


def test_snapshots_hold_the_listed_epochs_and_both_ends():
    run = classic().train(*SYMMETRY, nl.Adam(0.1), epochs=10, snapshots=[3, 99])
    assert list(run.snapshots) == [0, 3, 10]
    assert np.array_equal(run.snapshots[3], classic().train(*SYMMETRY, nl.Adam(0.1), epochs=3).network.parameters)


@pytest.mark.parametrize("watching", [{}, {"snapshots": 1}, {"snapshots": 3}, {"callback": lambda run: None}])
def test_a_diverged_net_keeps_its_last_finite_weights(watching):
    net, twin = classic(output="linear"), classic(output="linear")
    run = net.train(*SYMMETRY, nl.GradientDescent(1000), **watching)
    assert run.outcome == "diverged"
    assert "lower rate" in run.advice
    assert "data" not in run.advice
    assert np.isfinite(net.predict(SYMMETRY[0])).all()
    while np.isfinite(twin.error(*SYMMETRY)):
        last = twin.parameters.copy()
        twin.parameters -= 1000 * twin.gradient(*SYMMETRY)[1]
    np.testing.assert_allclose(net.parameters, last, rtol=1e-4)


def test_divergence_on_the_last_update_of_a_call_is_caught():
    whole, parts = classic(output="linear"), classic(output="linear")
    epochs = whole.train(*SYMMETRY, nl.GradientDescent(1000)).epochs
    outcomes = [parts.train(*SYMMETRY, nl.GradientDescent(1000), epochs=1).outcome for _ in range(epochs + 2)]
    assert outcomes == ["out of epochs"] * epochs + ["diverged"] * 2
    assert np.array_equal(whole.parameters, parts.parameters)


def test_numbers_too_large_to_start_on_are_named_by_both_engines():
    X, y = nl.datasets.sine()
    run = nl.Network([1, 1], output="linear", seed=0).train(X * 1e12, y, nl.Adam(0.1))
    assert (run.outcome, run.epochs) == ("diverged", 0)
    assert "Scale X" in run.advice
    runs = nl.sweep([1, 1], X * 1e12, y, seeds=1, output="linear", optimizer=nl.Adam(0.1), epochs=5)
    assert runs.outcomes.tolist() == ["diverged"]


def test_numpy_scalars_serve_as_settings():
    run = classic().train(*SYMMETRY, nl.Adam(np.float32(0.5)), epochs=np.uint8(255), snapshots=np.int8(100))
    assert (list(run.snapshots), repr(run.optimizer)) == ([0, 100, 200, 255], repr(nl.Adam(0.5)))


def test_saturation_is_named():
    run = classic().train(*SYMMETRY, nl.GradientDescent(1000))
    assert run.outcome == "out of epochs"
    assert "saturated" in run.advice
    assert classic().train(*SYMMETRY, nl.GradientDescent(1), epochs=50).advice == ""


def test_without_an_optimizer_it_finds_a_rate_and_carries_on_from_its_weights():
    X, y = nl.datasets.moons()
    for scale in (0.01, 1, 100):
        net = nl.Network([2, 12, 1], "tanh", seed=0)
        start = net.error(X * scale, y)
        run = net.train(X * scale, y)
        assert run.losses[0] == pytest.approx(start, rel=1e-5)
        assert np.mean(net.predict(X * scale).round() == y) > 0.98
        assert type(run.optimizer).__name__ in run.choice


def test_class_numbers_serve_as_softmax_targets():
    X, y = nl.datasets.blobs()
    net = nl.Network([2, 3], output="softmax", loss="cross_entropy", seed=0)
    assert net.error(X, y.argmax(axis=1)) == net.error(X, y)
    with pytest.raises(nl.NetlingError, match="from 0 to 2"):
        net.error(X, y.argmax(axis=1) + 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": SYMMETRY[1] + 3}, 'output="linear"'),
        ({"y": SYMMETRY[1][:5]}, "64 rows but y has 5"),
        ({"X": np.zeros((0, 6)), "y": []}, "0 rows"),
        ({"optimizer": "adam"}, "nl.Adam"),
        ({"epochs": -1}, "epochs"),
        ({"epochs": 10**12}, "epochs"),
        ({"batch_size": 0}, "batch_size"),
        ({"margin": 0}, "margin"),
        ({"threads": 0}, "threads"),
        ({"balanced": "no"}, "True or False"),
        ({"reduction": "mean", "fixed": [1]}, "each parameter"),
        ({"fixed": [True]}, "each parameter"),
        ({"sample_weight": -np.ones(64)}, "negative"),
        ({"sample_weight": np.ones(3)}, "one number per row"),
        ({"validation": (np.zeros((2, 5)), [0, 1])}, "In validation"),
        ({"balanced": True, "y": np.linspace(0, 1, 64)}, "classes"),
        ({"epochs": 10**8, "snapshots": 1}, "less often"),
        ({"optimizer": nl.LevenbergMarquardt(), "batch_size": 8}, "all rows"),
        ({"optimizer": nl.Rprop(), "schedule": nl.Decay()}, "no rate"),
    ],
)
def test_bad_options_are_refused_and_the_net_is_untouched(options, message):
    net = classic()
    with pytest.raises(nl.NetlingError, match=message):
        net.train(**{"X": SYMMETRY[0], "y": SYMMETRY[1], "optimizer": nl.Adam(0.1)} | options)
    assert np.array_equal(net.parameters, classic().parameters)
    assert net.architecture == classic().architecture
