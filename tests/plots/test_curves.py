import numpy as np
import pytest

import netling as nl
from netling import plots


def test_the_error_curve_is_the_runs(xor_run, readable):
    figure = plots.errors(xor_run)
    np.testing.assert_array_equal(figure.axes[0].lines[0].get_ydata(), xor_run.losses)
    readable(figure)
    assert {"$a$", "_b"} <= set(readable(plots.errors({"$a$": xor_run, "_b": xor_run}, log=True)))


def test_validation_is_compared_per_row(readable):
    net, held = nl.Network([2, 4, 1], seed=0), nl.datasets.moons(20, seed=1)
    run = net.train(*nl.datasets.moons(200), nl.Adam(0.05), epochs=30, validation=held)
    figure = plots.errors(run)
    training, validation = figure.axes[0].lines
    np.testing.assert_allclose(training.get_ydata(), run.losses / 200)
    assert validation.get_xydata()[-1] == pytest.approx((30, net.error(*held) / 20), rel=1e-4)
    assert {"training", "validation"} <= set(readable(figure))


def test_each_label_points_at_its_own_cases_line(xor_run, readable):
    X, y = nl.datasets.xor()
    figure = plots.outputs(xor_run, X, y)
    ax = figure.axes[0]
    ends = {text.get_text(): text.xy[1] for text in ax.texts}
    expected = dict(zip(["00 → 0", "01 → 1", "10 → 1", "11 → 0"], xor_run.network.predict(X)[:, 0], strict=True))
    assert ends == pytest.approx(expected)
    epoch, output = ax.lines[2].get_xydata()[150]
    assert output == pytest.approx(xor_run.network_at(int(epoch)).predict([1, 0])[0, 0])
    readable(figure)


@pytest.mark.parametrize(("task", "labels"), [(nl.datasets.symmetry(), 8), (nl.datasets.parity(6), 16)])
def test_labels_of_coinciding_outputs_are_pushed_apart(task, labels, readable):
    run = nl.Network([6, 2, 1], seed=0).train(*task, nl.GradientDescent(0.1), epochs=20, snapshots=5)
    assert sum("→" in text for text in readable(plots.outputs(run, *task))) == labels


def test_the_share_solved_counts_the_sweeps_nets(readable):
    rules = [nl.Adam(0.1), nl.GradientDescent(1e-4)]
    runs = nl.sweep([2, 2, 1], *nl.datasets.xor(), seeds=40, optimizer=rules, epochs=300, margin=0.4)
    figure = plots.share_solved(runs)
    for setting, line in enumerate(figure.axes[0].lines):
        own = runs.setting == setting
        for epoch, share in line.get_xydata():
            assert share == pytest.approx(np.mean(runs.solved[own] & (runs.epochs[own] <= epoch)))
    assert runs.solved.any()
    assert {setting.label for setting in runs.settings} <= set(readable(figure))


def test_a_sweeps_name_is_written_in_full_and_on_one_line(readable):
    runs = nl.sweep([2, 2, 1], *nl.datasets.xor(), seeds=4, epochs=5, margin=0.4)
    figure = plots.share_solved({"unit gradient, step 0.1, balanced": runs, "two\nlines": runs})
    assert {"unit gradient, step 0.1, balanced", "two lines"} <= set(readable(figure))


def test_refusals():
    X, y = nl.datasets.xor()
    run = nl.Network([2, 1], seed=0).train(X, y, nl.Adam(), epochs=2)
    with pytest.raises(nl.NetlingError, match="snapshots="):
        plots.outputs(run, X)
    with pytest.raises(nl.NetlingError, match="one run, a list"):
        plots.errors([])


def test_a_hand_made_list_does_for_a_run(xor_run, readable):
    def drawn(runs):
        return [line.get_ydata().tolist() for line in plots.errors(runs).axes[0].lines]

    assert drawn([3, 2, 1.5]) == drawn(np.array([3, 2, 1.5])) == drawn(iter([3, 2, 1.5])) == [[3, 2, 1.5]]
    assert drawn([[3, 2], [1]]) == drawn({"a": (3, 2), "b": [np.float32(1)]}) == [[3, 2], [1]]
    assert drawn([xor_run, [1, 2]]) == [xor_run.losses.tolist(), [1, 2]]
    assert "$share$" in readable(plots.errors([1, 10, np.inf, np.nan], log=True, label="$share$"))
    for wrong in (["a"], [[[1]]], {"a": []}, {"a": None}, 3):
        with pytest.raises(nl.NetlingError, match="list of errors"):
            plots.errors(wrong)


def test_validation_is_drawn_only_where_it_was_measured():
    validation = np.interp(np.arange(1, 13), [4, 8, 12], [0.9, 0.5, 0.4])
    training, drawn, _ = plots.curves.learning_curves([(np.linspace(1, 0.3, 12), validation)], 12, "").axes[0].lines
    assert training.get_xdata()[0] == 1
    assert drawn.get_xydata().tolist() == [[4, 0.9], [8, 0.5], [12, 0.4]]
