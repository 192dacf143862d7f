"""Intervals after `partial_fit`, against fresh rows from the source that the batches came from."""

import copy
import shutil

import numpy as np
import pytest

import netling as nl
from netling.core import storage
from netling.tables.packing import pack

pytestmark = pytest.mark.filterwarnings("ignore:.*outside its training range")


def source(rows, seed, noise=1.0, shift=0.0, columns=2):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    return X, 3 * X[:, 0] + shift + noise * random.normal(size=rows)


def covered(model, X, y, coverage=0.9):
    low, high = model.predict_interval(X, coverage)
    return np.mean((low <= y) & (y <= high))


def fed(model, X, y, batch):
    for first in range(0, len(y), batch):
        model.partial_fit(X[first : first + batch], y[first : first + batch])
    return model


@pytest.fixture(scope="module")
def fitted():
    return nl.Regressor((16,), epochs=20, random_state=0, threads=1).fit(*source(1000, 0))


@pytest.fixture
def model(fitted):
    return copy.deepcopy(fitted)


@pytest.mark.parametrize(
    ("change", "rows", "batch"),
    [
        ({}, 3000, 100),
        ({"noise": 4}, 3000, 1500),
        ({"noise": 0.3}, 3000, 100),
        ({"shift": 8}, 3000, 100),
        ({"noise": 4}, 300, 1),
    ],
    ids=str,
)
def test_they_follow_the_data(model, change, rows, batch):
    fed(model, *source(rows, 1, **change), batch)
    for coverage in 0.5, 0.9:
        share = covered(model, *source(4000, 2, **change), coverage)
        # While the model is catching up with a shift, its last errors are larger than its next.
        assert coverage - 0.06 < share < (1 if "shift" in change else coverage + 0.08)


@pytest.mark.parametrize("rows", [200, 1500])
def test_epochs_do_not_narrow_them(rows):
    """The net learns these rows by heart, also across a change of their order and precision."""
    X, y = source(rows, 0, columns=60)
    model = fed(nl.Regressor(random_state=0, threads=1), X, y, 50)
    for epoch in range(25):
        order = np.random.default_rng(epoch).permutation(rows)
        fed(model, X[order].astype(np.float32), y[order], rows // 2)
    assert np.std(model.predict(X) - y) < 0.5
    assert covered(model, *source(2000, 1, columns=60)) > 0.86


@pytest.mark.parametrize("loaded", [False, True])
def test_the_rows_of_fit_do_not_narrow_them(loaded, tmp_path):
    X, y = source(150, 0, columns=60)
    model = nl.Regressor((64,), random_state=0, threads=1).fit(X, y)
    model.save(tmp_path / "model")
    model = nl.load(tmp_path / "model") if loaded else model
    before = np.subtract(*model.predict_interval(X))
    for _ in range(10):
        model.partial_fit(X, y)
    assert np.std(model.predict(X) - y) < 0.7
    np.testing.assert_allclose(np.subtract(*model.predict_interval(X)), before)


def test_a_model_begun_by_partial_fit_gets_them_from_its_second_batch():
    X, y = source(3000, 0)
    model = nl.Regressor(random_state=0, threads=1).partial_fit(X[:50], y[:50]).partial_fit(X[:50], y[:50])
    with pytest.raises(nl.NetlingError, match="no intervals"):
        model.predict_interval(X)
    assert covered(fed(model, X[50:], y[50:], 50), *source(4000, 1)) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("rows", [50, 200])
def test_one_that_is_saved_early_still_gets_its_own(rows, tmp_path):
    X, y = source(3000, 0, noise=0.2)
    fed(nl.Regressor(random_state=0, threads=1), X[:rows], y[:rows], 50).save(tmp_path / "model")
    model = fed(nl.load(tmp_path / "model"), X[rows:], y[rows:], 50)
    assert covered(model, *source(4000, 1, noise=0.2)) == pytest.approx(0.9, abs=0.06)


def test_epochs_with_a_file_between_them_do_not_narrow_them(tmp_path):
    X, y = source(150, 0, columns=60)
    model = nl.Regressor(random_state=0, threads=1)
    for _ in range(25):
        fed(model, X, y, 75).save(tmp_path / "model")
        model = nl.load(tmp_path / "model")
    assert np.std(model.predict(X) - y) < 0.5
    assert covered(model, *source(2000, 1, columns=60)) > 0.86


def test_they_pass_a_limit_that_the_targets_have_passed():
    X, y = source(2000, 0)
    model = nl.Regressor((16,), epochs=20, random_state=0, threads=1).fit(X[:500], np.maximum(y[:500], 0))
    assert covered(fed(model, X[500:1500], y[500:1500], 100), X[1500:], y[1500:]) > 0.85


def test_rows_count_by_their_weights(model):
    X, y = source(500, 1, noise=np.tile([1, 10], 250))
    model.partial_fit(X, y, np.tile([1, 1e-6], 250))
    assert covered(model, *source(4000, 2)) == pytest.approx(0.9, abs=0.05)


def test_they_are_saved_in_bounded_room_and_exported(model, tmp_path):
    X, y = source(6000, 1, noise=4)
    sizes = [
        sum(each.size for each in vars(fed(model, X[part], y[part], 1000).model_.intervals.recent).values())
        for part in (slice(2000), slice(2000, 5000))
    ]
    assert sizes[0] == sizes[1]
    model.save(tmp_path / "model")
    assert np.array_equal(model.predict_interval(X), nl.load(tmp_path / "model").predict_interval(X))
    if shutil.which("cc"):
        model.export(tmp_path / "m.h", interval=0.9, check=X[:100])


def test_a_file_cannot_confirm_a_row_and_its_intervals_still_widen(model, tmp_path):
    model.partial_fit(*source(50, 1)).save(tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    assert not any(each.tobytes() in content for each in model.model_.intervals.recent.hashes)
    loaded = fed(nl.load(tmp_path / "model"), *source(1000, 2, noise=4), 100)
    assert covered(loaded, *source(4000, 3, noise=4)) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("name", ["new", "latest"])
def test_damaged_recent_errors_are_refused(model, name, tmp_path):
    contents = pack(model.partial_fit(*source(50, 1)).model_)
    contents.arrays[f"intervals.{name}"] = 0 * contents.arrays[f"intervals.{name}"]
    storage.write(tmp_path / "model", contents)
    with pytest.raises(nl.NetlingError, match="damaged"):
        nl.load(tmp_path / "model")
