"""Labelled rows: the inputs as a frame, the targets as numbers, and each row's weight, group and time."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netling.core.architecture import Array64
from netling.core.cases import as_numbers, sample_weights
from netling.core.model import Label
from netling.errors import NetlingError

if TYPE_CHECKING:  # the playground imports this file in a browser, which has no Polars
    from netling.tables.borrowed import Inputs

MAX_CLASSES = 10_000
MAX_TARGET_VALUES = 100_000_000  # rows × classes

Indices = NDArray[np.intp]


def find_classes(labels: ArrayLike) -> tuple[Label, ...]:
    """The distinct labels, sorted."""
    array = np.asarray(labels).ravel()
    found = set(array.tolist()) if array.dtype == object else set(np.unique(array).tolist())
    found = {label.item() if isinstance(label, np.generic) else label for label in found}
    if not all(isinstance(label, Label) and label == label for label in found):
        raise NetlingError("Every row needs a label, as text or a number; y has NaN or other gaps. Drop those rows.")
    if len({isinstance(label, str) for label in found}) > 1:
        raise NetlingError("The labels mix text and numbers. Make them all text.")
    if len(found) > MAX_CLASSES:
        raise NetlingError(f"There are {len(found):,} classes, and the limit is {MAX_CLASSES:,}. Merge the rare ones.")
    return tuple(sorted(found))


def class_numbers(labels: ArrayLike, classes: Sequence[Label]) -> Indices:
    """Each label's place among `classes`, or −1."""
    places = {label: place for place, label in enumerate(classes)}
    return np.array([places.get(label, -1) for label in np.asarray(labels).ravel().tolist()], np.intp)


def amounts(y: ArrayLike) -> Array64:
    """(rows, targets)."""
    values = as_numbers("y", y).astype(np.float64, order="C")  # a frame lies by columns, and the engine reads rows
    if values.ndim not in (1, 2) or values.shape[1:] == (0,):
        raise NetlingError(f"y must have the shape (rows,) or (rows, targets); found {values.shape}.")
    values = values[:, None] if values.ndim == 1 else values
    if not (np.abs(values) < 1e150).all():
        row = (np.abs(values) < 1e150).all(axis=1).argmin()
        raise NetlingError(f"y has NaN, infinity or a value too large in row {row} (counting from 0). Drop that row.")
    return values


def _rows_of(inputs: Inputs, rows: Indices) -> Inputs:
    from netling.tables.borrowed import rows_of

    return rows_of(inputs, rows)


@dataclass(frozen=True, eq=False)
class Examples:
    inputs: Inputs
    answers: NDArray[Any]  # class numbers (rows,), or amounts (rows, targets)
    targets: tuple[str, ...]
    classes: tuple[Label, ...] = ()
    weights: Array64 | None = None  # all above 0
    groups: Indices | None = None
    times: Array64 | None = None  # if the rows are a series: later rows have larger numbers, and several may share one

    @classmethod
    def of(
        cls,
        inputs: Inputs,
        y: ArrayLike,
        targets: Sequence[str],
        classes: Sequence[Label] = (),
        weights: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Rows of weight 0 are left out, as if they had not been given."""
        for name, given in (("y", y), ("groups", groups)):
            if given is not None and np.shape(given)[:1] != (inputs.height,):
                raise NetlingError(f"X has {inputs.height:,} rows, but {name} has the shape {np.shape(given)}.")
        if not inputs.height:
            raise NetlingError("There are no rows to learn from. Give at least one.")
        if inputs.height * len(classes) > MAX_TARGET_VALUES:
            raise NetlingError(f"{inputs.height:,} rows of {len(classes):,} classes are too many. Use fewer of either.")
        if groups is not None:
            groups = np.unique(np.asarray(groups).astype(str), return_inverse=True, axis=0)[1].reshape(-1)
        if weights is not None:
            weights = sample_weights(weights, inputs.height).astype(np.float64)
            if not weights.all():
                kept = np.flatnonzero(weights)
                inputs = _rows_of(inputs, kept)
                y = np.asarray(y)[kept]
                weights = weights[kept]
                groups = None if groups is None else groups[kept]
        answers = class_numbers(y, classes) if classes else amounts(y)
        return cls(inputs, answers, tuple(targets), tuple(classes), weights, groups)

    def __len__(self) -> int:
        return len(self.answers)

    def take(self, rows: Indices) -> Self:
        inputs = _rows_of(self.inputs, rows)
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        times = None if self.times is None else self.times[rows]
        return replace(self, inputs=inputs, answers=self.answers[rows], weights=weights, groups=groups, times=times)

    def without(self, columns: Collection[str]) -> Self:
        from netling.tables.borrowed import without

        return replace(self, inputs=without(self.inputs, columns))

    def prior(self) -> Array64:
        """The best answer without any input: each class's share, or each target's mean."""
        if not self.classes:
            return np.asarray(np.average(self.answers, axis=0, weights=self.weights))
        counts = np.bincount(self.answers, self.weights, len(self.classes))
        return np.asarray(counts / counts.sum())

    def weighted_by_class(self, class_weight: str | dict[Any, float] | None) -> Self:
        if class_weight is None:
            return self
        if class_weight == "balanced":
            factors = 1 / (len(self.classes) * np.maximum(self.prior(), 1e-300))
        elif isinstance(class_weight, dict) and (
            class_weight.keys() <= {*self.classes} or class_weight.keys() > {*self.classes}
        ):
            factors = sample_weights([class_weight.get(label, 1) for label in self.classes], len(self.classes))
        else:
            raise NetlingError(
                f'class_weight must be "balanced", or a dict with labels among {self.classes}; found {class_weight!r}.'
            )
        weights = factors[self.answers] * (1.0 if self.weights is None else self.weights)
        if not weights.any():
            raise NetlingError("class_weight gives every row the weight zero. Give some class a weight above zero.")
        return replace(self, weights=weights.astype(np.float64)).take(np.flatnonzero(weights))

    def check_learnable(self) -> None:
        if self.classes and len(present := np.unique(self.answers)) == 1:
            raise NetlingError(
                f"The rows hold only one class, {self.classes[present[0]]!r}, so there is nothing to tell apart. "
                "Add rows of another class."
            )
