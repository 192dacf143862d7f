"""What a workbook holds besides plain values: merged cells, formats, errors and early dates."""

import io
import zipfile
from datetime import date, datetime, time, timedelta

import polars as pl
import pytest
import xlsxwriter

from netling.tables.files import read_table, write_frame


def xlsx(fill, **options):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, **options}) as book:
        fill(book.add_worksheet("Data"), lambda pattern: book.add_format({"num_format": pattern}))
        book.add_worksheet("About").write_column(0, 0, ["k", 7])
    return content.getvalue()


def edited(data, old, new):
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(content, "w") as copy:
        assert old in source.read("xl/worksheets/sheet1.xml")
        for part in source.namelist():
            copy.writestr(part, source.read(part).replace(old, new) if "sheet1" in part else source.read(part))
    return content.getvalue()


def ods(*rows):
    content = io.BytesIO()
    spaces = " ".join(
        f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{key}:1.0"' for key in ("office", "table", "text")
    )
    body = "".join(
        row if row.startswith("<table:table-row") else f"<table:table-row>{row}</table:table-row>" for row in rows
    )
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="R&amp;D">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return content.getvalue()


def cell(value, kind="string", more=""):
    attribute = "time-value" if kind == "time" else "value"
    stored = "" if kind == "string" else f'office:{attribute}="{value}"'
    return f'<table:table-cell {more} office:value-type="{kind}" {stored}><text:p>{value}</text:p></table:table-cell>'


def test_a_merged_cell_gives_its_value_to_all_that_it_covers(read):
    def fill(sheet, style):
        sheet.write_row("C3", ["site", "a", "b"])
        sheet.merge_range("C4:C6", "north")
        sheet.merge_range("C7:C9", "south")  # past the last value
        sheet.write_column("D4", [1, 2, 3, 4])
        sheet.write_column("E4", [5, 6, 7])
        sheet.merge_range("D8:E8", 9)
        sheet.merge_range("A1:B2", None)

    table = read(xlsx(fill))
    assert table.frame.rows() == [
        ("north", 1, 5),
        ("north", 2, 6),
        ("north", 3, 7),
        ("south", 4, None),
        ("south", 9, 9),
    ]
    assert table.lines.to_list() == [4, 5, 6, 7, 8]


def test_a_merged_title_and_footnote_are_no_part_of_the_table(read):
    def fill(sheet, style):
        sheet.merge_range("A1:C1", "Yield of the trial")
        for row, cells in enumerate([["a", "b", "c"], *([n, n * n, 2.5] for n in range(9))], 1):
            sheet.write_row(row, 0, cells)
        sheet.merge_range("A13:C13", "Source: own measurements")

    assert read(xlsx(fill)).frame.to_dict(as_series=False) == {
        "a": list(range(9)),
        "b": [n * n for n in range(9)],
        "c": [2.5] * 9,
    }


@pytest.mark.parametrize("date_1904", [False, True])
def test_times_durations_and_dates_in_either_calendar(read, date_1904):
    def fill(sheet, style):
        sheet.write_row(0, 0, ["span", "at", "day"])
        sheet.write_column(1, 0, [0.5, 1.25, 70.5, -0.25], style("[h]:mm"))
        sheet.write_column(1, 1, [0, 0.25, 0.5, 0.75], style("h:mm AM/PM"))
        sheet.write_column(1, 2, [date(2024, 2, 26 + n) for n in range(4)], style("d mmm yy"))

    frame = read(xlsx(fill, date_1904=date_1904)).frame
    assert frame["span"].to_list() == [12, 30, 1692, -6]
    assert frame["at"].to_list() == [0, 6, 12, 18]
    assert frame["day"].to_list() == [datetime(2024, 2, 26 + n) for n in range(4)]


def test_open_document_times_percentages_and_merged_cells(read):
    covered = "<table:covered-table-cell/>"
    data = ods(
        '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>',
        "".join(map(cell, ["site", "at", "span", "p", "q"])),
        cell("north", more='table:number-rows-spanned="2"')
        + cell("PT10H30M00S", "time")
        + cell("PT30H15M00S", "time")
        + cell(0.85, "percentage", 'table:number-columns-repeated="2"'),
        covered
        + cell("PT00H00M00S", "time")
        + cell("PT02H00M00S", "time")
        + cell(0.5, "percentage")
        + cell(7, "float"),
    )
    expected = read("site,at,span,p,q\na,1:00,2:00,10%,20%\nb,3:00,4:00,30%,40%\n").schema
    assert read(data, expected=expected).frame.rows() == [("north", 10.5, 30.25, 85, 85), ("north", 0, 2, 50, 7)]


def with_an_error(sheet, style):
    sheet.write_row(0, 0, ["x", "y"])
    sheet.write_formula(1, 0, "=1/0", None, "#DIV/0!")
    sheet.write_column(2, 0, [3, 4])
    sheet.write_column(1, 1, [5, 6, 7])


@pytest.mark.parametrize("error", [b"#SPILL!", b"#CALC!", b"#BUSY!", b"#NOT_INVENTED_YET!"])
def test_every_error_value_is_missing(read, error):
    assert read(edited(xlsx(with_an_error), b"#DIV/0!", error)).frame.rows() == [(None, 5), (3, 6), (4, 7)]


def test_a_damaged_sheet_is_named_and_no_other_is_taken_in_its_place(read, refusal):
    data = edited(xlsx(with_an_error), b'r="B3"', b'r="?"')
    assert "cannot be read, 'Data'" in refusal(data)
    assert read(data, sheet="About").frame.rows() == [(7,)]


@pytest.mark.parametrize("far", ["WC1048576", "XFD1048576", "XFD2"])
def test_a_format_without_a_value_does_not_enlarge_the_table(read, far):
    def fill(sheet, style):
        sheet.write_column(0, 0, ["x", 1, 2])
        sheet.write_blank(far, None, style("0%"))

    assert read(xlsx(fill)).frame.rows() == [(1,), (2,)]


@pytest.mark.parametrize("clock", [time(0), time(13, 45, 10)])
def test_early_dates_are_written_so_that_they_read_back(tmp_path, clock):
    days = [date(1492, 10, 12), *(date(1899, 12, 29) + timedelta(n) for n in range(66)), date(1950, 6, 7)]
    moments = [datetime.combine(day, clock) for day in days]
    write_frame(pl.DataFrame({"day": [*days, None], "moment": [None, *moments]}), tmp_path / "out.xlsx")
    frame = read_table(tmp_path / "out.xlsx").frame
    assert frame["day"].dt.date().to_list() == [*days, None]
    assert frame["moment"].to_list() == [None, *moments]


def test_thousands_typed_with_points_are_not_stored_decimals(read, workbook):
    rows = [["count", "price", "rate"], ["1.555", "3.040,55", 1.555], ["259", "12,50", 2.125]]
    assert read(workbook(data=rows)).frame.rows() == [(1555, 3040.55, 1.555), (259, 12.5, 2.125)]
