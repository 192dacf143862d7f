import numpy as np
import pytest

import netling as nl
from netling import plots


def test_each_arrow_is_an_inputs_weights_and_all_have_one_scale(readable, odd_names):
    nets = {f"${seed}$": nl.Network([8, 2, 8], init=nl.Normal(1 + seed), seed=seed) for seed in range(5)}
    figure = plots.arrows(nets, inputs=odd_names)
    for panel, net in zip(figure.axes[1:], nets.values(), strict=True):
        arrows = panel.collections[0]
        np.testing.assert_array_equal(np.column_stack([arrows.U, arrows.V]), net.weights[0])
        assert panel.get_xlim() == figure.axes[1].get_ylim()
        assert panel.get_xlim()[1] > np.abs(net.weights[0]).max()
    assert {*nets, *odd_names} <= set(readable(figure))


@pytest.mark.parametrize("nets", [nl.Network([5, 3, 5]), {}, {1: nl.Network([5, 2]), 2: nl.Network([4, 2])}])
def test_other_nets_are_refused(nets):
    with pytest.raises(nl.NetlingError, match=r"two units|no net"):
        plots.arrows(nets)
