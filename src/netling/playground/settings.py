"""A page's settings, read from the names and texts in its address."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self, TypeVar

from netling.core import checks
from netling.core.architecture import HIDDEN_ACTIVATIONS, LOSSES, SYNONYMS
from netling.core.optimizers import RULE_NAMES
from netling.errors import NetlingError, one_of
from netling.playground import limits
from netling.playground.data import EXTRAS
from netling.playground.tasks import TASKS

T = TypeVar("T")

SPEEDS = ("1", "3", "10", "30", "100", "300", "1000", "full")  # epochs a second
DEFAULTS = {
    "noise": "0",
    "test": "0.2",
    "features": "",
    "points": "",
    "target": "",
    "task": "",
    "without": "",
    "layers": "4",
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


def suggested(source: str) -> dict[str, str]:
    """What each setting is for this data set until the user chooses otherwise."""
    return {**DEFAULTS, **(TASKS[source].suggested if source in TASKS else _FOR_FILES)}


@dataclass(frozen=True)
class DataSettings:
    """The arguments of `prepare`, but for columns, which are given by their place in the file."""

    source: str
    noise: float
    test: float
    features: tuple[str, ...]
    target: int | None
    task: str | None
    without: tuple[int, ...]


@dataclass(frozen=True)
class NetSettings:
    layers: tuple[int, ...]
    activation: str
    loss: str
    seed: int


@dataclass(frozen=True)
class Method:
    """How the net learns. It may change in the middle of a run."""

    rule: str
    rate: float | None  # None is automatic
    batch: int | None
    decay: float


@dataclass(frozen=True)
class Settings:
    texts: Mapping[str, str]
    data: DataSettings
    points: tuple[tuple[float, ...], ...]
    net: NetSettings
    method: Method
    axes: tuple[str, str]

    @classmethod
    def of(cls, chosen: Mapping[str, str], first_source: str = "xor") -> Self:
        source = chosen.get("data", first_source)
        texts = {**suggested(source), **{name: chosen[name] for name in DEFAULTS if name in chosen}, "data": source}
        if texts["optimizer"] == "lm":  # it knows no other way
            texts |= {"loss": "squared", "batch": "all"}
        texts["activation"] = SYNONYMS.get(texts["activation"], texts["activation"])
        one_of("speed", texts["speed"], SPEEDS)

        def read(name: str, kind: Callable[[str], T], unless: str | None = None) -> T | None:
            return None if texts[name] == unless else _number(name, texts[name], kind)

        def items(name: str, separator: str = ",") -> list[str]:
            return [item for item in texts[name].split(separator) if item]

        extras = {one_of("Each extra feature", name, EXTRAS) for name in items("features")}
        data = DataSettings(
            source,
            _number("noise", texts["noise"], float),
            _number("test", texts["test"], float),
            tuple(name for name in EXTRAS if name in extras),
            read("target", int, unless=""),
            texts["task"] or None,
            tuple(_number("without", place, int) for place in items("without")),
        )
        points = tuple(tuple(_number("points", x, float) for x in point.split(",")) for point in items("points", ";"))
        net = NetSettings(
            _layers([_number("layers", size, int) for size in items("layers")]),
            one_of("activation", texts["activation"], HIDDEN_ACTIVATIONS),
            one_of("loss", texts["loss"], LOSSES),
            checks.seed(read("seed", int)),
        )
        rate, batch = read("rate", float, unless="auto"), read("batch", int, unless="all")
        method = Method(
            one_of("optimizer", texts["optimizer"], RULE_NAMES),
            None if rate is None else checks.positive("The rate", rate),
            None if batch is None else checks.whole("The batch size", batch, 1, limits.ROWS),
            checks.not_negative("The weight decay", read("decay", float)),
        )
        return cls(texts, data, points, net, method, (texts["across"], texts["up"]))


def _number(name: str, text: str, kind: Callable[[str], T]) -> T:
    try:
        return kind(text)
    except ValueError:
        wanted = "a whole number" if kind is int else "a number, such as 0.1"
        raise NetlingError(f"The setting {name} needs {wanted}; found {text[:40]!r}.") from None


def _layers(sizes: list[int]) -> tuple[int, ...]:
    if len(sizes) > limits.LAYERS or not all(1 <= size <= limits.UNITS for size in sizes):
        raise NetlingError(
            f"The playground takes up to {limits.LAYERS} hidden layers of 1 to {limits.UNITS} units. "
            "For a larger net, use nl.Network in Python."
        )
    return tuple(sizes)
