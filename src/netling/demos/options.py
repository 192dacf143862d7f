"""What a user may change about a demo."""

import re
from dataclasses import dataclass
from pathlib import Path

from netling import checks
from netling.errors import NetlingError, one_of
from netling.optimizers import RULE_NAMES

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


def hidden_sizes(text: str) -> tuple[int, ...]:
    """Reads `4`, `256,128` or `256-128`, and `0` for no hidden layer."""
    if text.strip().lower() in ("0", "none"):
        return ()
    if not re.fullmatch(r"[1-9][0-9]{0,8}( *[-,] *[1-9][0-9]{0,8})*", text.strip()):
        raise NetlingError(
            f"--hidden takes the hidden layers' sizes, such as 4 or 256,128, or 0 for none; found {text!r}."
        )
    return tuple(int(size) for size in re.split("[-,]", text))
