"""Table models in the terms of the pictures."""

from typing import TYPE_CHECKING, Any

import numpy as np

from netling.errors import NetlingError
from netling.plots.subject import Input, Numbers, Subject
from netling.plots.words import plain

if TYPE_CHECKING:
    from netling.core.model import Slot
    from netling.core.state import State
    from netling.tables.model import TableModel

MOST_CATEGORIES = 16  # along an axis; a slot lists the most frequent first


def plain_model(model: Any) -> "TableModel | None":
    """The table model itself or the one behind an estimator, and None for a `Network`."""
    if hasattr(model, "architecture"):
        return None
    table: TableModel = getattr(model, "model_", model)
    if not hasattr(table, "slots"):
        raise NetlingError(f"Cannot draw this {type(model).__name__}. Give a Network, or a fitted table model.")
    return table


def of_table(model: "TableModel", X: Any = None, y: Any = None) -> Subject:
    if not model.slots:
        raise NetlingError("This model uses no column, so there is nothing to draw: it always gives the same answer.")
    if X is None and y is not None:
        raise NetlingError("y was given without X. Give both, or neither.")
    rows = None if X is None else model.read(X)
    inputs = [_input(slot, np.zeros(0) if rows is None else rows[:, place]) for place, slot in enumerate(model.slots)]
    targets = None if rows is None or y is None else _targets(model, y, len(rows))
    classes = [plain(label) for label in model.classes]
    outputs = [f"probability of {name}" for name in classes] or [plain(name) for name in model.targets]
    return Subject(inputs, model.answer, outputs, classes, (0.0, 1.0) if classes else None, rows, targets)


def _input(slot: "Slot", values: Numbers) -> Input:
    name, known = plain(slot.name), values[np.isfinite(values)]
    if slot.kind == "category":
        return Input(name, 0, min(len(slot.categories), MOST_CATEGORIES) - 1, 0, tuple(map(plain, slot.categories)))
    return Input(name, slot.low, slot.high, float(np.median(known)) if len(known) else slot.center, origin=slot.origin)


def _targets(model: "TableModel", y: Any, rows: int) -> Numbers:
    """NaN where a value is missing or a label unknown, which leaves that case out of the picture."""
    given = np.asarray(y, object)
    if given.size != rows * len(model.targets):
        raise NetlingError(f"X has {rows:,} rows but y has the shape {given.shape}. Give each row's target.")
    if not model.classes:
        try:
            return given.astype(float).reshape(rows, -1)
        except (TypeError, ValueError):
            raise NetlingError("This model predicts numbers, but y holds something else. Give numbers.") from None
    places = {key: place for place, label in enumerate(model.classes) for key in (str(label), label)}
    kinds = np.array([places.get(label, places.get(str(label), -1)) for label in given.ravel()], int)
    return np.where(kinds[:, None] < 0, np.nan, kinds[:, None] == np.arange(len(model.classes)))


def first_net(model: "TableModel") -> "tuple[State, list[str], list[str]]":
    """The first of the model's nets, with a name for each feature that it sees and for each of its outputs."""
    if not model.ensembles:
        raise NetlingError("This model holds no net, so there are no weights to draw: it always gives the same answer.")
    ensemble = model.ensembles[0]
    features = [name for block in ensemble.blocks for name in block.names(model.slots)]
    state = ensemble.members[0].state
    names = [str(name) for name in model.classes or model.targets]
    return state, features, names[-state.architecture.sizes[-1] :]
