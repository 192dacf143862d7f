import pickle
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

import netling as nl


@st.composite
def nets(draw):
    sizes = draw(st.lists(st.integers(1, 20) | st.sampled_from([33, 64, 70, 170]), min_size=2, max_size=5))
    output, loss = draw(st.sampled_from(reference.ENDS))
    sizes[-1] += output == "softmax"
    hidden = [draw(st.sampled_from(reference.HIDDEN)) for _ in sizes[2:]]
    reduction = draw(st.sampled_from(["sum", "mean"]))
    return nl.Network(sizes, hidden, output, loss, reduction=reduction, seed=draw(st.integers(0, 999)))


@given(nets(), st.integers(1, 70) | st.sampled_from([129, 300, 777]), st.booleans())
def test_any_net_matches_the_reference(net, rows, weighted):
    X, t = reference.cases_for(net, rows)
    weights = np.random.default_rng(1).uniform(0.1, 3, rows) if weighted else None
    for found, expected in zip(net.activations(X), reference.layers(net, X), strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-5, rtol=2e-5)
    np.testing.assert_array_equal(net.predict(X), net.activations(X)[-1])
    error, gradient = net.gradient(X, t, weights)
    assert error == net.error(X, t, weights) == pytest.approx(reference.error(net, X, t, None, weights), rel=1e-4)
    for direction in np.random.default_rng(2).normal(size=(3, gradient.size)):
        expected = reference.slope_along(net, X, t, direction, weights)
        assert gradient @ direction == pytest.approx(expected, abs=1e-4 * float(np.linalg.norm(gradient)) + 1e-6)


@given(nets())
def test_gradients_of_single_cases_add_up_to_the_batch(net):
    X, t = reference.cases_for(net, 5)
    total = sum(net.gradient(x, target)[1] for x, target in zip(X, t, strict=True))
    batch = net.gradient(X, t)[1] * (5 if net.architecture.reduction == "mean" else 1)
    np.testing.assert_allclose(total, batch, atol=1e-5 * np.abs(batch).max() + 1e-7)


def test_the_loop_written_by_hand_learns_xor(capsys):
    found = runpy.run_path(Path(__file__).parents[2] / "examples" / "by_hand.py")
    assert np.abs(found["net"].predict(found["X"]) - found["y"]).max() < 0.1
    assert "1 xor 0 = 1" in capsys.readouterr().out


@pytest.mark.parametrize("name", reference.HIDDEN)
def test_activations_hold_from_tiny_to_huge_sums(name):
    net = nl.Network([1, 1, 1], name, "linear")
    net.parameters = [1, 0, 1, 0]
    z = np.outer([-1, 1], [*np.geomspace(1e-20, 1e20, 400), *np.linspace(0, 20, 400)]).astype(np.float32).reshape(-1, 1)
    exact = z.astype(float)
    gate = np.exp(-np.logaddexp(0, -exact))
    expected = {"logistic": gate, "silu": exact * gate}.get(name, reference.FUNCTIONS[name](exact))
    np.testing.assert_allclose(net.predict(z), expected, rtol=1e-5, atol=1e-30)


@pytest.mark.parametrize(("output", "target"), [("logistic", [0, 1]), ("softmax", [0, 1])])
def test_cross_entropy_stays_finite_when_the_net_is_sure_and_wrong(output, target):
    net = nl.Network([1, 2], output=output, loss="cross_entropy")
    net.parameters = [500, -500, 0, 0]
    error, gradient = net.gradient([1], target)
    assert error == pytest.approx(1000)
    np.testing.assert_allclose(gradient, [1, -1, 1, -1], atol=1e-6)


def test_weights_and_biases_are_views_of_the_parameters():
    net = nl.Network([2, 3, 1], output="linear", activation="linear")
    net.parameters = np.arange(13)
    assert net.weights[0].tolist() == [[0, 1, 2], [3, 4, 5]]
    assert net.biases[0].tolist() == [6, 7, 8]
    net.weights[0][:] = 0
    net.weights[1] *= 2
    net.biases = [net.biases[0], 0.5]
    assert net.predict([1, 1]).tolist() == [[2 * (6 * 9 + 7 * 10 + 8 * 11) + 0.5]]


def test_a_seed_fixes_the_start_and_global_randomness_is_left_alone():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    one, again, other, fresh = (nl.Network([4, 5, 1], seed=seed) for seed in (3, 3, 4, None))
    assert np.array_equal(one.parameters, again.parameters)
    assert not np.array_equal(one.parameters, other.parameters)
    assert np.array_equal(fresh.parameters, nl.Network([4, 5, 1], seed=fresh.seed).parameters)
    assert np.array_equal(before, np.random.get_state()[1])  # noqa: NPY002


@pytest.mark.parametrize(
    ("init", "name", "spread"), [(nl.Normal(0.3), "norm", (0, 0.3)), (nl.Uniform(2), "uniform", (-2, 4))]
)
def test_initializers_have_their_distributions(init, name, spread):
    from scipy import stats

    expected = getattr(stats, name)(*spread)
    assert stats.kstest(nl.Network([200, 200], init=init, seed=0).parameters, expected.cdf).pvalue > 0.01


def test_the_default_start_is_scaled_by_fan_in():
    net = nl.Network([400, 100, 100], "relu", seed=0)
    assert [weights.std() for weights in net.weights] == pytest.approx([(2 / 400) ** 0.5, 0.1], rel=0.03)


def test_any_layout_of_the_inputs_gives_the_same_answers():
    net = nl.Network([3, 4, 2], seed=0)
    X = np.arange(60, dtype=np.float32).reshape(20, 3) / 8
    frozen, wide = X.copy(), np.repeat(X, 2, axis=1)
    frozen.flags.writeable = False
    for same in (
        X.tolist(),
        X.astype(float),
        np.asfortranarray(X),
        X.astype(">f4"),
        X.astype(object),
        wide[:, ::2],
        frozen,
    ):
        np.testing.assert_array_equal(net.predict(same), net.predict(X))
    assert net.predict(X[:0]).shape == (0, 2)


def test_threads_can_predict_from_one_net():
    net = nl.Network([5, 40, 3], "tanh", seed=0)
    batches = [reference.cases_for(net, rows, rows)[0] for rows in (1, 17, 3000, 60_000) * 4]
    with ThreadPoolExecutor(4) as pool:
        for X, found in zip(batches, pool.map(net.predict, batches), strict=True):
            np.testing.assert_allclose(found, reference.layers(net, X)[-1], atol=1e-5)


def test_copies_and_pickles_are_independent_and_train_on_alike():
    X, y = nl.datasets.xor()
    net = nl.Network([2, 3, 1], seed=0)
    net.train(X, y, nl.Adam(0.1), epochs=5)
    twins = [net.copy(), pickle.loads(pickle.dumps(net))]
    for each in (net, *twins):
        each.train(X, y, nl.Adam(0.1), epochs=5)
    assert all(np.array_equal(net.parameters, twin.parameters) for twin in twins)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2, 3], [1, 2]], "row 0 has 3 values, row 1 2"),
        ([[1, 2], [3, 4]], r"\(rows, 3\); found \(2, 2\)"),
        ([[1, 2, 3], [4, np.nan, 6]], "nan at row 1, column 1"),
        ([[1, 2, 3], [4, 5, None]], "nan at row 1, column 2"),
        ([[1, 2, 3], [4, 5, 1e300]], "row 1, column 2.*float32"),
        ([["a", "b", "c"]] * 2, "real numbers"),
        (np.ones((2, 3), complex), "real numbers"),
        (np.ma.masked_equal([[1, 2, 3]] * 2, 2), "masked"),
        (np.ones((2, 3, 1)), "found"),
    ],
)
def test_bad_inputs_are_named(X, message):
    net = nl.Network([3, 2, 1], "relu", seed=0)
    for call in (net.predict, net.activations, lambda X: net.gradient(X, [0, 1]), lambda X: net.train(X, [0, 1])):
        with pytest.raises(nl.NetlingError, match=message):
            call(X)


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ([3], {}, "2 to 1,000 layer sizes"),
        (3, {}, "must list"),
        ([3, 0, 1], {}, "at least 1"),
        ([3, 2.5, 1], {}, "whole number"),
        ([10**6, 10**6, 1], {}, "limits are"),
        (range(1, 10**12), {}, "layer sizes"),
        ([3, 2, 1], {"activation": "logistik"}, "mean 'logistic'"),
        ([3, 2, 1], {"activation": ["relu", "relu"]}, "one per hidden layer"),
        ([3, 1], {"output": "softmax"}, "always 1"),
        ([3, 1], {"output": "linear", "loss": "cross_entropy"}, "probabilities"),
        ([3, 1], {"init": 0.3}, "nl.Normal"),
        ([3, 1], {"seed": -1}, "seed"),
    ],
)
def test_bad_nets_are_refused(sizes, options, message):
    with pytest.raises(nl.NetlingError, match=message):
        nl.Network(sizes, **options)


def test_weights_that_were_set_to_nan_are_named():
    net = nl.Network([2, 2, 1], "relu")
    net.weights[0][1, 0] = np.nan
    with pytest.raises(nl.NetlingError, match="parameters has nan at place 2"):
        net.predict([0, 0])
