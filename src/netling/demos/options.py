"""What a user may change about a demo."""

from dataclasses import dataclass
from pathlib import Path

from netling.core import checks
from netling.core.optimizers import RULE_NAMES
from netling.errors import NetlingError, one_of

MAX_BITS = 12


@dataclass(frozen=True)
class Options:
    """None keeps the demo's own choice."""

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
