"""`Classifier` and `Regressor`: scikit-learn's face on a table model."""

import warnings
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
from netling.tables.columns.frames import as_frame
from netling.tables.examples import Examples, find_classes
from netling.tables.files.names import made_unique
from netling.tables.fit.fitting import fit
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.streaming import Stream, learn_batch
from netling.tables.model import TableModel
from netling.tables.packing import pack
from netling.tables.values import retyped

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
        time_limit: About the most seconds to train.
        random_state: The seed. The same seed gives the same model on any number of threads.
        threads: The most threads to use; by default all cores.
        progress: Show a progress bar.

    Attributes:
        model_: The `TableModel`, with its slots, feature blocks and members.
        networks_: The member nets. They take features, not raw columns.
        curves_: For each of them, its error per row by epoch: (training, held out).
        ignored_: The columns that were not used, each with the reason.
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
        time_limit: float | None = None,
        random_state: Any = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> None:
        self.hidden, self.activation, self.epochs, self.time_limit = hidden, activation, epochs, time_limit
        self.random_state, self.threads, self.progress = random_state, threads, progress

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
        frame, named = self._frame(X)
        examples, held_out = self._examples(retyped(frame), y, sample_weight, groups), None
        if validation is not None:
            if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
                raise NetlingError("validation must be a pair (X, y).")
            other, other_named = self._frame(validation[0])
            if not (named and other_named) and other.width == frame.width:
                other = other.rename(dict(zip(other.columns, frame.columns, strict=True)))
            held_out = self._examples(other, validation[1], [*validation, None][2], None, examples.classes)
            if held_out.answers.shape[1:] != examples.answers.shape[1:]:
                raise NetlingError("The validation set must have as many targets as y.")
        with progress_bar("Training", self.progress) as report:
            model = fit(examples, self._recipe(), held_out, report=report)
        if not model.slots:
            warnings.warn(f"No column is usable, so the model always predicts the prior: {model.ignored}", stacklevel=2)
        return self._adopt(model, named)

    def _partial_fit(self, X: Any, y: ArrayLike, weights: ArrayLike | None, classes: Sequence[Label] = ()) -> Self:
        (frame, named), model = self._frame(X), getattr(self, "model_", None)
        if model:
            frame, named = self._matched(frame, named), hasattr(self, "feature_names_in_")
        recipe, examples = self._recipe(), self._examples(frame if model else retyped(frame), y, weights, None, classes)
        examples = examples.weighted_by_class(recipe.class_weight)
        model, stream = learn_batch(model, self._stream if model else None, examples, recipe)
        return self._adopt(model, named, stream)

    def _examples(
        self, frame: pl.DataFrame, y: Any, weights: Any = None, groups: Any = None, classes: Sequence[Label] = ()
    ) -> Examples:
        raise NotImplementedError

    def _recipe(self) -> Recipe:
        given = self.random_state
        seed = checks.seed(given.randint(2**31 - 1) if isinstance(given, np.random.RandomState) else given)
        return Recipe(
            self.hidden,
            self.activation,
            self.epochs,
            self.time_limit,
            seed,
            self.threads,
            getattr(self, "class_weight", None),
        )

    def _adopt(self, model: TableModel, named: bool, stream: Stream | None = None) -> Self:
        self.model_, self._stream, self.ignored_ = model, stream, model.ignored
        self.n_features_in_ = len(model.offered)
        if named:
            self.feature_names_in_ = np.array(model.offered, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if model.classes:
            self.classes_ = model.classes_
        return self

    @staticmethod
    def _frame(X: Any) -> tuple[pl.DataFrame, bool]:
        if issparse(X):
            raise NetlingError("Sparse input is not supported. Use X.toarray(), or give categories as text.")
        frame, named = as_frame(X)
        if not frame.width:
            raise NetlingError(f"Found 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required.")
        return frame, named

    def _matched(self, frame: pl.DataFrame, named: bool) -> pl.DataFrame:
        check_is_fitted(self)
        return self.model_.matched(frame, named, type(self).__name__)

    def predict(self, X: Any) -> NDArray[Any]:
        """Columns of a frame are matched by name; others are passed over."""
        frame = self._matched(*self._frame(X))
        return self.model_.predict(frame)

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
        'Predicts a class from a table. `class_weight` is "balanced", or a dict from label to weight.' + _ARGUMENTS
    )

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        class_weight: str | dict[Any, float] | None = None,
        activation: str = "silu",
        epochs: int | None = None,
        time_limit: float | None = None,
        random_state: Any = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> None:
        shared = {"epochs": epochs, "time_limit": time_limit, "random_state": random_state, "threads": threads}
        super().__init__(hidden, activation=activation, progress=progress, **shared)
        self.class_weight = class_weight

    def _examples(
        self, frame: pl.DataFrame, y: Any, weights: Any = None, groups: Any = None, classes: Sequence[Label] = ()
    ) -> Examples:
        labels = column_or_1d(_array(y), warn=True)
        found = find_classes(labels)
        if found and isinstance(found[0], float) and type_of_target(found, raise_unknown=True) == "continuous":
            raise NetlingError("Unknown label type: y is continuous, not classes. Use Regressor for amounts.")
        return Examples.of(frame, labels, _target_names(y, 1, frame), classes or found, weights, groups)

    def partial_fit(
        self, X: Any, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train on from the present weights, for one epoch of these rows. The first call must list all `classes`."""
        known = self.model_.classes if hasattr(self, "model_") else ()
        declared = known if classes is None else find_classes(classes)
        if len(declared) < 2 or (known and declared != known):
            raise NetlingError(f"`classes={declared}` must list all classes, at least two, and the same in every call.")
        if self.class_weight == "balanced":
            raise NetlingError('One batch cannot tell what "balanced" is. Give class_weight as a dict.')
        return self._partial_fit(X, y, sample_weight, declared)

    def predict_proba(self, X: Any) -> Array64:
        """(rows, classes), in the order of `classes_`."""
        frame = self._matched(*self._frame(X))
        return self.model_.predict_proba(frame)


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


def _array(y: Any) -> NDArray[Any]:
    if y is None:
        raise NetlingError("This estimator requires y to be passed, but the target y is None.")
    return np.asarray(y)


def _target_names(y: Any, count: int, inputs: pl.DataFrame) -> tuple[str, ...]:
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if len(set(names)) == count and all(isinstance(name, str) and name for name in names):
        return tuple(names)
    return tuple(made_unique(["y"] if count == 1 else [f"y{n + 1}" for n in range(count)], taken=inputs.columns))


def _as_json(value: Any) -> Any:
    """A dict goes as pairs, since JSON would turn its labels into text."""
    if isinstance(value, dict | Sequence | np.ndarray) and not isinstance(value, str):
        return [_as_json(item) for item in (value.items() if isinstance(value, dict) else value)]
    return (
        value.item() if isinstance(value, np.generic) else None if isinstance(value, np.random.RandomState) else value
    )


def estimator_for(model: TableModel, settings: Mapping[str, Any]) -> _Estimator:
    """The estimator that was saved with these settings."""
    restored: dict[str, Any] = {
        name: (dict if name == "class_weight" else tuple)(value) if isinstance(value, list) else value
        for name, value in settings.get("options", {}).items()
    }
    stream = Stream.from_json(settings["stream"], model) if settings.get("stream") else None
    return (Classifier if model.classes else Regressor)(**restored)._adopt(model, model.has_names, stream)
