"""One reading of a value: the same table gives the same answers, whatever holds it."""

import datetime as dt
import io
import json
import sys
import threading
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import netling as nl
from netling.tables import commands
from netling.tables.files import ReadOptions, read_table
from netling.tables.fit.recipe import Recipe
from netling.tables.model import TableModel

QUICK = {"hidden": (4,), "epochs": 5, "random_state": 0}
FORMATS = {dt.datetime: "yyyy-mm-dd hh:mm", dt.time: "hh:mm", dt.timedelta: "[h]:mm"}
N = np.arange(40)


def workbook(columns, percent=()):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for place, (name, cells) in enumerate(columns.items(), 1):
            sheet.write(0, place, name)
            for row, cell in enumerate(cells, 1):
                pattern = "0.0%" if name in percent else FORMATS.get(type(cell), "General")
                sheet.write(row, place, cell, book.add_format({"num_format": pattern}))
    return content.getvalue()


def csv(columns):
    return pd.DataFrame(columns).to_csv(index=False).encode()


def trained(table):
    if not isinstance(table, bytes):
        inputs = table.drop(columns="y") if isinstance(table, pd.DataFrame) else table.drop("y")
        return nl.Regressor(**QUICK).fit(inputs, table["y"]).model_
    file = commands.read_training_file(table, ReadOptions(), commands.Roles(["y"], "regression"))
    return commands.train(file, Recipe((4,), epochs=5)).model


def predicted(model, table):
    if not isinstance(table, bytes):
        return model.predict(table)
    added, notes = commands.predictions(model, commands.read_for(model, table, ReadOptions()))
    assert not notes
    return added["predicted_y"].to_numpy()


@pytest.mark.parametrize("seed", range(2))
def test_one_table_gives_the_same_predictions_from_every_container(seed):
    random = np.random.default_rng(seed)
    minutes = random.integers(0, 4000, (3, len(N))).tolist()
    columns = {
        "size": random.normal(50, 10, len(N)).round(3).tolist(),
        "kind": random.choice(["red", "é b", "007"], len(N)).tolist(),
        "when": [dt.datetime(2024, 1, 1) + dt.timedelta(minutes=50 * each) for each in minutes[0]],
        "clock": [dt.time(each // 60 % 24, each % 60) for each in minutes[1]],
        "wait": [dt.timedelta(minutes=each) for each in minutes[2]],
        "flag": (random.random(len(N)) < 0.5).tolist(),
    }
    columns = {name: [None if random.random() < 0.1 else cell for cell in cells] for name, cells in columns.items()}
    columns["y"] = random.normal(size=len(N)).tolist()
    parquet = io.BytesIO()
    pl.DataFrame(columns).write_parquet(parquet)
    tables = [csv(columns), workbook(columns), parquet.getvalue(), pd.DataFrame(columns), pl.DataFrame(columns)]
    tables += [pd.read_csv(io.BytesIO(tables[0]), dtype=str).astype({"y": float}), pd.DataFrame(columns, dtype=object)]
    for source in tables:
        model = trained(source)
        assert " ".join(column.kind for column in model.input_schema.columns) == "number text date time time text"
        assert model.slots[4].high == pytest.approx(max(filter(None, columns["wait"])).total_seconds() / 3600)
        for table in tables:
            np.testing.assert_allclose(predicted(model, table), predicted(model, tables[0]), atol=1e-5)


def test_percentages_are_the_same_in_text_and_in_a_workbook(tmp_path):
    text = csv({"share": [f"{2.5 * n}%" for n in N], "y": 3.0 * N})
    sheet = workbook({"share": N / 40, "y": 3.0 * N}, percent=["share"])
    for source, high in ((text, 97.5), (sheet, 0.975)):
        trained(source).save(tmp_path / "model")
        model = nl.load(tmp_path / "model").model_
        assert model.slots[0].high == high
        for table in (sheet, pd.read_csv(io.BytesIO(text))):
            np.testing.assert_allclose(predicted(model, table), predicted(model, text), atol=1e-4)


def test_a_model_of_the_command_reads_its_file_as_a_frame_of_text():
    text = csv({"at": [f"09:{n:02}" for n in N], "price": [f"${n}.50" for n in N], "y": 2.0 * N})
    model = trained(text)
    np.testing.assert_allclose(model.predict(pd.read_csv(io.BytesIO(text))), predicted(model, text), atol=1e-4)


@pytest.mark.parametrize(
    ("cells", "kind", "span"),
    [
        (["4/20/2018 15:37", "4/21/2018 03:37"], "date", 0.5),
        (["2018-04-20T15:37+02:00", "2018-04-20T19:37Z"], "date", 0.25),
        (["12%", "15%"], "number", 3),
        (["59,5", "60"], "number", 0.5),
        (["19.3 kmpl", "NaN kmpl", "21.3 kmpl", "kmpl"], "number", 2),
        (["1 day, 6:00:00", "-1 days +23:00:00", "-0:30:00"], "time", 31),
        (["PT1H30M", "P1DT2H"], "time", 24.5),
        (list(pd.period_range("2024-01", periods=2, freq="M")), "date", 31),
    ],
)
def test_a_frame_is_read_as_a_file(cells, kind, span):
    columns = {"x": (cells * 20)[:40], "y": N}
    for model in (trained(pd.DataFrame(columns)), trained(csv(columns))):
        assert model.input_schema.columns[0].kind == kind
        assert model.slots[0].high - model.slots[0].low == pytest.approx(span)


def test_a_duration_takes_the_unit_of_training():
    model = trained(csv({"x": [f"{n} min" for n in N], "y": N}))
    assert model.read(pd.DataFrame({"x": [dt.timedelta(hours=0.5)]})) == pytest.approx(30)
    assert read_table(b"x\n0:30:00\n", expected=model.input_schema).frame.item() == pytest.approx(30)


@pytest.mark.parametrize("cells", [["1,234", "12"], ["03/04/2024", "01/01/2024"], ["1.5", "2.5", "3.5", "tall"]])
def test_refusals_in_python_name_no_option_of_the_commands(cells):
    with pytest.raises(nl.NetlingError, match=r"Convert|categorical type") as caught:
        trained(pd.DataFrame({"x": (cells * 20)[:40], "y": N}))
    assert "--" not in str(caught.value)


def test_integer_names_keep_their_order_and_masks_are_gaps():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)))
    X = frame[[2, 0, 1]]
    model = nl.Regressor(**QUICK).fit(X, frame[0])
    assert np.array_equal(model.predict(X), model.predict(X.to_numpy()))
    assert np.array_equal(model.predict(X), model.predict(frame))
    masked = np.ma.masked_greater(X.to_numpy(), 0.5)
    assert np.array_equal(model.predict(masked), model.predict(masked.filled(np.nan)))
    with pytest.raises(nl.NetlingError, match="NaN"):
        model.fit(X, masked[:, 0])


def test_intervals_are_classes():
    labels = pd.cut(pd.Series(N), [-1, 19, 39])
    model = nl.Classifier((4,), random_state=0).fit(N[:, None], labels)
    assert model.classes_.tolist() == ["(-1, 19]", "(19, 39]"]
    assert model.score(N[:, None], labels) > 0.9


def test_surprises_are_one_warning_and_need_no_polars(monkeypatch):
    frame = pd.DataFrame({"x": N, "kind": ["a", "b"] * 20, "day": pd.date_range("2024-01-01", periods=40), "y": N})
    model = trained(frame)
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.warns(UserWarning, match="'x' is far outside .* 'kind' has new categories in 40 rows") as caught:
        model.predict(frame.assign(x=1e4, kind="c"))
    assert len(caught) == 1


@pytest.mark.parametrize("version", ["1", "2"])
def test_saved_models_keep_their_durations_and_numbered_columns(version, tmp_path):
    folder = Path(__file__).parents[1] / "models" / version
    expected = json.loads((folder / "durations.json").read_text())
    X = pd.DataFrame({1: pd.to_timedelta(expected["hours"], "h"), 0: expected["kinds"]})
    nl.load(folder / "durations.netling").save(tmp_path / "again")
    for path in (folder / "durations.netling", tmp_path / "again"):
        np.testing.assert_allclose(nl.load(path).predict(X), expected["outputs"], rtol=1e-4, atol=1e-4)


def test_one_thread_predicts_on_one_thread(monkeypatch):
    threads = set()
    answer = TableModel._answer
    monkeypatch.setattr("netling.tables.model.cores", lambda: 8)
    monkeypatch.setattr("netling.tables.model.CHUNK", 256)
    monkeypatch.setattr(TableModel, "_answer", lambda *given: threads.add(threading.get_ident()) or answer(*given))
    X = np.resize(N, (20_000, 1))
    for predict in (
        nl.Regressor(**QUICK, threads=1).fit(X[:40], N).predict,
        nl.Classifier(**QUICK, threads=1).fit(X[:40], N % 2).predict_proba,
    ):
        threads.clear()
        predict(X)
        assert len(threads - {threading.get_ident()}) <= 1


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("size", [1e-300, 1e-170, 1e-140, 1e140, 1e170, 1e300])
def test_tiny_and_huge_values_give_the_same_model_or_a_refusal(method, size):
    def learned(x, y):
        return getattr(nl.Regressor(**QUICK), method)(x * (N[:, None] - 20), y * N).predict(x * (N[:, None] - 20)) / y

    workable = 1e-150 < size < 1e150
    for x, y, works in ((size, 1, workable or method == "fit"), (1, size, workable)):
        with nullcontext() if works else pytest.raises(nl.NetlingError, match=r"[Ss]cale|too large"):
            np.testing.assert_allclose(learned(x, y), learned(1, 1), atol=1e-3)


def test_fractions_are_not_taken_for_percentages(tmp_path):
    trained(csv({"share": [f"{2.5 * n}%" for n in N], "y": N})).save(tmp_path / "model")
    model = nl.load(tmp_path / "model").model_
    for table in (
        pd.DataFrame({"share": N / 40}),
        N[:, None] / 40,
        csv({"share": N / 40}),
        workbook({"share": N / 40}),
    ):
        with pytest.raises(nl.NetlingError, match=r"looks like a fraction, but training had 0% to 97\.5%"):
            predicted(model, table)
    with pytest.warns(UserWarning, match="look like fractions") as caught:
        model.predict([[0.85]])
    assert caught[0].filename == __file__
    assert model.read([["0.85%"], ["0.1%"], ["0.2%"], [0]]).ravel().tolist() == [0.85, 0.1, 0.2, 0]
    assert model.read([[85], [0.5]]).ravel().tolist() == [85, 0.5]
    with pytest.raises(nl.NetlingError, match="looks like a fraction"):
        trained(csv({"share": [f"{20 + n}%" for n in N], "y": N})).predict([[0.5]])
    rates = trained(csv({"share": [f"{n / 20}%" for n in N], "y": N}))
    assert rates.read([[0.2], [0.5], [0.85]]).ravel().tolist() == [0.2, 0.5, 0.85]


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        ([-999, -999, *N[2:]], "-999 lies far outside .* read as missing: 2 in 'x'"),
        (["-999 kg", "-999 kg", *(f"{n} kg" for n in N[2:])], "-999 lies far outside"),
        (["1", "2", "3", "many"] * 10, r"most values are numbers: 'x' \(but not 'many'\)"),
        ([f"{n // 12}'{n % 12}\"" for n in N], "not read as numbers or dates: 'x'"),
    ],
)
def test_fit_warns_once_of_what_calls_for_action(cells, warning):
    with pytest.warns(UserWarning, match=warning) as caught:
        trained(pd.DataFrame({"x": cells, "other": N, "y": N}))
    assert [each.filename for each in caught] == [__file__]


def test_an_ordinary_fit_is_silent():
    columns = {"zip": [f"0{n % 5}123" for n in N], "id": [f"C{n}" for n in N], "one": 1, "gaps": [1.5, None] * 20}
    doors = pd.Categorical(["2", "3", "4", "5more"] * 10)
    assert trained(pd.DataFrame({**columns, "doors": doors, "y": N})).ignored.keys() == {"id", "one"}


@pytest.mark.parametrize("seed", range(3))
def test_long_frames_are_read_as_their_file(seed):
    """They go by their distinct texts, where a file goes cell by cell."""
    random = np.random.default_rng(seed)
    choices = {
        "kind": ["Red", "red", " red", "blue", "NA", "", None],
        "price": ["$1,200.50", "$3", "n/a", None],
        "day": ["01/02/2024", "13/02/2024", None],
        "size": ["S", "M", "L", "XL", "XXL", "1"],
    }
    columns = {
        name: random.choice(cells, 700, p=random.dirichlet([4] * len(cells))).tolist()
        for name, cells in choices.items()
    }
    columns["y"] = random.normal(size=700)
    reference = trained(csv(columns))
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns)):
        assert trained(frame).slots == reference.slots
        np.testing.assert_allclose(reference.predict(frame), predicted(reference, csv(columns)), atol=1e-5)
    categorical = pd.DataFrame(columns).astype({"price": pd.CategoricalDtype([*choices["price"][:3], "unused"])})
    assert np.array_equal(reference.predict(categorical), reference.predict(frame))
    columns["price"][650] = columns["price"][690] = "much"
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns)):
        with pytest.raises(nl.NetlingError, match="'much' in row 650"):
            reference.predict(frame)


def test_another_unit_is_refused_by_naming_that_of_training():
    with pytest.raises(nl.NetlingError, match=r"'1 year' .* not a number in 'months'"):
        trained(pd.DataFrame({"term": ["36 months", "60 months"] * 20, "y": N})).predict([["1 year"]])


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_a_long_column_of_gaps_is_missing_for_every_kind(kind):
    model = trained(
        csv({"a": ["p", "q"] * 20, "b": [f"${n}" for n in N], "c": ["2024-01-31", "2024-02-01"] * 20, "y": N})
    )
    assert np.isnan(model.read(pl.DataFrame({name: pl.Series([None] * 600, dtype=kind) for name in "abc"}))).all()


@pytest.mark.parametrize(("name", "text"), [("a", "caf\udce9"), ("caf\udce9", "x")])
def test_text_with_a_broken_character_is_refused(name, text):
    X = pd.DataFrame([[text], ["y"]] * 20, columns=pd.Index([name], dtype=object), dtype=object)
    with pytest.raises(nl.NetlingError, match=r"caf\\udce9.*encoding"):
        nl.Regressor(**QUICK).fit(X, N)
