"""What a user can settle about a file instead of leaving it to the reader."""

import re
from dataclasses import dataclass

from netling.errors import NetlingError
from netling.tables.columns.schema import Conventions

_LINE = "(?:[1-9][0-9]{0,9})?"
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
    header_line: int | None = None
    """The line, or a sheet's row, that has the names, counted from 1."""
    data_lines: str | None = None
    """The lines that have the data, such as "5-120". Either end may be left to the reader: "5-" or "-120"."""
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
        self._check_lines()

    @property
    def first_line(self) -> int | None:
        return int((self.data_lines or "-").split("-")[0] or 0) or None

    @property
    def last_line(self) -> int | None:
        return int((self.data_lines or "-").split("-")[1] or 0) or None

    def _check_lines(self) -> None:
        names, data = self.header_line, self.data_lines
        if names is not None and (not isinstance(names, int) or names < 1):
            raise NetlingError(f"--header-line must be a whole number, 1 or more; found {names!r}.")
        if data is not None and not (isinstance(data, str) and re.fullmatch(f"{_LINE}-{_LINE}", data)):
            raise NetlingError(f"--data-lines must be a range such as 5-120, 5- or -120; found {data!r}.")
        if names and self.header is False:
            raise NetlingError("--header-line and --no-header contradict each other. Choose one.")
        in_order = [self.skip_rows, names, self.first_line, self.last_line and self.last_line + 1]
        lines = [line for line in in_order if line]
        if lines != sorted(set(lines)):
            raise NetlingError("--skip-rows, --header-line and --data-lines must follow each other down the file.")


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
