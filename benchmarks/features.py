"""What a user does with a table and its model, at three sizes, in Python and by the commands.

python benchmarks/features.py [ROWS ...]
"""

import os
import sys
import tempfile
import time
import warnings

import numpy as np
import polars as pl
from commands import run
from timing import describe_machine, figure, print_header, print_row

import netling as nl


def table(rows):
    """Eleven inputs: numbers with gaps, two texts and a date."""
    random = np.random.default_rng(rows)
    X, shop, kind = random.normal(size=(rows, 8)), random.integers(40, size=rows), random.integers(4, size=rows)
    y = 3 * np.tanh(X[:, 0] * X[:, 1]) + np.abs(X[:, 2]) + np.sin(shop) + kind * X[:, 3] + random.normal(0, 0.5, rows)
    X[random.random(X.shape) < 0.02] = np.nan
    opened = np.datetime64("1990-01-01") + random.integers(12_000, size=rows)
    texts = {"shop": [f"shop {each}" for each in shop], "kind": np.array(list("abcd"))[kind]}
    return pl.DataFrame(X.round(3), nan_to_null=True).with_columns(**pl.DataFrame(texts).to_dict(), opened=opened, y=y)


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def in_python(frame):
    X, y, model = frame.drop("y"), frame["y"], nl.Regressor(random_state=0)
    calls = {
        "fit": lambda: model.fit(X, y),
        "predict": lambda: model.predict(X),
        "predict_interval": lambda: model.predict_interval(X),
        "feature_importances_": lambda: model.feature_importances_,
        "contributions(X[:1000])": lambda: model.contributions(X[:1000]),
        "jacobian(X[:1000])": lambda: model.jacobian(X[:1000]),
        'export("m.h")': lambda: model.export("m.h"),
        'export("m.h", integer=True)': lambda: model.export("m.h", integer=True),
    }
    return {name: seconds(call) for name, call in calls.items()}


def by_commands(frame):
    frame.write_csv("t.csv")
    frame[:1000].write_csv("1000.csv")
    commands = [
        "train t.csv -t y -o m --report m.html",
        "predict m t.csv -o out.csv --interval 0.9",
        "predict m 1000.csv -o out.csv --explain",
        "evaluate m t.csv",
        "export m -o m.h --integer --check t.csv",
        "train t.csv -t y -o m --flash 16k",
    ]
    return {f"netling {command}": run(command.split())[0] for command in commands}


def main(sizes):
    describe_machine("polars")
    in_python(table(50))  # imports and compiles
    columns = [in_python(frame) | by_commands(frame) for frame in map(table, sizes)]
    print_header(["Seconds", *(f"{rows:,} rows" for rows in sizes)])
    for name in columns[0]:
        print_row([f"`{name}`", *(figure(column[name]) for column in columns)])


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main([int(rows) for rows in sys.argv[1:]] or [100, 3_000, 30_000])
