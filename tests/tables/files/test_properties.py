"""Generated files, checked against the `csv` module, `float` and `datetime`."""

import csv
import io
import random
from contextlib import suppress
from datetime import datetime
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from netling.errors import NetlingError
from netling.tables.files import ReadOptions, bulk, delimited
from netling.tables.files.grid import Extent, TextRow
from netling.tables.selection import select

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def in_bulk():
    """Send even the smallest file the way of large ones."""
    return patch.object(delimited, "BULK_BYTES", 0)


def outcome(read, text, **arguments):
    try:
        table = read(text, **arguments)
    except NetlingError as error:
        return str(error)
    return table.frame.rows(), table.cells.fill_null("").rows(), table.lines.to_list()


@quick
@given(
    st.lists(st.lists(st.text('ab ,;\t"\né', max_size=5), min_size=2, max_size=2), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
@example([["; ", " "]], ";", "\n", csv.QUOTE_MINIMAL)
@example([['a, "b', " a"]], ",", "\n", csv.QUOTE_MINIMAL)
def test_cells_are_what_the_csv_module_wrote(read, words, separator, ending, quoting):
    rows = [(str(number), *cells) for number, cells in enumerate(words)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(["npq", *rows])
    assert outcome(read, text.getvalue())[1] == rows
    with in_bulk():
        assert outcome(read, text.getvalue())[1] == rows


@quick
@given(st.lists(st.sampled_from(["1.23456", "7", "a", "NA", ",", ",", '"', '","', " ", "\n", "\r\n", "\n1,"])))
def test_the_bulk_reader_agrees_with_the_careful_one(read, pieces):
    text = "x,y\n" + "0.12345,2\n" * 9 + "".join(pieces)
    careful = outcome(read, text)
    with in_bulk():
        assert outcome(read, text) == careful


@pytest.mark.parametrize(
    "tail",
    ["0.5,2,3\n0.5\n", "0.5,2,\n\n0.5,1\n", "NA,1\n,\n0.5,2\n\n\n", '0.5,"1\n"\n0.5,2', "1.78 m,2\n", "Total,600\n"],
)
@pytest.mark.parametrize("options", [{}, {"categorical": "x"}, {"missing": "0.5"}])
def test_faults_far_into_a_large_file(read, tail, options):
    text = "Title\nx,y\n" + "0.123450,2\n" * 300 + tail
    careful = outcome(read, text, **options)
    with in_bulk():
        assert outcome(read, text, **options) == careful


@quick
@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=8), st.sampled_from(["", ",", " "]), st.booleans())
def test_numbers_in_any_convention(read, numbers, grouping, comma):
    cells = [f"{number:,.2f}".replace(",", grouping) for number in numbers]
    if comma:
        cells = [cell.translate(str.maketrans(",.", ".,")) for cell in cells]
    table = read("x;y\n" + "".join(f"{cell};1\n" for cell in cells))
    assert table.frame["x"].to_list() == [float(f"{number:.2f}") for number in numbers]


@quick
@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f", "%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M", "%d %b %Y"]),
)
def test_dates_are_right_or_asked_about(read, moments, pattern):
    cells = [moment.strftime(pattern) for moment in moments]
    result = outcome(read, "x,y\n" + "".join(f"{cell},1\n" for cell in cells))
    if isinstance(result, str):
        assert "--dates" in result
        assert all(moment.day <= 12 for moment in moments)
    else:
        assert [row[0] for row in result[0]] == [datetime.strptime(cell, pattern) for cell in cells]


def test_short_years_on_both_sides_of_the_pivot_are_refused(read, refusal):
    assert "line 3, column 'born': '1/31/55' does not tell its century" in refusal("born\n3/14/75\n1/31/55\n")
    assert "line 3, column 'born': '1/31/45' does not" in refusal("born\n3/14/75\n1/31/45\n")
    assert "'1/31/55' does not" in refusal("born\n1/31/55\n", expected=read("born\n3/14/75\n").schema)
    assert read("due\n3/14/30\n1/31/55\n").frame["due"].dt.year().to_list() == [2030, 2055]
    assert read("born\n3/14/75\n1/31/24\n").frame["born"].dt.year().to_list() == [1975, 2024]


WORDS = "the good film was not very long and slow plot we saw it again Total mean note source of in 12"
LABELS = ["oak", "elm", "yes", "no", "Total", "Mean", "text", "kg", "Ann Lee", "New York", "A", "B"]
NAMES = ["name", "review", "Q1", "Date of visit", "What did you think?", "notes", "x", "price (EUR)"]


def sentence(chance):
    words = chance.sample(WORDS.split(), chance.choice([3, 4, 6, 9]))
    words[0] += chance.choice(["", "", "", "", ",", ":", ";"])
    return chance.choice([str, str.capitalize])(" ".join(words)) + chance.choice(["", ".", "?", "!"])


CELLS = [
    *[sentence] * 4,
    lambda chance: chance.choice(LABELS),
    lambda chance: str(chance.randrange(2000)),
    lambda chance: f"{chance.uniform(0, 99):.2f}",
    lambda chance: f"2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
]


def test_a_small_plain_table_keeps_its_names_and_rows(read):
    for seed in range(400):
        chance = random.Random(seed)
        makers = chance.choices(CELLS, k=chance.choice([1, 2, 2, 2, 3, 4, 6]))
        gaps = chance.choice([0, 0.3, 0.3])
        rows = [tuple("" if chance.random() < gaps else make(chance) for make in makers) for _ in range(8)]
        rows = [row for row in rows if any(row)][: chance.randint(2, 8)]
        names = chance.sample(NAMES, len(makers))
        text = io.StringIO()
        csv.writer(text).writerows([names, *rows])
        table = read(text.getvalue())
        assert (table.frame.columns, table.cells.fill_null("").rows()) == (names, rows), seed


PIECES = [*',,;\t\n\n\r" .-:/%$(#\0', "1", "007", "1,234", "1e999", "x", "X", "é", "٣", "NA", "total", "3/4/2024"]


@settings(quick, max_examples=150)
@given(st.binary(max_size=40) | st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_content_gives_a_table_or_a_message(read, content):
    with suppress(NetlingError):
        table = read(content)
        assert table.frame.height == table.cells.height == len(table.lines) > 0
        assert set(table.frame.dtypes) <= {pl.Int64(), pl.Float64(), pl.String(), pl.Datetime("us")}
        read(content, expected=table.schema)
        select(table, table.frame.columns[-1:])


@pytest.mark.parametrize(
    "late", ["12", "-3", "70000", "3000000000", "007", "1,5", "NA", "", " 4", "+4", "-04", "1e3", "4.0"]
)
def test_a_huge_files_whole_numbers_are_read_as_those_of_a_small_one(read, late):
    text = "count;length;kind\n" + "".join(f"{row % 9};{row},25;{row % 3}\n" for row in range(300)) + f"{late};2,5;1\n"
    for options in ({}, {"categorical": ("kind",)}):
        small = read(text, **options)
        with patch.object(delimited, "BULK_BYTES", 0), patch.object(bulk, "HUGE", 0):
            huge = read(text, **options)
        assert_frame_equal(huge.frame, small.frame)
        assert huge.schema == small.schema
        assert str(huge.notes).replace(" (empty)", "") == str(small.notes).replace(" (empty)", "")


@pytest.mark.parametrize(
    ("late", "parses", "as_text"),
    [("70000,NA,1", 1, ""), ("007,0.5,1", 2, "0"), ("1,-,3000000000", 2, "12"), ("NA,x,x", 2, "012")],
)
def test_a_late_cell_spoils_only_its_column_and_costs_one_more_parse(read, late, parses, as_text):
    text = "count,length,kind\n" + "".join(f"{row},{row}.0625,{row % 3}\n" for row in range(300)) + f"{late}\n"
    layout = Extent(["count", "length", "kind"], 2, 3)
    head = [TextRow(2, ["0", "0.0625", "0"])]
    counting = patch.object(pl.LazyFrame, "collect", autospec=True, side_effect=pl.LazyFrame.collect)
    with patch.object(bulk, "HUGE", 0), counting as collect:
        grid = bulk.read_regular(text.encode(), ",", layout, head, ReadOptions())
    assert sum(call.kwargs.get("engine") == "streaming" for call in collect.call_args_list) == parses
    assert "".join(grid.cells.select(pl.col(pl.String)).columns) == as_text
    with in_bulk(), patch.object(bulk, "HUGE", 0):
        huge = outcome(read, text)
    assert huge == outcome(read, text)
