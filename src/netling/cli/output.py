"""Printing. Results go to standard output and everything else to standard error."""

import json
import re
import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _inert(text: str) -> str:
    """Names from users' files must not steer the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def say(text: str = "") -> None:
    print(_inert(text), flush=True)


def note(*lines: str) -> None:
    for line in lines:
        print(_inert(line), file=sys.stderr, flush=True)


def say_json(result: Mapping[str, Any]) -> None:
    """NaN and infinity, which JSON lacks, become null."""
    say(json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None), indent=2))
