"""Flags behind numbers, and the units and labels that look like them."""

import pytest
from made_up_rows import lines


def test_flags_are_no_part_of_a_number(read):
    table = read("geo\t2019 \t2020 \nAT\t1.5 \t2.5 p\nBE\t12.3 p\t: c\nCZ\t: \t4.5 bep\nDE\t7 s\t1 e\n")
    assert table.frame.drop("geo").rows() == [(1.5, 2.5), (12.3, None), (None, 4.5), (7, 1)]
    assert "without their flags" in " ".join(table.notes)
    later = read("geo\t2019\t2020\nAT\t3 p\t4(P)\n", expected=table.schema)
    assert later.frame.rows() == [("AT", 3, 4)]


def test_units_and_labels_are_no_flags(read, refusal):
    table = read("form,stars,price,air\n5 b,3*,20 p,40 %RH\n5 c,4*,35 p,41 %RH\n6 b,3*,5 p,45 %RH\n")
    assert table.frame.row(0) == ("5 b", "3*", 20, 40)
    assert "'3 s' is not a number" in refusal("a,minutes\n" + lines("{a},{b}", 9) + "1,3 s\n")


@pytest.mark.parametrize("cells", ["12 b|12|11 c|10 b|11", "3|3*|4|4*|5", "1.5 d|30 s|4 p", "1.1 b|1.1 c|2.1 b"])
def test_a_few_labels_that_look_flagged_stay_as_they_are(read, cells):
    cells = cells.split("|") * 3
    assert read("n,grade\n" + "".join(f"7,{cell}\n" for cell in cells)).frame["grade"].to_list() == cells


def test_a_letter_after_a_small_whole_number_is_a_flag_only_beside_other_flags(read, refusal):
    text = "n,a\n" + lines("{n},{a}", 20)
    assert "'30 p' is not a number" in refusal(text + "30 p,1.5\n")
    assert read(text + "30 p,1.5 p\n").frame.row(-1) == (30, 1.5)
