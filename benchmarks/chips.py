"""C headers on emulated chips: their instructions beside emlearn's, what they state, and what a flash budget costs.

python benchmarks/chips.py [FOLDER [TABLE ...]]

It needs arm-none-eabi-gcc, avr-gcc and simavr. The folder is as for tables.py. Of it, the regression and two-class
tables with at most 30 input columns are used, each with one split that keeps a quarter for testing.
"""

import collections
import json
import sys
import tempfile
import warnings
from pathlib import Path

import emlearn
import numpy as np
import pandas as pd
from emlearn.net import c_generate_net_loadable
from emulators import ARM, on_arm, on_avr
from timing import describe_machine, print_header, print_row

import netling as nl
from netling.export.timestamps import SplitTimestamps

M0, M4F = "Cortex-M0+", "Cortex-M4F"
BUDGETS = (16_000, 4000)
ROWS = 5  # that each header is run on
SHAPES = [(4, 8), (4, 8, 8), (8, 32, 32), (20, 64, 32)]


class Exported:
    """Both headers of an estimator, linked for both chips and run on the first rows."""

    def __init__(self, estimator, X):
        self.measured, self.ratios = {}, []
        for integer in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                report = estimator.export(
                    Path(folder, "mix.h"), integer=integer, check=X, tolerance=1 if integer else None
                )
                text = Path(folder, "mix.h").read_text()
            is_split = report.interface.inputs > estimator.model_.interface.inputs
            rows = (SplitTimestamps(estimator.model_) if is_split else estimator.model_).read(X[:ROWS])
            if not integer:
                self.has_doubles = "standardized in double" in text
            given = report.scales.encode(rows).astype(np.int32) if integer else rows.astype(np.float32)
            for chip in ARM:
                found = self.measured[integer, chip] = on_arm(text, chip, given, report.interface.outputs)
                stated = report.chips[chip]
                self.ratios.append(np.divide([stated.flash, stated.stack, stated.instructions], found[:3]))
        self.difference = report.check.share + report.check.rounding  # with that of the inputs
        assert np.array_equal(self.measured[True, M0].outputs, self.measured[True, M4F].outputs)
        assert np.array_equal(self.measured[True, M0].outputs, on_avr(text, given, "atmega1284p")[0])


def emlearn_instructions(net, rows):
    """Its C for the same net, which is given rows that are standardized already."""
    activations = [*net.architecture.hidden, "identity"]
    code = c_generate_net_loadable(activations, list(net.weights), list(net.biases), prefix="net")
    call = f"static void mix_predict(const float *x, float *y) {{ y[0] = eml_net_regress1(&net, x, {net.sizes[0]}); }}"
    found = on_arm(code + call, M0, rows.astype(np.float32), 1, ["-I", emlearn.includedir, "-std=gnu99"])
    assert np.allclose(found.outputs, net.predict(rows), atol=1e-4)
    return found.instructions


def instructions():
    """On a made-up table. emlearn has no silu."""
    print_header(["Net", "Integer", "Float", "Times as many", "emlearn", "Times as many", "Integer, M4F", "Float, M4F"])
    made = []
    for inputs, *hidden in SHAPES:
        X = np.random.default_rng(0).normal(size=(1000, inputs))
        y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + np.abs(X[:, 3:]).mean(axis=1)
        for activation in ("relu", "tanh", "silu"):
            estimator = nl.Regressor(hidden, activation=activation, epochs=50, random_state=0).fit(X, y)
            made.append(exported := Exported(estimator, X))
            counts = {key: round(found.instructions) for key, found in exported.measured.items()}
            ours, floats = counts[True, M0], counts[False, M0]
            (net,) = estimator.networks_
            peer = None if activation == "silu" else emlearn_instructions(net, X[:ROWS])
            beside = [f"{peer:,.0f}", f"{peer / ours:.1f}"] if peer else ["", ""]
            cells = [f"{ours:,}", f"{floats:,}", f"{floats / ours:.1f}", *beside]
            print_row([f"{net.architecture} {activation}", *cells, f"{counts[True, M4F]:,}", f"{counts[False, M4F]:,}"])
    return made


def with_doubles():
    """On made-up tables with dates: days over a century, and hours over five years, which take two slots."""
    made, random = [], np.random.default_rng(0)
    for unit, span, period in (("D", 36_500, 7), ("h", 5 * 365 * 24, 24)):
        for others, hidden in ((0, [4]), (1, [8]), (6, [16, 16])):
            times = random.integers(span, size=1000)
            X = pd.DataFrame(random.normal(-1, size=(1000, others))).add_prefix("x")
            y = np.sin(2 * np.pi * times / period) + np.tanh(X.to_numpy()).sum(axis=1)
            X["when"] = pd.Timestamp("1950-01-01") + pd.to_timedelta(times, unit)
            made.append(Exported(nl.Regressor(hidden, epochs=50, random_state=0).fit(X, y), X))
    return made


def error(estimator, X, y):
    if isinstance(estimator, nl.Classifier):
        return np.linalg.norm(estimator.predict_proba(X) - np.equal.outer(y, estimator.classes_))
    return np.linalg.norm(estimator.predict(X) - y)


def budgets(folder, names):
    print_header(
        ["Table", *(f"{each:,}: {what}" for each in BUDGETS for what in ("error ÷ default's", "stated", "linked"))]
    )
    made, ratios = [], []
    for table in sorted(json.loads((folder / "index.json").read_text()), key=lambda table: table["rows"]):
        X = pd.read_csv(folder / table["file"])
        y = X.pop(table["target"]).to_numpy()
        kind = nl.Regressor if table["task"] == "regression" else nl.Classifier
        if (
            X.shape[1] > 30
            or (kind is nl.Classifier and len(set(y)) > 2)
            or table["name"] not in (names or [table["name"]])
        ):
            continue
        test, train = np.split(np.random.RandomState(0).permutation(len(X)), [len(X) // 4])
        default, *small = (kind(flash=flash, random_state=0).fit(X.iloc[train], y[train]) for flash in (None, *BUDGETS))
        ratios.append([error(each, X.iloc[test], y[test]) / error(default, X.iloc[test], y[test]) for each in small])
        cells = []
        for estimator, ratio in zip(small, ratios[-1], strict=True):
            made.append(exported := Exported(estimator, X.iloc[test]))
            linked = max(found.flash for key, found in exported.measured.items() if key != (False, M0))
            cells += [f"{ratio:.3f}", f"{estimator.budget_.error_ratio:.3f}", f"{linked:,}"]
        print_row([table["name"], *cells])
    print_row(
        ["Geometric mean", *(cell for mean in np.exp(np.log(ratios).mean(axis=0)) for cell in (f"{mean:.3f}", "", ""))]
    )
    return made


def statements(made):
    print_header([f"Stated ÷ measured, {len(made)} models", "Flash", "Stack", "Instructions"])
    by_header = collections.defaultdict(list)
    for each in made:
        for (integer, chip), ratios in zip(each.measured, each.ratios, strict=True):
            kind = "Integer" if integer else "Float with double" if each.has_doubles else "Float"
            by_header[f"{kind}, {chip}"].append(ratios)
    for name, ratios in by_header.items():
        spans = (f"{column.min():.2f} to {column.max():.2f}" for column in np.transpose(ratios))
        print_row([f"{name} ({len(ratios)})", *spans])
    print(
        f"\nIn integers, the worst difference from predict is {max(each.difference for each in made):.2%} of the range."
    )


if __name__ == "__main__":
    describe_machine("emlearn", "unicorn")
    np.seterr(all="warn", under="ignore")  # NumPy's defaults, which importing emlearn changes
    warnings.simplefilter("ignore", UserWarning)  # of new categories in the test rows
    made = budgets(Path(sys.argv[1]), sys.argv[2:]) if sys.argv[1:] else instructions() + with_doubles()
    print()
    statements(made)
