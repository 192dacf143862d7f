import numpy as np
import pytest

import netling as nl
from netling import plots


def brightest_pixel():
    """A net that answers which of the first three of four pixels is brightest."""
    net = nl.Network([4, 3], output="softmax", seed=0)
    net.weights[0], net.biases[0] = np.eye(4, 3), 0
    X = np.array([[5, 0, 0, 1], [5, 0, 0, 2], [0, 1, 0, 3], [0, 0, 9, 4], [0, 4, 0, 5]])
    return net, X, [0, 0, 0, 1, 1]


def test_the_confusion_matrix_counts_truth_by_row(odd_names, readable):
    figure = plots.confusion(*brightest_pixel(), classes=odd_names[:3])
    cells = {text.get_position()[::-1]: text.get_text() for text in figure.axes[0].texts}
    assert cells == {(1, 1): "2", (1, 2): "1", (2, 2): "1", (2, 3): "1"}
    assert set(odd_names[:3]) <= set(readable(figure))


def test_a_single_output_is_two_classes(xor_run):
    texts = plots.confusion(xor_run.network, *nl.datasets.xor()).axes[0].texts
    assert {text.get_position(): text.get_text() for text in texts} == {(1, 1): "2", (2, 2): "2"}


def test_the_worst_mistake_comes_first(readable):
    net, X, y = brightest_pixel()
    figure = plots.mistakes(net, X, y, classes=["a", "b", "a rather long name for a class"])
    np.testing.assert_array_equal([image.get_array().ravel() for image in figure.axes[0].images], X[[3, 2]])
    assert readable(figure) == ["is b", "read as a rather long name for a class", "is a", "read as b"]
    assert readable(plots.mistakes(net, X[:2], y[:2])) == ["No mistakes"]


@pytest.mark.parametrize(("output", "low", "high"), [("linear", -1, 1), ("linear", 1, 2), ("tanh", 0, 1)])
def test_one_output_parts_two_classes_midway_between_their_targets(output, low, high):
    net = nl.Network([1, 1], output=output, seed=0)
    net.parameters = [1, 0]
    answers = low + (high - low) * np.array([0.1, 0.4, 0.6, 0.9])
    X = np.arctanh(answers) if output == "tanh" else answers
    shades = plots.confusion(net, X, [low, low, high, high]).axes[0].images[0].get_array()
    np.testing.assert_array_equal(shades, np.eye(2))


@pytest.mark.parametrize("count", [25, 26, 90])
def test_many_classes_are_named_alike_on_both_axes_and_have_counts_or_a_scale(count):
    net = nl.Network([count, count], output="softmax", seed=0)
    net.weights[0], net.biases[0] = np.eye(count), 0
    ax = plots.confusion(net, np.eye(count), np.arange(count)).axes[0]
    for axis in (ax.xaxis, ax.yaxis):
        assert [label.get_text() for label in axis.get_ticklabels()] == [str(at - 1) for at in axis.get_ticklocs()]
        assert len(axis.get_ticklocs()) >= min(count, 30)
    assert (len(ax.texts), len(ax.child_axes)) == ((count, 0) if count < 30 else (0, 1))
