"""The address, Undo, Replay and the Python lines all tell of the same run."""

import random

import numpy as np
import pytest

import netling as nl
from netling.playground import limits, prepare


def python_lines(run):
    lines = bytes(run.page.obey({"do": "download", "kind": "python"})["content"]).decode()
    return lines[: lines.index("\nprint(")]


def weights_from_python(run):
    exec(python_lines(run), names := {})
    return names["net"].parameters.tolist()


CHOICES = {
    "optimizer": ["adam", "descent", "momentum", "unit", "rprop", "lm"],
    "rate": ["auto", 0.01, 0.3, 1000],
    "batch": ["all", 16, 64],
    "decay": [0, 0.01, 0.3],
    "loss": ["squared", "cross_entropy"],
    "test": [0, 0.2, 0.55],
    "speed": [3, "full"],
    "up": [1, "target"],
}
RESTARTS = {
    "layers": ["", 3, "2,2"],
    "skip": ["yes", "no"],
    "activation": ["relu", "z * tanh(z)"],
    "features": ["", "squares"],
    "seed": [1, 2],
    "noise": [0.1, 0.2],
    "data": ["moons", "curve", "blobs", "xor"],
}


def meddle(run, chance):
    """One thing that a user might do."""
    action = chance.choice(
        ["train"] * 4 + ["choose"] * 3 + ["restart", "add", "remove", "set", "seek", "step", "history"]
    )
    points = [point for point in run.scene["settings"]["points"].split(";") if point]
    if action == "train":
        run.train(chance.choice([1, 5, 40, 150]), at_a_time=chance.choice([7, 1000]))
    elif action in ("choose", "restart"):
        name, values = chance.choice(list((CHOICES if action == "choose" else RESTARTS).items()))
        run.change(**{name: chance.choice(values)})
    elif action == "add" and run.scene["takesPoints"]:
        point = [*(round(chance.random(), 3) for _ in run.data.slots), chance.randrange(2)]
        run.change(points=";".join([*points, ",".join(map(str, point))]))
    elif action == "remove":
        run.change(points=";".join(point for point in points if chance.random() < 0.6))
    elif action == "set":
        run.do("set", parameter=chance.randrange(len(run.weights)), value=round(chance.uniform(-3, 3), 2))
    elif action == "seek":
        run.do("seek", position=chance.randrange(len(run.frame["curves"]["epoch"])))
    else:
        run.do("step" if action == "step" else chance.choice(["undo", "undo", "redo", "replay"]))


@pytest.mark.parametrize("seed", range(12))
def test_after_any_changes_the_address_and_the_python_lines_give_the_weights_on_screen(
    drive, flowers, tmp_path, monkeypatch, seed
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flowers.csv").write_bytes(flowers)
    chance = random.Random(seed)
    run = drive(flowers, without="2" if seed % 2 else "") if seed % 3 == 0 else drive(data=RESTARTS["data"][seed % 4])
    for turn in range(1, 41):
        before = run.frame["address"], run.weights
        try:
            meddle(run, chance)
        except nl.NetlingError:
            assert (run.do("work").frame["address"], run.weights) == before
        if turn % 8 == 0:
            again = run.reopened()
            assert not again.notes
            assert again.weights == run.weights == weights_from_python(run)
            assert (again.frame["address"], again.frame["test"]) == (run.frame["address"], run.frame["test"])


def test_an_address_gives_the_same_run_with_its_points_and_hand_set_weights(drive):
    run = drive(address="data=moons&layers=8,8")
    for points in ("0.1,0.6,1", "0.1,0.6,1;-0.5,-0.4,0", "0.1,0.6,1;-0.5,-0.4,0;1,1,1"):
        run.change(points=points)
    start = run.do("set", parameter=2, value=-1.5).reopened()
    assert start.weights[2] == -1.5
    run.train(3000)
    for other in (start.train(3000), run.reopened()):
        assert (other.frame["rate"], other.heading, other.weights) == (run.frame["rate"], run.heading, run.weights)


def test_an_address_spells_each_change_at_its_epoch(drive):
    run = drive(data="moons", points="0,0,1").train(5).change(decay=0.3, points="0,0,1;1,1,0").train(4)
    run.do("set", parameter=3, value=2.5).change(rate=0.1).change(rate="auto").train(1)
    assert run.frame["address"] == "data=moons&points=0,0,1&points@5=1;1,1,0&decay@5=0.3&w3@9=2.5&epoch=10"


@pytest.mark.parametrize(
    "change",
    [{"points": "0,0,1"}, {"points": ""}, {"optimizer": "lm"}, {"loss": "squared"}, {"test": 0.5}, {"data": "moons"}],
)
def test_what_can_go_on_does(drive, change):
    run = drive(data="moons", points="0,0,1;1,1,0").train(20).do("set", parameter=1, value=2)
    weights, error = run.weights, run.frame["training"]
    run.change(**change)
    assert (run.frame["epoch"], run.weights) == (20, weights)
    assert (run.frame["training"] == error) == ("data" in change)
    assert run.train(3).weights == weights_from_python(run)


def test_rows_that_were_trained_on_before_they_became_test_rows_are_counted(drive):
    assert drive(data="moons").change(test=0.5).scene["rows"]["seen"] == 0
    assert drive(data="moons").train(1).change(test=0.5).scene["rows"]["seen"] == 60


@pytest.mark.parametrize(
    "change",
    [
        {"data": "spirals"},
        {"layers": 2},
        {"seed": 1},
        {"noise": 0.3},
        {"points": ""},
        {"loss": "squared"},
        {"across": 1},
    ],
)
def test_every_change_can_be_undone_and_redone(drive, change):
    def screen():
        return run.frame["address"], run.weights, run.frame["curves"]["training"].tolist(), run.scene["keys"]

    run = drive(data="moons").train(1).do("set", parameter=1, value=2).change(points="0,0,1").train(200)
    before = screen()
    run.change(**change)
    after = screen()
    assert after != before
    run.do("undo")
    assert screen() == before
    run.do("redo")
    assert screen() == after


def test_undoing_an_earlier_change_keeps_the_epochs_since(drive):
    run = drive(data="moons").train(10).change(points="0,0,1").train(10).change(points="0,0,1;1,1,1").train(30)
    expected = drive(data="moons").train(10).change(points="0,0,1").train(40)
    assert (run.do("undo").frame["epoch"], run.weights) == (50, expected.weights)
    assert run.do("undo").weights == drive(data="moons").train(50).weights
    assert not run.frame["canUndo"]


def test_one_gesture_is_one_change_and_the_speed_is_none(drive):
    run = drive(data="moons")
    start = run.weights
    for value in (1, 15, 150):
        run.do("set", parameter=0, value=value, gesture=1)
    run.change(speed=3)
    assert (run.do("undo").weights, run.frame["canUndo"], run.scene["settings"]["speed"]) == (start, False, "3")
    run.do("set", parameter=0, value=150, gesture=2).do("set", parameter=0, value=None, gesture=2)
    assert (run.weights, run.frame["canUndo"]) == (start, False)


def test_replay_repeats_the_changes_on_the_way(drive):
    run = drive().train(1).do("set", parameter=3, value=2.5).train(1000).change(points="0.05,0.6,0").train(5000)
    end = run.frame["epoch"], run.weights
    assert run.do("replay").frame["epoch"] == 0
    assert run.train(1).weights[3] == 2.5
    assert (run.train(5000).frame["epoch"], run.weights) == end


def test_replay_starts_with_a_setting_that_has_not_been_trained_with(drive):
    run = drive(data="moons").train(5).change(decay=0.1).train(5).change(decay=1, batch=32)
    address = run.frame["address"]
    assert run.do("replay").train(10).weights == drive(data="moons", decay=1, batch=32).train(10).weights
    assert run.do("undo").frame["address"] == address


def test_a_change_while_looking_back_replaces_what_followed_until_it_is_undone(drive):
    run = drive(data="moons").train(10).change(decay=0.1).train(20)
    end = run.weights
    assert run.do("seek", position=4).scene["settings"]["decay"] == "0"
    assert run.change(batch=32).frame["curves"]["epoch"][-1] == 4
    assert run.do("undo").do("seek", position=30).weights == end


def test_catching_up_comes_in_turns_and_can_be_stopped(drive):
    page = drive().page
    page.obey({"do": "open", "address": "data=spirals&rate=0.01&epoch=900000"})
    frame = page.obey({"do": "work"})["frame"]
    assert (frame["remark"]["heading"], frame["address"]) == ("Catching up", "data=spirals&rate=0.01&epoch=900000")
    stopped = page.obey({"do": "stop"})["frame"]
    assert not stopped["behind"]
    assert stopped["address"].endswith(f"&epoch={frame['epoch']}")


@pytest.mark.parametrize(
    "bad",
    [
        *("layers=99", "rate=fast", "noise=7", "speed=7", "features=cubes", "activation=import+os", "points=1,2"),
        *("w999=1", "w0=nan", "w1@3=1e9", "layers@3=2", "decay@2=-1", "points@2=x", "decay@99999999=1", "epoch=-1"),
    ],
)
def test_one_bad_value_in_an_address_costs_only_that_value(drive, bad):
    good = "data=moons&seed=3&optimizer=momentum&w2@1=0.5&batch@4=32"
    run = drive(address=f"{bad}&{good}&utm_source=mail")
    assert run.frame["address"] == good
    assert [note.split(" was left out")[0] for note in run.notes] == [f"The address's {bad.split('=')[0]}"]


def test_an_unknown_data_set_costs_only_that(drive):
    run = drive(address="data=moon&layers=3")
    assert run.frame["address"] == "data=xor&layers=3"
    assert "There is no data set 'moon'" in run.notes[0]


def test_a_record_never_outgrows_an_address(drive, monkeypatch):
    monkeypatch.setattr(limits, "ADDRESS", 15)
    run = drive().do("set", parameter=0, value=1)
    with pytest.raises(nl.NetlingError, match="Undo some"):
        run.do("set", parameter=1, value=1)


def test_an_overlong_address_is_not_worked_through(drive):
    run = drive(address="data=moons&" + "&".join(f"w0@{epoch}=1" for epoch in range(5000)))
    assert run.frame["address"] == "data=moons"
    assert run.notes == ["The address's settings were left out. It may have 8,000 characters."]


def test_an_address_cannot_fill_the_memory_with_copies_of_the_rows(drive):
    run = drive(address="data=moons&rate=0.1&" + "&".join(f"test@{epoch}=0.3{epoch:02}" for epoch in range(1, 31)))
    assert len({chapter.data for chapter in run.page.lesson.chapters.values()}) == 1 + limits.TEST_SHARES
    assert "20 different test shares" in run.notes[0]
    assert run.notes[4:] == ["6 more of its values were left out."]


def test_an_address_of_the_first_version_opens_as_it_did(drive):
    run = drive(
        address="data=circles&noise=0.1&test=0.3&features=squares,sines&points=0.1,0.2,1;-1,0,0&layers=3,2"
        "&activation=relu&loss=squared&seed=4&optimizer=momentum&rate=0.1&batch=16&decay=0.01&across=1&up=0&speed=full"
    )
    data = prepare("circles", noise=0.1, test=0.3, features=["squares", "sines"], points=[(0.1, 0.2, 1), (-1, 0, 0)])
    net = nl.Network([6, 3, 2, 1], "relu", reduction="mean", seed=4)
    net.train(data.X, data.y, nl.GradientDescent(0.1, momentum=0.9), epochs=5, batch_size=16, weight_decay=0.01)
    assert (run.notes, run.scene["keys"]) == ([], ("1", "0"))
    assert np.array_equal(run.train(5).weights, net.parameters)
