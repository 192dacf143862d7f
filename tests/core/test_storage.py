import errno
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors
import safetensors.numpy
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import netling as nl
from netling.core import storage

XOR = nl.datasets.xor()
MODELS = Path(__file__).parents[1] / "models"


@pytest.fixture
def saved(tmp_path):
    nl.Network([2, 3, 1], seed=0).save(tmp_path / "net.netling")
    return tmp_path / "net.netling"


@pytest.mark.parametrize(
    "rule", ["Adam(0.1)", "GradientDescent(1, 0.9)", "UnitGradient(0.1)", "Rprop()", "LevenbergMarquardt()"]
)
def test_saving_and_loading_in_a_new_process_is_the_same_as_never_having_saved(python, saved, rule):
    train = f"net.train(*nl.datasets.xor(), nl.{rule}, epochs=7, batch_size={None if 'Lev' in rule else 3})"
    net = nl.Network([2, 5, 3, 1], ["tanh", "silu"], reduction="mean", seed=3)
    eval(train)
    net.save(saved)
    python(f"import sys, netling as nl; net = nl.load(sys.argv[1]); {train}; net.save(sys.argv[1])", saved)
    eval(train)
    assert np.array_equal(nl.load(saved).parameters, net.parameters)
    assert repr(nl.load(saved)) == repr(net)


def test_the_file_is_plain_safetensors(saved):
    assert np.array_equal(safetensors.numpy.load_file(saved)["parameters"], nl.Network([2, 3, 1], seed=0).parameters)


@pytest.mark.parametrize("name", ["1/network", "1/classifier", "1/regressor", "2/growth"])
@pytest.mark.filterwarnings("ignore:.*(new categories|far outside)")
def test_saved_files_still_predict_the_same(name):
    expected = json.loads((MODELS / f"{name}.json").read_text("utf-8"))
    model = nl.load(MODELS / f"{name}.netling")
    X = expected["inputs"] if name == "1/network" else pd.DataFrame(expected["inputs"])
    found = model.predict_proba(X) if name == "1/classifier" else model.predict(X)
    np.testing.assert_allclose(found, expected["outputs"], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("name", "tolerance"), [("open_net", 1e-5), ("float64", 1e-12)])
def test_nets_of_format_2_still_predict_the_same(name, tolerance):
    expected = json.loads((MODELS / "2" / f"{name}.json").read_text("utf-8"))
    net = nl.load(MODELS / "2" / f"{name}.netling")
    np.testing.assert_allclose(net.predict(expected["inputs"]), expected["outputs"], rtol=tolerance)
    assert net.error(expected["inputs"], expected["targets"]) == pytest.approx(expected["error"], rel=tolerance)


def test_a_file_cut_anywhere_or_with_a_changed_weight_is_refused(saved):
    whole = saved.read_bytes()
    for spoiled in [*(whole[:length] for length in range(len(whole))), whole[:-3] + b"\x00" + whole[-2:]]:
        saved.write_bytes(spoiled)
        with pytest.raises(nl.NetlingError, match=r"cut short|damaged"):
            nl.load(saved)


def test_foreign_and_newer_files_are_named(saved, monkeypatch):
    safetensors.numpy.save_file({"weight": np.ones(3)}, saved)
    with pytest.raises(nl.NetlingError, match="another program's"):
        nl.load(saved)
    with monkeypatch.context() as later:
        later.setattr(storage, "VERSION", storage.VERSION + 1)
        nl.Network([2, 1]).save(saved)
    with pytest.raises(nl.NetlingError, match="Upgrade Netling"):
        nl.load(saved)
    for nothing in (saved.parent, saved.parent / "absent"):
        with pytest.raises(nl.NetlingError, match="no model file"):
            nl.load(nothing)


def places_in(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(value, dict | list):
            yield from places_in(value)


ODD = st.sampled_from(
    [None, True, -1, 0, 3, 10**12, 10**400, 0.5, 1e308, float("nan"), "", "x", [], [1], ["x"], [[]], {}, {"x": 1}]
)


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["1/network", "1/classifier", "1/regressor", "2/open_net", "2/growth"]), st.data())
@pytest.mark.filterwarnings("ignore:.*(new categories|far outside)")
def test_a_tampered_file_with_a_valid_checksum_is_refused_or_works(tmp_path, name, data):
    with storage.reading(MODELS / f"{name}.netling") as contents:
        kind, described, arrays = contents
    if data.draw(st.booleans()):
        places = list(places_in(described))
        tree, key = places[data.draw(st.integers(0, len(places) - 1))]
        tree[key] = data.draw(ODD)
    else:
        key = data.draw(st.sampled_from(sorted(arrays)))
        changes = [
            lambda a: a[1:],
            lambda a: a[None],
            lambda a: a * 0,
            lambda a: -a - 1,
            lambda a: a + 10**9,
            np.float16,
        ]
        arrays[key] = data.draw(st.sampled_from(changes))(arrays[key].clip(-1e4, 1e4).astype(arrays[key].dtype))
    (tmp_path / "model").write_bytes(storage.to_bytes(storage.Contents(kind, described, arrays)))
    inputs = json.loads((MODELS / f"{name}.json").read_text("utf-8"))["inputs"]
    try:
        model = nl.load(tmp_path / "model")
        answer = getattr(model, "predict_proba", model.predict)
        found = answer(inputs if kind == "network" else pd.DataFrame(inputs))
    except nl.NetlingError:
        return
    assert np.isfinite(found).all()


def test_a_full_disk_leaves_the_old_file_whole(saved, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(nl.NetlingError, match="No space left"):
        nl.Network([9, 9]).save(saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]


def test_a_kill_during_a_save_leaves_a_whole_model(saved):
    script = "import sys, netling as nl\nnet = nl.Network([2000, 2000])\nwhile True: net.save(sys.argv[1])"
    with subprocess.Popen([sys.executable, "-c", script, saved]) as child:
        while child.poll() is None and len(list(saved.parent.iterdir())) == 1:
            time.sleep(0.001)
        child.kill()
    assert nl.load(saved).sizes in ((2, 3, 1), (2000, 2000))
