"""The `netling` command. Commands only parse, call and print, and import heavy modules only when they run."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

import netling
from netling.cli import demo, draw, evaluate, export, play, predict, sweep, train
from netling.cli.output import note
from netling.console import SPELL_OUT
from netling.errors import NetlingError

app = typer.Typer(
    help="Small neural networks that train fast, need no learning rate, and show what they learned.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


for _command in (
    demo.demo,
    train.train,
    predict.predict,
    evaluate.evaluate,
    draw.draw,
    sweep.sweep,
    export.export,
    play.play,
):
    app.command(short_help=(_command.__doc__ or "").partition("\n")[0])(_command)  # or the list would cut it short


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"netling {netling.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    # Numba's import makes a great many lasting objects. Searching them for garbage is a sixth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):  # the terminal may lack a symbol, or a letter of users' names
        stream.reconfigure(errors=SPELL_OUT)  # type: ignore[union-attr]
    os.environ.pop("MPLBACKEND", None)  # pictures need none, and a notebook's may not be installed here
    try:
        app(prog_name="netling")
    except NetlingError as error:
        note(f"Error: {error.args[0]}")  # as written: standard error may show more than standard output
        sys.exit(1)
    except OSError as error:  # files have their own messages; this is mostly a full disk behind standard output
        note(f"Error: {error}. Check the disk and the permissions, and run the command again.")
        os._exit(1)  # a usual exit would try to flush the output again
    except MemoryError:
        note("Error: out of memory. Use fewer rows or a smaller net.")
        sys.exit(1)
