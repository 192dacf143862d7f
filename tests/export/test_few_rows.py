"""The compiled ways to a table model's answers, against its NumPy code."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import netling as nl
from netling.errors import NetlingError
from netling.tables import model as model_module
from netling.tables.features import blocks
from netling.tables.members import Ensemble, Member, make_features, run_nets
from netling.tables.transform import Transform


def plainly(model, rows):
    def features_of(kept, values, absent):
        return np.hstack([block(values, absent) for block in kept])

    with np.errstate(all="ignore"):
        return model.compute(rows, features_of, run_nets, "float64")


def assert_as_plainly(model, rows):
    answers, expected = model.answer(rows), plainly(model, rows)
    assert model._runner is not None
    assert np.ptp(expected) > 0
    np.testing.assert_allclose(answers, expected, rtol=1e-12, atol=1e-13 * np.abs(expected).max())
    assert np.array_equal(answers, np.vstack([model.answer(row[None]) for row in rows]))


@pytest.mark.parametrize(
    "options",
    [
        {"middle": 1e-60 / 3, "spread": 1e-60 / 7},
        {"targets": ("y", "z"), "middle": 1 / 3, "spread": 1 + 1e-9},
        {"classes": ("a", "b"), "outputs": 1},
        {"classes": ("a", "b", "c")},
    ],
)
def test_every_block_is_answered_in_float64(build, options):
    rows = build.rows(count=20, gaps=0.2)
    rows[:3] = [[1e300, 7, -1e9, 0], [-1e300, -5, 1e9, 1e-300], [np.nan] * 4]
    assert_as_plainly(build.ensemble(**options), rows)


def test_logarithms_and_trends_are_not_rounded(build):
    extra = (blocks.TargetEncoding([1, 1], [0, 4], [3, 7], np.linspace(-1, 1, 8)),)
    transform = Transform(np.array([1 / 3, 0]), np.array([2.1, 0]), np.array([1 / 7, 0.3]), 2, extra, extra)
    model = replace(build.ensemble(targets=("y", "z")), transform=transform, never_negative=True)
    assert_as_plainly(model, build.rows(count=20))


@pytest.mark.parametrize("activation", ["logistic", "tanh", "relu", "leaky_relu", "silu", "linear"])
@pytest.mark.parametrize("wiring", [{"dtype": np.float64}, {"skip": True, "bias": False}])
def test_any_net_may_be_a_member(build, activation, wiring):
    net = nl.Network([4, 7, 8, 1], activation, "linear", seed=0, **wiring)
    ensemble = Ensemble((blocks.Plain(range(4)),), (Member(net.state, 1.0),))
    assert_as_plainly(replace(build.plain(), ensembles=(ensemble,)), build.rows(count=5))


def test_numpy_answers_where_the_kernel_lacks_an_operation(build):
    class Bent(blocks.Plain):
        def __call__(self, values, absent):
            return np.log1p(abs(values))

    model, rows = build.model([[Bent(range(4))]]), build.rows(count=3)
    assert np.array_equal(model.answer(rows), plainly(model, rows))


@pytest.mark.parametrize("estimator", [nl.Regressor, nl.Classifier])
def test_a_loop_with_partial_fit_records_only_a_model_that_stays(estimator, monkeypatch):
    recorded, runner = [], model_module.program_runner
    monkeypatch.setattr(model_module, "program_runner", lambda program: recorded.append(program) or runner(program))
    X = np.random.default_rng(0).normal(size=(60, 3))
    y = np.sign(X[:, 0])
    learner = estimator((8,), epochs=2, random_state=0, threads=1).fit(X[:40], y[:40]).partial_fit(X[:1], y[:1])
    recorded.clear()
    for row in range(40, 60):
        learner.predict(X[[row]])
        learner.partial_fit(X[[row]], y[[row]])
    assert not recorded
    answers = [pickle.loads(pickle.dumps(learner.model_)).answer(X[:2])]
    answers += [learner.model_.answer(X[:2]) for _ in range(20)]
    assert len(recorded) == 1
    np.testing.assert_allclose(answers, [plainly(learner.model_, X[:2])] * 21, rtol=1e-12)


def test_an_overflow_is_refused(build):
    with pytest.raises(NetlingError, match="overflow"):
        build.plain(spread=1e308).answer(np.full((1, 4), 1e9))


def test_threads_and_copies_get_the_same_answers(build):
    model, rows = build.ensemble(), build.rows(count=400)
    parts = np.split(rows, 20) * 20
    size = len(pickle.dumps(model))
    expected = list(map(model.answer, parts))
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(model.answer, parts)), expected)
    assert len(pickle.dumps(model)) < 1.2 * size
    assert np.array_equal(copy.deepcopy(model).answer(parts[0]), expected[0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("rows", "units"), [(1, 1), (32, 64), (77, 101)])
def test_compiled_conjunctions_are_the_blocks(dtype, rows, units):
    random = np.random.default_rng(rows)
    slots = random.integers(6, size=40)
    is_category = slots < 2
    middle = np.where(is_category, random.integers(3, size=40), random.normal(size=40))
    slope = random.choice([-1, 1], 40) * np.where(is_category, 1, random.uniform(0.1, 3, 40))
    terms = random.integers(40, size=blocks.TERMS * units)
    block = blocks.Conjunctions(slots, middle, slope, is_category, random.integers(2, size=40), terms)
    values = np.hstack([random.integers(-1, 3, (rows, 2)), random.normal(size=(rows, 4))]).astype(dtype)
    absent = (random.random(values.shape) < 0.2).astype(dtype)
    assert np.array_equal(make_features([block], values, absent), block(values, absent))
