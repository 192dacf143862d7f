"""What a model remembers of its training file, so that later files are read the same way."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from netling.errors import NetlingError, one_of
from netling.tables.files.options import CASES, DATE_ORDERS, DECIMAL_MARKS

KINDS = ("number", "text", "date", "time")


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    labels: tuple[str, ...] = ()
    """The categories of a text column, as they were spelled in training."""
    unit: str = ""
    """What stood beside every number, such as "%" or "kg"."""

    def __post_init__(self) -> None:
        one_of("A column's kind", self.kind, KINDS)


@dataclass(frozen=True)
class Schema:
    """The columns that a file must have, and the conventions that settle what it leaves ambiguous."""

    columns: tuple[Column, ...]
    order: tuple[str, ...] = ()
    """All columns of the training file, which name those of a later file that has no header."""
    targets: tuple[str, ...] = ()
    """The columns of `order` that such a file may leave out."""
    header: bool = True
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    dates: str | None = None
    case: str | None = None

    def __post_init__(self) -> None:
        if len(set(self.names)) < len(self.columns):
            raise NetlingError("Two columns of a schema have the same name.")
        for field, choices in (("decimal", DECIMAL_MARKS), ("dates", DATE_ORDERS), ("case", CASES)):
            if getattr(self, field) is not None:
                one_of(f"A schema's {field}", getattr(self, field), choices)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def narrow(self, names: Iterable[str], *, targets: Iterable[str] | None = None) -> "Schema":
        """Keep only the columns in `names`, in that order, and record which of the file's were `targets`."""
        known = {column.name: column for column in self.columns}
        columns = tuple(known[name] for name in names)
        return replace(self, columns=columns, targets=self.targets if targets is None else tuple(targets))

    def to_json(self) -> dict[str, Any]:
        return _with_lists(self) | {"columns": [_with_lists(column) for column in self.columns]}

    @classmethod
    def from_json(cls, data: object) -> "Schema":
        """Rebuild what `to_json` gave. Model files come from anywhere, so nothing is taken on trust."""
        fields = _checked(data, _SCHEMA_FIELDS)
        columns = tuple(Column(**_checked(column, _COLUMN_FIELDS)) for column in fields.pop("columns"))
        return cls(columns, **fields)


_TEXTS = "a list of texts"
_COLUMN_FIELDS = {"name": str, "kind": str, "labels": _TEXTS, "unit": str}
_SCHEMA_FIELDS = (
    {"columns": list, "header": bool}
    | dict.fromkeys(("order", "targets", "missing"), _TEXTS)
    | dict.fromkeys(("decimal", "dates", "case"), str | None)
)


def _with_lists(record: Column | Schema) -> dict[str, Any]:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in vars(record).items()}


def _checked(data: object, types: dict[str, Any]) -> dict[str, Any]:
    damaged = "The stored description of the training file is damaged"
    if not isinstance(data, dict) or data.keys() != types.keys():
        raise NetlingError(f"{damaged}: expected the fields {', '.join(types)}. Train the model again.")
    for key, value in data.items():
        if types[key] is _TEXTS:
            fits = isinstance(value, list) and all(isinstance(item, str) for item in value)
        else:
            fits = isinstance(value, types[key])
        if not fits:
            raise NetlingError(f"{damaged}: {key!r} has the wrong type. Train the model again.")
    return {key: tuple(value) if isinstance(value, list) else value for key, value in data.items()}
