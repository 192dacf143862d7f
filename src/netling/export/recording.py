"""A model as a program, found by running its own code on symbols. A new block or activation needs nothing here."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.cases import finite
from netling.core.formula import Formula
from netling.core.model import Model
from netling.core.program import COMPARISONS, LOGIC, Node, Program, leading_to
from netling.core.state import State
from netling.core.symbols import LEAST_PRECISION, RecordingError, Symbol, as_node, input_symbol, layer
from netling.equations import Values, activations
from netling.errors import NetlingError
from netling.export.c.names import word


def record(model: Model, double: bool = False) -> Program:
    """With `double`, the slots are standardized in float64, as `predict` does it."""
    interface = model.interface
    set_numbers, net_numbers = itertools.count(1), itertools.count(1)
    scaling = {name: [getattr(slot, name) for slot in interface.slots] for name in ("center", "scale", "fill")}

    def features_of(blocks: Sequence[Any], values: Symbol, absent: Symbol) -> Values:
        _label(values.node, "values", "Standardize the inputs, and fill the gaps.")
        _label(absent.node, "absent", "Mark the gaps.")
        _name_arrays(values.node, "", scaling)
        number = next(set_numbers)
        prefix = f"set{number}_" if len(interface.features) > 1 else ""
        parts: list[Values] = [Symbol(as_node(block(values, absent))) for block in blocks]
        for block, part in zip(blocks, parts, strict=True):
            _label(part.node, "features", f"Features: {block.tag}.")
            _name_arrays(part.node, f"{prefix}{block.tag}_", vars(block))
        features: Values = np.concatenate(parts, axis=1)
        _label(features.node, "features", f"Feature set {number}, for the nets that follow." if prefix else "")
        return features

    def outputs_of(states: Sequence[State], features: Symbol) -> Iterator[Symbol]:
        for state in states:
            yield _net(state, features, str(next(net_numbers)) if len(interface.nets) > 1 else "")

    rows = input_symbol(interface.inputs)
    try:
        result = as_node(model.compute(rows.astype(np.float64) if double else rows, features_of, outputs_of))
    except RecordingError as error:
        raise NetlingError(
            f"This model uses {error.feature}, which cannot be exported. A plain net can: train with --hidden."
        ) from None
    _name_arrays(result, "output_", interface.scaling)
    nodes = leading_to(result)
    for node in nodes:
        if not node.name and any(operand.name in ("layer", "answer") for operand in node.operands):
            node.name = "answer"
    _label(result, "answer", "The probabilities." if interface.classes else "The answer, in the target's units.")
    return _program(nodes, interface.nets)


def record_unrounded(compute: Callable[..., Values], inputs: int, nets: Sequence[State]) -> Program:
    """A model's `compute` with all its numbers as they are, to be run in float64. Its nodes get no names."""

    def features_of(blocks: Sequence[Any], values: Symbol, absent: Symbol) -> Values:
        return np.concatenate([block(values, absent) for block in blocks], axis=1)

    def outputs_of(states: Sequence[State], features: Symbol) -> Iterator[Symbol]:
        return (_net(state, features, "") for state in states)

    with LEAST_PRECISION.set(np.float64):
        return _program(leading_to(as_node(compute(input_symbol(inputs), features_of, outputs_of))), nets)


def _program(nodes: list[Node], nets: Sequence[State]) -> Program:
    functions = {_key(each): each for state in nets for each in state.architecture.activations}
    used = sorted({node.activation for node in nodes} - {"linear", "softmax"})
    return Program(nodes, {key: _activation(functions[key]) for key in used})


def _key(activation: str | Formula) -> str:
    """A user's function may have any name, such as that of a built-in one or of another of theirs."""
    if isinstance(activation, str):
        return activation
    is_identity = activation.results[0] == 0
    return "linear" if is_identity else f"{word(activation.name) or 'f'}_{activation.digest}"


def _activation(activation: str | Formula) -> list[Node]:
    z: Values = input_symbol(2)
    if isinstance(activation, str):
        return leading_to(as_node(getattr(activations, activation)(z)[0]))
    nodes = [z.node]
    for operation, *places in activation.lines:
        if operation == "constant":
            nodes.append(as_node(places[0]))
        else:
            dtype = np.bool_ if operation in COMPARISONS + LOGIC else np.float32
            nodes.append(Node(operation, tuple(nodes[place] for place in places), z.node.width, dtype))
    y = nodes[activation.results[0]]
    if z.node not in leading_to(y):  # a constant, which must still take the shape of z
        y = as_node(np.where(z > 0, Symbol(y), Symbol(y)))
    return leading_to(y)


def _net(state: State, inputs: Symbol, number: str) -> Symbol:
    architecture = state.architecture
    weights, biases = architecture.split(finite("net.parameters", state.parameters, LEAST_PRECISION.get().__name__))
    outputs: list[Values] = [inputs]
    for depth, (shape, activation) in enumerate(zip(architecture.layers, architecture.activations, strict=True)):
        below: Values = np.concatenate([outputs[source] for source in shape.sources], axis=1)
        if len(shape.sources) > 1:
            below.node.name = "joined"
        offsets = biases[depth] if architecture.bias else np.zeros(shape.units)  # the formats leave zeros out
        y = layer(below, weights[depth], offsets, _key(activation))
        y.node.array_name = f"net{number}_layer{depth + 1}" if number else f"layer{depth + 1}"
        if depth == 0:
            y.node.note = f"Net {number}: {architecture}." if number else f"The net: {architecture}."
        outputs.append(y)
    return y


def _label(node: Node, name: str, note: str) -> None:
    """The first label stays: a block may hand back the very node that it was given."""
    if node.operation != "layer" and not node.note:
        node.name = node.name or name
        node.note = note


def _name_arrays(result: Node, prefix: str, known: Mapping[str, Any]) -> None:
    """Call the arrays on the way to `result` what the model calls them."""

    def name_of(node: Node, array: NDArray[Any]) -> str:
        with np.errstate(over="ignore"):
            equal = (name for name, each in known.items() if np.array_equal(np.asarray(each, node.array.dtype), array))
            return next(equal, "")

    for node in leading_to(result):
        if not node.array.size or node.array_name or node.array.dtype == bool:
            continue
        name = name_of(node, node.array)
        if not name and node.operation == "constant" and np.ptp(node.array) and (name := name_of(node, -node.array)):
            # As the negative of another array, it takes no room of its own.
            twin = Node("constant", (), node.width, node.dtype, -node.array, array_name=prefix + name)
            twin.serial = -node.serial  # before everything that could use it
            node.operation, node.operands = "negative", (twin,)
        node.array_name = prefix + (name or "constant")
