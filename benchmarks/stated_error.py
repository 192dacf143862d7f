"""The error that `solve` states for amounts, beside the true one, for several ways to lay out the cases.

python benchmarks/stated_error.py [SEED]

The true error is the root mean square on 20,000 new points: from the cases' distribution or, where those lie on levels,
uniformly between the lowest and the highest. The estimate's constants were chosen on other formulas.
"""

import inspect
import sys

import numpy as np
from timing import describe_machine, print_header, print_row

import netling as nl

UNITS, DRAWS, NEW_POINTS, FACTOR = 12, 2, 20_000, 3

FORMULAS = [  # each with the standard deviation of its noise
    (lambda a: np.exp(-2 * a) * np.cos(7 * a), 0),
    (lambda a, b: np.sqrt(0.2 + a**2 + 3 * b**2), 0),
    (lambda a, b: np.sin(4 * a) + 1 / (0.4 + b**2), 0),
    (lambda a, b: np.tanh(5 * (a - b)) + a * b, 0),
    (lambda a, b, c: (1 + a) ** 2 * np.exp(-b) / (1 + c**2), 0),
    (lambda a, b, c: np.arctan(3 * a * b) + np.cos(3 * c), 0),
    (lambda a, b, c, d: np.log(1 + a**2 + 2 * b**2) * (1 + c) - d**2, 0),
    (lambda a, b: np.maximum(a, 0.8 * b + 0.15) + b**2, 0),  # a kink
    (lambda a, b: (b > 0.37) * 0.6 + np.sin(2 * a), 0),  # a jump
    (lambda a, b, c: a * np.exp(-(b**2)) + np.sin(3 * c), 0.03),
]


def drawn(rows, draw):
    """A layout whose cases and new points come from one distribution."""
    return lambda random, inputs: (draw(random, (rows, inputs)), draw(random, (NEW_POINTS, inputs)))


def uniform(random, shape):
    return random.random(shape)


def bell_shaped(random, shape):
    """And correlated."""
    return 0.5 + 0.2 * random.normal(size=shape) + 0.12 * random.normal(size=(shape[0], 1))


def with_product(random, shape):
    X = random.random(shape)
    return np.column_stack([X, X[:, 0] * X[:, -1]])


def with_logarithm(random, shape):
    X = random.random(shape)
    return np.column_stack([X, np.log(0.2 + X[:, 0] + X[:, -1] ** 2)])


def shares(random, shape):
    return random.dirichlet(np.ones(shape[1] + 1), shape[0])


def on_a_curve(random, shape):
    return 0.5 + 0.5 * np.sin(random.uniform(0, 4, (shape[0], 1)) + np.arange(shape[1] + 1))


def with_idle_inputs(random, shape):
    return random.random((shape[0], 36))


def long_tailed(random, inputs):
    """The error is stated for the range of such cases."""
    X, new = (random.lognormal(-1.2, 0.8, (rows, inputs)) for rows in (100, NEW_POINTS))
    return X, new[((X.min(axis=0) <= new) & (new <= X.max(axis=0))).all(axis=1)]


def grid(levels):
    """`levels` has the number for each input, with one to four inputs."""

    def lay_out(random, inputs):
        axes = [np.linspace(0, 1, levels[inputs - 1])] * inputs
        return np.reshape(np.meshgrid(*axes), (inputs, -1)).T, random.random((NEW_POINTS, inputs))

    return lay_out


def one_on_levels(random, inputs):
    X = random.random((80, inputs))
    X[:, 0] = random.choice(np.linspace(0, 1, 4), len(X))
    return X, random.random((NEW_POINTS, inputs))


LAYOUTS = {
    "Uniform, 60 cases": drawn(60, uniform),
    "Bell-shaped and correlated, 100": drawn(100, bell_shaped),
    "Log-normal, 100, within their range": long_tailed,
    "A full grid of 3 to 8 levels": grid([8, 4, 3, 3]),
    "A full grid of 4 to 20 levels": grid([20, 8, 5, 4]),
    "One input on 4 levels, 80": one_on_levels,
    "An input is the product of two, 60": drawn(60, with_product),
    "An input is a logarithm of others, 60": drawn(60, with_logarithm),
    "Shares that sum to 1, 60": drawn(60, shares),
    "On a curve, 30": drawn(30, on_a_curve),
    "Uniform, 6": drawn(6, uniform),
    "Uniform, 2,500": drawn(2500, uniform),
    "36 inputs, most of them idle, 100": drawn(100, with_idle_inputs),
}
SEARCHED = ["A full grid of 3 to 8 levels", "One input on 4 levels, 80"]  # with an open layer too


def trial(formula, noise, layout, units, seed):
    """The run, and its true error."""
    random, inputs = np.random.default_rng(seed), len(inspect.signature(formula).parameters)
    X, new = layout(random, inputs)
    y, truth = (formula(*points.T[:inputs]) + noise * random.normal(size=len(points)) for points in (X, new))
    run = nl.solve([X.shape[1], units, 1], X, y, seed=0)
    return run, np.sqrt(np.mean((run.network.predict(new)[:, 0] - truth) ** 2))


def main(seed):
    describe_machine()
    print_header(["Cases", "Stated", f"Over {FACTOR} times too low", "Too high", "True ÷ stated"])
    rows = [(name, layout, UNITS) for name, layout in LAYOUTS.items()]
    for name, layout, units in rows + [(f"{name}; open layer", LAYOUTS[name], None) for name in SEARCHED]:
        trials = [trial(*formula, layout, units, [seed, number]) for number, formula in enumerate(DRAWS * FORMULAS)]
        ratios = np.array([true / run.expected_error[0] for run, true in trials if run.expected_error is not None])
        span = f"{ratios.min():.2g} to {ratios.max():.2g}" if len(ratios) else ""
        print_row([name, len(ratios), (ratios > FACTOR).sum(), (ratios < 1 / FACTOR).sum(), span])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
