"""`netling sweep`."""

import contextlib
import inspect
import re
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import netling as nl
from netling.cli import parsing
from netling.cli.output import JsonOption, note, say, say_json
from netling.cli.reading import reads_tables
from netling.core.files import check_output
from netling.errors import NetlingError, missing_extra, one_of
from netling.tables.files.options import ReadOptions

Texts = list[str] | None
_DATA = "A table of numbers, or one of xor, symmetry, parity, encoder, colors, spirals, circles, moons, blobs, sine."
_RULES = "descent, momentum, unit, adam (the default), rprop or lm; repeatable."
_CLASSIC_HIDDEN = {"xor": [2], "symmetry": [2], "encoder": [3], "colors": [], "spirals": [16, 16], "sine": [10]}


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
    from netling.core import optimizers

    shapes = parsing.shapes(sizes)
    grid: dict[str, Any] = {  # read now, since a table or a cluster takes its time
        "seeds": parsing.seeds(seeds),
        "optimizer": [optimizers.named(name) for name in parsing.split(rule) or ["adam"]],
        "rates": parsing.numbers("--rate", ",".join(rate) if rate else None, "0.1,0.3"),
        "init": [parsing.initializer(text) for text in parsing.split(init) or ["default"]],
    }
    if target:
        from netling.tables.numeric import read_cases

        (X, y), held_out, notes = read_cases(data, target, test, reading)
        note(*notes)
        hidden = [8]
    else:
        X, y = _built_in(data, test)
        held_out = None
        hidden = _CLASSIC_HIDDEN.get(data.partition(":")[0], [max(X.shape[1], 4)])
    class_numbers = output == "softmax" and y.shape[1] == 1
    if margin is None and ((y == 0) | (y == 1)).all():
        margin = 0.5
    began = time.perf_counter()
    with _cluster(scheduler) as client:
        runs = nl.sweep(
            shapes or [X.shape[1], *hidden, int(y.max()) + 1 if class_numbers else y.shape[1]],
            X,
            y,
            **grid,
            activation=parsing.split([activation]) if "," in activation else activation,
            output=output or ("logistic" if y.min() >= 0 and y.max() <= 1 else "linear"),
            loss=loss,
            reduction=reduction,
            epochs=epochs,
            batch_size=batch_size,
            margin=margin or None,
            balanced=balanced,
            weight_decay=weight_decay,
            test=held_out,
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


def _built_in(data: str, test: Path | None) -> tuple[Any, Any]:
    """The inputs and targets of a data set such as xor or symmetry:8."""
    name, _, size = data.partition(":")
    if test or (name not in nl.datasets.BY_NAME and (data == "-" or Path(data).suffix)):
        raise NetlingError("Give a table, and name the column to predict with --target.")
    make = nl.datasets.BY_NAME[one_of("The data set", name, nl.datasets.BY_NAME)]
    if size and not (re.fullmatch(r"\d{1,12}", size) and inspect.signature(make).parameters):
        raise NetlingError(f"{name} cannot take the size {size!r}. Write it as in symmetry:8 or moons:500.")
    return make(int(size)) if size else make()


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
