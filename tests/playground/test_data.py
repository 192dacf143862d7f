import numpy as np
import polars as pl
import pytest

import netling as nl
from netling.playground import limits, prepare
from netling.playground.page.wire import encode
from netling.tables.files import read_table


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]).encode()


def test_extra_features_are_what_their_names_say():
    data = prepare("moons", noise=0.1, features=["squares", "products", "sines"])
    a, b = data.X[:, :2].T
    assert data.names == ["x1", "x2", "x1²", "x2²", "x1·x2", "sin 3x1", "sin 3x2"]
    assert np.allclose(data.X[:, 2:].T, [a * a, b * b, a * b, np.sin(3 * a), np.sin(3 * b)], atol=1e-5)


def test_each_class_gives_its_share_to_the_test():
    data = prepare("blobs", noise=0.2, test=0.3)
    assert data.y_test.sum(axis=0).tolist() == [15] * 4
    assert len(np.unique(np.vstack([data.X, data.X_test]), axis=0)) == 200


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_rare_class_is_never_held_out_whole(share):
    for common in range(40, 50):
        labels = ["p"] * common + ["q", "q", "r", "r"]
        rows = [(n * 0.37 % 1, label) for n, label in enumerate(labels)]
        data = prepare(read_table(table("x,y", rows), name="rare.csv"), target="y", test=share)
        assert set(data.answers[: data.training]) == {0, 1, 2}
        assert len(data.X_test) == round(share * len(labels))


def test_added_points_are_trained_on_and_do_not_move_the_axes(drive):
    run = drive(data="curve")
    before = run.scene
    run.change(points="0.5,1.2;-1,0")
    assert (run.scene["axes"], run.scene["scale"]) == (before["axes"], before["scale"])
    assert run.scene["rows"] == {"training": 82, "test": 20, "added": 2, "seen": 0}
    assert run.data.y[-2:, 0].tolist() == pytest.approx([1.2, 0])


def test_a_table_is_read_as_train_reads_it(drive, flowers):
    run = drive(flowers)
    assert run.scene["classes"] == ["<i>iris</i>", "aster", "zinnia"]
    assert run.scene["features"][:3] == ['a<b & "c" größe', "mass", "mass missing"]
    assert run.scene["file"]["columns"][0] == {"name": "id", "ignored": "row number"}
    assert run.scene["held"][0].startswith("soil = ")
    assert run.train(300).frame["test"]["score"] == 1


def test_mostly_empty_columns_are_held_as_missing(drive):
    rows = [(n * 0.37 % 1, n * 0.71 % 1, "" if n % 7 else "wet", "" if n % 5 else n % 9, n % 11) for n in range(80)]
    run = drive(table("a,b,damage,pool,y", rows), across=0, up=1).train(2)
    assert run.scene["held"] == ["damage = missing", "pool = missing"]


@pytest.mark.parametrize(("across", "up"), [(2, 0), (0, "target"), (2, "target"), (1, 1), ("?", "?")])
@pytest.mark.parametrize("target", [4, 3, 1])
def test_any_target_can_be_seen_along_any_axes(drive, flowers, target, across, up):
    run = drive(flowers, target=target, across=across, up=up).train(3).do("select", row=5)
    assert len(run.frame["answers"]["value"]) == len(run.scene["points"]["x"]) >= 87
    assert all(((run.scene["points"][axis] >= 0) & (run.scene["points"][axis] <= 1)).all() for axis in "xy")
    encode(run.reply)


@pytest.mark.parametrize(("middle", "size"), [(17000, 100), (0, 1e-6)])
def test_amounts_are_learned_and_shown_in_the_users_units(drive, middle, size):
    xs = np.linspace(-1, 1, 50)
    run = drive(table("x,y", zip(xs, middle + size * xs**2, strict=True))).train(3000)
    assert run.frame["test"]["score"] > 0.99
    assert run.frame["answers"]["value"].max() == pytest.approx(middle + size, abs=0.1 * size)


@pytest.mark.parametrize(
    "content",
    [
        table("x,y", [(1, "a"), (2, "b")]),
        table("x,y", [(n, "ab"[n % 2]) for n in range(20)] + [(0.5, "alone")]),
        table("x,y", [(n / 2, 7.5) for n in range(20)]),
        table("day,x,y", [(f"2024-01-{n:02}", n % 3, n * 1.5) for n in range(1, 29)]),
        table("x,z,y", [("" if n % 2 else n, n if n % 2 else "", n * 1.5) for n in range(30)]),
    ],
    ids=["two rows", "a class of one", "a constant target", "dates", "no row has both inputs"],
)
def test_odd_tables_train(drive, content):
    run = drive(content, test=0.5).train(20).do("select", row=0)
    data = run.data
    assert len(np.unique(data.answers[: data.training])) >= len(data.classes)
    encode(run.reply)


def test_of_a_long_table_a_sample_is_used(drive):
    scene = drive(table("x,y", ((n / 7, n / 3) for n in range(limits.ROWS + 500)))).scene
    assert scene["rows"]["training"] + scene["rows"]["test"] == limits.ROWS
    assert "A sample of 10,000 of the 10,500 rows is used." in scene["notes"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"y\n1\n2\n", "No column is left"),
        (table("x,y", [(1.5, 1), ("1.78 m", 2), *((n / 3, n) for n in range(30))]), "1.78 m"),
    ],
    ids=["empty", "one column", "a stray unit"],
)
def test_unusable_tables_are_refused(drive, content, words):
    run = drive()
    with pytest.raises(nl.NetlingError, match=words):
        run.change(data=run.upload(content))
    assert drive(library=run.library).scene["files"] == {}


def test_a_target_with_one_class_or_too_many_is_refused(drive):
    run = drive(table("same,many,x,y", [("a", f"k{n % 31}", n / 3, n / 7) for n in range(124)]))
    for target, words in enumerate(["only one class", "31 classes; the playground takes 30"]):
        with pytest.raises(nl.NetlingError, match=words):
            run.change(target=target)


def test_a_page_keeps_its_file_when_others_push_it_out(drive, flowers):
    run = drive(flowers)
    for number in range(limits.UPLOADS):
        drive(flowers, f"{number}.csv", library=run.library)
    assert list(run.library.names().values()) == ["0.csv", "1.csv", "2.csv", "3.csv"]
    assert run.change(target=3).scene["classes"] == ["clay", "sand"]


def test_points_may_come_as_an_array_and_a_frame_is_refused_in_words():
    assert prepare("xor", points=np.array([[0.5, 0.25, 1], [2, 3, 0]])).X[-2:].tolist() == [[0.5, 0.25], [2, 3]]
    with pytest.raises(nl.NetlingError, match="table from read_table; found DataFrame"):
        prepare(pl.DataFrame({"x": [1, 2], "y": [3, 4]}))


def test_a_constant_amount_whose_mean_is_rounded_stays_constant(drive):
    run = drive(table("x,y", [(n / 2, 0.1) for n in range(30)]), task="regression", test=0, points="3,0.2")
    assert run.data.y[:, 0].tolist() == pytest.approx([0] * 30 + [0.1], abs=1e-7)


def test_a_table_that_is_too_wide_opens_with_the_columns_that_fit(drive):
    content = table(",".join(f"c{n}" for n in range(131)), np.random.default_rng(0).random((12, 131)))
    with pytest.raises(nl.NetlingError, match="takes 128"):
        prepare(read_table(content), target="c130")
    run = drive(content)
    assert run.scene["file"]["inputs"] == list(range(128))
    assert [column["ignored"] for column in run.scene["file"]["columns"][127:]] == [None, "no room", "no room", None]
    assert "Left out 2 columns" in run.scene["notes"][-1]
    assert run.change(use=129).scene["file"]["inputs"] == [*range(127), 129]


def test_a_column_that_looks_like_an_id_can_be_switched_on(drive):
    run = drive(table("ID,length,flow", [(10 + 3 * n, n % 4 + 0.5, (10 + 3 * n) ** 2) for n in range(30)]))
    assert run.scene["features"] == ["length"]
    assert run.change(use=0).scene["features"] == ["ID", "length"]
    assert run.train(300).frame["test"]["score"] > 0.95


def test_the_axes_stay_when_other_columns_go(drive, flowers):
    def axes():
        return [axis["name"] for axis in run.scene["axes"]]

    run = drive(flowers, across=2, up=1)
    assert axes() == ["soil", "mass"]
    run.change(without=1)
    assert axes() == ["soil", "mass"]
    run.change(up="target").change(without="")
    assert axes() == ["soil"]


def test_choices_follow_their_columns_when_a_file_is_read_again_or_edited(drive):
    rows = [(n * 0.37 % 1, -200 if n == 3 else n % 7 * 1.5, n * 0.61 % 1, "ab"[n % 2]) for n in range(40)]
    run = drive(table("a,b,c,d", rows), target=0, without=2)
    assert sorted(run.data.names) == ["b", "d = a", "d = b"]
    assert sorted(run.change(missing="-200").data.names) == ["b", "b missing", "d = a", "d = b"]
    edited = table("d,c,b,a", [row[::-1] for row in rows])
    run.change(data=run.upload(edited))
    assert (run.scene["target"], sorted(run.data.names)) == ("a", ["b", "b missing", "d = a", "d = b"])


@pytest.mark.parametrize("edited", [False, True])
def test_an_address_waits_for_its_file_after_a_restart(drive, flowers, edited):
    content = flowers.replace(b"NA", b"-200")
    before = drive(content, reading={"missing": "-200"}, target=1, without=3).train(7)
    after = drive(address=before.frame["address"])
    assert "Drop it on the page" in after.notes[0]
    assert after.frame["address"] == before.frame["address"]
    after.change(data=after.upload(content + b"\n" * edited))
    assert (after.weights, after.data.names) == (before.weights, before.data.names)
    assert bool(after.notes) == edited


def test_rows_that_are_not_drawn_are_counted(drive):
    rows = [("" if n < 17 else n * 0.37 % 9, f"town {n % 25}", "ab"[n % 2]) for n in range(200)]
    scene = drive(table("age,town,y", rows), test=0).scene
    rare = 200 - 17 - len(scene["points"]["row"])
    assert scene["notShown"] == f"Not drawn: 17 rows with no age; {rare} rows in the 9 rarest categories of town."
    assert drive(data="moons").scene["notShown"] == ""
    assert drive(data="moons", points="50,0,1").scene["notShown"] == "Beyond the axes: 1 added point."


def test_long_names_that_differ_in_the_middle_look_different(drive):
    names = [f"Temperature at the {place} of the second reactor" for place in ("inlet", "outlet")]
    scene = drive(table(",".join([*names, "y"]), [(n * 0.37 % 1, n * 0.61 % 1, n * 1.5) for n in range(20)])).scene
    columns, choices = [column["name"] for column in scene["file"]["columns"]], [name for _, name in scene["choices"]]
    for first, second, *_ in (scene["features"], columns, choices):
        assert "inlet" in first
        assert "outlet" in second


def test_another_test_share_takes_other_rows_and_scales_them_as_before(flowers):
    data, fresh = (prepare(read_table(flowers), target="kind", test=share) for share in (0.2, 0.5))
    resplit = data.with_test(0.5)
    assert np.array_equal(resplit.rows[:, :2], fresh.rows[:, :2], equal_nan=True)
    assert np.array_equal(resplit.y_test, fresh.y_test)
    assert {row.tobytes() for row in data.X_test} < {row.tobytes() for row in resplit.X_test}
    assert np.array_equal(resplit.with_test(0.2).X, data.X)
