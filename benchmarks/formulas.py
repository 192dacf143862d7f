"""`Regressor` and `solve` beside a Gaussian process, on test functions for surrogates of simulators.

python benchmarks/formulas.py [ROWS ...] [--without-gaussian-process]

The functions are from Surjanovic and Bingham's collection. Each is fitted on a Latin hypercube of so many rows, by
default 80 and 400. The error is the root mean square on 4,000 random points, as a share of their standard deviation.
At 4,000 rows the Gaussian process takes many minutes for each function.
"""

import sys
import time
import warnings

import numpy as np
from scipy.stats import gmean, qmc
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from timing import describe_machine, figure, print_header, print_row

import netling as nl

SOLVE_UNITS = 20


def borehole(radius, reach, upper, upper_head, lower, lower_head, length, conductivity):
    """The flow of water between two aquifers, given their transmissivities."""
    logarithm = np.log(reach / radius)
    resistance = logarithm / upper + logarithm / lower + 2 * length / (radius**2 * conductivity)
    return 2 * np.pi * (upper_head - lower_head) / resistance


def piston(mass, area, first_volume, spring, pressure, ambient, filling):
    """The seconds of one cycle."""
    force = pressure * area + 19.62 * mass - spring * first_volume / area
    energy = pressure * first_volume * ambient / filling
    stroke = (np.sqrt(force**2 + 4 * spring * energy) - force) / (2 * spring)
    return 2 * np.pi * np.sqrt(mass / (spring + energy / stroke**2))


def circuit(base_1, base_2, feedback, collector_1, collector_2, gain):
    """The midpoint voltage of a push-pull amplifier, given its resistances."""
    base = 12 * base_2 / (base_1 + base_2)
    load = gain * (collector_2 + 9)
    share = load / (load + feedback)
    return share * (base + 0.74 + 0.74 * feedback / collector_1) + (1 - share) * 11.35


def ishigami(x, y, z):
    return (1 + z**4 / 10) * np.sin(x) + 7 * np.sin(y) ** 2


def friedman(*x):
    """Five of its ten inputs do nothing."""
    return 10 * np.sin(np.pi * x[0] * x[1]) + 5 * (2 * x[2] - 1) ** 2 + 10 * x[3] + 5 * x[4]


RANGES = {
    borehole: [
        *[(0.05, 0.15), (100, 50_000), (63_070, 115_600), (990, 1110)],
        *[(63.1, 116), (700, 820), (1120, 1680), (9855, 12_045)],
    ],
    piston: [(30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (90_000, 110_000), (290, 296), (340, 360)],
    circuit: [(50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)],
    ishigami: [(-np.pi, np.pi)] * 3,
    friedman: [(0, 1)] * 10,
}


def fit_gaussian_process(X, y):
    """A length scale for each input. One start often fails, so the likeliest of three is taken."""
    mean, deviation = X.mean(axis=0), X.std(axis=0)
    processes = []
    for length in (1.0, 2.0, 6.0):
        kernel = ConstantKernel(1, (1e-3, 1e6)) * RBF(np.full(X.shape[1], length), (0.2, 1e5))
        process = GaussianProcessRegressor(kernel, alpha=1e-8, normalize_y=True)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            processes.append(process.fit((X - mean) / deviation, y))
    best = max(processes, key=lambda process: process.log_marginal_likelihood_value_)
    return lambda points: best.predict((points - mean) / deviation)


def timed(fit, *arguments, **options):
    """The result, and the seconds of all cores together."""
    start = time.process_time()
    return fit(*arguments, **options), time.process_time() - start


def compare(function, rows, with_peer):
    """Errors and seconds of the peer, `Regressor` and `solve`; and the last one's error ÷ any that it stated."""
    low, high = np.transpose(RANGES[function])
    X = qmc.scale(qmc.LatinHypercube(len(low), seed=0).random(rows), low, high)
    points = np.random.default_rng(1).uniform(low, high, (4000, len(low)))
    y, truth = function(*X.T), function(*points.T)
    peer, peer_seconds = timed(fit_gaussian_process, X, y) if with_peer else (lambda points: np.nan, np.nan)
    model, model_seconds = timed(nl.Regressor(random_state=0).fit, X, y)
    run, run_seconds = timed(nl.solve, [len(low), SOLVE_UNITS, 1], X, y, seed=0)
    predictors = (peer, model.predict, run.network.predict)
    errors = np.array([np.sqrt(np.mean((np.ravel(predict(points)) - truth) ** 2)) for predict in predictors])
    understated = None if run.expected_error is None else errors[2] / run.expected_error[0]
    return errors / truth.std(), (peer_seconds, model_seconds, run_seconds), understated


def main(sizes, with_peer):
    describe_machine("scikit-learn")
    X, y = nl.datasets.sine()
    nl.Regressor(epochs=1).fit(X, y.ravel())  # compiles
    names = ["Gaussian process", "`Regressor`", "`solve`"]
    print_header(["Function", "Rows", *names, "`solve` ÷ its stated error", "CPU seconds of the three"])
    ratios = []
    for rows in sizes:
        for function in RANGES:
            errors, seconds, understated = compare(function, rows, with_peer)
            ratios.append(errors / errors[0])
            shown = (f"{error:.1e}" for error in errors)
            ratio = "none stated" if understated is None else f"{understated:.2f}"
            print_row([function.__name__, f"{rows:,}", *shown, ratio, ", ".join(map(figure, seconds))])
    print_row(["Geometric mean of the ratios", "", *(f"{mean:.2f}" for mean in gmean(ratios)), "", ""])


if __name__ == "__main__":
    counts = [int(argument) for argument in sys.argv[1:] if not argument.startswith("--")]
    main(counts or [80, 400], "--without-gaussian-process" not in sys.argv)
