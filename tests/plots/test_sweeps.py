import itertools

import numpy as np
import pytest
from matplotlib.colors import LogNorm

import netling as nl
from netling import plots

X, y = nl.datasets.xor()
LINEAR = {"activation": "tanh", "output": "linear"}
MOMENTA, RATES = [0, 0.5, 0.9, 0.99], [0.01, 0.03, 0.1, 0.3, 1]


@pytest.fixture(scope="module")
def grid():
    rules = [nl.GradientDescent(1, momentum) for momentum in MOMENTA]
    options = {"epochs": 300, "margin": 0.1, "test": (X[:2], y[:2])}
    return nl.sweep([2, 4, 1], X, y, seeds=15, optimizer=rules, rates=RATES[::-1], **LINEAR, **options)


def cells(figure, layer=0):
    return figure.axes[0].collections[layer].get_array().filled(np.nan)


@pytest.mark.parametrize("show", ["solved", "epochs", "loss", "test_loss"])
def test_each_cell_is_its_settings_summary(grid, show, readable):
    figure = plots.sweep_map(grid, show=show)
    shown, orange = cells(figure), cells(figure, 1)
    floor = figure.axes[0].collections[0].norm.vmin
    dotted = set()
    for setting, summary in zip(grid.settings, grid.summary(), strict=True):
        rule = setting.plan.optimizer
        cell = MOMENTA.index(rule.momentum), RATES.index(rule.rate)
        if 0 < summary.diverged < 8:
            dotted.add(rule.rate)
        value = summary.share if show == "solved" else getattr(summary, f"median_{show}")
        assert (orange[cell] == 1) == (summary.diverged >= 8)
        assert shown[cell] == pytest.approx(
            np.nan if value is None or summary.diverged >= 8 else max(value, floor), nan_ok=True
        )
    assert set(figure.axes[0].lines[0].get_xdata()) == dotted
    assert {"rate", "momentum", "0.03", "0.99", "half or more diverged", "some diverged"} <= set(readable(figure))


def test_the_axes_can_be_swapped_and_the_numbers_be_ones_own(grid, readable):
    figure = plots.sweep_map(grid, "momentum", show=grid.varied["momentum"] + grid.seeds, label="$mine$")
    assert cells(figure)[0] == pytest.approx(np.add(MOMENTA, 7))
    assert "$mine$" in readable(figure)


@pytest.mark.parametrize(("space", "scale"), [(np.geomspace, "log"), (np.linspace, "linear")])
def test_each_rate_lies_in_its_cell_on_an_axis_of_its_kind(space, scale, readable):
    rates = space(0.001, 2, 40)
    pairs = list(itertools.product(rates, rates[:30]))
    runs = nl.sweep([2, 4, 1], X, y, seeds=1, optimizer=nl.GradientDescent(1), rates=pairs, epochs=200, **LINEAR)
    figure = plots.sweep_map(runs)
    ax = figure.axes[0]
    edges = ax.collections[0].get_coordinates()[0, :, 0]
    assert (ax.get_xscale(), ax.get_yscale()) == (scale, scale)
    assert np.searchsorted(edges, rates).tolist() == list(range(1, 41))
    assert isinstance(ax.collections[0].norm, LogNorm)
    np.testing.assert_array_equal(cells(figure, 1) == 1, (runs.outcomes == "diverged").reshape(40, 30).T)
    readable(figure)


def test_names_keep_their_order_and_a_third_setting_is_held(readable):
    shapes = [[2, 9, 1], [2, 10, 1]]
    runs = nl.sweep(shapes, X, y, seeds=1, rates=[0.1, 0.2], weight_decay=[0, 0.1], epochs=5)
    with pytest.raises(nl.NetlingError, match="Hold weight_decay"):
        plots.sweep_map(runs)
    figure = plots.sweep_map(runs, at={"weight_decay": 0.1})
    assert cells(figure) == pytest.approx(runs.losses[1::2].reshape(2, 2).T)
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ["2-9-1", "2-10-1"]
    assert "At weight decay 0.1" in readable(figure)
    assert cells(plots.sweep_map(runs, at={"sizes": "2-10-1"})) == pytest.approx(runs.losses[4:].reshape(2, 2).T)


def test_curves_are_medians_in_a_band_and_per_row_with_a_test_set(readable):
    held = nl.datasets.moons(20, seed=1)
    runs = nl.sweep([2, 4, 1], *nl.datasets.moons(50), seeds=25, epochs=40, record=10, test=held)
    figure = plots.sweep_curves(runs)
    ax = figure.axes[0]
    for line, band, curves in zip(ax.lines, ax.collections, (runs.curves / 50, runs.test_curves / 20), strict=True):
        assert line.get_xdata().tolist() == [0, 10, 20, 30, 40]
        assert line.get_ydata() == pytest.approx(np.median(curves, axis=0))
        outline = band.get_paths()[0].vertices
        assert np.unique(outline[outline[:, 0] == 20, 1]) == pytest.approx(np.sort(curves[:, 2])[[2, -3]])
        assert ax.get_ylim()[0] <= outline[:, 1].min()
    assert {"training", "test", "error per row"} <= set(readable(figure))


@pytest.mark.parametrize("log", [False, True])
def test_diverged_nets_count_as_the_worst_and_do_not_flatten_the_rest(log, readable):
    rule = nl.GradientDescent(1)
    runs = nl.sweep([2, 4, 1], X, y, seeds=31, optimizer=rule, rates=[0.1, 0.3], epochs=300, record=2, **LINEAR)
    diverged = runs.summary()[1].diverged
    assert 16 <= diverged < 31
    figure = plots.sweep_curves({"$a$": runs}, log=log)
    assert np.isinf(figure.axes[0].lines[1].get_ydata()[-1])
    assert figure.axes[0].get_ylim()[1] < 1e4
    assert {"$a$ rate 0.1", f"$a$ rate 0.3 ({diverged} diverged)"} <= set(readable(figure))


def test_a_sweep_in_which_all_diverge_is_drawn(readable):
    options = {"optimizer": nl.GradientDescent(1), "epochs": 200, "record": [100, 200], **LINEAR}
    runs = nl.sweep([2, 4, 1], X, y, seeds=2, rates=[50, 99], weight_decay=[0, 0.1], **options)
    assert "half or more diverged" in readable(plots.sweep_map(runs))
    assert "rate 50, weight decay 0 (2 diverged)" in readable(plots.sweep_curves(runs, log=True))


def test_refusals(grid):
    single = nl.sweep([2, 2, 1], X, y, seeds=1, rates=np.arange(1, 14), epochs=1, record=1)
    scattered = nl.sweep([2, 2, 1], X, y, seeds=1, rates=np.random.default_rng(0).random((400, 2)), epochs=1)
    for message, draw in {
        "record=": lambda: plots.sweep_curves(grid),
        "13 settings": lambda: plots.sweep_curves(single),
        "no sweep": lambda: plots.sweep_curves({}),
        "two settings that vary": lambda: plots.sweep_map(single),
        "needs a grid": lambda: plots.sweep_map(scattered),
        "momentum": lambda: plots.sweep_map(grid, "speed"),
        "test_loss": lambda: plots.sweep_map(grid, show="test"),
        "each of the 300 nets": lambda: plots.sweep_map(grid, show=[1, 2]),
        "Choose from 0.01": lambda: plots.sweep_map(grid, at={"rate": 7}),
        "use sweep_curves": lambda: plots.errors(grid),
    }.items():
        with pytest.raises(nl.NetlingError, match=message):
            draw()


def test_a_held_number_stands_for_the_nearest_value_alone():
    runs = nl.sweep([[2, 2, 1], [2, 3, 1]], X, y, seeds=1, rates=[0.1, 0.10005], weight_decay=[0, 0.1], epochs=5)
    for rate, place in [(0.1, 0), (0.10005, 1), (0.1001, 1)]:
        shown = cells(plots.sweep_map(runs, at={"rate": rate}))
        np.testing.assert_array_equal(shown, runs.losses.reshape(2, 2, 2)[:, place].T)


def test_a_setting_is_held_at_the_none_that_the_refusal_offers():
    rules = [nl.GradientDescent(1, 0.5), nl.GradientDescent(1, 0.9), nl.Adam()]
    runs = nl.sweep([2, 2, 1], X, y, seeds=1, optimizer=rules, rates=[0.1, 0.2], weight_decay=[0, 0.1], epochs=5)
    with pytest.raises(nl.NetlingError, match=r"Choose from 0\.5.* none"):
        plots.sweep_map(runs, at={"momentum": 0.7})
    shown = cells(plots.sweep_map(runs, "rate", "weight_decay", at={"momentum": "none"}))
    np.testing.assert_array_equal(shown, runs.losses[8:].reshape(2, 2).T)


@pytest.mark.parametrize("at", [0.1, "rate", {"rate": None}, {"rate": RATES[:2]}, {"rate": np.inf}])
def test_at_is_a_dict_of_single_values(grid, at):
    with pytest.raises(nl.NetlingError, match=r"must be a dict|Choose from 0\.01"):
        plots.sweep_map(grid, at=at)


def test_a_map_without_numbers_has_no_scale(readable):
    runs = nl.sweep([2, 2, 1], X, y, seeds=1, rates=[0.1, 0.2], weight_decay=[0, 0.1], epochs=5)
    figure = plots.sweep_map(runs, show="epochs")
    assert "not solved" in readable(figure)
    assert figure.axes[0].collections[0].colorbar is None
