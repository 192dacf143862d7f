"""The status line tells the truth about what is on screen."""

import numpy as np
import pytest

NOISY_MOONS = {"data": "moons", "noise": 0.3, "layers": "16,16"}


def test_a_net_that_has_learned_the_noise_is_not_called_solved(drive):
    run = drive(**NOISY_MOONS).train(5000)
    assert run.frame["training"]["score"] == 1
    assert run.frame["test"]["loss"] > 2 * run.frame["curves"]["test"].min()
    assert (run.frame["remark"]["mood"], run.heading) == ("warning", "Overfitting")
    assert "Try weight decay" in run.remark


def test_the_advice_knows_the_weight_decay_in_use(drive):
    run = drive(**NOISY_MOONS, decay=0.1).train(2000)
    assert run.heading == "Overfitting"
    assert "Try more weight decay" in run.remark


@pytest.mark.parametrize("decay", [1, 3])
def test_a_net_that_weight_decay_has_cured_is_never_called_stuck(drive, decay):
    run = drive(**NOISY_MOONS, decay=decay)
    headings = {run.train(50).heading for _ in range(30)}
    assert headings <= {"Under way", "Settled"}
    assert "Settled" in headings or decay == 1
    assert "units" not in run.remark


def test_a_curve_through_the_noise_is_overfitting(drive):
    run = drive(address="data=curve&noise=0.5&layers=32,32&test=0.5&epoch=6500")
    assert run.frame["training"]["score"] > run.frame["test"]["score"] + 0.3
    assert run.heading == "Overfitting"


def test_a_fit_that_is_closer_than_the_noise_is_overfitting_even_without_test_rows(drive):
    run = drive(address="data=curve&noise=0.5&layers=32,32&test=0&epoch=20000")
    assert run.frame["training"]["loss"] < 0.25 * 0.5**2
    assert "fitting the noise" in run.remark


@pytest.mark.parametrize("change", [{"points": "0,0,1"}, {"loss": "squared"}, {"test": 0.15}, {"rate": 0.01}])
def test_overfitting_is_still_seen_after_a_change_and_not_before_it_began(drive, change):
    run = drive(**NOISY_MOONS).train(5000).change(**change)
    assert run.heading == "Overfitting"
    assert run.do("seek", position=40).heading == "Looking back at epoch 40"


def test_status_error_accuracy_and_picture_describe_the_same_points(drive):
    run = drive().train(1000).change(points="0.05,0.85,0")
    added_at = run.frame["epoch"]
    run.train(3)
    for epoch in range(added_at + 3, added_at - 3, -1):
        frame, drawn = run.do("seek", position=epoch).frame, run.scene["points"]["level"]
        right = frame["answers"]["class"] == drawn
        chances = np.where(right, frame["answers"]["value"], 1 - frame["answers"]["value"])
        assert len(drawn) == (5 if epoch >= added_at else 4)
        assert frame["training"] == pytest.approx({"score": right.mean(), "loss": -np.log(chances).mean()}, rel=1e-4)
        assert "Every training point is right" not in run.remark or chances.min() > 0.8


@pytest.mark.parametrize("epochs", [1, 30, 400])
def test_weights_that_were_thrown_far_have_diverged(drive, epochs):
    run = drive(data="curve", rate=1000).train(epochs)
    assert np.abs(run.weights).max() > 900
    assert run.heading == "Diverged"
    assert run.do("replay", settings={"rate": "auto"}).train(600).heading.startswith("Solved")


def test_a_first_step_that_overshoots_is_under_way(drive):
    run = drive(data="curve", noise=0.3, layers="32,32").do("step")
    assert run.frame["training"]["loss"] > 2 * run.frame["curves"]["training"][0]
    assert run.heading == "Under way"


def test_an_error_that_the_user_has_raised_is_not_blamed_on_the_rate(drive):
    run = drive(data="curve", rate=0.01).train(400).do("set", parameter=20, value=900).train(20)
    assert run.frame["training"]["loss"] > 1000 * run.frame["curves"]["training"][0]
    assert run.heading == "Under way"
