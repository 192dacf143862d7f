import subprocess
import sys

import pytest
from matplotlib.figure import Figure

import netling as nl
from netling import plots


@pytest.mark.parametrize(("ending", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")])
def test_the_same_picture_is_the_same_file(ending, start, tmp_path):
    for name in "ab":
        plots.save(plots.graph(nl.Network([2, 1], seed=0)), tmp_path / f"{name}.{ending}")
    first, second = (path.read_bytes() for path in tmp_path.iterdir())
    assert first == second
    assert first.startswith(start)


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(nl.NetlingError, match=r"\.png, \.svg or \.pdf"):
        plots.save(Figure(), tmp_path / "net.bmp")
    assert not list(tmp_path.iterdir())


def test_pictures_stay_inside_the_axes_they_are_given():
    figure = Figure()
    for place in (figure.add_subplot(1, 2, 2), figure.add_axes((0.6, 0.1, 0.3, 0.8))):
        assert plots.weights(nl.Network([3, 4, 2], seed=0), ax=place) is figure
    assert len(figure.axes) == 6
    assert all(ax.get_position().x0 > 0.5 for ax in figure.axes)


def test_the_users_matplotlib_is_left_alone(tmp_path):
    script = """
import sys, matplotlib, netling as nl
before = dict(dict.items(matplotlib.rcParams))
net = nl.Network([2, 1], seed=0)
nl.plots.save(nl.plots.graph(net), "net.svg")
assert dict(dict.items(matplotlib.rcParams)) == before
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
