"""`Classifier` and `Regressor`: scikit-learn's face on a table model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netling.core.architecture import Array64
from netling.core.model import Label
from netling.errors import NetlingError, missing_extra
from netling.tables.borrowed import Inputs
from netling.tables.columns.arrays import with_plain_gaps
from netling.tables.columns.frames import are_named
from netling.tables.estimators.marking import has_targets, target_marks
from netling.tables.examples import Examples, amounts, find_classes
from netling.tables.files.names import made_unique
from netling.tables.fit.streaming import Stream
from netling.tables.intervals import COVERAGE
from netling.tables.model import TableModel

try:
    from sklearn.base import ClassifierMixin, RegressorMixin
    from sklearn.utils.multiclass import type_of_target
    from sklearn.utils.validation import check_is_fitted, column_or_1d
except ImportError:
    raise ImportError(missing_extra("Classifier and Regressor need scikit-learn", "sklearn")) from None

from netling.tables.estimators.base import Estimator

_ARGUMENTS = """

    X is an array, or a pandas or Polars frame with numbers, text, dates and gaps. Nothing needs scaling or encoding.

    Args:
        hidden: Hidden layer sizes, such as (8,), for one plain net. None trains the default ensemble.
        activation: That of the plain net.
        epochs: The epochs to train each net, of which the best is kept. By default it follows the number of rows.
        flash: The bytes that the C header may take, such as 16_000 or "16k". It trains the best net that fits.
        time_limit: About the most seconds to train.
        random_state: The seed. The same seed gives the same model on any number of threads.
        threads: The most threads to use; by default all cores.
        progress: Show a progress bar.
        split: "time" to hold out stretches of rows while choosing, "random" for single rows. By default it is
            "time" if the rows look like a series.
        missing: Numbers that stand for a gap, such as -999, or () for none. By default those are taken that clearly
            do. A Regressor leaves out the rows that have one in y.

    Attributes:
        model_: The `TableModel`, with its slots, feature blocks and members.
        networks_: The member nets. They take features, not raw columns.
        curves_: For each of them, its error per row by epoch: (training, held out).
        budget_: With `flash`, the bytes that are needed, and the error beside the default model's.
        ignored_: The columns that were not used, each with the reason.
        feature_importances_: Each column's share of the variance of all contributions.
    """


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    __doc__ = (
        """Predicts a class from a table.

    `class_weight` is "balanced", or a dict from label to weight. It inflates the probabilities of the classes that it
    favours. `threshold` leaves them as they are: of two classes, `predict` answers the second from this probability
    on, or the first if that has under a third of the rows. `set_params` changes it without a new fit."""
        + _ARGUMENTS
    )

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        class_weight: str | dict[Any, float] | None = None,
        threshold: float | None = None,
        activation: str = "silu",
        epochs: int | None = None,
        flash: int | str | None = None,
        time_limit: float | None = None,
        random_state: Any = None,
        threads: int | None = None,
        progress: bool = False,
        split: str | None = None,
        missing: float | Sequence[float] | None = None,
    ) -> None:
        shared: dict[str, Any] = {"epochs": epochs, "time_limit": time_limit, "random_state": random_state}
        shared |= {"threads": threads, "split": split, "missing": missing}
        super().__init__(hidden, activation=activation, flash=flash, progress=progress, **shared)
        self.class_weight = class_weight
        self.threshold = threshold

    def set_params(self, **params: Any) -> Self:
        if "threshold" in params and hasattr(self, "model_"):
            self.model_ = self.model_.with_threshold(params["threshold"])
        super().set_params(**params)
        return self

    def _examples(
        self, frame: Inputs, y: Any, weights: Any = None, groups: Any = None, classes: Sequence[Label] = ()
    ) -> Examples:
        labels = column_or_1d(_labels(y), warn=True)
        found = find_classes(labels)
        if found and isinstance(found[0], float) and type_of_target(found, raise_unknown=True) == "continuous":
            raise NetlingError("Unknown label type: y is continuous, not classes. Use Regressor for amounts.")
        return Examples.of(frame, labels, _target_names(y, 1, frame), classes or found, weights, groups)

    def partial_fit(
        self, X: Any, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train on from the present weights, for one epoch of these rows. The first call must list all `classes`."""
        known = self.model_.classes if hasattr(self, "model_") else ()
        declared = known if classes is None else find_classes(_labels(classes))
        if len(declared) < 2 or (known and declared != known):
            raise NetlingError(f"`classes={declared}` must list all classes, at least two, and the same in every call.")
        if self.class_weight == "balanced":
            raise NetlingError('One batch cannot tell what "balanced" is. Give class_weight as a dict.')
        return self._partial_fit(X, y, sample_weight, declared)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows whose class is predicted."""
        return float(super().score(X, _labels(y), sample_weight))

    def predict_proba(self, X: Any) -> Array64:
        """(rows, classes), in the order of `classes_`."""
        frame = self._matched(X)
        return self.model_.predict_proba(frame, threads=self.threads)


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    __doc__ = "Predicts one or several numbers from a table, in their own units." + _ARGUMENTS

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _examples(
        self, frame: Inputs, y: Any, weights: Any = None, groups: Any = None, classes: Sequence[Label] = ()
    ) -> Examples:
        examples = Examples.of(frame, _array(y), (), (), weights, groups)
        return replace(examples, targets=_target_names(y, examples.answers.shape[1], frame))

    def partial_fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on from the present weights, for one epoch of these rows."""
        return self._partial_fit(X, y, sample_weight)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R², on the rows whose targets are not marked as missing."""
        check_is_fitted(self)
        marks = target_marks(self.model_.full_schema, self.model_.targets)
        if any(marks) and not (known := has_targets(amounts(_array(y)), marks)).all():
            sample_weight = known * (1.0 if sample_weight is None else np.asarray(sample_weight))
        return float(super().score(X, y, sample_weight))

    def predict_interval(self, X: Any, coverage: float = COVERAGE) -> tuple[Array64, Array64]:
        """Low and high ends, shaped like `predict`'s answer, between which about this share of new targets lie."""
        frame = self._matched(X)
        return self.model_.predict_interval(frame, coverage, threads=self.threads)

    def jacobian(self, X: Any) -> Array64:
        """(rows, targets, columns): ∂target/∂column in their own units, and per day for a date.

        It is NaN for a category or a missing value, and 0 for a column that is not used.
        """
        frame = self._matched(X)
        return self.model_.jacobian(frame, threads=self.threads)


def _array(y: Any) -> NDArray[Any]:
    if y is None:
        raise NetlingError("This estimator requires y to be passed, but the target y is None.")
    return with_plain_gaps(y.ravel()).reshape(y.shape) if np.ma.is_masked(y) else np.asarray(y)


def _labels(y: Any) -> NDArray[Any]:
    """The intervals that pandas' `cut` gives, and its periods, are classes by their text."""
    labels = _array(y)
    if labels.dtype != object:
        return labels
    spelled = [str(label) if type(label).__name__ in ("Interval", "Period") else label for label in labels.flat]
    return np.fromiter(spelled, object).reshape(labels.shape)


def _target_names(y: Any, count: int, inputs: Inputs) -> tuple[str, ...]:
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if len(set(names)) == count and all(isinstance(name, str) and name for name in names):
        return tuple(names)
    return tuple(made_unique(["y"] if count == 1 else [f"y{n + 1}" for n in range(count)], taken=inputs.columns))


def estimator_for(model: TableModel, settings: Mapping[str, Any]) -> Estimator:
    """The estimator that was saved with these settings."""
    restored: dict[str, Any] = {
        name: (dict if name == "class_weight" else tuple)(value) if isinstance(value, list) else value
        for name, value in settings.get("options", {}).items()
    }
    if model.threshold:
        restored["threshold"] = model.threshold.level
    stream = Stream.from_json(settings["stream"], model) if settings.get("stream") else None
    return (Classifier if model.classes else Regressor)(**restored)._adopt(model, are_named(model.offered), stream)
