"""One case's forward and backward pass, with the numbers filled in.

The numbers come from running `equations/backprop.py` itself; this file only writes them down.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netling.core.architecture import Architecture, Array
from netling.core.cases import Cases, finite
from netling.core.formula import Formula
from netling.equations import backprop
from netling.equations.workspace import ArrayWorkspace, Matrix
from netling.errors import NetlingError

MOST_UNITS = 8  # written out for each layer
MOST_TERMS = 8  # written out for each sum


class Explanation(str):
    """Text that a notebook shows line by line, where it would show a plain string in quotes."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


@dataclass(frozen=True, eq=False)
class LayerPass:
    """One layer's numbers for one case. Each is (units,) unless it says otherwise."""

    activation: str | Formula
    inputs: Matrix  # (inputs,): the outputs of the units that it reads
    weights: Matrix  # (inputs, units)
    biases: Matrix  # empty in a net without them
    sums: Matrix  # z
    outputs: Matrix  # y
    slopes: Matrix  # f'(z)
    readers: tuple[Matrix, Matrix] | None  # the weights to the units that read it, and their δ; None for the outputs
    deltas: Matrix  # δ = ∂E/∂z, which is also the gradient of the biases
    gradient: Matrix  # (inputs, units): ∂E/∂w


@dataclass(frozen=True, eq=False)
class Pass:
    """Everything computed for one case, in float64."""

    layers: tuple[LayerPass, ...]  # from the first hidden layer to the outputs
    target: Matrix
    error: float


def trace(architecture: Architecture, parameters: Array, x: ArrayLike, target: ArrayLike) -> Pass:
    """Run one case forward and backward, and keep every intermediate value."""
    case = Cases.of(architecture, x, target)
    if len(case) != 1:
        raise NetlingError(f"One case is explained at a time; found {len(case):,}. Pass one row, such as X[0], y[0].")
    weights, biases = architecture.split(finite("net.parameters", parameters, "float64"))
    activations, loss = architecture.activation_choices, architecture.loss_choice
    net = ArrayWorkspace(weights, biases, activations, loss, case.inputs.astype(float), architecture.skip)
    net.targets = case.targets.astype(float)
    with np.errstate(all="ignore"):  # a saturated unit's exp overflows on the way to the right answer, 0
        backprop.forward(net)
        error, _ = backprop.output_error(net)
        backprop.backward(net)
        sums = {layer: net.weigh(layer)[0] for layer in net.W}  # afresh, as softmax shifts its sums in place
    layers = tuple(
        LayerPass(
            activation=activation,
            inputs=net.inputs(layer)[0],
            weights=net.W[layer],
            biases=net.b[layer],
            sums=sums[layer],
            outputs=net.y[layer][0],
            slopes=net.slope[layer][0],
            readers=net.readers(layer) if layer < net.depth else None,
            deltas=net.delta[layer][0],
            gradient=net.dW[layer],
        )
        for layer, activation in enumerate(architecture.activations, 1)
    )
    return Pass(layers, net.targets[0], float(np.sum(error)))


def explain(architecture: Architecture, parameters: Array, x: ArrayLike, target: ArrayLike) -> str:
    step = "Gradient descent now changes each weight by −rate × ∂E/∂w."
    return f"{worked_pass(architecture, parameters, x, target)}\n\n{step}"


def worked_pass(architecture: Architecture, parameters: Array, x: ArrayLike, target: ArrayLike) -> str:
    """The pass as text. Of large layers, only the first units and the largest terms are written out."""
    found = trace(architecture, parameters, x, target)
    names = unit_names(architecture)
    sources = [[name for source in layer.sources for name in names[source]] for layer in architecture.layers]
    lines = [f"Input x = {_list(found.layers[0].inputs)}, target t = {_list(found.target)}"]
    if architecture.dropout and architecture.hidden:
        share = f"{100 * architecture.dropout:g}%"
        lines.append(f"This pass is without dropout, as in predict. Training silences {share} of the hidden units.")
    lines += ["", "Forward"]
    for place, layer in enumerate(found.layers):
        heading = f"Layer {place + 1}"
        if architecture.skip:
            heading += f", which reads {', '.join(_span(units) for units in names[: place + 1])}"
        lines += _forward(layer, heading, names[place + 1])
    lines += ["", "Error", *_error(architecture, found, names[-1]), "", "Backward, with δ = ∂E/∂z"]
    gradients = "∂E/∂w = (the weight's input) × δ" + (" and ∂E/∂b = δ" if architecture.bias else "")
    for place, layer in reversed(list(enumerate(found.layers))):
        shown = range(min(len(layer.deltas), MOST_UNITS))
        if layer.readers is None:
            rule, deltas = _output_deltas(architecture, found, shown)
        else:
            weights, theirs = layer.readers
            above = ", ".join(map(_span, names[place + 2 :])) if architecture.skip else "the layer above"
            rule = f"δ = (Σ w δ of {above}) × f'(z)"
            deltas = [f"({_sum(weights[unit], theirs[0])}) × {_factor(layer.slopes[unit])}" for unit in shown]
        lines.append(f"  Layer {place + 1}: {rule}, then {gradients}")
        for unit, delta in enumerate(deltas):
            lines += _gradients(layer, unit, names[place + 1][unit], sources[place], delta)
        lines += _and_more(len(layer.deltas))
    return "\n".join(lines)


def unit_names(architecture: Architecture) -> list[list[str]]:
    """x1 for an input, h1 for a hidden unit (h2.1 for one in the second of several layers), o1 for an output."""
    depth = len(architecture.hidden)
    prefixes = ["x", *(f"h{layer + 1}." if depth > 1 else "h" for layer in range(depth)), "o"]
    return [
        [f"{prefix}{unit + 1}" for unit in range(units)]
        for prefix, units in zip(prefixes, architecture.sizes, strict=True)
    ]


def _span(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 2 else f"{names[0]} … {names[-1]}"


def _forward(layer: LayerPass, heading: str, names: Sequence[str]) -> list[str]:
    formula = "exp(z) / Σ exp(z)" if layer.activation == "softmax" else f"{layer.activation}(z)"
    lines = [f"  {heading}: z = Σ input × w{' + b' if layer.biases.size else ''}, then y = {formula}"]
    for unit, name in enumerate(names[:MOST_UNITS]):
        z, y = _number(layer.sums[unit]), _number(layer.outputs[unit])
        bias = f" + {_factor(layer.biases[unit])}" if layer.biases.size else ""
        lines.append(f"    {name}  z = {_sum(layer.inputs, layer.weights[:, unit])}{bias} = {z}")
        margin = " " * (6 + len(name))
        if layer.activation == "softmax":
            lines.append(f"{margin}y = exp({z}) / Σ exp(z) = {y}")
        else:
            lines.append(f"{margin}y = {layer.activation}({z}) = {y}, with slope f'(z) = {_number(layer.slopes[unit])}")
    return lines + _and_more(len(names))


def _error(architecture: Architecture, found: Pass, names: Sequence[str]) -> list[str]:
    pairs = list(zip(found.layers[-1].outputs, found.target, strict=True))
    lines = []
    if isinstance(loss := architecture.loss, Formula):
        errors, blames = _own_loss(loss, found)
        formula, terms = f"Σ {loss}(y, t)", [_factor(error) for error in errors]
        lines = [
            f"  {name}  {loss}({_number(y)}, {_number(t)}) = {_number(error)}, with slope ∂E/∂y = {_number(blame)}"
            for name, (y, t), error, blame in zip(names[:MOST_UNITS], pairs, errors, blames, strict=False)
        ]
    elif loss == "squared":
        formula, terms = "½ Σ (y − t)²", [f"½ ({_number(y)} − {_factor(t)})²" for y, t in pairs]
    else:
        formula = "−Σ t log y"
        if architecture.output == "logistic":
            formula = "−Σ (t log y + (1 − t) log(1 − y))"
            pairs = [pair for y, t in pairs for pair in ((y, t), (1 - y, 1 - t))]
        terms = [f"{_number(t)} × (−log {_number(y)})" for y, t in pairs if t]
    if len(terms) > MOST_TERMS:
        terms[MOST_TERMS:] = [f"… {len(terms) - MOST_TERMS:,} more terms"]
    total = f"{' + '.join(terms)} = " if len(terms) > 1 or not lines else ""
    return [*lines, f"  E = {formula} = {total}{_number(found.error)}"]


def _own_loss(loss: Formula, found: Pass) -> list[Matrix]:
    """Each output's error and ∂E/∂y, which is the δ of a unit whose slope is 1."""
    top = found.layers[-1]
    with np.errstate(all="ignore"):
        return [np.broadcast_to(each, top.outputs.shape) for each in loss(top.sums, top.outputs, 1.0, found.target)]


def _output_deltas(architecture: Architecture, found: Pass, units: range) -> tuple[str, list[str]]:
    top, t = found.layers[-1], found.target
    if isinstance(architecture.loss, Formula):
        blame = _own_loss(architecture.loss, found)[1]
        symbol = factor = "∂E/∂y"
        terms = factors = [_factor(blame[unit]) for unit in units]
    else:
        blame = top.outputs - t
        symbol, factor = "y − t", "(y − t)"
        terms = [f"{_number(top.outputs[unit])} − {_factor(t[unit])}" for unit in units]
        factors = [f"({term})" for term in terms]
    if architecture.loss == "cross_entropy":
        return "δ = y − t (the slope cancels)", terms
    if architecture.output == "softmax":
        shared = _factor(float(blame @ top.outputs))
        deltas = [f"({terms[unit]} − {shared}) × {_factor(top.outputs[unit])}" for unit in units]
        return f"δ = ({symbol} − Σ {factor} y) × y", deltas
    return f"δ = {factor} × f'(z)", [f"{factors[unit]} × {_factor(top.slopes[unit])}" for unit in units]


def _gradients(layer: LayerPass, unit: int, name: str, sources: Sequence[str], delta: str) -> list[str]:
    margin, value = " " * (6 + len(name)), layer.deltas[unit]
    lines = [f"    {name}  δ = {delta} = {_number(value)}"]
    lines += [
        f"{margin}∂E/∂w({sources[source]}→{name}) = {_factor(layer.inputs[source])} × {_factor(value)} = "
        + _number(layer.gradient[source, unit])
        for source in _largest(layer.inputs)
    ]
    if len(sources) > MOST_TERMS:
        lines.append(f"{margin}… and {len(sources) - MOST_TERMS:,} more weights")
    return lines


def _largest(values: Matrix) -> list[int]:
    return sorted(np.argsort(-np.abs(values), kind="stable")[:MOST_TERMS].tolist())


def _sum(left: Matrix, right: Matrix) -> str:
    """Σ left × right, with the terms that are left out added up, so that the line stays true."""
    shown = _largest(left * right)
    terms = [f"{_factor(left[place])} × {_factor(right[place])}" for place in shown]
    if len(shown) < len(left):
        terms.append(f"{_factor(np.delete(left * right, shown).sum())} [{len(left) - len(shown):,} more terms]")
    return " + ".join(terms)


def _and_more(units: int) -> list[str]:
    return [f"    … and {units - MOST_UNITS:,} more units"] if units > MOST_UNITS else []


def _number(value: float) -> str:
    return f"{value + 0.0:.4g}"  # adding 0 turns −0 into 0


def _factor(value: float) -> str:
    return f"({_number(value)})" if value < 0 else _number(value)


def _list(values: Iterable[float]) -> str:
    numbers = [_number(value) for value in values]
    shown = numbers if len(numbers) <= 2 * MOST_TERMS else [*numbers[:MOST_TERMS], f"… {len(numbers):,} in all"]
    return f"({', '.join(shown)})"
