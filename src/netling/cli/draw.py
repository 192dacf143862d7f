"""`netling draw`."""

import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from netling.cli.output import note
from netling.cli.parsing import numbers
from netling.cli.reading import reads_tables
from netling.errors import NetlingError
from netling.tables.files.options import ReadOptions

_PICTURES = "graph, weights, tiles, surface, curve, hidden, confusion or mistakes; by default, those that apply."
_DATA = "Cases to show: a table file or, for a plain net, a built-in data set such as xor."


@reads_tables
def draw(
    model: Annotated[Path, typer.Argument(help="A saved net or table model.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The file to write: .png, .svg, .pdf or .dot.")],
    picture: Annotated[list[str] | None, typer.Option(metavar="NAME", help=_PICTURES)] = None,
    data: Annotated[str | None, typer.Option(help=_DATA)] = None,
    axis: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An input to vary: once for a curve, twice for a surface.")
    ] = None,
    at: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Hold another input at a value.")] = None,
    limits: Annotated[str | None, typer.Option(metavar="LOW,HIGH", help="A plain net's input range; else 0,1.")] = None,
    x: Annotated[str | None, typer.Option("--input", help="Show the units' outputs for one case, such as 1,0.")] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Draw a saved model: its weights, and what it answers."""
    from netling.core.files import check_output
    from netling.plots import canvas, dot
    from netling.plots.choosing import Subject
    from netling.tables.loading import load_plain

    as_dot = out.suffix.lower() in (".dot", ".gv")
    if not as_dot:
        canvas.format_of(out)
    elif set(picture or ()) - {"graph"}:
        raise NetlingError("Only the graph can be written as DOT. End the name with .png, .svg or .pdf.")
    check_output(out, model, *filter(None, [data]))
    loaded = load_plain(model)
    X, y, names = (None, None, None) if data is None else _cases(loaded, data, reading)
    held: dict[Any, object] = dict(map(_pair, at or ()))
    subject = Subject(loaded, X, y, names, numbers("--input", x, "0,1"), axis, held, numbers("--limits", limits, "0,1"))
    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always", UserWarning)
        canvas.save(dot(loaded, inputs=names) if as_dot else subject.figure(picture or ()), out)
    if out.suffix.lower() != ".svg" and any("missing from font" in str(each.message) for each in complaints):
        note("The font lacks some characters of the names. An .svg file leaves the choice of font to its viewer.")
    note(f"Wrote {out}")


def _pair(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise NetlingError(f"--at takes NAME=VALUE, such as x3=0.5; found {text!r}.")
    return name, value


def _cases(model: Any, data: str, reading: ReadOptions) -> tuple[Any, Any, list[str] | None]:
    """The inputs, the targets if there are any, and for a plain net the names of the inputs."""
    from netling import datasets
    from netling.tables import commands, numeric

    if model.interface.is_table:
        table, targets = commands.read_any(model, data, reading)
        note(*table.notes)
        return table.frame, targets, None
    inputs = model.sizes[0]
    if data in datasets.BY_NAME and not Path(data).exists():
        X, y = datasets.BY_NAME[data]()
        if X.shape[1] != inputs:
            raise NetlingError(f"{data} has {X.shape[1]} inputs, and this net {inputs}. Give other --data.")
        return X, y, None
    file = numeric.read_numbers(data, reading, inputs)
    note(*file.notes)
    return file.inputs, file.rest, file.names
