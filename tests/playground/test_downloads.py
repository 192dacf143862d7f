import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import netling as nl
from netling.playground.page import downloads
from netling.tables.files import read_table
from netling.tables.loading import load_plain

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(run, kind):
    file = run.page.obey({"do": "download", "kind": kind})
    Path(file["name"]).write_bytes(file["content"])
    return file["name"]


def frames(run):
    with Image.open(saved(run, "gif")) as film:
        return film.n_frames


def assert_repeats(run):
    model = Path(saved(run, "model"))
    content = model.read_bytes()
    model.unlink()
    repeated = runpy.run_path(saved(run, "python"))["net"]
    assert np.array_equal(repeated.parameters, run.frame["parameters"])
    assert model.read_bytes() == content


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"data": "spirals", "features": "squares,sines", "batch": 32},
        {"data": "blobs", "optimizer": "momentum", "loss": "squared", "layers": "3,3", "seed": 5, "decay": 0.01},
        {"data": "curve", "optimizer": "lm", "noise": 0},
        {"data": "symmetry", "optimizer": "rprop", "noise": 0.1, "test": 0.25},
        {"data": "moons", "optimizer": "unit", "layers": ""},
        {"data": "curve", "optimizer": "descent", "rate": 3},
        {"data": "circles", "activation": "z·sigmoid(2*z) − 0.1*sin(z)^2", "skip": "yes", "layers": "3,2"},
    ],
)
def test_the_python_lines_repeat_the_run(drive, settings):
    assert_repeats(drive(**settings).train(150, at_a_time=11))


def test_they_repeat_a_run_that_was_meddled_with(drive):
    run = drive(data="moons", batch=8).do("set", parameter=0, value=1.5).train(9)
    run.do("set", parameter=12, value=0.1).do("set", parameter=12, value=-0.3).train(4)
    run.change(points="0.1,0.2,1").train(3).change(optimizer="momentum", rate=0.01).train(20)
    run.do("seek", position=30).change(optimizer="adam", points="0.1,0.2,1;-1,0,0").do("set", parameter=20, value=2)
    assert_repeats(run.train(6))
    assert_repeats(run.do("seek", position=11))
    assert Path(saved(run, "python")).read_text().count("net.train(") == 2


def test_they_read_the_file_as_the_page_did_and_keep_its_names_as_text(drive, flowers):
    name, content = "it's'); 1 + (.csv", flowers.replace(b"kind", b"'); raise SystemExit #\\").replace(b"NA", b"-9")
    Path(name).write_bytes(content)
    assert_repeats(drive(content, name, {"missing": "-9"}, without=3, use=0, features="products").train(30))


@pytest.mark.parametrize("settings", [{"data": "moons"}, {"data": "moons", "features": "squares,products,sines"}])
def test_a_model_of_a_built_in_task_takes_raw_points(drive, settings):
    run = drive(**settings).train(40)
    model, rows = load_plain(saved(run, "model")), run.data.rows
    second = model.predict(rows)[:, 0] if isinstance(model, nl.Network) else model.predict_proba(rows)[:, 1]
    assert np.allclose(np.maximum(second, 1 - second), run.frame["answers"]["value"], atol=1e-6)
    assert np.array_equal(second > 0.5, run.frame["answers"]["class"])


def test_the_command_predicts_with_a_model_of_a_file(drive, flowers, netling):
    model = saved(drive(flowers, features="squares", test=0).train(500), "model")
    table = read_table(flowers).frame
    table.drop("kind", "id").reverse().write_csv("new.csv")
    assert netling("predict", model, "new.csv", "-o", "out.csv").returncode == 0
    assert pl.read_csv("out.csv")["predicted_kind"].to_list() == table["kind"].reverse().to_list()


def test_the_exports_take_raw_values(drive, flowers):
    runtime = pytest.importorskip("onnxruntime")
    run = drive(flowers, target=1, features="sines").train(50)
    session = runtime.InferenceSession(saved(run, "onnx"))
    rows = run.data.rows[run.scene["points"]["row"]].astype(np.float32)
    [answers] = session.run(None, {session.get_inputs()[0].name: rows})
    assert np.allclose(answers[:, 0], run.frame["answers"]["value"], atol=0.05)
    assert "flowers_net_predict(" in Path(saved(run, "c")).read_text()


@pytest.mark.parametrize("settings", [{"data": "symmetry"}, {"data": "curve", "features": "squares"}, None])
def test_the_gif_films_the_run_so_far(drive, flowers, settings):
    run = drive(**settings) if settings else drive(flowers)
    with pytest.raises(nl.NetlingError, match="Press Play first"):
        saved(run, "gif")
    run.train(8).do("seek", position=3)
    assert frames(run) == 4


def test_the_gif_films_weights_that_decay_has_shrunk(drive, monkeypatch):
    monkeypatch.setattr(downloads, "GIF_FRAMES", 4)
    penguins = (Path(__file__).parents[2] / "examples" / "penguins.csv").read_bytes()
    run = drive(penguins).train(60)
    largest = np.abs(run.weights).max()
    run.change(decay=0.3).train(60)
    assert np.abs(run.weights).max() < 0.9 * largest
    assert frames(run) == 4


def test_years_of_timestamps_are_exported(drive):
    times = np.datetime64("2023-01-01T00:00") + np.arange(600) * np.timedelta64(1753, "m")
    hours = times.astype(int) % 1440 / 60
    lines = (f"{time},{np.sin(hour / 24 * 2 * np.pi):.3f}" for time, hour in zip(times, hours, strict=True))
    run = drive("\n".join(["time,load", *lines]).encode()).train(200)
    assert "flowers_net_predict(" in Path(saved(run, "c")).read_text()
