"""`netling demo`."""

from pathlib import Path
from typing import Annotated

import typer

from netling.cli.output import JsonOption, note, say, say_json
from netling.cli.parsing import layer_sizes
from netling.errors import NetlingError

_RULES = "descent, momentum, unit, adam, rprop, lm, or auto to leave it to nl.solve."


def demo(
    name: Annotated[str | None, typer.Argument(help="The experiment. Leave it out for a list.")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="A folder for the pictures and the net.")] = None,
    seed: Annotated[int, typer.Option(help="The first seed to try.")] = 0,
    hidden: Annotated[str | None, typer.Option(help="Hidden layer sizes, such as 4 or 256,128; 0 for none.")] = None,
    rule: Annotated[str | None, typer.Option(help=_RULES)] = None,
    rate: Annotated[float | None, typer.Option(help="The learning rate.")] = None,
    epochs: Annotated[int | None, typer.Option(help="The most epochs.")] = None,
    bits: Annotated[int | None, typer.Option(help="symmetry: the number of inputs.")] = None,
    compare: Annotated[bool, typer.Option("--compare", help="symmetry: compare rules over 1,000 seeds.")] = False,
    data: Annotated[Path | None, typer.Option(help="digits: a folder of IDX files, such as MNIST's.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Run a classic experiment and tell what happened."""
    from netling import demos

    if name is None:
        if as_json:
            say_json({"demos": demos.DEMOS})
        else:
            say("\n".join(f"{title:14}{summary}" for title, summary in demos.DEMOS.items()))
            say("\nRun one with: netling demo NAME [--out FOLDER]")
        return
    sizes = None if hidden is None else layer_sizes("--hidden", hidden)
    options = demos.Options(seed, sizes, rule, rate, epochs, bits, compare, data)
    demos.check(name, options)
    if out is not None:
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise NetlingError(f"Cannot use {out} as a folder: {error.strerror}. Give --out another name.") from None
    transcript = demos.run(name, options)
    if not as_json:
        say(transcript.text)
    files = [] if out is None else transcript.write(out, name)
    if as_json:
        say_json({"demo": name, **transcript.facts, "files": [str(path) for path in files]})
    elif files:
        note(f"\nWrote to {out}: {', '.join(path.name for path in files)}")
