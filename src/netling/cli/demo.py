"""`netling demo`."""

from typing import Annotated

import typer

from netling.cli.output import JsonOption, say, say_json


def demo(
    name: Annotated[str | None, typer.Argument(help="The experiment. Leave it out for a list.")] = None,
    seed: Annotated[int, typer.Option(help="The first seed to try.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Run a classic experiment and tell what happened."""
    from netling import demos

    if name is None:
        if as_json:
            say_json({"demos": demos.DEMOS})
        else:
            say("\n".join(f"{title:14}{summary}" for title, summary in demos.DEMOS.items()))
        return
    report = demos.run(name, demos.Options(seed))
    if as_json:
        say_json({"demo": name, **report.facts})
    else:
        say(report.text)
