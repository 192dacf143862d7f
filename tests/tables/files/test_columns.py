import string
from datetime import datetime

import polars as pl
import pytest


def file_of(*cells, separator=","):
    """A file whose column x holds `cells`, beside a column that proves nothing about number formats."""
    return f"x{separator}y\n" + "".join(f'"{cell}"{separator}{i % 2}\n' for i, cell in enumerate(cells))


def test_missing_marks_leave_a_column_numeric(read):
    table = read(file_of("1.5", "?", "NA", "", "2.5"))
    assert table.frame["x"].to_list() == [1.5, None, None, None, 2.5]
    assert table.notes == ("Missing values: 3 in 'x' (empty, '?', 'NA').",)


@pytest.mark.parametrize(
    "cells",
    [
        ("1.65", "1.78 m", "1.82"),
        ("165", "1.78 m", "182"),
        ("1.5", "about 2", "2.5", "3.5"),
        ("1.5", "1,5", "2.5"),
        ("1.5", "inf", "2.5"),
        ("1.5", "<0.1", "<0.1", "<0.1", "<0.1", "2.5", "3.5"),
        ("2024-01-30", "2024-02-30", "2024-03-30"),
        ("10:30", "noon", "11:30"),
    ],
)
def test_a_stray_value_is_refused_with_line_column_and_value(read, refusal, cells):
    assert f"line 3, column 'x': {cells[1]!r}" in refusal(file_of(*cells))
    assert read(file_of(*cells), missing=cells[1]).frame["x"][1] is None
    assert read(file_of(*cells), categorical="X").frame["x"][1] == cells[1]
    assert read(file_of(*cells), skip=["x"]).frame["y"].dtype == pl.Int64


def test_a_stray_value_is_found_wherever_it_is(refusal):
    assert "line 2, column 'x'" in refusal("name,x\nAda,1.78 m\nBo,1.6\nCy,1.7\n")
    assert "line 2, column 'x'" in refusal("name,x\nAda,tall\nBo,1.6\nCy,1.7\n")
    assert "line 5002" in refusal(file_of(*range(5000), "1.78 m"))


def test_semicolons_and_decimal_commas_with_a_byte_order_mark(read):
    table = read("\ufefftemp;rh;y\r\n21,5;40,2;1\r\n")
    assert table.frame.to_dicts() == [{"temp": 21.5, "rh": 40.2, "y": 1}]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (("1", "-2", " 3 "), [1, -2, 3]),
        (("9007199254740993", "?"), [9007199254740993, None]),
        (("1.0", "2"), [1.0, 2.0]),
        (("1e3", "2E-2", ".5"), [1000.0, 0.02, 0.5]),
        (("1.234", "5.678"), [1.234, 5.678]),
        (("1,234.5", "2,000"), [1234.5, 2000.0]),
        (("1.234,5", "2.000"), [1234.5, 2000.0]),
        (("1,234,567", "1,234"), [1234567, 1234]),
        (("0,125", "1,234"), [0.125, 1.234]),
        (("1\u00a0234,5", "1'000,5"), [1234.5, 1000.5]),
        (("12,34,567", "5"), [1234567, 5]),
        (("−1.5", "(2.5)", "3.5-", "４.５"), [-1.5, -2.5, -3.5, 4.5]),
        (("$1,200.50", "-$3.00", "($4.00)"), [1200.5, -3.0, -4.0]),
        (("12%", "7.5 %"), [12.0, 7.5]),
        (("1,5 kg", "2 kg"), [1.5, 2.0]),
        (("0", "007", "X"), ["0", "007", "X"]),
        (("01234", "98765"), ["01234", "98765"]),
        (("2", "3", "5more", "4", "5more"), ["2", "3", "5more", "4", "5more"]),
        (("1st", "2nd", "3rd"), ["1st", "2nd", "3rd"]),
        (("1.2.10", "1.3.11"), ["1.2.10", "1.3.11"]),
        (("None", "Some", "-", "NA", "Na"), ["None", "Some", "-", None, "Na"]),
        (("EU", "NA", "SA", "AF"), ["EU", "NA", "SA", "AF"]),
        (("18:30", "6:15 pm", "12:00 AM", "00:00:36"), [18.5, 18.25, 0.0, 0.01]),
    ],
)
def test_values(read, cells, values):
    found = read(file_of(*cells)).frame["x"].to_list()
    assert found == values
    assert list(map(type, found)) == list(map(type, values))


def test_padded_numbers_can_be_forced(read):
    assert read(file_of("007", "010"), numeric="x").frame["x"].to_list() == [7, 10]


def test_mixed_units_are_not_categories(refusal):
    assert "'300 g' is not in 'kg'" in refusal(file_of(*(f"{n} kg" for n in range(20)), "300 g"))


def test_a_number_with_two_meanings_asks(read, refusal):
    text = file_of("1,234", "12")
    assert "line 2, column 'x': '1,234' could be 1.234 or 1234. Use --decimal" in refusal(text)
    assert read(text, decimal=",").frame["x"].to_list() == [1.234, 12]
    assert read(text, decimal=".").frame["x"].to_list() == [1234, 12]
    assert "--decimal" in refusal(file_of("1.234", "12", separator=";"))


def test_other_columns_settle_the_decimal_mark(read):
    assert read("a;b;c\n1,234;1.234;0,5\n").frame.rows() == [(1.234, 1234, 0.5)]
    assert read('a,b,c\n"1,234",1.234,0.5\n').frame.rows() == [(1234, 1.234, 0.5)]


@pytest.mark.parametrize(
    "cell",
    ["2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31.01.24", "31-Jan-24", "Jan 31, 2024"],
)
def test_dates(read, cell):
    assert read(file_of(cell, "")).frame["x"].to_list() == [datetime(2024, 1, 31), None]


@pytest.mark.parametrize(
    "cell",
    ["2024-01-31T18:30:00", "31 January 2024 18:30", "1/31/2024 6:30 PM", "2024-01-31 20:00:00.000+01:30"],
)
def test_dates_with_times(read, cell):
    assert read(file_of(cell)).frame["x"].to_list() == [datetime(2024, 1, 31, 18, 30)]


def test_a_date_with_two_meanings_asks(read, refusal):
    text = file_of("01/01/2024", "03/04/2024")
    message = refusal(text)
    assert "line 3, column 'x': '03/04/2024'" in message
    assert "--dates dmy or --dates mdy" in message
    assert read(text, dates="dmy").frame["x"][1] == datetime(2024, 4, 3)
    assert read(text, dates="mdy").frame["x"][1] == datetime(2024, 3, 4)
    assert read("a,b\n03/04/2024,13/04/2024\n").frame["a"][0] == datetime(2024, 4, 3)
    assert "is not a date" in refusal(file_of("13/04/2024", "04/13/2024"))


def test_spellings_of_one_category_are_merged(read):
    table = read(file_of("Yes", "yes", "yes ", "no", "ｎｏ", "no.", "no", "é", "e\u0301"))
    assert table.frame["x"].to_list() == ["yes"] * 3 + ["no"] * 4 + ["é"] * 2
    assert "Read as one category: 'Yes' as 'yes'" in table.notes[0]
    assert read(file_of("Y", "y", "N", "n")).frame["x"].n_unique() == 2


def test_a_new_category_has_one_spelling_however_its_accents_are_stored(read):
    schema = read("x,y\ntea,1\nmilk,2\ntea,3\n").schema
    assert read("x,y\ncafe\u0301,1\ncaf\xe9,2\n", expected=schema).frame["x"].to_list() == ["caf\xe9"] * 2


def test_case_that_may_carry_meaning_asks(read, refusal):
    text = file_of(*string.ascii_letters)
    assert "--case keep" in refusal(text)
    assert read(text, case="keep").frame["x"].to_list() == list(string.ascii_letters)
    assert read(text, case="fold").frame["x"].n_unique() == 26


def test_a_probable_missing_mark_is_named(read):
    text = file_of(*(f"{n},5" for n in range(20)), "-200", "-200,0", "-200", separator=";")
    assert "--missing=-200" in read(text).notes[-1]
    table = read(text, missing="-200")
    assert table.frame["x"].null_count() == 3
    assert "--missing" not in " ".join(table.notes)


@pytest.mark.parametrize("cells", [[0] * 30 + [100] * 3, [*range(-200, 200, 10)] * 2, [0] * 30 + [*range(50, 90)]])
def test_ordinary_extremes_are_not_taken_for_marks(read, cells):
    assert read(file_of(*cells)).notes == ()


def test_notes_stay_few_for_many_columns(read):
    header = ",".join(f"x{i}" for i in range(300))
    notes = read(f"{header}\n{'1,' * 299}1\n{'?,' * 299}?\n").notes
    assert len(notes) == 1
    assert "and 292 more" in notes[0]
