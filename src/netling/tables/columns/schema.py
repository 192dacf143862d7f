"""What a model remembers of its training table, so that later ones are read the same way."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from netling.errors import NetlingError, one_of

if TYPE_CHECKING:  # the commands' help imports this file, and should not wait for NumPy
    from netling.tables.columns.number_marks import Marks

FRACTION = "fraction"  # the unit of a workbook's percentages, where 85% is 0.85
DAYS_IF_DURATION = "days, if a duration"  # the unit of any number in a model of format 1 that was fitted in Python
HOURS_IN = {
    **dict.fromkeys(("d", "day", "days"), 24.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 1.0),
    **dict.fromkeys(("min", "mins", "minutes"), 1 / 60),
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1 / 3600),
}


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    """A time is a time of day or a duration, in hours."""
    labels: tuple[str, ...] = ()
    """The categories of a text column, as they were spelled in training."""
    unit: str = ""
    """What stood beside every number, such as "%" or "kg"."""
    span: tuple[float, float, float] | None = None
    """The lowest, middle and highest percentage of training. A model's slots keep them, so they are not saved here."""
    missing: tuple[float, ...] = ()
    """Numbers that stand for a gap in this column."""

    def __post_init__(self) -> None:
        one_of("A column's kind", self.kind, ("number", "text", "date", "time"))

    @property
    def hours(self) -> float | None:
        """The hours that make 1 in this column, if it can take a duration."""
        if self.kind == "time":
            return 1.0
        return 24.0 if self.unit == DAYS_IF_DURATION else HOURS_IN.get(self.unit)

    def may_be_fractions(self, largest: float) -> bool:
        """Whether numbers up to this size would be odd as this column's percentages, and usual if 0.85 meant 85%."""
        if self.span is None:
            return False
        low, middle, high = map(abs, self.span)
        return 0 < 100 * largest <= max(1.5 * max(low, high), min(100, 3 * middle)) < 100 * middle


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """What settles the cells that can be read in two ways. None leaves it to the table's evidence."""

    missing: tuple[str, ...] = ()
    """Further marks for a missing value. A number matches however it is spelled."""
    decimal: str | None = None
    dates: str | None = None
    case: str | None = None

    def __post_init__(self) -> None:
        for option, choices in (("decimal", (".", ",")), ("dates", ("dmy", "mdy")), ("case", ("keep", "fold"))):
            if getattr(self, option) is not None:
                one_of(f"--{option}", getattr(self, option), choices)


@dataclass(frozen=True)
class Schema(Conventions):
    """The columns that a table must have, and the conventions of the one that was trained on."""

    columns: tuple[Column, ...]
    order: tuple[str, ...] = ()
    """All columns of the training file, which name those of a later file that has no header."""
    targets: tuple[str, ...] = ()
    """The columns of `order` that such a file may leave out."""
    header: bool = True
    numeric: tuple[str, ...] = ()
    """The columns whose numbers the user has said to be values, however much one looks like a mark."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(set(self.names)) < len(self.columns):
            raise NetlingError("Two columns of a schema have the same name.")

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def narrow(self, names: Iterable[str], *, targets: Iterable[str] | None = None) -> Schema:
        """Keep only the columns in `names`, in that order, and record which of the file's were `targets`."""
        known = {column.name: column for column in self.columns}
        columns = tuple(known[name] for name in dict.fromkeys(names))
        return replace(self, columns=columns, targets=self.targets if targets is None else tuple(targets))

    def with_marks(self, marks: Mapping[str, Marks]) -> Schema:
        columns = (replace(c, missing=marks[c.name].missing) if c.name in marks else c for c in self.columns)
        return replace(self, columns=tuple(columns))

    def to_json(self) -> dict[str, Any]:
        return _with_lists(self) | {"columns": [_with_lists(column) for column in self.columns]}

    @classmethod
    def from_json(cls, data: object) -> Schema:
        """Rebuild what `to_json` gave. Model files come from anywhere, so nothing is taken on trust."""
        fields = _checked(data, _SCHEMA_FIELDS, newer="numeric")
        columns = tuple(Column(**_checked(column, _COLUMN_FIELDS, newer="missing")) for column in fields.pop("columns"))
        return cls(columns, **fields)


_TEXTS, _NUMBERS = "a list of texts", "a list of numbers"
_COLUMN_FIELDS = {"name": str, "kind": str, "labels": _TEXTS, "unit": str, "missing": _NUMBERS}
_SCHEMA_FIELDS = (
    {"columns": list, "header": bool}
    | dict.fromkeys(("order", "targets", "missing", "numeric"), _TEXTS)
    | dict.fromkeys(("decimal", "dates", "case"), str | None)
)


def _with_lists(record: Column | Schema) -> dict[str, Any]:
    fields = {key: value for key, value in vars(record).items() if key != "span"}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in fields.items()}


def _checked(data: object, types: dict[str, Any], newer: str) -> dict[str, Any]:
    """Format 1 lacks the `newer` field."""
    damaged = "The stored description of the training file is damaged"
    if not isinstance(data, dict) or data.keys() | {newer} != types.keys():
        raise NetlingError(f"{damaged}: expected the fields {', '.join(types)}. Train the model again.")
    for key, value in data.items():
        if types[key] is _TEXTS:
            fits = isinstance(value, list) and all(isinstance(item, str) for item in value)
        elif types[key] is _NUMBERS:
            fits = isinstance(value, list) and all(isinstance(item, float) and math.isfinite(item) for item in value)
        else:
            fits = isinstance(value, types[key])
        if not fits:
            raise NetlingError(f"{damaged}: {key!r} has the wrong type. Train the model again.")
    return {key: tuple(value) if isinstance(value, list) else value for key, value in data.items()}
