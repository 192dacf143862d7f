import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
import pytest
from typer.testing import CliRunner

import netling as nl
from netling.cli import app

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def penguins(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "penguins.netling"
    run("train", PENGUINS, "--target", "species", "--hidden", 4, "-o", path)
    return path


@pytest.fixture
def net(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nl.Network([2, 3, 1], seed=0).save("net.netling")
    return "net.netling"


def test_the_printed_listing_is_enough_to_use_the_export(penguins, tmp_path):
    found = json.loads(run("export", penguins, "-o", tmp_path / "p.onnx", "--check", PENGUINS, "--json").stdout)
    assert found["check"]["rows"] == 344
    assert found["check"]["share"] < 1e-5
    frame, columns = pl.read_csv(PENGUINS, null_values="NA"), []
    for slot in found["slots"]:
        column, places = frame[slot["name"]], {text: at for at, text in enumerate(slot.get("categories", ()))}
        columns.append([places.get(value, np.nan) for value in column] if places else column.to_numpy())
    rows = np.array(columns, np.float32).T
    (outputs,) = onnxruntime.InferenceSession(found["file"]).run(None, {"inputs": rows})
    assert np.mean(np.array(found["classes"])[outputs.argmax(axis=1)] == frame["species"].to_numpy()) > 0.97


def test_a_header_is_summarized(penguins, tmp_path):
    said = run("export", penguins, "-o", tmp_path / "2-temp.h").stdout
    for words in ("model_2_temp_predict", "bytes of flash", "island: 0 = Biscoe", "Adelie, Chinstrap, Gentoo"):
        assert words in said


def test_integers_are_listed_with_their_scales(penguins, tmp_path):
    found = json.loads(run("export", penguins, "-o", tmp_path / "p.h", "--integer", "--json").stdout)
    scales = {slot["name"]: scale for slot, scale in zip(found["slots"], found["input_scales"], strict=True)}
    assert (scales["island"], scales["body_mass_g"], scales["bill_length_mm"]) == (1, 1, 1000)
    assert found["output_scales"] == [10_000] * 3
    said = run("export", penguins, "-o", tmp_path / "p.h", "--integer").stdout
    for words in ("const int32_t inputs", "P_MISSING", "bill_length_mm (times 1,000)", "a row on a Cortex-M0+"):
        assert words in said


def test_a_checked_file_is_matched_by_name_and_takes_the_reading_options(penguins, tmp_path):
    frame = pl.read_csv(PENGUINS, null_values="NA").drop("species")
    frame[:, ::-1].write_csv(tmp_path / "other.csv", separator=";", decimal_comma=True, null_value="gone")
    checks = [
        json.loads(run("export", penguins, "-o", tmp_path / "p.onnx", "--json", "--check", *file).stdout)["check"]
        for file in ([PENGUINS], [tmp_path / "other.csv", "--missing=gone"])
    ]
    assert checks[0] == checks[1]


def test_a_plain_net_takes_the_first_numeric_columns(net):
    Path("xor.csv").write_text("name,a,b,y\np,0,1,1\nq,1,1,0\n")
    done = run("export", net, "-o", "net.onnx", "--check", "xor.csv")
    assert "on 2 rows" in done.stdout
    assert "Taken as the inputs" in done.stderr


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a\n1\n2\n", ["-o", "n.onnx", "--check", "rows.h"], "takes 2 inputs, and the file has 1 numeric column"),
        ("a,b\n1,2\n3,\n", ["-o", "n.onnx", "--check", "rows.h"], "3: column .b. needs a number"),
        ("a,b\n1,2\n", ["-o", "rows.h", "--check", "rows.h"], "is an input of this command"),
        ("", ["-o", "n.onnx", "--decimal", ","], "apply to --check"),
        ("", ["-o", "n.tflite"], r"End the name with \.onnx"),
    ],
)
def test_refusals_write_nothing(net, tmp_path, text, options, message):
    Path("rows.h").write_text(text)
    with pytest.raises(nl.NetlingError, match=message):
        run("export", net, *options)
    assert sorted(path.name for path in tmp_path.iterdir()) == [net, "rows.h"]
    assert Path("rows.h").read_text() == text


def test_above_the_tolerance_the_command_fails(penguins, tmp_path):
    arguments = ["export", penguins, "-o", tmp_path / "p.onnx", "--check", PENGUINS, "--tolerance", "1e-12"]
    done = subprocess.run([sys.executable, "-m", "netling", *arguments], capture_output=True, text=True)
    assert done.returncode == 1
    assert "the worst difference from predict is" in done.stderr
    assert not list(tmp_path.iterdir())
