import json
import subprocess
import sys

import pytest
from PIL import Image
from typer.testing import CliRunner

import netling as nl
from netling import demos
from netling.cli import app


def demo(*arguments):
    return CliRunner().invoke(app, ["demo", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_list_names_every_demo():
    assert [line.split()[0] for line in demo().splitlines()[:6]] == list(demos.DEMOS)
    assert json.loads(demo("--json"))["demos"] == demos.DEMOS


def test_without_out_nothing_is_written_and_matplotlib_is_not_loaded(tmp_path):
    script = """
import sys
from netling.cli import app
for name in ("symmetry", "xor"):
    app(["demo", name], standalone_mode=False)
assert not {"matplotlib", "PIL", "polars"} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-X", "utf8", "-c", script], cwd=tmp_path, capture_output=True, check=True)
    assert b"64 of 64" in done.stdout
    assert not list(tmp_path.iterdir())


def test_xor_writes_a_small_gif_of_many_frames(tmp_path):
    found = json.loads(demo("xor", "--seed", 1, "--json", "--out", tmp_path / "new" / "folder"))
    assert (found["correct"], found["cases"], found["seed"]) == (4, 4, 1)
    folder = tmp_path / "new" / "folder"
    assert sorted(found["files"]) == sorted(map(str, folder.iterdir()))
    with Image.open(folder / "xor.gif") as film:
        assert film.n_frames >= 60
    assert (folder / "xor.gif").stat().st_size < 2_000_000
    net = nl.load(folder / "xor.netling")
    assert net.predict(nl.datasets.xor()[0])[:, 0].tolist() == found["outputs"]
    assert (folder / "xor-graph.dot").read_text(encoding="utf-8") == nl.plots.dot(net)


@pytest.mark.parametrize(
    "arguments",
    [
        "symmetry --bits 4 --hidden 3 --epochs 300",
        "symmetry --rule auto",
        "xor --hidden 0 --epochs 3",
        "colors",
        "colors --hidden 2 --rule lm",
        "spirals --hidden 4,24 --epochs 2 --rate 1e6",
    ],
)
def test_demos_write_their_pictures_however_training_went(arguments, tmp_path):
    found = json.loads(demo(*arguments.split(), "--json", "--out", tmp_path))
    assert {"correct", "cases", "epochs"} <= found.keys()
    assert (tmp_path / f"{found['demo']}-graph.dot").exists()
    for path in tmp_path.glob("*.png"):
        with Image.open(path) as picture:
            assert picture.convert("L").getextrema()[0] < 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("symetry", "Did you mean 'symmetry'"),
        ("xor --hidden two", "--hidden takes"),
        ("xor --hidden 4,0", "Each size in --hidden"),
        ("xor --rule adamw", "Did you mean 'adam'"),
        ("xor --rate nan", "--rate must be"),
        ("xor --rule rprop --rate 1", "has no rate"),
        ("xor --rule auto --rate 1", "chooses the rate"),
        ("xor --seed -1", "--seed must be"),
        ("xor --epochs 0", "--epochs must be"),
        ("xor --compare", "belongs to the symmetry demo"),
        ("symmetry --bits 40", "from 2 to 12"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(arguments, message, tmp_path):
    with pytest.raises(nl.NetlingError, match=message):
        demo(*arguments.split(), "--out", tmp_path)
    assert not list(tmp_path.iterdir())


def test_out_must_be_a_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(nl.NetlingError, match="as a folder"):
        demo("xor", "--out", tmp_path / "file")
