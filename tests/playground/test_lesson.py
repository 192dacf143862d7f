import re

import numpy as np
import pytest

import netling as nl
from netling.core.optimizers import RULE_NAMES
from netling.playground import limits
from netling.playground.data.tasks import TASKS
from netling.playground.lesson import next_mark
from netling.playground.page.wire import encode


@pytest.mark.parametrize("task", TASKS)
def test_each_task_is_solved_as_it_starts(drive, task):
    """Within 20 s at its own speed, for the first seed and for most others."""
    epochs = 20 * int(drive(data=task).scene["settings"]["speed"])
    run, *others = (drive(data=task, seed=seed).train(epochs) for seed in range(8))
    assert run.heading.startswith("Solved")
    assert sum(other.heading.startswith("Solved") for other in others) >= 5
    assert run.frame["training"]["score"] > (0.97 if task == "curve" else 0.9999)
    assert run.frame["test"] is None or run.frame["test"]["score"] > 0.85


@pytest.mark.parametrize("optimizer", RULE_NAMES)
def test_every_optimizer_learns_without_a_rate(drive, optimizer):
    assert drive(data="blobs", optimizer=optimizer).train(500).frame["training"]["score"] > 0.97


def test_the_speed_changes_neither_the_stop_nor_the_weights(drive):
    slow, fast = (drive(data="moons", batch=64).train(20_000, at_a_time) for at_a_time in (7, 10**6))
    assert slow.frame["epoch"] == fast.frame["epoch"] > 128
    assert np.array_equal(slow.frame["parameters"], fast.frame["parameters"])
    assert np.array_equal(slow.frame["curves"]["test"], fast.frame["curves"]["test"])


def test_play_goes_on_after_solved(drive):
    run = drive().train(1000)
    solved_at = run.frame["epoch"]
    assert run.train(500).frame["epoch"] == solved_at + 500
    assert run.heading == f"Solved at epoch {solved_at}"


def test_going_back_shows_that_epoch_and_training_on_gives_the_same_run(drive):
    run, short = drive(data="moons", batch=16).train(40), drive(data="moons", batch=16).train(10)
    end = run.frame["parameters"]
    run.do("seek", position=10)
    assert np.array_equal(run.frame["surface"]["level"], short.frame["surface"]["level"])
    assert len(run.frame["curves"]["epoch"]) == 41
    assert np.array_equal(run.train(30).frame["parameters"], end)


def test_replay_keeps_weights_that_were_set_at_the_start(drive):
    run = drive().do("set", parameter=3, value=2.5)
    start, end = run.frame["parameters"], run.train(20).frame["parameters"]
    assert start[3] == 2.5
    assert np.array_equal(run.do("replay").frame["parameters"], start)
    assert np.array_equal(run.train(20).frame["parameters"], end)


def test_which_changes_keep_the_run(drive):
    run = drive(data="moons").train(5)
    for kept in ({"rate": 0.1}, {"optimizer": "momentum"}, {"speed": 3}, {"points": "0,0,1"}, {"across": 1}):
        assert run.change(**kept).frame["epoch"] == 5
    for anew in ({"layers": "3,2"}, {"noise": 0.2}, {"features": "sines"}, {"skip": "yes"}, {"seed": 1}):
        assert run.train(2).change(**anew).frame["epoch"] == 0


def test_a_long_run_keeps_few_moments():
    epoch, marks = 0, 0
    while epoch < limits.EPOCHS:
        epoch, marks = next_mark(epoch), marks + 1
    assert marks < 1000


@pytest.mark.parametrize("rate", [3, 1000, 1e29])
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_divergence_is_explained_and_leaves_finite_numbers(drive, rate, activation):
    run = (
        drive(data="curve", layers=4, optimizer="descent", rate=rate, activation=activation)
        .train(500)
        .do("select", row=0)
    )
    assert run.heading == "Diverged"
    assert f"rate of {rate:g}" in run.frame["remark"]["text"]
    assert np.isfinite(run.frame["surface"]["level"]).all()
    assert "nan" not in run.frame["pass"]["text"]
    encode(run.reply)  # refuses NaN and infinity
    assert run.change(rate="auto").do("replay").train(200).frame["training"]["score"] > 0.5


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"layers": ""}, "linear in its inputs"),
        ({"layers": 1}, "stopped falling"),
        ({"data": "moons", "optimizer": "descent", "rate": 1000}, "saturated"),
        ({"data": "moons", "noise": 0.5, "layers": "16,16", "test": 0.5, "rate": 0.003}, "test error was lowest"),
    ],
)
def test_a_run_in_trouble_says_why(drive, settings, words):
    text = drive(**settings).train(1500 if "layers" in settings else 20).frame["remark"]["text"]
    assert words in text
    assert "nl." not in text


def test_the_pictures_are_the_nets_own_values(drive):
    run = drive(data="moons", layers=3).train(30)
    net = nl.Network([2, 3, 1], "tanh")
    net.parameters = run.frame["parameters"]

    def grid(cells):
        steps = [np.linspace(axis["low"], axis["high"], 2 * cells + 1)[1::2] for axis in run.scene["axes"]]
        return np.column_stack([values.ravel() for values in np.meshgrid(*steps)])

    assert np.allclose(run.frame["surface"]["level"], net.predict(grid(run.frame["surface"]["cells"][0])), atol=1e-5)
    hidden = net.activations(grid(run.scene["tileCells"][0]))[1].T
    assert np.allclose((run.frame["tiles"][2:5] - 127.5) / 127.5, hidden, atol=0.01)


def test_the_symmetric_patterns_lie_on_the_diagonal(drive):
    points = drive(data="symmetry").scene["points"]
    assert np.array_equal(points["x"] == points["y"], points["level"] == 1)
    assert len({*zip(points["x"], points["y"], strict=True)}) == 64


def test_axes_never_share_an_input_and_the_others_are_stated(drive):
    run = drive(data="symmetry", across=0, up="left")
    assert run.scene["keys"] == ("0", "right")
    row = int(np.flatnonzero(run.data.rows.sum(axis=1) == 0)[0])
    assert run.do("select", row=row).scene["held"] == ["x2 = 0", "x3 = 0"]


def test_sigmoid_is_logistic(drive):
    assert drive(activation="sigmoid", layers="3").scene["activations"][0] == "logistic"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"layers": "33"}, "up to 6 hidden layers of 1 to 32"),
        ({"layers": "1,1,1,1,1,1,1"}, "up to 6 hidden layers"),
        ({"layers": "two"}, "whole number"),
        ({"rate": "nan"}, "The rate must be"),
        ({"rate": "-1"}, "The rate must be"),
        ({"noise": "1e999"}, "noise must be"),
        ({"test": "1"}, "from 0 to 0.9"),
        ({"activation": "tan"}, "Did you mean 'tanh'"),
        ({"features": "cubes"}, "squares, products, sines"),
        ({"data": "../data.csv"}, "no data set"),
        ({"data": "file"}, "Drop it on the page"),
        ({"speed": "7"}, "speed must be"),
        ({"activation": "z +"}, "not a formula"),
        ({"points": "0,0"}, "needs one or two numeric inputs"),
        ({"points": "0,0,7"}, "unknown class"),
        ({"points": "nan,0,1"}, "far outside"),
        ({"points": "1e300,0,1"}, "far outside"),
        ({"points": "0,0,1;" * 201}, "Up to 200 points"),
        ({"optimizer": "lm", "layers": "32,32,32,32"}, "too slow to watch"),
    ],
)
def test_refused_settings_leave_the_run_alone(drive, settings, words):
    run = drive().train(3)
    with pytest.raises(nl.NetlingError, match=words):
        run.change(**settings)
    assert run.train(1).frame["epoch"] == 4


@pytest.mark.parametrize(
    "command",
    [
        {"do": "set", "parameter": 17, "value": 1},
        {"do": "set", "parameter": 0, "value": float("nan")},
        {"do": "set", "parameter": 0, "value": "1"},
        {"do": "select", "row": 4},
        {"do": "seek", "position": -1},
        {"do": "advance"},
        {"do": "open"},
        {"do": "replay", "settings": {"layers": "3"}},
        {"do": "change", "settings": {"colour": "red"}},
        {"do": "set", "parameter": 0, "value": 1500},
        {"do": "change", "settings": {"layers": [4]}},
        {"do": ["play"]},
    ],
)
def test_malformed_commands_are_refused(drive, command):
    with pytest.raises(nl.NetlingError):
        drive().page.obey(command)


def test_a_run_ends_at_the_limit_of_epochs(drive, monkeypatch):
    run = drive(layers="")
    monkeypatch.setattr(limits, "EPOCHS", 50)
    assert run.train(70, at_a_time=20).frame["epoch"] == 50
    assert run.do("advance", epochs=5).reply["stopped"]
    assert (run.frame["epoch"], run.heading) == (50, "Not solved")


def test_another_task_brings_its_own_settings(drive):
    run = drive(speed=3).change(layers="", features="products").change(data="spirals")
    assert (run.scene["sizes"], run.scene["settings"]["speed"]) == ((2, 16, 16, 1), "3")
    assert run.do("undo").scene["sizes"] == (3, 1)


def test_a_skip_link_lets_one_hidden_unit_solve_xor(drive):
    run = drive(layers=1, skip="yes").train(2000)
    assert run.heading.startswith("Solved")
    assert len(run.weights) == 7


@pytest.mark.parametrize(
    "settings",
    [
        {"data": "moons"},
        {"data": "moons", "optimizer": "descent", "rate": 0.5},
        {"data": "blobs", "optimizer": "momentum", "batch": 16, "decay": 0.1, "skip": "yes", "layers": "2,2"},
        {"data": "curve", "optimizer": "lm"},
    ],
)
def test_the_last_sentence_of_the_pass_predicts_the_step(drive, settings):
    def named_weights():
        units, values = run.scene["units"], iter(run.weights)
        for layer in range(1, len(units)):
            sources = [name for names in units[0 if run.scene["skip"] else layer - 1 : layer] for name in names]
            yield from ((f"w({source}→{unit})", next(values)) for source in sources for unit in units[layer])
            yield from ((f"b({unit})", next(values)) for unit in units[layer])

    def number(text):
        return float(text.replace("−", "-"))

    run = drive(**settings).train(3).do("select", row=7)
    step, before = run.frame["pass"]["step"], dict(named_weights())
    assert "rate ×" not in run.frame["pass"]["text"]
    run.do("step")
    after = dict(named_weights())
    name, old, new = re.search(r"Step will take (\S+) from (\S+) to (\S+)\.$", step["text"]).groups()
    assert (number(old), number(new)) == pytest.approx((before[name], after[name]), rel=1e-3)
    for name, _, mean, old, new in step["rows"]:
        assert (number(old), number(new)) == pytest.approx((before[name], after[name]), rel=1e-3)
        if "rate" in settings:
            assert after[name] - before[name] == pytest.approx(-0.5 * number(mean), rel=1e-3, abs=1e-6)
