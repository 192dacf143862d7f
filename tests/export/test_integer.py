"""Headers in integers, against `predict`, and on the chips themselves."""

import re
from dataclasses import replace

import numpy as np
import pytest
from own_activations import FUNCTIONS

import netling as nl
from netling.core.architecture import HIDDEN_ACTIVATIONS
from netling.core.model import Slot
from netling.export import export, to_bytes
from netling.export.integer import arithmetic
from netling.export.integer.making import integer_program
from netling.export.probes import probe_rows
from netling.tables.bounded import Bounded
from netling.tables.features import blocks as features
from netling.tables.fit.flash.budgeting import _will_do
from netling.tables.members import Member
from netling.tables.transform import Transform

MISSING, GREATEST = -(2**31), 2**31 - 1
MAIN = """#include <stdio.h>
#include "mix.h"
int main(void) {
    int32_t x[MIX_INPUTS + 1], y[MIX_OUTPUTS];
    FILE *rows = fopen("rows", "rb");
    while (fread(x, 4, MIX_INPUTS + 1, rows)) {
        mix_predict(x, y);
        for (int i = 0; i < MIX_OUTPUTS; i++) printf("%ld ", (long)y[i]);
    }
    return fclose(rows);
}
"""


class Header:
    """Used as its user would, by the scales that the export states."""

    def __init__(self, model, tool, folder):
        self._tool, self._folder = tool, folder
        self.report = export(model, folder / "mix.h", integer=True)
        self.facts, self.text = self.report.to_json(), (folder / "mix.h").read_text("ascii")
        (folder / "main.c").write_text(MAIN)
        checks = ["-fsanitize=undefined", "-fno-sanitize-recover"]
        tool("gcc", "-std=c99", *checks, "main.c", "-o", "main", cwd=folder)

    def encode(self, rows):
        return np.nan_to_num(np.rint(rows * self.facts["input_scales"]), nan=MISSING).astype(np.int32)

    def run(self, given):
        np.column_stack([given, np.zeros(len(given))]).astype(np.int32).tofile(self._folder / "rows")
        printed = self._tool(str(self._folder / "main"), cwd=self._folder)
        return np.array(printed.split(), np.int64).reshape(len(given), -1)

    def answer(self, rows):
        return self.run(self.encode(rows)) / self.facts["output_scales"]


@pytest.fixture
def header(tool, tmp_path):
    return lambda model: Header(model, tool, tmp_path)


def extreme_rows(inputs, count=60):
    random = np.random.default_rng(0)
    ends = random.choice([MISSING, MISSING + 1, GREATEST, 0, -1], (count, inputs))
    anywhere = random.integers(MISSING, GREATEST, (count, inputs)) >> random.integers(31, size=(count, inputs))
    return np.where(random.random((count, inputs)) < 0.5, ends, anywhere).astype(np.int32)


@pytest.fixture
def agrees_in_integers(header):
    """Within 0.3% of the range; and with extreme inputs, no fault, and the bits that the export reckoned with."""

    def check(model, rows):
        made, expected = header(model), model.answer(rows)
        span = np.ptp(expected, axis=0)
        assert (np.abs(made.answer(rows) - expected) <= 0.003 * np.where(span > 0, span, 1)).all()
        extremes = extreme_rows(rows.shape[1])
        reckoned = arithmetic.run(integer_program(model, 0.003)[0], extremes.astype(np.int64))
        assert np.array_equal(made.run(extremes), reckoned)
        assert not re.search(r"\b(float|double|math|malloc)\b", re.sub(r"/\*.*?\*/", "", made.text, flags=re.S))
        return made

    return check


X = np.random.default_rng(0).normal(size=(200, 3))


def knowing_x(net):
    net.state.note_inputs(X)
    return net


def test_every_activation(agrees_in_integers):
    sizes = [3, *[3] * len(HIDDEN_ACTIVATIONS), 4]
    net = nl.Network(sizes, HIDDEN_ACTIVATIONS, "softmax", skip=True, init=nl.Normal(0.5), seed=0)
    agrees_in_integers(knowing_x(net), X)


def test_the_sixteenth_layer_and_its_helper_have_two_names(agrees_in_integers):
    agrees_in_integers(knowing_x(nl.Network([3] * 17, "relu", "linear", skip=True, seed=0)), X)


def test_users_functions_with_every_operation(agrees_in_integers):
    net = nl.Network([3, *[2] * len(FUNCTIONS), 3], FUNCTIONS, "linear", skip=True, init=nl.Normal(0.4), seed=0)
    agrees_in_integers(knowing_x(net), X)


@pytest.mark.parametrize(
    "options",
    [
        {"targets": ("price", "weight"), "middle": [1e9, 1e-6], "spread": [1e7, 1e-7]},
        {"classes": ("no", "yes"), "outputs": 1},
        {"classes": ("c", "a", "b")},
    ],
)
def test_ensembles_of_every_block(agrees_in_integers, build, options):
    rows = build.rows()
    rows[0], rows[1:4, 1] = np.nan, [-5, 3, 40]  # nothing known, and indexes of no category
    agrees_in_integers(build.ensemble(**options), rows)


class Odd(features.Block):
    """Operations between two columns, which no curve can stand for."""

    tag = "odd"

    def __len__(self):
        return 7 * len(self.slots) + 2

    def __call__(self, values, absent):
        a, b = values[:, self.slots], values[:, self.slots[::-1]] * np.float32([1, -2])
        both = np.where((a > b) | ~(0.3 >= b), np.minimum(a, b), np.maximum(a - b, a))  # noqa: SIM300
        steps = ((a > 0.1) @ np.ones((2, 1)) >= 2) * 1.0
        parts = [both, a / (2 + np.abs(b)), np.abs(1 - a), np.floor(b), a * np.sin(b), np.exp(a - b) / 99, a + 0 * b]
        return np.concatenate([*parts, steps, both.sum(axis=1, keepdims=True)], axis=1)


def test_a_new_block_needs_no_export_code(agrees_in_integers, build):
    agrees_in_integers(build.model([[Odd([0, 3])]]), build.rows())


def test_a_default_model_with_a_log_link_and_its_intervals(agrees_in_integers):
    rows = np.random.default_rng(0).normal(size=(300, 3))
    y = np.exp(2 * rows[:, 0] + (rows[:, 1] > 0) + np.random.default_rng(1).normal(0, 0.2, 300))
    model = nl.Regressor(epochs=10, random_state=0).fit(rows, y).model_
    assert model.transform
    agrees_in_integers(Bounded(model, 0.9), rows)


def prices(low, high):
    rows = np.random.default_rng(0).uniform(size=(300, 2))
    y = low * (high / low) ** rows[:, 0] * np.random.default_rng(1).lognormal(0, 0.1, 300)
    return nl.Regressor(epochs=10, random_state=0).fit(rows, y).model_, rows


def test_the_cheapest_prices_and_their_intervals_are_within_a_percent(agrees_in_integers):
    model, rows = prices(18, 648_000)
    bounded = Bounded(model, 0.9)
    assert model.answer(rows).min() < 25
    assert agrees_in_integers(bounded, rows).answer(rows) == pytest.approx(bounded.answer(rows), rel=0.01)


def test_prices_that_span_more_than_int32_are_refused():
    with pytest.raises(nl.NetlingError, match=r"more powers of ten .* Train on its logarithm"):
        to_bytes(prices(1, 1e10)[0], "c", "mix", integer=True)


@pytest.mark.parametrize("second_is_logarithm", [False, True])
def test_targets_of_any_unit_and_their_intervals(agrees_in_integers, second_is_logarithm):
    rows = np.random.default_rng(0).normal(size=(300, 2))
    y = 1.5 * rows + np.random.default_rng(1).normal(0, 0.1, (300, 2))
    y = np.where([True, second_is_logarithm], np.exp(y), y) * [1e-7, 1e5]
    model = nl.Regressor(epochs=10, random_state=0).fit(rows, y).model_
    assert (model.transform.shifts > 0).tolist() == [True, second_is_logarithm]
    agrees_in_integers(Bounded(model, 0.9), rows)


@pytest.mark.parametrize("options", [{}, {"classes": ("c", "a", "b")}])
def test_a_wide_layer_takes_little_stack(agrees_in_integers, build, run_c, tmp_path, options):
    terms = np.random.default_rng(0).integers(5, size=features.TERMS * 700)
    model = build.model([[replace(build.block(features.Conjunctions), terms=terms)]], hidden=(), **options)
    model.members[0].state.parameters *= 0.3
    rows = build.rows()
    assert agrees_in_integers(model, rows).facts["stack"] < 1600
    assert export(model, tmp_path / "floats.h").sizes.stack < 1100
    assert run_c(model, rows, model.interface.outputs) == pytest.approx(model.answer(rows), abs=2e-5)


def test_arithmetic_on_a_scale_has_32_bits_on_avr(tool, build, tmp_path):
    export(build.plain(classes=("no", "yes"), outputs=1), tmp_path / "mix.h", integer=True)
    (tmp_path / "main.c").write_text(
        '#include "mix.h"\ntypedef char wide[7 * MIX_PROBABILITY_SCALE == 70000 ? 1 : -1];\n'
    )
    tool("avr-gcc", "-mmcu=atmega328p", "-std=c99", "-c", "main.c", cwd=tmp_path)


@pytest.mark.parametrize("slots", [(), (Slot("x"),)])
def test_a_model_that_only_knows_the_prior(header, build, slots):
    assert header(build.model([], slots, middle=3.5)).answer(np.zeros((1, len(slots)))).tolist() == [[3.5]]


def test_columns_go_in_at_powers_of_ten_and_saturate(agrees_in_integers):
    random = np.random.default_rng(0)
    columns = {"adc": random.integers(4096, size=300), "celsius": random.normal(20, 8, 300).round(1)}
    columns |= {"clock": 1_790_000_000 + random.integers(10**8, size=300), "bytes": random.integers(10**12, size=300)}
    rows = np.column_stack([*columns.values(), random.lognormal(-20, 2, 300)])
    model = nl.Regressor((6,), epochs=20, random_state=0).fit(rows, rows[:, 0] / 100 + rows[:, 1]).model_
    made = agrees_in_integers(model, rows)
    assert made.facts["input_scales"][:3] == [1, 1000, 1]
    assert made.facts["input_scales"][3] < 1
    limit = int(re.search(r"saturates at -?\d+ and (\d+)", made.text)[1])
    far = np.tile(made.encode(rows[:1]), (3, 1))
    far[:, 0] = [4095, limit, GREATEST]
    within, at_limit, beyond = made.run(far)
    assert within != at_limit == beyond
    assert limit > 8 * 4095


def test_decades_of_timestamps_need_only_one_slot(agrees_in_integers, build):
    slots = [Slot("when", "date", -3650.25, 3650.5, 0.3, 2700, origin="2000-01-01")]
    model = build.model([[features.Waves([0, 0], [1 / 2700, 7 / 2700], [0, 0.25])]], slots, hidden=())
    assert agrees_in_integers(model, build.rows(slots)).facts["inputs"] == 1


def test_named_constants_and_the_threshold(tool, build, tmp_path):
    model = build.plain(classes=("no", "yes"), outputs=1)
    row = np.array([[5000, 1, 29.25, np.nan]])
    probability = model.answer(row)[0, model.positive]
    for name, level in (("low", probability - 0.002), ("high", probability + 0.002)):
        export(model.with_threshold(level), tmp_path / f"{name}.h", integer=True)
    (tmp_path / "main.c").write_text(
        """#include <stdio.h>\n#include "low.h"\n#include "high.h"\n#include "low.h"
        int main(void) { int32_t x[LOW_INPUTS], y[LOW_OUTPUTS];
        x[LOW_SLOT_MASS] = 5000 * LOW_INPUT_SCALE_MASS; x[LOW_SLOT_ISLAND] = LOW_CATEGORY_ISLAND_DREAM;
        x[LOW_SLOT_DAY] = LOW_INPUT_SCALE_DAY / 4 * 117; x[LOW_SLOT_DEPTH] = LOW_MISSING;
        low_predict(x, y); printf("%d %d %d", low_class(y), high_class(y), y[0] + y[1] - LOW_PROBABILITY_SCALE); }
        """
    )
    tool("g++", "-std=c++11", "main.c", "-o", "main", cwd=tmp_path)
    assert tool(str(tmp_path / "main"), cwd=tmp_path) == f"{model.positive} {1 - model.positive} 0"


def test_a_check_runs_the_real_header(tool, build, tmp_path, monkeypatch):
    tool("cc", "--version", cwd=tmp_path)
    net = nl.Network([3, 5, 2], "tanh", "linear", seed=0)
    assert 0 < export(net, tmp_path / "mix.h", integer=True, check=X).check.share < 0.003
    monkeypatch.setattr("netling.export.c.helpers.LIMIT", "static $type $function($type a, $type b) { return b; }")
    with pytest.raises(nl.NetlingError, match="above the tolerance of 0.003"):  # noqa: RUF043
        export(net, tmp_path / "wrong.h", integer=True, check=X)
    assert not (tmp_path / "wrong.h").exists()


@pytest.mark.parametrize("unit", [1e-7, 1e5])
def test_a_plain_net_keeps_the_ranges_of_all_its_training(agrees_in_integers, tmp_path, unit):
    net, rows = nl.Network([3, 5, 1], "relu", "linear", bias=False, seed=0), X * unit
    for part in (rows, rows / 1e4):
        net.train(part, part[:, 0], nl.GradientDescent(1e-20), epochs=1)
    net.save(tmp_path / "net.netling")
    agrees_in_integers(nl.load(tmp_path / "net.netling"), rows)


def test_a_long_tail_in_a_plain_nets_inputs_costs_no_precision(header):
    net = nl.Network([1, 1], output="logistic", seed=0)
    net.parameters = [40, -20]
    net.state.note_inputs(np.array([[0], [3000]]))
    rows = np.linspace(0.4, 0.6, 200)[:, None]
    assert header(net).answer(rows) == pytest.approx(net.predict(rows), abs=0.003)


def test_one_inputs_outliers_do_not_blur_another(header):
    net = nl.Network([2, 1], output="logistic", seed=0)
    net.parameters = [40, 0, -20]
    net.state.note_inputs(np.array([[0, 0], [3000, 1]]))
    rows = np.column_stack([np.linspace(0.4, 0.6, 200), np.linspace(0, 1, 200)])
    assert header(net).answer(rows) == pytest.approx(net.predict(rows), abs=0.003)


def trained_on_outliers(activation, output, times):
    rows = np.random.default_rng(11).normal(size=(600, 4))
    y = np.sin(2 * rows[:, 0]) + rows[:, 1] * rows[:, 2]
    rows[np.arange(12), np.arange(12) % 4] *= times
    net = nl.Network([4, 16, 16, 1], activation, output, seed=11)
    net.train(rows, y if output == "linear" else 1.0 * (y > 0), nl.Adam(0.01), epochs=300)
    return net, rows


@pytest.mark.parametrize("activation", ["relu", "silu"])
def test_a_plain_net_that_trained_on_outliers(agrees_in_integers, activation):
    agrees_in_integers(*trained_on_outliers(activation, "linear", 1000))


def test_outliers_that_leave_too_few_bits_are_refused():
    net = nl.Network([1, 2, 1], "relu", "logistic", seed=0)
    net.parameters = [1, 1, 0, -1, 8, -8, -4]  # a ramp from 0 to 1, as the difference of two units
    net.state.note_inputs(np.array([[0], [1e7]]))
    with pytest.raises(nl.NetlingError, match="train on its logarithm"):
        to_bytes(net, "c", "mix", integer=True)


def test_every_way_of_training_keeps_the_ranges():
    rows, y = [[0, -5], [9000, 1], [3, 2]], [0, 1, 0]
    runs = nl.sweep([2, 1], rows, y, seeds=2, epochs=2)
    run = nl.Network([2, 1], seed=0).train(rows, y, nl.Adam(), epochs=2, snapshots=1)
    for net in (runs.network(0), runs.replay(1).network, run.network_at(1), nl.solve([2, 1], rows, y, seed=0).network):
        assert net.state.input_ranges.tolist() == [[0, -5], [9000, 2]]


def test_a_plain_net_without_ranges_needs_real_rows(tool, tmp_path):
    tool("cc", "--version", cwd=tmp_path)
    net, far = nl.Network([3, 5, 1], "relu", "linear", seed=0), X * [1e5, 1, 1e5]
    with pytest.raises(nl.NetlingError, match="Give rows that span them"):
        export(net, tmp_path / "mix.h", integer=True)
    assert re.search(r"saturate.*\n  0 from -\S+ to", str(export(net, tmp_path / "mix.h", integer=True, check=X)))
    assert export(net, tmp_path / "mix.h", integer=True, check=far).check.share < 0.003


def test_values_that_made_up_rows_never_wake_keep_their_range(agrees_in_integers, build):
    """The second class needs all inputs at their top at once."""
    slots = [Slot(name, high=1000, scale=1000, decimals=0) for name in "abcdef"]
    model = build.model([[features.Plain(range(6))]], slots, classes=("x", "y", "z"), nets=2, hidden=())
    for member in model.members:
        member.state.parameters[:] = [*[1, 100, 0] * 6, 0, -580, 0]
    assert model.answer(probe_rows(slots))[:, 1].max() < 1e-9
    agrees_in_integers(model, np.repeat([[1000.0], [980], [970], [500], [0]], 6, axis=1))


def test_one_columns_outliers_cost_the_others_no_precision(agrees_in_integers, build):
    slots = [Slot("a", low=-3, high=3), Slot("b", low=-1, high=9e5)]
    agrees_in_integers(build.model([[features.Softened([0, 1], [3, 3])]], slots), X[:, :2])


def test_the_flat_ends_of_a_steep_ramp_are_exact(agrees_in_integers, build):
    slots = [Slot("a", low=-3, high=300)]
    ramps = features.Ramps([0, 0, 0], [-0.31, 0.07, 0.52], [3001, 7003, 9001], [0.5] * 3)
    model = build.model([[ramps]], slots)
    assert agrees_in_integers(model, X[:, :1]).answer(X[:, :1]) == pytest.approx(model.answer(X[:, :1]), abs=2e-4)


def test_a_steep_ramp_is_right_along_its_slope(agrees_in_integers, build):
    model = build.model([[features.Ramps([0], [0.070003], [7003], [0.5])]], [Slot("a", low=-3, high=90)])
    agrees_in_integers(model, np.arange(6990, 7011)[:, None] / 1e5)


def cancelling(build, weight):
    """A precise net that makes x² of tiny values: silu(z) + silu(−z) is z² / 2 near 0."""
    model = build.plain([Slot("x", low=-2, high=2, center=0, scale=1)])
    net = nl.Network([1, 2, 1], "silu", "linear", dtype=np.float64, seed=0)
    net.parameters = [(2 / weight) ** 0.5, -((2 / weight) ** 0.5), 0, 0, weight, weight, 0]
    return replace(model, ensembles=(replace(model.ensembles[0], members=(Member(net.state, 1.0),)),))


def test_the_precise_kind_gets_finer_steps_where_its_weights_are_large(agrees_in_integers, build):
    rows = np.linspace(-2, 2, 201)[:, None]
    assert agrees_in_integers(cancelling(build, 1000), rows).answer(rows) == pytest.approx(rows**2, abs=0.012)
    assert b"_rest" not in to_bytes(cancelling(build, 2), "c", "mix", integer=True)


def test_a_failed_check_blames_a_row_only_if_it_is_extreme(tool, build, tmp_path):
    tool("cc", "--version", cwd=tmp_path)
    for check in (None, [[0.5], [1], [2]]):
        with pytest.raises(nl.NetlingError, match=r"weights of up to 1,000,000 .* --flash"):
            export(cancelling(build, 1e6), tmp_path / "mix.h", integer=True, check=check)
    with pytest.raises(nl.NetlingError, match=r"row 1 .* 'x' is far outside"):
        export(cancelling(build, 2), tmp_path / "mix.h", integer=True, check=[[0.5], [1e6]])


def test_a_budget_does_not_keep_a_default_model_that_integers_cannot_carry(build):
    assert [_will_do(cancelling(build, weight), 64_000) for weight in (1000, 1e6)] == [True, False]


def test_refusals_name_their_cause(build):
    with pytest.raises(nl.NetlingError, match="Only a C header"):
        to_bytes(build.plain(), "onnx", "mix", integer=True)
    with pytest.raises(nl.NetlingError, match="cannot resolve column 'x'"):
        to_bytes(build.plain([Slot("x", "number", 1e12, 1e12 + 9, 1e12 + 4, 2)]), "c", "mix", integer=True)
    with pytest.raises(nl.NetlingError, match="cannot resolve column 'y'"):
        to_bytes(build.plain(middle=1e12), "c", "mix", integer=True)


def test_bounds_that_could_overflow_are_caught_as_a_node_is_made():
    half = arithmetic.constant([2**30, 1])
    assert (half + (half - 1)).high.tolist() == [GREATEST, 1]
    with pytest.raises(OverflowError):
        half + half


@pytest.mark.parametrize("kind", ["blocks", "outliers", "prices"])
def test_the_same_bits_on_the_host_an_m0_and_an_avr(header, emulators, build, kind):
    if kind == "blocks":
        blocks = [build.block(each) for each in features.BLOCKS.values()]
        model, rows = build.model([blocks, [Odd([0, 3])]], classes=("a", "b", "c"), hidden=(9, 5)), build.rows()
    elif kind == "outliers":
        model, rows = trained_on_outliers("silu", "linear", 1000)
    else:
        logarithms = Transform(np.array([0.2]), np.array([19.5]), np.zeros(1))
        model, rows = replace(build.plain(middle=10, spread=3), transform=logarithms, never_negative=True), build.rows()
    made = header(model)
    given = np.vstack([made.encode(rows[:8]), extreme_rows(4, 8)])
    strict = ["-Wall", "-Wextra", "-Werror"]
    on_m0 = emulators.on_arm(made.text, "Cortex-M0+", given, model.interface.outputs, strict)
    on_avr, ram = emulators.on_avr(made.text, given, options=strict)
    assert made.run(given).tolist() == on_m0.outputs.tolist() == on_avr.tolist()
    assert ram == 0
    assert not [name for name in on_m0.symbols if re.match(r"__aeabi_(\w*2[fd]|[fd])|__\w+[sd]f\d", name)]


@pytest.mark.parametrize("activation", ["relu", "silu"])
def test_stated_costs_are_within_15_percent_and_integers_take_a_tenth(emulators, tmp_path, activation):
    rows = np.random.default_rng(1).normal(size=(200, 8))
    model = nl.Regressor((16, 16), activation=activation, epochs=20, random_state=0).fit(rows, np.sin(rows[:, 0]))
    instructions = {}
    for integer in (False, True):
        facts = model.export(tmp_path / "mix.h", integer=integer).to_json()
        text = (tmp_path / "mix.h").read_text()
        given = np.rint(rows[:2] * facts["input_scales"]).astype(np.int32) if integer else rows[:2].astype(np.float32)
        for chip in emulators.ARM:
            stated = re.search(rf"{re.escape(chip)}:\n.*?about (\d+).*\n.*?about (\d+).*\n.*?about (\d+)", text)
            measured = emulators.on_arm(text, chip, given, 1)
            assert list(map(int, stated.groups())) == pytest.approx(measured[:3], rel=0.15)
            instructions[integer, chip] = measured.instructions
    assert instructions[True, "Cortex-M0+"] < instructions[False, "Cortex-M0+"] / 10
