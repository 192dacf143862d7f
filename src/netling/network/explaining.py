"""One case's forward and backward pass, with the numbers filled in.

The numbers come from running `equations/backprop.py` itself; this file only writes them down.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from netling.core.architecture import Architecture, Array
from netling.core.cases import Cases, finite
from netling.equations import backprop
from netling.equations.workspace import ArrayWorkspace, Matrix
from netling.errors import NetlingError

MOST_UNITS = 8  # written out for each layer
MOST_TERMS = 8  # written out for each sum


@dataclass(frozen=True, eq=False)
class LayerPass:
    """One layer's numbers for one case. Each is (units,) unless it says otherwise."""

    activation: str
    inputs: Matrix  # (inputs,): the outputs of the layer below
    weights: Matrix  # (inputs, units)
    biases: Matrix
    sums: Matrix  # z
    outputs: Matrix  # y
    slopes: Matrix  # f'(z)
    blame: Matrix | None  # ∂E/∂y, passed back from the layer above; None for the output layer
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
            activation=str(name),
            inputs=net.y[layer - 1][0],
            weights=net.W[layer],
            biases=net.b[layer],
            sums=sums[layer],
            outputs=net.y[layer][0],
            slopes=net.slope[layer][0],
            blame=net.blame[layer][0] if layer < net.depth else None,
            deltas=net.delta[layer][0],
            gradient=net.dW[layer],
        )
        for layer, name in enumerate(architecture.activations, 1)
    )
    return Pass(layers, net.targets[0], float(np.sum(error)))


def explain(architecture: Architecture, parameters: Array, x: ArrayLike, target: ArrayLike) -> str:
    """The pass as text. Of large layers, only the first units and the largest terms are written out."""
    found = trace(architecture, parameters, x, target)
    names = _unit_names(architecture)
    lines = [f"Input x = {_list(found.layers[0].inputs)}, target t = {_list(found.target)}", "", "Forward"]
    for place, layer in enumerate(found.layers):
        lines += _forward(layer, place + 1, names[place + 1])
    lines += ["", "Error", *_error(architecture, found), "", "Backward, with δ = ∂E/∂z"]
    for place in reversed(range(len(found.layers))):
        layer, shown = found.layers[place], range(min(len(names[place + 1]), MOST_UNITS))
        if layer.blame is None:
            rule, deltas = _output_deltas(architecture, found, shown)
        else:
            above = found.layers[place + 1]
            rule = "δ = (Σ w δ of the layer above) × f'(z)"
            deltas = [f"({_sum(above.weights[unit], above.deltas)}) × {_factor(layer.slopes[unit])}" for unit in shown]
        lines.append(f"  Layer {place + 1}: {rule}, then ∂E/∂w = (the weight's input) × δ and ∂E/∂b = δ")
        for unit, delta in enumerate(deltas):
            lines += _gradients(layer, unit, names[place + 1][unit], names[place], delta)
        lines += _and_more(len(layer.deltas))
    return "\n".join([*lines, "", "Gradient descent now changes each weight by −rate × ∂E/∂w."])


def _unit_names(architecture: Architecture) -> list[list[str]]:
    """x1 for an input, h1 for a hidden unit (h2.1 for one in the second of several layers), o1 for an output."""
    depth = len(architecture.hidden)
    prefixes = ["x", *(f"h{layer + 1}." if depth > 1 else "h" for layer in range(depth)), "o"]
    return [
        [f"{prefix}{unit + 1}" for unit in range(units)]
        for prefix, units in zip(prefixes, architecture.sizes, strict=True)
    ]


def _forward(layer: LayerPass, number: int, names: Sequence[str]) -> list[str]:
    formula = "exp(z) / Σ exp(z)" if layer.activation == "softmax" else f"{layer.activation}(z)"
    lines = [f"  Layer {number}: z = Σ input × w + b, then y = {formula}"]
    for unit, name in enumerate(names[:MOST_UNITS]):
        z, y = _number(layer.sums[unit]), _number(layer.outputs[unit])
        lines.append(
            f"    {name}  z = {_sum(layer.inputs, layer.weights[:, unit])} + {_factor(layer.biases[unit])} = {z}"
        )
        margin = " " * (6 + len(name))
        if layer.activation == "softmax":
            lines.append(f"{margin}y = exp({z}) / Σ exp(z) = {y}")
        else:
            lines.append(f"{margin}y = {layer.activation}({z}) = {y}, with slope f'(z) = {_number(layer.slopes[unit])}")
    return lines + _and_more(len(names))


def _error(architecture: Architecture, found: Pass) -> list[str]:
    pairs = list(zip(found.layers[-1].outputs, found.target, strict=True))
    if architecture.loss == "squared":
        formula, terms = "½ Σ (y − t)²", [f"½ ({_number(y)} − {_factor(t)})²" for y, t in pairs]
    else:
        formula = "−Σ t log y"
        if architecture.output == "logistic":
            formula = "−Σ (t log y + (1 − t) log(1 − y))"
            pairs = [pair for y, t in pairs for pair in ((y, t), (1 - y, 1 - t))]
        terms = [f"{_number(t)} × (−log {_number(y)})" for y, t in pairs if t]
    if len(terms) > MOST_TERMS:
        terms[MOST_TERMS:] = [f"… {len(terms) - MOST_TERMS:,} more terms"]
    return [f"  E = {formula} = {' + '.join(terms)} = {_number(found.error)}"]


def _output_deltas(architecture: Architecture, found: Pass, units: range) -> tuple[str, list[str]]:
    top, t = found.layers[-1], found.target
    misses = [f"{_number(top.outputs[unit])} − {_factor(t[unit])}" for unit in units]
    if architecture.loss == "cross_entropy":
        return "δ = y − t (the slope cancels)", misses
    if architecture.output == "softmax":
        shared = _factor(float((top.outputs - t) @ top.outputs))
        terms = [f"({misses[unit]} − {shared}) × {_factor(top.outputs[unit])}" for unit in units]
        return "δ = (y − t − Σ (y − t) y) × y", terms
    return "δ = (y − t) × f'(z)", [f"({misses[unit]}) × {_factor(top.slopes[unit])}" for unit in units]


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
