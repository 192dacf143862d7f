import json
import subprocess
import sys
from datetime import datetime

import polars as pl
import pytest

from netling.errors import NetlingError
from netling.tables.files import Schema

TRAINING = (
    "id;size;code;answer;day;label\n1;1,5;0;yes;13/04/2024;a\n2;-200;007;no;14/04/2024;b\n3;2,5;X;yes;15/04/2024;a\n"
)
INPUTS = ["size", "code", "answer", "day"]
ROW = (1.234, "007", "yes", datetime(2024, 4, 3))


@pytest.fixture
def schema(read):
    """What a model keeps, after a trip through its file."""
    narrowed = read(TRAINING, missing="-200").schema.narrow(INPUTS, targets=["label"])
    stored = Schema.from_json(json.loads(json.dumps(narrowed.to_json())))
    assert stored == narrowed
    return stored


@pytest.mark.parametrize(
    "text",
    [
        "size;code;answer;day\n1,234;007;yes;03/04/2024\n",
        "DAY,Answer ,extra,CODE,Size\n2024-04-03,YES ,1.78 m,007,1.234\n",
        "Title\n\nsize\tcode\tanswer\tday\n1.2340\t007\tyes\t3 Apr 2024\n",
        "z;z;size;code;answer;day;label\n1;2;1,234;007;yes;03/04/2024;\n",
        "9;1,234;007;yes;03/04/2024;a\n",
        "9;1,234;007;yes;03/04/2024;\n",
        "9;1,234;007;yes;03/04/2024\n",
        "1,234;007;yes;03/04/2024\n",
    ],
)
def test_a_later_file_is_read_as_training_was(read, schema, text):
    table = read(text, expected=schema)
    assert table.frame.columns == INPUTS
    assert table.frame.rows() == [ROW]


def test_the_files_own_evidence_wins(read, schema):
    table = read("size;code;answer;day\n1.234;0;no;03/04/2024\n0.5;0;no;03/14/2024\n", expected=schema)
    assert table.frame.row(0) == (1.234, "0", "no", datetime(2024, 3, 4))


def test_a_remembered_point_does_not_make_thousands_of_a_decimal_comma(read, refusal):
    assert "--decimal" in refusal("x;y\n1,234;1\n", expected=read("x,y\n0.5,1\n").schema)


def test_missing_marks_are_remembered_and_empty_columns_keep_their_types(read, schema):
    frame = read("size,code,answer,day\n-200.0,,?,\n", expected=schema).frame
    assert frame.rows() == [(None,) * 4]
    assert frame.dtypes == [pl.Float64, pl.String, pl.String, pl.Datetime("us")]


def test_an_unseen_category_is_kept(read, schema):
    assert read("answer\nMaybe\nNO\n", expected=schema.narrow(["answer"])).frame["answer"].to_list() == [
        "Maybe",
        "no",
    ]


def test_one_column_of_decimal_commas(read, schema):
    assert read("size\n1,5\n2,5\n", expected=schema.narrow(["size"])).frame.rows() == [(1.5,), (2.5,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("size,code,answer\n1,0,no\n", "lacks 1 column that the model needs: 'day'"),
        ("size,code,anwser,day\n1,0,no,2024-01-01\n", "Did you mean 'anwser'?"),
        ("size,code,answer,day\nbig,0,no,2024-01-01\n", "line 2, column 'size': 'big' is not a number"),
        ("size,code,answer,day\n5 kg,0,no,2024-01-01\n", "'5 kg' is not a number"),
        ("size,code,answer,day\n1,0,no,45000\n", "'45000' is not a date"),
        ("size,size,code,answer,day\n1,2,0,no,2024-01-01\n", "named 'size'"),
        ("1,2\n3,4\n", "4 or 5 or 6 columns"),
    ],
)
def test_refusals(refusal, schema, text, message):
    assert message in refusal(text, expected=schema)


def test_a_name_in_another_case_never_replaces_a_different_column(read, refusal):
    schema = read("Max,max,y\n1,2,3\n").schema.narrow(["max"])
    assert "lacks" in refusal("Max,y\n1,3\n", expected=schema)


def test_kept_case_and_units_carry_over(read, refusal):
    schema = read("x,w\na,5 kg\nA,6 kg\n", case="keep").schema
    assert read("x,w\nA,7 kg\na,8\n", expected=schema).frame.rows() == [("A", 7), ("a", 8)]
    assert "'7 lb'" in refusal("x,w\nA,7 lb\n", expected=schema)


def test_a_model_from_a_file_of_words_without_a_header(read):
    schema = read("p,x,s\ne,x,y\np,b,s\n").schema.narrow(["column_2", "column_3"], targets=["column_1"])
    assert read("b,y\n", expected=schema).frame.rows() == [("b", "y")]
    assert read("column_3,column_2\ny,b\n", expected=schema).frame.rows() == [("b", "y")]


@pytest.mark.parametrize(
    "damage",
    [
        {"columns": None},
        {"columns": [5]},
        {"columns": [{"name": "x", "kind": "picture", "labels": [], "unit": ""}]},
        {"columns": [{"name": "x", "kind": "text", "labels": [1], "unit": ""}]},
        {"decimal": ";"},
        {"header": "yes"},
        {"surplus": 1},
    ],
)
def test_a_damaged_schema_is_refused(schema, damage):
    with pytest.raises(NetlingError):
        Schema.from_json(schema.to_json() | damage)


def test_a_schema_needs_no_polars():
    code = "import sys; from netling.tables.files import Schema; assert 'polars' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
