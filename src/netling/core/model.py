"""What exports and pictures know of a model. `Network` and `TableModel` both meet `Model`."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from netling.core import checks
from netling.core.architecture import RANGES, Architecture, Array, Array64
from netling.core.state import State
from netling.equations import Values
from netling.errors import NetlingError, one_of

Label = str | int | float | bool

FARTHEST_DAY = 1e9
MANY_DECIMALS = 7  # stands for so many or more


@dataclass(frozen=True)
class Slot:
    """One used column, as one number per row.

    A number is itself, a category is its place in `categories`, a date is its days since `origin`, and anything
    missing or unknown is NaN.
    """

    name: str
    kind: str = "number"
    low: float = 0.0  # the range met in training
    high: float = 0.0
    center: float = 0.0  # features are made from (value − center) / scale
    scale: float = 1.0
    categories: tuple[str, ...] = ()  # the most frequent first, or false before true
    origin: str = ""  # of a date: the midnight that is day 0, as YYYY-MM-DD
    decimals: int | None = None  # that the training values need; older model files do not say

    def __post_init__(self) -> None:
        one_of("A slot's kind", self.kind, ("number", "category", "date"))
        object.__setattr__(self, "categories", tuple(self.categories))
        if not all(isinstance(text, str) for text in (self.name, self.origin, *self.categories)):
            raise NetlingError("A slot's name, origin and categories must be text.")
        if len(set(self.categories)) < len(self.categories):
            raise NetlingError(f"Slot {self.name!r} lists a category twice.")
        if not np.isfinite([self.low, self.high, self.center, self.scale]).all() or self.scale <= 0:
            raise NetlingError(f"The numbers in column {self.name!r} are too large to work with. Scale them down.")
        if self.decimals is not None:
            checks.whole("A slot's decimals", self.decimals, 0, MANY_DECIMALS)
        if self.kind == "date":
            datetime.date.fromisoformat(self.origin)
            if max(abs(self.low), abs(self.high)) >= FARTHEST_DAY:
                raise NetlingError(f"The dates of column {self.name!r} lie beyond any calendar.")

    @property
    def fill(self) -> float:
        """The standardized value of a gap: the center, or no category."""
        return -1.0 if self.kind == "category" else 0.0


class Threshold(NamedTuple):
    """Of two classes, the one at `place` is the answer wherever its probability is at least `level`."""

    place: int
    level: float


@dataclass(frozen=True, eq=False)
class Interface:
    """What a model takes and gives, and the nets in between. A plain net has only the first three."""

    inputs: int
    outputs: int
    nets: tuple[State, ...]
    slots: tuple[Slot, ...] = ()
    targets: tuple[str, ...] = ()
    classes: tuple[Label, ...] = ()
    features: tuple[list[str], ...] = ()  # the names in each set of features; the first net sees the first set
    scaling: dict[str, Array64] = field(default_factory=dict)  # of each output, such as its middle and its spread
    threshold: Threshold | None = None
    flash: int | None = None  # the budget that it was trained for
    labels: dict[int, Array64] = field(default_factory=dict)  # of each slot whose numbers are names, such as of shops
    background: Array64 | None = None  # (rows, slots): made-up rows like those of training
    marks: tuple[str, ...] = ()  # numbers that were read as missing in the inputs' tables

    @property
    def is_table(self) -> bool:
        return bool(self.targets)

    @property
    def limits(self) -> tuple[float, float] | None:
        """Of the outputs, if they have any."""
        if self.is_table:
            return (0, 1) if self.classes else None
        return RANGES.get(self.nets[0].architecture.output)


class Model(Protocol):
    @property
    def interface(self) -> Interface: ...

    def read(self, X: Any) -> NDArray[Any]:
        """(rows, inputs), from anything that `predict` takes."""

    def answer(self, rows: NDArray[Any]) -> NDArray[Any]:
        """(rows, outputs), from what `read` gives. For classes, their probabilities."""

    def compute(self, rows: Values, features_of: Callable[..., Values], outputs_of: Callable[..., Values]) -> Values:
        """`answer` as NumPy code that also runs on symbols.

        It leaves two stages to the caller: `features_of(blocks, values, absent)` and `outputs_of(states, features)`,
        which gives each net's outputs in turn.
        """


class Net(Model, Protocol):
    """A plain net, which also shows what goes on inside it."""

    @property
    def architecture(self) -> Architecture: ...
    @property
    def parameters(self) -> Array: ...
    def activations(self, X: Any) -> list[Array]: ...
    def error(self, X: Any, y: Any) -> float: ...
    def gradient(self, X: Any, y: Any) -> tuple[float, Array]: ...


def as_model(model: Any) -> Model:
    """The model itself, or the one inside a fitted estimator."""
    inner: Model = getattr(model, "model_", model)
    if not hasattr(type(inner), "interface"):
        raise NetlingError(f"This needs a Network, or a fitted Classifier or Regressor; found {type(model).__name__}.")
    return inner
