"""`Classifier` and `Regressor`: scikit-learn's face on a table model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from netling.core import checks, storage
from netling.core.architecture import Array64
from netling.core.files import PathLike
from netling.core.model import Label
from netling.core.progress import progress_bar
from netling.errors import NetlingError, missing_extra
from netling.network import Network
from netling.tables.columns.arrays import with_plain_gaps
from netling.tables.columns.frames import Frame, are_named, as_frame, read_frame
from netling.tables.columns.notes import warn_caller
from netling.tables.columns.schema import Schema
from netling.tables.examples import Examples, find_classes
from netling.tables.explaining import by_column, importances
from netling.tables.files.names import made_unique
from netling.tables.fit.fitting import fit
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.streaming import Stream, learn_batch
from netling.tables.fit.transforming import wild_note, wild_rows
from netling.tables.flash_budget import flash_bytes
from netling.tables.intervals import COVERAGE
from netling.tables.model import TableModel, positive_class, threshold_for
from netling.tables.packing import pack
from netling.tables.selection import unread_numbers, unusable
from netling.tables.series import find_timeline
from netling.tables.unforked import with_polars

try:
    from scipy.sparse import issparse
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.multiclass import type_of_target
    from sklearn.utils.validation import check_is_fitted, column_or_1d
except ImportError:
    raise ImportError(missing_extra("Classifier and Regressor need scikit-learn", "sklearn")) from None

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

    Attributes:
        model_: The `TableModel`, with its slots, feature blocks and members.
        networks_: The member nets. They take features, not raw columns.
        curves_: For each of them, its error per row by epoch: (training, held out).
        budget_: With `flash`, the bytes that are needed, and the error beside the default model's.
        ignored_: The columns that were not used, each with the reason.
        feature_importances_: Each column's share of the variance of all contributions.
    """


class _Estimator(BaseEstimator):  # type: ignore[misc]
    model_: TableModel
    _stream: Stream | None

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        activation: str = "silu",
        epochs: int | None = None,
        flash: int | str | None = None,
        time_limit: float | None = None,
        random_state: Any = None,
        threads: int | None = None,
        progress: bool = False,
        split: str | None = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.epochs = epochs
        self.flash = flash
        self.time_limit = time_limit
        self.random_state = random_state
        self.threads = threads
        self.progress = progress
        self.split = split

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        validation: tuple[Any, ...] | None = None,
    ) -> Self:
        """Rows that share a value of `groups` are held out together. `validation`, (X, y), replaces the folds."""
        frame = self._frame(X)
        if validation is not None:
            if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
                raise NetlingError("validation must be a pair (X, y).")
            validation = (self._frame(validation[0]), *validation[1:])
        model, doubts = with_polars(self._fitted, self._recipe(), frame, y, sample_weight, groups, validation)
        warn_caller(doubts)
        return self._adopt(model, frame.named)

    def _fitted(
        self, recipe: Recipe, frame: Frame, y: Any, weights: Any, groups: Any, validation: tuple[Any, ...] | None
    ) -> tuple[TableModel, list[str]]:
        inputs, schema, doubts = read_frame(frame)
        examples = self._examples(inputs, y, weights, groups)
        threshold = threshold_for(examples.classes, positive_class(examples.prior()), self._threshold)
        ignored = unusable(examples.inputs)
        doubts += unread_numbers(examples.inputs, ignored)
        examples = examples.without(ignored)
        if len(wild := wild_rows(examples, recipe)):
            given = np.flatnonzero(np.broadcast_to(1 if weights is None else weights, frame.rows))
            doubts.append(wild_note(examples, wild, [f"row {row} (counting from 0)" for row in given[wild]]))
            examples = examples.take(np.delete(np.arange(len(examples)), wild))
        if timeline := find_timeline(examples, split=self.split):
            examples = replace(examples, times=timeline.times)
        schema = schema.narrow(examples.inputs.columns)
        held_out = None if validation is None else self._validation(validation, frame, schema, examples)
        with progress_bar("Training", self.progress) as report:
            model = fit(examples, recipe, held_out, report)
        if not model.slots:
            doubts.append(f"No column is usable, so the model always predicts the prior: {ignored}")
        model = replace(model, threshold=threshold, period=timeline.period if timeline else None)
        return replace(model, columns=tuple(frame.columns), ignored=ignored | model.ignored, schema=schema), doubts

    def _validation(self, given: tuple[Any, ...], frame: Frame, schema: Schema, examples: Examples) -> Examples:
        other = given[0].matched(list(frame.columns), schema.names, type(self).__name__)
        weights = given[2] if len(given) == 3 else None
        held_out = self._examples(read_frame(other, schema)[0], given[1], weights, None, examples.classes)
        if held_out.answers.shape[1:] != examples.answers.shape[1:]:
            raise NetlingError("The validation set must have as many targets as y.")
        return held_out

    def _partial_fit(self, X: Any, y: ArrayLike, weights: ArrayLike | None, classes: Sequence[Label] = ()) -> Self:
        if self.flash or getattr(self, "budget_", None):
            raise NetlingError("partial_fit cannot keep a model within a flash budget. Use fit, on all the rows.")
        begun = hasattr(self, "model_") and bool(self.model_.ensembles)
        frame = self._matched(X) if begun else self._frame(X)
        named = hasattr(self, "feature_names_in_") if begun else frame.named
        model, stream, doubts = with_polars(self._trained_on, self._recipe(), begun, frame, y, weights, classes)
        warn_caller(doubts)
        return self._adopt(model.with_threshold(self._threshold), named, stream)

    def _trained_on(
        self, recipe: Recipe, begun: bool, frame: Frame, y: Any, weights: Any, classes: Sequence[Label]
    ) -> tuple[TableModel, Stream | None, list[str]]:
        inputs, schema, doubts = read_frame(frame, self._schema_for(frame) if begun else None)
        examples = self._examples(inputs, y, weights, None, classes).weighted_by_class(recipe.class_weight)
        model, stream = learn_batch(self.model_ if begun else None, self._stream if begun else None, examples, recipe)
        others = [column for column in model.full_schema.columns if column.name not in inputs]
        return replace(model, schema=replace(schema, columns=(*schema.columns, *others))), stream, doubts

    def _schema_for(self, batch: Frame) -> Schema:
        """The model's, but a column that has held nothing but gaps gets its kind from this batch."""
        schema = self.model_.input_schema
        seen = np.resize(self._stream.inputs.weight if self._stream else 1, len(schema.columns))
        empty = [c.name for c, count in zip(schema.columns, seen, strict=True) if not count and c.kind == "number"]
        if not empty:
            return schema
        _, found, _ = read_frame(replace(batch, columns={name: batch.columns[name] for name in empty}))
        decided = {column.name: column for column in found.columns if column.kind != "date"}  # that needs waves
        return replace(schema, columns=tuple(decided.get(column.name, column) for column in schema.columns))

    def _examples(
        self, frame: pl.DataFrame, y: Any, weights: Any = None, groups: Any = None, classes: Sequence[Label] = ()
    ) -> Examples:
        raise NotImplementedError

    @property
    def _threshold(self) -> float | None:
        return getattr(self, "threshold", None)

    def _recipe(self) -> Recipe:
        given = self.random_state
        seed = checks.seed(given.randint(2**31 - 1) if isinstance(given, np.random.RandomState) else given)
        class_weight = getattr(self, "class_weight", None)
        flash = None if self.flash is None else flash_bytes("flash", self.flash)
        return Recipe(
            self.hidden, self.activation, self.epochs, self.time_limit, seed, self.threads, class_weight, flash
        )

    def _adopt(self, model: TableModel, named: bool, stream: Stream | None = None) -> Self:
        self.model_ = model
        self._stream = stream
        self.ignored_ = model.ignored
        self.budget_ = model.budget
        self.n_features_in_ = len(model.offered)
        if named:
            self.feature_names_in_ = np.array(model.offered, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if model.classes:
            self.classes_ = model.classes_
        return self

    @staticmethod
    def _frame(X: Any) -> Frame:
        if issparse(X):
            raise NetlingError("Sparse input is not supported. Use X.toarray(), or give categories as text.")
        frame = as_frame(X)
        if not frame.columns:
            raise NetlingError(f"Found 0 feature(s) (shape={(frame.rows, 0)}) while a minimum of 1 is required.")
        return frame

    def _matched(self, X: Any) -> Frame:
        check_is_fitted(self)
        return self._frame(X).matched(self.model_.offered, self.model_.reader.names, type(self).__name__)

    def predict(self, X: Any) -> NDArray[Any]:
        """Columns of a frame are matched by name; others are passed over."""
        frame = self._matched(X)
        return self.model_.predict(frame, threads=self.threads)

    def contributions(self, X: Any, target: object = None) -> Array64:
        """(rows, columns + 1): what each column adds to the answer, and last the base. A row adds up to its answer.

        `target` is a target's name or a class's label. By default it is the first target; of two classes, the one
        that a threshold applies to; and of more, each row's predicted class.
        """
        frame = self._matched(X)
        return self.model_.contributions(frame, target, threads=self.threads)

    def explain(self, row: Any, target: object = None) -> str:
        """Why one row gets its answer, as text. The row is a dict, a list of values, or a table of one row."""
        check_is_fitted(self)
        return self.model_.explain(row, target, threads=self.threads)

    @property
    def feature_importances_(self) -> Array64:
        check_is_fitted(self)
        return by_column(self.model_, importances(self.model_, self.threads))

    @property
    def networks_(self) -> list[Network]:
        return [Network.of(member.state) for member in self.model_.members]

    @property
    def curves_(self) -> list[tuple[Array64, Array64]]:
        return [(member.losses, member.validation_losses) for member in self.model_.members]

    def save(self, path: PathLike) -> None:
        """Write the model to one file, atomically. `netling.load` and the commands read it."""
        check_is_fitted(self)
        options = {name: _as_json(value) for name, value in self.get_params().items()}
        storage.write(path, pack(self.model_, options=options, stream=self._stream and self._stream.to_json()))

    def export(self, path: PathLike, **options: Any) -> Any:
        """Write the model, with its preprocessing, as .onnx or as a C header, .h."""
        check_is_fitted(self)
        return self.model_.export(path, **options)


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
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
    ) -> None:
        shared = {"epochs": epochs, "time_limit": time_limit, "random_state": random_state, "threads": threads}
        super().__init__(hidden, activation=activation, flash=flash, progress=progress, split=split, **shared)
        self.class_weight = class_weight
        self.threshold = threshold

    def set_params(self, **params: Any) -> Self:
        if "threshold" in params and hasattr(self, "model_"):
            self.model_ = self.model_.with_threshold(params["threshold"])
        super().set_params(**params)
        return self

    def _examples(
        self, frame: pl.DataFrame, y: Any, weights: Any = None, groups: Any = None, classes: Sequence[Label] = ()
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


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    __doc__ = "Predicts one or several numbers from a table, in their own units." + _ARGUMENTS

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _examples(
        self, frame: pl.DataFrame, y: Any, weights: Any = None, groups: Any = None, classes: Sequence[Label] = ()
    ) -> Examples:
        examples = Examples.of(frame, _array(y), (), (), weights, groups)
        return replace(examples, targets=_target_names(y, examples.answers.shape[1], frame))

    def partial_fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on from the present weights, for one epoch of these rows."""
        return self._partial_fit(X, y, sample_weight)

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


def _target_names(y: Any, count: int, inputs: pl.DataFrame) -> tuple[str, ...]:
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if len(set(names)) == count and all(isinstance(name, str) and name for name in names):
        return tuple(names)
    return tuple(made_unique(["y"] if count == 1 else [f"y{n + 1}" for n in range(count)], taken=inputs.columns))


def _as_json(value: Any) -> Any:
    """A dict goes as pairs, since JSON would turn its labels into text."""
    if isinstance(value, dict | Sequence | np.ndarray) and not isinstance(value, str):
        return [_as_json(item) for item in (value.items() if isinstance(value, dict) else value)]
    if isinstance(value, np.random.RandomState):
        return None
    return value.item() if isinstance(value, np.generic) else value


def estimator_for(model: TableModel, settings: Mapping[str, Any]) -> _Estimator:
    """The estimator that was saved with these settings."""
    restored: dict[str, Any] = {
        name: (dict if name == "class_weight" else tuple)(value) if isinstance(value, list) else value
        for name, value in settings.get("options", {}).items()
    }
    if model.threshold:
        restored["threshold"] = model.threshold.level
    stream = Stream.from_json(settings["stream"], model) if settings.get("stream") else None
    return (Classifier if model.classes else Regressor)(**restored)._adopt(model, are_named(model.offered), stream)
