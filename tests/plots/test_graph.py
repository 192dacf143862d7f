import itertools
import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_hex

import netling as nl
from netling import plots
from netling.plots import canvas, colors, words
from netling.plots.layout import LABEL, MOST_LABELLED_EDGES, lay_out


def edges_of(figure):
    return next(each for each in figure.axes[0].collections if each.get_gid() == "edges")


def number(text):
    return float(text.get_text().replace("−", "-"))


def svg_texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("sizes", [[2, 1], [6, 2, 1], [3, 4, 2]])
def test_each_edge_carries_its_own_weight_and_each_unit_its_bias(sizes):
    net = nl.Network(sizes, init=nl.Normal(4), seed=0)
    figure = plots.graph(net)
    figure.canvas.draw()
    edges, texts = edges_of(figure), figure.axes[0].texts
    ends = np.concatenate(edges.get_segments())
    columns = [np.unique(ends[ends[:, 0] == x], axis=0)[::-1] for x in np.unique(ends[:, 0])]
    drawn = {segment.tobytes(): place for place, segment in enumerate(edges.get_segments())}
    widths = {}
    for layer, weights in enumerate(net.weights):
        for (source, unit), weight in np.ndenumerate(weights):
            start, end = columns[layer][source], columns[layer + 1][unit]
            place = drawn[np.array([start, end]).tobytes()]
            assert to_hex(edges.get_color()[place]) == (colors.POSITIVE if weight > 0 else colors.NEGATIVE)
            widths[abs(weight)] = edges.get_linewidth()[place]
            (label,) = [
                text
                for text in texts
                for x, y in [text.get_position()]
                if start[0] < x < end[0] and abs(np.interp(x, *np.transpose([start, end])) - y) < 1e-6
            ]
            assert number(label) == pytest.approx(weight, abs=0.051)
        for center, bias in zip(columns[layer + 1], net.biases[layer], strict=True):
            (label,) = [text for text in texts if np.allclose(text.get_position(), center)]
            assert number(label) == pytest.approx(bias, abs=0.051)
    assert np.all(np.diff([widths[size] for size in sorted(widths)]) > 0)


@pytest.mark.parametrize(
    "sizes",
    [[2, 1], [2, 1, 1], [6, 2, 1], [4, 6, 4], [10, 2, 10], [2, 16, 16, 1], [64, 32, 32, 10], [784, 16, 16, 10]],
    ids=str,
)
def test_no_labels_overlap(sizes, readable):
    net = nl.Network(sizes, "leaky_relu", init=nl.Normal(30), seed=0)
    readable(plots.graph(net))
    readable(plots.graph(net, np.ones(sizes[0])))


@pytest.mark.parametrize("inches", [(3, 2), (4, 9), (12, 8)])
def test_labels_stay_apart_in_axes_of_any_size(inches, readable):
    figure = canvas.new_figure(*inches)
    assert plots.graph(nl.Network([6, 2, 1], init=nl.Normal(30), seed=0), ax=figure.add_subplot()) is figure
    assert len(readable(figure)) > 17


def test_every_small_layout_keeps_its_labels_apart():
    for sizes in itertools.product((1, 2, 3, 5, 8), (1, 2, 3, 4), (1, 3)):
        if labels := lay_out(sizes).labels:
            for one, other in itertools.combinations(np.concatenate(labels), 2):
                assert (np.abs(one - other) >= LABEL - 1e-9).any(), sizes
        else:
            assert sizes[0] * sizes[1] > MOST_LABELLED_EDGES


def test_activations_are_those_of_the_net():
    net = nl.Network([2, 2, 1], init=nl.Normal(1), seed=0)
    bold = [number(text) for text in plots.graph(net, [1, 0]).axes[0].texts if text.get_weight() == "bold"]
    assert bold == pytest.approx(np.hstack(net.activations([1, 0]))[0], abs=0.006)


def test_large_nets_show_their_weights_as_tiles_and_heat_maps():
    net = nl.Network([64, 32, 32, 10], seed=0)
    first, *others = [ax for ax in plots.graph(net).axes if ax.images]
    mosaic = first.images[0].get_array()
    np.testing.assert_array_equal(mosaic[:8, 9:17], net.weights[0][:, 1].reshape(8, 8))
    assert mosaic.count() == net.weights[0].size
    for layer, ax in enumerate(others, 1):
        np.testing.assert_array_equal(ax.images[0].get_array(), net.weights[layer])
        np.testing.assert_array_equal(ax.images[1].get_array()[0], net.biases[layer])
        assert ax.images[0].norm(0) == 0.5


def test_tiles_of_any_shape():
    net = nl.Network([12, 1], seed=0)
    np.testing.assert_array_equal(plots.tiles(net, (3, 4)).axes[0].images[0].get_array(), net.weights[0].reshape(3, 4))
    with pytest.raises(nl.NetlingError, match=r"12 inputs.*image=\(height, width\)"):
        plots.tiles(net)


@pytest.mark.parametrize("hidden", [2, 40])
def test_names_stay_text(hidden, odd_names, readable):
    figure = plots.graph(nl.Network([6, hidden, 2], seed=0), inputs=odd_names[:6], outputs=odd_names[6:])
    assert set(odd_names) <= set(readable(figure))
    assert set(odd_names) <= set(svg_texts(canvas.render(figure, "svg")))


def test_long_and_unprintable_names(readable):
    figure = plots.graph(nl.Network([2, 1], seed=0), inputs=["W" * 200 + "end", "a\x00\nb"])
    readable(figure)
    texts = svg_texts(canvas.render(figure, "svg"))
    assert "a  b" in texts
    assert any(text.endswith("end") for text in texts)


def test_a_network_draws_itself_in_a_notebook():
    net = nl.Network([2, 1], seed=0)
    net.parameters = [1.5, -2.5, 0.25]
    assert {"1.5", "−2.5", "0.25"} <= set(svg_texts(net._repr_svg_()))
    assert plots.graph(net)._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("value", [0, -1e-9, 0.996, -99.96, 9999.6, -3e38])
def test_numbers_fit_their_labels(value):
    text = words.short(value)
    assert len(text) <= 6
    assert float(text.replace("−", "-")) == pytest.approx(value, rel=0.01, abs=0.005)
    assert text != "−0.00"


def test_a_net_of_zeros_is_drawn(readable):
    for sizes in ([2, 2, 1], [2, 30, 1]):
        readable(plots.graph(nl.Network(sizes, init=nl.Normal(0), seed=0)))


def test_refusals():
    net = nl.Network([2, 1], seed=0)
    with pytest.raises(nl.NetlingError, match="inputs needs 2 names; found 1"):
        plots.graph(net, inputs=["a"])
    with pytest.raises(nl.NetlingError, match="one case"):
        plots.graph(net, [[0, 1], [1, 1]])
    with pytest.raises(nl.NetlingError, match="too many for Graphviz"):
        plots.dot(nl.Network([784, 32, 10], seed=0))
    net.weights[0][0, 0] = np.nan
    with pytest.raises(nl.NetlingError, match="nan"):
        plots.graph(net)


@pytest.mark.skipif(not shutil.which("dot") and not os.environ.get("CI"), reason="Graphviz's dot is not installed")
def test_graphviz_reads_the_dot_text(odd_names):
    net = nl.Network([6, 2, 2], init=nl.Normal(3), seed=0)
    text = plots.dot(net, inputs=odd_names[:6], outputs=odd_names[6:])

    def graphviz(kind):
        done = subprocess.run(["dot", f"-T{kind}"], input=text.encode(), capture_output=True, check=True)
        return done.stdout

    assert set(odd_names) <= set(svg_texts(graphviz("svg")))
    parsed = json.loads(graphviz("dot_json"))
    names = [node["name"] for node in parsed["objects"]]
    edges = {(names[edge["tail"]], names[edge["head"]]): edge for edge in parsed["edges"]}
    for layer, weights in enumerate(net.weights):
        for (source, unit), weight in np.ndenumerate(weights):
            edge = edges[f"n{layer}_{source}", f"n{layer + 1}_{unit}"]
            assert np.float32(edge["tooltip"]) == weight
            assert float(edge["label"].replace("−", "-")) == pytest.approx(weight, abs=0.051)
