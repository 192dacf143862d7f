"""What the pictures take from a model, and what they refuse."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import netling as nl
from netling import plots
from netling.core.model import Slot
from netling.plots import canvas
from netling.tables.features.blocks import OneHot, Plain
from netling.tables.members import Ensemble, Member
from netling.tables.model import TableModel

# In a picture, both lose the part that tells them apart.
ALIKE = tuple(f"temperature at the {side} of the second boiler room" for side in ("inlet", "outlet"))


def texts(figure):
    root = ElementTree.fromstring(canvas.render(figure, "svg"))
    return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture
def model():
    """It answers the second number, plus 10 for the second category."""
    slots = (
        *(Slot(name, high=1) for name in ALIKE),
        Slot("sensor", "category", high=1, categories=ALIKE),
        Slot("day", "date", high=9, origin="2024-02-01"),
    )
    net = nl.Network([3, 1], output="linear", seed=0)
    net.parameters = [0, 1, 10, 0]
    ensemble = Ensemble((Plain([0, 1]), OneHot([2], [1])), (Member(net.state, 1),))
    return TableModel(slots, (ensemble,), ("y",), (), np.zeros(1), np.ones(1), np.zeros(1))


def test_long_names_are_matched_in_full(model):
    x, y = plots.curve(model, along=ALIKE[1], at={"sensor": ALIKE[1]}).axes[0].lines[0].get_data()
    np.testing.assert_allclose(y, x + 10, atol=1e-5)


@pytest.mark.parametrize("with_cases", [False, True])
def test_inputs_are_held_at_what_is_commonest_even_if_that_is_a_gap(with_cases):
    random = np.random.default_rng(0)
    area, (flooded, heated, has_pool) = random.random(200), random.random((3, 200)) < [[0.15], [0.85], [0.2]]
    damage, pool = np.where(flooded, "flooded", None), np.where(has_pool, random.random(200), np.nan)
    X = pd.DataFrame({"area": area, "damage": damage, "heated": heated, "pool": pool})
    model = nl.Regressor(epochs=5, random_state=0).fit(X, area - 5 * flooded + 3 * heated + 2 * has_pool)
    figure = plots.curve(model, X if with_cases else None, along="area")
    x, y = figure.axes[0].lines[0].get_data()
    assert "Held at damage = missing, heated = true, pool = missing" in texts(figure)
    np.testing.assert_allclose(y, x + 3, atol=0.1)


def test_a_name_that_fits_two_inputs_is_refused():
    with pytest.raises(nl.NetlingError, match="2 names read"):
        plots.curve(nl.Network([2, 1], seed=0), inputs=[ALIKE[1]] * 2, along=ALIKE[1])
    assert "outlet" in plots.curve(nl.Network([2, 1], seed=0), inputs=ALIKE, along=ALIKE[1]).axes[0].get_xlabel()


@pytest.mark.parametrize("day", ["", "NaT", "soon"])
def test_a_held_date_must_be_one(model, day):
    with pytest.raises(nl.NetlingError, match="day must be a date"):
        plots.curve(model, at={"day": day})


def test_the_weights_of_a_table_model_are_those_of_its_first_net(model):
    assert "10.0" in texts(plots.graph(model))
    assert 'label="10.0"' in plots.dot(model)


def test_a_sweeps_name_stays_text():
    runs = nl.sweep([2, 1], *nl.datasets.xor(), seeds=2, epochs=2, margin=0.1)
    assert "a b" in texts(plots.share_solved({"a\x01b": runs}))


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (plots.hidden_surfaces, "needs a plain Network"),
        (lambda model: plots.confusion(model, [[0, 0, 0, 0]], [0]), "needs a plain Network"),
        (lambda _: plots.weights("net.netling"), "found str"),
        (lambda model: plots.share_solved([model]), "no sweep"),
        (lambda model: plots.save(model, "never.png"), "Cannot save a TableModel"),
    ],
)
def test_the_wrong_kind_of_thing_is_refused(model, draw, message):
    with pytest.raises(nl.NetlingError, match=message):
        draw(model)
