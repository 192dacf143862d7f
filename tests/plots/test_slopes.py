import numpy as np
import pytest

import netling as nl
from netling import plots

X, y = nl.datasets.xor()


def contour_points(figure):
    """Each contour line's level, with some of its points."""
    lines = figure.axes[0].collections[1]
    return [(level, path.vertices[::20]) for level, path in zip(lines.levels, lines.get_paths(), strict=True)]


def test_the_contours_of_a_straight_lines_error_are_its_ellipses(readable):
    x = np.array([0.0, 1, 2, 5])
    net = nl.Network([1, 1], output="linear", seed=0)
    figure = plots.landscape(net, x, 2 * x - 1, axes=(1, 0), reach=4)
    for level, points in contour_points(figure)[3:]:
        for bias, weight in points:
            assert np.sum((weight * x + bias - (2 * x - 1)) ** 2) / 2 == pytest.approx(level, rel=0.02)
    assert figure.axes[0].lines[0].get_xydata()[0] == pytest.approx(net.parameters[::-1])
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("biases[0][0]", "weights[0][0, 0]")
    readable(figure)


def test_a_runs_plane_goes_through_its_end_and_keeps_the_length_of_its_path(xor_run, readable):
    before = xor_run.network.parameters.copy()
    figure = plots.landscape(xor_run, X, y)
    track = figure.axes[0].lines[0].get_xydata()
    assert len(track) == len(xor_run.snapshots)
    assert track[-1] == pytest.approx((0, 0))
    assert np.linalg.norm(track[0]) == pytest.approx(np.linalg.norm(xor_run.snapshots[0] - before), rel=0.02)
    np.testing.assert_array_equal(xor_run.network.parameters, before)
    assert {"start", "end"} <= set(readable(figure))


def test_a_level_landscape_is_drawn(readable):
    net = nl.Network([2, 2, 1], init=nl.Normal(0), seed=0)
    assert "this net" in readable(plots.landscape(net, X, y, steps=5))


@pytest.mark.parametrize("axes", [(0, 0), (0, 9), (0, 1, 2), 3, ("a", "b")])
def test_axes_are_two_parameters(axes):
    with pytest.raises(nl.NetlingError, match="axes"):
        plots.landscape(nl.Network([2, 2, 1], seed=0), X, y, axes=axes)


def test_gradients_of_a_chain_worked_by_hand(readable):
    chain = nl.Network([1, 1, 1, 1], "linear", "linear", bias=False)
    chain.parameters = [1, 2, 4]  # y = 8, so ∂E/∂w = 8 × 8 / w
    cut = chain.copy()
    cut.parameters = [1, 2, 0]
    figure = plots.gradients({"$a$": chain, "cut": cut}, [[1]], [[0]])
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 64], [2, 32], [3, 16]]
    texts = readable(figure)
    assert texts.count("0") == 3
    assert "$a$" in texts
    assert readable(plots.gradients(cut, [[1]], [[0]])).count("0") == 3


def test_a_net_of_one_weight_has_no_landscape():
    with pytest.raises(nl.NetlingError, match="needs two parameters"):
        plots.landscape(nl.Network([1, 1], bias=False), [1], [1])


@pytest.mark.parametrize("draw", [plots.landscape, plots.gradients, lambda net, X, y: plots.arrows(net)])
def test_a_weight_that_is_no_number_is_named(draw):
    net = nl.Network([2, 2, 1], seed=0)
    net.parameters[1] = np.nan
    with pytest.raises(nl.NetlingError, match="nan at place 1"):
        draw(net, X, y)


def test_the_scale_of_huge_weights_is_clear_of_the_legend(readable):
    figure = plots.landscape(nl.Network([2, 2, 1], seed=0), X, y, reach=1e9, steps=5)
    readable(figure)
    scale = figure.axes[0].yaxis.get_offset_text()
    assert scale.get_text() == "1e9"
    assert not scale.get_window_extent().overlaps(figure.axes[0].get_legend().get_window_extent())
