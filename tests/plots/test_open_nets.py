"""Pictures of nets with skip links, shared weights, no biases, users' functions and float64."""

import io
import itertools
import re

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.path import Path
from matplotlib.transforms import Bbox
from PIL import Image

import netling as nl
from netling import plots
from netling.plots import colors, layout
from netling.plots.choosing import Subject


def a_wave_with_a_very_long_name_indeed(z):
    return 3 * np.sin(z)


def open_net(sizes, **options):
    wave = a_wave_with_a_very_long_name_indeed
    usual = {"skip": True, "bias": False, "dropout": 0.1, "dtype": np.float64, "init": nl.Normal(2), "seed": 0}
    return nl.Network(sizes, wave, wave, lambda y, t: abs(y - t) - 9, **usual | options)


def number(text):
    return float(text.replace("−", "-"))


def distances(points, start, stop):
    along = np.clip((points - start) @ (stop - start) / np.sum((stop - start) ** 2), 0, 1)
    return np.linalg.norm(points - start - along[:, None] * (stop - start), axis=1)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("sizes", [[2, 1, 1], [3, 2, 2], [2, 1, 2, 1], [1, 1, 1, 1, 2]], ids=str)
def test_following_the_lines_gives_the_weights(sizes, bias):
    net = open_net(sizes, bias=bias)
    ax = plots.graph(net).axes[0]
    drawn = {each.get_gid(): each for each in ax.collections}
    centers = [tuple(path.get_extents().get_points().mean(axis=0).round(3)) for path in drawn["units"].get_paths()]
    wires = drawn["wires"].get_segments() if "wires" in drawn else []
    fed_by = {tuple(stop.round(3)): tuple(start.round(3)) for start, stop in wires}
    found = {}
    for line, color in zip(drawn["edges"].get_segments(), drawn["edges"].get_color(), strict=True):
        source = tuple(line[0].round(3))
        while source in fed_by:
            source = fed_by[source]
        (text,) = [
            text.get_text()
            for text in ax.texts
            if line[-2, 0] < text.get_position()[0] < line[-1, 0]
            and distances(np.array([text.get_position()]), *line[-2:]) < 1e-6
        ]
        assert to_hex(color) == colors.sign_color(number(text))
        found[centers.index(source), centers.index(tuple(line[-1].round(3)))] = number(text)
    weights = {
        (source, len(matrix) + unit): weight
        for matrix in net.weights
        for (source, unit), weight in np.ndenumerate(matrix)
    }
    assert found == pytest.approx(weights, abs=0.051)
    inside = [number(text.get_text()) for text in ax.texts if tuple(np.round(text.get_position(), 3)) in centers]
    assert inside == pytest.approx(np.concatenate(net.biases), abs=0.051)


def test_no_line_runs_through_a_unit_and_no_wire_under_a_label():
    random = np.random.default_rng(0)
    shapes = [tuple(random.integers(1, 5, random.integers(3, 7)).tolist()) for _ in range(25)]
    for sizes, levels in itertools.product([(2, 1, 1), (2, 5, 5, 5, 1), (1, 18, 1, 20), *shapes], (False, True)):
        drawn = layout.lay_out(sizes, levels, skip=True)
        units = np.concatenate(drawn.units)
        for line in drawn.edges + drawn.wires:
            for start, stop in itertools.pairwise(line):
                others = units[(units != line[0]).any(axis=1) & (units != line[-1]).any(axis=1)]
                assert distances(others, start, stop).min() > drawn.radius, sizes
        passing = drawn.wires + [line[:2] for line in drawn.edges if len(line) > 2]
        for wire, label in itertools.product(passing, np.concatenate(drawn.labels or [[]])):
            assert not Path(wire).intersects_bbox(Bbox([label - layout.LABEL / 2, label + layout.LABEL / 2]), False)


@pytest.mark.parametrize("sizes", [[2, 1], [2, 1, 1], [2, 5, 5, 5, 1], [2, 30, 1, 1, 1], [64, 9, 3]], ids=str)
def test_no_labels_overlap(sizes, readable):
    readable(plots.graph(open_net(sizes)))
    readable(plots.graph(open_net(sizes, bias=True), np.ones(sizes[0])))


def test_weights_beyond_float32(readable):
    net = nl.Network([2, 1], dtype=np.float64, seed=0)
    net.parameters = [1e200, -3e200, 0]
    assert {"1e200", "−3e200"} <= set(readable(plots.graph(net)))


def test_a_convolution_shows_its_one_patch(readable):
    net = nl.Network([49, 25, 1], seed=0)
    kernel = np.arange(9).reshape(3, 3) - 4.5
    patches = [np.pad(kernel, ((top, 4 - top), (left, 4 - left))).ravel() for top, left in np.ndindex(5, 5)]
    net.weights, net.biases = [np.transpose(patches), 0.25], [-2, 7]
    figure = plots.graph(net)
    texts = readable(figure)
    tiles, patch, _ = (ax for ax in figure.axes if ax.images)
    np.testing.assert_array_equal(tiles.images[0].get_array()[8:15, 16:23].ravel(), patches[7])
    assert {text.get_position()[::-1]: number(text.get_text()) for text in patch.texts} == dict(np.ndenumerate(kernel))
    assert {"The others are 0, and each bias is −2.0.", "All 25 weights are 0.25, and the bias is 7.0."} <= set(texts)
    assert plots.dot(net).count("penwidth") == 25 * 9 + 25
    net.weights[0][-1, -1] += 1
    assert not any("share" in text for text in readable(plots.graph(net)))


def test_dot_joins_the_right_units():
    net = open_net([2, 1, 2, 1])
    edges = {(a, b): float(w) for a, b, w in re.findall(r'(\w+) -> (\w+) \[.*tooltip="(.*?)"', plots.dot(net))}
    units = ["n0_0", "n0_1", "n1_0", "n2_0", "n2_1", "n3_0"]
    assert edges == {(units[a], units[len(each) + b]): w for each in net.weights for (a, b), w in np.ndenumerate(each)}
    assert plots.dot(net).count('[label=""]') == 4


@pytest.mark.parametrize("hidden", [1, 30])
def test_training_is_drawn_with_errors_below_zero(hidden, readable):
    net, (X, y) = open_net([2, hidden, 1]), nl.datasets.xor()
    run = net.train(X, y, nl.Adam(), epochs=20, snapshots=10)
    low, high = plots.errors(run).axes[0].get_ylim()
    assert low <= run.losses.min() < run.losses.max() <= high < 0
    assert Image.open(io.BytesIO(plots.animate(run, X, y))).n_frames == 3
    readable(Subject(net, X, y).figure())
