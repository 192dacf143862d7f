"""`netling export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from netling.cli.output import JsonOption, note, say, say_json
from netling.cli.reading import reads_tables
from netling.errors import NetlingError
from netling.tables.files.options import ReadOptions

_CHECK = "Run the export on this file's rows, with ONNX Runtime or the C compiler, and compare it with predict."
_INTEGER = "Write C without floating point, which takes and gives int32_t at stated powers of ten."
_TOLERANCE = (
    "The largest difference from predict to accept, as a share of the output's range; by default 1e-4, "
    "or 0.003 with --integer."
)


@reads_tables
def export(
    model: Annotated[Path, typer.Argument(help="A saved net or table model.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The file to write: .onnx, or .h for C.")],
    integer: Annotated[bool, typer.Option("--integer", help=_INTEGER)] = False,
    check: Annotated[str | None, typer.Option(metavar="FILE", help=_CHECK)] = None,
    tolerance: Annotated[float | None, typer.Option(help=_TOLERANCE)] = None,
    interval: Annotated[float | None, typer.Option(metavar="0.9", help="Add intervals of this coverage.")] = None,
    as_json: JsonOption = False,
    *,
    reading: ReadOptions,
) -> None:
    """Write a model as ONNX or as one C header, with its preprocessing inside."""
    from netling import export as exporting
    from netling.core.files import check_output
    from netling.tables.loading import load_plain

    exporting.format_of(out)
    check_output(out, model, *filter(None, [check]))
    if check is None and reading != ReadOptions():
        raise NetlingError("The options for reading a file apply to --check. Add --check FILE, or leave them out.")
    loaded = load_plain(model)
    rows = None if check is None else _rows(loaded, check, reading)
    subject = loaded if interval is None else _bounded(loaded, interval)
    report = exporting.export(subject, out, integer=integer, check=rows, tolerance=tolerance)
    if as_json:
        say_json({"file": str(out), **report.to_json()})
    else:
        say(str(report))
        note(f"Wrote {out}")


def _bounded(model: Any, coverage: float) -> Any:
    from netling.tables.bounded import Bounded

    if not model.interface.is_table:
        raise NetlingError("A plain net has no intervals. Leave out --interval, or use netling train.")
    return Bounded(model, coverage)


def _rows(model: Any, source: str, reading: ReadOptions) -> Any:
    from netling.tables.commands import read_for
    from netling.tables.numeric import read_numbers

    if not model.interface.is_table:
        file = read_numbers(source, reading, model.sizes[0])
        note(*file.notes)
        return file.inputs
    table = read_for(model, source, reading)
    note(*table.notes)
    return table.frame if model.slots else table.lines
