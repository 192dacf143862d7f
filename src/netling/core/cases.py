"""Users' inputs, targets and weights, checked and laid out as the engine needs them."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netling.core.architecture import RANGES, Architecture, Array
from netling.core.forks import polars_would_hang
from netling.errors import NetlingError

MAX_ROWS = 2**31 - 1
_DTYPES = {name: np.dtype(name) for name in ("float32", "float64")}
_FLOAT32 = _DTYPES["float32"]


def as_numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    """`values` as an array of real numbers, of any shape and precision."""
    try:
        array = _as_array(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise NetlingError(_why_not_numbers(name, values, error)) from None
    if array.dtype.kind not in "fiub":
        raise NetlingError(_why_not_numbers(name, values, f"found values of type {array.dtype}"))
    if isinstance(values, np.ndarray) and array is not values and np.ma.is_masked(values):
        raise NetlingError(f"{name} has masked values. Fill them in, or use nl.Classifier or nl.Regressor.")
    return array


def _as_array(values: Any) -> NDArray[Any]:
    """Polars converts a whole frame on its threads, but not a single column."""
    if type(values).__module__ == "polars.dataframe.frame" and polars_would_hang():
        return np.column_stack([column.to_numpy() for column in values])
    return np.asarray(values)


def _why_not_numbers(name: str, values: Any, cause: object) -> str:
    if isinstance(values, list | tuple):
        lengths = [len(row) if isinstance(row, list | tuple | np.ndarray) else 1 for row in values]
        for row, length in enumerate(lengths):
            if length != lengths[0]:
                return f"The rows of {name} must be equally long: row 0 has {lengths[0]} values, row {row} {length}."
    return f"{name} must hold real numbers ({cause}). For text and gaps, use nl.Classifier or nl.Regressor."


def as_rows(name: str, values: ArrayLike, columns: int) -> NDArray[Any]:
    """`values` with the shape (rows, columns). A flat list is one column if one is wanted, else one row."""
    if type(values) is np.ndarray and values.dtype is _FLOAT32 and values.ndim == 2 and values.shape[1] == columns:
        return values  # the usual case, where a microsecond matters
    array = as_numbers(name, values)
    rows = array if array.ndim > 1 else array.reshape(-1, 1) if columns == 1 else array.reshape(1, -1)
    if rows.ndim != 2 or rows.shape[1] != columns:
        raise NetlingError(f"This net needs {name} of shape (rows, {columns}); found {array.shape}.")
    return rows


def as_dtype(array: NDArray[Any], dtype: str = "float32") -> Array:
    """Contiguous and aligned. Numbers too large for the type become infinite."""
    if array.dtype is _DTYPES[dtype] and (flags := array.flags).c_contiguous and flags.aligned:
        return array
    with np.errstate(over="ignore"):
        return np.array(array, dtype, order="C")


def all_finite(array: NDArray[Any]) -> bool:
    """For a few numbers, counting takes a third of the time of `all`."""
    return bool(np.count_nonzero(np.isfinite(array)) == array.size)


def finite(name: str, array: NDArray[Any], dtype: str = "float32") -> Array:
    """`as_dtype`, refusing NaN and infinity."""
    numbers = as_dtype(array, dtype)
    if all_finite(numbers):
        return numbers
    place = tuple(np.argwhere(~np.isfinite(numbers))[0])
    where = f"row {place[0]}, column {place[1]}" if len(place) == 2 else f"place {place[0]}"
    remedy = f"Scale it down to fit {dtype}." if np.isfinite(array[place]) else "Replace it with a finite number."
    raise NetlingError(f"{name} has {array[place]} at {where} (counting from 0). {remedy}")


def _targets(architecture: Architecture, y: ArrayLike, rows: int) -> NDArray[Any]:
    given, outputs = as_numbers("y", y), architecture.sizes[-1]
    if architecture.output == "softmax" and given.shape in ((rows,), (rows, 1), ()):
        labels = given.reshape(-1, 1)
        one_hot: NDArray[np.bool_] = labels == np.arange(outputs)
        if not one_hot.any(axis=1).all():
            row = one_hot.any(axis=1).argmin()
            raise NetlingError(f"Class numbers in y must run from 0 to {outputs - 1}; row {row} has {labels[row, 0]}.")
        return one_hot
    return as_rows("y", given, outputs)


def _check_reachable(architecture: Architecture, targets: Array) -> None:
    if architecture.output not in RANGES:
        return
    low, high = RANGES[architecture.output]
    if targets.min() < low or targets.max() > high:
        raise NetlingError(
            f"A {architecture.output} output lies between {low} and {high}, but y runs from {targets.min():g} to "
            f'{targets.max():g}. Use output="linear", or scale y.'
        )
    if architecture.output == "softmax":
        sums = np.einsum("ij->i", targets)  # not a product with ones: BLAS's threads would spin on through training
        if np.abs(sums - 1).max() > 0.01:
            raise NetlingError(
                f"Softmax outputs add up to 1, but a row of y adds up to {sums[np.abs(sums - 1).argmax()]:g}. "
                'Use output="logistic" for labels that do not exclude each other.'
            )


def sample_weights(values: ArrayLike, rows: int, dtype: str = "float32") -> Array:
    weights = as_numbers("sample_weight", values)
    if weights.shape != (rows,):
        raise NetlingError(f"sample_weight needs one number per row, shape ({rows},); found {weights.shape}.")
    weights = finite("sample_weight", weights, dtype)
    if weights.min() < 0 or weights.max() == 0:
        raise NetlingError("sample_weight must not be negative, and at least one weight must be above zero.")
    return weights


@dataclass(frozen=True)
class Cases:
    """Contiguous, finite, of the net's dtype: inputs (rows, inputs), targets (rows, outputs), weights above 0."""

    inputs: Array
    targets: Array
    weights: Array | None = None
    sets: int = 1  # in a sweep, so many sets of equally many rows may lie end to end

    @classmethod
    def of(cls, architecture: Architecture, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Check users' data against a net. Rows of weight 0 are left out, as if they had not been given."""
        inputs = as_rows("X", X, architecture.sizes[0])
        rows = len(inputs)
        if not 0 < rows <= MAX_ROWS:
            raise NetlingError(f"X has {rows:,} rows; give 1 to {MAX_ROWS:,}.")
        targets = _targets(architecture, y, rows)
        if len(targets) != rows:
            raise NetlingError(f"X has {rows:,} rows but y has {len(targets):,}. Give one row of targets per case.")
        inputs, targets = finite("X", inputs, architecture.dtype), finite("y", targets, architecture.dtype)
        weights = None
        if sample_weight is not None:
            weights = sample_weights(sample_weight, rows, architecture.dtype)
            if not weights.all():
                inputs, targets, weights = inputs[weights > 0], targets[weights > 0], weights[weights > 0]
            if architecture.reduction == "mean":
                weights = weights / float(weights.mean(dtype=np.float64))
        _check_reachable(architecture, targets)
        return cls(inputs, targets, weights)

    @classmethod
    def of_sets(
        cls, architecture: Architecture, sets: int, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """The same where X, y or both may have a first axis of `sets`."""
        inputs, targets = as_numbers("X", X), as_numbers("y", y)
        rows = inputs.shape[1] if inputs.ndim == 3 else len(as_rows("X", inputs, architecture.sizes[0]))
        own_targets = targets.ndim == 3 or targets.shape == (sets, rows) != (rows, architecture.sizes[-1])
        if inputs.ndim != 3 and not own_targets:
            return cls.of(architecture, X, y, sample_weight)
        inputs = inputs if inputs.ndim == 3 else np.broadcast_to(inputs, (sets, *inputs.shape))
        targets = targets if own_targets else np.broadcast_to(targets, (sets, *targets.shape))
        if len(inputs) != sets or len(targets) != sets:
            found = len(inputs) if len(inputs) != sets else len(targets)
            raise NetlingError(f"There are {found:,} data sets for {sets:,} seeds. Give one for each, or one for all.")
        first = cls.of(
            architecture, inputs[0], targets[0], sample_weight
        )  # refuses wrong shapes in the terms of one set
        weights = None if sample_weight is None else np.tile(as_numbers("sample_weight", sample_weight), sets)
        try:
            joined = cls.of(architecture, inputs.reshape(sets * rows, -1), targets.reshape(sets * rows, -1), weights)
        except NetlingError as error:
            raise NetlingError(f"In the data sets of {rows:,} rows, end to end: {error}") from None
        return replace(joined, weights=None if first.weights is None else np.tile(first.weights, sets), sets=sets)

    @classmethod
    def of_pair(cls, architecture: Architecture, name: str, pair: Any, sets: int | None = None) -> Self:
        """The same for a second set, given as (X, y) or (X, y, sample_weight)."""
        if not isinstance(pair, tuple | list) or len(pair) not in (2, 3):
            raise NetlingError(f"{name} must be a pair (X, y).")
        try:
            return cls.of(architecture, *pair) if sets is None else cls.of_sets(architecture, sets, *pair)
        except NetlingError as error:
            raise NetlingError(f"In {name}: {error}") from None

    def __len__(self) -> int:
        return len(self.inputs) // self.sets

    def one(self, number: int) -> Cases:
        """That set, or the only one."""
        return self if self.sets == 1 else self.take(slice(number * len(self), (number + 1) * len(self)))

    def take(self, rows: NDArray[np.intp] | slice) -> Cases:
        return Cases(self.inputs[rows], self.targets[rows], None if self.weights is None else self.weights[rows])

    def only(self, output: int) -> Cases:
        return Cases(self.inputs, self.targets[:, [output]], self.weights)

    def copy(self) -> Cases:
        return copy.deepcopy(self)

    def classes(self) -> NDArray[np.intp]:
        """Each row's class, counted from 0: rows with equal targets are one class."""
        kinds, labels = np.unique(self.targets, axis=0, return_inverse=True)
        if len(kinds) < 2 or (len(np.unique(kinds)) > 2 and not np.array_equal(kinds, np.round(kinds))):
            raise NetlingError(
                "balanced=True needs targets that mark two or more classes, such as 0 and 1. "
                "For other targets, use sample_weight."
            )
        return labels.reshape(-1)
