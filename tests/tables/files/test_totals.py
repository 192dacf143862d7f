"""Totals, subtotals and labels of sections, and the cases that only look like them."""

import pytest
from made_up_rows import lines


@pytest.mark.parametrize("as_sheet", [False, True])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "Subtotal,,10,25\n"),
        ("", "{0} Total,,10,25\n"),
        ("", "{0},Summe,10,25\n{0},Mittelwert,2.5,6.25\n"),
        ("{0}ern shops,,,\n", ""),
        ("\n{0}ern shops\n", ""),
        ("{0}ern shops,,,\n", "Total for {0},,10,25\n,,,\n"),
    ],
)
def test_subtotals_and_labels_of_sections_are_skipped(read, workbook, before, after, as_sheet):
    def report(before, after):
        rows = "".join(f"{{0}},{{0}}{n},{n},{n * 2.5}\n" for n in range(1, 5))
        return "region,shop,a,b\n" + "".join(map((before + rows + after).format, ("North", "South", "West")))

    text = report(before, after) + ("Grand Total,,30,75\n" if after else "")
    table = read(workbook(data=[line.split(",") for line in text.splitlines()]) if as_sheet else text)
    assert table.frame.equals(read(report("", "")).frame)
    assert ("Skipped subtotals" if after else "Skipped labels of sections") in " ".join(table.notes)


def test_labels_of_sections_in_a_column_of_numbers(read):
    group = lines("19{n:02},{a},{b}", 8)
    assert read(f"year,a,b\nMen,,\n{group}Women,,\n{group}").lines.to_list() == [*range(3, 11), *range(12, 20)]


@pytest.mark.parametrize("count", [9, 3600])
@pytest.mark.parametrize("word", ["Total", "Average"])
def test_a_category_that_does_not_add_up_is_no_subtotal(read, word, count):
    assert read("kind,year,a\n" + lines("{k},2024,{a}", count).replace("ash", word)).frame.height == count


@pytest.mark.parametrize(
    "rows", ["elm,1,7\nelm,1,4\nsum,2,9\nelm,3,1\n", "elm,20,30\nelm,20,30\nmedia,20,30\noak,20,30\n"]
)
def test_a_row_that_adds_up_by_chance_is_no_subtotal(read, rows):
    assert read("kind,a,b\n" + rows).frame.height == 4


def test_cases_without_values_are_no_labels_of_sections(read):
    text = "name,a,b\nAl,,\n" + lines("P{n},{a},{b}", 5) + "Bo,,\nCy,1,\n" + lines("Q{n},{a},{b}", 5)
    assert read(text).frame.height == 13
    assert read(text.replace("Cy,1,", "Cy,,")).frame.height == 13


@pytest.mark.parametrize(("last", "rows"), [('"1,045",97,44.7', 10), ("1045,,", 10), ("1044,97,44.7", 11)])
def test_a_large_exact_sum_is_a_total_even_without_a_label(read, last, rows):
    pages = "".join(f"/p{n},{100 + n},{10 + n},{40 + n}.5\n" for n in range(10))
    assert read(f"Page,Views,Users,Bounce\n{pages},{last}\n").frame.height == rows


def test_the_total_of_a_ranking_that_is_cut_short(read, refusal):
    pages = [f"/p{n},{900 // n},{500 // n},4{n}.5%\n" for n in range(1, 11)]
    above, total = "# ----\n# Pages\n# ----\n\nPage,Views,Users,Bounce\n", ',"12,345","6,789",44.7%\n'
    for below in ("", "\nDay Index,Views\n1/1/24,700\n1/2/24,800\n,1500\n"):
        assert read(above + "".join(pages) + total + below).lines.to_list() == list(range(6, 16))
    unranked = above + "".join(sorted(pages)) + total
    assert "If it is a total, use --data-lines=-15. If it is data, use --data-lines=-16." in refusal(unranked)
    assert [read(unranked, data_lines=last).frame.height for last in ("-15", "-16")] == [10, 11]


@pytest.mark.parametrize("grand", ["", ",,{a},{b}\n", "Total,,{a},{b}\n"])
@pytest.mark.parametrize("subtotal", [",,{a},{b}\n", "R{size},,{a},{b}\n"])
@pytest.mark.parametrize("sizes", [(4, 3), (3, 1, 5, 6), (2, 3, 4) * 20])
def test_subtotals_without_a_label_are_skipped(read, sizes, subtotal, grand):
    def report(subtotal, grand, error=0):
        text, counts = "region,shop,a,b\n", []
        for size in sizes:
            counts += (own := [size * 7 + n for n in range(size)])
            text += "".join(f"R{size},S{count},{count},{count / 4}\n" for count in own)
            text += subtotal.format(size=size, a=sum(own) + error, b=sum(own) / 4 + error)
        return read(text + grand.format(a=sum(counts), b=sum(counts) / 4)).frame

    assert report(subtotal, grand).equals(report("", ""))
    assert report(subtotal, "", error=-3).height == sum(sizes) + len(sizes)


def test_any_number_of_sections_lose_their_labels(read):
    assert read("id,a,b\n" + lines("The {k} trees,,\nP{n},{a},{b}\nQ{n},{b},{a}", 5100)).frame.height == 10_200
