"""What an export needs to know about each kind of model: its columns, its steps and its true answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.cases import as_rows, finite
from netling.core.model import Label, Slot
from netling.core.state import State
from netling.errors import NetlingError
from netling.tables.model import TableModel

LISTED, LISTED_IN_A_LINE = 30, 8
_BOUNDED = {"logistic": 1.0, "softmax": 1.0, "tanh": 2.0}


@dataclass(frozen=True)
class Interface:
    """What goes in and what comes out. A plain net's columns have no names."""

    title: str
    inputs: int
    outputs: int
    slots: tuple[Slot, ...] = ()
    targets: tuple[str, ...] = ()
    classes: tuple[Label, ...] = ()

    def to_json(self) -> dict[str, Any]:
        slots = [{"name": slot.name, "kind": slot.kind} | _details(slot) for slot in self.slots]
        return {"slots": slots, "targets": list(self.targets), "classes": list(self.classes)}

    @property
    def rules(self) -> list[str]:
        """How to fill a row and read the result, in sentences that hold no user's text."""
        if not self.targets:
            return ["The inputs must be finite. Inputs and outputs are those of predict."]
        kinds = {slot.kind for slot in self.slots}
        rules = ["Inputs are raw values, in the units of the training table. A missing value is NaN."]
        if "category" in kinds:
            rules.append("A category is its index. One that is not listed counts as missing: give NaN.")
        if "date" in kinds:
            rules.append("A date is the days since the midnight that starts its slot's origin; 06:00 adds 0.25.")
        outputs = "the probability of each class" if self.classes else "in the units of the training table"
        return [*rules, f"Outputs are {outputs}."]

    @property
    def listing(self) -> list[str]:
        """The order of inputs and outputs, cut short for a terminal."""
        slots = [f"  {at} {slot.name}{_kind(slot)}" for at, slot in enumerate(self.slots[:LISTED])]
        more = [f"  and {self.inputs - LISTED:,} more, listed in the file"] if len(self.slots) > LISTED else []
        outputs = f"Outputs: {'the probabilities of ' * bool(self.classes)}{_some(self.classes or self.targets)}"
        return [
            *["Inputs, with NaN for a missing value:"] * bool(slots),
            *slots,
            *more,
            *[outputs] * bool(self.targets),
        ]


def _some(names: Sequence[Label]) -> str:
    return ", ".join(map(str, names[:LISTED_IN_A_LINE])) + ", …" * (len(names) > LISTED_IN_A_LINE)


def _kind(slot: Slot) -> str:
    if slot.kind == "category":
        return ": " + _some([f"{at} = {text}" for at, text in enumerate(slot.categories)])
    return f": days since {slot.origin} 00:00" if slot.kind == "date" else ""


def _details(slot: Slot) -> dict[str, Any]:
    if slot.kind == "category":
        return {"categories": list(slot.categories)}
    return {"low": float(slot.low), "high": float(slot.high)} | ({"origin": slot.origin} if slot.origin else {})


class NetSubject:
    def __init__(self, network: Any) -> None:
        self._network = network
        self.state: State = network.state
        shape = self.state.architecture
        title = f"a {shape} net of {shape.parameter_count:,} parameters"
        self.interface = Interface(title, shape.sizes[0], shape.sizes[-1])

    def read(self, X: Any) -> NDArray[Any]:
        return finite("X", as_rows("X", X, self.interface.inputs))

    def answer(self, rows: NDArray[Any]) -> Array64:
        return np.asarray(self._network.predict(rows), np.float64)

    def ranges(self, answers: Array64) -> Array64:
        """A linear output's range includes 0: the net is float32 itself, so it rounds in proportion to its values."""
        if bound := _BOUNDED.get(self.state.architecture.output):
            return np.full(self.interface.outputs, bound)
        span = answers.max(axis=0, initial=0) - answers.min(axis=0, initial=0)
        return np.where(span > 0, span, 1.0)


class TableSubject:
    def __init__(self, model: TableModel) -> None:
        self.model, self.answer = model, model.answer
        shapes = [member.state.architecture for member in model.members]
        nets = f"one {shapes[0]} net" if len(shapes) == 1 else f"{len(shapes)} nets"
        size = f"{nets} of {sum(shape.parameter_count for shape in shapes):,} parameters" if shapes else "a constant"
        classes = tuple(label.item() if isinstance(label, np.generic) else label for label in model.classes)
        outputs = len(classes or model.targets)
        self.interface = Interface(
            f"{model.task} by {size}", len(model.slots), outputs, model.slots, model.targets, classes
        )

    def read(self, X: Any) -> NDArray[Any]:
        return self.model.read(X) if self.model.slots else np.zeros((len(X), 0))

    def ranges(self, answers: Array64) -> Array64:
        """A few rows may all have much the same answer, so the targets' spread in training is the least."""
        if self.model.classes:
            return np.ones(self.interface.outputs)
        span = np.maximum(np.ptp(answers, axis=0), np.abs(self.model.spread) if self.model.ensembles else 0)
        return np.where(span > 0, span, np.where(answers[0] != 0, np.abs(answers[0]), 1.0))


Subject = NetSubject | TableSubject


def subject_of(model: Any) -> Subject:
    model = getattr(model, "model_", model)
    if isinstance(model, TableModel):
        return TableSubject(model)
    if isinstance(getattr(model, "state", None), State):
        return NetSubject(model)
    raise NetlingError(
        f"Only a Network or a fitted Classifier or Regressor can be exported; found {type(model).__name__}."
    )


def differences(subject: Subject, answers: Array64, exported: NDArray[Any]) -> Array64:
    """Each output's distance from its true answer, as a share of its range. NaN counts as infinitely far."""
    with np.errstate(all="ignore"):
        shares = np.abs(exported - answers) / subject.ranges(answers)
    return np.where(np.isnan(shares), np.inf, shares)
