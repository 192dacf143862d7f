"""The options that settle how a table file is read, shared by every command that reads one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from netling.tables.files.options import ReadOptions

_OPTIONS: dict[str, tuple[Any, Any]] = {
    "separator": (str, typer.Option(metavar="SIGN", help="One character, or tab or space.")),
    "encoding": (str, typer.Option(metavar="NAME", help="Such as utf-8 or cp1251.")),
    "decimal": (str, typer.Option(metavar=".|,", help="The decimal mark.")),
    "header": (bool, typer.Option("--header/--no-header", help="Whether the first row names the columns.")),
    "skip_rows": (int, typer.Option(metavar="N", help="Lines above the header.")),
    "header_line": (int, typer.Option(metavar="N", help="The line that names the columns.")),
    "data_lines": (str, typer.Option(metavar="FIRST-LAST", help="The lines with the data, such as 5-120 or 5-.")),
    "sheet": (str, typer.Option(metavar="NAME", help="A workbook's sheet, by name or by number from 1.")),
    "missing": (list[str], typer.Option(metavar="MARK", help="A further mark for a missing value; repeatable.")),
    "dates": (str, typer.Option(metavar="dmy|mdy", help="Whether the day or the month comes first.")),
    "case": (str, typer.Option(metavar="keep|fold", help="Whether a and A are two categories or one.")),
    "categorical": (list[str], typer.Option(metavar="COLUMN", help="Read a column as categories; repeatable.")),
    "numeric": (list[str], typer.Option(metavar="COLUMN", help="Read a column as numbers; repeatable.")),
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options. It receives them as one keyword argument, `reading: ReadOptions`."""

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        reading = ReadOptions(**{name: given.pop(name) for name in _OPTIONS})
        command(**given, reading=reading)

    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "reading"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option])
        for name, (kind, option) in _OPTIONS.items()
    ]
    with_options.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return with_options
