"""The default `Regressor`'s 90% intervals beside CatBoost's conformalized quantiles, on a folder of tables.

python benchmarks/intervals.py FOLDER [CACHE.json]

The folder is that of benchmarks/tables.py, of which the regression tables with over 2,000 rows are used. CatBoost's
results are kept in the cache file, if one is named. The interval score is the mean width, plus twenty times the mean
distance by which the truth lies outside. Lower is better.
"""

import json
import math
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from timing import describe_machine, figure, print_header, print_row

import netling as nl

COVERAGE = 0.9


def netling_intervals(X, y, new):
    model = nl.Regressor(random_state=0, threads=1).fit(X, y)
    return model.predict(new), *model.predict_interval(new, COVERAGE)


def catboost_intervals(X, y, new):
    """Quantiles from four fifths of the rows, widened by their misses on the rest."""
    from catboost import CatBoostRegressor

    text = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    X, new = (frame.fillna(dict.fromkeys(text, "")) for frame in (X, new))
    spare = len(X) // 5
    loss = f"MultiQuantile:alpha={(1 - COVERAGE) / 2:g},{(1 + COVERAGE) / 2:g}"
    model = CatBoostRegressor(
        loss_function=loss, cat_features=text, thread_count=1, verbose=0, allow_writing_files=False
    )
    model.fit(X[spare:], y[spare:])
    low, high = model.predict(X[:spare]).T
    margin = np.sort(np.maximum(low - y[:spare], y[:spare] - high))[math.ceil((spare + 1) * COVERAGE) - 1]
    low, high = model.predict(new).T
    return (low + high) / 2, low - margin, high + margin


def judge(truth, predicted, low, high):
    """The share covered, the same in each third by predicted value, and the interval score."""
    outside = np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
    thirds = np.array_split(outside[np.argsort(predicted, kind="stable")] == 0, 3)
    return np.mean(outside == 0), *map(np.mean, thirds), np.mean(high - low + 2 / (1 - COVERAGE) * outside)


def measure(intervals, X, y):
    """The means over random splits that keep a quarter for testing."""
    found = []
    for seed in range(5 if len(X) < 2500 else 2 if len(X) < 12000 else 1):
        test, train = np.split(np.random.RandomState(seed).permutation(len(X)), [len(X) // 4])
        found.append(judge(y[test], *intervals(X.iloc[train], y[train], X.iloc[test])))
    return np.mean(found, axis=0).tolist()


def regression_tables(folder):
    for table in sorted(json.loads((folder / "index.json").read_text()), key=lambda table: table["rows"]):
        if table["task"] == "regression" and table["rows"] > 2000:
            X = pd.read_csv(folder / table["file"])
            yield table["name"], X, X.pop(table["target"]).to_numpy()


def main(folder, cache=None):
    describe_machine("catboost")
    kept = json.loads(cache.read_text()) if cache and cache.exists() else {}
    print_header(["Table", "Rows", "Covered", "In the worst third", "CatBoost covers", "Its score", "Netling ÷ it"])
    ratios = []
    for name, X, y in regression_tables(folder):
        covered, *thirds, score = measure(netling_intervals, X, y)
        theirs = kept[name] = kept.get(name) or measure(catboost_intervals, X, y)
        if cache:
            cache.write_text(json.dumps(kept))
        ratios.append(score / theirs[-1])
        shares = (f"{share:.1%}" for share in (covered, min(thirds), theirs[0]))
        print_row([name, f"{len(X):,}", *shares, figure(theirs[-1]), f"{ratios[-1]:.3f}"])
    print_row(["Geometric mean", *[""] * 5, f"{np.exp(np.log(ratios).mean()):.3f}"])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
