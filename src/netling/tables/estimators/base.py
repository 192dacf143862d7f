"""What both estimators share: scikit-learn's conventions around a table model."""

import copy
import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from netling.core import checks, storage
from netling.core.architecture import Array64
from netling.core.files import PathLike
from netling.core.model import Label
from netling.errors import NetlingError
from netling.network import Network
from netling.tables.borrowed import Inputs
from netling.tables.columns.frames import Frame, as_frame
from netling.tables.columns.notes import warn_caller
from netling.tables.estimators.learning import FrameLearner
from netling.tables.examples import Examples
from netling.tables.explaining import by_column, importances
from netling.tables.fit.recipe import Recipe
from netling.tables.fit.streaming import Stream
from netling.tables.flash_budget import flash_bytes
from netling.tables.model import TableModel
from netling.tables.packing import pack
from netling.tables.unforked import with_polars


class Estimator(BaseEstimator):  # type: ignore[misc]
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
        missing: float | Sequence[float] | None = None,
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
        self.missing = missing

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
        model, doubts = with_polars(self._learner().fit, frame, y, sample_weight, groups, validation, self.progress)
        warn_caller(doubts)
        return self._adopt(model, frame.named)

    def _partial_fit(self, X: Any, y: ArrayLike, weights: ArrayLike | None, classes: Sequence[Label] = ()) -> Self:
        if self.flash or getattr(self, "budget_", None):
            raise NetlingError("partial_fit cannot keep a model within a flash budget. Use fit, on all the rows.")
        begun = hasattr(self, "model_") and bool(self.model_.ensembles)
        frame = self._matched(X) if begun else self._frame(X)
        named = hasattr(self, "feature_names_in_") if begun else frame.named
        model = self.model_ if begun else None
        stream = self._stream if begun else None
        model, stream, doubts = with_polars(self._learner().train_on, model, stream, frame, y, weights, classes)
        warn_caller(doubts)
        return self._adopt(model.with_threshold(self._threshold), named, stream)

    def _examples(
        self, frame: Inputs, y: Any, weights: Any = None, groups: Any = None, classes: Sequence[Label] = ()
    ) -> Examples:
        raise NotImplementedError

    @property
    def _threshold(self) -> float | None:
        return getattr(self, "threshold", None)

    def _learner(self) -> FrameLearner:
        name = type(self).__name__
        return FrameLearner(self._recipe(), self._examples, name, self.split, self._threshold, self._marks())

    def _marks(self) -> tuple[float, ...] | None:
        if self.missing is None:
            return None
        marks = np.ravel(np.array(self.missing, object)).tolist()
        if not all(isinstance(mark, Real) and not math.isinf(mark) for mark in marks):
            raise NetlingError(f"missing must be a number such as -999, a list of them, or (); found {self.missing!r}.")
        return tuple(float(mark) for mark in marks if not math.isnan(mark))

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
        if "model_" not in vars(self):  # the check takes a tenth as long as a row's answer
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
        """Copies, so that the model stays as it is whatever is done to them."""
        return [Network.of(copy.deepcopy(member.state)) for member in self.model_.members]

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


def _as_json(value: Any) -> Any:
    """A dict goes as pairs, since JSON would turn its labels into text."""
    if isinstance(value, dict | Sequence | np.ndarray) and not isinstance(value, str):
        return [_as_json(item) for item in (value.items() if isinstance(value, dict) else value)]
    if isinstance(value, np.random.RandomState):
        return None
    return value.item() if isinstance(value, np.generic) else value
