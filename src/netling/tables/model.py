"""A trained table model: slots → features → nets → their weighted mean, in the user's units."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from netling.console import printable
from netling.core import checks
from netling.core.architecture import Array64
from netling.core.cases import all_finite
from netling.core.files import PathLike
from netling.core.model import Interface, Label, Slot, Threshold
from netling.core.reason import Reason
from netling.core.symbols import RecordingError
from netling.core.threads import cores, map_on_threads
from netling.core.words import counted
from netling.engine import can_compile, program_runner
from netling.equations import Values
from netling.errors import NetlingError
from netling.tables.columns.frames import Frame, are_named, as_frame
from netling.tables.columns.marks import marks_as_numbers
from netling.tables.columns.notes import warn_caller
from netling.tables.columns.number_marks import spelled
from netling.tables.columns.schema import Column, Schema
from netling.tables.columns.slots import SlotReader, Standardizer
from netling.tables.features.blocks import feature_names
from netling.tables.flash_budget import FlashBudget
from netling.tables.intervals import COVERAGE, Intervals
from netling.tables.members import CHUNK, Ensemble, Member, make_features, run_nets
from netling.tables.periods import Period, TrainingDates
from netling.tables.shapley import Shapley, guessed_background
from netling.tables.transform import Transform

FEW_ROWS = 20  # up to so many, answers are computed in float64, as float32 would hide an optimizer's finite differences
PATIENCE = 8  # such answers that NumPy gives in about the time that it takes to record a model
MINORITY = 1 / 3  # of two classes, the first is the one to look for if it has less of the rows than this


def positive_class(prior: Array64) -> int:
    return int(prior[0] >= MINORITY)


def threshold_for(classes: Sequence[Label], place: int | None, level: float | None) -> Threshold | None:
    """Checks a user's threshold."""
    if level is None:
        return None
    if len(classes) != 2 or place is None:
        found = f"there are {len(classes):,}" if classes else "this target is taken as amounts"
        raise NetlingError(f"A threshold decides between two classes, and {found}. Leave it out.")
    return Threshold(place, checks.probability("The threshold", level))


def _checked(answers: Array64, finite: bool) -> Array64:
    if not finite:
        raise NetlingError("The model's answers overflow, so it must be damaged. Train it again.")
    return answers


@dataclass(frozen=True, eq=False)
class TableModel:
    """The answer is middle + spread × the weighted mean of the nets' outputs.

    For classes, the outputs are probabilities, and middle is the part that the class shares keep. A net for two classes
    may have a single output, the probability of the second. Without any ensemble, the answer is always `middle`.
    """

    slots: tuple[Slot, ...]
    ensembles: tuple[Ensemble, ...]
    targets: tuple[str, ...]
    classes: tuple[Label, ...]  # empty for regression
    middle: Array64  # (outputs,)
    spread: Array64
    prior: Array64  # the trivial answer: each class's share of the training rows, or each target's mean
    columns: tuple[str, ...] = ()  # all that were offered as inputs, in order; used for data without names
    ignored: dict[str, str] = field(default_factory=dict)  # column → why it is not used
    schema: Schema | None = None  # how the training table was read; None if its columns were just as the slots
    never_negative: bool = False  # true of all training targets, and so kept true of the answers
    transform: Transform | None = None  # undone last
    threshold: Threshold | None = None
    budget: FlashBudget | None = None
    period: Period | None = None  # of the training rows, if they are a series with dates
    background: Array64 | None = None  # (rows, slots): made-up rows like those of training, to explain answers by
    intervals: Intervals | None = None
    is_passing: bool = False  # it came from `partial_fit`, whose next batch may soon replace it

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    @cached_property
    def offered(self) -> tuple[str, ...]:
        return self.columns or tuple(slot.name for slot in self.slots)

    @cached_property
    def full_schema(self) -> Schema:
        """Of the inputs and the targets. An input's labels are kept once, in its slot."""
        schema = self.schema or Schema(())
        columns = {column.name: column for column in schema.columns}
        for slot in self.slots:
            if slot.kind == "category":
                columns[slot.name] = Column(slot.name, "text", slot.categories)
            elif columns.setdefault(slot.name, Column(slot.name, slot.kind)).unit == "%":
                columns[slot.name] = replace(columns[slot.name], span=(slot.low, slot.center, slot.high))
        labels = tuple(str(label) for label in self.classes if isinstance(label, str | bool))
        for name in self.targets:
            columns.setdefault(name, Column(name, "text" if labels else "number", labels))
        if not schema.order:  # there was no file
            schema = replace(
                schema, order=tuple(dict.fromkeys(self.offered + self.targets)), header=are_named(self.offered)
            )
        return replace(schema, columns=tuple(columns.values()), targets=self.targets)

    @cached_property
    def input_schema(self) -> Schema:
        return self.full_schema.narrow(slot.name for slot in self.slots)

    @cached_property
    def reader(self) -> SlotReader:
        return SlotReader(self.slots, self.input_schema)

    @cached_property
    def _standardize(self) -> Standardizer:
        return Standardizer(self.slots)

    @cached_property
    def dates(self) -> TrainingDates:
        return TrainingDates(self.slots, self.period)

    @property
    def members(self) -> list[Member]:
        return [member for ensemble in self.ensembles for member in ensemble.members]

    @property
    def dtype(self) -> str:
        """That of all its nets, and so of their features."""
        return self.ensembles[0].members[0].state.architecture.dtype if self.ensembles else "float32"

    @property
    def usual_spread(self) -> Array64:
        """In the user's units: what `spread` comes to at the middle."""
        if not self.transform:
            return self.spread
        return np.asarray(self.transform.undo(self.middle + self.spread) - self.transform.undo(self.middle))

    @property
    def classes_(self) -> NDArray[Any]:
        return np.array(self.classes, dtype=object if any(isinstance(label, str) for label in self.classes) else None)

    @property
    def interface(self) -> Interface:
        return Interface(
            len(self.slots),
            len(self.classes or self.targets),
            tuple(member.state for member in self.members),
            self.slots,
            self.targets,
            tuple(label.item() if isinstance(label, np.generic) else label for label in self.classes),
            tuple(feature_names(ensemble.blocks, self.slots) for ensemble in self.ensembles),
            {"middle": self.middle, "spread": self.spread, "usual_spread": self.usual_spread}
            | (self.transform.limits if self.transform else {}),
            threshold=self.threshold,
            flash=self.budget.flash if self.budget else None,
            labels=self.transform.labels if self.transform else {},
            background=self.background,
            marks=tuple(map(spelled, sorted(self._input_marks))),
        )

    @property
    def _input_marks(self) -> set[float]:
        numbers = [column for column in self.input_schema.columns if column.kind == "number"]
        given = marks_as_numbers(self.input_schema.missing)
        return {mark for column in numbers for mark in (*given, *column.missing) if np.isfinite(mark)}

    @property
    def positive(self) -> int | None:
        """Of two classes, the place of the one to look for: the second, unless the first is clearly the rarer."""
        if len(self.classes) != 2:
            return None
        return self.threshold.place if self.threshold else positive_class(self.prior)

    def with_threshold(self, level: float | None) -> Self:
        return replace(self, threshold=threshold_for(self.classes, self.positive, level))

    def decide(self, answers: Array64) -> NDArray[np.intp]:
        """The place of each row's class, from the probabilities."""
        if not self.threshold:
            return np.asarray(answers.argmax(axis=1))
        place, level = self.threshold
        return np.where(answers[:, place] >= level, place, 1 - place)

    def __repr__(self) -> str:
        nets = counted(len(self.members), "net")
        targets = printable(", ".join(self.targets))
        return f"<TableModel: {self.task} of {targets} from {len(self.slots)} columns, by {nets}>"

    def answer(self, rows: Array64, threads: int | None = None, *, dtype: str | None = None) -> Array64:
        """From (rows, slots) to (rows, classes) probabilities or (rows, targets) values."""
        if len(rows) <= FEW_ROWS and dtype != "float32":
            if self.is_passing and can_compile() and next(self._calls) < PATIENCE:
                return self._answer(rows, "float64")
            if run := self._runner:
                return _checked(*run(rows))
        widest = max((ensemble.features for ensemble in self.ensembles), default=1)
        step = max(256, CHUNK // widest)
        dtype = dtype or ("float64" if len(rows) <= FEW_ROWS and not self.classes else self.dtype)
        if len(rows) <= step:
            return self._answer(rows, dtype)
        self._answer(rows[:1], dtype)  # any compiling happens here, where Ctrl-C can stop it
        parts = [rows[first : first + step] for first in range(0, len(rows), step)]
        return np.concatenate(map_on_threads(lambda part: self._answer(part, dtype), parts, threads or cores()))

    def _answer(self, rows: Array64, dtype: str) -> Array64:
        with np.errstate(all="ignore"):  # inputs that overflow are cut off; anything else shows in the answers
            answers = np.asarray(self.compute(rows, make_features, run_nets, dtype))
        return _checked(answers, all_finite(answers))

    @cached_property
    def _calls(self) -> Iterator[int]:
        return itertools.count()

    @cached_property
    def _runner(self) -> Callable[[Array64], tuple[Array64, bool]] | None:
        """`compute` as one compiled call. For a few rows, its calls of NumPy take far longer than their work."""
        if not (self.ensembles and can_compile()):
            return None
        from netling.export.recording import record_unrounded

        try:
            with np.errstate(all="ignore"):  # as in `_answer`
                program = record_unrounded(self.compute, len(self.slots), [member.state for member in self.members])
            return program_runner(program)
        except RecordingError:
            return None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_runner", "_calls")}

    def compute(
        self,
        rows: Values,
        features_of: Callable[..., Values],
        outputs_of: Callable[..., Values],
        dtype: str = "float32",
    ) -> Values:
        """The whole computation. Exports are made by running it on symbols in place of `rows`."""
        values, absent = self._standardize(rows, dtype)
        mean = np.zeros((len(rows), len(self.middle)))
        for ensemble in self.ensembles:
            features = features_of(ensemble.blocks, values, absent)
            outputs = outputs_of([member.state for member in ensemble.members], features)
            for member, output in zip(ensemble.members, outputs, strict=True):
                mean += member.weight * output
        answers = self.middle + self.spread * mean
        if self.transform:
            answers = self.transform.undo(answers, self.transform.trend(rows, values, absent))
        if not self.classes:
            return np.maximum(answers, 0.0) if self.never_negative else answers
        answers = np.hstack([1 - answers, answers]).clip(0, 1) if answers.shape[1] == 1 else answers
        return answers / answers.sum(axis=1, keepdims=True)

    def read(self, X: Any) -> Array64:
        """(rows, slots), from a data frame, matched by name, or from an array with the columns of training."""
        rows, doubts = self.reader.read(self._matched(X), surprised=False)
        warn_caller(doubts)
        return rows

    def _read_new(self, X: Any) -> Array64:
        """`read`, whose warning also names what training never saw."""
        rows, doubts = self.reader.read(self._matched(X), surprised=True)
        warn_caller(doubts + self.dates.notes(rows))
        return rows

    def _matched(self, X: Any) -> Frame:
        return as_frame(X).matched(self.offered, self.reader.names, "this model")

    def predict(self, X: Any, *, threads: int | None = None) -> NDArray[Any]:
        """Each row's class, or its values: (rows,) for one target, else (rows, targets)."""
        answers = self.answer(self._read_new(X), threads)
        if self.classes:
            return np.asarray(self.classes_[self.decide(answers)])
        return answers[:, 0] if len(self.targets) == 1 else answers

    def predict_proba(self, X: Any, *, threads: int | None = None) -> Array64:
        """(rows, classes), in the order of `classes`."""
        if not self.classes:
            raise NetlingError("This model predicts numbers, so it has no probabilities. Use predict.")
        return self.answer(self._read_new(X), threads)

    def predict_interval(
        self, X: Any, coverage: float = COVERAGE, *, threads: int | None = None
    ) -> tuple[Array64, Array64]:
        """Low and high ends, shaped like `predict`'s answer, between which about this share of new targets lie."""
        from netling.tables.bounded import Bounded

        bounded = Bounded(self, coverage)
        rows = self._read_new(X)
        low, high = bounded.ends(rows, self.answer(rows, threads))
        return (low[:, 0], high[:, 0]) if len(self.targets) == 1 else (low, high)

    @property
    def typical_rows(self) -> Array64:
        return guessed_background(self.slots) if self.background is None else self.background

    def shapley(self, threads: int | None = None) -> Shapley:
        """It is worked out on first need, and then kept."""
        if "_shapley" not in vars(self):
            vars(self)["_shapley"] = Shapley.of(partial(self.answer, threads=threads), self.typical_rows)
        kept: Shapley = vars(self)["_shapley"]
        return kept

    def contributions(self, X: Any, target: object = None, *, threads: int | None = None) -> Array64:
        """(rows, columns + 1): what each column adds to the answer, and last the base. A row adds up to its answer.

        `target` is a target's name or a class's label. By default it is the first target; of two classes, the one
        that a threshold applies to; and of more, each row's predicted class.
        """
        from netling.tables import explaining

        found, _ = explaining.contributions(self, self._read_new(X), target, threads)
        return np.column_stack([explaining.by_column(self, found[:, :-1]), found[:, -1]])

    def reason(self, row: Any, target: object = None, *, threads: int | None = None) -> Reason:
        """One row's contributions, with the columns' names and values."""
        from netling.tables import explaining

        rows = self._read_new(explaining.one_row(row))
        found, subjects = explaining.contributions(self, rows, target, threads)
        return explaining.reason(self, rows[0], found[0], subjects[0])

    def explain(self, row: Any, target: object = None, *, threads: int | None = None) -> str:
        """Why one row gets its answer, as text. The row is a dict, a list of values, or a table of one row."""
        from netling.network.explaining import Explanation

        return Explanation(printable(str(self.reason(row, target, threads=threads))))

    @property
    def feature_importances_(self) -> Array64:
        """Each column's share of the variance of all contributions."""
        from netling.tables import explaining

        return explaining.by_column(self, explaining.importances(self))

    def jacobian(self, X: Any, *, threads: int | None = None) -> Array64:
        """(rows, targets, columns): ∂target/∂column in their own units, and per day for a date.

        It is NaN for a category or a missing value, and 0 for a column that is not used.
        """
        from netling.tables import explaining

        if self.classes:
            raise NetlingError("This model predicts classes, so it has no jacobian. Use contributions.")
        return explaining.by_column(self, explaining.jacobian(self, self._read_new(X), threads))

    def export(self, path: PathLike, *, interval: float | None = None, **options: Any) -> Any:
        """Write the model, with its preprocessing, as .onnx or as a C header, .h. See `netling.export.export`.

        With `interval`, a coverage such as 0.9, the low and the high ends follow the answers among the outputs.
        """
        from netling.export import export
        from netling.tables.bounded import Bounded

        return export(self if interval is None else Bounded(self, interval), path, **options)

    def save(self, path: PathLike) -> None:
        from netling.core import storage
        from netling.tables.packing import pack

        storage.write(path, pack(self))
