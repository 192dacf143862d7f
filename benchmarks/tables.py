"""The default `Classifier` and `Regressor` beside CatBoost's defaults, on a folder of tables.

python benchmarks/tables.py FOLDER [--without-catboost]

The folder has CSV files and an index.json that lists each one's name, file, target, task and rows. If it also has a
reference.json of other peers' errors on the same splits, those are shown too. The error is the root mean square on
the test rows, for classes between probabilities and one-hot labels.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import describe_machine, figure, print_header, print_row

import netling as nl


def fit_netling(task, X, y):
    return (nl.Classifier if task == "classification" else nl.Regressor)(random_state=0).fit(X, y)


def fit_catboost(task, X, y):
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if task == "classification" else CatBoostRegressor
    return kind(verbose=0, allow_writing_files=False, cat_features=text_columns(X)).fit(X, y)


def text_columns(X):
    return [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]


def measure(fit, task, X, y):
    """The mean test error and seconds of fitting, over random splits that keep a quarter for testing."""
    found = []
    for seed in range(5 if len(X) < 2500 else 2 if len(X) < 12000 else 1):
        shuffled = np.random.RandomState(seed).permutation(len(X))
        test, train = shuffled[: len(X) // 4], shuffled[len(X) // 4 :]
        start = time.perf_counter()
        model = fit(task, X.iloc[train], y[train])
        seconds = time.perf_counter() - start
        if task == "classification":
            misses = model.predict_proba(X.iloc[test]) - np.equal.outer(y[test], model.classes_)
        else:
            misses = model.predict(X.iloc[test]) - y[test]
        found.append((np.linalg.norm(misses) / len(test) ** 0.5, seconds))
    return np.mean(found, axis=0)


def main(folder, with_catboost):
    describe_machine("catboost")
    reference = json.loads((folder / "reference.json").read_text()) if (folder / "reference.json").exists() else {}
    peers = sorted({peer for table in reference.values() for peer in table} - {"catboost"})
    fit_netling("regression", *nl.datasets.sine())  # compiles
    print_header(["Table", "Rows", "CatBoost's error", "Netling ÷ it", *peers, "Netling (s)", "CatBoost (s)"])
    ratios, times = [], []
    for table in sorted(json.loads((folder / "index.json").read_text()), key=lambda table: table["rows"]):
        name, X = table["name"], pd.read_csv(folder / table["file"])
        y = X.pop(table["target"]).to_numpy()
        ours, our_time = measure(fit_netling, table["task"], X, y)
        if with_catboost:  # it takes no gap in a category
            theirs, their_time = measure(fit_catboost, table["task"], X.fillna(dict.fromkeys(text_columns(X), "")), y)
        else:
            theirs, their_time = reference[name]["catboost"]["error"], np.nan
        ratios.append([error / theirs for error in (ours, *(reference[name][peer]["error"] for peer in peers))])
        times.append((our_time, their_time))
        print_row([name, f"{len(X):,}", figure(theirs), *(f"{r:.3f}" for r in ratios[-1]), *map(figure, times[-1])])
    means = (f"{mean:.3f}" for mean in np.exp(np.log(ratios).mean(axis=0)))
    print_row(["Geometric mean; total time", "", "", *means, *map(figure, np.sum(times, axis=0))])


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--without-catboost" not in sys.argv)
