"""A model and its cases, in the one form that surfaces are drawn from."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netling.core.architecture import RANGES
from netling.core.cases import Cases, as_numbers, as_rows, finite
from netling.errors import NetlingError
from netling.plots.words import Names, amount, named, plain

if TYPE_CHECKING:
    from netling.network import Network

Numbers = NDArray[Any]
Key = int | str  # a place counted from 0, or a name


@dataclass(frozen=True)
class Input:
    """One input. The values of one with categories are places in that list."""

    name: str
    low: float
    high: float
    typical: float
    categories: tuple[str, ...] = ()
    origin: str = ""  # of a date, whose values are the days since then

    def span(self) -> tuple[float, float]:
        """The ends of its axis, with room for the outermost cases."""
        margin = 0.5 if self.categories else 0.08 * (self.high - self.low) or max(0.5, 0.1 * abs(self.low))
        return self.low - margin, self.high + margin

    def steps(self, count: int) -> Numbers:
        """The middles of equal cells across its axis: so many, or one for each category on it."""
        if self.categories:
            return np.arange(self.high + 1)
        return np.linspace(*self.span(), 2 * count + 1)[1::2]

    def read(self, value: object) -> float:
        if self.categories:
            return place_of(f"The value of {self.name}", plain(value), self.categories)
        try:
            if self.origin:
                return float((np.datetime64(str(value)) - np.datetime64(self.origin)) / np.timedelta64(1, "D"))
            if np.isfinite(number := float(value)):  # type: ignore[arg-type]
                return number
        except (TypeError, ValueError):
            pass
        raise NetlingError(
            f"The value of {self.name} must be a {'date' if self.origin else 'number'}; found {value!r}."
        )

    def spell(self, value: float) -> str:
        if self.origin:
            return str(np.datetime64(self.origin) + np.timedelta64(math.floor(value), "D"))
        return self.categories[int(value)] if self.categories else amount(value)


@dataclass(frozen=True, eq=False)
class Subject:
    inputs: Sequence[Input]
    predict: Callable[[Numbers], Numbers]  # from (rows, inputs) to (rows, outputs)
    outputs: Sequence[str]
    classes: Sequence[str] = ()  # one for each output, or two for a single one
    limits: tuple[float, float] | None = None  # of the outputs, if they have any
    rows: Numbers | None = None
    targets: Numbers | None = None  # (rows, outputs)

    def place(self, option: str, key: Key) -> int:
        return place_of(option, key, [given.name for given in self.inputs])

    def held(self, at: Mapping[Key, object] | None) -> Numbers:
        """One row of typical values, but for those given."""
        row = np.array([given.typical for given in self.inputs], float)
        for key, value in (at or {}).items():
            place = self.place("Each input in at", key)
            row[place] = self.inputs[place].read(value)
        return row

    def strongest(self, count: int, row: Numbers, among: Sequence[int]) -> list[int]:
        """The inputs that move the outputs most when each alone runs across its range, numbers before categories."""
        if len(among) <= count:
            return list(among)
        effects = {}
        for place in among:
            steps = self.inputs[place].steps(9)
            probes = np.tile(row, (len(steps), 1))
            probes[:, place] = steps
            effects[place] = (not self.inputs[place].categories, float(self.predict(probes).std(axis=0).sum()))
        return sorted(sorted(among, key=lambda place: effects[place], reverse=True)[:count])


def place_of(option: str, key: Key, names: Sequence[str]) -> int:
    if isinstance(key, str) and plain(key) in names:
        return list(names).index(plain(key))
    if isinstance(key, int | np.integer) and 0 <= key < len(names):
        return int(key)
    choices = ", ".join(names[:12]) + ", …" * (len(names) > 12)
    raise NetlingError(f"{option} must be one of {choices}; found {key!r}.")


def of_network(
    net: "Network",
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    inputs: Names = None,
    classes: Names = None,
    limits: ArrayLike | None = None,
) -> Subject:
    architecture, width, outputs = net.architecture, net.sizes[0], net.sizes[-1]
    if X is None and y is not None:
        raise NetlingError("y was given without X. Give both, or neither.")
    rows = None if X is None else finite("X", as_rows("X", X, width))
    if rows is not None and not len(rows):
        raise NetlingError("X has no rows. Give some cases, or leave X out.")
    targets = None if rows is None or y is None else Cases.of(architecture, rows, y).targets
    if limits is None and rows is not None:
        ends = np.column_stack([rows.min(axis=0), rows.max(axis=0)])
    else:
        ends = _ends((0, 1) if limits is None else limits, width)
    typical = ends.mean(axis=1) if rows is None else np.median(rows, axis=0)
    names = named("inputs", getattr(X, "columns", None) if inputs is None else inputs, width, "x")
    described = [
        Input(name, float(ends[place, 0]), float(ends[place, 1]), float(typical[place]))
        for place, name in enumerate(names)
    ]
    # Several logistic outputs are classes only if each case has just one of them on.
    exclusive = architecture.output == "softmax" or (
        architecture.output == "logistic" and outputs > 1 and (targets is None or np.allclose(targets.sum(axis=1), 1))
    )
    kinds = named("classes", classes, max(outputs, 2), first=0) if exclusive or classes is not None else []
    labels = [f"output for {name}" for name in kinds[-outputs:]] or named("", None, outputs, "output ")
    return Subject(described, net.predict, labels, kinds, RANGES.get(architecture.output), rows, targets)


def _ends(limits: ArrayLike, inputs: int) -> Numbers:
    ends = as_numbers("limits", limits).astype(float)
    if ends.shape not in ((2,), (inputs, 2)) or not np.isfinite(ends).all() or (ends[..., 0] >= ends[..., 1]).any():
        raise NetlingError("limits must be (low, high) with low below high: one pair, or one for each input.")
    return np.broadcast_to(ends, (inputs, 2))
