"""`netling predict`."""

from pathlib import Path
from typing import Annotated

import typer

from netling.cli.output import note
from netling.cli.reading import reads_tables
from netling.core.files import check_output
from netling.errors import NetlingError
from netling.tables.files.options import ReadOptions


@reads_tables
def predict(
    model: Annotated[Path, typer.Argument(help="A saved model.")],
    file: Annotated[str, typer.Argument(help="CSV, TSV, Excel or Parquet; - for standard input.")],
    out: Annotated[Path | None, typer.Option("--out", "-o", help="By default CSV on standard output.")] = None,
    interval: Annotated[float | None, typer.Option(metavar="0.9", help="Add intervals of this coverage.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add what each column contributes.")] = False,
    *,
    reading: ReadOptions,
) -> None:
    """Write a table's rows with the model's predictions added."""
    from netling.tables import commands, numeric
    from netling.tables.files import check_format, write_table
    from netling.tables.loading import load_plain
    from netling.tables.model import TableModel

    destination = None if out == Path("-") else out
    if destination:
        check_output(destination, model, file)
        check_format(destination)
    loaded = load_plain(model)
    if isinstance(loaded, TableModel):
        table = commands.read_for(loaded, file, reading)
        added, notes = commands.predictions(loaded, table, explain, interval)
        notes = [*table.notes, *notes]
    elif explain or interval is not None:
        raise NetlingError(f"{model} is a plain net, which has no --explain and no --interval. Use netling train.")
    else:
        table, _, rows, _, notes = numeric.read_numbers(file, reading, loaded.sizes[0], rest_allowed=False)
        added = numeric.as_columns(loaded.predict(rows))
    note(*notes, *write_table(table, added, destination))
    if destination:
        note(f"Wrote {len(added):,} rows to {destination}.")
