"""`netling train`."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netling.cli.output import JsonOption, note, say, say_json
from netling.cli.parsing import layer_sizes
from netling.cli.reading import reads_tables
from netling.cli.scores import say_scores, scores_as_json
from netling.core.files import check_output
from netling.errors import NetlingError, one_of
from netling.tables.files.options import ReadOptions

if TYPE_CHECKING:
    from netling.tables.commands import TrainingResult

Columns = list[str] | None

_SPLIT = "Score on the last rows, or on random ones. By default the last, if the rows are a series."
_THRESHOLD = "Answer the rare one of two classes from this probability on; if neither is rare, the second."


@reads_tables
def train(
    file: Annotated[str, typer.Argument(help="CSV, TSV, Excel or Parquet; - for standard input.")],
    target: Annotated[list[str], typer.Option("--target", "-t", metavar="COLUMN", help="What to predict; repeatable.")],
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="MODEL", help="Where to save the model.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page about the model.")] = None,
    task: Annotated[str | None, typer.Option(metavar="classification|regression")] = None,
    ignore: Annotated[Columns, typer.Option(metavar="COLUMN", help="Leave a column out; repeatable.")] = None,
    use: Annotated[Columns, typer.Option(metavar="COLUMN", help="Keep one that would be left out; repeatable.")] = None,
    hidden: Annotated[str | None, typer.Option(metavar="SIZES", help="One plain net, such as 8 or 64,32.")] = None,
    activation: Annotated[str, typer.Option(metavar="NAME", help="That of the plain net.")] = "silu",
    flash: Annotated[str | None, typer.Option(metavar="16k", help="The best net whose C header fits.")] = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", help="Epochs for each net.")] = None,
    time_limit: Annotated[float | None, typer.Option(metavar="SECONDS", help="About the longest to train.")] = None,
    class_weight: Annotated[str | None, typer.Option(metavar="balanced", help="Let all classes count alike.")] = None,
    weight: Annotated[str | None, typer.Option(metavar="COLUMN", help="Holds each row's weight.")] = None,
    group: Annotated[str | None, typer.Option(metavar="COLUMN", help="Rows that share it are never split up.")] = None,
    validation: Annotated[Path | None, typer.Option(metavar="FILE", help="Rows that choose epochs and blend.")] = None,
    split: Annotated[str | None, typer.Option(metavar="time|random", help=_SPLIT)] = None,
    time_column: Annotated[
        str | None, typer.Option("--time", metavar="COLUMN", help="Orders the rows in time.")
    ] = None,
    threshold: Annotated[float | None, typer.Option(metavar="P", help=_THRESHOLD)] = None,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    threads: Annotated[int | None, typer.Option(metavar="N", help="By default all cores.")] = None,
    as_json: JsonOption = False,
    *,
    reading: ReadOptions,
) -> None:
    """Train a model on a table, and score it on rows that it has not seen."""
    began = time.perf_counter()
    for path in filter(None, (out, report)):
        check_output(path, file, *filter(None, [validation]))
    if out and report and out.resolve() == report.resolve():
        raise NetlingError("The model and the report cannot be one file. Give them two names.")
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise NetlingError(f"The report is a web page. End its name with .html; found {report}.")
    from netling.core import checks
    from netling.core.progress import progress_bar
    from netling.tables import commands
    from netling.tables.fit.recipe import Recipe
    from netling.tables.flash_budget import flash_bytes

    sizes = None if hidden is None else layer_sizes("--hidden", hidden)
    class_weight = class_weight and one_of("--class-weight", class_weight, ["balanced"])
    budget = None if flash is None else flash_bytes("--flash", flash)
    recipe = Recipe(sizes, activation, epochs, time_limit, checks.seed(seed), threads, class_weight, budget)
    roles = commands.Roles(target, task, use or (), ignore or (), weight, group, time_column, split)
    data = commands.read_training_file(file, reading, roles)
    tell = note if as_json else say
    notes = data.notes
    held_out = None
    if validation:
        held_out, more = commands.read_labelled(data.schema, data.examples.classes, validation, reading)
        notes += more
    for sentence in notes:
        tell(sentence)
    with progress_bar("Training") as show:
        trained = commands.train(data, recipe, held_out, show, threshold)
    model = trained.model
    if out:
        model.save(out)
    if report:
        from netling.tables.report import write_report

        write_report(report, trained, Path(file).name, notes)
    seconds = time.perf_counter() - began
    if as_json:
        from netling.tables.explaining import MOST_RANKED, ranked_importances

        note(*trained.notes)
        say_json(
            {
                "task": model.task,
                "rows": trained.rows,
                "inputs": [slot.name for slot in model.slots],
                "ignored": model.ignored,
                "targets": model.targets,
                "classes": model.classes or None,
                "held_out": len(trained.held_out.examples) if trained.held_out else 0,
                "split": trained.split,
                **scores_as_json(trained.held_out),
                **({"flash": asdict(model.budget)} if model.budget else {}),
                "importances": ranked_importances(model) if len(model.slots) <= MOST_RANKED else None,
                "notes": notes + trained.notes,
                "seconds": round(seconds, 3),
            }
        )
        return
    _tell(trained)
    written = " and ".join(map(str, filter(None, (out, report))))
    wrote = f" Wrote {written}." if written else ""
    advice = "" if out else " Save the model with -o FILE."
    say(f"Took {seconds:.1f} s.{wrote}{advice}")


def _tell(trained: TrainingResult) -> None:
    from netling.tables.wording import described

    for name, text in described(trained.model, trained.rows):
        say(f"{name + ':':<10}{text}")
    for sentence in trained.notes:
        say(sentence)
    if trained.held_out:
        say(f"\n{trained.held_out_rows}:")
        say_scores(trained.held_out)
