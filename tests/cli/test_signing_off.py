"""Scores in time, thresholds, intervals and reasons, through the commands."""

import io
import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import netling as nl
from netling.plots import reasons

QUICK = ("--hidden", 8, "--epochs", 100, "--threads", 1)


@pytest.fixture
def run(netling, tmp_path, monkeypatch):
    """Runs a command in a folder of its own, and gives its JSON, its table or its text."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        done = netling(*arguments)
        assert done.returncode == 0, done.stderr
        if arguments[0] == "predict":
            return pd.read_csv(io.StringIO(done.stdout)), done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run


def drifting_log():
    """The sensor reads ever higher for the same gas, and the thermometer gives the season away."""
    random = np.random.default_rng(0)
    days = np.arange(500)
    gas = random.normal(size=500)
    when = pd.date_range("2020-01-01", periods=500).strftime("%d/%m/%Y")
    return pd.DataFrame({"when": when, "sensor": gas + 4 * (days / 400) ** 4, "y": gas + 0.1 * random.normal(size=500)})


def test_a_series_is_scored_on_its_last_part_even_if_its_date_is_no_input(run):
    log = drifting_log()
    log[:400].to_csv("past.csv", index=False)
    log[:320].to_csv("early.csv", index=False)
    log[320:400].to_csv("last.csv", index=False)
    log[::-1].iloc[100:].to_csv("reversed.csv", index=False)
    log[:400].sample(frac=1, random_state=0).to_csv("shuffled.csv", index=False)
    train = ("train", "-t", "y", "--ignore", "when", *QUICK)
    found = run(*train, "past.csv", "--json")
    assert (found["split"], found["held_out"]) == ("time", 80)
    run(*train, "early.csv", "-o", "early")
    assert found["score"] == pytest.approx(run("evaluate", "early", "last.csv", "--json")["score"])
    for same in (["past.csv"], ["reversed.csv"], ["shuffled.csv", "--time", "when"]):
        assert "the last 80 rows (2020-11-16 to 2021-02-03)" in run(*train, *same)
    for other in (["past.csv", "--split", "random"], ["shuffled.csv"]):
        at_random = run(*train, *other, "--json")
        assert at_random["split"] == "random"
        assert at_random["score"]["rmse"] < 0.5 * found["score"]["rmse"]


@pytest.mark.parametrize("options", [(), ("--ignore", "when")])
def test_rows_beyond_the_training_dates_are_pointed_out(run, options):
    log = drifting_log()
    log[:400].to_csv("past.csv", index=False)
    log[398:403].to_csv("later.csv", index=False)  # alone, these dates could have the month first
    run("train", "past.csv", "-t", "y", "-o", "model", *options, *QUICK)
    note = "3 of 5 rows lie after the training dates ('when' from 2020-01-01 to 2021-02-03), by up to 3 days."
    assert note in run("predict", "model", "later.csv")[1]
    assert any(note in each for each in run("evaluate", "model", "later.csv", "--json")["notes"])
    assert "training dates" not in run("predict", "model", "past.csv")[1]


def faults(rows=800):
    random = np.random.default_rng(0)
    x = random.normal(size=rows)
    return pd.DataFrame(
        {"x": x, "z": random.normal(size=rows), "y": np.where(x + random.normal(size=rows) > 2, "fault", "ok")}
    )


def test_a_rare_class_is_reported_and_a_threshold_finds_more_of_it(run):
    table = faults()
    table.to_csv("data.csv", index=False)
    plain = run("train", "data.csv", "-t", "y", "--json", *QUICK)
    counts = plain["by_class"]["fault"]
    assert plain["score"]["recall"] == counts["found"] / counts["rows"] < 0.5
    assert f"misses {counts['rows'] - counts['found']} of its {counts['rows']} rows" in plain["notes"][-1]
    assert list(plain["importances"]) == ["x", "z"]

    eager = run("train", "data.csv", "-t", "y", "--threshold", 0.1, "-o", "model", "--json", *QUICK)
    assert eager["threshold"] == {"class": "fault", "probability": 0.1}
    assert eager["score"]["recall"] > plain["score"]["recall"] + 0.2
    assert eager["score"]["log_loss"] == plain["score"]["log_loss"]
    written, _ = run("predict", "model", "data.csv", "--explain")
    assert ((written["predicted_y"] == "fault") == (written["probability_fault"] >= 0.1)).all()
    parts = written[["contribution_x", "contribution_z", "base"]]
    np.testing.assert_allclose(parts.sum(axis=1), written["probability_fault"], atol=1e-6)
    assert written["reason"][table["x"].argmax()].startswith(f"probability of fault: x = {table['x'].max():.7g} (+0.")

    model = nl.load("model")
    assert model.threshold == 0.1
    assert model.predict(table).tolist() == written["predicted_y"].tolist()
    assert ((model.set_params(threshold=0.3).predict(table) == "fault") == (written["probability_fault"] >= 0.3)).all()


@pytest.mark.parametrize("rare", [0, 1])
def test_both_exports_honour_the_threshold(tmp_path, rare):
    runtime = pytest.importorskip("onnxruntime")
    table = faults()
    X = table[["x", "z"]].to_numpy(np.float32)
    model = nl.Classifier((3,), threshold=0.2, random_state=0).fit(X, 1 * ((table["y"] == "fault") == rare))
    expected = np.where(model.predict_proba(X)[:, rare] >= 0.2, rare, 1 - rare).tolist()
    assert model.predict(X).tolist() == expected != model.predict_proba(X).argmax(axis=1).tolist()
    model.export(tmp_path / "m.onnx", check=X)
    assert runtime.InferenceSession(tmp_path / "m.onnx").run(["class"], {"inputs": X})[0].tolist() == expected
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    model.export(tmp_path / "m.h")
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "m.h"\nint main(void) { float x[2], y[2];\n'
        'while (fread(x, 4, 2, stdin) == 2) { m_predict(x, y); printf("%d", m_class(y)); } }'
    )
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", "-o", "main", "-lm"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "main"], input=X.tobytes(), capture_output=True, check=True).stdout
    assert list(map(int, printed.decode())) == expected


def test_a_copy_of_the_target_is_named_as_a_leak(run):
    faults(100).assign(y=lambda rows: rows["x"] + rows["z"], copy=lambda rows: rows["y"]).to_csv(
        "data.csv", index=False
    )
    assert "Probable leak: 'copy'" in run("train", "data.csv", "-t", "y", *QUICK)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("-t", "x", "--threshold", 0.2), "two classes"),
        (("-t", "y", "--threshold", 20), "below 1"),
        (("-t", "y", "--split", "last"), "time"),
        (("-t", "x", "--time", "y"), "dates or numbers"),
        (("-t", "x", "--time", "x"), "both"),
        (("-t", "x", "--time", "z", "--split", "random"), "either"),
    ],
)
def test_options_that_cannot_apply_are_refused(netling, tmp_path, options, cause):
    faults(100).to_csv(tmp_path / "data.csv", index=False)
    done = netling("train", tmp_path / "data.csv", *options)
    assert done.returncode == 1
    assert cause in done.stderr


def test_intervals_are_written_checked_and_exported(run):
    log = drifting_log().drop(columns="when")
    log[:200].to_csv("past.csv", index=False)
    log[400:].to_csv("later.csv", index=False)
    assert run("train", "past.csv", "-t", "y", "-o", "model", "--json", *QUICK)["interval"]["covered"] > 0.75
    written, _ = run("predict", "model", "past.csv", "--interval", 0.8)
    np.testing.assert_allclose(
        written[["low_y", "high_y"]].T, nl.load("model").predict_interval(log[:200], 0.8), atol=1e-6
    )
    found = run("evaluate", "model", "past.csv", "--interval", 0.8, "--json")
    assert found["interval"]["covered"] == written["y"].between(written["low_y"], written["high_y"]).mean()
    assert not found["notes"]
    assert "The 90% intervals of 'y' hold only" in run("evaluate", "model", "later.csv", "--json")["notes"][-1]
    assert run("export", "model", "-o", "m.h", "--interval", 0.8, "--json")["outputs"] == 3


def test_an_ignored_column_tells_the_time_as_numbers_too_and_says_when_it_cannot(run):
    table = faults(60)
    train = ("train", "data.csv", "-t", "x", "--ignore", "time", "--json", *QUICK)
    table.assign(time=45_000 + np.arange(60) / 24).to_csv("data.csv", index=False)
    assert run(*train)["split"] == "time"
    table.assign(time=[f"{1 + row // 6:02}/03/2024" for row in range(60)]).to_csv("data.csv", index=False)
    assert any("could not be taken from 'time'" in note and "--dates" in note for note in run(*train)["notes"])
    assert run(*train, "--dates", "dmy")["split"] == "time"


def test_the_report_explains_a_row_that_is_in_the_file(run, monkeypatch):
    """The last part changes the commonest shop and the middle date, by which the two models number their slots."""
    explained = []
    monkeypatch.setattr(reasons, "waterfall", lambda reason: explained.append(reason) or Figure())
    log = drifting_log()[:100].assign(shop=["a"] * 45 + ["b"] * 55)
    log.loc[90, ["sensor", "y"]] = 5
    log.assign(sensor=log["y"] + 0.3 * log["sensor"].to_numpy()[::-1].clip(-1, 1)).to_csv("log.csv", index=False)
    run("train", "log.csv", "-t", "y", "--report", "report.html", *QUICK)
    assert {"when = 2020-03-31", "shop = b"} < dict(explained[0].terms).keys()


def test_the_smallest_answers_of_logarithms_are_written_with_their_digits(run):
    X = np.random.default_rng(0).uniform(-12, 12, (300, 2))
    rates = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": np.exp(X[:, 0] + X[:, 1] / 2)})
    rates.to_csv("rates.csv", index=False)
    run("train", "rates.csv", "-t", "y", "-o", "model", *QUICK)
    written, _ = run("predict", "model", "rates.csv")
    np.testing.assert_allclose(written["predicted_y"], nl.load("model").predict(rates), rtol=1e-4)


def test_every_contribution_gets_a_column_even_if_names_coincide(run):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 5)), columns=["a", "a_b", "b_c", "c", "note"])
    table.to_csv("table.csv", index=False)
    said = run("train", "table.csv", "-t", "a", "-t", "a_b", "--ignore", "note", "-o", "model", *QUICK)
    assert "note (named in --ignore)\n" in said  # with no advice on how to keep it
    written, _ = run("predict", "model", "table.csv", "--explain")
    for target, parts in (("a", ["a_b_c", "a_c"]), ("a_b", ["a_b_b_c", "a_b_c_2"])):
        total = written[f"base_{target}"] + sum(written[f"contribution_{part}"] for part in parts)
        np.testing.assert_allclose(total, written[f"predicted_{target}"], atol=1e-5)


def test_logarithms_and_a_trend_are_stated_and_the_intervals_follow_them(run):
    random = np.random.default_rng(0)
    log = pd.DataFrame({"date": pd.date_range("2022-01-01", periods=700), "x": random.normal(size=700)})
    log["users"] = 1.01 ** np.arange(700) * np.exp(0.4 * log["x"] + random.normal(0, 0.1, 700))
    log[:600].to_csv("past.csv", index=False)
    log[600:].to_csv("later.csv", index=False)
    said = run("train", "past.csv", "-t", "users", "-o", "model", "--threads", 1)
    [percent] = re.findall(r"users as logarithms.* a trend in users that goes on at (\S+)% a day of date", said)
    assert float(percent) == pytest.approx(1, rel=0.05)
    assert 0.8 <= run("evaluate", "model", "later.csv", "--json")["interval"]["covered"] < 1
