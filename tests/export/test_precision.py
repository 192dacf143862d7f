"""Where float32 is not enough, an export is still right or is refused with the measured error."""

import re

import numpy as np
import pytest

import netling as nl
from netling.core.model import Slot
from netling.export import export, to_bytes
from netling.tables.features import blocks as features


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


def test_times_over_decades_are_refused_with_their_resolution(build):
    slots = [Slot("when", "date", high=9000.75, center=4500.3, scale=3333, origin="2000-01-01")]
    with pytest.raises(nl.NetlingError, match="'when' only to 84 seconds"):
        to_bytes(build.model([[features.Waves([0], [1 / 3333], [0])]], slots), "c", "mix")


@pytest.mark.parametrize("size", [1e60, 1e-60])
def test_columns_beyond_the_range_of_float32_are_refused(build, size):
    with pytest.raises(nl.NetlingError, match=r"column 'x'.*Change its unit"):
        to_bytes(build.plain(near(size, size / 2)), "c", "mix")
    with pytest.raises(nl.NetlingError, match=r"column 'y'.*Change its unit"):
        to_bytes(build.plain(spread=size), "c", "mix")


def test_a_target_that_float32_cannot_resolve_is_refused(build):
    with pytest.raises(nl.NetlingError, match=r"column 'second'.*Subtract"):
        to_bytes(build.plain(targets=("first", "second"), middle=[0, 1e8]), "onnx", "mix")
