"""Turning the words of `netling sweep` into data and settings."""

import inspect
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling import datasets
from netling.cli.parsing import layer_sizes
from netling.core.initializers import Initializer, Normal, Uniform
from netling.errors import NetlingError, one_of
from netling.tables.files.options import ReadOptions

_INITIALIZERS: dict[str, type[Normal | Uniform]] = {"normal": Normal, "uniform": Uniform}
_CLASSIC_HIDDEN = {"xor": [2], "symmetry": [2], "encoder": [3], "colors": [], "spirals": [16, 16], "sine": [10]}


@dataclass(frozen=True, eq=False)
class Task:
    X: NDArray[Any]
    y: NDArray[Any]
    hidden: list[int]
    test: tuple[NDArray[Any], NDArray[Any]] | None = None
    notes: list[str] = field(default_factory=list)

    def sizes(self, output: str | None) -> list[int]:
        class_numbers = output == "softmax" and self.y.shape[1] == 1
        return [self.X.shape[1], *self.hidden, int(self.y.max()) + 1 if class_numbers else self.y.shape[1]]

    @property
    def output(self) -> str:
        return "logistic" if 0 <= self.y.min() <= self.y.max() <= 1 else "linear"

    @property
    def margin(self) -> float | None:
        return 0.5 if np.isin(self.y, (0, 1)).all() else None


def task(data: str, targets: list[str], test: Path | None, reading: ReadOptions) -> Task:
    """A table if there are target columns, and otherwise a built-in data set."""
    if targets:
        from netling.tables.numeric import read_cases

        (X, y), held_out, notes = read_cases(data, targets, test, reading)
        return Task(X, y, [8], held_out, notes)
    name, _, size = data.partition(":")
    if test or (name not in datasets.BY_NAME and (data == "-" or Path(data).suffix)):
        raise NetlingError("Give a table, and name the column to predict with --target.")
    make = datasets.BY_NAME[one_of("The data set", name, datasets.BY_NAME)]
    if size and not (re.fullmatch(r"\d{1,12}", size) and inspect.signature(make).parameters):
        raise NetlingError(f"{name} cannot take the size {size!r}. Write it as in symmetry:8 or moons:500.")
    inputs, answers = make(int(size)) if size else make()
    return Task(inputs, answers, _CLASSIC_HIDDEN.get(name, [max(inputs.shape[1], 4)]))


def split(given: list[str] | None) -> list[str]:
    """A repeated option, each of whose values may be a list with commas."""
    return [word.strip() for text in given or [] for word in text.split(",")]


def shapes(given: list[str] | None) -> list[tuple[int, ...]]:
    """6,2,1 is one net, and 6-2-1,6-3-1 is two."""
    return [layer_sizes("--sizes", one) for text in given or [] for one in (split([text]) if "-" in text else [text])]


def rates(given: list[str] | None) -> list[float] | None:
    try:
        return [float(word) for word in split(given)] or None
    except ValueError:
        raise NetlingError(f"--rate takes numbers such as 0.1,0.3; found {','.join(given or [])!r}.") from None


def seeds(text: str) -> int | range:
    if not (found := re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", text.replace("_", ""))):
        raise NetlingError(f"--seeds takes a count such as 1000, or a range such as 1000-1999; found {text!r}.")
    return int(found[1]) if found[2] is None else range(int(found[1]), int(found[2]) + 1)


def initializer(text: str) -> Initializer | None:
    kind, _, width = text.lower().partition(":")
    if kind == "default":
        return None
    try:
        return _INITIALIZERS[kind](float(width))
    except (KeyError, ValueError):
        raise NetlingError(f"--init takes normal:SD, uniform:HALF_WIDTH or default; found {text!r}.") from None
