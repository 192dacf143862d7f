"""Which part of a file is the table: beside settings, footnotes or another table, and in how many columns."""

import pytest
from made_up_rows import lines


@pytest.mark.parametrize("count", [3, 12, 30])
@pytest.mark.parametrize("separators", ["\t,", ",\t", ";,", "; ", ",,", ",;"])
@pytest.mark.parametrize("values", [["12"], ["very high"], ["on", "1.5", "auto", "7", "3", "off"]])
def test_a_long_list_of_settings_is_not_the_table(read, values, separators, count):
    theirs, own = separators
    settings = "".join(f"Option{n}{theirs}{values[n % len(values)]}\n" for n in range(120))
    table = ("n,a,b\n" + lines("{n},{a},{b}", count)).replace(",", own)
    assert read(f"{settings}\n{table}").frame.equals(read(table).frame)


@pytest.mark.parametrize("table", ["n,a,b\n" + lines("{n},{a},{b}", 50), "t,u,v\n" + lines("{k},{c},{c}", 12)])
def test_a_table_below_too_many_settings_needs_the_options(read, refusal, table):
    text = lines("Option{n}\t{a}", 250) + "\n" + table
    assert "line 252 seems to belong to a second table" in refusal(text)
    assert read(text, header_line=252).frame.equals(read(table).frame)


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    "note", ["Note {n}: rounded, in part, to tens", "{n}) figures are rounded, mostly", "[{n}] Figures are rounded||"]
)
def test_many_footnotes_do_not_displace_a_short_table(read, note, separator):
    text = "tree|a|b\n" + lines("{k}|{a}|{b}", 3) + "\n" + lines(note, 120)
    assert read(text.replace("|", separator)).lines.to_list() == [2, 3, 4]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("temp\n21,5\n7\n-3,25\n", [21.5, 7, -3.25]),
        ("sum\n1.200,5\n3,5\n", [1200.5, 3.5]),
        ("2,5\n3,05\n", [2.5, 3.05]),
    ],
)
def test_a_lone_column_of_decimal_commas(read, text, values):
    assert read(text).frame.rows() == [(value,) for value in values]


def test_a_lone_column_of_decimal_commas_below_a_title(read):
    assert read("Cellar\n\ntemp\n21,5\n7,25\n").frame.to_dict(as_series=False) == {"temp": [21.5, 7.25]}


def test_a_list_of_switches_is_not_the_table(read, refusal):
    table = "\nn,a,b\n" + lines("{n},{a},{b}", 9)
    assert read(lines("Option{n}\t{c}", 60) + table).frame.shape == (9, 3)
    assert "second table" in refusal(lines("Option{n},{c}", 60) + table)


def test_pairs_of_whole_numbers_stay_two_columns(read):
    for above in ("", "a,b\n", "Trial\n\n", "Trial\na,b\n"):
        assert read(above + "21,5\n22,7\n").frame.rows() == [(21, 5), (22, 7)]
    assert read("Trial\n21,5\n22,7\n", separator=",").frame.width == 2
    assert read("21,5\n22,7\n", decimal=",").frame.width == 1


def test_remarks_after_a_row_of_values(read, refusal):
    text = "yyyy mm tmax rain\n" + lines("1990 {n} {a} {b}", 20)
    table = read(text + "1991 1 3.5* ---\n1991 2 4.0 44.1#  Provisional\n")
    assert table.frame.tail(2).rows() == [(1991, 1, 3.5, None), (1991, 2, 4, 44.1)]
    assert "line 23 ('Provisional')" in " ".join(table.notes)
    assert "line 22 has 5 cells" in refusal(text + "1991 2 4.0 4 4.1\n")


def test_two_large_tables_need_the_options(read, refusal):
    text = "a,b\n" + lines("{a},{b}", 20) + "\nSecond run\nn,c,d\n" + lines("{n},{a},{b}", 30)
    alike = "a,b\n" + lines("{a},{b}", 20) + "\nSecond run\nc,d\n" + lines("{n},{a}", 30)
    for content, names in ((text, ["n", "c", "d"]), (alike, ["c", "d"])):
        assert "--data-lines" in refusal(content)
        assert read(content, data_lines="-21").frame.shape == (20, 2)
        for options in ({"header_line": 24}, {"data_lines": "25-"}, {"header_line": 24, "data_lines": "25-54"}):
            table = read(content, **options)
            assert (table.frame.columns, table.frame.height) == (names, 30)
