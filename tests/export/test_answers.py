"""Real ONNX Runtime and a real C compiler, against `predict`."""

from dataclasses import dataclass

import numpy as np
import pytest

import netling as nl
from netling.core import program
from netling.core.architecture import HIDDEN_ACTIVATIONS, OUTPUTS, Array
from netling.core.model import Slot
from netling.export import onnx_format, to_bytes
from netling.tables.features import blocks as features


@pytest.mark.parametrize(
    ("activation", "output"),
    [*((name, "linear") for name in HIDDEN_ACTIVATIONS), *(("tanh", name) for name in OUTPUTS)],
)
def test_every_activation_and_output(agrees, activation, output):
    net = nl.Network([3, 7, 5, 2], activation, output, init=nl.Normal(1), seed=0)
    X = np.random.default_rng(0).normal(0, 2, (100, 3))
    agrees(net, X, net.predict(X))


@pytest.mark.parametrize("sizes", [[1, 1], [2, 3], [1, 1, 1], [2, 9, 1, 12, 3, 4, 2]])
def test_odd_shapes_with_mixed_activations(agrees, sizes):
    net = nl.Network(sizes, ["silu", "leaky_relu", "tanh", "linear", "silu"][: len(sizes) - 2], "linear", seed=1)
    X = np.random.default_rng(0).normal(0, 2, (50, sizes[0]))
    agrees(net, X, net.predict(X))


@pytest.mark.parametrize("output", ["softmax", "logistic"])
def test_saturated_units_do_not_overflow(agrees, output):
    net = nl.Network([1, 2, 2], "silu", output, seed=0)
    net.parameters = [300, -300, 0, 0, 1, -1, -1, 1, 0, 0]
    X = np.array([[-9.0], [-1], [0], [1], [9]])
    agrees(net, X, net.predict(X))


@pytest.mark.parametrize("kind", features.BLOCKS.values())
def test_every_block(agrees, build, kind):
    model, rows = build.model([[build.block(kind)]]), build.rows()
    agrees(model, rows, model.answer(rows))


@pytest.mark.parametrize(
    "options",
    [
        {"targets": ("price", "weight"), "middle": [17_000, 1e-6], "spread": [100, 1e-7]},
        {"classes": ("no", "yes"), "outputs": 1},
        {"classes": ("c", "a", "b")},
    ],
)
def test_ensembles_with_categories_and_gaps(agrees, build, options):
    model, rows = build.ensemble(**options), build.rows()
    rows[0], rows[1:5, 1] = np.nan, [-5, 3, 1e9, 0.5]  # nothing known, and indexes of no category
    agrees(model, rows, model.answer(rows))


def test_infinite_inputs_are_cut_off_as_in_predict(agrees, build):
    model, rows = build.model([[build.block(features.Softened), build.block(features.TargetEncoding)]]), build.rows()
    rows[:2] = [[np.inf], [-np.inf]]
    agrees(model, rows, model.answer(rows))


@pytest.mark.parametrize("slots", [(), (Slot("x"),)])
@pytest.mark.parametrize("options", [{"middle": 3.5}, {"classes": ("a", "b"), "middle": [0.25, 0.75]}])
def test_a_model_that_only_knows_the_prior(agrees, build, slots, options):
    agrees(build.model([], slots, **options), np.zeros((3, len(slots))), np.tile(options["middle"], (3, 1)))


@dataclass(frozen=True, eq=False)
class Invented(features.Block):
    """Uses what no real block does yet."""

    tag = "invented"
    shift: Array

    def __len__(self):
        return 4 * len(self.slots) + 1

    def __call__(self, values, absent):
        x = values[:, self.slots] - (self.shift - values[:, self.slots[::-1]])
        y = np.sign(x) * np.log1p(np.abs(x)) - -np.cos(x) / (2 * (1 + x**2))
        y *= np.where(((x >= 0) & (x <= 1)) | ~(x < 2) | (x != x), -1.5, np.square(x).clip(0, 1))
        mixed = np.tanh(x @ np.outer(self.shift, self.shift[::-1]))
        return np.concatenate([y, mixed, x - y.sum(axis=1, keepdims=True), x > 0, np.ones((len(x), 1))], axis=1)


def test_a_new_block_needs_no_export_code(agrees, build):
    model, rows = build.model([[build.block(Invented)], [build.block(features.Ramps)]]), build.rows()
    agrees(model, rows, model.answer(rows))


@pytest.mark.parametrize(
    "clip", [lambda x: np.clip(x, 0, None), lambda x: np.clip(x, a_min=None, a_max=1), lambda x: x.clip(min=0)]
)
def test_clipping_on_one_side(agrees, build, clip):
    class Clipped(features.Block):
        tag = "clipped"

        def __call__(self, values, absent):
            return clip(values[:, self.slots])

    model, rows = build.model([[Clipped([0, 3])]]), build.rows()
    agrees(model, rows, model.answer(rows))


def test_a_block_that_cannot_be_traced_is_refused(build):
    class Sorted(features.Block):
        tag = "sorted"

        def __call__(self, values, absent):
            return np.sort(values[:, self.slots])

    with pytest.raises(nl.NetlingError, match=r"np\.sort, which cannot be exported"):
        to_bytes(build.model([[Sorted([0, 3])]]), "c", "mix")


def test_onnx_spells_every_operation():
    assert set(program.ELEMENTWISE) <= {*onnx_format.OPERATORS, "log1p"}
