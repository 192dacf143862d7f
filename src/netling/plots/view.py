"""A model and its cases, in the one form that pictures are drawn from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netling.core.architecture import Architecture
from netling.core.axes import Input, slot_inputs
from netling.core.captions import distinct, plain
from netling.core.cases import Cases, as_numbers, finite
from netling.core.model import Interface, Net, Slot, as_model
from netling.core.state import State
from netling.errors import NetlingError
from netling.plots.words import Names, named, whole_names

Numbers = NDArray[Any]


@dataclass(frozen=True, eq=False)
class ModelView:
    inputs: Sequence[Input]
    predict: Callable[[Numbers], Numbers]  # from (rows, inputs) to (rows, outputs)
    outputs: Sequence[str]
    classes: Sequence[str] = ()  # one for each output, or two for a single one
    limits: tuple[float, float] | None = None  # of the outputs, if they have any
    rows: Numbers | None = None
    targets: Numbers | None = None  # (rows, outputs)
    slots: Sequence[Slot] = ()  # of a table model
    names: Sequence[str] = ()  # of the inputs, in full


def view_of(
    model: Any,
    X: Any = None,
    y: Any = None,
    inputs: Names = None,
    classes: Names = None,
    limits: ArrayLike | None = None,
) -> ModelView:
    model = as_model(model)
    interface = model.interface
    if not interface.inputs:
        raise NetlingError("This model uses no column, so there is nothing to draw: it always gives the same answer.")
    if X is None and y is not None:
        raise NetlingError("y was given without X. Give both, or neither.")
    rows = None if X is None else model.read(X)
    if rows is not None and not len(rows):
        raise NetlingError("X has no rows. Give some cases, or leave X out.")
    if interface.is_table:
        if not (inputs is None and classes is None and limits is None):
            raise NetlingError("A table model knows its own names and ranges. Leave out inputs, classes and limits.")
        known = np.zeros((0, interface.inputs)) if rows is None else rows
        names = [slot.name for slot in interface.slots]
        usual = interface.background if rows is None else rows
        axes = slot_inputs(interface.slots, known if usual is None else usual, made_up=rows is None)
        targets = None if y is None else _table_targets(interface, y, len(known))
        labels = distinct(interface.classes)
        outputs = [f"probability of {label}" for label in labels] or distinct(interface.targets)
    else:
        architecture = interface.nets[0].architecture
        names = whole_names("inputs", getattr(X, "columns", None) if inputs is None else inputs, interface.inputs, "x")
        axes = _net_inputs(distinct(names), rows, limits)
        targets = None if rows is None or y is None else Cases.of(architecture, rows, y).targets
        classifies = classes is not None or _has_classes(architecture, targets)
        labels = named("classes", classes, max(interface.outputs, 2), first=0) if classifies else []
        outputs = [f"output for {label}" for label in labels[-interface.outputs :]]
        outputs = outputs or named("outputs", None, interface.outputs, "output ")
    return ModelView(axes, model.answer, outputs, labels, interface.limits, rows, targets, interface.slots, names)


def _has_classes(architecture: Architecture, targets: Numbers | None) -> bool:
    """Several logistic outputs are classes only if each case has just one of them on."""
    if architecture.output == "logistic" and architecture.sizes[-1] > 1:
        return targets is None or np.allclose(targets.sum(axis=1), 1)
    return architecture.output == "softmax"


def _net_inputs(names: list[str], rows: Numbers | None, limits: ArrayLike | None) -> list[Input]:
    if limits is None and rows is not None:
        ends = np.column_stack([rows.min(axis=0), rows.max(axis=0)])
    else:
        ends = as_numbers("limits", (0, 1) if limits is None else limits).astype(float)
        if ends.shape not in ((2,), (len(names), 2)) or not (np.isfinite(ends).all() and (np.diff(ends) > 0).all()):
            raise NetlingError("limits must be (low, high) with low below high: one pair, or one for each input.")
        ends = np.broadcast_to(ends, (len(names), 2))
    typical = ends.mean(axis=1) if rows is None else np.median(rows, axis=0)
    return list(map(Input, names, ends[:, 0].tolist(), ends[:, 1].tolist(), typical.tolist(), strict=True))


def _table_targets(interface: Interface, y: Any, rows: int) -> Numbers:
    """NaN where a value is missing or a label unknown, which leaves that case out of the picture."""
    given = np.asarray(y, object)
    if given.size != rows * len(interface.targets):
        raise NetlingError(f"X has {rows:,} rows but y has the shape {given.shape}. Give each row's target.")
    if not interface.classes:
        try:
            return given.astype(float).reshape(rows, -1)
        except TypeError, ValueError:
            raise NetlingError("This model predicts numbers, but y holds something else. Give numbers.") from None
    places = {key: place for place, label in enumerate(interface.classes) for key in (str(label), label)}
    numbers = np.array([places.get(label, places.get(str(label), -1)) for label in given.ravel()], int)
    return np.where(numbers[:, None] < 0, np.nan, numbers[:, None] == np.arange(len(interface.classes)))


def first_net(model: Any, inputs: Names = None, outputs: Names = None) -> tuple[State, Names, Names]:
    """A plain net or a table model's first, with names for its inputs and outputs: those given, or the model's."""
    interface = as_model(model).interface
    if not interface.nets:
        raise NetlingError("This model holds no net, so there are no weights to draw: it always gives the same answer.")
    net = interface.nets[0]
    finite_parameters(net)
    if interface.is_table and inputs is None:
        inputs = interface.features[0]
    if interface.is_table and outputs is None:
        outputs = (interface.classes or interface.targets)[-net.architecture.sizes[-1] :]
    return net, inputs, outputs


def finite_parameters(net: Net | State) -> Numbers:
    return finite("net.parameters", net.parameters, net.architecture.dtype)


def as_sweep(runs: Any) -> Any:
    if not hasattr(runs, "settings"):
        raise NetlingError("There is no sweep to draw. Give what nl.sweep returns.")
    return runs


def named_nets(nets: Any) -> list[tuple[str, Net]]:
    """One net, which has no name, or a dict that names several."""
    named = nets if isinstance(nets, Mapping) else {"": nets}
    if not named:
        raise NetlingError("There is no net to draw. Give one, or a dict with names.")
    return [(plain(name), as_net(net)) for name, net in named.items()]


def as_net(model: Any) -> Net:
    if as_model(model).interface.is_table:
        raise NetlingError("This picture needs a plain Network. A table model has graph, weights, surface and curve.")
    return cast(Net, model)
