"""Mirror symmetry, from Rumelhart, Hinton and Williams, Nature 323, 533–536 (1986)."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import netling as nl
from netling.core.plan import Plan
from netling.core.words import counted
from netling.demos import Options
from netling.demos.procedure import Procedure, Trial
from netling.demos.transcript import Pictures, Transcript, graph_pictures, plateau, settled

if TYPE_CHECKING:
    from netling.network.sweeps import Summary

CLASSIC = Procedure((2,), Plan(nl.GradientDescent(1.0), 5000), init=nl.Normal(0.3))
# At the classic rate a net without hidden non-linearity overshoots, which would hide the real reason that it fails.
CONTROL = Procedure((), Plan(nl.Adam(0.03), 2000), activation="linear", init=nl.Normal(0.3))
MOST_UNITS = 12  # of one layer, in the table of weights

SEEDS = 1000  # from which --compare tries each of the RULES
PLAIN = "plain descent, rate 1"
UNIT = "unit gradient, step 0.1"
BALANCED = ", balanced"
RULES: dict[str, dict[str, Any]] = {
    PLAIN: {"optimizer": nl.GradientDescent(1.0)},
    "the paper's momentum": {"optimizer": nl.GradientDescent(0.1, momentum=0.9), "init": nl.Uniform(0.3)},
    UNIT: {"optimizer": nl.UnitGradient(0.1)},
    "Adam, rate 0.1": {"optimizer": nl.Adam(0.1)},
    PLAIN + BALANCED: {"optimizer": nl.GradientDescent(1.0), "balanced": True},
    UNIT + BALANCED: {"optimizer": nl.UnitGradient(0.1), "balanced": True},
}


def paper_network() -> nl.Network:
    """The net in the paper's first figure."""
    net = nl.Network([6, 2, 1], seed=0)
    net.weights[0] = np.transpose([[14.2, -3.6, 7.2, -7.2, 3.6, -14.2], [-14.2, 3.6, -7.1, 7.1, -3.6, 14.2]])
    net.weights[1] = -8.8
    net.biases = [-1.1, 6.4]
    return net


def magnitudes(net: nl.Network) -> list[float]:
    """The size of the first layer's weights at each pair of mirrored inputs, as multiples of the smallest."""
    size = np.abs(net.weights[0].astype(float)).mean(axis=1)
    pairs = np.sort((size + size[::-1])[: len(size) // 2])
    return [float(pair) for pair in pairs / max(pairs[0], 1e-30)]


def collapsed(net: nl.Network) -> nl.Network:
    """The net without hidden layers that does the same as one whose hidden units are linear."""
    A, b = np.eye(net.sizes[0]), np.zeros(net.sizes[0])
    for weights, biases in zip(net.weights, net.biases, strict=True):
        A, b = A @ weights, b @ weights + biases
    flat = nl.Network([net.sizes[0], net.sizes[-1]], output=net.architecture.output, seed=0)
    flat.parameters = np.append(A, b)
    return flat


def run(options: Options) -> Transcript:
    bits = options.bits or 6
    data = nl.datasets.symmetry(bits)
    task = f"Do {bits} bits read the same backwards? Of the {len(data[1]):,} cases, {data[1].sum():.0f} do."
    transcript = Transcript.of_best(CLASSIC.with_options(options).trials(data, options.seed), task)
    best = transcript.trial
    _describe_plateau(transcript, best)
    transcript.score()
    _describe_weights(transcript, best.net)
    if best.net.architecture.hidden and not best.wrong:
        _describe_pattern(transcript, best.net)
    if bits == 6:
        paper = paper_network()
        transcript.say(
            f"The weights in the 1986 paper stand as {_ratio(magnitudes(paper))}. They get",
            f"{np.sum(np.abs(paper.predict(data[0]) - data[1]) < 0.5)} of 64 with E = {paper.error(*data):.3f}:",
        )
        _describe_weights(transcript, paper)
    controls = _describe_controls(transcript, best)
    sweeps = _compare_rules(transcript, best, options) if options.compare else {}
    transcript.pictures = lambda: _pictures(best, controls, sweeps)
    return transcript


def _pictures(best: Trial, controls: dict[str, nl.Run], sweeps: dict[str, nl.Sweep]) -> Pictures:
    from netling.plots.curves import mark_level

    shape = best.net.architecture
    yield from graph_pictures(best.net, outputs="symmetric")
    if shape.sizes[0] == 6:
        yield "-paper.png", nl.plots.graph(paper_network(), outputs="symmetric")
    end = min(1.5 * settled(best.run.losses), max(best.run.epochs, 1))
    figure = nl.plots.errors(best.run)
    figure.axes[0].set_xlim(-0.01 * end, end)
    if shape.loss == "squared":
        mark_level(figure.axes[0], float(best.data[1].sum()) / 2, "always answering 0")
    yield "-error.png", figure
    if shape.hidden and shape.loss == "squared":
        controls = {f"{shape.hidden[0]} hidden units": best.run, **controls}
    figure = nl.plots.errors(controls)
    figure.axes[0].set_xlim(0, CONTROL.plan.epochs)
    yield "-controls.png", figure
    if sweeps:
        yield "-compare.png", nl.plots.share_solved(sweeps)


def _ratio(values: list[float]) -> str:
    return " : ".join(["1", *(f"{value:.2f}" for value in values[1:])])


def _describe_plateau(transcript: Transcript, trial: Trial) -> None:
    losses = trial.run.losses
    share = float(trial.data[1].mean())
    silent = float(trial.data[1].sum()) / 2
    constant = silent * (1 - share)  # the cost of the best constant answer, which is the share of symmetric cases
    stay = plateau(losses, 0.97 * constant, 1.03 * silent)
    if trial.net.architecture.loss != "squared" or not stay:
        return
    transcript.facts["plateau"] = stay
    # With few bits the two levels lie far apart.
    level, answer = (silent, 0.0) if np.median(losses[slice(*stay)]) > 0.8 * silent else (constant, share)
    rises = int(np.sum(np.diff(losses) > 0.01 * silent))
    transcript.say(
        f"From epoch {stay[0]:,} to {stay[1]:,}, E lingers near {level:g}, the cost of always answering {answer:g}.",
        f"Steps this large often overshoot: E rises in {rises:,} epochs." if rises > 20 else "",
    )


def _describe_weights(transcript: Transcript, net: nl.Network) -> None:
    """A row for each unit of the first layer, and for those above it where the layers are small."""
    rows = []
    for layer, (weights, biases) in enumerate(zip(net.weights, net.biases, strict=True), 1):
        if len(weights) > MOST_UNITS:
            break
        name = "output" if layer == len(net.weights) else "hidden"
        source = "input" if layer == 1 else "hidden"
        rows.append(["", *(f"{source} {unit + 1}" for unit in range(len(weights))), "bias"])
        for unit, bias in enumerate(biases[:MOST_UNITS]):
            label = f"{name} {unit + 1}" if len(biases) > 1 else name
            rows.append([label, *(f"{value:.1f}" for value in (*weights[:, unit], bias))])
    width = max(map(len, rows))
    transcript.table([[*row[:-1], *[""] * (width - len(row)), row[-1]] for row in rows])
    if max(net.sizes) > MOST_UNITS:
        transcript.say(f"The table ends after {MOST_UNITS} units of a layer. --out writes the whole net.")


def _describe_pattern(transcript: Transcript, net: nl.Network) -> None:
    weights = net.weights[0].astype(float)
    ratio = magnitudes(net)
    largest = np.abs(weights).max()
    mirror = np.abs(weights + weights[::-1]).max() / largest
    doubling = np.allclose(ratio, 2.0 ** np.arange(len(ratio)), rtol=0.1)
    transcript.facts |= {"weights": weights.T.tolist(), "ratio": ratio, "mirror_mismatch": float(mirror)}
    if mirror > 0.15:
        transcript.say("This net has found another way than the paper's: mirrored inputs do not get opposite weights.")
        return
    why = "Each doubles the last, so" if doubling else "They often double, but need not, as long as"
    twins = np.abs(weights.sum(axis=1)).max() / largest if weights.shape[1] == 2 else np.inf
    transcript.say(
        f"Mirrored inputs get opposite weights (to within {max(mirror, 0.001):.1%} of the largest), so a symmetric",
        "pattern cancels out and leaves only the bias.",
        f"The two units are each other's negative (to within {max(twins, 0.001):.1%})." if twins < 0.15 else "",
        f"The sizes stand as {_ratio(ratio)}. {why} no asymmetries cancel each other." if len(ratio) > 1 else "",
    )


def _describe_controls(transcript: Transcript, best: Trial) -> dict[str, nl.Run]:
    flat = CONTROL.trial(best.data, best.seed)
    linear = replace(CONTROL, hidden=best.net.sizes[1:-1] or CLASSIC.hidden).trial(best.data, best.seed)
    gap = float(np.abs(collapsed(linear.net).predict(best.data[0]) - linear.outputs).max())
    transcript.facts |= {"no_hidden_layer": flat.facts(), "linear_hidden_units": linear.facts() | {"collapse_gap": gap}}
    transcript.say(
        f"Why a hidden layer? Without one, E stops at {flat.error:.2f} with {flat.score} right: no single bit says",
        f"anything about symmetry. Why a non-linear one? With linear hidden units, E stops at {linear.error:.2f} with",
        f"{linear.score} right. Their layers multiply out to one Ax + b, whose outputs differ by at most {gap:.0e}.",
    )
    return {"no hidden layer": flat.run, "linear hidden units": linear.run}


def _compare_rules(transcript: Transcript, best: Trial, options: Options) -> dict[str, nl.Sweep]:
    epochs = options.epochs or CLASSIC.plan.epochs
    seeds = range(options.seed, options.seed + SEEDS)
    sweep = partial(nl.sweep, best.net.sizes, *best.data, seeds=seeds, epochs=epochs, margin=0.5, init=CLASSIC.init)
    sweeps = {name: sweep(**rule, progress=True) for name, rule in RULES.items()}
    found = {name: runs.summary()[0] for name, runs in sweeps.items()}
    kept = ("nets", "solved", "share", "interval", "median_epochs")
    transcript.facts["comparison"] = {name: {key: getattr(row, key) for key in kept} for name, row in found.items()}
    transcript.say(
        f"Each rule from {SEEDS:,} seeds, for at most {counted(epochs, 'epoch')}. A net is solved once every",
        "output is within 0.5. A balanced batch is drawn at random, half from each class.",
    )
    rows = []
    for name, row in found.items():
        median = "-" if row.median_epochs is None else f"{row.median_epochs:,.0f}"
        rows.append((name, f"{row.share:.1%}", "{:.1%} to {:.1%}".format(*row.interval), median))
    transcript.table([("rule", "solved", "95% interval", "median epochs"), *rows])
    surest = max(found, key=lambda name: found[name].share)
    transcript.say(
        f"The surest is {surest}." if found[surest].solved else "No rule solves this net.",
        _against("Beside plain descent, the unit gradient", found[UNIT], found[PLAIN]),
        _against("With balanced batches, plain descent", found[PLAIN + BALANCED], found[PLAIN]),
        _against("With balanced batches, the unit gradient", found[UNIT + BALANCED], found[UNIT]),
    )
    return sweeps


def _against(subject: str, this: Summary, other: Summary) -> str:
    """How one rule did beside another, claiming a difference in success only where the intervals are apart."""
    if not this.solved and not other.solved:
        return ""
    fewer = this.interval[1] < other.interval[0]
    more = this.interval[0] > other.interval[1]
    share = "fewer" if fewer else "more" if more else "about as many"
    text = f"{subject} solves {share} ({this.share:.1%} against {other.share:.1%})"
    if min(this.solved, other.solved) < 20 or not this.median_epochs or not other.median_epochs:
        return f"{text}."  # too few for a median to mean much
    ratio = other.median_epochs / this.median_epochs
    return f"{text}, and those {max(ratio, 1 / ratio):.1f} times {'faster' if ratio > 1 else 'slower'}."
