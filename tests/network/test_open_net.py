"""Users' functions, skip links, tied weights, dropout and layers' rates, in both kernels and on NumPy."""

import textwrap

import numpy as np
import open_nets
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from open_nets import slopes, twins

import netling as nl
from netling.core import storage
from netling.equations import updates
from netling.equations.random import dropout_key, uniform

ROWS = st.integers(1, 40) | st.just(300)
XOR = nl.datasets.xor()


def close(found, expected, dtype):
    share = 2e-4 if dtype is np.float32 else 1e-6
    np.testing.assert_allclose(found, expected, rtol=0, atol=share * (np.abs(expected).max() + 0.01))


@given(twins(), ROWS)
def test_outputs_gradients_and_jacobians_match_the_twin(twin, rows):
    start = twin.network().parameters
    X, t = reference.cases_for(twin.network(), rows)
    gradient = twin.gradient(start, X, t)
    jacobian = slopes(lambda moved: twin.outputs(start, moved), X.astype(float))
    for dtype in (np.float32, np.float64):
        net = twin.network(dtype, dropout=0.5)  # which counts in `train` only
        assert net.predict(X).dtype == net.gradient(X, t)[1].dtype == net.jacobian(X).dtype == dtype
        close(net.predict(X), twin.outputs(start, X), dtype)
        close(net.predict(X[0]), twin.outputs(start, X[:1]), dtype)
        close(net.error(X, t), twin.error(start, X, t), dtype)
        close(net.gradient(X, t)[1], gradient, dtype)
        close(net.jacobian(X), jacobian, dtype)


def dropout_factors(twin, rows, share):
    with np.errstate(over="ignore"):
        keys = dropout_key(twin.seed, 0, np.arange(rows, dtype=np.uint64))
    layers = enumerate(twin.sizes[1:-1], 1)
    drawn = [np.stack([uniform(keys, layer * 2**21 + unit) for unit in range(units)], 1) for layer, units in layers]
    return [(numbers >= np.float32(share)) / (1 - share) for numbers in drawn]


@given(twins(), ROWS, st.sampled_from([0, 0.25]), st.booleans())
def test_one_step_with_every_option_is_the_twins_on_all_three_engines(twin, rows, dropout, some_fixed):
    net, random = twin.network(), np.random.default_rng(twin.seed)
    X, t = reference.cases_for(net, rows)
    count = net.parameters.size
    groups = random.integers(0, count, count) * 7 - 20
    fixed = random.random(count) < 0.2 * some_fixed
    rates = tuple(random.uniform(0.5, 1, len(twin.sizes) - 1))
    rate_of = np.concatenate(
        [np.full(w.size + b.size, r) for w, b, r in zip(net.weights, net.biases, rates, strict=True)]
    )
    members = [np.flatnonzero(groups == group) for group in groups]
    leaders = np.array([(own[fixed[own]] if fixed[own].any() else own)[0] for own in members])
    start = net.parameters[leaders].astype(float)
    gradient = twin.gradient(start, X, t, dropout_factors(twin, rows, dropout))
    step = np.array([gradient[own].sum() for own in members]) * rate_of[leaders] * ~fixed[leaders]

    small = 0.1 / (np.abs(step).max() + 1)
    options = {"optimizer": nl.GradientDescent(tuple(small * r for r in rates)), "epochs": 1}
    options |= {"tied": groups, "fixed": fixed}
    swept = nl.sweep(twin.sizes, X, t, seeds=[twin.seed], **twin.options, dropout=dropout, **options)
    nets = [twin.network(dtype, dropout=dropout).train(X, t, **options).network for dtype in (np.float32, np.float64)]
    for found in (swept.parameters[0], *(each.parameters for each in nets)):
        assert np.array_equal(found, found[leaders])
        np.testing.assert_allclose(found, start - small * step, rtol=0, atol=2e-5)


def lion(w, g, m, v, decay, step):
    direction = np.tanh(20 * (step.beta1 * m + (1 - step.beta1) * g) / step.length)
    m *= step.beta2
    m += (1 - step.beta2) * g
    return w - step.rate * (direction + decay * w), m, v


@settings(max_examples=25)
@given(
    twins(),
    st.sampled_from([nl.Adam(0.01), nl.UnitGradient(0.05), nl.GradientDescent(0.002, 0.9), nl.Rule(lion, 0.01)]),
    st.sampled_from([{}, {"batch_size": 7}, {"batch_size": 10, "schedule": nl.Decay(warmup=0.2), "weight_decay": 0.1}]),
    st.sampled_from([0, 0.25]),
)
def test_the_three_engines_train_alike_for_many_steps(twin, optimizer, options, dropout):
    X, t = reference.cases_for(twin.network(), 23)
    options = {"optimizer": optimizer, "epochs": 4, "sample_weight": np.linspace(0.5, 2, 23), **options}
    single, double = (
        twin.network(dtype, dropout=dropout).train(X, t, validation=(X[:5], t[:5]), **options)
        for dtype in (np.float32, np.float64)
    )
    swept = nl.sweep(twin.sizes, X, t, seeds=[5, twin.seed], **twin.options, dropout=dropout, **options)
    np.testing.assert_allclose(single.losses, double.losses, rtol=1e-3, atol=1e-6)
    np.testing.assert_allclose(single.validation_losses, double.validation_losses, rtol=1e-3, atol=1e-6)
    assert swept.losses[1] == pytest.approx(double.network.error(X, t, options["sample_weight"]), rel=1e-3, abs=1e-6)


def test_dropout_silences_its_share_independently_and_keeps_the_mean():
    net = nl.Network([1, 40, 1], "linear", "linear", bias=False, dropout=0.3, seed=0)
    net.weights[0][:], net.weights[1][:] = 1, 1 / 40
    frozen = {"optimizer": nl.Adam(), "fixed": np.ones(80, bool), "reduction": "mean", "epochs": 2}
    losses = net.train(np.ones(50_000), np.ones(50_000), **frozen).losses
    assert losses == pytest.approx([0.5 * 0.3 / 0.7 / 40] * 2, rel=0.03)  # half the variance of a mean of 40
    assert losses[0] != losses[1]
    assert net.predict([1]).item() == pytest.approx(1)


@pytest.mark.parametrize("batch_size", [None, 600])
def test_with_all_options_the_weights_are_the_same_on_any_threads_and_in_any_calls(batch_size):
    options = {"activation": open_nets.softplus, "loss": open_nets.huber, "skip": True, "dropout": 0.2, "seed": 0}
    nets = [nl.Network([21, 70, 37, 3], **options) for _ in range(4)]
    X, t = reference.cases_for(nets[0], 1003)
    plan = {"optimizer": nl.Rule(lion, (0.01, 0.003, 0.001)), "batch_size": batch_size}
    plan["tied"] = np.arange(nets[0].parameters.size) % 4000
    before = nets[0].copy().train(X, t, epochs=0, **plan).network.error(X, t)
    for net, threads in zip(nets, (1, 2, 8), strict=False):
        net.train(X, t, epochs=30, threads=threads, **plan)
    for _ in range(30):
        nets[3].train(X, t, epochs=1, **plan)
    assert nets[0].error(X, t) < before
    assert all(np.array_equal(net.parameters, nets[0].parameters) for net in nets)


def test_a_margin_is_judged_without_dropout():
    options = {"optimizer": nl.Adam(0.05), "margin": 0.3, "epochs": 3000}
    runs = nl.sweep([2, 16, 1], *XOR, seeds=20, dropout=0.2, **options)
    for run in (nl.Network([2, 16, 1], dropout=0.2, seed=0).train(*XOR, **options), runs.replay(19)):
        assert run.solved
        assert np.abs(run.network.predict(XOR[0]) - XOR[1]).max() < 0.3
    assert np.array_equal(runs.replay(19).network.parameters, runs.parameters[19])


def test_copies_of_the_built_in_functions_train_as_they_do():
    def silu(z):
        return z / (1 + np.exp(-z))

    own = nl.Network([2, 9, 1], silu, lambda z: 1 / (1 + np.exp(-z)), lambda y, t: 0.5 * (y - t) ** 2, seed=0)
    built_in = nl.Network([2, 9, 1], "silu", "sigmoid", seed=0)
    own.train(*XOR, nl.Rule(updates.adam, 0.03), epochs=100)
    built_in.train(*XOR, nl.Adam(0.03), epochs=100)
    np.testing.assert_allclose(own.parameters, built_in.parameters, atol=1e-3)


def test_levenberg_marquardt_finds_a_shared_weight():
    X = np.random.default_rng(0).normal(size=(30, 2))
    y = X @ [1.0, 3.0]
    net = nl.Network([2, 1], output="linear", bias=False, dtype=np.float64, seed=0)
    net.train(X, y, nl.LevenbergMarquardt(), tied=[4, 4])
    assert net.parameters == pytest.approx([np.linalg.lstsq(X.sum(axis=1, keepdims=True), y)[0].item()] * 2, rel=1e-4)


def test_float64_is_precise_enough_for_a_gradient_check():
    net = nl.Network([2, 3, 1], dtype=np.float64, seed=0)
    X, gradient = XOR[0] + 1e-9 * np.ones(2), net.gradient(*XOR)[1]
    assert not np.array_equal(net.predict(X), net.predict(XOR[0]))

    def error(parameters):
        net.parameters = parameters
        return net.error(*XOR)

    np.testing.assert_allclose(slopes(error, net.parameters.copy(), 1e-5), gradient, atol=1e-10)
    net.weights[0] = 0.1
    assert net.parameters[0] == 0.1


def test_float64_diverges_and_sweeps_like_float32(tmp_path):
    net = nl.Network([2, 2, 1], "linear", "linear", dtype=float, seed=0)
    assert net.train(*XOR, nl.GradientDescent(100)).outcome == "diverged"
    assert np.isfinite(net.error(*XOR))
    options = {"seeds": 2, "epochs": 20, "dtype": np.float64, "out": tmp_path / "runs.csv"}
    runs, again = (nl.sweep([2, 2, 1], *XOR, **options) for _ in range(2))
    alone = nl.Network([2, 2, 1], dtype=np.float64, seed=1).train(*XOR, nl.Adam(0.03), epochs=20).network
    assert again.resumed == 2
    assert np.array_equal(runs.parameters[1], alone.parameters)
    assert np.array_equal(again.parameters, runs.parameters)


def test_a_sweep_is_not_resumed_with_an_edited_function_or_other_ties(tmp_path):
    def sweep(activation=lambda z: z * z, tied=range(9)):
        return nl.sweep([2, 2, 1], *XOR, seeds=2, epochs=2, activation=activation, tied=tied, out=tmp_path / "runs.csv")

    assert (sweep().resumed, sweep().resumed) == (0, 2)
    for changed in ({"activation": lambda z: z * z * z}, {"tied": [0, *range(8)]}):
        with pytest.raises(nl.NetlingError, match="other settings"):
            sweep(**changed)


def test_a_net_is_trained_on_in_a_process_that_never_defined_its_functions(python, tmp_path):
    net = nl.Network([2, 3, 2, 1], [open_nets.snake, "tanh"], open_nets.softplus, open_nets.huber, skip=True, seed=0)
    train = "net.train(*nl.datasets.xor(), nl.Adam(0.02), epochs=20, tied=[n // 2 for n in range(net.parameters.size)])"
    eval(train)
    net.save(tmp_path / "net")
    python(f"import sys, netling as nl; net = nl.load(sys.argv[1]); {train}; net.save(sys.argv[1])", tmp_path / "net")
    eval(train)
    loaded = nl.load(tmp_path / "net")
    assert np.array_equal(loaded.parameters, net.parameters)
    assert repr(loaded) == (
        "Network([2, 3, 2, 1], activation=[snake, 'tanh'], output=softplus, loss=huber, skip=True, seed=0)"
    )


def test_solve_takes_each_kind_of_function():
    own = {"activation": open_nets.snake, "output": open_nets.softsign, "loss": open_nets.huber}
    for name, function in own.items():
        run = nl.solve([2, 4, 1], *XOR, **{name: function}, seed=0)
        assert function.__name__ in repr(run.network)
        assert np.abs(run.network.predict(XOR[0]) - XOR[1]).max() < 0.4
    assert nl.solve([2, 4, 1], *XOR, output="sigmoid", seed=0).network.architecture.loss == "cross_entropy"


def test_solve_applies_a_users_loss_in_their_own_units():
    X, y = np.zeros((12, 1)), np.array([1.0, 1, 4] * 4)
    run = nl.solve([1, 1], X, y, loss=lambda y, t: (y / t - 1) ** 2, seed=0)
    assert run.network.predict([0]).item() == pytest.approx((1 / y).sum() / (1 / y**2).sum(), rel=0.01)
    assert run.losses[-1] == pytest.approx(run.network.error(X, y), rel=0.01)


def test_a_table_model_refuses_a_function_that_it_could_not_save():
    with pytest.raises(nl.NetlingError, match="by its name"):
        nl.Regressor(hidden=[4], activation=np.sin).fit(*nl.datasets.sine())


def test_a_table_models_stored_formulas_are_limited_together(tmp_path):
    path = tmp_path / "table.netling"
    nl.Regressor(hidden=[1] * 6, epochs=1).fit(*nl.datasets.sine()).save(path)
    with storage.reading(path) as contents:
        members = contents.settings["committees"][0]["members"]
    members[:] = [members[0] | {"weight": 0.5} for _ in range(2)]
    contents.arrays.update({name.replace("net0", "net1"): array for name, array in contents.arrays.items()})
    costly = {"inputs": 1, "lines": [["tanh", 0]] * 100, "results": [1, 1]}
    for member, name in zip(members, "fg", strict=True):
        member["hidden"] = [costly | {"name": f"{name}{layer}"} for layer in range(6)]
    storage.write(path, contents)
    with pytest.raises(nl.NetlingError, match="found 1,200"):
        nl.load(path)


def test_biases_that_are_not_there_cannot_be_set():
    net = nl.Network([2, 2, 1], bias=False)
    net.biases = [0, 0]
    with pytest.raises(nl.NetlingError, match="no biases"):
        net.biases[0] = 1
    with pytest.raises(nl.NetlingError, match="for each layer"):
        net.weights = 0


def test_layers_can_change_places():
    net = nl.Network([2, 2, 2], seed=0)
    before = np.array(net.weights)
    net.weights = net.weights[::-1]
    assert np.array_equal(net.weights, before[::-1])


def test_it_needs_nothing_but_numpy(python):
    script = """
        import sys
        class Absent:
            def find_spec(self, name, path=None, target=None):
                if name.partition(".")[0] not in (*sys.stdlib_module_names, "numpy", "netling") and name[0] != "_":
                    return None
                return next(filter(None, (finder.find_spec(name, path) for finder in finders)), None)
        finders, sys.meta_path = sys.meta_path, [Absent()]
        import netling as nl
        X, y = nl.datasets.xor()
        net = nl.Network([2, 4, 1], lambda z: z * z, seed=0)
        print(net.train(X, y, margin=0.4).outcome, "Forward" in net.explain(X[0], y[0]), net.predict(X).dtype)
        print(nl.solve([2, 2, 1], X, y, seed=0).outcome, nl.solve([1, 8, 1], *nl.datasets.sine(30), seed=0).outcome)
        print("numba" in sys.modules, net._repr_svg_())
    """
    assert python(textwrap.dedent(script)).stdout == "solved True float32\nsolved solved\nFalse None\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tied": [1, 2]}, r"shape \(9,\)"),
        ({"tied": np.arange(9) / 2}, "whole number"),
        ({"tied": np.arange(9) > 3}, "whole number.*found bool"),
        ({"tied": np.full(9, np.inf)}, "whole number"),
        ({"optimizer": nl.Adam((0.1, 0.1, 0.1))}, "3 rates given for 2 layers"),
        ({"reduction": "mean", "snapshots": 0}, "snapshots"),
        ({"reduction": "mean", "balanced": True, "y": [0.1, 0.2, 0.3, 0.4], "tied": [0] * 9}, "classes"),
        ({"optimizer": None, "epochs": 10**8, "snapshots": 1}, "less often"),
    ],
)
def test_a_refused_call_changes_nothing(options, message):
    net, twin = nl.Network([2, 2, 1], seed=0), nl.Network([2, 2, 1], seed=0)
    with pytest.raises(nl.NetlingError, match=message):
        net.train(**{"X": XOR[0], "y": XOR[1], "optimizer": nl.Adam()} | options)
    assert net.architecture == twin.architecture
    assert np.array_equal(net.parameters, twin.parameters)


@pytest.mark.parametrize("rows", [8, 5000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_callback_that_edits_the_cases_does_not_change_the_run(rows, dtype):
    X, y = (each.astype(dtype) for each in nl.datasets.moons(rows))
    plain, meddled = (nl.Network([2, 3, 1], dtype=dtype, seed=0) for _ in range(2))
    plain.train(X, y, nl.Adam(), epochs=3)
    meddled.train(X, y, nl.Adam(), epochs=3, callback=lambda run: y.fill(0))
    assert np.array_equal(plain.parameters, meddled.parameters)


def test_a_sweeps_schedule_goes_on_beyond_what_a_float32_can_count():
    def probe(w, g, m, v, decay, step):
        return step.rate, m, v

    options = {"optimizer": nl.Rule(probe, 1.0), "schedule": nl.Decay(to=0.25), "batch_size": 1, "epochs": 4400}
    runs = nl.sweep([1, 1], np.zeros(4000), np.zeros(4000), seeds=1, output="linear", bias=False, **options)
    assert runs.parameters.item() == pytest.approx(0.25, abs=1e-5)
