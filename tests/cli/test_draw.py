import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

import netling as nl
from netling.cli import app
from netling.core.model import Slot
from netling.core.state import State
from netling.tables.features.blocks import OneHot, Plain
from netling.tables.files import read_table
from netling.tables.members import Ensemble, Member
from netling.tables.model import TableModel


def draw(*arguments):
    return CliRunner().invoke(app, ["draw", *arguments], catch_exceptions=False)


def drawn(*arguments):
    """The texts of the picture."""
    draw(*arguments, "-o", "out.svg")
    return [element.text for element in ElementTree.parse("out.svg").iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, sizes in {"one": [1, 2, 1], "two": [2, 2, 1], "six": [6, 2, 1]}.items():
        net = nl.Network(sizes, seed=0)
        net.weights[1] = 12.5
        net.save(name)
    Path("birds.csv").write_text("kind;size;mass;island\n007;1,5;3;größe\nX;2,5;4;b\n=1+1;3;9;b\n", encoding="utf-8")
    slots = (
        Slot("size", low=1, high=3),
        Slot("mass", low=3, high=9),
        Slot("island", "category", categories=("b", "größe")),
    )
    net = nl.Network([3, 3], output="softmax", seed=0)
    ensemble = Ensemble((Plain([0, 1]), OneHot([2], [1])), (Member(State(net.architecture, net.parameters, 0), 1),))
    units, schema = (np.zeros(3), np.ones(3), np.ones(3) / 3), read_table("birds.csv").schema
    TableModel(slots, (ensemble,), ("kind",), ("007", "=1+1", "X"), *units, schema=schema).save("birds")


def test_the_pictures_that_apply_are_chosen():
    assert {"12.5", "output", "unit 2"} <= set(drawn("two"))
    assert {"12.5", "output"} <= set(drawn("one"))
    assert "output" not in drawn("six")
    assert any("x6 = 0.25" in text for text in drawn("six", "--axis", "x1", "--axis", "x2", "--at", "x6=0.25"))


def test_options_reach_the_picture():
    assert "−40" in drawn("two", "--picture", "surface", "--limits", "-40,40")
    assert f"{nl.load('two').activations([1, 0])[1][0, 0]:.2f}" in drawn("two", "--picture", "graph", "--input", "1,0")
    assert "true class" in drawn("two", "--picture", "confusion", "--data", "xor")
    Path("data.csv").write_text("$x_1$,größe,y\n0,0,0\n0,1,1\n1,0,1\n", encoding="utf-8")
    assert drawn("two", "--data", "data.csv").count("$x_1$") == 2  # on the graph and on the surface


def test_dot():
    draw("two", "-o", "net.dot")
    assert Path("net.dot").read_text(encoding="utf-8") == nl.plots.dot(nl.load("two"))


def test_a_table_model_names_its_columns_and_classes():
    assert {"size", "mass", "007", "=1+1", "X", "Held at island = b"} <= set(drawn("birds"))
    bare = len(re.findall("<use |<path ", Path("out.svg").read_text(encoding="utf-8")))
    drawn("birds", "--data", "birds.csv")
    assert len(re.findall("<use |<path ", Path("out.svg").read_text(encoding="utf-8"))) >= bare + 3
    assert {"size", "island = größe", "=1+1"} <= set(drawn("birds", "--picture", "graph"))


def test_characters_that_the_font_lacks_get_one_note(monkeypatch):
    monkeypatch.setattr("netling.plots.fonts._family_with", lambda character: None)  # whatever this machine has
    Path("data.csv").write_text("温度,湿度\n0,0\n0,1\n", encoding="utf-8")
    assert draw("two", "--picture", "graph", "--data", "data.csv", "-o", "out.png").stderr.count("font lacks") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone -o out.png", "no model file"),
        ("two -o out.gif", r"\.png, \.svg or \.pdf"),
        ("two -o gone/out.png", "folder does not exist"),
        ("two -o out.dot --picture surface", "Only the graph"),
        ("two -o out.png --picture surfac", "Did you mean 'surface'"),
        ("two -o out.png --picture confusion", "Give --data"),
        ("two -o out.png --data colors", "3 inputs, and this net 2"),
        ("six -o out.png --data birds.csv", "takes 6 inputs"),
        ("two -o out.png --input 1;0", "numbers with commas"),
        ("six -o out.png --at x1", "NAME=VALUE"),
        ("one -o out.png --picture surface", "draw its curve"),
        ("birds -o out.png --picture hidden", "table model has only"),
        ("birds -o out.png --at island=c", "one of b, größe"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(nl.NetlingError, match=message):
        draw(*arguments.split())
    assert not list(Path().glob("out.*"))


def test_one_input_left_free_gets_a_curve():
    assert "Held at x2 = 0.5" in drawn("two", "--at", "x2=0.5")


def test_the_columns_taken_as_inputs_are_named():
    Path("data.csv").write_text("a,b,y\n0,0,0\n0,1,1\n", encoding="utf-8")
    assert "Taken as the inputs: 'a', 'b'" in draw("two", "--data", "data.csv", "-o", "out.svg").stderr
