"""A model as steps, found by running its own code on symbols. A new block or activation needs nothing here."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.cases import finite
from netling.core.state import State
from netling.equations import Values, activations
from netling.export.steps import Program, Step, leading_to
from netling.export.symbols import Symbol, as_step, layer
from netling.tables.features.blocks import Block
from netling.tables.model import TableModel


def describe_net(state: State) -> Program:
    return _program(_net(state, _input(state.architecture.sizes[0]), "").step)


def describe_table(model: TableModel, double: bool = False) -> Program:
    """With `double`, the slots are standardized in float64, as `predict` does it."""
    ensembles, nets = itertools.count(1), itertools.count(1)
    scaling = {name: [getattr(slot, name) for slot in model.slots] for name in ("center", "scale", "fill")}

    def features_of(blocks: Sequence[Block], values: Symbol, absent: Symbol) -> Values:
        _label(values, "values", "Standardize the inputs, and fill the gaps.")
        _label(absent, "absent", "Mark the gaps.")
        _name_arrays(values.step, "", scaling)
        number = next(ensembles)
        prefix = f"set{number}_" if len(model.ensembles) > 1 else ""
        parts: list[Values] = [Symbol(as_step(block(values, absent))) for block in blocks]
        for block, part in zip(blocks, parts, strict=True):
            kind = block.tag
            _label(part, "features", f"Features: {kind}.")
            _name_arrays(part.step, f"{prefix}{kind}_", vars(block))
        features: Values = np.concatenate(parts, axis=1)
        _label(features, "features", f"Feature set {number}, for the nets that follow." if prefix else "")
        return features

    def outputs_of(state: State, features: Symbol) -> Symbol:
        return _net(state, features, str(next(nets)) if len(model.members) > 1 else "")

    rows = _input(len(model.slots))
    result = as_step(model.compute(rows.astype(np.float64) if double else rows, features_of, outputs_of))
    _name_arrays(result, "output_", {"middle": model.middle, "spread": model.spread})
    for step in leading_to(result):
        if not step.name and any(operand.name in ("layer", "answer") for operand in step.operands):
            step.name = "answer"
    _label(Symbol(result), "answer", "The probabilities." if model.classes else "The answer, in the target's units.")
    return _program(result)


def _input(width: int) -> Symbol:
    return Symbol(Step("input", (), width, name="inputs"))


def _net(state: State, y: Symbol, number: str) -> Symbol:
    architecture = state.architecture
    weights, biases = architecture.split(finite("net.parameters", state.parameters))
    for depth, activation in enumerate(architecture.activations):
        y = layer(y, weights[depth], biases[depth], activation)
        y.step.array_name = f"net{number}_layer{depth + 1}" if number else f"layer{depth + 1}"
        if depth == 0:
            y.step.note = f"Net {number}: {architecture}." if number else f"The net: {architecture}."
    return y


def _program(result: Step) -> Program:
    steps = leading_to(result)
    used = {step.activation for step in steps} - {"linear", "softmax"}
    return Program(steps, {name: leading_to(getattr(activations, name)(_input(2))[0].step) for name in sorted(used)})


def _label(symbol: Symbol, name: str, note: str) -> None:
    """The first label stays: a block may hand back the very step that it was given."""
    step = symbol.step
    if step.operation != "layer" and not step.note:
        step.name, step.note = step.name or name, note


def _name_arrays(result: Step, prefix: str, known: Mapping[str, Any]) -> None:
    """Call the arrays on the way to `result` what the model calls them."""

    def name_of(step: Step, array: NDArray[Any]) -> str:
        with np.errstate(over="ignore"):
            equal = (name for name, each in known.items() if np.array_equal(np.asarray(each, step.array.dtype), array))
            return next(equal, "")

    for step in leading_to(result):
        if not step.array.size or step.array_name:
            continue
        name = name_of(step, step.array)
        if not name and step.operation == "constant" and np.ptp(step.array) and (name := name_of(step, -step.array)):
            # As the negative of another array, it takes no room of its own.
            twin = Step("constant", (), step.width, step.dtype, -step.array, array_name=prefix + name)
            twin.serial = -step.serial  # before everything that could use it
            step.operation, step.operands = "negative", (twin,)
        step.array_name = prefix + (name or "constant")
