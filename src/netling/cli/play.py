"""`netling play`."""

from contextlib import suppress
from typing import Annotated

import typer

from netling.cli.output import note, say
from netling.cli.reading import reads_tables
from netling.errors import NetlingError
from netling.tables.files.options import ReadOptions

_PORT = "On 127.0.0.1; 0 picks a free one. By default 8642, or a free one if that is taken."


@reads_tables
def play(
    file: Annotated[str | None, typer.Argument(help="A CSV, Excel or Parquet file to start with.")] = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column to predict at first.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="N", help=_PORT)] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    *,
    reading: ReadOptions,
) -> None:
    """Watch a net learn in the browser, on classic tasks or on your own table."""
    from netling.playground.library import File
    from netling.playground.serving import Server

    if file is None and (target is not None or reading != ReadOptions()):
        raise NetlingError("--target and the reading options are about a file. Name one: netling play FILE.")
    given = None if file is None else File.read(file, file, reading, target)
    note(*(given.table.notes if given else ()))
    server = Server(given, port)
    say(server.address)
    note("The playground is running at this address. Press Ctrl-C to stop it.")
    if not no_browser:
        server.open_browser()
    with suppress(KeyboardInterrupt):
        server.serve_until_stopped()
