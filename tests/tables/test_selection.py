import random

import polars as pl
import pytest

from netling.errors import NetlingError
from netling.tables.files import read_table
from netling.tables.files.names import find_column
from netling.tables.selection import select, unusable

N = 60
X = [(row * 37 % N) / 8 for row in range(N)]
Y = [row % 2 for row in range(N)]
CODES = random.Random(0).sample(range(100_000, 2_000_000), N)
SHUFFLED = random.Random(0).sample(range(N), N)


def table_of(columns, header=True):
    return read_table(pl.DataFrame(columns).write_csv(include_header=header).encode())


def test_finding_a_column():
    assert find_column(["species", "body_mass"], "Species") == "species"
    assert find_column(["species", "body_mass"], "Body Mass") == "body_mass"
    assert find_column(["Skew.Maxis", "Skew.maxis"], "Skew.maxis") == "Skew.maxis"
    with pytest.raises(NetlingError, match="Did you mean 'species'"):
        find_column(["species", "body_mass"], "speceis")
    with pytest.raises(NetlingError, match="'Max' or 'max'"):
        find_column(["Max", "max"], "MAX")
    with pytest.raises(NetlingError, match="The columns are 'a', 'b'"):
        find_column(["a", "b"], "weight")


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        ([0, 1], "classification"),
        ([0.0, 1.0], "classification"),
        (["no", "yes"], "classification"),
        ([2, 4], "classification"),
        ([-1, 1], "classification"),
        (range(10), "classification"),
        (range(1, 30), "regression"),
        ([0.5, 1.5], "regression"),
        ([100, 250, 900], "regression"),
        ([17], "regression"),
    ],
)
def test_the_task(labels, task):
    selection = select(table_of({"x": X, "y": (list(labels) * N)[:N]}), ["Y"])
    assert selection.task == task
    assert task == "regression" or selection.targets["y"].dtype in (pl.Int64, pl.String)


def test_the_task_can_be_named_or_follow_from_the_targets():
    table = table_of({"x": X, "y": Y, "class": [row % 20 for row in range(N)]})
    assert select(table, ["y"], task="regression").task == "regression"
    assert select(table, ["class"]).task == "classification"
    assert select(table, ["y", "class"]).task == "regression"


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("", range(N), "row number"),
        ("", SHUFFLED, "row number"),
        ("Unnamed: 0", SHUFFLED, "row number"),
        ("No.", range(1, N + 1), "row number"),
        ("Test no.", range(1, N + 1), "row number"),
        ("Sample Number", [*range(1, 31)] * 2, "row number"),
        ("PassengerId", SHUFFLED, "id"),
        ("customer_id", [f"C{code}" for code in CODES], "id"),
        ("name", [f"person{code}" for code in CODES], "text that differs in nearly every row"),
        ("review", [f"it arrived after {row % 40} days" for row in range(N)], "free text"),
        ("Comments", ["Not enough blood for isotopes."] * 9 + ["Seen once."] + [None] * 50, "free text"),
        ("site", ["north"] * N, "constant"),
        ("spare", [None] * N, "empty"),
    ],
)
def test_what_is_left_out(name, values, reason):
    table = table_of({name: list(values), "x": X, "y": Y})
    selection = select(table, ["y"])
    assert selection.ignored == {name or "column_1": reason}
    assert selection.inputs.columns == ["x"]
    assert select(table, ["y"], use=[name or "column_1"]).ignored == {}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("year", range(1960, 1960 + N)),
        ("day", range(N)),
        ("price", CODES),
        ("humid", SHUFFLED),
        ("heat index", SHUFFLED),
        ("number of rooms", range(N)),
        ("ID", X),
        ("store_id", [row % 7 for row in range(N)]),
        ("ticked", ["x", None] * 30),
        ("answer", ["I agree with this completely", "I do not agree at all"] * 30),
        ("when", [f"2024-01-01 00:{row:02}" for row in range(N)]),
    ],
)
def test_a_real_feature_stays(name, values):
    assert select(table_of({name: list(values), "x": X, "y": Y}), ["y"]).inputs.columns == [name, "x"]


def test_a_first_column_without_a_header():
    def ignored(first, target, **others):
        table = table_of({"first": list(first), **others, "target": target}, header=False)
        return select(table, table.frame.columns[-1:]).ignored

    assert ignored(CODES, Y, x=X) == {"column_1": "id"}
    assert ignored(range(1, N + 1), Y, x=X) == {"column_1": "row number"}
    assert ignored(CODES, [code / 7 for code in CODES], x=X) == {}
    assert ignored(range(N), X) == {}


def test_rows_without_a_target_are_left_out():
    table = read_table(b"x,z,y\n1,5,a\n2,6,\n3,5,b\n4,7,?\n")
    selection = select(table, ["y"])
    assert selection.rows.to_list() == [0, 2]
    assert selection.inputs.rows() == [(1,), (3,)]
    assert selection.ignored == {"z": "constant"}
    assert selection.notes == ("Left out 2 rows with no 'y': lines 3, 5.",)


def test_with_no_usable_input_the_rows_remain():
    selection = select(table_of({"x": X, "y": Y}), ["y"], ignore=["X"])
    assert selection.inputs.shape == (N, 0)
    assert selection.ignored == {"x": "named in --ignore"}


@pytest.mark.parametrize(
    ("targets", "options", "message"),
    [
        ([], {}, "--target"),
        (["empty"], {}, "Every row lacks"),
        (["word"], {"task": "regression"}, "holds text"),
        (["word", "y"], {}, "holds text"),
        (["x", "y"], {"task": "classification"}, "one --target"),
        (["day"], {}, "holds dates"),
        (["y"], {"task": "clustering"}, "--task"),
        (["y"], {"ignore": ["y"]}, "--target and --ignore"),
        (["y"], {"ignore": ["x"], "use": ["x"]}, "--use and --ignore"),
    ],
)
def test_refusals(targets, options, message):
    table = read_table(b"x,y,word,day,empty\n1,0,a,2024-01-01,\n2,1,b,2024-01-02,\n")
    with pytest.raises(NetlingError, match=message):
        select(table, targets, **options)


def test_frames_keep_numeric_ids_and_thousands_of_categories():
    rows = range(10_000)
    frame = pl.DataFrame(
        {
            "id": rows,
            "town": [f"town {row % 4000}" for row in rows],
            "key": pl.Series([f"k{row}" for row in rows], dtype=pl.Categorical),
            "nan": [float("nan")] * len(rows),
            "flag": [True] * len(rows),
        }
    )
    assert unusable(frame) == {"key": "text that differs in nearly every row", "nan": "empty", "flag": "constant"}


def test_names_are_not_patterns():
    selection = select(read_table(b"^x$,*,^y$\n1,a,0\n2,b,\n3,c,1\n"), ["^y$"])
    assert selection.inputs.to_dicts() == [{"^x$": 1, "*": "a"}, {"^x$": 3, "*": "c"}]
    assert selection.targets.to_dicts() == [{"^y$": 0}, {"^y$": 1}]
