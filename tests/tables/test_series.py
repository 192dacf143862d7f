"""Which tables are series in time, and how those are split."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import netling as nl
from netling.tables.examples import Examples, find_classes
from netling.tables.fit.splitting import NEVER, assign_folds, groups_of
from netling.tables.series import find_timeline

ROWS = 600
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=(8, ROWS))
WALKS = NOISE.cumsum(axis=1)
DAYS = np.arange(ROWS)
BIRTHDAYS = np.sort(RANDOM.integers(0, 60 * 365, ROWS))


def dates(days):
    return np.datetime64("1950-01-01", "us") + (np.asarray(days) * 86400).astype("timedelta64[s]")


def examples_of(columns, y=NOISE[7], **options):
    classes = find_classes(y) if y.dtype.kind in "ib" else ()
    return Examples.of(pl.DataFrame(columns), y, ["y"], classes, **options)


DATED = {
    "daily": {"when": dates(DAYS)},
    "newest first": {"when": dates(DAYS[::-1])},
    "24 rows a day": {"when": dates(DAYS // 24)},
    "monthly for fifty years": {"when": (np.datetime64("1970-01") + DAYS).astype("datetime64[us]")},
    "working days": {"when": np.busday_offset("2000-01-03", DAYS).astype("datetime64[us]")},
    "irregular events": {"when": dates(np.sort(RANDOM.integers(0, 900, ROWS)))},
    "events with their time of day": {"when": dates(np.sort(RANDOM.uniform(0, 30_000, ROWS)))},
    "a few rows out of order": {"when": dates(DAYS - 5 * (DAYS % 40 == 0))},
    "one shop after another": {"when": dates(DAYS % 100)},
    "three visits each": {
        "patient": DAYS // 3,
        "when": dates(np.sort(RANDOM.integers(0, 900, (200, 3))).ravel()),
    },
    "beside birthdays": {"born": dates(BIRTHDAYS), "when": dates(DAYS)},
    "seconds as numbers": {"Time (s)": 0.5 * DAYS},
}


@pytest.mark.parametrize("columns", DATED.values(), ids=DATED)
def test_a_log_is_recognized_by_its_dates(columns):
    name, values = list(columns.items())[-1]
    timeline = find_timeline(examples_of({"x": NOISE[0]} | columns))
    assert timeline.column == name
    assert np.array_equal(np.argsort(timeline.times, kind="stable"), np.argsort(values, kind="stable"))


@pytest.mark.parametrize(
    ("columns", "y"),
    [
        ({"a": WALKS[0], "b": WALKS[1] + NOISE[2], "c": NOISE[3]}, WALKS[0] + WALKS[1]),
        ({"a": np.sin(DAYS / 20) + 0.1 * NOISE[0], "hour": DAYS % 24}, np.sin(DAYS / 20)),
        ({"a": np.where(NOISE[3] > 1, np.nan, WALKS[0]), "b": WALKS[1]}, NOISE[2] > 1),
    ],
)
def test_a_log_without_dates_is_recognized_by_its_neighbours(columns, y):
    examples = examples_of(columns, y)
    assert np.array_equal(find_timeline(examples).times, DAYS)
    assert find_timeline(examples.take(np.random.default_rng(0).permutation(ROWS))) is None


SIZE = np.sort(NOISE[0])
BLOB = DAYS // 60
PLAIN = {
    "birthdays": ({"birth_date": dates(BIRTHDAYS), "x": NOISE[0]}, BIRTHDAYS / 1e4 + NOISE[1]),
    "birthdays without the name": ({"d": dates(BIRTHDAYS), "x": NOISE[0]}, BIRTHDAYS / 1e4 + NOISE[1]),
    "one year's birthdays": ({"DOB": dates(DAYS // 2)}, NOISE[1]),
    "dates in no order": ({"date": dates(RANDOM.permutation(ROWS)), "kind": BLOB}, NOISE[1]),
    "sorted durations": ({"time": np.sort(RANDOM.exponential(size=ROWS))}, NOISE[1]),
    "sorted by size": ({"a": SIZE, "b": SIZE + 0.05 * NOISE[1], "c": SIZE + 0.1 * NOISE[2]}, SIZE + 0.05 * NOISE[3]),
    "a curve": ({"x": DAYS / 50}, np.sin(DAYS / 50)),
    "a grid": ({"a": DAYS // 30, "b": DAYS % 30}, np.sin(DAYS // 30) + np.cos(DAYS % 30 / 5)),
    "ten repeats of each trial": ({f"x{n}": NOISE[n][DAYS // 10] + 1e-3 * NOISE[n + 3] for n in range(3)}, NOISE[6]),
    "sorted by class": ({f"x{n}": 20 * NOISE[n][BLOB] + NOISE[n + 3] for n in range(3)}, BLOB),
}


@pytest.mark.parametrize(("columns", "y"), PLAIN.values(), ids=PLAIN)
def test_a_table_that_is_merely_sorted_is_no_series(columns, y):
    assert find_timeline(examples_of(columns, y)) is None


def test_the_user_has_the_last_word():
    log, plain = examples_of({"when": dates(DAYS)}), examples_of({"x": NOISE[0]})
    assert find_timeline(log, split="random") is None
    assert find_timeline(replace(log, groups=DAYS % 7)) is None
    assert np.array_equal(find_timeline(plain, split="time").times, DAYS)
    assert np.array_equal(find_timeline(log, time=pl.Series("x", NOISE[0])).times, NOISE[0])
    for wrong in ({"split": "last"}, {"time": pl.Series("x", ["a", "b"] * 300)}, {"time": pl.Series("x", [1] * 600)}):
        with pytest.raises(nl.NetlingError, match=r"split|--time"):
            find_timeline(log, **wrong)


@given(st.lists(st.integers(0, 30), min_size=10, max_size=80).filter(lambda times: len(set(times)) > 1))
def test_the_folds_of_a_series_follow_one_another(times):
    times = np.array(times, float)
    examples = replace(examples_of({"x": NOISE[0][: len(times)]}, NOISE[1][: len(times)]), times=times)
    for fold in (assign_folds(examples, 5, 0), groups_of(examples)):
        assert fold.max() > 0
        assert all(times[fold == number].max() < times[fold == number + 1].min() for number in range(fold.max()))


def test_every_fold_of_a_series_leaves_every_class_to_train_on():
    def folds(labels):
        return assign_folds(replace(examples_of({"x": NOISE[0]}, labels), times=DAYS * 1.0), 5, 0)

    assert np.array_equal(folds(DAYS // 200), DAYS % 200 // 40)  # three recordings, each cut up alone
    once = (DAYS >= 130) & (DAYS < 140)
    assert np.array_equal(folds(np.where(once, 2, DAYS % 2)), np.where(once, NEVER, DAYS // 120))


def test_an_estimator_does_not_choose_by_the_neighbours_of_its_training_rows():
    """The target has nothing to do with the inputs, but each row's neighbours give it away."""
    X = WALKS[:4].T
    y = np.convolve(NOISE[5], np.ones(40), "same")

    def held_out_error(**options):
        model = nl.Regressor(epochs=15, random_state=0, threads=1, **options).fit(X, y)
        return np.mean([np.nanmin(held_out) for _, held_out in model.curves_ if len(held_out)])

    assert held_out_error() > 1.5 * held_out_error(split="random")


def test_an_estimator_warns_of_rows_beyond_its_training_dates():
    random = np.random.default_rng(0)
    days = np.datetime64("2024-01-01") + np.arange(103)
    log = pl.DataFrame({"day": days, "x": random.normal(size=103)})
    model = nl.Regressor((4,), epochs=1, threads=1).fit(log[:100], random.normal(size=100))
    model.predict(log[:100])
    said = r"^3 of 103 rows lie after the training dates \('day' from 2024-01-01 to 2024-04-09\), by up to 3 days"
    for call in (model.predict, model.predict_interval, model.contributions, model.jacobian):
        with pytest.warns(UserWarning, match=said) as caught:
            call(log)
        assert [warning.filename for warning in caught] == [__file__]


def test_only_the_clock_of_a_series_gets_a_trend():
    random = np.random.default_rng(0)
    log = pl.DataFrame({"volts": random.normal(size=300), "day": np.arange(300)})
    y = 3 * log["volts"] + log["day"] / 30 + random.normal(0, 0.1, 300)
    model = nl.Regressor((4,), epochs=50, random_state=0, threads=1, split="time")
    assert model.fit(log.drop("day"), y).model_.transform is None
    with pytest.warns(UserWarning, match="far outside"):
        ahead = model.fit(log, y).predict(pl.DataFrame({"volts": [0.0], "day": [600]}))
    assert ahead == pytest.approx(20, rel=0.05)
