"""Small frames are read in blocks, and large ones by column. Both must give the same rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from netling.errors import NetlingError
from netling.tables.columns.frames import FEW, MANY, Frame, as_frame, read_frame
from netling.tables.columns.slots import SlotReader, survey
from netling.tables.files import read_table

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


TYPED = [
    *((dtype, [0.1, 7.0, None, 900.1, np.inf]) for dtype in ("float64", "float32", "Float32", "category", "Sparse")),
    *((dtype, [1, 7, 100]) for dtype in ("int64", "int8", "uint64", "category")),
    *((dtype, [7, None]) for dtype in ("Int64", "UInt8", "category")),
    *((dtype, [True, False, None]) for dtype in ("bool", "boolean", "category", object)),
    *((dtype, ["oak", " Elm ", "ash.", "fir", " NA", "?", "7.0", None]) for dtype in ("string", "category", object)),
    *((dtype, [pd.Timestamp("2024-01-02"), None]) for dtype in ("M8[ns]", "datetime64[us, UTC]", "category")),
    ("uint64", [2**63 + 1]),
    (object, [10**400, pd.NA, pd.NaT, np.float32(0.1)]),
]


@pytest.mark.parametrize("missing", [(), ("7", "elm")])
@pytest.mark.parametrize("name", ["x", "kind", "code", "day"])
def test_one_row_gives_what_it_gives_in_a_large_frame(name, missing):
    inputs, schema, _ = read_frame(as_frame(pd.DataFrame(TRAINING)[[name]]))
    reader = SlotReader(survey(inputs), replace(schema, missing=missing))
    chance = np.random.default_rng(0)
    for dtype, cells in TYPED:
        X = pd.DataFrame({name: pd.Series(cells, dtype=dtype), "other": [1, 0.5, True, "a"][chance.integers(4)]})
        for row in range(len(X)):
            count = int(chance.choice([FEW + 1, MANY + 1]))
            one, many = (outcome(reader, as_frame(X.iloc[[row] * copies])) for copies in (1, count))
            if not isinstance(one, str):
                one = one[0] * count, [warning.replace("1 row", f"{count} rows") for warning in one[1]]
            assert one == many, (dtype, cells[row])


def test_a_label_that_only_the_test_rows_had_is_no_spelling_of_another():
    inputs, schema, _ = read_frame(as_frame(pd.DataFrame({"code": ["a", "b", "A"]})))
    found = outcome(SlotReader(survey(inputs.head(2)), schema), as_frame(pd.DataFrame({"code": ["A"]})))
    assert found == ([[-1]], ["'code' has new categories in 1 row, treated as missing: 'A'."])


@pytest.mark.parametrize("copies", [1, 300])
@pytest.mark.parametrize("column", [pd.Categorical([True, None, False]), pl.Series([1, None, 0], dtype=pl.Int128)])
def test_rare_types_give_numbers(column, copies):
    inputs, schema, _ = read_frame(as_frame(pd.DataFrame({"x": [0, 1]})))
    X = (pl if isinstance(column, pl.Series) else pd).DataFrame({"x": column[[0, 1, 2] * copies]})
    assert outcome(SlotReader(survey(inputs), schema), as_frame(X)) == ([[1], [-1], [0]] * copies, [])


@pytest.mark.parametrize("days", [4_000_000, 2**31 - 1, -(2**31)])
def test_a_date_that_python_cannot_hold_is_refused_only_where_it_is_used(reader, days, capfd, tmp_path):
    X = pl.DataFrame({name: pool[:1] for name, pool in CELLS.items()})
    far = pl.lit(days).cast(pl.Date)
    assert outcome(reader, as_frame(X.with_columns(until=far))) == outcome(reader, as_frame(X))
    assert "outside the years 1 to 9999" in outcome(reader, as_frame(X.with_columns(day=far)))
    X.with_columns(day=far).write_parquet(tmp_path / "far.parquet")
    with pytest.raises(NetlingError, match="'day' has a date outside the years 1 to 9999"):
        read_table(tmp_path / "far.parquet")
    assert not capfd.readouterr().err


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
