"""Models as training makes them, and the worked example of the docs."""

import datetime
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import netling as nl

PAGE = Path(__file__).parents[2] / "docs" / "export.md"


@pytest.fixture(scope="module")
def table():
    random, rows = np.random.default_rng(0), 400
    hours, size, town = (
        random.integers(24 * 60, size=rows),
        random.lognormal(3, 1, rows),
        random.integers(90, size=rows),
    )
    y = np.sin(hours * np.pi / 12) + 2 * (size > 20) + town % 3 + random.normal(0, 0.1, rows)
    X = pl.DataFrame(
        {
            "when": [datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=int(each)) for each in hours],
            "size": np.where(random.random(rows) < 0.1, np.nan, size),
            "town": [f"town {each}" for each in town],
            "color": random.choice(np.array(["red", "green", None]), rows).tolist(),
        }
    )
    return X, y


@pytest.fixture(scope="module", params=["regression", "classification"])
def default(request, table):
    X, y = table
    if request.param == "regression":
        estimator = nl.Regressor(random_state=0).fit(X, y)
        return estimator, estimator.predict(X)[:, None]
    estimator = nl.Classifier(random_state=0).fit(X, np.where(y > 2, "high", "low"))
    return estimator, estimator.predict_proba(X)


def test_the_default_ensemble(agrees, table, default):
    estimator, expected = default
    agrees(estimator, estimator.model_.read(table[0]), expected)


def test_an_input_near_1e8_is_refused_after_real_training(tmp_path):
    x = np.linspace(-1, 1, 60)
    model = nl.Regressor(hidden=(4,), random_state=0).fit(1e8 + x[:, None], x)
    with pytest.raises(nl.NetlingError, match=r"differ from predict by 0\.\d+ of the output's range"):
        model.export(tmp_path / "far.h")


def test_the_sensor_example(run_page, emulators, run_c, tool, tmp_path):
    run_page(PAGE)
    sensor, header = nl.load("gas.netling"), Path("gas.h").read_text()
    (program,) = re.findall(r"```c\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    printing = 'printf("%f", (double)co / GAS_RESULT_SCALE_CO_GT);'
    Path("main.c").write_text("#include <stdio.h>\n" + program.replace("return 0;", printing))
    tool("gcc", "-std=c99", "main.c", "-o", "main", cwd=tmp_path)
    row = np.array([[5, 18, 1360, 1046, 1056, 1692, 1268, 13.6, np.nan, 0.8]])
    expected = sensor.model_.answer(row)[0, 0]
    assert float(tool(str(tmp_path / "main"), cwd=tmp_path)) == pytest.approx(expected, abs=0.01)
    assert run_c(sensor, row, 1)[0, 0] == pytest.approx(expected, abs=1e-4)
    assert sensor.budget_.error_ratio < 1.15

    floats = sensor.export("mix.h")
    assert "Export with --integer" in str(floats)
    stated = int(re.search(r"Flash: about (\d+)", Path("mix.h").read_text())[1])
    linked = emulators.on_arm(Path("mix.h").read_text(), "Cortex-M4F", row.astype(np.float32), 1).flash
    assert stated == pytest.approx(linked, rel=0.1)
    assert linked <= 4000
    assert not sensor.export("mix.h", integer=True).notes
    for chip in emulators.ARM:
        assert (
            3000 < emulators.on_arm(header.replace("gas_", "mix_"), chip, np.zeros((1, 10), np.int32), 1).flash <= 4000
        )


def test_the_precise_kind(agrees):
    X = np.random.default_rng(0).uniform(1, 3, (80, 3))
    y = np.column_stack([X[:, 0] * X[:, 1] / X[:, 2], np.log(X.sum(axis=1))])
    estimator = nl.Regressor(random_state=0, epochs=60).fit(X, y)
    assert estimator.model_.dtype == "float64"
    agrees(estimator, X, estimator.predict(X))
