"""The kernels run on random shapes with guard values around every buffer."""

import math
import sys
from contextlib import contextmanager
from unittest import mock

import numpy as np
import open_nets
import reference
from hypothesis import given
from hypothesis import strategies as st

import netling as nl
from netling import engine
from netling.core.optimizers import rate_of, with_rate
from netling.engine.compiled import division, population, training  # noqa: F401  (now, so that buffers get guards)
from netling.engine.simd import pointers
from netling.engine.simd.cpu import LANES

GUARD = 4096
POISON = np.float32(np.nan)  # a stray read spoils the result, and a stray write spoils the guard


@contextmanager
def guarded():
    """Yields a function that puts guards around a copy of an array. The engine's own buffers get them too."""
    guards = []

    def fenced(array):
        raw = np.full(array.size + 2 * GUARD + 16, POISON)
        start = GUARD + -raw.ctypes.data % 64 // 4
        raw[start : start + array.size] = array.ravel()
        guards.extend([raw[:start], raw[start + array.size :]])
        return raw[start : start + array.size].reshape(array.shape)

    def zeros(*shape):
        return fenced(np.zeros(math.prod(shape) * LANES)).reshape(*shape, LANES)

    real = pointers.aligned_zeros
    users = [module for name, module in sys.modules.items() if name.startswith("netling.")]
    patches = [mock.patch.object(m, "aligned_zeros", zeros) for m in users if vars(m).get("aligned_zeros") is real]
    engine.predictor.cache_clear()
    for patch in patches:
        patch.start()
    try:
        yield fenced
    finally:
        mock.patch.stopall()
    assert len(guards) > 20
    assert all((guard.view(np.uint32) == POISON.view(np.uint32)).all() for guard in guards)


def signum(w, g, m, v, decay, step):
    return w - step.rate * (np.sign(m + g / (step.length + 1)) + decay * w), 0.9 * m + g, v


@given(
    sizes=st.lists(st.integers(1, 10) | st.integers(1, 90), min_size=2, max_size=4),
    rows=st.integers(1, 40) | st.integers(1, 400),
    batch_size=st.none() | st.integers(1, 200),
    end=st.sampled_from([*reference.ENDS, (open_nets.softsign, open_nets.huber)]),
    optimizer=st.sampled_from(
        [nl.Adam(0.01), nl.UnitGradient(0.01), nl.Rprop(), nl.GradientDescent(1e-4), nl.Rule(signum)]
    ),
    wiring=st.fixed_dictionaries(
        {
            "activation": st.sampled_from(["tanh", open_nets.snake]),
            "skip": st.booleans(),
            "bias": st.booleans(),
            "dropout": st.sampled_from([0, 0.2]),
        }
    ),
    tied=st.booleans(),
    own_rates=st.booleans(),
)
def test_no_kernel_reads_or_writes_beside_its_memory(sizes, rows, batch_size, end, optimizer, wiring, tied, own_rates):
    sizes[-1] += end[0] == "softmax"
    wiring |= {"output": end[0], "loss": end[1]}
    if own_rates and (rate := rate_of(optimizer)):
        optimizer = with_rate(optimizer, tuple(rate / layer for layer in range(1, len(sizes))))
    sweep = nl.sweep
    with guarded() as fenced:
        net = nl.Network(sizes, **wiring, seed=0)
        net.state.parameters = fenced(net.parameters)
        X, t = map(fenced, reference.cases_for(net, rows))
        options = {"epochs": 2, "batch_size": batch_size, "margin": 1e-9, "weight_decay": 0.01}
        options["sample_weight"] = fenced(np.linspace(1, 2, rows))
        options["tied"] = np.arange(net.parameters.size) % (net.parameters.size // 2 + 1) if tied else None
        results = [
            net.jacobian(X),
            net.predict(X[-1:]),
            *net.activations(X),
            net.gradient(X, t)[1],
            net.train(X, t, optimizer, validation=(X, t), **options).losses,
        ]
        runs = sweep(sizes, X, t, seeds=3, optimizer=optimizer, test=(X, t), **wiring, **options)
        if end[1] == "squared" and net.parameters.size < 200 and not wiring["dropout"]:
            results.append(net.train(X, t, nl.LevenbergMarquardt(), epochs=1).losses)
        assert all(np.isfinite(result).all() for result in (*results, net.parameters, runs.losses, runs.test_losses))


@given(
    sizes=st.lists(st.integers(1, 10) | st.integers(1, 120), min_size=2, max_size=4),
    batch_size=st.integers(1, 200),
    wiring=st.fixed_dictionaries({"skip": st.booleans(), "bias": st.booleans()}),
)
def test_nor_does_a_gradient_that_is_shared_out_by_units(sizes, batch_size, wiring):
    by_units = mock.patch.object(training, "for_training", return_value=division.Division(4, 3, by_units=True))
    with guarded() as fenced, by_units:
        net = nl.Network(sizes, **wiring, seed=0)
        X, t = map(fenced, reference.cases_for(net, 203))
        net.train(X, t, nl.Adam(0.01), epochs=1, batch_size=batch_size)
        assert np.isfinite(net.parameters).all()
