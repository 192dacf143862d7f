"""Small frames are read in blocks, and large ones by column. Both must give the same rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from netling.errors import NetlingError
from netling.tables.columns.frames import Frame, as_frame, read_frame
from netling.tables.columns.slots import SlotReader, survey

TRAINING = {
    "x": [0.5, 1.5, 2.5, 3.5],
    "n": [1, 2, 3, 4],
    "kind": ["oak", "elm", "oak", "ash"],
    "code": pd.Categorical([7, 8, 7, 9]),
    "share": ["20%", "45%", "70%", "95%"],
    "day": pd.date_range("2024-01-01", periods=4),
}
CELLS = {
    "x": [1.5, 2, 900.0, np.nan, None, True, "2,5", np.inf],
    "n": [3, 1, -50],
    "kind": ["elm", "oak", " Oak", "fir", None, np.nan, "NA"],
    "code": [7, "8", 9.0, 3],
    "share": ["30%", 50, 0.3],
    "day": [pd.Timestamp("2024-01-02"), "2024-01-03", None],
}


@pytest.fixture(scope="module")
def reader():
    inputs, schema, _ = read_frame(as_frame(pd.DataFrame(TRAINING)))
    return SlotReader(survey(inputs), schema)


def outcome(reader, frame):
    try:
        rows, warnings = reader.read(frame.matched(reader.names, reader.names, "it"), surprised=True)
    except NetlingError as error:
        return str(error)
    return np.nan_to_num(rows, nan=-1).tolist(), warnings


@pytest.mark.parametrize("kind", ["pandas", "polars", "array"])
def test_a_block_gives_what_its_columns_give(reader, kind):
    chance = np.random.default_rng(0)
    for _ in range(60):
        rows = 1 if kind == "polars" else chance.integers(1, 4)
        cells = {name: [pool[at] for at in chance.integers(len(pool), size=rows)] for name, pool in CELLS.items()}
        X = pl.DataFrame(cells) if kind == "polars" else pd.DataFrame(cells)
        frame = as_frame(X.to_numpy() if kind == "array" else X[list(cells)[::-1]])
        assert outcome(reader, frame) == outcome(reader, Frame(dict(frame.columns), frame.rows, frame.named)), cells


@pytest.mark.parametrize("rows", [2, 20, 30])
@pytest.mark.parametrize("dtype", ["category", "Int64", "Float32", "Sparse[float]", object])
def test_a_gap_among_whole_numbers_stays_a_gap(dtype, rows):
    whole = pd.DataFrame(np.arange(12 * rows).reshape(rows, 12)).add_prefix("x")
    inputs, schema, _ = read_frame(as_frame(whole))
    X = whole.assign(x0=pd.Series([None, *whole["x0"][1:]], dtype=object).astype(dtype))
    found, _ = SlotReader(survey(inputs), schema).read(as_frame(X), surprised=False)
    np.testing.assert_array_equal(found, np.where(whole == 0, np.nan, whole))


def test_a_date_that_python_cannot_hold_does_no_harm_in_an_unused_column(reader):
    X = pl.DataFrame({name: pool[:1] for name, pool in CELLS.items()})
    far = X.with_columns(until=pl.lit(4_000_000).cast(pl.Date))
    assert outcome(reader, as_frame(far)) == outcome(reader, as_frame(X))


def test_only_the_columns_that_need_reading_are_fetched(reader):
    frame = as_frame(pd.DataFrame(TRAINING).head(1))
    rows, _ = reader.read(frame, surprised=True)
    assert rows[0, :5].tolist() == [0.5, 1, 0, 0, 20]
    assert set(frame.columns._fetched) == {"code", "share", "day"}


@pytest.mark.parametrize("count", [1, 2, 7, 100])
def test_a_slot_has_the_quartiles_that_numpy_gives(count):
    values = np.random.default_rng(count).uniform(size=count)
    (slot,) = survey([pl.Series("x", values)])
    lower, center, upper = np.quantile(values, [0.25, 0.5, 0.75])
    distances = np.abs(values - center)
    assert slot.center == center
    assert slot.scale == (max((upper - lower) / 1.35, distances.clip(0, np.quantile(distances, 0.99)).mean()) or 1)
