"""Timestamps that one float32 number cannot carry."""

import dataclasses
import datetime

import numpy as np
import polars as pl
import pytest

import netling as nl
from netling.core.model import Slot
from netling.export import export
from netling.tables.features import blocks as features


def daily(build, days, dtype="float32"):
    """A model that follows the time of day in two columns, which have a number between them."""
    date = Slot("when", "date", -days / 2 + 0.25, days / 2 + 0.75, 0.3, days / 3, origin="2000-01-01")
    slots = [date, Slot("when seconds", high=1), dataclasses.replace(date, name="until")]
    model = build.model([[features.Waves([0, 0, 2], [1.5 / days] * 3, [0, 0.25, 0]), features.Plain([1])]], slots)
    state = model.members[0].state
    state.architecture = dataclasses.replace(state.architecture, dtype=dtype)
    state.parameters = state.parameters.astype(dtype)
    return model


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("runner", ["run_c", "run_onnx"])
def test_decades_of_seconds_take_two_slots(build, request, runner, dtype):
    model, random = daily(build, 9000, dtype), np.random.default_rng(0)
    days, seconds = random.integers(-4500, 4500, (300, 2)).astype(float), random.integers(86_400, size=(300, 2))
    days[0, 0], other = np.nan, random.random(300)
    expected = model.answer(np.insert(days + seconds / 86_400, 1, other, axis=1))
    found = request.getfixturevalue(runner)(model, np.hstack([np.insert(days, 1, other, axis=1), seconds]), 1)
    assert np.abs(found - expected).max() < 1e-5 * np.ptp(expected)


def weekly(build, centers):
    """Whole days, which take one slot each and are standardized in double."""
    slots = [
        Slot(f"day {at}", "date", center - 20_000, center + 20_000, center, 14_814.8, origin="1900-01-01", decimals=0)
        for at, center in enumerate(centers)
    ]
    return build.model([[features.Waves([0, len(slots) - 1], [7 / 14_814.8] * 2, [0, 0.25])]], slots)


@pytest.mark.parametrize("kind", ["float32", "float64", [9], [-9], [9, -8], [-9, -8], [9, -8, 7]], ids=str)
def test_the_stated_flash_has_the_routines_for_doubles(build, emulators, tmp_path, kind):
    model = daily(build, 9000, kind) if isinstance(kind, str) else weekly(build, kind)
    report, text = export(model, tmp_path / "mix.h"), (tmp_path / "mix.h").read_text()
    assert "in double" in text
    for chip, stated in report.chips.items():
        linked = emulators.on_arm(text, chip, np.zeros((1, report.interface.inputs), np.float32), 1).flash
        assert stated.flash == pytest.approx(linked, rel=0.05)
        assert linked <= stated.flash_at_most


def test_the_further_slots_are_listed_and_come_only_where_needed(build, tmp_path):
    report = export(daily(build, 9000), tmp_path / "long.h")
    assert [(slot["name"], slot["kind"], slot.get("date")) for slot in report.to_json()["slots"]] == [
        ("when", "date", None),
        ("when seconds", "number", None),
        ("until", "date", None),
        ("when seconds_", "seconds", "when"),
        ("until seconds", "seconds", "until"),
    ]
    assert "4 until seconds: seconds since midnight" in str(report)
    assert export(daily(build, 20), tmp_path / "short.h").interface.inputs == 3
    assert export(daily(build, 9000), tmp_path / "rough.h", tolerance=0.1).interface.inputs == 3


def test_two_years_of_rows_are_checked_in_any_number(tmp_path):
    random = np.random.default_rng(0)
    hours = random.integers(2 * 365 * 24, size=400) + random.choice([0, 1e-4], 400)  # some with parts of a second
    X = pl.DataFrame({"when": [datetime.datetime(2022, 1, 1) + datetime.timedelta(hours=each) for each in hours]})
    model = nl.Regressor((8,), epochs=30, random_state=0).fit(X, np.sin(hours * np.pi / 6))
    for rows in (X, X[:3]):
        report = model.export(tmp_path / "load.onnx", check=rows)
        assert report.interface.inputs == 2
        assert report.check.share < 1e-5
