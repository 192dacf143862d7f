import gzip
import io
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netling.errors import NetlingError
from netling.tables.files import ReadOptions, read_table, source

TEXT = "größe,ort\n1.5,Köln\n2.5,Oslo\n"
ROWS = [(1.5, "Köln"), (2.5, "Oslo")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_common_encodings_need_no_option(read, encoding, pack):
    table = read(pack(TEXT.encode(encoding)))
    assert table.frame.columns == ["größe", "ort"]
    assert table.frame.rows() == ROWS


def test_another_encoding_is_taken_by_name(read, refusal):
    data = "город,x\nМосква,1\n".encode("cp1251")
    assert "--encoding" in read(data).notes[0]
    assert read(data, encoding="cp1251").frame.to_dicts() == [{"город": "Москва", "x": 1}]
    assert "--encoding" in refusal(data, encoding="utf-8")
    assert "--encoding" in refusal(TEXT.encode("utf-16-le"))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.text("−°µé€✓№ж,1.\n", min_size=1))
def test_valid_utf8_is_never_taken_for_something_else(text):
    assert source.to_utf8(text.encode(), "data.csv", None) == (text.encode(), "utf-8")


def test_a_name_is_not_a_pattern(tmp_path):
    (tmp_path / "g[1].csv").write_text("x,y\n1,2\n")
    (tmp_path / "g1.csv").write_text("x,y\n3,4\n")
    assert read_table(tmp_path / "g[1].csv").frame.rows() == [(1, 2)]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TEXT.encode()))))
    assert read_table("-").frame.rows() == ROWS


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(NetlingError, match="Cannot read") as caught:
            read_table(path)
        assert str(path) in str(caught.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n \n", "no rows"),
        (b"x,y\n", "no rows of data"),
        (gzip.compress(TEXT.encode())[:-9], "gzip"),
        (b'[{"x": 1}]', "JSON"),
        (b"<!DOCTYPE html><p>404", "HTML"),
        (b"PK\x03\x04broken", "workbook"),
        (b"\xd0\xcf\x11\xe0broken", "workbook"),
        (b"PAR1\0broken", "Parquet"),
        (bytes(range(256)), "not Excel, Parquet, or text"),
    ],
)
def test_what_is_not_a_table_is_refused_with_the_cause(refusal, content, cause):
    assert cause in refusal(content)


def test_limits(refusal, monkeypatch):
    assert "limit is 100,000" in refusal("1," * 100_001)
    assert "limit of 131,072" in refusal("x,y\n1," + "a" * 200_000)
    monkeypatch.setattr(source, "ALWAYS_UNPACKED", 1000)
    assert "unpacks to more" in refusal(gzip.compress(b"0" * 2**21))
    monkeypatch.setattr(source, "MAX_CELLS", 3)
    assert "limit is 3 cells" in refusal(TEXT)
    monkeypatch.setattr(source, "MAX_BYTES", 10)
    assert "larger than the limit" in refusal(TEXT)


@pytest.mark.parametrize(
    "option",
    [
        {"separator": ";;"},
        {"separator": '"'},
        {"encoding": "base64"},
        {"encoding": "klingon"},
        {"decimal": ";"},
        {"skip_rows": -1},
        {"header_line": 0},
        {"header_line": 2, "header": False},
        {"data_lines": "5"},
        {"data_lines": "9-5"},
        {"data_lines": "2-", "header_line": 2},
        {"dates": "ymd"},
        {"case": "upper"},
    ],
)
def test_a_bad_option_is_refused_by_its_name(option):
    with pytest.raises(NetlingError, match="--" + next(iter(option)).replace("_", "-")):
        ReadOptions(**option)
