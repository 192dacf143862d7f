"""`netling evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from netling.cli.output import JsonOption, note, say, say_json
from netling.cli.reading import reads_tables
from netling.cli.scores import say_scores, scores_as_json
from netling.errors import NetlingError
from netling.tables.files.options import ReadOptions


@reads_tables
def evaluate(
    model: Annotated[Path, typer.Argument(help="A saved table model.")],
    file: Annotated[str, typer.Argument(help="A table that has the target column too; - for standard input.")],
    interval: Annotated[
        float | None, typer.Option(metavar="0.9", help="The coverage of the intervals to check.")
    ] = None,
    as_json: JsonOption = False,
    *,
    reading: ReadOptions,
) -> None:
    """Score a model on a labelled table."""
    from netling.core.words import counted
    from netling.tables import commands
    from netling.tables.loading import load_plain
    from netling.tables.model import TableModel

    loaded = load_plain(model)
    if not isinstance(loaded, TableModel):
        raise NetlingError(f"{model} is a plain net, which knows no target column. Use net.error(X, y) in Python.")
    assessment, notes = commands.evaluate(loaded, file, reading, interval)
    note(*notes)
    rows = len(assessment.examples)
    if as_json:
        say_json({"task": loaded.task, "rows": rows, **scores_as_json(assessment), "notes": notes})
    else:
        say(f"Score on {counted(rows, 'row')}:")
        say_scores(assessment)
