import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import netling as nl

QUICK = {"epochs": 30, "random_state": 0}


def mixed(rows=400, seed=0):
    """A frame of every kind of column, and a target that needs them all."""
    chance = np.random.default_rng(seed)
    size, color = chance.normal(50, 10, rows), chance.choice(["red", "green", "blue"], rows)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(chance.integers(0, 90, rows), "D")
    gap, flag = chance.random(rows) < 0.2, chance.random(rows) < 0.5
    frame = pd.DataFrame({"size": np.where(gap, np.nan, size), "color": color, "day": day, "flag": flag})
    return frame, np.where(gap, 30, size) + 20 * (color == "red") + 15 * (day.day_of_week >= 5) + 10 * flag


@pytest.fixture(scope="module")
def regressor():
    return nl.Regressor(random_state=0).fit(*mixed())


@parametrize_with_checks(
    [nl.Classifier(epochs=40), nl.Regressor(epochs=40)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "folds and batches are random",
    },
)
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast", "ignore:No column is usable")
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_numbers_text_dates_and_gaps_are_all_used(regressor):
    X, y = mixed(seed=1)
    assert r2_score(y, regressor.predict(X)) > 0.99
    assert len(regressor.networks_) == len(regressor.curves_) >= 5
    assert all(len(training) == len(held_out) > 10 for training, held_out in regressor.curves_)


def test_any_kind_of_frame_gives_the_same_predictions(regressor):
    X, _ = mixed(50, seed=1)
    same = [
        X[X.columns[::-1]].assign(extra="new"),
        X.convert_dtypes(),
        X.astype({"color": "category"}),
        X.assign(day=X["day"].dt.strftime("%Y-%m-%d")),
        X.assign(day=X["day"].dt.date),
        X.assign(day=X["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        X.assign(flag=X["flag"] * 1, color=X["color"].str.upper() + " "),
        X.astype(object),
        X.to_numpy(),
        pl.DataFrame(X.to_dict("list")),
    ]
    for other in same:
        np.testing.assert_array_equal(regressor.predict(other), regressor.predict(X))


def test_a_model_survives_pickle_and_its_file(regressor, tmp_path):
    X, _ = mixed(20, seed=1)
    regressor.save(tmp_path / "model.netling")
    for twin in (nl.load(tmp_path / "model.netling"), pickle.loads(pickle.dumps(regressor))):
        assert twin.get_params() == regressor.get_params()
        np.testing.assert_array_equal(twin.predict(X), regressor.predict(X))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns="color"), "lacks the column 'color'"),
        (lambda X: X.assign(size="big"), "'size' has 'big' in row 0"),
        (lambda X: X.assign(size=np.inf), "finite"),
        (lambda X: X.assign(day="soon"), "a date"),
        (lambda X: X.to_numpy()[:, :2], "2 features"),
        (lambda X: X[["size", "size"]], "2 columns named"),
    ],
)
def test_bad_frames_are_refused_by_name(regressor, change, message):
    with pytest.raises(nl.NetlingError, match=message):
        regressor.predict(change(mixed(5)[0]))


@pytest.mark.parametrize("hidden", [None, (8,)])
@pytest.mark.parametrize(("offset", "size"), [(17000, 100), (0, 1e-6)])
def test_targets_of_any_size_are_learned_in_their_own_units(offset, size, hidden):
    x, between = np.linspace(-1, 1, 50)[:, None], np.linspace(-0.99, 0.99, 77)[:, None]
    model = nl.Regressor(hidden, random_state=0).fit(1e8 + x, offset + size * x[:, 0] ** 2)
    assert model.score(1e8 + between, offset + size * between[:, 0] ** 2) > 0.99
    assert hidden is None or [net.sizes for net in model.networks_] == [(1, 8, 1)]


def test_several_targets_each_keep_their_scale():
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = np.column_stack([1e6 * X[:, 0], 1e-3 * X[:, 1], np.full(300, 7.0)])
    found = nl.Regressor(**QUICK).fit(X, y).predict(X)
    assert r2_score(y[:, :2], found[:, :2], multioutput="raw_values").min() > 0.98
    np.testing.assert_allclose(found[:, 2], 7)


@pytest.mark.filterwarnings("ignore:.*far outside its training range")
def test_constant_columns_and_targets():
    x = np.linspace(0, 1, 40)
    model = nl.Regressor(**QUICK).fit(pd.DataFrame({"x": x, "same": 3.0}), x)
    assert model.ignored_ == {"same": "constant"}
    assert model.predict(pd.DataFrame({"x": [0.5, 0.5], "same": [3, 1e9]})) == pytest.approx([0.5, 0.5], abs=0.05)
    assert nl.Regressor(**QUICK).fit(x[:, None], np.full(40, 5.0)).predict([[99]]) == pytest.approx([5])
    with pytest.warns(UserWarning, match="predicts the prior"):
        prior = nl.Classifier(**QUICK).fit(np.ones((4, 2)), list("aabc"), sample_weight=[1, 1, 5, 3])
    np.testing.assert_allclose(prior.predict_proba([[0, 9]]), [[0.2, 0.5, 0.3]])


def test_dates_and_numbers_that_came_as_text_are_used_as_such():
    days, x = np.datetime64("2024-01-01") + np.arange(100), np.random.default_rng(0).normal(size=100)
    frame = pd.DataFrame({"day": days.astype(str), "x": ["?", *x[1:].astype(str)], "code": ["007", "012"] * 50})
    model = nl.Regressor(**QUICK).fit(frame, np.arange(100) / 30 + x)
    assert [slot.kind for slot in model.model_.slots] == ["date", "number", "category"]
    assert np.array_equal(model.predict(frame), model.predict(frame.astype({"code": int})))
    with pytest.raises(nl.NetlingError, match=r"'x' has '1\.78 m' in row 0"):
        model.fit(frame.replace("?", "1.78 m"), x)


def test_numbered_columns_keep_their_meaning_when_reordered():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)))
    model = nl.Regressor(**QUICK).fit(frame, frame[0])
    assert np.array_equal(model.predict(frame[[1, 0]]), model.predict(frame.to_numpy()))


def test_targets_that_are_never_negative_get_no_negative_answer():
    X = np.random.default_rng(0).normal(size=(500, 2))
    assert nl.Regressor(**QUICK).fit(X, np.exp(2.5 * X[:, 0])).predict(X).min() >= 0


def test_a_sorted_unique_number_is_a_feature():
    frame = pd.DataFrame({"id": np.arange(60)})
    assert nl.Regressor(**QUICK).fit(frame, frame["id"] * 2.0).score(frame, frame["id"] * 2.0) > 0.98


@pytest.mark.parametrize("rows", [2, 4, 9])
def test_a_few_rows_are_all_learned(rows):
    X, labels = np.arange(rows)[:, None], np.arange(rows) % 2
    assert nl.Classifier(random_state=0).fit(X, labels).score(X, labels) == 1


def test_a_class_of_one_row_is_trained_on():
    X, labels = np.append(np.linspace(0, 1, 40), 5)[:, None], ["a"] * 20 + ["b"] * 20 + ["lone"]
    model = nl.Classifier(random_state=0).fit(X, labels)
    assert model.predict_proba(X).shape == (41, 3)
    assert model.predict_proba([[5]])[0, model.classes_.tolist().index("lone")] > 10 / 41  # ten times its share


def test_one_class_is_refused():
    with pytest.raises(nl.NetlingError, match="only one class, 'a'"):
        nl.Classifier().fit([[1], [2]], ["a", "a"])


@pytest.mark.parametrize("labels", [["0", "007", "X"], [99, 100, -1], [True, False], [2.0, 4.0]])
def test_each_probability_carries_its_label_in_any_row_order_and_through_the_file(labels, tmp_path):
    X, y = np.repeat(np.arange(len(labels)), 20)[:, None] * 1.0, np.repeat(labels, 20)
    for order in (slice(None), slice(None, None, -1)):
        nl.Classifier(**QUICK, class_weight={labels[0]: 2}).fit(X[order], y[order]).save(tmp_path / "model")
        model = nl.load(tmp_path / "model")
        assert model.class_weight == {labels[0]: 2}
        assert repr(model.classes_[model.predict_proba(X[::20]).argmax(axis=1)].tolist()) == repr(labels)


@pytest.mark.filterwarnings("ignore:.*far outside its training range")
def test_rows_of_weight_zero_are_as_if_absent():
    X, y, weights = np.arange(30.0)[:, None] ** 3, np.full(30, 1e9), np.zeros(30)
    y[::10], weights[::10] = [1, 2, 4], 1
    weighted = nl.Regressor(**QUICK).fit(X, y, sample_weight=weights)
    np.testing.assert_array_equal(weighted.predict(X), nl.Regressor(**QUICK).fit(X[::10], y[::10]).predict(X))


def test_class_weights_move_the_probabilities():
    X, y = np.random.default_rng(0).normal(size=(600, 1)), np.arange(600) % 10 == 0
    for class_weight, expected in ((None, 0.1), ("balanced", 0.5), ({True: 27}, 0.75)):
        model = nl.Classifier(class_weight=class_weight, **QUICK).fit(X, y)
        assert model.predict_proba(X)[:, 1].mean() == pytest.approx(expected, abs=0.07)
        assert model.model_.prior.tolist() == [0.9, 0.1]  # the baseline is that of the rows


def test_the_model_is_the_same_on_any_number_of_threads():
    X, y = mixed(1003)
    found = [nl.Regressor(epochs=5, random_state=0, threads=threads).fit(X, y).predict(X) for threads in (1, 2, 3)]
    assert np.array_equal(found[0], found[1])
    assert np.array_equal(found[0], found[2])


def test_an_own_validation_set_chooses_the_epoch():
    X = np.linspace(-1, 1, 200)[:, None]
    agreeing, opposed = (nl.Regressor(**QUICK).fit(X, X[:, 0], validation=(X, way * X[:, 0])) for way in (1, -1))
    assert all(member.state.epochs > 15 for member in agreeing.model_.members)
    assert all(member.state.epochs < 5 for member in opposed.model_.members)


def test_groups_keep_twins_from_flattering_the_net():
    chance = np.random.default_rng(0)
    X, y, groups = (
        np.repeat(each, 6, axis=0) for each in (chance.normal(size=(60, 5)), chance.normal(size=60), range(60))
    )
    X = X + chance.normal(0, 1e-3, X.shape)
    fooled, wary = (nl.Regressor(**QUICK).fit(X, y, groups=given) for given in (None, groups))
    assert np.mean([held_out.min() for _, held_out in fooled.curves_]) < 0.1
    assert np.mean([held_out.min() for _, held_out in wary.curves_]) > 0.3


def test_thousands_of_categories_are_learned_with_few_features():
    chance = np.random.default_rng(0)
    effects, shop = chance.normal(size=3000), chance.integers(3000, size=40_000)
    frame = pl.DataFrame({"shop": [f"shop {number}" for number in shop], "x": chance.normal(size=len(shop))})
    y = effects[shop] + frame["x"].to_numpy() + chance.normal(0, 0.5, len(shop))
    model = nl.Regressor(epochs=3, random_state=0).fit(frame[:35_000], y[:35_000])
    assert model.score(frame[35_000:], y[35_000:]) > 0.8  # x alone gives 0.44, and with each shop's mean 0.85
    assert max(net.sizes[0] for net in model.networks_) < 150


def test_many_rows_share_one_split():
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    model = nl.Classifier(epochs=2, random_state=0).fit(X, X[:, 0] * X[:, 1] > 0)
    assert model.score(X, X[:, 0] * X[:, 1] > 0) > 0.97
    assert len(model.networks_) <= 4


def test_a_time_limit_shortens_training_and_still_gives_a_model():
    X, y = mixed()
    model = nl.Regressor(time_limit=1e-6, epochs=10**6).fit(X, y)
    assert {len(training) for training, _ in model.curves_} == {1}
    assert np.isfinite(model.predict(X)).all()


def test_pipelines_cross_validation_and_parallel_grid_search():
    X, y = nl.datasets.moons()
    pipeline = make_pipeline(StandardScaler(), nl.Classifier((8,), random_state=0))
    assert cross_val_score(pipeline, X, y[:, 0], cv=3).min() > 0.9
    search = GridSearchCV(pipeline, {"classifier__hidden": [(), (8,)]}, cv=2, n_jobs=2).fit(X, y[:, 0])
    assert search.best_params_ == {"classifier__hidden": (8,)}


def test_partial_fit_carries_on_from_fit(regressor):
    model, (X, y) = pickle.loads(pickle.dumps(regressor)), mixed(200, seed=2)
    assert model.partial_fit(X[:20], y[:20]).score(X, y) > 0.98
    for _ in range(30):
        model.partial_fit(X.assign(color="pink"), y * 0 + 60)
    assert np.abs(model.predict(X.assign(color="pink")) - 60).mean() < 3


@pytest.mark.filterwarnings("ignore:.*far outside its training range")
def test_partial_fit_from_one_row_takes_in_later_classes_and_categories():
    X, amounts = mixed(600)
    X, labels = X.assign(size=X["size"] * 1e4 + 1e7), np.array(["low", "mid", "high"])[np.digitize(amounts, [50, 70])]
    classifier, regressor = nl.Classifier(random_state=0), nl.Regressor(random_state=0)
    first = X["size"].first_valid_index()
    classifier.partial_fit(X.loc[[first]], labels[[first]], classes=["low", "mid", "high"])
    regressor.partial_fit(X.loc[[first]], amounts[[first]] * 1e3)
    assert classifier.predict_proba(X).shape == (600, 3)
    for rows in np.array_split(np.tile(np.arange(600), 12), 72):
        classifier.partial_fit(X.iloc[rows], labels[rows])
        regressor.partial_fit(X.iloc[rows], amounts[rows] * 1e3)
    assert classifier.score(X, labels) > 0.7
    assert regressor.score(X, amounts * 1e3) > 0.75
    with pytest.raises(nl.NetlingError, match="not among the classes"):
        classifier.partial_fit(X[:1], ["other"])


def test_partial_fit_learns_cycles_and_late_columns_and_is_unmoved_by_saving(tmp_path):
    hours = np.random.default_rng(0).permutation(2000)
    X = pd.DataFrame({"when": np.datetime64("2024-01-01T00") + hours, "kind": np.where(hours % 2, "odd", "even")})
    y = np.sin(hours * np.pi / 12) + hours % 2
    model = nl.Regressor(random_state=0).partial_fit(X[:1].assign(kind=np.nan), y[:1])
    model.save(tmp_path / "model")
    twin = nl.load(tmp_path / "model")
    for each in (model, twin) * 5:
        each.partial_fit(X, y)
    assert model.score(X, y) > 0.95
    assert np.array_equal(model.predict(X), twin.predict(X))


def test_partial_fit_heeds_class_weights_in_batches_of_one_row():
    model = nl.Classifier((), class_weight={1: 20}, random_state=0)
    for row in range(600):
        model.partial_fit([[row % 3]], [row % 2], classes=[0, 1])
    assert model.predict_proba([[1]])[0, 1] > 0.7


def test_times_of_day_and_durations_are_numbers():
    hours = np.arange(96) / 4
    frame = pl.DataFrame(
        {
            "clock": [datetime.time(int(hour), int(hour % 1 * 60)) for hour in hours],
            "^wait$": [datetime.timedelta(hours=hour) for hour in hours],
        }
    )
    np.testing.assert_allclose(
        nl.Regressor(**QUICK).fit(frame, hours).model_.read(frame), np.column_stack([hours, hours])
    )


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_several_targets_may_lie_in_memory_by_columns_as_in_a_frame(method):
    X = np.random.default_rng(0).normal(size=(200, 2))
    models = (nl.Regressor((4,), epochs=5, random_state=0) for _ in "CF")
    by_rows, by_columns = (
        getattr(model, method)(X, np.array(X, order=order)) for model, order in zip(models, "CF", strict=True)
    )
    np.testing.assert_array_equal(by_rows.predict(X), by_columns.predict(X))
