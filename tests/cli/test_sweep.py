import json
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import netling as nl


def test_the_command_gives_what_the_function_does(netling, tmp_path):
    grid = ["--rule", "descent", "--rate", "0.5,1", "--init", "normal:0.3", "--sizes", "4-2-1,4-3-1"]
    done = netling(
        "sweep", "symmetry:4", *grid, "--seeds", "10-29", "--epochs", 900, "-o", tmp_path / "runs.csv", "--json"
    )
    options = {"optimizer": nl.GradientDescent(1), "rates": [0.5, 1], "init": nl.Normal(0.3), "epochs": 900}
    runs = nl.sweep([[4, 2, 1], [4, 3, 1]], *nl.datasets.symmetry(4), seeds=range(10, 30), margin=0.5, **options)
    assert [each["solved"] for each in json.loads(done.stdout)["settings"]] == runs.solved.reshape(4, 20).sum(
        axis=1
    ).tolist()
    assert pd.read_csv(tmp_path / "runs.csv")["epochs"].tolist() == runs.epochs.tolist()


def test_a_users_table_and_test_set(netling, tmp_path):
    x = np.linspace(-1, 1, 30)
    pd.DataFrame({"x": x, "y": 3 * x + 5}).to_csv(tmp_path / "line.csv", sep=";", index=False)
    pd.DataFrame({"y": 3 * x + 6, "x": x}).to_csv(tmp_path / "test.csv", index=False)
    options = ["-t", "y", "--sizes", "1-1", "--rule", "lm", "--seeds", 3, "--test", tmp_path / "test.csv", "--json"]
    [found] = json.loads(netling("sweep", tmp_path / "line.csv", *options).stdout)["settings"]
    assert (found["median_loss"], found["median_test_loss"]) == pytest.approx((0, 15), abs=1e-4)


def test_activations_may_have_spaces_after_their_commas(netling):
    words = ["sweep", "xor", "--sizes", "2-3-3-1", "--seeds", 4, "--epochs", 9, "--json", "--activation"]
    spaced, plain = (json.loads(netling(*words, names).stdout)["settings"] for names in ("tanh, relu", "tanh,relu"))
    assert spaced == plain


def test_a_killed_command_resumes(netling, tmp_path):
    words = ["sweep", "symmetry", "--seeds", "20000", "--epochs", "700", "--json", "-o"]
    with subprocess.Popen(
        [sys.executable, "-m", "netling", *words, tmp_path / "runs.parquet", "--threads", "1"]
    ) as child:
        while child.poll() is None and not list(tmp_path.glob("*.parts/sweep-*")):
            time.sleep(0.005)
        child.kill()
    assert 0 < json.loads(netling(*words, tmp_path / "runs.parquet").stdout)["resumed"] < 20000
    netling(*words, tmp_path / "whole.parquet")
    assert (tmp_path / "runs.parquet").read_bytes() == (tmp_path / "whole.parquet").read_bytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["symetry"], "Did you mean 'symmetry'"),
        (["data.csv"], "--target"),
        (["xor:3"], "size"),
        (["xor", "--seeds", "many"], "--seeds"),
        (["xor", "--seeds", "5-3"], "--seeds"),
        (["xor", "--seeds", "0"], "--seeds"),
        (["gone.csv", "-t", "y", "--seeds", "many"], "--seeds"),
        (["xor", "--init", "default:3"], "--init"),
        (["xor", "--rate", "fast"], "--rate"),
        (["xor", "--init", "normal"], "--init"),
        (["xor", "--sizes", "3-2-1"], "(rows, 3)"),
        (["xor", "--rule", "sgd"], "descent"),
    ],
)
def test_bad_words_get_a_short_error(netling, words, message):
    done = netling("sweep", *words)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert message in done.stderr
