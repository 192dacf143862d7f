"""Turning the text of options into values."""

import re

import netling as nl
from netling.errors import NetlingError


def layer_sizes(option: str, text: str) -> tuple[int, ...]:
    """From 6-2-1 or 6,2,1. A lone 0 is no layer at all."""
    if not re.fullmatch(r"\d{1,12}(( *- *\d{1,12})*|([, ]+\d{1,12})*)", text.strip()):
        raise NetlingError(f"{option} takes one net's layer sizes, such as 8 or 64,32; found {text!r}.")
    sizes = tuple(map(int, re.findall(r"\d+", text)))
    return () if sizes == (0,) else sizes


def split(given: list[str] | None) -> list[str]:
    """A repeated option, each of whose values may be a list with commas."""
    return [word.strip() for text in given or [] for word in text.split(",")]


def shapes(given: list[str] | None) -> list[tuple[int, ...]]:
    """6,2,1 is one net, and 6-2-1,6-3-1 is two."""
    return [layer_sizes("--sizes", one) for text in given or [] for one in (split([text]) if "-" in text else [text])]


def numbers(option: str, text: str | None, example: str) -> list[float] | None:
    try:
        return None if text is None else [float(word) for word in text.split(",")]
    except ValueError:
        raise NetlingError(
            f"{option} takes numbers with commas between them, such as {example}; found {text!r}."
        ) from None


def seeds(text: str) -> range:
    if found := re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", text.replace("_", "")):
        chosen = range(int(found[1])) if found[2] is None else range(int(found[1]), int(found[2]) + 1)
        if chosen:
            return chosen
    raise NetlingError(f"--seeds takes a count such as 1000, or a range such as 1000-1999; found {text!r}.")


def initializer(text: str) -> nl.Normal | nl.Uniform | None:
    if text.lower() == "default":
        return None
    kind, _, width = text.lower().partition(":")
    kinds: dict[str, type[nl.Normal | nl.Uniform]] = {"normal": nl.Normal, "uniform": nl.Uniform}
    try:
        return kinds[kind](float(width))
    except KeyError, ValueError:
        raise NetlingError(f"--init takes normal:SD, uniform:HALF_WIDTH or default; found {text!r}.") from None
