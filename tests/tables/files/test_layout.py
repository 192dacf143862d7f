import pytest

BODY = "1.5,a,10\n2.5,b,20\n3.5,a,30\n"
PLAIN = "x,kind,y\n" + BODY
ROWS = [(1.5, "a", 10), (2.5, "b", 20), (3.5, "a", 30)]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.rstrip(),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", "\r\r\n"),
        PLAIN.replace("\n", ",\n"),
        *(PLAIN.replace(",", separator) for separator in (";", "\t", "|", " ", "   ", ", ", " ; ")),
        "x,kind,y\n" + BODY.replace("\n", ",\n"),
        "x,kind,y,\n" + BODY,
        '"x", "kind", "y"\n' + BODY.replace(",a", ', "a"'),
        "sep=;\n" + PLAIN.replace(",", ";"),
        "| x | kind | y |\n|---|---|---|\n| 1.5 | a | 10 |\n| 2.5 | b | 20 |\n| 3.5 | a | 30 |\n",
    ],
)
def test_the_same_table_in_other_dialects(read, text):
    table = read(text)
    assert table.frame.columns == ["x", "kind", "y"]
    assert table.frame.rows() == ROWS


@pytest.mark.parametrize(
    ("text", "reported"),
    [
        ("Trial results\n\n" + PLAIN, "line 1 ('Trial results')"),
        ("Trial results,,\n,,\n" + PLAIN, "line 1 ('Trial results')"),
        ("Results, 2024\n" + PLAIN, "line 1"),
        ("Exported,2024-05-01\nRows,3\n\n" + PLAIN, "line 2 ('Rows 3')"),
        ("Exported,2024-05-01,\nRows,3,\n,,\n" + PLAIN, "line 2 ('Rows 3')"),
        ("# made by a logger, version 2\n" + PLAIN, "line 1"),
        ("Inputs,,Output\n" + PLAIN, "line 1"),
        ("```csv\n" + PLAIN + "```\n", "line 6"),
        ("x,kind,y\nmm,,kg\n" + BODY, "line 2, which gives units"),
        ("x,kind,y\n-,-,-\n" + BODY, "line 2, which gives units"),
        (PLAIN.replace("20\n", "20\n\n  \n,,\n"), "3 empty lines"),
        (PLAIN.replace("20\n", "20\nx,kind,y\n"), "repeats of the header: line 4"),
        (PLAIN + "Total,,60\n", "line 5 ('Total')"),
        (PLAIN + "7.5,Total,60\n".replace("7.5", ""), "line 5 ('Total')"),
        (PLAIN + "\nSource: our lab\n", "line 6"),
        (PLAIN + ",,\nSource: our lab,,\n", "line 6"),
    ],
)
def test_what_is_not_data_is_skipped_and_reported(read, text, reported):
    table = read(text)
    assert table.frame.columns == ["x", "kind", "y"]
    assert table.frame.rows() == ROWS
    assert reported in " ".join(table.notes)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (BODY, 3),
        ("Trial results\n" + BODY, 3),
        ("?,a,10\n" + BODY, 4),
        (",,10\n" + BODY, 4),
        (",a,\n" + BODY, 4),
        ("?,c,?\n" + BODY, 4),
        ("1,2,3\n4,5,6\n", 2),
        ("0,1,2\n1,1,0\n1,0,1\n", 3),
        ("21,5;40,2;1\n22,5;41,2;0\n", 2),
        ("p,x,s\ne,x,y\np,b,s\n", 3),
        ("5,6\n", 1),
        ("B,M,\nC,,\nB,M,\n,F,2\n,F,\nD,,2\n,M,\n,M,\n", 8),
        (",No,\n,,4300\nb,Yes,\nb,Yes,\nb,No,40\n", 5),
    ],
)
def test_no_row_is_lost_without_a_header(read, text, rows):
    table = read(text)
    assert table.frame.height == rows
    assert table.frame.columns[:2] == ["column_1", "column_2"]
    assert "no header" in " ".join(table.notes)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("colour,shape\nred,round\nred,flat\n", ["colour", "shape"]),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.9,0.4\n", ["0", "1", "2"]),
        ("0,1,target\n5,1,7\n2,9,4\n", ["0", "1", "target"]),
        ("country,2019,2020\nPeru,5,3\nChad,2,9\n", ["country", "2019", "2020"]),
        ("1st,2nd\n1,2\n", ["1st", "2nd"]),
        ("10m wind,2m temp\n1,2\n", ["10m wind", "2m temp"]),
        (",a,b\n0,u,v\n1,w,z\n", ["column_1", "a", "b"]),
        ("n k x\nAl u NA\nBo v 1\nCy u 2\nDi v 4\n", ["n", "k", "x"]),
        (",x\n0,5\n1,6\n", ["column_1", "x"]),
        ("x,y\n1,5,2\n2,6,3\n3,7,1\n", ["column_1", "x", "y"]),
        ('"length\n(mm)",y\n1,2\n', ["length (mm)", "y"]),
        ("^a.*$,*,Max,max\n1,2,3,4\n", ["^a.*$", "*", "Max", "max"]),
        ("id,tags\n1,a;b\n2,c;d\n", ["id", "tags"]),
        ("city\nNew York\nSan Jose\n", ["city"]),
    ],
)
def test_headers(read, text, names):
    assert read(text).frame.columns == names


def test_a_first_row_that_could_be_either_asks(read, refusal):
    text = "5,oops,3\n1,2,3\n4,5,9\n"
    assert "--header or --no-header" in refusal(text)
    assert read(text, header=True).frame.columns == ["5", "oops", "3"]
    assert read(text, header=False, missing="oops").frame.height == 3


def test_skip_rows_counts_lines(read):
    table = read('a "title\n\n9,9,9\n' + PLAIN, skip_rows=3)
    assert table.frame.rows() == ROWS
    assert table.lines.to_list() == [5, 6, 7]


@pytest.mark.parametrize(("last", "rows"), [(",21,60", 6), (",21,10", 7), (",21,", 7)])
def test_a_total_without_a_label_must_add_up_throughout(read, last, rows):
    days = "".join(f"2024-05-0{day},{day},10\n" for day in range(1, 7))
    assert read("day,users,visits\n" + days + last).frame.height == rows


def test_a_category_named_total_stays(read):
    assert read("kind,x\npartial,1\nnone,2\npartial,5\ntotal,3\n").frame.height == 4


@pytest.mark.parametrize("line", ["2.5,b,20,", "2.5,,b,20", "2.5,b", "2.5", "oops"])
def test_a_line_of_another_width_is_refused(refusal, line):
    assert "data.csv, line 3 has" in refusal(PLAIN.replace("2.5,b,20", line))


def test_an_open_quote_does_not_swallow_rows(refusal):
    assert "line 3: a quote" in refusal('x,kind\n1,a\n2,"b\n3,c\n4,d\n')


def test_two_columns_of_one_name_are_refused_unless_skipped(read, refusal):
    assert "named 'x' (columns 1, 3)" in refusal("x,y,x\n1,2,3\n")
    assert read("x,y,x\n1,2,3\n", skip=["x"]).frame["y"].to_list() == [2]


def test_lines_point_into_the_file(read):
    assert read('Title\nx,note\n1,"a\nb"\n\n2,c\n').lines.to_list() == [3, 6]


def test_a_sensor_log_as_a_spreadsheet_saves_it(read):
    text = (
        "Date;Time;CO(GT);T;;,,,\r\n"
        "10/03/2004;18.00.00;2,6;13,6;;\r\n"
        "13/03/2004;01.00.00;-200,0;-200;;,\r\n"
        ";;;;;,,,\r\n"
    )
    table = read(text, missing="-200")
    assert table.frame.columns == ["Date", "Time", "CO(GT)", "T"]
    assert table.frame.drop("Date").rows() == [(18, 2.6, 13.6), (1, None, None)]
    assert table.frame["Date"].dt.day().to_list() == [10, 13]


def test_export_details_as_wide_as_the_table(read):
    assert read("Name,Bob\nDate,2024-01-01\n\nx,y\n1,2\n3,4\n5,6\n7,8\n").frame.columns == ["x", "y"]
