import csv
import io
import zipfile

import polars as pl
import pytest

from netling.errors import NetlingError
from netling.tables.files import read_table, write_frame, write_table

SOURCE = ";size;code;day;Max;max\n0;1,50;007;13/04/2024;-1;a\n1;?;X;14/04/2024;-2,5;b\n"
ADDED = pl.DataFrame({"predicted": ["=1+1", "-1"], "p": [0.25, -0.5]})
SUFFIXES = [".csv", ".tsv", ".CSV.GZ", ".xlsx", ".parquet"]


def test_cells_separator_and_decimal_mark_are_kept(read, capsys):
    assert write_table(read(SOURCE), ADDED, None) == ()
    assert capsys.readouterr().out.splitlines() == [
        ";size;code;day;Max;max;predicted;p",
        "0;1,50;007;13/04/2024;-1;a;'=1+1;0,25",
        "1;?;X;14/04/2024;-2,5;b;-1;-0,5",
    ]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_our_output_reads_back_the_same(read, tmp_path, suffix):
    table = read(SOURCE)
    path = tmp_path / f"out{suffix}"
    write_table(table, ADDED, path)
    back = read(path.read_bytes(), categorical="predicted").frame
    assert back.columns == table.frame.columns + ADDED.columns
    assert back.rows() == table.frame.hstack(ADDED).rows()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_awkward_names_and_labels_read_back_the_same(tmp_path, suffix):
    labels = ["=1+1", "'=2+2", "@SUM(A1)", "-1", "+", "{=A1}", "a\nb", 'say "x"']
    frame = pl.DataFrame(dict.fromkeys(('a<b & "c"', "$x_1$", "*/ x", "größe", "=A1", "^a$", "*"), labels))
    frame = frame.hstack([pl.Series("n", range(len(labels)))])
    write_frame(frame, tmp_path / f"out{suffix}")
    table = read_table(tmp_path / f"out{suffix}")
    assert table.frame.to_dicts() == frame.to_dicts()
    write_table(table, pl.DataFrame(), tmp_path / f"again{suffix}")
    assert read_table(tmp_path / f"again{suffix}").frame.to_dicts() == frame.to_dicts()


def test_formulas_stay_text_and_numbers_stay_as_they_are(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =cmd|x"]
    harmless = ["-1", "+1.5e-3", "-1,5", "-5 kg", "-12%", "-", "a=b"]
    frame = pl.DataFrame({"x": formulas + harmless})
    write_frame(frame, tmp_path / "out.csv")
    written = [row[0] for row in csv.reader(io.StringIO((tmp_path / "out.csv").read_text()))]
    assert written[1:] == ["'" + text for text in formulas] + harmless
    write_frame(frame, tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert b"<f" not in archive.read("xl/worksheets/sheet1.xml")


def test_a_column_is_never_overwritten_nor_guarded_twice(read, capsys):
    notes = write_table(read("predicted,x\n'=1+1,1\nb,2\n"), ADDED.select("predicted"), None)
    assert capsys.readouterr().out.splitlines()[:2] == ["predicted,x,predicted_2", "'=1+1,1,'=1+1"]
    assert "'predicted_2'" in notes[0]


def test_columns_that_the_model_does_not_use_are_written_too(read, capsys):
    schema = read("x,y\n1,2\n").schema.narrow(["x"])
    write_table(read("z,X,z\na, 1,b\nc,2,d\n", expected=schema), ADDED.select("p"), None)
    assert capsys.readouterr().out == "z,X,z,p\na, 1,b,0.25\nc,2,d,-0.5\n"


def test_a_file_in_another_encoding_gets_a_mark_for_spreadsheets(read, tmp_path):
    write_table(read("größe\ty\n1\t2\n3\t4\n".encode("cp1252")), ADDED.select("p"), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith("\ufeffgröße,y,p\n".encode())


def test_a_failure_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "out.xlsx"
    path.write_text("old")
    with pytest.raises(NetlingError, match="An Excel sheet holds"):
        write_frame(pl.DataFrame({"x": ["a" * 40_000]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["out.json", "out.xls", "out.parquet.gz"])
def test_an_unknown_format_is_refused(tmp_path, name):
    with pytest.raises(NetlingError, match="End the name with"):
        write_frame(ADDED, tmp_path / name)
