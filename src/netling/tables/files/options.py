"""What a user can settle about a file instead of leaving it to the reader."""

from dataclasses import dataclass

from netling.errors import NetlingError
from netling.tables.columns.schema import Conventions

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Conventions):
    """Each field is the command-line option of the same name. `None` leaves it to the file's evidence."""

    separator: str | None = None
    """One character, or "tab". "space" stands for any run of spaces and tabs."""
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    """The number of lines above the header, or above the data if there is no header."""
    sheet: str | None = None
    """A sheet's name, or its number counted from 1."""
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for option in ("missing", "categorical", "numeric"):
            given = getattr(self, option) or ()
            values = (given,) if isinstance(given, str | int | float) else given
            object.__setattr__(self, option, tuple(str(value).strip() for value in values))
        if self.separator is not None:
            object.__setattr__(self, "separator", _checked_separator(self.separator))
        if self.encoding is not None:
            _check_encoding(self.encoding)
        if self.skip_rows is not None and (not isinstance(self.skip_rows, int) or self.skip_rows < 0):
            raise NetlingError(f"--skip-rows must be a whole number, 0 or more; found {self.skip_rows!r}.")


def _checked_separator(given: str) -> str:
    separator = _SEPARATOR_NAMES.get(given.lower(), given)
    if len(separator) != 1 or separator.isalnum() or separator in '"\r\n\0':
        raise NetlingError(f"--separator must be one sign such as ';', or tab or space; found {given!r}.")
    return separator


def _check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError) as error:
        raise NetlingError(
            f"--encoding must name a text encoding such as utf-8, cp1251 or shift_jis; found {encoding!r}."
        ) from error
