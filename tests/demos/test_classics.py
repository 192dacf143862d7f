import numpy as np
import pytest

import netling as nl
from netling import demos
from netling.demos import Options, colors, symmetry
from netling.demos.transcript import plateau

X, y = nl.datasets.symmetry()


def test_the_papers_weights_get_every_case():
    net = symmetry.paper_network()
    assert np.sum(np.abs(net.predict(X) - y) < 0.5) == 64
    assert net.error(X, y) == pytest.approx(0.346, abs=0.0005)
    assert symmetry.magnitudes(net) == pytest.approx([1, 7.15 / 3.6, 14.2 / 3.6])


def test_symmetry_is_the_classic_run():
    transcript = demos.run("symmetry")
    facts = transcript.facts
    net = nl.Network([6, 2, 1], init=nl.Normal(0.3), seed=facts["seed"])
    run = net.train(X, y, nl.GradientDescent(1.0), epochs=5000)
    np.testing.assert_array_equal(transcript.trial.net.parameters, net.parameters)
    assert (facts["correct"], facts["cases"], facts["epochs"]) == (64, 64, 5000)
    assert facts["mirror_mismatch"] < 0.05
    assert all(f"{weight:.1f}" in transcript.text for weight in net.parameters)
    assert run.losses[slice(*facts["plateau"])] == pytest.approx(3.75, abs=0.4)
    for control in (facts["no_hidden_layer"], facts["linear_hidden_units"]):
        assert (control["correct"], control["error"]) == (56, pytest.approx(3.5, abs=0.01))  # always 1/8
    assert facts["linear_hidden_units"]["collapse_gap"] < 1e-5


def test_most_seeds_find_one_to_two_to_four():
    ratios = [symmetry.magnitudes(symmetry.CLASSIC.trial((X, y), seed).net) for seed in range(21)]
    assert np.median(ratios, axis=0) == pytest.approx([1, 2, 4], rel=0.05)


def test_the_plateau_is_told_at_the_level_where_it_lies():
    transcript = demos.run("symmetry", Options(bits=2))
    assert np.median(transcript.trial.run.losses[slice(*transcript.facts["plateau"])]) == pytest.approx(0.5, abs=0.02)
    assert "lingers near 0.5, the cost of always answering 0.5." in " ".join(transcript.text.split())


@pytest.mark.parametrize(("units", "cut_short"), [(12, False), (13, True)])
def test_a_table_of_weights_that_is_cut_short_says_so(units, cut_short):
    assert ("The table ends" in demos.run("symmetry", Options(hidden=(units,), epochs=5)).text) == cut_short


def test_one_epoch_is_singular():
    text = " ".join(demos.run("xor", Options(epochs=1)).text.split())
    assert "After 1 epoch " in text
    assert "1 epochs" not in text


def test_xor_takes_any_net_that_its_rule_takes():
    sizes = demos.run("xor", Options(rule="lm", hidden=(20, 20), epochs=1)).facts["by_size"]
    assert [size["net"] for size in sizes] == ["2-2-1", "2-20-20-1"]


def test_failing_cases_are_listed():
    transcript = demos.run("symmetry", Options(hidden=(), rate=0.1, epochs=300))
    assert transcript.facts["failures"] == np.flatnonzero(y).tolist()
    assert "Not solved" in transcript.text
    assert "1 0 1 1 0 1" in transcript.text
    assert "ratio" not in transcript.facts


def test_the_comparison_reports_what_the_sweeps_found(monkeypatch):
    monkeypatch.setattr(symmetry, "SEEDS", 48)
    transcript = demos.run("symmetry", Options(compare=True, epochs=1500))
    rule, start = nl.UnitGradient(0.1), nl.Normal(0.3)
    runs = nl.sweep([6, 2, 1], X, y, seeds=48, optimizer=rule, init=start, epochs=1500, margin=0.5)
    assert transcript.facts["comparison"][symmetry.UNIT]["solved"] == runs.solved.sum()
    assert f"the unit gradient solves fewer ({runs.solved.mean():.1%}" in " ".join(transcript.text.split())
    assert "-compare.png" in dict(transcript.pictures())


def test_xor_moves_on_from_a_stuck_seed_and_finds_both_bands():
    transcript = demos.run("xor")
    facts = transcript.facts
    assert facts["stuck_seeds"] == [0]
    assert "Seed 0 got stuck" in transcript.text
    assert facts["outputs"] == pytest.approx([0, 1, 1, 0], abs=0.05)
    assert {"00 to 11", "01 to 10"} <= facts["bands"].keys()
    small, large = facts["by_size"]
    assert small["median_plateau_epochs"] > large["median_plateau_epochs"]
    assert facts["no_hidden_layer"]["outputs"] == pytest.approx([0.5] * 4, abs=0.01)


def test_xor_with_one_hidden_unit():
    transcript = demos.run("xor", Options(epochs=1))
    facts = transcript.facts["one_hidden_unit"]
    *to_hidden, bias, first, second, from_hidden, offset = facts["parameters"]
    bits = nl.datasets.xor()[0]
    hidden = 1 / (1 + np.exp(-(bits @ to_hidden + bias)))
    outputs = 1 / (1 + np.exp(-(bits @ [first, second] + from_hidden * hidden + offset)))
    assert outputs == pytest.approx([0, 1, 1, 0], abs=0.05)
    assert facts["hidden"] + facts["outputs"] == pytest.approx([*hidden, *outputs], abs=1e-5)
    assert f"1 1 {facts['hidden'][3]:.3f} {facts['outputs'][3]:.3f}" in " ".join(transcript.text.split())


def test_the_plateau_is_the_longest_stay():
    assert plateau(np.array([9] + [4] * 25 + [9] + [4] * 30 + [0]), 3, 5) == (27, 56)
    assert plateau(np.array([9, 4, 0]), 3, 5) is None


def test_a_plane_separates_the_colors():
    transcript = demos.run("colors")
    shades, yellow = nl.datasets.colors()
    *normal, bias = transcript.facts["plane"]
    np.testing.assert_array_equal(shades @ normal + bias > 0, yellow[:, 0])
    corners = colors.cut(transcript.trial.net)
    assert len(corners) >= 3
    np.testing.assert_allclose(transcript.trial.net.predict(corners), 0.5, atol=1e-5)


def test_the_spirals_are_followed_between_the_cases():
    facts = demos.run("spirals").facts
    assert facts["correct"] == 194
    assert facts["between"]["correct"] > 0.9 * facts["between"]["cases"]


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        (Options(rate=2), "gradient descent at rate 2"),
        (Options(rule="momentum", rate=0.5), "gradient descent at rate 0.5 with momentum 0.9"),
        (Options(rule="unit"), "the unit gradient with step 0.1"),
        (Options(rule="adam", hidden=(3, 3)), "Adam at rate 0.03"),
        (Options(rule="rprop"), "Rprop"),
        (Options(rule="lm"), "Levenberg–Marquardt"),
        (Options(rule="auto"), "nl.solve"),
    ],
)
def test_options_change_the_rule_and_the_sizes(options, rule):
    transcript = demos.run("xor", options)
    assert rule in " ".join(transcript.text.split())
    assert transcript.facts["sizes"] == [2, *(options.hidden or [2]), 1]
    assert transcript.facts["correct"] == 4
