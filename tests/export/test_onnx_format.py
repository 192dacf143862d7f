import json
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import netling as nl
from netling.core.model import Slot
from netling.export import export, to_bytes


@pytest.mark.parametrize("rows", [0, 1, 7])
@pytest.mark.parametrize("table", [False, True])
def test_declared_and_actual_shapes(build, rows, table):
    model = build.plain(build.SLOTS[:3], classes=(0, 1), outputs=1) if table else nl.Network([3, 4, 2], seed=0)
    session = onnxruntime.InferenceSession(to_bytes(model, "onnx", "mix"))
    declared = [(each.name, each.type, each.shape) for each in (*session.get_inputs(), *session.get_outputs())]
    assert declared == [("inputs", "tensor(float)", ["N", 3]), ("outputs", "tensor(float)", ["N", 2])]
    (outputs,) = session.run(None, {"inputs": np.ones((rows, 3), np.float32)})
    assert (outputs.shape, outputs.dtype) == ((rows, 2), np.float32)


@pytest.mark.parametrize("classes", [("0", "007", "X", "=1+1"), (100, 99), (True, False)])
def test_names_are_in_the_metadata(build, classes):
    slots = (Slot('a<b & "größe"', high=2), *build.SLOTS[1:3])
    model = onnx.load_from_string(to_bytes(build.plain(slots, classes=classes), "onnx", "größe"))
    facts = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert facts == {
        "slots": [
            {"name": 'a<b & "größe"', "kind": "number", "low": 0, "high": 2},
            {"name": "island", "kind": "category", "categories": ["Biscoe", "Dream", "Torgersen"]},
            {"name": "day", "kind": "date", "low": 0.25, "high": 40.5, "origin": "2024-02-01"},
        ],
        "targets": ["y"],
        "classes": list(classes),
    }
    assert "days since" in model.doc_string
    assert (model.opset_import[0].version, model.ir_version) == (17, 8)


@pytest.mark.parametrize("package", ["onnx", "onnxruntime"])
def test_a_missing_package_names_the_extra_and_c_does_without(monkeypatch, tmp_path, package):
    monkeypatch.setitem(sys.modules, package, None)
    net = nl.Network([2, 1], seed=0)
    with pytest.raises(nl.NetlingError, match=rf'package {package}\..*pip install ".\[onnx\]"'):
        export(net, tmp_path / "net.onnx", check=[[0, 1]])
    export(net, tmp_path / "net.h")
    assert [path.name for path in tmp_path.iterdir()] == ["net.h"]
