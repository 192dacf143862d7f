"""Coverage-guided fuzzing of the model loader. Any exception but NetlingError is a finding.

pip install atheris; python fuzz/models.py FOLDER -max_total_time=600 -timeout=20
"""

import json
import random
import shutil
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path
from unittest import mock

import atheris
import numpy as np
import pandas as pd

import netling as nl
from netling.core import architecture, checks, formula, program, storage
from netling.tables import estimators, intervals, loading, packing, transform
from netling.tables.columns import schema, slots
from netling.tables.estimators import base
from netling.tables.features import blocks as features

MODELS = Path(__file__).parents[1] / "tests" / "models"
SCRATCH = tempfile.TemporaryDirectory()
FRAME = pd.DataFrame(json.loads((MODELS / "1" / "regressor.json").read_text("utf-8"))["inputs"])
ODD_VALUES = [None, True, False, "", "\ud800", [], {}, 0, -1, 2**31, 2**64, 10**400, 1e-320, 1e39, np.inf, np.nan]


def load(data):
    path = Path(SCRATCH.name) / "model"
    path.write_bytes(data)
    # The checksum would turn nearly every mutant away at the door, but a forger can compute it.
    with suppress(nl.NetlingError), mock.patch.object(storage, "_checksum", return_value=mock.ANY):
        model = nl.load(path)
        repr(model)
        if isinstance(model, nl.Network):
            X, y = np.ones((3, model.sizes[0])), np.eye(3, model.sizes[-1])
            model.predict(X)
            model.train(X, y, nl.Adam(), epochs=1)  # which needs the loss and the optimizer's state
        else:
            model.predict(FRAME)
            if hasattr(model, "predict_interval"):
                model.predict_interval(FRAME)


def mutate(data, most, seed):
    chance = random.Random(seed)
    if chance.random() < 0.05 or len(data) < 8:
        return atheris.Mutate(data, most)
    end = min(int.from_bytes(data[:8], "little") + 8, len(data))
    if chance.random() < 0.7:
        with suppress(ValueError, LookupError, TypeError):  # an earlier change has left no settings to read
            return with_other_settings(data, end, chance)[:most]
    # In place, since a change of length would only spoil the header.
    at = chance.randrange(end if chance.random() < 0.5 else len(data))
    piece = data[at : at + chance.randint(1, 8)]
    return data[:at] + atheris.Mutate(piece, len(piece)).ljust(len(piece)) + data[at + len(piece) :]


def with_other_settings(data, end, chance):
    """Changes one value of the JSON and leaves that well formed, so the mutant reaches the checks behind the parser."""
    header = json.loads(data[8:end])
    root = json.loads(header["__metadata__"][storage.KEY])
    places = list(places_in(root))
    (parent, key), (donor, donor_key) = chance.choices(places, k=2)
    old, way = parent[key], chance.random()
    if way < 0.1:
        del parent[key]
    elif way < 0.4:
        parent[key] = chance.choice(ODD_VALUES)
    elif way < 0.6:
        parent[key] = json.loads(json.dumps(donor[donor_key]))
    elif isinstance(old, str):
        parent[key] = chance.choice([*program.ELEMENTWISE, "float64", "softmax", "date", "text", "number", "time"])
    elif isinstance(old, list):
        parent[key] = old + old[-1:]
    else:
        parent[key] = old + chance.randint(-3, 3)
    header["__metadata__"][storage.KEY] = json.dumps(root)
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data[end:]


def places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def write_samples(folder):
    """The files of every format, and table models as they are saved today."""
    folder.mkdir(exist_ok=True)
    for sample in MODELS.glob("*/*.netling"):
        shutil.copy(sample, folder / f"{sample.parent.name}-{sample.name}")
    rows = pd.concat([FRAME] * 20, ignore_index=True)
    kinds = np.arange(len(rows)) % len(FRAME)
    for model in (nl.Regressor(hidden=(3,), random_state=0), nl.Classifier(hidden=(3,), random_state=0)):
        model.fit(rows, kinds).save(folder / f"{type(model).__name__}.netling")
    day, shop = np.divmod(np.arange(300), 3)
    sales = pd.DataFrame(
        {"größe": day % 7, "shop": [f"s{each}" for each in shop], "day": np.datetime64("2024-01-01") + day}
    )
    amounts = 50 + day * shop + 20 * (day % 7 > 3) + np.random.default_rng(0).normal(size=300)
    nl.Regressor(epochs=1, random_state=0).fit(sales, amounts).save(folder / "trends.netling")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # of categories and ranges that a mutant does not know
    write_samples(Path(sys.argv[1]))
    for sample in Path(sys.argv[1]).glob("*.netling"):
        load(sample.read_bytes())  # compiles
    of_tables = (base, estimators, features, intervals, loading, packing, schema, slots, transform)
    for module in (architecture, checks, formula, storage, *of_tables):
        for member in list(vars(module).values()):
            for found in vars(member).values() if isinstance(member, type) else [member]:
                function = getattr(found, "__func__", found)  # of a class method
                if hasattr(function, "__code__") and function.__module__ == module.__name__:
                    atheris.instrument_func(function)
    atheris.Setup(sys.argv, load, custom_mutator=mutate)
    atheris.Fuzz()
