"""`export` itself: its files, its refusals, and `check`."""

import re

import numpy as np
import pytest

import netling as nl
from netling.core.model import Slot
from netling.export import export, onnx_format, to_bytes
from netling.export.c import expressions
from netling.tables.features import blocks as features
from netling.tables.features.encoding import narrowest
from netling.tables.fit.flash.budgeting import within_float32


@pytest.fixture(params=["mix.onnx", "2-NAME_temp.h"])
def path(request, tool, tmp_path):
    if request.param.endswith(".h"):
        tool("cc", "--version", cwd=tmp_path)
    return tmp_path / request.param


def test_a_check_reports_the_worst_difference(path):
    net, X = nl.Network([3, 5, 2], "tanh", "linear", seed=0), np.random.default_rng(0).normal(size=(5000, 3))
    report = export(net, path, check=X)
    assert (report.check.rows, path.read_bytes()) == (5000, to_bytes(net, report.format, path.stem))
    assert 0 < report.check.share < 1e-5
    assert "5,000 rows" in str(report)


def test_one_row_is_enough_and_so_is_a_model_without_inputs(path, build):
    assert export(build.ensemble(), path, check=np.array([[3000, "nowhere", None, 1]], object)).check.share < 1e-5
    assert export(build.model([], (), middle=0.1), path, check=np.zeros((2, 0))).check.share < 1e-7


def test_a_check_catches_a_wrong_export_and_keeps_the_old_file(path, monkeypatch):
    monkeypatch.setitem(onnx_format.OPERATORS, "add", "Sub")
    monkeypatch.setitem(expressions.OPERATORS, "add", ("-", expressions.SUM))
    path.write_text("old")
    for row in (1, 0):  # at 0 the wrong formula gives NaN
        with pytest.raises(nl.NetlingError, match=r"worst difference .* in row 0 .* was not written"):
            export(nl.Network([1, 4, 1], "silu", "linear", seed=0), path, check=[[row]])
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("compiler", "message"), [("no-such-compiler", "not found"), ("cc --no-such-option", "could not"), ("'cc", "CC is")]
)
def test_an_unusable_compiler_is_named(monkeypatch, tool, tmp_path, compiler, message):
    tool("cc", "--version", cwd=tmp_path)
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(nl.NetlingError, match=message):
        export(nl.Network([2, 1], seed=0), tmp_path / "mix.h", check=[[0, 1]])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("mix.c", {}, r"\.onnx, or with \.h"),
        ("nowhere/mix.h", {}, "folder does not exist"),
        ("mix.h", {"tolerance": float("nan")}, "tolerance must be"),
        ("mix.h", {"check": np.zeros((0, 2))}, "no rows"),
        ("mix.h", {"check": np.zeros((4, 3))}, r"shape \(rows, 2\)"),
        ("mix.h", {"check": [[0, np.nan]]}, "row 0, column 1"),
    ],
)
def test_bad_requests(tmp_path, name, options, message):
    with pytest.raises(nl.NetlingError, match=message):
        export(nl.Network([2, 1], seed=0), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_bad_models_and_formats():
    net = nl.Network([2, 1], seed=0)
    with pytest.raises(nl.NetlingError, match="one of onnx, c"):
        to_bytes(net, "rust", "mix")
    with pytest.raises(nl.NetlingError, match="found str"):
        to_bytes("mix.netling", "c", "mix")
    net.parameters[1] = np.nan
    with pytest.raises(nl.NetlingError, match="nan at place 1"):
        to_bytes(net, "c", "mix")


@pytest.mark.parametrize("format", ["onnx", "c"])
def test_a_model_always_gives_the_same_bytes(build, format):
    assert to_bytes(build.ensemble(), format, "mix") == to_bytes(build.ensemble(), format, "mix")


# Where float32 is not enough, an export is still right or is refused with the measured error.


def near(center, width):
    return [Slot("other", high=1), Slot("x", low=center - width, high=center + width, center=center, scale=width / 2)]


@pytest.mark.parametrize("name", ["mix.h", "mix.onnx"])
def test_an_input_that_float32_cannot_resolve_is_refused_with_the_measured_error(build, tmp_path, name):
    model = build.plain(near(1e8, 10))
    with pytest.raises(nl.NetlingError, match=r"column 'x'.*Subtract") as refusal:
        export(model, tmp_path / name)
    assert not list(tmp_path.iterdir())
    rows = build.rows(model.slots, 2000, gaps=0)
    answers = model.answer(rows)
    error = np.abs(model.answer(rows.astype(np.float32).astype(float)) - answers).max() / np.ptp(answers)
    assert float(re.search(r"by (\S+) of", str(refusal.value))[1]) == pytest.approx(error, rel=0.5)
    export(model, tmp_path / name, tolerance=1)


def test_an_input_near_1e8_that_float32_can_resolve_is_right(agrees, build):
    model = build.plain(near(1e8 + 3, 1e6))
    rows = build.rows(model.slots)
    agrees(model, rows, model.answer(rows))


def test_ordinary_models_need_no_double(build):
    assert b"double" not in to_bytes(build.ensemble(middle=17_000, spread=100), "c", "mix")


def test_double_is_used_where_it_makes_the_export_right(agrees, build):
    """Whole days are exact in float32, but a week is a small part of their standardized range."""
    slots = [Slot("day", "date", high=40_000, center=20_000, scale=14_814.8, origin="1900-01-01")]
    model = build.model([[features.Waves([0, 0], [7 / 14_814.8] * 2, [0, 0.25])]], slots)
    rows = build.rows(slots).round()
    agrees(model, rows, model.answer(rows))
    assert b"double" in to_bytes(model, "c", "mix")


def with_a_threshold(build, slot, middle):
    """As narrow as training makes one."""
    ramp = features.Ramps([0], [middle], [1 / narrowest(slot, middle)], [0.5])
    model = build.model([[ramp]], [slot], hidden=())
    model.members[0].state.parameters[:] = [1, 0]
    return model, slot.center + slot.scale * middle, slot.scale / ramp.slope[0]


def test_a_sharp_threshold_is_found_without_real_rows(agrees, build):
    model, place, width = with_a_threshold(build, Slot("x", low=-9, high=90, center=40.1, scale=17.3), 0.3)
    rows = (place + width * np.linspace(-1, 1, 99)[:, None]).astype(np.float32).astype(float)
    agrees(model, rows, model.answer(rows))


def test_a_small_budget_widens_a_threshold_that_would_link_doubles(agrees, build):
    sharp, place, width = with_a_threshold(build, Slot("x", low=-9, high=9, center=0.1, scale=1.3), 0.3)
    wider = within_float32(sharp, 4000)
    assert within_float32(sharp, 16_000) is sharp
    assert b"double" in to_bytes(sharp, "c", "mix")
    assert b"double" not in to_bytes(wider, "c", "mix")
    rows = (place + width * np.linspace(-5, 5, 99)[:, None]).astype(np.float32).astype(float)
    agrees(wider, rows, wider.answer(rows))
    assert wider.answer(rows)[[0, -1]].tolist() == sharp.answer(rows)[[0, -1]].tolist()


def test_a_check_tells_apart_what_rounding_the_inputs_does_on_a_threshold(path, build):
    model, place, width = with_a_threshold(build, Slot("hPa", low=990, high=1036, center=1013, scale=6), 2.3)
    rows = place + width * np.linspace(-1, 1, 99)[:, None]
    answers = model.answer(rows)
    moved = np.abs(model.answer(rows.astype(np.float32).astype(float)) - answers).max()
    check = export(model, path, check=rows).check
    assert check.share < 1e-5 < moved == pytest.approx(check.rounding, rel=0.01)
    assert f"moves predict itself by up to {moved:.2g}" in str(check)


def test_times_within_a_second_are_refused_with_their_resolution(build):
    slots = [Slot("when", "date", low=0.75, high=0.75001, center=0.750005, scale=3e-6, origin="2000-01-01")]
    with pytest.raises(nl.NetlingError, match=r"'when' only to 0\.0051 seconds"):
        to_bytes(build.plain(slots), "c", "mix")


@pytest.mark.parametrize("size", [1e60, 1e-60])
def test_columns_beyond_the_range_of_float32_are_refused(build, size):
    with pytest.raises(nl.NetlingError, match=r"column 'x'.*Change its unit"):
        to_bytes(build.plain(near(size, size / 2)), "c", "mix")
    with pytest.raises(nl.NetlingError, match=r"column 'y'.*Change its unit"):
        to_bytes(build.plain(spread=size), "c", "mix")


def test_a_target_that_float32_cannot_resolve_is_refused(build):
    with pytest.raises(nl.NetlingError, match=r"column 'second'.*Subtract"):
        to_bytes(build.plain(targets=("first", "second"), middle=[0, 1e8]), "onnx", "mix")
