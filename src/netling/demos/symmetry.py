"""Mirror symmetry, from Rumelhart, Hinton and Williams, Nature 323, 533–536 (1986)."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from netling import datasets
from netling.core.initializers import Normal
from netling.core.optimizers import Adam, GradientDescent
from netling.datasets import Dataset
from netling.demos.comparing import compare
from netling.demos.options import Options
from netling.demos.recipe import Attempt, Recipe
from netling.demos.report import Pictures, Report
from netling.demos.telling import graph_pictures, open_report, plateau, settled, tell_fall, tell_test
from netling.network import Network, Run

CLASSIC = Recipe((2,), GradientDescent(1.0), 5000, init=Normal(0.3))
# At the classic rate a net without hidden non-linearity overshoots, which would hide the real reason that it fails.
CONTROL = Recipe((), Adam(0.03), 2000, activation="linear", init=Normal(0.3))


def paper_network() -> Network:
    """The net in the paper's first figure."""
    net = Network([6, 2, 1], seed=0)
    net.weights[0] = np.transpose([[14.2, -3.6, 7.2, -7.2, 3.6, -14.2], [-14.2, 3.6, -7.1, 7.1, -3.6, 14.2]])
    net.biases[0], net.weights[1], net.biases[1] = -1.1, -8.8, 6.4
    return net


def magnitudes(net: Network) -> list[float]:
    """The size of the first layer's weights at each pair of mirrored inputs, as multiples of the smallest."""
    size = np.abs(net.weights[0].astype(float)).mean(axis=1)
    pairs = np.sort((size + size[::-1])[: len(size) // 2])
    return [float(pair) for pair in pairs / max(pairs[0], 1e-30)]


def collapsed(net: Network) -> Network:
    """The net without hidden layers that does the same as one whose hidden units are linear."""
    A, b = np.eye(net.sizes[0]), np.zeros(net.sizes[0])
    for weights, biases in zip(net.weights, net.biases, strict=True):
        A, b = A @ weights, b @ weights + biases
    flat = Network([net.sizes[0], net.sizes[-1]], output=net.architecture.output, seed=0)
    flat.weights[0], flat.biases[0] = A, b
    return flat


def run(options: Options) -> Report:
    bits = options.bits or 6
    data = datasets.symmetry(bits)
    task = f"Do {bits} bits read the same backwards? Of the {len(data[1]):,} cases, {data[1].sum():.0f} do."
    report, best = open_report(task, CLASSIC.changed_by(options).attempts(data, options.seed))
    tell_fall(report, best)
    _tell_plateau(report, best, data)
    tell_test(report, best, data)
    _tell_weights(report, best.run.network)
    if best.run.network.architecture.hidden and not best.wrong:
        _tell_pattern(report, best.run.network)
    if bits == 6:
        paper = paper_network()
        report.tell(
            f"The weights in the 1986 paper stand as {_ratio(magnitudes(paper))}. They get",
            f"{np.sum(np.abs(paper.predict(data[0]) - data[1]) < 0.5)} of 64 with E = {paper.error(*data):.3f}:",
        )
        _tell_weights(report, paper)
    controls = _tell_controls(report, data, best)
    sweeps = (
        compare(report, CLASSIC.changed_by(replace(options, rule=None, rate=None)), data, options.seed)
        if options.compare
        else {}
    )
    report.pictures = lambda: _pictures(best, data, controls, sweeps)
    return report


def _pictures(best: Attempt, data: Dataset, controls: dict[str, Run], sweeps: Mapping[str, object]) -> Pictures:
    from netling import plots
    from netling.plots.curves import mark_level

    yield from graph_pictures(best.run.network, output="symmetric")
    if data[0].shape[1] == 6:
        yield "-paper.png", plots.graph(paper_network(), outputs="symmetric")
    end = min(1.5 * settled(best.run.losses), max(best.run.epochs, 1))
    figure = plots.errors(best.run)
    figure.axes[0].set_xlim(-0.01 * end, end)
    if best.run.network.architecture.loss == "squared":
        mark_level(figure.axes[0], float(data[1].sum()) / 2, "always answering 0")
    yield "-error.png", figure
    if best.run.network.architecture.hidden and best.run.network.architecture.loss == "squared":
        controls = {f"{best.run.network.architecture.hidden[0]} hidden units": best.run, **controls}
    figure = plots.errors(controls)
    figure.axes[0].set_xlim(0, CONTROL.epochs)
    yield "-controls.png", figure
    if sweeps:
        yield "-compare.png", plots.share_solved(sweeps)


def _ratio(values: list[float]) -> str:
    return " : ".join(["1", *(f"{value:.2f}" for value in values[1:])])


def _tell_plateau(report: Report, attempt: Attempt, data: Dataset) -> None:
    share, silent = float(data[1].mean()), float(data[1].sum()) / 2
    # The best constant answer is the share of symmetric cases, and costs a little less than silence.
    stay = plateau(attempt.run.losses, 0.97 * silent * (1 - share), 1.03 * silent)
    if attempt.run.network.architecture.loss == "squared" and stay:
        report.facts["plateau"], rises = stay, int(np.sum(np.diff(attempt.run.losses) > 0.01 * silent))
        report.tell(
            f"From epoch {stay[0]:,} to {stay[1]:,}, E lingers near {silent:g}, the cost of always answering 0.",
            f"Steps this large often overshoot: E rises in {rises:,} epochs." if rises > 20 else "",
        )


def _tell_weights(report: Report, net: Network) -> None:
    """A row for each unit of the first layer, and for those above it where the layers are small."""
    inputs, rows = net.sizes[0], list[list[str]]()
    for layer, (weights, biases) in enumerate(zip(net.weights, net.biases, strict=True), 1):
        name, source = "output" if layer == len(net.weights) else "hidden", "input" if layer == 1 else "hidden"
        if layer > 1 and len(weights) > 12:
            break
        rows.append(["", *(f"{source} {unit + 1}" for unit in range(len(weights))), "bias"])
        for unit, bias in enumerate(biases[:12]):
            label = f"{name} {unit + 1}" if len(biases) > 1 else name
            rows.append([label, *(f"{value:.1f}" for value in (*weights[:, unit], bias))])
    width = max(inputs + 2, *map(len, rows))
    report.table([[*row[:-1], *[""] * (width - len(row)), row[-1]] for row in rows])


def _tell_pattern(report: Report, net: Network) -> None:
    weights, ratio = net.weights[0].astype(float), magnitudes(net)
    largest = np.abs(weights).max()
    mirror = np.abs(weights + weights[::-1]).max() / largest
    doubling = np.allclose(ratio, 2.0 ** np.arange(len(ratio)), rtol=0.1)
    report.facts |= {"weights": weights.T.tolist(), "ratio": ratio, "mirror_mismatch": float(mirror)}
    if mirror > 0.15:
        report.tell("This net has found another way than the paper's: mirrored inputs do not get opposite weights.")
        return
    why = "Each doubles the last, so" if doubling else "They often double, but need not, as long as"
    why += " no asymmetries cancel each other."
    twins = np.abs(weights.sum(axis=1)).max() / largest if weights.shape[1] == 2 else np.inf
    report.tell(
        f"Mirrored inputs get opposite weights (to within {max(mirror, 0.001):.1%} of the largest), so a symmetric",
        "pattern cancels out and leaves only the bias.",
        f"The two units are each other's negative (to within {max(twins, 0.001):.1%})." if twins < 0.15 else "",
        f"The sizes stand as {_ratio(ratio)}. {why}" if len(ratio) > 1 else "",
    )


def _tell_controls(report: Report, data: Dataset, best: Attempt) -> dict[str, Run]:
    flat = CONTROL.attempt(data, best.seed)
    linear = replace(CONTROL, hidden=best.run.network.sizes[1:-1] or CLASSIC.hidden).attempt(data, best.seed)
    gap = float(np.abs(collapsed(linear.run.network).predict(data[0]) - linear.outputs).max())
    report.facts |= {"no_hidden_layer": flat.facts(), "linear_hidden_units": linear.facts() | {"collapse_gap": gap}}
    report.tell(
        f"Why a hidden layer? Without one, E stops at {flat.error:.2f} with {flat.score} right: no single bit says",
        f"anything about symmetry. Why a non-linear one? With linear hidden units, E stops at {linear.error:.2f} with",
        f"{linear.score} right. Their layers multiply out to one Ax + b, whose outputs differ by at most {gap:.0e}.",
    )
    return {"no hidden layer": flat.run, "linear hidden units": linear.run}
