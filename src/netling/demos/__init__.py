"""The classic experiments, one to a module. Each `run` takes `Options`, trains, and returns a `Transcript`."""

import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from netling.core import checks
from netling.core.optimizers import RULE_NAMES
from netling.errors import NetlingError, one_of

if TYPE_CHECKING:
    from netling.demos.transcript import Transcript

DEMOS = {
    "symmetry": "A 6-2-1 net learns whether six bits read the same backwards, as in the 1986 paper.",
    "xor": "The smallest task that needs a hidden layer.",
    "colors": "Yellow against purple, which one plane separates.",
    "spirals": "Two spirals wound around each other.",
    "family-trees": "The same paper's net invents codes for the people of two families.",
    "digits": "Character recognition, on MNIST, Fashion-MNIST or scikit-learn's small digits.",
}
_OWNERS = {"bits": "symmetry", "compare": "symmetry", "data": "digits"}
MAX_BITS = 12


@dataclass(frozen=True)
class Options:
    """What a user may change about a demo. None keeps the demo's own choice."""

    seed: int = 0
    hidden: tuple[int, ...] | None = None  # () is no hidden layer
    rule: str | None = None
    rate: float | None = None
    epochs: int | None = None
    bits: int | None = None
    compare: bool = False
    data: Path | None = None

    def __post_init__(self) -> None:
        checks.whole("--seed", self.seed, 0, checks.MAX_SEED // 2)  # demos count on from it
        for size in self.hidden or ():
            checks.whole("Each size in --hidden", size, 1)
        if self.rule is not None:
            one_of("--rule", self.rule, [*RULE_NAMES, "auto"])
        if self.rate is not None:
            checks.positive("--rate", self.rate)
        if self.epochs is not None:
            checks.whole("--epochs", self.epochs, 1, 10_000_000)
        if self.bits is not None:
            checks.whole("--bits", self.bits, 2, MAX_BITS)
        if self.rule == "auto" and (self.rate, self.epochs) != (None, None):
            raise NetlingError("--rule auto chooses the rate and the epochs. Leave them out, or name another rule.")


def check(name: str, options: Options) -> None:
    """Refuse an unknown demo, and options that it would ignore."""
    one_of("The demo", name, DEMOS)
    for option, owner in _OWNERS.items():
        if name != owner and getattr(options, option) != getattr(Options, option):
            raise NetlingError(f"--{option} belongs to the {owner} demo. Leave it out for {name}.")


def run(name: str, options: Options = Options()) -> Transcript:
    """Carry out one of the `DEMOS`. Nothing is drawn until the transcript is asked for its pictures."""
    check(name, options)
    transcript: Transcript = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").run(options)
    return transcript
