"""`netling train`, `predict` and `evaluate`, as users call them."""

import base64
import csv
import gzip
import html.parser
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netling as nl

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
QUICK = ("--epochs", 30)


def rows_of(text, separator=","):
    return list(csv.DictReader(io.StringIO(text), delimiter=separator))


@pytest.fixture
def train(netling, tmp_path):
    """Trains on a frame, and gives the JSON. The model is tmp_path/model."""

    def run(columns, *options):
        pd.DataFrame(columns).to_csv(tmp_path / "data.csv", index=False)
        done = netling("train", tmp_path / "data.csv", "-t", "y", "-o", tmp_path / "model", "--json", *options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def model(netling, tmp_path):
    assert netling("train", PENGUINS, "--target", "Species", "-o", tmp_path / "model", *QUICK).returncode == 0
    return tmp_path / "model"


def test_training_reports_what_it_read_and_beats_the_baseline(netling):
    found = json.loads(netling("train", PENGUINS, "--target", "body_mass_g", "--ignore", "year", "--json").stdout)
    assert (found["task"], found["rows"], list(found["ignored"])) == ("regression", 342, ["year"])
    assert found["inputs"] == ["species", "island", "bill_length_mm", "bill_depth_mm", "flipper_length_mm", "sex"]
    assert found["score"]["rmse"] < 0.5 * found["baseline"]["rmse"]
    assert 700 < found["baseline"]["rmse"] < 900


def test_predict_keeps_the_file_and_adds_its_columns(netling, model):
    before, after = rows_of(PENGUINS.read_text()), rows_of(netling("predict", model, PENGUINS).stdout)
    assert [{name: row[name] for name in before[0]} for row in after] == before
    assert np.mean([row["species"] == row["predicted_species"] for row in after]) > 0.98
    probabilities = [[float(row[f"probability_{name}"]) for name in ("Adelie", "Chinstrap", "Gentoo")] for row in after]
    np.testing.assert_allclose(probabilities, nl.load(model).predict_proba(pd.read_csv(PENGUINS)), atol=1e-6)
    found = json.loads(netling("evaluate", model, PENGUINS, "--json").stdout)
    assert found["score"]["accuracy"] == np.mean([row["species"] == row["predicted_species"] for row in after])


def test_a_later_file_is_matched_by_name_and_its_surprises_are_reported(netling, model, tmp_path):
    frame = pd.read_csv(PENGUINS).iloc[::50, :0:-1].assign(extra="x")
    expected = nl.load(model).predict(frame).tolist()
    frame.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    done = netling("predict", model, tmp_path / "new.csv")
    assert [row["predicted_species"] for row in rows_of(done.stdout, ";")] == expected

    frame.assign(island="Atlantis", body_mass_g=4e6).to_csv(tmp_path / "new.csv", index=False)
    notes = netling("predict", model, tmp_path / "new.csv").stderr
    assert "'island' has new categories in 7 rows, treated as missing: 'Atlantis'" in notes
    assert "'body_mass_g' is far outside its training range (2700 to 6300)" in notes

    frame.drop(columns="sex").to_csv(tmp_path / "new.csv", index=False)
    done = netling("predict", model, tmp_path / "new.csv")
    assert (done.returncode, done.stdout) == (1, "")
    assert "'sex'" in done.stderr


def test_standard_input_serves_as_the_file(netling, model, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(PENGUINS.read_bytes()))))
    assert netling("predict", model, "-").stdout == netling("predict", model, PENGUINS).stdout


def test_no_command_overwrites_its_input_or_spoils_an_output(netling, model, tmp_path):
    data, link, kept = tmp_path / "data.csv", tmp_path / "link.csv", tmp_path / "kept.csv"
    data.write_bytes(PENGUINS.read_bytes())
    link.hardlink_to(data)
    kept.write_text("precious")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for command in [
        ("train", data, "-t", "species", "-o", link),
        ("train", data, "-t", "species", "--report", data),
        ("train", data, "-t", "species", "-o", kept, "--report", kept),
        ("train", data, "-t", "species", "--report", kept),
        ("train", data, "-t", "specis", "-o", kept),
        ("predict", model, data, "-o", data),
        ("predict", model, data, "-o", model),
        ("predict", data, data, "-o", kept),
        ("predict", model, tmp_path / "nowhere.csv", "-o", kept),
        ("sweep", data, "-t", "year", "-o", data),
    ]:
        done = netling(*command)
        assert (done.returncode, done.stderr.splitlines()[-1][:7]) == (1, "Error: "), command
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_on_noise_the_score_is_no_better_than_the_baseline(train):
    gains = []
    for seed in range(8):
        chance = np.random.default_rng(seed)
        columns = {f"x{n}": chance.normal(size=200) for n in range(10)} | {
            "kind": chance.choice(list("abcdefghij"), 200)
        }
        found = train(columns | {"y": chance.normal(size=200)}, "--seed", seed, *QUICK)
        gains.append(1 - found["score"]["rmse"] / found["baseline"]["rmse"])
    assert -0.05 < np.mean(gains) < 0.005


def test_groups_keep_twins_out_of_the_score(train):
    chance = np.random.default_rng(0)
    columns = {name: np.repeat(chance.normal(size=80), 5) for name in ("a", "b", "c", "site", "y")}
    assert train(columns, *QUICK)["score"]["r2"] < 0.1  # exact copies are found without being told
    columns["a"] = columns["a"] + chance.normal(0, 1e-3, 400)
    assert train(columns, *QUICK)["score"]["r2"] > 0.3
    found = train(columns, "--group", "site", *QUICK)
    assert found["score"]["r2"] < 0.1
    assert found["ignored"] == {"site": "holds the groups"}


@pytest.mark.parametrize("rows", [2, 4, 9])
def test_a_few_rows_are_all_trained_on_and_no_score_is_claimed(train, rows):
    found = train({"x": np.arange(rows) * 1.5, "y": np.arange(rows) ** 2 + 0.5}, *QUICK)
    assert (found["rows"], found["held_out"], found["score"]) == (rows, 0, None)
    assert "no held-out score" in found["notes"][-1]


def test_numbers_and_words_as_labels_give_the_same_classification(train, tmp_path):
    x, found = np.linspace(0, 1, 60), []
    for labels in ([0, 1], ["no", "yes"]):
        assert train({"x": x, "y": np.take(labels, x > 0.4)}, *QUICK)["task"] == "classification"
        found.append(nl.load(tmp_path / "model").predict_proba(x[:, None]))
    assert np.array_equal(*found)
    assert train({"x": x, "y": 1 * (x > 0.4)}, "--task", "regression", *QUICK)["task"] == "regression"


def test_without_a_usable_input_the_weighted_prior_is_predicted(train, netling, tmp_path):
    found = train({"same": 1, "w": [3, 1] * 10, "y": [10.5, 20.5] * 10}, "--weight", "w")
    assert (found["inputs"], found["ignored"]["same"]) == ([], "constant")
    assert "prior" in found["notes"][-1]
    done = netling("predict", tmp_path / "model", tmp_path / "data.csv")
    assert {float(row["predicted_y"]) for row in rows_of(done.stdout)} == {13}


def test_awkward_labels_come_back_as_they_were(train, netling, tmp_path):
    labels = ["0", "007", "X", "=1+1"] * 15
    assert train({"x": [1.5, 2.5, 3.5, 4.5] * 15, "y": labels}, *QUICK)["classes"] == ["0", "007", "=1+1", "X"]
    netling("predict", tmp_path / "model", tmp_path / "data.csv", "-o", tmp_path / "out.csv")
    assert [row["predicted_y"] for row in rows_of((tmp_path / "out.csv").read_text())[:4]] == ["0", "007", "X", "'=1+1"]
    assert (
        json.loads(netling("evaluate", tmp_path / "model", tmp_path / "out.csv", "--json").stdout)["score"]["accuracy"]
        == 1
    )


def test_several_targets_a_plain_net_and_a_validation_file(train, tmp_path):
    x = np.linspace(-1, 1, 80)
    pd.DataFrame({"z": -x, "x": x, "y": 100 * x}).to_csv(tmp_path / "other.csv", index=False)
    found = train({"x": x, "y": 100 * x, "z": -x}, "-t", "z", "--hidden", "4,3", "--validation", tmp_path / "other.csv")
    assert min(found["score"][name]["r2"] for name in "yz") > 0.99
    assert [net.sizes for net in nl.load(tmp_path / "model").networks_] == [(1, 4, 3, 2)]


def test_a_model_from_the_command_reads_the_same_file_alike_in_python(train, netling, tmp_path):
    x = np.linspace(0, 1, 60)
    flag, code = np.arange(60) % 2 == 0, np.array(["007", "012", "100"] * 20)
    train(
        {"x": np.where(x > 0.8, -200, x), "flag": flag, "code": code, "y": x + flag + (code == "007")},
        "--missing=-200",
        *QUICK,
    )
    expected = [
        float(row["predicted_y"])
        for row in rows_of(netling("predict", tmp_path / "model", tmp_path / "data.csv").stdout)
    ]
    np.testing.assert_allclose(
        nl.load(tmp_path / "model").predict(pd.read_csv(tmp_path / "data.csv")), expected, atol=1e-6
    )


def test_models_from_python_work_with_the_commands(netling, tmp_path):
    frame = pd.read_csv(PENGUINS).assign(early=lambda rows: rows["year"] == 2007)
    nl.Classifier(epochs=30).fit(frame.drop(columns="species"), (frame["species"] == "Gentoo").rename("gentoo")).save(
        tmp_path / "model"
    )
    frame.assign(gentoo=frame["species"] == "Gentoo").to_csv(tmp_path / "data.csv", index=False)
    assert (
        json.loads(netling("evaluate", tmp_path / "model", tmp_path / "data.csv", "--json").stdout)["score"]["accuracy"]
        > 0.98
    )

    net = nl.Network([2, 1], output="linear")
    net.parameters = [1, 10, 0]
    net.save(tmp_path / "net")
    (tmp_path / "data.csv").write_text("a,b\n1,2\n3,4\n")
    assert netling("predict", tmp_path / "net", tmp_path / "data.csv").stdout == "a,b,output_1\n1,2,21.0\n3,4,43.0\n"


@pytest.mark.parametrize("target", ["amounts", "classes"])
def test_the_report_is_one_page_in_which_names_stay_text(train, tmp_path, target):
    chance, hostile = np.random.default_rng(0), '<script>a<b & "c"'
    x = chance.normal(size=200)
    y = 3 * x if target == "amounts" else np.where(x > 0, "<b>", "$x_1$")
    found = train({"noise": chance.normal(size=200), hostile: x, "y": y}, "--report", tmp_path / "page.html", *QUICK)
    tags, texts, page = [], [], html.parser.HTMLParser()
    page.handle_starttag, page.handle_data = lambda tag, attributes: tags.append((tag, dict(attributes))), texts.append
    page.feed((tmp_path / "page.html").read_text("utf-8"))
    assert not {"script", "b", "link"} & {tag for tag, _ in tags}
    assert any(hostile in text for text in texts)
    assert (f"{found['score']['r2']:.3f}" if target == "amounts" else f"{found['score']['accuracy']:.1%}") in texts
    images = {each["alt"]: each["src"].removeprefix("data:image/svg+xml;base64,") for tag, each in tags if tag == "img"}
    own = ["y", "Errors of y"] if target == "amounts" else ["Precision and recall", "ROC curve", "Confusion matrix"]
    assert {*own, f"The effect of {hostile}", "One row's contributions", "Learning curves"} <= set(images)
    bars = base64.b64decode(images["Which inputs matter"]).decode()
    assert bars.index("&lt;script&gt;") < bars.index("noise")


def test_the_commands_need_no_scikit_learn_and_help_needs_no_numba(python, tmp_path):
    script = """
        import sys
        sys.modules["sklearn"] = None
        from netling.cli import app
        assert not {"numba", "polars", "numpy"} & set(sys.modules)
        data, model = sys.argv[1:]
        app(["train", data, "-t", "sex", "-o", model, "--epochs", "3"], standalone_mode=False)
        for command in ("predict", "evaluate"):
            app([command, model, data], standalone_mode=False)
        import netling
        print(netling.load(model).classes_)
    """
    assert python(script, PENGUINS, tmp_path / "model").stdout.endswith("['female' 'male']\n")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_is_a_short_error(model):
    with Path("/dev/full").open("wb") as full:
        command = [sys.executable, "-m", "netling", "predict", model, PENGUINS]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "No space left" in done.stderr


def test_draw_tells_how_it_read_its_data(netling, model, tmp_path):
    (tmp_path / "titled.csv").write_text("Penguins of the Palmer Archipelago\n" + PENGUINS.read_text())
    result = netling("draw", model, "--data", tmp_path / "titled.csv", "-o", tmp_path / "picture.png")
    assert "Skipped above the table" in result.stderr
