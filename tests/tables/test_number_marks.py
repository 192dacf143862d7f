"""Numbers that stand for a gap, and the real values that only look like them."""

import pickle

import numpy as np
import polars as pl
import pytest

import netling as nl
from netling.export import to_bytes
from netling.tables import commands
from netling.tables.columns.number_marks import Marks, find_marks
from netling.tables.files import ReadOptions, read_table
from netling.tables.fit.recipe import Recipe
from netling.tables.selection import select

RANDOM = np.random.default_rng(0)
CELSIUS, HUMIDITY = RANDOM.normal(12, 8, 300).round(1), RANDOM.uniform(10, 100, 300).round()
INCOME, SCALE = RANDOM.lognormal(10, 1, 300).round(), RANDOM.integers(1, 6, 300)
CO = RANDOM.gamma(3, 0.7, 300).round(1)


def among(values, *numbers, times=12):
    return np.concatenate([values, np.repeat(numbers, times)]).astype(float)


def marks_of(values):
    return find_marks([("x", values)]).get("x", Marks())


@pytest.mark.parametrize(
    ("values", "marks"),
    [
        (CELSIUS, [-999]),
        (CELSIUS, [-99.9]),
        (CELSIUS, [-9999, 9999]),
        (CELSIUS, [-999.25]),
        (CELSIUS, [9.96921e36]),
        (HUMIDITY, [999]),
        (HUMIDITY, [997, 998, 999]),
        (HUMIDITY, [65535]),
        (INCOME, [-99]),
        (SCALE, [999]),
        ([0, 1] * 50, [-999]),
        ([9.99, 19.99, 49.99] * 50, [-999]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_clear_marks(values, marks, dtype):
    assert marks_of(among(values, *marks, np.nan).astype(dtype)) == Marks(tuple(marks), dict.fromkeys(marks, 12))


@pytest.mark.parametrize(
    ("values", "number"),
    [
        ([0] * 900 + [*range(100, 10_000, 100)], 99999),  # gains, with a top code
        (CELSIUS / 10, -100),  # returns, with total losses
        (INCOME / 100, -200),  # winnings, and lost stakes
        (SCALE, 99),
        (HUMIDITY * 3, 999),
        (INCOME, -1),
        (CO, -127),
    ],
)
def test_what_may_be_either_is_kept_and_named(values, number):
    assert marks_of(among(values, number)) == Marks(doubtful=number)


@pytest.mark.parametrize(
    "values",
    [
        among([199, 299, 349, 499] * 20, 999),  # prices
        among([9.99, 19.99, 29.99] * 20, 99.99),
        among([29, 49, 99] * 20, -99),  # and refunds
        np.minimum(INCOME, 99999),  # a cap
        np.maximum(-INCOME / 50, -999),
        among(HUMIDITY, 5000),  # a limit that is paid out in full
        among(HUMIDITY + 1000, 0),
        among([0] * 100, 999),
        among(HUMIDITY[HUMIDITY < 90], 99),
        among(SCALE - 1, -1),
        among(CO, 255),
        among(CELSIUS, -999, times=1),
        np.array([-999.0] * 5),
        np.array([np.nan] * 5),
        np.array([]),
    ],
)
def test_real_values_are_not_even_doubted(values):
    assert marks_of(values) == Marks()


def test_random_columns_lose_nothing():
    random = np.random.default_rng(1)
    for _ in range(60):
        rows = random.choice([8, 30, 200])
        sizes = 10 ** random.uniform(0, 4, 40)
        drawn = np.where(np.arange(40) % 2, random.standard_t(2, (rows, 40)), random.lognormal(0, 1.5, (rows, 40)))
        table = (drawn * sizes * (random.random((rows, 40)) < random.uniform(0.1, 2, 40))).round()
        assert not any(marks.missing for marks in find_marks(zip(map(str, range(40)), table.T, strict=True)).values())


def test_a_mark_that_columns_share_counts_wherever_it_cannot_be_a_value():
    columns = {
        "co": among(CO, -200),
        "celsius": among(CELSIUS, -200),
        "income": among(INCOME, -200),
        "once": among(HUMIDITY, -200, times=1),
        "never": HUMIDITY,
        "balance": among(CELSIUS * 30, -200),
    }
    found = find_marks(columns.items())
    assert {name: marks.missing for name, marks in found.items()} == dict.fromkeys([*columns][:-1], (-200,))
    one_row = {name: among(values, -200, times=1) for name, values in {"co": CO, "t": CELSIUS, "rh": HUMIDITY}.items()}
    assert [*find_marks(one_row.items()).values()] == [Marks((-200,), {-200: 1})] * 3
    losses = {f"stock {n}": among(CELSIUS / 10, -100) for n in range(5)}
    assert not any(marks.missing for marks in find_marks(losses.items()).values())


@pytest.fixture(scope="module")
def log():
    """With gaps, and with -999 in their place. Only later rows have one in 'b'."""
    random = np.random.default_rng(0)
    a, b = random.uniform(1, 3, (2, 400)).round(3)
    values = np.column_stack([a, b, (a * a + b + random.normal(0, 0.1, 400)).round(3)])
    lacking = random.random((400, 3)) < 0.1
    lacking[:300, 1] = False
    gaps = pl.DataFrame(np.where(lacking, np.nan, values), ["a", "b", "y"]).fill_nan(None)
    return gaps, gaps.fill_null(-999)


def trained(frame, **options):
    file = commands.read_training_file(frame.write_csv().encode(), ReadOptions(**options), commands.Roles(["y"]))
    return commands.train(file, Recipe((4,), epochs=3, seed=0)).model, file.notes


def evaluated(model, frame, **options):
    return commands.evaluate(model, frame.write_csv().encode(), ReadOptions(**options))[0]


def test_a_file_with_marks_gives_the_model_of_one_with_gaps(log, tmp_path):
    gaps, marked = log
    expected, _ = trained(gaps[:300])
    model, notes = trained(marked[:300])
    counts = f"{gaps['a'][:300].null_count()} in 'a', {gaps['y'][:300].null_count()} in 'y'"
    assert f"-999 lies far outside the other values, and is read as missing: {counts}" in notes[0]
    model.save(tmp_path / "model")
    model = nl.load(tmp_path / "model").model_
    wanted = expected.read(gaps[300:])
    table = commands.read_for(model, marked[300:].write_csv().encode(), ReadOptions())
    for X in (table.frame, marked[300:], marked[300:]["a", "b"].to_numpy(), marked[300:].cast(pl.String)):
        assert np.array_equal(model.read(X), wanted, equal_nan=True)
    assert np.array_equal(model.predict(marked[300:]), expected.predict(gaps[300:]))
    known = gaps["y"][300:].drop_nulls().to_numpy()
    assert np.array_equal(evaluated(model, marked[300:]).examples.answers[:, 0], known)
    later = marked[300:].with_columns(a=gaps["a"][300:], b=gaps["b"][300:])
    assert len(evaluated(expected, later).examples) == len(known)  # though its training had no mark
    assert len(evaluated(expected, later, numeric="y").examples) == 100
    assert b"has -999 for a missing value, give NaN" in b" ".join(to_bytes(model, "c", "m").replace(b"*", b"").split())
    assert b"-999 " not in to_bytes(expected, "c", "m")


def test_numeric_keeps_the_number_and_is_remembered(log):
    model, _ = trained(log[1], numeric=("a", "Y"))
    assert [slot.low < 0 for slot in model.slots] == [True, False]
    assert len(evaluated(model, log[1]).examples) == 400


@pytest.mark.parametrize(("y", "mark"), [(among(CO, -200), -200), (among(SCALE, -9), -9), (among(SCALE, 999), 999)])
def test_a_target_in_doubt_is_refused_with_both_remedies(y, mark):
    content = pl.DataFrame({"x": np.arange(312) % 7, "y": y}).write_csv().encode()
    with pytest.raises(nl.NetlingError, match=f"use --missing={mark}. If it is a value, use --numeric 'y'"):
        select(read_table(content), ["y"], task="classification" if mark > 0 else None)
    assert len(select(read_table(content, ReadOptions(missing=mark)), ["y"]).targets) == 300
    assert len(select(read_table(content, ReadOptions(numeric="y")), ["y"]).targets) == 312


def test_a_class_for_all_others_stays():
    content = pl.DataFrame({"x": np.arange(312) % 7, "class": among(SCALE, 99)}).write_csv().encode()
    assert select(read_table(content), ["class"]).targets["class"].max() == 99


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_an_estimator_learns_from_marks_as_from_gaps(log, method):
    gaps, marked = log
    known = gaps.drop_nulls("y")
    first = gaps[:300].drop_nulls("y")
    expected, model, told = (nl.Regressor((4,), epochs=3, random_state=0, missing=m) for m in (None, None, -999))
    getattr(expected, method)(first["a", "b"], first["y"])
    getattr(told, method)(marked[:300]["a", "b"], marked["y"][:300])
    with pytest.warns(UserWarning, match=r"-999 .* is read as missing: \d+ in 'a', \d+ in 'y'.* missing=\(\)"):
        getattr(model, method)(marked[:300]["a", "b"], marked["y"][:300])
    expected.partial_fit(known["a", "b"], known["y"])
    for each in (pickle.loads(pickle.dumps(model)), told):
        each.partial_fit(marked["a", "b"], marked["y"]).partial_fit([[1, 1]], [-999])
        assert np.array_equal(each.predict(marked), expected.predict(gaps))
        assert each.score(marked, marked["y"]) == pytest.approx(expected.score(known, known["y"]))


def test_an_estimator_refuses_a_target_in_doubt_until_it_is_told():
    X, y = np.arange(312)[:, None] % 7, among(CO, -200)
    with pytest.raises(nl.NetlingError, match=r"give missing=-200. If it is a value, give missing=\(\)"):
        nl.Regressor().fit(X, y)
    for missing, mean in ((-200, CO.mean()), ((), y.mean())):
        assert nl.Regressor((2,), epochs=1, missing=missing).fit(X, y).model_.prior == pytest.approx([mean])
    with pytest.raises(nl.NetlingError, match="missing must be a number"):
        nl.Regressor(missing="NA").fit(X, y)
