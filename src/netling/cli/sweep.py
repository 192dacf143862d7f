"""`netling sweep`."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from netling.cli.output import JsonOption, note, say, say_json
from netling.cli.reading import reads_tables
from netling.core.files import check_output
from netling.errors import NetlingError, missing_extra
from netling.tables.files.options import ReadOptions

Texts = list[str] | None
_DATA = "A table of numbers, or one of xor, symmetry, parity, encoder, colors, spirals, circles, moons, blobs, sine."
_RULES = "descent, momentum, unit, adam (the default), rprop or lm; repeatable."


@reads_tables
def sweep(
    data: Annotated[str, typer.Argument(help=f"{_DATA} As in symmetry:8, a number sets the width or the cases.")],
    target: Annotated[Texts, typer.Option("--target", "-t", metavar="COLUMN", help="For a table; repeatable.")] = None,
    sizes: Annotated[Texts, typer.Option(metavar="6-2-1", help="Layer sizes; repeatable.")] = None,
    rule: Annotated[Texts, typer.Option(metavar="NAME", help=_RULES)] = None,
    rate: Annotated[Texts, typer.Option(metavar="0.1,0.3", help="Rates to try; repeatable.")] = None,
    init: Annotated[Texts, typer.Option(metavar="normal:0.3", help="Or uniform:0.3, or default; repeatable.")] = None,
    seeds: Annotated[str, typer.Option(metavar="N|A-B", help="0 to N − 1, or A to B.")] = "1000",
    epochs: Annotated[int, typer.Option(metavar="N")] = 5000,
    margin: Annotated[float | None, typer.Option(help="0.5 for targets of 0 and 1; 0 runs all epochs.")] = None,
    activation: Annotated[str, typer.Option(metavar="NAME", help="One, or one per hidden layer.")] = "logistic",
    output: Annotated[
        str | None, typer.Option(metavar="NAME", help="Logistic if the targets fit, else linear.")
    ] = None,
    loss: Annotated[str, typer.Option(metavar="NAME")] = "squared",
    reduction: Annotated[str, typer.Option(metavar="sum|mean")] = "sum",
    batch_size: Annotated[int | None, typer.Option(metavar="N", help="By default the whole set.")] = None,
    balanced: Annotated[bool, typer.Option("--balanced", help="Draw batches equally from each class.")] = False,
    weight_decay: Annotated[float, typer.Option()] = 0.0,
    test: Annotated[Path | None, typer.Option(metavar="FILE", help="A table for each net's test error.")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="A row per net, .csv or .parquet. Resumable.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    threads: Annotated[int | None, typer.Option(metavar="N", help="By default all cores.")] = None,
    as_json: JsonOption = False,
    *,
    reading: ReadOptions,
) -> None:
    """Train many seeds, over a grid of sizes, rules, rates and starts."""
    if out:
        check_output(out, data, *filter(None, [test]))
    from netling.cli import sweep_inputs
    from netling.core import optimizers
    from netling.network import sweeps

    task = sweep_inputs.task(data, target or [], test, reading)
    for sentence in task.notes:
        note(sentence)
    rules, rates = sweep_inputs.split(rule) or ["adam"], sweep_inputs.rates(rate)
    began = time.perf_counter()
    with _cluster(scheduler) as client:
        runs = sweeps.sweep(
            sweep_inputs.shapes(sizes) or task.sizes(output),
            task.X,
            task.y,
            seeds=sweep_inputs.seeds(seeds),
            optimizer=[optimizers.named(name) for name in rules],
            rates=rates,
            init=[sweep_inputs.initializer(text) for text in sweep_inputs.split(init) or ["default"]],
            activation=activation.split(",") if "," in activation else activation,
            output=output or task.output,
            loss=loss,
            reduction=reduction,
            epochs=epochs,
            batch_size=batch_size,
            margin=task.margin if margin is None else margin or None,
            balanced=balanced,
            weight_decay=weight_decay,
            test=task.test,
            out=out,
            executor=client,
            threads=threads,
            progress=True,
        )
    seconds = time.perf_counter() - began
    if as_json:
        settings = [asdict(summary) for summary in runs.summary()]
        say_json({"nets": len(runs), "resumed": runs.resumed, "seconds": round(seconds, 3), "settings": settings})
        return
    resumed = f", {runs.resumed:,} of them from an earlier run" if runs.resumed else ""
    say(f"{runs!r}\n\n{len(runs):,} nets in {seconds:.1f} s{resumed}." + (f" Results are in {out}." if out else ""))


@contextlib.contextmanager
def _cluster(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise NetlingError(missing_extra("--scheduler needs Dask", "dask")) from None
    try:
        client: Any = Client(address, timeout=10)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise NetlingError(
            f"No Dask scheduler answers at {address} ({error}). Start one with: dask scheduler"
        ) from None
    with client:
        if not client.nthreads():
            note(f"The cluster has no worker yet. Start one with: dask worker {address}")
        yield client
