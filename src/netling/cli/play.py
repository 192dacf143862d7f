"""`netling play`."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netling.cli.output import note, say
from netling.cli.reading import reads_tables
from netling.core.words import listed
from netling.errors import NetlingError
from netling.tables.files.options import ReadOptions

if TYPE_CHECKING:
    from netling.playground.data.tables import File

_MOST_NAMED = 30  # of the columns that are published
_PORT = "On 127.0.0.1; 0 picks a free one. By default 8642, or a free one if that is taken."
_SITE = "Write the playground as plain files for any static host. A table that is given is published with them."
_RUNTIME = "With --site: copy Pyodide and NumPy's wheel from this folder, so that the site needs no internet."


@reads_tables
def play(
    file: Annotated[str | None, typer.Argument(help="A CSV, Excel or Parquet file to start with.")] = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column to predict at first.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="N", help=_PORT)] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    site: Annotated[str | None, typer.Option(metavar="FOLDER", help=_SITE)] = None,
    runtime: Annotated[str | None, typer.Option(metavar="FOLDER", help=_RUNTIME)] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Watch a net learn in the browser, on classic tasks or on your own table."""
    from netling.playground.data.library import GIVEN, DataSettings, data_set
    from netling.playground.data.tables import File

    if file is None and (target is not None or reading != ReadOptions()):
        raise NetlingError("--target and the reading options are about a file. Name one: netling play FILE.")
    if site is None and runtime is not None:
        raise NetlingError("--runtime is about a site. Name its folder with --site.")
    if site is not None and port is not None:
        raise NetlingError("--site only writes files, so it has no port. Leave out --port.")
    given = None if file is None else File(file, file, reading, target)
    note(*(data_set(DataSettings(GIVEN), given).data.notes if given else ()))
    if site is None:
        _serve(given, port, no_browser)
    else:
        _publish(given, site, runtime)


def _serve(given: File | None, port: int | None, no_browser: bool) -> None:
    from netling.playground.hosts.serving import Server

    server = Server(given, port)
    say(server.address)
    note("The playground is running at this address. Press Ctrl-C to stop it.")
    if not no_browser:
        server.open_browser()
    with suppress(KeyboardInterrupt):
        server.serve_until_stopped()


def _publish(given: File | None, folder: str, runtime: str | None) -> None:
    from netling.playground.data.library import GIVEN, DataSettings
    from netling.playground.hosts.site import CDN, write_site

    if given and given.name != "-" and Path(given.name).resolve().is_relative_to(Path(folder).resolve()):
        raise NetlingError(
            f"{given.name} lies in {folder}, so the whole file would be published, with any columns and sheets that "
            "the site leaves out. Choose a new folder."
        )
    size = write_site(folder, given, runtime)
    say(f"Wrote the playground to {folder} ({size / 1e6:.1f} MB). Put that folder on any static host.")
    if given:
        data = given.load(DataSettings(GIVEN))
        columns = [*data.targets.names, *(slot.name for slot in data.slots)]
        note(
            f"{given.name} is published with it: anyone who can open the site can read the rows of "
            f"{listed(map(repr, columns), _MOST_NAMED, ' and ')}. To keep a column private, delete it from the table."
        )
    if runtime is None:
        note(f"Browsers fetch Pyodide and NumPy from {CDN}. With --runtime, the site brings its own.")
    note(f"To try it here: python -m http.server --bind 127.0.0.1 --directory {shlex.quote(folder)}")
