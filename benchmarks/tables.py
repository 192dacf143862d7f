"""The default `Classifier` and `Regressor` beside CatBoost's defaults, on a folder of tables.

python benchmarks/tables.py FOLDER [NAME ...] [--without-catboost]

The folder has CSV files, an index.json that lists each one's name, file, target, task and rows, and a reference.json
with the errors of `catboost` and `linear` on the same splits. The error is the root mean square on the test rows, for
classes between probabilities and one-hot labels. CatBoost is timed afresh, on each table's first split. The named
tables also get a score of their own.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from timing import describe_machine, figure, print_header, print_row

import netling as nl

PEERS = {"catboost": "CatBoost", "linear": "Linear"}
FLOOR = 0.8  # a lower ratio counts as this, so that a few tables without noise cannot carry the score


def fit_netling(task, X, y):
    return (nl.Classifier if task == "classification" else nl.Regressor)(random_state=0).fit(X, y)


def fit_catboost(task, X, y):
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if task == "classification" else CatBoostRegressor
    return kind(verbose=0, allow_writing_files=False, cat_features=text_columns(X)).fit(X, y)


def text_columns(X):
    return [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]


def splits(X, y):
    """Random ones, that keep a quarter for testing."""
    for seed in range(5 if len(X) < 2500 else 2 if len(X) < 12000 else 1):
        test, train = np.split(np.random.RandomState(seed).permutation(len(X)), [len(X) // 4])
        yield X.iloc[train], y[train], X.iloc[test], y[test]


def timed(fit, task, X, y):
    start = time.perf_counter()
    return fit(task, X, y), time.perf_counter() - start


def measure(task, X, y, X_test, y_test):
    model, seconds = timed(fit_netling, task, X, y)
    if task == "regression":
        return np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2)), seconds
    truth = np.equal.outer(y_test, model.classes_)
    return np.sqrt(np.mean(np.sum((model.predict_proba(X_test) - truth) ** 2, axis=1) + ~truth.any(axis=1))), seconds


def main(folder, named, with_catboost):
    describe_machine("catboost")
    reference = json.loads((folder / "reference.json").read_text())
    X, y = nl.datasets.sine()
    fit_netling("regression", X, y.ravel())  # compiles
    print_header(["Table", "Rows", "Better peer", "Error ÷ its", "Netling (s)", "CatBoost (s)"])
    ratios = {}
    for table in sorted(json.loads((folder / "index.json").read_text()), key=lambda table: table["rows"]):
        name, task, X = table["name"], table["task"], pd.read_csv(folder / table["file"])
        y = X.pop(table["target"]).to_numpy()
        error, seconds = np.mean([measure(task, *split) for split in splits(X, y)], axis=0)
        filled = X.fillna(dict.fromkeys(text_columns(X), ""))  # CatBoost takes no gap in a category
        theirs = timed(fit_catboost, task, *next(splits(filled, y))[:2])[1] if with_catboost else np.nan
        least, peer = min((reference[name][key]["error"], peer) for key, peer in PEERS.items())
        ratios[name] = max(error / least, FLOOR), seconds / theirs
        label = name + " *" if name in named else name
        print_row([label, f"{len(X):,}", peer, f"{error / least:.3f}", figure(seconds), figure(theirs)])
    print_header(["Tables", "Score", "Time ÷ CatBoost's"])
    for label, names in {"All": ratios, "Marked *": named, "The others": ratios.keys() - named}.items():
        if names:
            print_row([f"{label} ({len(names)})", *(f"{mean:.3f}" for mean in gmean([ratios[name] for name in names]))])


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # of new categories in the test rows, and the like
    folder, *names = (word for word in sys.argv[1:] if not word.startswith("--"))
    main(Path(folder), set(names), "--without-catboost" not in sys.argv)
