"""Coverage-guided fuzzing of the model loader. Any exception but NetlingError is a finding.

pip install atheris; python fuzz/models.py FOLDER -max_total_time=600 -timeout=20
"""

import json
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

import atheris
import numpy as np
import pandas as pd

import netling as nl
from netling.core import architecture, checks, storage
from netling.tables import estimators, loading, packing
from netling.tables.columns import schema, slots
from netling.tables.features import blocks as features

MODELS = Path(__file__).parents[1] / "tests" / "models" / "1"
SCRATCH = tempfile.TemporaryDirectory()
FRAME = pd.DataFrame(json.loads((MODELS / "regressor.json").read_text("utf-8"))["inputs"])


def load(data):
    path = Path(SCRATCH.name) / "model"
    path.write_bytes(data)
    # The checksum would turn nearly every mutant away at the door, but a forger can compute it.
    with suppress(nl.NetlingError), mock.patch.object(storage, "_checksum", return_value=mock.ANY):
        model = nl.load(path)
        model.predict(np.ones((3, model.sizes[0])) if isinstance(model, nl.Network) else FRAME)


def mutate(data, most, seed):
    """Changes a short stretch in place, since a change of length would only spoil the header."""
    chance = np.random.default_rng(seed)
    if chance.random() < 0.1 or len(data) < 8:
        return atheris.Mutate(data, most)
    header = min(int.from_bytes(data[:8], "little") + 8, len(data))
    at = int(chance.integers(header if chance.random() < 0.7 else len(data)))
    piece = data[at : at + int(chance.integers(1, 9))]
    return data[:at] + atheris.Mutate(piece, len(piece)).ljust(len(piece)) + data[at + len(piece) :]


if __name__ == "__main__":
    for module in (architecture, checks, estimators, features, loading, packing, schema, slots, storage):
        for member in list(vars(module).values()):
            for function in vars(member).values() if isinstance(member, type) else [member]:
                if hasattr(function, "__code__") and function.__module__ == module.__name__:
                    atheris.instrument_func(function)
    Path(sys.argv[1]).mkdir(exist_ok=True)
    for sample in MODELS.glob("*.netling"):
        load(sample.read_bytes())  # compiles
        shutil.copy(sample, sys.argv[1])
    atheris.Setup(sys.argv, load, custom_mutator=mutate)
    atheris.Fuzz()
