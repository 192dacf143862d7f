"""Excel and Parquet."""

import io
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import polars as pl
import xlsxwriter


def test_a_sheet_keeps_every_digit_and_its_row_numbers(read, workbook):
    rows = [
        [],
        ["Results"],
        [None, "x", "code", "day", "at", "ok"],
        [None, 1.25e-12, "007", date(2024, 3, 4), time(6, 30), True],
        [None, "n/a", 7, date(2024, 3, 5), time(18), False],
        [None, 0.123456789012345, "X", None, None, True],
    ]
    table = read(workbook(data=rows))
    assert table.frame.columns == ["x", "code", "day", "at", "ok"]
    assert table.frame.rows() == [
        (1.25e-12, "007", datetime(2024, 3, 4), 6.5, "true"),
        (None, "7", datetime(2024, 3, 5), 18.0, "false"),
        (0.123456789012345, "X", None, None, "true"),
    ]
    assert table.lines.to_list() == [4, 5, 6]


def test_a_sheets_own_numbers_are_never_thousands(read, workbook):
    data = workbook(data=[["x", "y"], [1.234, "0,5"], ["2,5", 1.234], [3.456, 2]])
    for options in ({}, {"decimal": ","}):
        assert read(data, **options).frame.rows() == [(1.234, 0.5), (2.5, 1.234), (3.456, 2)]


def test_choosing_a_sheet(read, refusal, workbook):
    data = workbook(Empty=[], About=[["k"], [7]], Data=[["x", "y"], [1, 2], [3, 4]])
    table = read(data)
    assert table.frame.columns == ["x", "y"]
    assert "sheet 'Data'" in table.notes[0]
    assert read(data, sheet="about").frame.columns == read(data, sheet="2").frame.columns == ["k"]
    assert "'Empty', 'About', 'Data'" in refusal(data, sheet="Other")
    assert "no rows" in refusal(data, sheet="Empty")


def test_a_stray_cell_in_the_far_corner_is_refused_before_loading(refusal):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", "stray")
    assert "the limit is" in refusal(content.getvalue())


def test_parquet_types(read):
    stored = pl.DataFrame(
        {
            "small": pl.Series([1, None], dtype=pl.UInt8),
            "single": pl.Series([0.5, float("nan")], dtype=pl.Float32),
            "money": [Decimal("1.234"), None],
            "flag": [True, False],
            "kind": pl.Series(["a", "b"], dtype=pl.Categorical),
            "day": [date(2024, 3, 4), None],
            "zoned": [datetime(2024, 3, 4, 1, tzinfo=timezone(timedelta(hours=1))), None],
            "at": [time(6, 30), None],
            "span": [timedelta(minutes=90), None],
            "list": [[1], [2]],
        }
    ).with_columns(pl.col("zoned").dt.convert_time_zone("Asia/Tokyo"))
    content = io.BytesIO()
    stored.write_parquet(content)
    table = read(content.getvalue())
    day = datetime(2024, 3, 4)
    assert table.frame.rows() == [
        (1, 0.5, 1.234, "true", "a", day, day, 6.5, 1.5, None),
        (None, None, None, "false", "b", None, None, None, None, None),
    ]
    assert table.cells.equals(stored)
    assert read(content.getvalue(), categorical="small").frame["small"].to_list() == ["1", None]
