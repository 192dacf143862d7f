import numpy as np
import polars as pl
import pytest
from matplotlib.colors import to_hex, to_rgb

import netling as nl
from netling import plots
from netling.core.model import Slot
from netling.core.state import State
from netling.plots import colors
from netling.tables.features.blocks import OneHot, Plain
from netling.tables.members import Ensemble, Member
from netling.tables.model import TableModel


def centers(image):
    """The place in the data of each pixel of an image, (up × across, 2), from what Matplotlib was told."""
    left, right, bottom, top = image.get_extent()
    up, across = image.get_array().shape[:2]
    assert image.origin == "lower"
    x, y = np.meshgrid((np.arange(across) + 0.5) / across, (np.arange(up) + 0.5) / up)
    return np.column_stack([left + x.ravel() * (right - left), bottom + y.ravel() * (top - bottom)])


def pixel(figure, point):
    figure.canvas.draw()
    x, y = figure.axes[0].transData.transform(point)
    return np.asarray(figure.canvas.buffer_rgba())[-int(y), int(x), :3] / 255


def test_the_surface_equals_predict():
    net, (X, y) = nl.Network([2, 5, 1], init=nl.Normal(2), seed=0), nl.datasets.moons()
    ax = plots.surface(net, X, y).axes[0]
    np.testing.assert_allclose(ax.images[0].get_array().ravel(), net.predict(centers(ax.images[0]))[:, 0], atol=1e-5)
    np.testing.assert_array_equal(ax.collections[0].get_offsets(), X)
    np.testing.assert_array_equal(ax.collections[0].get_array(), y[:, 0])


def test_0_is_purple_and_1_is_yellow_on_the_page(readable):
    net = nl.Network([2, 1], seed=0)
    net.parameters = [50, -100, 0]
    figure = plots.surface(net, classes=[99, 100])
    assert pixel(figure, (0.9, 0.1)) == pytest.approx(to_rgb(colors.YELLOW), abs=0.02)
    assert pixel(figure, (0.9, 0.9)) == pytest.approx(to_rgb(colors.PURPLE), abs=0.02)
    key = figure.axes[0].get_legend()
    marks = {text.get_text(): mark.get_color() for text, mark in zip(key.texts, key.legend_handles, strict=True)}
    assert marks == {"99": colors.PURPLE, "100": colors.YELLOW}
    readable(figure)


def test_each_of_eleven_regions_has_the_color_of_its_own_points(readable):
    X, y = nl.datasets.blobs(110, 11, noise=0.02)
    net = nl.Network([2, 11], output="softmax", loss="cross_entropy", seed=0)
    net.weights[0], net.biases[0] = 40 * X[:11].T / np.linalg.norm(X[:11], axis=1), 0
    figure = plots.surface(net, X, y.argmax(axis=1), classes=range(95, 106))
    ax, used = figure.axes[0], []
    for kind, dots in enumerate(ax.collections):
        color = dots.get_facecolor()[0, :3]
        np.testing.assert_array_equal(dots.get_offsets(), X[y[:, kind] == 1])
        ink, region = 1 - color, 1 - pixel(figure, 0.6 * X[kind])
        assert region / np.linalg.norm(region) == pytest.approx(ink / np.linalg.norm(ink), abs=0.02)
        assert ax.get_legend().legend_handles[kind].get_color() == to_hex(color)
        assert ax.get_legend().texts[kind].get_text() == str(95 + kind)
        used.append(to_hex(color))
    assert len(set(used)) == 11
    readable(figure)


def test_no_two_of_many_classes_share_a_color():
    assert len(set(colors.class_colors(300))) == 300


def test_of_eight_inputs_two_are_chosen_and_the_others_stated(odd_names, readable):
    net, X = nl.Network([8, 1], seed=0), np.random.default_rng(0).integers(0, 9, (51, 8))
    net.parameters = [0.01, 0.4, 0.02, 0.01, 0.03, 0.01, 0.01, -0.5, 0]
    figure = plots.surface(net, X, inputs=odd_names, at={"größe": 2.5})
    ax, text = figure.axes[0], " ".join(readable(figure))
    assert (ax.get_xlabel(), ax.get_ylabel()) == (odd_names[1], odd_names[7])
    held = np.median(X, axis=0)
    held[3] = 2.5
    for place in (0, 2, 3, 4, 5, 6):
        assert f"{odd_names[place]} = {held[place]:g}" in text
    rows = np.tile(held, (ax.images[0].get_array().size, 1))
    rows[:, [1, 7]] = centers(ax.images[0])
    np.testing.assert_allclose(ax.images[0].get_array().ravel(), net.predict(rows)[:, 0], atol=1e-5)


def test_a_constant_input_or_output_and_a_wide_net(readable):
    readable(plots.surface(nl.Network([2, 1], output="linear", init=nl.Normal(0), seed=0), [[3, 1], [3, 2]], [0, 0]))
    assert "766 more" in " ".join(readable(plots.surface(nl.Network([784, 4, 10], output="softmax", seed=0))))


def test_hidden_surfaces_equal_the_activations(readable):
    net = nl.Network([2, 3, 5, 1], "tanh", init=nl.Normal(2), seed=0)
    figure = plots.hidden_surfaces(net, layer=2)
    steps = -0.08 + 1.16 * (np.arange(80) + 0.5) / 80
    expected = net.activations([(x, y) for y in steps for x in steps])[2]
    drawn = np.column_stack([image.get_array().ravel() for image in figure.axes[0].images])
    np.testing.assert_allclose(drawn, expected, atol=1e-5)
    assert "unit 5" in readable(figure)


def test_the_gallery_shows_each_net(xor_run, readable):
    figure = plots.gallery({"before": xor_run.network_at(0), "$after$": xor_run.network}, *nl.datasets.xor())
    before, after = (image.get_array() for image in figure.axes[0].images)
    assert np.ptp(before) < 0.1
    assert after[0, -1] > 0.9 > 0.1 > after[0, 0]
    assert "$after$" in readable(figure)


def test_the_curve_equals_predict(readable):
    net, (X, y) = nl.Network([1, 4, 1], "tanh", "linear", seed=0), nl.datasets.sine()
    figure = plots.curve(net, X, y)
    x, drawn = figure.axes[0].lines[0].get_data()
    np.testing.assert_allclose(drawn, net.predict(x)[:, 0], atol=1e-6)
    np.testing.assert_allclose(figure.axes[0].collections[0].get_offsets(), np.hstack([X, y]))
    readable(figure)


@pytest.fixture
def table_model():
    slots = (
        Slot("$x_1$", low=10, high=20, center=15, scale=3),
        Slot("island", "category", categories=("=1+1", "größe")),
        Slot("day", "date", 0, 700, 350, 200, origin="2020-01-01"),
    )
    net = nl.Network([3, 3], output="softmax", init=nl.Normal(2), seed=0)
    members = (Member(State(net.architecture, net.parameters, 0), 1.0),)
    ensemble = Ensemble((Plain([0, 2]), OneHot([1], [1])), members)
    return TableModel(slots, (ensemble,), ("kind",), (100, 99, 7), np.zeros(3), np.ones(3), np.ones(3) / 3)


def test_a_table_model_is_drawn_in_its_own_units(table_model, readable):
    frame = pl.DataFrame({"day": ["2020-01-11", None, "2020-02-01"], "island": ["größe"] * 3, "$x_1$": [11, 12, 13]})
    figure = plots.surface(table_model, frame, [99, 7, 5], at={"island": "größe"})
    texts = readable(figure)
    note = "Held at island = größe\nNot drawn: 1 row with no day."
    assert {"$x_1$", "day", "2020-01-01", note, "100", "99", "7"} <= set(texts)
    (dots,) = figure.axes[0].collections  # a case without a date, or of an unknown class, has no place
    np.testing.assert_array_equal(dots.get_offsets(), [[11, 10]])
    assert to_hex(dots.get_facecolor()[0]) == figure.axes[0].get_legend().legend_handles[1].get_color()

    figure = plots.surface(table_model, axes=["island", "$x_1$"], at={"day": "2020-03-01"}, output="99")
    assert {"=1+1", "größe", "Held at day = 2020-03-01"} <= set(readable(figure))
    image = figure.axes[0].images[0]
    island, x = centers(image).T
    asked = {"$x_1$": x, "island": np.where(island > 0.5, "größe", "=1+1"), "day": ["2020-03-01"] * len(x)}
    np.testing.assert_allclose(
        image.get_array().ravel(), table_model.predict_proba(pl.DataFrame(asked))[:, 1], atol=1e-5
    )
    readable(plots.curve(table_model, frame, [99, 7, 100], along="island"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": ["x1", "x9"]}, "one of x1, x2, x3; found 'x9'"),
        ({"axes": [0, 0]}, "two different inputs"),
        ({"at": {"x1": 0, "x2": 0}}, "two different inputs"),
        ({"at": {"x1": "high"}}, "must be a number"),
        ({"limits": (1, 0)}, "low below high"),
        ({"y": [0]}, "without X"),
        ({"X": [[1, 2]]}, r"\(rows, 3\)"),
        ({"output": 3}, "output must be one of"),
        ({"ax": 3}, "one Matplotlib Axes"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(nl.NetlingError, match=message):
        plots.surface(nl.Network([3, 1], seed=0), **options)


def test_an_estimator_is_drawn_by_its_table_model():
    pytest.importorskip("sklearn")
    X, y = nl.datasets.moons(60)
    labels = np.where(y[:, 0], 100, 99)
    model = nl.Classifier(random_state=0).fit(X, labels)
    ax = plots.surface(model, X, labels).axes[0]
    np.testing.assert_allclose(
        ax.images[0].get_array().ravel(), model.predict_proba(centers(ax.images[0]))[:, 1], atol=1e-4
    )
    np.testing.assert_array_equal(ax.collections[0].get_array(), y[:, 0])
    with pytest.raises(nl.NetlingError, match="fitted"):
        plots.surface(nl.Classifier())
