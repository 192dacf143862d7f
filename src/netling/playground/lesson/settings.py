"""A lesson's settings, read from the names and texts in its address."""

import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from netling.core import checks
from netling.core.architecture import HIDDEN_ACTIVATIONS, LOSSES, SYNONYMS
from netling.core.optimizers import RULE_NAMES, named, rate_of
from netling.errors import NetlingError, one_of
from netling.playground import limits
from netling.playground.data import EXTRAS
from netling.playground.data.library import READING_OPTIONS, DataSettings
from netling.playground.data.tasks import TASKS
from netling.playground.lesson.arithmetic import OwnActivation, own_activation

Texts = Mapping[str, str]
Points = tuple[tuple[float, ...], ...]

SPEEDS = ("1", "3", "10", "30", "100", "300", "1000", "full")  # epochs a second
# Each can be checked once those before it are settled.
DEFAULTS = {
    "target": "",
    "task": "",
    "use": "",
    "without": "",
    "noise": "0",
    "test": "0.2",
    "features": "",
    "points": "",
    "layers": "4",
    "skip": "no",
    "activation": "tanh",
    "loss": "cross_entropy",
    "seed": "0",
    "optimizer": "adam",
    "rate": "auto",
    "batch": "all",
    "decay": "0",
    "across": "",
    "up": "",
    "speed": "30",
}
_FOR_FILES = {"layers": "8", "speed": "10"}

NAMES = ("data", *READING_OPTIONS, *DEFAULTS)
OF_THE_VIEW = ("across", "up", "speed")  # these do not touch the weights
ON_THE_WAY = ("test", "points", "loss", "optimizer", "rate", "batch", "decay")  # a run goes on when these change


def suggested(source: str) -> dict[str, str]:
    """What each setting is for this data set until the user chooses otherwise."""
    return {**DEFAULTS, **(TASKS[source].suggested if source in TASKS else _FOR_FILES)}


def in_force(chosen: Texts) -> dict[str, str]:
    texts = suggested(chosen["data"]) | dict(chosen)
    if texts["optimizer"] == "lm":  # it knows no other way
        texts |= {"loss": "squared", "batch": "all"}
    return texts | {"activation": SYNONYMS.get(texts["activation"], texts["activation"])}


@dataclass(frozen=True)
class NetSettings:
    layers: tuple[int, ...]
    skip: bool
    activation: str | OwnActivation
    seed: int


@dataclass(frozen=True)
class Method:
    """How the net learns."""

    loss: str  # for classes
    rule: str
    rate: float | None  # None is automatic, or for a rule that needs none
    batch: int | None
    decay: float


@dataclass(frozen=True)
class Settings:
    data: DataSettings
    points: Points
    net: NetSettings
    method: Method


def read_settings(chosen: Texts) -> Settings:
    return _read(tuple(chosen.items()))


@functools.lru_cache(maxsize=1024)  # each change has all earlier ones read again
def _read(chosen: tuple[tuple[str, str], ...]) -> Settings:
    texts = in_force(dict(chosen))

    def read[T](name: str, kind: Callable[[str], T], unless: str) -> T | None:
        return None if texts[name] == unless else number(name, texts[name], kind)

    def items(name: str, separator: str = ",") -> list[str]:
        return [item for item in texts[name].split(separator) if item]

    def wholes(name: str) -> tuple[int, ...]:
        return tuple(number(name, item, int) for item in items(name))

    extras = {one_of("Each extra feature", name, EXTRAS) for name in items("features")}
    data = DataSettings(
        texts["data"],
        number("noise", texts["noise"], float),
        number("test", texts["test"], float),
        tuple(name for name in EXTRAS if name in extras),
        read("target", int, unless=""),
        texts["task"] or None,
        wholes("without"),
        wholes("use"),
        tuple((name, texts[name]) for name in READING_OPTIONS if name in texts),
    )
    points = tuple(tuple(number("points", x, float) for x in point.split(",")) for point in items("points", ";"))
    net = NetSettings(
        _layers(wholes("layers")),
        one_of("skip", texts["skip"], ("yes", "no")) == "yes",
        _activation(texts["activation"]),
        checks.seed(number("seed", texts["seed"], int)),
    )
    rule = one_of("optimizer", texts["optimizer"], RULE_NAMES)
    rate = checks.optional(checks.positive)("The rate", read("rate", float, unless="auto"))
    batch = read("batch", int, unless="all")
    method = Method(
        one_of("loss", texts["loss"], LOSSES),
        rule,
        rate if isinstance(rate, float) and rate_of(named(rule)) else None,
        None if batch is None else checks.whole("The batch size", batch, 1, limits.ROWS),
        checks.not_negative("The weight decay", number("decay", texts["decay"], float)),
    )
    return Settings(data, points, net, method)


def number[T](name: str, text: str, kind: Callable[[str], T]) -> T:
    try:
        return kind(text)
    except ValueError:
        wanted = "a whole number" if kind is int else "a number, such as 0.1"
        raise NetlingError(f"The setting {name} needs {wanted}; found {text[:40]!r}.") from None


def _activation(text: str) -> str | OwnActivation:
    if re.fullmatch(r"[A-Za-z_]{2,}", text):
        return one_of("activation", text, HIDDEN_ACTIVATIONS)
    return own_activation(text)


def _layers(sizes: tuple[int, ...]) -> tuple[int, ...]:
    if len(sizes) > limits.LAYERS or not all(1 <= size <= limits.UNITS for size in sizes):
        raise NetlingError(
            f"The playground takes up to {limits.LAYERS} hidden layers of 1 to {limits.UNITS} units. "
            "For a larger net, use nl.Network in Python."
        )
    return sizes
